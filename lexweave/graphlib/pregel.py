"""Run a vertex program on a graph, one superstep at a time (Malewicz et al., 2010)."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lexweave.engine.aggregators import Aggregate
from lexweave.engine.combiners import combine_rows
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.graphlib.graph import EDGES, IN_SLOTS, INITIAL_VALUES, VERTICES, Graph, Hubs, OutEdges
from lexweave.graphlib.program_errors import report_program_errors
from lexweave.graphlib.vertex import MAX_TALLIES, Context, VertexProgram
from lexweave.graphlib.vertex_kernels import VertexColumns, compile_program
from lexweave.kernels.arrays import compute_offsets, expand_ranges, freeze_arrays, make_read_only

#: The shard array of the vertices' values (vertex_count, *value_shape).
VALUES = "graph.values"
_FRONTIER, _IS_SOURCE = "graph.frontier", "graph.is_source"
#: The value of each hub that the shard owns, and whether it is active.
_HUB_VALUES, _HUB_IS_ACTIVE = "graph.hub_values", "graph.hub_is_active"
_MAX_SUPERSTEPS_PER_PLAN = 32
#: With fewer messages than this fraction of the targets, sorting them is faster than a scan.
_MAX_SPARSE_FRACTION = 1 / 32


class RunStatus(NamedTuple):
    superstep_count: int
    #: False if the program stopped at the maximum number of supersteps.
    converged: bool


class _ProgramInput(NamedTuple):
    program: VertexProgram
    graph: Graph
    hub_columns: VertexColumns
    #: (1, *value_shape): the `VertexColumns.initial` of a graph without `INITIAL_VALUES`.
    identity_row: np.ndarray


class _Frontier(NamedTuple):
    #: int64 (active_count,): the vertices that send in the next superstep, ascending.
    active_rows: np.ndarray
    #: The last superstep after which the shard had an active vertex, or -1.
    last_active_superstep: int


class _ShardStatus(NamedTuple):
    last_active_superstep: int
    #: float64 (MAX_TALLIES,).
    totals: np.ndarray


def run_program(
    engine: Engine,
    graph: Graph,
    program: VertexProgram,
    max_supersteps: int | None = None,
    has_converged: Callable[[np.ndarray], bool] | None = None,
) -> RunStatus:
    """Store the final values as the shard array `VALUES`.

    The program stops after `max_supersteps`, or when `has_converged(context.totals)` is true.
    Without `has_converged`, it stops when all vertices have halted.
    """
    assert program.code_key  # Computed here, so that it is cached in every worker's copy.
    identity_row = np.full((1, *program.value_shape), program.identity)
    hub_columns = _collect_hubs(engine, graph, identity_row)
    inputs = engine.share(_ProgramInput(program, graph, hub_columns, identity_row))
    parameters = np.array(program.parameters, np.float64)
    context = Context(0, graph.vertex_count, np.zeros(MAX_TALLIES), parameters)
    hub_values: Any = identity_row[:0]
    hub_is_active: Any = np.empty(0, bool)
    if len(graph.hubs.rows):
        hub_values, hub_is_active = (
            Aggregate(engine, _HUB_VALUES),
            Aggregate(engine, _HUB_IS_ACTIVE),
        )
    if program.always_active:
        send, update = step(_send_from_all_vertices, inputs, hub_values), _update_all_vertices
    else:
        send, update = (
            step(_send_from_frontier, inputs, hub_values, hub_is_active),
            _update_frontier,
        )
    # Without totals to sum, the driver can send several supersteps in one plan. Those that follow
    # the last active one do nothing.
    is_batched = not (program.has_tally or program.always_active or has_converged)

    statuses: list[_ShardStatus] = engine.run(step(_initialize_values, inputs, context))
    completed_count = 0
    for superstep in engine.progress.track(itertools.count(), "supersteps"):
        if superstep < completed_count:
            continue
        last_active_superstep = max(status.last_active_superstep for status in statuses)
        context = context._replace(totals=np.sum([status.totals for status in statuses], axis=0))
        if has_converged:
            converged = superstep > 0 and bool(has_converged(context.totals))
        else:
            converged = last_active_superstep < superstep
        if converged or superstep == max_supersteps:
            break
        completed_count += min(1 + superstep // 8, _MAX_SUPERSTEPS_PER_PLAN) if is_batched else 1
        if max_supersteps is not None:
            completed_count = min(completed_count, max_supersteps)
        for index in range(superstep + 1, completed_count):
            engine.defer(send, step(update, inputs, context._replace(superstep=index)))
        statuses = engine.run(
            send, step(update, inputs, context._replace(superstep=completed_count))
        )
    engine.drop(_FRONTIER, _IS_SOURCE, INITIAL_VALUES, _HUB_VALUES, _HUB_IS_ACTIVE)
    superstep_count = last_active_superstep + 1 if converged and is_batched else superstep
    return RunStatus(superstep_count, converged)


def mark_identity_rows(values: np.ndarray, identity: Any) -> np.ndarray:
    """Return a mask (vertex_count,) of the scalars or vectors whose elements are all `identity`."""
    return (values == identity).all(axis=tuple(range(1, values.ndim)))


def _collect_hubs(engine: Engine, graph: Graph, identity_row: np.ndarray) -> VertexColumns:
    ids, degrees = graph.hubs.vertices
    initial = identity_row[:0]
    if len(ids):
        get_values = step(_get_initial_hub_values, engine.share(graph.hubs), identity_row)
        initial = np.concatenate(engine.run(get_values))
    return VertexColumns(ids, degrees, np.isin(ids, graph.source_ids), initial)


def _get_initial_hub_values(shard: Shard, hubs: Hubs, identity_row: np.ndarray) -> np.ndarray:
    initial = _get_initial_values(shard, identity_row)
    return initial.take(hubs.get_shard_rows(shard.index), axis=0, mode="clip")


def _get_initial_values(shard: Shard, identity_row: np.ndarray) -> np.ndarray:
    """Return `VertexColumns.initial`."""
    return shard[INITIAL_VALUES] if INITIAL_VALUES in shard else identity_row


def _get_vertex_columns(shard: Shard, inputs: _ProgramInput) -> VertexColumns:
    """Return read-only columns."""
    initial = _get_initial_values(shard, inputs.identity_row)
    ids, degrees = shard[VERTICES]
    return VertexColumns(ids, degrees, make_read_only(shard[_IS_SOURCE]), initial)


def _store_frontier(shard: Shard, graph: Graph, values: np.ndarray, frontier: _Frontier) -> None:
    """Store `frontier`, and the state of this shard's hubs, which all shards read."""
    shard[_FRONTIER] = frontier
    if len(graph.hubs.rows):
        hub_rows = graph.hubs.get_shard_rows(shard.index)
        search = frontier.active_rows.searchsorted
        shard[_HUB_VALUES] = values[hub_rows]
        shard[_HUB_IS_ACTIVE] = search(hub_rows, "right") > search(hub_rows, "left")


