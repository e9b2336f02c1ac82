"""Pair each training algorithm with its objective, its solver and their defaults."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from lexweave.kernels.simd import pad_length
from lexweave.linear_model.optimizers.base import IterationResult, Regularization
from lexweave.linear_model.optimizers.cutting_plane import minimize_hinge_loss
from lexweave.linear_model.optimizers.iterative_scaling import run_iterative_scaling
from lexweave.linear_model.optimizers.lbfgs import minimize_lbfgs
from lexweave.linear_model.optimizers.parameter_mixing import train_online
from lexweave.linear_model.parameter_server import Objective, ParameterServer
from lexweave.tagging.config import TaggerConfig
from lexweave.tagging.trainers import objectives
from lexweave.tagging.trainers.chain_objectives import compute_chain_objective, train_on_batch
from lexweave.tagging.trainers.config import TrainingConfig
from lexweave.tagging.trainers.generative import estimate_weights
from lexweave.tagging.trainers.targets import LossParameters, SequenceTargets


class _AlgorithmDefaults(NamedTuple):
    #: The name of a sentence loss of `chain_objectives`, or the objective of a whole batch.
    loss: str | Objective
    l2: float = 0
    rate: float = 0.1
    decay: float = 0
    miss_cost: float = 0


_ALGORITHM_DEFAULTS = {
    "crf": _AlgorithmDefaults("crf", l2=0.5, miss_cost=2),
    "crf-sgd": _AlgorithmDefaults("crf", l2=0.1, decay=0.1, miss_cost=2),
    "perceptron": _AlgorithmDefaults("margin", rate=0.25),
    "ssvm": _AlgorithmDefaults("margin", l2=1, rate=0.02, decay=0.1, miss_cost=0.5),
    "hmm": _AlgorithmDefaults("gold_counts"),
    "memm": _AlgorithmDefaults("memm", l2=0.5, decay=0.1),
    "naive-bayes": _AlgorithmDefaults("gold_counts"),
    "maxent": _AlgorithmDefaults(objectives.compute_maxent_objective, l2=0.5),
    "semi-crf": _AlgorithmDefaults(objectives.compute_semi_markov_objective, l2=0.5, miss_cost=2),
    "skip-crf": _AlgorithmDefaults(objectives.compute_skip_chain_objective, l2=0.5, miss_cost=2),
    "searn": _AlgorithmDefaults("searn", decay=0.1),
    "laso": _AlgorithmDefaults("laso", rate=0.25),
}


class SolverDefaults(NamedTuple):
    max_iterations: int
    tolerance: float
    #: The number of iterations between two evaluations on the held-out sentences.
    evaluation_interval: int


SOLVER_DEFAULTS = {
    "lbfgs": SolverDefaults(500, 1e-3, 5),
    "online": SolverDefaults(12, 0, 1),
    "cutting-plane": SolverDefaults(1000, 0.02, 20),
    "iterative-scaling": SolverDefaults(1000, 1e-3, 20),
    "counts": SolverDefaults(1, 0, 1),
}


def choose_states(training: TrainingConfig) -> str:
    """Return the `states` of the parameter server, which some solvers need to be wider."""
    solver = training.get_solver()
    if solver == "counts":
        return "all"
    if solver == "online" and training.states == "seen":
        return "frequent"
    return training.states


def run_solver(
    server: ParameterServer,
    training: TrainingConfig,
    tagger_config: TaggerConfig,
    is_warm_start: bool = False,
) -> Iterator[IterationResult]:
    """Yield after each iteration, until convergence or the iteration limit.

    With `is_warm_start`, L-BFGS continues from the weights of its previous run.
    """
    iterations = _start_solver(server, training, tagger_config, is_warm_start)
    return itertools.islice(iterations, get_max_iterations(training))


def get_max_iterations(training: TrainingConfig) -> int:
    return training.iterations or SOLVER_DEFAULTS[training.get_solver()].max_iterations


def get_miss_cost(training: TrainingConfig) -> float:
    return _apply_default(training.miss_cost, _ALGORITHM_DEFAULTS[training.algorithm].miss_cost)


def create_loss_parameters(training: TrainingConfig, tagger_config: TaggerConfig) -> LossParameters:
    costs = _compute_costs(tagger_config, get_miss_cost(training))
    penalties = tagger_config.scheme.compute_penalties()
    return LossParameters(penalties, costs, max(tagger_config.beam_size, 1))


def _start_solver(
    server: ParameterServer,
    training: TrainingConfig,
    tagger_config: TaggerConfig,
    is_warm_start: bool,
) -> Iterator[IterationResult]:
    solver, defaults = training.get_solver(), _ALGORITHM_DEFAULTS[training.algorithm]
    tolerance = _apply_default(training.tolerance, SOLVER_DEFAULTS[solver].tolerance)
    regularization = Regularization(training.l1, _apply_default(training.l2, defaults.l2))
    parameters = create_loss_parameters(training, tagger_config)

    loss = defaults.loss
    if training.algorithm == "ssvm" and training.rescaling == "slack":
        loss = "slack"
    objective: Objective
    args: tuple[Any, ...]
    if isinstance(loss, str):
        objective, args = compute_chain_objective, (loss, parameters)
    else:
        objective, args = loss, (parameters,)

    match solver:
        case "counts":
            return iter([IterationResult(estimate_weights(server, tagger_config, parameters), 0.0)])
        case "online":
            rate = _apply_default(training.rate, defaults.rate)
            return train_online(server, train_on_batch, args, rate, regularization, defaults.decay)
        case "cutting-plane":
            return minimize_hinge_loss(server, objective, args, regularization.l2, tolerance)
        case "iterative-scaling":
            return run_iterative_scaling(
                server, objective, _count_gold_labels, args, regularization.l2, tolerance
            )
    return minimize_lbfgs(server, objective, args, regularization, tolerance, is_warm_start)


def _apply_default(value: float | None, default: float) -> float:
    return default if value is None else value


def _compute_costs(tagger_config: TaggerConfig, miss_cost: float) -> np.ndarray:
    """Return `LossParameters.costs`: the SSVM's Hamming loss, plus `miss_cost` for a wrong O."""
    label_count, scheme = tagger_config.label_count, tagger_config.scheme
    costs = np.zeros((label_count, pad_length(label_count)), np.float32)
    if tagger_config.algorithm == "ssvm":
        costs[:, :label_count] = 1
    if scheme.entity_types and "O" in scheme.labels:
        costs[:, scheme.labels.index("O")] += miss_cost
    np.fill_diagonal(costs, 0)
    return costs


def _count_gold_labels(
    scores: np.ndarray, targets: SequenceTargets, parameters: LossParameters
) -> float:
    return compute_chain_objective(scores, targets, "gold_counts", parameters)
