"""The losses of the probabilistic models. The package docstring defines the parameters."""

import numpy as np

from lexweave.kernels.jit import helper
from lexweave.kernels.simd import LANES
from lexweave.kernels.simd_math import add, add_at, load, store
from lexweave.linear_model.examples import UNKNOWN_LABEL
from lexweave.linear_model.logistic import normalize_row
from lexweave.tagging.inference.forward_backward import add_expected_counts
from lexweave.tagging.inference.lattice import (
    LOG_WEIGHTS,
    SPARE_LAYER,
    LatticeBuffers,
    add_path_counts,
    constrain_emissions,
    count_labels,
)
from lexweave.tagging.trainers.losses.gold import add_costs, is_fully_labeled
from lexweave.tagging.trainers.targets import LossParameters


@helper
def compute_crf_loss(
    emissions: np.ndarray,
    gold_labels: np.ndarray,
    parameters: LossParameters,
    buffers: LatticeBuffers,
    token_gradient: np.ndarray,
    transition_gradient: np.ndarray,
) -> float:
    """The negative conditional log-likelihood (Lafferty et al., 2001), summed over unknown labels.

    With costs, it is the softmax-margin loss (Gimpel and Smith, 2010).
    """
    if is_fully_labeled(gold_labels):
        gold_score = add_path_counts(
            emissions, buffers.tables, gold_labels, -1.0, token_gradient, transition_gradient
        )
    else:
        constrained = buffers.layers[SPARE_LAYER, : len(gold_labels)]
        constrain_emissions(emissions, gold_labels, constrained)
        gold_score, _ = add_expected_counts(
            constrained, buffers, -1.0, token_gradient, transition_gradient
        )
    add_costs(emissions, gold_labels, parameters.costs)
    log_partition, _ = add_expected_counts(
        emissions, buffers, 1.0, token_gradient, transition_gradient
    )
    return log_partition - gold_score


@helper
def compute_memm_loss(
    emissions: np.ndarray,
    gold_labels: np.ndarray,
    parameters: LossParameters,
    buffers: LatticeBuffers,
    token_gradient: np.ndarray,
    transition_gradient: np.ndarray,
) -> float:
    """The maximum-entropy Markov model (McCallum et al., 2000), with a single classifier."""
    tables = buffers.tables
    loss = 0.0
    previous_label = count_labels(tables)
    for t in range(len(gold_labels)):
        label = gold_labels[t]
        if label != UNKNOWN_LABEL and previous_label != UNKNOWN_LABEL:
            loss += compute_local_loss(
                emissions, tables, t, previous_label, label, token_gradient, transition_gradient
            )
        previous_label = label
    return loss


@helper
def count_gold_labels(
    emissions: np.ndarray,
    gold_labels: np.ndarray,
    parameters: LossParameters,
    buffers: LatticeBuffers,
    token_gradient: np.ndarray,
    transition_gradient: np.ndarray,
) -> float:
    """Add the counts of the known labels and of their transitions as the gradient. Return 0."""
    label_count = count_labels(buffers.tables)
    previous_label = label_count
    for t in range(len(gold_labels)):
        label = gold_labels[t]
        if label != UNKNOWN_LABEL:
            token_gradient[t, label] += 1
            if previous_label != UNKNOWN_LABEL:
                transition_gradient[previous_label, label] += 1
        previous_label = label
    if previous_label != UNKNOWN_LABEL:
        transition_gradient[label_count + 1, previous_label] += 1
    return 0.0


@helper
def compute_local_loss(
    emissions: np.ndarray,
    tables: np.ndarray,
    t: int,
    previous_label: int,
    gold_label: int,
    token_gradient: np.ndarray,
    transition_gradient: np.ndarray,
) -> float:
    """Return -log P(`gold_label` at token `t` | `previous_label`), and add its gradient."""
    width = emissions.shape[1]
    for lane in range(0, width, LANES):
        index = t * width + lane
        transition_scores = load(tables[LOG_WEIGHTS], previous_label * width + lane)
        store(token_gradient, index, add(load(emissions, index), transition_scores))
    loss = -np.float64(token_gradient[t, gold_label])
    loss += normalize_row(token_gradient, t, count_labels(tables))
    token_gradient[t, gold_label] -= 1
    for lane in range(0, width, LANES):
        residuals = load(token_gradient, t * width + lane)
        add_at(transition_gradient, previous_label * width + lane, residuals)
    return loss
