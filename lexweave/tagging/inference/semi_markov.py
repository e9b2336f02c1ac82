"""The semi-Markov CRF of Sarawagi and Cohen (2004).

With k entity types, the labels are k each for a segment's first, inner, last and only token (B, I,
E, S), and then O. A segment's score is the sum of those of its tokens' labels, of its length, and
up to `MAX_PHRASE_FEATURE_LENGTH` tokens of its phrase. Transitions join whole segments, and use
the rows and columns of the S labels and O.

A position is a boundary between tokens: position p follows the sentence's first p tokens. A state
is an entity type, O, or the sentence boundary. The forward recurrences are

    ended[p, y] = logsumexp_l(started[p - l, y] + score of the segment p - l : p with state y)
    started[p, y] = logsumexp_x(ended[p, x] + transitions[x, y])

The expected counts come from differentiating those in reverse. With max in place of logsumexp,
the same code counts the best segmentation.
"""

from typing import Any, NamedTuple

import numpy as np

from lexweave.kernels.arrays import freeze_arrays
from lexweave.kernels.jit import helper, kernel
from lexweave.kernels.simd import LANES, allocate_aligned, allocate_aligned_zeros, pad_length
from lexweave.kernels.simd_math import (
    add,
    add_at,
    exp,
    fma,
    load,
    log,
    maximum,
    multiply,
    reduce_max,
    reduce_sum,
    splat,
    store,
    subtract,
)
from lexweave.tagging.inference.lattice import find_max_length

MAX_PHRASE_FEATURE_LENGTH = 4
#: A lower probability is lost in a float32 sum of counts.
_MIN_PROBABILITY = 1e-8
#: At this inverse temperature, only the highest log weight has any probability.
_ARGMAX_INVERSE_TEMPERATURE = 1e30
#: Times the type count, the first column of the I, E and S labels. That of the B labels is 0.
_INNER, _LAST, _SINGLE = 1, 2, 3
_NO_QUERIES = np.empty((0, 2), np.int64)


class SegmentExpectations(NamedTuple):
    #: The sum over the sentences.
    log_partition: float
    #: float32, shaped like `SegmentLattice.scores`: the expected count of each score.
    counts: np.ndarray
    #: float32, with one probability for each query.
    query_probabilities: np.ndarray


class SegmentLattice(NamedTuple):
    """The scores of a batch of sentences."""

    #: int64 (sentence_count + 1,). Sentence i has the tokens offsets[i]:offsets[i + 1].
    offsets: np.ndarray
    #: float32 (row_count, padded label count). The rows are: the transitions; the tokens; for each
    #: phrase length from 2, the phrases that start at each token; and the segment lengths from 2.
    #: Phrases and lengths use the columns of the B labels.
    scores: np.ndarray
    type_count: int

    def compute_expected_counts(
        self, best_only: bool = False, queries: np.ndarray = _NO_QUERIES
    ) -> SegmentExpectations:
        """Run inference on every sentence.

        Parameters
        ----------
        best_only : count only the best segmentation; the log partition is then its score
        queries : int64 (token_count, 2). Row t requests the probability of the segment with that
            length and entity type that ends with token t; a type of -1 requests nothing
        """
        counts = allocate_aligned_zeros(self.scores.shape)
        query_probabilities = np.zeros(len(queries), np.float32)
        buffers = _SegmentBuffers.allocate(self)

        # The S labels and O are adjacent, and the start row follows their rows.
        boundary = self.type_count + 1
        state_labels = slice(_SINGLE * self.type_count, _SINGLE * self.type_count + boundary)
        to_states = np.s_[state_labels.start : state_labels.stop + 1, state_labels]
        to_boundary = np.s_[state_labels.stop + 1, state_labels]
        buffers.transitions[:, :boundary] = self.scores[to_states]
        buffers.transitions[:boundary, boundary] = self.scores[to_boundary]
        log_partition = _run_inference(
            *freeze_arrays((self, queries)), best_only, buffers, counts, query_probabilities
        )
        counts[to_states] = buffers.transition_counts[:, :boundary]
        counts[to_boundary] = buffers.transition_counts[:boundary, boundary]
        return SegmentExpectations(log_partition, counts, query_probabilities)