@writes(VALUES, _FRONTIER, _IS_SOURCE, _HUB_VALUES, _HUB_IS_ACTIVE)
def _initialize_values(shard: Shard, inputs: _ProgramInput, context: Context) -> _ShardStatus:
    program = inputs.program
    ids: np.ndarray = shard[VERTICES].numeric_ids
    shard[_IS_SOURCE] = np.isin(ids, inputs.graph.source_ids)
    columns = _get_vertex_columns(shard, inputs)
    values = np.zeros((len(ids), *program.value_shape), program.dtype)
    if INITIAL_VALUES in shard:
        values[:] = columns.initial
    totals = np.zeros(MAX_TALLIES)
    with report_program_errors():
        compile_program(program).start(*columns, context, values, totals)
    shard[VALUES] = values
    active_rows = np.flatnonzero(~mark_identity_rows(values, program.identity))
    last_active_superstep = 0 if len(active_rows) or program.always_active else -1
    _store_frontier(shard, inputs.graph, values, _Frontier(active_rows, last_active_superstep))
    return _ShardStatus(last_active_superstep, totals)


def _create_messages(program: VertexProgram, message_count: int) -> np.ndarray:
    return np.full((message_count, *program.message_shape), program.identity)


def _send_from_all_vertices(shard: Shard, inputs: _ProgramInput, hub_values: np.ndarray) -> None:
    """Send one message for every slot. The receivers know the rows from `IN_SLOTS`."""
    edges: OutEdges = shard[EDGES]
    values: np.ndarray = shard[VALUES]
    messages = _create_messages(inputs.program, len(edges.slot_rows))
    scatter = compile_program(inputs.program).scatter
    arguments = edges.slots, edges.weights, messages, np.empty(0, bool)
    offsets, hub_offsets = edges.offsets, edges.offsets[len(values) :]
    with report_program_errors():
        scatter(*_get_vertex_columns(shard, inputs), values, offsets[:-1], offsets[1:], *arguments)
        if len(hub_values):
            scatter(*inputs.hub_columns, hub_values, hub_offsets[:-1], hub_offsets[1:], *arguments)
    shard.record_progress(work=len(edges.slots))
    shard.send(edges.slot_offsets, messages)


