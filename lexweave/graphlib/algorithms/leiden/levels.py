"""The driver's loop of Leiden: move, refine and aggregate, until no vertices merge."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lexweave.engine.combiners import MIN, SUM, combine_rows
from lexweave.engine.driver import Engine
from lexweave.engine.messages import group_indices
from lexweave.engine.plan import Step, step, writes
from lexweave.engine.shard import Shard
from lexweave.graphlib.adjacency import (
    Adjacency,
    EdgeRules,
    RangeGraph,
    build_adjacency,
    receive_slot_values,
    send_slot_values,
)
from lexweave.graphlib.algorithms.leiden.moves import (
    COMMUNITIES,
    DEGREES,
    SUBCOMMUNITIES,
    Level,
    move_vertices,
    refine_communities,
)
from lexweave.graphlib.dense_ids import intern_integers
from lexweave.graphlib.vertex_ranges import (
    fetch_vertex_values,
    list_owned_ids,
    move_vertex_rows,
    receive_range_rows,
    relabel_by_minimum_id,
    send_to_range_owners,
    store_owned_ids,
)
from lexweave.kernels.arrays import compute_offsets, freeze_arrays
from lexweave.kernels.jit import kernel
from lexweave.kernels.simd import prefetch

_INPUT_GRAPH, _COARSE_GRAPH = "leiden.input_graph", "leiden.coarse_graph"
#: int64: for each vertex of the current level, its vertex in the next; and for each slot.
_COARSE_IDS, _SLOT_COARSE_IDS = "leiden.coarse_ids", "leiden.slot_coarse_ids"
_PREFETCH_ROWS = 4
_MAX_ITERATIONS = 10
#: The local optima of a graph with few communities differ by a few percent, so a graph for which
#: it is cheap gets several starts. On a tiny one, the fixed cost of each start would dominate.
_MAX_STARTS, _RESTART_EDGE_BUDGET, _MIN_RESTART_EDGES = 5, 1 << 20, 1 << 15
#: By default, iterations end when one raises modularity by less than the first fraction, or when
#: moving the input vertices, which costs much less and predicts it, does by less than the second.
_MIN_ITERATION_GAIN, _MIN_MOVE_GAIN = 1e-3, 1e-4


class LeidenSummary(NamedTuple):
    modularity: float
    community_count: int
    #: The vertex arrays of the hierarchy, from the finest level to the communities themselves.
    level_names: list[str]
    #: Directed edges, after mirroring and after merging parallel edges.
    edge_count: int
    superstep_count: int


class _Hierarchy(NamedTuple):
    """The result of one iteration. Each level labels the input vertices with coarse ids."""

    modularity: float
    community_count: int
    level_names: list[str]
    superstep_count: int


def find_communities(
    engine: Engine,
    edges: Step,
    starts: np.ndarray,
    name: str,
    resolution: float = 1.0,
    *,
    is_weighted: bool = True,
    iteration_count: int | None = None,
    keeps_levels: bool = False,
) -> LeidenSummary:
    """Store as `name` the int64 minimum id of each vertex's community. Each one is connected.

    Parameters
    ----------
    edges : `(shard, *args)` yields batches `(sources, targets, weights)` of undirected edges, with
        integer ids in [0, starts[-1]); it runs once. The weights of parallel edges are summed
    starts : int64 (shard_count + 1,); shard i receives the result for starts[i]:starts[i + 1]
    resolution : the factor of modularity's null model; a higher one gives smaller communities
    is_weighted : if False, batches need no weights, and parallel edges count once
    iteration_count : each iteration starts from the previous one's communities. By default they
        continue while modularity rises
    keeps_levels : also store the nested partitions that `LeidenSummary.level_names` lists
    """
    rules = EdgeRules(is_mirrored=True, is_weighted=is_weighted)
    graph = build_adjacency(engine, _INPUT_GRAPH, edges, int(starts[-1]), rules)
    start_count = 1 if iteration_count else _count_starts(graph)
    best = _Hierarchy(-math.inf, 0, [], 0)
    superstep_count = 0
    for iteration in range(iteration_count or start_count + _MAX_ITERATIONS):
        if iteration < start_count:
            engine.defer(step(store_owned_ids, COMMUNITIES, graph.starts, writes=[COMMUNITIES]))
        else:
            engine.defer(step(_copy_array, best.level_names[-1], COMMUNITIES, writes=[COMMUNITIES]))
        # Without any weight, every score is 0 and no vertex moves.
        total_degree = sum(engine.run(step(_store_input_degrees))) or 1.0
        stream_key = int(engine.rng("leiden", iteration).integers(1 << 61))
        level = Level(graph, graph.starts, total_degree, resolution, stream_key)
        moves = move_vertices(engine, level)
        superstep_count += moves.superstep_count
        may_stop = iteration >= start_count and iteration_count is None
        if may_stop and moves.gain <= _MIN_MOVE_GAIN * abs(best.modularity):
            break
        hierarchy = _build_hierarchy(engine, level, iteration)
        superstep_count += hierarchy.superstep_count
        gain = hierarchy.modularity - best.modularity
        # Moves on different shards can conflict, so an iteration may lower modularity.
        best, discarded = (hierarchy, best) if gain >= 0 else (best, hierarchy)
        engine.drop(*discarded.level_names)
        if may_stop and gain <= _MIN_ITERATION_GAIN * abs(best.modularity):
            break

    kept_names = best.level_names if keeps_levels else best.level_names[-1:]
    for level_name in kept_names:
        move_vertex_rows(engine, level_name, graph.starts, starts)
        relabel_by_minimum_id(engine, level_name, starts)
    engine.defer(step(_copy_array, kept_names[-1], name, writes=[name]))
    engine.drop(_INPUT_GRAPH, _COARSE_GRAPH, _COARSE_IDS, DEGREES, COMMUNITIES, SUBCOMMUNITIES)
    if not keeps_levels:
        engine.drop(*best.level_names)
    return LeidenSummary(
        best.modularity,
        best.community_count,
        kept_names if keeps_levels else [],
        graph.edge_count,
        superstep_count,
    )


def _count_starts(graph: RangeGraph) -> int:
    """Return how many iterations start from singletons. The best of them is continued."""
    if graph.edge_count < _MIN_RESTART_EDGES or not graph.is_on_one_shard:
        return 1
    return min(max(1, _RESTART_EDGE_BUDGET // graph.edge_count), _MAX_STARTS)


def _build_hierarchy(engine: Engine, level: Level, iteration: int) -> _Hierarchy:
    """Refine, aggregate and move, from the input `level`. The last vertices are the communities."""
    graph, superstep_count = level.graph, 0
    level_names: list[str] = []
    for level_index in engine.progress.track(itertools.count(), "levels"):
        superstep_count += refine_communities(engine, level)
        coarse_offsets = compute_offsets(engine.run(step(_count_subcommunities, graph)))
        if coarse_offsets[-1] == graph.vertex_count and level_names:
            break
        engine.defer(step(_number_subcommunities, graph, coarse_offsets))
        fetch_vertex_values(engine, SUBCOMMUNITIES, _COARSE_IDS, graph.starts, _COARSE_IDS)
        level_name = f"leiden.iteration_{iteration}.level_{level_index}"
        if level_names:
            fetch_vertex_values(engine, level_names[-1], _COARSE_IDS, graph.starts, level_name)
        else:
            engine.defer(step(_copy_array, _COARSE_IDS, level_name, writes=[level_name]))
        level_names.append(level_name)
        graph = _aggregate_graph(engine, graph, int(coarse_offsets[-1]))
        stream_key = int(engine.rng("leiden", iteration, level_index).integers(1 << 61))
        level = level._replace(graph=graph, stream_key=stream_key)
        superstep_count += move_vertices(engine, level).superstep_count
    modularity = sum(engine.run(step(_sum_modularity, level)))
    return _Hierarchy(modularity, graph.vertex_count, level_names, superstep_count)


def _copy_array(shard: Shard, source_name: str, target_name: str) -> None:
    shard[target_name] = shard[source_name].copy()


@writes(DEGREES)
def _store_input_degrees(shard: Shard) -> float:
    adjacency: Adjacency = shard[_INPUT_GRAPH]
    degrees = np.zeros(len(adjacency.offsets) - 1)
    _add_degrees(*adjacency[:3], adjacency.first_owned_slot, degrees)
    shard[DEGREES] = degrees
    return float(degrees.sum())


@kernel
def _add_degrees(
    offsets: np.ndarray,
    slots: np.ndarray,
    weights: np.ndarray,
    first_owned_slot: int,
    degrees: np.ndarray,
) -> None:
    """Add the weights of an `Adjacency` to float64 `degrees`. A self-loop counts twice."""
    for row in range(len(degrees)):
        for edge in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            is_loop = slots[edge] == first_owned_slot + row
            degrees[row] += np.float64(weights[edge]) * (1 + is_loop)


def _sum_modularity(shard: Shard, level: Level) -> float:
    """Return this shard's terms, if each vertex is a community and there are no self-loops."""
    fractions = shard[DEGREES] / level.total_degree
    cut_fraction = shard[level.graph.name].weights.sum(dtype=np.float64) / level.total_degree
    return float(fractions.sum() - cut_fraction - level.resolution * np.square(fractions).sum())


