"""Partition the vocabulary over the shards, so that each shard trains on equally many pairs.

A word has one replica, or several if it is very frequent. Each replica is one row of a shard's
input and output vectors, and its address is `shard << row_bits | row`. A pair is one unsigned
integer that holds, from the high bits down: a negative flag, the output address, the input row.
"""

import heapq
from typing import NamedTuple

import numpy as np

from lexweave.engine.messages import group_indices
from lexweave.kernels.arrays import compute_offsets, expand_row_indices

#: Negatives are sampled in proportion to this power of a word's count.
NOISE_POWER = 0.75
#: The columns of `VocabularyPartition.word_table`.
KEEP_THRESHOLD, FIRST_REPLICA, REPLICA_COUNT = range(3)
#: A word with more than this fraction of one shard's pairs is replicated.
_MAX_ROW_LOAD = 0.25
_GREEDY_ROWS_PER_SHARD = 64


class VocabularyPartition(NamedTuple):
    #: uint32 (word_count, 3): the largest random uint32 for which subsampling keeps a token, the
    #: index of the word's first replica, and its replica count. One array, for one cache miss.
    word_table: np.ndarray
    #: uint32 (replica_count,), in word order.
    replica_addresses: np.ndarray
    #: int32 (replica_count,): the word of every row, in shard order.
    row_words: np.ndarray
    #: int64 (shard_count + 1,): where each shard's rows start in `row_words`.
    row_starts: np.ndarray
    #: float32 (replica_count,): each row's probability in the noise distribution.
    row_noise_probabilities: np.ndarray
    #: float64 (shard_count,): a shard's noise probability divided by its fraction of the pairs.
    #: Negatives are sampled on the shard of the context word, and this weight removes that bias.
    noise_weights: np.ndarray
    row_bits: int
    shard_bits: int
    #: The words with several replicas. They are the most frequent, so they have the lowest ids.
    replicated_word_count: int

    @property
    def word_count(self) -> int:
        return len(self.word_table)

    @property
    def replica_counts(self) -> np.ndarray:
        return self.word_table[:, REPLICA_COUNT]

    @property
    def pair_dtype(self) -> type:
        return np.uint32 if 2 * self.row_bits + self.shard_bits < 32 else np.uint64

    @property
    def negative_flag(self) -> int:
        """The bit that marks a pair as a negative example."""
        return 1 << (2 * self.row_bits + self.shard_bits)

    def get_shard_rows(self, shard_index: int) -> slice:
        return slice(self.row_starts[shard_index], self.row_starts[shard_index + 1])

    def get_shard_words(self, shard_index: int) -> np.ndarray:
        """Return the word of each row of a shard, int32 (row_count,), in ascending order."""
        return self.row_words[self.get_shard_rows(shard_index)]


def compute_keep_probabilities(counts: np.ndarray, threshold: float) -> np.ndarray:
    """Return the probability that subsampling keeps each word, as word2vec and gensim compute it.

    Parameters
    ----------
    counts : positive int64 (word_count,)
    threshold : a relative frequency if below 1, and otherwise a count; 0 keeps every token
    """
    if not threshold:
        return np.ones(len(counts))
    max_count = threshold * counts.sum() if threshold < 1 else int(threshold * (3 + 5**0.5) / 2)
    return np.minimum(1, np.sqrt(max_count / counts) + max_count / counts)


def partition_vocabulary(
    counts: np.ndarray, subsampling_threshold: float, shard_count: int
) -> VocabularyPartition:
    """Assign words to shards. `counts` is positive int64 (word_count,), in descending order."""
    keep_probabilities = compute_keep_probabilities(counts, subsampling_threshold)
    word_loads = counts * keep_probabilities
    word_loads = word_loads / word_loads.sum()
    word_noise = counts**NOISE_POWER
    word_noise = word_noise / word_noise.sum()

    replica_counts = np.ceil(word_loads * shard_count / _MAX_ROW_LOAD).astype(np.int64)
    replica_counts = replica_counts.clip(1, shard_count)
    replica_offsets = compute_offsets(replica_counts)
    replica_words = expand_row_indices(replica_offsets)
    replica_loads = (word_loads / replica_counts)[replica_words]
    replica_noise = (word_noise / replica_counts)[replica_words]

    shards = _balance_loads(replica_loads, shard_count)
    order, row_starts = group_indices(shards, shard_count)
    rows = np.empty(len(order), np.int64)
    rows[order] = np.arange(len(order)) - row_starts[shards[order]]
    row_bits = max(1, int(rows.max()).bit_length())

    shard_loads = np.bincount(shards, replica_loads, shard_count)
    shard_noise = np.bincount(shards, replica_noise, shard_count)
    word_columns = [keep_probabilities * (2**32 - 1), replica_offsets[:-1], replica_counts]
    return VocabularyPartition(
        word_table=np.stack(word_columns, axis=1).astype(np.uint32),
        replica_addresses=(shards << row_bits | rows).astype(np.uint32),
        row_words=replica_words[order].astype(np.int32),
        row_starts=row_starts,
        row_noise_probabilities=replica_noise[order].astype(np.float32),
        noise_weights=shard_noise / np.maximum(shard_loads, 1e-30),
        row_bits=row_bits,
        shard_bits=(shard_count - 1).bit_length(),
        replicated_word_count=int(np.count_nonzero(replica_counts > 1)),
    )


def _balance_loads(loads: np.ndarray, shard_count: int) -> np.ndarray:
    """Return a shard for each of `loads`.

    The largest loads go greedily to the least loaded shard, and the long tail in snake order.
    """
    order = np.argsort(-loads, kind="stable")
    cycles, positions = np.divmod(np.arange(len(loads)), shard_count)
    shards_by_rank = np.where(cycles % 2, shard_count - 1 - positions, positions)
    heap = [(0.0, shard_index) for shard_index in range(shard_count)]
    largest_loads = loads[order[: _GREEDY_ROWS_PER_SHARD * shard_count]]
    for rank, load in enumerate(largest_loads.tolist()):
        total, shard_index = heap[0]
        shards_by_rank[rank] = shard_index
        heapq.heapreplace(heap, (total + load, shard_index))
    shards = np.empty_like(shards_by_rank)
    shards[order] = shards_by_rank
    return shards
