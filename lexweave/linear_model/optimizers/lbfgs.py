"""L-BFGS on sharded weights, and with an L1 penalty OWL-QN (Andrew and Gao, 2007).

The history stays on the shards. The driver runs the two-loop recursion on its inner products alone
(Chen, Wang and Zhou, 2014). The variables are the weights divided by a diagonal preconditioner that
is smaller for frequent features. That evens out the curvature and saves about half the iterations;
the optimum is the same.

A shard's `state` is float32 (_STATE_ROWS, padded weight count). Its first `_BASIS_SIZE` rows are
the basis of the search direction: the steps s, the gradient changes y, and the pseudo-gradient.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from lexweave.engine.aggregators import Aggregate
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.kernels.jit import helper, kernel
from lexweave.kernels.simd import LANES, allocate_aligned_zeros, pad_length
from lexweave.kernels.simd_math import fma, load, reduce_sum, splat, store
from lexweave.linear_model.optimizers.base import (
    CONVERGENCE_WINDOW,
    IterationResult,
    Regularization,
)
from lexweave.linear_model.parameter_server import LOSS, Objective, ParameterServer
from lexweave.linear_model.registration import OWNED_FEATURES, OwnedFeatures

_STATE = "lbfgs.state"
_WEIGHTS = "lbfgs.weights"
_LOSS_GRADIENT = "lbfgs.loss_gradient"

_HISTORY_SIZE = 6
#: Rows of `state`. History slot i has its step in row i, and its change in `_FIRST_CHANGE + i`.
_FIRST_CHANGE = _HISTORY_SIZE
_PSEUDO_GRADIENT = 2 * _HISTORY_SIZE
_BASIS_SIZE = _PSEUDO_GRADIENT + 1
_STATE_ROWS = _BASIS_SIZE + 5
_POINT, _GRADIENT, _DIRECTION, _TRIAL_POINT, _PRECONDITIONER = range(_BASIS_SIZE, _STATE_ROWS)

_MAX_LINE_SEARCH_TRIALS = 20
_ARMIJO_FACTOR = 1e-4
#: The line search ends when the predicted decrease is less than this fraction of the loss.
_MIN_RELATIVE_DECREASE = 1e-9
#: Times the square root of a feature's frequency, this estimates the curvature along its weights.
_CURVATURE_FACTOR = 0.15
#: Inner products are summed in float32 over this many weights, and then in float64.
_BLOCK_SIZE = 1024


class _Evaluation(NamedTuple):
    """The objective at a trial point."""

    loss: float
    #: The pseudo-gradient times the step to the trial point. It is negative for a descent step.
    predicted_change: float


def minimize_lbfgs(
    server: ParameterServer,
    objective: Objective,
    args: tuple[Any, ...],
    regularization: Regularization,
    tolerance: float,
    is_warm_start: bool = False,
) -> Iterator[IterationResult]:
    """Minimize the regularized loss from zero weights, and yield after each iteration.

    Parameters
    ----------
    args : further arguments of `objective`
    tolerance : stop when ten iterations decrease the loss by less than this fraction of it
    is_warm_start : start from the last weights of the previous call for this `server` instead
    """
    engine = server.engine
    weights = Aggregate(engine, _WEIGHTS)
    l1, l2 = regularization

    def evaluate_step(step_size: float) -> _Evaluation:
        engine.defer(step(_set_trial_point, step_size, l1 > 0))
        server.compute_gradient(_LOSS_GRADIENT, weights, objective, *args)
        evaluations = engine.run(step(_evaluate_trial_point, l1, l2))
        return _Evaluation(*np.sum(evaluations, axis=0).tolist())

    engine.defer(step(_initialize_state, l2, is_warm_start))
    losses = [evaluate_step(0.0).loss]
    gram_matrix = np.zeros((_BASIS_SIZE, _BASIS_SIZE))
    used_slots: list[int] = []
    while True:
        if len(used_slots) == _HISTORY_SIZE:
            slot = used_slots.pop(0)
        else:
            slot = min(set(range(_HISTORY_SIZE)).difference(used_slots))
        new_rows = [slot, _FIRST_CHANGE + slot, _PSEUDO_GRADIENT]
        gram_matrix[new_rows] = np.sum(engine.run(step(_accept_trial_point, slot, l1, l2)), axis=0)
        gram_matrix[:, new_rows] = gram_matrix[new_rows].T
        # The curvature condition s . y > 0 keeps the inverse Hessian positive definite.
        if gram_matrix[slot, _FIRST_CHANGE + slot] > 0:
            used_slots.append(slot)
        squared_gradient_norm = gram_matrix[_PSEUDO_GRADIENT, _PSEUDO_GRADIENT]
        if not squared_gradient_norm:
            break
        engine.defer(step(_set_direction, _run_two_loop_recursion(gram_matrix, used_slots)))
        step_size = 1.0 if used_slots else 1 / math.sqrt(squared_gradient_norm)
        for _ in range(_MAX_LINE_SEARCH_TRIALS):
            loss, predicted_change = evaluate_step(step_size)
            is_sufficient = loss < losses[-1] + _ARMIJO_FACTOR * predicted_change
            if is_sufficient or -predicted_change < _MIN_RELATIVE_DECREASE * losses[-1]:
                break
            step_size /= 2
        if not loss < losses[-1]:
            engine.defer(step(_set_trial_point, 0.0, False))
            break
        losses.append(loss)
        yield IterationResult(weights, loss)
        is_window_full = len(losses) > CONVERGENCE_WINDOW
        if is_window_full and losses[-1 - CONVERGENCE_WINDOW] - loss < tolerance * loss:
            return
    if len(losses) == 1:
        yield IterationResult(weights, losses[0])


def _run_two_loop_recursion(gram_matrix: np.ndarray, slots: list[int]) -> np.ndarray:
    """Return the search direction as float32 coefficients (_BASIS_SIZE,) of the basis.

    Parameters
    ----------
    gram_matrix : float64 (_BASIS_SIZE, _BASIS_SIZE), the inner products of the basis
    slots : the history slots in use, oldest first
    """
    coefficients = np.zeros(_BASIS_SIZE)
    coefficients[_PSEUDO_GRADIENT] = -1
    alphas = {}
    # alpha_i = (s_i . d) / (s_i . y_i);  d -= alpha_i y_i
    for i in reversed(slots):
        curvature = gram_matrix[i, _FIRST_CHANGE + i]
        alphas[i] = math.fsum(coefficients * gram_matrix[i]) / curvature
        coefficients[_FIRST_CHANGE + i] -= alphas[i]
    # d *= (s . y) / (y . y), for the latest pair
    if slots:
        change_row = _FIRST_CHANGE + slots[-1]
        coefficients *= gram_matrix[slots[-1], change_row] / gram_matrix[change_row, change_row]
    # beta = (y_i . d) / (s_i . y_i);  d += (alpha_i - beta) s_i
    for i in slots:
        curvature = gram_matrix[i, _FIRST_CHANGE + i]
        beta = math.fsum(coefficients * gram_matrix[_FIRST_CHANGE + i]) / curvature
        coefficients[i] += alphas[i] - beta
    return coefficients.astype(np.float32)


@writes(_STATE, _WEIGHTS)
def _initialize_state(shard: Shard, l2: float, is_warm_start: bool) -> None:
    owned: OwnedFeatures = shard[OWNED_FEATURES]
    weight_count = len(owned.labels)
    curvatures = max(2 * l2, 0.1) + _CURVATURE_FACTOR * np.sqrt(owned.frequencies)
    state = allocate_aligned_zeros((_STATE_ROWS, pad_length(weight_count)))
    state[_PRECONDITIONER, :weight_count] = np.repeat(curvatures**-0.5, np.diff(owned.offsets))
    if is_warm_start:
        state[_POINT, :weight_count] = shard[_WEIGHTS] / state[_PRECONDITIONER, :weight_count]
    shard[_STATE] = state
    shard[_WEIGHTS] = np.zeros(weight_count, np.float32)


@writes(_STATE)
def _set_direction(shard: Shard, coefficients: np.ndarray) -> None:
    _combine_basis(coefficients, shard[_STATE])


@writes(_STATE, _WEIGHTS)
def _set_trial_point(shard: Shard, step_size: float, stays_in_orthant: bool) -> None:
    _step_along_direction(shard[_STATE], np.float32(step_size), stays_in_orthant, shard[_WEIGHTS])


def _evaluate_trial_point(shard: Shard, l1: float, l2: float) -> _Evaluation:
    l1_norm, squared_norm, predicted_change = _sum_trial_terms(shard[_STATE], shard[_WEIGHTS])
    return _Evaluation(shard[LOSS] + l1 * l1_norm + l2 * squared_norm, predicted_change)


@writes(_STATE)
def _accept_trial_point(shard: Shard, slot: int, l1: float, l2: float) -> np.ndarray:
    """Move to the trial point. Return the shard's terms of the three changed Gram matrix rows."""
    _update_history(shard[_STATE], shard[_LOSS_GRADIENT], slot, np.float32(l1), np.float32(l2))
    inner_products = np.zeros((3, _BASIS_SIZE))
    _compute_inner_products(shard[_STATE], slot, inner_products)
    return inner_products


