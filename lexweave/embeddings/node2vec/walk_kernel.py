"""Advance random walks on one shard, until each ends or needs a vertex of another shard.

The second-order walk of node2vec (Grover and Leskovec, 2016) is sampled by rejection, as in
KnightKing (Yang et al., 2019), so no table for pairs of edges is stored. The edge back to the
previous vertex is sampled exactly, so only q causes rejections.
"""

from typing import NamedTuple

import numpy as np

from lexweave.graphlib.vertex_ranges import find_owner
from lexweave.kernels.jit import helper, kernel
from lexweave.kernels.random import generate_bits, mix_bits, sample_unit_interval

#: The columns of the int64 walkers (walker_count, WALKER_WIDTH). TOKEN is the index of the current
#: vertex among the tokens of all walks of the batch. CANDIDATE, unless NO_VERTEX, is a next vertex
#: whose acceptance depends on its edge to PREVIOUS. TRIAL counts the draws for this token.
TOKEN, PREVIOUS, CURRENT, CANDIDATE, TRIAL, WALKER_WIDTH = range(6)
NO_VERTEX = -1
#: The destination of a walker whose walk has ended.
FINISHED = -1


class WalkEdges(NamedTuple):
    """The edges of one shard's vertices that have a positive weight, in CSR format."""

    #: int64 (vertex_count + 1,).
    offsets: np.ndarray
    #: int32 (edge_count,): vertex ids, ascending within a row.
    targets: np.ndarray
    #: float64 (edge_count,): the weights' running sum within each row. Empty if all weights are 1.
    cumulative_weights: np.ndarray


@kernel
def accumulate_weights(offsets: np.ndarray, weights: np.ndarray) -> None:
    """Replace the float64 `weights` (edge_count,) by their running sum within each row."""
    for row in range(len(offsets) - 1):
        for edge in range(offsets[row] + 1, offsets[row + 1]):
            weights[edge] += weights[edge - 1]


@helper
def _find_first_above(values: np.ndarray, start: int, stop: int, limit: float) -> int:
    """Return the first index in the ascending values[start:stop] above `limit`, or else `stop`."""
    while start < stop:
        middle = (start + stop) >> 1
        is_above = values[np.uint64(middle)] > limit
        start, stop = (start, middle) if is_above else (middle + 1, stop)
    return start


@helper
def _find_edge(targets: np.ndarray, start: int, stop: int, vertex: int) -> int:
    """Return the index of `vertex` in targets[start:stop], or -1."""
    edge = _find_first_above(targets, start, stop, vertex) - 1
    return edge if edge >= start and targets[edge] == vertex else -1


@helper
def _sum_weights(cumulative_weights: np.ndarray, start: int, stop: int) -> float:
    """Return the weight of the edges start:stop, where `start` is the first of a row."""
    if len(cumulative_weights) == 0 or stop == start:
        return float(stop - start)
    return cumulative_weights[stop - 1]


@helper
def _select_edge(cumulative_weights: np.ndarray, start: int, stop: int, position: float) -> int:
    """Return the edge of the row start:stop at which the summed weight passes `position`."""
    if len(cumulative_weights) == 0:
        return min(start + int(position), stop - 1)
    return _find_first_above(cumulative_weights, start, stop - 1, position)


@kernel
def advance_walkers(
    offsets: np.ndarray,
    targets: np.ndarray,
    cumulative_weights: np.ndarray,
    starts: np.ndarray,
    shard_index: int,
    walk_length: int,
    p: float,
    q: float,
    stream_key: int,
    walkers: np.ndarray,
    destinations: np.ndarray,
    visited_tokens: np.ndarray,
    visited_vertices: np.ndarray,
) -> int:
    """Advance and update `walkers`. Return the number of visits that were recorded.

    The random numbers depend only on `stream_key`, the token and the trial.

    Parameters
    ----------
    offsets, targets, cumulative_weights : the fields of `WalkEdges`
    starts : int64 (shard_count + 1,), the ranges of vertex ids
    p, q : an edge's weight is divided by p if it returns to the previous vertex, and by q if its
        target has no edge to that vertex
    destinations : int64 (walker_count,); receives each walker's next shard, or FINISHED
    visited_tokens, visited_vertices : int64 and int32, with room for all remaining steps
    """
    first_id, stop_id = starts[shard_index], starts[shard_index + 1]
    max_bias, min_bias = max(1.0, 1 / q), min(1.0, 1 / q)
    is_second_order = p != 1 or q != 1
    visit_count = 0
    for i in range(len(walkers)):
        token, previous, current = walkers[i, TOKEN], walkers[i, PREVIOUS], walkers[i, CURRENT]
        candidate, trial = walkers[i, CANDIDATE], walkers[i, TRIAL]
        last_token = token - token % walk_length + walk_length - 1
        destinations[i] = FINISHED
        while token < last_token:
            vertex = current if candidate == NO_VERTEX else candidate
            if not first_id <= vertex < stop_id:
                destinations[i] = find_owner(starts, vertex)
                break
            start, stop = offsets[vertex - first_id], offsets[vertex - first_id + 1]
            if candidate != NO_VERTEX:
                next_vertex, candidate = candidate, NO_VERTEX
                # The draw was above the lower bias, so only the higher one accepts it.
                if (_find_edge(targets, start, stop, previous) >= 0) != (q > 1):
                    continue
            elif start == stop:
                break
            else:
                bits = generate_bits(generate_bits(stream_key, token), trial)
                trial += 1
                position = np.float64(bits >> np.uint64(11)) * 2.0**-53
                total_weight = _sum_weights(cumulative_weights, start, stop)
                if previous == NO_VERTEX or not is_second_order:
                    edge = _select_edge(cumulative_weights, start, stop, position * total_weight)
                    next_vertex = np.int64(targets[edge])
                else:
                    return_edge = _find_edge(targets, start, stop, previous)
                    return_start = return_weight = 0.0
                    if return_edge >= 0:
                        return_start = _sum_weights(cumulative_weights, start, return_edge)
                        return_stop = _sum_weights(cumulative_weights, start, return_edge + 1)
                        return_weight = return_stop - return_start
                    other_weight = total_weight - return_weight
                    position *= other_weight + return_weight / (p * max_bias)
                    next_vertex = previous
                    if position < other_weight:
                        position += return_weight * (position >= return_start)
                        edge = _select_edge(cumulative_weights, start, stop, position)
                        next_vertex = np.int64(targets[edge])
                        if sample_unit_interval(mix_bits(bits)) * max_bias >= min_bias:
                            candidate = next_vertex
                            continue
            token += 1
            previous, current, trial = current, next_vertex, 0
            visited_tokens[visit_count] = token
            visited_vertices[visit_count] = current
            visit_count += 1
        walkers[i, TOKEN], walkers[i, PREVIOUS], walkers[i, CURRENT] = token, previous, current
        walkers[i, CANDIDATE], walkers[i, TRIAL] = candidate, trial
    return visit_count
