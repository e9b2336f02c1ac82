"""Run stages on a range of shards. A runtime starts these workers and connects them."""

import time
from collections.abc import Callable, Iterable, Iterator, MutableMapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, NamedTuple

import numpy as np

from lexweave.engine import codec
from lexweave.engine.aggregators import send_slices
from lexweave.engine.messages import MessageBatch, MessageStore, SentRows, split_by_worker
from lexweave.engine.plan import AllGatherArgument, Placement, RotationPhase, Stage, Step
from lexweave.engine.rotation import RingRotation
from lexweave.engine.shard import BUSY_SECONDS, COUNTERS, Shard, StepCancelledError, WorkerContext
from lexweave.engine.storage import Broadcast
from lexweave.io.rejects import RejectCollector, RejectedRecord
from lexweave.io.task_log import TaskLog
from lexweave.kernels.arrays import freeze_arrays, map_arrays

#: A step that takes less CPU time on a shard is mostly Python code, for which threads would only
#: contend for the GIL.
_MIN_PARALLEL_SECONDS = 3e-4


class ExchangePayload(NamedTuple):
    """The data that one worker sends to another in one exchange."""

    message_batches: list[MessageBatch]
    #: The blocks of a rotation, by the index of the shard that owns each.
    blocks: dict[int, Any]


class WorkerReport(NamedTuple):
    """What a worker returns to the driver after a plan."""

    worker_name: str
    first_shard: int
    #: What the last step returned on each of the worker's shards.
    results: list[Any]
    #: float64 (worker_shard_count, len(COUNTERS)).
    counters: np.ndarray
    #: For each array that the plan wrote, its int64 (worker_shard_count,) bytes on each shard.
    sizes: dict[str, np.ndarray]
    rejected_records: list[RejectedRecord]
    #: These two are the fields of `TaskLog`.
    written_files: dict[str, int]
    skipped_lines: dict[str, str]

    @property
    def shard_slice(self) -> slice:
        return slice(self.first_shard, self.first_shard + len(self.counters))

    def merge(self, later: "WorkerReport") -> "WorkerReport":
        """Combine this report with that of a `later` stage on the same shards."""
        return later._replace(
            counters=self.counters + later.counters,
            sizes=self.sizes | later.sizes,
            rejected_records=self.rejected_records + later.rejected_records,
            written_files=self.written_files | later.written_files,
            skipped_lines=self.skipped_lines | later.skipped_lines,
        )


