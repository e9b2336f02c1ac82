"""PageRank across shards, as a vertex program: unweighted, weighted or personalized.

The rank of dangling vertices is redistributed by the teleport distribution.
"""

from lexweave.engine.combiners import SUM
from lexweave.engine.driver import Engine
from lexweave.graphlib.algorithms.pagerank.formulas import compute_next_rank
from lexweave.graphlib.graph import Graph
from lexweave.graphlib.pregel import RunStatus, run_program
from lexweave.graphlib.vertex import Context, Vertex, VertexProgram
from lexweave.kernels.jit import helper

#: Indices into `Context.totals`.
_DANGLING_MASS, _CHANGE = 0, 1
#: Indices into `Context.parameters`.
_DAMPING, _SOURCE_COUNT = 0, 1
_MAX_SUPERSTEPS = 1000


def compute_pagerank(
    engine: Engine, graph: Graph, damping: float, tolerance: float, iterations: int | None
) -> RunStatus:
    """Store the ranks in the shard array `VALUES`. If `graph` has sources, teleport only to them.

    Parameters
    ----------
    damping : the probability of following an edge
    tolerance : stop when the L1 norm of the change is at most this
    iterations : if not None, run exactly this many supersteps instead
    """
    program = VertexProgram(
        start=_get_teleport_probability,
        message=_compute_outflow,
        combine=SUM,
        update=_update_rank,
        tally=_tally_dangling_mass_and_change,
        always_active=True,
        parameters=(damping, len(graph.source_ids)),
    )
    if iterations is not None:
        return run_program(engine, graph, program, iterations, lambda totals: False)
    return run_program(
        engine, graph, program, _MAX_SUPERSTEPS, lambda totals: totals[_CHANGE] <= tolerance
    )


@helper
def _get_teleport_probability(vertex: Vertex, context: Context) -> float:
    if context.parameters[_SOURCE_COUNT]:
        return vertex.is_source / context.parameters[_SOURCE_COUNT]
    return 1 / context.n_vertices


def _compute_outflow(vertex: Vertex, weight: float) -> float:
    return vertex.value * weight / vertex.degree if vertex.degree else 0.0


def _update_rank(vertex: Vertex, inflow: float, context: Context) -> float:
    teleport = _get_teleport_probability(vertex, context)
    return compute_next_rank(
        inflow, context.totals[_DANGLING_MASS], teleport, context.parameters[_DAMPING]
    )


def _tally_dangling_mass_and_change(vertex: Vertex, old_rank: float) -> tuple[float, float]:
    return 0.0 if vertex.degree else vertex.value, abs(vertex.value - old_rank)
