"""Convert vectors that a caller holds in memory to a table that can be staged."""

from typing import Any

import numpy as np
import pyarrow as pa

from lexweave.cluster.value_range import MAX_FLOAT32_VALUE, compute_magnitude
from lexweave.errors import InputError
from lexweave.kernels.arrays import create_vector_column


def convert_vectors_to_table(data: Any, keeps_precision: bool = False) -> pa.Table:
    """Convert gensim's `KeyedVectors` or a matrix. It is float32 unless `keeps_precision`."""
    try:
        key_column = {"key": pa.array(data.index_to_key)} if hasattr(data, "index_to_key") else {}
    except (pa.ArrowException, OverflowError):
        raise InputError("the keys of the vectors must be all strings or all integers.") from None
    rows = _convert_to_floats(getattr(data, "vectors", data))
    if rows is None or rows.ndim != 2:
        raise InputError(f"expected a path, a table or a matrix of vectors, not {data!r:.60}.")
    # A value that would overflow float32 is staged as it is, so that the error shows it.
    if rows.dtype == np.float64 and (
        keeps_precision or compute_magnitude(rows) > MAX_FLOAT32_VALUE
    ):
        return pa.table({**key_column, "vector": create_vector_column(rows, np.float64)})
    return pa.table({**key_column, "vector": create_vector_column(rows)})


def _convert_to_floats(data: Any) -> np.ndarray | None:
    """Return `data` as a float32 or float64 array, or None if it is not numeric."""
    try:
        rows = np.asarray(data)
        return rows if rows.dtype == np.float32 else rows.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError):
        return None
