"""Connected components in an expected O(log n) supersteps, whatever the graph's diameter.

In each round a shard solves its own edges by union-find, and every vertex is then contracted into
the vertex of least random priority in any of its local components. That removes a constant
fraction of the vertices in expectation (randomized contraction: Bögeholz, Brand and Todor, 2020).
The remaining edges move to fewer shards as they shrink, and one shard solves the last of them.
"""

import itertools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from lexweave.engine.combiners import MIN, combine_rows
from lexweave.engine.driver import Engine
from lexweave.engine.plan import Step, step, writes
from lexweave.engine.shard import Shard
from lexweave.graphlib.dense_ids import (
    ID_MASK,
    compute_priorities,
    concatenate_batches,
    intern_endpoints,
)
from lexweave.graphlib.vertex_ranges import (
    count_active_shards,
    fetch_vertex_values,
    receive_range_rows,
    relabel_by_minimum_id,
    send_to_range_owners,
    store_owned_ids,
)
from lexweave.kernels.arrays import make_read_only
from lexweave.kernels.jit import kernel

_STARS, _LOCAL_ROOTS = "components.stars", "components.local_roots"
_CONTRACTIONS, _LABELS = "components.contractions", "components.labels"
#: Union-find on this many edges takes less time than another round.
_MAX_EDGES_PER_SHARD = 1 << 22
_EXCHANGES_PER_ROUND = 5


class Stars(NamedTuple):
    """A spanning forest of depth 1. Both are int64 (edge_count,), and `leaves` is distinct."""

    leaves: np.ndarray
    roots: np.ndarray


class _Contraction(NamedTuple):
    """The vertices of one round that a shard owns, and the int64 id that replaced each."""

    rows: np.ndarray
    labels: np.ndarray


def compute_components(engine: Engine, edges: Step, starts: np.ndarray, name: str) -> int:
    """Store as `name` the int64 minimum id of each vertex's component. Return the supersteps.

    Parameters
    ----------
    edges : `(shard, *args)` yields batches `(sources, targets)` of integer ids in
        [0, starts[-1]); it runs once, and any shard may yield any edge
    starts : int64 (shard_count + 1,); shard i receives the result for starts[i]:starts[i + 1]
    """
    edge_count = sum(engine.run(edges.wrap_in(_store_initial_stars, int(starts[-1]))))
    for round_count in itertools.count():
        if not edge_count:
            break
        stream_key = int(engine.rng("components", round_count).integers(1 << 62))
        edge_counts = engine.run(
            step(_send_stars, count_active_shards(engine, edge_count, _MAX_EDGES_PER_SHARD)),
            step(_propose_labels, starts, stream_key),
            step(_select_labels, starts),
            step(_contract_stars),
        )
        edge_count = sum(edge_counts)

    engine.defer(step(store_owned_ids, name, starts, writes=[name]))
    for _ in range(round_count):
        engine.defer(step(_store_last_labels))
        fetch_vertex_values(engine, _LABELS, name, starts, _LABELS)
        engine.defer(step(_undo_contraction, name, writes=[name]))
    relabel_by_minimum_id(engine, name, starts)
    engine.drop(_STARS, _CONTRACTIONS)
    return _EXCHANGES_PER_ROUND * round_count + 2


def find_stars(ids: np.ndarray, endpoints: np.ndarray) -> Stars:
    """Return stars with the components of the edges `ids[endpoints]`, int32 (2, edge_count)."""
    roots = _find_roots(endpoints, len(ids))
    is_leaf = roots != np.arange(len(ids), dtype=np.uint32)
    return Stars(ids[is_leaf], ids[roots[is_leaf]])


def _find_roots(endpoints: np.ndarray, vertex_count: int) -> np.ndarray:
    """Return uint32 (vertex_count,): the least index in each vertex's component."""
    parents = np.arange(vertex_count, dtype=np.uint32)
    _unite_endpoints(make_read_only(endpoints.view(np.uint32)), parents)
    return parents


