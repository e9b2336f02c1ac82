"""Skip-gram over a sharded vocabulary: plain SGD, in an order in which no row has two writers.

A shard keeps the input vectors of its words. In each round it receives the pairs of those words.
The blocks of output vectors then rotate through all shards, and a shard trains each block on the
pairs that refer to it. This module is the driver's loop; `rounds` has the shards' steps.
"""

import math
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from lexweave.cluster.sharded_vectors import ShardedVectors
from lexweave.corpus.encoder import EncodedCorpus
from lexweave.corpus.token_stream import TokenStream
from lexweave.embeddings.skipgram import parameters, rounds
from lexweave.embeddings.skipgram.config import (
    SkipGramConfig,
    TrainingRound,
    count_rounds_per_epoch,
)
from lexweave.embeddings.skipgram.parameters import INPUT_VECTORS, OUTPUT_VECTORS
from lexweave.embeddings.skipgram.partition import compute_keep_probabilities, partition_vocabulary
from lexweave.embeddings.skipgram.rounds import PairSampler, RoundStatistics
from lexweave.engine.driver import Engine
from lexweave.engine.plan import Rotation, Step, step
from lexweave.engine.storage import Broadcast
from lexweave.errors import LexweaveError

_FINAL_LEARNING_RATE = 1e-4


@dataclass
class _EpochTotals:
    pair_counts: Counter[str] = field(default_factory=Counter)
    loss_sum: float = 0.0
    loss_sample_size: float = 0.0
    has_diverged: bool = False
    seconds: float = 0.0
    #: True if a round's results came from a checkpoint, so that `seconds` is not a training time.
    is_replayed: bool = False

    def add(self, statistics: RoundStatistics) -> None:
        self.pair_counts.update(statistics.pair_counts)
        self.loss_sum += statistics.loss_sum
        self.loss_sample_size += statistics.loss_sample_size
        self.has_diverged |= statistics.has_diverged


class TrainingCorpus(NamedTuple):
    """What training needs of an `EncodedCorpus`, for tokens that are not words."""

    #: Only `token_count` and `read` are used.
    stream: TokenStream
    #: int64 (word_count,): the counts in `stream`.
    counts: np.ndarray
    #: int64 (word_count,), descending: the counts that determine subsampling and the negatives.
    word_counts: np.ndarray


