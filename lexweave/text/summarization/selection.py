"""Select the sentences of each summary greedily, within its budget.

For `coverage`, the ranks predict how often an ideal summary uses each term, as a Poisson count. A
sentence's gain is the expected number of those uses that it adds, divided by its length, so
repeated content gains little. Gains only decrease, so one is recomputed only when it reaches the
top of a heap (the lazy greedy algorithm of Minoux, 1978). Other methods select by score.
"""

from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from lexweave.kernels.arrays import freeze_arrays, to_numpy
from lexweave.kernels.jit import helper, kernel
from lexweave.text.summarization.terms import TermBags
from lexweave.tokenization.sentences.splitter import SentenceSpans

#: The ideal summary of n sentences has (n + 1) times this many words.
_IDEAL_WORDS_PER_SENTENCE = 10
#: Converts a budget in words to one in sentences.
_WORDS_PER_SENTENCE = 20
#: The weight of a content word after its first use, and of any use of a stop word.
_REPEAT_WEIGHT, _STOP_WORD_WEIGHT = 0.2, 0.4
#: A gain is multiplied by the sentence's score to this power.
_SCORE_EXPONENT = 0.3
#: The next two settings are interpolated between their values for summaries of these lengths. A
#: single sentence must say much, wherever it stands. Several should each be short and early.
_SUMMARY_LENGTHS = (1, 2, 3)
#: Added to a sentence's length.
_LENGTH_PENALTIES = (24, 12, 4)
#: A score is multiplied by (1 + the sentence's position) to this power.
_POSITION_EXPONENTS = (0, -0.1, -0.2)
#: That exponent fades to 0 between these group sizes: only an article puts its main points first.
_ARTICLE_SIZES = (50, 100)
#: Among this many first sentences, a shorter one is often a byline, and its gain is scaled down.
_HEADER_SENTENCE_COUNT, _MIN_FULL_SENTENCE_WORDS = 8, 7
#: Direct speech elaborates on a story, and rarely reads well without it.
_QUOTATION_WEIGHT = 0.7
_QUOTATION_PATTERN = r"""^(?:["“„«‘「]|``|'[^'])|(?:["”»」]|''|[.?!]['’])[.。]?$"""
#: Keeps the order by priority among sentences that add no term.
_MIN_GAIN = 1e-9
#: The columns of a term's state, with N its count in the ideal summary: the uses m selected so
#: far, P(N = m), P(N > m), and the Poisson rate.
_USE_COUNT, _POINT_PROBABILITY, _TAIL_PROBABILITY, _RATE = range(4)


class SummaryBudget(NamedTuple):
    #: int64 (sentence_count,): what each sentence costs.
    costs: np.ndarray
    #: int64 (group_count,): the maximum total cost of each summary.
    limits: np.ndarray
    is_in_words: bool


def select_sentences(
    sentences: SentenceSpans,
    bags: TermBags,
    scores: np.ndarray,
    budget: SummaryBudget,
    method: str,
    has_query: bool,
) -> np.ndarray:
    """Return bool (sentence_count,): the sentences of the summaries, given float64 `scores`.

    A non-empty group gets at least one sentence, even if it exceeds the budget.
    """
    priorities, term_states = scores, np.empty((0, 4))
    if method == "coverage":
        summary_lengths = budget.limits / (_WORDS_PER_SENTENCE if budget.is_in_words else 1)
        if not has_query:
            exponents = np.interp(summary_lengths, _SUMMARY_LENGTHS, _POSITION_EXPONENTS)
            exponents *= np.interp(bags.group_sizes, _ARTICLE_SIZES, (1, 0))
            scores = scores * (1.0 + sentences.positions) ** exponents.repeat(bags.group_sizes)
        term_states = _create_term_states(bags, scores, summary_lengths)
        priorities = scores ** (1 if has_query else _SCORE_EXPONENT)
        priorities *= _compute_form_weights(sentences, bags, summary_lengths)
    priorities = priorities * (bags.token_counts > 0)
    is_selected = np.zeros(len(scores), bool)
    _select_greedily(
        *freeze_arrays((bags.group_offsets, bags.offsets, bags.term_ids, bags.counts)),
        *freeze_arrays((bags.is_content, bags.is_duplicate, budget.costs, budget.limits)),
        priorities,
        method == "lead",
        term_states,
        np.empty(len(scores)),
        np.empty(len(scores), np.int64),
        is_selected,
    )
    return is_selected


def _compute_form_weights(
    sentences: SentenceSpans, bags: TermBags, summary_lengths: np.ndarray
) -> np.ndarray:
    """Return float64 (sentence_count,): a factor for each sentence's length and quotation marks."""
    penalties = np.interp(summary_lengths, _SUMMARY_LENGTHS, _LENGTH_PENALTIES)
    weights = np.minimum(bags.token_counts / _MIN_FULL_SENTENCE_WORDS, 1)
    weights[sentences.positions >= _HEADER_SENTENCE_COUNT] = 1
    weights /= bags.token_counts + penalties.repeat(bags.group_sizes)
    is_quotation = to_numpy(pc.match_substring_regex(sentences.texts, _QUOTATION_PATTERN))
    weights[is_quotation] *= _QUOTATION_WEIGHT
    return weights


