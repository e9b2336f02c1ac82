"""Small operations on SciPy's CSR matrices."""

from typing import Any

import numpy as np
from scipy import sparse


def sum_rows(matrix: Any) -> np.ndarray:
    """Return the sum (row_count,) of each row of `matrix`."""
    return np.asarray(matrix.sum(axis=1)).ravel()


def scale_rows(matrix: Any, factors: np.ndarray) -> Any:
    """Multiply each row of `matrix` by its element of `factors` (row_count,), cast to float32."""
    data = matrix.data * np.repeat(factors.astype(np.float32), np.diff(matrix.indptr))
    return sparse.csr_array((data, matrix.indices, matrix.indptr), matrix.shape)


def make_row_stochastic(matrix: Any, min_sum: float = 1e-30) -> Any:
    """Divide each row of `matrix` by its sum, or by `min_sum` if that is greater."""
    return scale_rows(matrix, 1 / np.maximum(sum_rows(matrix), min_sum))


def remove_entries(matrix: Any, is_removed: np.ndarray) -> Any:
    """Return a copy of `matrix` without zeros and without the entries `matrix.data[is_removed]`."""
    matrix = matrix.copy()
    matrix.data[is_removed] = 0
    matrix.eliminate_zeros()
    return matrix


def create_csr_matrix(
    weights: Any, rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]
) -> Any:
    """Return a float32 matrix from coordinates. The weights of duplicate entries are summed.

    `rows` and `columns` are integers (entry_count,); `weights` is a scalar or (entry_count,).
    """
    weights = np.broadcast_to(np.asarray(weights, np.float32), len(rows))
    return sparse.csr_array((weights, (rows.astype(np.int32), columns.astype(np.int32))), shape)
