"""Word sense disambiguation of texts in memory."""

from typing import Any, NamedTuple

import pyarrow as pa

from lexweave.components.base import Component
from lexweave.corpus.documents import DocumentBatch
from lexweave.inputs.sense_models import load_disambiguation_model
from lexweave.job.context import Job
from lexweave.kernels.arrays import compute_group_offsets, create_list_array
from lexweave.options.wsd import DisambiguateOptions
from lexweave.text.wsd.labeling import LabeledWords, label_words

_WORD_SENSE_TYPE = pa.struct(
    {
        "word": pa.string(),
        "sense": pa.string(),
        "synset": pa.string(),
        "score": pa.float64(),
        "start": pa.int64(),
        "end": pa.int64(),
    }
)


class WordSense(NamedTuple):
    """A content word or phrase. `sense`, `synset` and `score` are None if the network lacks it."""

    #: As written: `text[start:end]`.
    word: str
    #: A sense key, such as `bank%1:14:00::`.
    sense: str | None
    #: A synset name, such as `depository_financial_institution.n.01`.
    synset: str | None
    #: The probability of the sense, among the word's candidates.
    score: float | None
    #: Character offsets in the text.
    start: int
    end: int


class Disambiguator(Component[list[WordSense]]):
    """Assign a sense of a semantic network to each content word of a text.

    The keyword arguments are the options of `disambiguate`, such as `network`, `model` and
    `language`. `transform` adds the column `senses`, a list of structs.

    >>> disambiguator = lexweave.Disambiguator()
    >>> [(sense.word, sense.sense) for sense in disambiguator("The bank lends money.")][0]
    ('bank', 'bank%1:14:00::')
    """

    options_class = DisambiguateOptions
    output_column = "senses"
    output_type = pa.list_(_WORD_SENSE_TYPE)

    def load_model(self, job: Job, options: Any) -> None:
        self._model = load_disambiguation_model(job, options)

    def compute_tables(self, documents: DocumentBatch) -> dict[str, pa.Table | int]:
        words = self._label_words(documents)
        table = pa.table({"id": documents.ids.take(words.text_indices), **words.columns})
        return {"tokens": table, **words.counters}

    def compute_column(self, documents: DocumentBatch) -> pa.Array:
        words = self._label_words(documents)
        fields = [words.columns[field.name].cast(field.type) for field in _WORD_SENSE_TYPE]
        records = pa.StructArray.from_arrays(fields, fields=list(_WORD_SENSE_TYPE))
        offsets = compute_group_offsets(words.text_indices, len(documents.texts))
        return create_list_array(offsets, records)

    def compute_value(self, documents: DocumentBatch) -> list[WordSense]:
        columns = self._label_words(documents).columns
        return list(map(WordSense, *(columns[name].to_pylist() for name in WordSense._fields)))

    def _label_words(self, documents: DocumentBatch) -> LabeledWords:
        return label_words(self._model, documents.texts, documents.language)
