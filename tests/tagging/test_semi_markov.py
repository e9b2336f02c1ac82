"""The semi-Markov lattice against enumeration."""

import itertools

import numpy as np
import pytest
from scipy.special import logsumexp

from lexweave.tagging.inference.semi_markov import MAX_PHRASE_FEATURE_LENGTH, SegmentLattice
from tests.tagging.enumeration import generate_scores


def enumerate_segmentations(token_count, type_count, max_length):
    """Yield tuples of (start, length, state). The state `type_count` is O."""
    if not token_count:
        yield ()
    lengths = range(1, min(token_count, max_length) + 1)
    for length, state in itertools.product(lengths, range(type_count + 1)):
        if state < type_count or length == 1:
            start = token_count - length
            for prefix in enumerate_segmentations(start, type_count, max_length):
                yield (*prefix, (start, length, state))


def list_score_indices(segments, token_count, type_count):
    """Return the rows and the columns of the scores that `segments` uses."""
    first_token_row = 4 * type_count + 3
    first_length_row = first_token_row + MAX_PHRASE_FEATURE_LENGTH * token_count
    states = [3 * type_count + state for _, _, state in segments]
    indices = [(first_token_row - 2, states[0]), (first_token_row - 1, states[-1])]
    indices += itertools.pairwise(states)
    for start, length, state in segments:
        prefixes = [3] if length == 1 else [0, *[1] * (length - 2), 2]
        for i, prefix in enumerate(prefixes):
            indices.append((first_token_row + start + i, type_count * prefix + state))
        if length > 1:
            indices.append((first_length_row + length - 2, state))
        if 1 < length <= MAX_PHRASE_FEATURE_LENGTH:
            indices.append((first_token_row + (length - 1) * token_count + start, state))
    return tuple(np.array(indices).T)


@pytest.mark.parametrize(
    ("token_count", "max_length", "type_count"),
    [(1, 3, 2), (4, 1, 2), (6, 5, 2), (5, 5, 1), (3, 3, 17)],
)
def test_expected_counts_match_enumeration(token_count, max_length, type_count):
    label_count = 4 * type_count + 1
    row_count = label_count + 2 + MAX_PHRASE_FEATURE_LENGTH * token_count + max_length - 1
    scores = generate_scores(row_count, label_count, token_count)
    index_lists = [
        list_score_indices(segments, token_count, type_count)
        for segments in enumerate_segmentations(token_count, type_count, max_length)
    ]
    total_scores = [scores[indices].sum() for indices in index_lists]
    log_partition = logsumexp(total_scores)
    expected_counts, best_counts = np.zeros_like(scores), np.zeros_like(scores)
    for indices, score in zip(index_lists, total_scores, strict=True):
        np.add.at(expected_counts, indices, np.exp(score - log_partition))
    np.add.at(best_counts, index_lists[np.argmax(total_scores)], 1)

    lattice = SegmentLattice(np.array([0, token_count]), scores, type_count)
    result = lattice.compute_expected_counts(queries=np.tile([1, type_count - 1], (token_count, 1)))

    assert result.log_partition == pytest.approx(log_partition, 1e-5)
    assert result.counts == pytest.approx(expected_counts, abs=1e-5)
    token_counts = expected_counts[label_count + 2 :][:token_count]
    assert result.query_probabilities == pytest.approx(token_counts[:, label_count - 2], abs=1e-5)
    assert (lattice.compute_expected_counts(best_only=True).counts == best_counts).all()


def test_best_only_counts_one_of_tied_segmentations():
    scores = generate_scores(11 + MAX_PHRASE_FEATURE_LENGTH * 6 + 2, 9, scale=0)
    result = SegmentLattice(np.array([0, 6]), scores, 2).compute_expected_counts(best_only=True)
    token_counts = result.counts[11:17]
    assert result.log_partition == 0
    assert token_counts.max(axis=1).tolist() == [1] * 6
    assert token_counts.sum() == 6
