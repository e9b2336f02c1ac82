"""`--input-format`, `--delimiter`, `--skip-rows` and `--quoting`."""

import pytest

from lexweave import InputError
from lexweave.io.read_options import ReadOptions
from tests.io.helpers import (
    list_file,
    read_columns,
    read_delimited_rows,
)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("a,b\tc,d\n", {"delimiter": ","}, [["a", "b\tc", "d"]]),
        ("a;b\tc\n", {"delimiter": "\\t"}, [["a;b", "c"]]),
        ("a,b  c\n", {"delimiter": "space"}, [["a,b", "c"]]),
        ("a\x01b, c\n", {"delimiter": "\x01"}, [["a", "b, c"]]),
        ("1 2\n", {"input_format": "csv"}, [["1 2"]]),
        ('"a b" "c"\n', {"delimiter": " ", "quoting": "double"}, [["a b", "c"]]),
        ('"a",b\n"c,d\n', {"quoting": "none"}, [['"a"', "b"], ['"c', "d"]]),
        ('x,"y\nid,text\n1,a\n', {"skip_rows": 1}, [["1", "a"]]),
        ("x\n" * 500 + "a,b\n", {"skip_rows": 500}, [["a", "b"]]),
        ("a,b\n", {"input_format": "tsv"}, [["a,b"]]),
        ('1,"a\\\\b"\n', {"quoting": "backslash"}, [["1", "a\\b"]]),
    ],
    ids=range(11),
)
@pytest.mark.parametrize("shard_count", [1, 3])
def test_read_options_are_applied(write_file, content, options, expected, shard_count):
    assert read_delimited_rows(write_file("t", content), shard_count, **options) == expected


def test_inapplicable_options_are_refused(write_file):
    with pytest.raises(InputError, match="--delimiter is '::'"):
        ReadOptions(delimiter="::")
    with pytest.raises(InputError, match="--skip-rows applies only"):
        read_columns(list_file(write_file("a.jsonl", '{"id": 1}\n'), skip_rows=1), ["id"])
