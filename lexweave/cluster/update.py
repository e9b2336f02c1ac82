"""The update step of k-means: move each centre to the mean of its points.

The centres and the totals are aggregates, so each shard updates one slice of the clusters.
"""

from typing import NamedTuple

import numpy as np

from lexweave.cluster.assignment import (
    ASSIGNMENT_STATE,
    AssignmentState,
    compute_squared_distances,
)
from lexweave.cluster.initialization import create_too_few_points_error
from lexweave.cluster.sharded_vectors import ShardedVectors
from lexweave.cluster.sparse_points import take_dense_rows
from lexweave.engine.aggregators import Aggregate
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.kernels.norms import normalize_rows


class CentreUpdate(NamedTuple):
    centres: Aggregate
    #: The sum over the centres of the squared distance that each moved.
    squared_shift: float


class _SliceChange(NamedTuple):
    squared_shift: float
    empty_count: int


class _FarthestPoints(NamedTuple):
    squared_distances: np.ndarray
    labels: np.ndarray
    vectors: np.ndarray
    weights: np.ndarray


def update_centres(
    engine: Engine,
    points: ShardedVectors,
    centres: Aggregate,
    totals: Aggregate,
    output_name: str,
    is_cosine: bool,
) -> CentreUpdate:
    """Store the new centres as `output_name`.

    Parameters
    ----------
    centres : float64 (k, dim). They are kept, so that the update can be repeated after an empty
        cluster is refilled
    totals : float64 (k, dim + 1), the sum of `AssignmentState.totals` over the shards
    is_cosine : scale the centres to unit norm
    """

    def compute_update() -> tuple[CentreUpdate, int]:
        updated = totals.map(_compute_means, centres, is_cosine, into=output_name)
        changes = updated.apply_to_slices(_measure_change, centres, totals)
        squared_shift, empty_count = np.sum(changes, axis=0)
        return CentreUpdate(updated, squared_shift), empty_count

    update, empty_count = compute_update()
    if empty_count:
        _refill_empty_clusters(engine, points, centres, totals)
        update, _ = compute_update()
    return update


def _compute_means(totals: np.ndarray, centres: np.ndarray, is_cosine: bool) -> np.ndarray:
    sums, sizes = totals[:, :-1], totals[:, -1:]
    means = sums / np.where(sizes > 0, sizes, 1)
    return np.where(sizes > 0, normalize_rows(means) if is_cosine else means, centres)


def _measure_change(updated: np.ndarray, centres: np.ndarray, totals: np.ndarray) -> _SliceChange:
    return _SliceChange(
        squared_shift=float(np.square(updated - centres).sum()),
        empty_count=int((_get_sizes(totals) == 0).sum()),
    )


def _get_sizes(totals: np.ndarray) -> np.ndarray:
    return totals[:, -1]


def _refill_empty_clusters(
    engine: Engine, points: ShardedVectors, centres: Aggregate, totals: Aggregate
) -> None:
    """Move the points farthest from their centres into the empty clusters, as scikit-learn does."""
    sizes = np.concatenate(totals.apply_to_slices(_get_sizes))
    k, empty_labels = len(sizes), np.flatnonzero(sizes == 0)
    by_shard = engine.run(step(_find_farthest_points, points, centres, len(empty_labels)))
    farthest = _FarthestPoints(*map(np.concatenate, zip(*by_shard, strict=True)))
    if not farthest.squared_distances.any():
        raise create_too_few_points_error(k, k - len(empty_labels))
    moved_count = min(len(empty_labels), int(np.count_nonzero(farthest.squared_distances)))
    moved = np.argsort(-farthest.squared_distances, kind="stable")[:moved_count]
    moved_totals = np.column_stack([farthest.vectors[moved], np.ones(moved_count)])
    moved_totals *= farthest.weights[moved, None]
    changes = np.zeros((k, points.dim + 1))
    changes[empty_labels[:moved_count]] = moved_totals
    np.subtract.at(changes, farthest.labels[moved], moved_totals)
    totals.axpy(1, engine.scatter("kmeans.changes", changes))


def _find_farthest_points(
    shard: Shard, vectors: ShardedVectors, centres: np.ndarray, max_count: int
) -> _FarthestPoints:
    state: AssignmentState = shard[ASSIGNMENT_STATE]
    points, labels = shard[vectors.name], state.bounds.labels
    weights = vectors.apply_weights(shard, np.ones(len(labels)))
    squares = compute_squared_distances(points, centres.astype(points.dtype), labels)
    squares[weights == 0] = 0
    rows = np.argsort(-squares, kind="stable")[:max_count]
    return _FarthestPoints(
        squares[rows], labels[rows], take_dense_rows(points, rows), weights[rows]
    )