def _count_subcommunities(shard: Shard, graph: RangeGraph) -> int:
    return int(np.count_nonzero(shard[SUBCOMMUNITIES] == list_owned_ids(shard, graph.starts)))


@writes(_COARSE_IDS)
def _number_subcommunities(shard: Shard, graph: RangeGraph, coarse_offsets: np.ndarray) -> None:
    """Give consecutive coarse ids to the vertices that label a subcommunity."""
    is_label = shard[SUBCOMMUNITIES] == list_owned_ids(shard, graph.starts)
    shard[_COARSE_IDS] = coarse_offsets[shard.index] + np.cumsum(is_label) - 1


def _aggregate_graph(engine: Engine, graph: RangeGraph, coarse_count: int) -> RangeGraph:
    """Contract the vertices by `_COARSE_IDS`. Each coarse vertex keeps its members' community."""
    engine.defer(step(_send_coarse_ids, graph), step(_store_slot_coarse_ids))
    rules = EdgeRules(is_mirrored=False, is_weighted=True)
    edges = step(_yield_coarse_edges, graph)
    coarse_graph = build_adjacency(engine, _COARSE_GRAPH, edges, coarse_count, rules)
    engine.defer(step(_send_vertex_state, coarse_graph), step(_store_vertex_state, coarse_graph))
    return coarse_graph