class _SegmentBuffers(NamedTuple):
    """Working memory. `width` is the padded state count; arrays are float32 unless stated."""

    #: (state_count, width): log weights, and expected counts.
    transitions: np.ndarray
    transition_counts: np.ndarray
    #: (2, width): 0 for the states allowed for one token, and for several tokens; otherwise -inf.
    length_penalties: np.ndarray
    #: (position_count, width): the forward scores, and the marginal probabilities of the same.
    started: np.ndarray
    ended: np.ndarray
    start_probabilities: np.ndarray
    end_probabilities: np.ndarray
    #: float64 (position_count,). To preserve precision, shifts[p] is subtracted from started[p]
    #: and from ended[p + 1].
    shifts: np.ndarray
    #: (term_count, LANES): the terms of one logsumexp, for `LANES` states.
    terms: np.ndarray
    #: int64 (state_count,). If the terms are transitions, the source state of each.
    source_states: np.ndarray

    @classmethod
    def allocate(cls, lattice: SegmentLattice) -> "_SegmentBuffers":
        type_count = lattice.type_count
        state_count = type_count + 2
        max_length = find_max_length(lattice.offsets)
        width = pad_length(state_count)
        transitions, transition_counts = allocate_aligned_zeros((2, state_count, width))
        transitions[:] = -np.inf
        length_penalties = np.full((2, width), -np.inf, np.float32)
        length_penalties[0, : type_count + 1] = 0
        length_penalties[1, :type_count] = 0
        by_position = allocate_aligned((4, max_length + 1, width), np.float32)
        started, ended, start_probabilities, end_probabilities = by_position
        return cls(
            transitions,
            transition_counts,
            length_penalties,
            started,
            ended,
            start_probabilities,
            end_probabilities,
            np.zeros(max_length + 1),
            allocate_aligned((max(state_count, max_length), LANES), np.float32),
            np.empty(state_count, np.int64),
        )


@helper
def _reduce_terms(terms: np.ndarray, term_count: int, best_only: bool) -> Any:
    """Return the logsumexp of the first `term_count` rows, or with `best_only` their maximum."""
    maxima, sums = splat(-np.inf), splat(0)
    for i in range(term_count):
        maxima = maximum(maxima, load(terms, i * LANES))
    if not best_only:
        for i in range(term_count):
            sums = add(sums, exp(subtract(load(terms, i * LANES), maxima)))
    return add(maxima, log(maximum(sums, 1)))


@helper
def _distribute_probability(
    terms: np.ndarray, term_count: int, log_total: Any, probability: Any, best_only: bool
) -> None:
    """Replace each term by its share of `probability`, given `log_total` from `_reduce_terms`.

    With `best_only`, the first of the highest terms gets all of it.
    """
    inverse_temperature = _ARGMAX_INVERSE_TEMPERATURE if best_only else 1.0
    for i in range(term_count):
        log_fraction = subtract(load(terms, i * LANES), log_total)
        share = multiply(probability, exp(multiply(log_fraction, inverse_temperature)))
        store(terms, i * LANES, share)
        probability = fma(share, -1.0 if best_only else 0.0, probability)


@helper
def _get_first_token_row(lattice: SegmentLattice) -> int:
    """Return the number of transition rows: those of the labels, the start and the end."""
    return 4 * lattice.type_count + 3


@helper
def _get_first_length_row(lattice: SegmentLattice) -> int:
    return _get_first_token_row(lattice) + MAX_PHRASE_FEATURE_LENGTH * lattice.offsets[-1]


