"""Detection of the delimiter, the header and the first data line."""

import pytest

import lexweave
from lexweave import InputError
from lexweave.io.dialect import TableSpec
from lexweave.io.dialect_detection import detect_dialect
from tests.io.helpers import (
    list_file,
    read_delimited_rows,
)


@pytest.mark.parametrize(
    ("content", "header", "expected"),
    [
        ("1,2\n3,4\n", None, (",", (), 0)),
        ("x;y\n1;2,5\n", None, (";", ("x", "y"), 1)),
        ("My table\n\nSrc\tDst\na\tb\n", None, ("\t", ("src", "dst"), 3)),
        ("a  b\nc d\n", None, (" ", (), 0)),
        ("a  b\nc d\n", True, (" ", ("a", "b"), 1)),
        ("src,dst\na,b\n", False, (",", (), 0)),
    ],
)
def test_delimiter_and_header_are_detected(write_file, content, header, expected):
    dialect = detect_dialect(
        list_file(write_file("t", content)), "utf-8", TableSpec(("src", "dst"), 2), header
    )
    assert (dialect.delimiter, dialect.names, dialect.skipped_line_count) == expected


@pytest.mark.parametrize("start", ["", "%%MatrixMarket matrix coordinate pattern general\n"])
def test_data_is_found_below_any_number_of_comments(write_file, start):
    comments = "% a line of the licence\n" * 5000
    path = write_file("e.txt", start + comments + "3 3 2\n" * bool(start) + "1 2\n2 3\n")
    assert lexweave.graph("components", path, quiet=True).manifest["counts"]["edge_rows"] == 2


def test_single_column_csv_keeps_delimiters_and_quoted_line_breaks(write_file):
    path = write_file("t.csv", 'Notes\n\ntext\n"a\nb"\nc, d\te\n')
    assert read_delimited_rows(path) == [["a\nb"], ["c, d\te"]]
    with pytest.raises(InputError, match=r"u\.csv:1: 'first' could be data"):
        read_delimited_rows(write_file("u.csv", "first\ntext\nthird\n"))


def test_wrong_encoding_is_reported_despite_max_bad_records(write_file):
    path = write_file("t.csv", "id,text\n1,a\n2,b\n3,c\n", "utf-16")
    with pytest.raises(InputError, match="If the file is UTF-16"):
        lexweave.keywords(path, max_bad_records=2, quiet=True)
