"""Lloyd's k-means on sharded points: initialize, then alternate assignment and update."""

from typing import NamedTuple

import numpy as np

from lexweave.cluster.assignment import (
    ASSIGNMENT_STATE,
    AssignmentState,
    assign_points,
    compute_squared_distances,
)
from lexweave.cluster.initialization import choose_initial_centres
from lexweave.cluster.sharded_vectors import ShardedVectors, compute_mean_vector
from lexweave.cluster.update import update_centres
from lexweave.engine.aggregators import Aggregate
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.errors import InputError

_TOTALS = "kmeans.totals"


class ClusterMemberships(NamedTuple):
    """The result for one shard's points."""

    #: int32 (shard_row_count,)
    labels: np.ndarray
    #: float64 (shard_row_count,): the Euclidean or cosine distance from the centre.
    distances: np.ndarray


class Clustering(NamedTuple):
    #: The shard array that holds the `ClusterMemberships`.
    name: str
    #: float64 (k, dim + 1): each row is a centre and then the size of its cluster.
    centres: Aggregate
    k: int
    iteration_count: int
    converged: bool
    #: The weighted sum of squared Euclidean distances from the points to their centres.
    inertia: float
    unweighted_inertia: float


def fit_kmeans(
    engine: Engine,
    points: ShardedVectors,
    k: int,
    name: str,
    *,
    iterations: int,
    tolerance: float,
    is_cosine: bool,
    initial_centres: np.ndarray | None = None,
) -> Clustering:
    """Cluster `points`, and leave the result on the shards in arrays whose names start with `name`.

    Parameters
    ----------
    iterations : the maximum number of updates; with 0, the points are only assigned
    tolerance : stop once the summed squared shift of the centres is at most this multiple of the
        mean variance of a coordinate, as scikit-learn does; 0 runs all iterations
    is_cosine : keep the centres at unit norm; `points` must have unit norm
    initial_centres : floats (k, dim); by default they are chosen by k-means||
    """
    if k > points.point_count:
        raise InputError(f"-k is {k}, but there are only {points.point_count} points. Lower -k.")
    engine.drop(ASSIGNMENT_STATE)  # An earlier call that raised leaves it behind.
    if initial_centres is None:
        initial_centres = choose_initial_centres(engine, points, k)
    # Double buffering: each update reads one of these arrays and writes the other.
    centres = engine.scatter(f"{name}.a", initial_centres.astype(np.float64))
    spare_name = f"{name}.b"
    threshold = tolerance * _compute_mean_variance(engine, points) if tolerance else -1
    iteration_count, squared_shift = 0, np.inf
    for _ in engine.progress.track(range(iterations), f"k-means, k = {k}"):
        iteration_count += 1
        totals = engine.aggregate(_TOTALS, step(assign_points, points, centres))
        update = update_centres(engine, points, centres, totals, spare_name, is_cosine)
        spare_name = centres.name
        centres, squared_shift = update
        if squared_shift <= threshold:
            break
    totals = engine.aggregate(_TOTALS, step(assign_points, points, centres))
    store = step(_store_memberships, points, centres, name, is_cosine, writes=[name])
    inertia, unweighted_inertia = map(sum, zip(*engine.run(store), strict=True))
    if points.weights_name:
        totals = engine.aggregate(_TOTALS, step(_count_members, name, k))
    centres.map(_append_sizes, totals)
    engine.drop(_TOTALS, spare_name)
    converged = bool(squared_shift <= max(threshold, 0))
    return Clustering(name, centres, k, iteration_count, converged, inertia, unweighted_inertia)


def _compute_mean_variance(engine: Engine, points: ShardedVectors) -> float:
    mean = compute_mean_vector(engine, points)
    square_sum = sum(engine.run(step(_sum_squared_deviations, points.name, mean)))
    return square_sum / points.point_count / points.dim


def _sum_squared_deviations(shard: Shard, points_name: str, mean: np.ndarray) -> float:
    points = shard[points_name]
    labels = np.zeros(points.shape[0], np.int32)
    return float(compute_squared_distances(points, mean[None], labels).sum())


@writes(ASSIGNMENT_STATE)
def _store_memberships(
    shard: Shard, points: ShardedVectors, centres: np.ndarray, output_name: str, is_cosine: bool
) -> tuple[float, float]:
    """Store `ClusterMemberships`. Return the shard's weighted and unweighted inertia."""
    state: AssignmentState = shard.pop(ASSIGNMENT_STATE)
    labels = state.bounds.labels
    squares = compute_squared_distances(shard[points.name], centres, labels)
    # For unit vectors, 1 - cos(x, c) = |x - c|^2 / 2.
    distances = squares / 2 if is_cosine else np.sqrt(squares)
    shard[output_name] = ClusterMemberships(labels, distances)
    return float(points.apply_weights(shard, squares).sum()), float(squares.sum())


def _count_members(shard: Shard, memberships_name: str, k: int) -> np.ndarray:
    return np.bincount(_get_labels(shard, memberships_name), minlength=k)[:, None]


def _append_sizes(centres: np.ndarray, totals: np.ndarray) -> np.ndarray:
    return np.column_stack([centres, totals[:, -1]])


def collect_labels(engine: Engine, clustering: Clustering) -> np.ndarray:
    """Return all labels, int32 (point_count,). They must fit in the driver's memory."""
    return np.concatenate(engine.run(step(_get_labels, clustering.name)))


def _get_labels(shard: Shard, memberships_name: str) -> np.ndarray:
    memberships: ClusterMemberships = shard[memberships_name]
    return memberships.labels
