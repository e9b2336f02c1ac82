"""Kill processes during a job, which must still give the tables of an uninterrupted run."""

import os
import signal
import subprocess
import threading

import psutil
import pytest

import lexweave
from lexweave import graphlib
from lexweave.engine import checkpoints
from lexweave.engine.driver import Engine
from lexweave.graphlib import step
from tests.spark.namespaces import start_standalone_cluster
from tests.spark.programs import (
    assert_all_slots_become_free,
    get_process_id,
    increment_counter,
    kill_processes,
    wait_for,
)
from tests.support import (
    assert_same_tables,
    create_submit_command,
    generate_skewed_edges,
    get_spark_environment,
    wait_until,
)

pytestmark = pytest.mark.spark
EPOCHS = 60


def kill_worker(worker_name, process_type):
    """A worker is named for its Python daemon, whose parent is the executor."""
    daemon = psutil.Process(int(worker_name.rpartition(":")[2]))
    kill_processes(daemon.children() if process_type == "worker" else [daemon.parent()])


def schedule_kill(monkeypatch, plan_count, process_type):
    run = Engine.run

    def run_and_kill(engine, *steps):
        if engine.plan_count == plan_count and not engine.runtime.is_local:
            threading.Timer(0.002, kill_worker, (engine.workers[-1], process_type)).start()
        return run(engine, *steps)

    monkeypatch.setattr(Engine, "run", run_and_kill)


@pytest.fixture(scope="module")
def expected_model(news):
    return lexweave.embed(news, epochs=EPOCHS, quiet=True)


@pytest.mark.parametrize(
    ("process_type", "has_checkpoints"), [("worker", True), ("executor", True), ("worker", False)]
)
def test_resident_job_recovers_from_killed_process(
    get_runtime_options, news, expected_model, monkeypatch, tmp_path, process_type, has_checkpoints
):
    monkeypatch.setattr(checkpoints, "MAX_OVERHEAD", 0.3)
    schedule_kill(monkeypatch, 40, process_type)
    directory = tmp_path / "checkpoint_directory" if has_checkpoints else None
    result = lexweave.embed(
        news, epochs=EPOCHS, checkpoint=directory, **get_runtime_options("resident")
    )
    assert result.manifest["engine"]["restarts"] >= 1
    assert_same_tables(result, expected_model)


def test_duplicate_attempt_stays_idle_until_the_original_is_lost(spark, monkeypatch):
    from lexweave.engine.runtimes import resident

    start_tasks, actions = resident.start_tasks, []

    def start_tasks_twice(*arguments):
        # Spark speculates only on another host. A second job has the same partition index.
        actions.extend(start_tasks(*arguments) for _ in range(2))
        return actions[-1]

    monkeypatch.setattr(resident, "start_tasks", start_tasks_twice)
    with graphlib.connect(2, runtime="resident", workers=1, quiet=True) as engine:
        wait_for(lambda: len(engine.runtime._pool.arrival_order) == 2)
        assert engine.run(step(increment_counter)) == [1, 1]
        [original] = set(engine.run(step(get_process_id)))
        assert all(action.is_alive() for action in actions)
        os.kill(original, signal.SIGKILL)
        assert engine.run(step(increment_counter)) == [2, 2]
        assert engine.restart_count == 1
    assert_all_slots_become_free(spark)


def test_shuffle_job_recovers_and_its_checkpoint_resumes_embedded(
    get_runtime_options, monkeypatch, tmp_path
):
    options = {"algorithm": "pagerank", "edges": generate_skewed_edges(3000, 500), "iterations": 3}
    expected = lexweave.graph(**options)
    monkeypatch.setattr(checkpoints, "MAX_OVERHEAD", 0.5)
    schedule_kill(monkeypatch, 6, "executor")
    result = lexweave.graph(**options, checkpoint=tmp_path, **get_runtime_options("shuffle"))
    assert_same_tables(result, expected)
    resumed = lexweave.graph(**options, checkpoint=tmp_path)
    assert resumed.manifest["engine"]["plans_resumed"] > 0
    assert_same_tables(resumed, expected)


@pytest.fixture
def embed_job(news, tmp_path):
    checkpoint_directory = tmp_path / "checkpoint_directory"
    arguments = (
        news,
        "--epochs",
        EPOCHS,
        "--checkpoint",
        checkpoint_directory,
        "--out",
        tmp_path / "out",
    )
    return ("embed", *arguments), lambda: list(checkpoint_directory.glob("commit-*"))


def test_command_resumes_after_killed_driver(
    spark, embed_job, expected_model, run_command, tmp_path
):
    arguments, has_checkpoint = embed_job
    with subprocess.Popen(create_submit_command(*arguments), env=get_spark_environment()) as driver:
        wait_until(has_checkpoint, driver)
        driver_process = psutil.Process(driver.pid)
        kill_processes([driver_process, *driver_process.children(recursive=True)])
    assert not (tmp_path / "out").exists()
    assert "Resuming from" in run_command(*arguments, "--runtime", "resident")[2]
    assert_same_tables(lexweave.load(tmp_path / "out"), expected_model)


@pytest.mark.exhaustive
def test_job_recovers_from_lost_worker_across_network_namespaces(
    embed_job, expected_model, tmp_path
):
    arguments, has_checkpoint = embed_job
    with start_standalone_cluster(tmp_path / "cluster", delay_seconds=0.003) as cluster:
        command_line = create_submit_command(
            *arguments, master=cluster.url, settings=["spark.cores.max=2"]
        )
        with cluster.start_process(0, command_line) as driver:
            wait_until(has_checkpoint, driver)
            descendants = psutil.Process(cluster.workers[-1].pid).children(recursive=True)
            kill_processes([process for process in descendants if not process.children()])
            assert driver.wait(200) == 0
    result = lexweave.load(tmp_path / "out")
    assert (result.manifest["runtime"], result.manifest["engine"]["restarts"]) == ("resident", 1)
    assert_same_tables(result, expected_model)


@pytest.mark.exhaustive
def test_job_survives_speculation_and_decommissioning(tmp_path):
    settings = {
        "cores.max": 2,
        "speculation": "true",
        "speculation.task.duration.threshold": "100ms",
        "speculation.efficiency.enabled": "false",
        "decommission.enabled": "true",
        "executor.decommission.forceKillTimeout": "1s",
    }
    script = tmp_path / "job.py"
    script.write_text(
        "from pyspark.sql import SparkSession\n"
        "from tests.spark.test_faults import decommission_during_job\n"
        "decommission_during_job(SparkSession.builder.getOrCreate())\n"
    )
    with start_standalone_cluster(tmp_path / "cluster", delay_seconds=0) as cluster:
        settings = [f"spark.{name}={value}" for name, value in settings.items()]
        command_line = create_submit_command(script, master=cluster.url, settings=settings)
        with cluster.start_process(0, command_line) as driver:
            assert driver.wait(600) == 0


def decommission_during_job(spark):
    """Run on two hosts, where Spark starts a speculative duplicate of the only worker."""
    with graphlib.connect(2, runtime="resident", workers=1) as engine:
        wait_for(lambda: len(engine.runtime._pool.arrival_order) == 2)
        assert engine.run(step(increment_counter)) == [1, 1]
        [original] = set(engine.run(step(get_process_id)))
        executor = psutil.Process(original).parent().parent()
        executor.send_signal(signal.SIGPWR)
        wait_for(lambda: original not in engine.run(step(get_process_id)))
        assert engine.run(step(increment_counter)) == [2, 2]
    assert_all_slots_become_free(spark)
