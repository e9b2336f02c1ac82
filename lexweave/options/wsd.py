"""The options of the jobs that apply a network to text."""

from dataclasses import dataclass
from typing import Any

from lexweave.job.option_spec import Options, argument, option
from lexweave.job.options import EngineOptions
from lexweave.lexicon.formats.names import NETWORK_FORMATS
from lexweave.options.corpus import DocumentOptions
from lexweave.options.embeddings import NETWORK_HELP
from lexweave.options.network import declare_network_format

_MODEL_HELP = "also use what this result of `build` or `embed` learned from its corpus"


def declare_sense_weights() -> Any:
    """Return the dataclass field `sense_weights`."""
    return option(None, "a table of `sense` and `weight` that overrides learned weights", "FILE")


@dataclass(frozen=True, kw_only=True)
class DisambiguateOptions(DocumentOptions):
    network: tuple[str, ...] = option(("wordnet",), NETWORK_HELP, "NET", repeats=True)
    network_format: tuple[str, ...] = declare_network_format()
    model: str | None = option(None, _MODEL_HELP, "DIR")
    sense_weights: Any = declare_sense_weights()


@dataclass(frozen=True, kw_only=True)
class RewriteOptions(DisambiguateOptions):
    method: str = option(
        "frequent", "which synonym to use", choices=("random", "frequent", "central")
    )


@dataclass(frozen=True, kw_only=True)
class RelatedOptions(EngineOptions):
    pairs: Any = argument("a table whose first two columns are words; - is standard input", "PAIRS")
    network: tuple[str, ...] = option(("wordnet",), NETWORK_HELP, "NET", repeats=True)
    network_format: tuple[str, ...] = declare_network_format()
    model: str | None = option(None, _MODEL_HELP, "DIR")


@dataclass(frozen=True, kw_only=True)
class EvaluateSensesOptions(Options):
    result: Any = argument(
        "a result of `disambiguate` or a key file; for SCWS, of `build`", "RESULT"
    )
    gold: Any = argument("a key file, with an id and its gold senses on each line, or SCWS", "GOLD")
    network: str = option("wordnet", f"for SCWS: {NETWORK_HELP}", "NET")
    network_format: str = option("auto", "format of --network", choices=NETWORK_FORMATS)