def _send_coarse_ids(shard: Shard, graph: RangeGraph) -> None:
    send_slot_values(shard, graph, shard[_COARSE_IDS])


@writes(_SLOT_COARSE_IDS)
def _store_slot_coarse_ids(shard: Shard) -> None:
    shard[_SLOT_COARSE_IDS] = receive_slot_values(shard)


@writes(_SLOT_COARSE_IDS)
def _yield_coarse_edges(shard: Shard, graph: RangeGraph) -> Iterator[tuple[np.ndarray, ...]]:
    adjacency: Adjacency = shard[graph.name]
    coarse_ids, slot_groups = intern_integers(shard.pop(_SLOT_COARSE_IDS))
    rows, row_offsets = group_indices(slot_groups[adjacency.owned_slots], len(coarse_ids))
    capacity = len(adjacency.slots) + 1
    sources, targets = np.empty(capacity, np.int64), np.empty(capacity, np.int64)
    weights = np.empty(capacity, np.float32)
    inputs = *adjacency[:3], rows, row_offsets, slot_groups.view(np.uint32), coarse_ids
    edge_count = _contract_edges(
        *freeze_arrays(inputs), np.zeros(len(coarse_ids)), sources, targets, weights
    )
    shard.record_progress(work=len(adjacency.slots))
    yield sources[:edge_count], targets[:edge_count], weights[:edge_count]


@kernel
def _contract_edges(
    offsets: np.ndarray,
    slots: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    row_offsets: np.ndarray,
    slot_groups: np.ndarray,
    coarse_ids: np.ndarray,
    group_weights: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    coarse_weights: np.ndarray,
) -> int:
    """Sum the edges between each two different groups. Return the number of coarse edges.

    Parameters
    ----------
    offsets, slots, weights : the fields of `Adjacency`
    rows, row_offsets : int64; group i has the vertices rows[row_offsets[i]:row_offsets[i + 1]]
    slot_groups : uint32 (slot_count,), indices into the int64 `coarse_ids` (group_count,)
    group_weights : float64 zeros (group_count,), a work buffer
    sources, targets, coarse_weights : int64, int64 and float32 (edge_count + 1,), the output
    """
    edge_count = 0
    for group in range(len(coarse_ids)):
        # The groups are gathered first, so that their cache misses overlap.
        stop = edge_count
        for i in range(row_offsets[group], row_offsets[group + 1]):
            prefetch(offsets, rows[min(i + 2 * _PREFETCH_ROWS, len(rows) - 1)])
            upcoming_edge = offsets[rows[min(i + _PREFETCH_ROWS, len(rows) - 1)]]
            prefetch(slots, upcoming_edge)
            prefetch(weights, upcoming_edge)
            for edge in range(np.uint64(offsets[rows[i]]), np.uint64(offsets[rows[i] + 1])):
                target_group = np.int64(slot_groups[slots[edge]])
                prefetch(group_weights, target_group)
                targets[np.uint64(stop)] = target_group
                coarse_weights[np.uint64(stop)] = weights[edge]
                stop += 1
        for i in range(edge_count, stop):
            group_weights[np.uint64(targets[i])] += coarse_weights[i]
        for i in range(edge_count, stop):
            index = np.uint64(targets[i])
            sources[np.uint64(edge_count)] = coarse_ids[group]
            targets[np.uint64(edge_count)] = coarse_ids[index]
            coarse_weights[np.uint64(edge_count)] = group_weights[index]
            edge_count += (np.int64(index) != group) & (group_weights[index] > 0)
            group_weights[index] = 0
    return edge_count


def _send_vertex_state(shard: Shard, coarse_graph: RangeGraph) -> None:
    coarse_ids, indices = intern_integers(shard[_COARSE_IDS])
    degrees = combine_rows(SUM, indices, shard[DEGREES], len(coarse_ids))
    communities = combine_rows(MIN, indices, shard[COMMUNITIES], len(coarse_ids))
    send_to_range_owners(shard, coarse_graph.starts, coarse_ids, degrees, communities)


@writes(DEGREES, COMMUNITIES)
def _store_vertex_state(shard: Shard, coarse_graph: RangeGraph) -> None:
    route, [degrees, communities] = receive_range_rows(shard, coarse_graph.starts)
    shard[DEGREES] = combine_rows(SUM, route.indices, degrees, route.owned_count)
    shard[COMMUNITIES] = combine_rows(MIN, route.indices, communities, route.owned_count)
