"""Count words exactly, in bounded memory, and keep the frequent ones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.corpus.segments import iterate_word_counts
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.kernels import hashing
from lexweave.kernels.arrays import to_numpy
from lexweave.kernels.string_index import StringIndex

#: The shard array that holds a `Vocabulary` of the frequent words that the shard owns.
_CANDIDATES = "corpus.candidates"


class Vocabulary(NamedTuple):
    """The kept words, by descending count and then by spelling. A word's index is its id."""

    #: Large strings (word_count,).
    words: pa.Array
    #: int64 (word_count,).
    counts: np.ndarray


class VocabularyCounts(NamedTuple):
    vocabulary: Vocabulary
    #: The number of distinct words in the corpus, kept or not.
    type_count: int
    #: The count of the most frequent word.
    max_count: int


class _PassStatistics(NamedTuple):
    type_count: int
    max_count: int


class _CountHistogram(NamedTuple):
    #: int64 (value_count,): the distinct counts, and how many words have each.
    counts: np.ndarray
    word_counts: np.ndarray


def count_words(
    engine: Engine, min_count: int, max_vocab: int | None, retained: Vocabulary | None = None
) -> VocabularyCounts:
    """Sum the word counts of all shards' segments.

    Parameters
    ----------
    min_count : rarer words are dropped
    max_vocab : if not None, only this many of the most frequent words are kept
    retained : words that are kept regardless of both limits, with their counts added
    """
    results = engine.reduce_by_key(
        step(iterate_word_counts), step(_store_candidates, min_count, max_vocab), is_combined=True
    )
    statistics: list[_PassStatistics] = [result for passes in results for result in passes]
    if max_vocab:
        min_count = _find_count_threshold(engine, max_vocab) or min_count
    candidates = _concatenate_vocabularies(engine.run(step(_pop_candidates, min_count)))
    vocabulary = _select_most_frequent(candidates, max_vocab)
    if retained:
        vocabulary = _add_retained_words(engine, vocabulary, retained)
    return VocabularyCounts(
        vocabulary,
        type_count=sum(result.type_count for result in statistics),
        max_count=max(result.max_count for result in statistics),
    )


def _find_count_threshold(engine: Engine, max_vocab: int) -> int | None:
    """Return the count of the word of rank `max_vocab`, so that few others reach the driver."""
    histograms: list[_CountHistogram] = engine.run(step(_compute_count_histogram))
    counts = np.concatenate([histogram.counts for histogram in histograms])
    word_counts = np.concatenate([histogram.word_counts for histogram in histograms])
    order = np.argsort(-counts)
    is_past_limit = np.cumsum(word_counts[order]) >= max_vocab
    return int(counts[order][is_past_limit][0]) if is_past_limit.any() else None


def _add_retained_words(engine: Engine, vocabulary: Vocabulary, retained: Vocabulary) -> Vocabulary:
    count_step = step(_count_given_words, engine.share(retained.words))
    corpus_counts = engine.aggregate("corpus.retained_counts", count_step).collect()
    updated = Vocabulary(retained.words, retained.counts + corpus_counts)
    is_new = hashing.find_indices(vocabulary.words, retained.words) < 0
    added = _filter_vocabulary(vocabulary, is_new)
    return _select_most_frequent(_concatenate_vocabularies([updated, added]), None)


def _filter_vocabulary(vocabulary: Vocabulary, is_kept: np.ndarray) -> Vocabulary:
    return Vocabulary(vocabulary.words.filter(is_kept), vocabulary.counts[is_kept])


def _concatenate_vocabularies(vocabularies: Sequence[Vocabulary]) -> Vocabulary:
    words = pa.concat_arrays([vocabulary.words for vocabulary in vocabularies])
    return Vocabulary(words, np.concatenate([vocabulary.counts for vocabulary in vocabularies]))


def _select_most_frequent(vocabulary: Vocabulary, limit: int | None) -> Vocabulary:
    table = pa.table({"word": vocabulary.words, "count": vocabulary.counts})
    sort_keys = [("count", "descending"), ("word", "ascending")]
    order = to_numpy(pc.sort_indices(table, sort_keys))[:limit]
    return Vocabulary(vocabulary.words.take(order), vocabulary.counts[order])


def _count_given_words(shard: Shard, words: pa.Array) -> np.ndarray:
    # The extra element receives the counts of other words, whose index is -1.
    totals = np.zeros(len(words) + 1, np.int64)
    word_index = shard.compute_once("words", lambda: StringIndex.from_strings(words))
    for segment in iterate_word_counts(shard):
        totals[word_index.find(segment.words)] += segment.counts
    return totals[:-1]


@writes(_CANDIDATES)
def _store_candidates(
    shard: Shard, words: pa.Array, counts: np.ndarray, min_count: int, max_vocab: int | None
) -> _PassStatistics:
    candidates = _filter_vocabulary(Vocabulary(words, counts), counts >= min_count)
    if _CANDIDATES in shard:
        candidates = _concatenate_vocabularies([shard[_CANDIDATES], candidates])
    shard[_CANDIDATES] = _select_most_frequent(candidates, max_vocab) if max_vocab else candidates
    return _PassStatistics(len(words), int(counts.max(initial=0)))


def _compute_count_histogram(shard: Shard) -> _CountHistogram:
    candidates: Vocabulary = shard[_CANDIDATES]
    return _CountHistogram(*np.unique(candidates.counts, return_counts=True))


@writes(_CANDIDATES)
def _pop_candidates(shard: Shard, min_count: int) -> Vocabulary:
    candidates: Vocabulary = shard.pop(_CANDIDATES)
    return _filter_vocabulary(candidates, candidates.counts >= min_count)
