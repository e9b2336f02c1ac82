"""A repeated key is a bad record."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lexweave
from lexweave import InputError
from tests.embeddings.formats.helpers import encode_binary, read_points


@pytest.mark.parametrize("shard_count", [1, 6])
@pytest.mark.parametrize(
    ("name", "first_location", "second_location"),
    [
        ("glove.txt", ":3", ":18"),
        ("word2vec.txt", ":4", ":19"),
        ("v.csv", ":4", ":19"),
        ("v.bin", ": entry 3", ": entry 18"),
        ("v.parquet", ": row 3", ": row 18"),
    ],
)
def test_repeated_key_error_names_both_locations(
    write_file, name, first_location, second_location, shard_count
):
    keys, rows = [f"k{i}" for i in range(20)], [[i, 1.5] for i in range(20)]
    keys[17], keys[19] = "k2", "k0"
    lines = "".join(f"{key} {x} {y}\n" for key, (x, y) in zip(keys, rows, strict=True))
    contents = {
        "glove.txt": lines,
        "word2vec.txt": "20 2\n" + lines,
        "v.csv": "key,x,y\n" + lines.replace(" ", ","),
        "v.bin": encode_binary(keys, rows),
    }
    path = write_file(name, contents.get(name, b""))
    if name == "v.parquet":
        pq.write_table(pa.table({"key": keys, "vector": rows}), path)
    message = re.escape(
        f"{path}{second_location}: the key 'k2' is repeated; "
        f"it first occurs at {path}{first_location}."
    )
    with pytest.raises(InputError, match=message):
        lexweave.kmeans(path, 2, shards=shard_count)
    with pytest.raises(InputError, match=message):
        lexweave.encode(["k1"], model=path)
    points = read_points(path, 18, shards=shard_count, max_bad_records=2)
    assert points == {f"k{i}": [i, 1.5] for i in (*range(17), 18)}


def test_repeated_keys_are_found_across_several_passes():
    keys = [f"key{index % 29_997}" for index in range(30_000)]
    table = pa.table({"key": keys, "x": np.arange(30_000.0)})
    result = lexweave.kmeans(table, 2, shards=3, memory=1, max_bad_records=3, quiet=True)
    assert result.table("clusters")["key"].to_pylist() == keys[:29_997]
