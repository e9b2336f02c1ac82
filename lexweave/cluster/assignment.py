"""The assignment step of k-means: label each point with its nearest centre, and sum the clusters.

The type of the points selects the kernels: `assignment_float32`, `assignment_float64` or
`sparse_points`.
"""

from types import ModuleType
from typing import NamedTuple

import numpy as np

from lexweave.cluster import assignment_float32, assignment_float64, sparse_points
from lexweave.cluster.assignment_float32 import DistanceBounds
from lexweave.cluster.sharded_vectors import ShardedVectors
from lexweave.cluster.sparse_points import Points, SparsePoints
from lexweave.engine.plan import writes
from lexweave.engine.shard import Shard
from lexweave.kernels.arrays import make_read_only
from lexweave.kernels.jit import kernel

#: The shard array that holds the `AssignmentState` while k-means runs.
ASSIGNMENT_STATE = "kmeans.assignment"
_UNIT_WEIGHTS = make_read_only(np.empty(0))


class NearestCentres(NamedTuple):
    #: int32 (point_count,)
    labels: np.ndarray
    #: float64 (point_count,)
    squared_distances: np.ndarray


class AssignmentState(NamedTuple):
    """What a shard keeps between iterations. For float64 points only the labels are used."""

    bounds: DistanceBounds
    #: (k, dim): the centres for which `bounds` hold.
    centres: np.ndarray
    #: float64 (k, dim + 1): for each cluster, the weighted sum of the shard's points, and their
    #: total weight.
    totals: np.ndarray


def _select_kernels(points: Points) -> ModuleType:
    if isinstance(points, SparsePoints):
        return sparse_points
    return assignment_float64 if points.dtype == np.float64 else assignment_float32


def find_nearest_centres(points: Points, centres: np.ndarray) -> NearestCentres:
    """Assign `points` (point_count, dim) to `centres` (k, dim). Ties go to the lower index."""
    labels = find_nearest_labels(points, centres)
    return NearestCentres(labels, compute_squared_distances(points, centres, labels))


def find_nearest_labels(points: Points, centres: np.ndarray) -> np.ndarray:
    """Like `find_nearest_centres`, but return only the labels."""
    return _select_kernels(points).find_nearest_labels(points, centres)


def compute_distance_matrix(points: Points, centres: np.ndarray) -> np.ndarray:
    """Return the squared distances (point_count, k) to k <= `LANES` centres."""
    return _select_kernels(points).compute_distance_matrix(points, centres)


def compute_squared_distances(
    points: Points, centres: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """Return float64 (point_count,): the squared distance of points[i] from centres[labels[i]]."""
    if isinstance(points, SparsePoints):
        return sparse_points.compute_squared_distances(points, centres, labels)
    squares = np.empty(len(points))
    _measure_assigned_kernel(
        make_read_only(points), np.array(centres, np.float64), make_read_only(labels), squares
    )
    return squares


@kernel
def _measure_assigned_kernel(
    points: np.ndarray, centres: np.ndarray, labels: np.ndarray, squares: np.ndarray
) -> None:
    """Fill `squares`, float64 (point_count,). `centres` is float64 (k, dim), `labels` int32."""
    for i in range(len(points)):
        total, centre = 0.0, centres[labels[i]]
        for d in range(points.shape[1]):
            total += (points[i, d] - centre[d]) ** 2
        squares[i] = total


@writes(ASSIGNMENT_STATE)
def assign_points(shard: Shard, vectors: ShardedVectors, centres: np.ndarray) -> np.ndarray:
    """Assign a shard's points to float64 `centres` (k, dim). Return `AssignmentState.totals`."""
    points, weights = shard[vectors.name], vectors.get_weights(shard)
    if points.dtype == np.float64:
        return _assign_from_scratch(shard, points, weights, centres)
    return _assign_incrementally(shard, points, weights, centres.astype(np.float32))


def _assign_incrementally(
    shard: Shard, points: np.ndarray, weights: np.ndarray | None, centres: np.ndarray
) -> np.ndarray:
    """Update the totals with only the points that changed cluster."""
    k, dim = centres.shape
    is_first_iteration = ASSIGNMENT_STATE not in shard
    if is_first_iteration:
        bounds = assignment_float32.create_trivial_bounds(len(points), k)
        shard[ASSIGNMENT_STATE] = AssignmentState(bounds, centres, np.zeros((k, dim + 1)))
    state: AssignmentState = shard[ASSIGNMENT_STATE]
    drifts = np.linalg.norm(centres.astype(np.float64) - state.centres, axis=1)
    moved_rows, previous_labels, comparison_count = assignment_float32.reassign_points(
        points, centres, drifts, state.bounds
    )
    state.centres[...] = centres
    labels = state.bounds.labels
    # After subtracting weights, rounding would leave an empty cluster a nonzero weight.
    if is_first_iteration or weights is not None:
        state.totals[...] = _sum_clusters(points, labels, weights, k)
    else:
        _move_points_kernel(
            points, _UNIT_WEIGHTS, moved_rows, previous_labels, labels, state.totals
        )
    shard.record_progress(work=comparison_count)
    return state.totals


def _assign_from_scratch(
    shard: Shard, points: Points, weights: np.ndarray | None, centres: np.ndarray
) -> np.ndarray:
    """Recompute the totals: subtracting a huge point would leave its rounding error behind."""
    labels = find_nearest_labels(points, centres)
    unused = np.empty(0, np.float32)
    bounds = DistanceBounds(labels, unused, unused)
    shard[ASSIGNMENT_STATE] = AssignmentState(bounds, unused, unused)
    shard.record_progress(work=len(labels) * len(centres))
    return _sum_clusters(points, labels, weights, len(centres))


def _sum_clusters(
    points: Points, labels: np.ndarray, weights: np.ndarray | None, k: int
) -> np.ndarray:
    if isinstance(points, SparsePoints):
        return sparse_points.sum_clusters(points, labels, weights, k)
    totals = np.zeros((k, points.shape[1] + 1))
    rows = np.arange(len(points), dtype=np.int32)
    weights = _UNIT_WEIGHTS if weights is None else make_read_only(weights)
    _move_points_kernel(points, weights, rows, rows[:0], labels, totals)
    return totals


@kernel
def _move_points_kernel(
    points: np.ndarray,
    weights: np.ndarray,
    moved_rows: np.ndarray,
    previous_labels: np.ndarray,
    labels: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Add the moved points to their clusters, then subtract them from their previous clusters.

    Parameters
    ----------
    points : float32 or float64 (point_count, dim)
    weights : float64 (point_count,), or empty if each point has weight 1
    moved_rows : int32 (moved_count,)
    previous_labels : int32 (moved_count,), or empty if the points had no cluster
    labels : int32 (point_count,)
    totals : float64 (k, dim + 1), which is updated
    """
    dim, moved_count = points.shape[1], len(moved_rows)
    for i in range(moved_count + len(previous_labels)):
        row = moved_rows[i % moved_count]
        weight = weights[row] if len(weights) else 1.0
        if i < moved_count:
            total = totals[labels[row]]
        else:
            total, weight = totals[previous_labels[i - moved_count]], -weight
        for d in range(dim):
            total[d] += weight * points[row, d]
        total[dim] += weight