@helper
def _locate_segment(
    lattice: SegmentLattice, last_token: int, length: int, lane: int
) -> tuple[int, int, int]:
    """Return the flat indices in `scores` of a segment's first token, length, and phrase or -1."""
    token_count, width = lattice.offsets[-1], lattice.scores.shape[1]
    token_index = (_get_first_token_row(lattice) + last_token - length + 1) * width + lane
    length_index = (_get_first_length_row(lattice) + length - 2) * width + lane
    has_phrase = length <= MAX_PHRASE_FEATURE_LENGTH
    phrase_index = token_index + (length - 1) * token_count * width if has_phrase else -1
    return token_index, length_index, phrase_index


@helper
def _fill_segment_terms(
    lattice: SegmentLattice, buffers: _SegmentBuffers, position: int, last_token: int, lane: int
) -> int:
    """Write the terms of `ended[position]`, one for each length from 1. Return their number.

    `last_token` is the batch's index of the token before `position`.
    """
    scores, type_count, width = lattice.scores, lattice.type_count, buffers.started.shape[1]
    last_index = _locate_segment(lattice, last_token, 1, lane)[0]
    single_scores = load(scores, last_index + _SINGLE * type_count)
    single_scores = add(single_scores, load(buffers.length_penalties, lane))
    started = load(buffers.started, (position - 1) * width + lane)
    store(buffers.terms, 0, add(started, single_scores))

    # The scores of all of a segment's tokens but the first.
    tail_scores = load(scores, last_index + _LAST * type_count)
    tail_scores = add(tail_scores, load(buffers.length_penalties, width + lane))
    max_length = min(position, len(scores) - _get_first_length_row(lattice) + 1)
    length = 1
    while length < max_length and reduce_max(tail_scores) > -np.inf:
        length += 1
        token_index, length_index, phrase_index = _locate_segment(lattice, last_token, length, lane)
        segment_scores = add(load(scores, token_index), load(scores, length_index))
        segment_scores = add(segment_scores, tail_scores)
        if phrase_index >= 0:
            segment_scores = add(segment_scores, load(scores, phrase_index))
        start = position - length
        shift = buffers.shifts[start] - buffers.shifts[position - 1]
        started = add(load(buffers.started, start * width + lane), shift)
        store(buffers.terms, (length - 1) * LANES, add(started, segment_scores))
        tail_scores = add(tail_scores, load(scores, token_index + _INNER * type_count))
    return length


@helper
def _add_segment_counts(
    lattice: SegmentLattice,
    buffers: _SegmentBuffers,
    position: int,
    last_token: int,
    lane: int,
    max_length: int,
    counts: np.ndarray,
) -> None:
    """Add the probability in `terms` of each length to its scores' `counts`, and to its start."""
    type_count, width = lattice.type_count, buffers.started.shape[1]
    # The probability of the longer segments, for which the current first token is not the first.
    longer_probability = splat(0)
    for length in range(max_length, 0, -1):
        token_index, length_index, phrase_index = _locate_segment(lattice, last_token, length, lane)
        probability = load(buffers.terms, (length - 1) * LANES)
        add_at(buffers.start_probabilities, (position - length) * width + lane, probability)
        if length == 1:
            add_at(counts, token_index + _LAST * type_count, longer_probability)
            add_at(counts, token_index + _SINGLE * type_count, probability)
        elif reduce_max(add(probability, longer_probability)) > _MIN_PROBABILITY:
            add_at(counts, token_index, probability)
            add_at(counts, token_index + _INNER * type_count, longer_probability)
            add_at(counts, length_index, probability)
            if phrase_index >= 0:
                add_at(counts, phrase_index, probability)
            longer_probability = add(longer_probability, probability)


@helper
def _fill_transition_terms(buffers: _SegmentBuffers, position: int, lane: int) -> int:
    """Write the terms of `started[position]`, one for each reachable state. Return their number."""
    shift = buffers.shifts[position] - buffers.shifts[position - 1] if position else 0.0
    width = buffers.transitions.shape[1]
    term_count = 0
    for state in range(len(buffers.transitions)):
        score = buffers.ended[position, state] - shift
        transition_scores = load(buffers.transitions, state * width + lane)
        store(buffers.terms, term_count * LANES, add(transition_scores, score))
        buffers.source_states[term_count] = state
        term_count += score > -np.inf
    return term_count


