"""Adjacency lists of a graph with dense vertex ids, partitioned into ranges of equal work.

A slot is a vertex that a shard owns or has an edge to. An algorithm keeps a value for each slot,
and refreshes those of other shards' vertices with `send_slot_values` and `receive_slot_values`.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from lexweave.engine.collectives.routes import OwnerRoute, send_to_clients
from lexweave.engine.driver import Engine
from lexweave.engine.plan import Step, step, writes
from lexweave.engine.shard import Shard
from lexweave.errors import InputError
from lexweave.graphlib.dense_ids import ID_BITS, ID_MASK, concatenate_batches, intern_integers
from lexweave.graphlib.vertex_ranges import (
    count_active_shards,
    find_owner,
    list_owned_ids,
    receive_range_rows,
    send_to_range_owners,
)
from lexweave.kernels.arrays import compute_offsets, freeze_arrays
from lexweave.kernels.jit import kernel

_PENDING_EDGES, _PENDING_LISTS = "adjacency.pending_edges", "adjacency.pending_lists"
#: A smaller graph uses fewer shards, since exchanges would cost more than its edges do.
_MAX_EDGES_PER_SHARD = 1 << 20
_SAMPLES_PER_SHARD = 512
#: A vertex counts as this many edges when the ranges are balanced.
_VERTEX_LOAD = 2
_MAX_VERTICES_PER_SHARD = 1 << (63 - ID_BITS)


class EdgeRules(NamedTuple):
    """How `build_adjacency` interprets its edges."""

    #: Each edge is also stored in reverse. A self-loop is stored once.
    is_mirrored: bool
    #: Batches have a third column, and the weights of parallel edges are summed. Otherwise
    #: parallel edges count once, with weight 1.
    is_weighted: bool = False
    keeps_loops: bool = True


class Adjacency(NamedTuple):
    """The outgoing edges of one shard's vertices, in CSR format."""

    #: int64 (vertex_count + 1,).
    offsets: np.ndarray
    #: uint32 and float32 (edge_count,): the slot of each edge's target, and its weight.
    slots: np.ndarray
    weights: np.ndarray
    #: int64 (slot_count,), ascending.
    slot_ids: np.ndarray
    #: The shard's own vertices have consecutive slots, starting at this one.
    first_owned_slot: int
    #: The shards that have a slot for each of this shard's vertices.
    route: OwnerRoute

    @property
    def owned_slots(self) -> slice:
        return slice(self.first_owned_slot, self.first_owned_slot + len(self.offsets) - 1)


class RangeGraph(NamedTuple):
    """The driver's handle to the shard array `name`, an `Adjacency`."""

    name: str
    #: int64 (shard_count + 1,). Shard i owns the ids starts[i]:starts[i + 1].
    starts: np.ndarray
    #: Directed edges, after mirroring and after merging parallel edges.
    edge_count: int

    @property
    def vertex_count(self) -> int:
        return int(self.starts[-1])

    @property
    def is_on_one_shard(self) -> bool:
        return bool(np.diff(self.starts).max() == self.vertex_count)


class _EdgeSample(NamedTuple):
    edge_count: int
    #: int64 (sample_size,): the sources of random edges.
    sources: np.ndarray


def build_adjacency(
    engine: Engine, name: str, edges: Step, vertex_count: int, rules: EdgeRules
) -> RangeGraph:
    """Move each edge to the owner of its source, and store an `Adjacency` as `name`.

    `edges(shard, *args)` yields batches `(sources, targets)` or `(sources, targets, weights)`,
    with integer ids in [0, vertex_count) and weights that are finite and not negative.
    """
    samples: list[_EdgeSample] = engine.run(edges.wrap_in(_store_edges, vertex_count, rules))
    starts = _choose_ranges(engine, samples, vertex_count)
    if vertex_count > ID_MASK or np.diff(starts).max() > _MAX_VERTICES_PER_SHARD:
        raise InputError(
            "the graph has too many vertices for this number of shards. Raise --shards."
        )
    edge_counts = engine.run(
        step(_send_edges, starts, rules),
        step(_build_lists, starts, rules),
        step(_store_adjacency, name, starts, writes=[name]),
    )
    return RangeGraph(name, starts, sum(edge_counts))


