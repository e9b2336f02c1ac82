"""The driver side of a program: run steps on all shards, and recover from lost workers."""

import contextlib
import functools
import socket
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from lexweave.engine import aggregators, codec
from lexweave.engine.aggregators import Aggregate
from lexweave.engine.checkpoints import CheckpointStore, JournalEntry
from lexweave.engine.collectives import grouping, lookup, mapping, sorting
from lexweave.engine.combiners import SUM, Combiner
from lexweave.engine.plan import AllGatherArgument, Plan, Rotation, Step, step
from lexweave.engine.plan_digest import compute_plan_digest
from lexweave.engine.progress import Progress
from lexweave.engine.recovery import RecoveryLog
from lexweave.engine.runtimes.base import (
    ClusterAccessError,
    ElasticRuntime,
    Runtime,
    WorkersLostError,
    describe_unreachable_directory,
)
from lexweave.engine.shard import COUNTERS, Shard, Stripe, create_random_generator
from lexweave.engine.storage import Broadcast
from lexweave.engine.supersteps import receive_messages, send_messages
from lexweave.engine.worker import WorkerReport
from lexweave.errors import InputError, LexweaveError
from lexweave.io import paths
from lexweave.io.rejects import RejectCollector
from lexweave.io.task_log import TaskLog
from lexweave.kernels.arrays import map_arrays

_MAX_RESTARTS = 3
#: Messages are held three times: as sent, as concatenated, and as sorted or hashed.
_MESSAGE_COPY_COUNT = 3
#: Budgets assume at most this many shards on a worker. They do not use the true number, so that
#: the plans are the same on every runtime, and any runtime can resume a checkpoint.
_MAX_SHARDS_PER_WORKER = 64


