"""Read a graph and number its vertices densely in the order of their ids, without moving edges.

The minimum rank of a set of vertices then stands for its minimum id, and ids that are close in the
input, as in a web crawl or a road network, stay on one shard.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.engine.collectives.sorting import SortedRun
from lexweave.engine.driver import Engine
from lexweave.engine.plan import Step, step, writes
from lexweave.engine.shard import Shard
from lexweave.graphlib.algorithms.components import find_stars
from lexweave.graphlib.edge_input import (
    INPUT_EDGES,
    INPUT_IDS,
    GraphFiles,
    InputEdges,
    LoadConfig,
    read_graph_files,
)
from lexweave.graphlib.graph import KEYS
from lexweave.kernels.arrays import TEXT, compute_offsets, to_numpy

#: int64 (id_count,): the rank of each id that the shard read.
_RANKS = "ranked.ranks"
_SORTED_RUNS = "ranked.sorted_runs"


class RankedInput(NamedTuple):
    """The driver's description of the edges that the shards have read."""

    #: int64 (shard_count + 1,). `KEYS` on shard i has the ids of ranks starts[i]:starts[i + 1].
    starts: np.ndarray
    #: The edges that were read.
    row_count: int
    #: Whether each edge stands for both directions.
    is_undirected: bool
    #: The greatest weight, or None if the weights are not read.
    max_weight: float | None

    @property
    def vertex_count(self) -> int:
        return int(self.starts[-1])

    def create_edge_step(self, keeps_edges: bool = False) -> Step:
        """Return a step that yields `(sources, targets)` as ranks, and any weights, scaled to 1.

        Unless `keeps_edges`, it frees the edges, so no such step can follow.
        """
        return step(_yield_edges, self.max_weight, keeps_edges)

    def create_star_step(self) -> Step:
        """Return a step that frees the edges, and yields fewer with the same components."""
        return step(_yield_stars)


class _RankedRun(NamedTuple):
    keys: pa.Array
    #: int64 (request_count,): who read each key, as a superstep address, and its index in `keys`.
    addresses: np.ndarray
    key_indices: np.ndarray


def load_ranked_input(engine: Engine, files: GraphFiles, config: LoadConfig) -> RankedInput:
    """Read `files`, and store the sorted distinct ids as the shard array `KEYS`."""
    summary = read_graph_files(engine, files, config)
    key_counts = engine.sort_by_key(step(_yield_ids, summary.has_string_ids), step(_append_run))
    starts = compute_offsets(list(map(sum, key_counts)))
    max_weight = max(engine.run(step(_send_ranks, starts), step(_store_ranks)))
    return RankedInput(
        starts,
        summary.row_count,
        config.is_undirected,
        max_weight if config.policy.has_weights else None,
    )


@writes(INPUT_IDS)
def _yield_ids(shard: Shard, has_string_ids: bool) -> Iterator[tuple[pa.Array, np.ndarray]]:
    ids: pa.Array = shard.pop(INPUT_IDS).ids
    addresses = np.arange(len(ids)) * shard.shard_count + shard.index
    yield ids.cast(TEXT) if has_string_ids else ids, addresses


@writes(_SORTED_RUNS)
def _append_run(shard: Shard, run: SortedRun) -> int:
    is_first = np.ones(len(run.keys), bool)
    is_first[1:] = to_numpy(pc.not_equal(run.keys[1:], run.keys[:-1]))
    ranked_run = _RankedRun(run.keys.filter(is_first), run.columns[0], np.cumsum(is_first) - 1)
    shard[_SORTED_RUNS] = [*(shard.pop(_SORTED_RUNS) if run.pass_index else []), ranked_run]
    return len(ranked_run.keys)


@writes(_SORTED_RUNS, KEYS)
def _send_ranks(shard: Shard, starts: np.ndarray) -> None:
    runs: list[_RankedRun] = shard.pop(_SORTED_RUNS)
    shard[KEYS] = pa.concat_arrays([run.keys for run in runs])
    first_ranks = starts[shard.index] + compute_offsets([len(run.keys) for run in runs])
    ranks = [run.key_indices + first for run, first in zip(runs, first_ranks, strict=False)]
    rows, readers = np.divmod(np.concatenate([run.addresses for run in runs]), shard.shard_count)
    shard.send_to(readers, rows.astype(np.int32), np.concatenate(ranks))


@writes(_RANKS)
def _store_ranks(shard: Shard) -> float:
    """Return the greatest weight of this shard's edges."""
    rows, received_ranks = shard.inbox().columns()
    ranks = np.empty(len(rows), np.int64)
    ranks[rows] = received_ranks
    shard[_RANKS] = ranks
    return float(shard[INPUT_EDGES].weights.max(initial=0))


def _get_input_edges(shard: Shard, keeps_edges: bool) -> tuple[np.ndarray, InputEdges]:
    # `shard.pop` would copy the read-only endpoints to make them writable.
    ranks, edges = shard.values[_RANKS], shard.values[INPUT_EDGES]
    if not keeps_edges:
        shard.discard(_RANKS)
        shard.discard(INPUT_EDGES)
    return ranks, edges


@writes(_RANKS, INPUT_EDGES)
def _yield_edges(
    shard: Shard, max_weight: float | None, keeps_edges: bool
) -> Iterator[tuple[np.ndarray, ...]]:
    ranks, edges = _get_input_edges(shard, keeps_edges)
    # Scaled, so that any float64 weights and their sums fit in float32.
    weights = [] if max_weight is None else [edges.weights / (max_weight or 1.0)]
    yield ranks[edges.endpoints[0]], ranks[edges.endpoints[1]], *weights


@writes(_RANKS, INPUT_EDGES)
def _yield_stars(shard: Shard) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    ranks, edges = _get_input_edges(shard, keeps_edges=False)
    yield find_stars(ranks, edges.endpoints)
