"""Find the key phrases that set each group of documents apart from the other groups.

With p and q a phrase's relative frequencies inside and outside a group, its score is its term of
the Kullback-Leibler divergence, p log(p / q): the informativeness of Tomokiyo and Hurst (2003).
That is scaled down by the group's share of the phrase, so a phrase of many groups heads none.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.corpus.documents import DocumentBatch
from lexweave.engine.collectives.grouping import KeyGroups
from lexweave.engine.driver import Engine
from lexweave.engine.plan import Step, step, writes
from lexweave.engine.shard import Shard
from lexweave.kernels.arrays import (
    TEXT,
    compute_offsets,
    create_list_array,
    expand_ranges,
    expand_row_indices,
)
from lexweave.kernels.hashing import hash_keys, intern_keys
from lexweave.text.keyphrases.candidates import find_candidates
from lexweave.text.keyphrases.extraction import format_phrases, select_top_scores
from lexweave.text.keyphrases.word_flags import SINGLE_CHARACTER, classify_words
from lexweave.tokenization.byte_ranges import intern_strings, take_strings
from lexweave.tokenization.phrase_matcher import compute_sequence_keys
from lexweave.tokenization.stemming import stem_words
from lexweave.tokenization.words import tokenize_words

_GROUP_ROWS = "contrast.group_rows"
#: The key of the row that holds a group's total weight. No phrase has it.
_TOTAL_KEY = 0
#: A phrase of several words is rarer than its words, and says more.
_MULTIWORD_WEIGHT = 2.5
#: Keeps the order by frequency among phrases that are no more frequent in the group than outside.
_MIN_LOG_RATIO = 1e-3
#: For each group, a shard forwards this many times `top` of its phrases to be scored.
_CANDIDATE_FACTOR = 50


class GroupPhrases(NamedTuple):
    """The groups that one shard owns in one pass."""

    names: pa.Array
    #: Lists of strings and of float64, best first.
    keywords: pa.Array
    scores: pa.Array
    pass_index: int


class _PhraseRows(NamedTuple):
    """One row for each spelling of a phrase in each group of a batch."""

    #: int64: the hash of the phrase's stems.
    keys: np.ndarray
    names: pa.Array
    spellings: pa.Array
    #: float32: the sum over the documents of 1 + log(count).
    weights: np.ndarray
    is_multiword: np.ndarray


class _GroupRows(NamedTuple):
    """One row for each phrase of a group, and one for the group's total."""

    names: pa.Array
    is_total: np.ndarray
    spellings: pa.Array
    #: float64: the weight in the group, and in all groups.
    weights: np.ndarray
    overall_weights: np.ndarray
    is_multiword: np.ndarray


def find_group_phrases(engine: Engine, batches: Step, top: int, consume: Step) -> list[list[Any]]:
    """Find up to `top` phrases for each group. A single group gets its most frequent ones.

    Parameters
    ----------
    batches : `(shard, *args)` yields a `DocumentBatch` and the group of each document, as int64 or
        large strings
    consume : `(shard, phrases: GroupPhrases, *args)`; it runs on every shard in every pass

    Returns
    -------
    What `consume` returned, indexed by shard and then by pass.
    """
    engine.group_by_key(
        rows=batches.wrap_in(_iterate_phrase_rows),
        consume=step(_sum_phrase_weights, _CANDIDATE_FACTOR * top),
    )
    return engine.group_by_key(step(_pop_group_rows), consume.wrap_in(_select_phrases, top))


def _iterate_phrase_rows(
    shard: Shard, generate: Callable[..., Iterable[tuple[DocumentBatch, pa.Array]]], *args: Any
) -> Iterator[_PhraseRows]:
    for documents, names in generate(shard, *args):
        yield _count_phrases(documents, names)