@kernel
def _combine_basis(coefficients: np.ndarray, state: np.ndarray) -> None:
    """Set the direction to the basis times `coefficients`, float32 (_BASIS_SIZE,)."""
    width = state.shape[1]
    for index in range(0, width, LANES):
        sums = splat(0)
        for row in range(_BASIS_SIZE):
            sums = fma(coefficients[row], load(state, row * width + index), sums)
        store(state, _DIRECTION * width + index, sums)


@kernel
def _step_along_direction(
    state: np.ndarray, step_size: np.float32, stays_in_orthant: bool, weights: np.ndarray
) -> None:
    """Set the trial point, and `weights`, float32 (weight_count,), to its unscaled value."""
    point, direction, trial_point = state[_POINT], state[_DIRECTION], state[_TRIAL_POINT]
    pseudo_gradient, preconditioner = state[_PSEUDO_GRADIENT], state[_PRECONDITIONER]
    zero = np.float32(0)
    for i in range(len(weights)):
        # OWL-QN drops each ascending component, and clips a variable that would change its sign.
        is_ascent = stays_in_orthant & (direction[i] * pseudo_gradient[i] >= zero)
        value = point[i] + (zero if is_ascent else step_size * direction[i])
        trial_point[i] = zero if stays_in_orthant & (value * point[i] < zero) else value
        weights[i] = trial_point[i] * preconditioner[i]


