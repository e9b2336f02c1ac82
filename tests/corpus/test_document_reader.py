"""Documents from text files and tables."""

import gzip
import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lexweave import InputError
from tests.corpus.helpers import (
    write_json_lines,
    write_parquet,
)


def test_text_file_is_one_document_with_relative_path_as_id(read_documents, tmp_path):
    (tmp_path / "docs" / "inner").mkdir(parents=True)
    (tmp_path / "docs" / "a.txt").write_bytes(b"\xef\xbb\xbfOne.\r\n\r\nTwo.\r\n")
    (tmp_path / "docs" / "empty.txt").write_bytes(b"")
    (tmp_path / "docs" / "inner" / "b.txt.gz").write_bytes(gzip.compress(b"Three."))
    expected = [("a.txt", "One.\n\nTwo."), ("empty.txt", ""), ("inner/b.txt.gz", "Three.")]
    assert read_documents(tmp_path / "docs") == expected


def test_table_formats_agree_and_null_text_is_empty(read_documents, tmp_path):
    records = [{"ID": 7, "Text": 'A "b",\nc.'}, {"ID": 8, "Text": None}, {"ID": 9, "Text": "é"}]
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "d.parquet")
    (tmp_path / "d.csv").write_text('ID,Text\n7,"A ""b"",\nc."\n8,\n9,é\n')
    write_json_lines(tmp_path / "d.jsonl", records)
    for name in ("d.parquet", "d.csv", "d.jsonl"):
        assert read_documents(tmp_path / name) == [(7, 'A "b",\nc.'), (8, ""), (9, "é")], name


def test_unsplittable_file_is_distributed_evenly_in_order(read_shard_batches, tmp_path):
    path = tmp_path / "d.jsonl.gz"
    path.write_bytes(gzip.compress((json.dumps({"text": "word " * 40}) + "\n").encode() * 4000))
    shards = read_shard_batches(path, shards=4)
    ids = [
        [id_ for batch in shard_batches for id_ in batch.ids.to_pylist()]
        for shard_batches in shards
    ]
    assert [id_ for shard_batches in ids for id_ in shard_batches] == list(range(4000))
    assert min(map(len, ids)) > 800


def test_malformed_record_error_names_its_line(read_documents, tmp_path):
    path = write_json_lines(tmp_path / "d.jsonl", [{"text": "A b."}] * 300)
    path.write_text(path.read_text() + '{"text": "cut\n')
    with pytest.raises(InputError, match=r"d\.jsonl:301: expected one JSON object"):
        read_documents(path, shards=4)


def test_missing_columns_and_empty_tables_are_errors(read_documents, tmp_path):
    path = write_json_lines(tmp_path / "d.jsonl", [{"text": "A b."}])
    with pytest.raises(InputError, match="no column 'key'"):
        read_documents(path, id_column="key")
    with pytest.raises(InputError, match="no column 'topic'"):
        read_documents(path, columns=["topic"])
    with pytest.raises(InputError, match="has no records"):
        read_documents(write_json_lines(path, []))


def test_invalid_utf8_in_parquet_is_a_bad_record(read_documents, tmp_path):
    path = write_parquet(tmp_path / "d.parquet", text=pa.array([b"a", b"\xff", b"c"]).view("utf8"))
    with pytest.raises(InputError, match=r"d\.parquet: row 2: "):
        read_documents(path)
    assert read_documents(path, max_bad_records=1) == [(0, "a"), (2, "c")]


def test_unknown_language_code_is_a_bad_record(read_documents, write_file):
    path = write_file("d.csv", "text,lang\na,en\nb,klingon\nc,\n")
    with pytest.raises(InputError, match=r"d\.csv:3: column 'lang': no language has the code"):
        read_documents(path, language_column="lang")
    assert read_documents(path, language_column="lang", max_bad_records=1) == [(0, "a"), (2, "c")]


def test_columns_are_selected_by_number(read_documents, write_file):
    path = write_file("d.csv", '7,sport,"First, a text."\n9,news,Another text.\n')
    expected = [(7, "First, a text."), (9, "Another text.")]
    assert read_documents(path, header=False, text_column="3", id_column="1") == expected
    assert read_documents(path, header=False, text_column="3") == [
        (0, expected[0][1]),
        (1, expected[1][1]),
    ]
    with pytest.raises(InputError, match="Pass --header or --no-header"):
        read_documents(path, text_column="3")
    with pytest.raises(InputError, match="no column '4'; it has '1', '2', '3'"):
        read_documents(path, header=False, text_column="4")


@pytest.mark.parametrize("input_format", ["list", "pandas", "csv"])
def test_missing_column_error_lists_all_columns(read_documents, write_file, input_format):
    names = ["id", *(f"column_{number}" for number in range(30))]
    frame = pd.DataFrame([names], columns=names)
    docs = {
        "list": frame.to_dict("records"),
        "pandas": frame,
        "csv": write_file("d.csv", frame.to_csv(index=False)),
    }[input_format]
    with pytest.raises(InputError, match=f"no column 'text'; it has {str(names)[1:-1]}"):
        read_documents(docs)


@pytest.mark.parametrize(
    ("name", "content"), [("p.txt", "a"), ("p.csv", "text\na\n"), ("p.jsonl", '{"text": "a"}\n')]
)
def test_partition_directories_are_columns(read_shard_batches, write_file, tmp_path, name, content):
    write_file(f"docs/key=7/lang=de/{name}", content)
    write_file(f"docs/key=8/lang=fr/{name}", content)
    shards = read_shard_batches(tmp_path / "docs", id_column="key", language_column="lang")
    actual = [(batch.ids.to_pylist(), batch.language) for batches in shards for batch in batches]
    assert actual == [([7], "de"), ([8], "fr")]


def test_format_follows_content_or_option(read_documents, write_file):
    line = '{"text": "a", "key": 1}'
    assert read_documents(write_file("part-00000", line)) == [(0, "a")]
    assert read_documents(write_file("d.jsonl", line), input_format="text") == [("d.jsonl", line)]
    assert read_documents(write_file("d.dat", "id,text\n5,a\n"), input_format="csv") == [(5, "a")]
    with pytest.raises(InputError, match="expected WikiExtractor output"):
        read_documents(write_file("d.txt", "plain"), input_format="wiki")
