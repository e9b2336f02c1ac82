"""Data and helpers that the tests of `train`, `tag` and their readers share."""

import json
import re

import lexweave
from tests.tagging import toy

TRAINING_SENTENCES = toy.generate_sentences(200)
TEST_SENTENCES = toy.generate_sentences(40, 1)
TEST_TOKENS, TEST_LABELS = map(list, zip(*TEST_SENTENCES, strict=True))
TEXT = "I like New Balance boots"
TOKENS, LABELS = TEXT.split(), ["O", "O", "B-BRAND", "I-BRAND", "O"]
SPAN = {"start": 7, "end": 18, "label": "BRAND"}
RESULT = {"type": "labels", "value": {"start": 7, "end": 18, "labels": ["BRAND"]}}
TOKEN_OBJECTS = [
    {"text": match[0], "start": match.start(), "end": match.end()}
    for match in re.finditer(r"\S+", TEXT)
]
SPAN_RECORDS = {
    "prodigy": {"text": TEXT, "spans": [SPAN], "answer": "accept"},
    "prodigy_tokens": {"text": TEXT, "spans": [SPAN], "tokens": TOKEN_OBJECTS},
    "doccano": {"id": 1, "text": TEXT, "label": [[7, 18, "BRAND"]], "Comments": []},
    "doccano_data": {"id": 1, "data": TEXT, "label": [[6, 19, "BRAND"]]},
    "doccano_relations": {
        "text": TEXT,
        "entities": [{"label": "BRAND", "start_offset": 7, "end_offset": 18}],
    },
    "label_studio": {"id": 1, "data": {"text": TEXT}, "annotations": [{"result": [RESULT]}]},
    "label_studio_min": {"text": TEXT, "label": [RESULT["value"] | {"text": "New Balance"}]},
}


def train_model(labelled=TRAINING_SENTENCES, **options):
    return lexweave.train(toy.to_records(labelled), **{"quiet": True} | options)


def to_json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def read_sentences(source, **options):
    rows = lexweave.features(source, quiet=True, **options).table("features").to_pylist()
    return [(row["tokens"], row["labels"]) for row in rows]


def list_entities(result, *columns):
    table = result.table("entities").select(columns or ["text", "label"])
    return [tuple(row.values()) for row in table.to_pylist()]
