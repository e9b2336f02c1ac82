"""Generate packed (centre, context) pairs from a slice of the corpus, and sort received pairs.

`partition` defines the packing.
"""

from typing import NamedTuple

import numpy as np

from lexweave.corpus.token_stream import WORD_BITS, TokenStream
from lexweave.embeddings.skipgram.partition import (
    FIRST_REPLICA,
    KEEP_THRESHOLD,
    REPLICA_COUNT,
    VocabularyPartition,
)
from lexweave.engine.shard import Shard
from lexweave.kernels.arrays import compute_offsets
from lexweave.kernels.jit import helper, kernel
from lexweave.kernels.random import generate_bits, mix_bits, sample_integer

#: The windows to read beyond each end of a slice. That completes every window, unless subsampling
#: drops more than 63 tokens in 64.
_MARGIN_WINDOWS = 64
_LOW_32_BITS = np.uint64(0xFFFFFFFF)


class CorpusSlice(NamedTuple):
    """Tokens whose centre words are tokens[start:stop]. The margins are only context."""

    #: int32 (token_count,): word ids. The first token of a line has the sign bit set.
    tokens: np.ndarray
    #: The index of tokens[0] in the corpus. It keys the random numbers, so that two slices make
    #: the same decisions where they overlap.
    position: int
    start: int
    stop: int


class GroupedPairs(NamedTuple):
    #: int64 (group_count + 1,): group i is pairs[offsets[i]:offsets[i + 1]].
    offsets: np.ndarray
    #: (pair_count,) of `VocabularyPartition.pair_dtype`.
    pairs: np.ndarray


def read_corpus_slice(
    shard: Shard, corpus: TokenStream, round_index: int, round_count: int, window: int
) -> CorpusSlice:
    """Read the tokens that `shard` processes in one of the `round_count` rounds of an epoch."""
    slice_index = shard.index * round_count + round_index
    slice_count = shard.shard_count * round_count
    start = corpus.token_count * slice_index // slice_count
    stop = corpus.token_count * (slice_index + 1) // slice_count
    read_start = max(0, start - _MARGIN_WINDOWS * window)
    read_stop = min(corpus.token_count, stop + _MARGIN_WINDOWS * window)
    tokens = corpus.read(read_start, read_stop)
    return CorpusSlice(tokens, read_start, start - read_start, stop - read_start)


def generate_window_pairs(
    corpus_slice: CorpusSlice,
    partition: VocabularyPartition,
    window: int,
    shard_count: int,
    stream_key: int,
    has_harmonic_window: bool = False,
) -> GroupedPairs:
    """Return the pairs of `corpus_slice`, grouped by the shard of the centre word."""
    addresses = np.empty(len(corpus_slice.tokens) + 1, np.uint32)
    extents = np.empty((len(addresses), 2), np.uint16)
    pair_counts = np.zeros(shard_count, np.int64)
    start, stop = _subsample_kernel(
        *corpus_slice,
        partition.word_table,
        partition.replica_addresses,
        partition.row_bits,
        window,
        has_harmonic_window,
        stream_key,
        addresses,
        extents,
        pair_counts,
    )
    offsets = compute_offsets(pair_counts)
    pairs = np.empty(offsets[-1], partition.pair_dtype)
    _emit_pairs_kernel(addresses, extents, start, stop, partition.row_bits, offsets.copy(), pairs)
    return GroupedPairs(offsets, pairs)


@helper
def is_token_kept(word_table: np.ndarray, word: int, bits: np.uint64) -> bool:
    """Return whether subsampling keeps a token of `word` that has the random `bits`."""
    return (bits & _LOW_32_BITS) <= word_table[word, KEEP_THRESHOLD]


@helper
def sample_address(
    word_table: np.ndarray, replica_addresses: np.ndarray, word: int, bits: np.uint64
) -> np.int64:
    """Return the address of the replica of `word` that the random `bits` select."""
    first_replica = word_table[word, FIRST_REPLICA]
    replica = first_replica + sample_integer(bits, word_table[word, REPLICA_COUNT])
    return np.int64(replica_addresses[np.uint64(replica)])


