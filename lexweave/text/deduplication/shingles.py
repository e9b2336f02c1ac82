"""Shingles, the hashed word n-grams of documents, and the Jaccard similarity of their sets."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.kernels.arrays import (
    compute_offsets,
    freeze_arrays,
    to_numpy,
)
from lexweave.kernels.hashing import hash_keys
from lexweave.kernels.jit import helper, kernel
from lexweave.kernels.random import mix_bits
from lexweave.tokenization.word_hashes import hash_words

_BASE = np.uint64(0xD6E8FEB86659FD93)
#: `threshold * union` is rounded, and must not exclude a pair that is exactly at the threshold.
_ROUNDING_TOLERANCE = 1e-9


class Shingles(NamedTuple):
    """Document i has `hashes[offsets[i]:offsets[i + 1]]`, which is never empty."""

    #: int64 (document_count + 1,)
    offsets: np.ndarray
    #: uint64 (shingle_count,)
    hashes: np.ndarray


def compute_shingles(texts: pa.Array, ngram: int) -> Shingles:
    """Return the shingles of large-string `texts` in order, with repeats.

    A text with fewer than `ngram` words has one shingle. For one with no word, it is the text.
    """
    word_offsets, word_hashes = hash_words(texts)
    word_counts = np.diff(word_offsets)
    offsets = compute_offsets(np.maximum(word_counts - ngram + 1, 1))
    hashes = np.empty(offsets[-1], np.uint64)
    _hash_ngrams(word_offsets, word_hashes, ngram, offsets, hashes)
    if len(wordless_rows := np.flatnonzero(word_counts == 0)):
        hashes[offsets[wordless_rows]] = hash_keys(
            pc.utf8_trim_whitespace(texts.take(wordless_rows))
        )
    return freeze_arrays(Shingles(offsets, hashes))


def compute_shingle_sets(texts: pa.Array, ngram: int) -> pa.Array:
    """Return a large list of uint64 for each of `texts`: its distinct shingles."""
    offsets, hashes = compute_shingles(texts, ngram)
    set_offsets, set_hashes = np.zeros_like(offsets), np.empty_like(hashes)
    _remove_repeats(offsets, hashes, _create_table(offsets), set_offsets, set_hashes)
    return pa.LargeListArray.from_arrays(set_offsets, set_hashes[: set_offsets[-1]])


def find_similar_pairs(sets: pa.Array, pairs: np.ndarray, threshold: float) -> np.ndarray:
    """Return bool (pair_count,): whether the Jaccard similarity of a pair reaches `threshold`.

    Parameters
    ----------
    sets : as from `compute_shingle_sets`
    pairs : integers (2, pair_count), indices into `sets`. Runs of one `pairs[0]` are faster
    """
    offsets, hashes = freeze_arrays((to_numpy(sets.offsets), to_numpy(sets.values)))
    common_counts = np.empty(pairs.shape[1], np.int64)
    _count_common(offsets, hashes, pairs.astype(np.int64), _create_table(offsets), common_counts)
    union_sizes = np.diff(offsets)[pairs].sum(axis=0) - common_counts
    return common_counts >= threshold * union_sizes - _ROUNDING_TOLERANCE


def _create_table(offsets: np.ndarray) -> np.ndarray:
    """Return space for the hash table of the largest document."""
    return np.empty(_compute_table_size(np.diff(offsets).max(initial=1)), np.uint64)


@helper
def _compute_table_size(shingle_count: int) -> int:
    """Return a power of two at which most probes end at the first slot."""
    size = 16
    while size < 4 * shingle_count:
        size *= 2
    return size


@helper
def _clear_table(table: np.ndarray, shingle_count: int) -> np.uint64:
    """Prepare `table` for `shingle_count` shingles, and return the mask of its slot indices."""
    size = _compute_table_size(shingle_count)
    for slot in range(size):
        table[slot] = 0
    return np.uint64(size - 1)


@helper
def _find_slot(table: np.ndarray, mask: np.uint64, shingle: np.uint64) -> np.uint64:
    """Return the slot that holds `shingle`, or else the empty one, which holds 0, for it."""
    slot = shingle & mask
    while table[slot] and table[slot] != shingle:
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel
def _hash_ngrams(
    word_offsets: np.ndarray,
    word_hashes: np.ndarray,
    ngram: int,
    offsets: np.ndarray,
    hashes: np.ndarray,
) -> None:
    """Fill `hashes` with a rolling polynomial of each `ngram` consecutive `word_hashes`."""
    leading_power = np.uint64(1)
    for _ in range(ngram):
        leading_power *= _BASE
    for document in range(len(offsets) - 1):
        start, stop = word_offsets[document], word_offsets[document + 1]
        first_stop = min(start + ngram, stop)
        state = np.uint64(0)
        for word in range(start, first_stop):
            state = state * _BASE + word_hashes[word]
        hashes[offsets[document]] = mix_bits(state)
        for word in range(first_stop, stop):
            state = state * _BASE + word_hashes[word] - word_hashes[word - ngram] * leading_power
            hashes[offsets[document] + 1 + word - first_stop] = mix_bits(state)


@kernel
def _remove_repeats(
    offsets: np.ndarray,
    hashes: np.ndarray,
    table: np.ndarray,
    set_offsets: np.ndarray,
    set_hashes: np.ndarray,
) -> None:
    """Fill `set_offsets` and `set_hashes` with the first occurrences in each document."""
    set_size = 0
    for document in range(len(offsets) - 1):
        mask = _clear_table(table, offsets[document + 1] - offsets[document])
        for index in range(offsets[document], offsets[document + 1]):
            slot = _find_slot(table, mask, hashes[index])
            if not table[slot]:
                table[slot] = set_hashes[set_size] = hashes[index]
                set_size += 1
        set_offsets[document + 1] = set_size


@kernel
def _count_common(
    offsets: np.ndarray,
    hashes: np.ndarray,
    pairs: np.ndarray,
    table: np.ndarray,
    common_counts: np.ndarray,
) -> None:
    """Fill int64 `common_counts` (pair_count,) with the size of each pair's intersection."""
    mask = np.uint64(0)
    for pair in range(pairs.shape[1]):
        first, second = pairs[0, pair], pairs[1, pair]
        if not pair or first != pairs[0, pair - 1]:
            mask = _clear_table(table, offsets[first + 1] - offsets[first])
            for index in range(offsets[first], offsets[first + 1]):
                table[_find_slot(table, mask, hashes[index])] = hashes[index]
        common_count = 0
        for index in range(offsets[second], offsets[second + 1]):
            common_count += table[_find_slot(table, mask, hashes[index])] != 0
        common_counts[pair] = common_count
