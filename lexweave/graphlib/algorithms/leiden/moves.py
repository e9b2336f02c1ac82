"""The two phases of Leiden that move vertices: local moving, and refinement.

A shard visits its vertices in sequence and sees its own moves at once, but those of other shards
only after the superstep. Each superstep therefore visits a random half of the vertices, so that
two neighbors do not keep exchanging their communities. A graph on one shard needs no exchange.

Unlike the paper, refinement is greedy and has no test for well-connectedness, as in GVE-Leiden
(Sahu, 2024). Every subcommunity is still connected: a vertex joins one only through an edge, and
only if none of its members can leave.
"""

from typing import NamedTuple

import numpy as np

from lexweave.engine.combiners import SUM, combine_rows
from lexweave.engine.driver import Engine
from lexweave.engine.plan import Step, step, writes
from lexweave.engine.shard import Shard
from lexweave.graphlib.adjacency import (
    Adjacency,
    RangeGraph,
    receive_slot_values,
    send_slot_values,
)
from lexweave.graphlib.dense_ids import intern_integers, sample_vertex_bits
from lexweave.graphlib.vertex_ranges import reply_with_totals, send_to_range_owners, store_owned_ids
from lexweave.kernels.arrays import freeze_arrays
from lexweave.kernels.jit import kernel
from lexweave.kernels.simd import prefetch

#: Vertex arrays: float64 weighted degrees, and int64 labels. A subcommunity's label is the id of
#: its first member, which never leaves it.
DEGREES, COMMUNITIES, SUBCOMMUNITIES = "leiden.degrees", "leiden.communities", "leiden.refined"
_IS_ACTIVE, _SLOT_LABELS = "leiden.is_active", "leiden.slot_labels"
_SLOT_COMMUNITIES, _GAIN = "leiden.slot_communities", "leiden.gain"
#: The columns of a label's totals. _EDGE_WEIGHT is that of the visited vertex's edges to it.
_DEGREE, _SIZE, _EDGE_WEIGHT, _COLUMN_COUNT = range(4)
_PREFETCH_DISTANCE = np.uint64(24)
_MAX_SWEEPS, _MAX_REFINEMENT_SWEEPS = 20, 8
#: Local moving ends when a sweep raises modularity by less than this.
_MIN_SEQUENTIAL_GAIN, _MIN_PARALLEL_GAIN = 1e-6, 1e-3
#: Refinement needs no further sweep once it has merged this fraction of the vertices.
_SUFFICIENT_MERGE_FRACTION = 0.25
#: A gain below this fraction of the vertex's degree may be a rounding error.
_MIN_RELATIVE_GAIN = 1e-9


class Level(NamedTuple):
    """One graph of the hierarchy, and the constants of its modularity."""

    graph: RangeGraph
    #: The ranges of the shards that sum the totals of each label.
    label_starts: np.ndarray
    #: The sum of all degrees: twice the weight of the edges.
    total_degree: float
    resolution: float
    stream_key: int


class _SlotLabels(NamedTuple):
    #: int64 (label_count,), ascending, and uint32 (slot_count,), indices into them.
    labels: np.ndarray
    indices: np.ndarray


class MoveSummary(NamedTuple):
    #: The rise in modularity, as each shard saw it.
    gain: float
    superstep_count: int


def move_vertices(engine: Engine, level: Level) -> MoveSummary:
    """Move vertices between `COMMUNITIES` while modularity rises."""
    engine.defer(step(_activate_vertices))
    if level.graph.is_on_one_shard:
        move = step(_move_until_converged, level)
        return MoveSummary(_run_superstep(engine, level, COMMUNITIES, move), 1)
    total_gain = 0.0
    for sweep in range(_MAX_SWEEPS):
        gain = 0.0
        for half in (False, True):
            move = step(_move_half, level, sweep, half)
            gain += _run_superstep(
                engine, level, COMMUNITIES, move, step(_receive_activations, level)
            )
        total_gain += gain
        if gain < _MIN_PARALLEL_GAIN:
            return MoveSummary(total_gain, 2 * (sweep + 1))
    return MoveSummary(total_gain, 2 * _MAX_SWEEPS)


