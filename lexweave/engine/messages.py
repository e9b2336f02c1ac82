"""Messages between shards: columns of NumPy or Arrow arrays, sorted by target shard.

A worker sends another one `MessageBatch` for each channel. What concerns a pair of shards is an
element of its offset matrix, so Python works only once for each shard and each pair of workers.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.engine.message_columns import RowRanges, create_column_reader, unify_chunk_types
from lexweave.engine.plan import Placement
from lexweave.kernels.arrays import compute_offsets, make_read_only
from lexweave.kernels.jit import kernel

#: If a shard sends a worker more on average, copying its rows costs more than encoding a view.
_MAX_PACKED_BYTES_PER_SENDER = 1 << 16


class SentRows(NamedTuple):
    """The arguments of one call of `Shard.send`."""

    sender: int
    offsets: np.ndarray | None
    columns: tuple[Any, ...]


class MessageBatch(NamedTuple):
    """The rows that several shards send on one channel to a range of shards.

    Sender i gives target j the rows `offsets[i, j] : offsets[i, j + 1] + broadcast_counts[i]` of
    the chunk `chunk_indices[i]` of each column.
    """

    channel: str
    #: int64 (sender_count,), ascending.
    senders: np.ndarray
    #: int64 (sender_count, target_count + 1). Constant for a sender that broadcasts.
    offsets: np.ndarray
    #: int64 (sender_count,): the rows that go to every target.
    broadcast_counts: np.ndarray
    chunk_indices: np.ndarray
    #: For each column, its chunks.
    columns: list[Sequence[Any]]
    #: Whether a sender sent a row to any shard, even outside this batch's targets.
    has_rows: bool

    def select_ranges(self, targets: range) -> RowRanges:
        """Return each sender's rows for `targets`, which count from the batch's first target."""
        starts = self.offsets[:, targets.start].copy()
        lengths = self.offsets[:, targets.stop] - starts
        lengths += self.broadcast_counts
        return RowRanges(starts, lengths, int(lengths.sum()))


def split_by_worker(
    channel: str, sent_rows: Sequence[SentRows], placement: Placement, own_rank: int
) -> list[MessageBatch]:
    """Return the batch for each worker. `sent_rows` are in ascending order of sender."""
    batch = _create_batch(channel, sent_rows, placement.shard_count)
    readers = None
    if placement.worker_count > 1:
        byte_count = sum(chunk.nbytes for chunks in batch.columns for chunk in chunks)
        if byte_count <= _MAX_PACKED_BYTES_PER_SENDER * len(sent_rows) * placement.worker_count:
            readers = _create_readers(batch)
    batches = []
    for rank in range(placement.worker_count):
        targets = placement.get_worker_shards(rank)
        offsets = batch.offsets[:, targets.start : targets.stop + 1]
        if rank == own_rank:
            batches.append(batch._replace(offsets=offsets))
            continue
        ranges = batch.select_ranges(targets)
        offsets = offsets - ranges.starts[:, None]
        chunk_indices = batch.chunk_indices
        columns: list[Sequence[Any]]
        if readers is None:
            slices = list(map(slice, ranges.starts, ranges.starts + ranges.lengths))
            columns = [
                [chunk[rows] for chunk, rows in zip(chunks, slices, strict=True)]
                for chunks in batch.columns
            ]
        else:
            columns = [[reader.gather(ranges)] for reader in readers]
            offsets += compute_offsets(ranges.lengths)[:-1, None]
            chunk_indices = np.zeros_like(chunk_indices)
        batches.append(
            batch._replace(offsets=offsets, chunk_indices=chunk_indices, columns=columns)
        )
    return batches


def _create_batch(channel: str, sent_rows: Sequence[SentRows], shard_count: int) -> MessageBatch:
    offsets = np.zeros((len(sent_rows), shard_count + 1), np.int64)
    broadcast_counts = np.zeros(len(sent_rows), np.int64)
    for i, rows in enumerate(sent_rows):
        if rows.offsets is None:
            broadcast_counts[i] = len(rows.columns[0])
        else:
            offsets[i] = rows.offsets
    # The kernel that copies the rows does not check bounds.
    if offsets[:, 0].min() < 0 or (offsets[:, 1:] < offsets[:, :-1]).any():
        raise ValueError("the offsets of Shard.send must be non-negative and ascending")
    has_rows = (offsets[:, -1] + broadcast_counts > 0).tolist()
    columns = zip(*(rows.columns for rows in sent_rows), strict=True)
    return MessageBatch(
        channel,
        senders=np.array([rows.sender for rows in sent_rows]),
        offsets=offsets,
        broadcast_counts=broadcast_counts,
        chunk_indices=np.arange(len(sent_rows)),
        columns=[unify_chunk_types(chunks, has_rows) for chunks in columns],
        has_rows=any(has_rows),
    )


def _concatenate_batches(batches: Sequence[MessageBatch]) -> MessageBatch:
    """Join `batches` that have the same channel and targets, and ascending senders."""
    if len(batches) == 1:
        return batches[0]
    chunk_counts = [int(batch.chunk_indices[-1]) + 1 for batch in batches]
    first_chunks = compute_offsets(chunk_counts)
    has_rows = np.repeat([batch.has_rows for batch in batches], chunk_counts).tolist()
    return MessageBatch(
        batches[0].channel,
        senders=np.concatenate([batch.senders for batch in batches]),
        offsets=np.concatenate([batch.offsets for batch in batches]),
        broadcast_counts=np.concatenate([batch.broadcast_counts for batch in batches]),
        chunk_indices=np.concatenate(
            [batch.chunk_indices + first_chunks[i] for i, batch in enumerate(batches)]
        ),
        columns=[
            unify_chunk_types([chunk for chunks in column for chunk in chunks], has_rows)
            for column in zip(*(batch.columns for batch in batches), strict=True)
        ],
        has_rows=any(has_rows),
    )


def _create_readers(batch: MessageBatch) -> list[Any]:
    return [create_column_reader(chunks, batch.chunk_indices) for chunks in batch.columns]


class _Channel(NamedTuple):
    #: Without its columns, so that chunks that a reader has concatenated are freed.
    batch: MessageBatch
    readers: list[Any]


class Inbox:
    """The rows that one shard received on one channel."""

    def __init__(
        self, senders: np.ndarray, ranges: RowRanges, readers: list[Any], shard_count: int
    ) -> None:
        #: int64 (sender_count,), ascending: the shards that called `send` on the channel.
        self.senders = senders
        self._ranges = ranges
        self._readers = readers
        self._shard_count = shard_count

    def columns(self) -> list[Any]:
        """Return a new array for each column, with the rows in sender order."""
        return [reader.gather(self._ranges) for reader in self._readers]

    def compute_sender_offsets(self) -> np.ndarray:
        """Return the int64 offsets (shard_count + 1,) of each sender's rows in `columns()`.

        Passing them to `Shard.send` sends one reply for each received row.
        """
        lengths = np.zeros(self._shard_count, np.int64)
        lengths[self.senders] = self._ranges.lengths
        return compute_offsets(lengths)


class MessageStore:
    """The messages that one worker received for its shards, of which `first_shard` is the first."""

    def __init__(self, batches: Iterable[MessageBatch] = (), first_shard: int = 0) -> None:
        self._first_shard = first_shard
        batches_by_channel: dict[str, list[MessageBatch]] = {}
        for batch in sorted(batches, key=lambda batch: batch.senders[0]):
            batches_by_channel.setdefault(batch.channel, []).append(batch)
        self._channels: dict[str, _Channel] = {}
        for name, channel_batches in batches_by_channel.items():
            batch = _concatenate_batches(channel_batches)
            self._channels[name] = _Channel(batch._replace(columns=[]), _create_readers(batch))

    def get_inbox(self, channel: str, target: int, shard_count: int) -> Inbox:
        """Return the rows that were sent to the shard `target` on `channel`."""
        if channel not in self._channels:
            no_senders = np.empty(0, np.int64)
            return Inbox(no_senders, RowRanges(no_senders, no_senders, 0), [], shard_count)
        batch, readers = self._channels[channel]
        local_index = target - self._first_shard
        ranges = batch.select_ranges(range(local_index, local_index + 1))
        return Inbox(batch.senders, ranges, readers, shard_count)


def concatenate_columns(columns: Sequence[Any]) -> Any:
    """Concatenate one or more NumPy arrays, or one or more Arrow arrays."""
    if isinstance(columns[0], pa.Array):
        return pa.concat_arrays(columns)
    return np.concatenate(columns)


def take_rows(column: Any, rows: np.ndarray) -> Any:
    """Return the rows of a NumPy or Arrow array that have the integer indices `rows`."""
    return column.take(rows) if isinstance(column, pa.Array) else column.take(rows, axis=0)


def group_indices(keys: np.ndarray, group_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Sort integer `keys` (key_count,), each in [0, group_count), stably.

    Returns the int64 sort order (key_count,) and the int64 group offsets (group_count + 1,).
    """
    keys = np.ascontiguousarray(keys, np.int64)
    if len(keys) and not 0 <= keys.min() <= keys.max() < group_count:
        raise ValueError(f"keys span {keys.min()}..{keys.max()}; expected [0, {group_count})")
    order = np.empty(len(keys), np.int64)
    offsets = np.zeros(group_count + 2, np.int64)
    _sort_by_counting(make_read_only(keys), order, offsets)
    return order, offsets[:-1]


@kernel
def _sort_by_counting(keys: np.ndarray, order: np.ndarray, offsets: np.ndarray) -> None:
    """Fill `order` (key_count,) and the zeroed `offsets` (group_count + 2,). All are int64."""
    # Counting at key + 2 makes offsets[key + 1] the start of the group after the prefix sum.
    # Filling the group then advances it to the group's end, which is its final value.
    for key in keys:
        offsets[key + 2] += 1
    for i in range(2, len(offsets)):
        offsets[i] += offsets[i - 1]
    for i in range(len(keys)):
        order[offsets[keys[i] + 1]] = i
        offsets[keys[i] + 1] += 1
