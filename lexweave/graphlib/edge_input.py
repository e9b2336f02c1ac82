"""The first stage of loading a graph: each shard reads and dictionary-encodes its input splits."""

import functools
from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.errors import InputError
from lexweave.graphlib.formats.edge_files import EdgeBatch, EdgeReader
from lexweave.graphlib.graph import ParallelEdgePolicy
from lexweave.io import rejects
from lexweave.io.paths import InputFile
from lexweave.io.splits import InputSplit, compute_splits
from lexweave.kernels.arrays import TEXT, to_numpy
from lexweave.kernels.hashing import intern_keys, intern_sorted_keys
from lexweave.kernels.jit import kernel

#: The shard arrays that `read_graph_files` stores: `InputIds` and `InputEdges`.
INPUT_IDS, INPUT_EDGES = "loading.input_ids", "loading.input_edges"


class EmptyGraphError(InputError):
    """The input has neither an edge nor a vertex."""


class GraphFiles(NamedTuple):
    edge_files: list[InputFile]
    #: Files of further ids, which need not have an edge.
    vertex_files: list[InputFile]


class LoadConfig(NamedTuple):
    reader: EdgeReader
    policy: ParallelEdgePolicy
    #: Whether the input declares each edge in both directions.
    is_undirected: bool
    #: Whether the first file of edges has a weight column.
    input_has_weights: bool
    #: Whether the algorithm would use weights, but runs unweighted since the first file has none.
    forbids_weights: bool
    #: Whether each edge leads from its target to its source.
    is_reversed: bool = False

    @property
    def is_mirrored(self) -> bool:
        """Whether each input edge is also stored in reverse."""
        return self.is_undirected or self.policy is ParallelEdgePolicy.DIRECTIONS


class InputIds(NamedTuple):
    #: int64 or large strings (id_count,): the distinct ids that this shard read.
    ids: pa.Array
    #: int64 (id_count,): each id's outgoing edges on this shard, including mirrored ones.
    out_degrees: np.ndarray


class InputEdges(NamedTuple):
    #: int32 (2, edge_count): the sources and the targets, as indices into `InputIds.ids`.
    endpoints: np.ndarray
    #: float64 (edge_count,), or empty if the weights are not read.
    weights: np.ndarray


class InputSummary(NamedTuple):
    row_count: int
    has_string_ids: bool


class _MatrixSplit(NamedTuple):
    """One split of a Matrix Market file."""

    file_name: str
    #: The entries of the whole file, according to its header.
    declared_entry_count: int
    row_count: int


class _ShardSummary(NamedTuple):
    row_count: int
    id_count: int
    has_string_ids: bool
    matrix_splits: list[_MatrixSplit]


def create_load_config(
    files: GraphFiles,
    reader: EdgeReader,
    policy: ParallelEdgePolicy,
    is_undirected: bool,
    requires_weights: bool,
) -> LoadConfig:
    """Decide from the formats of `files` how to load them.

    A graph of only symmetric matrices is undirected. Unless `requires_weights`, the policy `MIN`
    becomes `UNWEIGHTED` if the first file has no weights.
    """
    edge_formats = filter(None, map(reader.detect_format, files.edge_files))
    first_format = next(edge_formats, None)
    if first_format is None and not files.vertex_files:
        raise EmptyGraphError(f"{files.edge_files[0]}: contains no edges.")
    has_weights = bool(first_format and first_format.has_weights)
    forbids_weights = policy is ParallelEdgePolicy.MIN and not (has_weights or requires_weights)
    if forbids_weights:
        policy = ParallelEdgePolicy.UNWEIGHTED
    if not is_undirected and first_format and first_format.is_symmetric:
        is_undirected = all(edge_format.is_symmetric for edge_format in edge_formats)
    return LoadConfig(reader, policy, is_undirected, has_weights, forbids_weights)


def read_graph_files(engine: Engine, files: GraphFiles, config: LoadConfig) -> InputSummary:
    """Read `files` into the shard arrays `INPUT_IDS` and `INPUT_EDGES`."""
    edge_splits = compute_splits(files.edge_files, engine.shard_count, config.reader.can_split)
    vertex_splits = compute_splits(files.vertex_files, engine.shard_count, config.reader.can_split)
    summaries: list[_ShardSummary] = engine.run(
        step(_read_splits, engine.share(edge_splits), engine.share(vertex_splits), config)
    )
    if not any(summary.id_count for summary in summaries):
        raise EmptyGraphError(f"{files.edge_files[0]}: contains no edges.")
    _check_entry_counts([split for summary in summaries for split in summary.matrix_splits])
    return InputSummary(
        row_count=sum(summary.row_count for summary in summaries),
        has_string_ids=any(summary.has_string_ids for summary in summaries),
    )


