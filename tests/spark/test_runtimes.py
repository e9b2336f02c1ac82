"""The choice of a runtime and of its workers, and how a job shares a Spark session."""

import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import lexweave
from lexweave import InputError, LexweaveError, graphlib
from lexweave.engine.runtimes.base import JobCancelledError
from lexweave.graphlib import step
from lexweave.job.context import open_transient_job
from lexweave.job.options import EngineOptions
from tests.spark.programs import (
    assert_all_slots_become_free,
    get_process_id,
    increment_counter,
    list_started_processes,
    override_setting,
    reserve_closed_port,
    run_until_released,
    wait_for,
)
from tests.support import assert_same_tables, create_submit_command, run_process

pytestmark = pytest.mark.spark


def count_workers(engine):
    return len(set(engine.run(step(get_process_id))))


def test_more_workers_than_slots_use_the_slots(spark):
    with graphlib.connect(runtime="resident", workers=3) as engine:
        assert count_workers(engine) == 2


def test_workers_option_leaves_other_slots_free(spark):
    with graphlib.connect(runtime="resident", workers=1) as engine:
        assert spark.sparkContext.parallelize([1, 2], 2).sum() == 3
        assert count_workers(engine) == 1


def test_job_starts_on_free_slot_and_moves_to_slot_that_becomes_free(spark):
    with override_setting(spark, "spark.lexweave.slotWait", "0"), ThreadPoolExecutor(1) as executor:
        other_job = graphlib.connect(runtime="resident", workers=1)
        executor.submit(other_job.__enter__).result()
        with graphlib.connect(runtime="resident") as engine:
            assert engine.run(step(increment_counter)) == [1] * 4
            assert count_workers(engine) == 1
            executor.submit(other_job.__exit__, None, None, None).result()
            wait_for(lambda: count_workers(engine) == 2)
            assert engine.run(step(increment_counter)) == [2] * 4
            assert engine.restart_count == 0


def test_two_jobs_in_one_session_both_finish(spark):
    start_barrier = threading.Barrier(2)

    def run_components(edges):
        start_barrier.wait()
        return graphlib.components(edges, runtime="resident")["value"].to_pylist()

    with (
        override_setting(spark, "spark.lexweave.slotWait", "0.2"),
        ThreadPoolExecutor() as executor,
    ):
        labels = list(executor.map(run_components, [[(1, 2), (2, 3)], [(5, 4)]]))
    assert labels == [[1, 1, 1], [4, 4]]
    assert_all_slots_become_free(spark)


def get_task_properties(shard):
    from pyspark import TaskContext

    names = ("spark.jobGroup.id", "spark.scheduler.pool", "spark.job.tags", "spark.job.description")
    return list(map(TaskContext.get().getLocalProperty, names))


@pytest.mark.parametrize(
    ("runtime", "method"),
    [
        ("resident", "group"),
        pytest.param("resident", "tag", marks=pytest.mark.exhaustive),
        ("resident", "session tag"),
        pytest.param("resident", "all", marks=pytest.mark.exhaustive),
        pytest.param("shuffle", "group", marks=pytest.mark.exhaustive),
    ],
)
def test_job_inherits_properties_and_is_cancelled_without_retry(
    spark, tmp_path, caplog, runtime, method
):
    context = spark.sparkContext
    if method == "session tag" and spark.version < "4":
        pytest.skip("classic sessions have tags since Spark 4")
    job_tags = []

    def run_job():
        context.setJobGroup("nightly", "report")
        context.setLocalProperty("spark.scheduler.pool", "batch")
        context.addJobTag("team")
        if method == "session tag":
            spark.addTag("notebook")
        with graphlib.connect(2, runtime=runtime) as engine:
            group, pool, tags, description = engine.run(step(get_task_properties))[0]
            assert (group, pool) == ("nightly", "batch")
            assert description.startswith("lexweave program")
            job_tags.extend(tags.split(","))
            assert "team" in job_tags
            engine.run(step(run_until_released, str(tmp_path)))

    with ThreadPoolExecutor(1) as executor:
        job = executor.submit(run_job)
        wait_for(lambda: job.done() or len(list_started_processes(tmp_path)) == 2)
        if method == "group":
            context.cancelJobGroup("nightly")
        elif method == "all":
            context.cancelAllJobs()
        else:
            # `interruptTag` cancels a job tag that ends with the session tag.
            suffix = "team" if method == "tag" else "notebook"
            [tag] = [tag for tag in job_tags if tag.endswith(suffix)]
            context.cancelJobsWithTag(tag)
        with pytest.raises(JobCancelledError, match="cancelled through Spark"):
            job.result()
    assert "Restarting" not in caplog.text
    assert_all_slots_become_free(spark)


def test_ui_lists_name_and_phase_of_job(spark):
    def list_descriptions():
        jobs = spark.sparkContext._jsc.sc().statusStore().jobsList(None)
        return {jobs.apply(i).description().toString() for i in range(min(5, jobs.size()))}

    with open_transient_job("embed", EngineOptions(runtime="resident")) as job:
        job.start_engine(2)
        with job.time_stage("train"):
            expected = {"Some(lexweave embed)", "Some(lexweave embed: train)"}
            wait_for(lambda: expected <= list_descriptions())
    assert spark.sparkContext.getLocalProperty("spark.job.description") is None


