"""`lookup_by_key`: request values from the shard that owns each key, and receive its replies."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lexweave.engine.collectives.exchange import compute_key_hashes, intern_key_column
from lexweave.engine.messages import concatenate_columns, take_rows
from lexweave.engine.plan import Step, step, writes
from lexweave.engine.shard import Shard
from lexweave.kernels.arrays import make_read_only
from lexweave.kernels.hashing import compute_remainders
from lexweave.kernels.jit import kernel

if TYPE_CHECKING:
    from lexweave.engine.driver import Engine

_QUERIES, _PENDING = "lookup.queries", "lookup.pending"


class LookupResult(NamedTuple):
    """The replies for the rows `first_row : first_row + row_count` of one shard's key columns."""

    #: The distinct keys (key_count,) of those rows.
    keys: Any
    #: The columns that `compute` returned, each with one row for each of `keys`.
    values: tuple[Any, ...]
    #: Integers (key_column_count, row_count): the index in `keys` of each requested key.
    key_indices: np.ndarray
    first_row: int
    pass_index: int


class _Queries(NamedTuple):
    keys: Any
    #: Integers (key_column_count, row_count), indices into `keys`.
    key_indices: np.ndarray
    #: Pass i requests the rows pass_offsets[i]:pass_offsets[i + 1].
    pass_offsets: np.ndarray


class _PendingRequest(NamedTuple):
    #: In the order in which they were sent, which is the order of the replies.
    keys: Any
    key_indices: np.ndarray
    first_row: int


def lookup_by_key(
    engine: "Engine",
    keys: Step,
    compute: Step,
    consume: Step,
    reply_bytes: int = 8,
    range_offsets: np.ndarray | None = None,
    deduplicate: bool = True,
) -> list[list[Any]]:
    """Compute a value for each key on its owner, and deliver it to the shards that request it.

    Parameters
    ----------
    keys : `(shard, *args)` returns a tuple of key columns of one type and length; it runs once.
        The keys of one row are answered in the same pass
    compute : `(shard, keys, *args)` returns a tuple of columns with one row for each key
    consume : `(shard, result: LookupResult, *args)`; it runs on every shard in every pass
    reply_bytes : the size of one key's reply, which bounds the keys in one pass
    range_offsets : int64 (shard_count + 1,). If given, keys are NumPy integers, and shard i owns
        those in [range_offsets[i], range_offsets[i + 1]) instead of those that hash to it
    deduplicate : False saves hashing where there is one key column with no repeats. `compute`
        then receives a key once for each shard that requests it

    Returns
    -------
    What `consume` returned, indexed by shard and then by pass. There is at least one pass.
    """
    keys_per_pass = max(1, engine.message_capacity_bytes // reply_bytes)
    pass_count = max(engine.run(keys.wrap_in(_prepare_queries, keys_per_pass, deduplicate)))
    results_by_pass = [
        engine.run(
            step(_send_requests, pass_index, range_offsets),
            compute.wrap_in(_send_replies, deduplicate),
            consume.wrap_in(_consume_replies, pass_index),
        )
        for pass_index in range(pass_count)
    ]
    engine.drop(_QUERIES)
    return [list(results) for results in zip(*results_by_pass, strict=True)]


@writes(_QUERIES)
def _prepare_queries(
    shard: Shard,
    keys_per_pass: int,
    deduplicate: bool,
    get_keys: Callable[..., Sequence[Any]],
    *args: Any,
) -> int:
    key_columns = get_keys(shard, *args)
    if deduplicate:
        keys, key_indices = intern_key_column(concatenate_columns(key_columns))
    else:
        [keys] = key_columns
        key_indices = np.arange(len(keys), dtype=np.int32)
    key_indices = key_indices.reshape(len(key_columns), len(key_columns[0]))
    pass_offsets = np.array([0, key_indices.shape[1]])
    if len(keys) > keys_per_pass:
        pass_offsets = _split_into_passes(make_read_only(key_indices), len(keys), keys_per_pass)
    shard[_QUERIES] = _Queries(keys, key_indices, pass_offsets)
    return len(pass_offsets) - 1


@kernel
def _split_into_passes(key_indices: np.ndarray, key_count: int, keys_per_pass: int) -> np.ndarray:
    """Return int64 row offsets of passes that each end once they hold `keys_per_pass` keys.

    Parameters
    ----------
    key_indices : int32 (key_column_count, row_count), each in [0, key_count)
    """
    row_count = key_indices.shape[1]
    pass_offsets = np.zeros(row_count + 1, np.int64)
    last_pass_of_key = np.full(key_count, -1, np.int64)
    pass_index = distinct_count = 0
    for row in range(row_count):
        if distinct_count >= keys_per_pass:
            pass_index += 1
            distinct_count = 0
        for key_index in key_indices[:, row]:
            distinct_count += last_pass_of_key[key_index] != pass_index
            last_pass_of_key[key_index] = pass_index
        pass_offsets[pass_index + 1] = row + 1
    return pass_offsets[: pass_index + 2].copy()


@writes(_PENDING)
def _send_requests(shard: Shard, pass_index: int, range_offsets: np.ndarray | None) -> None:
    keys, key_indices, pass_offsets = shard[_QUERIES]
    pass_count = len(pass_offsets) - 1
    first_row, stop_row = pass_offsets[np.minimum([pass_index, pass_index + 1], pass_count)]
    if stop_row - first_row < key_indices.shape[1]:
        key_indices = key_indices[:, first_row:stop_row]
        used_indices, key_indices = np.unique(key_indices, return_inverse=True)
        keys = take_rows(keys, used_indices)
    if range_offsets is None:
        owners = compute_remainders(compute_key_hashes(keys), shard.shard_count)
    else:
        owners = np.searchsorted(range_offsets, keys, "right") - 1
    order = shard.send_to(owners, keys)
    reply_indices = np.empty(len(order), np.int32)
    reply_indices[order] = np.arange(len(order))
    shard[_PENDING] = _PendingRequest(
        take_rows(keys, order), reply_indices[key_indices], int(first_row)
    )


def _send_replies(
    shard: Shard, deduplicate: bool, compute: Callable[..., Sequence[Any]], *args: Any
) -> None:
    inbox = shard.inbox()
    [keys] = inbox.columns()
    if deduplicate:
        keys, key_indices = intern_key_column(keys)
        replies: Sequence[Any] = [
            take_rows(values, key_indices) for values in compute(shard, keys, *args)
        ]
    else:
        replies = compute(shard, keys, *args)
    shard.send(inbox.compute_sender_offsets(), *replies)


@writes(_PENDING)
def _consume_replies(shard: Shard, pass_index: int, consume: Callable[..., Any], *args: Any) -> Any:
    keys, key_indices, first_row = shard.pop(_PENDING)
    values = tuple(shard.inbox().columns())
    return consume(shard, LookupResult(keys, values, key_indices, first_row, pass_index), *args)
