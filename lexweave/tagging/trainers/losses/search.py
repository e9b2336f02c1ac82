"""The losses of learning to search. The package docstring defines the parameters."""

from typing import Any

import numpy as np

from lexweave.kernels.jit import helper
from lexweave.kernels.random import generate_bits, sample_unit_interval
from lexweave.linear_model.examples import UNKNOWN_LABEL
from lexweave.tagging.inference.beam_search import (
    LAST_LABELS,
    PARENTS,
    PREFIX_SCORES,
    extend_beam,
    fill_local_lookahead,
    trace_hypothesis,
)
from lexweave.tagging.inference.lattice import LOG_WEIGHTS, LatticeBuffers, count_labels
from lexweave.tagging.inference.viterbi import compute_suffix_scores, find_best_label
from lexweave.tagging.trainers.losses.gold import (
    GOLD_PATH,
    PREDICTED_PATH,
    add_costs,
    find_gold_path,
)
from lexweave.tagging.trainers.losses.likelihood import compute_local_loss
from lexweave.tagging.trainers.targets import LossParameters

#: These losses do not run forward-backward, so they use its layers of `LatticeBuffers`.
_EXPERT_LAYER, _LOOKAHEAD_LAYER, _REWARD_LAYER = range(1, 4)


@helper
def compute_searn_loss(
    emissions: np.ndarray,
    gold_labels: np.ndarray,
    parameters: LossParameters,
    buffers: LatticeBuffers,
    token_gradient: np.ndarray,
    transition_gradient: np.ndarray,
) -> float:
    """SEARN (Daumé et al., 2009), with one classifier that is trained further in each epoch.

    The policy mixes that classifier with the expert, which takes the allowed label that leads to
    the fewest errors.
    """
    tables, penalty_tables = buffers.tables, buffers.penalty_tables
    token_count = len(gold_labels)
    rewards = buffers.layers[_REWARD_LAYER, :token_count]
    expert_scores, lookahead = buffers.layers[_EXPERT_LAYER], buffers.layers[_LOOKAHEAD_LAYER]
    for t in range(token_count):
        for j in range(emissions.shape[1]):
            rewards[t, j] = j == gold_labels[t]
    compute_suffix_scores(rewards, penalty_tables, expert_scores)
    fill_local_lookahead(emissions, tables, lookahead)
    loss = 0.0
    previous_label = count_labels(tables)
    for t in range(token_count):
        predicted_label = find_best_label(tables, previous_label, lookahead, t)
        expert_label = find_best_label(penalty_tables, previous_label, expert_scores, t)
        # No allowed path continues the policy's prefix.
        if expert_label == UNKNOWN_LABEL:
            break
        follows_expert = False
        if gold_labels[t] != UNKNOWN_LABEL:
            if penalty_tables[LOG_WEIGHTS, previous_label, gold_labels[t]] == 0:
                expert_label = gold_labels[t]
            loss += compute_local_loss(
                emissions,
                tables,
                t,
                previous_label,
                expert_label,
                token_gradient,
                transition_gradient,
            )
            sample = sample_unit_interval(generate_bits(parameters.stream_key, t))
            follows_expert = sample < parameters.expert_probability
        if follows_expert or predicted_label == UNKNOWN_LABEL:
            previous_label = expert_label
        else:
            previous_label = predicted_label
    return loss


@helper
def compute_laso_loss(
    emissions: np.ndarray,
    gold_labels: np.ndarray,
    parameters: LossParameters,
    buffers: LatticeBuffers,
    token_gradient: np.ndarray,
    transition_gradient: np.ndarray,
) -> float:
    """Learning as search optimization (Daumé and Marcu, 2005). The loss is the number of updates.

    When the gold prefix leaves the beam, or is not first at the end, the weights move towards it
    from the mean of the hypotheses that outrank it. Search then resumes from the gold prefix alone.
    """
    token_count = len(gold_labels)
    gold_path, predicted_path = (
        buffers.paths[GOLD_PATH, :token_count],
        buffers.paths[PREDICTED_PATH],
    )
    lookahead = buffers.layers[_LOOKAHEAD_LAYER]
    if not find_gold_path(emissions, gold_labels, buffers, gold_path):
        return np.nan
    add_costs(emissions, gold_labels, parameters.costs)
    fill_local_lookahead(emissions, buffers.tables, lookahead)
    hypothesis_count = gold_rank = first_token = update_count = 0
    start_row = count_labels(buffers.tables)
    for t in range(token_count):
        hypothesis_count = extend_beam(emissions, lookahead, buffers, t, hypothesis_count)
        gold_rank = _find_hypothesis(buffers, t, hypothesis_count, gold_rank, gold_path[t])
        is_last = t == token_count - 1
        if gold_rank == hypothesis_count or (is_last and gold_rank):
            previous_label = np.int64(gold_path[first_token - 1]) if first_token else start_row
            tokens = range(first_token, t + 1)
            for rank in range(gold_rank):
                trace_hypothesis(buffers, first_token, t, rank, predicted_path)
                for path, weight in ((predicted_path, 1 / gold_rank), (gold_path, -1 / gold_rank)):
                    _add_subpath_counts(
                        path, tokens, previous_label, weight, token_gradient, transition_gradient
                    )
            buffers.beam_links[LAST_LABELS, t, 0] = gold_path[t]
            buffers.beam_scores[PREFIX_SCORES, t, 0] = 0
            hypothesis_count, gold_rank = 1, 0
            first_token = t + 1
            update_count += 1
    return float(update_count)


@helper
def _find_hypothesis(
    buffers: LatticeBuffers, t: int, hypothesis_count: int, parent: int, label: int
) -> int:
    """Return the rank at token `t` of `parent` extended by `label`, or `hypothesis_count`."""
    links = buffers.beam_links
    for rank in range(hypothesis_count):
        if links[LAST_LABELS, t, rank] == label and links[PARENTS, t, rank] == parent:
            return rank
    return hypothesis_count


@helper
def _add_subpath_counts(
    path: np.ndarray,
    tokens: range,
    previous_label: Any,
    weight: float,
    token_gradient: np.ndarray,
    transition_gradient: np.ndarray,
) -> None:
    """Add `weight` for the labels of `path` at `tokens`, and for the transitions into them."""
    for t in tokens:
        token_gradient[t, path[t]] += weight
        transition_gradient[previous_label, path[t]] += weight
        previous_label = np.int64(path[t])
    if tokens.stop == len(token_gradient):
        transition_gradient[-1, previous_label] += weight
