"""Fit the second stage and the calibration to predictions on sentences that are not trained on.

On its own training data a model is nearly always right, which would teach both nothing.
"""

from typing import NamedTuple

import numpy as np

from lexweave.engine.aggregators import Aggregate
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.linear_model.examples import UNKNOWN_LABEL, BatchKind
from lexweave.linear_model.parameter_server import LocalModel, ParameterServer
from lexweave.tagging.calibration import count_outcomes
from lexweave.tagging.config import TaggerConfig
from lexweave.tagging.entities import compute_span_probabilities
from lexweave.tagging.inference.decoding import ChainBatch
from lexweave.tagging.second_stage import WEIGHT_NAMES, Evidence, collect_evidence
from lexweave.tagging.trainers.chain_objectives import compute_chain_objective
from lexweave.tagging.trainers.targets import LossParameters, SequenceTargets

_EXAMPLES = "second_stage.examples"
_L2 = 1.0
_MAX_ITERATIONS = 12


class _Example(NamedTuple):
    #: float32 (row_count, width). The first stage's scores of a batch.
    scores: np.ndarray
    targets: SequenceTargets
    evidence: Evidence


def fit_second_stage(
    server: ParameterServer, weights: Aggregate, config: TaggerConfig, parameters: LossParameters
) -> np.ndarray | None:
    """Return the float32 weights of the second stage, or None if no deferred name repeats.

    `weights` are those of the first stage, which must not have been trained on these batches.
    """
    engine = server.engine
    example_counts = server.map_shards(
        weights, _store_examples, engine.share(config), writes=[_EXAMPLES]
    )
    second_stage = _minimize_loss(engine, parameters) if sum(example_counts) else None
    engine.drop(_EXAMPLES)
    return second_stage


def _minimize_loss(engine: Engine, parameters: LossParameters) -> np.ndarray:
    from scipy.optimize import minimize

    def evaluate(point: np.ndarray) -> tuple[float, np.ndarray]:
        compute = step(_compute_gradient_and_loss, point.astype(np.float32), parameters)
        sums = engine.aggregate("second_stage.gradient", compute).collect()
        return sums[-1] + _L2 * np.sum(point**2), sums[:-1] + 2 * _L2 * point

    options = {"maxiter": _MAX_ITERATIONS, "ftol": 1e-4}
    start = np.zeros(len(WEIGHT_NAMES))
    result = minimize(evaluate, start, jac=True, method="L-BFGS-B", options=options)
    return result.x.astype(np.float32)


def _store_examples(model: LocalModel, config: TaggerConfig) -> int:
    examples = []
    for rows, targets in model.iterate_batches(BatchKind.DEFERRED):
        scores = model.compute_scores(rows)
        penalties = config.scheme.compute_penalties()
        chains = ChainBatch.from_scores(scores, targets.offsets, penalties)
        path = chains.find_best_paths()
        if evidence := collect_evidence(config.scheme, chains, path, targets.mentions):
            examples.append(_Example(scores, targets._replace(mentions=None), evidence))
    model.shard[_EXAMPLES] = examples
    return len(examples)


def _compute_gradient_and_loss(
    shard: Shard, weights: np.ndarray, parameters: LossParameters
) -> np.ndarray:
    """Return float64 (weights.size + 1,): the gradient, and then the loss."""
    sums = np.zeros(weights.size + 1)
    for first_stage_scores, targets, evidence in shard[_EXAMPLES]:
        scores = first_stage_scores.copy()
        token_scores = scores[len(parameters.penalties) :]
        evidence.add_scores(weights, token_scores)
        sums[-1] += compute_chain_objective(scores, targets, "crf", parameters)
        sums[:-1] += evidence.compute_gradient(token_scores)
        shard.record_progress(work=len(scores))
    return sums


def count_entity_outcomes(
    server: ParameterServer, weights: Aggregate, config: TaggerConfig, kind: BatchKind
) -> np.ndarray:
    """Return the `count_outcomes` of the entities that are predicted in the batches of `kind`."""
    shared_config = server.engine.share(config)
    return np.sum(server.map_shards(weights, _count_local_outcomes, shared_config, kind), axis=0)


def _count_local_outcomes(model: LocalModel, config: TaggerConfig, kind: BatchKind) -> np.ndarray:
    scheme = config.scheme
    outcomes = count_outcomes(np.empty(0), np.empty(0, bool))
    for rows, targets in model.iterate_batches(kind):
        decoding = config.decode(model.compute_scores(rows), targets)
        spans = scheme.find_spans(decoding.path, targets.offsets)
        probabilities = compute_span_probabilities(scheme, decoding, spans)
        is_correct = spans.mark_matches(scheme.find_spans(targets.labels, targets.offsets))
        first_tokens, last_tokens = spans.find_bounds()
        unknown_counts = np.append(0, np.cumsum(targets.labels == UNKNOWN_LABEL))
        is_labeled = unknown_counts[first_tokens] == unknown_counts[last_tokens + 1]
        outcomes += count_outcomes(probabilities[is_labeled], is_correct[is_labeled])
    return outcomes
