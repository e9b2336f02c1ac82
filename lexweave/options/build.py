"""The options of `build`."""

from dataclasses import dataclass
from typing import Any

from lexweave.job.option_spec import option
from lexweave.options.embeddings import NETWORK_HELP, EmbedOptions
from lexweave.options.wsd import declare_sense_weights


@dataclass(frozen=True, kw_only=True)
class BuildOptions(EmbedOptions):
    network: tuple[str, ...] = option(("wordnet",), NETWORK_HELP, "NET", repeats=True)
    k: int | None = option(
        None, "number of word clusters (default: from the vocabulary)", "K", minimum=1
    )
    sense_weights: Any = declare_sense_weights()
