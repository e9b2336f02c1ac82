"""Generalized iterative scaling with a Gaussian prior (Chen and Rosenfeld, 1999)."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from lexweave.engine.aggregators import Aggregate
from lexweave.errors import InputError
from lexweave.kernels.arrays import expand_row_indices
from lexweave.linear_model.optimizers.base import CONVERGENCE_WINDOW, IterationResult
from lexweave.linear_model.parameter_server import LOSS, LocalModel, Objective, ParameterServer

_WEIGHTS = "scaling.weights"
_OBSERVED_COUNTS = "scaling.observed_counts"
_GRADIENT = "scaling.gradient"
_NEWTON_ITERATIONS = 4


def run_iterative_scaling(
    server: ParameterServer,
    objective: Objective,
    count_observed: Objective,
    args: tuple[Any, ...],
    l2: float,
    tolerance: float,
) -> Iterator[IterationResult]:
    """Minimize the loss plus `l2 * sum(w ** 2)`, and yield after each iteration.

    Parameters
    ----------
    objective : a negative log-likelihood, whose gradient is the expected less the observed counts
    count_observed : an objective whose gradient is the observed counts
    args : further arguments of both
    tolerance : stop when ten iterations decrease the loss by less than this fraction of it
    """
    weights = server.create_weights(_WEIGHTS)
    max_row_sum = max(server.map_shards(weights, _find_max_row_sum))
    observed_counts = server.compute_gradient(_OBSERVED_COUNTS, weights, count_observed, *args)
    losses: list[float] = []
    while len(losses) <= CONVERGENCE_WINDOW or (
        losses[-1 - CONVERGENCE_WINDOW] - losses[-1] > tolerance * losses[-1]
    ):
        gradient = server.compute_gradient(_GRADIENT, weights, objective, *args)
        data_loss = sum(Aggregate(server.engine, LOSS).apply_to_slices(float))
        losses.append(data_loss + l2 * weights.dot(weights))
        weights.map(_update_weights, gradient, observed_counts, max_row_sum, l2)
        yield IterationResult(weights, losses[-1])


def _find_max_row_sum(model: LocalModel) -> float:
    """Return the largest sum of the feature values in a row, and at least 1."""
    max_row_sum = 1.0
    for rows, _ in model.iterate_batches():
        if (rows.values < 0).any():
            raise InputError("iterative scaling takes no negative values. Use --solver lbfgs.")
        row_indices = expand_row_indices(rows.bounds[::2].astype(np.int64))
        row_sums = np.bincount(row_indices, rows.values if len(rows.values) else None)
        max_row_sum = max(max_row_sum, float(row_sums.max(initial=0)))
    return max_row_sum


def _update_weights(
    weights: np.ndarray,
    gradient: np.ndarray,
    observed_counts: np.ndarray,
    max_row_sum: float,
    l2: float,
) -> np.ndarray:
    """Return w + d, where observed = expected * exp(max_row_sum * d) + 2 * l2 * (w + d).

    Newton's method solves for d. All arrays are float32 (weight_count,).
    """
    expected_counts = np.maximum(gradient + observed_counts, 1e-12)
    max_step = 1 / max_row_sum
    change = np.zeros_like(weights)
    for _ in range(_NEWTON_ITERATIONS):
        scaled_counts = expected_counts * np.exp(max_row_sum * change)
        residual = scaled_counts + 2 * l2 * (weights + change) - observed_counts
        derivative = max_row_sum * scaled_counts + 2 * l2
        change -= np.clip(residual / derivative, -max_step, max_step)
    return weights + change
