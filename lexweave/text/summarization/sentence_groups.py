"""The input of summarization: groups of sentences, each of which gets one summary."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.corpus.documents import DocumentBatch
from lexweave.tokenization.sentences.splitter import SentenceSpans, split_sentences


class PrecomputedRanks(NamedTuple):
    """The result of distributed ranking, after which a group has only its best sentences."""

    #: float64 (sentence_count,).
    scores: np.ndarray
    #: int64 (group_count,): the number of sentences that were ranked.
    group_sizes: np.ndarray


class SentenceGroups(NamedTuple):
    names: pa.Array
    #: int64 (group_count + 1,). Group i has sentences[offsets[i]:offsets[i + 1]], in input order.
    offsets: np.ndarray
    #: Their `documents` are indices into `document_ids`.
    sentences: SentenceSpans
    document_ids: pa.Array
    language: str
    ranks: PrecomputedRanks | None = None

    @classmethod
    def from_documents(cls, documents: DocumentBatch) -> "SentenceGroups":
        """Split `documents` into sentences, and make each document a group."""
        sentences = split_sentences(
            documents.texts,
            documents.language,
            documents.sentences,
            documents.tokenization_version,
            joins_hyphenation=False,
        )
        offsets = sentences.documents.searchsorted(np.arange(len(documents.ids) + 1))
        return cls(documents.ids, offsets, sentences, documents.ids, documents.language)
