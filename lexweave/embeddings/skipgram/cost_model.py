"""Predict the time, traffic and memory of skip-gram, for `--dry-run`."""

import numpy as np

from lexweave.embeddings.skipgram.config import SkipGramConfig, count_rounds_per_epoch
from lexweave.embeddings.skipgram.partition import compute_keep_probabilities, partition_vocabulary
from lexweave.embeddings.skipgram.rounds import build_update_tables
from lexweave.embeddings.skipgram.update import LOSS_LENGTH, ShardTable, train_visits
from lexweave.job.cost import ClusterShape, Cost, count_probe_threads, measure_slowdown, time_probe
from lexweave.kernels.addresses import get_addresses
from lexweave.kernels.arrays import freeze_arrays
from lexweave.kernels.simd import allocate_aligned_zeros, pad_length

#: On the reference machine of `measure_slowdown`: to generate, move and sort a pair; to start a
#: visit, with its cache misses; and the Python code of one shard in one round.
_SECONDS_PER_PAIR, _SECONDS_PER_VISIT, _SECONDS_PER_SHARD = 1.5e-8, 1.5e-6, 4e-4
#: Every worker holds each word's address, count and noise probability.
_BROADCAST_BYTES_PER_WORD = 64
#: Pairs are held as generated, as received and as sorted. Vectors are copied to be reordered.
_PAIR_COPIES, _VECTOR_COPIES = 3, 2
#: A shard holds the offsets of the positive and the negative pairs of every block.
_BYTES_PER_SHARD_PAIR = 16
#: A tile of a rotation touches about this fraction of the rows.
_TILE_FRACTION = 1 / 16
_PROBE_FLOAT_COUNT, _MAX_PROBE_MATRIX_FLOATS = 1 << 24, 1 << 22


def estimate_training_cost(
    word_count: float, kept_token_count: float, config: SkipGramConfig, cluster: ClusterShape
) -> Cost:
    """Return the cost of all epochs. Subsampling keeps `kept_token_count` tokens in each."""
    shard_count, worker_count = cluster.shard_count, cluster.worker_count
    pairs_per_epoch = kept_token_count * config.pairs_per_token
    pair_count = pairs_per_epoch * config.epoch_count
    round_count = config.epoch_count * count_rounds_per_epoch(
        pairs_per_epoch, int(word_count), shard_count, config.epoch_count
    )
    matrix_bytes = 4 * pad_length(config.dim) * word_count
    row_bits = int(word_count / shard_count).bit_length()
    pair_bytes = pair_count * (4 if 2 * row_bits + (shard_count - 1).bit_length() < 32 else 8)
    # In each round, the output vectors pass once around the ring of workers.
    rotation_bytes = round_count * matrix_bytes * worker_count if worker_count > 1 else 0
    round_bytes = pair_bytes / round_count
    offset_bytes = _BYTES_PER_SHARD_PAIR * shard_count**2
    peak_bytes = 2 * _VECTOR_COPIES * matrix_bytes + _PAIR_COPIES * (round_bytes + offset_bytes)

    slowdown = measure_slowdown(cluster, pair_count)
    visit_count = min(round_count * shard_count**2, pair_count)
    memory_seconds = _SECONDS_PER_PAIR * pair_count + _SECONDS_PER_VISIT * visit_count
    update_seconds = pair_count * _time_update(word_count, config, cluster, pair_count)
    update_seconds *= _compute_wavefront_factor(cluster)
    return Cost(
        work=pair_count,
        bytes_sent=pair_bytes * (1 - 1 / shard_count) + rotation_bytes,
        bytes_on_network=pair_bytes * (1 - 1 / worker_count) + rotation_bytes,
        bytes_held=2 * matrix_bytes + round_bytes + offset_bytes,
        bytes_per_worker=peak_bytes / worker_count + _BROADCAST_BYTES_PER_WORD * word_count,
        core_seconds=update_seconds + slowdown.memory * memory_seconds,
        interpreter_seconds=slowdown.interpreter * _SECONDS_PER_SHARD * shard_count * round_count,
        # The first and the last visits of a rotation have no transfer to hide.
        overlap_fraction=1 - 1 / (2 * worker_count) if shard_count >= 2 * worker_count else 0,
    )


def _compute_wavefront_factor(cluster: ClusterShape) -> float:
    """Return how much longer a rotation takes because threads wait for each other's visits."""
    shard_count = cluster.shard_count / cluster.worker_count
    if cluster.worker_count == 1 or shard_count < 2:
        return 1.0
    thread_count, block_count = min(cluster.cores_per_worker, shard_count), shard_count / 2
    ideal_steps = shard_count * block_count / thread_count
    return max(ideal_steps + thread_count - 1, shard_count + block_count - 1) / ideal_steps


def _time_update(
    word_count: float, config: SkipGramConfig, cluster: ClusterShape, work: float
) -> float:
    """Return this machine's seconds for one pair, from a short training on Zipf's law."""
    row_length = pad_length(config.dim)
    row_count = int(max(1, min(word_count * _TILE_FRACTION, _MAX_PROBE_MATRIX_FLOATS / row_length)))
    counts = 10**9 // np.arange(1, row_count + 1)
    # A word is relatively more frequent within a tile than within the corpus.
    threshold = min(config.subsampling_threshold / _TILE_FRACTION, 0.5)
    partition = partition_vocabulary(counts, threshold, 1)
    loads = counts * compute_keep_probabilities(counts, threshold)
    pair_count = max(1 << 8, 5 * _PROBE_FLOAT_COUNT // (row_length * max(5, config.negative_count)))
    centres, contexts = np.random.default_rng(0).choice(
        row_count, (2, pair_count), p=loads / loads.sum()
    )
    pairs = (contexts << partition.row_bits | centres).astype(partition.pair_dtype)
    offsets = np.array([0, pair_count, pair_count])
    tables = freeze_arrays(build_update_tables(partition, config))
    shape = count_probe_threads(cluster), 2, row_count, row_length
    vectors, losses = allocate_aligned_zeros(shape), np.zeros((shape[0], 8 * LOSS_LENGTH))
    visits, stream_keys = np.zeros((1, 2), np.int64), freeze_arrays(np.zeros(1, np.int64))

    def train_pairs(thread_index: int) -> None:
        inputs, outputs = vectors[thread_index]
        shards = ShardTable(
            first_shard=0,
            input_addresses=get_addresses([inputs]),
            offset_addresses=get_addresses([offsets]),
            pair_addresses=get_addresses([pairs]),
            loss_addresses=get_addresses([losses[thread_index]]),
            stream_keys=stream_keys,
        )
        train_visits(visits, shards, get_addresses([outputs]), tables, config.learning_rate)

    return time_probe(train_pairs, cluster, work) / pair_count
