"""Gazetteers and word features in a trained model."""

import re
import shutil

import numpy as np
import pyarrow as pa
import pytest

import lexweave
from tests.support import ROOT
from tests.tagging import toy
from tests.tagging.support import TRAINING_SENTENCES, train_model


def test_model_stores_word_features_and_gazetteer(model, write_file, tmp_path):
    names = write_file(
        "cities.txt", "\ufeffParis\r\nNew York\r\nOslo\r\nRio de Janeiro\r\nSt. Ives Bay\r\n"
    )
    copy = shutil.copytree(model.path, tmp_path / "copy")
    tagger = train_model(embeddings=copy, gazetteer=names, default_features=False)
    shutil.rmtree(copy)
    names.unlink()
    features = tagger.table("weights")["feature"].to_pylist()
    assert "gazetteer=cities/B" in features
    assert any(name.startswith("-1:cluster") for name in features)
    [labels] = toy.get_labels(lexweave.tag([["in", "st.", "ives", "bay"]], model=tagger))
    assert labels == ["O", "B-LOC", "I-LOC", "I-LOC"]


@pytest.mark.parametrize(
    ("name", "tokens"),
    [
        ("Sean O'Neil", ["Sean", "O\u2019Neil"]),
        ("Sean O\u2019Neil", ["SEAN", "O'NEIL"]),
        ("Jean-Luc", ["Jean", "\u2011", "Luc"]),
        ("서울 대학교", ["서울", "대학교에서는"]),
        ("北京大学", ["北京", "大学"]),
        ("محمد علي", ["مُحَمَّد", "علـي"]),
    ],
)
def test_gazetteer_names_match_across_variants(write_file, name, tokens):
    rows = toy.to_records([(["x", *tokens, f"{tokens[-1]}s"], ["O"] * (len(tokens) + 2))])
    result = lexweave.features(rows, gazetteer=write_file("n.txt", name), default_features=False)
    [features] = result.table("features")["features"].to_pylist()
    marks = [
        [feature[-1] for feature in token if re.fullmatch("gazetteer=n/.", feature)]
        for token in features
    ]
    assert marks == [[], ["B"], *[["I"]] * (len(tokens) - 2), ["E"], []]


def test_model_records_tokenization_version_of_embeddings():
    model = lexweave.train(
        toy.to_records(TRAINING_SENTENCES[:5]), embeddings=ROOT / "tests/formats/v1/model"
    )
    assert model.manifest["tokenization_version"] == 2
    assert set(model.table("word_features")["tokenization_version"].to_pylist()) == {1}


def test_built_model_marks_names_of_the_network(model):
    tokens = ["Mahatma", "Gandhi", "saw", "Norwegian", "Timbuktu"]
    [rows] = lexweave.features([tokens], embeddings=model).table("features")["features"].to_pylist()
    assert "phrase=B|name=person" in rows[0]
    assert "phrase=E|name=person" in rows[1]
    assert "name=adj.pert" in rows[3]
    assert "name=location" in rows[4]


@pytest.mark.parametrize("form", ["file", "table"])
def test_any_vectors_give_the_type_of_unseen_names(write_file, form):
    """Only the vectors show the type. Their keys differ in case from the tokens."""
    rng = np.random.default_rng(0)
    words = ["".join(letters).title() for letters in rng.choice(list("bcdfgklmnp"), (400, 9))]
    labels = ["B-PER", "B-LOC"] * 200
    vectors = rng.normal(size=(400, 12)) + 4 * np.tile([[1], [-1]], (200, 1))
    source = pa.table({"word": words, "vector": vectors.tolist()})
    if form == "file":
        lines = [" ".join(map(str, [w, *row])) for w, row in zip(words, vectors, strict=True)]
        source = write_file("glove.txt", "\n".join(lines))
    records = [
        {"tokens": ["see", word.upper()], "labels": ["O", label]}
        for word, label in zip(words, labels, strict=True)
    ]
    tagger = lexweave.train(records[:300], embeddings=source, quiet=True)
    tags = lexweave.tag(records[300:], model=tagger).table("tags")["labels"].to_pylist()
    assert [label for _, label in tags] == labels[300:]


def test_vectors_without_words_are_rejected():
    with pytest.raises(lexweave.InputError, match="have no words as keys"):
        lexweave.features([["a"]], embeddings=np.eye(3))
