"""The `train` command."""

import os

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import lexweave
from lexweave.linear_model import parameter_server
from lexweave.options.tagging import SOLVERS
from tests.support import assert_same_tables
from tests.tagging import toy
from tests.tagging.support import TEST_SENTENCES, TEST_TOKENS, TRAINING_SENTENCES, train_model


@pytest.mark.parametrize(
    "options",
    [
        *({"algorithm": name, "solver": solver} for name in SOLVERS for solver in SOLVERS[name]),
        {"algorithm": "ssvm", "rescaling": "slack"},
        {"algorithm": "ssvm", "rescaling": "slack", "solver": "cutting-plane"},
        {"l1": 0.1, "scheme": "bio"},
        {"scheme": "keep", "states": "seen", "transitions": "seen", "min_count": 2},
    ],
    ids=lambda options: "-".join(map(str, options.values())),
)
def test_every_algorithm_learns_toy_entities(options):
    result = lexweave.tag(TEST_TOKENS, model=train_model(iterations=40, **options), quiet=True)
    assert lexweave.evaluate("tags", result, toy.to_records(TEST_SENTENCES))["f1"] > 0.93
    assert all(0 <= value <= 1 for value in result.table("entities")["probability"].to_pylist())


def test_maxent_solvers_reach_scikit_learn_optimum():
    options = {"algorithm": "maxent", "l2": 2, "scheme": "keep", "states": "all", "tolerance": 1e-7}
    options |= {"default_features": False, "template": ["shape", "word[-1]"], "iterations": 3000}
    losses = [
        train_model(solver=solver, **options).manifest["loss"] for solver in SOLVERS["maxent"]
    ]
    table = lexweave.features(
        toy.to_records(TRAINING_SENTENCES), default_features=False, template=options["template"]
    )
    tokens, labels = (
        table.table("features")[name].combine_chunks().flatten().to_pylist()
        for name in ("features", "labels")
    )
    names = sorted({name for token in tokens for name in token})
    rows = np.array([[name in token for name in names] for token in tokens], float)
    peer = LogisticRegression(alpha=4, fit_intercept=False, tol=1e-9, max_iter=1000).fit(
        rows, labels
    )
    log_probabilities = peer.predict_log_proba(rows)[
        np.arange(len(rows)), np.searchsorted(peer.classes_, labels)
    ]
    assert losses == pytest.approx(
        [2 * np.square(peer.coef_).sum() - log_probabilities.sum()] * 2, 1e-3
    )


def test_hmm_weights_match_relative_frequencies():
    labelled = (
        [(["a", "b"], ["X", "Y"])] * 300 + [(["a", "a"], ["X", "X"])] * 100 + [(["a"], ["Y"])] * 100
    )
    table = train_model(labelled, algorithm="hmm", default_features=False, template="word").table(
        "weights"
    )
    probabilities = {row["feature"]: np.exp(row["weights"]) for row in table.to_pylist()}
    for name, expected in {
        "<start>": [0.8, 0.2],
        "<after>X": [0.25, 0.75],
        "word=a": [1, 0.25],
    }.items():
        assert probabilities[name] == pytest.approx(expected, abs=1e-3)


def test_optimum_is_independent_of_shards_and_spilling():
    unsharded, sharded = (train_model(shards=count, tolerance=1e-6) for count in (1, 7))
    assert sharded.manifest["loss"] == pytest.approx(unsharded.manifest["loss"], 1e-4)
    assert_same_tables(train_model(shards=7, tolerance=1e-6, memory=0.001, workers=3), sharded)


@pytest.mark.spark
def test_shuffle_runtime_trains_same_model(get_runtime_options):
    assert_same_tables(
        train_model(iterations=1, shards=2, **get_runtime_options("shuffle")),
        train_model(iterations=1, shards=2),
    )


def test_large_label_set_trains_or_reports_memory_size(monkeypatch):
    labelled = [([f"w{i}", f"w{i + 1}"], [f"y{i}", f"y{i + 1}"]) for i in range(150)]
    result = lexweave.tag([["w7", "w8"]], model=train_model(labelled, states="all", iterations=20))
    assert toy.get_labels(result) == [["y7", "y8"]]
    monkeypatch.setattr(os, "sysconf", lambda name: 1 << 10)
    with pytest.raises(lexweave.InputError, match=r"weights for 151 labels need .* GiB"):
        train_model(labelled, states="all")


def test_early_stopping_keeps_best_iteration():
    manifest = train_model(dev=toy.to_records(TEST_SENTENCES), tolerance=0).manifest
    assert manifest["dev_score"] == 1
    assert manifest["counts"]["iterations"] == manifest["counts"]["best_iteration"] + 25


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.conll", "a O\nb O\n\nc d O\n", [], "a.conll:4: expected 2 columns"),
        ("a.conll", "", [], "holds no sentences"),
        ("a.conll", "a\nb\n", [], "has no labels"),
        ("a.conll", "a N\n", ["--algorithm", "semi-crf"], "labels that mark entities"),
        ("a.conll", "a N\n", ["--template", "wrod[1]"], "there is no 'wrod'"),
        ("a.conll", "a N\n", ["--solver", "cutting-plane"], "has no --solver"),
        (
            "a.conll",
            "".join(f"a w{i}\n" for i in range(3000)),
            ["--shards", 1],
            "over 2,000 labels",
        ),
        ("a.crfsuite", "O\ta\n\nO\tw=12:3x\n", [], "a.crfsuite:3: expected a number"),
    ],
    ids=range(8),
)
def test_invalid_training_input_is_reported(
    write_file, run_failing_command, tmp_path, name, content, options, message
):
    assert message in run_failing_command(
        "train", write_file(name, content), *options, "--out", tmp_path / "out"
    )


def test_feature_counts_exceed_float32_precision(write_file, monkeypatch):
    # The first batch takes the count of `a` to 2**24, after which float32 ignores each + 1.
    monkeypatch.setattr(parameter_server, "MAX_FLOAT32_ROWS", 1)
    filler, ones = "X\tb:0\n\n" * 4000, "X\ta\n\n" * 20_000
    path = write_file("a.crfsuite", f"X\ta:{2**24}\tb:{2**24}\n\n{filler}{ones}Y\tb\n")
    table = lexweave.train(path, algorithm="naive-bayes", shards=1, quiet=True).table("weights")
    weights = {row["feature"]: row["weights"][0] for row in table.to_pylist()}
    assert np.expm1(weights["a"] - weights["b"]) * 2**24 == pytest.approx(20_000, rel=0.01)
