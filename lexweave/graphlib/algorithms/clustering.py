"""Triangle counts, and the local clustering coefficient: a vertex's link count over d(d - 1).

Each edge is oriented towards the endpoint of higher degree, so that a hub has few oriented edges
and each triangle is found once (Schank and Wagner, 2005). A vertex sends its adjacency list to the
shards of the list's members, which intersect it with their own lists. Lists cannot be combined, so
they are sent in stripes that fit the memory budget.

A link count is the number of directed edges among a vertex's d neighbors.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.engine.combiners import SUM
from lexweave.engine.driver import Engine
from lexweave.engine.plan import Step, step, writes
from lexweave.engine.shard import Shard
from lexweave.engine.supersteps import in_stripe
from lexweave.graphlib.graph import (
    EDGES,
    IN_SLOTS,
    VERTICES,
    Graph,
    Hubs,
    InSlots,
    OutEdges,
    Vertices,
)
from lexweave.graphlib.pregel import VALUES
from lexweave.kernels.arrays import expand_ranges, expand_row_indices, to_numpy
from lexweave.kernels.hashing import find_indices, intern_keys
from lexweave.kernels.jit import kernel

_ORIENTED_EDGES, _LINK_COUNTS = "clustering.oriented_edges", "clustering.link_counts"
_BYTES_PER_MESSAGE = 32
#: An edge's weight, 1 or 2, is packed into the low bits of its target's address.
_WEIGHT_BITS = 2
_WEIGHT_MASK = (1 << _WEIGHT_BITS) - 1


class _OrientedEdges(NamedTuple):
    """The oriented edges of a shard's vertices, in CSR format."""

    #: int64 (vertex_count + 1,).
    offsets: np.ndarray
    #: int32 and uint8 (edge_count,): the target's index in `slot_addresses`, and the weight.
    slots: np.ndarray
    weights: np.ndarray
    slot_addresses: np.ndarray
    #: `row * shard_count + shard` for each shard to which the list of a row is sent.
    list_destinations: np.ndarray


class _LinkCounts(NamedTuple):
    """The contributions of the triangles that one shard has found. All are int64."""

    by_row: np.ndarray
    by_slot: np.ndarray
    #: For the vertices whose lists were received: their addresses, and their counts.
    sender_addresses: np.ndarray
    by_sender: np.ndarray


def compute_clustering_coefficients(engine: Engine, graph: Graph) -> int:
    """Store the coefficients as the shard array `VALUES`, and return the number of stripes.

    `graph` must be loaded with `ParallelEdgePolicy.DIRECTIONS`.
    """
    return _count_links(engine, graph, step(_store_coefficients))


def count_triangles(engine: Engine, graph: Graph) -> int:
    """Store the int64 triangles of each vertex as `VALUES`, and return the number of stripes.

    `graph` must be loaded as undirected, with `ParallelEdgePolicy.DIRECTIONS`.
    """
    return _count_links(engine, graph, step(_store_triangle_counts))


def _count_links(engine: Engine, graph: Graph, store_counts: Step) -> int:
    message_counts = engine.run(
        step(_send_degrees),
        step(_send_oriented_edges, engine.share(graph.hubs)),
        step(_store_oriented_edges),
    )
    stripe_count = engine.count_stripes(_BYTES_PER_MESSAGE * max(message_counts))
    engine.superstep(step(_send_adjacency_lists), step(_count_triangles), stripes=stripe_count)
    engine.superstep(step(_send_link_counts), store_counts, SUM)
    return stripe_count


def _compute_addresses(shard: Shard, rows: np.ndarray) -> np.ndarray:
    return rows * shard.shard_count + shard.index


def _send_degrees(shard: Shard) -> None:
    in_slots: InSlots = shard[IN_SLOTS]
    vertices: Vertices = shard[VERTICES]
    shard.send(in_slots.offsets, vertices.degrees[in_slots.rows])


def _send_oriented_edges(shard: Shard, hubs: Hubs) -> None:
    """Send each edge that points to a higher (degree, address) to the owner of its source."""
    edges: OutEdges = shard[EDGES]
    vertices: Vertices = shard[VERTICES]
    [slot_degrees] = shard.inbox().columns()
    vertex_addresses = _compute_addresses(shard, np.arange(len(vertices.degrees)))
    hub_addresses = hubs.rows * shard.shard_count + hubs.shards
    rows = expand_row_indices(edges.offsets)
    sources = np.concatenate([vertex_addresses, hub_addresses])[rows]
    targets = edges.compute_slot_addresses()[edges.slots]
    row_degrees = np.concatenate([vertices.degrees, hubs.vertices.degrees])
    degree_differences = slot_degrees[edges.slots] - row_degrees[rows]
    is_oriented = (degree_differences > 0) | ((degree_differences == 0) & (targets > sources))
    source_rows, owners = np.divmod(sources[is_oriented], shard.shard_count)
    shard.send_to(owners, source_rows, targets[is_oriented], edges.weights[is_oriented])


