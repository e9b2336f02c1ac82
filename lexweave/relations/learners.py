"""The training loops of the three learners, on a parameter server whose examples are bags."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from lexweave.engine.aggregators import Aggregate
from lexweave.linear_model.optimizers import lbfgs, parameter_mixing
from lexweave.linear_model.optimizers.base import IterationResult, Regularization
from lexweave.linear_model.parameter_server import ParameterServer
from lexweave.relations import miml, mintz, multir
from lexweave.relations.calibration import Calibration, sample_held_out_bags

_DEFAULT_LBFGS_ITERATIONS, _LBFGS_TOLERANCE = 100, 5e-3
#: A large training set is redundant, so MultiR's epochs aim at a fixed number of sentences.
_MULTIR_SENTENCE_TARGET, _MIN_MULTIR_EPOCHS, _MAX_MULTIR_EPOCHS = 2e6, 3, 10
_MULTIR_LEARNING_RATE, _MULTIR_ROUNDS_PER_EPOCH = 0.02, 4
#: MultiR is calibrated on the first of this many folds.
_MULTIR_FOLD_COUNT = 4
_NO_FOLD = -1


class LearnerConfig(NamedTuple):
    #: "mintz", "multir" or "miml".
    algorithm: str
    #: Epochs of MultiR, or iterations of L-BFGS. None chooses a default.
    iteration_count: int | None
    l2: float
    #: For MIML-RE.
    em_round_count: int
    fold_count: int


class TrainedClassifier(NamedTuple):
    weights: Aggregate
    #: None for Mintz, whose scores give probabilities directly.
    calibration: Calibration | None


def train_classifier(server: ParameterServer, config: LearnerConfig) -> TrainedClassifier:
    """Train a sentence classifier on `server`, whose targets are `BagTargets`."""
    learners = {"mintz": _train_mintz, "multir": _train_multir, "miml": _train_miml}
    return learners[config.algorithm](server, config)


def _run_iterations(
    server: ParameterServer, iterations: Iterator[IterationResult], max_count: int
) -> Aggregate:
    *_, result = server.engine.progress.track(itertools.islice(iterations, max_count), "training")
    return result.weights


def _minimize_loss(
    server: ParameterServer, config: LearnerConfig, compute_loss: Callable[..., float], *args: Any
) -> Aggregate:
    regularization = Regularization(0, config.l2)
    iterations = lbfgs.minimize_lbfgs(server, compute_loss, args, regularization, _LBFGS_TOLERANCE)
    return _run_iterations(server, iterations, config.iteration_count or _DEFAULT_LBFGS_ITERATIONS)


def _train_mintz(server: ParameterServer, config: LearnerConfig) -> TrainedClassifier:
    return TrainedClassifier(_minimize_loss(server, config, mintz.compute_bag_loss), None)


def _train_multir(server: ParameterServer, config: LearnerConfig) -> TrainedClassifier:
    epoch_count = config.iteration_count or int(
        np.clip(_MULTIR_SENTENCE_TARGET / server.row_count, _MIN_MULTIR_EPOCHS, _MAX_MULTIR_EPOCHS)
    )

    def train_without_fold(excluded_fold: int) -> Aggregate:
        epochs = parameter_mixing.train_online(
            server,
            multir.train_on_batch,
            (excluded_fold, _MULTIR_FOLD_COUNT),
            _MULTIR_LEARNING_RATE,
            round_count=_MULTIR_ROUNDS_PER_EPOCH,
        )
        return _run_iterations(server, epochs, epoch_count)

    samples = server.map_shards(train_without_fold(0), sample_held_out_bags, 0, _MULTIR_FOLD_COUNT)
    calibration = Calibration.fit(samples)
    return TrainedClassifier(train_without_fold(_NO_FOLD), calibration)


def _train_miml(server: ParameterServer, config: LearnerConfig) -> TrainedClassifier:
    fold_count = config.fold_count
    relation_weights = miml.create_initial_weights(server.label_count - 1)
    fold_weights = [server.create_weights(f"miml.{fold}") for fold in range(fold_count)]
    for round_index in range(config.em_round_count + 1):
        # A fold's classifier is the mean of its rounds, since hard labels reinforce their errors.
        for fold, weights in enumerate(fold_weights):
            latest = _minimize_loss(server, config, miml.compute_sentence_loss, fold, fold_count)
            weights.map(_interpolate_weights, latest, 1 / (round_index + 1))
        if round_index == config.em_round_count:
            break
        stream_key = int(server.engine.rng("order", round_index).integers(1 << 62))
        for fold, weights in enumerate(fold_weights):
            server.update_targets(
                weights, miml.infer_sentence_labels, fold, fold_count, relation_weights, stream_key
            )
        patterns = server.map_shards(fold_weights[0], miml.count_label_patterns)
        relation_weights = miml.fit_relation_weights(patterns)

    samples = []
    for fold, weights in enumerate(fold_weights):
        samples += server.map_shards(weights, sample_held_out_bags, fold, fold_count)
    mean_weights = fold_weights[0].map(_average_weights, *fold_weights[1:])
    return TrainedClassifier(mean_weights, Calibration.fit(samples))


def _interpolate_weights(weights: np.ndarray, target: np.ndarray, fraction: float) -> np.ndarray:
    return weights + fraction * (target - weights)


def _average_weights(*weights: np.ndarray) -> np.ndarray:
    return np.mean(weights, axis=0)
