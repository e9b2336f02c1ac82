"""Inference on linear chains, with and without limits, against enumeration."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.special import logsumexp

from lexweave.tagging.inference.constraints import LabelCountLimits, enforce_limits
from tests.tagging.enumeration import (
    BIO,
    create_chain,
    create_scheme,
    enumerate_paths,
    generate_scores,
    sum_marginals,
)


@pytest.mark.parametrize("scale", [1, 40, 1e4])
@pytest.mark.parametrize(
    ("scheme", "token_count"), [(BIO, 1), (BIO, 2), (BIO, 5), (create_scheme("abcde", "bioes"), 3)]
)
def test_chain_inference_matches_enumeration(scheme, token_count, scale):
    label_count, penalties = len(scheme.labels), scheme.compute_penalties()
    scores = generate_scores(label_count + 2 + token_count, label_count, token_count, scale)
    path_scores = enumerate_paths(scores, penalties, token_count)
    log_partition = logsumexp(list(path_scores.values()))
    ranked_paths = sorted(path_scores, key=path_scores.get, reverse=True)
    chain = create_chain(scores, penalties, token_count)

    assert tuple(chain.find_best_paths()) == ranked_paths[0]
    assert tuple(chain.find_best_paths(beam_size=200)) == ranked_paths[0]

    paths, probabilities = chain.find_n_best_paths(4)
    assert list(map(tuple, paths))[: len(ranked_paths)] == ranked_paths[:4]
    expected = [np.exp(path_scores[path] - log_partition) for path in ranked_paths[:4]]
    assert probabilities[0, : len(ranked_paths)] == pytest.approx(expected, abs=1e-5 * scale)

    marginals = chain.compute_marginals()
    expected = sum_marginals(path_scores, log_partition, label_count)
    assert marginals.log_partitions[0] == pytest.approx(log_partition, rel=1e-5, abs=1e-5)
    assert marginals.token_probabilities[:, :label_count] == pytest.approx(
        expected, abs=1e-5 * scale
    )


@pytest.mark.parametrize("scale", [1, 300])
def test_marginals_of_a_long_sentence_sum_to_one(scale):
    scores = generate_scores(7 + 50_000, 5, scale=scale)
    marginals = create_chain(scores, BIO.compute_penalties(), 50_000).compute_marginals()
    assert np.isfinite(marginals.log_partitions).all()
    assert marginals.token_probabilities.sum(axis=1) == pytest.approx(1, abs=1e-3)


def test_concurrent_inference_matches_sequential_inference():
    penalties = BIO.compute_penalties()

    def decode_sentence(seed):
        chain = create_chain(generate_scores(7 + 200, 5, seed), penalties, 200)
        path = chain.find_best_paths()
        return path.tobytes(), chain.compute_marginals().token_probabilities.tobytes()

    expected = list(map(decode_sentence, range(100)))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(decode_sentence, range(100))) == expected


@pytest.mark.parametrize("seed", range(4))
def test_integer_programming_finds_the_best_path_within_limits(seed):
    scores, penalties = generate_scores(7 + 5, 5, seed, 2), BIO.compute_penalties()
    path_scores = enumerate_paths(scores, penalties, 5)
    limits = LabelCountLimits(
        np.array([BIO.mark_opening_labels("x"), BIO.mark_opening_labels("y")]),
        np.array([0, 2]),
        np.array([1, np.inf]),
    )
    chain = create_chain(scores, penalties, 5)
    best_path = chain.find_best_paths()
    enforce_limits(chain, best_path, limits)
    allowed_paths = [path for path in path_scores if path.count(0) <= 1 and path.count(1) >= 2]
    assert tuple(best_path) == max(allowed_paths, key=path_scores.get)
