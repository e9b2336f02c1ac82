"""Document ids and row numbers."""

import datetime
import json

import pandas as pd
import pyarrow as pa
import pytest

from lexweave import InputError
from tests.corpus.helpers import (
    write_json_lines,
    write_parquet,
)


@pytest.mark.parametrize(
    "ids",
    [
        pa.array([2**53 + 1, -7]),
        pa.array([3, 1], pa.int32()),
        pa.array([2**64 - 1, 0], pa.uint64()),
        pa.array([1.5, 2.0]),
        pa.array([datetime.date(2020, 1, 2), datetime.date(1999, 3, 4)]),
        pa.array(["1", "2"], pa.large_string()),
    ],
    ids=lambda ids: str(ids.type),
)
def test_ids_keep_their_type(read_shard_batches, ids):
    shards = read_shard_batches(pa.table({"id": ids, "text": ["a", "b"]}))
    assert pa.concat_arrays([batch.ids for batches in shards for batch in batches]).equals(ids)


@pytest.mark.parametrize("last_id", ["9", "007", "+9", "0x9", "9.0", "x", str(2**63)])
def test_csv_ids_are_integers_only_if_all_are_canonical(read_documents, write_file, last_id):
    write_file("docs/a.csv", "id,text\n7,a\n-8,b\n")
    directory = write_file("docs/b.csv", f"id,text\n{last_id},c\n").parent
    expected = [7, -8, 9] if last_id == "9" else ["7", "-8", last_id]
    assert [id_ for id_, _ in read_documents(directory)] == expected


def test_id_types_of_all_files_are_unified(read_documents, write_file, tmp_path):
    write_parquet(tmp_path / "docs/a.parquet", id=pa.array([1], pa.int16()), text=["a"])
    write_file("docs/b.jsonl", '{"id": 5000000000, "text": "b"}\n')
    write_file("docs/c.csv", "id,text\n3,c\n")
    assert read_documents(tmp_path / "docs") == [(1, "a"), (5_000_000_000, "b"), (3, "c")]
    write_file("docs/d.jsonl", '{"id": "4", "text": "d"}\n')
    with pytest.raises(InputError, match=r"int16 in .*a\.parquet, .*string in .*d\.jsonl"):
        read_documents(tmp_path / "docs")


@pytest.mark.parametrize("input_format", ["list", "pandas", "jsonl", "csv", "parquet"])
def test_null_id_is_a_bad_record(read_documents, write_file, tmp_path, input_format):
    columns = {"id": [1, None, 7], "text": ["a", "b", "c"]}
    records = pa.table(columns).to_pylist()
    docs, location = {
        "list": (records, "the given data: row 2"),
        "pandas": (pd.DataFrame(columns), "the given data: row 2"),
        "jsonl": (write_json_lines(tmp_path / "d.jsonl", records), "d.jsonl:2"),
        "csv": (write_file("d.csv", "id,text\n1,a\n,b\n7,c\n"), "d.csv:3"),
        "parquet": (write_parquet(tmp_path / "d.parquet", **columns), "d.parquet: row 2"),
    }[input_format]
    with pytest.raises(InputError, match=f"{location}: 'id' is null"):
        read_documents(docs)
    assert read_documents(docs, max_bad_records=1) == [(1, "a"), (7, "c")]


@pytest.mark.parametrize("shard_count", [1, 5])
@pytest.mark.parametrize("late_id", [7, "x"])
def test_late_json_id_is_required_of_all_rows(read_documents, tmp_path, shard_count, late_id):
    records = [{"text": "word " * 100}] * 300 + [{"text": "last", "id": late_id}]
    path = write_json_lines(tmp_path / "d.jsonl", records)
    with pytest.raises(InputError, match=r"d\.jsonl:\d+: 'id' is null or missing"):
        read_documents(path, shards=shard_count)
    assert read_documents(path, shards=shard_count, max_bad_records=300) == [(late_id, "last")]


def test_nested_id_key_is_ignored(read_documents, tmp_path):
    records = [{"text": 'say "id": 3', "user": {"id": 9}}] * 2
    assert [id_ for id_, _ in read_documents(write_json_lines(tmp_path / "d.jsonl", records))] == [
        0,
        1,
    ]


def test_file_without_ids_is_rejected_if_others_have_ids(read_documents, write_file):
    write_file("docs/a.csv", "id,text\n1,a\n")
    with pytest.raises(InputError, match=r"b\.csv:2: 'id' is null or missing"):
        read_documents(write_file("docs/b.csv", "text\nb\n").parent)


@pytest.mark.parametrize("shard_count", [1, 3, 16])
def test_row_numbers_count_rejected_records(read_documents, write_file, shard_count):
    bad_rows = {0, 1, 57, 199, 200, 333, 399}
    lines = [
        "{cut\n" if row in bad_rows else json.dumps({"text": f"row {row}"}) + "\n\n"
        for row in range(400)
    ]
    write_file("docs/a.jsonl", "".join(lines[:200]))
    write_file("docs/b.jsonl", "".join(lines[200:]))
    directory = write_file("docs/c.csv", 'text,n\n"row\n400",1\nx,1,2\nrow 402,1\n').parent
    expected = [(row, f"row {row}") for row in range(400) if row not in bad_rows]
    expected += [(400, "row\n400"), (402, "row 402")]
    assert read_documents(directory, shards=shard_count, max_bad_records=8) == expected


def test_doc_id_column_is_not_replaced_by_row_numbers(read_documents, write_file):
    frame = pd.DataFrame({"doc_id": [1, 0], "text": ["a", "b"]})
    for docs in (
        frame,
        frame[::-1][::-1].set_axis([5, 6]),
        frame.to_dict("records"),
        write_file("d.csv", frame.to_csv(index=False)),
    ):
        with pytest.raises(InputError, match="--id-column doc_id"):
            read_documents(docs)
        assert read_documents(docs, id_column="doc_id") == [(1, "a"), (0, "b")]


def test_doc_id_group_column_is_not_taken_for_id(read_documents):
    frame = pd.DataFrame({"doc_id": [1, 1], "text": ["a", "b"]}, index=[8, 4])
    assert read_documents(frame, columns=["doc_id"]) == [(8, "a"), (4, "b")]


@pytest.mark.parametrize("shard_count", [1, 4])
@pytest.mark.parametrize(
    ("record", "line_number"),
    [
        (b'"caf\xe9\nsecond\nthird",1', 3),
        (b'"first\ncaf\xe9\nthird",1', 4),
        (b'"first\nsecond\ncaf\xe9",1', 5),
        (b'"caf\xe9\n\0\ncaf\xe9",1', 3),
        (b'"first\ncaf\xe9",1,surplus', 4),
    ],
)
def test_multiline_csv_record_with_invalid_byte_counts_as_one_row(
    read_documents, write_file, record, line_number, shard_count
):
    path = write_file("d.csv", b"text,n\na,1\n" + record + b'\n"c\nc",1\nd,1\n')
    with pytest.raises(InputError, match=rf"d\.csv:{line_number}: byte 0xe9"):
        read_documents(path, shards=shard_count)
    expected = [(0, "a"), (2, "c\nc"), (3, "d")]
    assert read_documents(path, shards=shard_count, max_bad_records=1) == expected