@writes(_ORIENTED_EDGES, _LINK_COUNTS)
def _store_oriented_edges(shard: Shard) -> int:
    """Return the number of messages that `_send_adjacency_lists` sends in all stripes."""
    rows, targets, weights = shard.inbox().columns()
    order = np.argsort(rows, kind="stable")
    rows, targets, weights = rows[order], targets[order], weights[order]
    vertex_count = len(shard[VERTICES].degrees)
    offsets = np.searchsorted(rows, np.arange(vertex_count + 1))
    slot_addresses, slots = intern_keys(pa.array(targets))
    destinations = np.unique(rows * shard.shard_count + targets % shard.shard_count)
    list_lengths = np.diff(offsets)[destinations // shard.shard_count]
    can_form_triangle = list_lengths > 1
    shard[_ORIENTED_EDGES] = _OrientedEdges(
        offsets, slots, weights, to_numpy(slot_addresses), destinations[can_form_triangle]
    )
    shard[_LINK_COUNTS] = _LinkCounts(
        by_row=np.zeros(vertex_count, np.int64),
        by_slot=np.zeros(len(slot_addresses), np.int64),
        sender_addresses=np.empty(0, np.int64),
        by_sender=np.empty(0, np.int64),
    )
    return int(list_lengths[can_form_triangle].sum())


def _send_adjacency_lists(shard: Shard) -> tuple[np.ndarray, np.ndarray]:
    """Send (sender address, member address and weight) for each member of each list.

    The row of a destination is the sender's row, which only selects the stripe.
    """
    edges: _OrientedEdges = shard[_ORIENTED_EDGES]
    destinations = edges.list_destinations[in_stripe(shard, edges.list_destinations)]
    rows = destinations // shard.shard_count
    lengths = np.diff(edges.offsets)[rows]
    edge_indices = expand_ranges(edges.offsets[rows], lengths)
    senders = np.repeat(_compute_addresses(shard, rows), lengths)
    member_addresses = edges.slot_addresses[edges.slots[edge_indices]]
    members = member_addresses << _WEIGHT_BITS | edges.weights[edge_indices]
    return np.repeat(destinations, lengths), np.column_stack([senders, members])


@writes(_LINK_COUNTS)
def _count_triangles(shard: Shard, _rows: np.ndarray, messages: np.ndarray) -> None:
    edges: _OrientedEdges = shard[_ORIENTED_EDGES]
    counts: _LinkCounts = shard[_LINK_COUNTS]
    list_offsets = np.flatnonzero(np.diff(messages[:, 0], prepend=-1, append=-1))
    senders = messages[list_offsets[:-1], 0]
    member_addresses = pa.array(messages[:, 1] >> _WEIGHT_BITS)
    sender_counts = np.zeros(len(senders), np.int64)
    comparison_count = _intersect_lists(
        list_offsets,
        messages,
        find_indices(member_addresses, pa.array(edges.slot_addresses)),
        shard.index,
        shard.shard_count,
        edges.offsets,
        edges.slots,
        edges.weights,
        sender_counts,
        counts.by_row,
        counts.by_slot,
    )
    shard.record_progress(work=comparison_count)
    has_links = sender_counts > 0
    shard[_LINK_COUNTS] = counts._replace(
        sender_addresses=np.concatenate([counts.sender_addresses, senders[has_links]]),
        by_sender=np.concatenate([counts.by_sender, sender_counts[has_links]]),
    )


@kernel
def _intersect_lists(
    list_offsets: np.ndarray,
    messages: np.ndarray,
    member_slots: np.ndarray,
    shard_index: int,
    shard_count: int,
    offsets: np.ndarray,
    slots: np.ndarray,
    weights: np.ndarray,
    sender_counts: np.ndarray,
    row_counts: np.ndarray,
    slot_counts: np.ndarray,
) -> int:
    """Add to each vertex of a triangle the weight of the opposite edge. Return the edges scanned.

    Parameters
    ----------
    list_offsets : int64 (list_count + 1,), into `messages`
    messages : int64 (message_count, 2), from `_send_adjacency_lists`
    member_slots : int32 (message_count,); each member's slot, or -1
    offsets, slots, weights : the fields of `_OrientedEdges`
    sender_counts, row_counts, slot_counts : int64 (list_count,), (vertex_count,), (slot_count,)
    """
    # The weight of the edge from the current sender to each slot. Slot -1 is the extra element.
    sender_weights = np.zeros(len(slot_counts) + 1, np.uint8)
    comparison_count = 0
    for list_index in range(len(sender_counts)):
        members = range(list_offsets[list_index], list_offsets[list_index + 1])
        for i in members:
            sender_weights[member_slots[i]] = messages[i, 1] & _WEIGHT_MASK
        for i in members:
            row, owner = divmod(messages[i, 1] >> _WEIGHT_BITS, shard_count)
            if owner != shard_index:
                continue
            comparison_count += offsets[row + 1] - offsets[row]
            for edge in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
                slot = np.uint32(slots[edge])
                if sender_weights[slot]:
                    sender_counts[list_index] += weights[edge]
                    row_counts[row] += sender_weights[slot]
                    slot_counts[slot] += messages[i, 1] & _WEIGHT_MASK
        for i in members:
            sender_weights[member_slots[i]] = 0
    return comparison_count


@writes(_ORIENTED_EDGES, _LINK_COUNTS)
def _send_link_counts(shard: Shard) -> tuple[np.ndarray, np.ndarray]:
    edges: _OrientedEdges = shard.pop(_ORIENTED_EDGES)
    counts: _LinkCounts = shard.pop(_LINK_COUNTS)
    # Every vertex is included, so the receiving step gets every row.
    vertex_addresses = _compute_addresses(shard, np.arange(len(counts.by_row)))
    addresses = np.concatenate([vertex_addresses, edges.slot_addresses, counts.sender_addresses])
    return addresses, np.concatenate([counts.by_row, counts.by_slot, counts.by_sender])


@writes(VALUES)
def _store_coefficients(shard: Shard, _rows: np.ndarray, link_counts: np.ndarray) -> None:
    vertices: Vertices = shard[VERTICES]
    shard[VALUES] = link_counts / np.maximum(vertices.degrees * (vertices.degrees - 1), 1)


@writes(VALUES)
def _store_triangle_counts(shard: Shard, _rows: np.ndarray, link_counts: np.ndarray) -> None:
    # An undirected edge is two links.
    shard[VALUES] = link_counts // 2
