"""Run graph algorithms and user-defined programs from Python.

Every function that takes `edges` returns a table with the columns `id` and `value`: a Spark
DataFrame if `edges` is a GraphFrame or a Spark DataFrame, and otherwise an Arrow table.

`edges` is a path, a table with `src`, `dst` and optionally `weight`, rows of `(source, target)` or
`(source, target, weight)`, a SciPy sparse matrix or a GraphFrame. `vertices` adds ids that have no
edge. `**options` are the other options of `lexweave.graph`, such as `shards`, `master` and `out`.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from lexweave.engine.driver import Engine
from lexweave.engine.runtimes import sessions
from lexweave.graphlib import runner
from lexweave.graphlib.options import EdgeOptions, GraphOptions, ProgramOptions
from lexweave.graphlib.vertex import VertexProgram
from lexweave.io import paths, results
from lexweave.job import spark_frames
from lexweave.job.context import Job, create_temporary_directory, open_transient_job
from lexweave.job.options import EngineOptions
from lexweave.job.parameter_names import python_entry_point, use_parameter_names

#: One vertex id, or several.
type _Sources = int | str | Sequence[int | str]


@contextlib.contextmanager
def connect(shards: int = 4, **options: Any) -> Iterator[Engine]:
    """Start an engine for user-defined steps. `options` are those that every job takes.

    >>> with graphlib.connect(shards=2) as engine:
    ...     engine.run(graphlib.step(lambda shard: shard.index))
    [0, 1]
    """
    with (
        use_parameter_names(options.values()),
        open_transient_job("program", EngineOptions.create({"shards": shards, **options})) as job,
    ):
        engine = job.start_engine(shards)
        engine.verifies_plans = True
        yield engine


@python_entry_point
def run(program: VertexProgram, edges: Any, vertices: Any = None, **options: Any) -> Any:
    """Run a vertex program on `edges`, and return a table of `id` and `value`.

    Parallel edges stay separate. With `MIN` or `MAX`, a value that is still the combiner's
    identity is null. `options` include `source`, `weighted`, `undirected` and `iterations`.

    `vertices` may give initial values: as a dict by id, or as a table with `id` and `value`.
    `value_columns` names other columns, such as one for each element of a vector.
    """

    def run_job(edge_options: ProgramOptions, job: Job) -> None:
        job.add_dependency(repr((program.code_key, program.parameters, program.identity)))
        runner.run_user_program(program, edge_options, job)

    edge_options = ProgramOptions.create({"edges": edges, "vertices": vertices, **options})
    return _compute_vertex_table(run_job, edge_options)


def pagerank(
    edges: Any,
    vertices: Any = None,
    *,
    undirected: bool = False,
    weighted: bool = False,
    source: _Sources | None = None,
    damping: float = GraphOptions.damping,
    tolerance: float = GraphOptions.tolerance,
    iterations: int | None = None,
    **options: Any,
) -> Any:
    """Return a table of each vertex's `id` and its PageRank as `value`. The ranks sum to 1.

    Parameters
    ----------
    weighted : use the weight column, and sum the weights of parallel edges
    source : teleport only to this vertex, or to these (personalized PageRank)
    damping : the probability of following an edge
    tolerance : stop when the L1 norm of the change is at most this
    iterations : run exactly this many supersteps instead
    """
    return _run_algorithm(
        "pagerank",
        edges,
        vertices,
        undirected=undirected,
        weighted=weighted,
        source=source,
        damping=damping,
        tolerance=tolerance,
        iterations=iterations,
        **options,
    )


def components(edges: Any, vertices: Any = None, **options: Any) -> Any:
    """Return a table of `id` and, as `value`, the minimum id of its weakly connected component."""
    return _run_algorithm("components", edges, vertices, **options)


def strong_components(edges: Any, vertices: Any = None, **options: Any) -> Any:
    """Return a table of `id` and, as `value`, the minimum id of its strong component."""
    return _run_algorithm("strong-components", edges, vertices, **options)


def bfs(
    edges: Any,
    vertices: Any = None,
    *,
    source: _Sources | None = None,
    undirected: bool = False,
    **options: Any,
) -> Any:
    """Return a table of `id` and, as `value`, the number of edges from the nearest `source`.

    The value of an unreachable vertex is null.
    """
    return _run_algorithm("bfs", edges, vertices, source=source, undirected=undirected, **options)


def sssp(
    edges: Any,
    vertices: Any = None,
    *,
    source: _Sources | None = None,
    undirected: bool = False,
    **options: Any,
) -> Any:
    """Return a table of `id` and, as `value`, the shortest distance from the nearest `source`.

    Without a weight column, every edge has length 1. The value of an unreachable vertex is null.
    """
    return _run_algorithm("sssp", edges, vertices, source=source, undirected=undirected, **options)


def communities(
    edges: Any, vertices: Any = None, *, iterations: int | None = None, **options: Any
) -> Any:
    """Return a table of `id` and, as `value`, the vertex id that labels its community.

    Label propagation runs for at most `iterations` supersteps, by default 10.
    """
    return _run_algorithm("communities", edges, vertices, iterations=iterations, **options)


def clustering(
    edges: Any, vertices: Any = None, *, undirected: bool = False, **options: Any
) -> Any:
    """Return a table of each vertex's `id` and its local clustering coefficient as `value`."""
    return _run_algorithm("clustering", edges, vertices, undirected=undirected, **options)


def leiden(
    edges: Any,
    vertices: Any = None,
    *,
    weighted: bool = False,
    resolution: float = GraphOptions.resolution,
    **options: Any,
) -> Any:
    """Return a table of `id` and, as `value`, the minimum id of its community. Each is connected.

    Edges are undirected. A higher `resolution` gives smaller communities. `lexweave.graph` also
    returns the hierarchy.
    """
    return _run_algorithm(
        "leiden", edges, vertices, weighted=weighted, resolution=resolution, **options
    )


def triangles(edges: Any, vertices: Any = None, **options: Any) -> Any:
    """Return a table of `id` and, as `value`, the number of its triangles. Edges are undirected."""
    return _run_algorithm("triangles", edges, vertices, **options)


def k_core(edges: Any, vertices: Any = None, **options: Any) -> Any:
    """Return a table of `id` and, as `value`, its core number. Edges are undirected."""
    return _run_algorithm("k-core", edges, vertices, **options)


@python_entry_point
def _run_algorithm(name: str, edges: Any, vertices: Any, **options: Any) -> Any:
    arguments = {"algorithm": name, "edges": edges, "vertices": vertices, **options}
    return _compute_vertex_table(runner.run_algorithm, GraphOptions.create(arguments))


def _compute_vertex_table(run_job: Callable[[Any, Job], None], options: EdgeOptions) -> Any:
    spark = sessions.get_frame_session(options.edges)
    with contextlib.ExitStack() as cleanup:
        output_directory = options.out
        if output_directory is None:
            temporary_directory = create_temporary_directory(options)
            cleanup.callback(temporary_directory.remove)
            output_directory = paths.join(temporary_directory.path, "result")
        with Job("graph", options, output_directory) as job:
            job.run(run_job)
            job.commit()
        if spark is None:
            return results.read_table(job.output_directory, "vertices")
        # The DataFrame is lazy, so its files must exist until the Spark application stops.
        cleanup.pop_all()
        table_path = paths.join(job.output_directory, "vertices.parquet")
        return spark.read.parquet(spark_frames.convert_to_spark_path(table_path))
