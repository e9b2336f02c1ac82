"""Build a graph on the shards from files of edges. The driver receives only counts and hubs."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.graphlib import id_ranks
from lexweave.graphlib.edge_input import GraphFiles, LoadConfig, read_graph_files
from lexweave.graphlib.edge_partitioning import EdgePacking, build_out_edges, send_edges
from lexweave.graphlib.graph import (
    EDGES,
    IN_SLOTS,
    KEYS,
    VERTICES,
    Graph,
    Hubs,
    InSlots,
    OutEdges,
    Vertices,
)
from lexweave.graphlib.vertex_dictionary import assign_vertex_rows, locate_input_ids
from lexweave.io.paths import InputFile
from lexweave.io.splits import compute_shard_count
from lexweave.kernels.arrays import TEXT, to_numpy

#: Each shard sends a vertex a separate message, so fewer and larger shards mean less traffic.
_INPUT_BYTES_PER_SHARD = 1 << 26
_MAX_SHARDS = 1024
#: A hub has more than this fraction of an average shard's edges, and more than this degree.
_HUB_EDGE_FRACTION, _MIN_HUB_DEGREE = 1 / 16, 64
#: float64 (hub_count,): the part of each hub's degree that is stored on the shard.
_HUB_DEGREES = "loading.hub_degrees"


class _LoadedShard(NamedTuple):
    edge_count: int
    #: The numeric ids of the hubs that the shard owns.
    hub_ids: np.ndarray


def choose_shard_count(edge_files: list[InputFile]) -> int:
    """Return the default number of shards for a graph."""
    byte_count = sum(file.uncompressed_size for file in edge_files)
    return compute_shard_count(byte_count, _INPUT_BYTES_PER_SHARD, local_maximum=_MAX_SHARDS)


def load_graph(engine: Engine, files: GraphFiles, config: LoadConfig) -> Graph:
    """Store the shard arrays of `graphlib.graph`."""
    summary = read_graph_files(engine, files, config)
    edges_per_shard = summary.row_count * (1 + config.is_mirrored) / engine.shard_count
    hub_degree_threshold = max(_MIN_HUB_DEGREE, edges_per_shard * _HUB_EDGE_FRACTION)
    shard_vertices = assign_vertex_rows(engine, summary.has_string_ids, hub_degree_threshold)
    vertex_counts = [vertices.vertex_count for vertices in shard_vertices]
    hub_rows = [vertices.hub_rows for vertices in shard_vertices]
    hub_shards = np.repeat(np.arange(engine.shard_count), list(map(len, hub_rows)))
    hubs = Hubs(hub_shards, np.concatenate(hub_rows), Vertices(np.empty(0), np.empty(0)))

    packing = EdgePacking.from_sizes(max(vertex_counts), engine.shard_count)
    locate_input_ids(engine, packing.row_bits)
    rank_offsets = id_ranks.rank_keys(engine) if summary.has_string_ids else None
    shared_hubs = engine.share(hubs)
    shards: list[_LoadedShard] = engine.run(
        step(send_edges, shared_hubs, packing, config),
        step(build_out_edges, len(hub_shards), packing, config.policy),
        step(_store_vertices, shared_hubs),
    )

    hub_degrees = np.empty(0)
    if len(hub_shards):
        hub_degrees = engine.aggregate(_HUB_DEGREES, step(_get_partial_hub_degrees)).collect()
    hub_ids = np.concatenate([shard.hub_ids for shard in shards])
    hubs = hubs._replace(vertices=Vertices(hub_ids, hub_degrees))
    engine.defer(step(_store_hub_degrees, engine.share(hubs)))
    edge_counts = [shard.edge_count for shard in shards]
    return Graph(
        vertex_count=sum(vertex_counts),
        edge_count=sum(edge_counts),
        max_edges_per_shard=max(edge_counts),
        input_row_count=summary.row_count,
        hubs=hubs,
        rank_offsets=rank_offsets,
    )


@writes(IN_SLOTS, VERTICES, _HUB_DEGREES, id_ranks.RANKS)
def _store_vertices(shard: Shard, hubs: Hubs) -> _LoadedShard:
    """Store `VERTICES`, and as `IN_SLOTS` the rows that `build_out_edges` sent."""
    inbox = shard.inbox()
    shard[IN_SLOTS] = InSlots(inbox.compute_sender_offsets(), *inbox.columns())
    keys: pa.Array = shard[KEYS]
    edges: OutEdges = shard[EDGES]
    degrees = np.diff(edges.offsets).astype(np.float64)
    # The uint8 weights of `ParallelEdgePolicy.DIRECTIONS` do not count towards the degree.
    if edges.weights.dtype == np.float64 and len(edges.weights):
        has_edges = degrees > 0
        degrees[has_edges] = np.add.reduceat(edges.weights, edges.offsets[:-1][has_edges])
    numeric_ids = shard.pop(id_ranks.RANKS) if keys.type == TEXT else to_numpy(keys)
    shard[VERTICES] = Vertices(numeric_ids, degrees[: len(keys)])
    shard[_HUB_DEGREES] = degrees[len(keys) :].copy()
    return _LoadedShard(len(edges.slots), numeric_ids[hubs.get_shard_rows(shard.index)])


def _get_partial_hub_degrees(shard: Shard) -> np.ndarray:
    return shard[_HUB_DEGREES]


@writes(VERTICES, _HUB_DEGREES)
def _store_hub_degrees(shard: Shard, hubs: Hubs) -> None:
    owned_hubs = hubs.get_shard_slice(shard.index)
    vertices: Vertices = shard[VERTICES]
    vertices.degrees[hubs.rows[owned_hubs]] = hubs.vertices.degrees[owned_hubs]
    shard.discard(_HUB_DEGREES)
