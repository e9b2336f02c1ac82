"""Convert documents to sequences of terms, which are the stems of their content words."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.corpus.document_set import DocumentSet
from lexweave.corpus.documents import DocumentBatch
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.kernels.arrays import TEXT, compute_group_offsets, compute_offsets, to_numpy
from lexweave.kernels.csr import CsrArrays
from lexweave.kernels.hashing import find_indices
from lexweave.text.keyphrases.word_flags import HTML_ENTITY, STOP_WORD, WORD_LIKE, classify_words
from lexweave.tokenization.byte_ranges import intern_strings
from lexweave.tokenization.stemming import stem_words
from lexweave.tokenization.tokenizer import Tokenizer

#: The shard array that holds the `TermSequences` of the shard's documents.
TERM_SEQUENCES = "topics.term_sequences"
_STEM_BATCHES = "topics.stem_batches"
_MAX_TERM_COUNT = 1 << 16
#: From this many documents on, a term that only one document has is dropped.
_MIN_DOCUMENTS_FOR_PRUNING = 100


class TermSequences(NamedTuple):
    #: int64 (document_count + 1,). Document i has term_ids[offsets[i]:offsets[i + 1]].
    offsets: np.ndarray
    #: int32 (token_count,)
    term_ids: np.ndarray

    def count_terms(self, term_count: int) -> CsrArrays:
        """Return the document-by-term matrix of counts."""
        document_count = len(self.offsets) - 1
        row_keys = np.arange(document_count).repeat(np.diff(self.offsets)) << 32
        keys, counts = np.unique(row_keys | self.term_ids, return_counts=True)
        offsets = compute_group_offsets(keys >> 32, document_count)
        return CsrArrays(offsets, keys.astype(np.int32), counts, (document_count, term_count))


class TermVocabulary(NamedTuple):
    """The terms, in descending order of `counts`."""

    terms: pa.Array
    #: int64 (term_count,): the occurrences of each term, and the documents that have it.
    counts: np.ndarray
    document_frequencies: np.ndarray


class _StemBatch(NamedTuple):
    #: The distinct stems that the ids of `sequences` refer to.
    stems: pa.Array
    sequences: TermSequences


def encode_terms(engine: Engine, documents: DocumentSet) -> TermVocabulary:
    """Store `TERM_SEQUENCES`, in the order of `documents.iterate_batches`."""
    min_frequency = 2 if documents.document_count >= _MIN_DOCUMENTS_FOR_PRUNING else 1
    # The terms are hashed evenly to the shards, so a shard rarely has twice its share of the best.
    max_terms_per_shard = 2 * _MAX_TERM_COUNT // engine.shard_count
    results = engine.reduce_by_key(
        rows=step(_count_stems, engine.share(documents)),
        consume=step(_select_frequent_terms, min_frequency, max_terms_per_shard),
        is_combined=True,
    )
    terms, counts, frequencies = zip(*itertools.chain(*results), strict=True)
    candidates = TermVocabulary(
        pa.concat_arrays(terms), np.concatenate(counts), np.concatenate(frequencies)
    )
    vocabulary = _select_most_frequent(candidates, _MAX_TERM_COUNT)
    engine.defer(step(_store_term_sequences, engine.share(vocabulary.terms)))
    return vocabulary


def _stem_documents(documents: DocumentBatch) -> _StemBatch:
    language, version = documents.language, documents.tokenization_version
    tokens = Tokenizer(language=language, version=version).tokenize(documents.texts)
    flags = classify_words(tokens.forms, language, version)
    is_content_form = flags & (WORD_LIKE | STOP_WORD | HTML_ENTITY) == WORD_LIKE
    stems, stem_ids = intern_strings(stem_words(tokens.forms.filter(is_content_form), language))
    form_stem_ids = np.full(len(flags), -1, np.int32)
    form_stem_ids[is_content_form] = stem_ids
    return _StemBatch(stems, _map_ids(tokens.offsets, tokens.form_ids, form_stem_ids))


def _map_ids(offsets: np.ndarray, ids: np.ndarray, new_ids: np.ndarray) -> TermSequences:
    """Replace each of `ids` by its element of `new_ids`, and drop it if that is -1."""
    mapped_ids = new_ids[ids]
    is_kept = mapped_ids >= 0
    return TermSequences(compute_offsets(is_kept)[offsets], mapped_ids[is_kept])


@writes(_STEM_BATCHES)
def _count_stems(shard: Shard, documents: DocumentSet) -> Iterator[tuple[pa.Array, np.ndarray]]:
    """Yield stems, with their counts and document frequencies as int64 (stem_count, 2)."""
    batches = list(map(_stem_documents, documents.iterate_batches(shard)))
    shard[_STEM_BATCHES] = batches
    for stems, sequences in batches:
        id_arrays = sequences.term_ids, sequences.count_terms(len(stems)).indices
        yield stems, np.column_stack([np.bincount(ids, minlength=len(stems)) for ids in id_arrays])


def _select_frequent_terms(
    _shard: Shard, stems: pa.Array, totals: np.ndarray, min_frequency: int, max_count: int
) -> TermVocabulary:
    is_kept = totals[:, 1] >= min_frequency
    candidates = TermVocabulary(stems.cast(TEXT).filter(is_kept), *totals[is_kept].T)
    return _select_most_frequent(candidates, max_count)


def _select_most_frequent(vocabulary: TermVocabulary, max_count: int) -> TermVocabulary:
    table = pa.table({"term": vocabulary.terms, "count": vocabulary.counts})
    sort_keys = [("count", "descending"), ("term", "ascending")]
    order = to_numpy(pc.sort_indices(table, sort_keys))[:max_count]
    terms, counts, frequencies = vocabulary
    return TermVocabulary(terms.take(order), counts[order], frequencies[order])


@writes(_STEM_BATCHES, TERM_SEQUENCES)
def _store_term_sequences(shard: Shard, terms: pa.Array) -> None:
    lengths, term_ids = [np.empty(0, np.int64)], [np.empty(0, np.int32)]
    for stems, (stem_offsets, stem_ids) in shard.pop(_STEM_BATCHES):
        sequences = _map_ids(stem_offsets, stem_ids, find_indices(stems, terms))
        lengths.append(np.diff(sequences.offsets))
        term_ids.append(sequences.term_ids)
    offsets = compute_offsets(np.concatenate(lengths))
    shard[TERM_SEQUENCES] = TermSequences(offsets, np.concatenate(term_ids))
