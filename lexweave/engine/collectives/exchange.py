"""Move keyed rows to their target shards in as many passes as the memory budget requires."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.engine import codec, storage
from lexweave.engine.messages import concatenate_columns, take_rows
from lexweave.engine.plan import Step, step, writes
from lexweave.engine.shard import Shard
from lexweave.kernels.arrays import to_numpy
from lexweave.kernels.hashing import compute_remainders, hash_keys, intern_keys, intern_sorted_keys

if TYPE_CHECKING:
    from lexweave.engine.driver import Engine

#: A batch of rows: the key column, then the other columns.
Batch = tuple[Any, ...]
_BUFFER = "collective.buffer"


class HashPartitioner(NamedTuple):
    """Assigns each key to a shard and a pass by its hash."""

    pass_count: int

    def assign(self, keys: Any, shard_count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the target shard and the pass of each key, both int64 (key_count,)."""
        hashes = compute_key_hashes(keys)
        pass_indices = compute_remainders(hashes // shard_count, self.pass_count)
        return compute_remainders(hashes, shard_count), pass_indices


def compute_key_hashes(keys: Any) -> np.ndarray:
    """Return non-negative int64 hashes (key_count,) of a key column."""
    return hash_keys(keys) if isinstance(keys, pa.Array) else keys


def intern_key_column(keys: Any, is_sorted: bool = False) -> tuple[Any, np.ndarray]:
    """Return the distinct keys of a key column, and each key's int32 index among them.

    The distinct keys are ascending if `is_sorted`, and otherwise in order of appearance.
    """
    intern = intern_sorted_keys if is_sorted else intern_keys
    if isinstance(keys, pa.Array):
        return intern(keys)
    distinct_keys, key_indices = intern(pa.array(keys))
    return to_numpy(distinct_keys), key_indices


def buffer_rows(engine: "Engine", rows: Step) -> list[int]:
    """Run `rows` and keep its batches, on disk beyond the budget. Return each shard's bytes."""
    capacity = engine.message_capacity_bytes
    return engine.run(rows.wrap_in(_buffer_batches, capacity, engine.spill_directory))


def iterate_buffer(shard: Shard) -> Iterator[Batch]:
    """Yield the batches that `buffer_rows` stored on this shard."""
    for batch in shard[_BUFFER]:
        yield storage.load_spill(batch) if isinstance(batch, storage.Spill) else batch
        shard.record_progress()


def exchange_rows(
    engine: "Engine",
    partitioner: Any,
    receive: Step,
    combine: Callable[[Batch], Batch] | None = None,
) -> list[list[Any]]:
    """Send the buffered rows to the shards that `partitioner.assign` names, and free the buffer.

    Parameters
    ----------
    partitioner : has `pass_count` and `assign`, as `HashPartitioner` does
    receive : called as `(shard, batch, pass_index, *args)`, with the rows in sender order
    combine : if given, shrinks the concatenated batches of a sender before they are sent

    Returns
    -------
    What `receive` returned, indexed by shard and then by pass.
    """
    shared_partitioner = engine.share(partitioner)
    results_by_pass = [
        engine.run(
            step(_send_pass, shared_partitioner, pass_index, combine),
            receive.wrap_in(_receive_pass, pass_index),
        )
        for pass_index in range(partitioner.pass_count)
    ]
    results = [
        [pass_results[index] for pass_results in results_by_pass]
        for index in range(engine.shard_count)
    ]
    if not partitioner.pass_count:
        engine.drop(_BUFFER)
    return results


@writes(_BUFFER)
def _buffer_batches(
    shard: Shard,
    capacity_bytes: int,
    spill_directory: str,
    generate: Callable[..., Iterable[Batch]],
    *args: Any,
) -> int:
    batches: list[Any] = []
    byte_count = 0
    for batch in map(tuple, generate(shard, *args)):
        # The extra byte distinguishes a shard with an empty batch from one with no batch.
        byte_count += codec.count_bytes(batch) + 1
        fits_in_memory = byte_count <= capacity_bytes
        batches.append(batch if fits_in_memory else storage.save_spill(spill_directory, batch))
        shard.record_progress()
    shard[_BUFFER] = batches
    return byte_count


@writes(_BUFFER)
def _send_pass(
    shard: Shard, partitioner: Any, pass_index: int, combine: Callable[[Batch], Batch] | None
) -> None:
    batches = []
    for batch in iterate_buffer(shard):
        if partitioner.pass_count > 1:
            _, pass_indices = partitioner.assign(batch[0], shard.shard_count)
            row_indices = np.flatnonzero(pass_indices == pass_index)
            batch = tuple(take_rows(column, row_indices) for column in batch)
        batches.append(batch)
    if pass_index == partitioner.pass_count - 1:
        shard.discard(_BUFFER)
    if not batches:
        return
    if len(batches) == 1:
        [batch] = batches
    else:
        batch = tuple(map(concatenate_columns, zip(*batches, strict=True)))
        batch = combine(batch) if combine else batch
    del batches
    target_shards, _ = partitioner.assign(batch[0], shard.shard_count)
    shard.send_to(target_shards, *batch)


def _receive_pass(shard: Shard, pass_index: int, receive: Callable[..., Any], *args: Any) -> Any:
    return receive(shard, tuple(shard.inbox().columns()), pass_index, *args)
