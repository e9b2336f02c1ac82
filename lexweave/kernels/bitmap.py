"""Dictionary-encode integers of a narrow range with a bitmap, which needs no hashing or sorting."""

from collections.abc import Sequence

import numpy as np

from lexweave.kernels.arrays import make_read_only
from lexweave.kernels.jit import helper, kernel

#: With more bits for each integer, scanning the bitmap costs more than hashing.
_MAX_BITS_PER_INTEGER = 128
_ONE = np.uint64(1)


def intern_with_bitmap(chunks: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the distinct int64 values of `chunks`, ascending, and each value's int32 index.

    Returns None if there is no value, or if their range is too wide.
    """
    chunks = [make_read_only(np.ascontiguousarray(chunk)) for chunk in chunks if len(chunk)]
    if not chunks:
        return None
    value_count = sum(map(len, chunks))
    minimum = min(int(chunk.min()) for chunk in chunks)
    span = max(int(chunk.max()) for chunk in chunks) - minimum + 1
    if span > _MAX_BITS_PER_INTEGER * value_count:
        return None
    words = np.zeros(span // 64 + 1, np.uint64)
    for chunk in chunks:
        _set_bits(chunk, minimum, words)
    rank_offsets = np.zeros(len(words) + 1, np.int32)
    np.bitwise_count(words).cumsum(dtype=np.int32, out=rank_offsets[1:])
    distinct_values, indices = np.empty(rank_offsets[-1], np.int64), np.empty(value_count, np.int32)
    start = 0
    for chunk in chunks:
        _rank_values(chunk, minimum, words, rank_offsets, indices[start:], distinct_values)
        start += len(chunk)
    return distinct_values, indices


@helper
def _count_bits(word: np.uint64) -> np.uint64:
    """LLVM recognizes this population count, and emits one instruction."""
    word -= (word >> _ONE) & np.uint64(0x5555555555555555)
    pair_mask = np.uint64(0x3333333333333333)
    word = (word & pair_mask) + ((word >> np.uint64(2)) & pair_mask)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (word * np.uint64(0x0101010101010101)) >> np.uint64(56)


@kernel
def _set_bits(values: np.ndarray, minimum: int, words: np.ndarray) -> None:
    """Set the bits `values - minimum` of the uint64 `words`."""
    for i in range(len(values)):
        bit = np.uint64(values[i] - minimum)
        words[bit >> np.uint64(6)] |= _ONE << (bit & np.uint64(63))


@kernel
def _rank_values(
    values: np.ndarray,
    minimum: int,
    words: np.ndarray,
    rank_offsets: np.ndarray,
    indices: np.ndarray,
    distinct_values: np.ndarray,
) -> None:
    """Store each value's rank in `indices`, and the value at its rank in `distinct_values`.

    `rank_offsets` is int32 (word_count + 1,), the bits that are set before each of `words`.
    """
    for i in range(len(values)):
        bit = np.uint64(values[i] - minimum)
        word_index = bit >> np.uint64(6)
        lower_bits = words[word_index] & ((_ONE << (bit & np.uint64(63))) - _ONE)
        rank = np.uint64(rank_offsets[word_index]) + _count_bits(lower_bits)
        indices[i] = rank
        distinct_values[rank] = values[i]
