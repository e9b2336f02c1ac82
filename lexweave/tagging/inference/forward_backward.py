"""The forward-backward algorithm on one sentence. `lattice.py` defines the parameters.

In the recurrences, E[t, j] = exp(emissions[t, j]), and W[i, j] is the weight of label i followed
by label j. The passes run on scaled float32 weights, and again in log space if those overflow.
"""

from typing import Any

import numpy as np

from lexweave.kernels.jit import helper
from lexweave.kernels.simd import LANES
from lexweave.kernels.simd_math import (
    add,
    add_at,
    exp,
    fma,
    load,
    maximum,
    multiply,
    reduce_sum,
    splat,
    store,
)
from lexweave.linear_model.logistic import find_row_maximum
from lexweave.tagging.inference.lattice import (
    BACKWARD_LAYER,
    FORWARD_LAYER,
    INCOMING_LAYER,
    LOG_WEIGHTS,
    WEIGHTS,
    WEIGHTS_TRANSPOSED,
    LatticeBuffers,
    count_labels,
)

#: The scaled passes have float32 precision while their values stay within this factor of 1.
_MAX_SCALED_RANGE = 1e10
#: The first index of `LatticeBuffers.log_scores`.
_LOG_FORWARD, _LOG_BACKWARD = range(2)


@helper
def add_expected_counts(
    emissions: np.ndarray,
    buffers: LatticeBuffers,
    weight: float,
    token_counts: np.ndarray,
    transition_counts: np.ndarray,
) -> tuple[float, bool]:
    """Add `weight` times the marginals of the labels and of the transitions.

    Parameters
    ----------
    buffers : with `tables` filled
    token_counts : float32, shaped like `emissions`
    transition_counts : float32, shaped like `transitions`, or with no rows to skip them

    Returns
    -------
    The log partition, and whether the scaled passes gave it.
    """
    token_count, width = emissions.shape
    tables, layers = buffers.tables, buffers.layers
    log_partition = _run_scaled_passes(emissions, tables, layers)
    if not np.isfinite(log_partition):
        log_partition = _run_log_passes(emissions, tables, buffers.log_scores)
        if log_partition > -np.inf:
            _add_log_space_counts(
                emissions, buffers, log_partition, weight, token_counts, transition_counts
            )
        return log_partition, False
    marginals, backward = layers[INCOMING_LAYER], layers[BACKWARD_LAYER]
    # P(y[t] = j) = incoming[t, j] * backward[t, j]
    for index in range(0, token_count * width, LANES):
        probabilities = multiply(load(marginals, index), load(backward, index))
        store(marginals, index, multiply(probabilities, weight))
        add_at(token_counts, index, load(marginals, index))
    if len(transition_counts):
        start_row = count_labels(tables)
        last_token = token_count - 1
        for lane in range(0, width, LANES):
            add_at(transition_counts, start_row * width + lane, load(marginals, lane))
            last_marginals = load(marginals, last_token * width + lane)
            add_at(transition_counts, (start_row + 1) * width + lane, last_marginals)
        add_transition_marginals(buffers, 0, last_token, weight, transition_counts)
    return log_partition, True


@helper
def add_transition_marginals(
    buffers: LatticeBuffers, start: int, stop: int, weight: float, transition_counts: np.ndarray
) -> None:
    """After the scaled passes, add `weight` times the transitions out of the tokens start:stop."""
    forward, backward = buffers.layers[FORWARD_LAYER], buffers.layers[BACKWARD_LAYER]
    width = transition_counts.shape[1]
    # P(y[t] = i, y[t + 1] = j) = forward[t, i] * W[i, j] * backward[t + 1, j]
    for lane in range(0, width, LANES):
        for i in range(np.uint64(count_labels(buffers.tables))):
            sums = splat(0)
            for t in range(start, stop):
                sums = fma(forward[np.uint64(t), i], load(backward, (t + 1) * width + lane), sums)
            index = np.int64(i) * width + lane
            weights = load(buffers.tables[WEIGHTS], index)
            counts = fma(multiply(sums, weight), weights, load(transition_counts, index))
            store(transition_counts, index, counts)


