"""The options of jobs that read a corpus or documents."""

from dataclasses import dataclass
from typing import Any

from lexweave.job.option_spec import argument, option
from lexweave.job.options import EngineOptions

_FORMATS = "text, WikiExtractor output, JSON Lines, CSV or Parquet"


@dataclass(frozen=True, kw_only=True)
class TextOptions(EngineOptions):
    """The base of every job that reads text from tables."""

    text_column: str = option(
        "text", "column of a table that holds the text: a name, or a number from 1", "COLUMN"
    )
    id_column: str = option("id", "column of a table that identifies the document", "COLUMN")
    language_column: str | None = option(
        None, "column of a table that has each text's language", "COLUMN"
    )


@dataclass(frozen=True, kw_only=True)
class CorpusOptions(TextOptions):
    """The base of every job that takes CORPUS. `lexweave.inputs.corpus` opens it."""

    corpus: Any = argument(_FORMATS, "CORPUS", many=True)
    tokenized: bool = option(False, "split on white space, with no normalization")
    min_count: int = option(5, "drop words that occur less often", minimum=1)
    max_vocab: int | None = option(
        None, "keep only this many of the most frequent words", minimum=2
    )
    phrases: tuple[str, ...] = option(
        (),
        "phrases to merge into single tokens: a file that lists them, `auto` for "
        "collocations, `network` (the default if there is a network) or `none`",
        "FILE",
        repeats=True,
    )


@dataclass(frozen=True, kw_only=True)
class DocumentOptions(TextOptions):
    """The base of every job that takes DOCS. `lexweave.inputs.documents` opens them."""

    docs: Any = argument(f"{_FORMATS}; - is standard input", "DOCS", many=True)
    tokenized: bool = option(False, "a list holds tokens, not sentences")
