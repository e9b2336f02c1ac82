"""Exchanges between shards that own contiguous ranges of the dense vertex ids [0, vertex_count).

`starts` is int64 (shard_count + 1,): shard i owns the ids starts[i]:starts[i + 1], and a vertex
array has one row for each of them. An exchange is not split into passes, since it is no larger
than the arrays that the shard already holds.
"""

from typing import Any

import numpy as np

from lexweave.engine.collectives.routes import OwnerRoute
from lexweave.engine.combiners import MIN, Combiner, combine_rows
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.graphlib.dense_ids import intern_integers
from lexweave.kernels.jit import helper

#: int32 (id_count,): the index of each requested id among the replies.
_REPLY_INDICES = "ranges.reply_indices"
#: An edge is two int64 ids.
_BYTES_PER_EDGE = 16


def list_owned_ids(shard: Shard, starts: np.ndarray) -> np.ndarray:
    """Return the int64 ids of this shard's range."""
    return np.arange(starts[shard.index], starts[shard.index + 1])


@helper
def find_owner(starts: np.ndarray, vertex: int) -> int:
    """Return the shard whose range has `vertex`, by a binary search with no branch on the data."""
    owner, candidate_count = 0, len(starts) - 1
    while candidate_count > 1:
        half = candidate_count >> 1
        owner += half * (starts[np.uint64(owner + half)] <= vertex)
        candidate_count -= half
    return owner


def count_active_shards(engine: Engine, edge_count: int, max_edges_per_shard: int) -> int:
    """Return the fewest shards that hold `edge_count` edges within the limit and the memory budget.

    A graph that has shrunk moves to fewer shards, where more of its edges are local.
    """
    capacity = min(max_edges_per_shard, engine.message_capacity_bytes // _BYTES_PER_EDGE)
    return min(max(1, -(-edge_count // max(1, capacity))), engine.shard_count)


def send_to_range_owners(shard: Shard, starts: np.ndarray, ids: np.ndarray, *columns: Any) -> None:
    """Send the ascending int64 `ids`, and `columns` with as many rows, to the ids' owners."""
    shard.send(np.searchsorted(ids, starts), ids, *columns)


def receive_range_rows(shard: Shard, starts: np.ndarray) -> tuple[OwnerRoute, list[Any]]:
    """Return the route of the ids that `send_to_range_owners` sent, and their other columns."""
    inbox = shard.inbox()
    ids, *columns = inbox.columns()
    start, stop = starts[shard.index : shard.index + 2]
    rows = (ids - start).astype(np.uint32)
    return OwnerRoute(inbox.compute_sender_offsets(), rows, int(stop - start)), columns


def reply_with_totals(shard: Shard, combiner: Combiner) -> None:
    """Answer each `(id, value)` from `send_to_range_owners` with the reduction for that id."""
    inbox = shard.inbox()
    ids, values = inbox.columns()
    distinct_ids, indices = intern_integers(ids)
    totals = combine_rows(combiner, indices, values, len(distinct_ids))
    shard.send(inbox.compute_sender_offsets(), totals.take(indices, axis=0))


def fetch_vertex_values(
    engine: Engine, ids_name: str, values_name: str, starts: np.ndarray, output_name: str
) -> None:
    """Store as `output_name` the rows of the vertex array `values_name` at the ids `ids_name`.

    `ids_name` is an int64 shard array of any shape, and `values_name` is one-dimensional.
    """
    engine.defer(
        step(_request_values, ids_name, starts),
        step(_reply_with_values, values_name, starts),
        step(_store_replies, output_name, writes=[output_name]),
    )


@writes(_REPLY_INDICES)
def _request_values(shard: Shard, ids_name: str, starts: np.ndarray) -> None:
    ids: np.ndarray = shard[ids_name]
    distinct_ids, indices = intern_integers(ids.reshape(-1))
    shard[_REPLY_INDICES] = indices.reshape(ids.shape)
    send_to_range_owners(shard, starts, distinct_ids)


def _reply_with_values(shard: Shard, values_name: str, starts: np.ndarray) -> None:
    route, _ = receive_range_rows(shard, starts)
    shard.send(route.offsets, shard[values_name][route.indices])


@writes(_REPLY_INDICES)
def _store_replies(shard: Shard, output_name: str) -> None:
    [values] = shard.inbox().columns()
    shard[output_name] = values[shard.pop(_REPLY_INDICES)]


def relabel_by_minimum_id(engine: Engine, name: str, starts: np.ndarray) -> None:
    """Replace each label of the int64 vertex array `name` by the minimum id that has that label.

    Labels are in [0, vertex_count).
    """
    engine.defer(
        step(_send_minimum_ids, name, starts),
        step(reply_with_totals, MIN),
        step(_store_replies, name, writes=[name]),
    )


@writes(_REPLY_INDICES)
def _send_minimum_ids(shard: Shard, name: str, starts: np.ndarray) -> None:
    labels, indices = intern_integers(shard[name])
    shard[_REPLY_INDICES] = indices
    minimum_ids = combine_rows(MIN, indices, list_owned_ids(shard, starts), len(labels))
    send_to_range_owners(shard, starts, labels, minimum_ids)


def move_vertex_rows(
    engine: Engine, name: str, old_starts: np.ndarray, new_starts: np.ndarray
) -> None:
    """Repartition the vertex array `name` from the ranges `old_starts` to `new_starts`."""
    engine.defer(
        step(_send_rows, name, old_starts, new_starts), step(_store_rows, name, writes=[name])
    )


def _send_rows(shard: Shard, name: str, old_starts: np.ndarray, new_starts: np.ndarray) -> None:
    start, stop = old_starts[shard.index : shard.index + 2]
    shard.send(new_starts.clip(start, stop) - start, shard[name])


def _store_rows(shard: Shard, name: str) -> None:
    [shard[name]] = shard.inbox().columns()


def store_owned_ids(shard: Shard, name: str, starts: np.ndarray) -> None:
    """Store each vertex's own id as the vertex array `name`."""
    shard[name] = list_owned_ids(shard, starts)
