"""`group_by_key` and `reduce_by_key`: bring the rows of each key to the shard that owns the key."""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lexweave.engine.collectives.exchange import (
    Batch,
    HashPartitioner,
    buffer_rows,
    exchange_rows,
    intern_key_column,
)
from lexweave.engine.combiners import SUM, Combiner, combine_rows
from lexweave.engine.messages import group_indices, take_rows
from lexweave.engine.plan import Step
from lexweave.engine.shard import Shard

if TYPE_CHECKING:
    from lexweave.engine.driver import Engine


class KeyGroups(NamedTuple):
    """The complete groups that one shard receives in one pass."""

    #: The distinct keys (key_count,), in ascending order.
    keys: Any
    #: int64 (key_count + 1,). Rows offsets[i]:offsets[i + 1] of each column have keys[i].
    offsets: np.ndarray
    #: Within a key, rows are ordered by sending shard and then as they were yielded.
    columns: tuple[Any, ...]
    pass_index: int = 0


def group_by_key(
    engine: "Engine", rows: Step, consume: Step, working_set_factor: float = 1.0
) -> list[list[Any]]:
    """Give all rows with the same key to one call of `consume`.

    Parameters
    ----------
    rows : `(shard, *args)` yields batches `(keys, *columns)`; it runs once
    consume : `(shard, groups: KeyGroups, *args)`; it runs on every shard in every pass
    working_set_factor : how many times the messages' memory `consume` needs

    Returns
    -------
    What `consume` returned, indexed by shard and then by pass. With no batch there is no pass.
    """
    byte_count = max(buffer_rows(engine, rows))
    pass_count = engine.count_stripes(working_set_factor * byte_count) if byte_count else 0
    return exchange_rows(engine, HashPartitioner(pass_count), consume.wrap_in(_consume_groups))


def group_batch(batch: Batch, pass_index: int = 0) -> KeyGroups:
    """Group the rows of one batch `(keys, *columns)` in memory."""
    keys, *columns = batch
    distinct_keys, key_indices = intern_key_column(keys, is_sorted=True)
    order, offsets = group_indices(key_indices, len(distinct_keys))
    sorted_columns = tuple(take_rows(column, order) for column in columns)
    return KeyGroups(distinct_keys, offsets, sorted_columns, pass_index)


def _consume_groups(
    shard: Shard, batch: Batch, pass_index: int, consume: Callable[..., Any], *args: Any
) -> Any:
    return consume(shard, group_batch(batch, pass_index), *args)


def reduce_by_key(
    engine: "Engine", rows: Step, consume: Step, combiner: Combiner = SUM, is_combined: bool = False
) -> list[list[Any]]:
    """Reduce the values of each key: within a batch, then on the sender, then in shard order.

    Parameters
    ----------
    rows : `(shard, *args)` yields batches `(keys, values)`; `values` is numeric, of shape
        (row_count,) or (row_count, width)
    consume : `(shard, keys, values, *args)`, with distinct keys in order of arrival; it runs on
        every shard in every pass
    is_combined : True if no key repeats within a batch, which saves hashing it

    Returns
    -------
    What `consume` returned, indexed by shard and then by pass. With no batch there is no pass.
    """
    if not is_combined:
        rows = rows.wrap_in(_reduce_each_batch, combiner)
    byte_count = max(buffer_rows(engine, rows))
    partitioner = HashPartitioner(engine.count_stripes(byte_count) if byte_count else 0)
    receive = consume.wrap_in(_consume_totals, combiner)
    return exchange_rows(engine, partitioner, receive, functools.partial(_reduce_batch, combiner))


def _reduce_each_batch(
    shard: Shard, combiner: Combiner, generate: Callable[..., Iterable[Batch]], *args: Any
) -> Iterator[Batch]:
    return (_reduce_batch(combiner, batch) for batch in generate(shard, *args))


def _reduce_batch(combiner: Combiner, batch: Batch) -> Batch:
    keys, values = batch
    distinct_keys, key_indices = intern_key_column(keys)
    totals = combine_rows(combiner, key_indices, values, len(distinct_keys))
    return distinct_keys, totals


def _consume_totals(
    shard: Shard,
    batch: Batch,
    _pass_index: int,
    combiner: Combiner,
    consume: Callable[..., Any],
    *args: Any,
) -> Any:
    return consume(shard, *_reduce_batch(combiner, batch), *args)
