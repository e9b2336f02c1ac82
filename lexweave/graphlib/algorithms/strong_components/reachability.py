"""For each vertex, the least random priority among the vertices that reach it."""

import numpy as np

from lexweave.engine.driver import Engine
from lexweave.engine.plan import Step, step, writes
from lexweave.engine.shard import Shard
from lexweave.graphlib.adjacency import Adjacency, EdgeRules, RangeGraph, build_adjacency
from lexweave.graphlib.dense_ids import compute_priorities
from lexweave.graphlib.vertex_ranges import (
    move_vertex_rows,
    receive_range_rows,
    send_to_range_owners,
)
from lexweave.kernels.arrays import freeze_arrays
from lexweave.kernels.jit import kernel

_GRAPH = "reachability.graph"
#: int64 (slot_count,): the least priority so far; and the rows for which that has just fallen.
_PRIORITIES, _FRONTIER = "reachability.priorities", "reachability.frontier"


def propagate_priorities(
    engine: Engine, edges: Step, starts: np.ndarray, stream_key: int, name: str
) -> int:
    """Store the result, a key of `compute_priorities`, as `name`. Return the supersteps.

    A priority travels any distance within a shard in one superstep.
    """
    graph = build_adjacency(engine, _GRAPH, edges, int(starts[-1]), EdgeRules(is_mirrored=False))
    engine.defer(step(_initialize_priorities, stream_key))
    superstep_count = 1
    while any(engine.run(step(_send_priorities, graph), step(_lower_priorities, graph))):
        superstep_count += 1
    engine.defer(step(_store_priorities, name, writes=[name]))
    engine.drop(_GRAPH, _FRONTIER)
    move_vertex_rows(engine, name, graph.starts, starts)
    return superstep_count


@writes(_PRIORITIES, _FRONTIER)
def _initialize_priorities(shard: Shard, stream_key: int) -> None:
    adjacency: Adjacency = shard[_GRAPH]
    shard[_PRIORITIES] = compute_priorities(adjacency.slot_ids, stream_key)
    shard[_FRONTIER] = np.flatnonzero(np.diff(adjacency.offsets))


@writes(_PRIORITIES)
def _send_priorities(shard: Shard, graph: RangeGraph) -> None:
    adjacency: Adjacency = shard[_GRAPH]
    priorities: np.ndarray = shard[_PRIORITIES]
    rows: np.ndarray = shard[_FRONTIER]
    row_priorities = priorities[adjacency.owned_slots][rows]
    order = np.argsort(row_priorities)
    remote_slots = np.empty(len(priorities), np.int64)
    remote_count = _spread_priorities(
        *freeze_arrays((adjacency.offsets, adjacency.slots, rows[order], row_priorities[order])),
        adjacency.first_owned_slot,
        priorities,
        np.empty(len(adjacency.offsets), np.int64),
        remote_slots,
    )
    shard.record_progress(work=remote_count)
    slots = np.sort(remote_slots[:remote_count])
    send_to_range_owners(shard, graph.starts, adjacency.slot_ids[slots], priorities[slots])


@kernel
def _spread_priorities(
    offsets: np.ndarray,
    slots: np.ndarray,
    rows: np.ndarray,
    row_priorities: np.ndarray,
    first_owned_slot: int,
    priorities: np.ndarray,
    stack: np.ndarray,
    remote_slots: np.ndarray,
) -> int:
    """Lower `priorities` (slot_count,) by a search from each of `rows`.

    `row_priorities` is ascending, so each slot is lowered at most once. Returns the number of
    int64 `remote_slots`: those of other shards that were lowered.
    """
    remote_count = 0
    for i in range(len(rows)):
        priority = row_priorities[i]
        stack[0] = rows[i]
        stack_size = 1 if priorities[first_owned_slot + rows[i]] == priority else 0
        while stack_size:
            stack_size -= 1
            row = stack[stack_size]
            for edge in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
                slot = slots[edge]
                if priorities[slot] <= priority:
                    continue
                priorities[slot] = priority
                if 0 <= np.int64(slot) - first_owned_slot < len(offsets) - 1:
                    stack[stack_size] = np.int64(slot) - first_owned_slot
                    stack_size += 1
                else:
                    remote_slots[remote_count] = slot
                    remote_count += 1
    return remote_count


@writes(_PRIORITIES, _FRONTIER)
def _lower_priorities(shard: Shard, graph: RangeGraph) -> int:
    route, [messages] = receive_range_rows(shard, graph.starts)
    priorities = shard[_PRIORITIES][shard[_GRAPH].owned_slots]
    rows = route.indices.astype(np.int64)
    frontier = np.unique(rows[messages < priorities[rows]])
    np.minimum.at(priorities, rows, messages)
    shard[_FRONTIER] = frontier
    return len(frontier)


@writes(_PRIORITIES)
def _store_priorities(shard: Shard, name: str) -> None:
    shard[name] = shard.pop(_PRIORITIES)[shard[_GRAPH].owned_slots].copy()
