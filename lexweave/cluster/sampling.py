"""Draw a uniform sample of sharded points, without moving them."""

import numpy as np

from lexweave.cluster.sharded_vectors import ShardedVectors
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.kernels.norms import normalize_rows


def sample_unit_vectors(
    engine: Engine, points: ShardedVectors, sample_size: int, name: str, draw_index: int = 0
) -> ShardedVectors:
    """Store up to `sample_size` of the dense `points`, scaled to unit norm, as `name`.

    A shard has its rows in random order, which differs for each `draw_index`. If the points have
    weights, those of the sample are stored as `name.weights`.
    """
    starts = points.starts * min(sample_size, points.point_count) // points.point_count
    weights_name = points.weights_name and f"{name}.weights"
    sample = points._replace(name=name, starts=starts, weights_name=weights_name)
    names = filter(None, [name, weights_name])
    engine.defer(step(_store_sample, points, sample, draw_index, writes=names))
    return sample


def _store_sample(
    shard: Shard, points: ShardedVectors, sample: ShardedVectors, draw_index: int
) -> None:
    vectors: np.ndarray = shard[points.name]
    row_count = sample.starts[shard.index + 1] - sample.starts[shard.index]
    rows = shard.rng(sample.name, draw_index).choice(len(vectors), row_count, replace=False)
    shard[sample.name] = normalize_rows(vectors[rows])
    if points.weights_name and sample.weights_name:
        shard[sample.weights_name] = shard[points.weights_name][rows]