@helper
def compute_pair_probability(
    emissions: np.ndarray,
    buffers: LatticeBuffers,
    log_partition: float,
    is_scaled: bool,
    t: int,
    i: int,
    j: int,
) -> float:
    """Return P(y[t - 1] = i, y[t] = j), given the two results of `add_expected_counts`."""
    tables, layers, log_scores = buffers.tables, buffers.layers, buffers.log_scores
    if is_scaled:
        return (
            layers[FORWARD_LAYER, t - 1, i] * tables[WEIGHTS, i, j] * layers[BACKWARD_LAYER, t, j]
        )
    log_forward = log_scores[_LOG_FORWARD, t - 1, i] + tables[LOG_WEIGHTS, i, j] + emissions[t, j]
    return np.exp(log_forward + log_scores[_LOG_BACKWARD, t, j] - log_partition)


@helper
def _multiply_row(scores: np.ndarray, t: int, table: np.ndarray, lane: int) -> Any:
    """Return the `LANES` elements from `lane` on of `scores[t] @ table[:label_count]`."""
    label_count, width = len(table) - 2, table.shape[1]
    row = np.uint64(t)
    # Two accumulators halve the chain of dependent additions.
    even_sums = odd_sums = splat(0)
    for i in range(0, label_count - 1, 2):
        even_sums = fma(scores[row, np.uint64(i)], load(table, i * width + lane), even_sums)
        odd_sums = fma(scores[row, np.uint64(i + 1)], load(table, (i + 1) * width + lane), odd_sums)
    if label_count % 2:
        i = label_count - 1
        even_sums = fma(scores[t, i], load(table, i * width + lane), even_sums)
    return add(even_sums, odd_sums)


@helper
def _run_scaled_passes(emissions: np.ndarray, tables: np.ndarray, layers: np.ndarray) -> float:
    """Return the log partition, or NaN if the range of float32 was exceeded.

    The scaling of Rabiner (1989), section V-A, but with the backward pass first. It fills three
    layers. `incoming[t]` is the weight of the tokens before t, `forward[t]` also includes token t,
    and `backward[t]` is the weight of token t and those after it.
    """
    token_count, width = emissions.shape
    incoming, forward = layers[INCOMING_LAYER], layers[FORWARD_LAYER]
    backward, weights = layers[BACKWARD_LAYER], tables[WEIGHTS]
    start_index = count_labels(tables) * width
    end_index = start_index + width
    log_partition, scale_product, is_in_range = 0.0, 1.0, True

    # backward[t, i] = E[t, i] * sum_j W[i, j] * backward[t + 1, j] / scale[t],
    # where scale[t] makes the row sum to 1. `forward` keeps E[t] / scale[t] for the next pass.
    for lane in range(0, width, LANES):
        store(backward, (token_count - 1) * width + lane, load(weights, end_index + lane))
    for t in range(token_count - 1, -1, -1):
        max_emission = find_row_maximum(emissions, t)
        sums = splat(0)
        for index in range(t * width, (t + 1) * width, LANES):
            store(forward, index, exp(add(load(emissions, index), -max_emission)))
            store(backward, index, multiply(load(forward, index), load(backward, index)))
            sums = add(sums, load(backward, index))
        scale = reduce_sum(sums)
        inverse_scale = 1 / scale
        log_partition += max_emission
        scale_product *= scale
        is_in_range &= scale > 1 / _MAX_SCALED_RANGE
        if t:
            for lane in range(0, width, LANES):
                outgoing = _multiply_row(backward, t, tables[WEIGHTS_TRANSPOSED], lane)
                store(backward, (t - 1) * width + lane, multiply(outgoing, inverse_scale))
        for index in range(t * width, (t + 1) * width, LANES):
            store(forward, index, multiply(load(forward, index), inverse_scale))
            store(backward, index, multiply(load(backward, index), inverse_scale))
        # A logarithm for each token would cost more than the rest of the step.
        if not 1e-200 < scale_product < 1e200:
            log_partition += np.log(scale_product)
            scale_product = 1.0
    sums = splat(0)
    for lane in range(0, width, LANES):
        sums = fma(load(weights, start_index + lane), load(backward, lane), sums)
    scale = reduce_sum(sums)

    # incoming[t, j] = sum_i forward[t - 1, i] * W[i, j]
    # forward[t, j] = incoming[t, j] * E[t, j] / scale[t]
    maxima = splat(0)
    for t in range(token_count):
        for lane in range(0, width, LANES):
            index = t * width + lane
            if t:
                prefix_weights = _multiply_row(forward, t - 1, weights, lane)
            else:
                prefix_weights = multiply(load(weights, start_index + lane), 1 / scale)
            store(incoming, index, prefix_weights)
            store(forward, index, multiply(prefix_weights, load(forward, index)))
            maxima = maximum(maxima, add(prefix_weights, load(forward, index)))
    is_in_range &= scale > 1 / _MAX_SCALED_RANGE and reduce_sum(maxima) < _MAX_SCALED_RANGE
    return log_partition + np.log(scale_product * scale) if is_in_range else np.nan


