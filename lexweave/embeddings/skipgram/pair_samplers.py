"""Informed sampling: a semantic network adds positive and negative pairs to skip-gram's rounds.

Near pairs are positive pairs of words that the network links. Far negatives are pairs of antonyms,
and pairs of words that nothing relates. Rescued pairs are linked words that occur together in the
corpus, but that subsampling dropped.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lexweave.corpus.token_stream import WORD_BITS
from lexweave.embeddings.skipgram.bloom_filter import add_keys, create_bloom_filter, may_contain
from lexweave.embeddings.skipgram.config import TrainingRound
from lexweave.embeddings.skipgram.pairs import CorpusSlice, is_token_kept, sample_address
from lexweave.embeddings.skipgram.partition import VocabularyPartition
from lexweave.embeddings.skipgram.update import SUBSTREAM_SHIFT
from lexweave.engine.shard import Shard
from lexweave.kernels.arrays import expand_ranges, expand_row_indices, make_read_only
from lexweave.kernels.jit import kernel
from lexweave.kernels.random import (
    build_alias_table,
    generate_bits,
    mix_bits,
    sample_alias,
    sample_integer,
)

#: Shard arrays: a Bloom filter of the pairs that the shard received, and its `_ShardEdgeTables`.
COOCCURRENCE_FILTER, EDGE_TABLES = "sampler.cooccurrences", "sampler.edges"
_RESCUED_CHANNEL = "rescued"
_COOCCURRENCE_BITS_PER_WORD = 2048
_FILTER_BITS_PER_EDGE = 16
#: The fraction of the far negatives that are antonyms, if the network has any.
_ANTONYM_FRACTION = 0.5
_MAX_ATTEMPTS_PER_PAIR = 4


class WordGraph(NamedTuple):
    """Directed edges between words in CSR form. An edge is sampled in proportion to its weight."""

    #: int64 (word_count + 1,), then int32 and float32 (edge_count,).
    offsets: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    @classmethod
    def from_csr_matrix(cls, matrix: Any) -> "WordGraph":
        return cls(matrix.indptr.astype(np.int64), matrix.indices, matrix.data)

    def build_edge_filter(self) -> np.ndarray:
        """Return a Bloom filter of the keys `source << 32 | target`."""
        edge_filter = create_bloom_filter(_FILTER_BITS_PER_EDGE * len(self.targets))
        keys = expand_row_indices(self.offsets) << 32 | self.targets
        add_keys(edge_filter, make_read_only(keys))
        return edge_filter

    def compute_shard_loads(self, partition: VocabularyPartition) -> np.ndarray:
        """Return float64 (shard_count,): each shard's edge weight, divided by the mean."""
        sources = expand_row_indices(self.offsets)
        word_weights = np.bincount(sources, self.weights, partition.word_count)
        row_weights = (word_weights / partition.replica_counts)[partition.row_words]
        row_shards = expand_row_indices(partition.row_starts)
        loads = np.bincount(row_shards, row_weights, len(partition.row_starts) - 1)
        return loads / max(loads.mean(), 1e-30)


class _EdgeTable(NamedTuple):
    """The edges of a `WordGraph` whose sources are on one shard."""

    #: int32 (edge_count, 2): the source's row and the target's word id.
    edges: np.ndarray
    alias_table: np.ndarray


class _ShardEdgeTables(NamedTuple):
    near: _EdgeTable
    antonyms: _EdgeTable


class CooccurrenceRecorder:
    """The `PairSampler` of the warm-up. It adds no pair, but fills `COOCCURRENCE_FILTER`."""

    writes: tuple[str, ...] = (COOCCURRENCE_FILTER,)

    def send_pairs(
        self,
        shard: Shard,
        partition: VocabularyPartition,
        corpus_slice: CorpusSlice,
        training_round: TrainingRound,
        stream_key: int,
    ) -> None:
        pass

    def sample_pairs(
        self,
        shard: Shard,
        partition: VocabularyPartition,
        corpus_pairs: list[np.ndarray],
        training_round: TrainingRound,
    ) -> dict[str, np.ndarray]:
        if COOCCURRENCE_FILTER not in shard:
            bit_count = _COOCCURRENCE_BITS_PER_WORD * partition.word_count // shard.shard_count
            shard[COOCCURRENCE_FILTER] = create_bloom_filter(bit_count)
        cooccurrence_filter: np.ndarray = shard[COOCCURRENCE_FILTER]
        for pairs in corpus_pairs:
            add_keys(cooccurrence_filter, pairs)
        return {}


