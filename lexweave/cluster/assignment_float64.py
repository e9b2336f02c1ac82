"""Find nearest centres in float64, for the points that float32 cannot resolve.

Every distance is measured, so this is slower than `assignment_float32`.
"""

import numpy as np

from lexweave.kernels.arrays import make_read_only
from lexweave.kernels.jit import helper, kernel


def find_nearest_labels(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return int32 (point_count,): the nearest of `centres`. Ties go to the lower index."""
    labels = np.empty(len(points), np.int32)
    _find_nearest_kernel(make_read_only(points), np.array(centres.T, np.float64, order="C"), labels)
    return labels


def compute_distance_matrix(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return the squared distances, float64 (point_count, centre_count)."""
    squares = np.empty((len(points), len(centres)))
    _measure_all_kernel(make_read_only(points), np.array(centres.T, np.float64, order="C"), squares)
    return squares


@helper
def _measure_point(point: np.ndarray, centre_columns: np.ndarray, squares: np.ndarray) -> None:
    """`point` is (dim,), `centre_columns` (dim, centre_count) and `squares` (centre_count,)."""
    for centre in range(len(squares)):
        squares[centre] = 0.0
    for d in range(len(point)):
        value, column = point[d], centre_columns[d]
        for centre in range(len(squares)):
            difference = value - column[centre]
            squares[centre] += difference * difference


@kernel
def _find_nearest_kernel(
    points: np.ndarray, centre_columns: np.ndarray, labels: np.ndarray
) -> None:
    """`points` is float64 (point_count, dim), and `centre_columns` float64 (dim, centre_count)."""
    squares = np.empty(centre_columns.shape[1])
    for row in range(len(points)):
        _measure_point(points[row], centre_columns, squares)
        best_label, smallest = 0, squares[0]
        for centre in range(1, len(squares)):
            if squares[centre] < smallest:
                best_label, smallest = centre, squares[centre]
        labels[row] = best_label


@kernel
def _measure_all_kernel(
    points: np.ndarray, centre_columns: np.ndarray, squares: np.ndarray
) -> None:
    """As `_find_nearest_kernel`, and `squares` is float64 (point_count, centre_count)."""
    for row in range(len(points)):
        _measure_point(points[row], centre_columns, squares[row])
