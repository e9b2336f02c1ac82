"""One interface to Parquet, JSON and delimited text."""

import json
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lexweave import InputError
from lexweave.io.columns import find_column, require_column
from lexweave.io.dialect import TableSpec
from lexweave.io.dialect_detection import detect_dialect
from lexweave.io.json_objects import read_json_objects
from lexweave.io.rejects import RejectCollector
from lexweave.io.splits import InputSplit
from lexweave.io.table_reader import ColumnSchema, open_table
from tests.io.helpers import (
    TABLE_SPEC,
    list_file,
    read_columns,
    split_file,
)


def test_columns_are_addressed_by_number(write_file):
    dialect = detect_dialect(
        list_file(write_file("t.csv", "a,b,c\n")), "utf-8", TABLE_SPEC, header=False
    )
    assert [dialect.find_column(name) for name in "0134"] == [None, 0, 2, None]
    assert find_column(["2", "a", "b"], "2") == "2"
    assert find_column(["2", "a", "b"], "3") == "b"


def test_missing_column_error_lists_every_column(write_file):
    names = [f"c{index}" for index in range(40)]
    with pytest.raises(InputError, match=", ".join(map(repr, names))):
        require_column(list_file(write_file("t", "")), names, "text")


@pytest.mark.parametrize("shard_count", [1, 3])
def test_late_json_keys_keep_their_type(write_file, shard_count):
    objects = [{"text": "a" * 200, "tag": None}] * 200 + [{"text": "b", "id": 0, "tag": 7}]
    file = list_file(write_file("a.jsonl", "\n".join(map(json.dumps, objects))))
    assert list(open_table(file, "utf-8").read_column_types(["ID", "absent"])) == [
        "text",
        "tag",
        "id",
    ]
    columns = read_columns(file, ["id", "tag"], shard_count)
    assert columns == {"id": [None] * 200 + [0], "tag": [None] * 200 + [7]}
    roles = ColumnSchema({"text": ["text"], "key": ["key", "id"]}, 1)
    assert roles.find_named_columns(file, "utf-8", None) == {"text", "key"}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"id": 1.5}', "expected a 64-bit integer"),
        ('{"id": "1"}', "expected a 64-bit integer"),
        ('{"id": true}', "expected a 64-bit integer"),
        (r'{"text": "\ud83d"}', "lone surrogate"),
        (r'{"text": "\udc00"}', "lone surrogate"),
    ],
)
def test_invalid_json_value_is_rejected_with_its_line(write_file, line, cause):
    file = list_file(write_file("a.jsonl", f'{{"id": 0, "text": "a"}}\n\n{line}\n{{"id": 2}}\n'))
    with pytest.raises(InputError, match=rf"a\.jsonl:3: .*{cause}"):
        read_columns(file, ["id", "text"])
    with RejectCollector(1).activate():
        assert read_columns(file, ["id", "text"]) == {"id": [0, 2], "text": ["a", None]}


@pytest.mark.parametrize("indent", [None, 2])
def test_json_array_is_read_as_records(write_file, indent):
    objects = [{"id": index, "text": f"t{index}"} for index in range(30)]
    file = list_file(write_file("a.json", json.dumps(objects, indent=indent)))
    assert read_columns(file, ["id", "text"], 4) == pa.Table.from_pylist(objects).to_pydict()
    file = list_file(
        write_file("b.json", json.dumps([*objects, {"text": "\ud83d"}], indent=indent))
    )
    with pytest.raises(InputError, match=r"b\.json: row 31: .*lone surrogate"):
        list(read_json_objects(InputSplit.from_file(file), "utf-8"))


@pytest.mark.parametrize("is_dictionary", [False, True])
def test_invalid_utf8_in_parquet_is_rejected_by_row(tmp_path, is_dictionary):
    texts = pa.array([b"a", b"\xff", b"c"]).view(pa.string())
    table = pa.table({"text": texts.dictionary_encode() if is_dictionary else texts})
    pq.write_table(table, tmp_path / "a.parquet")
    with RejectCollector(1).activate() as rejected:
        assert read_columns(list_file(tmp_path / "a.parquet"), ["text"]) == {"text": ["a", "c"]}
    assert list(rejected.records) == [f"{tmp_path}/a.parquet: row 2"]


@pytest.mark.parametrize("name", ["a.parquet", "a.jsonl", "a.csv"])
def test_partition_values_are_columns(write_file, name):
    path = write_file(name, '{"text": "a"}\n' if name == "a.jsonl" else "text\na\n")
    if name == "a.parquet":
        pq.write_table(pa.table({"text": ["a"]}), path)
    file = replace(list_file(path), partition_values=(("year", 2024), ("Lang", "en"), ("x", None)))
    roles = ColumnSchema({role: [role] for role in ("text", "year", "lang", "x")}, 4)
    [batch] = roles.read_batches(InputSplit.from_file(file), "utf-8", None)
    assert [batch.get_text(role)[0].as_py() for role in roles.names] == ["a", "2024", "en", ""]


@pytest.mark.parametrize("shard_count", [1, 3])
@pytest.mark.parametrize("name", ["t.parquet", "t.jsonl", "t.json", "t.csv"])
def test_all_formats_give_same_batches(write_file, name, shard_count):
    rows = [{"word": f"w{i}", "count": i, "score": i / 2 if i % 2 else i // 2} for i in range(40)]
    path = write_file(name, "")
    if name == "t.parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    elif name == "t.csv":
        pd.DataFrame(rows).to_csv(path, index=False)
    else:
        path.write_text(json.dumps(rows) if name == "t.json" else "\n".join(map(json.dumps, rows)))
    table = open_table(list_file(path), "utf-8", TableSpec(["word"]))
    assert list(table.column_names) == ["word", "count", "score"]
    assert table.find_column("absent") is None
    word = table.require_column("term", "WORD")
    assert table.read_sample([word]).get_text(word)[0].as_py() == "w0"

    words, numbers = [], []
    with RejectCollector(1).activate() as collector:
        for split in split_file(table.file, shard_count):
            for batch in table.read_batches(split, [word, 1, "score"], number_columns=["score"]):
                batch = batch.reject_rows(batch.parse_numbers(1) == 7, "count is 7.")
                words += batch.get_text(word).to_pylist()
                numbers += batch.parse_matrix(["score", 1]).tolist()
    assert words == [f"w{i}" for i in range(40) if i != 7]
    assert numbers == [[i / 2, i] for i in range(40) if i != 7]
    location = {"t.jsonl": ":8", "t.csv": ":9"}.get(name, ": row 8")
    assert list(collector.records) == [f"{path}{location}"]


@pytest.mark.parametrize("name", ["t.jsonl", "t.csv"])
def test_empty_file_opens_as_none(write_file, name):
    assert open_table(list_file(write_file(name, "")), "utf-8") is None
