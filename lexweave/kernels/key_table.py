"""A hash table that assigns consecutive indices to non-negative int64 hashes."""

from typing import Any, NamedTuple

import numpy as np

from lexweave.kernels.arrays import make_read_only
from lexweave.kernels.jit import helper, kernel
from lexweave.kernels.random import mix_bits
from lexweave.kernels.simd import prefetch

_PREFETCH_DISTANCE = 16
_MIN_BUCKET_COUNT = 16


@helper
def chain_keys(key: Any, next_key: Any) -> np.int64:
    """Return the key of a sequence, given the `key` of its prefix and that of its last item."""
    return np.int64(mix_bits(np.uint64(key) * np.uint64(31) + np.uint64(next_key)) >> np.uint64(1))


class KeyTable(NamedTuple):
    """Open addressing with linear probing, and a load factor of at most 2/3."""

    #: int64 (bucket_count, 2): a key and its index, or -1 twice. `bucket_count` is a power of two.
    buckets: np.ndarray
    size: int

    @classmethod
    def create_empty(cls) -> "KeyTable":
        return cls(np.full((_MIN_BUCKET_COUNT, 2), -1), 0)

    def add(self, keys: np.ndarray) -> tuple["KeyTable", np.ndarray]:
        """Insert int64 `keys` (key_count,). A new key gets the next unused index.

        Returns the table that replaces this one, and the int32 index (key_count,) of each key.
        """
        buckets = self.buckets
        max_size = self.size + len(keys)
        if 3 * max_size > 2 * len(buckets):
            bucket_count = 1 << (3 * max_size // 2).bit_length()
            buckets = np.full((bucket_count, 2), -1)
            _insert_keys(buckets, 0, make_read_only(self.keys()), np.empty(self.size, np.int32))
        indices = np.empty(len(keys), np.int32)
        size = _insert_keys(buckets, self.size, make_read_only(keys), indices)
        return KeyTable(buckets, size), indices

    def find(self, keys: np.ndarray) -> np.ndarray:
        """Return the int32 index (key_count,) of each of the int64 `keys`, or -1."""
        indices = np.empty(len(keys), np.int32)
        _find_keys(make_read_only(self.buckets), make_read_only(keys), indices)
        return indices

    def keys(self) -> np.ndarray:
        """Return the int64 keys (size,), ordered by index."""
        # The empty buckets have index -1, so they write to the extra element.
        keys = np.empty(self.size + 1, np.int64)
        keys[self.buckets[:, 1]] = self.buckets[:, 0]
        return keys[:-1]


@helper
def _get_first_bucket(buckets: np.ndarray, key: int) -> int:
    # The low bits select a key's shard, so they do not vary within a shard.
    return (key >> 16) & (len(buckets) - 1)


@helper
def find_bucket(buckets: np.ndarray, key: int) -> np.uint64:
    """Return the row of `KeyTable.buckets` that holds `key`, or else the empty row for it."""
    bucket = np.uint64(_get_first_bucket(buckets, key))
    while buckets[bucket, 0] != key and buckets[bucket, 0] >= 0:
        bucket = (bucket + np.uint64(1)) & np.uint64(len(buckets) - 1)
    return bucket


@helper
def _prefetch_bucket(buckets: np.ndarray, keys: np.ndarray, key_index: int) -> None:
    upcoming_key = keys[min(key_index + _PREFETCH_DISTANCE, len(keys) - 1)]
    prefetch(buckets, 2 * _get_first_bucket(buckets, upcoming_key))


@kernel
def _insert_keys(buckets: np.ndarray, size: int, keys: np.ndarray, indices: np.ndarray) -> int:
    """Insert int64 `keys` (key_count,) and fill int32 `indices`. Return the new size."""
    for i in range(len(keys)):
        _prefetch_bucket(buckets, keys, i)
        bucket = find_bucket(buckets, keys[i])
        if buckets[bucket, 0] < 0:
            buckets[bucket, 0] = keys[i]
            buckets[bucket, 1] = size
            size += 1
        indices[i] = buckets[bucket, 1]
    return size


@kernel
def _find_keys(buckets: np.ndarray, keys: np.ndarray, indices: np.ndarray) -> None:
    """Fill int32 `indices` (key_count,) with the index of each of the int64 `keys`, or -1."""
    for i in range(len(keys)):
        _prefetch_bucket(buckets, keys, i)
        indices[i] = buckets[find_bucket(buckets, keys[i]), 1]