def _check_entry_counts(splits: list[_MatrixSplit]) -> None:
    """Raise if a Matrix Market file does not have the number of entries that it declares."""
    row_counts: Counter[tuple[str, int]] = Counter()
    for split in splits:
        row_counts[split.file_name, split.declared_entry_count] += split.row_count
    for (file_name, entry_count), row_count in row_counts.items():
        if not rejects.matches_declared_count(entry_count, row_count):
            raise InputError(f"{file_name}: declares {entry_count} entries, but has {row_count}.")


@writes(INPUT_IDS, INPUT_EDGES)
def _read_splits(
    shard: Shard,
    edge_splits: list[list[InputSplit]],
    vertex_splits: list[list[InputSplit]],
    config: LoadConfig,
) -> _ShardSummary:
    batches: list[EdgeBatch] = []
    declared_ids = [pa.array([], pa.int64())]
    matrix_splits = []
    for split in edge_splits[shard.index]:
        detect_format = functools.partial(config.reader.detect_format, split.file)
        edge_format = shard.compute_once(split.file, detect_format)
        if edge_format is None:
            continue
        if edge_format.has_weights and config.forbids_weights:
            raise InputError(
                f"{split.file}: has a weight column, but the first file of edges has none. "
                "Give weights in every file or in none."
            )
        row_count = 0
        for edges in config.reader.read_edges(split, config.policy.has_weights, edge_format):
            if config.is_reversed:
                edges = EdgeBatch(edges.targets, edges.sources, edges.weights)
            batches.append(edges)
            if edge_format.is_symmetric and not config.is_undirected:
                batches.append(_reverse_edges(edges))
            row_count += len(edges.sources)
            shard.record_progress(rows_read=len(edges.sources))
        if matrix := edge_format.matrix:
            declared_ids.append(_list_declared_ids(split, matrix.vertex_count))
            matrix_splits.append(_MatrixSplit(str(split.file), matrix.entry_count, row_count))
    for split in vertex_splits[shard.index]:
        declared_ids += config.reader.read_vertices(split)

    ids, edges_read = _encode_edges(batches, declared_ids)
    out_degrees = np.zeros(len(ids), np.int64)
    sources = edges_read.endpoints.reshape(-1) if config.is_mirrored else edges_read.endpoints[0]
    _count_occurrences(sources, out_degrees)
    shard[INPUT_IDS] = InputIds(ids, out_degrees)
    shard[INPUT_EDGES] = edges_read
    return _ShardSummary(edges_read.endpoints.shape[1], len(ids), ids.type == TEXT, matrix_splits)


def _reverse_edges(edges: EdgeBatch) -> EdgeBatch:
    """Return the reverse of each edge that is not a self-loop."""
    reversed_edges = EdgeBatch(edges.targets, edges.sources, edges.weights)
    return reversed_edges.filter(to_numpy(pc.not_equal(edges.sources, edges.targets)))


def _list_declared_ids(split: InputSplit, vertex_count: int) -> pa.Array:
    """Return this split's part of the ids 1..vertex_count, which exist even without edges."""
    start = split.start * vertex_count // split.file.size
    stop = split.stop * vertex_count // split.file.size
    return pa.array(np.arange(start + 1, stop + 1))


def _encode_edges(
    batches: list[EdgeBatch], declared_ids: list[pa.Array]
) -> tuple[pa.Array, InputEdges]:
    """Return the distinct ids, as strings if any is a string, and the edges as indices."""
    edge_count = sum(len(edges.sources) for edges in batches)
    chunks = [edges.sources for edges in batches] + [edges.targets for edges in batches]
    chunks += declared_ids
    if any(chunk.type == TEXT for chunk in chunks):
        ids, id_indices = intern_keys(pa.chunked_array([chunk.cast(TEXT) for chunk in chunks]))
    else:
        ids, id_indices = intern_sorted_keys(pa.chunked_array(chunks))
    endpoints = id_indices[: 2 * edge_count].reshape(2, edge_count)
    weights = [edges.weights for edges in batches if edges.weights is not None]
    return ids, InputEdges(endpoints, np.concatenate([np.empty(0), *weights]))


@kernel
def _count_occurrences(indices: np.ndarray, counts: np.ndarray) -> None:
    """Add `np.bincount(indices)` to int64 `counts`, without widening the int32 `indices`."""
    for index in indices:
        counts[index] += 1
