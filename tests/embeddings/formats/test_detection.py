"""Detect the format of a vector file, or take it from the options."""

import numpy as np
import pytest

import lexweave
from lexweave import InputError
from lexweave.embeddings.formats import word2vec_binary
from lexweave.io.listing import list_inputs
from tests.embeddings.formats.helpers import POINTS, encode_binary, read_points


@pytest.mark.parametrize(("count", "dim"), [(1, 1), (2, 1), (2, 2), (3, 10), (50, 100)])
def test_binary_and_text_word2vec_files_are_distinguished(write_file, count, dim):
    rng, keys = np.random.default_rng(0), [f"w{i}" for i in range(count)]
    for trial in range(300):
        rows = rng.normal(size=(count, dim)).astype(np.float32)
        binary = write_file("binary", encode_binary(keys, rows, b"\n" * (trial % 2)))
        assert word2vec_binary.is_binary(list_inputs(binary)[0])
    lines = [" ".join([key, *["0.25"] * dim]) for key in keys]
    text = write_file("text.bin", "\n".join([f"{count} {dim}", *lines, ""]))
    assert not word2vec_binary.is_binary(list_inputs(text)[0])


def test_binary_floats_that_start_like_a_text_line_are_read(write_file):
    rows = np.frombuffer(b"7\n\x80?" + b"5 1?" + b"AAAA" * 2, "<f4").reshape(2, 2)
    path = write_file("vectors", encode_binary("ab", rows))
    assert read_points(path, 2) == dict(zip("ab", rows.tolist(), strict=True))


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("v.csv", "a 1 2.5\nb 3 4.5\nc -5 6.5\n", {"input_format": "glove"}),
        ("v.csv", "3 2\na 1 2.5\nb 3 4.5\nc -5 6.5\n", {"input_format": "word2vec"}),
        ("v.csv", encode_binary(POINTS, [*POINTS.values()]), {"input_format": "word2vec-binary"}),
        ("v.txt", "Run 7\n\n3 2\na 1 2.5\nb 3 4.5\nc -5 6.5\n", {"skip_rows": 2}),
        ("v.txt", "z 0 0\na 1 2.5\nb 3 4.5\nc -5 6.5\n", {"skip_rows": 1}),
        ("v.txt", "a:1:2.5\nb:3:4.5\nc:-5:6.5\n", {"delimiter": ":"}),
        ("v.txt", "a, 1, 2.5\nb, 3, 4.5\nc, -5, 6.5\n", {}),
        ("v.txt", "name x y\na 1 2.5\nb 3 4.5\nc -5 6.5\n", {}),
        ("v.csv", ",0,1\na,1,2.5\nb,3,4.5\nc,-5,6.5\n", {}),
        ("v.csv", "word,0,1\na,1,2.5\nb,3,4.5\nc,-5,6.5\n", {}),
        ("v.csv", "x,y,name\n1,2.5,a\n3,4.5,b\n-5,6.5,c\n", {}),
        ("v.csv", "x,city,y\n1,a,2.5\n3,b,4.5\n-5,c,6.5\n", {"id_column": "City"}),
        ("v.csv", "1,a,?,2.5\n3,b,?,4.5\n-5,c,?,6.5\n", {"id_column": 2, "columns": [1, 4]}),
        ("v.csv", "a,1,2.5,?\nb,3,4.5,?\nc,-5,6.5,?\n", {"columns": "2-3"}),
    ],
)
@pytest.mark.parametrize("shard_count", [1, 9])
def test_read_options_select_format_and_columns(write_file, name, content, options, shard_count):
    assert read_points(write_file(name, content), shards=shard_count, **options) == POINTS


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("v.txt", "2 1\n5 2\n7 3\n", {}, r"v\.txt:1: .* word2vec's header or a point"),
        ("v.csv", "0,1,2\n.5,.5,.5\n.1,.2,.3\n", {}, r"v\.csv:1: .* number the columns or be"),
        ("v.csv", ",0,1\na,.5,.5\n", {"id_column": 1}, "name of column 3 or a column number"),
        ("v.txt", "1 " + "9" * 22 + "\na 1\n", {"input_format": "word2vec"}, "word2vec's header"),
        ("v.csv", "NA,2\n3,4\n5,6\n", {"header": False}, r"v\.csv:1: expected a number"),
        ("v.txt", "a 1 2\nb 3 4\nc 0.5 5 6\n", {}, r"v\.txt:3: .* If the key is 'c 0.5'"),
        ("v.txt", "a 1 2\nb 3 4\nc 5\n", {}, r"v\.txt:3: expected a key and 2 numbers"),
        ("v.txt", "a 1 2\nb 3 4\nc 5 x\n", {}, r"v\.txt:3: expected a number, found 'x'"),
        ("v.txt", "a 1 2\n", {"input_format": "word2vec"}, "expected word2vec's header"),
        ("v.txt", "a 1 2\n", {"input_format": "word2vec-binary"}, "expected word2vec's header"),
        ("v", encode_binary("a", [[1, 2]]), {"skip_rows": 1}, "skip.rows.* does not apply"),
        ("v", encode_binary("a", [[1, 2]]), {"columns": "1"}, "columns.* does not apply"),
    ],
)
def test_ambiguous_or_malformed_file_is_rejected(write_file, name, content, options, message):
    with pytest.raises(InputError, match=message):
        read_points(write_file(name, content), 1, **options)


def test_first_row_with_mismatched_count_is_a_point(write_file):
    assert read_points(write_file("v.txt", "9 1\n5 2\n7 3\n")) == {0: [9, 1], 1: [5, 2], 2: [7, 3]}


def test_evaluate_passes_read_options_to_its_inputs(write_file):
    vectors = write_file("v.csv", "1,0,A\n1,0.1,b\n1,1,c\n0,1,d\n")
    pairs = write_file("pairs.txt", "Ratings\na:b:9\na:c:5\na:d:1\n")
    scores = lexweave.evaluate(
        "similarity", vectors, pairs, id_column=3, delimiter=":", skip_rows=1
    )
    assert scores["spearman"] == pytest.approx(1)
