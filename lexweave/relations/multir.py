"""MultiR (Hoffmann et al., 2011): each sentence has a latent relation, and a bag has their OR."""

from typing import Any

import numpy as np

from lexweave.kernels.arrays import freeze_arrays
from lexweave.kernels.jit import helper, kernel
from lexweave.kernels.simd import pad_length
from lexweave.linear_model.optimizers.parameter_mixing import MixingRound
from lexweave.linear_model.parameter_server import LocalModel
from lexweave.linear_model.scoring import IndexedRows, add_rows, score_rows
from lexweave.relations.bags import BagTargets

#: Without a margin, the perceptron stops updating as soon as the correct label barely leads.
_MARGIN = 1.0


def train_on_batch(
    model: LocalModel,
    rows: IndexedRows,
    bags: BagTargets,
    mixing_round: MixingRound,
    excluded_fold: int,
    fold_count: int,
) -> float:
    """Run the perceptron on this round's bags outside `excluded_fold`. Return the error count."""
    bag_indices = mixing_round.select_examples(len(bags.is_known))
    bag_indices = bag_indices[~bags.mark_fold(excluded_fold, fold_count)[bag_indices]]
    max_bag_size = np.diff(bags.offsets).max()
    score_buffer = np.empty((max_bag_size, pad_length(model.layout.label_count)), np.float32)
    predicted_labels, target_labels = np.empty((2, max_bag_size), np.int64)
    return _run_perceptron(
        *freeze_arrays((rows, model.layout.labels, bags.offsets, bags.is_known)),
        bag_indices,
        mixing_round.rate,
        model.table,
        score_buffer,
        predicted_labels,
        target_labels,
    )


@kernel
def _run_perceptron(
    rows: IndexedRows,
    weight_labels: np.ndarray,
    bag_offsets: np.ndarray,
    is_known: np.ndarray,
    bag_indices: np.ndarray,
    learning_rate: float,
    weights: np.ndarray,
    score_buffer: np.ndarray,
    predicted_labels: np.ndarray,
    target_labels: np.ndarray,
) -> float:
    """Update `weights` for each of the int64 `bag_indices` whose predicted facts are wrong.

    Parameters
    ----------
    rows, weight_labels, weights : the sentences and the model, as `score_rows` takes them
    bag_offsets, is_known : as in `BagTargets`
    score_buffer : float32 (max_bag_size, padded_label_count), scratch space
    predicted_labels, target_labels : int64 (max_bag_size,), scratch space
    """
    error_count = 0.0
    for bag in bag_indices:
        first_row = bag_offsets[bag]
        scores = score_buffer[: bag_offsets[bag + 1] - first_row]
        score_rows(rows, weight_labels, weights, first_row, scores)
        if _predict_with_margin(scores, is_known[bag], predicted_labels):
            continue
        error_count += 1
        find_constrained_labels(scores, is_known[bag], target_labels)
        scores[:] = 0
        for sentence in range(len(scores)):
            if predicted_labels[sentence] != target_labels[sentence]:
                update = scores[sentence : sentence + 1]
                update[0, predicted_labels[sentence]] = -1
                update[0, target_labels[sentence]] = 1
                add_rows(rows, weight_labels, update, first_row + sentence, learning_rate, weights)
    return error_count


@helper
def _predict_with_margin(scores: np.ndarray, is_known: np.ndarray, labels: np.ndarray) -> bool:
    """Write each sentence's loss-augmented best label. Return whether their OR is `is_known`."""
    no_relation, is_correct = len(is_known), True
    for sentence in range(len(scores)):
        best_label, best_score = no_relation, scores[sentence, no_relation]
        for relation in range(no_relation):
            score = scores[sentence, relation] + (-_MARGIN if is_known[relation] else _MARGIN)
            if score > best_score:
                best_label, best_score = relation, score
        labels[sentence] = best_label
        is_correct = is_correct and (best_label == no_relation or is_known[best_label])
    for relation in range(no_relation):
        if is_known[relation]:
            is_predicted = False
            for sentence in range(len(scores)):
                is_predicted |= labels[sentence] == relation
            is_correct &= is_predicted
    return is_correct


@kernel
def find_constrained_labels(scores: np.ndarray, is_known: np.ndarray, labels: np.ndarray) -> None:
    """Find the best labeling that uses each known relation at least once, and no other.

    This is a weighted edge cover: each sentence takes its best allowed label, and the relations
    are matched to sentences at minimum cost. With too few sentences, each gets a relation.

    Parameters
    ----------
    scores : float32 (sentence_count, at least relation_count + 1)
    is_known : bool (relation_count,)
    labels : int64 (at least sentence_count,), output
    """
    relations, no_relation = np.flatnonzero(is_known), len(is_known)
    costs = np.zeros((len(relations), max(len(scores), len(relations))))
    for sentence in range(len(scores)):
        best_label: Any = no_relation
        for relation in relations:
            if scores[sentence, relation] > scores[sentence, best_label]:
                best_label = relation
        labels[sentence] = best_label
        for i in range(len(relations)):
            costs[i, sentence] = scores[sentence, best_label] - scores[sentence, relations[i]]
    assigned_rows = _solve_assignment(costs)
    for sentence in range(len(scores)):
        if assigned_rows[sentence] >= 0:
            labels[sentence] = relations[assigned_rows[sentence]]


@kernel
def _solve_assignment(costs: np.ndarray) -> np.ndarray:
    """Run the Hungarian method, by shortest augmenting paths.

    `costs` is float64 (row_count, column_count), with row_count <= column_count. Return int64
    (column_count + 1,): the row assigned to each column, or -1. The last is a sentinel column.
    """
    row_count, column_count = costs.shape
    assigned_rows = np.full(column_count + 1, -1)
    predecessors = np.zeros(column_count + 1, np.int64)
    row_potentials, column_potentials = np.zeros(row_count), np.zeros(column_count + 1)
    for new_row in range(row_count):
        column = column_count
        assigned_rows[column] = new_row
        slacks = np.full(column_count + 1, np.inf)
        is_visited = np.zeros(column_count + 1, np.bool_)
        while assigned_rows[column] >= 0:
            is_visited[column] = True
            row, nearest_column = assigned_rows[column], -1
            for j in range(column_count):
                if is_visited[j]:
                    continue
                reduced_cost = costs[row, j] - row_potentials[row] - column_potentials[j]
                if reduced_cost < slacks[j]:
                    slacks[j], predecessors[j] = reduced_cost, column
                if nearest_column < 0 or slacks[j] < slacks[nearest_column]:
                    nearest_column = j
            column = nearest_column
            min_slack = slacks[column]
            for j in range(column_count + 1):
                if is_visited[j]:
                    row_potentials[assigned_rows[j]] += min_slack
                    column_potentials[j] -= min_slack
                else:
                    slacks[j] -= min_slack
        while column != column_count:
            assigned_rows[column] = assigned_rows[predecessors[column]]
            column = predecessors[column]
    return assigned_rows
