"""Sharded aggregators: arrays that are reduced across shards and stored as one slice on each."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from lexweave.engine.combiners import Combiner
from lexweave.engine.plan import AllGatherArgument, step
from lexweave.engine.shard import Shard
from lexweave.engine.tree_reduction import reduce_subtrees

if TYPE_CHECKING:
    from lexweave.engine.driver import Engine


@dataclass(frozen=True)
class Aggregate:
    """The driver's handle to the concatenation of every shard's array `name`.

    A step that takes it as an argument receives the complete array.
    """

    engine: "Engine" = field(repr=False)
    name: str

    def map(self, function: Callable[..., Any], *args: Any, into: str = "") -> "Aggregate":
        """Store `function(slice, *args)` as each slice of `into`, by default of this aggregate.

        An aggregate in `args` is replaced by its slice on the same shard.
        """
        into = into or self.name
        slice_args = _reference_slices(self, *args)
        self.engine.defer(step(_store_result, into, function, *slice_args, writes=[into]))
        return Aggregate(self.engine, into)

    def axpy(self, factor: float, other: "Aggregate") -> "Aggregate":
        """Add `factor * other` to this aggregate."""
        return self.map(_add_multiple, factor, other)

    def apply_to_slices(self, function: Callable[..., Any], *args: Any) -> list[Any]:
        """Return `function(slice, *args)` for each slice. The results are sent to the driver."""
        return self.engine.run(step(_apply_to_slice, function, *_reference_slices(self, *args)))

    def dot(self, other: "Aggregate") -> float:
        """Return the float64 inner product with `other`, which has the same shape."""
        return sum(self.apply_to_slices(_compute_inner_product, other))

    def collect(self) -> np.ndarray:
        """Return the complete array on the driver."""
        return np.concatenate(self.apply_to_slices(np.asarray))


@dataclass(frozen=True)
class _SliceReference:
    """A step argument that stands for the shard's slice of the aggregate `name`."""

    name: str


def _reference_slices(*args: Any) -> list[Any]:
    return [_SliceReference(arg.name) if isinstance(arg, Aggregate) else arg for arg in args]


def compute_slice_offsets(row_count: int, shard_count: int) -> np.ndarray:
    """Return the int64 offsets (shard_count + 1,) that split `row_count` rows evenly."""
    return np.arange(shard_count + 1) * row_count // shard_count


def add_contribution(
    shard: Shard, combiner: Combiner, contribute: Callable[..., Any], *args: Any
) -> None:
    """Add the array that `contribute(shard, *args)` returns to the worker's reduction."""
    rows = np.atleast_1d(contribute(shard, *args))
    shard.context.reduction.add(shard.index, rows, combiner)


def send_slices(shard: Shard, rows: np.ndarray) -> None:
    """Send slice i of `rows` (row_count, ...), the total of a subtree, to shard i."""
    shard.send(compute_slice_offsets(len(rows), shard.shard_count), rows)


def reduce_slices(shard: Shard, name: str, combiner: Combiner) -> None:
    """Store as `name` the reduction of what `send_slices` sent."""
    inbox = shard.inbox()
    [rows] = inbox.columns()
    subtree_count = len(inbox.senders)
    totals = rows.reshape(subtree_count, len(rows) // subtree_count, *rows.shape[1:])
    shard[name] = reduce_subtrees(inbox.senders, totals, combiner)


def store_slice(shard: Shard, name: str, rows: np.ndarray) -> None:
    """Store as `name` this shard's slice of `rows` (row_count, ...)."""
    offsets = compute_slice_offsets(len(rows), shard.shard_count)
    shard[name] = rows[offsets[shard.index] : offsets[shard.index + 1]].copy()


def broadcast_slices(shard: Shard, arguments: list[AllGatherArgument]) -> None:
    """Send this shard's slice of each aggregate to all shards, on the channel with its name."""
    for argument in arguments:
        rows = shard[argument.name]
        # The first shard's rows give an empty aggregate its type.
        if len(rows) or not shard.index:
            shard.send(None, rows, channel=argument.name)


def _apply_to_slice(shard: Shard, function: Callable[..., Any], *args: Any) -> Any:
    return function(*(shard[arg.name] if isinstance(arg, _SliceReference) else arg for arg in args))


def _store_result(shard: Shard, name: str, function: Callable[..., Any], *args: Any) -> None:
    shard[name] = _apply_to_slice(shard, function, *args)


def _add_multiple(rows: np.ndarray, factor: float, other: np.ndarray) -> np.ndarray:
    return rows + factor * other


def _compute_inner_product(left: np.ndarray, right: np.ndarray) -> float:
    # Not BLAS, whose order of summation depends on its thread count.
    return float(np.multiply(left, right, dtype=np.float64).sum())
