"""Move a job from a Spark Connect client to a Spark task, which then drives its workers."""

import contextlib
import functools
import io
import os
import pickle
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

from pyspark import cloudpickle

from lexweave.engine.progress import Progress
from lexweave.engine.runtimes.base import Runtime, RuntimeRequest
from lexweave.engine.runtimes.remote_driver import run_driver_in_task
from lexweave.engine.runtimes.sessions import (
    DetachedFrame,
    DetachedGraphFrame,
    is_graph_frame,
    is_spark_frame,
)
from lexweave.engine.runtimes.slots import WorkerDemand
from lexweave.engine.storage import Broadcast
from lexweave.io.paths import InputFile
from lexweave.job.context import Job, Program, ProgramOutcome
from lexweave.job.input_registry import InputRegistry
from lexweave.job.options import EngineOptions


class Handover(NamedTuple):
    """The state of a job at `start_engine`, from which a Spark task runs its program."""

    name: str
    program: Program
    options: EngineOptions
    output_directory: str
    scratch_directory: str
    staging_directory: str
    working_directory: str
    shared_directories: list[str]
    input_files: list[InputFile]
    checkpoint_identity: dict[str, Any] | None
    #: What each call of `load_once` returned.
    loaded_values: list[Any]


def run_job_in_task(
    session: Any,
    handover: Handover,
    request: RuntimeRequest,
    demand: WorkerDemand,
    progress: Progress,
) -> ProgramOutcome:
    """Run `handover.program` in a task, and leave its tables in the staging directory."""
    stream = io.BytesIO()
    _TaskPickler(stream, handover.options).dump(handover)
    # In a file, since a network or a table in memory may exceed the size limit of a query.
    shared = Broadcast(stream.getvalue(), handover.scratch_directory)
    program = functools.partial(_TaskJob.run_handover, shared)
    return run_driver_in_task(session, program, request, demand, progress)


class _TaskJob(Job):
    """A job in the Spark task that drives it. The client owns its directories, and commits."""

    def __init__(
        self, handover: Handover, start_workers: Callable[[], Runtime], progress: Progress
    ) -> None:
        super().__init__(handover.name, handover.options, handover.output_directory)
        # The client has shown the messages that precede `start_engine`.
        self.progress = Progress(quiet=True)
        self.scratch_directory = handover.scratch_directory
        self.staging_directory = handover.staging_directory
        self._shared_directories = handover.shared_directories
        self._inputs = InputRegistry(self.options, self.scratch_directory)
        self._inputs.files += handover.input_files
        self._handover = handover
        self._client_values = deque(handover.loaded_values)
        self._start_resident_runtime = start_workers
        self._relayed_progress = progress

    @classmethod
    def run_handover(
        cls, shared: Broadcast, start_workers: Callable[[], Runtime], progress: Progress
    ) -> ProgramOutcome:
        """Run the program of the pickled `Handover` in `shared`, whose digest Spark delivered."""
        with cls(pickle.loads(shared.value), start_workers, progress) as job:
            job.run(job._handover.program)
            return job._finish_program()

    def __enter__(self) -> Self:
        self.enter_context(self.rejects.activate())
        self.enter_context(self._task_log.collect_records())
        # Relative paths in the options refer to the client's directory, if it is shared.
        with contextlib.suppress(OSError):
            self.enter_context(contextlib.chdir(self._handover.working_directory))
        return self

    def load_once[Value](self, load: Callable[[], Value]) -> Value:
        return self._client_values.popleft() if self._client_values else load()

    def _describe_checkpoint(self, shard_count: int) -> dict[str, Any] | None:
        return self._handover.checkpoint_identity

    def _start_runtime(self, shard_count: int) -> Runtime:
        self.progress = self._relayed_progress
        return self._start_resident_runtime()


class _TaskPickler(cloudpickle.CloudPickler):
    """Substitutes each input in `options` that a task cannot use."""

    def __init__(self, stream: io.BytesIO, options: EngineOptions) -> None:
        super().__init__(stream, protocol=5)
        self._input_ids = {id(value) for value in vars(options).values()}

    def reducer_override(self, value: Any) -> Any:
        if is_graph_frame(value):
            return DetachedGraphFrame, (value.vertices, value.edges)
        if is_spark_frame(value):
            return DetachedFrame, (value.columns, value.schema)
        if id(value) in self._input_ids:
            if isinstance(value, Iterator):
                return iter, ((),)  # The client has staged its items.
            if isinstance(value, os.PathLike) and hasattr(value, "manifest"):
                # A temporary `Result` would be copied to the task's local disk.
                return type(value), (os.fspath(value),)
        return super().reducer_override(value)
