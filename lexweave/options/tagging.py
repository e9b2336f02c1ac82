"""The options of the jobs that read labelled sequences."""

from dataclasses import dataclass
from typing import Any

from lexweave.io.read_options import INPUT_FORMATS
from lexweave.job.option_spec import Options, argument, option, required
from lexweave.job.options import EngineOptions
from lexweave.options.corpus import TextOptions
from lexweave.tagging.trainers.config import SOLVERS, TrainingConfig

_FORMATS_HELP = "CoNLL columns, CoNLL-U, CRFsuite's format, or JSON or Parquet with tokens or spans"
_TAG_FORMATS = (*INPUT_FORMATS, "conll", "crfsuite")
#: Raw text has no labels.
_LABELLED_FORMATS = tuple(name for name in _TAG_FORMATS if name not in ("text", "wiki"))
_TOKEN_HELP = "column of the tokens: a name or a number (default: the first that is not an index)"
_TEXT_HELP = "key of the text that character spans refer to"
_LABEL_NAMES_HELP = "the names of the integer labels 0, 1, 2 and so on, separated by commas"
_LABEL_HELP = "column of the labels: a name, such as xpos, or a number (default: the last, or upos)"


@dataclass(frozen=True, kw_only=True)
class SequenceOptions(EngineOptions):
    sequences: Any = argument(_FORMATS_HELP, "SEQUENCES", many=True)
    input_format: str = option("auto", "format of SEQUENCES", choices=_LABELLED_FORMATS)
    token_column: str | None = option(None, _TOKEN_HELP, "ID")
    label_column: str | None = option(None, _LABEL_HELP, "ID")
    label_names: tuple[str, ...] = option((), _LABEL_NAMES_HELP, "NAMES", repeats=True)
    unknown_label: str = option("?", "the value that marks an unknown label", "TEXT")


@dataclass(frozen=True, kw_only=True)
class ExtractorOptions(SequenceOptions):
    text_column: str = option("text", _TEXT_HELP, "NAME")
    embeddings: Any = option(
        None, "add word features from a result of `build`, or from any word vectors", "VECTORS"
    )
    gazetteer: tuple[str, ...] = option(
        (), "a list of names, each with an optional class after a tab", "FILE", repeats=True
    )
    template: tuple[str, ...] = option(
        (), "add a feature, such as 'suffix3[-1]|shape[0]'", "TEXT", repeats=True
    )
    default_features: bool | None = option(None, "use the default templates too (default: yes)")
    document_features: bool | None = option(
        None, "use a name's other mentions in its document (default: in `train` on names)"
    )
    columns: bool | None = option(None, "use the columns between token and label (default: yes)")


@dataclass(frozen=True, kw_only=True)
class FeaturesOptions(ExtractorOptions):
    format: str = option(
        "parquet", "crfsuite also writes features.crfsuite", choices=("parquet", "crfsuite")
    )


@dataclass(frozen=True, kw_only=True)
class TrainOptions(ExtractorOptions):
    algorithm: str = option("crf", "the model and its training method", choices=tuple(SOLVERS))
    solver: str | None = option(
        None,
        "for ssvm, memm and maxent; online takes (sub)gradient steps",
        choices=("lbfgs", "online", "cutting-plane", "iterative-scaling", "counts"),
    )
    dev: Any = option(
        None, "stop after five evaluations on these sentences without a higher F1", "SEQUENCES"
    )
    iterations: int | None = option(
        None, "maximum number of passes (default: by algorithm)", minimum=1
    )
    tolerance: float | None = option(
        None, "stop when ten passes reduce the loss by less than this fraction", minimum=0
    )
    l1: float = option(0.0, "L1 regularization, CRFsuite's c1", minimum=0)
    l2: float | None = option(
        None, "L2 regularization, CRFsuite's c2 (default: by algorithm)", minimum=0
    )
    rate: float | None = option(
        None, "learning rate of an online solver (default: by algorithm)", minimum=0
    )
    miss_cost: float | None = option(
        None, "margin by which an entity's tokens should beat O; it raises recall", minimum=0
    )
    rescaling: str = option("margin", "ssvm: how the loss is rescaled", choices=("margin", "slack"))
    beam: int = option(4, "laso: beam size", minimum=1, maximum=1000)
    max_length: int = option(
        12, "semi-crf: maximum number of tokens in an entity", minimum=1, maximum=1000
    )
    scheme: str = option(
        "auto", "how entities are marked inside the model", choices=("auto", "bio", "bioes", "keep")
    )
    states: str = option(
        "frequent",
        "the labels for which a feature has weights: those seen with it, all if it was seen "
        "with many (frequent), or all",
        choices=("seen", "frequent", "all"),
    )
    transitions: str = option("all", "the transitions that have weights", choices=("seen", "all"))
    min_count: float = option(0.0, "drop features that occur less often", minimum=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        # The training configuration checks the combinations of options.
        TrainingConfig.from_attributes(self)


@dataclass(frozen=True, kw_only=True)
class TagOptions(SequenceOptions, TextOptions):
    sequences: Any = argument(
        f"raw text, {_FORMATS_HELP}; - is standard input", "SEQUENCES", many=True
    )
    model: str = required("a result of `train`", "DIR")
    input_format: str = option("auto", "format of SEQUENCES", choices=_TAG_FORMATS)
    keep_labels: bool | None = option(
        None, "keep the input's known labels (default: if a sentence has only some)"
    )
    min_probability: float = option(
        0.0, "leave out the entities with a lower probability", "P", minimum=0, maximum=1
    )
    n_best: int | None = option(
        None, "also list the N most probable label sequences", minimum=1, maximum=1000
    )
    at_most: tuple[str, ...] = option(
        (), "maximum count of a label in a sentence", "LABEL=N", repeats=True
    )
    at_least: tuple[str, ...] = option(
        (), "minimum count of a label in a sentence", "LABEL=N", repeats=True
    )

    @property
    def docs(self) -> Any:
        """The input, under the name by which the reader of DOCS takes raw text."""
        return self.sequences


@dataclass(frozen=True, kw_only=True)
class EvaluateTagsOptions(Options):
    result: Any = argument("a result of `tag`, or a file of predicted labels", "RESULT")
    references: Any = option(
        None,
        "the gold labels (default: RESULT's last column but one)",
        "SEQUENCES",
        positional="1",
    )
    input_format: str = option("auto", "format of the references", choices=_LABELLED_FORMATS)
    token_column: str | None = option(None, _TOKEN_HELP, "ID")
    label_column: str | None = option(None, _LABEL_HELP, "ID")
    label_names: tuple[str, ...] = option((), _LABEL_NAMES_HELP, "NAMES", repeats=True)
    text_column: str = option("text", _TEXT_HELP, "NAME")
    max_bad_records: int = option(0, "leave this many malformed records unscored", minimum=0)
