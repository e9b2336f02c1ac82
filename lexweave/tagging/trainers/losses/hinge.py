"""The structured hinge losses. The package docstring defines the parameters."""

import numpy as np

from lexweave.kernels.jit import helper
from lexweave.kernels.simd import LANES
from lexweave.kernels.simd_math import add, load, maximum, splat, store
from lexweave.linear_model.examples import UNKNOWN_LABEL
from lexweave.tagging.inference.lattice import (
    LOG_WEIGHTS,
    LOG_WEIGHTS_TRANSPOSED,
    LatticeBuffers,
    add_path_counts,
    count_labels,
)
from lexweave.tagging.inference.viterbi import find_best_path
from lexweave.tagging.trainers.losses.gold import (
    GOLD_PATH,
    PREDICTED_PATH,
    add_costs,
    find_gold_path,
)
from lexweave.tagging.trainers.targets import LossParameters

#: Slack rescaling counts at most this many wrong labels in a sentence.
MAX_ERRORS = 16


@helper
def compute_margin_rescaled_loss(
    emissions: np.ndarray,
    gold_labels: np.ndarray,
    parameters: LossParameters,
    buffers: LatticeBuffers,
    token_gradient: np.ndarray,
    transition_gradient: np.ndarray,
) -> float:
    """The maximum over paths of `cost + score - gold score`.

    With zero costs, it is the structured perceptron of Collins (2002).
    """
    gold_path = buffers.paths[GOLD_PATH, : len(gold_labels)]
    predicted_path = buffers.paths[PREDICTED_PATH, : len(gold_labels)]
    if not find_gold_path(emissions, gold_labels, buffers, gold_path):
        return np.nan
    add_costs(emissions, gold_labels, parameters.costs)
    if not find_best_path(emissions, buffers, predicted_path):
        return np.nan
    predicted_score = add_path_counts(
        emissions, buffers.tables, predicted_path, 1.0, token_gradient, transition_gradient
    )
    gold_score = add_path_counts(
        emissions, buffers.tables, gold_path, -1.0, token_gradient, transition_gradient
    )
    return predicted_score - gold_score


@helper
def compute_slack_rescaled_loss(
    emissions: np.ndarray,
    gold_labels: np.ndarray,
    parameters: LossParameters,
    buffers: LatticeBuffers,
    token_gradient: np.ndarray,
    transition_gradient: np.ndarray,
) -> float:
    """The maximum over paths of `errors * (1 + score - gold score)` (Tsochantaridis et al., 2005).

    That is no sum along a path, so Viterbi runs with a layer for each error count. `buffers` needs
    `MAX_ERRORS + 1` layers.
    """
    tables = buffers.tables
    token_count, label_count = len(gold_labels), count_labels(tables)
    gold_path = buffers.paths[GOLD_PATH, :token_count]
    predicted_path = buffers.paths[PREDICTED_PATH, :token_count]
    if not find_gold_path(emissions, gold_labels, buffers, gold_path):
        return np.nan
    _compute_prefix_scores(emissions, gold_labels, buffers)
    gold_score = add_path_counts(
        emissions, tables, gold_path, 0.0, token_gradient, transition_gradient
    )
    loss, predicted_error_count, last_label = 0.0, 0, 0
    for error_count in range(1, MAX_ERRORS + 1):
        for j in range(label_count):
            prefix_score = buffers.layers[error_count, token_count - 1, j]
            score = prefix_score + tables[LOG_WEIGHTS, label_count + 1, j]
            violation = error_count * (1 + (score - gold_score))
            if violation > loss:
                loss, predicted_error_count, last_label = violation, error_count, j
    if predicted_error_count:
        _trace_path(gold_labels, buffers, predicted_error_count, last_label, predicted_path)
        weight = float(predicted_error_count)
        add_path_counts(
            emissions, tables, predicted_path, weight, token_gradient, transition_gradient
        )
        add_path_counts(emissions, tables, gold_path, -weight, token_gradient, transition_gradient)
    return loss


@helper
def _update_error_count(error_count: int, label: int, gold_label: int) -> int:
    is_error = gold_label != UNKNOWN_LABEL and gold_label != label
    return min(error_count + is_error, MAX_ERRORS)


@helper
def _compute_prefix_scores(
    emissions: np.ndarray, gold_labels: np.ndarray, buffers: LatticeBuffers
) -> None:
    """Set `buffers.layers[e, t, j]` to the best prefix score with e errors and label j at t."""
    token_count, width = emissions.shape
    label_count = count_labels(buffers.tables)
    prefix_scores, transitions = buffers.layers, buffers.tables[LOG_WEIGHTS]
    # prefix_scores[e + (j is an error), t, j]
    #     = max_i(prefix_scores[e, t - 1, i] + transitions[i, j]) + emissions[t, j]
    for t in range(token_count):
        for error_count in range(MAX_ERRORS + 1):
            for index in range(t * width, (t + 1) * width, LANES):
                store(prefix_scores[error_count], index, splat(-np.inf))
        for error_count in range(min(t, MAX_ERRORS) + 1):
            # The row of `buffers.emissions` after the last token is free to hold the new scores.
            for lane in range(0, width, LANES):
                if t:
                    maxima = splat(-np.inf)
                    for i in range(label_count):
                        score = prefix_scores[error_count, t - 1, i]
                        maxima = maximum(maxima, add(score, load(transitions, i * width + lane)))
                else:
                    maxima = load(transitions, label_count * width + lane)
                scores = add(maxima, load(emissions, t * width + lane))
                store(buffers.emissions, token_count * width + lane, scores)
            for j in range(label_count):
                layer = _update_error_count(error_count, j, gold_labels[t])
                new_score = buffers.emissions[token_count, j]
                prefix_scores[layer, t, j] = max(prefix_scores[layer, t, j], new_score)


@helper
def _trace_path(
    gold_labels: np.ndarray, buffers: LatticeBuffers, error_count: int, label: int, path: np.ndarray
) -> None:
    """Fill `path` with the best one that has `error_count` errors and ends in `label`."""
    for t in range(len(path) - 1, 0, -1):
        path[t] = label
        best_score, next_error_count = -np.inf, error_count
        for layer in range(max(next_error_count - 1, 0), next_error_count + 1):
            if _update_error_count(layer, path[t], gold_labels[t]) != next_error_count:
                continue
            for i in range(count_labels(buffers.tables)):
                transition_score = buffers.tables[LOG_WEIGHTS_TRANSPOSED, path[t], i]
                score = buffers.layers[layer, t - 1, i] + transition_score
                if score > best_score:
                    best_score, error_count, label = score, layer, i
    path[0] = label
