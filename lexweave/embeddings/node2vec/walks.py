"""Random walks as supersteps, written as a stream of vertex ids that skip-gram reads.

A walker moves to the shard of its vertex, and reports each visit to the shard that assembles its
walk. Walks run in batches that fit the memory budget.
"""

from typing import NamedTuple

import numpy as np

from lexweave.corpus.token_stream import STARTS_LINE, WORD_BITS, TokenStream
from lexweave.embeddings.node2vec import walk_kernel
from lexweave.embeddings.node2vec.walk_kernel import NO_VERTEX, TOKEN, WALKER_WIDTH, WalkEdges
from lexweave.engine.aggregators import compute_slice_offsets
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.engine.storage import Spill, open_spill_writer
from lexweave.graphlib.adjacency import Adjacency, RangeGraph
from lexweave.graphlib.dense_ids import intern_integers
from lexweave.graphlib.vertex_ranges import list_owned_ids, receive_range_rows, send_to_range_owners
from lexweave.kernels.arrays import (
    compute_group_offsets,
    compute_offsets,
    expand_row_indices,
    freeze_arrays,
)

_EDGES, _WALKERS, _VISIT_COUNTS = "walks.edges", "walks.walkers", "walks.visit_counts"
#: int32 (walk_count, walk_length): the batch's walks that the shard assembles, or NO_VERTEX.
_PATHS = "walks.paths"
_VISIT_CHANNEL = "visits"
#: A visit as a message, and in its path.
_BYTES_PER_TOKEN = 16


class WalkConfig(NamedTuple):
    walks_per_vertex: int
    #: The vertices in a walk. It is shorter if it reaches a vertex with no outgoing edge.
    walk_length: int
    #: node2vec's return and in-out parameters. With both 1, the walks are DeepWalk's.
    p: float = 1.0
    q: float = 1.0


class Walks(NamedTuple):
    #: Each walk is a line of vertex ids.
    stream: TokenStream
    #: int64 (vertex_count,): the occurrences of each vertex.
    counts: np.ndarray
    superstep_count: int


class _Batch(NamedTuple):
    """Each shard assembles its walks first_walk : first_walk + walk_count."""

    first_walk: int
    walk_count: int
    stream_key: int


