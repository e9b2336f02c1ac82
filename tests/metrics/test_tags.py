"""The `evaluate tags` command."""

import json
import tarfile

import conlleval
import numpy as np
import pytest

import lexweave
from lexweave import InputError
from tests.tagging.support import SPAN_RECORDS, list_entities


def assert_matches_conlleval(metrics, lines):
    peer = conlleval.evaluate(lines)
    assert metrics["accuracy"] == pytest.approx(peer["overall"]["tags"]["evals"]["f1"])
    assert metrics["f1"] == pytest.approx(peer["overall"]["chunks"]["evals"]["f1"])
    for entity_type, scores in peer["slots"]["chunks"].items():
        assert metrics["labels"][entity_type]["f1"] == pytest.approx(scores["evals"]["f1"])


def test_ill_formed_label_scores_match_conlleval(write_file):
    rng, labels = np.random.default_rng(0), ["O", "O", "B-a", "I-a", "B-b", "I-b"]
    lines = [
        "" if rng.random() < 0.1 else "w {} {}".format(*rng.choice(labels, 2)) for _ in range(3000)
    ]
    assert_matches_conlleval(
        lexweave.evaluate("tags", write_file("both.txt", "\n".join(lines))), lines
    )


def test_wnut_submission_scores_match_published_scores(data, tmp_path):
    with tarfile.open(data / "tagging" / "wnut17" / "submissions.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    gold_path = data / "tagging" / "wnut17" / "emerging.test.annotated"
    published = {"arcada": 39.98, "drexel_cci": 26.30, "flytxt": 38.35, "uh_ritual": 41.86}
    for path in (tmp_path / "submissions").iterdir():
        metrics = lexweave.evaluate("tags", path, gold_path)
        gold_labels, predicted_labels = (
            [line.split()[-1:] for line in file.read_text().split("\n")]
            for file in (gold_path, path)
        )
        assert_matches_conlleval(
            metrics,
            [
                " ".join(["w", *gold, *predicted]) * bool(gold)
                for gold, predicted in zip(gold_labels, predicted_labels, strict=False)
            ],
        )
        assert 100 * metrics["f1"] == pytest.approx(
            published.get(path.name, 100 * metrics["f1"]), abs=0.01
        )


def test_entities_are_scored_against_character_spans(write_file, tagger):
    texts = ["Alan lives in New York.", "we met Kurt near Paris", "Oslo is far"]
    spans = [[[0, 4, "PER"], [14, 22, "LOC"]], [[7, 10, "PER"], [17, 22, "LOC"]], []]
    tasks = [
        {
            "id": 10 + index,
            "data": {"text": text},
            "annotations": [
                {
                    "result": [
                        {"value": {"start": start, "end": end, "labels": [label]}}
                        for start, end, label in text_spans
                    ]
                }
            ][: len(text_spans)],
        }
        for index, (text, text_spans) in enumerate(zip(texts, spans, strict=True))
    ]
    path = write_file("tasks.json", json.dumps(tasks))
    result = lexweave.tag(path, model=tagger)
    assert list_entities(result, "document", "start", "end")[:2] == [(10, 0, 4), (10, 14, 22)]
    # `Kur` is a miss, and the task without an annotation is not scored.
    scores = lexweave.evaluate("tags", result, path)
    assert (scores["found"], scores["entities"], scores["f1"]) == (4, 4, 0.75)
    with pytest.raises(InputError, match="has other text"):
        lexweave.evaluate("tags", result, [SPAN_RECORDS["prodigy"]])
