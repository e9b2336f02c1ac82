"""Globs and Spark's directory rules, on a local disk and on a mock object store."""

import glob
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lexweave
from lexweave import InputError
from lexweave.io import paths
from lexweave.io.listing import list_inputs
from tests.io.helpers import (
    create_files,
)


def list_names(root, pattern=""):
    files = list_inputs(paths.join(root, pattern))
    return [file.path.removeprefix(f"{root}/") for file in files]


@pytest.mark.parametrize(
    "pattern", ["*.txt", "*/*.txt", "**/*.txt", "?.txt", "[ab].txt", "d*/e/*", "*/c.txt"]
)
def test_glob_matches_standard_library(root, tmp_path_factory, pattern):
    visible = ["a.txt", "b.txt", "ab.txt", "d/c.txt", "d/e/f.txt", "d2/c.txt", "d/g.csv"]
    hidden = ["_temporary/c.txt", "d/_temporary/0/h.txt", ".a.txt", "d/e/.f.txt.crc", "_b.txt"]
    create_files(root, [*visible, *hidden, "d/e/i.txt._COPYING_"])
    reference = tmp_path_factory.mktemp("reference")
    create_files(str(reference), visible)
    expected = sorted(glob.glob(pattern, root_dir=reference, recursive=True))
    assert list_names(root, pattern) == expected


def test_glob_expands_directories_and_explicit_hidden_names(root):
    create_files(root, ["d1/a", "d1/_SUCCESS", "d2/e/b", "_temporary/c", "_x/y"])
    assert list_names(root, "*") == ["d1/a", "d2/e/b"]
    assert list_names(root, "_x*/*") == ["_x/y"]


def test_partition_directories_give_typed_values(root):
    names = [
        "_day=1/city=New%20York/code=007/part-0",
        "_day=20/city=__HIVE_DEFAULT_PARTITION__/code=7/part-0",
    ]
    create_files(root, [*names, "_day=1/_SUCCESS", "_day=1/part-1._COPYING_"])
    assert [dict(file.partition_values) for file in list_inputs(root)] == [
        {"_day": 1, "city": "New York", "code": "007"},
        {"_day": 20, "city": None, "code": "7"},
    ]
    [file] = list_inputs(paths.join(root, "_day=1"))
    assert dict(file.partition_values) == {"city": "New York", "code": "007"}


def test_streaming_output_has_only_committed_files(root):
    def write_log(name, *files):
        entries = [json.dumps({"path": f"file:///moved/{file}", "action": "add"}) for file in files]
        create_files(root, [f"out/_spark_metadata/{name}"], "\n".join(["v1", *entries]).encode())

    create_files(root, ["out/k=a b/p1", "out/k=c/p2", "out/k=c/expired", "out/k=c/uncommitted"])
    write_log("2", "k=c/expired")
    write_log("9.compact", "k=a%20b/p1")
    write_log("10", "k=c/p2")
    for pattern in ("", "out", "out/*/*"):
        assert list_names(root, pattern) == ["out/k=a b/p1", "out/k=c/p2"]
    write_log("11", "k=c/lost")
    with pytest.raises(InputError, match="k=c/lost, which is not in"):
        list_inputs(root)


@pytest.mark.parametrize(
    "log", ["_delta_log/00000000000000000000.json", "metadata/v1.metadata.json"]
)
@pytest.mark.parametrize(
    "path",
    [
        "lake",
        "lake/t",
        "lake/t/data/day=1",
        "lake/t/data/*/*.parquet",
        "lake/t/data/day=1/a.parquet",
    ],
)
def test_delta_and_iceberg_tables_are_refused(write_file, tmp_path, log, path):
    write_file(f"lake/t/{log}", "{}")
    pq.write_table(pa.table({"text": ["deleted"]}), write_file("lake/t/data/day=1/a.parquet", ""))
    with pytest.raises(InputError, match=r"is an? (Delta|Iceberg) table"):
        lexweave.keywords(tmp_path / path)
