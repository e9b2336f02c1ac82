"""Strongly connected components, by reducing the graph until one shard can solve it.

Three reductions repeat, the cheapest first:

1. Contract the cycles that a shard finds among its own edges. Opposite edges are on one shard, so
   a road network contracts at once.
2. Remove the vertices with no predecessor, and bypass a random independent set of those with one;
   likewise for successors. Paths and cycles shrink by a constant factor in each round.
3. Split the graph by forward and backward reachability from random pivots (Fleischer, Hendrickson
   and Pinar, 2000). Only this one takes supersteps in proportion to the diameter.

Each reduction records triples, which are resolved in reverse order at the end.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from lexweave.engine.combiners import MAX, MIN, combine_rows
from lexweave.engine.driver import Engine
from lexweave.engine.plan import Step, step, writes
from lexweave.engine.shard import Shard
from lexweave.graphlib.algorithms.components import compute_components
from lexweave.graphlib.algorithms.strong_components.reachability import propagate_priorities
from lexweave.graphlib.algorithms.strong_components.tarjan import (
    find_strong_roots,
    sort_distinct_edges,
)
from lexweave.graphlib.dense_ids import (
    ID_MASK,
    concatenate_batches,
    intern_endpoints,
    intern_integers,
    sample_vertex_bits,
)
from lexweave.graphlib.vertex_ranges import (
    count_active_shards,
    fetch_vertex_values,
    list_owned_ids,
    receive_range_rows,
    relabel_by_minimum_id,
    send_to_range_owners,
    store_owned_ids,
)

#: int64 (2, edge_count): the sources and the targets.
_EDGES = "strong.edges"
#: A list with an int64 (3, triple_count) for each reduction. In a triple (vertex, predecessor,
#: successor), the vertex is in the component of the other two if they are in the same one.
_TRIPLES = "strong.triples"
_CYCLES, _LABELS, _ENDPOINT_LABELS = "strong.cycles", "strong.labels", "strong.endpoint_labels"
_FORWARD, _BACKWARD = "strong.forward", "strong.backward"
_NO_PREDECESSOR, _IS_KEPT = -1, -2
_MAX_EDGES_PER_SHARD = 1 << 23
#: A reduction is repeated while it leaves at most this fraction of the edges.
_MAX_REMAINING_FRACTION = 0.85


def compute_strong_components(engine: Engine, edges: Step, starts: np.ndarray, name: str) -> int:
    """Store as `name` the int64 minimum id of each vertex's component. Return the supersteps.

    The parameters are those of `compute_components`, and edges are directed.
    """
    reducer = _Reducer(engine, starts, sum(engine.run(edges.wrap_in(_store_edges))))
    while reducer.edge_count:
        initial_count = reducer.edge_count
        reducer.contract_cycles()
        reducer.bypass_vertices()
        if reducer.is_too_large and reducer.edge_count > _MAX_REMAINING_FRACTION * initial_count:
            reducer.split_by_reachability()

    engine.defer(step(store_owned_ids, name, starts, writes=[name]))
    for _ in range(reducer.reduction_count):
        engine.defer(step(_store_last_neighbors))
        fetch_vertex_values(engine, _LABELS, name, starts, _LABELS)
        engine.defer(
            step(_send_resolved_triples, starts), step(_store_labels, starts, name, writes=[name])
        )
    relabel_by_minimum_id(engine, name, starts)
    engine.drop(_EDGES, _TRIPLES)
    return reducer.superstep_count + 3 * reducer.reduction_count + 2


class _Reducer:
    """Applies reductions to the shard array `_EDGES`, and counts them."""

    def __init__(self, engine: Engine, starts: np.ndarray, edge_count: int) -> None:
        self._engine, self._starts = engine, starts
        self.edge_count = edge_count
        self.reduction_count = self.superstep_count = 0

    @property
    def is_too_large(self) -> bool:
        """Whether the edges need more than one shard."""
        return self._count_active_shards() > 1

    def _count_active_shards(self) -> int:
        return count_active_shards(self._engine, self.edge_count, _MAX_EDGES_PER_SHARD)

    def _create_stream_key(self) -> int:
        return int(self._engine.rng("strong", self.reduction_count).integers(1 << 62))

    def _finish_reduction(self, *steps: Step) -> None:
        self.edge_count = sum(self._engine.run(*steps))
        self.reduction_count += 1
        self.superstep_count += 3

    def _contract_by_labels(self) -> None:
        fetch_vertex_values(self._engine, _EDGES, _LABELS, self._starts, _EDGES)
        self._finish_reduction(step(_record_contraction, self._starts))

    def contract_cycles(self) -> None:
        active_count = self._count_active_shards()
        self._engine.defer(
            step(_send_edges, int(self._starts[-1]), active_count),
            step(_find_cycles, active_count == 1),
        )
        self.superstep_count += compute_components(
            self._engine, step(_yield_cycles), self._starts, _LABELS
        )
        self._contract_by_labels()

    def bypass_vertices(self) -> None:
        while self.is_too_large:
            initial_count = self.edge_count
            # `_bypass_edges` reverses the graph, so the second round looks at successors.
            for _ in range(2):
                select = step(_select_bypassed_vertices, self._starts, self._create_stream_key())
                self._engine.defer(step(_send_predecessors, self._starts), select)
                fetch_vertex_values(self._engine, _EDGES, _LABELS, self._starts, _ENDPOINT_LABELS)
                self._finish_reduction(step(_bypass_edges))
            if self.edge_count > _MAX_REMAINING_FRACTION * initial_count:
                return

    def split_by_reachability(self) -> None:
        engine, starts, stream_key = self._engine, self._starts, self._create_stream_key()
        for name, is_reversed in ((_FORWARD, False), (_BACKWARD, True)):
            edges = step(_yield_edges, is_reversed)
            self.superstep_count += propagate_priorities(engine, edges, starts, stream_key, name)
        for name in (_FORWARD, _BACKWARD):
            fetch_vertex_values(engine, _EDGES, name, starts, _ENDPOINT_LABELS)
            engine.defer(step(_drop_crossing_edges))
        engine.defer(step(_label_pivot_components, starts))
        self._contract_by_labels()


@writes(_EDGES, _TRIPLES)
def _store_edges(shard: Shard, generate: Callable[..., Iterable[Any]], *args: Any) -> int:
    edges = np.stack(concatenate_batches(list(generate(shard, *args)), [np.int64, np.int64]))
    shard[_EDGES], shard[_TRIPLES] = edges, []
    return edges.shape[1]


def _yield_edges(shard: Shard, is_reversed: bool) -> Iterator[np.ndarray]:
    yield shard[_EDGES][::-1] if is_reversed else shard[_EDGES]


@writes(_EDGES)
def _send_edges(shard: Shard, vertex_count: int, active_count: int) -> None:
    """Send each edge by its larger id. A contracted component, often a hub, has a small one."""
    edges: np.ndarray = shard.pop(_EDGES)
    groups = edges.max(axis=0) * active_count // vertex_count
    shard.send_to(groups * shard.shard_count // active_count, *edges)


@writes(_EDGES, _CYCLES)
def _find_cycles(shard: Shard, has_all_edges: bool) -> None:
    """Store as `_CYCLES` edges that connect each local component. Keep the edges between them."""
    ids, endpoints = intern_endpoints(*shard.inbox().columns())
    endpoints = sort_distinct_edges(endpoints)
    roots = find_strong_roots(endpoints, len(ids))
    shard.record_progress(work=endpoints.shape[1])
    members = np.flatnonzero(roots != np.arange(len(ids)))
    shard[_CYCLES] = ids[members], ids[roots[members]]
    shard[_EDGES] = ids[endpoints[:, :0] if has_all_edges else roots[endpoints]]
    _drop_loops(shard)


@writes(_CYCLES)
def _yield_cycles(shard: Shard) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    yield shard.pop(_CYCLES)


def _drop_loops(shard: Shard) -> None:
    edges: np.ndarray = shard.pop(_EDGES)
    shard[_EDGES] = edges.compress(edges[0] != edges[1], axis=1)


def _finish_edges(shard: Shard, edges: np.ndarray, triples: list[np.ndarray]) -> int:
    """Store the distinct `edges` and one reduction's `triples`. Return the number of edges."""
    ids, endpoints = intern_endpoints(*edges)
    endpoints = sort_distinct_edges(endpoints)
    shard[_EDGES] = ids[endpoints]
    shard[_TRIPLES] = [*shard.pop(_TRIPLES), np.stack(triples)]
    return endpoints.shape[1]


