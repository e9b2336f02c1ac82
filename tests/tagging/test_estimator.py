"""`CRF` against `sklearn_crfsuite.CRF`."""

import inspect
import io
import pickle

import numpy as np
import pytest
import sklearn_crfsuite
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

from lexweave import InputError
from lexweave.tagging import CRF
from lexweave.tagging.trainers.config import SOLVERS


def generate_noisy_data(sentence_count, seed):
    """Return features of every supported type, and the labels that they depend on."""
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, 9, sentence_count)
    state_lists = [np.cumsum(rng.random(length) < 0.3) % 4 for length in lengths]

    def generate_token(state):
        word = f"w{(3 * state + rng.integers(5)) % 12}"
        size = state + rng.normal()
        return {"word": word, "size": size, "odd": bool(size > 1), "in": {"a": ["x", word]}}

    sentences = [list(map(generate_token, states)) for states in state_lists]
    return sentences, [[f"s{state}" for state in states] for states in state_lists]


X, Y = generate_noisy_data(150, 0)
X_TEST, _ = generate_noisy_data(20, 1)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"c1": 0.5, "c2": 0.01},
        {"c2": 0.3, "all_possible_states": True, "all_possible_transitions": True},
    ],
)
@pytest.mark.parametrize("shard_count", [1, 5])
def test_fit_reaches_the_optimum_of_crfsuite(settings, shard_count):
    peer = sklearn_crfsuite.CRF(delta=1e-9, epsilon=1e-7, **settings).fit(X, Y)
    model = CRF(delta=1e-7, shards=shard_count, **settings).fit(X, Y)
    assert model.training_log_[-1]["loss"] == pytest.approx(
        peer.training_log_.last_iteration["loss"], 1e-4
    )
    marginals = zip(model.predict_marginals(X_TEST), peer.predict_marginals(X_TEST), strict=True)
    for actual, expected in marginals:
        assert actual == [pytest.approx(token, abs=0.01) for token in expected]
    assert model.predict(X_TEST).tolist() == list(map(list, peer.predict(X_TEST)))
    if "c1" not in settings:
        assert model.state_features_ == pytest.approx(peer.state_features_, abs=0.02)
        assert model.transition_features_ == pytest.approx(peer.transition_features_, abs=0.02)
    else:
        assert len(model.state_features_) == pytest.approx(len(peer.state_features_), abs=5)


def test_grid_search_selects_a_picklable_estimator():
    search = GridSearchCV(
        CRF(max_iterations=20), {"c2": [1e5, 0.1], "algorithm": ["lbfgs"]}, cv=2
    ).fit(X, Y)
    assert search.best_params_["c2"] == 0.1
    copy = pickle.loads(pickle.dumps(search.best_estimator_))
    assert copy.predict_single(X_TEST[0]) == search.predict(X_TEST)[0]


@pytest.mark.parametrize("algorithm", ["l2sgd", "ap", "pa", "memm"])
def test_other_algorithms_learn_from_lists_of_names(algorithm):
    name_lists = [
        [[token["word"], f"size={token['size']:.0f}"] for token in tokens] for tokens in X
    ]
    assert CRF(algorithm).fit(name_lists, Y, name_lists[:30], Y[:30]).score(name_lists, Y) > 0.8


def test_invalid_input_is_rejected():
    with pytest.raises(NotFittedError):
        CRF().predict(X)
    for arguments, message in (
        (([[]], [[]]), "no tokens"),
        ((X[:2], [Y[0], [*Y[1], "s0"]]), r"X\[1\] has \d+ tokens but"),
        (([["a"]], [["s0"]]), "a token is a dict"),
        (([[{"a": np.nan}]], [["s0"]]), "'a' has the value nan"),
    ):
        with pytest.raises(InputError, match=message):
            CRF().fit(*arguments)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"c1": -1}, "c1"),
        ({"max_iterations": 0}, "max_iterations"),
        ({"algorithm": "hmm", "c1": 1}, "c1 needs the solver"),
        ({"algorithm": "semi-crf"}, "nor a chain model"),
    ],
)
def test_invalid_parameter_is_named_in_the_error(parameters, message):
    with pytest.raises(InputError, match=message):
        CRF(**parameters).fit(X, Y)


def test_pickle_names_only_the_public_class_and_arrow():
    class RecordingUnpickler(pickle.Unpickler):
        def find_class(self, module, name):
            loaded_names.add(f"{module}.{name}")
            return super().find_class(module, name)

    loaded_names = set()
    model = CRF(c2=0.5, max_iterations=5).fit(X, Y)
    copy = RecordingUnpickler(io.BytesIO(pickle.dumps(model))).load()
    other_names = {name for name in loaded_names if not name.startswith(("pyarrow.", "builtins."))}
    assert other_names == {"lexweave.tagging.CRF"}
    assert copy.get_params() == model.get_params()
    assert copy.training_log_.last_iteration == model.training_log_.last_iteration
    assert copy.predict_marginals(X_TEST).tolist() == model.predict_marginals(X_TEST).tolist()
    assert pickle.loads(pickle.dumps(CRF())).classes_ is None


