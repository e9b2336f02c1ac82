"""Logistic regression: the softmax, the cross-entropy loss and a small binary classifier."""

from typing import Any

import numpy as np

from lexweave.kernels.arrays import make_read_only
from lexweave.kernels.jit import helper, kernel
from lexweave.kernels.simd import LANES
from lexweave.kernels.simd_math import (
    add,
    exp,
    load,
    maximum,
    multiply,
    reduce_max,
    reduce_sum,
    splat,
    store,
)
from lexweave.linear_model.examples import UNKNOWN_LABEL


@helper
def find_row_maximum(scores: np.ndarray, row: int) -> Any:
    """Return the float32 maximum of one row of `scores`, float32 (row_count, width)."""
    width = scores.shape[1]
    maxima = splat(-np.inf)
    for lane in range(0, width, LANES):
        maxima = maximum(maxima, load(scores, row * width + lane))
    return reduce_max(maxima)


@helper
def normalize_row(scores: np.ndarray, row: int, label_count: int) -> float:
    """Replace one row of `scores` by its softmax, and return its log-sum-exp.

    Parameters
    ----------
    scores : float32 (row_count, width); the columns from `label_count` on are padding, and become 0
    """
    width = scores.shape[1]
    for label in range(label_count, width):
        scores[row, label] = -np.inf
    max_score = find_row_maximum(scores, row)
    sums = splat(0)
    for index in range(row * width, (row + 1) * width, LANES):
        weights = exp(add(load(scores, index), -max_score))
        store(scores, index, weights)
        sums = add(sums, weights)
    total = reduce_sum(sums)
    for index in range(row * width, (row + 1) * width, LANES):
        store(scores, index, multiply(load(scores, index), 1 / total))
    return max_score + np.log(np.float64(total))


@kernel
def compute_softmax(scores: np.ndarray, label_count: int) -> None:
    """Apply `normalize_row` to every row of `scores`, float32 (row_count, width)."""
    for row in range(len(scores)):
        normalize_row(scores, row, label_count)


def compute_cross_entropy(scores: np.ndarray, labels: np.ndarray, label_count: int) -> float:
    """Return the summed cross-entropy, and overwrite `scores` with its gradient.

    Parameters
    ----------
    scores : float32 (row_count, width)
    labels : int32 (row_count,); a row with `UNKNOWN_LABEL` has no loss and a zero gradient
    """
    return _compute_cross_entropy_kernel(scores, make_read_only(labels), label_count)


@kernel
def _compute_cross_entropy_kernel(
    scores: np.ndarray, labels: np.ndarray, label_count: int
) -> float:
    """See `compute_cross_entropy`."""
    loss = 0.0
    for row in range(len(scores)):
        if labels[row] == UNKNOWN_LABEL:
            scores[row] = 0
        else:
            loss -= scores[row, labels[row]]
            loss += normalize_row(scores, row, label_count)
            scores[row, labels[row]] -= 1
    return loss


def fit_binary_classifier(
    rows: Any, outcomes: np.ndarray, prior_weights: np.ndarray, row_frequencies: np.ndarray
) -> np.ndarray:
    """Fit a small logistic regression on the driver. Return float64 (feature_count,).

    Parameters
    ----------
    rows : a dense or sparse matrix (row_count, feature_count)
    outcomes : (row_count,), each 0 or 1
    prior_weights : (feature_count,), the mean of a Gaussian prior with unit variance
    row_frequencies : (row_count,), the weight of each row in the loss
    """
    from scipy import optimize, sparse, special

    # Sparse products sum in a fixed order, whereas those of BLAS depend on its thread count.
    rows = sparse.csr_array(rows, dtype=float)

    def compute_loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = rows @ weights
        deviations = weights - prior_weights
        row_losses = np.logaddexp(0, scores) - outcomes * scores
        loss = (row_frequencies * row_losses).sum() + (deviations**2).sum() / 2
        residuals = row_frequencies * (special.expit(scores) - outcomes)
        return loss, rows.T @ residuals + deviations

    solution = optimize.minimize(
        compute_loss_and_gradient, prior_weights, jac=True, method="L-BFGS-B"
    )
    return solution.x
