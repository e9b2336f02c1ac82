"""A bag holds the sentences of one entity pair.

The labels of a sentence are the relations, followed by one label for "no relation".
"""

from typing import NamedTuple

import numpy as np

from lexweave.kernels.arrays import expand_row_indices
from lexweave.kernels.simd import copy_aligned
from lexweave.linear_model.examples import ObservedLabels
from lexweave.linear_model.logistic import compute_softmax

#: The values that `compute_bag_statistics` returns for each bag and relation.
STATISTIC_COUNT = 4
_MIN_PROBABILITY = 1e-7


class BagTargets(NamedTuple):
    """The training targets of a batch of bags."""

    #: int64 (bag_count + 1,). Bag i has the sentences offsets[i]:offsets[i + 1].
    offsets: np.ndarray
    #: bool (bag_count, relation_count): the known facts.
    is_known: np.ndarray
    #: float64 (bag_count,), in [0, 1). Fold i has the i-th of equal intervals.
    fold_hashes: np.ndarray
    #: int32 (sentence_count,): the latent labels of MIML-RE. Empty before its first E-step.
    sentence_labels: np.ndarray

    def mark_fold(self, fold: int, fold_count: int) -> np.ndarray:
        """Return bool (bag_count,): whether each bag is in `fold`."""
        return (self.fold_hashes * fold_count).astype(np.int64) == fold

    def list_observed_labels(self) -> ObservedLabels:
        """Return the labels that each sentence may have: its bag's relations, or no relation."""
        is_allowed = np.pad(self.is_known, ((0, 0), (0, 1)), constant_values=True)
        return ObservedLabels(*np.nonzero(is_allowed[expand_row_indices(self.offsets)]))


def compute_log_odds(scores: np.ndarray, label_count: int) -> np.ndarray:
    """Return float32 (sentence_count, relation_count): each relation against all other labels.

    `scores` is float32 (sentence_count, padded_label_count).
    """
    probabilities = copy_aligned(scores)
    compute_softmax(probabilities, label_count)
    probabilities = probabilities[:, : label_count - 1]
    complements = np.maximum(1 - probabilities, _MIN_PROBABILITY)
    return np.log(np.maximum(probabilities, _MIN_PROBABILITY) / complements)


def compute_sigmoid(log_odds: np.ndarray) -> np.ndarray:
    """The same as `scipy.special.expit`, whose import would add a tenth to a short prediction."""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-log_odds))


def compute_bag_statistics(log_odds: np.ndarray, bag_offsets: np.ndarray) -> np.ndarray:
    """Return float32 (bag_count, relation_count, STATISTIC_COUNT), the inputs of calibration.

    They are the maximum and the mean of `log_odds`, float32 (sentence_count, relation_count), the
    mean times the log of the bag's size, and that log. `bag_offsets` is int64 (bag_count + 1,).
    """
    sizes = np.diff(bag_offsets)[:, None].astype(np.float32)
    maxima = np.maximum.reduceat(log_odds, bag_offsets[:-1])
    means = np.add.reduceat(log_odds, bag_offsets[:-1]) / sizes
    log_sizes = np.log(sizes)
    return np.stack(np.broadcast_arrays(maxima, means, means * log_sizes, log_sizes), axis=2)
