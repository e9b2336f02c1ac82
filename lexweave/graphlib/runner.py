"""Run a graph algorithm or a vertex program as a job: open, load, compute and write."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from lexweave.engine.combiners import SUM
from lexweave.errors import InputError
from lexweave.graphlib.adjacency import EdgeRules, build_adjacency
from lexweave.graphlib.algorithms import clustering, paths
from lexweave.graphlib.algorithms.communities import propagate_labels
from lexweave.graphlib.algorithms.components import compute_components
from lexweave.graphlib.algorithms.k_core import compute_core_numbers
from lexweave.graphlib.algorithms.leiden import find_communities
from lexweave.graphlib.algorithms.pagerank.distributed import compute_pagerank
from lexweave.graphlib.algorithms.strong_components import compute_strong_components
from lexweave.graphlib.formats.vertex_values import DEFAULT_VALUE_COLUMN, ValueColumns
from lexweave.graphlib.graph import Graph, ParallelEdgePolicy
from lexweave.graphlib.job_input import GraphInput, handle_empty_table
from lexweave.graphlib.job_output import record_status, write_levels, write_values
from lexweave.graphlib.options import GraphOptions, ProgramOptions
from lexweave.graphlib.pregel import VALUES, RunStatus, run_program
from lexweave.graphlib.program_errors import check_program
from lexweave.graphlib.ranked_loading import RankedInput
from lexweave.graphlib.vertex import VertexProgram
from lexweave.graphlib.vertex_attributes import VertexTable, load_initial_values
from lexweave.graphlib.vertex_ranges import move_vertex_rows
from lexweave.job.context import Job

_ADJACENCY = "graph.adjacency"


def run_algorithm(options: GraphOptions, job: Job) -> None:
    """Run `options.algorithm`, and write the table `vertices`."""
    run, value_type = _ALGORITHMS[options.algorithm]
    graph_input = GraphInput(job, options)
    empty_tables = {"vertices": {"id": None, "value": value_type}}
    if options.algorithm == "leiden":
        empty_tables["levels"] = {"id": None, "level": pa.int32(), "community": None}
    with handle_empty_table(graph_input, empty_tables):
        run(graph_input, options)


def run_user_program(program: VertexProgram, options: ProgramOptions, job: Job) -> None:
    """Run `program`, and write the table `vertices`."""
    check_program(program)
    graph_input = GraphInput(job, options, options.value_columns or (DEFAULT_VALUE_COLUMN,))
    value_type = pa.from_numpy_dtype(program.dtype)
    value_type = pa.list_(value_type) if program.width else value_type
    columns = {"id": None, "value": None if program.values_are_ids else value_type}
    # No way of merging parallel edges is correct for every message function.
    policy = ParallelEdgePolicy.KEEP_UNWEIGHTED
    if options.weighted:
        policy = ParallelEdgePolicy.KEEP_WEIGHTED
    vertex_table = _find_vertex_table(graph_input, options, program)
    with handle_empty_table(graph_input, {"vertices": columns}):
        graph = graph_input.load_graph(policy)
        if vertex_table:
            with job.time_stage("load"):
                load_initial_values(job.engine, vertex_table, program.identity)
        _run_vertex_program(job, graph, program, options.iterations)


def _find_vertex_table(
    graph_input: GraphInput, options: ProgramOptions, program: VertexProgram
) -> VertexTable | None:
    """Return the files with initial values, or None if the vertices have only ids."""
    files, reader, names = graph_input.files.vertex_files, graph_input.reader, options.value_columns
    if not names and any(reader.has_vertex_column(file, DEFAULT_VALUE_COLUMN) for file in files):
        names = (DEFAULT_VALUE_COLUMN,)
    if names and files:
        columns = ValueColumns(names, program.value_shape, np.dtype(program.dtype).str)
        return VertexTable(files, reader, columns)
    if names or program.needs_initial_values:
        raise InputError(
            "there are no initial values. Pass vertices as a dict, or as a table with the columns "
            "id and value; or give the program a start function."
        )
    return None


def _run_vertex_program(
    job: Job, graph: Graph, program: VertexProgram, max_supersteps: int | None
) -> None:
    with job.time_stage("supersteps"):
        status = run_program(job.engine, graph, program, max_supersteps)
    # The identity of MIN or MAX means that no message arrived, but that of SUM is a valid value.
    has_nulls = program.combine is not SUM and not program.values_are_ids
    record_status(job, status)
    rank_offsets = graph.rank_offsets if program.values_are_ids else None
    write_values(job, rank_offsets, null_value=program.identity if has_nulls else None)


def _run_bfs(graph_input: GraphInput, options: GraphOptions) -> None:
    graph = graph_input.load_graph(ParallelEdgePolicy.UNWEIGHTED)
    _run_vertex_program(graph_input.job, graph, paths.BFS, options.iterations)


def _run_shortest_paths(graph_input: GraphInput, options: GraphOptions) -> None:
    job, graph = graph_input.job, graph_input.load_graph(ParallelEdgePolicy.MIN)
    if not job.details["has_weights"]:
        job.progress.warn("The edges have no weights, so each counts as 1.")
    _run_vertex_program(job, graph, paths.SHORTEST_PATHS, options.iterations)


def _run_pagerank(graph_input: GraphInput, options: GraphOptions) -> None:
    job, graph = graph_input.job, graph_input.load_graph(graph_input.choose_weight_policy())
    graph_input.warn_if_weights_are_unused()
    with job.time_stage("supersteps"):
        status = compute_pagerank(
            job.engine, graph, options.damping, options.tolerance, options.iterations
        )
    record_status(job, status)
    write_values(job)


def _run_label_propagation(graph_input: GraphInput, options: GraphOptions) -> None:
    job, graph = graph_input.job, graph_input.load_graph(ParallelEdgePolicy.DIRECTIONS)
    with job.time_stage("supersteps"):
        status = propagate_labels(job.engine, graph, options.iterations)
    record_status(job, status)
    write_values(job, graph.rank_offsets)


def _run_triangle_counting(graph_input: GraphInput, options: GraphOptions) -> None:
    job, is_count = graph_input.job, options.algorithm == "triangles"
    graph = graph_input.load_graph(ParallelEdgePolicy.DIRECTIONS, ignores_direction=is_count)
    compute = clustering.count_triangles if is_count else clustering.compute_clustering_coefficients
    with job.time_stage("supersteps"):
        job.counts["stripes"] = compute(job.engine, graph)
    record_status(job, RunStatus(superstep_count=1, converged=True))
    write_values(job)


def _run_components(graph_input: GraphInput, options: GraphOptions) -> None:
    job = graph_input.job
    if options.iterations is not None:
        graph = graph_input.load_graph(ParallelEdgePolicy.UNWEIGHTED, ignores_direction=True)
        _run_vertex_program(job, graph, paths.COMPONENTS, options.iterations)
        return
    ranked = graph_input.load_ranked_input()
    with job.time_stage("supersteps"):
        edges = ranked.create_star_step()
        superstep_count = compute_components(job.engine, edges, ranked.starts, VALUES)
    _write_vertex_labels(job, ranked, superstep_count)


def _run_strong_components(graph_input: GraphInput, options: GraphOptions) -> None:
    job, ranked = graph_input.job, graph_input.load_ranked_input()
    with job.time_stage("supersteps"):
        if ranked.is_undirected:
            compute, edges = compute_components, ranked.create_star_step()
        else:
            compute, edges = compute_strong_components, ranked.create_edge_step()
        superstep_count = compute(job.engine, edges, ranked.starts, VALUES)
    _write_vertex_labels(job, ranked, superstep_count)


def _run_k_core(graph_input: GraphInput, options: GraphOptions) -> None:
    job, ranked = graph_input.job, graph_input.load_ranked_input()
    engine, rules = job.engine, EdgeRules(is_mirrored=True, keeps_loops=False)
    with job.time_stage("load"):
        edges = ranked.create_edge_step()
        graph = build_adjacency(engine, _ADJACENCY, edges, ranked.vertex_count, rules)
    with job.time_stage("supersteps"):
        superstep_count = compute_core_numbers(engine, graph, VALUES)
    move_vertex_rows(engine, VALUES, graph.starts, ranked.starts)
    job.counts["edges"] = graph.edge_count
    record_status(job, RunStatus(superstep_count, converged=True))
    write_values(job)


def _run_leiden(graph_input: GraphInput, options: GraphOptions) -> None:
    job, ranked = graph_input.job, graph_input.load_ranked_input()
    graph_input.warn_if_weights_are_unused()
    with job.time_stage("supersteps"):
        summary = find_communities(
            job.engine,
            ranked.create_edge_step(),
            ranked.starts,
            VALUES,
            options.resolution,
            is_weighted=options.weighted,
            iteration_count=options.iterations,
            keeps_levels=True,
        )
    job.details["modularity"] = summary.modularity
    job.counts |= {
        "edges": summary.edge_count,
        "communities": summary.community_count,
        "levels": len(summary.level_names),
    }
    job.progress.log(
        f"{summary.community_count:,} communities, modularity {summary.modularity:.4f}"
    )
    _write_vertex_labels(job, ranked, summary.superstep_count)
    write_levels(job, summary.level_names, ranked.starts)


def _write_vertex_labels(job: Job, ranked: RankedInput, superstep_count: int) -> None:
    record_status(job, RunStatus(superstep_count, converged=True))
    write_values(job, ranked.starts, has_ranked_keys=True)


#: For each algorithm: its function, and the type of its values, which is None if they are ids.
_ALGORITHMS: dict[str, tuple[Callable[[GraphInput, GraphOptions], None], Any]] = {
    "pagerank": (_run_pagerank, pa.float64()),
    "components": (_run_components, None),
    "strong-components": (_run_strong_components, None),
    "bfs": (_run_bfs, pa.int64()),
    "sssp": (_run_shortest_paths, pa.float64()),
    "communities": (_run_label_propagation, None),
    "leiden": (_run_leiden, None),
    "clustering": (_run_triangle_counting, pa.float64()),
    "triangles": (_run_triangle_counting, pa.int64()),
    "k-core": (_run_k_core, pa.int64()),
}
