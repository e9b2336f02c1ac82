"""Records of text with character spans."""

import json

import pandas as pd
import pytest

import lexweave
from lexweave import InputError
from tests.support import assert_same_tables
from tests.tagging.support import (
    LABELS,
    RESULT,
    SPAN_RECORDS,
    TEXT,
    TOKENS,
    TRAINING_SENTENCES,
    read_sentences,
    to_json_lines,
)


def to_span_record(tokens, labels):
    spans, position = [], 0
    for token, label in zip(tokens, labels, strict=True):
        if label.startswith("B"):
            spans.append([position, 0, label[2:]])
        if label != "O":
            spans[-1][1] = position + len(token)
        position += len(token) + 1
    return {"text": " ".join(tokens), "label": spans}


@pytest.mark.parametrize("name", SPAN_RECORDS)
def test_span_exports_give_iob2_labels(write_file, name):
    records = [SPAN_RECORDS[name]] * 2
    for source in (
        write_file("a.jsonl", to_json_lines(records)),
        write_file("a.json", json.dumps(records, indent=1)),
        records,
        pd.DataFrame(records),
    ):
        assert read_sentences(source) == [(TOKENS, LABELS)] * 2


def test_spans_train_same_model_as_tokens(write_file, tagger):
    path = write_file(
        "a.jsonl", to_json_lines(to_span_record(*sentence) for sentence in TRAINING_SENTENCES)
    )
    assert_same_tables(lexweave.train(path, quiet=True), tagger)
    assert lexweave.train(path, dev=path, iterations=10, quiet=True).manifest["dev_score"] == 1


def test_span_records_are_split_into_sentences_but_not_inside_a_span(write_file):
    records = [
        {"text": "No entity."},
        {"text": "Wrong.", "spans": [{"start": 0, "end": 5, "label": "X"}], "answer": "reject"},
        {"text": "See Yahoo! Japan now. It grew.", "spans": [[4, 16, "ORG"]]},
        {
            "text": "a-b",
            "spans": [[0, 1, "X"]],
            "tokens": [{"start": 0, "end": 1}, {"start": 1, "end": 3}],
        },
        {"text": ""},
        {"text": "😀 Ada", "label": [{"start": 3, "end": 6, "text": "Ada", "labels": ["PER"]}]},
        {"data": {"text": "Unseen."}, "annotations": []},
        {"text": "在北京", "label": [[1, 3, "LOC"]]},
    ]
    assert read_sentences(write_file("a.jsonl", to_json_lines(records)), shards=1) == [
        (["No", "entity", "."], ["O"] * 3),
        (["See", "Yahoo", "!", "Japan", "now", "."], ["O", "B-ORG", "I-ORG", "I-ORG", "O", "O"]),
        (["It", "grew", "."], ["O"] * 3),
        (["a", "-b"], ["B-X", "O"]),
        (["😀", "Ada"], ["O", "B-PER"]),
        (["在", "北", "京"], ["O", "B-LOC", "I-LOC"]),
    ]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"spans": [[8, 18, "X"]]}, "starts inside the token 'New'"),
        ({"spans": [[7, 17, "X"]]}, "ends inside the token 'Balance'"),
        ({"spans": [[7, 18, "X"], [11, 24, "Y"]]}, "overlap"),
        ({"spans": [[7, 99, "X"]]}, "outside the text"),
        ({"spans": [[7, 18, 3]]}, "label_names"),
        ({"label": ["positive"]}, "expected a span"),
        ({"text": None}, "expected a string"),
        ({"annotations": [{"result": [RESULT]}, {"result": []}]}, "different spans"),
    ],
)
def test_malformed_span_is_rejected(write_file, fields, message):
    valid = SPAN_RECORDS["prodigy"]
    path = write_file("a.jsonl", to_json_lines([valid, {"text": TEXT} | fields, valid]))
    with pytest.raises(InputError, match=f"a.jsonl:2: .*{message}"):
        read_sentences(path)
    assert read_sentences(path, max_bad_records=1) == [(TOKENS, LABELS)] * 2
