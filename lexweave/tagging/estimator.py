"""`CRF`, a replacement for `sklearn_crfsuite.CRF`."""

import itertools
import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from sklearn.exceptions import NotFittedError

from lexweave.errors import InputError
from lexweave.io import paths
from lexweave.io.splits import compute_shard_count
from lexweave.job.context import open_transient_job
from lexweave.job.option_spec import option
from lexweave.job.options import EngineOptions
from lexweave.job.parameter_names import add_parameter_aliases, python_entry_point
from lexweave.kernels.arrays import combine_chunks, expand_row_indices, to_numpy
from lexweave.linear_model.examples import UNKNOWN_LABEL
from lexweave.linear_model.weights import LinearModel, collect_weights_table
from lexweave.tagging.config import TaggerConfig
from lexweave.tagging.estimator_data import (
    assign_label_names,
    check_lengths,
    distribute_batches,
    generate_batches,
    is_unknown_label,
)
from lexweave.tagging.features.extractor import FeatureExtractor
from lexweave.tagging.inference.decoding import ChainBatch
from lexweave.tagging.model import TaggingModel
from lexweave.tagging.model_file import FittedModel, check_storable_labels, read_model, write_model
from lexweave.tagging.trainers.config import SOLVERS, TrainingConfig
from lexweave.tagging.trainers.training import create_tagger_config, fit_tagger

if TYPE_CHECKING:
    # scikit-learn has no types, and a dataclass with an untyped base would accept any keyword.
    class BaseEstimator:
        def get_params(self, deep: bool = True) -> dict[str, Any]: ...
        def set_params(self, **parameters: Any) -> Self: ...
        def __getstate__(self) -> dict[str, Any]: ...
        def __setstate__(self, state: dict[str, Any]) -> None: ...
else:
    from sklearn.base import BaseEstimator

#: For each token, a dict of features or a collection of their names.
type SentenceFeatures = Collection[Mapping[str, Any] | Collection[Any]]
#: For each token, a hashable label, or None if it is unknown.
type SentenceLabels = Collection[Any]

#: CRFsuite's passive-aggressive and AROW trainers map to the online large-margin trainer.
_ALGORITHM_BY_CRFSUITE_NAME = {
    "lbfgs": "crf",
    "l2sgd": "crf-sgd",
    "ap": "perceptron",
    "averaged-perceptron": "perceptron",
    "pa": "ssvm",
    "passive-aggressive": "ssvm",
    "arow": "ssvm",
}
_PARAMETER_BY_OPTION = {
    "l1": "c1",
    "l2": "c2",
    "iterations": "max_iterations",
    "tolerance": "delta",
    "min_count": "min_freq",
}
_CRFSUITE_DEFAULT_C2 = 1.0
_TOKENS_PER_SHARD = 1 << 15
_MAX_LOCAL_SHARDS = 16
#: The version of the state that `CRF.__getstate__` returns.
_PICKLE_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class _FitOptions(EngineOptions):
    """Checks the numeric parameters of `CRF`, under the names in `_PARAMETER_BY_OPTION`."""

    l1: float = option(0.0, "coefficient of the L1 penalty", minimum=0)
    l2: float | None = option(None, "coefficient of the L2 penalty", minimum=0)
    iterations: int | None = option(None, "maximum number of iterations", minimum=1)
    tolerance: float | None = option(None, "minimum relative decrease of the loss", minimum=0)
    min_count: float = option(0.0, "minimum frequency of a feature", minimum=0)


class TrainingLog(list[dict[str, float]]):
    """For each iteration: `num`, `loss`, and with `X_dev` its score as `dev`."""

    @property
    def iterations(self) -> list[dict[str, float]]:
        return self

    @property
    def last_iteration(self) -> dict[str, float]:
        return self[-1]


