"""One partition of a job's data, as a step sees it."""

import itertools
import threading
import zlib
from collections.abc import Callable, Hashable, MutableMapping
from typing import Any, NamedTuple

import numpy as np

from lexweave.engine.messages import Inbox, MessageStore, SentRows, group_indices, take_rows
from lexweave.engine.plan import Step
from lexweave.engine.tree_reduction import TreeReduction
from lexweave.kernels.arrays import freeze_arrays, map_arrays
from lexweave.kernels.simd import copy_aligned

#: The manifest's names for the elements of `Shard.counters`.
COUNTERS = ("rows_read", "bytes_sent", "work", "busy_s")
ROWS_READ, BYTES_SENT, WORK, BUSY_SECONDS = range(len(COUNTERS))


class Stripe(NamedTuple):
    """The rows with `row % stripe_count == stripe_index`."""

    stripe_index: int
    stripe_count: int


class StepCancelledError(Exception):
    """The job was interrupted while the step was running."""


def create_random_generator(seed: int, *key: int | str) -> np.random.Generator:
    """Return a generator that depends only on `seed` and `key`."""
    entropy = [zlib.crc32(part.encode()) if isinstance(part, str) else part for part in key]
    return np.random.default_rng([seed, *entropy])


class _ReadOnlyView(NamedTuple):
    """Kept between steps, since creating it costs more than a step on a small shard."""

    value: Any
    frozen_value: Any
    arrays: list[np.ndarray]


class WorkerContext:
    """The state that the shards of one worker share."""

    def __init__(self, shard_count: int) -> None:
        self.stop_event = threading.Event()
        #: The worker sends its subtrees after the step that added to it.
        self.reduction = TreeReduction(shard_count)
        #: The results of `Shard.compute_once` in the current step.
        self.cached_results: dict[Hashable, Any] = {}
        self.cache_lock = threading.RLock()


