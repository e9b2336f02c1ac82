"""The fast Spark runtime: long-running tasks hold the shards, and connect to each other directly.

The tasks are ordinary ones, so they start as slots become free, and Spark retries each alone. The
driver forms a *group* of those that have arrived, and a new group when one is lost or more arrive.
It never waits for a second worker without a timeout, so two jobs cannot deadlock.
"""

import functools
import math
import secrets
import time
from typing import Any, Protocol

from lexweave.engine import codec
from lexweave.engine.plan import Placement, Plan
from lexweave.engine.progress import Progress
from lexweave.engine.runtimes.actions import SparkAction, start_tasks
from lexweave.engine.runtimes.base import (
    ClusterAccessError,
    ResidentStartError,
    RuntimeRequest,
    WorkersLostError,
    describe_unreachable_directory,
)
from lexweave.engine.runtimes.connections import transfer_messages
from lexweave.engine.runtimes.failures import raise_first_failure
from lexweave.engine.runtimes.plan_execution import encode_request
from lexweave.engine.runtimes.resident_worker import Assignment, WorkerConfig, run_worker
from lexweave.engine.runtimes.sessions import get_setting
from lexweave.engine.runtimes.slots import WorkerDemand
from lexweave.engine.runtimes.spark import extract_error_cause, raise_if_permanent
from lexweave.engine.runtimes.worker_pool import (
    TOKEN_BYTES,
    PooledWorker,
    WorkerPool,
    close_connection,
)
from lexweave.engine.worker import WorkerReport
from lexweave.errors import describe_error
from lexweave.io.hadoop_settings import get_loaded_hadoop_settings

_POLL_SECONDS = 0.05
_QUEUE_WARNING_SECONDS = 20
_MAX_GROUP_ATTEMPTS = 4
#: However small `spark.lexweave.slotWait` is, a group's members have this long to register again.
_MIN_REJOIN_TIMEOUT_SECONDS = 3
#: How long the tasks have to return. Cancelling one kills its Python process and its kernels.
_EXIT_GRACE_SECONDS = 2
#: A cancellation may break a connection just before it fails the Spark job.
_CANCELLATION_DELAY_SECONDS = 0.1


class TaskSupervisor(Protocol):
    """The driver's view of the Spark job that hosts its workers."""

    def check_cancelled(self, wait_seconds: float = 0) -> None:
        """Raise if the job is cancelled within `wait_seconds`."""

    def ensure_running(self) -> None:
        """Submit the tasks if none is left, or raise if they cannot become workers."""

    def stop(self, grace_seconds: float) -> None:
        """Cancel the tasks that do not end within `grace_seconds`."""