def refine_communities(engine: Engine, level: Level) -> int:
    """Store `SUBCOMMUNITIES`, which subdivide `COMMUNITIES`. Return the supersteps."""
    graph = level.graph
    engine.defer(step(_send_labels, graph, COMMUNITIES), step(_store_slot_communities))
    engine.defer(step(store_owned_ids, SUBCOMMUNITIES, graph.starts, writes=[SUBCOMMUNITIES]))
    level = level._replace(label_starts=graph.starts)
    merged_count = 0.0
    for sweep in range(_MAX_REFINEMENT_SWEEPS):
        for half in (False, True):
            merge = step(_merge_half, level, sweep, half)
            merged_count += _run_superstep(engine, level, SUBCOMMUNITIES, merge)
        if graph.is_on_one_shard or merged_count >= _SUFFICIENT_MERGE_FRACTION * graph.vertex_count:
            break
    engine.drop(_SLOT_COMMUNITIES, _IS_ACTIVE, _SLOT_LABELS)
    return 2 * (sweep + 1)


def _run_superstep(engine: Engine, level: Level, labels_name: str, *steps: Step) -> float:
    """Run `steps` after refreshing the slots' labels and their totals. Sum the last's results."""
    results = engine.run(
        step(_send_labels, level.graph, labels_name),
        step(_send_partial_totals, level),
        step(reply_with_totals, SUM),
        *steps,
    )
    return sum(results)


def _send_labels(shard: Shard, graph: RangeGraph, labels_name: str) -> None:
    send_slot_values(shard, graph, shard[labels_name])


@writes(_SLOT_COMMUNITIES)
def _store_slot_communities(shard: Shard) -> None:
    _, indices = intern_integers(receive_slot_values(shard))
    shard[_SLOT_COMMUNITIES] = indices


@writes(_SLOT_LABELS)
def _send_partial_totals(shard: Shard, level: Level) -> None:
    """For each label that a slot has, send the degree and the count of this shard's members."""
    adjacency: Adjacency = shard[level.graph.name]
    labels, indices = intern_integers(receive_slot_values(shard))
    shard[_SLOT_LABELS] = _SlotLabels(labels, indices.view(np.uint32))
    degrees: np.ndarray = shard[DEGREES]
    members = np.column_stack([degrees, np.ones(len(degrees))])
    totals = combine_rows(SUM, indices[adjacency.owned_slots], members, len(labels))
    send_to_range_owners(shard, level.label_starts, labels, totals)


@writes(_IS_ACTIVE)
def _activate_vertices(shard: Shard) -> None:
    shard[_IS_ACTIVE] = np.ones(len(shard[DEGREES]), bool)


