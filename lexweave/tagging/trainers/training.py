"""Configure a tagger for its training data, and fit its weights."""

import dataclasses
import math
import time
from collections import Counter
from typing import NamedTuple

import numpy as np

from lexweave.engine.aggregators import Aggregate
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step
from lexweave.engine.storage import Broadcast
from lexweave.errors import InputError, LexweaveError
from lexweave.linear_model.examples import MAX_LABELS, BatchKind
from lexweave.linear_model.parameter_server import LocalModel, ParameterServer
from lexweave.tagging.batches import SequenceSet
from lexweave.tagging.calibration import Calibration, fit_calibration
from lexweave.tagging.config import TaggerConfig, count_matches
from lexweave.tagging.features.extractor import FeatureExtractor
from lexweave.tagging.labels import LabelScheme, infer_entity_types
from lexweave.tagging.trainers.config import TrainingConfig
from lexweave.tagging.trainers.examples import LabeledSentences, generate_examples
from lexweave.tagging.trainers.held_out import count_entity_outcomes, fit_second_stage
from lexweave.tagging.trainers.solvers import (
    SOLVER_DEFAULTS,
    choose_states,
    create_loss_parameters,
    get_max_iterations,
    get_miss_cost,
    run_solver,
)

#: Early stopping ends training after this many evaluations without a higher score.
_MAX_EVALUATIONS_WITHOUT_GAIN = 5
_BEST_WEIGHTS = "training.best_weights"
#: With fewer tokens, the deferred ones hold too few entities to learn from.
_MIN_TOKENS_FOR_DEFERRAL = 5000
#: The first run of the solver only has to make errors like those of the final model.
_FIRST_RUN_TOLERANCE = 0.05
_FIRST_RUN_ITERATION_FRACTION = 1 / 3
#: Names cover less than this fraction of the tokens. Chunks and word segments cover more.
_MAX_NAME_TOKEN_FRACTION = 2 / 3


class TrainingResult(NamedTuple):
    #: With the second stage and the calibration.
    config: TaggerConfig
    #: A weight vector of the parameter server.
    weights: Aggregate
    #: For each iteration, `loss`, and `dev` if the held-out sentences were scored.
    history: list[dict[str, float]]
    #: With early stopping, the iteration that gave `weights`, counted from 1.
    best_iteration: int | None
    #: The F1 of `weights` on the held-out sentences, if there are any.
    dev_score: float | None
    #: Seconds for the stages `features` and `train`.
    timings: dict[str, float]


def has_name_labels(sentences: SequenceSet) -> bool:
    """Return whether the labels mark entities in a minority of the tokens, as those of names do."""
    label_counts = Counter[str]()
    for (_, label), count in sentences.label_pair_counts.items():
        if label:
            label_counts[label] += count
    if not infer_entity_types(list(label_counts)):
        return False
    entity_token_count = label_counts.total() - label_counts["O"]
    return entity_token_count < _MAX_NAME_TOKEN_FRACTION * sentences.token_count


def create_tagger_config(
    training: TrainingConfig, sentences: SequenceSet, extractor: FeatureExtractor
) -> TaggerConfig:
    """Choose the model's labels, and check that the algorithm can learn from `sentences`.

    Parameters
    ----------
    extractor : with its templates chosen, or with none if the sentences have their own features
    """
    algorithm = training.algorithm
    requested_scheme = "bioes" if algorithm == "semi-crf" else training.scheme
    scheme = LabelScheme.from_pair_counts(sentences.label_pair_counts, requested_scheme)
    _check_training_data(algorithm, scheme, sentences)
    if algorithm == "skip-crf":
        templates = [*extractor.templates, "before_repeat", "after_repeat"]
        extractor = extractor._replace(templates=templates)
    return TaggerConfig(
        algorithm,
        scheme,
        extractor,
        column_count=sum(name.startswith("column") for name in sentences.field_names),
        max_length=training.max_length if algorithm == "semi-crf" else 0,
        beam_size={"searn": 1, "laso": training.beam}.get(algorithm, 0),
        segments_words=sentences.has_unspaced_words,
    )


def _check_training_data(algorithm: str, scheme: LabelScheme, sentences: SequenceSet) -> None:
    source = sentences.source
    if not scheme.labels:
        raise InputError(
            f"{source}: has no labels to learn from. Put each after its token, or name their "
            "column with --label-column, or the separator with --delimiter."
        )
    if len(scheme.labels) > MAX_LABELS:
        raise InputError(
            f"{source}: has {len(scheme.labels):,} labels; the limit is {MAX_LABELS:,}."
        )
    if algorithm == "semi-crf" and not scheme.entity_types:
        raise InputError(f"{source}: semi-crf needs labels that mark entities, such as B-PER.")
    has_unknown_labels = any(None in pair for pair in sentences.label_pair_counts)
    if scheme.model_scheme == "bioes" and has_unknown_labels:
        raise InputError(
            f"{source}: has unknown labels, which semi-crf and --scheme bioes cannot use."
        )
    if algorithm == "skip-crf" and "features" in sentences.field_names:
        raise InputError(f"{source}: skip-crf joins repeated tokens, and this format has none.")


