"""URIs and atomic writes, on a local disk and on a mock object store."""

import os

import pytest

from lexweave.io import paths
from tests.io.helpers import (
    create_files,
)


@pytest.mark.parametrize(
    "out", ["dbfs:/mnt/model", "s3:/bucket/model", "nosuch:///model", "file://host/model"]
)
def test_unsupported_uri_is_refused(run_failing_command, write_file, tmp_path, monkeypatch, out):
    edges = write_file("edges.txt", "a b\n")
    monkeypatch.chdir(tmp_path)
    assert out.partition(":")[0] in run_failing_command("graph", "components", edges, "--out", out)
    assert os.listdir(tmp_path) == ["edges.txt"]


@pytest.mark.parametrize(
    ("uri", "expected"),
    [
        ("file:/a/b%20c", "/a/b c"),
        ("FILE:///a", "/a"),
        ("file://localhost/a", "/a"),
        ("hdfs:/user/a/", "hdfs:///user/a"),
        ("s3://bucket/a/?region=x", "s3://bucket/a?region=x"),
        ("/a/dbfs:/b", "/a/dbfs:/b"),
    ],
)
def test_make_absolute_normalizes_uris(uri, expected):
    assert paths.make_absolute(uri) == expected


def test_failed_write_keeps_previous_file(root):
    create_files(root, ["a"], b"old")
    with (
        pytest.raises(OSError, match="link is down"),
        paths.open_atomic_writer(f"{root}/a") as stream,
    ):
        stream.write(b"ne")
        raise OSError("the link is down")
    assert paths.read_bytes(f"{root}/a") == b"old"
    assert list(paths.list_files(root)) == ["a"]
