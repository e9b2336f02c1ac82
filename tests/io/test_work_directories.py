"""A result without `out` exists while any process can read it, and no longer."""

import os
import pickle
import stat
import subprocess
import sys
import types

import pytest

import lexweave
from lexweave.io.work_directories import WorkDirectory

PROLOGUE = """
import multiprocessing, os, pickle, sys
import lexweave

def create_result(_=None):
    return lexweave.graph("components", [(1, 2), (3, 4)], quiet=True)

def count_rows(result):
    return len(result.table("vertices"))
"""


@pytest.fixture(autouse=True)
def hide_spark_session(monkeypatch):
    context_class = types.SimpleNamespace(_active_spark_context=None)
    monkeypatch.setitem(sys.modules, "pyspark", types.SimpleNamespace(SparkContext=context_class))
    return context_class


def create_result(scratch):
    return lexweave.graph("components", [(1, 2), (3, 4)], scratch=scratch, quiet=True)


def run_script(tmp_path, code):
    """Return the script's output, and what it leaves in its temporary directory."""
    directory = tmp_path / "tmp"
    directory.mkdir(exist_ok=True)
    output = subprocess.check_output(
        [sys.executable, "-W", "ignore", "-c", PROLOGUE + code],
        env=os.environ | {"TMPDIR": str(directory)},
        timeout=300,
    )
    return output, list(directory.glob(".lexweave-*"))


def test_result_survives_workers_and_forks(tmp_path):
    code = """
with multiprocessing.get_context("fork").Pool(1) as pool:
    [returned] = pool.map(create_result, [0])
print(count_rows(returned), flush=True)

result = create_result()
if not os.fork():
    sys.exit()
os.wait()
print(count_rows(result), flush=True)

reader, writer = os.pipe()
if not os.fork():
    os.read(reader, 1)
    print(count_rows(result), flush=True)
    os._exit(0)
del result
os.write(writer, b"x")
os.wait()

path = create_result().path
print(count_rows(lexweave.load(path)))
"""
    assert run_script(tmp_path, code) == (b"4\n" * 4, [])


def test_pickled_result_loads_after_process_exit(tmp_path):
    output, remaining = run_script(tmp_path, "pickle.dump(create_result(), sys.stdout.buffer)")
    assert remaining == []
    assert sorted(pickle.loads(output).table("vertices")["value"].to_pylist()) == [1, 1, 3, 3]


def test_directory_of_killed_process_is_removed_later(tmp_path):
    _, remaining = run_script(tmp_path, "result = create_result(); os._exit(0)")
    assert len(remaining) == 1
    WorkDirectory(str(tmp_path / "tmp")).remove()
    assert not remaining[0].exists()


def test_directories_are_private_and_hold_no_descriptor(tmp_path):
    descriptor_count = len(os.listdir("/dev/fd"))
    directories = [WorkDirectory(str(tmp_path)) for _ in range(300)]
    assert len(os.listdir("/dev/fd")) <= descriptor_count
    assert {stat.S_IMODE(os.stat(item.path).st_mode) for item in directories} == {0o700}
    del directories
    assert os.listdir(tmp_path) == []


def test_files_exist_while_any_result_refers_to_them(tmp_path):
    result = create_result(tmp_path)
    reopened = lexweave.load(result)
    del result
    assert len(reopened.table("vertices")) == 4
    del reopened
    assert os.listdir(tmp_path) == []


def test_files_exist_until_spark_application_stops(tmp_path, hide_spark_session):
    hide_spark_session._active_spark_context = object()
    path = os.fspath(create_result(tmp_path))
    WorkDirectory(str(tmp_path)).remove()
    assert os.path.isdir(path)
    hide_spark_session._active_spark_context = None
    WorkDirectory(str(tmp_path)).remove()
    assert os.listdir(tmp_path) == []
