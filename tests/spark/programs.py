"""Steps and helpers that the tests of the Spark runtimes share. Executors import this module."""

import contextlib
import os
import socket
import time
from pathlib import Path

import numpy as np
import psutil

from lexweave.graphlib import step, writes


@writes("counter")
def increment_counter(shard):
    if "counter" not in shard:
        shard["counter"] = np.zeros(1)
    shard["counter"][0] += 1
    return int(shard["counter"][0])


def get_process_id(shard):
    return os.getpid()


def run_until_released(shard, directory):
    """Create `started-PID` in `directory`, and run until the file `released` exists there."""
    Path(directory, f"started-{os.getpid()}").touch()
    while not Path(directory, "released").exists():
        shard.record_progress()
        time.sleep(0.01)


def list_started_processes(directory):
    return [int(path.name.partition("-")[2]) for path in Path(directory).glob("started-*")]


def run_blocking_program(directory, options, job):
    """A command that counts to 2 on each shard, and blocks in between."""
    engine = job.start_engine(2)
    Path(directory, "driver").write_text(str(os.getpid()))
    engine.run(step(increment_counter))
    job.progress.warn("counted once")
    with job.time_stage("blocking"):
        engine.run(step(run_until_released, str(directory)))
    job.details["counters"] = engine.run(step(increment_counter))


def wait_for(condition, timeout_seconds=180):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def kill_processes(processes):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def assert_all_slots_become_free(spark):
    """A barrier job starts only when both slots are free."""
    assert spark.sparkContext.parallelize([1, 2], 2).barrier().mapPartitions(list).collect() == [
        1,
        2,
    ]


@contextlib.contextmanager
def override_setting(session, name, value):
    previous_value = session.conf.get(name, None)
    session.conf.set(name, value)
    try:
        yield
    finally:
        session.conf.unset(name)
        if previous_value is not None:
            session.conf.set(name, previous_value)


@contextlib.contextmanager
def reserve_closed_port():
    """Yield a loopback port that refuses connections."""
    with socket.socket() as reservation:
        reservation.bind(("127.0.0.1", 0))
        yield reservation.getsockname()[1]