class Shard:
    """Named values, an inbox and an outbox. `shard[name]` is read-only unless the step writes it.

    Stored and sent arrays never share memory with another stored value, so a step has the same
    effect whether or not the runtime serializes them.
    """

    def __init__(
        self,
        index: int,
        shard_count: int,
        seed: int,
        values: MutableMapping[str, Any],
        context: WorkerContext,
    ) -> None:
        self.index = index
        self.shard_count = shard_count
        self.seed = seed
        #: The stripe of the current superstep.
        self.stripe = Stripe(0, 1)
        #: The stored values, without the checks and the read-only views of `shard[name]`.
        self.values = values
        self.counters = [0.0] * len(COUNTERS)
        #: By channel.
        self.outbox: dict[str, SentRows] = {}
        self.context = context
        #: The NumPy arrays of each read-only value that the current step has read, by name.
        self._accessed_arrays: dict[str, list[np.ndarray]] = {}
        #: The values in `writes` that the current step has read or stored.
        self._writable_values: dict[str, Any] = {}
        self._read_only_views: dict[str, _ReadOnlyView] = {}

    def begin_step(self, step: Step, message_store: MessageStore) -> None:
        self._step = step
        self._message_store = message_store
        for name in step.writes:
            self._read_only_views.pop(name, None)

    def end_step(self) -> None:
        """Copy the outgoing arrays that overlap a stored array, which a later step may modify."""
        if self.outbox and (stored_arrays := self._list_accessed_arrays()):

            def copy_if_stored(value: Any) -> Any:
                is_stored = isinstance(value, np.ndarray) and _overlaps_any(value, stored_arrays)
                return value.copy() if is_stored else value

            for channel, (sender, offsets, columns) in self.outbox.items():
                columns = tuple(map(copy_if_stored, columns))
                self.outbox[channel] = SentRows(sender, copy_if_stored(offsets), columns)
        self._accessed_arrays, self._writable_values = {}, {}
        del self._message_store

    def __contains__(self, name: str) -> bool:
        return name in self.values

    def __getitem__(self, name: str) -> Any:
        if name in self._step.unreadable_names:
            raise RuntimeError(
                f"the sending step reads {name!r}, which the receiving step writes, so the "
                "result would depend on the stripes. Receive into another array."
            )
        value = self.values[name]
        if name in self._step.writes:
            value = map_arrays(value, _make_writable)
            self.values[name] = self._writable_values[name] = value
            return value
        view = self._read_only_views.get(name)
        if view is None or view.value is not value:
            view = _ReadOnlyView(value, freeze_arrays(value), _list_arrays(value))
            # A step could modify the copy of a list or a dict, so that is not reused.
            items = value if isinstance(value, tuple) else (value,)
            if not any(isinstance(item, tuple | list | dict) for item in items):
                self._read_only_views[name] = view
        self._accessed_arrays[name] = view.arrays
        return view.frozen_value

    def __setitem__(self, name: str, value: Any) -> None:
        self._check_declared(name)
        self._writable_values.pop(name, None)
        other_arrays = self._list_accessed_arrays()

        def copy_if_needed(array: np.ndarray) -> np.ndarray:
            needs_copy = not array.flags.c_contiguous or _overlaps_any(array, other_arrays)
            return copy_aligned(array) if needs_copy else array

        self.values[name] = self._writable_values[name] = map_arrays(value, copy_if_needed)

    def pop(self, name: str) -> Any:
        """Delete the value `name`, and return it."""
        value = self[name]
        self.discard(name)
        return value

    def discard(self, name: str) -> None:
        """Delete the value `name` if it exists."""
        self._check_declared(name)
        self._writable_values.pop(name, None)
        if name in self.values:
            del self.values[name]

    def _check_declared(self, name: str) -> None:
        if name not in self._step.writes:
            raise RuntimeError(f"a step changes {name!r} without declaring it with @writes")

    def _list_accessed_arrays(self) -> list[np.ndarray]:
        arrays = _list_arrays(self._writable_values)
        for value_arrays in self._accessed_arrays.values():
            arrays += value_arrays
        return arrays

    def compute_once[Result](self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """Return `compute()`, which runs once for each `key` on each worker in the current step.

        The result must be the same on every shard, and must not be modified.
        """
        with self.context.cache_lock:
            if key not in self.context.cached_results:
                self.context.cached_results[key] = compute()
            return self.context.cached_results[key]

    def rng(self, *key: int | str) -> np.random.Generator:
        """Return a generator that depends only on the seed, `key` and this shard's index."""
        return create_random_generator(self.seed, *key, self.index + 1)

    def create_stream_key(self, *key: int | str) -> int:
        """Like `rng`, but return a stream key for `kernels.random.generate_bits`."""
        return int(self.rng(*key).integers(1 << 62))

    def record_progress(self, rows_read: int = 0, work: int = 0) -> None:
        """Add to the shard's counters. A long step calls this often, so that it can be stopped."""
        self.counters[ROWS_READ] += rows_read
        self.counters[WORK] += work
        if self.context.stop_event.is_set():
            raise StepCancelledError

    def send(self, offsets: np.ndarray | None, *columns: Any, channel: str = "") -> None:
        """Send rows `offsets[i]:offsets[i + 1]` of the NumPy or Arrow `columns` to shard i.

        `offsets` is integers (shard_count + 1,), or None to send every row to every shard.
        """
        if offsets is not None and len(offsets) != self.shard_count + 1:
            raise ValueError(f"got {len(offsets)} offsets; expected {self.shard_count + 1}")
        row_count = len(columns[0]) if offsets is None else int(offsets[-1])
        byte_count = 0
        for column in columns:
            if len(column) != row_count:
                raise ValueError(
                    f"columns have lengths {list(map(len, columns))}; offsets end at {row_count}"
                )
            if isinstance(column, np.ndarray) and column.dtype.hasobject:
                raise TypeError("a column has dtype object; expected numbers or an Arrow array")
            byte_count += column.nbytes
        if channel in self.outbox:
            raise RuntimeError(f"a shard sends once on channel {channel!r} between exchanges")
        columns = tuple(map(_make_contiguous, columns))
        self.outbox[channel] = SentRows(self.index, offsets, columns)
        if offsets is None:
            self.counters[BYTES_SENT] += byte_count * (self.shard_count - 1)
        elif row_count:
            local_row_count = int(offsets[self.index + 1] - offsets[self.index])
            self.counters[BYTES_SENT] += byte_count * (row_count - local_row_count) // row_count

    def send_to(self, targets: np.ndarray, *columns: Any, channel: str = "") -> np.ndarray:
        """Send row i of `columns` to shard `targets[i]`. Return the row indices in sent order."""
        order, offsets = group_indices(targets, self.shard_count)
        self.send(offsets, *(take_rows(column, order) for column in columns), channel=channel)
        return order

    def inbox(self, channel: str = "") -> Inbox:
        """Return the rows that the previous step sent to this shard on `channel`."""
        return self._message_store.get_inbox(channel, self.index, self.shard_count)


def _overlaps_any(array: np.ndarray, other_arrays: list[np.ndarray]) -> bool:
    return any(map(np.may_share_memory, itertools.repeat(array), other_arrays))


def _list_arrays(value: Any) -> list[np.ndarray]:
    arrays: list[np.ndarray] = []
    map_arrays(value, arrays.append)
    return arrays


def _make_contiguous(column: Any) -> Any:
    return np.ascontiguousarray(column) if isinstance(column, np.ndarray) else column


def _make_writable(array: np.ndarray) -> np.ndarray:
    return array if array.flags.writeable else copy_aligned(array)