@dataclass
class NetworkPairSampler:
    """The `PairSampler` after the warm-up. Its quotas are multiples of the corpus pair count."""

    near_graph: WordGraph
    #: From `near_graph.build_edge_filter`.
    near_filter: np.ndarray
    #: bool (word_count,)
    has_near_words: np.ndarray
    antonym_graph: WordGraph
    #: From `compute_shard_loads` of the two graphs.
    near_loads: np.ndarray
    antonym_loads: np.ndarray
    #: int32 (word_count,). Two words of one cluster are never an unrelated pair.
    cluster_labels: np.ndarray
    near_quota: float
    far_quota: float
    #: The fraction of training that the warm-up took.
    warm_up_fraction: float
    writes: tuple[str, ...] = (EDGE_TABLES,)

    def send_pairs(
        self,
        shard: Shard,
        partition: VocabularyPartition,
        corpus_slice: CorpusSlice,
        training_round: TrainingRound,
        stream_key: int,
    ) -> None:
        """Send the rescued pairs of `corpus_slice`."""
        capacity = 2 * (corpus_slice.stop - corpus_slice.start) if self.near_quota else 0
        address_pairs = np.empty(capacity, np.int64)
        pair_count = _rescue_pairs_kernel(
            *corpus_slice,
            partition.word_table,
            partition.replica_addresses,
            self.has_near_words,
            self.near_filter,
            training_round.window,
            stream_key,
            address_pairs,
        )
        centres = address_pairs[:pair_count] >> 32
        contexts = address_pairs[:pair_count] & 0xFFFFFFFF
        row_bits = partition.row_bits
        centre_rows = centres & ((1 << row_bits) - 1)
        pairs: np.ndarray = (contexts << row_bits | centre_rows).astype(partition.pair_dtype)
        shard.send_to(centres >> row_bits, pairs, channel=_RESCUED_CHANNEL)

    def sample_pairs(
        self,
        shard: Shard,
        partition: VocabularyPartition,
        corpus_pairs: list[np.ndarray],
        training_round: TrainingRound,
    ) -> dict[str, np.ndarray]:
        if EDGE_TABLES not in shard:
            shard[EDGE_TABLES] = _ShardEdgeTables(
                near=_build_edge_table(self.near_graph, partition, shard.index),
                antonyms=_build_edge_table(self.antonym_graph, partition, shard.index),
            )
        tables: _ShardEdgeTables = shard[EDGE_TABLES]
        corpus_pair_count = sum(map(len, corpus_pairs))

        # From 1.5 down to 0.5: most near pairs come early, while the corpus can still adjust.
        warm_up = self.warm_up_fraction
        near_factor = 1.5 - (training_round.progress - warm_up) / (1 - warm_up)
        near_count = self.near_quota * near_factor * corpus_pair_count
        near_count *= self.near_loads[shard.index]
        far_count = self.far_quota * corpus_pair_count
        antonym_fraction = _ANTONYM_FRACTION if len(self.antonym_graph.targets) else 0
        antonym_count = far_count * antonym_fraction * self.antonym_loads[shard.index]
        unrelated_count = round(far_count * (1 - antonym_fraction))

        base_key = shard.create_stream_key(
            "guide", training_round.epoch, training_round.index_in_epoch
        )
        unrelated_key, near_key, antonym_key = base_key + (np.arange(3) << SUBSTREAM_SHIFT)
        return {
            "near_pairs": _sample_edges(tables.near, near_count, partition, 0, near_key),
            "rescued_pairs": shard.inbox(_RESCUED_CHANNEL).columns()[0],
            "antonym_pairs": _sample_edges(
                tables.antonyms, antonym_count, partition, partition.negative_flag, antonym_key
            ),
            "far_pairs": self._sample_unrelated(shard, partition, unrelated_count, unrelated_key),
        }

    def _sample_unrelated(
        self, shard: Shard, partition: VocabularyPartition, max_count: int, stream_key: int
    ) -> np.ndarray:
        pairs: np.ndarray = np.empty(max_count, partition.pair_dtype)
        if not max_count:
            return pairs
        pair_count = _sample_unrelated_kernel(
            partition.word_table,
            partition.replica_addresses,
            partition.get_shard_words(shard.index),
            self.cluster_labels,
            shard[COOCCURRENCE_FILTER],
            self.near_filter,
            partition.row_bits,
            partition.negative_flag,
            stream_key,
            pairs,
        )
        return pairs[:pair_count]


def _build_edge_table(
    graph: WordGraph, partition: VocabularyPartition, shard_index: int
) -> _EdgeTable:
    words = partition.get_shard_words(shard_index)
    degrees = np.diff(graph.offsets)[words]
    edge_indices = expand_ranges(graph.offsets[words], degrees)
    rows = np.repeat(np.arange(len(words)), degrees)
    edges = np.stack([rows, graph.targets[edge_indices]], axis=1).astype(np.int32)
    weights = graph.weights[edge_indices] / partition.replica_counts[words[rows]]
    return _EdgeTable(edges, build_alias_table(weights))


def _sample_edges(
    table: _EdgeTable, pair_count: float, partition: VocabularyPartition, flag: int, stream_key: int
) -> np.ndarray:
    pairs: np.ndarray = np.empty(round(pair_count) if len(table.edges) else 0, partition.pair_dtype)
    _sample_edges_kernel(
        table.edges,
        table.alias_table,
        partition.word_table,
        partition.replica_addresses,
        partition.row_bits,
        flag,
        stream_key,
        pairs,
    )
    return pairs


