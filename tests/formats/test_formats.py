"""Results that a release stored open in every later one. Never regenerate these samples."""

import json
import shutil
from pathlib import Path

import pytest

import lexweave

V1 = Path(__file__).with_name("v1")


def test_format_1_model_keeps_its_results():
    model = lexweave.load(V1 / "model")
    assert {"words", "contexts", "senses", "clusters", "centres", "features", "phrases"} <= set(
        model.tables
    )
    assert all(len(model.table(name)) for name in model.tables)
    assert model.words.get_vecattr("new_york", "count") == 20
    assert sum(weight for _, weight in model.senses_of("firm")) == pytest.approx(1)
    assert lexweave.embed(["in New York"], init=model).words.get_vecattr("new_york", "count") == 21


def test_format_1_tagger_keeps_its_results():
    [person, location] = (
        lexweave.tag(["Ada lives in New York."], model=V1 / "tagger").table("entities").to_pylist()
    )
    assert (person["text"], location["text"], location["label"]) == ("Ada", "New York", "LOC")
    assert location["probability"] == pytest.approx(0.99592, 1e-3)


def test_format_1_extractor_keeps_its_results():
    rows = [{"text": "Cy runs Dune", "head": "Cy", "tail": "Dune"}]
    [fact] = lexweave.relations.predict(rows, model=V1 / "extractor").table("facts").to_pylist()
    assert (fact["relation"], fact["score"]) == ("runs", pytest.approx(0.99601, 1e-3))


def test_format_1_summarizer_keeps_its_results():
    result = lexweave.summarize(
        ["Rain fell. Overall, cats win. Owls hoot."],
        method="crf",
        model=V1 / "summarizer",
        sentences=1,
    )
    [row] = result.table("summaries").to_pylist()
    assert (row["summary"], row["scores"]) == ("Overall, cats win.", [pytest.approx(0.89581, 1e-3)])


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        (
            "manifest.json",
            lambda data: json.dumps(json.loads(data) | {"format_version": 99}).encode(),
            "Upgrade lexweave",
        ),
        ("manifest.json", lambda data: data[:-20], "is damaged"),
        ("manifest.json", lambda data: b'{"name": "an npm package"}', "not a lexweave result"),
        ("weights.parquet/part-00000-00000.parquet", lambda data: data[:-1], "missing or changed"),
        (
            "weights.parquet/part-00000-00000.parquet",
            lambda data: bytes(len(data)),
            "not a readable Parquet",
        ),
    ],
)
def test_newer_corrupted_or_foreign_result_is_rejected(tmp_path, name, change, message):
    directory = shutil.copytree(V1 / "tagger", tmp_path / "tagger")
    (directory / name).write_bytes(change((directory / name).read_bytes()))
    with pytest.raises(lexweave.InputError, match=message):
        lexweave.tag(["a"], model=directory)