@writes(_EDGES, _TRIPLES, _LABELS)
def _record_contraction(shard: Shard, starts: np.ndarray) -> int:
    ids, labels = list_owned_ids(shard, starts), shard.pop(_LABELS)
    rows = np.flatnonzero(ids != labels)
    return _finish_edges(shard, shard.pop(_EDGES), [ids[rows], labels[rows], labels[rows]])


def _send_predecessors(shard: Shard, starts: np.ndarray) -> None:
    """Send each target's least and greatest predecessor, which are equal if it has only one."""
    sources, targets = shard[_EDGES]
    ids, indices = intern_integers(targets)
    bounds = [combine_rows(combiner, indices, sources, len(ids)) for combiner in (MIN, MAX)]
    send_to_range_owners(shard, starts, ids, *bounds)


@writes(_LABELS)
def _select_bypassed_vertices(shard: Shard, starts: np.ndarray, stream_key: int) -> None:
    """Label a vertex with its only predecessor if its random bit is set and that one's is not."""
    route, [minima, maxima] = receive_range_rows(shard, starts)
    minima = combine_rows(MIN, route.indices, minima, route.owned_count)
    maxima = combine_rows(MAX, route.indices, maxima, route.owned_count)
    labels = np.where(maxima < 0, _NO_PREDECESSOR, _IS_KEPT)
    rows = np.flatnonzero(minima == maxima)
    has_bit = sample_vertex_bits(rows + starts[shard.index], stream_key)
    rows = rows[has_bit & ~sample_vertex_bits(minima[rows], stream_key)]
    labels[rows] = minima[rows]
    shard[_LABELS] = labels


