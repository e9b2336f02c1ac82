"""The options of `graph`: those of `lexweave.graphlib`'s algorithms, and of `graph embed`."""

from dataclasses import dataclass
from typing import Any, ClassVar

from lexweave.errors import InputError
from lexweave.graphlib.options import ALGORITHMS, EDGES_HELP, GraphOptions
from lexweave.job.option_spec import argument, option
from lexweave.options.network import declare_network_format, pair_network_formats

_EMBEDDING_OPTIONS = ("dim", "walks", "walk_length", "window", "p", "q", "epochs", "propagate")


@dataclass(frozen=True, kw_only=True)
class GraphJobOptions(GraphOptions):
    ALGORITHMS_BY_OPTION: ClassVar[dict[str, tuple[str, ...]]] = (
        GraphOptions.ALGORITHMS_BY_OPTION | dict.fromkeys(_EMBEDDING_OPTIONS, ("embed",))
    )

    algorithm: str = argument("the algorithm to run", "ALGORITHM", choices=(*ALGORITHMS, "embed"))
    edges: Any = option(None, f"{EDGES_HELP}; or wordnet", "EDGES", positional="1")
    network: tuple[str, ...] = option(
        (), "a semantic network to use as the graph, in place of EDGES", "NET", repeats=True
    )
    network_format: tuple[str, ...] = declare_network_format()
    dim: int = option(128, "embed: number of dimensions", minimum=1, maximum=2048)
    walks: int = option(10, "embed: walks from each vertex", minimum=1, maximum=1 << 16)
    walk_length: int = option(80, "embed: vertices in a walk", minimum=2, maximum=1 << 16)
    window: int = option(10, "embed: maximum distance of a context vertex", minimum=1, maximum=1000)
    p: float = option(1.0, "embed: a lower one makes walks return", minimum=1e-6, maximum=1e6)
    q: float = option(1.0, "embed: a lower one makes walks move away", minimum=0.01, maximum=100)
    epochs: int = option(1, "embed: passes over the walks", minimum=1)
    propagate: bool | None = option(
        None, "embed: smooth the vectors over the edges after training (default: yes)"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        pair_network_formats(self.network, self.network_format)
        if self.edges is None and not self.network:
            label = next(item.label for item in self.list_declarations() if item.name == "edges")
            raise InputError(f"{label} is required: {EDGES_HELP}.")
        if self.edges is not None and self.network:
            raise InputError("--network replaces the edges. Give only one of them.")
