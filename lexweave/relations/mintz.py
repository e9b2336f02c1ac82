"""Mintz et al. (2009): logistic regression on the merged features of a bag.

A bag with several relations is an example of each, in which the others do not compete. It is also
an example of "no relation" among the relations that it lacks (Zhou et al., 2021), so a relation
holds if it outscores "no relation", and several can.

Merged features are divided by the square root of the bag's size, so that the confidence does not
grow linearly with the size.
"""

import numpy as np

from lexweave.kernels.arrays import freeze_arrays
from lexweave.kernels.jit import kernel
from lexweave.kernels.simd import LANES
from lexweave.kernels.simd_math import add_at, fma, load, multiply, splat, store
from lexweave.linear_model.logistic import normalize_row
from lexweave.relations.bags import BagTargets, compute_sigmoid

#: The rows of the loss kernel's scratch array.
_MERGED, _EXAMPLE, _GRADIENT = range(3)


def compute_bag_loss(scores: np.ndarray, bags: BagTargets) -> float:
    """Return the loss, and overwrite `scores` with its gradient.

    `scores` is float32 (sentence_count, padded_label_count).
    """
    bag_indices = np.arange(len(bags.is_known))
    return _compute_loss(scores, *freeze_arrays((bags.offsets, bag_indices, bags.is_known)), True)


def compute_sentence_loss(scores: np.ndarray, bags: BagTargets, is_excluded: np.ndarray) -> float:
    """Like `compute_bag_loss`, but each sentence is an example of each relation of its bag.

    The bags that bool (bag_count,) `is_excluded` marks have no loss.
    """
    bag_indices = np.where(is_excluded, -1, np.arange(len(bags.is_known)))
    sentence_bags = np.repeat(bag_indices, np.diff(bags.offsets))
    offsets = np.arange(len(scores) + 1)
    return _compute_loss(scores, *freeze_arrays((offsets, sentence_bags, bags.is_known)), False)


@kernel
def _compute_loss(
    scores: np.ndarray,
    group_offsets: np.ndarray,
    group_bags: np.ndarray,
    is_known: np.ndarray,
    always_trains_no_relation: bool,
) -> float:
    """Merge each group of rows of `scores`, and return the summed cross-entropy.

    Parameters
    ----------
    scores : float32 (sentence_count, padded_label_count); overwritten with the gradient
    group_offsets : int64 (group_count + 1,), into the rows of `scores`
    group_bags : int64 (group_count,), the row of `is_known` of each group, or -1 for no loss
    is_known : bool (bag_count, relation_count)
    always_trains_no_relation : if False, only a group with no fact is an example of no relation
    """
    no_relation, width = is_known.shape[1], scores.shape[1]
    scratch = np.empty((3, width), np.float32)
    loss = 0.0
    for group in range(len(group_bags)):
        rows = range(group_offsets[group], group_offsets[group + 1])
        scale = np.float32(len(rows) ** -0.5)
        for column in range(0, width, LANES):
            sums = splat(0)
            for row in rows:
                sums = fma(scale, load(scores, row * width + column), sums)
            store(scratch, _MERGED * width + column, sums)
            store(scratch, _GRADIENT * width + column, splat(0))

        is_fact, has_fact = is_known[group_bags[group]], False
        for label in range(no_relation + 1 if group_bags[group] >= 0 else 0):
            if label < no_relation:
                if not is_fact[label]:
                    continue
                has_fact = True
            elif has_fact and not always_trains_no_relation:
                continue
            for other in range(no_relation + 1):
                is_masked = other < no_relation and is_fact[other] and other != label
                scratch[_EXAMPLE, other] = -np.inf if is_masked else scratch[_MERGED, other]
            loss += normalize_row(scratch, _EXAMPLE, no_relation + 1) - scratch[_MERGED, label]
            scratch[_EXAMPLE, label] -= 1
            for column in range(0, width, LANES):
                add_at(
                    scratch, _GRADIENT * width + column, load(scratch, _EXAMPLE * width + column)
                )

        for column in range(0, width, LANES):
            gradient = multiply(load(scratch, _GRADIENT * width + column), scale)
            for row in rows:
                store(scores, row * width + column, gradient)
    return loss


def compute_probabilities(
    scores: np.ndarray, bag_offsets: np.ndarray, label_count: int
) -> np.ndarray:
    """Return float64 (bag_count, relation_count): the probability of each fact.

    `scores` is float32 (sentence_count, padded_label_count); `bag_offsets` int64 (bag_count + 1,).
    """
    scales = (np.diff(bag_offsets) ** -0.5).astype(np.float32)[:, None]
    merged_scores = (np.add.reduceat(scores, bag_offsets[:-1]) * scales).astype(np.float64)
    no_relation = label_count - 1
    return compute_sigmoid(merged_scores[:, :no_relation] - merged_scores[:, [no_relation]])