@kernel
def _sum_trial_terms(state: np.ndarray, weights: np.ndarray) -> tuple[float, float, float]:
    """Return the L1 norm and the squared norm of float32 `weights`, and the predicted change."""
    l1_norm = squared_norm = predicted_change = 0.0
    for i in range(len(weights)):
        l1_norm += abs(weights[i])
        squared_norm += np.float64(weights[i]) ** 2
        predicted_change += state[_PSEUDO_GRADIENT, i] * (state[_TRIAL_POINT, i] - state[_POINT, i])
    return l1_norm, squared_norm, predicted_change


@helper
def _compute_pseudo_gradient(value: Any, derivative: Any, l1: Any) -> Any:
    """Add the L1 penalty's derivative. At zero, use the one-sided derivative that descends."""
    zero = np.float32(0)
    right_derivative = derivative + l1
    left_derivative = derivative - l1
    at_zero = min(right_derivative, zero) + max(left_derivative, zero)
    return right_derivative if value > zero else (left_derivative if value < zero else at_zero)


@kernel
def _update_history(
    state: np.ndarray, loss_gradient: np.ndarray, slot: int, l1: np.float32, l2: np.float32
) -> None:
    """Move to the trial point, and store the step and the gradient change in `slot`.

    Parameters
    ----------
    loss_gradient : float32 (weight_count,), for the unscaled weights and without the penalty
    """
    point, trial_point, gradient = state[_POINT], state[_TRIAL_POINT], state[_GRADIENT]
    pseudo_gradient, preconditioner = state[_PSEUDO_GRADIENT], state[_PRECONDITIONER]
    point_change, gradient_change = state[slot], state[_FIRST_CHANGE + slot]
    # The compiler vectorizes these three loops, but not one that joins them.
    for i in range(len(loss_gradient)):
        value = trial_point[i]
        point_change[i] = value - point[i]
        point[i] = value
    for i in range(len(loss_gradient)):
        scale = preconditioner[i]
        derivative = (loss_gradient[i] + (l2 + l2) * trial_point[i] * scale) * scale
        gradient_change[i] = derivative - gradient[i]
        gradient[i] = derivative
    for i in range(len(loss_gradient)):
        scaled_l1 = l1 * preconditioner[i]
        pseudo_gradient[i] = _compute_pseudo_gradient(trial_point[i], gradient[i], scaled_l1)


@kernel
def _compute_inner_products(state: np.ndarray, slot: int, inner_products: np.ndarray) -> None:
    """Multiply the basis by the step and the change in `slot`, and by the pseudo-gradient.

    Parameters
    ----------
    inner_products : float64 (3, _BASIS_SIZE), zeros on entry
    """
    width = state.shape[1]
    step_start = slot * width
    change_start = (_FIRST_CHANGE + slot) * width
    gradient_start = _PSEUDO_GRADIENT * width
    for block_start in range(0, width, _BLOCK_SIZE):
        for row in range(_BASIS_SIZE):
            step_sums = change_sums = gradient_sums = splat(0)
            for index in range(block_start, min(block_start + _BLOCK_SIZE, width), LANES):
                values = load(state, row * width + index)
                step_sums = fma(values, load(state, step_start + index), step_sums)
                change_sums = fma(values, load(state, change_start + index), change_sums)
                gradient_sums = fma(values, load(state, gradient_start + index), gradient_sums)
            inner_products[0, row] += reduce_sum(step_sums)
            inner_products[1, row] += reduce_sum(change_sums)
            inner_products[2, row] += reduce_sum(gradient_sums)
