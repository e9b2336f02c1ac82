"""The representation of a graph on the shards.

A vertex and its outgoing edges are stored on the shard that its id hashes to. Its row is its index
among that shard's sorted ids. A hub is a vertex with so many edges that they would overload one
shard: they are stored on the shards of their targets instead, and its value is sent to all shards.
"""

import enum
from typing import NamedTuple

import numpy as np

#: The names of the shard arrays. `KEYS` is an Arrow array of the shard's ids in ascending order.
#: The others hold `Vertices`, `OutEdges` and `InSlots`.
KEYS, VERTICES, EDGES, IN_SLOTS = "graph.keys", "graph.vertices", "graph.edges", "graph.in_slots"
#: If the vertex table has values: a shard array with a row for each vertex.
INITIAL_VALUES = "graph.initial_values"


class ParallelEdgePolicy(enum.Enum):
    """How edges with the same source and target are merged."""

    #: Into one edge with no weight.
    UNWEIGHTED = enum.auto()
    #: Into one edge with the sum, or the minimum, of their weights.
    SUM = enum.auto()
    MIN = enum.auto()
    #: Into one edge in each direction, whose uint8 weight is the number of directions, 1 or 2, that
    #: the input has. Self-loops are removed.
    DIRECTIONS = enum.auto()
    #: They stay separate, with or without their weights.
    KEEP_WEIGHTED = enum.auto()
    KEEP_UNWEIGHTED = enum.auto()

    @property
    def has_weights(self) -> bool:
        """Whether the weights of the input are read."""
        return self in (
            ParallelEdgePolicy.SUM,
            ParallelEdgePolicy.MIN,
            ParallelEdgePolicy.KEEP_WEIGHTED,
        )

    @property
    def is_merged(self) -> bool:
        return self not in (ParallelEdgePolicy.KEEP_WEIGHTED, ParallelEdgePolicy.KEEP_UNWEIGHTED)


class Vertices(NamedTuple):
    #: int64 (vertex_count,): an integer id itself, or a string id's rank among all sorted ids.
    numeric_ids: np.ndarray
    #: float64 (vertex_count,): the summed weight of the outgoing edges, or else their number.
    degrees: np.ndarray


class OutEdges(NamedTuple):
    """A shard's edges in CSR format. The rows are the shard's vertices, and then all hubs.

    A slot is a distinct target of these edges; the shard combines its messages in one per slot.
    """

    #: int64 (vertex_count + hub_count + 1,).
    offsets: np.ndarray
    #: uint32 (edge_count,): the slot of each edge's target.
    slots: np.ndarray
    #: (edge_count,), or empty if the graph is unweighted.
    weights: np.ndarray
    #: int64 (shard_count + 1,). Shard i owns the slots slot_offsets[i]:slot_offsets[i + 1].
    slot_offsets: np.ndarray
    #: uint32 (slot_count,): each slot's row on its owner, ascending within an owner.
    slot_rows: np.ndarray

    def compute_slot_addresses(self) -> np.ndarray:
        """Return the int64 address (slot_count,) of each slot, for `Engine.superstep`."""
        shard_count = len(self.slot_offsets) - 1
        owners = np.repeat(np.arange(shard_count), np.diff(self.slot_offsets))
        return self.slot_rows.astype(np.int64) * shard_count + owners


class InSlots(NamedTuple):
    """The slots that all shards have for the vertices of this shard."""

    #: int64 (shard_count + 1,). Shard i has the slots offsets[i]:offsets[i + 1].
    offsets: np.ndarray
    #: uint32 (slot_count,): the row of each slot's vertex.
    rows: np.ndarray


class Hubs(NamedTuple):
    """All hubs of the graph, sorted by shard and then by row."""

    #: int64 (hub_count,).
    shards: np.ndarray
    rows: np.ndarray
    vertices: Vertices

    def get_shard_slice(self, shard_index: int) -> slice:
        return slice(*self.shards.searchsorted([shard_index, shard_index + 1]))

    def get_shard_rows(self, shard_index: int) -> np.ndarray:
        return self.rows[self.get_shard_slice(shard_index)]


class Graph(NamedTuple):
    """The driver's description of a loaded graph."""

    vertex_count: int
    #: Directed edges, after mirroring and after merging parallel edges.
    edge_count: int
    max_edges_per_shard: int
    #: The edges that were read from the input.
    input_row_count: int
    hubs: Hubs
    #: What `id_ranks.rank_keys` returned, or None if ids are integers.
    rank_offsets: np.ndarray | None
    #: The numeric ids of the source vertices.
    source_ids: tuple[int, ...] = ()
