"""The runtime that works on any Spark cluster: an exchange is a shuffle of a few large records.

Shard arrays are immutable files in the scratch directory: a task writes new files, and the driver
adopts them when the Spark job succeeds. So a retried task is harmless, and lineage never grows.
"""

import contextlib
import functools
import pickle
from collections.abc import Iterable, Iterator, MutableMapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark import cloudpickle

from lexweave.engine import codec, storage
from lexweave.engine.plan import Placement, Plan
from lexweave.engine.runtimes.actions import SparkAction
from lexweave.engine.runtimes.base import RuntimeRequest
from lexweave.engine.runtimes.failures import TaskFailure, raise_first_failure
from lexweave.engine.runtimes.sessions import is_connect_session
from lexweave.engine.runtimes.spark import (
    count_task_threads,
    extract_error_cause,
    freeze_long_lived_objects,
    get_worker_name,
    raise_if_permanent,
)
from lexweave.engine.storage import Spill
from lexweave.engine.worker import ExchangePayload, Worker, WorkerReport
from lexweave.errors import LexweaveError
from lexweave.io import paths
from lexweave.io.hadoop_settings import (
    HadoopSettings,
    get_loaded_hadoop_settings,
    set_hadoop_settings,
)

#: Spark cannot shuffle a record of 2 GB, so payloads are split.
_MAX_RECORD_BYTES = 1 << 26
_RECORD_SCHEMA = pa.schema([("target", pa.int32()), ("record", pa.binary())])

#: The file of each array of one shard, by name.
_ShardFiles = dict[str, Spill]
#: A target rank, and an encoded `_WorkerState`, `_PayloadChunk` or `TaskFailure`.
_Record = tuple[int, bytes]


class _TaskConfig(NamedTuple):
    placement: Placement
    seed: int
    directory: str
    stage_index: int
    #: Unpickled inside the task, so that a function that cannot be imported fails as a step does.
    pickled_stage: bytes
    is_last_stage: bool
    hadoop_settings: HadoopSettings


class _WorkerState(NamedTuple):
    """What a task passes to the task that holds the same shards in the next stage."""

    shard_files: list[_ShardFiles]
    #: The files that the driver deletes once the plan has succeeded.
    obsolete_paths: list[str]
    report: WorkerReport | None


class _PayloadChunk(NamedTuple):
    sender_rank: int
    offset: int
    data: bytes


class ShuffleRuntime:
    name = "shuffle"
    is_local = False

    def __init__(self, session: Any, request: RuntimeRequest, worker_count: int) -> None:
        self._session = session
        self._request = request
        self._min_worker_count = worker_count
        self._directory = paths.join(request.scratch_directory, "shards")
        self._shard_files: list[_ShardFiles] = [{} for _ in range(request.shard_count)]
        paths.make_directory(self._directory)

    def run(self, plan: Plan) -> list[WorkerReport]:
        placement = self._choose_placement()
        initial_records = []
        for rank in range(placement.worker_count):
            shard_files = [self._shard_files[i] for i in placement.get_worker_shards(rank)]
            initial_records.append((rank, codec.encode_bytes(_WorkerState(shard_files, [], None))))
        stages = placement.split_into_stages(plan)
        configs = [
            _TaskConfig(
                placement,
                self._request.seed,
                self._directory,
                stage_index,
                cloudpickle.dumps(stage),
                is_last_stage=stage_index == len(stages) - 1,
                hadoop_settings=get_loaded_hadoop_settings(),
            )
            for stage_index, stage in enumerate(stages)
        ]
        collect = _collect_from_frame if is_connect_session(self._session) else _collect_from_rdd
        action = SparkAction(
            self._session,
            f"{self._request.description} (shuffle runtime)",
            functools.partial(collect, self._session, initial_records, configs),
        )
        try:
            action.join()
        finally:
            action.stop()
        if action.error:
            raise_if_permanent(action.error)
            raise LexweaveError(f"the Spark job failed: {extract_error_cause(action.error)}")
        states = [codec.decode_bytes(record) for _, record in sorted(action.results)]
        raise_first_failure(states)
        self._shard_files = [files for state in states for files in state.shard_files]
        for state in states:
            for path in state.obsolete_paths:
                paths.remove(path)
        return [state.report for state in states]

    def _choose_placement(self) -> Placement:
        """Use more tasks than slots if the shards of a task would exceed its memory budget."""
        byte_count = sum(spill.length for files in self._shard_files for spill in files.values())
        worker_count = self._min_worker_count
        while byte_count > worker_count * self._request.memory_bytes:
            worker_count *= 2
        shard_count = len(self._shard_files)
        return Placement(shard_count, min(worker_count, shard_count))

    def close(self) -> None:
        pass


