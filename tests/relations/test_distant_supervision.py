import json

import pytest

from tests.relations.support import (
    FACTS,
    ROWS,
    TEST_ROWS,
    collect_confident_facts,
    predict_fact_rows,
    train_extractor,
)
from tests.support import assert_same_tables


def test_results_are_independent_of_duplicate_facts_memory_and_workers(extractor):
    retrained = train_extractor(
        facts=[*FACTS, *FACTS[:50], ("a", "NA", "b")][::-1], workers=2, memory=0.05
    )
    assert sorted(retrained.table("weights")["key"].to_pylist()) == sorted(
        extractor.table("weights")["key"].to_pylist()
    )
    assert_same_tables(train_extractor(workers=3), extractor)
    assert predict_fact_rows(TEST_ROWS, extractor, memory=0.01, workers=2) == predict_fact_rows(
        TEST_ROWS, extractor
    )


def test_large_bag_is_subsampled_in_training_only(extractor):
    large_bag = [{"text": f"A visited B {i}", "head": "A", "tail": "B"} for i in range(30_000)]
    assert train_extractor(ROWS + large_bag).manifest["counts"]["sentences"] == len(ROWS) + 200
    predictions = predict_fact_rows(
        [*large_bag, large_bag[0] | {"text": "A runs B"}], extractor, min_score=0
    )
    assert (
        next(row for row in predictions if row["relation"] == "runs")["evidence"][0] == "A runs B"
    )
    assert collect_confident_facts(predictions) <= {("A", "runs", "B")}


@pytest.mark.parametrize(
    ("row", "facts", "message"),
    [
        ({}, "Cy,knows,Di", "The facts pair 'Cy' and 'Di'. The sentences have 'Al' and 'Bo'"),
        ({"tail": "Cy"}, "Al,knows,Bo", "s.jsonl:2: the tail 'Cy' is not in the text"),
        ({"head_end": 99}, "Al,knows,Bo", "s.jsonl:2: the head's span 0 to 99 is out of range"),
        ({}, "Al,knows,Bo\nAl,,Bo", "f.csv:2: expected head, relation, tail"),
        ({}, "Al,Bo", "f.csv:1: expected at least 3 columns"),
    ],
)
def test_bad_training_input_is_reported_with_its_location(
    write_file, run_failing_command, tmp_path, row, facts, message
):
    valid_row = {"text": "Al met Bo", "head": "Al", "tail": "Bo", "head_start": 0, "head_end": 2}
    path = write_file("s.jsonl", f"{json.dumps(valid_row)}\n{json.dumps(valid_row | row)}\n")
    assert message in run_failing_command(
        "relations", "train", path, "--facts", write_file("f.csv", facts), "--out", tmp_path / "out"
    )