@helper
def _run_forward_pass(
    lattice: SegmentLattice,
    buffers: _SegmentBuffers,
    first_token: int,
    token_count: int,
    best_only: bool,
) -> float:
    """Fill the forward scores of one sentence, and zero its probabilities. Return log Z."""
    width, boundary = buffers.transitions.shape[1], lattice.type_count + 1
    buffers.ended[0] = -np.inf
    buffers.ended[0, boundary] = 0
    for position in range(token_count + 1):
        if position:
            last_token = first_token + position - 1
            maxima = splat(-np.inf)
            for lane in range(0, width, LANES):
                term_count = _fill_segment_terms(lattice, buffers, position, last_token, lane)
                ended = _reduce_terms(buffers.terms, term_count, best_only)
                store(buffers.ended, position * width + lane, ended)
                maxima = maximum(maxima, ended)
            max_score = reduce_max(maxima)
            increment = max_score if max_score > -np.inf else 0
            buffers.shifts[position] = buffers.shifts[position - 1] + increment
        for lane in range(0, width, LANES):
            index = position * width + lane
            term_count = _fill_transition_terms(buffers, position, lane)
            store(buffers.started, index, _reduce_terms(buffers.terms, term_count, best_only))
            store(buffers.start_probabilities, index, splat(0))
            store(buffers.end_probabilities, index, splat(0))
    return buffers.shifts[token_count] + buffers.started[token_count, boundary]


@helper
def _backpropagate_transitions(buffers: _SegmentBuffers, position: int, best_only: bool) -> None:
    """Distribute `start_probabilities[position]` over the transitions and `end_probabilities`."""
    width = buffers.transitions.shape[1]
    for lane in range(0, width, LANES):
        index = position * width + lane
        term_count = _fill_transition_terms(buffers, position, lane)
        log_total = load(buffers.started, index)
        probability = load(buffers.start_probabilities, index)
        _distribute_probability(buffers.terms, term_count, log_total, probability, best_only)
        for i in range(term_count):
            state = buffers.source_states[i]
            shares = load(buffers.terms, i * LANES)
            add_at(buffers.transition_counts, state * width + lane, shares)
            buffers.end_probabilities[position, state] += reduce_sum(shares)


@kernel
def _run_inference(
    lattice: SegmentLattice,
    queries: np.ndarray,
    best_only: bool,
    buffers: _SegmentBuffers,
    counts: np.ndarray,
    query_probabilities: np.ndarray,
) -> float:
    """Fill the arrays of a `SegmentExpectations`, which are zero on entry. Return the sum of log Z.

    The counts of the transitions go to `buffers.transition_counts`.
    """
    offsets, terms, width = lattice.offsets, buffers.terms, buffers.transitions.shape[1]
    log_partition = 0.0
    for sentence in range(len(offsets) - 1):
        first_token = offsets[sentence]
        token_count = offsets[sentence + 1] - first_token
        if not token_count:
            continue
        log_partition += _run_forward_pass(lattice, buffers, first_token, token_count, best_only)
        buffers.start_probabilities[token_count, lattice.type_count + 1] = 1
        for position in range(token_count, -1, -1):
            _backpropagate_transitions(buffers, position, best_only)
            if not position:
                break
            last_token = first_token + position - 1
            for lane in range(0, width, LANES):
                index = position * width + lane
                max_length = _fill_segment_terms(lattice, buffers, position, last_token, lane)
                log_total = load(buffers.ended, index)
                probability = load(buffers.end_probabilities, index)
                _distribute_probability(terms, max_length, log_total, probability, best_only)
                _add_segment_counts(
                    lattice, buffers, position, last_token, lane, max_length, counts
                )
                if len(queries):
                    length, column = queries[last_token, 0], queries[last_token, 1] - lane
                    if 0 <= column < LANES and length <= max_length:
                        query_probabilities[last_token] = terms[length - 1, column]
    return log_partition
