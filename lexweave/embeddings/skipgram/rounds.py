"""The steps that each shard runs in a round of skip-gram.

The pairs of the next round do not depend on the vectors, so they are sent during this round.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from lexweave.corpus.token_stream import TokenStream
from lexweave.embeddings.skipgram.config import SkipGramConfig, TrainingRound
from lexweave.embeddings.skipgram.pairs import (
    CorpusSlice,
    generate_window_pairs,
    group_by_output_shard,
    read_corpus_slice,
)
from lexweave.embeddings.skipgram.parameters import INPUT_VECTORS, OUTPUT_VECTORS
from lexweave.embeddings.skipgram.partition import VocabularyPartition
from lexweave.embeddings.skipgram.update import (
    LOSS_LENGTH,
    LOSS_SAMPLE_SIZE,
    LOSS_SUM,
    ShardTable,
    UpdateTables,
    build_lane_masks,
    train_visits,
)
from lexweave.engine.plan import writes
from lexweave.engine.rotation import VisitFunction
from lexweave.engine.shard import Shard
from lexweave.kernels.addresses import get_addresses
from lexweave.kernels.arrays import make_read_only
from lexweave.kernels.random import build_alias_table
from lexweave.kernels.simd import pad_length

#: Shard arrays: a `_RoundPairs`, and the loss accumulator of `train_visits`.
_ROUND_PAIRS, _LOSS = "skipgram.pairs", "skipgram.loss"
#: A larger weight means divergence: the weights of converged models are near 1.
_MAX_WEIGHT = 1e3


class PairSampler(Protocol):
    """Adds pairs to those of the corpus in each round. It is broadcast to the shards."""

    #: The shard arrays that `sample_pairs` writes.
    writes: tuple[str, ...]

    def send_pairs(
        self,
        shard: Shard,
        partition: VocabularyPartition,
        corpus_slice: CorpusSlice,
        training_round: TrainingRound,
        stream_key: int,
    ) -> None:
        """Run on the shard that reads `corpus_slice`. It may send on a channel of its own."""

    def sample_pairs(
        self,
        shard: Shard,
        partition: VocabularyPartition,
        corpus_pairs: list[np.ndarray],
        training_round: TrainingRound,
    ) -> dict[str, np.ndarray]:
        """Return more packed pairs for this shard's input rows, by their name in the manifest."""


class RoundStatistics(NamedTuple):
    """One shard's result of one round."""

    #: "pairs" counts those of the corpus. The other keys are those of the `PairSampler`.
    pair_counts: dict[str, int]
    #: The summed loss of `loss_sample_size` pairs.
    loss_sum: float
    loss_sample_size: float
    has_diverged: bool


class _RoundPairs(NamedTuple):
    #: The fields of `group_by_output_shard`'s result.
    offsets: np.ndarray
    pairs: np.ndarray
    pair_counts: dict[str, int]


def build_update_tables(partition: VocabularyPartition, config: SkipGramConfig) -> UpdateTables:
    """Return the argument `tables` of `prepare_training`."""
    shard_probabilities = np.split(partition.row_noise_probabilities, partition.row_starts[1:-1])
    return UpdateTables(
        noise_tables=np.concatenate(list(map(build_alias_table, shard_probabilities))),
        row_starts=partition.row_starts,
        noise_weights=partition.noise_weights,
        row_bits=partition.row_bits,
        shard_bits=partition.shard_bits,
        lane_masks=build_lane_masks(config.negative_count),
        no_pairs=np.empty(0, partition.pair_dtype),
        dim=config.dim,
        row_length=pad_length(config.dim),
    )


def send_pairs(
    shard: Shard,
    partition: VocabularyPartition,
    corpus: TokenStream,
    training_round: TrainingRound,
    stream_key: int,
    sampler: PairSampler | None,
) -> None:
    """Send each pair of this shard's corpus slice to the shard of its centre word."""
    window = training_round.window
    corpus_slice = read_corpus_slice(
        shard, corpus, training_round.index_in_epoch, training_round.rounds_per_epoch, window
    )
    offsets, pairs = generate_window_pairs(
        corpus_slice,
        partition,
        window,
        shard.shard_count,
        stream_key,
        training_round.has_harmonic_window,
    )
    shard.send(offsets, pairs)
    if sampler:
        sampler.send_pairs(shard, partition, corpus_slice, training_round, stream_key)


@writes(_ROUND_PAIRS, _LOSS)
def receive_pairs(
    shard: Shard,
    partition: VocabularyPartition,
    training_round: TrainingRound,
    sampler: PairSampler | None,
) -> None:
    """Add the sampler's pairs, and group all pairs by the shard of their context word."""
    parts = list(map(make_read_only, shard.inbox().columns()))
    sampled = sampler.sample_pairs(shard, partition, parts, training_round) if sampler else {}
    pair_counts = {"pairs": len(parts[0])} | {name: len(pairs) for name, pairs in sampled.items()}
    parts += map(make_read_only, sampled.values())
    offsets, pairs = group_by_output_shard(parts, partition)
    shard[_LOSS] = np.zeros(LOSS_LENGTH)
    shard[_ROUND_PAIRS] = _RoundPairs(offsets, pairs, pair_counts)
    shard.record_progress(work=len(pairs))


@writes(INPUT_VECTORS, _LOSS)
def prepare_training(
    shards: Sequence[Shard],
    blocks: dict[int, np.ndarray],
    tables: UpdateTables,
    learning_rate: float,
    stream_keys: np.ndarray,
) -> VisitFunction:
    """The visit of a batched `Rotation` of the output vectors.

    `stream_keys` is int64 (shard_count,), and keys each shard's negatives.
    """
    # The shards and the rotation keep these arrays alive while their addresses are in use.
    round_pairs: list[_RoundPairs] = [shard.values[_ROUND_PAIRS] for shard in shards]
    shard_table = ShardTable(
        first_shard=shards[0].index,
        input_addresses=get_addresses(shard[INPUT_VECTORS] for shard in shards),
        offset_addresses=get_addresses(state.offsets for state in round_pairs),
        pair_addresses=get_addresses(state.pairs for state in round_pairs),
        loss_addresses=get_addresses(shard[_LOSS] for shard in shards),
        stream_keys=stream_keys[shards[0].index : shards[-1].index + 1],
    )
    block_addresses = np.zeros(len(stream_keys), np.int64)
    block_addresses[list(blocks)] = get_addresses(blocks.values())
    return lambda visits: train_visits(visits, shard_table, block_addresses, tables, learning_rate)


@writes(_ROUND_PAIRS, _LOSS)
def finish_round(
    shard: Shard,
    partition: VocabularyPartition,
    is_last_in_epoch: bool,
    next_round: TrainingRound | None,
    sampler: PairSampler | None,
) -> RoundStatistics:
    """Replace the round's pairs by those of `next_round`. After an epoch, check for divergence."""
    round_pairs: _RoundPairs = shard.values[_ROUND_PAIRS]
    pair_counts, loss = round_pairs.pair_counts, shard.pop(_LOSS).tolist()
    del round_pairs
    shard.discard(_ROUND_PAIRS)
    has_diverged = is_last_in_epoch and not all(
        -_MAX_WEIGHT < vectors.min(initial=0) <= vectors.max(initial=0) < _MAX_WEIGHT
        for vectors in (shard[INPUT_VECTORS], shard[OUTPUT_VECTORS])
    )
    if next_round:
        receive_pairs(shard, partition, next_round, sampler)
    return RoundStatistics(pair_counts, loss[LOSS_SUM], loss[LOSS_SAMPLE_SIZE], has_diverged)