def test_paths_run_on_the_active_session_if_executors_can_read_them(spark, write_file, caplog):
    def get_runtime(edges, **options):
        return lexweave.graph("components", edges, quiet=True, **options).manifest["runtime"]

    path = write_file("e.txt", "1 2\n")
    with override_setting(spark, "spark.lexweave.useActiveSession", "true"):
        assert get_runtime(path) == "resident"
        assert get_runtime(path, runtime="embedded") == get_runtime([(1, 2)]) == "embedded"
        with graphlib.connect(runtime="resident"):
            assert get_runtime(path) == "embedded"  # The enclosing job holds all slots.
        with path.open() as file:
            # Only this process has the descriptor, so only it can see the path.
            descriptor = os.dup2(file.fileno(), 987)
        try:
            assert get_runtime(f"/proc/self/fd/{descriptor}") == "embedded"
        finally:
            os.close(descriptor)
    assert "Running without the active Spark session" in caplog.text


@pytest.mark.parametrize("target", ["the driver", "each other"])
def test_unreachable_workers_fall_back_on_shuffle_with_warning(spark, monkeypatch, caplog, target):
    from lexweave.engine.runtimes import resident

    create_pool, create_assignment = resident.WorkerPool, resident.Assignment

    def create_unreachable_pool(*arguments):
        pool = create_pool(*arguments)
        pool.endpoint = pool.endpoint._replace(port=closed_port)
        return pool

    def create_unreachable_assignment(*fields):
        assignment = create_assignment(*fields)
        endpoints = [endpoint._replace(port=closed_port) for endpoint in assignment.endpoints]
        return assignment._replace(endpoints=endpoints)

    if target == "the driver":
        monkeypatch.setattr(resident, "WorkerPool", create_unreachable_pool)
    else:
        monkeypatch.setattr(resident, "Assignment", create_unreachable_assignment)
    message = f"the workers cannot connect to {target}"
    with reserve_closed_port() as closed_port:
        with graphlib.connect(2, master=spark.sparkContext.master, quiet=True) as engine:
            assert engine.runtime.name == "shuffle"
        assert re.search(rf"slower shuffle runtime: {message} \(\S+:{closed_port}", caplog.text)
        with pytest.raises(LexweaveError, match=message), graphlib.connect(2, runtime="resident"):
            pass


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "settings",
    [
        ["dynamicAllocation.enabled=true", "dynamicAllocation.shuffleTracking.enabled=true"],
        ["task.cpus=0.5"],
    ],
    ids=["dynamic allocation from no executor", "half a core for each task"],
)
def test_cluster_settings_keep_the_resident_runtime(news, tmp_path, settings):
    import pyspark

    if "task.cpus=0.5" in settings and pyspark.__version__ < "4.3":
        pytest.skip("fractional CPUs need Spark 4.3")
    settings = [f"spark.{setting}" for setting in [*settings, "lexweave.slotWait=300"]]
    worker_count = 4 if "spark.task.cpus=0.5" in settings else 2
    arguments = (news, "--workers", worker_count, "--out", tmp_path / "out")
    run_process(create_submit_command("embed", *arguments, settings=settings))
    result = lexweave.load(tmp_path / "out")
    assert result.manifest["runtime"] == "resident"
    assert len({shard["worker"] for shard in result.manifest["shard_stats"]}) == 2
    assert_same_tables(result, lexweave.embed(news))


@pytest.mark.parametrize("runtime", ["resident", "shuffle"])
def test_failed_job_reports_short_error_and_releases_resources(
    get_runtime_options, spark, write_file, tmp_path, runtime
):
    edges = write_file("e.txt", "1 2\n" * 900 + "3\n")
    cached_rdd_ids = set(spark.sparkContext._jsc.getPersistentRDDs())
    with pytest.raises(InputError) as error_info:
        lexweave.graph("components", edges, out=tmp_path / "out", **get_runtime_options(runtime))
    assert (
        str(error_info.value)
        == f"{edges}:901: expected 2 columns separated by spaces, found 1 in '3'."
    )
    assert list(tmp_path.iterdir()) == [edges]
    assert set(spark.sparkContext._jsc.getPersistentRDDs()) <= cached_rdd_ids
    assert_all_slots_become_free(spark)


def test_embed_gives_the_same_bits_on_shuffle(get_runtime_options, news, monkeypatch):
    monkeypatch.setattr("lexweave.embeddings.skipgram.config._MIN_ROUNDS", 2)
    options = {"dim": 16, "epochs": 1, "shards": 16}
    shuffled = lexweave.embed(news, **options, **get_runtime_options("shuffle"))
    assert_same_tables(shuffled, lexweave.embed(news, **options))


def test_retried_shuffle_task_is_applied_once(spark, monkeypatch):
    from lexweave.engine.runtimes import shuffle

    def run_stage_twice(config, partition):
        from lexweave.engine.runtimes.shuffle import _run_partition

        records = list(partition)
        list(_run_partition(config, records))
        return _run_partition(config, records)

    monkeypatch.setattr(shuffle, "_run_partition", run_stage_twice)
    with graphlib.connect(4, runtime="shuffle") as engine:
        assert engine.run(step(increment_counter), step(increment_counter)) == [2] * 4
        assert engine.run(step(increment_counter)) == [3] * 4


@pytest.mark.exhaustive
def test_shuffle_runtime_deletes_obsolete_files(spark, tmp_path):
    with graphlib.connect(2, runtime="shuffle", scratch=tmp_path) as engine:
        for plan_count in range(1, 201):
            assert engine.run(step(increment_counter)) == [plan_count] * 2
        assert len(list(tmp_path.glob("*/shards/*"))) == 2