class SkipGramTrainer:
    """Holds the vectors on the shards, and runs the schedule of `total_round_count` rounds.

    Parameters
    ----------
    initial_inputs, initial_outputs : vectors to start from, in vocabulary order; a row of NaN
        gets the default initialization
    """

    def __init__(
        self,
        engine: Engine,
        corpus: EncodedCorpus | TrainingCorpus,
        config: SkipGramConfig,
        initial_inputs: ShardedVectors | None = None,
        initial_outputs: ShardedVectors | None = None,
    ) -> None:
        self._engine, self._config = engine, config
        self._token_count = corpus.stream.token_count
        #: int64 (word_count,). A word that only the initial vectors have counts once.
        self.word_counts = np.maximum(corpus.word_counts, 1)
        threshold = config.subsampling_threshold
        self.partition = partition_vocabulary(self.word_counts, threshold, engine.shard_count)
        kept_counts = corpus.counts * compute_keep_probabilities(self.word_counts, threshold)
        pairs_per_epoch = kept_counts.sum() * config.pairs_per_token
        self.rounds_per_epoch = count_rounds_per_epoch(
            pairs_per_epoch, len(self.word_counts), engine.shard_count, config.epoch_count
        )
        self.total_round_count = self.rounds_per_epoch * config.epoch_count
        self.completed_round_count = 0
        #: The manifest's `epochs`: the loss, the speed and the pair counts of each finished epoch.
        self.epoch_metrics: list[dict[str, Any]] = []
        #: The sum of `RoundStatistics.pair_counts` over all rounds so far.
        self.pair_counts: Counter[str] = Counter()
        self._epoch_totals = _EpochTotals()

        self._shared_partition = engine.share(self.partition)
        self._shared_corpus = engine.share(corpus.stream)
        self._shared_tables = engine.share(rounds.build_update_tables(self.partition, config))
        engine.defer(step(parameters.initialize_vectors, self._shared_partition, config.dim))
        if self.partition.replicated_word_count:
            parameters.create_replica_routes(engine, self._shared_partition)
        for name, vectors in ((INPUT_VECTORS, initial_inputs), (OUTPUT_VECTORS, initial_outputs)):
            if vectors:
                parameters.assign_vectors(engine, self._shared_partition, vectors, name)

    def train(self, round_count: int | None = None, sampler: PairSampler | None = None) -> None:
        """Run the next `round_count` rounds, by default all that remain."""
        start = self.completed_round_count
        stop = self.total_round_count if round_count is None else start + round_count
        shared_sampler = self._engine.share(sampler) if sampler else None
        sampler_writes = sampler.writes if sampler else ()
        if start < stop:
            first_round = self._get_round(start)
            receive_args = self._shared_partition, first_round, shared_sampler
            self._engine.defer(
                self._create_send_step(first_round, shared_sampler),
                step(rounds.receive_pairs, *receive_args, writes=sampler_writes),
            )
        for round_index in self._engine.progress.track(range(start, stop), "training"):
            totals = self._epoch_totals
            totals.is_replayed |= self._engine.is_replaying
            start_time = time.perf_counter()
            next_round = self._get_round(round_index + 1) if round_index + 1 < stop else None
            for statistics in self._run_round(
                self._get_round(round_index), next_round, shared_sampler, sampler_writes
            ):
                totals.add(statistics)
                self.pair_counts.update(statistics.pair_counts)
            totals.seconds += time.perf_counter() - start_time
            self.completed_round_count += 1
            if self.completed_round_count % self.rounds_per_epoch == 0:
                self._finish_epoch()

    def _get_round(self, round_index: int) -> TrainingRound:
        epoch, index_in_epoch = divmod(round_index, self.rounds_per_epoch)
        progress = (round_index + 0.5) / self.total_round_count
        return TrainingRound(
            epoch,
            index_in_epoch,
            self.rounds_per_epoch,
            progress,
            self._config.window,
            self._config.has_harmonic_window,
        )

    def _create_send_step(self, training_round: TrainingRound, sampler: Broadcast | None) -> Step:
        stream_key = int(self._engine.rng("windows", training_round.epoch).integers(1 << 62))
        partition, corpus = self._shared_partition, self._shared_corpus
        return step(rounds.send_pairs, partition, corpus, training_round, stream_key, sampler)

    def _run_round(
        self,
        training_round: TrainingRound,
        next_round: TrainingRound | None,
        sampler: Broadcast | None,
        sampler_writes: tuple[str, ...],
    ) -> list[RoundStatistics]:
        """Train on the pairs that the shards hold, while those of `next_round` are exchanged."""
        engine = self._engine
        initial_rate = self._config.learning_rate
        final_rate = min(initial_rate, _FINAL_LEARNING_RATE)
        learning_rate = initial_rate + (final_rate - initial_rate) * training_round.progress
        rng = engine.rng("negatives", training_round.epoch, training_round.index_in_epoch)
        stream_keys = rng.integers(1 << 62, size=engine.shard_count)

        sends = [self._create_send_step(next_round, sampler)] if next_round else []
        train = step(rounds.prepare_training, self._shared_tables, learning_rate, stream_keys)
        finish_args = self._shared_partition, training_round.is_last_in_epoch, next_round, sampler
        statistics = engine.run(
            *sends,
            Rotation(train, OUTPUT_VECTORS, is_batched=True, overlaps_previous_step=bool(sends)),
            step(rounds.finish_round, *finish_args, writes=sampler_writes),
        )
        if self.partition.replicated_word_count:
            parameters.average_replicas(engine)
        return statistics

    def _finish_epoch(self) -> None:
        totals, self._epoch_totals = self._epoch_totals, _EpochTotals()
        epoch_number = len(self.epoch_metrics) + 1
        label = f"epoch {epoch_number}/{self._config.epoch_count}"
        loss = totals.loss_sum / max(totals.loss_sample_size, 1)
        if totals.has_diverged or not math.isfinite(loss):
            raise LexweaveError(f"training diverged in {label}. Lower --alpha or --negative.")
        words_per_second = None if totals.is_replayed else self._token_count / totals.seconds
        metrics = {"epoch": epoch_number, "loss": loss, "words_per_s": words_per_second}
        self.epoch_metrics.append({**metrics, **totals.pair_counts})
        speed = "from the checkpoint"
        if words_per_second:
            speed = f"{words_per_second / 1e6:.2f}M words/s"
        self._engine.progress.log(f"{label}: loss {loss:.4f}, {speed}")

    def extract_input_vectors(self, name: str) -> ShardedVectors:
        """Copy the vectors of centre words to the shard array `name`, in vocabulary order."""
        return self._extract_vectors(INPUT_VECTORS, name)

    def extract_output_vectors(self, name: str) -> ShardedVectors:
        """Copy the vectors of context words likewise."""
        return self._extract_vectors(OUTPUT_VECTORS, name)

    def _extract_vectors(self, source_name: str, target_name: str) -> ShardedVectors:
        return parameters.extract_vectors(
            self._engine,
            self._shared_partition,
            source_name,
            target_name,
            self.partition.word_count,
            self._config.dim,
        )

    def release_parameters(self) -> None:
        """Free the trainer's arrays on the shards. Extracted vectors stay."""
        self._engine.drop(INPUT_VECTORS, OUTPUT_VECTORS, *parameters.REPLICA_ROUTES)
