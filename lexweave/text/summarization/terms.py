"""Sentences as bags of terms. Term ids are local to a group, so no result depends on the batch."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.io.results import TOKENIZATION_VERSION
from lexweave.kernels.arrays import TEXT, freeze_arrays
from lexweave.kernels.jit import kernel
from lexweave.kernels.key_table import chain_keys, find_bucket
from lexweave.text.summarization.synonyms import SynsetSynonyms, VectorSynonyms
from lexweave.tokenization.byte_ranges import intern_strings
from lexweave.tokenization.phrases import PhraseTable, TextPipeline
from lexweave.tokenization.stemming import stem_words
from lexweave.tokenization.stop_words import is_stop_word
from lexweave.tokenization.tokenizer import Tokenizer


class TermAnalyzer(NamedTuple):
    """The settings that map words to terms."""

    language: str
    tokenization_version: int = TOKENIZATION_VERSION
    query: str | None = None
    synsets: SynsetSynonyms | None = None
    vectors: VectorSynonyms | None = None
    #: The phrases of the model that `vectors` is from.
    phrases: PhraseTable | None = None


class TermBags(NamedTuple):
    """A block-diagonal sentence-by-term count matrix, with a block for each group."""

    #: int64 (sentence_count + 1,). Sentence i has the entries offsets[i]:offsets[i + 1], in order
    #: of first occurrence.
    offsets: np.ndarray
    #: int32 (entry_count,).
    term_ids: np.ndarray
    counts: np.ndarray
    #: int64 (sentence_count,).
    token_counts: np.ndarray
    #: bool (sentence_count,): whether an earlier sentence of the group has the same term sequence.
    is_duplicate: np.ndarray
    #: int64 (group_count + 1,): the sentences, and the terms, of each group.
    group_offsets: np.ndarray
    term_offsets: np.ndarray
    #: int32 (term_count,): the number of sentences with each term, and its index in `stems`.
    sentence_frequencies: np.ndarray
    stem_ids: np.ndarray
    #: bool (term_count,): whether each term is no stop word, and whether it is in the query.
    is_content: np.ndarray
    is_query_term: np.ndarray
    #: Distinct large strings.
    stems: pa.Array

    @property
    def group_sizes(self) -> np.ndarray:
        """int64 (group_count,): the number of sentences in each group."""
        return self.group_offsets[1:] - self.group_offsets[:-1]

    def expand_to_terms(self, group_values: np.ndarray) -> np.ndarray:
        """Repeat `group_values` (group_count,) to shape (term_count,)."""
        return group_values.repeat(self.term_offsets[1:] - self.term_offsets[:-1])


def count_terms(sentences: pa.Array, group_offsets: np.ndarray, analyzer: TermAnalyzer) -> TermBags:
    """Count the terms of the large strings `sentences`, in groups of int64 `group_offsets`."""
    language, version = analyzer.language, analyzer.tokenization_version
    sentence_count = len(sentences)
    if analyzer.query:
        sentences = pa.concat_arrays([sentences, pa.array([analyzer.query], TEXT)])
    pipeline = TextPipeline(Tokenizer(language=language, version=version), analyzer.phrases)
    tokens = pipeline.tokenize(sentences)
    token_offsets = tokens.offsets[: sentence_count + 1]
    form_ids = tokens.form_ids[: token_offsets[-1]]
    query_form_ids = tokens.form_ids[token_offsets[-1] :]

    is_stop = is_stop_word(tokens.forms, language, version)
    stems = stem_words(tokens.forms, language)
    if analyzer.synsets:
        stems = analyzer.synsets.replace_stems(tokens.forms, stems, is_stop)
    stems, stem_ids = intern_strings(stems)
    # A word type is a stem and a bit for stop words, since "use" is one and "uses" may not be.
    form_types = 2 * stem_ids + is_stop
    token_types = form_types[form_ids]
    if analyzer.vectors:
        analyzer.vectors.merge_types(
            tokens.forms,
            is_stop,
            form_types,
            form_ids,
            token_offsets[group_offsets],
            query_form_ids,
            token_types,
        )

    offsets = np.zeros(sentence_count + 1, np.int64)
    term_offsets = np.zeros(len(group_offsets), np.int64)
    term_ids, counts, term_types, frequencies = np.empty((4, len(token_types)), np.int32)
    is_duplicate = np.empty(sentence_count, bool)
    _fill_bags(
        *freeze_arrays((token_types, token_offsets, group_offsets)),
        np.full((2 * len(stems), 2), -1),
        np.full((2 << sentence_count.bit_length(), 2), -1),
        offsets,
        term_ids,
        counts,
        is_duplicate,
        term_offsets,
        term_types,
        frequencies,
    )
    term_types = term_types[: term_offsets[-1]]
    return TermBags(
        offsets=offsets,
        term_ids=term_ids[: offsets[-1]],
        counts=counts[: offsets[-1]],
        token_counts=token_offsets[1:] - token_offsets[:-1],
        is_duplicate=is_duplicate,
        group_offsets=group_offsets,
        term_offsets=term_offsets,
        sentence_frequencies=frequencies[: len(term_types)],
        stem_ids=term_types >> 1,
        is_content=term_types & 1 == 0,
        is_query_term=_mark_query_types(form_types[query_form_ids], 2 * len(stems))[term_types],
        stems=stems,
    )


def _mark_query_types(query_types: np.ndarray, type_count: int) -> np.ndarray:
    """Mark the content words of the query, or its stop words if it has nothing else."""
    content_types = query_types[query_types & 1 == 0]
    is_query_type = np.zeros(type_count, bool)
    is_query_type[content_types if len(content_types) else query_types] = True
    return is_query_type


@kernel
def _fill_bags(
    token_types: np.ndarray,
    token_offsets: np.ndarray,
    group_offsets: np.ndarray,
    latest_ids: np.ndarray,
    sentence_buckets: np.ndarray,
    offsets: np.ndarray,
    term_ids: np.ndarray,
    counts: np.ndarray,
    is_duplicate: np.ndarray,
    term_offsets: np.ndarray,
    term_types: np.ndarray,
    sentence_frequencies: np.ndarray,
) -> None:
    """Fill the arrays from `offsets` onward, which are as in `TermBags`, with spare capacity.

    Parameters
    ----------
    token_types : int32 (token_count,), the word type of each token
    token_offsets : int64 (sentence_count + 1,)
    latest_ids : int64 (type_count, 2), all -1; scratch for each type's latest term and entry
    sentence_buckets : int64 (a power of two above sentence_count, 2), all -1; a hash set
    term_types : int32 (token_count,), output: the word type of each term
    """
    term_count = entry_count = 0
    for group in range(len(group_offsets) - 1):
        for sentence in range(group_offsets[group], group_offsets[group + 1]):
            sentence_key = chain_keys(0, group + 1)
            for word_type in token_types[token_offsets[sentence] : token_offsets[sentence + 1]]:
                term, entry = latest_ids[word_type, 0], latest_ids[word_type, 1]
                if term < term_offsets[group]:
                    latest_ids[word_type, 0] = term = term_count
                    term_types[term], sentence_frequencies[term] = word_type, 0
                    term_count += 1
                if entry < offsets[sentence]:
                    latest_ids[word_type, 1] = entry = entry_count
                    term_ids[entry], counts[entry] = term, 0
                    sentence_frequencies[term] += 1
                    entry_count += 1
                counts[entry] += 1
                sentence_key = chain_keys(sentence_key, word_type + 1)
            offsets[sentence + 1] = entry_count
            bucket = find_bucket(sentence_buckets, sentence_key)
            is_duplicate[sentence] = sentence_buckets[bucket, 0] >= 0
            sentence_buckets[bucket, 0] = sentence_key
        term_offsets[group + 1] = term_count
