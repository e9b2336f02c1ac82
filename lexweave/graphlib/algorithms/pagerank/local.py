"""PageRank inside one shard, for a batch of graphs and of teleport distributions.

Each pair of a graph and a teleport column has its own dangling mass and its own convergence test,
so its ranks have the same bits whatever else is in the batch.
"""

from typing import Any

import numpy as np
from numba.core import types
from numba.extending import intrinsic

from lexweave.graphlib.algorithms.pagerank.formulas import compute_next_rank
from lexweave.graphlib.algorithms.pagerank.transition_graphs import TransitionGraphs
from lexweave.kernels.arrays import make_read_only
from lexweave.kernels.jit import Kernel, copy_with_unique_name, helper, kernel
from lexweave.kernels.simd import LANES, VectorEmitter, allocate_aligned_zeros, pad_rows


def compute_local_pagerank(
    graphs: TransitionGraphs,
    teleport: np.ndarray | None = None,
    damping: float = 0.85,
    tolerance: float = 1e-8,
    max_iterations: int = 200,
) -> np.ndarray:
    """Return ranks with the shape of `teleport`, which sum to 1 in each graph and column.

    Parameters
    ----------
    teleport : (vertex_count,) or (vertex_count, column_count), not negative
        It is normalized in each graph; None or all zeros means uniform. A vector is ranked in
        float64. A matrix is ranked in float32, with one pass over the edges for `LANES` columns.
    damping : the probability of following an edge
    tolerance : a column stops when the L1 norm of its change is at most this
    """
    vertex_count = len(graphs.loops)
    node_count = len(graphs.edge_offsets) - 1
    if teleport is None:
        teleport = np.ones(vertex_count)
    elif len(teleport) != vertex_count:
        raise ValueError(f"teleport has {len(teleport)} rows; expected {vertex_count}")
    elif teleport.size and not (teleport.min() >= 0 and teleport.max() < np.inf):
        raise ValueError("the weights in teleport must be finite and not negative")
    settings = float(damping), float(tolerance), int(max_iterations)

    if teleport.ndim == 1:
        column = teleport.astype(np.float64).reshape(vertex_count, 1)
        ranks = np.empty((vertex_count, 1))
        node_values = np.zeros((node_count, 1))
        _iterate_column(*map(make_read_only, graphs), column, ranks, node_values, *settings)
        return ranks[:, 0]

    graphs = graphs._replace(weights=graphs.weights.astype(np.float32, copy=False))
    all_ranks = np.empty(teleport.shape, np.float32)
    ranks = allocate_aligned_zeros((vertex_count, LANES))
    node_values = allocate_aligned_zeros((node_count, LANES))
    for start in range(0, teleport.shape[1], LANES):
        block = teleport[:, start : start + LANES]
        _iterate_block(*map(make_read_only, graphs), pad_rows(block), ranks, node_values, *settings)
        all_ranks[:, start : start + LANES] = ranks[:, : block.shape[1]]
    return all_ranks