class Engine:
    """Runs the steps of a program, which is an ordinary function that contains its own loops."""

    group_by_key = grouping.group_by_key
    reduce_by_key = grouping.reduce_by_key
    sort_by_key = sorting.sort_by_key
    lookup_by_key = lookup.lookup_by_key
    map_batches = mapping.map_batches

    def __init__(
        self,
        runtime: Runtime,
        shard_count: int,
        seed: int,
        scratch_directory: str,
        memory_bytes: int,
        progress: Progress,
        checkpoints: CheckpointStore | None = None,
        rejects: RejectCollector | None = None,
        task_log: TaskLog | None = None,
    ) -> None:
        self.runtime = runtime
        self.shard_count = shard_count
        self.seed = seed
        #: The memory budget of one worker.
        self.memory_bytes = memory_bytes
        self.progress = progress
        #: Where steps write spills. With checkpoints, it outlives the job.
        self.spill_directory = checkpoints.spill_directory if checkpoints else scratch_directory
        #: Whether a checkpoint records the code and arguments of each plan. A built-in job's plans
        #: follow from its options and input files, which the checkpoint records already.
        self.verifies_plans = False

        #: float64 (shard_count, len(COUNTERS)).
        self.counters = np.zeros((shard_count, len(COUNTERS)))
        #: The name of the worker that holds each shard.
        self.workers = [""] * shard_count
        #: For each array name, the int64 (shard_count,) bytes that each shard holds.
        self.sizes: dict[str, np.ndarray] = {}
        #: The maximum, over all plans, of the bytes that each shard holds in total.
        self.peak_bytes = np.zeros(shard_count, np.int64)
        self.plan_count = 0
        self.resumed_plan_count = 0
        self.restart_count = 0
        self.bytes_to_driver = 0

        self._scratch_directory = scratch_directory
        self._checkpoints = checkpoints
        self._checkpoint_suspension_count = 0
        self._rejects = rejects or RejectCollector(0)
        self._task_log = task_log or TaskLog()
        self._deferred_chains: list[list[Step | Rotation]] = []
        self._journal: deque[JournalEntry] = deque()
        self._is_checkpointing = checkpoints is not None
        self._recovery: RecoveryLog | None = None
        if isinstance(runtime, ElasticRuntime):
            self._recovery = RecoveryLog(runtime, scratch_directory)
        #: Whether the last plan ended outside `suspend_checkpoints`.
        self._can_save_arrays = True
        self._has_empty_workers = False

    def begin(self, shared_directories: list[str], input_paths: Sequence[str] = ()) -> None:
        """Check that every worker can read these paths, then load any checkpoint."""
        if not self.runtime.is_local:
            self._run_without_journal(
                step(_check_paths, tuple(shared_directories), tuple(input_paths))
            )
        if self._checkpoints:
            self._journal.extend(
                self._checkpoints.restore(self._run_without_journal, self.share, self.progress)
            )
            if commit := self._checkpoints.latest_commit:
                self.counters = commit.counters.copy()
                if self._recovery:
                    self._recovery.reset(commit.array_files)
            self.resumed_plan_count = len(self._journal)

    def close(self) -> None:
        """Stop the workers. A second call has no effect."""
        self.runtime.close()
        if self._recovery:
            self._recovery.close()

    @property
    def is_replaying(self) -> bool:
        """True while `run` returns journaled results instead of executing steps."""
        return bool(self._journal)

    def rng(self, *key: int | str) -> np.random.Generator:
        """Return a generator that depends only on the seed and `key`, and that no shard shares."""
        return create_random_generator(self.seed, *key, 0)

    def share(self, value: Any) -> Broadcast:
        """Send `value` to each worker once. A step that takes the result receives it read-only."""
        return Broadcast(value, None if self.runtime.is_local else self._scratch_directory)

    def run(self, *steps: Step | Rotation) -> list[Any]:
        """Run the deferred steps and then `steps`. Each reads the messages of the previous one.

        Returns what the last step returned on each shard.
        """
        self.defer(*steps)
        plan, self._deferred_chains = self._deferred_chains, []
        self.plan_count += 1
        signature = [_get_function_name(action) for chain in plan for action in chain]
        if self._checkpoints and self.verifies_plans:
            signature.append(compute_plan_digest(plan))
        if self._journal:
            return self._replay_plan(signature)
        return self._execute_plan(plan, signature)

    def defer(self, *steps: Step | Rotation) -> None:
        """Like `run`, but send the steps with the next `run`, which saves a round trip.

        Only the first of `steps` may take an `Aggregate` as an argument.
        """
        chain = [
            replace(action, visit=_bind_arguments(action.visit))
            if isinstance(action, Rotation)
            else replace(_bind_arguments(action), max_rejects=self._rejects.max_count)
            for action in steps
        ]
        first_args = chain[0].args if isinstance(chain[0], Step) else ()
        gathered_args = [arg for arg in first_args if isinstance(arg, AllGatherArgument)]
        if gathered_args:
            chain.insert(0, step(aggregators.broadcast_slices, list(dict.fromkeys(gathered_args))))
        self._deferred_chains.append(chain)

    def superstep(
        self, send: Step, receive: Step, combine: Combiner | None = None, stripes: int = 1
    ) -> list[Any]:
        """Pass messages to vertices. Return what `receive` returned for the last stripe.

        Parameters
        ----------
        send : `(shard, *args)` returns integer addresses (message_count,), each of the form
            `row * shard_count + shard`, and values (message_count,) or (message_count, width)
        receive : `(shard, rows, values, *args)`, with `rows` in ascending order
        combine : reduces the values for one row. With None, a row repeats, in sender order
        stripes : both steps run once for each of this many subsets of the rows, which bounds
            memory. `send` can call `in_stripe` to create only the messages of the current subset
        """
        if stripes > 1:
            send = replace(send, unreadable_names=receive.writes - send.writes)
        for stripe_index in range(stripes):
            results = self.run(
                send.wrap_in(send_messages, combine, Stripe(stripe_index, stripes)),
                receive.wrap_in(receive_messages, combine),
            )
        return results

    def count_stripes(self, bytes_per_shard: float) -> int:
        """Return the number of stripes or passes that keeps messages within the memory budget."""
        worker_bytes = _MESSAGE_COPY_COUNT * bytes_per_shard * self._shards_per_worker
        return max(1, int(np.ceil(worker_bytes / self.memory_bytes)))

    @property
    def message_capacity_bytes(self) -> int:
        """The bytes of messages that one shard may send or receive in one exchange."""
        return self.memory_bytes // (_MESSAGE_COPY_COUNT * self._shards_per_worker)

    @property
    def _shards_per_worker(self) -> int:
        return min(self.shard_count, _MAX_SHARDS_PER_WORKER)

    def aggregate(self, name: str, contribute: Step, reduce: Combiner = SUM) -> Aggregate:
        """Reduce the arrays of one shape that `contribute` returns, in a fixed binary tree."""
        self.defer(
            contribute.wrap_in(aggregators.add_contribution, reduce),
            step(aggregators.reduce_slices, name, reduce, writes=[name]),
        )
        return Aggregate(self, name)

    def scatter(self, name: str, rows: np.ndarray) -> Aggregate:
        """Create the aggregate `name` from the driver's array `rows` (row_count, ...)."""
        self.defer(step(aggregators.store_slice, name, self.share(rows.copy()), writes=[name]))
        return Aggregate(self, name)

    def drop(self, *names: str) -> None:
        """Delete the shard arrays `names`, where they exist, with the next `run`."""
        self.defer(step(_discard_arrays, names, writes=names))

    def stop_checkpoints(self) -> None:
        """Take no more checkpoints: later steps write results, which a resumed job must redo."""
        self._is_checkpointing = False

    @contextlib.contextmanager
    def suspend_checkpoints(self) -> Iterator[None]:
        """Take no checkpoint inside the block, whose steps pass each other temporary files."""
        self._checkpoint_suspension_count += 1
        yield
        self._checkpoint_suspension_count -= 1

    def _replay_plan(self, signature: list[str]) -> list[Any]:
        entry = self._journal.popleft()
        if entry.signature != signature:
            raise InputError(
                f"the checkpoint belongs to another program: the code or the arguments of "
                f"plan {self.plan_count} ({signature[0]}) differ. Name another --checkpoint "
                "directory, or delete this one."
            )
        self._report_ignored_input(entry)
        return entry.results

    def _execute_plan(self, plan: Plan, signature: list[str]) -> list[Any]:
        self._adopt_idle_workers()
        start_time = time.monotonic()
        reports = self._run_with_recovery(plan)
        entry = JournalEntry(
            signature,
            results=[result for report in reports for result in report.results],
            rejected_records=sorted(
                record for report in reports for record in report.rejected_records
            ),
            skipped_lines=[line for report in reports for line in report.skipped_lines.items()],
        )
        self._report_ignored_input(entry)
        self.bytes_to_driver += codec.count_bytes(entry.results)
        for report in reports:
            self.counters[report.shard_slice] += report.counters
        written_names = reports[0].sizes.keys()
        self._can_save_arrays = not self._checkpoint_suspension_count
        if self._recovery:
            self._recovery.record_plan(plan, written_names)
        if self._is_checkpointing and (checkpoints := self._checkpoints):
            checkpoints.record(entry, written_names, time.monotonic() - start_time)
            if self._can_save_arrays and checkpoints.is_due(self.sizes):
                commit = checkpoints.save(
                    self._run_without_journal, self.plan_count, self.counters, self.sizes
                )
                if self._recovery:
                    self._recovery.reset(commit.array_files)
        return entry.results

    def _adopt_idle_workers(self) -> None:
        """Between two plans: take a snapshot, and move the shards, if either is worth its cost."""
        recovery = self._recovery if self._can_save_arrays else None
        if recovery and recovery.save_if_due(self._run_without_journal, self.sizes):
            cast(ElasticRuntime, self.runtime).release_workers()
            self._has_empty_workers = True

    def _report_ignored_input(self, entry: JournalEntry) -> None:
        self._rejects.extend(entry.rejected_records)
        self._task_log.skipped_lines.update(entry.skipped_lines)

    def _run_without_journal(self, action: Step) -> list[Any]:
        reports = self._run_with_recovery([[action]])
        return [result for report in reports for result in report.results]

    def _run_with_recovery(self, plan: Plan) -> list[WorkerReport]:
        for failure_count in range(_MAX_RESTARTS + 1):
            try:
                if self._recovery and self._has_empty_workers:
                    self._recovery.restore_shards(self.share)
                    self._has_empty_workers = False
                reports = self.runtime.run(plan)
                break
            except WorkersLostError as error:
                self._has_empty_workers = True
                if failure_count == _MAX_RESTARTS:
                    raise LexweaveError(
                        f"stopped after {failure_count} restarts: {error}. Workers that fail at "
                        "the same step usually lack memory: raise spark.executor.memoryOverhead."
                    ) from None
                self.restart_count += 1
                self.progress.warn(f"Restarting the workers: {error}")
        self._update_shard_statistics(reports)
        return reports

    def _update_shard_statistics(self, reports: list[WorkerReport]) -> None:
        for report in reports:
            self._task_log.written_files.update(report.written_files)
            self.workers[report.shard_slice] = [report.worker_name] * len(report.counters)
            for name, byte_counts in report.sizes.items():
                sizes = self.sizes.setdefault(name, np.zeros(self.shard_count, np.int64))
                sizes[report.shard_slice] = byte_counts
        np.maximum(self.peak_bytes, sum(self.sizes.values()), out=self.peak_bytes)


