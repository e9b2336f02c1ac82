"""The strongly connected components of one shard's edges (Tarjan, 1972), without recursion."""

import numpy as np

from lexweave.kernels.arrays import compute_group_offsets
from lexweave.kernels.jit import kernel

_UNVISITED, _ASSIGNED = -1, np.iinfo(np.int32).max


def sort_distinct_edges(endpoints: np.ndarray) -> np.ndarray:
    """Return the int32 `endpoints` (2, edge_count) sorted by source, with no repeats or loops."""
    sources, targets = endpoints
    keys = (sources.astype(np.int64) << 32 | targets)[sources != targets]
    keys.sort()
    is_first = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=is_first[1:])
    keys = keys[is_first]
    return np.stack([keys >> 32, keys], dtype=np.int32, casting="unsafe")


def find_strong_roots(endpoints: np.ndarray, vertex_count: int) -> np.ndarray:
    """Return int32 (vertex_count,): one member of each vertex's component, the same for all.

    `endpoints` is what `sort_distinct_edges` returned.
    """
    offsets = compute_group_offsets(endpoints[0], vertex_count)
    roots, low_links, path, stack = np.empty((4, vertex_count), np.int32)
    visit_indices = np.full(vertex_count, _UNVISITED, np.int32)
    cursors = offsets[:-1].copy()
    _search_depth_first(
        offsets, endpoints[1], cursors, visit_indices, low_links, path, stack, roots
    )
    return roots


@kernel
def _search_depth_first(
    offsets: np.ndarray,
    targets: np.ndarray,
    cursors: np.ndarray,
    visit_indices: np.ndarray,
    low_links: np.ndarray,
    path: np.ndarray,
    stack: np.ndarray,
    roots: np.ndarray,
) -> None:
    """Fill `roots`. The arguments after the CSR arrays `offsets` and `targets` are (vertex_count,).

    Parameters
    ----------
    cursors : int64, the next edge of each vertex; initially its first
    visit_indices : int32, all `_UNVISITED`; `_ASSIGNED` once a vertex has left `stack`
    low_links, path, stack : int32 work buffers; `path` replaces the call stack
    """
    visit_count = stack_size = 0
    for first_vertex in range(len(roots)):
        path[0] = first_vertex
        depth = 0 if visit_indices[first_vertex] == _UNVISITED else -1
        while depth >= 0:
            vertex = path[depth]
            if visit_indices[vertex] == _UNVISITED:
                visit_indices[vertex] = low_links[vertex] = visit_count
                stack[stack_size] = vertex
                visit_count += 1
                stack_size += 1
            edge, low_link = cursors[vertex], low_links[vertex]
            while edge < offsets[vertex + 1] and visit_indices[targets[edge]] != _UNVISITED:
                low_link = min(low_link, visit_indices[targets[edge]])
                edge += 1
            cursors[vertex], low_links[vertex] = edge + 1, low_link
            if edge < offsets[vertex + 1]:
                depth += 1
                path[depth] = targets[edge]
                continue
            depth -= 1
            if low_link < visit_indices[vertex]:
                low_links[path[depth]] = min(low_links[path[depth]], low_link)
                continue
            while visit_indices[vertex] != _ASSIGNED:
                stack_size -= 1
                roots[stack[stack_size]] = vertex
                visit_indices[stack[stack_size]] = _ASSIGNED
