"""Select and start a runtime."""

from collections.abc import Callable
from typing import Any

from lexweave.engine.progress import Progress
from lexweave.engine.runtimes.base import ResidentStartError, Runtime, RuntimeRequest
from lexweave.engine.runtimes.embedded import EmbeddedRuntime
from lexweave.engine.runtimes.sessions import is_connect_session
from lexweave.engine.runtimes.slots import WorkerDemand, compute_worker_demand
from lexweave.errors import LexweaveError


def start_runtime(
    request: RuntimeRequest,
    spark: Any,
    progress: Progress,
    move_driver: Callable[[WorkerDemand], Runtime],
) -> Runtime:
    """Start the workers that hold the shards.

    Parameters
    ----------
    spark : a Spark session, or None for the embedded runtime
    move_driver : starts resident workers through Spark Connect, where the driver must be a task
    """
    if spark is None or request.runtime_name == "embedded":
        return EmbeddedRuntime(
            request.shard_count, request.seed, request.worker_count or 1, request.thread_count or 0
        )
    demand = compute_worker_demand(spark, request)
    # These modules import pyspark, which is optional and slow to import.
    if request.runtime_name == "shuffle":
        progress.log("Using the shuffle runtime")
    else:
        from lexweave.engine.runtimes.resident import start_resident_runtime

        try:
            if is_connect_session(spark):
                return move_driver(demand)
            return start_resident_runtime(spark, request, demand, progress)
        except ResidentStartError as error:
            if request.runtime_name == "resident":
                raise LexweaveError(f"the resident runtime cannot start: {error}") from None
            progress.warn_always(f"Using the slower shuffle runtime: {error}")
    from lexweave.engine.runtimes.shuffle import ShuffleRuntime

    # A power of two keeps a rotation's groups aligned. Tasks beyond the slots are queued.
    task_count = request.worker_count or 1 << (demand.task_count - 1).bit_length()
    return ShuffleRuntime(spark, request, task_count)
