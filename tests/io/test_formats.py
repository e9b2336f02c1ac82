"""Detection of a file's format from its content."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.io.helpers import (
    list_file,
    read_columns,
)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("part-00000", '{"body": "a"}\n{"body": "b"}\n', "jsonl"),
        ("part-00000.gz", '\ufeff{"n": 1}\r\n', "jsonl"),
        ("part-00000", '{"n": 1, "te\n{"n": 2}\n{"n": 3}\n', "jsonl"),
        ("part-00000", json.dumps({"text": "long " * 9000}), "jsonl"),
        ("export", '[\n  {\n    "text": "a"\n  }\n]', "jsonl"),
        ("notes", '{"a": 1} is an object.\n', "auto"),
        ("notes", '{"a": 1}\nis an object,\nand this is prose.\n', "auto"),
        ("notes", "PAR1 is a receptor.\n", "auto"),
        ("empty", "", "auto"),
    ],
    ids=range(9),
)
def test_format_is_detected_from_content(write_file, name, content, expected):
    assert list_file(write_file(name, content)).format == expected
    assert list_file(write_file(name, content), input_format="text").format == "text"


def test_parquet_without_extension_is_read(tmp_path):
    pq.write_table(pa.table({"text": ["a", "b"]}), tmp_path / "000000_0")
    assert read_columns(list_file(tmp_path / "000000_0"), ["text"]) == {"text": ["a", "b"]}
