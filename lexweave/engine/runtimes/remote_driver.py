"""Run a job's driver program in a Spark task, since a Spark Connect client cannot reach executors.

The first attempt of task 0 runs the program, beside a worker, so the driver needs no slot of its
own. Files in the scratch directory carry the rest: the driver's signed endpoint for the other
tasks, the client's heartbeat, and the driver's progress messages and signed outcome.
"""

import contextlib
import functools
import hmac
import ipaddress
import json
import math
import os
import re
import secrets
import socket
import threading
import time
import uuid
from collections.abc import Callable
from typing import Any, NamedTuple

from pyspark import TaskContext

from lexweave.engine import codec
from lexweave.engine.progress import Progress
from lexweave.engine.runtimes import tls
from lexweave.engine.runtimes.actions import SparkAction, start_tasks
from lexweave.engine.runtimes.base import (
    ClusterAccessError,
    JobCancelledError,
    ResidentStartError,
    Runtime,
    RuntimeRequest,
    describe_unreachable_directory,
)
from lexweave.engine.runtimes.failures import TaskFailure
from lexweave.engine.runtimes.resident import ResidentRuntime
from lexweave.engine.runtimes.resident_worker import WorkerConfig, run_worker
from lexweave.engine.runtimes.sessions import get_number_setting, get_setting
from lexweave.engine.runtimes.slots import WorkerDemand
from lexweave.engine.runtimes.spark import extract_error_cause, raise_if_permanent
from lexweave.engine.runtimes.worker_pool import TOKEN_BYTES, WorkerPool
from lexweave.errors import LexweaveError
from lexweave.io import paths
from lexweave.io.hadoop_settings import get_loaded_hadoop_settings, set_hadoop_settings

_MAX_RESTARTS = 3
_DEFAULT_CLIENT_TIMEOUT_SECONDS = 15
_HEARTBEAT_SECONDS = 0.5
_ENDPOINT_TIMEOUT_SECONDS = 60
#: How long the client waits for the remaining tasks once the driver has finished.
_EXIT_GRACE_SECONDS = 2
_ENDPOINT_FILE, _HEARTBEAT_FILE, _OUTCOME_FILE = "driver", "client", "outcome"
_SIGNATURE_BYTES = 32
_TASK_FAILURE = re.compile(r"stage failure|Python worker|ExecutorLostFailure", re.IGNORECASE)

#: Takes a function that starts the runtime, and a `Progress`. The codec must encode its result.
type DriverProgram = Callable[[Callable[[], Runtime], Progress], Any]


class _Launch(NamedTuple):
    """What every task of one attempt to run the program receives."""

    program: DriverProgram
    request: RuntimeRequest
    demand: WorkerDemand
    worker_config: WorkerConfig
    #: The directory of this launch's files.
    directory: str
    #: The host of Spark's own driver.
    server_host: str
    client_timeout_seconds: float


class ProgressEvent(NamedTuple):
    #: The name of a method of `Progress`.
    kind: str
    text: str


class DriverOutcome(NamedTuple):
    #: What the program returned, or a `TaskFailure`.
    value: Any
    events: list[ProgressEvent]


def run_driver_in_task(
    session: Any,
    program: DriverProgram,
    request: RuntimeRequest,
    demand: WorkerDemand,
    progress: Progress,
) -> Any:
    """Return what `program` returns in a task. It runs again if that task is lost."""
    server_host = get_setting(session, "spark.driver.host")
    timeout_seconds = get_number_setting(
        session, "spark.lexweave.clientTimeout", _DEFAULT_CLIENT_TIMEOUT_SECONDS
    )
    for restart_count in range(_MAX_RESTARTS + 1):
        if restart_count:
            progress.warn("Restarting the job: lost the task that ran its driver")
        directory = paths.join(request.scratch_directory, f"launch-{uuid.uuid4().hex}")
        config = WorkerConfig(
            secrets.token_bytes(TOKEN_BYTES),
            request.scratch_directory,
            demand.first_port,
            get_loaded_hadoop_settings(),
        )
        launch = _Launch(program, request, demand, config, directory, server_host, timeout_seconds)
        if outcome := _run_launch(session, launch, progress):
            if isinstance(outcome.value, TaskFailure):
                raise outcome.value.to_exception()
            return outcome.value
    raise LexweaveError(
        f"stopped after {_MAX_RESTARTS} restarts: lost the task that ran the driver. It usually "
        "lacks memory: raise spark.executor.memoryOverhead."
    )


