"""The objectives of the models that are not linear chains.

Each returns the negative log-likelihood of a batch, and overwrites `scores`, float32
(row_count, width), with its gradient. `TaggerConfig.extract_rows` defines the rows.
"""

from collections.abc import Callable

import numpy as np

from lexweave.kernels.simd import copy_aligned
from lexweave.linear_model.examples import UNKNOWN_LABEL
from lexweave.linear_model.logistic import compute_cross_entropy
from lexweave.tagging.inference.decoding import ChainBatch
from lexweave.tagging.inference.semi_markov import SegmentLattice
from lexweave.tagging.inference.skip_chain import propagate_beliefs
from lexweave.tagging.trainers.targets import LossParameters, SequenceTargets


def compute_semi_markov_objective(
    scores: np.ndarray, targets: SequenceTargets, parameters: LossParameters
) -> float:
    """The objective of the semi-Markov CRF."""
    label_count = len(parameters.penalties) - 2
    type_count = (label_count - 1) // 4

    def run_inference(lattice_scores: np.ndarray) -> tuple[float, np.ndarray]:
        lattice = SegmentLattice(targets.offsets, lattice_scores, type_count)
        expectations = lattice.compute_expected_counts()
        return expectations.log_partition, expectations.counts

    return _compute_likelihood_objective(scores, targets, parameters, run_inference)


def compute_skip_chain_objective(
    scores: np.ndarray, targets: SequenceTargets, parameters: LossParameters
) -> float:
    """The objective of the skip-chain CRF, with the Bethe approximation of the log partition."""
    label_count = len(parameters.penalties) - 2

    def run_inference(lattice_scores: np.ndarray) -> tuple[float, np.ndarray]:
        chains = ChainBatch.from_scores(lattice_scores, targets.offsets, parameters.penalties)
        pair_scores = lattice_scores[-label_count:]
        log_partition, pair_counts = propagate_beliefs(chains, targets.links, pair_scores)
        transition_counts = np.zeros_like(parameters.penalties)
        marginals = chains.compute_marginals(transition_counts=transition_counts)
        # All three parts are views, so `lattice_scores` now holds the expected counts.
        chains.transitions[:] = transition_counts
        pair_scores[:, :label_count] = pair_counts
        return log_partition + marginals.log_partitions.sum(), lattice_scores

    return _compute_likelihood_objective(scores, targets, parameters, run_inference)


def compute_maxent_objective(
    scores: np.ndarray, targets: SequenceTargets, parameters: LossParameters
) -> float:
    """The objective of a classifier of single tokens, which has no transitions."""
    first_token_row = len(parameters.penalties)
    scores[:first_token_row] = 0
    return compute_cross_entropy(scores[first_token_row:], targets.labels, first_token_row - 2)


def _compute_likelihood_objective(
    scores: np.ndarray,
    targets: SequenceTargets,
    parameters: LossParameters,
    run_inference: Callable[[np.ndarray], tuple[float, np.ndarray]],
) -> float:
    """Return the log partition less that of the lattice constrained to the gold labels.

    Parameters
    ----------
    run_inference : maps scores, which it may change, to the log partition and the expected counts
    """
    known_tokens = np.flatnonzero(targets.labels != UNKNOWN_LABEL)
    rows = len(parameters.penalties) + known_tokens
    gold_labels = targets.labels[known_tokens]
    constrained_scores = copy_aligned(scores)
    constrained_scores[rows] = -np.inf
    constrained_scores[rows, gold_labels] = scores[rows, gold_labels]
    if parameters.costs.any():
        scores[rows] += parameters.costs[gold_labels]
    log_partition, expected_counts = run_inference(scores)
    gold_log_partition, gold_counts = run_inference(constrained_scores)
    np.subtract(expected_counts, gold_counts, out=scores)
    return log_partition - gold_log_partition
