"""Combiners, and the one implementation of reducing rows that share a key."""

import enum
import math
from typing import Any

import numpy as np

from lexweave.kernels.arrays import make_read_only
from lexweave.kernels.jit import helper, kernel


class Combiner(enum.IntEnum):
    """A commutative and associative reduction. Floats are always reduced in a fixed order."""

    SUM = 0
    MIN = 1
    MAX = 2

    def get_identity(self, dtype: Any) -> Any:
        """Return the identity element of this reduction, as a scalar of `dtype`."""
        dtype = np.dtype(dtype)
        if self is Combiner.SUM:
            return dtype.type(0)
        if dtype.kind == "f":
            return dtype.type(np.inf if self is Combiner.MIN else -np.inf)
        limits = np.iinfo(dtype)
        return dtype.type(limits.max if self is Combiner.MIN else limits.min)

    @property
    def ufunc(self) -> Any:
        return (np.add, np.minimum, np.maximum)[self]


SUM, MIN, MAX = Combiner


@helper
def combine_values(combiner_code: int, left: Any, right: Any) -> Any:
    """Combine two scalars. `combiner_code` is `int(combiner)`."""
    if combiner_code == 0:
        return left + right
    if combiner_code == 1:
        return right if right < left else left
    return right if right > left else left


def combine_rows(
    combiner: Combiner, key_indices: np.ndarray, values: np.ndarray, key_count: int
) -> np.ndarray:
    """Reduce the rows of `values` that share a key, in row order and in their dtype.

    Parameters
    ----------
    key_indices : integers (row_count,), each in [0, key_count)
    values : numeric (row_count, ...)

    Returns
    -------
    (key_count, ...), with the combiner's identity for a key that has no row.
    """
    if len(key_indices) != len(values):
        raise ValueError(f"values has {len(values)} rows; expected {len(key_indices)}")
    # One index type means one compiled kernel for each type of value.
    key_indices = make_read_only(np.ascontiguousarray(key_indices, np.uint32))
    rows = make_read_only(np.ascontiguousarray(values).reshape(-1))
    width = math.prod(values.shape[1:])
    totals = np.full((key_count, *values.shape[1:]), combiner.get_identity(values.dtype))
    _combine_rows_kernel(int(combiner), key_indices, rows, width, totals.reshape(-1))
    return totals


@kernel
def _combine_rows_kernel(
    combiner_code: int, key_indices: np.ndarray, rows: np.ndarray, width: int, totals: np.ndarray
) -> None:
    """Combine flat `rows` (row_count * width,) into flat `totals` (key_count * width,)."""
    if width == 1:
        for i in range(len(key_indices)):
            totals[key_indices[i]] = combine_values(combiner_code, totals[key_indices[i]], rows[i])
        return
    for i in range(len(key_indices)):
        total = totals[np.int64(key_indices[i]) * width :]
        row = rows[i * width :]
        for column in range(width):
            total[column] = combine_values(combiner_code, total[column], row[column])
