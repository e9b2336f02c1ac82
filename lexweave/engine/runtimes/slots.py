"""Count a cluster's task slots, and decide how many workers a job requests and waits for."""

import math
import re
import time
from typing import Any, NamedTuple

from lexweave.engine.runtimes.base import RuntimeRequest
from lexweave.engine.runtimes.sessions import (
    get_boolean_setting,
    get_number_setting,
    get_setting,
    is_connect_session,
)
from lexweave.errors import LexweaveError

#: How long a new application waits: for its first executor, for each further executor that the
#: configuration requests, and for each further executor if their number is unknown.
_FIRST_EXECUTOR_TIMEOUT_SECONDS = 60
_REQUESTED_EXECUTOR_TIMEOUT_SECONDS = 30
_UNKNOWN_EXECUTOR_TIMEOUT_SECONDS = 6
#: The defaults of `spark.lexweave.slotWait`: if a late worker only delays the job, and if the
#: input exceeds the memory budget of the workers that exist.
_SLOT_TIMEOUT_SECONDS = 3
_LARGE_INPUT_SLOT_TIMEOUT_SECONDS = 20
#: Under dynamic allocation, a job requests no executor for less input than this.
_MIN_INPUT_BYTES_PER_TASK = 1 << 20


class WorkerDemand(NamedTuple):
    #: The number of Spark tasks to submit. Each is a worker once it has a slot.
    task_count: int
    #: The job starts when this many workers have arrived, or `timeout_seconds` after the first.
    expected_count: int
    timeout_seconds: float
    #: The first port that a listener tries, or 0 for any.
    first_port: int


def compute_worker_demand(session: Any, request: RuntimeRequest) -> WorkerDemand:
    """Return the workers to request: all slots or `--workers`, and at most one for each shard."""
    is_dynamic = get_boolean_setting(session, "spark.dynamicAllocation.enabled")
    task_cpus = get_number_setting(session, "spark.task.cpus", 1)
    configured_count = int(_count_configured_cores(session, is_dynamic) / task_cpus)
    if is_connect_session(session):
        slot_count = configured_count
        if not configured_count or (is_dynamic and not request.worker_count):
            slot_count = max(1, int(_estimate_connect_cores(session) / task_cpus))
        slot_count = min(slot_count, configured_count or slot_count)
        task_limit = configured_count or slot_count
    else:
        slot_count = task_limit = _count_slots(session.sparkContext, is_dynamic, configured_count)
    if is_dynamic:
        useful_count = max(1, slot_count, request.input_bytes // _MIN_INPUT_BYTES_PER_TASK)
        task_count = request.worker_count or useful_count
        task_count = min(task_count, configured_count or task_count, request.shard_count)
    else:
        # A task beyond the present slots becomes a worker if its executor registers later.
        task_count = min(request.worker_count or task_limit, request.shard_count)
        task_count = min(task_count, max(task_limit, configured_count))
    expected_count = task_count if request.worker_count else min(task_count, max(1, slot_count))
    required_count = min(task_count, math.ceil(request.input_bytes / request.memory_bytes))
    timeout_seconds = _LARGE_INPUT_SLOT_TIMEOUT_SECONDS
    if required_count <= 1:
        timeout_seconds = _SLOT_TIMEOUT_SECONDS
    return WorkerDemand(
        task_count,
        max(expected_count, required_count),
        get_number_setting(session, "spark.lexweave.slotWait", timeout_seconds),
        int(get_number_setting(session, "spark.lexweave.port", 0)),
    )


def _count_configured_cores(session: Any, is_dynamic: bool) -> float:
    """Return the most cores that the configuration allows, or 0 if it does not say."""
    master = get_setting(session, "spark.master")
    if local := re.match(r"local(?:$|\[\s*(\d+))", master):
        return int(local[1] or 1)
    limits = [get_number_setting(session, "spark.cores.max", 0)]
    is_standalone = master.startswith(("spark://", "local"))
    cores_per_executor = 0 if is_standalone and is_dynamic else 1
    if local_cluster := re.match(r"local-cluster\[\s*(\d+)\s*,\s*(\d+)", master):
        cores_per_executor = int(local_cluster[2])
        limits.append(int(local_cluster[1]) * cores_per_executor)
    count_name = "dynamicAllocation.maxExecutors" if is_dynamic else "executor.instances"
    if executor_count := get_number_setting(session, f"spark.{count_name}", 0):
        core_count = get_number_setting(session, "spark.executor.cores", cores_per_executor)
        limits.append(executor_count * core_count)
    return min(filter(None, limits), default=0)


def _estimate_connect_cores(session: Any) -> int:
    """Return the server's default parallelism, which Spark Connect shows only in query plans."""
    [row] = session.sql("EXPLAIN SELECT * FROM range(1)").collect()
    splits = re.search(r"splits=\D*(\d+)", row[0])
    return int(splits[1]) if splits else 1


def _count_slots(context: Any, is_dynamic: bool, configured_count: int) -> int:
    """Return how many tasks the SparkContext can run at once, after fixed executors register."""
    scala_context = context._jsc.sc()
    profile = scala_context.resourceProfileManager().defaultResourceProfile()
    slot_count = scala_context.maxNumConcurrentTasks(profile)
    if is_dynamic or scala_context.isLocal():
        return slot_count
    last_change_time = context.startTime / 1000
    while not 0 < configured_count <= slot_count:
        if not slot_count:
            timeout_seconds = _FIRST_EXECUTOR_TIMEOUT_SECONDS
        elif configured_count:
            timeout_seconds = _REQUESTED_EXECUTOR_TIMEOUT_SECONDS
        else:
            timeout_seconds = _UNKNOWN_EXECUTOR_TIMEOUT_SECONDS
        if time.time() - last_change_time > timeout_seconds:
            break
        time.sleep(0.02)
        current_count = scala_context.maxNumConcurrentTasks(profile)
        if current_count != slot_count:
            slot_count = current_count
            last_change_time = time.time()
    if not slot_count:
        raise LexweaveError(
            "Spark has given this job no executor. Check spark.executor.memory, "
            "spark.executor.cores and spark.task.cpus against the cluster's free resources."
        )
    return slot_count
