"""Copy, join and dictionary-encode ranges of a UTF-8 buffer.

Each function is one kernel call, where Arrow needs several calls that cost more than the work on
one sentence. `data` is uint8 (byte_count,), and `starts` and `ends` are int64 (range_count,).
"""

from typing import Any

import numpy as np
import pyarrow as pa

from lexweave.kernels.arrays import create_string_array, get_string_buffers, make_read_only
from lexweave.kernels.jit import kernel

_INITIAL_SLOT_COUNT = 256


def gather_byte_ranges(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> pa.Array:
    """Return the large strings `data[starts[i]:ends[i]]`."""
    return create_string_array(*join_byte_ranges(data, starts, ends))


def take_strings(strings: pa.Array, indices: np.ndarray) -> pa.Array:
    """Return `strings.take(indices)`, for large strings without nulls."""
    offsets, data = get_string_buffers(strings)
    return gather_byte_ranges(data, offsets[:-1][indices], offsets[1:][indices])


def join_byte_ranges(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, terminator: int = -1
) -> tuple[np.ndarray, np.ndarray]:
    """Concatenate the ranges, each followed by the byte `terminator` unless that is negative.

    Return the int64 offsets (range_count + 1,) of the ranges in the result, and its bytes.
    """
    return _join_ranges(*_prepare_ranges(data, starts, ends), terminator)


def intern_byte_ranges(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> tuple[pa.Array, np.ndarray]:
    """Return the distinct ranges in order of appearance, and the int32 id of each range.

    The ranges must not overlap.
    """
    ids = np.empty(len(starts), np.int32)
    offsets = np.empty(len(starts) + 1, np.int64)
    hashes = np.empty(len(starts), np.int64)
    pool = np.empty(len(data), np.uint8)
    count = _intern_ranges(*_prepare_ranges(data, starts, ends), ids, offsets, hashes, pool)
    return create_string_array(offsets[: count + 1], pool[: offsets[count]]), ids


def intern_strings(strings: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """Return `intern_keys(strings)`, for large strings without nulls."""
    offsets, data = get_string_buffers(strings)
    return intern_byte_ranges(data, offsets[:-1], offsets[1:])


def get_string_bytes(strings: pa.Array) -> bytes:
    """Return the concatenated UTF-8 bytes of the large strings `strings`."""
    offsets, data = get_string_buffers(strings)
    return data[offsets[0] : offsets[-1]].tobytes()


def _prepare_ranges(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give the arguments one Numba type, so that each kernel is compiled once."""
    if len(starts) != len(ends):
        raise ValueError(f"starts has length {len(starts)}, but ends has length {len(ends)}")
    starts, ends = np.ascontiguousarray(starts, np.int64), np.ascontiguousarray(ends, np.int64)
    return make_read_only(data), make_read_only(starts), make_read_only(ends)


@kernel
def _join_ranges(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, terminator: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the result of `join_byte_ranges`."""
    offsets = np.empty(len(starts) + 1, np.int64)
    offsets[0] = 0
    for i in range(len(starts)):
        offsets[i + 1] = offsets[i] + max(ends[i] - starts[i], 0) + (terminator >= 0)
    joined = np.empty(offsets[-1], np.uint8)
    for i in range(len(starts)):
        for j in range(ends[i] - starts[i]):
            joined[np.uint64(offsets[i] + j)] = data[np.uint64(starts[i] + j)]
        if terminator >= 0:
            joined[offsets[i + 1] - 1] = terminator
    return offsets, joined


@kernel
def _intern_ranges(
    data: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    ids: np.ndarray,
    offsets: np.ndarray,
    hashes: np.ndarray,
    pool: np.ndarray,
) -> int:
    """Write int32 `ids` (range_count,), and return the number of distinct ranges.

    Distinct range i is copied to uint8 `pool[offsets[i]:offsets[i + 1]]`, and its FNV-1a hash is
    kept in int64 `hashes[i]`. The hash table has linear probing, and grows when it is half full.
    """
    range_index = distinct_count = offsets[0] = 0
    slot_count = _INITIAL_SLOT_COUNT
    while range_index < len(starts):
        slots = np.empty(slot_count, np.int32)
        mask = slot_count - 1
        for slot in range(slot_count):
            slots[slot] = -1
        for known_id in range(distinct_count):
            slot = hashes[known_id] & mask
            while slots[slot] >= 0:
                slot = (slot + 1) & mask
            slots[slot] = known_id

        while range_index < len(starts) and 2 * distinct_count < slot_count:
            start, length = starts[range_index], ends[range_index] - starts[range_index]
            # The range is copied to the end of the pool, and stays there only if it is new.
            pool_end = offsets[distinct_count]
            state = np.uint64(0xCBF29CE484222325)
            for j in range(length):
                byte = data[np.uint64(start + j)]
                pool[np.uint64(pool_end + j)] = byte
                state = (state ^ np.uint64(byte)) * np.uint64(0x100000001B3)
            range_hash: Any = np.int64(state ^ state >> np.uint64(29))
            slot = range_hash & mask
            while True:
                distinct_id: Any = np.int64(slots[np.uint64(slot)])
                if distinct_id < 0:
                    distinct_id = slots[slot] = distinct_count
                    hashes[distinct_id], offsets[distinct_id + 1] = range_hash, pool_end + length
                    distinct_count += 1
                    break
                known_start = offsets[np.uint64(distinct_id)]
                known_length = offsets[np.uint64(distinct_id + 1)] - known_start
                if hashes[np.uint64(distinct_id)] == range_hash and known_length == length:
                    j = 0
                    while (
                        j < length
                        and pool[np.uint64(known_start + j)] == data[np.uint64(start + j)]
                    ):
                        j += 1
                    if j == length:
                        break
                slot = (slot + 1) & mask
            ids[range_index] = distinct_id
            range_index += 1
        slot_count *= 4
    return distinct_count
