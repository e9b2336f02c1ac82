"""Jobs through a real Spark Connect server, whose executors are allocated dynamically."""

import functools
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

import lexweave
from lexweave import InputError, graphlib
from lexweave.engine.runtimes.base import JobCancelledError
from lexweave.graphlib import step
from lexweave.job.context import open_transient_job
from lexweave.job.options import EngineOptions
from tests.spark.isolated_client import start_isolated_client
from tests.spark.programs import (
    increment_counter,
    list_started_processes,
    override_setting,
    run_blocking_program,
    wait_for,
)
from tests.spark.test_submit import CASES
from tests.support import assert_same_tables, wait_until

pytestmark = pytest.mark.spark


def run_blocking_job(directory):
    with open_transient_job("test", EngineOptions(runtime="resident")) as job:
        job.run(functools.partial(run_blocking_program, directory))
        return job.commit()


def wait_until_no_task_runs(server):
    wait_for(
        lambda: all(
            job["status"] != "RUNNING" and not job["numActiveTasks"] for job in server.list_jobs()
        )
    )


def run_client_jobs(spark, news_path, directory):
    """Run in a process that cannot reach the executors. It is killed during the last job."""
    os.chdir(directory)
    frame = spark.read.text(news_path).withColumnRenamed("value", "text")
    lexweave.embed(frame, out="from_frame", dim=16, epochs=1)
    lexweave.embed(news_path, out="from_path", dim=16, epochs=1)
    spark.conf.set("spark.lexweave.clientTimeout", "1.5")
    run_blocking_job(directory)


def test_isolated_client_gets_embedded_bits_and_its_death_stops_the_tasks(
    connect_server, connect_client, news, tmp_path
):
    arguments = (connect_client.session_id, run_client_jobs, news, tmp_path)
    with (
        override_setting(connect_client, "spark.lexweave.useActiveSession", "true"),
        override_setting(connect_client, "spark.lexweave.clientTimeout", "300"),
        start_isolated_client(connect_server, *arguments) as client,
    ):
        wait_until(lambda: len(list_started_processes(tmp_path)) == 2, client, 600)
    wait_until_no_task_runs(connect_server)
    texts = pa.table({"text": news.read_text().splitlines()})
    for name, corpus in (("from_frame", texts), ("from_path", news)):
        result = lexweave.load(tmp_path / name)
        assert result.manifest["runtime"] == "resident"
        assert len({shard["worker"] for shard in result.manifest["shard_stats"]}) == 2
        expected = lexweave.embed(corpus, dim=16, epochs=1, shards=result.manifest["shards"])
        assert_same_tables(result, expected)


def test_error_in_driver_task_is_short_and_names_parameters(connect_spark, write_file, tmp_path):
    edges = write_file("e.txt", "1 2\n" * 900 + "3\n4\n")
    with pytest.raises(InputError, match=r"^\S+e.txt:902: expected 2 .* max_bad_records=1\.$"):
        lexweave.graph(
            "components", edges, out=tmp_path / "out", max_bad_records=1, runtime="resident"
        )
    assert list(tmp_path.iterdir()) == [edges]


def test_interrupted_tag_cancels_job_that_showed_its_progress(
    connect_server, connect_spark, tmp_path, caplog
):
    def run_tagged_job():
        connect_spark.addTag("notebook")
        run_blocking_job(tmp_path)

    with ThreadPoolExecutor(1) as executor:
        job = executor.submit(run_tagged_job)
        wait_for(lambda: job.done() or "counted once" in caplog.text)
        connect_spark.interruptTag("notebook")
        with pytest.raises(JobCancelledError):
            job.result()
    assert "Restarting" not in caplog.text
    wait_until_no_task_runs(connect_server)


@pytest.mark.parametrize("role", ["driver", pytest.param("worker", marks=pytest.mark.exhaustive)])
def test_job_recovers_from_killed_task(connect_server, connect_spark, tmp_path, caplog, role):
    with ThreadPoolExecutor(1) as executor:
        job = executor.submit(run_blocking_job, tmp_path)
        wait_for(lambda: job.done() or len(list_started_processes(tmp_path)) == 2)
        driver = int((tmp_path / "driver").read_text())
        [worker] = set(list_started_processes(tmp_path)) - {driver}
        os.kill(driver if role == "driver" else worker, signal.SIGKILL)
        (tmp_path / "released").touch()
        assert job.result()["counters"] == [2, 2]
    assert f"Restarting the {'job' if role == 'driver' else 'workers'}" in caplog.text
    wait_until_no_task_runs(connect_server)


@pytest.mark.exhaustive
def test_finished_job_does_not_wait_for_its_queued_task(
    connect_server, connect_spark, monkeypatch, tmp_path
):
    from lexweave.engine.runtimes import remote_driver

    def run_task_or_hang(launch):
        from pyspark import TaskContext

        from lexweave.engine.runtimes.remote_driver import _run_task

        # To the client, a task that never ends looks like one that never gets a slot.
        return time.sleep(600) if TaskContext.get().partitionId() else _run_task(launch)

    monkeypatch.setattr(remote_driver, "_run_task", run_task_or_hang)
    (tmp_path / "released").touch()
    with override_setting(connect_spark, "spark.lexweave.slotWait", "0"):
        assert run_blocking_job(tmp_path)["counters"] == [2, 2]
    wait_until_no_task_runs(connect_server)


def test_program_in_client_uses_shuffle_with_warning(connect_server, connect_spark, caplog):
    with graphlib.connect(2, master=connect_server.url) as engine:
        assert engine.run(step(increment_counter), step(increment_counter)) == [2, 2]
    assert "Using the slower shuffle runtime" in caplog.text


@pytest.mark.exhaustive
@pytest.mark.parametrize("job", CASES)
def test_every_job_matches_embedded_result(
    job, connect_server, connect_spark, request, run_command, tmp_path
):
    arguments = [*job.split(), *CASES[job](request.getfixturevalue)]
    for name, options in (("embedded", []), ("connect", ["--master", connect_server.url])):
        status, _, message = run_command(*arguments, *options, "--out", tmp_path / name)
        assert status == 0, message
    result = lexweave.load(tmp_path / "connect")
    assert result.manifest["runtime"] == "resident"
    assert_same_tables(result, lexweave.load(tmp_path / "embedded"))