def _count_phrases(documents: DocumentBatch, names: pa.Array) -> _PhraseRows:
    language, version = documents.language, documents.tokenization_version
    tokens = tokenize_words(documents.texts, version, language)
    form_flags = classify_words(tokens.forms, language, version)
    starts, lengths = find_candidates(tokens, form_flags, language, version)
    is_letter = (lengths == 1) & (form_flags[tokens.form_ids[starts]] & SINGLE_CHARACTER != 0)
    starts, lengths = starts[~is_letter], lengths[~is_letter]
    spellings, spelling_ids = intern_strings(tokens.slice_source(starts, starts + lengths - 1))

    document_keys = tokens.text_indices[starts] << 32 | spelling_ids
    _, occurrences, counts = np.unique(document_keys, return_index=True, return_counts=True)
    group_names, group_ids = intern_keys(names)
    occurrence_groups = group_ids[tokens.text_indices[starts[occurrences]]].astype(np.int64)
    group_keys = occurrence_groups << 32 | spelling_ids[occurrences]
    _, firsts, row_indices = np.unique(group_keys, return_index=True, return_inverse=True)
    weights = np.bincount(row_indices, 1 + np.log(counts), len(firsts))
    row_groups, phrases = occurrence_groups[firsts], occurrences[firsts]

    stem_keys = hash_keys(stem_words(tokens.forms, language))
    word_keys = stem_keys[tokens.form_ids[expand_ranges(starts[phrases], lengths[phrases])]]
    keys = compute_sequence_keys(compute_offsets(lengths[phrases]), word_keys)
    group_count = len(group_names)
    return _PhraseRows(
        keys=np.append(keys & (2**63 - 1) | 1, np.full(group_count, _TOTAL_KEY)),
        names=group_names.take(np.append(row_groups, np.arange(group_count))),
        spellings=pa.concat_arrays(
            [take_strings(spellings, spelling_ids[phrases]), pa.array([""] * group_count, TEXT)]
        ),
        weights=np.append(weights, np.bincount(row_groups, weights, group_count)).astype(
            np.float32
        ),
        is_multiword=np.append(lengths[phrases] > 1, np.zeros(group_count, bool)),
    )


@writes(_GROUP_ROWS)
def _sum_phrase_weights(shard: Shard, received: KeyGroups, max_candidate_count: int) -> None:
    """Sum the rows of each phrase by group, and keep each group's most distinctive phrases."""
    rows = _PhraseRows(received.keys, *received.columns)
    phrase_ids = expand_row_indices(received.offsets)
    group_names, group_ids = intern_keys(rows.names)
    _, pair_ids = intern_keys(pa.array(phrase_ids << 32 | group_ids))
    weights = np.bincount(pair_ids, rows.weights)
    # The spelling of a pair is that of its heaviest row. Headlines do not show a word's case.
    is_upper = pc.utf8_is_upper(rows.spellings).to_numpy(zero_copy_only=False)
    spelling_scores = rows.weights * np.where(is_upper, 0.2, 1)
    _, best_rows = select_top_scores(pair_ids, spelling_scores, len(weights), 1)

    overall_weights = np.bincount(phrase_ids, rows.weights)[phrase_ids[best_rows]]
    is_total = rows.keys[phrase_ids[best_rows]] == _TOTAL_KEY
    is_multiword = rows.is_multiword[best_rows]
    priorities = weights * _weigh_phrases(weights, overall_weights, is_multiword)
    priorities[is_total] = np.inf
    _, kept = select_top_scores(
        group_ids[best_rows], priorities, len(group_names), max_candidate_count
    )
    group_rows = _GroupRows(
        rows.names.take(best_rows[kept]),
        is_total[kept],
        rows.spellings.take(best_rows[kept]),
        weights[kept].astype(np.float64),
        overall_weights[kept].astype(np.float64),
        is_multiword[kept],
    )
    shard[_GROUP_ROWS] = [*(shard.pop(_GROUP_ROWS) if received.pass_index else []), group_rows]


def _weigh_phrases(
    weights: np.ndarray, overall_weights: np.ndarray, is_multiword: np.ndarray
) -> np.ndarray:
    """Return the factor of a score that does not depend on the sizes of the groups."""
    shares = weights / np.maximum(overall_weights, 1)
    return np.sqrt(shares) * np.where(is_multiword, _MULTIWORD_WEIGHT, 1)


@writes(_GROUP_ROWS)
def _pop_group_rows(shard: Shard) -> list[_GroupRows]:
    return shard.pop(_GROUP_ROWS)


def _select_phrases(
    shard: Shard, received: KeyGroups, top: int, consume: Callable[..., Any], *args: Any
) -> Any:
    rows = _GroupRows(received.keys, *received.columns)
    phrases = np.flatnonzero(~rows.is_total)
    groups = expand_row_indices(received.offsets)[phrases]
    inside_totals = rows.weights[rows.is_total][groups]
    outside_totals = rows.overall_weights[rows.is_total][groups] - inside_totals
    weights, overall_weights = rows.weights[phrases], rows.overall_weights[phrases]

    inside_frequencies = weights / inside_totals
    outside_frequencies = (overall_weights - weights + 1) / (np.maximum(outside_totals, 0) + 1)
    log_ratios = np.log(inside_frequencies / outside_frequencies).clip(0) + _MIN_LOG_RATIO
    factors = _weigh_phrases(weights, overall_weights, rows.is_multiword[phrases])
    scores = inside_frequencies * log_ratios * factors
    offsets, best = select_top_scores(groups, scores, len(rows.names), top)
    keywords = format_phrases(rows.spellings.take(phrases[best])).cast(pa.string())
    group_phrases = GroupPhrases(
        rows.names,
        create_list_array(offsets, keywords),
        create_list_array(offsets, scores[best]),
        received.pass_index,
    )
    return consume(shard, group_phrases, *args)
