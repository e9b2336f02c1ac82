"""Quoting, splits and numbers in delimited text."""

import csv
import io
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexweave import InputError
from lexweave.io import delimited_splits
from lexweave.io.delimited import read_rows
from lexweave.io.dialect import Dialect, TableSpec
from lexweave.io.dialect_detection import detect_dialect
from lexweave.io.splits import InputSplit
from tests.io.helpers import (
    allow_fixture_reuse,
    list_file,
    read_delimited_batches,
    read_delimited_rows,
)

FIELDS = st.text('ab ,;"\né', min_size=1, max_size=6).map(lambda field: f"<{field}>")


def quote_as_spark(field):
    escaped = field.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"' if set(field) & set(',"\n') else field


@allow_fixture_reuse
@given(st.lists(st.tuples(FIELDS, FIELDS), min_size=1, max_size=20), st.sampled_from(",;\t"))
def test_rows_match_csv_module_output(write_file, rows, delimiter):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerows(rows)
    split = InputSplit.from_file(list_file(write_file("t.csv", buffer.getvalue())))
    batches = read_rows(split, Dialect(delimiter, 2, (), 0), "utf-8", block_bytes=16)
    actual = [field for batch in batches for field in batch.fields.to_pylist()]
    assert actual == [field for row in rows for field in row]


def test_unclosed_quote_error_names_its_line(write_file):
    split = InputSplit.from_file(list_file(write_file("t.csv", 'a,b\n"c,d\ne,f\n')))
    with pytest.raises(InputError, match=r"t\.csv:2: a quoted field"):
        list(read_rows(split, Dialect(",", 2, (), 0), "utf-8"))


def test_stray_quotes_in_tsv_do_not_join_rows(write_file):
    texts = ["one", '"two', "three", 'four"', "five"]
    path = write_file(
        "t.tsv", "id\ttext\n" + "".join(f"{i}\t{text}\n" for i, text in enumerate(texts))
    )
    for shard_count in (1, 4):
        with pytest.raises(InputError, match=r"t\.tsv:3: .*--quoting none"):
            read_delimited_rows(path, shard_count)
    assert [text for _, text in read_delimited_rows(path, quoting="none")] == texts
    assert read_delimited_rows(path, quoting="double")[1] == ["1", "two\n2\tthree\n3\tfour"]


def test_stray_quotes_before_trailing_tabs_do_not_join_rows(write_file):
    with pytest.raises(InputError, match=r"t\.tsv:2: .*--quoting none"):
        read_delimited_rows(write_file("t.tsv", 'id\ttext\t\n1\t"a\t\n2\tb"\t\n'))


@pytest.mark.parametrize("shard_count", [1, 4])
def test_unclosed_quotes_in_tsv_are_text(write_file, shard_count):
    rows = [['"a', "b"], ["c", '"d" e'], ["f", '"g'], ["h", "i"]]
    path = write_file("t.tsv", "".join(f"{first}\t{second}\n" for first, second in rows))
    assert read_delimited_rows(path, shard_count) == rows


@pytest.mark.parametrize("writer", ["csv", "spark"])
@pytest.mark.parametrize("seed", range(10))
def test_quoted_rows_are_independent_of_shard_count(write_file, monkeypatch, writer, seed):
    monkeypatch.setattr(delimited_splits, "MAX_SPLIT_RECORD_BYTES", 200)
    rng = random.Random(seed)
    rows = [[str(i), f"<{''.join(rng.choices('ab ,\n"\\', k=6))}>"] for i in range(60)]
    buffer = io.StringIO()
    if writer == "csv":
        csv.writer(buffer).writerows(rows)
    else:
        buffer.writelines(",".join(map(quote_as_spark, row)) + "\n" for row in rows)
    path = write_file("t.csv", "id,text\n" + buffer.getvalue())
    for shard_count in (1, 7, 200):
        assert read_delimited_rows(path, shard_count) == rows


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        (r'"He said \"hi\", and left"', 'He said "hi", and left'),
        (r'"He said \"hi\""', 'He said "hi"'),
        (r'"5\", or so"', '5", or so'),
        (r'"C:\dir\"', "C:\\dir\\"),
        (r'"{""a"": ""\""x\""""}"', r'{"a": "\"x\""}'),
    ],
)
def test_escape_style_is_detected(write_file, field, expected):
    assert read_delimited_rows(write_file("t.csv", f"1,{field}\n")) == [["1", expected]]


def test_escape_style_is_decided_for_the_whole_file(write_file):
    path = write_file("t.csv", '1,"a\\\\b, c"\n' + "2,plain\n" * 20_000 + '3,"\\"x\\""\n')
    assert read_delimited_rows(path, 3)[0] == ["1", "a\\b, c"]
    with pytest.raises(InputError, match=r"mixed\.csv:2: .*--quoting"):
        read_delimited_rows(write_file("mixed.csv", '1,"a ""b"""\n2,"a \\"b\\""\n'))


def test_field_longer_than_split_window_is_refused(write_file, monkeypatch):
    monkeypatch.setattr(delimited_splits, "MAX_SPLIT_RECORD_BYTES", 32)
    path = write_file("t.csv", 'id,text\n1,"' + "a,b\n" * 100 + '"\n')
    assert read_delimited_rows(path) == [["1", "a,b\n" * 100]]
    with pytest.raises(InputError, match=r"t\.csv:2: .*--shards 1"):
        read_delimited_rows(path, 2)


@pytest.mark.parametrize("shard_count", [1, 5])
def test_decimal_mark_is_decided_for_the_whole_file(write_file, shard_count):
    def read_numbers(name, values):
        path = write_file(name, "id;text\n" + "".join(f"a;{value}\n" for value in values))
        return [
            number
            for rows in read_delimited_batches(path, shard_count)
            for number in rows.parse_numbers(1)
        ]

    assert read_numbers("a", ["1,250"] * 99 + ["0,5"]) == [1.25] * 99 + [0.5]
    for name, first, last in [("b", "0,5", "1.250"), ("c", "0.5", "0,5"), ("d", "1", "1,250")]:
        with pytest.raises(InputError, match=f"{name}:101: expected a number"):
            read_numbers(name, [first] * 99 + [last])


@pytest.mark.parametrize("line_index", [0, 2])
def test_spreadsheet_error_value_is_not_a_comment(write_file, line_index):
    lines = ["1,2", "#3,4", "5,6"]
    lines.insert(line_index, "#DIV/0!,2.25")
    file = list_file(write_file("t.csv", "\n".join(lines)))
    dialect = detect_dialect(file, "utf-8", TableSpec(comments="#"))
    with pytest.raises(InputError, match=rf"t\.csv:{line_index + 1}: .*'#DIV/0!'"):
        for rows in read_rows(InputSplit.from_file(file), dialect, "utf-8"):
            rows.parse_matrix([0, 1])


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        ("-9223372036854775808", -(2**63)),
        ("0", 0),
        *((text, text) for text in ("007", "-0", "+7", "7.0", str(2**63))),
    ],
)
def test_only_canonical_integers_are_inferred(write_file, field, expected):
    [batch] = read_delimited_batches(write_file("t.csv", f"id,text\n{field},a\n"))
    assert batch.infer_column("id").to_pylist() == [expected]