def generate_walks(engine: Engine, graph: RangeGraph, config: WalkConfig) -> Walks:
    """Walk from each vertex of `graph` that has an outgoing edge of positive weight."""
    walks_per_shard = -(-graph.vertex_count // engine.shard_count) * config.walks_per_vertex
    # A graph on fewer shards concentrates the walkers on them.
    active_fraction = np.count_nonzero(np.diff(graph.starts)) / engine.shard_count
    capacity = engine.message_capacity_bytes * active_fraction / _BYTES_PER_TOKEN
    batch_size = min(max(1, int(capacity / config.walk_length)), walks_per_shard)
    engine.defer(step(_store_edges, graph))
    spills_by_batch: list[list[Spill]] = []
    superstep_count = 0
    for first_walk in engine.progress.track(range(0, walks_per_shard, batch_size), "walks"):
        batch = _Batch(
            first_walk, batch_size, int(engine.rng("walks", first_walk).integers(1 << 62))
        )
        engine.defer(step(_start_walks, graph, config, batch), step(_store_walkers))
        advance = step(_advance_walkers, graph, config, batch)
        superstep_count += 1
        while any(engine.run(advance, step(_receive_visits))):
            superstep_count += 1
        write = step(_write_paths, graph, engine.spill_directory)
        spills_by_batch.append(engine.run(write, step(_add_visit_counts, graph)))
    counts = np.concatenate(engine.run(step(_pop_visit_counts)))
    engine.drop(_EDGES, _WALKERS)
    parts = [spill for spills in zip(*spills_by_batch, strict=True) for spill in spills]
    starts = compute_offsets([spill.length for spill in parts])
    return Walks(TokenStream(parts, starts, np.zeros(len(parts), bool)), counts, superstep_count)


@writes(_EDGES, _VISIT_COUNTS)
def _store_edges(shard: Shard, graph: RangeGraph) -> None:
    adjacency: Adjacency = shard[graph.name]
    vertex_count = len(adjacency.offsets) - 1
    is_positive = adjacency.weights > 0
    keys = expand_row_indices(adjacency.offsets) << 32 | adjacency.slot_ids[adjacency.slots]
    keys, weights = keys[is_positive], adjacency.weights[is_positive]
    offsets = compute_group_offsets(keys >> 32, vertex_count)
    cumulative_weights = np.empty(0)
    if (weights != 1).any():
        cumulative_weights = weights[np.argsort(keys)].astype(np.float64)
        walk_kernel.accumulate_weights(offsets, cumulative_weights)
    keys.sort()
    shard[_EDGES] = WalkEdges(offsets, keys.astype(np.int32), cumulative_weights)
    shard[_VISIT_COUNTS] = np.zeros(vertex_count, np.int64)


@writes(_PATHS)
def _start_walks(shard: Shard, graph: RangeGraph, config: WalkConfig, batch: _Batch) -> None:
    """A shard's walks are passes over its slice of the vertices, each in a random order."""
    ids = list_owned_ids(shard, compute_slice_offsets(graph.vertex_count, shard.shard_count))
    stop_walk = min(batch.first_walk + batch.walk_count, len(ids) * config.walks_per_vertex)
    first_vertices = ids[:0]
    if stop_walk > batch.first_walk:
        passes = range(batch.first_walk // len(ids), -(-stop_walk // len(ids)))
        orders = np.concatenate([shard.rng("order", index).permutation(ids) for index in passes])
        first_vertices = orders[batch.first_walk % len(ids) :][: stop_walk - batch.first_walk]
    paths = np.full((batch.walk_count, config.walk_length), NO_VERTEX, np.int32)
    paths[: len(first_vertices), 0] = first_vertices
    shard[_PATHS] = paths

    walkers = np.full((len(first_vertices), WALKER_WIDTH), NO_VERTEX)
    walkers[:, TOKEN] = shard.index * paths.size + np.arange(len(walkers)) * config.walk_length
    walkers[:, walk_kernel.CURRENT] = first_vertices
    walkers[:, walk_kernel.TRIAL] = 0
    shard.send_to(graph.starts.searchsorted(first_vertices, "right") - 1, walkers)


@writes(_WALKERS)
def _store_walkers(shard: Shard) -> int:
    [walkers] = shard.inbox().columns()
    shard[_WALKERS] = walkers
    return len(walkers)


@writes(_WALKERS)
def _advance_walkers(shard: Shard, graph: RangeGraph, config: WalkConfig, batch: _Batch) -> None:
    walkers: np.ndarray = shard.pop(_WALKERS)
    destinations = np.empty(len(walkers), np.int64)
    capacity = len(walkers) * config.walk_length
    tokens, vertices = np.empty(capacity, np.int64), np.empty(capacity, np.int32)
    visit_count = walk_kernel.advance_walkers(
        *freeze_arrays((*shard[_EDGES], graph.starts)),
        shard.index,
        config.walk_length,
        float(config.p),
        float(config.q),
        batch.stream_key,
        walkers,
        destinations,
        tokens,
        vertices,
    )
    shard.record_progress(work=visit_count)
    is_running = destinations != walk_kernel.FINISHED
    shard.send_to(destinations[is_running], walkers.compress(is_running, axis=0))
    tokens, vertices = tokens[:visit_count], vertices[:visit_count]
    assemblers = tokens // (batch.walk_count * config.walk_length)
    shard.send_to(assemblers, tokens, vertices, channel=_VISIT_CHANNEL)


@writes(_WALKERS, _PATHS)
def _receive_visits(shard: Shard) -> int:
    """Return the number of walkers that are now on this shard."""
    tokens, vertices = shard.inbox(_VISIT_CHANNEL).columns()
    paths: np.ndarray = shard[_PATHS]
    paths.reshape(-1)[tokens - shard.index * paths.size] = vertices
    return _store_walkers(shard)


@writes(_PATHS)
def _write_paths(shard: Shard, graph: RangeGraph, directory: str) -> None:
    """Replace the paths by their spill, and send each vertex's owner its count."""
    paths: np.ndarray = shard.pop(_PATHS)
    paths = paths.compress(paths[:, 1] != NO_VERTEX, axis=0)
    is_visited = paths != NO_VERTEX
    paths[:, 0] |= STARTS_LINE
    tokens = paths[is_visited]
    with open_spill_writer(directory, np.int32) as writer:
        writer.append(tokens)
    shard[_PATHS] = writer.spill
    ids, indices = intern_integers((tokens & WORD_BITS).astype(np.int64))
    send_to_range_owners(shard, graph.starts, ids, np.bincount(indices, minlength=len(ids)))


@writes(_PATHS, _VISIT_COUNTS)
def _add_visit_counts(shard: Shard, graph: RangeGraph) -> Spill:
    """Return the spill that `_write_paths` stored."""
    route, [counts] = receive_range_rows(shard, graph.starts)
    np.add.at(shard[_VISIT_COUNTS], route.indices, counts)
    return shard.pop(_PATHS)


@writes(_VISIT_COUNTS)
def _pop_visit_counts(shard: Shard) -> np.ndarray:
    return shard.pop(_VISIT_COUNTS)
