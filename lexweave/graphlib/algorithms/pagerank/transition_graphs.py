"""Prepare a batch of graphs, given as a product of sparse matrices, for `compute_local_pagerank`.

The product is never formed. It is stored as a layered graph: layer 0 has one node for each vertex,
and layer i + 1 has one for each column of factor i. The last layer is the vertices again.
"""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lexweave.graphlib.algorithms.pagerank.formulas import invert_out_weights
from lexweave.kernels.csr import CsrArrays, transpose_entries
from lexweave.kernels.jit import kernel

_VALID, _INVALID_OFFSETS, _INVALID_WEIGHT, _INVALID_COLUMN, _SHARED_COLUMN = range(5)
_ERROR_MESSAGES = {
    _INVALID_OFFSETS: "graph_offsets must ascend from 0 to the number of vertices",
    _INVALID_WEIGHT: "the weights in factors must be finite and not negative",
    _INVALID_COLUMN: "a factor has invalid row offsets or a column index outside its shape",
    _SHARED_COLUMN: "a factor joins two graphs: both have an entry in one of its columns",
}


class TransitionGraphs(NamedTuple):
    """A batch of layered graphs, with the incoming edges of each node."""

    #: int64 (graph_count + 1,). Graph g has the vertices graph_offsets[g]:graph_offsets[g + 1].
    graph_offsets: np.ndarray
    #: int64 (graph_count + 1,). Graph g computes the nodes
    #: order[order_offsets[g]:order_offsets[g + 1]], which are sorted by layer.
    order_offsets: np.ndarray
    order: np.ndarray
    #: int64 (node_count + 1,), uint32 (edge_count,) and float (edge_count,): the incoming edges.
    edge_offsets: np.ndarray
    sources: np.ndarray
    weights: np.ndarray
    #: float64 (vertex_count,): the weight to subtract from each vertex's self-loop.
    loops: np.ndarray
    #: float64 (vertex_count,): the reciprocal of each vertex's outgoing weight; 0 if it has none.
    inverse_out_weights: np.ndarray


def build_transition_graphs(
    factors: Sequence[Any], graph_offsets: np.ndarray | None = None, loops: Any = 0.0
) -> TransitionGraphs:
    """Prepare graphs whose weights are `factors[0] @ factors[1] @ ... - diag(loops)`.

    Parameters
    ----------
    factors : `CsrArrays`, SciPy or NumPy matrices, whose product is (vertex_count, vertex_count)
        Entry (i, j) of the product is the weight of the edge from i to j. Two graphs must not
        share a column of any factor.
    graph_offsets : integers (graph_count + 1,)
        The first vertex of each graph, and then `vertex_count`. By default there is one graph.
    loops : float or (vertex_count,)
        The part of the product's diagonal to omit, such as a sentence's similarity to itself.
    """
    factors = [_convert_to_csr(factor) for factor in factors]
    vertex_count = factors[0].shape[0]
    layer_sizes = [vertex_count, *(factor.shape[1] for factor in factors)]
    if [*(factor.shape[0] for factor in factors), vertex_count] != layer_sizes:
        shapes = [factor.shape for factor in factors]
        raise ValueError(f"factors have shapes {shapes}; expected a square product")
    layer_offsets = [0, *itertools.accumulate(layer_sizes)]
    node_count = layer_offsets[-1]
    out_offsets, targets, out_weights = _stack_factors(factors, layer_offsets)

    edge_offsets = np.zeros(node_count + 2, np.int64)
    sources = np.empty(len(targets), np.uint32)
    weights = np.empty(len(targets))
    if not transpose_entries(out_offsets, targets, out_weights, edge_offsets, sources, weights):
        raise ValueError(_ERROR_MESSAGES[_INVALID_COLUMN])

    offsets = np.array([0, vertex_count] if graph_offsets is None else graph_offsets, np.int64)
    path_weights = np.empty(node_count)
    node_graphs = np.empty(node_count, np.int64)
    status = _traverse_layers(
        np.array(layer_offsets),
        offsets,
        out_offsets,
        targets,
        out_weights,
        path_weights,
        node_graphs,
    )
    if status != _VALID:
        raise ValueError(_ERROR_MESSAGES[status])

    # Nodes that no vertex reaches have graph -1, so they sort first and belong to no range.
    order = node_graphs[vertex_count:].argsort(kind="stable") + vertex_count
    order_offsets = node_graphs[order].searchsorted(np.arange(len(offsets)))
    loop_weights = np.empty(vertex_count)
    loop_weights[:] = loops
    return TransitionGraphs(
        graph_offsets=offsets,
        order_offsets=order_offsets,
        order=order,
        edge_offsets=edge_offsets[:-1],
        sources=sources,
        weights=weights,
        loops=loop_weights,
        inverse_out_weights=invert_out_weights(path_weights[:vertex_count], loop_weights),
    )


