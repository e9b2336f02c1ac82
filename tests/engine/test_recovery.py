"""Recovery from lost and added workers, on a runtime that replaces its workers at random."""

import tracemalloc

import numpy as np
import pytest

import lexweave
from lexweave import graphlib
from lexweave.engine import checkpoints, recovery
from lexweave.engine.runtimes.base import WorkersLostError
from lexweave.engine.runtimes.embedded import EmbeddedRuntime
from lexweave.graphlib import step, writes
from tests.support import assert_same_tables, generate_skewed_edges

pytest.importorskip("pyspark")


class UnreliableRuntime:
    """Loses its workers before the calls of `run` in `failing_calls`, and often offers others."""

    name = "unreliable"
    is_local = True

    def __init__(self, request, failing_calls, move_probability):
        self.call_count = self.move_count = 0
        self._request = request
        self._failing_calls = failing_calls
        self._move_probability = move_probability
        self._rng = np.random.default_rng(0)
        self._replace_workers()

    def _replace_workers(self):
        worker_count = int(self._rng.integers(1, 4))
        self._workers = EmbeddedRuntime(
            self._request.shard_count, self._request.seed, worker_count, 1
        )

    def run(self, plan):
        self.call_count += 1
        if self.call_count in self._failing_calls:
            self._replace_workers()
            raise WorkersLostError("lost a worker")
        return self._workers.run(plan)

    def estimate_forgone_seconds(self):
        return 1e9 * (self._rng.random() < self._move_probability)

    def release_workers(self):
        self.move_count += 1
        self._replace_workers()

    def close(self):
        self._workers.close()


@pytest.fixture
def use_unreliable_runtime(monkeypatch):
    def use_runtime(failing_calls, move_probability=0.0):
        runtimes = []

        def start_runtime(request, *_):
            runtimes.append(UnreliableRuntime(request, failing_calls, move_probability))
            return runtimes[-1]

        monkeypatch.setattr("lexweave.job.context.start_runtime", start_runtime)
        return runtimes

    return use_runtime


@pytest.mark.parametrize("has_checkpoints", [False, True])
@pytest.mark.parametrize("job", ["graph", "embed"])
def test_lost_and_added_workers_change_no_bit(
    use_unreliable_runtime, news, monkeypatch, tmp_path, job, has_checkpoints
):
    def run_job(**options):
        if job == "embed":
            return lexweave.embed(news, dim=16, epochs=1, quiet=True, **options)
        edges = generate_skewed_edges(3000, 500)
        return lexweave.graph("pagerank", edges, iterations=20, quiet=True, **options)

    expected = run_job()
    monkeypatch.setattr(checkpoints, "MAX_OVERHEAD", 0.5)
    runtimes = use_unreliable_runtime({2, 9, 11, 30}, move_probability=0.3)
    result = run_job(checkpoint=tmp_path if has_checkpoints else None)
    assert result.manifest["engine"]["restarts"] == 4
    assert runtimes[0].move_count > 1
    assert_same_tables(result, expected)


@writes("total")
def add_values(shard, values):
    shard["total"] = values.sum() + (shard["total"] if "total" in shard else 0)
    return shard["total"]


def test_driver_memory_does_not_grow_with_the_plans(use_unreliable_runtime):
    use_unreliable_runtime({100})
    values = np.ones(1 << 17)
    with graphlib.connect(1, quiet=True) as engine:
        engine.run(step(add_values, values))
        tracemalloc.start()
        try:
            for _ in range(99):
                totals = engine.run(step(add_values, values))
            peak_bytes = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert totals == [100 * len(values)]
    assert peak_bytes < 20 * values.nbytes


def test_long_job_repeats_only_the_plans_since_its_snapshot(
    use_unreliable_runtime, monkeypatch, tmp_path
):
    monkeypatch.setattr(recovery, "MIN_SNAPSHOT_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(checkpoints, "MAX_OVERHEAD", 1e9)
    runtimes = use_unreliable_runtime({40})
    with graphlib.connect(2, quiet=True, scratch=tmp_path) as engine:
        for _ in range(20):
            totals = engine.run(step(add_values, np.ones(1)))
        assert len(list(tmp_path.glob("*/snapshot/*"))) == 2
    assert (totals, engine.restart_count) == ([20, 20], 1)
    # Each plan and its snapshot, then the failure and one load.
    assert runtimes[0].call_count == 42
