"""The options of `retrofit`."""

from dataclasses import dataclass
from typing import Any

from lexweave.job.option_spec import argument, option
from lexweave.job.options import EngineOptions
from lexweave.options.embeddings import NETWORK_HELP
from lexweave.options.network import declare_network_format, pair_network_formats
from lexweave.options.vector_input import VectorInputOptions
from lexweave.options.wsd import declare_sense_weights


@dataclass(frozen=True, kw_only=True)
class RetrofitOptions(VectorInputOptions, EngineOptions):
    vectors: Any = argument(
        "pretrained word vectors: a word2vec or GloVe file, a table or a result directory",
        "VECTORS",
    )
    network: tuple[str, ...] = option(("wordnet",), NETWORK_HELP, "NET", repeats=True)
    network_format: tuple[str, ...] = declare_network_format()
    k: int | None = option(
        None, "number of word clusters (default: from the vocabulary)", "K", minimum=1
    )
    sense_weights: Any = declare_sense_weights()
    smoothing: int = option(3, "iterations of retrofitting; 0 keeps the vectors", minimum=0)
    unseen_words: bool = option(False, "give vectors to the network's words that VECTORS lacks")

    def __post_init__(self) -> None:
        super().__post_init__()
        pair_network_formats(self.network, self.network_format)