def fit_tagger(
    engine: Engine,
    training: TrainingConfig,
    tagger_config: TaggerConfig,
    sentences: SequenceSet,
    dev: SequenceSet | None = None,
    stops_early: bool = True,
) -> TrainingResult:
    """Fit the weights of `tagger_config` to `sentences`.

    Parameters
    ----------
    dev : held-out sentences
    stops_early : whether to stop when the score on `dev` stops rising, and return the best weights.
        If False, `dev` is scored after every iteration, for the history only
    """
    start_time = time.perf_counter()
    shared_config = engine.share(tagger_config)
    defers_batches = (
        bool(tagger_config.extractor.templates)
        and training.get_solver() in ("lbfgs", "online")
        and sentences.token_count >= _MIN_TOKENS_FOR_DEFERRAL
        and has_name_labels(sentences)
    )
    shared_sentences = engine.share(LabeledSentences(sentences, dev, defers_batches))
    server = ParameterServer(
        engine,
        step(generate_examples, shared_sentences, shared_config, training),
        tagger_config.label_count,
        choose_states(training),
        training.min_count,
    )
    solver_start_time = time.perf_counter()
    engine.progress.log(
        f"{sentences.token_count:,} tokens, {tagger_config.label_count} labels, "
        f"{server.feature_count:,} features"
    )

    if tagger_config.scheme.entity_types:
        # At even odds, the margin of `miss_cost` adds half of itself to an entity's log odds.
        prior = Calibration(intercept=-get_miss_cost(training) / 2)
        tagger_config = tagger_config._replace(calibration=prior)
    if defers_batches:
        tagger_config = _fit_on_deferred_batches(server, training, tagger_config)
        shared_config = engine.share(tagger_config)

    evaluation_interval = SOLVER_DEFAULTS[training.get_solver()].evaluation_interval
    history: list[dict[str, float]] = []
    best_weights = best_iteration = dev_score = None
    evaluations_without_gain = 0
    for weights, loss in engine.progress.track(
        run_solver(server, training, tagger_config, is_warm_start=defers_batches), "training"
    ):
        _check_loss(loss)
        history.append({"loss": loss})
        if dev is None or (stops_early and len(history) % evaluation_interval):
            continue
        history[-1]["dev"] = score = _compute_dev_score(server, weights, shared_config)
        if not stops_early:
            dev_score = score
        elif dev_score is None or score > dev_score:
            best_weights = weights.map(np.copy, into=_BEST_WEIGHTS)
            best_iteration, dev_score = len(history), score
            evaluations_without_gain = 0
        else:
            evaluations_without_gain += 1
            if evaluations_without_gain == _MAX_EVALUATIONS_WITHOUT_GAIN:
                break
    if dev is not None and "dev" not in history[-1]:
        score = _compute_dev_score(server, weights, shared_config)
        if dev_score is None or score > dev_score:
            best_weights, best_iteration, dev_score = weights, len(history), score

    weights = best_weights or weights
    if dev is not None and tagger_config.scheme.entity_types:
        tagger_config = _calibrate_config(server, weights, tagger_config, BatchKind.HELD_OUT)

    timings = {
        "features": solver_start_time - start_time,
        "train": time.perf_counter() - solver_start_time,
    }
    return TrainingResult(tagger_config, weights, history, best_iteration, dev_score, timings)


def _fit_on_deferred_batches(
    server: ParameterServer, training: TrainingConfig, config: TaggerConfig
) -> TaggerConfig:
    """Train without the deferred batches, and fit the second stage and the calibration to them."""
    first_run = dataclasses.replace(
        training,
        iterations=math.ceil(get_max_iterations(training) * _FIRST_RUN_ITERATION_FRACTION),
        tolerance=max(training.tolerance or 0, _FIRST_RUN_TOLERANCE),
    )
    iterations = run_solver(server, first_run, config)
    *_, (weights, loss) = server.engine.progress.track(iterations, "training on a part")
    _check_loss(loss)
    if training.algorithm in ("crf", "crf-sgd") and config.extractor.uses_passages:
        parameters = create_loss_parameters(training, config)
        config = config._replace(second_stage=fit_second_stage(server, weights, config, parameters))
    config = _calibrate_config(server, weights, config, BatchKind.DEFERRED)
    server.include_deferred_batches()
    return config


def _calibrate_config(
    server: ParameterServer, weights: Aggregate, config: TaggerConfig, kind: BatchKind
) -> TaggerConfig:
    outcomes = count_entity_outcomes(server, weights, config, kind)
    return config._replace(calibration=fit_calibration(outcomes, config.calibration))


def _check_loss(loss: float) -> None:
    if math.isnan(loss):
        raise LexweaveError("training diverged. Lower --rate, or scale the features down.")


def _compute_dev_score(
    server: ParameterServer, weights: Aggregate, shared_config: Broadcast
) -> float:
    """Return the F1 on the held-out sentences. For plain labels, that is their accuracy."""
    counts_by_shard = server.map_shards(weights, _count_held_out_matches, shared_config)
    correct_count, predicted_count, gold_count = np.sum(counts_by_shard, axis=0)
    return float(2 * correct_count / max(predicted_count + gold_count, 1))


def _count_held_out_matches(model: LocalModel, tagger_config: TaggerConfig) -> np.ndarray:
    """Return int64 (3,): the correct, the predicted and the gold entities."""
    counts = np.zeros(3, np.int64)
    for rows, targets in model.iterate_batches(BatchKind.HELD_OUT):
        path, _ = tagger_config.decode(model.compute_scores(rows), targets)
        counts += count_matches(tagger_config.scheme, path, targets.labels, targets.offsets)
    return counts
