"""Points in compressed sparse rows, and their distances from dense centres.

A distance costs time in proportion to the stored values of the point. All values are float64.
"""

from typing import Any, NamedTuple, Self

import numpy as np

#: Limits the matrix of scores that `find_nearest_labels` holds at once.
_MAX_SCORES_PER_BLOCK = 1 << 18
#: A difference of two sums below this fraction of them is rounding error.
_RELATIVE_ROUNDING_ERROR = 1e-13


class SparsePoints(NamedTuple):
    """The arrays of SciPy's `csr_array`, as a record that a shard can store."""

    #: (point_count + 1,), into `columns` and `values`.
    offsets: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    dim: int

    @classmethod
    def from_matrix(cls, matrix: Any) -> Self:
        """Convert a dense or sparse `matrix` (point_count, dim)."""
        from scipy.sparse import csr_array

        rows = csr_array(matrix, dtype=np.float64)
        return cls(rows.indptr, rows.indices, rows.data, rows.shape[1])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.offsets) - 1, self.dim

    @property
    def dtype(self) -> np.dtype:
        return self.values.dtype

    def to_csr(self) -> Any:
        from scipy.sparse import csr_array

        return csr_array((self.values, self.columns, self.offsets), self.shape)

    def repeat_per_value(self, row_values: np.ndarray) -> np.ndarray:
        """Return `row_values` (point_count,) once for each stored value of its row."""
        return np.repeat(row_values, np.diff(self.offsets))

    def sum_per_row(self, values: np.ndarray) -> np.ndarray:
        """Return (point_count,): the sums of `values`, which has one item for each stored value."""
        point_count = self.shape[0]
        return np.bincount(self.repeat_per_value(np.arange(point_count)), values, point_count)


#: A matrix (point_count, dim).
type Points = np.ndarray | SparsePoints


def take_dense_rows(points: Points, rows: np.ndarray) -> np.ndarray:
    """Return the rows with the indices `rows` as a dense matrix (row_count, dim)."""
    return points.to_csr()[rows].toarray() if isinstance(points, SparsePoints) else points[rows]


def _compute_squared_norms(centres: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", centres, centres)


def find_nearest_labels(points: SparsePoints, centres: np.ndarray) -> np.ndarray:
    """Return int32 (point_count,): the nearest of `centres`. Ties go to the lower index."""
    rows, centre_columns = points.to_csr(), np.ascontiguousarray(centres.T)
    half_squares = _compute_squared_norms(centres) / 2
    labels = np.empty(points.shape[0], np.int32)
    block_size = max(1, _MAX_SCORES_PER_BLOCK // len(centres))
    for start in range(0, len(labels), block_size):
        block = slice(start, start + block_size)
        # |x - c|^2 = |x|^2 + 2 (|c|^2 / 2 - x.c), and the first term is the same for every c.
        labels[block] = (half_squares - rows[block] @ centre_columns).argmin(axis=1)
    return labels


def compute_distance_matrix(points: SparsePoints, centres: np.ndarray) -> np.ndarray:
    """Return the squared distances (point_count, centre_count)."""
    squares = points.sum_per_row(points.values**2)[:, None] + _compute_squared_norms(centres)
    return _subtract_exactly(squares, 2 * (points.to_csr() @ centres.T))


def compute_squared_distances(
    points: SparsePoints, centres: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """Return (point_count,): the squared distance of each point from centres[labels[i]]."""
    centre_values = centres[points.repeat_per_value(labels), points.columns]
    in_other_columns = _subtract_exactly(
        _compute_squared_norms(centres)[labels], points.sum_per_row(centre_values**2)
    )
    return points.sum_per_row((points.values - centre_values) ** 2) + in_other_columns


def _subtract_exactly(minuend: np.ndarray, subtrahend: np.ndarray) -> np.ndarray:
    """Round a negligible difference to 0, since equal points must have distance 0."""
    difference = minuend - subtrahend
    return np.where(difference > _RELATIVE_ROUNDING_ERROR * minuend, difference, 0)


def sum_clusters(
    points: SparsePoints, labels: np.ndarray, weights: np.ndarray | None, k: int
) -> np.ndarray:
    """Return (k, dim + 1): for each cluster, the weighted sum of its points and its weight."""
    width = points.dim + 1
    cells = points.repeat_per_value(labels.astype(np.int64)) * width + points.columns
    values = points.values if weights is None else points.values * points.repeat_per_value(weights)
    # `bincount` of no values returns integers.
    totals = np.bincount(cells, values, k * width).astype(np.float64, copy=False).reshape(k, width)
    totals[:, -1] = np.bincount(labels, weights, k)
    return totals