def _run_launch(session: Any, launch: _Launch, progress: Progress) -> DriverOutcome | None:
    """Submit the tasks, and wait for them. Return None if the driver's task was lost."""
    paths.make_directory(launch.directory)
    paths.write_bytes(paths.join(launch.directory, _HEARTBEAT_FILE), b"")
    function = functools.partial(_run_task, launch)
    action = start_tasks(session, launch.request.description, function, launch.demand.task_count)
    try:
        shown_count = _follow_driver(action, launch.directory, progress)
        action.join(_EXIT_GRACE_SECONDS)
        has_started = paths.exists(paths.join(launch.directory, _ENDPOINT_FILE))
        error, results = action.error, action.results
        # A task that never got a slot may be queued behind another job for a long time.
        if action.is_alive():
            results = [_read_signed_file(launch, _OUTCOME_FILE)]
    finally:
        # This stops a driver that is still running, sooner than Spark kills its task.
        with contextlib.suppress(OSError):
            paths.remove(launch.directory)
        action.stop()
    if error:
        raise_if_permanent(error)
        cause = extract_error_cause(error)
        if not _TASK_FAILURE.search(str(error)):
            raise LexweaveError(f"the Spark Connect query failed: {cause}")
        if not has_started:
            raise ResidentStartError(cause)
    for result in filter(None, results):
        outcome: DriverOutcome = codec.decode_bytes(result)
        _show_events(outcome.events[shown_count:], progress)
        return outcome
    return None


def _follow_driver(action: SparkAction, directory: str, progress: Progress) -> int:
    """Write the heartbeat and show the driver's events until it ends. Return their count."""
    shown_count = 0
    while True:
        action.join(_HEARTBEAT_SECONDS)
        if not action.is_alive():
            return shown_count
        # The next iteration repeats an operation that fails.
        with contextlib.suppress(OSError, ValueError, TypeError):
            paths.write_bytes(paths.join(directory, _HEARTBEAT_FILE), uuid.uuid4().bytes)
            while paths.exists(path := paths.join(directory, f"events-{shown_count}")):
                events = [ProgressEvent(*fields) for fields in json.loads(paths.read_bytes(path))]
                if not events:
                    break
                _show_events(events, progress, is_current=True)
                shown_count += len(events)
            if paths.exists(paths.join(directory, _OUTCOME_FILE)):
                return shown_count


def _show_events(events: list[ProgressEvent], progress: Progress, is_current: bool = False) -> None:
    """Log the messages among `events`. If they are recent, also report the last phase."""
    for kind, text in events:
        if kind == "log":
            progress.log(text)
        elif kind == "warn":
            progress.warn(text)
    phases = [text for kind, text in events if kind == "enter_phase"]
    if phases and is_current:
        progress.enter_phase(phases[-1])


def _run_task(launch: _Launch) -> bytes:
    """Return the encoded `DriverOutcome` from the driver's task, and nothing from the others."""
    set_hadoop_settings(launch.worker_config.hadoop_settings)
    task = TaskContext.get()
    # Any later attempt is only a worker, so that a speculative one never starts a second driver.
    if task.partitionId() == 0 and task.attemptNumber() == 0:
        progress = _RelayedProgress()
        try:
            result = codec.encode_bytes(
                DriverOutcome(_run_driver(launch, progress), progress.events)
            )
        except Exception as error:
            failure = TaskFailure.from_exception(error)
            result = codec.encode_bytes(DriverOutcome(failure, progress.events))
        with contextlib.suppress(OSError):
            _write_signed_file(launch, _OUTCOME_FILE, result)
        return result
    if endpoint := _wait_for_endpoint(launch):
        run_worker(launch.worker_config, endpoint)
    return b""


def _write_signed_file(launch: _Launch, name: str, content: bytes) -> None:
    signature = hmac.digest(launch.worker_config.token, content, "sha256")
    paths.write_bytes(paths.join(launch.directory, name), signature + content)


def _read_signed_file(launch: _Launch, name: str) -> bytes:
    """Return the content of the file `name`, or b"" if no task of `launch` wrote it."""
    data = paths.read_bytes(paths.join(launch.directory, name))
    signature, content = data[:_SIGNATURE_BYTES], data[_SIGNATURE_BYTES:]
    expected_signature = hmac.digest(launch.worker_config.token, content, "sha256")
    return content if hmac.compare_digest(signature, expected_signature) else b""


def _wait_for_endpoint(launch: _Launch) -> tls.Endpoint | None:
    """Return the driver's endpoint, or None if the driver does not start."""
    start_time = time.monotonic()
    while (elapsed_seconds := time.monotonic() - start_time) < _ENDPOINT_TIMEOUT_SECONDS:
        with contextlib.suppress(OSError):
            content = _read_signed_file(launch, _ENDPOINT_FILE)
            return tls.Endpoint(*json.loads(content)) if content else None
        if not _is_visible(launch.directory):
            break
        time.sleep(min(0.002 + elapsed_seconds / 10, _HEARTBEAT_SECONDS))
    return None