def _bind_arguments(action: Step) -> Step:
    """Copy the arrays in `action.args`, so that the driver may modify them before the step runs."""
    args = tuple(
        AllGatherArgument(arg.name) if isinstance(arg, Aggregate) else arg for arg in action.args
    )
    return replace(action, args=map_arrays(args, np.copy))


def _get_function_name(action: Step | Rotation) -> str:
    function = action.visit.function if isinstance(action, Rotation) else action.function
    return getattr(function, "__name__", "")


def _check_paths(shard: Shard, directories: tuple[str, ...], input_paths: tuple[str, ...]) -> None:
    _check_paths_once(directories, input_paths)


@functools.lru_cache(maxsize=1)
def _check_paths_once(directories: tuple[str, ...], input_paths: tuple[str, ...]) -> None:
    """The cache spares a worker's other shards the check. `directories` are unique to a job."""
    for directory in directories:
        if not paths.exists(paths.join(directory, "probe")):
            raise ClusterAccessError(describe_unreachable_directory(directory))
    for path in input_paths:
        if not paths.exists(path):
            raise ClusterAccessError(
                f"{path}: the worker on {socket.gethostname()} cannot see this file. "
                "Put the inputs on a file system that all workers can access."
            )


def _discard_arrays(shard: Shard, names: tuple[str, ...]) -> None:
    for name in names:
        shard.discard(name)