def send_slot_values(shard: Shard, graph: RangeGraph, values: np.ndarray) -> None:
    """Send each row of `values` (vertex_count, ...) to the shards that have a slot for it."""
    send_to_clients(shard, shard[graph.name].route, values)


def receive_slot_values(shard: Shard) -> np.ndarray:
    """Return what `send_slot_values` sent, as (slot_count, ...)."""
    [values] = shard.inbox().columns()
    return values


@writes(_PENDING_EDGES)
def _store_edges(
    shard: Shard,
    vertex_count: int,
    rules: EdgeRules,
    generate: Callable[..., Iterable[Any]],
    *args: Any,
) -> _EdgeSample:
    dtypes = [np.int64, np.int64, np.float32][: 2 + rules.is_weighted]
    columns = concatenate_batches(list(generate(shard, *args)), dtypes)
    shard[_PENDING_EDGES] = columns
    if not len(columns[0]):
        return _EdgeSample(0, columns[0])
    for ids in columns[:2]:
        if not 0 <= ids.min() <= ids.max() < vertex_count:
            raise ValueError(f"ids span {ids.min()}..{ids.max()}; expected [0, {vertex_count})")
    source_columns = columns[: 1 + rules.is_mirrored]
    indices = shard.rng("ranges").integers(len(columns[0]), size=_SAMPLES_PER_SHARD)
    sources = np.concatenate([ids[indices] for ids in source_columns])
    return _EdgeSample(len(columns[0]) * len(source_columns), sources)


