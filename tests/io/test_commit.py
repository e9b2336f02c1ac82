"""Publishing a result: the order of writes, and what a failure leaves behind."""

import os
import resource
import signal
import stat
import subprocess
import uuid

import pytest

import lexweave
from lexweave import LexweaveError
from lexweave.graphlib import job_output
from lexweave.io import paths, results
from tests.support import LEXWEAVE, wait_until

EDGES = [(1, 2), (3, 4), (4, 5)]


def write_components(output_directory, edges=EDGES, **options):
    return lexweave.graph(
        "components", edges, out=output_directory, shards=2, quiet=True, **options
    )


@pytest.fixture
def store_path():
    return f"mock:///{uuid.uuid4().hex}/result"


def read_directory_tree(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


def test_store_receives_parts_then_manifest_then_success(store_path, monkeypatch):
    write_components(store_path)
    copy = paths.copy
    published = []

    def record_copy(source, target):
        if target.startswith(f"{store_path}/"):
            visible = set(paths.list_files(store_path)) - {"_committing.json"}
            assert visible == set(published)
            published.append(target.removeprefix(f"{store_path}/"))
        copy(source, target)

    monkeypatch.setattr(paths, "copy", record_copy)
    assert len(write_components(store_path, overwrite=True).table("vertices")) == 5
    assert published == [
        "vertices.parquet/part-00000-00000.parquet",
        "vertices.parquet/part-00001-00000.parquet",
        "manifest.json",
        "vertices.parquet/_SUCCESS",
        "_SUCCESS",
    ]


@pytest.mark.parametrize("failing_name", ["part-00001-00000.parquet", "manifest.json", "_SUCCESS"])
def test_failed_publication_restores_previous_result(store_path, monkeypatch, failing_name):
    expected = write_components(store_path).table("vertices")
    names, copy = list(paths.list_files(paths.get_parent(store_path))), paths.copy

    def fail_copy(source, target):
        if ".lexweave-" in source and source.endswith(failing_name):
            raise OSError("the link is down")
        copy(source, target)

    monkeypatch.setattr(paths, "copy", fail_copy)
    with pytest.raises(OSError, match="link is down"):
        write_components(store_path, [(8, 9)], overwrite=True)
    assert lexweave.load(store_path).table("vertices") == expected
    assert list(paths.list_files(paths.get_parent(store_path))) == names


def test_object_above_copy_limit_is_streamed(store_path, monkeypatch):
    monkeypatch.setattr(paths, "MAX_COPY_BYTES", 10)
    assert len(write_components(store_path).table("vertices")) == 5


def test_lost_part_fails_the_job(store_path, monkeypatch):
    def write_and_lose_part(directory, shard_index, columns):
        results.write_part(directory, shard_index, columns)
        paths.remove(paths.join(directory, "part-00001-00000.parquet"))

    monkeypatch.setattr(job_output, "write_part", write_and_lose_part)
    with pytest.raises(LexweaveError, match=r"part-00001-00000\.parquet, which now is missing"):
        write_components(store_path)
    assert not paths.list_files(paths.get_parent(store_path))


def test_new_result_is_synced_before_previous_one_is_deleted(tmp_path, monkeypatch):
    output_directory = tmp_path / "out"
    synced_inodes = set()
    remove = paths.remove
    write_components(output_directory)
    unsynced = []

    def check_and_remove(path):
        if ".replaced-" in path:
            entries = [tmp_path, output_directory, *output_directory.rglob("*")]
            unsynced.append(
                [entry for entry in entries if entry.stat().st_ino not in synced_inodes]
            )
        remove(path)

    monkeypatch.setattr(os, "fsync", lambda fd: synced_inodes.add(os.fstat(fd).st_ino))
    monkeypatch.setattr(paths, "remove", check_and_remove)
    write_components(output_directory, overwrite=True)
    assert unsynced == [[]]


def test_published_result_follows_umask(tmp_path):
    previous_umask = os.umask(0o027)
    try:
        write_components(tmp_path / "new" / "out")
    finally:
        os.umask(previous_umask)
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in tmp_path.rglob("*")}
    assert modes == {(True, 0o750), (False, 0o640)}


def test_existing_result_is_replaced_only_with_overwrite(
    news, previous_result, run_failing_command, run_command
):
    assert "already exists" in run_failing_command("embed", news, "--out", previous_result)
    assert run_command("embed", news, "--dim", 3, "--out", previous_result, "--overwrite")[0] == 0
    assert lexweave.load(previous_result).words.vector_size == 3
    assert list(previous_result.parent.iterdir()) == [previous_result]


def test_overwrite_refuses_directory_with_foreign_files(news, previous_result, run_failing_command):
    (previous_result / "notes.txt").write_text("mine")
    expected = read_directory_tree(previous_result.parent)
    for out in (previous_result, previous_result.parent, previous_result / "notes.txt"):
        assert "--overwrite" in run_failing_command("embed", news, "--out", out, "--overwrite")
    assert read_directory_tree(previous_result.parent) == expected


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_interrupted_job_keeps_previous_result(news, previous_result, signal_number):
    expected = read_directory_tree(previous_result.parent)
    arguments = [
        *LEXWEAVE,
        "embed",
        news,
        "--epochs",
        "100000",
        "--out",
        previous_result,
        "--overwrite",
    ]

    def restore_default_sigint():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    settings = {"stderr": subprocess.PIPE, "text": True, "preexec_fn": restore_default_sigint}
    with subprocess.Popen(arguments, **settings) as process:
        wait_until(lambda: process.stderr.readline().startswith("epoch 2"), process)
        process.send_signal(signal_number)
        assert process.stderr.read().splitlines()[-1] == "lexweave embed: interrupted."
    assert process.returncode == 130
    assert read_directory_tree(previous_result.parent) == expected


@pytest.mark.parametrize("max_file_bytes", [10_000, 100_000])
def test_write_error_keeps_previous_result(news, previous_result, max_file_bytes):
    expected = read_directory_tree(previous_result.parent)
    process = subprocess.run(
        [*LEXWEAVE, "embed", news, "--out", previous_result, "--overwrite", "--quiet"],
        preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_FSIZE, (max_file_bytes, max_file_bytes)
        ),
        capture_output=True,
        text=True,
    )
    assert process.returncode == 1
    [message] = process.stderr.splitlines()
    assert str(previous_result.parent) in message and "File too large" in message
    assert read_directory_tree(previous_result.parent) == expected
