"""Naive Bayes and the hidden Markov model as linear models: the weights are log probabilities."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.engine.aggregators import Aggregate
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.kernels.arrays import TEXT
from lexweave.kernels.hashing import hash_keys
from lexweave.linear_model.parameter_server import ParameterServer
from lexweave.linear_model.registration import OWNED_FEATURES, OwnedFeatures
from lexweave.tagging.config import TaggerConfig
from lexweave.tagging.trainers.chain_objectives import compute_chain_objective
from lexweave.tagging.trainers.targets import LossParameters

#: This weight vector holds counts first, and log probabilities at the end.
_WEIGHTS = "generative.weights"
#: The mean pseudocount. A feature's pseudocount is proportional to its frequency.
_SMOOTHING = 0.05


class _LabelCounts(NamedTuple):
    #: float64 (label_count + 2, label_count), with the rows of `transitions` in a lattice.
    transitions: np.ndarray
    #: float64 (label_count,): the count of all other features with each label.
    feature_totals: np.ndarray


class _OwnedCounts(NamedTuple):
    #: float32 (feature_count, label_count), a view of the shard's weights.
    counts: np.ndarray
    #: The rows of `counts` that are transitions, and their rows in the transition matrix.
    transition_features: np.ndarray
    transition_rows: np.ndarray


def estimate_weights(
    server: ParameterServer, tagger_config: TaggerConfig, parameters: LossParameters
) -> Aggregate:
    """Return the smoothed maximum-likelihood weights. `server` needs `states="all"`."""
    label_count = server.label_count
    transition_keys = hash_keys(pa.array(tagger_config.transition_names, TEXT))
    weights = server.create_weights(_WEIGHTS)
    server.compute_gradient(_WEIGHTS, weights, compute_chain_objective, "gold_counts", parameters)
    counts_by_shard = server.engine.run(step(_sum_label_counts, transition_keys))
    totals = _LabelCounts(*(np.sum(parts, axis=0) for parts in zip(*counts_by_shard, strict=True)))

    # The model does not generate the end of a sentence, so the end row stays zero.
    is_allowed = parameters.penalties[:-1, :label_count] == 0
    transition_counts = totals.transitions[:-1] + _SMOOTHING * is_allowed + 1e-30
    if tagger_config.algorithm == "naive-bayes":
        transition_counts[:] = transition_counts.sum(axis=0)
    log_transitions = np.zeros((label_count + 2, label_count))
    log_transitions[:-1] = np.log(transition_counts / transition_counts.sum(axis=1, keepdims=True))
    server.engine.defer(
        step(
            _convert_to_log_probabilities,
            transition_keys,
            log_transitions,
            totals.feature_totals,
            _SMOOTHING * server.feature_count,
        )
    )
    return weights


def _get_owned_counts(shard: Shard, transition_keys: np.ndarray) -> _OwnedCounts:
    owned: OwnedFeatures = shard[OWNED_FEATURES]
    _, features, rows = np.intersect1d(
        owned.keys, transition_keys, assume_unique=True, return_indices=True
    )
    return _OwnedCounts(shard[_WEIGHTS].reshape(-1, len(transition_keys) - 2), features, rows)


def _sum_label_counts(shard: Shard, transition_keys: np.ndarray) -> _LabelCounts:
    counts, transition_features, transition_rows = _get_owned_counts(shard, transition_keys)
    transitions = np.zeros((len(transition_keys), counts.shape[1]))
    transitions[transition_rows] = counts[transition_features]
    feature_totals = np.delete(counts, transition_features, axis=0).sum(axis=0, dtype=np.float64)
    return _LabelCounts(transitions, feature_totals)


@writes(_WEIGHTS)
def _convert_to_log_probabilities(
    shard: Shard,
    transition_keys: np.ndarray,
    log_transitions: np.ndarray,
    feature_totals: np.ndarray,
    total_pseudocount: float,
) -> None:
    counts, transition_features, transition_rows = _get_owned_counts(shard, transition_keys)
    frequencies = np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
    pseudocounts = frequencies * (total_pseudocount / max(feature_totals.sum(), 1))
    counts[:] = np.log(
        (np.maximum(counts, 0) + pseudocounts) / (feature_totals + total_pseudocount)
    )
    counts[transition_features] = log_transitions[transition_rows]
