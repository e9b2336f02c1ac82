"""The third stage of loading a graph: move each edge to its shard, and build the CSR arrays.

An edge is sent as one int64, `source_row << location_bits | target_location`, so that one sort
orders the edges by source and makes parallel edges adjacent. A location is
`shard << row_bits | row`. The source row of hub i is `2**row_bits + i`, after all ordinary rows.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.engine.plan import writes
from lexweave.engine.shard import Shard
from lexweave.errors import InputError
from lexweave.graphlib.edge_input import INPUT_EDGES, InputEdges, LoadConfig
from lexweave.graphlib.graph import EDGES, KEYS, Hubs, OutEdges, ParallelEdgePolicy
from lexweave.graphlib.vertex_dictionary import LOCATIONS, Locations
from lexweave.kernels.arrays import make_read_only, to_numpy
from lexweave.kernels.hashing import intern_sorted_keys
from lexweave.kernels.jit import kernel

#: An int64 has 63 value bits, and the rows of hubs need two more than `row_bits`.
_MAX_PACKED_BITS = 61
#: Bit flags that say in which directions the input has an edge.
_FORWARD, _BACKWARD = 1, 2
_BOTH_DIRECTIONS = _FORWARD | _BACKWARD
_MERGE_FUNCTIONS: dict[ParallelEdgePolicy, Any] = {
    ParallelEdgePolicy.SUM: np.add,
    ParallelEdgePolicy.MIN: np.minimum,
    ParallelEdgePolicy.DIRECTIONS: np.bitwise_or,
}


class EdgePacking(NamedTuple):
    row_bits: int
    location_bits: int

    @classmethod
    def from_sizes(cls, max_vertices_per_shard: int, shard_count: int) -> "EdgePacking":
        row_bits = max_vertices_per_shard.bit_length()
        location_bits = row_bits + (shard_count - 1).bit_length()
        if row_bits + location_bits > _MAX_PACKED_BITS:
            raise InputError(
                "the graph has too many vertices for this number of shards. Raise --shards."
            )
        return cls(row_bits, location_bits)


@writes(INPUT_EDGES, LOCATIONS)
def send_edges(shard: Shard, hubs: Hubs, packing: EdgePacking, config: LoadConfig) -> None:
    """Send each input edge to the shard of its source or, if that is a hub, of its target."""
    # `shard.pop` would copy the read-only endpoints to make them writable.
    edges: InputEdges = shard.values[INPUT_EDGES]
    shard.discard(INPUT_EDGES)
    id_locations: Locations = shard.pop(LOCATIONS)
    locations, hub_id_indices = id_locations
    hub_locations = hubs.shards << packing.row_bits | hubs.rows
    hub_indices = np.full(len(locations), -1, np.int32)
    hub_indices[hub_id_indices] = hub_locations.searchsorted(locations[hub_id_indices])

    records_directions = config.policy is ParallelEdgePolicy.DIRECTIONS
    capacity = edges.endpoints.shape[1] * (1 + config.is_mirrored)
    packed_edges = np.empty(capacity, np.int64)
    origins = np.empty(capacity if config.policy.has_weights or records_directions else 0, np.int64)
    cursors = np.zeros(shard.shard_count + 2, np.int64)
    _pack_edges(
        make_read_only(edges.endpoints),
        locations,
        hub_indices,
        packing.row_bits,
        packing.location_bits,
        config.is_mirrored,
        not records_directions,
        cursors,
        packed_edges,
        origins,
    )
    offsets = cursors[:-1]
    packed_edges, origins = packed_edges[: offsets[-1]], origins[: offsets[-1]]
    if records_directions:
        directions = np.where(origins & 1, _BACKWARD, _FORWARD).astype(np.uint8)
        if config.is_undirected:
            directions[:] = _BOTH_DIRECTIONS
        shard.send(offsets, packed_edges, directions)
    elif config.policy.has_weights:
        shard.send(offsets, packed_edges, edges.weights[origins >> 1])
    else:
        shard.send(offsets, packed_edges)


@kernel
def _pack_edges(
    endpoints: np.ndarray,
    locations: np.ndarray,
    hub_indices: np.ndarray,
    row_bits: int,
    location_bits: int,
    is_mirrored: bool,
    keeps_loops: bool,
    cursors: np.ndarray,
    packed_edges: np.ndarray,
    origins: np.ndarray,
) -> None:
    """Pack the edges, and order them by destination shard with a counting sort.

    Parameters
    ----------
    endpoints : int32 (2, edge_count), indices into `locations` and `hub_indices`
    locations : int64 (id_count,)
    hub_indices : int32 (id_count,); -1 for a vertex that is not a hub
    cursors : int64 zeros (shard_count + 2,); all but the last become the shards' offsets
    packed_edges : int64 (capacity,), the output
    origins : int64 (capacity,), or empty; receives `2 * input_edge_index + is_reversed`
    """
    row_mask = (1 << row_bits) - 1
    for is_counting in (True, False):
        for edge in range(endpoints.shape[1]):
            is_loop = endpoints[0, edge] == endpoints[1, edge]
            for is_reversed in range(keeps_loops if is_loop else 1 + is_mirrored):
                source = np.uint32(endpoints[is_reversed, edge])
                target = np.uint32(endpoints[1 - is_reversed, edge])
                if hub_indices[source] >= 0:
                    destination = locations[target] >> row_bits
                    row = (1 << row_bits) + hub_indices[source]
                else:
                    destination = locations[source] >> row_bits
                    row = locations[source] & row_mask
                if is_counting:
                    cursors[destination + 2] += 1
                    continue
                position = cursors[destination + 1]
                packed_edges[position] = row << location_bits | locations[target]
                if len(origins):
                    origins[position] = 2 * edge + is_reversed
                cursors[destination + 1] = position + 1
        if is_counting:
            for i in range(2, len(cursors)):
                cursors[i] += cursors[i - 1]


@writes(EDGES)
def build_out_edges(
    shard: Shard, hub_count: int, packing: EdgePacking, policy: ParallelEdgePolicy
) -> None:
    """Store the received edges as `EDGES`, and send each slot's row to the slot's owner."""
    packed_edges, weights = _receive_edges(shard, policy)
    hub_rows = (1 << packing.row_bits) + np.arange(hub_count + 1)
    rows = np.concatenate([np.arange(len(shard[KEYS])), hub_rows])
    offsets = np.searchsorted(packed_edges, rows << packing.location_bits)

    # In place, because the edges are the largest array of the job.
    packed_edges &= (1 << packing.location_bits) - 1
    distinct_locations, slots = intern_sorted_keys(pa.array(packed_edges))
    slot_locations = to_numpy(distinct_locations)
    first_locations = np.arange(shard.shard_count + 1) << packing.row_bits
    slot_offsets = np.searchsorted(slot_locations, first_locations)
    slot_rows = (slot_locations & ((1 << packing.row_bits) - 1)).astype(np.uint32)
    shard[EDGES] = OutEdges(offsets, slots.view(np.uint32), weights, slot_offsets, slot_rows)
    shard.send(slot_offsets, slot_rows)


def _receive_edges(shard: Shard, policy: ParallelEdgePolicy) -> tuple[np.ndarray, np.ndarray]:
    """Return the packed edges, sorted and merged by `policy`, and their weights if any."""
    packed_edges, *value_columns = shard.inbox().columns()
    weights = np.empty(0)
    if value_columns:
        weights = value_columns.pop()[np.argsort(packed_edges, kind="stable")]
    packed_edges.sort()
    if not policy.is_merged:
        return packed_edges, weights
    is_first = np.ones(len(packed_edges), bool)
    np.not_equal(packed_edges[1:], packed_edges[:-1], out=is_first[1:])
    if policy in _MERGE_FUNCTIONS:
        weights = _MERGE_FUNCTIONS[policy].reduceat(weights, np.flatnonzero(is_first))
    if policy is ParallelEdgePolicy.DIRECTIONS:
        weights = np.bitwise_count(weights)
    return packed_edges[is_first], weights