@kernel
def _sample_edges_kernel(
    edges: np.ndarray,
    alias_table: np.ndarray,
    word_table: np.ndarray,
    replica_addresses: np.ndarray,
    row_bits: int,
    flag: int,
    stream_key: int,
    pairs: np.ndarray,
) -> None:
    """Fill `pairs`, uint32 or uint64 (pair_count,), with sampled edges.

    Parameters
    ----------
    edges, alias_table : the fields of an `_EdgeTable`
    word_table, replica_addresses, row_bits : the fields of a `VocabularyPartition`
    flag : 0 for positive pairs, or the partition's `negative_flag`
    """
    for i in range(len(pairs)):
        bits = generate_bits(stream_key, i)
        edge = sample_alias(alias_table, bits)
        address = sample_address(word_table, replica_addresses, edges[edge, 1], mix_bits(bits))
        pairs[i] = flag | address << row_bits | edges[edge, 0]


@kernel
def _sample_unrelated_kernel(
    word_table: np.ndarray,
    replica_addresses: np.ndarray,
    shard_words: np.ndarray,
    cluster_labels: np.ndarray,
    cooccurrence_filter: np.ndarray,
    near_filter: np.ndarray,
    row_bits: int,
    negative_flag: int,
    stream_key: int,
    pairs: np.ndarray,
) -> int:
    """Sample uniform pairs by rejection, and return how many of `pairs` were filled.

    A pair is rejected if its words share a cluster, occurred together, or are near in the network.

    Parameters
    ----------
    word_table, replica_addresses, row_bits : the fields of a `VocabularyPartition`
    shard_words : int32 (row_count,), the word of each input row
    cluster_labels : int32 (word_count,)
    cooccurrence_filter, near_filter : Bloom filters of packed pairs, and of pairs of word ids
    pairs : uint32 or uint64 (max_count,)
    """
    pair_count = 0
    for i in range(_MAX_ATTEMPTS_PER_PAIR * len(pairs) if len(shard_words) else 0):
        bits = generate_bits(stream_key, i)
        row = sample_integer(bits, len(shard_words))
        other_word = sample_integer(bits << np.uint64(32), len(cluster_labels))
        word = np.int64(shard_words[row])
        address = sample_address(word_table, replica_addresses, other_word, mix_bits(bits))
        pair = address << row_bits | row
        if cluster_labels[word] == cluster_labels[other_word] or may_contain(
            cooccurrence_filter, pair
        ):
            continue
        if not may_contain(near_filter, word << 32 | other_word):
            pairs[pair_count] = negative_flag | pair
            pair_count += 1
            if pair_count == len(pairs):
                break
    return pair_count


@kernel
def _rescue_pairs_kernel(
    tokens: np.ndarray,
    position: int,
    start: int,
    stop: int,
    word_table: np.ndarray,
    replica_addresses: np.ndarray,
    has_near_words: np.ndarray,
    near_filter: np.ndarray,
    window: int,
    stream_key: int,
    address_pairs: np.ndarray,
) -> int:
    """List the near pairs in the windows of the tokens that subsampling drops. Return their count.

    Parameters
    ----------
    tokens, position, start, stop : the fields of a `CorpusSlice`
    word_table, replica_addresses : the fields of a `VocabularyPartition`
    has_near_words, near_filter : the fields of a `NetworkPairSampler`
    stream_key : that of `generate_window_pairs`, so that both agree on which tokens are dropped
    address_pairs : int64 (capacity,), which receives `centre_address << 32 | context_address`
    """
    pair_count = 0
    for i in range(start, stop if len(address_pairs) else start):
        word = np.int64(tokens[i] & WORD_BITS)
        bits = generate_bits(stream_key, position + i)
        if is_token_kept(word_table, word, bits) | ~has_near_words[word]:
            continue
        width = 1 + sample_integer(bits, window)
        left, right = i, i + 1
        while left > max(i - width, 0) and tokens[left] >= 0:
            left -= 1
        while right < min(i + width + 1, len(tokens)) and tokens[right] >= 0:
            right += 1
        for j in range(left, right):
            other_word = np.int64(tokens[j] & WORD_BITS)
            is_near = may_contain(near_filter, word << 32 | other_word)
            if is_near and j != i and pair_count + 2 <= len(address_pairs):
                address = sample_address(word_table, replica_addresses, word, bits)
                other_address = sample_address(word_table, replica_addresses, other_word, bits)
                address_pairs[pair_count] = address << 32 | other_address
                address_pairs[pair_count + 1] = other_address << 32 | address
                # If the other token was dropped too, it lists the reverse pair itself.
                other_bits = generate_bits(stream_key, position + j)
                pair_count += 1 + is_token_kept(word_table, other_word, other_bits)
    return pair_count
