"""Vertex programs that propagate a minimum: hop counts, distances and component ids."""

from typing import Any

import numpy as np

from lexweave.engine.combiners import MIN
from lexweave.graphlib.vertex import Context, Vertex, VertexProgram

_UNREACHED = np.iinfo(np.int64).max


def _keep_minimum(vertex: Vertex, message: Any, context: Context) -> Any:
    return min(vertex.value, message)


BFS = VertexProgram(
    start=lambda vertex, context: 0 if vertex.is_source else _UNREACHED,
    message=lambda vertex, weight: vertex.value + 1,
    combine=MIN,
    update=_keep_minimum,
    dtype=np.int64,
)

SHORTEST_PATHS = VertexProgram(
    start=lambda vertex, context: 0.0 if vertex.is_source else np.inf,
    message=lambda vertex, weight: vertex.value + weight,
    combine=MIN,
    update=_keep_minimum,
)

#: On mirrored edges, gives each vertex after n supersteps the minimum id within n edges of it.
COMPONENTS = VertexProgram(
    start=lambda vertex, context: vertex.id,
    message=lambda vertex, weight: vertex.value,
    combine=MIN,
    update=_keep_minimum,
    dtype=np.int64,
    values_are_ids=True,
)
