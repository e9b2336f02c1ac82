"""Read vectors in each format, with their keys."""

import datetime
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import lexweave
from lexweave import InputError
from tests.embeddings.formats.helpers import read_as_lists, read_points
from tests.support import to_vector_matrix

KEYS, VECTORS = ["the", "#", "café"], [[1.0, -2.5], [0.25, 3.0], [4.0, 5.0]]


@pytest.mark.parametrize(
    ("name", "content", "keys"),
    [
        ("w2v.txt", "3 2\nthe 1 -2.5 \n# 0.25 3 \ncafé 4 5 \n", KEYS),
        ("glove.txt.gz", "the 1 -2.5\r\n# 0.25 3\r\ncafé 4e0 5", KEYS),
        ("plain.csv", "1,-2.5\n0.25,3\n4,5\n", [0, 1, 2]),
        ("excel.csv", "\ufeffPoints\r\nx;y\r\n1;-2,5\r\n0,25;3\r\n4;5\r\n", [0, 1, 2]),
        ("keyed.csv", 'Word,a,b\nthe,1,-2.5\n#,0.25,3\n"café",4,5\n', KEYS),
    ],
)
def test_text_formats_yield_keys_and_vectors(write_file, name, content, keys):
    assert read_as_lists(write_file(name, content)) == (keys, VECTORS)


@pytest.mark.parametrize("order", ["C", "F"])
def test_npy_is_split_over_shards(tmp_path, order):
    points = np.random.default_rng(0).normal(size=(50, 3)).astype(np.float32, order)
    np.save(tmp_path / "p.npy", points)
    result = lexweave.kmeans(tmp_path / "p.npy", 50, init=points, shards=7, quiet=True)
    assert np.array_equal(to_vector_matrix(result.table("centres")), points)
    assert result.table("clusters")["key"].to_pylist() == list(range(50))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.txt", b"2 1\nok 1\ncaf\xc3 2\n", r"v\.txt:3: byte 0xc3"),
        ("v.bin", b"2 1\nok \0\0\0\0\ncaf\xc3 \0\0\0\0\n", r"v\.bin: entry 2: the word is not"),
        ("v.bin", b"2 1\nok \0\0\0\0\ncut \0\0", r"v\.bin: entry 2: the header declares 2"),
        ("v.txt", "3 2\na 1 2\nb 3 4\n", "declares 3 vectors, but the file has 2"),
        ("v.txt", "2 2\na 1 2\nb 3 nan\n", r"v\.txt:3: the vector of 'b' holds nan"),
        ("v.csv", "1,2\n3,4\n5,\n", r"v\.csv:3: expected a number in column 2"),
    ],
)
def test_malformed_file_error_names_location(write_file, name, content, message):
    with pytest.raises(InputError, match=message):
        read_as_lists(write_file(name, content))


@pytest.mark.parametrize("header", ["", "4 2\n"])
@pytest.mark.parametrize("shard_count", [1, 5])
def test_keys_may_contain_spaces(write_file, header, shard_count):
    expected = {". . .": [1, 2], "at a@b.c": [3, 4], "the": [5, 6], "route 66": [0.5, 0.25]}
    lines = "".join(f"{key} {x} {y}\n" for key, (x, y) in expected.items())
    assert read_points(write_file("v.txt", header + lines), 4, shards=shard_count) == expected


def read_rejects(result):
    lines = Path(result.path, "rejects.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def test_null_keys_and_vectors_are_bad_records():
    vectors = [[1.0], [2.0], None, [4.0, 4.0], [5.0]]
    table = pa.table({"id": [1, None, 3, 4, 7], "vector": vectors})
    with pytest.raises(InputError, match="row 2: the key is null"):
        lexweave.kmeans(table[:2], 1)
    result = lexweave.kmeans(table, 2, max_bad_records=3, quiet=True)
    assert result.table("clusters")["key"].to_pylist() == [1, 7]
    assert [record["where"][-5:] for record in read_rejects(result)] == ["row 2", "row 3", "row 4"]


@pytest.mark.parametrize(
    "keys",
    [
        pa.array([10, -2, 7]),
        pa.array([10, -2, 7], pa.int32()),
        pa.array([2**64 - 1, 2, 7], pa.uint64()),
        pa.array(["10", "-2", "7"]),
        pa.array([datetime.date(2020, 1, day) for day in (1, 2, 3)]),
    ],
    ids=lambda keys: str(keys.type),
)
def test_keys_keep_their_type(keys):
    table = pa.table({"id": keys, "vector": [[1.0, 0.0], [1.0, 0.1], [0.0, 1.0]]})
    assert lexweave.kmeans(table, 2, quiet=True).table("clusters")["key"].combine_chunks() == keys
    for queries in (None, table, keys.cast(pa.string()).to_pylist()):
        result = lexweave.neighbours(table, queries=queries, top=1, quiet=True).table("neighbours")
        assert result["key"].combine_chunks() == keys
        assert result["neighbour"].type == keys.type


@pytest.mark.parametrize(("last_key", "expected"), [("3", [1, 2, 3]), ("007", ["1", "2", "007"])])
def test_text_keys_become_integers_only_if_all_are_canonical(write_file, last_key, expected):
    path = write_file("v.csv", f"id,x\n1,0.5\n2,1.5\n{last_key},2.5\n")
    assert list(read_points(path, shards=3)) == expected


def create_sparse_table(size):
    vectors = [{"size": size, "indices": [i], "values": [2.0]} for i in (0, 1, size - 1)]
    return pa.table({"features": vectors})


def test_sparse_vectors_are_densified_up_to_size_limit():
    assert read_points(create_sparse_table(3)) == {0: [2, 0, 0], 1: [0, 2, 0], 2: [0, 0, 2]}
    with pytest.raises(InputError, match="sparse vectors of size 262,144 exceed"):
        lexweave.neighbours(create_sparse_table(262_144))


def test_queries_match_cased_keys_or_are_vectors(write_file):
    vectors = write_file("v.txt", "Chicago 1 0\nBoston 1 0.1\nboston 0 1\npear 0.1 1\n")
    result = lexweave.neighbours(vectors, queries=["chicago", "boston"], top=1, quiet=True)
    assert result.table("neighbours")["neighbour"].to_pylist() == ["Boston", "pear"]
    queries = write_file("q.csv", "id,x,y\n8,2,0\n9,0,2\n")
    result = lexweave.neighbours(vectors, queries=queries, top=1, quiet=True).table("neighbours")
    assert result.select([0, 1]).to_pydict() == {"key": [8, 9], "neighbour": ["Chicago", "boston"]}
