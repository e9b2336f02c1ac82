"""The cost model of `--dry-run`, and input samples to predict from. See docs/scaling.md."""

import itertools
import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from lexweave.engine.combiners import SUM, combine_rows
from lexweave.engine.resources import count_cores
from lexweave.io.paths import InputFile
from lexweave.io.splits import InputSplit, compute_splits
from lexweave.io.text import BLOCK_BYTES
from lexweave.job.options import EngineOptions

#: The times of the two probes on the machine to which the constants of all models were fitted.
_REFERENCE_INTERPRETER_SECONDS, _REFERENCE_MEMORY_SECONDS = 3e-3, 3e-3
#: A probe runs this long for each pair or edge of the job, within these limits.
_PROBE_SECONDS_PER_WORK, _MIN_PROBE_SECONDS, _MAX_PROBE_SECONDS = 1e-8, 0.02, 1.0
_MAX_PROBE_THREADS = 16
#: To encrypt, send, receive and decrypt one byte.
_CORE_SECONDS_PER_NETWORK_BYTE = 2.5e-9
_SAMPLED_RANGE_COUNT = 16
_MAX_RANGE_COUNT = 1 << 16
_MAX_SAMPLED_BLOCKS = 8
_BYTE_UNITS = ("B", "kB", "MB", "GB", "TB", "PB")


class ClusterShape(NamedTuple):
    shard_count: int
    worker_count: int
    cores_per_worker: int
    #: The network bandwidth of a worker in each direction: 10 Gbit/s.
    link_bytes_per_second: float = 1.25e9

    @classmethod
    def from_options(cls, options: EngineOptions, default_shard_count: int) -> "ClusterShape":
        """Describe this machine, or `--workers` workers of `--threads` cores each."""
        shard_count = options.shards or default_shard_count
        core_count = options.threads or (1 if options.workers else count_cores())
        return cls(shard_count, min(options.workers or 1, shard_count), core_count)


class Cost(NamedTuple):
    """The predicted resources of one stage of a job."""

    #: Pairs or edges, as the manifest's `work` counts them.
    work: float
    #: Between shards, as the manifest's `bytes_sent` counts them.
    bytes_sent: float
    #: Those of `bytes_sent` that pass between workers.
    bytes_on_network: float
    #: The arrays of all shards, as the manifest's `peak_bytes` counts them.
    bytes_held: float
    #: The peak memory of one worker, including its messages.
    bytes_per_worker: float
    #: In kernels, which use all cores.
    core_seconds: float
    #: In Python code, summed over the workers. The threads of one worker cannot share it.
    interpreter_seconds: float
    #: The fraction of the transfers that happens during computation.
    overlap_fraction: float = 0.0

    def estimate_seconds(self, cluster: ClusterShape) -> float:
        """Return the wall time."""
        core_count = min(cluster.worker_count * cluster.cores_per_worker, cluster.shard_count)
        core_seconds = self.core_seconds + _CORE_SECONDS_PER_NETWORK_BYTE * self.bytes_on_network
        busy_seconds = core_seconds / core_count + self.interpreter_seconds / cluster.worker_count
        link_seconds = self.bytes_on_network / cluster.worker_count / cluster.link_bytes_per_second
        hidden_seconds = self.overlap_fraction * min(busy_seconds, link_seconds)
        return busy_seconds + link_seconds - hidden_seconds


class Slowdown(NamedTuple):
    """This machine's time for two kinds of work, divided by that of the reference machine."""

    interpreter: float
    #: Of kernels that are bound by memory access.
    memory: float


def time_probe(run_probe: Callable[[int], Any], cluster: ClusterShape, work: float) -> float:
    """Return the mean seconds of `run_probe(thread_index)` while the cluster's cores all run it.

    Cores that share a cache, a physical core or a host are slower than one core alone. A job with
    more `work`, in pairs or edges, is probed for longer.
    """
    duration = min(max(_PROBE_SECONDS_PER_WORK * work, _MIN_PROBE_SECONDS), _MAX_PROBE_SECONDS)

    def time_repeats(thread_index: int) -> float:
        start_time, repeat_count = time.perf_counter(), 0
        while (seconds := time.perf_counter() - start_time) < duration or not repeat_count:
            run_probe(thread_index)
            repeat_count += 1
        return seconds / repeat_count

    run_probe(0)  # Loads the kernels.
    thread_count = count_probe_threads(cluster)
    with ThreadPoolExecutor(thread_count) as pool:
        return sum(pool.map(time_repeats, range(thread_count))) / thread_count


def count_probe_threads(cluster: ClusterShape) -> int:
    core_count = cluster.worker_count * cluster.cores_per_worker
    return min(core_count, cluster.shard_count, count_cores(), _MAX_PROBE_THREADS)