def _choose_ranges(engine: Engine, samples: list[_EdgeSample], vertex_count: int) -> np.ndarray:
    """Return `starts` that give each active shard equal work. The other ranges are empty."""
    shard_count = engine.shard_count
    uniform_ids = np.linspace(0, vertex_count, _SAMPLES_PER_SHARD * shard_count, dtype=np.int64)
    samples = [*samples, _EdgeSample(_VERTEX_LOAD * vertex_count, uniform_ids)]
    ids = np.concatenate([sample.sources for sample in samples])
    sample_sizes = np.array([len(sample.sources) for sample in samples])
    edge_counts = np.array([sample.edge_count for sample in samples])
    order = np.argsort(ids, kind="stable")
    loads = np.repeat(edge_counts / np.maximum(sample_sizes, 1), sample_sizes)[order].cumsum()
    active_count = count_active_shards(engine, int(edge_counts.sum()), _MAX_EDGES_PER_SHARD)
    split_loads = loads[-1] * np.arange(1, active_count) / active_count
    boundaries = np.concatenate([[0], ids[order][loads.searchsorted(split_loads)], [vertex_count]])
    # The active shards are evenly spaced, so that they are on different workers.
    return boundaries[-(-np.arange(shard_count + 1) * active_count // shard_count)]


@writes(_PENDING_EDGES)
def _send_edges(shard: Shard, starts: np.ndarray, rules: EdgeRules) -> None:
    # `shard.pop` would copy read-only columns to make them writable.
    sources, targets, *weight_columns = shard.values[_PENDING_EDGES]
    shard.discard(_PENDING_EDGES)
    weights = weight_columns[0] if rules.is_weighted else np.empty(0, np.float32)
    capacity = len(sources) * (1 + rules.is_mirrored)
    packed_edges = np.empty(capacity, np.int64)
    sorted_weights = np.empty(capacity if rules.is_weighted else 0, np.float32)
    cursors = np.zeros(shard.shard_count + 2, np.int64)
    inputs = freeze_arrays((sources, targets, weights, starts))
    _pack_edges(
        *inputs, rules.is_mirrored, rules.keeps_loops, cursors, packed_edges, sorted_weights
    )
    columns = packed_edges[: cursors[-2]], sorted_weights[: cursors[-2]]
    shard.send(cursors[:-1], *columns[: 1 + rules.is_weighted])


@kernel
def _pack_edges(
    sources: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    is_mirrored: bool,
    keeps_loops: bool,
    cursors: np.ndarray,
    packed_edges: np.ndarray,
    sorted_weights: np.ndarray,
) -> None:
    """Write each edge as `source_row << ID_BITS | target`, in the order of the sources' owners.

    Parameters
    ----------
    sources, targets, weights : int64, int64 and float32 (edge_count,); `weights` may be empty
    cursors : int64 zeros (shard_count + 2,); all but the last become the shards' offsets
    packed_edges, sorted_weights : int64 and float32 (capacity,), the output
    """
    for is_counting in (True, False):
        for edge in range(len(sources)):
            source, target = sources[edge], targets[edge]
            for _ in range(keeps_loops if source == target else 1 + is_mirrored):
                owner = find_owner(starts, source)
                if is_counting:
                    cursors[np.uint64(owner + 2)] += 1
                else:
                    position = np.uint64(cursors[np.uint64(owner + 1)])
                    cursors[np.uint64(owner + 1)] += 1
                    packed_edges[position] = (source - starts[np.uint64(owner)]) << ID_BITS | target
                    if len(weights):
                        sorted_weights[position] = weights[edge]
                source, target = target, source
        if is_counting:
            for i in range(2, len(cursors)):
                cursors[i] += cursors[i - 1]


@writes(_PENDING_LISTS)
def _build_lists(shard: Shard, starts: np.ndarray, rules: EdgeRules) -> None:
    """Sort and merge the received edges, and send each slot's id to its owner."""
    packed_edges, *weight_columns = shard.inbox().columns()
    weights = weight_columns[0] if rules.is_weighted else np.empty(0, np.float32)
    owned_ids = list_owned_ids(shard, starts)
    slot_ids, slots = intern_integers(packed_edges & ID_MASK, owned_ids)
    offsets = compute_offsets(np.bincount(packed_edges >> ID_BITS, minlength=len(owned_ids)))
    sorted_slots = np.empty(len(packed_edges), np.uint32)
    sorted_weights = np.ones(len(packed_edges), np.float32)
    _sort_and_merge_edges(
        *freeze_arrays((packed_edges, slots.view(np.uint32), weights)),
        offsets,
        np.full(len(slot_ids), -1),
        sorted_slots,
        sorted_weights,
    )
    first_owned_slot = int(slot_ids.searchsorted(starts[shard.index]))
    merged = sorted_slots[: offsets[-1]], sorted_weights[: offsets[-1]]
    shard[_PENDING_LISTS] = (offsets, *merged, slot_ids, first_owned_slot)
    shard.record_progress(work=len(packed_edges))
    send_to_range_owners(shard, starts, slot_ids)


@kernel
def _sort_and_merge_edges(
    packed_edges: np.ndarray,
    slots: np.ndarray,
    weights: np.ndarray,
    offsets: np.ndarray,
    last_positions: np.ndarray,
    sorted_slots: np.ndarray,
    sorted_weights: np.ndarray,
) -> None:
    """Group the edges by row with a counting sort, and merge those with the same slot.

    Parameters
    ----------
    packed_edges, slots, weights : int64, uint32 and float32 (edge_count,); `weights` may be empty
    offsets : int64 (vertex_count + 1,), of the rows before merging; it receives those after
    last_positions : int64 (slot_count,), all -1, a work buffer
    sorted_slots, sorted_weights : uint32 and float32 (edge_count,), the output; the latter is ones
    """
    for edge in range(len(packed_edges)):
        source_row = np.uint64(packed_edges[edge] >> ID_BITS)
        position = np.uint64(offsets[source_row])
        offsets[source_row] += 1
        sorted_slots[position] = slots[edge]
        if len(weights):
            sorted_weights[position] = weights[edge]
    # Each offset is now the end of its row.
    merged_count = start = 0
    for row in range(len(offsets) - 1):
        stop, row_start = offsets[row], merged_count
        offsets[row] = row_start
        for edge in range(np.uint64(start), np.uint64(stop)):
            slot = sorted_slots[edge]
            if last_positions[slot] < row_start:
                last_positions[slot] = merged_count
                sorted_slots[np.uint64(merged_count)] = slot
                sorted_weights[np.uint64(merged_count)] = sorted_weights[edge]
                merged_count += 1
            elif len(weights):
                sorted_weights[last_positions[slot]] += sorted_weights[edge]
        start = stop
    offsets[-1] = merged_count


@writes(_PENDING_LISTS)
def _store_adjacency(shard: Shard, name: str, starts: np.ndarray) -> int:
    route, _ = receive_range_rows(shard, starts)
    adjacency = Adjacency._make((*shard.pop(_PENDING_LISTS), route))
    shard[name] = adjacency
    return len(adjacency.slots)
