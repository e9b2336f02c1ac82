"""The interface between the engine and a runtime."""

import socket
from typing import NamedTuple, Protocol, runtime_checkable

from lexweave.engine.plan import Plan
from lexweave.engine.worker import WorkerReport
from lexweave.errors import LexweaveError


class WorkersLostError(LexweaveError):
    """The shards' arrays were lost. The next plan runs on new, empty workers."""


class ResidentStartError(LexweaveError):
    """Resident workers cannot start, or cannot connect to the driver or to each other."""


class ClusterAccessError(LexweaveError):
    """The executors cannot read a path of the job, or cannot import a module."""


def describe_unreachable_directory(directory: str, host: str = "") -> str:
    """Return the error message for a `directory` that a worker cannot use; by default, this one."""
    return (
        f"{directory}: the worker on {host or socket.gethostname()} cannot see this directory. "
        "Put --out, --scratch and --checkpoint on a file system that all workers can access."
    )


class JobCancelledError(LexweaveError):
    """The job was cancelled through Spark. It is never retried."""


class RuntimeRequest(NamedTuple):
    """What a job needs of a runtime."""

    #: "embedded", "resident", "shuffle", or "auto" for the fastest that can start.
    runtime_name: str
    #: The job's name in Spark's UI.
    description: str
    shard_count: int
    seed: int
    #: A directory that all workers can access.
    scratch_directory: str
    #: The memory budget of one worker.
    memory_bytes: int
    #: The uncompressed size of the job's input files.
    input_bytes: int
    #: By default 1 in the embedded runtime, and the number of task slots on Spark.
    worker_count: int | None
    #: The threads of an embedded worker; by default one for each core.
    thread_count: int | None


class Runtime(Protocol):
    name: str
    #: Whether workers share the driver's memory.
    is_local: bool

    def run(self, plan: Plan) -> list[WorkerReport]:
        """Execute `plan` exactly once, and return the workers' reports in shard order."""

    def close(self) -> None:
        """Stop the workers. A second call has no effect."""


@runtime_checkable
class ElasticRuntime(Runtime, Protocol):
    """A runtime whose workers may change during a job. `run` may raise `WorkersLostError`."""

    def estimate_forgone_seconds(self) -> float:
        """Return the time that the idle workers could have saved since they arrived."""

    def release_workers(self) -> None:
        """Discard the shards' arrays. The next plan runs on all workers that are available."""
