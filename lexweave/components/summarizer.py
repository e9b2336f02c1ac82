"""`Summarizer`: an extractive summary of each text."""

import importlib
from typing import NamedTuple

import pyarrow as pa

from lexweave.components.base import Component
from lexweave.corpus.documents import DocumentBatch
from lexweave.inputs.summarization import load_summary_config
from lexweave.job.context import Job
from lexweave.options.summarization import SummarizeOptions
from lexweave.text.summarization.sentence_groups import SentenceGroups
from lexweave.text.summarization.summaries import SummaryBatch, summarize_groups


class Summary(NamedTuple):
    """The summary of one text. Each list has a value for each selected sentence, in text order."""

    #: The sentences, joined by spaces unless the language is Chinese or Japanese.
    summary: str
    sentences: list[str]
    scores: list[float]
    #: Offsets in characters: `text[starts[i]:ends[i]] == sentences[i]`.
    starts: list[int]
    ends: list[int]


class Summarizer(Component[Summary]):
    """Selects the central sentences of a text.

    It takes the options of `lexweave.summarize`, except `together`, `group_by` and `html`.
    `transform` adds the string column `summary`.

    Examples
    --------
    >>> summarizer = lexweave.Summarizer(sentences=1, method="lexrank")
    >>> summarizer("Cats purr. Cats chase mice. Mice eat cheese.").summary
    'Cats chase mice.'
    """

    options_class = SummarizeOptions
    job_only_options = frozenset({"together", "group_by", "html"})
    output_column = "summary"
    output_type = pa.string()

    def preload_dependencies(self) -> None:
        super().preload_dependencies()
        if self.config.threshold:
            importlib.import_module("scipy.sparse")

    def load_model(self, job: Job, options: SummarizeOptions) -> None:
        self.config = load_summary_config(job, options)

    def _summarize_documents(self, documents: DocumentBatch) -> SummaryBatch:
        return summarize_groups(SentenceGroups.from_documents(documents), self.config)

    def compute_tables(self, documents: DocumentBatch) -> dict[str, pa.Table]:
        return {"summaries": self._summarize_documents(documents).to_table()}

    def compute_column(self, documents: DocumentBatch) -> pa.Array:
        return self._summarize_documents(documents).join_sentences()

    def compute_value(self, documents: DocumentBatch) -> Summary:
        batch = self._summarize_documents(documents)
        rows, spans = batch.selected_rows, batch.groups.sentences
        sentences = batch.get_selected_texts().to_pylist()
        return Summary(
            summary=batch.separator.join(sentences),
            sentences=sentences,
            scores=batch.scores[rows].tolist(),
            starts=spans.starts[rows].tolist(),
            ends=spans.ends[rows].tolist(),
        )
