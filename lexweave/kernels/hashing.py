"""Stable hashes of integer and string keys, and dictionary encoding."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.kernels.arrays import combine_chunks, get_string_buffers, make_read_only, to_numpy
from lexweave.kernels.bitmap import intern_with_bitmap
from lexweave.kernels.jit import kernel
from lexweave.kernels.random import mix_bits

_FNV_PRIME = np.uint64(0x100000001B3)


def hash_keys(keys: pa.Array) -> np.ndarray:
    """Return non-negative int64 hashes (key_count,) of int64 or large-string `keys`.

    Stored models contain these hashes, so the function must never change.
    """
    hashes = np.empty(len(keys), np.int64)
    if pa.types.is_integer(keys.type):
        _hash_integers(make_read_only(to_numpy(keys)), hashes)
    elif len(keys):
        _hash_strings(*get_string_buffers(keys), hashes)
    return hashes


def compute_owner_shards(keys: pa.Array, shard_count: int) -> np.ndarray:
    """Return the int64 index (key_count,) of the shard that owns each of `keys`."""
    return compute_remainders(hash_keys(keys), shard_count)


def compute_remainders(hashes: np.ndarray, divisor: int) -> np.ndarray:
    """Return `hashes % divisor`. A power of two needs no division, which is ten times slower."""
    return hashes % divisor if divisor & (divisor - 1) else hashes & (divisor - 1)


def intern_keys(keys: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """Return the distinct keys in order of appearance, and each key's int32 index among them."""
    encoded = combine_chunks(pc.dictionary_encode(keys))
    return encoded.dictionary, to_numpy(encoded.indices)


def intern_sorted_keys(keys: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """Like `intern_keys`, with the distinct keys in ascending order."""
    if keys.type == pa.int64() and not keys.null_count:
        chunks = keys.chunks if isinstance(keys, pa.ChunkedArray) else [keys]
        if interned := intern_with_bitmap(list(map(to_numpy, chunks))):
            return pa.array(interned[0]), interned[1]
    distinct_keys, key_indices = intern_keys(keys)
    order = argsort_distinct_keys(distinct_keys)
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order))
    return distinct_keys.take(order), ranks[key_indices]


def argsort_distinct_keys(keys: pa.Array) -> np.ndarray:
    """Return the integer indices (key_count,) that sort `keys`. The sort is not stable."""
    # NumPy's vectorized sort is several times faster than Arrow's on integers.
    if pa.types.is_integer(keys.type):
        return np.argsort(to_numpy(keys))
    return to_numpy(pc.sort_indices(keys))


def sum_counts_by_key(keys: pa.Array, counts: np.ndarray) -> tuple[pa.Array, np.ndarray]:
    """Return the distinct `keys` in order of appearance, and the int64 sums of their `counts`."""
    distinct_keys, key_indices = intern_keys(keys)
    return distinct_keys, np.bincount(key_indices, counts, len(distinct_keys)).astype(np.int64)


def find_indices(keys: pa.Array, known_keys: pa.Array) -> np.ndarray:
    """Return the int32 index (key_count,) of each key's first occurrence in `known_keys`, or -1."""
    return to_numpy(pc.index_in(keys, value_set=known_keys).fill_null(-1))


@kernel
def _hash_integers(keys: np.ndarray, hashes: np.ndarray) -> None:
    """Fill int64 `hashes` (key_count,) from integer `keys` (key_count,)."""
    for i in range(len(keys)):
        hashes[i] = mix_bits(keys[i] + 1) >> np.uint64(1)


@kernel
def _hash_strings(offsets: np.ndarray, data: np.ndarray, hashes: np.ndarray) -> None:
    """Fill int64 `hashes` (key_count,) by FNV-1a over what `get_string_buffers` returns."""
    for i in range(len(hashes)):
        state = np.uint64(1)
        for offset in range(offsets[i], offsets[i + 1]):
            state = (state ^ np.uint64(data[offset])) * _FNV_PRIME
        hashes[i] = mix_bits(state) >> np.uint64(1)
