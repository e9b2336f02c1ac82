"""`sort_by_key`: a sample sort over all shards."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.engine.collectives.exchange import Batch, buffer_rows, exchange_rows, iterate_buffer
from lexweave.engine.messages import take_rows
from lexweave.engine.plan import Step, step
from lexweave.engine.shard import Shard
from lexweave.kernels.arrays import to_numpy

if TYPE_CHECKING:
    from lexweave.engine.driver import Engine

_SAMPLES_PER_RANGE = 32


class SortedRun(NamedTuple):
    """One range of the keys. Runs are in ascending order by shard, and then by `pass_index`."""

    keys: pa.Array
    columns: tuple[Any, ...]
    pass_index: int


class _RangePartitioner(NamedTuple):
    pass_count: int
    #: The minimum key of each range but the first.
    splitters: pa.Array

    def assign(self, keys: pa.Array, shard_count: int) -> tuple[np.ndarray, np.ndarray]:
        # Arrow has no binary search. In a stable sort, a key follows the splitters up to its own.
        order = to_numpy(pc.array_sort_indices(pa.concat_arrays([self.splitters, keys])))
        range_indices = np.empty(len(order), np.int64)
        range_indices[order] = np.cumsum(order < len(self.splitters))
        return np.divmod(range_indices[len(self.splitters) :], self.pass_count)


def sort_by_key(engine: "Engine", rows: Step, consume: Step) -> list[list[Any]]:
    """Sort rows stably by ascending key, across all shards.

    Parameters
    ----------
    rows : `(shard, *args)` yields batches `(keys, *columns)`; it runs once. `keys` is any Arrow
        array that Arrow sorts, such as a struct array for several sort keys
    consume : `(shard, run: SortedRun, *args)`; it runs on every shard in every pass

    Returns
    -------
    What `consume` returned, indexed by shard and then by pass. With no batch there is no pass.
    """
    byte_counts = buffer_rows(engine, rows)
    if not any(byte_counts):
        return exchange_rows(engine, _RangePartitioner(0, pa.nulls(0)), consume)
    pass_count = engine.count_stripes(max(byte_counts))
    range_count = engine.shard_count * pass_count
    # Each shard samples in proportion to its size, so that all samples have the same weight.
    sample_counts = np.ceil(np.divide(byte_counts, sum(byte_counts)) * range_count)
    samples = engine.run(step(_sample_keys, _SAMPLES_PER_RANGE * sample_counts.astype(np.int64)))
    sample = pa.concat_arrays([keys for shard_samples in samples for keys in shard_samples]).sort()
    splitter_indices = np.arange(1, range_count if len(sample) else 1) * len(sample) // range_count
    partitioner = _RangePartitioner(pass_count, sample.take(splitter_indices))
    return exchange_rows(engine, partitioner, consume.wrap_in(_consume_run))


def _sample_keys(shard: Shard, sample_counts: np.ndarray) -> list[pa.Array]:
    row_count = sum(len(keys) for keys, *_ in iterate_buffer(shard))
    stride = max(1, row_count // max(1, sample_counts[shard.index]))
    samples, first_row = [], 0
    for keys, *_ in iterate_buffer(shard):
        samples.append(keys.take(np.arange(-first_row % stride, len(keys), stride)))
        first_row += len(keys)
    return samples


def _consume_run(
    shard: Shard, batch: Batch, pass_index: int, consume: Callable[..., Any], *args: Any
) -> Any:
    order = to_numpy(pc.array_sort_indices(batch[0])).astype(np.int64)
    keys, *columns = (take_rows(column, order) for column in batch)
    return consume(shard, SortedRun(keys, tuple(columns), pass_index), *args)
