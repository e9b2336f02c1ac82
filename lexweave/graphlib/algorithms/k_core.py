"""Core numbers by peeling: for rising k, repeatedly remove the vertices of degree at most k.

A shard removes its own vertices in a cascade, and then sends other shards the degrees that they
lose. A cascade along a path would take a superstep for each vertex, so a long one is completed by
connected components: among the vertices of degree k + 1, one removal removes its whole component.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.graphlib.adjacency import (
    Adjacency,
    RangeGraph,
    receive_slot_values,
    send_slot_values,
)
from lexweave.graphlib.algorithms.components import compute_components
from lexweave.graphlib.vertex_ranges import receive_range_rows, send_to_range_owners
from lexweave.kernels.arrays import expand_ranges, freeze_arrays
from lexweave.kernels.jit import kernel

_STATE, _COMPONENTS = "k_core.state", "k_core.components"
_IS_CRITICAL = "k_core.is_critical"
_UNASSIGNED = -1
#: The supersteps of a cascade before the first shortcut through components.
_MIN_SHORTCUT_INTERVAL = 16
#: A shortcut that removes less than this fraction of the vertices doubles that interval.
_MIN_SHORTCUT_FRACTION = 1 / 64


class _PeelingState(NamedTuple):
    #: int64 (vertex_count,): the neighbors that remain or are in a frontier, and the core number.
    degrees: np.ndarray
    cores: np.ndarray
    #: int64: the removed rows whose neighbors have not yet lost a degree.
    frontier: np.ndarray


def compute_core_numbers(engine: Engine, graph: RangeGraph, name: str) -> int:
    """Store the int64 core numbers as the vertex array `name`. Return the supersteps.

    `graph` must be mirrored, with no self-loops.
    """
    superstep_count = 0
    engine.defer(step(_initialize_state, graph))
    for _ in engine.progress.track(itertools.count(), "cores"):
        minimum_degrees = [k for k in engine.run(step(_find_minimum_degree)) if k is not None]
        if not minimum_degrees:
            break
        superstep_count += _remove_shell(engine, graph, min(minimum_degrees))
    engine.defer(step(_store_cores, name, writes=[name]))
    return superstep_count


def _remove_shell(engine: Engine, graph: RangeGraph, k: int) -> int:
    """Remove the vertices whose core number is `k`. Return the supersteps."""
    engine.defer(step(_start_shell, k))
    superstep_count = 0
    interval = remaining_count = _MIN_SHORTCUT_INTERVAL
    while True:
        frontier_ids = engine.run(step(_peel_frontier, graph, k), step(_lower_degrees, graph, k))
        superstep_count += 1
        remaining_count -= 1
        anchor = max(frontier_ids)
        if anchor < 0:
            return superstep_count
        if remaining_count:
            continue
        engine.defer(step(_send_critical_flags, graph, k), step(_store_critical_flags))
        edges = step(_yield_critical_edges, graph, anchor)
        superstep_count += 1 + compute_components(engine, edges, graph.starts, _COMPONENTS)
        label = max(engine.run(step(_get_component, graph, anchor)))
        removed_count = sum(engine.run(step(_remove_component, label, k)))
        if removed_count < _MIN_SHORTCUT_FRACTION * graph.vertex_count:
            interval *= 2
        remaining_count = interval


@writes(_STATE)
def _initialize_state(shard: Shard, graph: RangeGraph) -> None:
    degrees = np.diff(shard[graph.name].offsets)
    shard[_STATE] = _PeelingState(degrees, np.full(len(degrees), _UNASSIGNED), np.arange(0))


def _find_minimum_degree(shard: Shard) -> int | None:
    state: _PeelingState = shard[_STATE]
    degrees = state.degrees[state.cores == _UNASSIGNED]
    return int(degrees.min()) if len(degrees) else None


def _store_frontier(shard: Shard, state: _PeelingState, rows: np.ndarray, k: int) -> None:
    state.cores[rows] = k
    shard[_STATE] = state._replace(frontier=rows)


@writes(_STATE)
def _start_shell(shard: Shard, k: int) -> None:
    state: _PeelingState = shard[_STATE]
    rows = np.flatnonzero((state.cores == _UNASSIGNED) & (state.degrees <= k))
    _store_frontier(shard, state, rows, k)


@writes(_STATE)
def _peel_frontier(shard: Shard, graph: RangeGraph, k: int) -> None:
    """Send each vertex of another shard the number of its neighbors that this shard removes."""
    adjacency: Adjacency = shard[graph.name]
    state: _PeelingState = shard[_STATE]
    stack = np.empty(len(state.cores), np.int64)
    stack[: len(state.frontier)] = state.frontier
    remote_slots = np.empty(len(adjacency.slots), np.uint32)
    remote_count = _peel_vertices(
        *freeze_arrays((adjacency.offsets, adjacency.slots)),
        adjacency.first_owned_slot,
        k,
        state.degrees,
        state.cores,
        stack,
        len(state.frontier),
        remote_slots,
    )
    shard.record_progress(work=remote_count)
    slots, counts = np.unique(remote_slots[:remote_count], return_counts=True)
    send_to_range_owners(shard, graph.starts, adjacency.slot_ids[slots], counts)


@kernel
def _peel_vertices(
    offsets: np.ndarray,
    slots: np.ndarray,
    first_owned_slot: int,
    k: int,
    degrees: np.ndarray,
    cores: np.ndarray,
    stack: np.ndarray,
    stack_size: int,
    remote_slots: np.ndarray,
) -> int:
    """Remove the rows on `stack`, and each owned neighbor whose degree then falls to `k`.

    Returns the number of uint32 `remote_slots`: one for each removed edge to another shard.
    """
    remote_count = 0
    while stack_size:
        stack_size -= 1
        row = stack[stack_size]
        for edge in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            neighbor = np.int64(slots[edge]) - first_owned_slot
            if not 0 <= neighbor < len(cores):
                remote_slots[remote_count] = slots[edge]
                remote_count += 1
                continue
            degrees[neighbor] -= 1
            if degrees[neighbor] <= k and cores[neighbor] == _UNASSIGNED:
                cores[neighbor] = k
                stack[stack_size] = neighbor
                stack_size += 1
    return remote_count


@writes(_STATE)
def _lower_degrees(shard: Shard, graph: RangeGraph, k: int) -> int:
    """Return the id of one vertex of the new frontier, or -1."""
    state: _PeelingState = shard[_STATE]
    route, [counts] = receive_range_rows(shard, graph.starts)
    rows = route.indices.astype(np.int64)
    np.subtract.at(state.degrees, rows, counts)
    rows = np.unique(rows[(state.cores[rows] == _UNASSIGNED) & (state.degrees[rows] <= k)])
    _store_frontier(shard, state, rows, k)
    return int(graph.starts[shard.index] + rows[0]) if len(rows) else -1


def _send_critical_flags(shard: Shard, graph: RangeGraph, k: int) -> None:
    """A vertex is critical if it is in the frontier, or if losing one neighbor removes it."""
    state: _PeelingState = shard[_STATE]
    is_critical = (state.cores == _UNASSIGNED) & (state.degrees == k + 1)
    is_critical[state.frontier] = True
    send_slot_values(shard, graph, is_critical)


@writes(_IS_CRITICAL)
def _store_critical_flags(shard: Shard) -> None:
    shard[_IS_CRITICAL] = receive_slot_values(shard)


@writes(_IS_CRITICAL)
def _yield_critical_edges(
    shard: Shard, graph: RangeGraph, anchor: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the edges between critical vertices, and one from each frontier vertex to `anchor`."""
    adjacency: Adjacency = shard[graph.name]
    is_critical: np.ndarray = shard.pop(_IS_CRITICAL)
    first_id = graph.starts[shard.index]
    rows = np.flatnonzero(is_critical[adjacency.owned_slots])
    lengths = adjacency.offsets[rows + 1] - adjacency.offsets[rows]
    slots = adjacency.slots[expand_ranges(adjacency.offsets[rows], lengths)]
    sources, targets = np.repeat(rows + first_id, lengths), adjacency.slot_ids[slots]
    is_kept = is_critical[slots] & (sources < targets)
    yield sources[is_kept], targets[is_kept]
    frontier_ids = shard[_STATE].frontier + first_id
    yield frontier_ids, np.full(len(frontier_ids), anchor)


def _get_component(shard: Shard, graph: RangeGraph, vertex: int) -> int:
    start, stop = graph.starts[shard.index : shard.index + 2]
    return int(shard[_COMPONENTS][vertex - start]) if start <= vertex < stop else -1


@writes(_STATE, _COMPONENTS)
def _remove_component(shard: Shard, label: int, k: int) -> int:
    """Make the component `label`, which includes the frontier, the frontier. Return its size."""
    rows = np.flatnonzero(shard.pop(_COMPONENTS) == label)
    _store_frontier(shard, shard[_STATE], rows, k)
    return len(rows)


@writes(_STATE)
def _store_cores(shard: Shard, name: str) -> None:
    shard[name] = shard.pop(_STATE).cores
