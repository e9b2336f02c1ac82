"""The options of the graph algorithms and of vertex programs."""

from dataclasses import dataclass
from typing import Any, ClassVar

from lexweave.errors import InputError
from lexweave.job.option_spec import argument, format_flag, option
from lexweave.job.options import EngineOptions

#: The algorithms that compute a value for each vertex.
ALGORITHMS = (
    "pagerank",
    "components",
    "strong-components",
    "bfs",
    "sssp",
    "communities",
    "leiden",
    "clustering",
    "triangles",
    "k-core",
)
EDGES_HELP = "edge list, Matrix Market file or Parquet"


@dataclass(frozen=True, kw_only=True)
class EdgeOptions(EngineOptions):
    edges: Any = argument(EDGES_HELP, "EDGES")
    vertices: Any = option(None, "additional vertices, one id per line", "FILE")
    undirected: bool = option(False, "follow edges in both directions")
    reverse: bool = option(False, "follow edges backwards, from target to source")
    weighted: bool = option(False, "use the weight column")
    source: tuple[str, ...] = option(
        (), "source vertex; for pagerank, a teleport target; may repeat", "ID", repeats=True
    )
    iterations: int | None = option(
        None, "run exactly this many supersteps; for leiden, iterations", minimum=0
    )


@dataclass(frozen=True, kw_only=True)
class ProgramOptions(EdgeOptions):
    value_columns: tuple[str, ...] = option(
        (), "the columns of the vertex table with the initial values (default: value)", repeats=True
    )


@dataclass(frozen=True, kw_only=True)
class GraphOptions(EdgeOptions):
    #: The options that only some algorithms take.
    ALGORITHMS_BY_OPTION: ClassVar[dict[str, tuple[str, ...]]] = {
        "source": ("pagerank", "bfs", "sssp"),
        "resolution": ("leiden",),
        "iterations": tuple(set(ALGORITHMS) - {"strong-components", "triangles", "k-core"}),
    }

    algorithm: str = argument("the algorithm to run", "ALGORITHM", choices=ALGORITHMS)
    damping: float = option(
        0.85, "pagerank: probability of following an edge", minimum=0, maximum=1
    )
    tolerance: float = option(1e-10, "pagerank: stop at this L1 change of the ranks", minimum=0)
    resolution: float = option(1.0, "leiden: a higher one gives smaller communities", minimum=0)
    dry_run: bool = option(False, "print the predicted cost and stop", affects_result=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.algorithm in ("bfs", "sssp") and not self.source:
            raise InputError(f"{self.algorithm} needs --source ID.")
        for name, algorithms in self.ALGORITHMS_BY_OPTION.items():
            is_default = getattr(self, name) == getattr(type(self), name)
            if not is_default and self.algorithm not in algorithms:
                raise InputError(f"{self.algorithm} takes no {format_flag(name)}.")
        if self.weighted and self.algorithm not in ("pagerank", "sssp", "leiden", "embed"):
            raise InputError(f"{self.algorithm} uses no weights. Omit --weighted.")
        if self.algorithm == "leiden" and self.iterations == 0:
            raise InputError("leiden needs at least one iteration. Raise --iterations.")
