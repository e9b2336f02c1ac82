"""Every loss against enumeration, and every gradient against finite differences."""

import itertools

import numpy as np
import pytest
from scipy.special import logsumexp

from lexweave.kernels.simd import pad_rows
from lexweave.tagging.trainers import objectives
from lexweave.tagging.trainers.chain_objectives import compute_chain_objective
from lexweave.tagging.trainers.targets import LossParameters, SequenceTargets
from tests.tagging.enumeration import (
    BIO,
    create_chain,
    create_scheme,
    enumerate_paths,
    generate_scores,
)

NO_LINKS = np.empty((0, 2), np.int64)
BIOES = create_scheme("xy", "bioes")
GOLD_PATH = (4, 0, 2, 4, 1)


def create_targets(labels, links=NO_LINKS, offsets=None):
    return SequenceTargets(np.array(offsets or [0, len(labels)]), np.array(labels, np.int32), links)


def create_parameters(scheme, cost=0.0):
    costs = pad_rows(cost * (1 - np.eye(len(scheme.labels))))
    return LossParameters(scheme.compute_penalties(), costs)


def create_objective(loss_name):
    return lambda scores, targets, parameters: compute_chain_objective(
        scores, targets, loss_name, parameters
    )


def compute_loss_and_gradient(loss_name, scores, labels, parameters):
    gradient = scores.copy()
    loss = compute_chain_objective(gradient, create_targets(labels), loss_name, parameters)
    return loss, gradient


def test_memm_probability_is_the_product_of_local_probabilities():
    scores, penalties = generate_scores(7 + 4, 5, 3), BIO.compute_penalties()
    scores[6] = 0
    transitions = scores[:7, :5] + penalties[:, :5]

    def compute_log_probability(path):
        local_scores = transitions[[5, *path[:-1]]] + scores[7:, :5]
        return (local_scores[np.arange(4), path] - logsumexp(local_scores, axis=1)).sum()

    best_path = max(enumerate_paths(scores, penalties, 4), key=compute_log_probability)
    log_probability = compute_log_probability(best_path)
    chain = create_chain(scores, penalties, 4)
    chain.normalize_locally()
    paths, probabilities = chain.find_n_best_paths(1)
    assert tuple(paths[0]) == best_path
    assert probabilities[0, 0] == pytest.approx(np.exp(log_probability), 1e-4)
    loss, _ = compute_loss_and_gradient("memm", scores, best_path, create_parameters(BIO))
    assert loss == pytest.approx(-log_probability, 1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_hinge_losses_equal_the_largest_violation(seed):
    scores = generate_scores(7 + 5, 5, seed)
    path_scores = enumerate_paths(scores, BIO.compute_penalties(), 5)
    error_counts = (np.array(list(path_scores)) != GOLD_PATH).sum(axis=1)
    differences = np.array(list(path_scores.values())) - path_scores[GOLD_PATH]
    violations = {"margin": error_counts + differences, "slack": error_counts * (1 + differences)}
    for loss_name, expected in violations.items():
        loss, _ = compute_loss_and_gradient(loss_name, scores, GOLD_PATH, create_parameters(BIO, 1))
        assert loss == pytest.approx(expected.max(), 1e-4)


def test_crf_loss_marginalizes_unknown_labels():
    scores = generate_scores(7 + 4, 5)
    path_scores = enumerate_paths(scores, BIO.compute_penalties(), 4)
    gold_scores = [score for path, score in path_scores.items() if path[1::2] == (2, 4)]
    expected = logsumexp(list(path_scores.values())) - logsumexp(gold_scores)
    loss, _ = compute_loss_and_gradient("crf", scores, [-1, 2, -1, 4], create_parameters(BIO))
    assert loss == pytest.approx(expected, 1e-5)


@pytest.fixture
def misleading_scores():
    """Scores for three tokens that prefer O, except for B-x at the second."""
    scores = pad_rows(np.zeros((7 + 3, 5)))
    scores[7:, 4] = 5
    scores[8, 0] = 9
    return scores


def test_laso_updates_at_the_search_error(misleading_scores):
    parameters = create_parameters(BIO)
    loss, gradient = compute_loss_and_gradient("laso", misleading_scores, [4, 4, 4], parameters)
    assert loss == 1
    assert gradient[7:, :5].tolist() == [[0] * 5, [1, 0, 0, 0, -1], [0] * 5]


@pytest.mark.parametrize(("expert_probability", "visits_error"), [(0.0, True), (1.0, False)])
def test_searn_visits_the_state_after_an_error_only_without_the_expert(
    misleading_scores, expert_probability, visits_error
):
    parameters = create_parameters(BIO)._replace(expert_probability=expert_probability)
    _, gradient = compute_loss_and_gradient("searn", misleading_scores, [4, 4, 4], parameters)
    assert gradient[0].any() == visits_error


@pytest.mark.parametrize(
    ("objective", "scheme", "extra_row_count", "targets"),
    [
        *(
            (create_objective(name), BIO, 0, create_targets(GOLD_PATH, offsets=[0, 3, 3, 5]))
            for name in ("crf", "memm", "margin", "slack", "searn")
        ),
        (create_objective("crf"), BIO, 0, create_targets([4, -1, 2, -1, 1])),
        (objectives.compute_maxent_objective, BIO, 0, create_targets([4, -1, 2, -1, 1])),
        (
            objectives.compute_semi_markov_objective,
            BIOES,
            3 * 5 + 3,
            create_targets([8, 0, 2, 4, 7]),
        ),
        (
            objectives.compute_skip_chain_objective,
            BIO,
            5,
            create_targets(GOLD_PATH, np.array([[1, 4]]), [0, 3, 5]),
        ),
    ],
)
def test_gradient_matches_finite_differences(objective, scheme, extra_row_count, targets):
    label_count, parameters = len(scheme.labels), create_parameters(scheme, 0.5)
    scores = generate_scores(label_count + 2 + 5 + extra_row_count, label_count, 1)
    gradient, expected = scores.copy(), np.zeros_like(scores)
    objective(gradient, targets, parameters)
    for index in itertools.product(range(len(scores)), range(label_count)):
        raised, lowered = scores.copy(), scores.copy()
        raised[index] += 0.01
        lowered[index] -= 0.01
        change = objective(raised, targets, parameters) - objective(lowered, targets, parameters)
        expected[index] = change / 0.02
    assert np.abs(gradient).max() > 0.1
    assert gradient == pytest.approx(expected, abs=3e-3)