class _LazyShardValues(MutableMapping[str, Any]):
    """The values of a shard, each loaded from its file on first access."""

    def __init__(self, files: _ShardFiles) -> None:
        self.files = dict(files)
        self._loaded_values: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._loaded_values:
            self._loaded_values[name] = storage.load_spill(self.files[name])
        return self._loaded_values[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self._loaded_values[name] = value

    def __delitem__(self, name: str) -> None:
        self._loaded_values.pop(name, None)
        self.files.pop(name, None)

    def __contains__(self, name: object) -> bool:
        return name in self._loaded_values or name in self.files

    def __iter__(self) -> Iterator[str]:
        return iter(self.files.keys() | self._loaded_values.keys())

    def __len__(self) -> int:
        return len(self.files.keys() | self._loaded_values.keys())

    def save(self, names: set[str], directory: str) -> None:
        """Write the loaded values among `names` to new files in `directory`."""
        for name in names & self._loaded_values.keys():
            self.files[name] = storage.save_spill(directory, self._loaded_values[name])


def _collect_from_rdd(
    session: Any, initial_records: list[_Record], configs: list[_TaskConfig]
) -> list[_Record]:
    """Run one Spark stage for each of `configs`, and return the records of the last."""
    task_count = len(initial_records)
    records = session.sparkContext.parallelize(initial_records, task_count)
    for config in configs:
        if config.stage_index:
            records = records.partitionBy(task_count, int)
        records = records.mapPartitions(functools.partial(_run_partition, config))
    return records.collect()


def _collect_from_frame(
    session: Any, initial_records: list[_Record], configs: list[_TaskConfig]
) -> list[_Record]:
    """Like `_collect_from_rdd`, for Spark Connect. It is slower, so classic sessions use RDDs."""

    def run_batches(config: _TaskConfig) -> Any:
        def run_stage(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            rows = (row for batch in batches for row in batch.to_pylist())
            records = (
                (row["target"], row["record"]) if config.stage_index else initial_records[row["id"]]
                for row in rows
            )
            for target, record in _run_partition(config, records):
                yield pa.record_batch([[target], [record]], schema=_RECORD_SCHEMA)

        return run_stage

    task_count = len(initial_records)
    frame = session.range(0, task_count, 1, task_count)
    for config in configs:
        if config.stage_index:
            # Hashing may give one task several ranks. `repartitionById` needs Spark 4.1.
            name = "repartitionById" if hasattr(type(frame), "repartitionById") else "repartition"
            frame = getattr(frame, name)(task_count, frame["target"])
        frame = frame.mapInArrow(run_batches(config), "target int, record binary")
    return [(target, bytes(record)) for target, record in frame.collect()]


def _run_partition(config: _TaskConfig, partition: Iterable[_Record]) -> Iterator[_Record]:
    """Run the stage for each rank that has records in `partition`."""
    set_hadoop_settings(config.hadoop_settings)
    records_by_rank: dict[int, list[Any]] = {}
    for rank, record in partition:
        records_by_rank.setdefault(rank, []).append(codec.decode_bytes(record))
    for rank, records in records_by_rank.items():
        for target, record in _run_stage(config, rank, records):
            try:
                yield target, codec.encode_bytes(record)
            except TypeError as error:
                failure = TaskFailure.from_exception(error, config.stage_index, rank)
                yield target, codec.encode_bytes(failure)
    records_by_rank.clear()
    freeze_long_lived_objects()


def _run_stage(config: _TaskConfig, rank: int, records: list[Any]) -> Iterator[tuple[int, Any]]:
    """Yield pairs of a target rank and a `_WorkerState`, `_PayloadChunk` or `TaskFailure`."""
    failures = [record for record in records if isinstance(record, TaskFailure)]
    if not failures:
        [state] = [record for record in records if isinstance(record, _WorkerState)]
        try:
            state, encoded_payloads = _run_worker(config, rank, state, _decode_payloads(records))
        except Exception as error:
            failures = [TaskFailure.from_exception(error, config.stage_index, rank)]
        finally:
            # Spark reuses this process for other jobs.
            storage.clear_broadcast_cache()
    if failures:
        yield from ((target, min(failures)) for target in range(config.placement.worker_count))
        return
    yield rank, state
    for target, data in enumerate(encoded_payloads):
        for offset in range(0, len(data), _MAX_RECORD_BYTES):
            chunk = data[offset : offset + _MAX_RECORD_BYTES].tobytes()
            yield target, _PayloadChunk(rank, offset, chunk)


def _run_worker(
    config: _TaskConfig, rank: int, state: _WorkerState, received: Iterable[ExchangePayload]
) -> tuple[_WorkerState, list[np.ndarray]]:
    """Run the stage. Return the new state, and the encoded uint8 payload for each worker."""
    shard_values = [_LazyShardValues(files) for files in state.shard_files]
    thread_count = count_task_threads()
    worker = Worker(
        get_worker_name(), rank, config.placement, config.seed, thread_count, shard_values
    )
    with contextlib.closing(worker):
        payloads = worker.run(pickle.loads(config.pickled_stage), received)
        for values in shard_values:
            values.save(worker.written_names, config.directory)
        report = worker.create_report()
    if state.report:
        report = state.report.merge(report)
    shard_files = [values.files for values in shard_values]
    replaced_paths = _collect_paths(state.shard_files) - _collect_paths(shard_files)
    obsolete_paths = state.obsolete_paths + sorted(replaced_paths)
    if config.is_last_stage:
        return _WorkerState(shard_files, obsolete_paths, report), []
    encoded_payloads = [codec.join_buffers(codec.encode(payload)) for payload in payloads]
    return _WorkerState(shard_files, obsolete_paths, report._replace(results=[])), encoded_payloads


def _collect_paths(shard_files: list[_ShardFiles]) -> set[str]:
    return {spill.path for files in shard_files for spill in files.values()}


def _decode_payloads(records: list[Any]) -> Iterator[ExchangePayload]:
    """Yield each sender's payload. `records` is emptied, so that its chunks can be freed."""
    chunks_by_sender: dict[int, list[bytes]] = {}
    for chunk in sorted(record for record in records if isinstance(record, _PayloadChunk)):
        chunks_by_sender.setdefault(chunk.sender_rank, []).append(chunk.data)
    records.clear()
    while chunks_by_sender:
        yield codec.decode(codec.join_buffers(chunks_by_sender.popitem()[1]))