def measure_slowdown(cluster: ClusterShape, work: float) -> Slowdown:
    """Time two short probes. Equal processors differ by a factor of two when they are shared."""
    values = np.ones(1 << 20)
    key_count = len(values) // 4
    keys = np.random.default_rng(0).integers(key_count, size=len(values), dtype=np.uint32)

    def call_numpy(_thread_index: int) -> None:
        for start in range(1000):
            np.concatenate([values[start : start + 4], np.zeros(4)]).sum()

    interpreter_seconds = time_probe(call_numpy, ClusterShape(1, 1, 1), work)
    memory_seconds = time_probe(lambda _: combine_rows(SUM, keys, values, key_count), cluster, work)
    return Slowdown(
        interpreter_seconds / _REFERENCE_INTERPRETER_SECONDS,
        memory_seconds / _REFERENCE_MEMORY_SECONDS,
    )


def format_prediction(
    sizes: dict[str, float], cost: Cost, cluster: ClusterShape, stage: str
) -> dict[str, Any]:
    """Return the metrics of `--dry-run`, with their console output as `text`.

    Parameters
    ----------
    sizes : the predicted size of the input, by unit, such as "tokens"
    stage : the part of the job that `cost` covers, such as "training"
    """
    seconds = cost.estimate_seconds(cluster)
    lines = {
        "input": ", ".join(f"about {size:,.0f} {unit}" for unit, size in sizes.items()),
        "layout": f"{cluster.shard_count} shards on {cluster.worker_count} × "
        f"{cluster.cores_per_worker} cores",
        "memory": f"{format_byte_count(cost.bytes_per_worker)} on each worker",
        "network": f"{format_byte_count(cost.bytes_on_network)} for {stage}",
        "time": f"{seconds:,.3g} s for {stage}".replace("e+0", "e"),
    }
    text = "\n".join(f"  {name:9}{line}" for name, line in lines.items())
    # Programs read these keys from `--json`, so they are independent of the field names.
    metrics = {
        **sizes,
        "shards": cluster.shard_count,
        "workers": cluster.worker_count,
        "cores_a_worker": cluster.cores_per_worker,
        "work": cost.work,
        "bytes_sent": cost.bytes_sent,
        "bytes_on_network": cost.bytes_on_network,
        "bytes_held": cost.bytes_held,
        "bytes_a_worker": cost.bytes_per_worker,
    }
    return {
        **{name: round(value) for name, value in metrics.items()},
        "core_seconds": cost.core_seconds + cost.interpreter_seconds,
        "seconds": seconds,
        "text": f"Prediction from a sample of the input; nothing was run.\n{text}",
    }


def format_byte_count(byte_count: float) -> str:
    """Return three significant digits and a decimal unit, such as "1.25 GB"."""
    exponent = min(int(math.log(max(byte_count, 1), 1000)), len(_BYTE_UNITS) - 1)
    return f"{byte_count / 1000**exponent:.3g} {_BYTE_UNITS[exponent]}"


def sample_batches[Batch](
    files: list[InputFile],
    can_split: Callable[[InputFile], bool],
    read_split: Callable[[InputSplit], Iterator[Batch]],
) -> tuple[list[Batch], float]:
    """Read evenly spaced ranges of `files`. Return their batches and their fraction of the input.

    `read_split` yields about one batch for every `BLOCK_BYTES` of a split.
    """
    total_bytes = max(1, sum(file.uncompressed_size for file in files))
    range_count = min(max(_SAMPLED_RANGE_COUNT, 2 * total_bytes // BLOCK_BYTES), _MAX_RANGE_COUNT)
    ranges = list(filter(None, compute_splits(files, range_count, can_split)))
    sampled_ranges = ranges[:: math.ceil(len(ranges) / _SAMPLED_RANGE_COUNT)]
    blocks_per_split = max(2, _MAX_SAMPLED_BLOCKS // len(sampled_ranges))
    max_batch_count = blocks_per_split + 2
    batches, sampled_bytes = [], 0
    for split in itertools.chain(*sampled_ranges):
        split_batches = list(itertools.islice(read_split(split), max_batch_count))
        batches += split_batches
        is_large = split.uncompressed_size > blocks_per_split * BLOCK_BYTES
        is_truncated = is_large and len(split_batches) == max_batch_count
        sampled_bytes += max_batch_count * BLOCK_BYTES if is_truncated else split.uncompressed_size
    return batches, min(1.0, sampled_bytes / total_bytes) or 1.0


def extrapolate_distinct_count(
    half_sample_count: int, sample_count: int, sample_fraction: float
) -> float:
    """Predict the distinct items of the whole input by Heaps' law: a power of the input's size.

    Parameters
    ----------
    half_sample_count, sample_count : the distinct items in half of the sample, and in all of it
    sample_fraction : the size of the sample divided by that of the input
    """
    exponent = math.log2(max(sample_count, 1) / max(half_sample_count, 1))
    return sample_count / sample_fraction ** min(exponent, 1)
