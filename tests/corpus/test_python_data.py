"""Documents from Python lists and pandas objects."""

import pandas as pd
import pytest

from lexweave import InputError


def test_python_strings_and_lists_are_documents(read_documents):
    assert read_documents(["A b.", None, ""]) == [(0, "A b."), (1, ""), (2, "")]
    assert read_documents([["A b.", "C d."], []]) == [(0, "A b.\nC d."), (1, "")]
    assert read_documents([["a", "b"]], tokenized=True) == [(0, "a b")]
    assert read_documents([{"id": "x", "text": "A b."}]) == [("x", "A b.")]


@pytest.mark.parametrize(
    "item", ["\ud83d", 5, 2.5, b"bytes", ["list"], {"text": "x"}, object()], ids=range(7)
)
@pytest.mark.parametrize(
    "container",
    [list, iter, lambda items: pd.Series(items, dtype=object)],
    ids=["list", "iterator", "series"],
)
def test_malformed_python_item_is_a_bad_record(read_documents, item, container):
    with pytest.raises(InputError, match="the given data: row 2: "):
        read_documents(container(["a", item, "c"]))
    assert read_documents(container(["a", item, "c"]), max_bad_records=1) == [(0, "a"), (2, "c")]


@pytest.mark.parametrize(
    "record",
    [{"id": 2, "text": 5}, {"id": "2", "text": "b"}, {"id": 2.5, "text": "b"}, "b"],
    ids=range(4),
)
def test_malformed_python_record_is_a_bad_record(read_documents, record):
    records = [{"id": 1, "text": "a", "unused": 1}, record, {"id": 3, "text": "c", "unused": "x"}]
    with pytest.raises(InputError, match="the given data: row 2: "):
        read_documents(records)
    assert read_documents(records, max_bad_records=1) == [(1, "a"), (3, "c")]


def test_number_in_frame_text_column_is_a_bad_record(read_documents):
    frame = pd.DataFrame({"text": ["a", 5, "c"]}, index=[4, 2, 9])
    assert read_documents(frame, max_bad_records=1) == [(4, "a"), (9, "c")]


def test_pandas_index_is_the_id(read_documents):
    frame = pd.DataFrame({"text": ["a", "b", "c"]})
    assert read_documents(frame) == [(0, "a"), (1, "b"), (2, "c")]
    assert read_documents(frame[1:]) == read_documents(frame["text"][1:]) == [(1, "b"), (2, "c")]
    assert read_documents(frame.iloc[[2, 0]]) == [(2, "c"), (0, "a")]
    assert read_documents(frame[:1].set_axis(["x"])) == [("x", "a")]
    assert read_documents(frame[2:].rename_axis("key"), id_column="key") == [(2, "c")]
    assert read_documents(frame[2:].assign(id=9)) == [(9, "c")]
    with pytest.raises(InputError, match="repeated labels"):
        read_documents(pd.concat([frame, frame]))
