"""The two halves of `Engine.superstep`: send messages to vertices, and receive them.

A vertex's address is `row * shard_count + shard`. Messages are combined on the sender, and then
on the receiver in shard order. A stripe is the subset of the rows with one remainder modulo the
number of stripes; processing one stripe at a time bounds the memory of the messages.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from lexweave.engine.combiners import Combiner, combine_rows
from lexweave.engine.shard import Shard, Stripe


def in_stripe(shard: Shard, addresses: np.ndarray) -> np.ndarray:
    """Return a mask of the integer `addresses` that receive messages in the current stripe."""
    return addresses // shard.shard_count % shard.stripe.stripe_count == shard.stripe.stripe_index


def send_messages(
    shard: Shard, combiner: Combiner | None, stripe: Stripe, send: Callable[..., Any], *args: Any
) -> None:
    """Send the addresses and values that `send(shard, *args)` returns for `stripe`."""
    shard.stripe = stripe
    addresses, values = send(shard, *args)
    values = np.asarray(values)
    addresses = _validate_addresses(np.asarray(addresses), len(values), shard.shard_count)
    if stripe.stripe_count > 1:
        is_in_stripe = in_stripe(shard, addresses)
        if not is_in_stripe.all():
            addresses, values = addresses[is_in_stripe], values[is_in_stripe]
    rows, owners = np.divmod(addresses, shard.shard_count)
    if combiner is None:
        shard.send_to(owners, rows.astype(np.int32), values)
        return
    keys = owners << 32 | rows
    if not (keys[1:] > keys[:-1]).all():
        keys, values = _combine_messages(combiner, keys, values)
    offsets = np.searchsorted(keys, np.arange(shard.shard_count + 1) << 32)
    # The low 32 bits of a key are its row.
    shard.send(offsets, keys.astype(np.int32), values)


def receive_messages(
    shard: Shard, combiner: Combiner | None, receive: Callable[..., Any], *args: Any
) -> Any:
    """Return `receive(shard, rows, values, *args)` for the received messages, sorted by row."""
    rows, values = shard.inbox().columns()
    if combiner is None:
        order = np.argsort(rows, kind="stable")
        return receive(shard, rows[order], values[order], *args)
    rows, values = _combine_messages(combiner, rows, values)
    return receive(shard, rows, values, *args)


def _validate_addresses(addresses: np.ndarray, message_count: int, shard_count: int) -> np.ndarray:
    """Return `addresses` (message_count,) as int64. Each must name a row that int32 can hold."""
    if addresses.shape != (message_count,):
        raise ValueError(f"addresses has shape {addresses.shape}; expected ({message_count},)")
    if message_count:
        if addresses.dtype.kind not in "iu":
            raise ValueError(f"addresses has dtype {addresses.dtype}; expected an integer dtype")
        minimum, maximum = int(addresses.min()), int(addresses.max())
        limit = shard_count << 31
        if minimum < 0 or maximum >= limit:
            raise ValueError(
                f"addresses span {minimum}..{maximum}; expected [0, {limit}), since an address is "
                "row * shard_count + shard and a shard has at most 2**31 rows"
            )
    return addresses.astype(np.int64, copy=False)


def _combine_messages(
    combiner: Combiner, keys: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Reduce the `values` of each key in order. Return the sorted distinct keys and the totals."""
    distinct_keys, key_indices = np.unique(keys, return_inverse=True)
    return distinct_keys, combine_rows(combiner, key_indices, values, len(distinct_keys))
