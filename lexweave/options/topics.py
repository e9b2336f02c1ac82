"""The options of `topics`."""

from dataclasses import dataclass
from typing import Any

from lexweave.errors import InputError
from lexweave.job.option_spec import option
from lexweave.options.corpus import DocumentOptions


@dataclass(frozen=True, kw_only=True)
class TopicsOptions(DocumentOptions):
    k: int | None = option(
        None, "number of topics (default: as many as Leiden finds)", "K", minimum=1
    )
    resolution: float = option(
        1.0, "without -k: a higher value gives more and smaller topics", minimum=0.001, maximum=1000
    )
    model: Any = option(
        None,
        "a result of `build` or `embed`, or other word vectors (default: train on DOCS)",
        "DIR",
    )
    vectors: Any = option(
        None, "cluster these document vectors, keyed by id or in the order of DOCS", "VECTORS"
    )
    top: int = option(10, "key phrases for each topic", minimum=1, maximum=10_000)
    sentences: int = option(3, "sentences in each topic's summary", minimum=1, maximum=10_000)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.model is not None and self.vectors is not None:
            raise InputError("--model and --vectors exclude each other.")
        if self.k and "resolution" in self.given:
            raise InputError("-k and --resolution exclude each other.")
