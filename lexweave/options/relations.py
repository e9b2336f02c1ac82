"""The options of relation extraction."""

from dataclasses import dataclass
from typing import Any

from lexweave.io.read_options import INPUT_FORMATS
from lexweave.job.option_spec import Options, argument, option, required
from lexweave.options.corpus import TextOptions

_FACTS_HELP = "a table of head, relation and tail"


@dataclass(frozen=True, kw_only=True)
class AlignOptions(TextOptions):
    sentences: Any = argument(
        "a table with text, head and tail; CoNLL-U; or raw text", "SENTENCES", many=True
    )
    input_format: str = option("auto", "format of SENTENCES", choices=(*INPUT_FORMATS, "conllu"))
    aliases: Any = option(None, "a table of entity and alias; one column just lists names", "FILE")
    tagger: str | None = option(None, "find the entities with this result of `train`", "DIR")
    parser: str | None = option(None, "parse with this spaCy pipeline", "NAME")


@dataclass(frozen=True, kw_only=True)
class TrainRelationsOptions(AlignOptions):
    facts: Any = required(_FACTS_HELP, "FILE")
    algorithm: str = option("miml", "the learner", choices=("mintz", "multir", "miml"))
    embeddings: str | None = option(None, "add the word features of this built model", "DIR")
    negatives: float = option(
        10.0,
        "maximum ratio of sentences of unrelated pairs to those of related pairs",
        minimum=0.01,
    )
    hold_out: float = option(
        0.0,
        "exclude this fraction of the pairs from training, for evaluation",
        "FRACTION",
        minimum=0,
        maximum=0.9,
    )
    iterations: int | None = option(
        None, "epochs of multir, or L-BFGS iterations of the other learners", minimum=1
    )
    rounds: int = option(1, "miml: rounds of EM", minimum=0)
    folds: int = option(
        3, "miml: folds of the pairs; one classifier is trained without each", minimum=2, maximum=20
    )
    l2: float = option(
        0.3, "mintz and miml: L2 regularization strength, as CRFsuite's c2", minimum=0
    )
    min_count: float = option(2.0, "drop features that occur less often", minimum=0)


@dataclass(frozen=True, kw_only=True)
class PredictOptions(AlignOptions):
    model: str = required("a result of `relations train`", "DIR")
    facts: Any = option(None, f"more known facts: {_FACTS_HELP}", "FILE")
    min_score: float = option(0.01, "minimum probability of a listed fact", minimum=0, maximum=1)
    evidence: int = option(3, "maximum sentences of evidence for each fact", minimum=1)
    held_out: bool = option(False, "list only the pairs that --hold-out excluded from training")


@dataclass(frozen=True, kw_only=True)
class EvaluateRelationsOptions(Options):
    result: Any = argument("a result of `relations predict`, or a table like its facts", "RESULT")
    facts: Any = argument(f"the true facts: {_FACTS_HELP}", "FACTS")
    plot: str | None = option(None, "draw the curve as SVG", "FILE")
    overwrite: bool = option(False, "replace an earlier plot")
