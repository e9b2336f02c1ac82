"""Loopy belief propagation against enumeration."""

import itertools

import numpy as np
import pytest
from scipy.special import logsumexp

from lexweave.tagging.inference.decoding import ChainBatch
from lexweave.tagging.inference.skip_chain import propagate_beliefs
from tests.tagging.enumeration import BIO, enumerate_paths, generate_scores, sum_marginals


@pytest.mark.parametrize(
    ("links", "tolerance"), [([[1, 3]], 1e-3), ([[0, 3], [2, 4]], 0.02)], ids=["tree", "loop"]
)
def test_belief_propagation_matches_enumeration(links, tolerance):
    scores, penalties = generate_scores(7 + 5 + 5, 5, scale=0.7), BIO.compute_penalties()
    pair_scores = scores[12:]
    first_paths = enumerate_paths(scores, penalties, 3)
    second_paths = enumerate_paths(np.delete(scores, [7, 8, 9], 0), penalties, 2)
    path_scores = {}
    for first, second in itertools.product(first_paths, second_paths):
        path = first + second
        link_score = sum(pair_scores[path[i], path[j]] for i, j in links)
        path_scores[path] = first_paths[first] + second_paths[second] + link_score
    log_partition = logsumexp(list(path_scores.values()))

    chains = ChainBatch.from_scores(scores.copy(), np.array([0, 3, 5]), penalties)
    link_term, _ = propagate_beliefs(chains, np.array(links), pair_scores)
    marginals = chains.compute_marginals()

    assert link_term + marginals.log_partitions.sum() == pytest.approx(log_partition, abs=tolerance)
    expected = sum_marginals(path_scores, log_partition, 5)
    assert marginals.token_probabilities[:, :5] == pytest.approx(expected, abs=tolerance)
