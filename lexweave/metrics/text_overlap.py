"""What the metrics of summaries and of key phrases share."""

from typing import NamedTuple

import pyarrow as pa

from lexweave.kernels.arrays import TEXT
from lexweave.tokenization.stemming import stem_words
from lexweave.tokenization.tokenizer import Tokenizer


class EvaluatedDocument(NamedTuple):
    predictions: list[str]
    references: list[str]


class OverlapScores(NamedTuple):
    """Each is a mean over documents, in [0, 1]."""

    precision: float
    recall: float
    f1: float

    def format_percentages(self) -> str:
        return "  ".join(f"{name} {100 * score:.1f}" for name, score in self._asdict().items())


class StemTokenizer:
    """The stems of fixed `texts`, computed in one batch, as a tokenizer for rouge-score."""

    def __init__(self, texts: list[str], language: str) -> None:
        tokens = Tokenizer().tokenize(pa.array(texts, TEXT))
        stems = stem_words(tokens.forms, language).take(tokens.form_ids).to_pylist()
        offsets = tokens.offsets
        self._stems_by_text = {
            text: stems[offsets[index] : offsets[index + 1]] for index, text in enumerate(texts)
        }

    def tokenize(self, text: str) -> list[str]:
        """Return the stems of `text`, which must be one of `texts`."""
        return self._stems_by_text[text]
