"""Run Spark actions on behalf of a caller, on a classic or a Spark Connect session."""

import contextlib
import functools
import re
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa

from lexweave.engine.runtimes.sessions import is_connect_session
from lexweave.engine.runtimes.spark import freeze_long_lived_objects

_DESCRIPTION_KEY = "spark.job.description"
_STOP_TIMEOUT_SECONDS = 10
#: A shorter phase is not listed, since its entry costs Spark's driver about 20 ms.
_MIN_PHASE_SECONDS = 0.2


class SparkAction(threading.Thread):
    """Calls `action` in a thread that has the caller's job group, tags and scheduler pool.

    A tag of its own lets `stop` cancel this action and none of the caller's other jobs.
    """

    def __init__(self, session: Any, description: str, action: Callable[[], list[Any]]) -> None:
        super().__init__(name=description, daemon=True)
        #: What `action` returned or raised, once the thread has ended.
        self.results: list[Any] = []
        self.error: Exception | None = None
        self._session = session
        self._action = action
        self._tag = f"{description.replace(' ', '-')}-{uuid.uuid4().hex[:12]}"
        self._is_connect = is_connect_session(session)
        if self._is_connect:
            self._inherited_tags = list(session.getTags())
        else:
            self._inherited_tags = _list_session_job_tags(session)
            self._properties = session.sparkContext._jsc.sc().getLocalProperties().clone()
        self.start()

    def run(self) -> None:
        try:
            self._label_thread()
            self.results = self._action()
        except Exception as error:
            self.error = error

    def _label_thread(self) -> None:
        tags = [*self._inherited_tags, self._tag]
        if self._is_connect:
            for tag in tags:
                self._session.addTag(tag)
            return
        context = self._session.sparkContext
        context._jsc.sc().setLocalProperties(self._properties)
        for tag in tags:
            context.addJobTag(tag)
        caller_description = context.getLocalProperty(_DESCRIPTION_KEY)
        suffix = f" ({caller_description})" if caller_description else ""
        context.setJobDescription(self.name + suffix)

    def stop(self, grace_seconds: float = 0) -> None:
        """Cancel the action unless it ends within `grace_seconds`, and wait for it to end."""
        self.join(grace_seconds)
        deadline = time.monotonic() + _STOP_TIMEOUT_SECONDS
        # A cancellation that precedes the submission has no effect, so it is repeated.
        while self.is_alive() and time.monotonic() < deadline:
            with contextlib.suppress(Exception):  # Ctrl-C stops the JVM too.
                if self._is_connect:
                    self._session.interruptTag(self._tag)
                else:
                    self._session.sparkContext.cancelJobsWithTag(self._tag)
            self.join(0.5)


def _list_session_job_tags(session: Any) -> list[str]:
    """Return the tags by which `interruptAll` and `interruptTag` of Spark 4 find a session's jobs.

    Spark adds them only to the jobs of SQL queries.
    """
    from py4j.protocol import Py4JError

    tags = []
    with contextlib.suppress(Py4JError):
        tags.append(session._jsparkSession.sessionJobTag())
        tags += session._jsparkSession.managedJobTags().get().values().mkString(",").split(",")
    return list(filter(None, tags))


class PhaseReporter:
    """Lists each phase of a job in Spark's UI, as a job or query that has no task.

    The description of a running Spark job cannot change, and resident workers are one job.
    """

    def __init__(self, session: Any, job_description: str) -> None:
        self._session = session
        self._job_description = job_description
        self._timer: threading.Timer | None = None

    def enter_phase(self, phase: str) -> None:
        self.close()
        self._timer = threading.Timer(_MIN_PHASE_SECONDS, self._report_phase, [phase])
        self._timer.daemon = True
        self._timer.start()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _report_phase(self, phase: str) -> None:
        description = f"{self._job_description}: {phase}"
        # The failure of a stopped session is reported by the workers' job.
        with contextlib.suppress(Exception):
            if is_connect_session(self._session):
                # The phase was read from the scratch directory, so it must not alter the query.
                literal = re.sub(r"[^\w :-]", "", description)
                self._session.sql(f"VALUES ('{literal}')").collect()
            else:
                context = self._session.sparkContext
                context.setJobDescription(description)
                context._jsc.emptyRDD().count()


def start_tasks(
    session: Any, description: str, function: Callable[[], bytes], task_count: int
) -> SparkAction:
    """Call `function` in each of `task_count` ordinary tasks. The results are what they return."""

    def collect_from_rdd() -> list[bytes]:
        tasks = session.sparkContext.parallelize([], task_count)
        return tasks.mapPartitions(functools.partial(_call_in_partition, function)).collect()

    def call_in_batches(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        yield pa.record_batch([pa.array(_call_in_partition(function, batches))], ["result"])

    def collect_from_frame() -> list[bytes]:
        # Spark's UI shows the function's name in the query plan.
        call_in_batches.__name__ = description.replace(" ", "_")
        tasks = session.range(0, task_count, 1, task_count)
        return [
            bytes(row[0]) for row in tasks.mapInArrow(call_in_batches, "result binary").collect()
        ]

    action = collect_from_frame if is_connect_session(session) else collect_from_rdd
    return SparkAction(session, description, action)


def _call_in_partition(function: Callable[[], bytes], partition: Iterable[Any]) -> list[bytes]:
    # Spark reuses a Python worker, with its compiled kernels, only if it has read all its input.
    for _ in partition:
        pass
    result = function()
    freeze_long_lived_objects()
    return [result]
