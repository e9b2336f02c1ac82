"""Prepare loaded points for k-means: split off weights, scale rows, and drop unused columns."""

import numpy as np

from lexweave.cluster.sharded_vectors import KEYS, VECTORS, ShardedVectors
from lexweave.cluster.sparse_points import Points, SparsePoints
from lexweave.cluster.value_range import compute_magnitude
from lexweave.engine.aggregators import Aggregate
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.errors import InputError
from lexweave.kernels.norms import compute_row_norms, normalize_rows

_WEIGHTS = "points.weights"


def split_weights(
    engine: Engine, points: ShardedVectors, file_name: str
) -> tuple[ShardedVectors, float]:
    """Make the last column of `points` their weights. Also return the magnitude of the others."""
    if points.dim < 2:
        raise InputError(f"{file_name}: --weighted needs a coordinate before each weight.")
    weight_sums, magnitudes = zip(*engine.run(step(_split_weights, file_name)), strict=True)
    if not any(weight_sums):
        raise InputError(f"{file_name}: every weight is 0.")
    return points._replace(dim=points.dim - 1, weights_name=_WEIGHTS), max(magnitudes)


@writes(VECTORS, _WEIGHTS)
def _split_weights(shard: Shard, file_name: str) -> tuple[float, float]:
    points: Points = shard[VECTORS]
    if isinstance(points, SparsePoints):
        matrix = points.to_csr()
        weights = matrix[:, -1:].toarray()[:, 0]
        shard[VECTORS] = SparsePoints.from_matrix(matrix[:, :-1])
        values = shard[VECTORS].values
    else:
        weights = points[:, -1].astype(np.float64)
        shard[VECTORS] = values = points[:, :-1].copy()
    for row in np.flatnonzero(weights < 0)[:1]:
        raise InputError(
            f"{file_name}: the weight of {shard[KEYS][row].as_py()!r} is {weights[row]:g}; "
            "expected a number of at least 0."
        )
    shard[_WEIGHTS] = weights
    return float(weights.sum()), compute_magnitude(values)


@writes(VECTORS)
def normalize_points(shard: Shard, file_name: str) -> None:
    """Scale each point to unit norm."""
    points: Points = shard[VECTORS]
    if isinstance(points, SparsePoints):
        norms = np.sqrt(points.sum_per_row(points.values**2))
    else:
        norms = compute_row_norms(points)
    for row in np.flatnonzero(norms == 0)[:1]:
        raise InputError(
            f"{file_name}: the vector of {shard[KEYS][row].as_py()!r} is zero, so it has "
            "no direction. Remove it, or use --metric euclidean."
        )
    if isinstance(points, SparsePoints):
        shard[VECTORS] = points._replace(values=points.values / points.repeat_per_value(norms))
    else:
        shard[VECTORS] = normalize_rows(points)


def drop_unused_columns(
    engine: Engine, points: ShardedVectors, initial_centres: np.ndarray | None
) -> tuple[ShardedVectors, np.ndarray]:
    """Drop the columns that are 0 in all sparse `points` and in `initial_centres` (k, dim).

    Hashed features use few of their columns, and the centres are dense. Return the new handle,
    and the indices of the kept columns, of which there is at least one.
    """
    counts = engine.aggregate("points.column_counts", step(_count_column_values)).collect()
    is_used = counts > 0
    is_used[0] = True
    if initial_centres is not None:
        is_used |= initial_centres.any(axis=0)
    kept_columns = np.flatnonzero(is_used)
    engine.defer(step(_keep_columns, kept_columns))
    return points._replace(dim=len(kept_columns)), kept_columns


def _count_column_values(shard: Shard) -> np.ndarray:
    points: SparsePoints = shard[VECTORS]
    return np.bincount(points.columns, minlength=points.dim)


@writes(VECTORS)
def _keep_columns(shard: Shard, kept_columns: np.ndarray) -> None:
    shard[VECTORS] = SparsePoints.from_matrix(shard[VECTORS].to_csr()[:, kept_columns])


def restore_columns(centres: Aggregate, kept_columns: np.ndarray, dim: int) -> None:
    """Undo `drop_unused_columns` in `Clustering.centres`, whose last column holds the sizes."""
    centres.map(_scatter_columns, np.append(kept_columns, dim))


def _scatter_columns(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    expanded = np.zeros((len(rows), columns[-1] + 1))
    expanded[:, columns] = rows
    return expanded
