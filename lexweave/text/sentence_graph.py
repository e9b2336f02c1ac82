"""The graph that LexRank ranks, as tables."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.errors import InputError
from lexweave.graphlib import frames
from lexweave.job.languages import validate_language
from lexweave.job.parameter_names import python_entry_point
from lexweave.kernels.arrays import TEXT
from lexweave.text.summarization.terms import TermAnalyzer, count_terms
from lexweave.text.summarization.tfidf import compute_idf, compute_sentence_vectors
from lexweave.text.summarization.threshold_graph import find_similar_pairs
from lexweave.tokenization.sentences.splitter import split_sentences

MAX_EDGES = 1 << 24


class SentenceGraph(NamedTuple):
    #: `id`, `document`, `text`, `start` and `end`.
    vertices: pa.Table
    #: `src`, `dst` and `weight`, the cosine, in both directions.
    edges: pa.Table

    def to_graphframe(self, spark: Any) -> Any:
        """Return the graph as a GraphFrame of the `SparkSession` `spark`."""
        return frames.to_graphframe(spark, self.vertices, self.edges)


@python_entry_point
def sentence_graph(
    texts: str | list[str], threshold: float = 0.1, language: str = "en"
) -> SentenceGraph:
    """Return the graph of the sentence pairs whose tf-idf cosine reaches `threshold`.

    `texts` is one text or several, in the language with the code `language`.
    """
    language = validate_language(language)
    documents = pa.array([texts] if isinstance(texts, str) else texts, TEXT)
    sentences = split_sentences(documents, language, joins_hyphenation=False)
    sentence_count = len(sentences.texts)
    bags = count_terms(sentences.texts, np.array([0, sentence_count]), TermAnalyzer(language))
    vectors = compute_sentence_vectors(bags, compute_idf(bags)).matrix.to_scipy()
    cosines = find_similar_pairs(vectors, threshold, MAX_EDGES)
    if cosines is None:
        raise InputError(
            f"more than {MAX_EDGES:,} pairs of sentences reach threshold={threshold}. Raise it."
        )
    vertices = {
        "id": np.arange(sentence_count),
        "document": sentences.documents,
        "text": sentences.texts,
        "start": sentences.starts,
        "end": sentences.ends,
    }
    pairs = cosines.tocoo()
    edges = {
        "src": pairs.row.astype(np.int64),
        "dst": pairs.col.astype(np.int64),
        "weight": pairs.data,
    }
    return SentenceGraph(pa.table(vertices), pa.table(edges))
