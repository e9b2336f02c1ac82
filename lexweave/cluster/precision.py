"""Decide whether float32 resolves the points of k-means, or float64 is needed.

float32 rounds a point by up to 2**-24 of its norm. That is harmless only if it is small compared
with the distances between points and their centres.
"""

import numpy as np

from lexweave.cluster.kmeans import Clustering
from lexweave.cluster.sharded_vectors import ShardedVectors, fetch_rows
from lexweave.cluster.value_range import MAX_FLOAT32_VALUE, MIN_FLOAT32_MAGNITUDE
from lexweave.engine.driver import Engine

#: The largest root mean square norm of the points, in units of their distance from their mean.
_MAX_NORM_TO_SPREAD = 2.0**7
#: The same in units of their distance from their centres: rounding is within 2**-12 of it.
_MAX_NORM_TO_RADIUS = 2.0**12
_SAMPLE_SIZE = 256


def is_float32_range(magnitude: float) -> bool:
    """Return whether points whose largest absolute value is `magnitude` suit float32."""
    return MIN_FLOAT32_MAGNITUDE <= magnitude < MAX_FLOAT32_VALUE


def has_large_offset(engine: Engine, points: ShardedVectors) -> bool:
    """Return whether a sample of `points` is far from the origin for its spread, like dates."""
    sample_size = min(_SAMPLE_SIZE, points.point_count)
    rows = np.linspace(0, points.point_count - 1, sample_size).astype(np.int64)
    sample = fetch_rows(engine, points, rows).astype(np.float64)
    squared_spread = np.square(sample - sample.mean(axis=0)).sum()
    return bool(np.square(sample).sum() > _MAX_NORM_TO_SPREAD**2 * squared_spread)


def is_rounding_negligible(clustering: Clustering) -> bool:
    """Return whether the float32 rounding of the points is small for the clusters' radii."""
    rows = clustering.centres.collect()
    centres, sizes = rows[:, :-1], rows[:, -1]
    squared_norms = np.square(centres).sum(axis=1) * sizes
    max_squared_norm = _MAX_NORM_TO_RADIUS**2 * clustering.unweighted_inertia
    # An outlier that is alone in its cluster, and far from the others, is there at any precision.
    is_outlier = (sizes == 1) & (squared_norms * len(rows) > max_squared_norm)
    for label in np.flatnonzero(is_outlier):
        squared_distances = np.delete(np.square(centres - centres[label]).sum(axis=1), label)
        has_close_centre = (squared_norms[label] > _MAX_NORM_TO_RADIUS**2 * squared_distances).any()
        if has_close_centre or not clustering.unweighted_inertia:
            return False
        squared_norms[label] = 0
    return bool(squared_norms.sum() <= max_squared_norm)