class _Visitor:
    """The state of one shard during one superstep, whose inbox has the totals of its labels."""

    def __init__(self, shard: Shard, level: Level) -> None:
        self._shard, self._level = shard, level
        self.adjacency: Adjacency = shard[level.graph.name]
        self.slot_labels: _SlotLabels = shard[_SLOT_LABELS]
        [totals] = shard.inbox().columns()
        #: float64 (label_count + 1, _COLUMN_COUNT). The last row is for excluded edges.
        self.totals = np.zeros((len(totals) + 1, _COLUMN_COUNT))
        self.totals[:-1, _DEGREE], self.totals[:-1, _SIZE] = totals.T
        #: Whether each slot's vertex is to be visited again.
        self.is_active = np.zeros(len(self.adjacency.slot_ids), bool)

    def select_half(self, ids: np.ndarray, sweep: int, half: bool) -> np.ndarray:
        """Return a mask of the `ids` that are visited in this half of the sweep."""
        return sample_vertex_bits(ids, self._level.stream_key + (sweep << 40)) == half

    def get_owned_ids(self) -> np.ndarray:
        return self.adjacency.slot_ids[self.adjacency.owned_slots]

    def get_owned_labels(self) -> np.ndarray:
        return self.slot_labels.labels[self.slot_labels.indices[self.adjacency.owned_slots]]

    def visit(
        self,
        rows: np.ndarray,
        slot_communities: np.ndarray | None = None,
        is_joinable: np.ndarray | None = None,
    ) -> tuple[float, int]:
        """Visit `rows`. Return the gain in modularity, and the number of moves."""
        adjacency, level = self.adjacency, self._level
        if slot_communities is None or is_joinable is None:
            slot_communities, is_joinable = np.empty(0, np.int32), np.empty(0, bool)
        edges = adjacency.offsets, adjacency.slots, adjacency.weights
        inputs = (rows, *edges, self._shard[DEGREES], slot_communities, is_joinable)
        gain, move_count, edge_count = _visit_vertices(
            *freeze_arrays(inputs),
            adjacency.first_owned_slot,
            level.resolution / level.total_degree,
            self.slot_labels.indices,
            self.totals,
            self.is_active,
            np.empty(len(adjacency.slot_ids), np.uint32),
        )
        self._shard.record_progress(work=edge_count)
        return 2 * gain / level.total_degree, move_count


@writes(COMMUNITIES, _SLOT_LABELS)
def _move_until_converged(shard: Shard, level: Level) -> float:
    visitor = _Visitor(shard, level)
    visitor.is_active[:] = True
    is_first_half = visitor.select_half(visitor.get_owned_ids(), 0, True)
    order = np.concatenate([np.flatnonzero(is_first_half), np.flatnonzero(~is_first_half)])
    total_gain = 0.0
    for _ in range(_MAX_SWEEPS):
        gain, _ = visitor.visit(order[visitor.is_active[order]])
        total_gain += gain
        if gain < _MIN_SEQUENTIAL_GAIN:
            break
    shard[COMMUNITIES] = visitor.get_owned_labels()
    return total_gain


@writes(COMMUNITIES, _SLOT_LABELS, _IS_ACTIVE, _GAIN)
def _move_half(shard: Shard, level: Level, sweep: int, half: bool) -> None:
    """Visit half of the active vertices, and tell the owners which slots that has activated."""
    visitor = _Visitor(shard, level)
    is_active: np.ndarray = shard[_IS_ACTIVE]
    rows = np.flatnonzero(is_active & visitor.select_half(visitor.get_owned_ids(), sweep, half))
    is_active[rows] = False
    gain, _ = visitor.visit(rows)
    shard[COMMUNITIES] = visitor.get_owned_labels()
    shard[_GAIN] = gain
    send_to_range_owners(shard, level.graph.starts, visitor.adjacency.slot_ids[visitor.is_active])


@writes(_IS_ACTIVE, _GAIN)
def _receive_activations(shard: Shard, level: Level) -> float:
    [ids] = shard.inbox().columns()
    shard[_IS_ACTIVE][ids - level.graph.starts[shard.index]] = True
    return shard.pop(_GAIN)


@writes(SUBCOMMUNITIES, _SLOT_LABELS)
def _merge_half(shard: Shard, level: Level, sweep: int, half: bool) -> int:
    """Merge half of the singletons into a subcommunity of their community. Return how many."""
    visitor = _Visitor(shard, level)
    labels = visitor.slot_labels.labels
    start, stop = level.graph.starts[shard.index : shard.index + 2]
    # A singleton that another shard visits in this superstep may leave its own label.
    is_joinable = ~visitor.select_half(labels, sweep, half) | (visitor.totals[:-1, _SIZE] > 1)
    is_joinable |= (start <= labels) & (labels < stop)
    rows = np.flatnonzero(visitor.select_half(visitor.get_owned_ids(), sweep, half))
    _, merged_count = visitor.visit(rows, shard[_SLOT_COMMUNITIES], is_joinable)
    shard[SUBCOMMUNITIES] = visitor.get_owned_labels()
    return merged_count