class Worker:
    """Holds the shards that `placement` assigns to `rank`, and runs steps on them in threads."""

    def __init__(
        self,
        name: str,
        rank: int,
        placement: Placement,
        seed: int,
        thread_count: int,
        shard_values: Sequence[MutableMapping[str, Any]] | None = None,
    ) -> None:
        """`shard_values` is the storage of each shard; by default, an empty dict."""
        self.name = name
        self.rank = rank
        self.placement = placement
        #: The arrays that steps have written since the last report.
        self.written_names: set[str] = set()
        self._context = WorkerContext(placement.shard_count)
        shard_indices = placement.get_worker_shards(rank)
        shard_values = shard_values or [{} for _ in shard_indices]
        self.shards = [
            Shard(index, placement.shard_count, seed, values, self._context)
            for index, values in zip(shard_indices, shard_values, strict=True)
        ]
        # The calling thread also runs steps.
        self._pool_size = min(thread_count, len(shard_indices)) - 1
        self._pool = ThreadPoolExecutor(max(1, self._pool_size), "lexweave")
        self._results: list[Any] = []
        self._rejected_records: list[RejectedRecord] = []
        self._task_log = TaskLog()
        #: Whether a step was too short for threads when it last ran, by its function names.
        self._is_short_step: dict[tuple[str, ...], bool] = {}
        self._rotation: RingRotation | None = None
        #: The messages of an overlapped rotation: those that have arrived, and the target rank and
        #: the batches to send in each later phase.
        self._early_batches: list[MessageBatch] = []
        self._scheduled_batches: dict[int, tuple[int, list[MessageBatch]]] = {}

    def cancel(self) -> None:
        """Make the running and all later stages raise `StepCancelledError`. Thread-safe."""
        self._context.stop_event.set()

    def close(self) -> None:
        self._context.stop_event.set()
        self._pool.shutdown()
        self.shards.clear()
        self._rotation = None

    def run(self, stage: Stage, received: Iterable[ExchangePayload]) -> list[ExchangePayload]:
        """Run `stage` on the payloads of the last exchange. Return a payload for each worker."""
        message_store, blocks = self._unpack_payloads(stage[0], received)
        payloads = [ExchangePayload([], {}) for _ in range(self.placement.worker_count)]
        for shard in self.shards:
            shard.outbox = {}
        for action in stage:
            self._check_cancellation()
            if isinstance(action, RotationPhase):
                if not action.phase_index:
                    message_store = MessageStore()
                    self._start_rotation(action)
                self._run_rotation_phase(action, blocks, payloads)
            else:
                self._run_step(action, message_store)
        del message_store
        for payload, batches in zip(payloads, self._pop_outboxes(self.shards), strict=True):
            payload.message_batches.extend(batches)
        return payloads

    def run_deferred_visits(self) -> None:
        """Run the visits that the last stage left for the time of the exchange after it."""
        if self._rotation:
            self._rotation.run_deferred_visits()

    def create_report(self) -> WorkerReport:
        """Return the results and statistics since the last report, and reset them."""
        report = WorkerReport(
            worker_name=self.name,
            first_shard=self.shards[0].index,
            results=map_arrays(self._results, np.copy),
            counters=np.array([shard.counters for shard in self.shards]),
            sizes={name: self._count_stored_bytes(name) for name in self.written_names},
            rejected_records=self._rejected_records,
            written_files=self._task_log.written_files,
            skipped_lines=self._task_log.skipped_lines,
        )
        self.written_names = set()
        self._results = []
        self._rejected_records = []
        self._task_log = TaskLog()
        for shard in self.shards:
            shard.counters = [0.0] * len(COUNTERS)
        return report

    def _count_stored_bytes(self, name: str) -> np.ndarray:
        values = (shard.values.get(name, ()) for shard in self.shards)
        return np.array(
            [
                value.nbytes if type(value) is np.ndarray else codec.count_bytes(value)
                for value in values
            ]
        )

    def _resolve_argument(self, arg: Any, message_store: MessageStore) -> Any:
        """Return the read-only value that a step receives for `arg`."""
        if isinstance(arg, Broadcast):
            return arg.value
        if isinstance(arg, AllGatherArgument):
            # Every shard receives the same slices, so they are concatenated once for the worker.
            target = self.shards[0].index
            [arg] = message_store.get_inbox(arg.name, target, self.placement.shard_count).columns()
        return freeze_arrays(arg)

    def _run_step(self, step: Step, message_store: MessageStore) -> None:
        self.written_names |= step.writes
        args = [self._resolve_argument(arg, message_store) for arg in step.args]
        self._results = [None] * len(self.shards)
        # A step that failed may have left these.
        self._context.reduction.clear()
        self._context.cached_results.clear()
        cpu_seconds: list[float] = []

        def run_on_shards(local_indices: Iterable[int]) -> None:
            start_cpu_time = time.thread_time()
            with (
                RejectCollector(step.max_rejects).activate() as rejects,
                self._task_log.collect_records(),
            ):
                for local_index in local_indices:
                    shard = self.shards[local_index]
                    start_time = time.perf_counter()
                    shard.begin_step(step, message_store)
                    self._results[local_index] = step.function(shard, *args)
                    shard.end_step()
                    # The limit is for each shard, so that errors do not depend on the threads.
                    self._rejected_records.extend(rejects.records.values())
                    rejects.records.clear()
                    shard.counters[BUSY_SECONDS] += time.perf_counter() - start_time
            cpu_seconds.append(time.thread_time() - start_cpu_time)

        def iterate_while_short() -> Iterator[int]:
            for local_index in pending_indices:
                self._check_cancellation()
                start_time = time.perf_counter()
                yield local_index
                if time.perf_counter() - start_time > 4 * _MIN_PARALLEL_SECONDS:
                    return

        functions = filter(callable, (step.function, *args))
        step_key = tuple(getattr(function, "__name__", "") for function in functions)
        pending_indices = iter(range(len(self.shards)))
        # A step that was short last time runs in this thread, until it is slow on some shard.
        if self._is_short_step.get(step_key, False):
            run_on_shards(iterate_while_short())
        if remaining_indices := list(pending_indices):
            self._run_in_parallel(run_on_shards, remaining_indices)
        self._is_short_step[step_key] = sum(cpu_seconds) < _MIN_PARALLEL_SECONDS * len(self.shards)
        self._context.cached_results.clear()
        for first_shard, total in self._context.reduction.pop_subtrees():
            send_slices(self.shards[first_shard - self.shards[0].index], total)

    def _check_cancellation(self) -> None:
        if self._context.stop_event.is_set():
            raise StepCancelledError

    def _unpack_payloads(
        self, first_action: Step | RotationPhase, payloads: Iterable[ExchangePayload]
    ) -> tuple[MessageStore, dict[int, Any]]:
        batches: list[MessageBatch] = []
        blocks: dict[int, Any] = {}
        for payload in payloads:
            batches += payload.message_batches
            blocks |= payload.blocks
        if isinstance(first_action, RotationPhase) and first_action.phase_index:
            self._early_batches += batches
            if not first_action.is_last:
                return MessageStore(), blocks
            batches, self._early_batches = self._early_batches, []
        return MessageStore(batches, self.shards[0].index), blocks

    def _pop_outboxes(self, shards: Sequence[Shard]) -> list[list[MessageBatch]]:
        """Return the batches for each worker, and empty the outboxes of `shards`."""
        rows_by_channel: dict[str, list[SentRows]] = {}
        for shard in shards:
            for channel, rows in shard.outbox.items():
                rows_by_channel.setdefault(channel, []).append(rows)
            shard.outbox = {}
        batches_by_channel = [
            split_by_worker(channel, sent_rows, self.placement, self.rank)
            for channel, sent_rows in rows_by_channel.items()
        ]
        ranks = range(self.placement.worker_count)
        return [[batches[rank] for batches in batches_by_channel] for rank in ranks]

    def _start_rotation(self, phase: RotationPhase) -> None:
        """Forget any failed rotation, and spread the sent messages over the exchanges."""
        self._rotation = None
        self._early_batches, self._scheduled_batches = [], {}
        if not (phase.overlaps_transfers and phase.rotation.overlaps_previous_step):
            for shard in self.shards:
                shard.outbox = {}
            return
        # In each exchange but the first and the last, which have less computation to hide them,
        # half of the shards send to one peer, and no two workers send to the same peer.
        middle = len(self.shards) // 2
        for half_index, shards in enumerate((self.shards[:middle], self.shards[middle:])):
            for rank, batches in enumerate(self._pop_outboxes(shards)):
                if distance := (rank - self.rank) % self.placement.worker_count:
                    self._scheduled_batches[2 * distance - 1 + half_index] = rank, batches
                else:
                    self._early_batches += batches

    def _run_rotation_phase(
        self, phase: RotationPhase, blocks: dict[int, Any], payloads: list[ExchangePayload]
    ) -> None:
        """Visit the received `blocks`, and add what this phase sends to `payloads`."""
        visit = phase.rotation.visit
        self.written_names |= {phase.rotation.array_name, *visit.writes}
        # The shuffle runtime runs each phase on a new worker.
        self._rotation = self._rotation or RingRotation(
            phase,
            self.placement,
            self.rank,
            self.shards,
            [self._resolve_argument(arg, MessageStore()) for arg in visit.args],
            self._pool_size + 1,
            self._run_in_parallel,
        )
        # Rank -1 is the last worker.
        payloads[self.rank - 1].blocks.update(self._rotation.run_phase(phase, blocks))
        if phase.phase_index in self._scheduled_batches:
            rank, batches = self._scheduled_batches.pop(phase.phase_index)
            payloads[rank].message_batches.extend(batches)
        if phase.is_last:
            self._rotation = None

    def _run_in_parallel(
        self, consume: Callable[[Iterator[int]], None], indices: Iterable[int]
    ) -> None:
        """Call `consume` on all threads, with iterators that share the ascending `indices`.

        Raise the error of the lowest index.
        """
        pending_indices = iter(indices)
        errors: dict[int, Exception] = {}

        def run_pending_calls() -> None:
            current_index = -1

            def iterate_indices() -> Iterator[int]:
                nonlocal current_index
                while not (errors or self._context.stop_event.is_set()):
                    if (current_index := next(pending_indices, -1)) < 0:
                        return
                    yield current_index

            try:
                consume(iterate_indices())
            except Exception as error:
                errors[current_index] = error

        futures = [self._pool.submit(run_pending_calls) for _ in range(self._pool_size)]
        try:
            run_pending_calls()
            for future in futures:
                if not future.cancel():
                    future.result()
        except BaseException:
            self._context.stop_event.set()
            wait(futures)
            raise
        if errors:
            raise errors[min(errors)]
        self._check_cancellation()
