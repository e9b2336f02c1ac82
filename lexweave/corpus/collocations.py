"""Find and count the phrases of a tokenized corpus, and merge each into one token."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.corpus.segments import SEGMENTS, iterate_segments, save_segments
from lexweave.corpus.vocabulary import Vocabulary
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.kernels.arrays import freeze_arrays, join_runs
from lexweave.kernels.jit import kernel
from lexweave.kernels.string_index import StringIndex
from lexweave.tokenization.phrases import PhraseTable

#: The minimum normalized pointwise mutual information of a collocation (Bouma, 2009).
_MIN_NPMI = 0.5
#: The NPMI of a rarer bigram is too noisy, whatever --min-count allows for words.
_MIN_BIGRAM_COUNT = 10
#: A bigram's key is first_word_id * _WORD_ID_RANGE + second_word_id.
_WORD_ID_RANGE = 1 << 32


class _UnigramModel(NamedTuple):
    words: pa.Array
    #: float64 (word_count,): each word's count divided by `token_count`.
    probabilities: np.ndarray
    token_count: int


def select_frequent_phrases(engine: Engine, phrases: PhraseTable, min_count: int) -> PhraseTable:
    """Return the `phrases` that occur at least `min_count` times in the shards' segments."""
    count_step = step(_count_phrases, engine.share(phrases))
    counts = engine.aggregate("phrases.counts", count_step).collect()
    return phrases.take(np.flatnonzero(counts >= min_count))


def merge_phrases(engine: Engine, phrases: PhraseTable, directory: str) -> int:
    """Rewrite the segments into `directory` with each phrase as one token. Count the tokens."""
    return sum(engine.run(step(_merge_shard_phrases, engine.share(phrases), directory)))


def find_collocations(
    engine: Engine, vocabulary: Vocabulary, token_count: int, min_count: int
) -> PhraseTable:
    """Return the bigrams of `vocabulary` with a high NPMI and at least `min_count` occurrences."""
    model = _UnigramModel(vocabulary.words, vocabulary.counts / token_count, token_count)
    arguments = engine.share(model), max(min_count, _MIN_BIGRAM_COUNT)
    results = engine.reduce_by_key(
        step(_count_bigrams, *arguments), step(_select_bigrams, *arguments), is_combined=True
    )
    keys = np.sort(np.concatenate([keys for passes in results for keys in passes]))
    word_ids = np.column_stack(np.divmod(keys, _WORD_ID_RANGE)).ravel()
    words = vocabulary.words.take(word_ids)
    offsets = np.arange(0, len(words) + 1, 2)
    return PhraseTable.from_words(join_runs(offsets, words, "_"), offsets, words)


def _count_phrases(shard: Shard, phrases: PhraseTable) -> np.ndarray:
    counts = np.zeros(len(phrases.names), np.int64)
    for segment in iterate_segments(shard):
        matches = phrases.find(segment.to_token_batch())
        counts += np.bincount(matches.phrases, minlength=len(counts))
    return counts


@writes(SEGMENTS)
def _merge_shard_phrases(shard: Shard, phrases: PhraseTable, directory: str) -> int:
    return save_segments(shard, map(phrases.merge_segment, iterate_segments(shard)), directory)


def _count_bigrams(
    shard: Shard, model: _UnigramModel, min_count: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each segment's distinct int64 keys of candidate bigrams, and their counts."""
    word_index = shard.compute_once("words", lambda: StringIndex.from_strings(model.words))
    for segment in iterate_segments(shard):
        tokens = segment.to_token_batch()
        word_ids = word_index.find(tokens.forms).astype(np.int64)
        probabilities = model.probabilities[word_ids]
        is_frequent = (word_ids >= 0) & (probabilities >= min_count / model.token_count)
        log_probabilities = np.log(np.where(is_frequent, probabilities, np.nan)).astype(np.float32)
        keys = np.empty(len(tokens.form_ids) + 1, np.int64)
        inputs = freeze_arrays((tokens.offsets, tokens.form_ids, word_ids, log_probabilities))
        key_count = _list_candidate_bigrams(*inputs, keys)
        yield np.unique(keys[:key_count], return_counts=True)


@kernel
def _list_candidate_bigrams(
    offsets: np.ndarray,
    form_ids: np.ndarray,
    word_ids: np.ndarray,
    log_probabilities: np.ndarray,
    keys: np.ndarray,
) -> int:
    """List the bigrams that would reach `_MIN_NPMI` if the rarer word occurred only in them.

    Parameters
    ----------
    offsets : int64 (line_count + 1,), into `form_ids`
    form_ids : int32 (token_count,)
    word_ids : int64 (form_count,), the vocabulary id of each form
    log_probabilities : float32 (form_count,), NaN for a form that is too rare
    keys : int64 (token_count + 1,), receives the bigram keys, whose number is returned
    """
    key_count = 0
    for line in range(len(offsets) - 1):
        for token in range(offsets[line] + 1, offsets[line + 1]):
            first_form, second_form = form_ids[token - 1], form_ids[token]
            first, second = log_probabilities[first_form], log_probabilities[second_form]
            # Always written and conditionally counted, because the branch is unpredictable.
            keys[key_count] = word_ids[first_form] * _WORD_ID_RANGE + word_ids[second_form]
            key_count += (first <= _MIN_NPMI * second) & (second <= _MIN_NPMI * first)
    return key_count


def _select_bigrams(
    shard: Shard, keys: np.ndarray, counts: np.ndarray, model: _UnigramModel, min_count: int
) -> np.ndarray:
    """Return those of the int64 `keys` that are collocations."""
    is_frequent = counts >= min_count
    keys = keys[is_frequent]
    log_joint = np.log(counts[is_frequent] / model.token_count)
    first_ids, second_ids = np.divmod(keys, _WORD_ID_RANGE)
    log_independent = np.log(model.probabilities[first_ids] * model.probabilities[second_ids])
    # NPMI = (log_joint - log_independent) / -log_joint, and log_joint is negative.
    is_collocation = (1 + _MIN_NPMI) * log_joint >= log_independent
    return keys[is_collocation & (first_ids != second_ids)]