@helper
def _add_log_weights(first: Any, second: Any) -> Any:
    """Return log(exp(first) + exp(second))."""
    low, high = min(first, second), max(first, second)
    return high + np.log1p(np.exp(low - high)) if low > high - 20 else high


@helper
def _run_log_passes(emissions: np.ndarray, tables: np.ndarray, log_scores: np.ndarray) -> float:
    """Fill `log_scores`, and return the log partition. This is many times slower than scaling."""
    token_count, label_count = len(emissions), count_labels(tables)
    forward, backward = log_scores[_LOG_FORWARD], log_scores[_LOG_BACKWARD]
    transitions = tables[LOG_WEIGHTS]
    # forward[t, j] = logsumexp_i(forward[t - 1, i] + transitions[i, j]) + emissions[t, j]
    # backward[u, j] = logsumexp_i(backward[u + 1, i] + emissions[u + 1, i] + transitions[j, i])
    for t in range(token_count):
        u = token_count - 1 - t
        for j in range(label_count):
            incoming = np.float64(transitions[label_count, j])
            outgoing = np.float64(transitions[label_count + 1, j])
            if t:
                incoming = outgoing = np.float64(-np.inf)
                for i in range(label_count):
                    incoming = _add_log_weights(incoming, forward[t - 1, i] + transitions[i, j])
                    suffix_score = backward[u + 1, i] + emissions[u + 1, i]
                    outgoing = _add_log_weights(outgoing, suffix_score + transitions[j, i])
            forward[t, j] = incoming + emissions[t, j]
            backward[u, j] = outgoing
    log_partition = -np.inf
    for j in range(label_count):
        log_partition = _add_log_weights(log_partition, forward[0, j] + backward[0, j])
    return log_partition


@helper
def _add_log_space_counts(
    emissions: np.ndarray,
    buffers: LatticeBuffers,
    log_partition: float,
    weight: float,
    token_counts: np.ndarray,
    transition_counts: np.ndarray,
) -> None:
    """Do the additions of `add_expected_counts`, after `_run_log_passes`."""
    token_count, label_count = len(emissions), count_labels(buffers.tables)
    forward, backward = buffers.log_scores[_LOG_FORWARD], buffers.log_scores[_LOG_BACKWARD]
    for t in range(token_count):
        for j in range(label_count):
            count = weight * np.exp(forward[t, j] + backward[t, j] - log_partition)
            token_counts[t, j] += count
            if not len(transition_counts):
                continue
            transition_counts[label_count, j] += count if t == 0 else 0
            transition_counts[label_count + 1, j] += count if t == token_count - 1 else 0
            if t and abs(count) > 1e-9:
                for i in range(label_count):
                    transition_counts[i, j] += weight * compute_pair_probability(
                        emissions, buffers, log_partition, False, t, i, j
                    )
