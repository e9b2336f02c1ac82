"""Map sentence scores to fact probabilities, by logistic regression on held-out bags."""

from typing import Any, NamedTuple

import numpy as np

from lexweave.linear_model.logistic import fit_binary_classifier
from lexweave.linear_model.parameter_server import LocalModel
from lexweave.relations.bags import (
    STATISTIC_COUNT,
    compute_bag_statistics,
    compute_log_odds,
    compute_sigmoid,
)

#: The bags times the labels that all shards together send to the driver.
_MAX_SAMPLE_CELLS = 1 << 20


class CalibrationSample(NamedTuple):
    #: float32 (bag_count, relation_count, STATISTIC_COUNT).
    statistics: np.ndarray
    #: bool (bag_count, relation_count).
    is_known: np.ndarray

    @classmethod
    def concatenate(cls, samples: list["CalibrationSample"]) -> "CalibrationSample":
        return cls(*map(np.concatenate, zip(*samples, strict=True)))


class Calibration(NamedTuple):
    #: One weight for each bag statistic, shared by all relations.
    statistic_weights: list[float]
    relation_biases: list[float]

    @classmethod
    def fit(cls, samples: list[CalibrationSample]) -> "Calibration":
        """Fit to `samples`. The prior mean is the log odds of the bag's best sentence."""
        # SciPy is slow to import, and prediction does not need it.
        from scipy import sparse

        statistics, is_known = CalibrationSample.concatenate(samples)
        bag_count, relation_count = is_known.shape
        relation_ids = np.tile(np.arange(relation_count), bag_count)
        relation_indicators = sparse.eye_array(relation_count, format="csr")[relation_ids]
        intercepts = np.ones((is_known.size, 1))
        inputs = sparse.hstack(
            [statistics.reshape(-1, STATISTIC_COUNT), intercepts, relation_indicators], "csr"
        )
        prior_mean = np.zeros(inputs.shape[1])
        prior_mean[0] = 1
        weights = fit_binary_classifier(
            inputs, is_known.ravel(), prior_mean, np.ones(is_known.size)
        )
        statistic_weights, intercept, biases = np.split(
            weights, [STATISTIC_COUNT, STATISTIC_COUNT + 1]
        )
        return cls(statistic_weights.tolist(), (intercept + biases).tolist())

    @classmethod
    def from_manifest(cls, section: dict[str, Any]) -> "Calibration":
        return cls(section["slopes"], section["biases"])

    def to_manifest(self) -> dict[str, Any]:
        return {"slopes": self.statistic_weights, "biases": self.relation_biases}

    def compute_probabilities(self, log_odds: np.ndarray, bag_offsets: np.ndarray) -> np.ndarray:
        """Return float64 (bag_count, relation_count), given `compute_bag_statistics`' arguments."""
        statistics = compute_bag_statistics(log_odds, bag_offsets)
        return compute_sigmoid(
            (statistics * self.statistic_weights).sum(axis=2) + self.relation_biases
        )


def sample_held_out_bags(model: LocalModel, fold: int, fold_count: int) -> CalibrationSample:
    """Score a bounded sample of one shard's bags in `fold`, on which `model` was not trained."""
    label_count = model.layout.label_count
    batch_count = fold_count * model.shard.shard_count * max(model.count_batches(), 1)
    bags_per_batch = _MAX_SAMPLE_CELLS // (label_count * batch_count) + 1
    empty_sample = CalibrationSample(
        np.empty((0, label_count - 1, STATISTIC_COUNT), np.float32),
        np.empty((0, label_count - 1), bool),
    )
    samples = [empty_sample]
    for rows, bags in model.iterate_batches():
        bag_indices = np.flatnonzero(bags.mark_fold(fold, fold_count))[:bags_per_batch]
        log_odds = compute_log_odds(model.compute_scores(rows), label_count)
        statistics = compute_bag_statistics(log_odds, bags.offsets)
        samples.append(CalibrationSample(statistics[bag_indices], bags.is_known[bag_indices]))
    return CalibrationSample.concatenate(samples)