def _is_visible(directory: str) -> bool:
    try:
        return paths.exists(directory)
    except OSError:
        return False


def _run_driver(launch: _Launch, progress: "_RelayedProgress") -> Any:
    config = launch.worker_config
    if not _is_visible(launch.directory):
        raise ClusterAccessError(describe_unreachable_directory(config.scratch_directory))
    content = b""
    with contextlib.ExitStack() as stack:
        try:
            host = _find_task_host(launch.server_host)
            pool = WorkerPool(host, host, config.first_port, config.scratch_directory, config.token)
            content = json.dumps(pool.endpoint).encode()
        finally:
            # Empty content tells the other tasks that there is no driver.
            _write_signed_file(launch, _ENDPOINT_FILE, content)
        supervisor = _ClientLease(launch, pool.endpoint, progress)
        stack.callback(supervisor.close)
        stack.callback(pool.close)

        def start_runtime() -> Runtime:
            return ResidentRuntime(launch.request, launch.demand, pool, supervisor, progress)

        return launch.program(start_runtime, progress)


def _find_task_host(server_host: str) -> str:
    """Return the address of this executor for the others."""
    with contextlib.suppress(KeyError, ValueError):
        if not ipaddress.ip_address(os.environ["SPARK_LOCAL_IP"]).is_unspecified:
            return os.environ["SPARK_LOCAL_IP"]
    if server_host:
        with contextlib.suppress(OSError):
            [(family, kind, _, _, address), *_] = socket.getaddrinfo(
                server_host.strip("[]"), 1, type=socket.SOCK_DGRAM
            )
            # Connecting a datagram socket selects a route, and sends nothing.
            with socket.socket(family, kind) as probe:
                probe.connect(address)
                return probe.getsockname()[0]
    return socket.gethostbyname(socket.gethostname())


class _RelayedProgress(Progress):
    """Collects the events that the client shows."""

    def __init__(self) -> None:
        super().__init__(quiet=True)
        self.events: list[ProgressEvent] = []

    def log(self, message: str) -> None:
        self.events.append(ProgressEvent("log", message))

    def warn(self, message: str) -> None:
        self.events.append(ProgressEvent("warn", message))

    def enter_phase(self, phase: str) -> None:
        self.events.append(ProgressEvent("enter_phase", phase))


class _ClientLease:
    """The `TaskSupervisor` of a driver in a task. It cancels the job when the heartbeat stops.

    The server keeps the query of a disconnected client running for minutes.
    """

    def __init__(self, launch: _Launch, endpoint: tls.Endpoint, progress: _RelayedProgress) -> None:
        self._launch = launch
        self._progress = progress
        self._is_expired = threading.Event()
        self._is_closed = threading.Event()
        self._worker_thread = threading.Thread(
            target=run_worker, args=(launch.worker_config, endpoint), daemon=True
        )
        self._worker_thread.start()
        threading.Thread(target=self._monitor_client, daemon=True).start()

    def check_cancelled(self, wait_seconds: float = 0) -> None:
        if self._is_expired.wait(wait_seconds):
            raise JobCancelledError(
                "the job was cancelled: its client wrote no heartbeat to the scratch directory "
                f"for {self._launch.client_timeout_seconds:g} s (spark.lexweave.clientTimeout)."
            )

    def ensure_running(self) -> None:
        self.check_cancelled()
        if not self._worker_thread.is_alive():
            raise ResidentStartError("the worker in the driver's task could not register")

    def stop(self, grace_seconds: float) -> None:
        """Closing the pool ends the tasks."""

    def close(self) -> None:
        self._is_closed.set()
        self._worker_thread.join()

    def _monitor_client(self) -> None:
        directory = self._launch.directory
        heartbeat, sent_count = b"", 0
        # Counted in polls, so that a pause of this process is not attributed to the client.
        silent_seconds = 0.0
        while not self._is_closed.wait(_HEARTBEAT_SECONDS):
            silent_seconds += _HEARTBEAT_SECONDS
            with contextlib.suppress(OSError):
                heartbeat_path = paths.join(directory, _HEARTBEAT_FILE)
                if (content := paths.read_bytes(heartbeat_path)) != heartbeat:
                    heartbeat, silent_seconds = content, 0.0
                if events := self._progress.events[sent_count:]:
                    events_path = paths.join(directory, f"events-{sent_count}")
                    paths.write_bytes(events_path, json.dumps(events).encode())
                    sent_count += len(events)
            with contextlib.suppress(OSError):
                if not paths.exists(directory):
                    silent_seconds = math.inf
            if silent_seconds > self._launch.client_timeout_seconds:
                self._is_expired.set()
                return
