"""The options of summaries and keywords."""

from dataclasses import dataclass
from typing import Any

from lexweave.errors import InputError
from lexweave.job.option_spec import Options, argument, format_flag, option
from lexweave.options.corpus import DocumentOptions
from lexweave.options.embeddings import NETWORK_HELP
from lexweave.options.network import declare_network_format, pair_network_formats

DEFAULT_SENTENCES = 3


@dataclass(frozen=True, kw_only=True)
class SummarizeOptions(DocumentOptions):
    sentences: int | None = option(
        None, f"length in sentences (default: {DEFAULT_SENTENCES})", minimum=1, maximum=2**31
    )
    words: int | None = option(
        None, "maximum length in words; a single sentence may exceed it", minimum=1, maximum=2**40
    )
    ratio: float | None = option(None, "fraction of the sentences to keep", minimum=0, maximum=1)
    method: str = option(
        "coverage",
        "how to rank sentences",
        choices=("coverage", "lexrank", "textrank", "lead", "crf"),
    )
    model: str | None = option(None, "for crf: a result of `train-summarizer`", "DIR")
    threshold: float | None = option(
        None,
        "lexrank: use unweighted edges between sentences with at least this cosine",
        minimum=0.001,
        maximum=1,
    )
    together: bool = option(False, "make one summary of all the documents")
    group_by: str | None = option(None, "make one summary for each value of this column", "COLUMN")
    query: str | None = option(None, "focus the summary on these words", "TEXT")
    embeddings: Any = option(None, "treat words with similar vectors as one term", "VECTORS")
    network: tuple[str, ...] = option(
        (), f"treat synonyms as one term: {NETWORK_HELP}", "NET", repeats=True
    )
    network_format: tuple[str, ...] = declare_network_format()
    html: str | None = option(
        None, "write a page with the sentences shaded by score", "FILE", affects_result=False
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        pair_network_formats(self.network, self.network_format)
        for exclusive_names in (("sentences", "words", "ratio"), ("together", "group_by")):
            flags = [format_flag(name) for name in exclusive_names if self._is_set(name)]
            if len(flags) > 1:
                raise InputError(f"{flags[0]} and {flags[1]} exclude each other.")
        if self.threshold is not None and self.method != "lexrank":
            raise InputError("--threshold needs --method lexrank.")
        if self.method in ("lead", "crf") and self.query:
            raise InputError(f"--method {self.method} takes no --query.")
        if (self.method == "crf") != bool(self.model):
            raise InputError("--method crf and --model DIR go together.")
        if self.model and (self.network or self.embeddings is not None):
            raise InputError("--method crf takes no --network and no --embeddings.")

    def _is_set(self, name: str) -> bool:
        value = getattr(self, name)
        return value is not None and value is not False


@dataclass(frozen=True, kw_only=True)
class TrainSummarizerOptions(DocumentOptions):
    summary_column: str = option("summary", "column of the reference summaries", "COLUMN")
    algorithm: str = option(
        "crf", "the model; maxent is logistic regression", choices=("crf", "maxent", "naive-bayes")
    )
    l2: float = option(20.0, "L2 regularization strength, as CRFsuite's c2", minimum=0)


@dataclass(frozen=True, kw_only=True)
class KeywordsOptions(DocumentOptions):
    top: int = option(10, "maximum key phrases for each document", minimum=1)
    group_by: str | None = option(
        None, "find the phrases that set each value of this column apart from the others", "COLUMN"
    )


@dataclass(frozen=True, kw_only=True)
class EvaluateSummariesOptions(Options):
    result: Any = argument("a result directory, or a table with the same columns", "RESULT")
    references: Any = argument("a table with ids and references", "REFERENCES")
    reference_column: str | None = option(None, "column of the references", "COLUMN")
    id_column: str = option("id", "column of REFERENCES that names the document", "COLUMN")
    language: str = option("en", "language of the text", "CODE")


@dataclass(frozen=True, kw_only=True)
class EvaluateKeywordsOptions(EvaluateSummariesOptions):
    top: int = option(10, "score this many phrases of each document", minimum=1)
