"""Average each vector of a sample with those of its nearest neighbours.

Repeated averaging contracts each connected region of the neighbour graph, whatever its shape. So
k-means on the result splits a large subject less often.
"""

import numpy as np

from lexweave.cluster.sharded_vectors import ShardedVectors, fetch_rows
from lexweave.embeddings.knn.exact_search import collect_neighbour_rows, compute_exact_lists
from lexweave.engine.driver import Engine
from lexweave.engine.messages import group_indices
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.graphlib.matrix_product import multiply_csr_by_rows
from lexweave.kernels.arrays import freeze_arrays
from lexweave.kernels.norms import normalize_rows

_ITERATION_COUNT = 8


def smooth_sample(engine: Engine, sample: ShardedVectors, neighbour_count: int) -> None:
    """Replace the unit vectors of `sample`, which must fit in the driver's memory.

    `neighbour_count` is less than the number of vectors.
    """
    compute_exact_lists(engine, sample, None, neighbour_count, keeps_vectors=True)
    rows = np.arange(sample.point_count)
    neighbours = np.column_stack([rows, collect_neighbour_rows(engine, neighbour_count)]).ravel()
    sources = rows.repeat(neighbour_count + 1)
    order, offsets = group_indices(np.append(sources, neighbours), sample.point_count)
    targets = np.append(neighbours, sources)[order].astype(np.int32)
    graph = offsets, targets, np.ones(len(targets), np.float32)
    vectors = fetch_rows(engine, sample, rows)
    for _ in range(_ITERATION_COUNT):
        vectors = normalize_rows(multiply_csr_by_rows(*freeze_arrays((*graph, vectors))))
    engine.defer(step(_store_vectors, sample, engine.share(vectors), writes=[sample.name]))


def _store_vectors(shard: Shard, sample: ShardedVectors, vectors: np.ndarray) -> None:
    shard[sample.name] = vectors[sample.get_shard_rows(shard.index)].copy()