def _send_from_frontier(
    shard: Shard, inputs: _ProgramInput, hub_values: np.ndarray, hub_is_active: np.ndarray
) -> None:
    """Send a row and a message for each slot that an active vertex has an edge to."""
    edges: OutEdges = shard[EDGES]
    values: np.ndarray = shard[VALUES]
    frontier: _Frontier = shard[_FRONTIER]
    active_hubs = np.flatnonzero(hub_is_active)

    def select_active(vertex_column: np.ndarray, hub_column: np.ndarray) -> np.ndarray:
        # Clipping repeats the one row of a shared `VertexColumns.initial`.
        rows = vertex_column.take(frontier.active_rows, axis=0, mode="clip")
        return np.concatenate([rows, hub_column[active_hubs]]) if len(active_hubs) else rows

    columns = _get_vertex_columns(shard, inputs)
    senders = VertexColumns._make(map(select_active, columns, inputs.hub_columns))
    sender_values = select_active(values, hub_values)
    sender_rows = np.concatenate([frontier.active_rows, len(values) + active_hubs])
    starts, stops = edges.offsets[sender_rows], edges.offsets[sender_rows + 1]
    degrees = stops - starts
    edge_count = int(degrees.sum())

    slot_count = len(edges.slot_rows)
    slots = None
    if edge_count < _MAX_SPARSE_FRACTION * slot_count:
        # Copy the active edges and renumber their slots, so that no array has `slot_count` rows.
        edge_indices = expand_ranges(starts, degrees)
        slots, compact_slots = np.unique(edges.slots[edge_indices], return_inverse=True)
        weights = edges.weights[edge_indices] if len(edges.weights) else edges.weights
        edges = edges._replace(slots=compact_slots.astype(np.uint32), weights=weights)
        offsets = compute_offsets(degrees)
        starts, stops = offsets[:-1], offsets[1:]
        slot_count = len(slots)
    messages = _create_messages(inputs.program, slot_count)
    has_message = np.zeros(slot_count, bool)
    # Read-only inputs give the kernel one signature.
    arrays: Any = (*senders, sender_values, starts, stops, edges.slots, edges.weights)
    with report_program_errors():
        compile_program(inputs.program).scatter(*freeze_arrays(arrays), messages, has_message)
    if slots is None:
        slots = np.flatnonzero(has_message)
    shard.record_progress(work=edge_count)
    target_offsets = np.searchsorted(slots, edges.slot_offsets)
    shard.send(target_offsets, edges.slot_rows[slots], messages[has_message])


def _update_values(
    shard: Shard, inputs: _ProgramInput, context: Context, rows: np.ndarray, messages: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Call `ProgramKernels.update`. Return its `is_active` and `totals`."""
    is_active, totals = np.empty(len(messages), bool), np.zeros(MAX_TALLIES)
    columns = _get_vertex_columns(shard, inputs)
    with report_program_errors():
        compile_program(inputs.program).update(
            *columns, context, rows, messages, shard[VALUES], is_active, totals
        )
    return is_active, totals


@writes(VALUES, _HUB_VALUES)
def _update_all_vertices(shard: Shard, inputs: _ProgramInput, context: Context) -> _ShardStatus:
    values: np.ndarray = shard[VALUES]
    [messages] = shard.inbox().columns()
    messages = combine_rows(inputs.program.combine, shard[IN_SLOTS].rows, messages, len(values))
    is_active, totals = _update_values(shard, inputs, context, np.empty(0, np.int64), messages)
    if _HUB_VALUES in shard and len(hub_values := shard[_HUB_VALUES]):
        hub_values[:] = values[inputs.graph.hubs.get_shard_rows(shard.index)]
    return _ShardStatus(context.superstep if is_active.any() else context.superstep - 1, totals)


@writes(VALUES, _FRONTIER, _HUB_VALUES, _HUB_IS_ACTIVE)
def _update_frontier(shard: Shard, inputs: _ProgramInput, context: Context) -> _ShardStatus:
    values: np.ndarray = shard[VALUES]
    rows, messages = _gather_sparse_messages(shard, inputs.program, len(values))
    is_active, totals = _update_values(shard, inputs, context, rows, messages)
    last_active_superstep = context.superstep
    if not is_active.any():
        previous_frontier: _Frontier = shard[_FRONTIER]
        last_active_superstep = previous_frontier.last_active_superstep
    _store_frontier(shard, inputs.graph, values, _Frontier(rows[is_active], last_active_superstep))
    return _ShardStatus(last_active_superstep, totals)


def _gather_sparse_messages(
    shard: Shard, program: VertexProgram, vertex_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the ascending int64 rows that received a message, and their combined messages."""
    target_rows, messages = shard.inbox().columns()
    if len(target_rows) < _MAX_SPARSE_FRACTION * vertex_count:
        rows, indices = np.unique(target_rows, return_inverse=True)
        rows, indices = rows.astype(np.int64), indices.astype(np.uint32)
    else:
        has_message = np.zeros(vertex_count, bool)
        has_message[target_rows] = True
        rows = np.flatnonzero(has_message)
        indices = (np.cumsum(has_message, dtype=np.uint32) - 1)[target_rows]
    return rows, combine_rows(program.combine, indices, messages, len(rows))
