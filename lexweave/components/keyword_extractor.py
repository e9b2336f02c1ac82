"""`KeywordExtractor`: the key phrases of each text."""

from typing import NamedTuple

import pyarrow as pa

from lexweave.components.base import Component
from lexweave.corpus.documents import DocumentBatch
from lexweave.job.context import Job
from lexweave.kernels.arrays import create_list_array
from lexweave.options.summarization import KeywordsOptions
from lexweave.text.keyphrases.extraction import KeyPhrases, extract_key_phrases


class Keyword(NamedTuple):
    #: The phrase as it is first written, with its white space collapsed.
    text: str
    #: Comparable only among the phrases of one text.
    score: float


class KeywordExtractor(Component[list[Keyword]]):
    """Finds the key phrases of a text, best first.

    It takes the options of `lexweave.keywords`, except `group_by`. `transform` adds the column
    `keywords`, which holds lists of strings.

    Examples
    --------
    >>> extractor = lexweave.KeywordExtractor(top=2)
    >>> [keyword.text for keyword in extractor("Solar panels are cheaper than wind turbines.")]
    ['Solar panels', 'wind turbines']
    """

    options_class = KeywordsOptions
    job_only_options = frozenset({"group_by"})
    output_column = "keywords"
    output_type = pa.list_(pa.string())

    def load_model(self, job: Job, options: KeywordsOptions) -> None:
        self._max_phrase_count = options.top

    def _extract_phrases(self, documents: DocumentBatch) -> KeyPhrases:
        return extract_key_phrases(
            documents.texts,
            documents.language,
            self._max_phrase_count,
            documents.tokenization_version,
        )

    def compute_tables(self, documents: DocumentBatch) -> dict[str, pa.Table]:
        phrases = self._extract_phrases(documents)
        columns = {
            "id": documents.ids,
            "keywords": _create_phrase_lists(phrases),
            "scores": create_list_array(phrases.offsets, phrases.scores),
        }
        return {"keywords": pa.table(columns)}

    def compute_column(self, documents: DocumentBatch) -> pa.Array:
        return _create_phrase_lists(self._extract_phrases(documents))

    def compute_value(self, documents: DocumentBatch) -> list[Keyword]:
        phrases = self._extract_phrases(documents)
        return list(map(Keyword, phrases.texts.to_pylist(), phrases.scores.tolist()))


def _create_phrase_lists(phrases: KeyPhrases) -> pa.Array:
    return create_list_array(phrases.offsets, phrases.texts.cast(pa.string()))
