"""The one-slack cutting-plane method of Joachims, Finley and Yu (2009).

Each iteration adds a tangent plane of the summed hinge loss. The gradients of the planes stay on
the shards, and the driver solves the small dual problem from their inner products.

A shard's `planes` is float32 (_MAX_PLANES + 1, padded weight count). Plane 0 is the lower bound
`loss >= 0`, plane 1 aggregates the evicted planes, and the last row is a buffer.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.kernels.jit import kernel
from lexweave.kernels.simd import LANES, allocate_aligned_zeros, pad_length
from lexweave.kernels.simd_math import fma, load, reduce_sum, splat, store
from lexweave.linear_model.optimizers.base import IterationResult
from lexweave.linear_model.parameter_server import LOSS, Objective, ParameterServer

_PLANES = "cutting_plane.planes"
_TRIAL_WEIGHTS = "cutting_plane.trial_weights"
_BEST_WEIGHTS = "cutting_plane.best_weights"
_GRADIENT = "cutting_plane.gradient"

_MAX_PLANES = 32
_AGGREGATE_SLOT = 1
_FIRST_FREE_SLOT = 2
#: The next plane is taken this far from the best weights towards the dual solution, as in Franc
#: and Sonnenburg (2008). Most planes at the dual solution itself would stay inactive.
_TRIAL_STEP_SIZE = 0.1
#: Inner products are summed in float32 over this many weights, and then in float64.
_BLOCK_SIZE = 1024
_MAX_DUAL_ITERATIONS = 100_000


def minimize_hinge_loss(
    server: ParameterServer,
    objective: Objective,
    args: tuple[Any, ...],
    l2: float,
    tolerance: float,
) -> Iterator[IterationResult]:
    """Minimize the loss plus `l2 * sum(w ** 2)`. Yield the best weights after each iteration.

    Parameters
    ----------
    args : further arguments of `objective`
    l2 : must be positive
    tolerance : stop when the duality gap is at most this fraction of the loss
    """
    engine = server.engine
    trial_weights = server.create_weights(_TRIAL_WEIGHTS)
    best_weights = server.create_weights(_BEST_WEIGHTS)
    gram_matrix = np.zeros((_MAX_PLANES, _MAX_PLANES))
    intercepts = np.zeros(_MAX_PLANES)
    multipliers = np.eye(_MAX_PLANES)[0]
    last_active_iterations = np.zeros(_MAX_PLANES)
    best_loss = np.inf
    for iteration in itertools.count(1):
        slot = _FIRST_FREE_SLOT + int(np.argmin(last_active_iterations[_FIRST_FREE_SLOT:]))
        if multipliers[slot]:
            coefficients = _evict_plane(slot, multipliers, intercepts, gram_matrix)
            engine.defer(step(_merge_into_aggregate, slot, *coefficients))
        server.compute_gradient(_GRADIENT, trial_weights, objective, *args)
        totals = np.sum(engine.run(step(_add_plane, slot)), axis=0)
        *inner_products, gradient_dot_weights, hinge_loss, squared_norm = totals
        gram_matrix[slot] = gram_matrix[:, slot] = inner_products
        intercepts[slot] = hinge_loss - gradient_dot_weights
        trial_loss = hinge_loss + l2 * squared_norm
        is_improved = bool(trial_loss < best_loss)
        best_loss = min(best_loss, trial_loss)
        lower_bound = _solve_dual(gram_matrix / (2 * l2), intercepts, multipliers)
        last_active_iterations[multipliers > 0] = last_active_iterations[slot] = iteration
        plane_coefficients = (multipliers / (-2 * l2)).astype(np.float32)
        engine.defer(step(_set_trial_weights, plane_coefficients, is_improved))
        yield IterationResult(best_weights, float(best_loss))
        if best_loss - lower_bound <= tolerance * best_loss:
            return


def _evict_plane(
    slot: int, multipliers: np.ndarray, intercepts: np.ndarray, gram_matrix: np.ndarray
) -> list[float]:
    """Merge plane `slot` into the aggregate plane, so that the dual solution stays the same.

    Update the three arrays, and return the coefficients of the aggregate and the evicted plane.
    """
    merged_slots = [_AGGREGATE_SLOT, slot]
    coefficients = multipliers * np.isin(np.arange(_MAX_PLANES), merged_slots)
    multipliers[_AGGREGATE_SLOT] = coefficients.sum()
    multipliers[slot] = 0
    coefficients /= coefficients.sum()
    intercepts[_AGGREGATE_SLOT] = (coefficients * intercepts).sum()
    inner_products = (coefficients * gram_matrix).sum(axis=1)
    gram_matrix[_AGGREGATE_SLOT] = gram_matrix[:, _AGGREGATE_SLOT] = inner_products
    gram_matrix[_AGGREGATE_SLOT, _AGGREGATE_SLOT] = (coefficients * inner_products).sum()
    return coefficients[merged_slots].tolist()


@writes(_PLANES)
def _merge_into_aggregate(
    shard: Shard, slot: int, aggregate_coefficient: float, evicted_coefficient: float
) -> None:
    planes: np.ndarray = shard[_PLANES]
    planes[_AGGREGATE_SLOT] = (
        aggregate_coefficient * planes[_AGGREGATE_SLOT] + evicted_coefficient * planes[slot]
    )


@writes(_PLANES)
def _add_plane(shard: Shard, slot: int) -> np.ndarray:
    """Store the gradient in `slot`, and return the shard's terms as float64 (_MAX_PLANES + 3,).

    They are the gradient's inner products with each plane and with the trial weights, the loss,
    and the squared norm of the trial weights.
    """
    weights: np.ndarray = shard[_TRIAL_WEIGHTS]
    if _PLANES not in shard:
        shard[_PLANES] = allocate_aligned_zeros((_MAX_PLANES + 1, pad_length(len(weights))))
    planes: np.ndarray = shard[_PLANES]
    planes[slot, : len(weights)] = shard[_GRADIENT]
    planes[-1, : len(weights)] = weights
    inner_products = np.zeros(_MAX_PLANES + 1)
    _compute_inner_products(planes, slot, inner_products)
    return np.array([*inner_products, shard[LOSS], np.square(weights).sum(dtype=np.float64)])


@writes(_PLANES, _TRIAL_WEIGHTS, _BEST_WEIGHTS)
def _set_trial_weights(shard: Shard, plane_coefficients: np.ndarray, is_improved: bool) -> None:
    if is_improved:
        shard[_BEST_WEIGHTS] = shard[_TRIAL_WEIGHTS].copy()
    planes: np.ndarray = shard[_PLANES]
    best_weights: np.ndarray = shard[_BEST_WEIGHTS]
    _combine_planes(plane_coefficients, planes)
    dual_weights = planes[-1, : len(best_weights)]
    shard[_TRIAL_WEIGHTS] = best_weights + _TRIAL_STEP_SIZE * (dual_weights - best_weights)


@kernel
def _compute_inner_products(planes: np.ndarray, slot: int, inner_products: np.ndarray) -> None:
    """Add row `slot` times each row of `planes` to `inner_products`, float64 (len(planes),)."""
    width = planes.shape[1]
    for block_start in range(0, width, _BLOCK_SIZE):
        for row in range(1, len(planes)):
            sums = splat(0)
            for index in range(block_start, min(block_start + _BLOCK_SIZE, width), LANES):
                values = load(planes, row * width + index)
                sums = fma(values, load(planes, slot * width + index), sums)
            inner_products[row] += reduce_sum(sums)


@kernel
def _combine_planes(coefficients: np.ndarray, planes: np.ndarray) -> None:
    """Set the last row of `planes` to the others times `coefficients`, float32 (_MAX_PLANES,)."""
    width = planes.shape[1]
    last_row = len(planes) - 1
    planes[last_row] = 0
    for row in range(last_row):
        if coefficients[row]:
            for index in range(0, width, LANES):
                sums = load(planes, last_row * width + index)
                sums = fma(coefficients[row], load(planes, row * width + index), sums)
                store(planes, last_row * width + index, sums)


@kernel
def _solve_dual(hessian: np.ndarray, intercepts: np.ndarray, multipliers: np.ndarray) -> float:
    """Maximize `intercepts . a - a . hessian . a / 2` over the simplex, and return the maximum.

    This is sequential minimal optimization: each iteration moves mass between two multipliers.

    Parameters
    ----------
    hessian : float64 (plane_count, plane_count)
    intercepts : float64 (plane_count,)
    multipliers : float64 (plane_count,), the starting point `a`; updated to the solution
    """
    gradient = intercepts - (hessian * multipliers).sum(axis=1)
    for _ in range(_MAX_DUAL_ITERATIONS):
        target = np.argmax(gradient)
        source, best_gain, best_mass = 0, 0.0, 0.0
        for i in range(len(multipliers)):
            curvature = max(hessian[target, target] + hessian[i, i] - 2 * hessian[target, i], 1e-12)
            slope = gradient[target] - gradient[i]
            mass = min(slope / curvature, multipliers[i])
            gain = mass * (slope - mass * curvature / 2)
            if gain > best_gain:
                source, best_gain, best_mass = i, gain, mass
        if best_gain <= 1e-11 * abs(gradient[target]):
            break
        multipliers[target] += best_mass
        multipliers[source] -= best_mass
        for i in range(len(multipliers)):
            gradient[i] -= best_mass * (hessian[i, target] - hessian[i, source])
    return (multipliers * (intercepts + gradient)).sum() / 2