@dataclass(eq=False, repr=False)
class CRF(BaseEstimator):
    """A tagger over your own features. A token is a dict of features, or a list of their names.

    The parameters are those of `sklearn_crfsuite.CRF`, in its order. A label is any hashable
    value, and None is unknown. As in sklearn-crfsuite, the fitted attributes are None before `fit`.

    Parameters
    ----------
    algorithm : one of CRFsuite's names, by default "lbfgs", or a chain model of `lexweave train`
    min_freq : drop the features that occur less often
    all_possible_states : give each feature a weight for every label, not only those seen with it
    all_possible_transitions : give a weight to every pair of labels, not only those seen
    c1, c2 : the coefficients of the L1 and the L2 penalty; for a CRF, 0 and 1 by default
    max_iterations : the maximum number of iterations; the default depends on `algorithm`
    delta : stop when ten iterations decrease the loss by less than this fraction of it
    verbose : report progress
    model_filename : `fit` writes the model to this file, and an unfitted CRF reads it from there.
        It also reads CRFsuite's own model files
    shards, threads, seed : as for every job

    These configure CRFsuite's optimizers, and have no effect: `num_memories`, `epsilon`, `period`,
    `linesearch`, `max_linesearch`, `calibration_*`, `pa_type`, `c`, `error_sensitive`,
    `averaging`, `variance`, `gamma`, `keep_tempfiles` and `trainer_cls`.

    Examples
    --------
    >>> X = [[{"word": "Ada"}, {"word": "runs"}]] * 5
    >>> CRF().fit(X, [["NOUN", "VERB"]] * 5).predict_single(X[0])
    ['NOUN', 'VERB']
    """

    algorithm: str | None = None
    min_freq: float | None = None
    all_possible_states: bool | None = None
    all_possible_transitions: bool | None = None
    c1: float | None = None
    c2: float | None = None
    max_iterations: int | None = None
    num_memories: int | None = None
    epsilon: float | None = None
    period: int | None = None
    delta: float | None = None
    linesearch: str | None = None
    max_linesearch: int | None = None
    calibration_eta: float | None = None
    calibration_rate: float | None = None
    calibration_samples: int | None = None
    calibration_candidates: int | None = None
    calibration_max_trials: int | None = None
    pa_type: int | None = None
    c: float | None = None
    error_sensitive: bool | None = None
    averaging: bool | None = None
    variance: float | None = None
    gamma: float | None = None
    verbose: bool = False
    model_filename: str | os.PathLike[str] | None = None
    keep_tempfiles: bool = False
    trainer_cls: type | None = None
    _: KW_ONLY
    shards: int | None = None
    threads: int | None = None
    seed: int = 0

    # An annotation would make these parameters. `fit` sets them on the instance.
    _history = cast(list[dict[str, float]] | None, None)
    _model = cast(FittedModel | None, None)

    @python_entry_point
    def fit(
        self,
        X: Iterable[SentenceFeatures],
        y: Iterable[SentenceLabels],
        X_dev: Iterable[SentenceFeatures] | None = None,
        y_dev: Iterable[SentenceLabels] | None = None,
    ) -> Self:
        """Train on the sentences `X` with the labels `y`, and return this estimator.

        `X_dev` and `y_dev` are scored in `training_log_`, and do not change the model.
        """
        add_parameter_aliases(_PARAMETER_BY_OPTION)
        options = self._create_options()
        training = self._create_training_config(options)
        if (X_dev is None) != (y_dev is None):
            raise InputError("Pass both X_dev and y_dev to use the holdout data.")
        sentences = list(X)
        token_count = sum(map(len, sentences))
        if not token_count:
            raise InputError("X has no tokens to train on.")
        label_lists = None if y is None else list(y)
        label_names = assign_label_names(label_lists or [])
        if self.model_filename:
            check_storable_labels(list(label_names))

        with open_transient_job("train", options) as job:
            shard_count = compute_shard_count(
                token_count, _TOKENS_PER_SHARD, minimum=1, local_maximum=_MAX_LOCAL_SHARDS
            )
            engine = job.start_engine(shard_count)
            batches = generate_batches("X", sentences, label_lists, label_names)
            training_set = distribute_batches(engine, "X", batches)
            dev_set = None
            if X_dev is not None:
                batches = generate_batches("X_dev", list(X_dev), y_dev, label_names)
                dev_set = distribute_batches(engine, "X_dev", batches)
            config = create_tagger_config(training, training_set, FeatureExtractor([]))
            result = fit_tagger(engine, training, config, training_set, dev_set, stops_early=False)
            weights = collect_weights_table(result.weights)

        label_by_name = {name: label for label, name in label_names.items()}
        model = FittedModel(config, weights, [label_by_name[name] for name in config.scheme.labels])
        self._set_model(model)
        self._history = [{"num": i} | entry for i, entry in enumerate(result.history, 1)]
        if self.model_filename:
            write_model(model, paths.make_absolute(self.model_filename))
        return self

    def predict(
        self, X: Iterable[SentenceFeatures], known: Iterable[SentenceLabels] | None = None
    ) -> NDArray[np.object_]:
        """Return a list of labels for each sentence.

        `known` is like `y`: the result keeps its labels, and fills in those that are None.
        """
        model = self._require_model()
        label_names = dict(zip(model.classes, model.config.scheme.labels, strict=True))
        classes = _to_object_array(model.classes)
        predictions: list[list[Any]] = []
        for batch in generate_batches("X", list(X), known, label_names):
            path, _ = self._tagger.predict(batch, keeps_labels=known is not None)
            is_infeasible = path == UNKNOWN_LABEL
            if is_infeasible.any():
                row = len(predictions) + expand_row_indices(batch.offsets)[is_infeasible][0]
                raise InputError(
                    f"X: sentence {row}: no labelling fits its known labels. Check that they are "
                    "in classes_ and form a well-formed sequence."
                )
            predictions += _split_list(classes[path].tolist(), batch.offsets)
        return _to_object_array(predictions)

    def predict_marginals(self, X: Iterable[SentenceFeatures]) -> NDArray[np.object_]:
        """Return a list for each sentence, with a dict of the label probabilities of each token."""
        classes = self._require_model().classes
        predictions: list[list[dict[Any, float]]] = []
        for batch in generate_batches("X", list(X), None, {}):
            _, chains = self._tagger.predict(batch)
            assert isinstance(chains, ChainBatch)
            rows = chains.compute_marginals().token_probabilities[:, : len(classes)].tolist()
            distributions = list(map(dict, map(zip, itertools.repeat(classes), rows)))
            predictions += _split_list(distributions, batch.offsets)
        return _to_object_array(predictions)

    def predict_single(self, xseq: SentenceFeatures) -> list[Any]:
        """Return the labels of one sentence."""
        return self.predict([xseq])[0]

    def predict_marginals_single(self, xseq: SentenceFeatures) -> list[dict[Any, float]]:
        """Return the label probabilities of each token of one sentence."""
        return self.predict_marginals([xseq])[0]

    def score(self, X: Iterable[SentenceFeatures], y: Iterable[SentenceLabels]) -> float:
        """Return the accuracy on the tokens whose label is known."""
        sentences, label_lists = list(X), list(y)
        check_lengths("X", sentences, label_lists)
        predicted_labels = itertools.chain.from_iterable(self.predict(sentences))
        gold_labels = itertools.chain.from_iterable(label_lists)
        pair_counts = Counter(zip(predicted_labels, gold_labels, strict=True))
        known_count = correct_count = 0
        for (predicted_label, gold_label), count in pair_counts.items():
            if not is_unknown_label(gold_label):
                known_count += count
                correct_count += count if predicted_label == gold_label else 0
        if not known_count:
            raise InputError("y has no known labels to score against.")
        return correct_count / known_count

    @property
    def classes_(self) -> list[Any] | None:
        """The labels."""
        return list(model.classes) if (model := self._find_model()) else None

    @property
    def state_features_(self) -> dict[tuple[str, Any], float] | None:
        """The weight of each pair of a feature and a label."""
        if not (model := self._find_model()):
            return None
        transition_names = pa.array(model.config.transition_names)
        table = model.weights.filter(
            pc.invert(pc.is_in(model.weights["feature"], transition_names))
        )
        return _list_weights(table, to_numpy(table["feature"]), model.classes)

    @property
    def transition_features_(self) -> dict[tuple[Any, Any], float] | None:
        """The weight of each pair of a label and the next label."""
        if not (model := self._find_model()):
            return None
        transition_names = pa.array(model.config.transition_names[: len(model.classes)])
        table = model.weights.filter(pc.is_in(model.weights["feature"], transition_names))
        source_labels = to_numpy(pc.index_in(table["feature"], transition_names))
        return _list_weights(table, _to_object_array(model.classes)[source_labels], model.classes)

    @property
    def attributes_(self) -> list[str] | None:
        """The names of the features that have a weight."""
        features = self.state_features_
        return None if features is None else list(dict.fromkeys(name for name, _ in features))

    @property
    def num_attributes_(self) -> int | None:
        """The number of `attributes_`."""
        attributes = self.attributes_
        return None if attributes is None else len(attributes)

    @property
    def size_(self) -> int | None:
        """The size of the weights in bytes."""
        return model.weights.nbytes if (model := self._find_model()) else None

    @property
    def training_log_(self) -> TrainingLog | None:
        """The loss after each iteration of `fit`."""
        return None if self._history is None else TrainingLog(self._history)

    def __sklearn_is_fitted__(self) -> bool:
        return self._find_model() is not None

    def __getstate__(self) -> dict[str, Any]:
        """Return builtins and Arrow data only, so that a pickle names no internal class."""
        attributes = dict(super().__getstate__())
        attributes.pop("_tagger", None)
        stored_model = None
        if model := attributes.pop("_model", None):
            stored_model = {
                "config": model.config.to_manifest(),
                "weights": model.weights,
                "classes": model.classes,
            }
        history = attributes.pop("_history", None)
        return {
            "version": _PICKLE_VERSION,
            "attributes": attributes,
            "model": stored_model,
            "history": history,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state.get("version") != _PICKLE_VERSION:
            raise InputError(
                f"this CRF was pickled in format version {state.get('version')}; expected "
                f"{_PICKLE_VERSION}. Load it with the release of lexweave that saved it."
            )
        super().__setstate__(dict(state["attributes"]))
        if stored_model := state["model"]:
            config = TaggerConfig.from_manifest(stored_model["config"], {})
            self._set_model(FittedModel(config, stored_model["weights"], stored_model["classes"]))
        if state["history"] is not None:
            self._history = state["history"]

    def _create_options(self) -> _FitOptions:
        values = {
            name: getattr(self, parameter) for name, parameter in _PARAMETER_BY_OPTION.items()
        }
        values |= {"shards": self.shards, "threads": self.threads, "seed": self.seed}
        return _FitOptions.create(values | {"quiet": not self.verbose})

    def _create_training_config(self, options: _FitOptions) -> TrainingConfig:
        name = (self.algorithm or "lbfgs").lower()
        algorithm = _ALGORITHM_BY_CRFSUITE_NAME.get(name, name)
        if algorithm in ("semi-crf", "skip-crf") or algorithm not in SOLVERS:
            raise InputError(
                f"algorithm {algorithm!r} is not one of CRFsuite's, nor a chain model."
            )
        uses_default_c2 = options.l2 is None and algorithm in ("crf", "crf-sgd")
        return TrainingConfig(
            algorithm=algorithm,
            iterations=options.iterations,
            tolerance=options.tolerance,
            l1=options.l1,
            l2=_CRFSUITE_DEFAULT_C2 if uses_default_c2 else options.l2,
            miss_cost=0,
            scheme="keep",
            states="all" if self.all_possible_states else "seen",
            transitions="all" if self.all_possible_transitions else "seen",
            min_count=options.min_count,
        )

    def _set_model(self, model: FittedModel) -> None:
        # `_model` marks the estimator as fitted, so another thread must see `_tagger` first.
        weights = LinearModel.from_table(model.weights, len(model.classes))
        self._tagger = TaggingModel(model.config, weights)
        self._model = model

    def _find_model(self) -> FittedModel | None:
        """Return the fitted model, else the one in `model_filename`, else None."""
        if self._model is None and self.model_filename:
            path = paths.make_absolute(self.model_filename)
            if paths.exists(path):
                self._set_model(read_model(path))
        return self._model

    def _require_model(self) -> FittedModel:
        if model := self._find_model():
            return model
        remedy = "Call fit(X, y) first."
        if self.model_filename:
            remedy += f" model_filename {os.fspath(self.model_filename)!r} does not exist."
        raise NotFittedError(f"This CRF is not fitted yet. {remedy}")


# A pickle names the class by its module, and only this path is public.
CRF.__module__ = "lexweave.tagging"


def _to_object_array(items: list[Any]) -> NDArray[np.object_]:
    """Return a one-dimensional array, even if `items` are lists or tuples of one length."""
    return np.fromiter(items, object, len(items))


def _split_list(items: list[Any], offsets: np.ndarray) -> list[list[Any]]:
    return [items[start:stop] for start, stop in itertools.pairwise(offsets.tolist())]


def _list_weights(
    table: pa.Table, row_names: np.ndarray, classes: list[Any]
) -> dict[tuple[Any, Any], float]:
    """Return each weight of `table` by the item of `row_names` (row_count,) and by its label."""
    label_lists = combine_chunks(table["labels"])
    names = row_names[expand_row_indices(to_numpy(label_lists.offsets))]
    labels = _to_object_array(classes)[to_numpy(label_lists.flatten())]
    pairs = zip(names.tolist(), labels.tolist(), strict=True)
    return dict(zip(pairs, pc.list_flatten(table["weights"]).to_pylist(), strict=True))
