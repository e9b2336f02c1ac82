"""Propagate trained vertex vectors over the edges.

Skip-gram's wide window records where a vertex is in the graph, but hardly which vertices are its
neighbors. So the vector is joined with the mean of its neighbors' vectors and with the mean of
those means, and principal components reduce the three to the original dimension. ProNE (Zhang et
al., 2019) has the same purpose, with a spectral filter.
"""

import numpy as np

from lexweave.cluster.sharded_vectors import compute_gram_matrix
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.graphlib.adjacency import (
    Adjacency,
    RangeGraph,
    receive_slot_values,
    send_slot_values,
)
from lexweave.graphlib.matrix_product import multiply_csr_by_rows
from lexweave.kernels.arrays import expand_row_indices
from lexweave.kernels.dense import matmul
from lexweave.kernels.norms import normalize_rows

#: float32 (vertex_count, hop_count, dim), and float32 (edge_count,), which sum to 1 in each row.
_HOPS, _TRANSITIONS = "propagation.hops", "propagation.transitions"
_SUMS = "propagation.sums"
#: The weights of the vertex's own vector, and of the means over one hop and over two.
_HOP_WEIGHTS = np.array([0.5, 1, 1], np.float32)
#: A neighbor counts in proportion to this power of its degree, since its vector is trained more.
_DEGREE_EXPONENT = 0.25
#: A principal component is scaled by this power of its variance: halfway to whitening.
_VARIANCE_EXPONENT = -0.25
#: A component with less than this fraction of the greatest variance is a rounding error.
_MIN_RELATIVE_VARIANCE = 1e-6


def propagate_vectors(engine: Engine, graph: RangeGraph, name: str, dim: int) -> None:
    """Replace the vertex array `name`, float32 (vertex_count, dim), by vectors of unit length.

    `graph` must be mirrored. The zero vector of a vertex with no edge stays zero.
    """
    slot_count = max(engine.run(step(_send_degrees, graph), step(_store_transitions, graph)))
    columns_per_pass = max(1, engine.message_capacity_bytes // (4 * max(slot_count, 1)))
    engine.defer(step(_allocate_hops, name, writes=[name]))
    for hop in range(len(_HOP_WEIGHTS)):
        for start in range(0, dim if hop else 0, columns_per_pass):
            stop = start + columns_per_pass
            engine.run(
                step(_send_columns, graph, hop - 1, start, stop),
                step(_average_neighbors, graph, hop, start, stop),
            )
        sums = engine.aggregate(_SUMS, step(_sum_nonzero_rows, hop)).collect()
        engine.defer(step(_center_and_normalize, hop, sums[:-1] / max(sums[-1], 1)))

    variances, axes = np.linalg.eigh(engine.aggregate(_SUMS, step(_compute_gram)).collect())
    variances, axes = variances[::-1][:dim], axes[:, ::-1][:, :dim]
    is_significant = variances > _MIN_RELATIVE_VARIANCE * variances[0]
    scales = np.where(is_significant, variances, np.inf) ** _VARIANCE_EXPONENT
    projection = engine.share(np.ascontiguousarray(axes * scales, np.float32))
    engine.defer(step(_project_hops, projection, name, writes=[name]))
    engine.drop(_TRANSITIONS, _SUMS)


def _send_degrees(shard: Shard, graph: RangeGraph) -> None:
    send_slot_values(shard, graph, np.diff(shard[graph.name].offsets))


@writes(_TRANSITIONS)
def _store_transitions(shard: Shard, graph: RangeGraph) -> int:
    """Return the number of slots."""
    adjacency: Adjacency = shard[graph.name]
    weights = (receive_slot_values(shard) ** _DEGREE_EXPONENT)[adjacency.slots] * adjacency.weights
    rows = expand_row_indices(adjacency.offsets)
    totals = np.bincount(rows, weights)
    shard[_TRANSITIONS] = (weights / np.where(totals > 0, totals, 1)[rows]).astype(np.float32)
    return len(adjacency.slot_ids)


@writes(_HOPS)
def _allocate_hops(shard: Shard, name: str) -> None:
    vectors: np.ndarray = shard.pop(name)
    hops = np.zeros((len(vectors), len(_HOP_WEIGHTS), vectors.shape[1]), np.float32)
    hops[:, 0] = vectors
    shard[_HOPS] = hops


def _send_columns(shard: Shard, graph: RangeGraph, hop: int, start: int, stop: int) -> None:
    send_slot_values(shard, graph, np.ascontiguousarray(shard[_HOPS][:, hop, start:stop]))


@writes(_HOPS)
def _average_neighbors(shard: Shard, graph: RangeGraph, hop: int, start: int, stop: int) -> None:
    adjacency: Adjacency = shard[graph.name]
    shard[_HOPS][:, hop, start:stop] = multiply_csr_by_rows(
        adjacency.offsets, adjacency.slots, shard[_TRANSITIONS], receive_slot_values(shard)
    )
    shard.record_progress(work=len(adjacency.slots))


def _sum_nonzero_rows(shard: Shard, hop: int) -> np.ndarray:
    """Return float64 (dim + 1,): the sum of the hop's vectors, then the count of the nonzero."""
    vectors = shard[_HOPS][:, hop]
    return np.append(vectors.sum(axis=0, dtype=np.float64), np.count_nonzero(vectors.any(axis=1)))


@writes(_HOPS)
def _center_and_normalize(shard: Shard, hop: int, mean: np.ndarray) -> None:
    vectors = shard[_HOPS][:, hop]
    np.subtract(vectors, mean.astype(np.float32), out=vectors, where=vectors.any(axis=1)[:, None])
    vectors[:] = normalize_rows(vectors) * _HOP_WEIGHTS[hop]


def _join_hops(hops: np.ndarray) -> np.ndarray:
    return hops.reshape(len(hops), hops.shape[1] * hops.shape[2])


def _compute_gram(shard: Shard) -> np.ndarray:
    return compute_gram_matrix(_join_hops(shard[_HOPS]))


@writes(_HOPS)
def _project_hops(shard: Shard, projection: np.ndarray, name: str) -> None:
    shard[name] = normalize_rows(matmul(_join_hops(shard.pop(_HOPS)), projection))
