"""Routes for repeated exchanges between the shards that use a key and the shard that owns it.

Keys are sent and hashed once. Later exchanges carry only values, in the same order. Each function
runs inside a step, and the step after a `send_*` calls the matching `receive_*`:

    client (uses the keys)             owner
    send_keys                    ->    receive_keys             once
    send_to_owners               ->    receive_from_clients     push (or `reduce_from_clients`)
    receive_from_owners          <-    send_to_clients          pull

Every shard is both a client and an owner. It stores its `ClientRoute` and `OwnerRoute` as shard
state. An exchange is not split into passes: it is no larger than the values that the shard holds.
"""

from typing import Any, NamedTuple

import numpy as np

from lexweave.engine.collectives.exchange import compute_key_hashes, intern_key_column
from lexweave.engine.combiners import SUM, Combiner, combine_rows
from lexweave.engine.messages import group_indices, take_rows
from lexweave.engine.shard import Shard
from lexweave.kernels.arrays import compute_offsets, expand_ranges, freeze_arrays
from lexweave.kernels.hashing import compute_remainders
from lexweave.kernels.jit import kernel


class ClientRoute(NamedTuple):
    """The owners of the values that one shard uses."""

    #: int64 (shard_count + 1,). Shard i owns the sent rows offsets[i]:offsets[i + 1].
    offsets: np.ndarray
    #: int64 (row_count,): the client's index of each sent row. None if the client keeps its values
    #: in the order in which they are sent, which saves a permutation in every exchange.
    order: np.ndarray | None

    def expand(self, value_counts: np.ndarray) -> "ClientRoute":
        """Return the route of flat values, of which the key in sent row i has value_counts[i].

        The client keeps those values in sent order.
        """
        return ClientRoute(compute_offsets(value_counts)[self.offsets], None)


class OwnerRoute(NamedTuple):
    """The clients of the values that one shard owns."""

    #: int64 (shard_count + 1,). Shard i uses the received rows offsets[i]:offsets[i + 1].
    offsets: np.ndarray
    #: uint32 (row_count,): the index among the owned values of each received row.
    indices: np.ndarray
    owned_count: int

    def expand(self, value_counts: np.ndarray) -> "OwnerRoute":
        """Return the route of flat values, of which owned key i has value_counts[i]."""
        value_offsets = compute_offsets(value_counts)
        row_lengths = value_counts[self.indices]
        indices = expand_ranges(value_offsets[self.indices], row_lengths).astype(np.uint32)
        offsets = compute_offsets(row_lengths)[self.offsets]
        return OwnerRoute(offsets, indices, int(value_offsets[-1]))


class ReceivedKeys(NamedTuple):
    route: OwnerRoute
    #: The owned keys (owned_count,), distinct and ascending.
    keys: Any
    #: The columns that came with the keys, with one row for each of `route.indices`.
    columns: tuple[Any, ...]


def send_keys(shard: Shard, keys: Any, *columns: Any) -> ClientRoute:
    """Send a key column (row_count,), and `columns` with as many rows, to the keys' owners."""
    owners = compute_remainders(compute_key_hashes(keys), shard.shard_count)
    order, offsets = group_indices(owners, shard.shard_count)
    route = ClientRoute(offsets, order)
    send_to_owners(shard, route, keys, *columns)
    return route


def receive_keys(shard: Shard) -> ReceivedKeys:
    """Receive what `send_keys` sent to this shard."""
    inbox = shard.inbox()
    keys, *columns = inbox.columns()
    owned_keys, indices = intern_key_column(keys, is_sorted=True)
    route = OwnerRoute(inbox.compute_sender_offsets(), indices.view(np.uint32), len(owned_keys))
    return ReceivedKeys(route, owned_keys, tuple(columns))


def send_to_owners(shard: Shard, route: ClientRoute, *columns: Any) -> None:
    """Send `columns`, with one row for each key or value of the client, to the owners."""
    if route.order is not None:
        columns = tuple(take_rows(column, route.order) for column in columns)
    shard.send(route.offsets, *columns)


def receive_from_clients(shard: Shard) -> np.ndarray:
    """Return the one column that the clients sent: a row for each of `OwnerRoute.indices`."""
    [values] = shard.inbox().columns()
    return values


def reduce_from_clients(shard: Shard, route: OwnerRoute, combiner: Combiner = SUM) -> np.ndarray:
    """Reduce the clients' values in shard order and in their dtype. Return (owned_count, ...)."""
    return combine_rows(combiner, route.indices, receive_from_clients(shard), route.owned_count)


def send_to_clients(shard: Shard, route: OwnerRoute, values: np.ndarray) -> None:
    """Send each row of `values` (owned_count, ...) to the shards that use it."""
    if len(values) != route.owned_count:
        raise ValueError(f"values has {len(values)} rows; expected {route.owned_count}")
    if values.ndim > 1:
        shard.send(route.offsets, take_rows(values, route.indices))
        return
    gathered = np.empty(len(route.indices), values.dtype)
    _gather_values(*freeze_arrays((values, route.indices)), gathered)
    shard.send(route.offsets, gathered)


def receive_from_owners(shard: Shard, route: ClientRoute) -> np.ndarray:
    """Return what `send_to_clients` sent, with one row for each key or value of the client."""
    [values] = shard.inbox().columns()
    if route.order is None:
        return values
    reordered = np.empty_like(values)
    reordered[route.order] = values
    return reordered


@kernel
def _gather_values(values: np.ndarray, indices: np.ndarray, gathered: np.ndarray) -> None:
    """Set `gathered` (row_count,) to `values[indices]`, without widening the uint32 `indices`."""
    for i in range(len(indices)):
        gathered[i] = values[indices[i]]
