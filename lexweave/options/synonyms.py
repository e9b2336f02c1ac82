"""The options of `synonyms`."""

from dataclasses import dataclass
from typing import Any

from lexweave.job.option_spec import argument, option
from lexweave.job.options import EngineOptions
from lexweave.options.embeddings import NETWORK_HELP
from lexweave.options.network import declare_network_format, pair_network_formats


@dataclass(frozen=True, kw_only=True)
class SynonymsOptions(EngineOptions):
    model: Any = argument("a result of `build` or `retrofit`", "MODEL")
    min_count: int | None = option(
        None,
        "minimum corpus count of both words (default: one in a million tokens, and at least 5)",
        "N",
        minimum=0,
    )
    min_score: float = option(
        0.6, "minimum score of a pair; raise it for fewer, safer pairs", minimum=0, maximum=1
    )
    network: tuple[str, ...] = option(
        (), f"the model's network, if its files have moved: {NETWORK_HELP}", "NET", repeats=True
    )
    network_format: tuple[str, ...] = declare_network_format()

    def __post_init__(self) -> None:
        super().__post_init__()
        pair_network_formats(self.network, self.network_format)