def _convert_to_csr(matrix: Any) -> Any:
    if isinstance(matrix, CsrArrays):
        return matrix
    from scipy import sparse  # Callers that pass `CsrArrays` avoid this slow import.

    return matrix.tocsr() if sparse.issparse(matrix) else sparse.csr_array(matrix)


def _stack_factors(
    factors: Sequence[Any], layer_offsets: list[int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the outgoing edges of all layers but the last: int64 offsets and targets, weights."""
    edge_count = sum(len(factor.indices) for factor in factors)
    offsets = np.empty(layer_offsets[-2] + 1, np.int64)
    targets = np.empty(edge_count, np.int64)
    weights = np.empty(edge_count)
    first_edge = 0
    for layer, factor in enumerate(factors):
        first_node, first_target = layer_offsets[layer : layer + 2]
        stop_edge = first_edge + len(factor.indices)
        np.add(factor.indptr, np.int64(first_edge), offsets[first_node : first_target + 1])
        np.add(factor.indices, np.int64(first_target), targets[first_edge:stop_edge])
        weights[first_edge:stop_edge] = factor.data
        first_edge = stop_edge
    return offsets, targets, weights


@kernel
def _traverse_layers(
    layer_offsets: np.ndarray,
    graph_offsets: np.ndarray,
    offsets: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    path_weights: np.ndarray,
    node_graphs: np.ndarray,
) -> int:
    """Fill `path_weights` and `node_graphs`. Return `_VALID` or a key of `_ERROR_MESSAGES`.

    Parameters
    ----------
    layer_offsets, graph_offsets : int64 (layer_count + 1,) and (graph_count + 1,)
    offsets, targets, weights : the outgoing edges, from `_stack_factors`
    path_weights : float64 (node_count,); the summed weight of a node's paths to the last layer
    node_graphs : int64 (node_count,); the graph of a node, or -1 if no vertex reaches it
    """
    vertex_count = layer_offsets[1]
    last_layer_start = len(offsets) - 1
    if not len(graph_offsets) or graph_offsets[0] or graph_offsets[-1] != vertex_count:
        return _INVALID_OFFSETS
    for node in range(len(node_graphs)):
        node_graphs[node] = -1
        path_weights[node] = 1.0
    for graph in range(len(graph_offsets) - 1):
        if not graph_offsets[graph] <= graph_offsets[graph + 1] <= vertex_count:
            return _INVALID_OFFSETS
        for vertex in range(graph_offsets[graph], graph_offsets[graph + 1]):
            node_graphs[vertex] = node_graphs[last_layer_start + vertex] = graph

    for layer in range(len(layer_offsets) - 2):
        for node in range(layer_offsets[layer], layer_offsets[layer + 1]):
            graph = node_graphs[node]
            for edge in range(offsets[node], offsets[node + 1]):
                target = targets[edge]
                if not layer_offsets[layer + 1] <= target < layer_offsets[layer + 2]:
                    return _INVALID_COLUMN
                if not 0 <= weights[edge] < np.inf:
                    return _INVALID_WEIGHT
                if graph >= 0:
                    if 0 <= node_graphs[target] != graph:
                        return _SHARED_COLUMN
                    node_graphs[target] = graph

    for node in range(last_layer_start - 1, -1, -1):
        total = 0.0
        for edge in range(offsets[node], offsets[node + 1]):
            total += weights[edge] * path_weights[targets[edge]]
        path_weights[node] = total
    return _VALID