@writes(_EDGES, _TRIPLES, _LABELS, _ENDPOINT_LABELS)
def _bypass_edges(shard: Shard) -> int:
    """Move a bypassed vertex's edges to its predecessor, and reverse all edges."""
    shard.discard(_LABELS)
    sources, targets = shard.pop(_EDGES)
    source_labels, target_labels = shard.pop(_ENDPOINT_LABELS)
    is_bypassed = source_labels >= 0
    triples = [column[is_bypassed] for column in (sources, source_labels, targets)]
    edges = np.stack([targets, np.where(is_bypassed, source_labels, sources)])
    is_kept = (source_labels != _NO_PREDECESSOR) & (target_labels < 0)
    return _finish_edges(shard, edges.compress(is_kept, axis=1), triples)


@writes(_EDGES, _ENDPOINT_LABELS)
def _drop_crossing_edges(shard: Shard) -> None:
    """The members of a component are reached by the same vertices, and reach the same ones."""
    source_priorities, target_priorities = shard.pop(_ENDPOINT_LABELS)
    shard[_EDGES] = shard.pop(_EDGES).compress(source_priorities == target_priorities, axis=1)


@writes(_LABELS, _FORWARD, _BACKWARD)
def _label_pivot_components(shard: Shard, starts: np.ndarray) -> None:
    forward, backward = shard.pop(_FORWARD), shard.pop(_BACKWARD)
    shard[_LABELS] = np.where(forward == backward, forward & ID_MASK, list_owned_ids(shard, starts))


@writes(_LABELS)
def _store_last_neighbors(shard: Shard) -> None:
    shard[_LABELS] = shard[_TRIPLES][-1][1:]


@writes(_TRIPLES, _LABELS)
def _send_resolved_triples(shard: Shard, starts: np.ndarray) -> None:
    *remaining_triples, last_triples = shard.pop(_TRIPLES)
    shard[_TRIPLES] = remaining_triples
    predecessor_labels, successor_labels = shard.pop(_LABELS)
    is_on_cycle = predecessor_labels == successor_labels
    vertices = last_triples[0][is_on_cycle]
    order = np.argsort(vertices, kind="stable")
    send_to_range_owners(shard, starts, vertices[order], predecessor_labels[is_on_cycle][order])


def _store_labels(shard: Shard, starts: np.ndarray, name: str) -> None:
    route, [labels] = receive_range_rows(shard, starts)
    shard[name][route.indices] = labels