@kernel
def _visit_vertices(
    rows: np.ndarray,
    offsets: np.ndarray,
    slots: np.ndarray,
    weights: np.ndarray,
    degrees: np.ndarray,
    slot_communities: np.ndarray,
    is_joinable: np.ndarray,
    first_owned_slot: int,
    penalty: float,
    slot_labels: np.ndarray,
    totals: np.ndarray,
    is_active: np.ndarray,
    candidates: np.ndarray,
) -> tuple[float, int, int]:
    """Give each of `rows` the label L that maximizes weight(row, L) - penalty * degree * total(L).

    Returns the summed rise of that score, the number of moves, and the number of edges scanned.

    Parameters
    ----------
    offsets, slots, weights, first_owned_slot : the fields of `Adjacency`
    slot_communities : int32 (slot_count,) in refinement, where only singletons move, and only
        within their community to a label that is `is_joinable` (label_count,). Otherwise empty
    slot_labels, totals : uint32 (slot_count,) and `_Visitor.totals`, which are updated
    is_active : bool (slot_count,); set for a vertex that moves and its neighbors with other labels
    candidates : uint32 (slot_count,), a work buffer
    """
    is_refining = len(slot_communities) > 0
    no_label, last_edge = np.uint32(len(totals) - 1), np.uint64(len(slots) - 1)
    total_gain = 0.0
    move_count = edge_count = 0
    for row in rows:
        own_slot = np.uint64(first_owned_slot + row)
        old_label = slot_labels[own_slot]
        is_active[own_slot] = False
        if is_refining and totals[old_label, _SIZE] > 1:
            continue
        start, stop = np.uint64(offsets[row]), np.uint64(offsets[row + 1])
        edge_count += offsets[row + 1] - offsets[row]
        # The labels are gathered first, so that their cache misses overlap.
        for edge in range(start, stop):
            prefetch(slot_labels, np.int64(slots[min(edge + _PREFETCH_DISTANCE, last_edge)]))
            slot = slots[edge]
            is_excluded = slot == own_slot
            if is_refining:
                is_excluded |= slot_communities[slot] != slot_communities[own_slot]
            label = no_label if is_excluded else slot_labels[slot]
            candidates[edge - start] = label
            prefetch(totals, _COLUMN_COUNT * np.int64(label))
        for edge in range(start, stop):
            totals[candidates[edge - start], _EDGE_WEIGHT] += weights[edge]
        totals[no_label, _EDGE_WEIGHT] = 0

        degree = degrees[row]
        old_total = totals[old_label, _DEGREE] - degree
        old_score = totals[old_label, _EDGE_WEIGHT] - penalty * degree * old_total
        best_label, best_score = old_label, old_score + _MIN_RELATIVE_GAIN * degree
        for i in range(stop - start):
            label = candidates[i]
            weight = totals[label, _EDGE_WEIGHT]
            totals[label, _EDGE_WEIGHT] = 0
            score = weight - penalty * degree * totals[label, _DEGREE]
            if (score > best_score) & (weight > 0) and (not is_refining or is_joinable[label]):
                best_label, best_score = label, score
        if best_label == old_label:
            continue

        total_gain += best_score - old_score
        move_count += 1
        slot_labels[own_slot] = best_label
        totals[old_label, _DEGREE] -= degree
        totals[old_label, _SIZE] -= 1
        totals[best_label, _DEGREE] += degree
        totals[best_label, _SIZE] += 1
        if not is_refining:
            # Its neighbors on other shards may have moved too, so it is visited again.
            is_active[own_slot] = True
            for edge in range(start, stop):
                is_active[slots[edge]] |= candidates[edge - start] != best_label
    return total_gain, move_count, edge_count
