"""Split documents into sentences of tokens that know their positions in the document.

Besides `token`, the sentences have these fields:

- `start` and `end`: int64 character offsets in the document;
- `source`: the text from the token's start to the next token's start;
- `byte_count`: int64, the bytes of `source` that the token covers. They differ from `token` if
  the word is hyphenated across lines.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.corpus.documents import DocumentBatch
from lexweave.io.results import TOKENIZATION_VERSION
from lexweave.kernels.arrays import TEXT, create_string_array
from lexweave.tagging.batches import InternedTokens, SequenceBatch
from lexweave.tokenization.sentences.splitter import split_sentences
from lexweave.tokenization.treebank import tokenize_treebank


def tokenize_documents(documents: DocumentBatch, segments_words: bool) -> SequenceBatch:
    """Return sentences without labels, whose `documents` are int64 rows of `documents`."""
    version = documents.tokenization_version
    sentences = split_sentences(
        documents.texts, documents.language, documents.sentences, version, joins_hyphenation=False
    )
    tokens = tokenize_treebank(sentences.texts, segments_words, version)
    spans = tokens.spans
    starts, ends = tokens.compute_character_spans()
    sentence_starts = sentences.starts[tokens.text_indices]
    source_offsets = np.concatenate([spans.starts, spans.text_offsets[-1:]])
    fields = {
        "token": tokens.decode_tokens(),
        "start": starts + sentence_starts,
        "end": ends + sentence_starts,
        "source": create_string_array(source_offsets, spans.data),
        "byte_count": spans.ends - spans.starts,
    }
    interned_tokens = InternedTokens(tokens.forms, tokens.form_ids)
    return SequenceBatch(tokens.offsets, pa.array(sentences.documents), fields, interned_tokens)


def read_raw_sentences(documents: DocumentBatch, segments_words: bool) -> SequenceBatch:
    """Return sentences as a reader does: with unknown labels, and the documents' ids as text."""
    sentences = tokenize_documents(documents, segments_words)
    ids = documents.ids.cast(TEXT).take(sentences.documents)
    labelled = SequenceBatch.from_fields(sentences.offsets, **sentences.fields)
    return labelled._replace(documents=pa.concat_arrays([ids, pa.nulls(1, TEXT)]))


class TextTokenizer(NamedTuple):
    """The rules by which a tagger splits raw text."""

    language: str = "en"
    segments_words: bool = False
    version: int = TOKENIZATION_VERSION

    def split_texts(self, ids: Sequence[Any], texts: Sequence[str]) -> SequenceBatch:
        """Return the `read_raw_sentences` of the documents with `ids` and `texts`."""
        documents = DocumentBatch(
            pa.array(map(str, ids), TEXT),
            pa.array(texts, TEXT),
            None,
            {},
            self.language,
            self.version,
        )
        return read_raw_sentences(documents, self.segments_words)