def test_pickle_of_another_version_is_rejected():
    with pytest.raises(InputError, match="format version 2; expected 1"):
        CRF().__setstate__(CRF().__getstate__() | {"version": 2})


def test_predict_handles_empty_extreme_and_partly_labeled_sentences():
    model = CRF().fit(X, Y)
    assert model.predict([[], [{}], [{"never": "seen"}]])[0] == []
    [marginals] = model.predict_marginals([[{"size": 1e6 * (-1) ** i} for i in range(50)]])
    assert [sum(token.values()) for token in marginals] == pytest.approx([1] * 50)
    assert model.predict(X[:1], known=[["s3"] + [None] * (len(Y[0]) - 1)])[0][0] == "s3"


def test_signature_is_that_of_sklearn_crfsuite():
    expected, actual = (
        [
            (parameter.name, parameter.default)
            for parameter in inspect.signature(estimator).parameters.values()
        ]
        for estimator in (sklearn_crfsuite.CRF, CRF)
    )
    assert actual[: len(expected)] == expected
    model = CRF("lbfgs", 2, pa_type=1, calibration_eta=0.2, trainer_cls=object)
    assert (model.min_freq, model.c1) == (2, None)
    assert clone(model).get_params() == model.get_params()
    assert sklearn_crfsuite.CRF().get_params().items() <= CRF().get_params().items()
    for name in ("classes_", "state_features_", "attributes_", "size_", "training_log_"):
        assert getattr(CRF(), name) is getattr(sklearn_crfsuite.CRF(), name)


def test_holdout_data_is_scored_and_does_not_change_the_model():
    baseline = CRF(delta=1e-7).fit(X, Y)
    # With these labels the holdout score never rises.
    model = CRF(delta=1e-7).fit(X, Y, X[:5], [["other"] * len(tokens) for tokens in X[:5]])
    assert model.state_features_ == baseline.state_features_
    assert model.training_log_.last_iteration["num"] == len(baseline.training_log_.iterations)
    scored = CRF().fit(X, Y, X[:30], Y[:30])
    assert scored.training_log_[-1]["dev"] == pytest.approx(scored.score(X[:30], Y[:30]))
    with pytest.raises(ValueError, match="both X_dev and y_dev"):
        CRF().fit(X, Y, X)


@pytest.mark.parametrize(
    "labels", [[0, 1], [10, 2], [False, True], [0.5, 2.0], [1, "1"], [("a", 1), ("a", 2)]], ids=str
)
def test_labels_are_returned_as_given(labels):
    features = [[{"word": "a"}, {"word": "b"}]] * 5
    model = pickle.loads(pickle.dumps(CRF().fit(features, [labels] * 5)))
    assert repr(model.predict_single(features[0])) == repr(labels)
    assert model.score(features, [labels] * 5) == 1
    assert model.score(features[:1], [[labels[0], None]]) == 1
    assert set(model.classes_) == set(model.predict_marginals(features)[0][0]) == set(labels)
    assert set(model.transition_features_) == {tuple(labels)}
    assert set(model.state_features_) == {("word:a", labels[0]), ("word:b", labels[1])}
    assert model.predict(features[:1], known=[[labels[1], None]])[0][0] == labels[1]


def test_model_filename_is_written_and_read(tmp_path):
    path = tmp_path / "model.crfsuite"
    with pytest.raises(NotFittedError, match="does not exist"):
        CRF(model_filename=path).predict(X_TEST)
    y = [np.array([int(label[1]) for label in labels]) for labels in Y]
    expected = CRF(model_filename=path).fit(X, y).predict(X_TEST).tolist()
    assert CRF(model_filename=str(path)).predict(X_TEST).tolist() == expected
    path.write_bytes(b"lCRF")
    with pytest.raises(InputError, match="not a complete model file"):
        CRF(model_filename=path).predict(X_TEST)


def test_model_filename_reads_a_model_of_crfsuite(tmp_path):
    path = str(tmp_path / "model.crfsuite")
    peer = sklearn_crfsuite.CRF(model_filename=path).fit(X, Y)
    model = CRF(model_filename=path)
    assert model.classes_ == peer.classes_
    assert model.state_features_ == pytest.approx(peer.state_features_, abs=1e-5)
    assert model.transition_features_ == pytest.approx(peer.transition_features_, abs=1e-5)
    assert model.predict(X_TEST).tolist() == list(map(list, peer.predict(X_TEST)))


@pytest.mark.parametrize("algorithm", sorted(SOLVERS.keys() - {"semi-crf", "skip-crf"}))
def test_infeasible_partial_labels_name_the_sentence(algorithm):
    features = [[{"word": "a"}] * 3] * 2
    with pytest.raises(InputError, match="X: sentence 1: no labelling fits"):
        CRF(algorithm).fit(features, [["O", "O", "O"], ["B-PER", None, "E-LOC"]])
