"""Open a job's edges and vertices, start its engine, and load them."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from lexweave.engine.plan import step
from lexweave.engine.runtimes.sessions import is_graph_frame
from lexweave.engine.shard import Shard
from lexweave.graphlib.edge_input import (
    EmptyGraphError,
    GraphFiles,
    LoadConfig,
    create_load_config,
)
from lexweave.graphlib.formats.edge_files import COLUMN_NAMES, EdgeReader
from lexweave.graphlib.formats.python_edges import convert_edges_to_table, convert_vertices_to_table
from lexweave.graphlib.graph import Graph, ParallelEdgePolicy
from lexweave.graphlib.loading import choose_shard_count, load_graph
from lexweave.graphlib.options import EdgeOptions
from lexweave.graphlib.ranked_loading import RankedInput, load_ranked_input
from lexweave.graphlib.vertex_attributes import find_source_ids
from lexweave.io import paths
from lexweave.io.results import write_part
from lexweave.job.context import Job
from lexweave.kernels.arrays import TEXT, is_text


class GraphInput:
    """The files of `options.edges` and `options.vertices`. In-memory data is staged.

    `value_columns` are further columns of the vertex table to stage.
    """

    def __init__(self, job: Job, options: EdgeOptions, value_columns: Sequence[str] = ()) -> None:
        self.job, self._options = job, options
        self.reader = EdgeReader(options.encoding, options.header)
        edges, vertices = options.edges, options.vertices
        if is_graph_frame(edges):
            edges, vertices = edges.edges, edges.vertices
        edge_files = job.open_inputs(edges, COLUMN_NAMES, convert_edges_to_table)
        vertex_files = []
        if vertices is not None:
            columns = (*COLUMN_NAMES, *value_columns)
            vertex_files = job.open_inputs(vertices, columns, convert_vertices_to_table)
        self.files = GraphFiles(edge_files, vertex_files)
        self.default_shard_count = choose_shard_count(edge_files)

    def choose_weight_policy(self) -> ParallelEdgePolicy:
        """With `--weighted` parallel edges are summed; otherwise they count once."""
        return ParallelEdgePolicy.SUM if self._options.weighted else ParallelEdgePolicy.UNWEIGHTED

    def warn_if_weights_are_unused(self) -> None:
        if self.job.details["has_weights"] and not self._options.weighted:
            self.job.progress.warn("The weight column was not used. Pass --weighted to use it.")

    def load_graph(self, policy: ParallelEdgePolicy, ignores_direction: bool = False) -> Graph:
        """Load the graph for vertex programs, and record its size in the manifest."""
        job, config = self.job, self._start_engine(policy, ignores_direction)
        with job.time_stage("load"):
            graph = load_graph(job.engine, self.files, config)
            source_ids = find_source_ids(job.engine, self._options.source, self.files.edge_files[0])
        job.counts |= {
            "vertices": graph.vertex_count,
            "edges": graph.edge_count,
            "edge_rows": graph.input_row_count,
            "hubs": len(graph.hubs.rows),
        }
        return graph._replace(source_ids=source_ids)

    def load_ranked_input(self) -> RankedInput:
        """Read the edges for an algorithm on dense ids, and record their size in the manifest."""
        job, config = self.job, self._start_engine(self.choose_weight_policy())
        with job.time_stage("load"):
            ranked = load_ranked_input(job.engine, self.files, config)
        row_count = ranked.row_count
        job.counts |= {"vertices": ranked.vertex_count, "edges": row_count, "edge_rows": row_count}
        return ranked

    def _start_engine(
        self, policy: ParallelEdgePolicy, ignores_direction: bool = False
    ) -> LoadConfig:
        options = self._options
        config = create_load_config(
            self.files,
            self.reader,
            policy,
            is_undirected=options.undirected or ignores_direction,
            requires_weights=options.weighted,
        )
        self.job.details["has_weights"] = config.input_has_weights
        self.job.start_engine(self.default_shard_count)
        return config._replace(is_reversed=options.reverse)


@contextlib.contextmanager
def handle_empty_table(
    graph_input: GraphInput, tables: Mapping[str, Mapping[str, Any]]
) -> Iterator[None]:
    """If the edges are a table in memory or a DataFrame with no rows, write empty `tables`.

    `tables` has the Arrow type of each column, or None for that of the ids. An empty file stays an
    error, since it is more often a mistake.
    """
    try:
        yield
    except EmptyGraphError:
        job, file = graph_input.job, graph_input.files.edge_files[0]
        if file.origin == "path":
            raise
        with paths.open_random_access(file.path) as stream:
            id_type = TEXT if is_text(pq.read_schema(stream).types[0]) else pa.int64()
        if not hasattr(job, "engine"):
            job.start_engine(1)
        job.counts |= {"vertices": 0, "edges": 0}
        for name, types in tables.items():
            columns = {column: pa.array([], types[column] or id_type) for column in types}
            job.engine.run(step(_write_columns, job.create_table_directory(name), columns))


def _write_columns(shard: Shard, directory: str, columns: dict[str, pa.Array]) -> None:
    write_part(directory, shard.index, columns)
