"""Label schemes, and partially labelled data."""

import numpy as np
import pytest

import lexweave
from lexweave.tagging.labels import LabelScheme
from tests.support import assert_same_tables
from tests.tagging import toy
from tests.tagging.support import (
    TEST_LABELS,
    TEST_SENTENCES,
    TEST_TOKENS,
    TRAINING_SENTENCES,
    list_entities,
    train_model,
)


def convert_scheme(labels, scheme):
    def choose_prefix(previous, label, following):
        is_start, is_end = label[0] == "B", following[0] != "I"
        if scheme == "iob1":
            return "B" if is_start and previous[2:] == label[2:] else "I"
        if is_start:
            return scheme[3 if is_end else 0]
        return scheme[2 if is_end else 1]

    triples = zip(["O", *labels], labels, [*labels[1:], "O"], strict=False)
    return [
        "O" if label == "O" else choose_prefix(previous, label, following) + label[1:]
        for previous, label, following in triples
    ]


@pytest.mark.parametrize("scheme", ["iob1", "BIES", "BILU"])
def test_label_schemes_train_same_model_and_round_trip(tagger, scheme):
    model = train_model(
        [(tokens, convert_scheme(labels, scheme)) for tokens, labels in TRAINING_SENTENCES]
    )
    assert_same_tables(model, tagger)
    assert toy.get_labels(lexweave.tag(TEST_TOKENS, model=model)) == [
        convert_scheme(labels, scheme) for labels in TEST_LABELS
    ]


@pytest.mark.parametrize("algorithm", ["crf", "crf-sgd", "perceptron", "searn", "hmm"])
def test_unknown_labels_are_not_learned(algorithm):
    rng = np.random.default_rng(0)
    partial = [
        (tokens, [rng.choice([label, label, "?", None]) for label in labels])
        for tokens, labels in TRAINING_SENTENCES * 2
    ]
    result = lexweave.tag(TEST_TOKENS, model=train_model(partial, algorithm=algorithm))
    assert lexweave.evaluate("tags", result, toy.to_records(TEST_SENTENCES))["f1"] > 0.9


@pytest.mark.parametrize("scheme", ["auto", "bio", "keep"])
def test_unprefixed_labels_use_io_scheme(scheme):
    rows = toy.to_records(
        [(tokens, [label[2:] or "O" for label in labels]) for tokens, labels in TRAINING_SENTENCES]
    )
    model = lexweave.train(rows, scheme=scheme, quiet=True)
    result = lexweave.tag(["Ada Byron lives in New York ."], model=model)
    assert toy.get_labels(result) == [["PER", "PER", "O", "O", "LOC", "LOC", "O"]]
    assert list_entities(result) == [("Ada Byron", "PER"), ("New York", "LOC")]
    assert lexweave.evaluate("tags", lexweave.tag(rows, model=model), rows)["f1"] == 1
    partial = toy.to_records([(["Alan", "lives", "in", "Oslo"], [None, None, None, "PER"])])
    assert toy.get_labels(lexweave.tag(partial, model=model)) == [["PER", "O", "O", "PER"]]


def test_label_scheme_manifest_has_stored_keys():
    stored = {
        "labels": ["B-X", "I-X", "O"],
        "kinds": ["X"],
        "learned": "keep",
        "written": "iob1",
        "letters": "BIES-",
        "tolerated": [[2, 1]],
    }
    scheme = LabelScheme.from_manifest(stored)
    assert (scheme.model_scheme, scheme.data_scheme) == ("keep", "iob1")
    assert scheme.to_manifest() == stored