class ResidentRuntime:
    name = "resident"
    is_local = False

    def __init__(
        self,
        request: RuntimeRequest,
        demand: WorkerDemand,
        pool: WorkerPool,
        supervisor: TaskSupervisor,
        progress: Progress,
    ) -> None:
        """Form the first group, or raise `ResidentStartError`. `close` closes `pool`."""
        self._request = request
        self._pool = pool
        self._supervisor = supervisor
        self._progress = progress
        self._timeout_seconds = demand.timeout_seconds
        self._expected_count = demand.expected_count
        self._max_worker_count = demand.task_count
        self._members: list[PooledWorker] = []
        self._placement: Placement | None = None
        self._forgone_seconds = 0.0
        self._last_estimate_time = time.monotonic()
        try:
            self._form_group()
        except BaseException:
            self.close()
            raise

    def run(self, plan: Plan) -> list[WorkerReport]:
        self._supervisor.check_cancelled()
        if not self._members:
            try:
                self._form_group()
            except ResidentStartError as error:
                raise WorkersLostError(str(error)) from None
        assert self._placement
        request = encode_request(plan, self._placement)
        try:
            replies = list(map(codec.decode, self._send_requests([request] * len(self._members))))
        except OSError as error:
            self._disconnect_members()
            self._supervisor.check_cancelled(_CANCELLATION_DELAY_SECONDS)
            raise WorkersLostError(f"lost a worker ({describe_error(error)})") from None
        raise_first_failure(replies)
        return replies

    def estimate_forgone_seconds(self) -> float:
        now = time.monotonic()
        elapsed_seconds, self._last_estimate_time = now - self._last_estimate_time, now
        if self._members:
            # The worker with the most shards determines the duration of a step.
            present_load = math.ceil(self._request.shard_count / len(self._members))
            possible_load = math.ceil(self._request.shard_count / self._count_available_workers())
            self._forgone_seconds += elapsed_seconds * (1 - possible_load / present_load)
        return self._forgone_seconds

    def release_workers(self) -> None:
        self._expected_count = self._count_available_workers()
        self._progress.log(f"Moving the shards to {self._expected_count} workers")
        self._disconnect_members()

    def close(self) -> None:
        had_workers = bool(self._pool.arrival_order)
        self._pool.close()
        self._disconnect_members()
        self._supervisor.stop(_EXIT_GRACE_SECONDS if had_workers else 0)

    def _count_available_workers(self) -> int:
        if len(self._members) == self._max_worker_count:
            return len(self._members)
        workers = self._members + self._pool.list_idle_workers()
        task_count = len({worker.registration.partition_index for worker in workers})
        return min(task_count, self._max_worker_count)

    def _send_requests(self, requests: list[list[Any]]) -> list[Any]:
        """Send the buffers `requests[rank]` to each member, and return the replies by rank."""
        connections = [member.connection for member in self._members]
        outgoing = dict(zip(connections, requests, strict=True))
        return transfer_messages(outgoing, connections, self._supervisor.check_cancelled)

    def _disconnect_members(self) -> None:
        """Make the members abort their plan, discard their shards, and register again."""
        for member in self._members:
            close_connection(member.connection)
        self._members = []
        self._timeout_seconds = max(self._timeout_seconds, _MIN_REJOIN_TIMEOUT_SECONDS)

    def _form_group(self) -> None:
        """Assign the shards to the workers that arrive in time. Results do not depend on them."""
        failed_ids: set[int] = set()
        for _ in range(_MAX_GROUP_ATTEMPTS):
            workers = self._wait_for_workers()
            attempt_ids = {worker.registration.attempt_id for worker in workers}
            if failed_ids and failed_ids <= attempt_ids:
                # Every member of the failed group is alive, so the network is at fault.
                if self._placement is None:
                    break
                self._max_worker_count = self._placement.worker_count
                workers = workers[: self._max_worker_count]
            self._expected_count = len(workers)
            try:
                self._assign_shards(workers)
                return
            except OSError:
                self._disconnect_members()
                failed_ids = attempt_ids
        errors = [worker.registration.last_error for worker in workers]
        raise ResidentStartError(
            f"the workers cannot connect to each other ({max(errors, key=len)}); "
            "open the ports from spark.lexweave.port"
        )

    def _assign_shards(self, workers: list[PooledWorker]) -> None:
        self._pool.remove_workers(workers)
        # Neighbouring ranks exchange the most, so those on one host are made adjacent.
        self._members = sorted(workers, key=lambda worker: worker.registration.endpoint.host)
        endpoints = [member.registration.endpoint for member in self._members]
        shard_count, seed = self._request.shard_count, self._request.seed
        self._send_requests(
            [
                codec.encode(Assignment(rank, shard_count, seed, endpoints))
                for rank in range(len(endpoints))
            ]
        )
        self._placement = Placement(shard_count, len(endpoints))
        self._forgone_seconds = 0.0
        self._last_estimate_time = time.monotonic()

    def _wait_for_workers(self) -> list[PooledWorker]:
        """Return the expected workers, or those that arrive within the timeout of the first."""
        warning_time = time.monotonic() + _QUEUE_WARNING_SECONDS
        deadline = math.inf
        while True:
            if (host := self._pool.host_without_access) and self._placement is None:
                directory = self._request.scratch_directory
                raise ClusterAccessError(describe_unreachable_directory(directory, host))
            self._supervisor.ensure_running()
            workers = self._pool.list_idle_workers()[: self._max_worker_count]
            now = time.monotonic()
            deadline = min(deadline, now + self._timeout_seconds) if workers else math.inf
            if len(workers) >= self._expected_count or now >= deadline:
                return workers
            if not workers and now > warning_time:
                self._progress.warn("Waiting for Spark to give this job a task slot")
                warning_time = math.inf
            self._pool.wait_for_arrival(_POLL_SECONDS)


class _WorkerTasks:
    """The `TaskSupervisor` of a driver that has a SparkContext."""

    def __init__(
        self, session: Any, request: RuntimeRequest, demand: WorkerDemand, pool: WorkerPool
    ) -> None:
        self._session = session
        self._description = request.description
        self._demand = demand
        self._pool = pool
        self._action: SparkAction | None = None

    def check_cancelled(self, wait_seconds: float = 0) -> None:
        if self._action:
            self._action.join(wait_seconds)
            if self._action.error:
                raise_if_permanent(self._action.error)

    def ensure_running(self) -> None:
        pool = self._pool
        if action := self._action:
            if action.is_alive():
                return
            self.check_cancelled()
            if not pool.arrival_order:
                self._action = None
                if host := pool.host_without_access:
                    directory = pool.scratch_directory
                    raise ClusterAccessError(describe_unreachable_directory(directory, host))
                if action.error:
                    raise ResidentStartError(extract_error_cause(action.error))
                raise ResidentStartError(
                    f"the workers cannot connect to the driver ({action.results[0].decode()}); "
                    "open the ports from spark.lexweave.port"
                )
            # Spark is about to kill the remaining tasks of a failed job.
            pool.revoke_token()
        config = WorkerConfig(
            pool.token,
            pool.scratch_directory,
            self._demand.first_port,
            get_loaded_hadoop_settings(),
        )
        function = functools.partial(run_worker, config, pool.endpoint)
        self._action = start_tasks(
            self._session, self._description, function, self._demand.task_count
        )

    def stop(self, grace_seconds: float) -> None:
        if self._action:
            self._action.stop(grace_seconds)


def start_resident_runtime(
    session: Any, request: RuntimeRequest, demand: WorkerDemand, progress: Progress
) -> ResidentRuntime:
    """Start workers on the classic `session`, with this process as their driver."""
    host = get_setting(session, "spark.driver.host", "localhost")
    bind_host = get_setting(session, "spark.driver.bindAddress", host)
    token = secrets.token_bytes(TOKEN_BYTES)
    pool = WorkerPool(host, bind_host, demand.first_port, request.scratch_directory, token)
    supervisor = _WorkerTasks(session, request, demand, pool)
    return ResidentRuntime(request, demand, pool, supervisor, progress)