@helper
def _gather_column(
    node_values: np.ndarray,
    node: int,
    sources: np.ndarray,
    weights: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Set `node_values[node]` to the weighted sum over the incoming edges `start:stop`."""
    total = 0.0
    for edge in range(start, stop):
        total += weights[edge] * node_values[sources[edge], 0]
    node_values[node, 0] = total


@intrinsic
def _gather_block(
    _typing_context: Any,
    node_values: Any,
    node: Any,
    sources: Any,
    weights: Any,
    start: Any,
    stop: Any,
) -> Any:
    """`_gather_column` for float32 `node_values` (node_count, LANES)."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        emitter = VectorEmitter(context, builder)
        value_data, (_, row_length) = emitter.unpack_array(signature.args[0], args[0])
        source_data, _ = emitter.unpack_array(signature.args[2], args[2])
        weight_data, _ = emitter.unpack_array(signature.args[3], args[3])
        node_index, first_edge, stop_edge = args[1], args[4], args[5]
        [total] = emitter.create_accumulators(1)
        with emitter.emit_loop(builder.sub(stop_edge, first_edge), 1) as (i, _):
            edge = builder.add(first_edge, i)
            source = emitter.load_scalar(source_data, edge)
            source_row = emitter.get_row_pointer(value_data, source, row_length)
            weight = emitter.broadcast(emitter.load_scalar(weight_data, edge))
            emitter.accumulate(total, weight, emitter.load(source_row, 0))
        node_row = emitter.get_row_pointer(value_data, node_index, row_length)
        emitter.store(builder.load(total), node_row, 0)

    return types.void(node_values, types.int64, sources, weights, types.int64, types.int64), emit


def _create_power_iteration(width: int, gather: Any) -> Kernel:
    """Return the kernel for `width` columns. A constant width lets LLVM vectorize over them."""

    def iterate(
        graph_offsets: np.ndarray,
        order_offsets: np.ndarray,
        order: np.ndarray,
        edge_offsets: np.ndarray,
        sources: np.ndarray,
        weights: np.ndarray,
        loops: np.ndarray,
        inverse_out_weights: np.ndarray,
        teleport: np.ndarray,
        ranks: np.ndarray,
        node_values: np.ndarray,
        damping: float,
        tolerance: float,
        max_iterations: int,
    ) -> None:
        """Fill `ranks`. The first eight parameters are the fields of `TransitionGraphs`.

        Parameters
        ----------
        teleport, ranks : float (vertex_count, width); `teleport` is normalized in place
        node_values : float zeros (node_count, width), a work buffer
        """
        inflows = node_values[len(node_values) - len(ranks) :]
        teleport_sums = np.empty(width)
        dangling_mass = np.empty(width)
        change = np.empty(width)
        is_active = np.empty(width, np.bool_)
        for graph in range(len(graph_offsets) - 1):
            start, stop = np.uint64(graph_offsets[graph]), np.uint64(graph_offsets[graph + 1])
            teleport_sums[:] = 0
            change[:] = np.inf
            for v in range(start, stop):
                for c in range(width):
                    teleport_sums[c] += teleport[v, c]
            for v in range(start, stop):
                for c in range(width):
                    total = teleport_sums[c]
                    probability = teleport[v, c] / total if total else 1 / (stop - start)
                    ranks[v, c] = teleport[v, c] = probability
            for _ in range(max_iterations):
                dangling_mass[:] = 0
                for v in range(start, stop):
                    inverse_out_weight = inverse_out_weights[v]
                    for c in range(width):
                        node_values[v, c] = ranks[v, c] * inverse_out_weight
                    if not inverse_out_weight:
                        for c in range(width):
                            dangling_mass[c] += ranks[v, c]
                for node in order[order_offsets[graph] : order_offsets[graph + 1]]:
                    first_edge, stop_edge = edge_offsets[node], edge_offsets[node + 1]
                    gather(node_values, node, sources, weights, first_edge, stop_edge)
                for c in range(width):
                    is_active[c] = change[c] > tolerance
                    change[c] = 0
                for v in range(start, stop):
                    loop_weight = loops[v]
                    for c in range(width):
                        inflow = max(inflows[v, c] - loop_weight * node_values[v, c], 0.0)
                        old_rank = ranks[v, c]
                        rank = compute_next_rank(inflow, dangling_mass[c], teleport[v, c], damping)
                        rank = rank if is_active[c] else old_rank
                        change[c] += abs(rank - old_rank)
                        ranks[v, c] = rank
                # Not `change.max()`, whose cached code would import SciPy's linear algebra.
                active_count = 0
                for c in range(width):
                    active_count += change[c] > tolerance
                if not active_count:
                    break

    return kernel(copy_with_unique_name(iterate))


_iterate_column = _create_power_iteration(1, _gather_column)
_iterate_block = _create_power_iteration(LANES, _gather_block)
