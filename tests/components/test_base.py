"""`transform` and the constructor, which all components share, through `Encoder`."""

import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import lexweave
from lexweave import InputError
from lexweave.components import base

TEXTS = ["The police said the fire", "", None, "Rain in New York", "İstanbul police"]


@pytest.fixture(scope="module")
def encoder(model):
    return lexweave.Encoder(model)


@pytest.fixture(scope="module")
def expected(model):
    return lexweave.encode(TEXTS, model=model, quiet=True).table()["vector"].to_pylist()


def test_call_equals_the_job(encoder, expected):
    vectors = [encoder(text or "") for text in TEXTS]
    assert vectors[0].dtype == np.float32
    assert [vector.tolist() for vector in vectors] == expected


@pytest.mark.parametrize("dtype", [object, "str", "category"])
def test_transform_keeps_the_index_and_columns_of_a_pandas_frame(encoder, expected, dtype):
    frame = pd.DataFrame({"text": TEXTS, "extra": [{1}] * 5}, index=[9, 3, 3, 7, 0])
    frame = frame.astype({"text": dtype})
    output = encoder.transform(frame)
    assert list(frame.columns) == ["text", "extra"]
    pd.testing.assert_frame_equal(output.drop(columns="vector"), frame)
    assert [vector.tolist() for vector in output["vector"]] == expected


@pytest.mark.parametrize("create_table", [pa.table, pa.record_batch, pl.DataFrame, pl.LazyFrame])
def test_transform_returns_the_same_type_of_table(encoder, expected, create_table, monkeypatch):
    monkeypatch.setattr(base, "_BATCH_BYTES", 10)
    table = create_table({"key": range(5), "body": TEXTS})
    output = encoder.transform(table, text_column="body", output_column="embedding")
    assert type(output) is type(table)
    output = pa.table(output.collect() if isinstance(output, pl.LazyFrame) else output)
    assert output.to_pydict() == {"key": list(range(5)), "body": TEXTS, "embedding": expected}


@pytest.mark.parametrize("create_table", [pd.DataFrame, pa.table, pl.DataFrame])
def test_transform_of_an_empty_table_is_empty(encoder, create_table):
    output = encoder.transform(create_table({"text": []}))
    assert (len(output), len(output["vector"])) == (0, 0)


def test_language_column_keeps_the_row_order(model):
    table = pa.table({"id": range(5), "text": TEXTS, "code": ["tr", "en", "fr", "tr", "en"]})
    output = lexweave.Encoder(model, language_column="code").transform(table)
    job_table = lexweave.encode(table, model=model, language_column="code", quiet=True).table()
    assert output["vector"].to_pylist() == job_table.sort_by("key")["vector"].to_pylist()


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pa.table({"body": ["a"]}), "no column 'text'; it has 'body'"),
        (pa.table({"text": ["a"], "vector": [1]}), "already has a column 'vector'"),
        (pa.table({"text": [1]}), "has type int64"),
        (pd.DataFrame({"text": ["a", 7]}), "row 2"),
        (pd.DataFrame({"text": pd.Series(["a", "\ud83d"], dtype=object)}), "row 2"),
    ],
)
def test_transform_names_the_cause_of_bad_input(encoder, frame, message):
    with pytest.raises(InputError, match=message):
        encoder.transform(frame)


def test_wrong_argument_types_are_errors(encoder):
    with pytest.raises(TypeError, match="For a table, call transform"):
        encoder(["a"])
    with pytest.raises(TypeError, match="For one text, call the component"):
        encoder.transform("a")
    with pytest.raises(InputError, match="lone surrogate at index 1"):
        encoder("a\ud83d")


def test_constructor_refuses_options_that_it_would_ignore(model):
    with pytest.raises(InputError, match="shards is an option of the job"):
        lexweave.Encoder(model, shards=4)
    with pytest.raises(InputError, match="Did you mean 'language'"):
        lexweave.Encoder(model, langauge="en")


def test_component_needs_no_file_after_pickling_or_from_threads(model, expected, tmp_path):
    directory = shutil.copytree(model.path, tmp_path / "model")
    encoder = lexweave.Encoder(directory)
    shutil.rmtree(directory)
    for component in (encoder, pickle.loads(pickle.dumps(encoder))):
        with ThreadPoolExecutor(4) as pool:
            vectors = list(pool.map(component, [text or "" for text in TEXTS] * 20))
        assert [vector.tolist() for vector in vectors] == expected * 20
