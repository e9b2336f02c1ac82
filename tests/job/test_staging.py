"""Python data that is staged as Parquet for the workers."""

import json
from pathlib import Path

import pandas as pd
import pytest

import lexweave
from lexweave import InputError, graphlib

TEXTS = ["Granite", "half \ud83d emoji", "Basalt"]


@pytest.mark.parametrize(
    "make_docs",
    [
        list,
        iter,
        lambda texts: [{"text": text} for text in texts],
        lambda texts: pd.Series(texts, dtype=object),
        lambda texts: pd.DataFrame({"text": texts, "unused": [1, "a", {}]}, dtype=object),
    ],
)
def test_lone_surrogate_is_a_bad_record_with_its_row(make_docs):
    with pytest.raises(InputError, match="the given data: row 2"):
        lexweave.keywords(make_docs(TEXTS), quiet=True)
    result = lexweave.keywords(make_docs(TEXTS), max_bad_records=1, quiet=True)
    table = result.table("keywords")
    assert list(map(int, table["id"].to_pylist())) == [0, 2]
    assert table["keywords"].to_pylist() == [["Granite"], ["Basalt"]]
    assert json.loads(Path(result, "rejects.jsonl").read_text())["where"].endswith("row 2")


def test_lone_surrogate_in_an_edge_is_a_bad_record():
    edges = [("a", "b"), ("c", "\udc80"), ("b", "d")]
    vertices = graphlib.components(edges, max_bad_records=1, quiet=True)
    assert sorted(vertices["id"].to_pylist()) == ["a", "b", "d"]


def test_missing_column_error_lists_columns_that_were_not_staged():
    with pytest.raises(InputError, match=r"'body'.*text_column"):
        lexweave.keywords(pd.DataFrame({"id": [1], "body": ["Granite"]}))