@kernel
def _unite_endpoints(endpoints: np.ndarray, parents: np.ndarray) -> None:
    """Rem's union-find with splicing, then full compression. A parent is never above its child.

    `endpoints` is uint32 (2, edge_count), and `parents` is uint32 (vertex_count,), the identity.
    """
    for edge in range(endpoints.shape[1]):
        left, right = endpoints[0, edge], endpoints[1, edge]
        while parents[left] != parents[right]:
            if parents[left] < parents[right]:
                left, right = right, left
            parent = parents[left]
            parents[left] = parents[right]
            left = parent
    for vertex in range(len(parents)):
        parents[vertex] = parents[parents[vertex]]


@writes(_STARS, _CONTRACTIONS)
def _store_initial_stars(
    shard: Shard, vertex_count: int, generate: Callable[..., Iterable[Any]], *args: Any
) -> int:
    columns = concatenate_batches(list(generate(shard, *args)), [np.int64, np.int64])
    ids, endpoints = intern_endpoints(*columns)
    if len(ids) and not 0 <= ids[0] <= ids[-1] < vertex_count:
        raise ValueError(f"ids span {ids[0]}..{ids[-1]}; expected [0, {vertex_count})")
    shard[_CONTRACTIONS] = []
    return _store_stars(shard, ids, endpoints)


def _store_stars(shard: Shard, ids: np.ndarray, endpoints: np.ndarray) -> int:
    stars = find_stars(ids, endpoints)
    shard[_STARS] = stars
    shard.record_progress(work=endpoints.shape[1])
    return len(stars.leaves)


@writes(_STARS)
def _send_stars(shard: Shard, active_count: int) -> None:
    """Send each edge to a shard that depends on its leaf, so that a hub's edges stay spread."""
    stars: Stars = shard.pop(_STARS)
    groups = (compute_priorities(stars.leaves, 0) >> 40) % active_count
    shard.send_to(groups * shard.shard_count // active_count, *stars)


@writes(_LOCAL_ROOTS)
def _propose_labels(shard: Shard, starts: np.ndarray, stream_key: int) -> None:
    """Send each vertex's owner the least priority in the vertex's local component."""
    ids, endpoints = intern_endpoints(*shard.inbox().columns())
    roots = _find_roots(endpoints, len(ids))
    shard[_LOCAL_ROOTS] = roots
    priorities = combine_rows(MIN, roots, compute_priorities(ids, stream_key), len(ids))
    send_to_range_owners(shard, starts, ids, priorities[roots])


@writes(_CONTRACTIONS)
def _select_labels(shard: Shard, starts: np.ndarray) -> None:
    route, [proposals] = receive_range_rows(shard, starts)
    priorities = combine_rows(MIN, route.indices, proposals, route.owned_count)
    rows = np.flatnonzero(priorities != MIN.get_identity(np.int64))
    labels = priorities & ID_MASK
    shard[_CONTRACTIONS] = [*shard.pop(_CONTRACTIONS), _Contraction(rows, labels[rows])]
    shard.send(route.offsets, labels[route.indices])


@writes(_STARS, _LOCAL_ROOTS)
def _contract_stars(shard: Shard) -> int:
    [labels] = shard.inbox().columns()
    root_labels = labels[shard.pop(_LOCAL_ROOTS)]
    is_edge = labels != root_labels
    return _store_stars(shard, *intern_endpoints(labels[is_edge], root_labels[is_edge]))


@writes(_LABELS)
def _store_last_labels(shard: Shard) -> None:
    shard[_LABELS] = shard[_CONTRACTIONS][-1].labels


@writes(_CONTRACTIONS, _LABELS)
def _undo_contraction(shard: Shard, name: str) -> None:
    """Give each vertex of the last contraction the component of the vertex that replaced it."""
    *contractions, last_contraction = shard.pop(_CONTRACTIONS)
    shard[_CONTRACTIONS] = contractions
    shard[name][last_contraction.rows] = shard.pop(_LABELS)
