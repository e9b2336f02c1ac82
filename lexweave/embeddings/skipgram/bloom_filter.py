"""A blocked Bloom filter: the three bits of a key share one uint64 block, so a query is one load.

A filter is a uint64 array (block_count,).
"""

from typing import Any

import numpy as np

from lexweave.kernels.jit import helper, kernel
from lexweave.kernels.random import mix_bits, sample_integer

_ONE, _BIT_INDEX_MASK = np.uint64(1), np.uint64(63)


def create_bloom_filter(bit_count: int) -> np.ndarray:
    return np.zeros(max(1, bit_count // 64), np.uint64)


@helper
def _compute_block_and_mask(bloom_filter: np.ndarray, key: Any) -> tuple[np.uint64, np.uint64]:
    key_hash = mix_bits(key)
    mask = _ONE << (key_hash & _BIT_INDEX_MASK)
    mask |= _ONE << ((key_hash >> np.uint64(6)) & _BIT_INDEX_MASK)
    mask |= _ONE << ((key_hash >> np.uint64(12)) & _BIT_INDEX_MASK)
    return np.uint64(sample_integer(key_hash, len(bloom_filter))), mask


@helper
def may_contain(bloom_filter: np.ndarray, key: Any) -> bool:
    """Return True if the integer `key` was added, and rarely also if it was not."""
    block, mask = _compute_block_and_mask(bloom_filter, key)
    return bloom_filter[block] & mask == mask


@kernel
def add_keys(bloom_filter: np.ndarray, keys: np.ndarray) -> None:
    """Add the integers `keys` (key_count,) to `bloom_filter`."""
    for key in keys:
        block, mask = _compute_block_and_mask(bloom_filter, key)
        bloom_filter[block] |= mask