@kernel
def _subsample_kernel(
    tokens: np.ndarray,
    position: int,
    start: int,
    stop: int,
    word_table: np.ndarray,
    replica_addresses: np.ndarray,
    row_bits: int,
    window: int,
    has_harmonic_window: bool,
    stream_key: int,
    addresses: np.ndarray,
    extents: np.ndarray,
    pair_counts: np.ndarray,
) -> tuple[int, int]:
    """Subsample the tokens and draw their windows. Return `start` and `stop` among those kept.

    Parameters
    ----------
    tokens, position, start, stop : the fields of a `CorpusSlice`
    word_table, replica_addresses, row_bits : the fields of a `VocabularyPartition`
    addresses : uint32 (token_count + 1,), which receives the address of each kept token
    extents : uint16 (token_count + 1, 2), which receives its left and right window sizes
    pair_counts : int64 (shard_count,), zeros, which receives the pair count for each shard
    """
    kept_count = kept_start = kept_stop = line_start = 0
    for i in range(len(tokens) + 1):
        if i == len(tokens) or tokens[i] < 0:
            # Clip the last windows of the line at its end.
            for j in range(max(line_start, kept_count - window), kept_count):
                extents[j, 1] = min(extents[j, 1], kept_count - 1 - j)
            line_start = kept_count
            if i == len(tokens):
                break
        word = np.uint64(tokens[i] & WORD_BITS)
        bits = generate_bits(stream_key, position + i)
        width = 1 + sample_integer(bits, window)
        if has_harmonic_window:
            width = min(window, int(2.0**32 / (np.float64(bits >> np.uint64(32)) + 1)))
        # Written whether or not the token is kept, since that branch cannot be predicted.
        index = np.uint64(kept_count)
        addresses[index] = sample_address(word_table, replica_addresses, word, mix_bits(bits))
        extents[index, 0] = min(width, kept_count - line_start)
        extents[index, 1] = width
        is_kept = is_token_kept(word_table, word, bits)
        kept_count += is_kept
        kept_start += is_kept & (i < start)
        kept_stop += is_kept & (i < stop)
    for j in range(kept_start, kept_stop):
        pair_counts[np.uint64(addresses[j] >> row_bits)] += np.int64(extents[j, 0]) + extents[j, 1]
    return kept_start, kept_stop


@kernel
def _emit_pairs_kernel(
    addresses: np.ndarray,
    extents: np.ndarray,
    start: int,
    stop: int,
    row_bits: int,
    cursors: np.ndarray,
    pairs: np.ndarray,
) -> None:
    """Write the pairs of the kept tokens `start:stop`.

    Parameters
    ----------
    addresses, extents : as `_subsample_kernel` filled them
    cursors : int64 (shard_count + 1,), the next index in `pairs` for each shard; it is advanced
    pairs : uint32 or uint64 (pair_count,)
    """
    for centre in range(start, stop):
        address = np.int64(addresses[centre])
        left_extent = np.int64(extents[centre, 0])
        shard_index = np.uint64(address >> row_bits)
        row = address & ((1 << row_bits) - 1)
        cursor = cursors[shard_index]
        pair_count = left_extent + extents[centre, 1]
        for j in range(pair_count):
            context = np.uint64(centre - left_extent + j + (j >= left_extent))
            pairs[np.uint64(cursor + j)] = np.int64(addresses[context]) << row_bits | row
        cursors[shard_index] = cursor + pair_count


def group_by_output_shard(parts: list[np.ndarray], partition: VocabularyPartition) -> GroupedPairs:
    """Sort the read-only arrays of pairs in `parts` with a stable counting sort.

    The group of a pair is `is_negative << shard_bits | output_shard`.
    """
    group_shift = 2 * partition.row_bits
    group_sizes = np.zeros(2 << partition.shard_bits, np.int64)
    for part in parts:
        _count_groups_kernel(part, group_shift, group_sizes)
    offsets = compute_offsets(group_sizes)
    pairs = np.empty(offsets[-1], partition.pair_dtype)
    cursors = offsets.copy()
    for part in parts:
        _fill_groups_kernel(part, group_shift, cursors, pairs)
    return GroupedPairs(offsets, pairs)


@kernel
def _count_groups_kernel(pairs: np.ndarray, group_shift: int, group_sizes: np.ndarray) -> None:
    """Add the unsigned `pairs` (pair_count,) to `group_sizes`, int64 (group_count,)."""
    for pair in pairs:
        group_sizes[np.uint64(pair) >> np.uint64(group_shift)] += 1


@kernel
def _fill_groups_kernel(
    pairs: np.ndarray, group_shift: int, cursors: np.ndarray, sorted_pairs: np.ndarray
) -> None:
    """Copy `pairs` to `sorted_pairs` at `cursors`, int64 (group_count + 1,), and advance those."""
    for pair in pairs:
        group = np.uint64(pair) >> np.uint64(group_shift)
        sorted_pairs[np.uint64(cursors[group])] = pair
        cursors[group] += 1
