"""Summarize groups of sentences in memory: count terms, score sentences, and select some."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.kernels.arrays import TEXT, create_list_array, join_runs, to_numpy
from lexweave.text.summarization.ranking import rank_sentences
from lexweave.text.summarization.selection import SummaryBudget, select_sentences
from lexweave.text.summarization.sentence_groups import SentenceGroups
from lexweave.text.summarization.terms import TermAnalyzer, TermBags, count_terms
from lexweave.tokenization.byte_ranges import take_strings

if TYPE_CHECKING:
    from lexweave.text.summarization.supervised import SentenceClassifier

#: The page of `--html` shows this many groups, and this many sentences of each.
MAX_PREVIEW_COUNT, _MAX_PREVIEW_SENTENCES = 20, 2000
_UNSPACED_LANGUAGES = ("zh", "ja")


class SummaryConfig(NamedTuple):
    analyzer: TermAnalyzer
    method: str
    threshold: float | None
    #: The length of a summary: `ratio` if it is set, else `word_count` if set, else this.
    sentence_count: int
    word_count: int | None
    ratio: float | None
    #: For the method "crf".
    classifier: "SentenceClassifier | None" = None

    def compute_limits(self, group_sizes: np.ndarray) -> np.ndarray:
        """Return the int64 budget of groups that have (group_count,) `group_sizes` sentences."""
        if self.ratio is not None:
            return np.maximum(1, np.floor(self.ratio * group_sizes + 0.5)).astype(np.int64)
        return np.full(len(group_sizes), self.word_count or self.sentence_count, np.int64)


class IdTypes(NamedTuple):
    """The types of the result's columns `id` and `documents`. Shards exchange both as strings."""

    group_name: pa.DataType
    document_id: pa.DataType


class SummaryPreview(NamedTuple):
    """The first sentences of a group. The arrays have one value for each."""

    name: str
    sentences: pa.Array
    scores: np.ndarray
    is_selected: np.ndarray


class SummaryBatch(NamedTuple):
    groups: SentenceGroups
    #: float64 (sentence_count,): the score of every sentence of `groups`.
    scores: np.ndarray
    #: int64. Summary i has the sentences selected_rows[offsets[i]:offsets[i + 1]], ascending.
    selected_rows: np.ndarray
    offsets: np.ndarray

    @property
    def separator(self) -> str:
        """The text between two sentences of a summary."""
        return "" if self.groups.language in _UNSPACED_LANGUAGES else " "

    def get_selected_texts(self) -> pa.Array:
        return take_strings(self.groups.sentences.texts, self.selected_rows)

    def join_sentences(self) -> pa.Array:
        """Return each summary as one large string."""
        return join_runs(self.offsets, self.get_selected_texts(), self.separator)

    def to_table(self, id_types: IdTypes | None = None) -> pa.Table:
        """Return the rows of the table `summaries`. By default, the ids keep their types."""
        groups, rows = self.groups, self.selected_rows
        id_types = id_types or IdTypes(groups.names.type, groups.document_ids.type)
        document_ids = groups.document_ids.take(groups.sentences.documents[rows])
        sentence_columns = {
            "sentences": self.get_selected_texts().cast(pa.string()),
            "scores": self.scores[rows],
            "starts": groups.sentences.starts[rows],
            "ends": groups.sentences.ends[rows],
            "documents": restore_id_type(document_ids, id_types.document_id),
        }
        columns = {
            "id": restore_id_type(groups.names, id_types.group_name),
            "summary": self.join_sentences(),
        }
        for name, values in sentence_columns.items():
            columns[name] = create_list_array(self.offsets, values)
        return pa.table(columns)

    def create_previews(self) -> list[SummaryPreview]:
        """Return the previews of the first `MAX_PREVIEW_COUNT` groups."""
        groups = self.groups
        is_selected = np.zeros(len(self.scores), bool)
        is_selected[self.selected_rows] = True
        previews = []
        for index, name in enumerate(groups.names[:MAX_PREVIEW_COUNT].cast(TEXT).to_pylist()):
            start, stop = groups.offsets[index : index + 2]
            rows = np.arange(start, min(stop, start + _MAX_PREVIEW_SENTENCES))
            texts = groups.sentences.texts.take(rows)
            previews.append(SummaryPreview(name, texts, self.scores[rows], is_selected[rows]))
        return previews


def summarize_groups(groups: SentenceGroups, config: SummaryConfig) -> SummaryBatch:
    """Score the sentences of `groups`, unless they are ranked already, and select the summaries."""
    texts, positions = groups.sentences.texts, groups.sentences.positions
    has_query = bool(config.analyzer.query)
    bags = count_terms(texts, groups.offsets, config.analyzer._replace(language=groups.language))
    group_sizes = bags.group_sizes
    if groups.ranks:
        scores, group_sizes = groups.ranks
    elif config.classifier:
        scores = config.classifier.compute_probabilities(texts, bags, positions)
    else:
        scores = rank_sentences(bags, positions, config.method, config.threshold, has_query)
    is_in_words = bool(config.word_count)
    costs = _count_words(texts, bags) if is_in_words else np.ones(len(scores), np.int64)
    budget = SummaryBudget(costs, config.compute_limits(group_sizes), is_in_words)
    is_selected = select_sentences(groups.sentences, bags, scores, budget, config.method, has_query)
    [selected_rows] = is_selected.nonzero()
    return SummaryBatch(groups, scores, selected_rows, selected_rows.searchsorted(groups.offsets))


def _count_words(sentences: pa.Array, bags: TermBags) -> np.ndarray:
    """Return the larger of each sentence's token count and its count of space-separated words."""
    word_counts = to_numpy(pc.list_value_length(pc.utf8_split_whitespace(sentences)))
    return np.maximum(bags.token_counts, word_counts)


def restore_id_type(values: pa.Array, data_type: pa.DataType) -> pa.Array:
    """Cast ids or group names to `data_type`. Unless that is text, an empty string means null."""
    if data_type == pa.null():
        return pa.nulls(len(values), pa.int64())
    if data_type == TEXT:
        return values.cast(pa.string())
    if values.type == TEXT:
        values = pc.if_else(pc.equal(values, ""), None, values)
    return values.cast(data_type)