def _create_term_states(
    bags: TermBags, scores: np.ndarray, summary_lengths: np.ndarray
) -> np.ndarray:
    """Return float64 (term_count, 4), for summaries of (group_count,) `summary_lengths`."""
    term_count, group_count = len(bags.is_content), len(summary_lengths)
    entry_scores = scores.repeat(bags.offsets[1:] - bags.offsets[:-1])
    weighted_counts = np.bincount(bags.term_ids, entry_scores * bags.counts, term_count)
    group_indices = np.arange(group_count).repeat(bags.group_sizes)
    weighted_lengths = np.bincount(group_indices, scores * bags.token_counts, group_count)
    ideal_lengths = _IDEAL_WORDS_PER_SENTENCE * (summary_lengths + 1)
    rates = weighted_counts * bags.expand_to_terms(ideal_lengths)
    rates /= bags.expand_to_terms(weighted_lengths)

    zero_probabilities = np.exp(-rates)
    term_states = np.zeros((term_count, 4))
    term_states[:, _POINT_PROBABILITY] = zero_probabilities
    term_states[:, _TAIL_PROBABILITY] = 1 - zero_probabilities
    term_states[:, _RATE] = rates
    return term_states


@helper
def _sift_down(heap: np.ndarray, size: int, gains: np.ndarray) -> None:
    """Restore the max-heap after its root changed. Of equal gains, the earliest sentence wins."""
    parent = 0
    while True:
        best = parent
        for child in range(2 * parent + 1, min(2 * parent + 3, size)):
            child_gain, best_gain = gains[heap[child]], gains[heap[best]]
            if child_gain > best_gain or (child_gain == best_gain and heap[child] < heap[best]):
                best = child
        if best == parent:
            return
        heap[parent], heap[best] = heap[best], heap[parent]
        parent = best


@helper
def _compute_term_gain(
    term_states: np.ndarray, term: int, is_content: bool, count: int, updates_state: bool
) -> float:
    """Return the gain of `count` more uses of `term`: use m + 1 gains its weight times P(N > m)."""
    use_count = term_states[term, _USE_COUNT]
    point_probability = term_states[term, _POINT_PROBABILITY]
    tail_probability = term_states[term, _TAIL_PROBABILITY]
    gain = 0.0
    for _ in range(count):
        content_weight = _REPEAT_WEIGHT if use_count else 1.0
        gain += (content_weight if is_content else _STOP_WORD_WEIGHT) * tail_probability
        use_count += 1
        point_probability *= term_states[term, _RATE] / use_count
        tail_probability = max(tail_probability - point_probability, 0.0)
    if updates_state:
        term_states[term, _USE_COUNT] = use_count
        term_states[term, _POINT_PROBABILITY] = point_probability
        term_states[term, _TAIL_PROBABILITY] = tail_probability
    return gain


@kernel
def _select_greedily(
    group_offsets: np.ndarray,
    offsets: np.ndarray,
    term_ids: np.ndarray,
    counts: np.ndarray,
    is_content: np.ndarray,
    is_duplicate: np.ndarray,
    costs: np.ndarray,
    limits: np.ndarray,
    priorities: np.ndarray,
    stops_at_first_skip: bool,
    term_states: np.ndarray,
    gains: np.ndarray,
    heap: np.ndarray,
    is_selected: np.ndarray,
) -> None:
    """Mark the selected sentences. The first arrays are those of `TermBags` and `SummaryBudget`.

    Parameters
    ----------
    priorities : float64 (sentence_count,), the factor of each sentence's gain
    stops_at_first_skip : whether a summary ends at the first sentence that does not fit
    term_states : float64 (term_count, 4), updated; or (0, 4) to select by priority alone
    gains, heap : float64 and int64 (sentence_count,), scratch space
    is_selected : bool (sentence_count,), all False; output
    """
    for group in range(len(limits)):
        heap_size, remaining_budget = 0, limits[group]
        for sentence in range(group_offsets[group], group_offsets[group + 1]):
            if not is_duplicate[sentence]:
                heap[heap_size], gains[sentence] = sentence, np.inf
                heap_size += 1
        while heap_size and remaining_budget > 0:
            sentence = heap[0]
            entries = range(offsets[sentence], offsets[sentence + 1] if len(term_states) else 0)
            gain = _MIN_GAIN
            for entry in entries:
                term = term_ids[entry]
                gain += _compute_term_gain(
                    term_states, term, is_content[term], counts[entry], False
                )
            gain *= priorities[sentence]
            if gain < gains[sentence]:
                gains[sentence] = gain
            else:
                fits_budget = costs[sentence] <= remaining_budget and priorities[sentence] != 0
                if fits_budget or remaining_budget == limits[group]:
                    is_selected[sentence] = True
                    remaining_budget -= costs[sentence]
                    for entry in entries:
                        term = term_ids[entry]
                        _compute_term_gain(term_states, term, is_content[term], counts[entry], True)
                elif stops_at_first_skip:
                    break
                heap_size -= 1
                heap[0] = heap[heap_size]
            _sift_down(heap, heap_size, gains)
