"""The 63-bit keys of entity pairs and facts, and the random numbers derived from them."""

import enum

import numpy as np
import pyarrow as pa

from lexweave.kernels.arrays import TEXT, combine_chunks, make_read_only
from lexweave.kernels.hashing import hash_keys
from lexweave.kernels.jit import kernel
from lexweave.kernels.key_table import chain_keys


class RandomStream(enum.IntEnum):
    """The independent random decisions that are made for each entity pair."""

    NEGATIVE_SAMPLING = 0
    HOLD_OUT = 1
    FOLD_ASSIGNMENT = 2


def combine_keys(first_keys: np.ndarray, second_keys: np.ndarray) -> np.ndarray:
    """Return the int64 (row_count,) key of each ordered pair of int64 (row_count,) keys."""
    combined_keys = np.empty(len(first_keys), np.int64)
    _chain_key_columns(
        make_read_only(np.ascontiguousarray(first_keys)),
        make_read_only(np.ascontiguousarray(second_keys)),
        combined_keys,
    )
    return combined_keys


@kernel
def _chain_key_columns(
    first_keys: np.ndarray, second_keys: np.ndarray, combined_keys: np.ndarray
) -> None:
    """Fill `combined_keys`. All three arrays are int64 (row_count,)."""
    for row in range(len(combined_keys)):
        combined_keys[row] = chain_keys(first_keys[row], second_keys[row])


def compute_fact_keys(pair_keys: np.ndarray, relations: pa.Array) -> np.ndarray:
    """Return the int64 (fact_count,) key of each pair key together with its relation's name."""
    return combine_keys(pair_keys, hash_keys(combine_chunks(relations).cast(TEXT)))


def hash_to_unit_interval(pair_keys: np.ndarray, seed: int, stream: RandomStream) -> np.ndarray:
    """Map int64 (pair_count,) `pair_keys` to float64 in [0, 1), identically on every shard."""
    salts = np.full(len(pair_keys), seed ^ stream << 56)
    return combine_keys(pair_keys, salts) / 2.0**63


def mark_held_out(pair_keys: np.ndarray, seed: int, held_out_fraction: float) -> np.ndarray:
    """Return bool (pair_count,): whether training excludes each of the int64 `pair_keys`."""
    return hash_to_unit_interval(pair_keys, seed, RandomStream.HOLD_OUT) < held_out_fraction
