"""Graph algorithms, and the interface for user-defined vertex programs and supersteps."""

import importlib
from typing import TYPE_CHECKING, Any

_NAMES_BY_MODULE = {
    "engine.aggregators": "Aggregate",
    "engine.combiners": "MAX MIN SUM",
    "engine.driver": "Engine",
    "engine.plan": "Rotation step writes",
    "engine.shard": "Shard",
    "engine.supersteps": "in_stripe",
    "graphlib.api": (
        "bfs clustering communities components connect k_core leiden pagerank run sssp "
        "strong_components triangles"
    ),
    "graphlib.frames": "to_graphframe",
    "graphlib.vertex": "VertexProgram",
}
__all__ = [
    "MAX",
    "MIN",
    "SUM",
    "Aggregate",
    "Engine",
    "Rotation",
    "Shard",
    "VertexProgram",
    "bfs",
    "clustering",
    "communities",
    "components",
    "connect",
    "in_stripe",
    "k_core",
    "leiden",
    "pagerank",
    "run",
    "sssp",
    "step",
    "strong_components",
    "to_graphframe",
    "triangles",
    "writes",
]

if TYPE_CHECKING:
    from lexweave.engine.aggregators import Aggregate
    from lexweave.engine.combiners import MAX, MIN, SUM
    from lexweave.engine.driver import Engine
    from lexweave.engine.plan import Rotation, step, writes
    from lexweave.engine.shard import Shard
    from lexweave.engine.supersteps import in_stripe
    from lexweave.graphlib.api import (
        bfs,
        clustering,
        communities,
        components,
        connect,
        k_core,
        leiden,
        pagerank,
        run,
        sssp,
        strong_components,
        triangles,
    )
    from lexweave.graphlib.frames import to_graphframe
    from lexweave.graphlib.vertex import VertexProgram
else:

    def __getattr__(name: str) -> Any:
        # Imports are lazy, so that reading a job's options does not import Numba.
        for module_name, names in _NAMES_BY_MODULE.items():
            if name in names.split():
                return getattr(importlib.import_module(f"lexweave.{module_name}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
