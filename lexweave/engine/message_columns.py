"""Gather one range of rows from each sender of a message column, with no Python work per sender."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.kernels.addresses import copy_bytes, get_addresses
from lexweave.kernels.arrays import compute_offsets, expand_ranges, to_numpy
from lexweave.kernels.jit import kernel

#: Arrow chunks are concatenated to about this size, so that one `take` serves many senders.
_ARROW_GROUP_BYTES = 1 << 24


class RowRanges(NamedTuple):
    """The rows `starts[i] : starts[i] + lengths[i]` of the chunk of sender i."""

    #: int64 (sender_count,).
    starts: np.ndarray
    lengths: np.ndarray
    row_count: int


class _NumPyColumn:
    def __init__(self, chunks: Sequence[np.ndarray], chunk_indices: np.ndarray) -> None:
        #: Keeps the memory of `_addresses` alive.
        self._chunks = chunks
        self._addresses = get_addresses(chunks)[chunk_indices]
        self._dtype, self._row_shape = chunks[0].dtype, chunks[0].shape[1:]
        self._row_bytes = self._dtype.itemsize * math.prod(self._row_shape)

    def gather(self, ranges: RowRanges) -> Any:
        rows = np.empty((ranges.row_count, *self._row_shape), self._dtype)
        row_bytes = self._row_bytes
        _copy_ranges(self._addresses, ranges.starts, ranges.lengths, row_bytes, rows.ctypes.data)
        return rows


class _ArrowIntegerColumn(_NumPyColumn):
    def __init__(self, chunks: Sequence[pa.Array], chunk_indices: np.ndarray) -> None:
        super().__init__(list(map(to_numpy, chunks)), chunk_indices)
        self._type = chunks[0].type

    def gather(self, ranges: RowRanges) -> pa.Array:
        buffer = pa.py_buffer(super().gather(ranges))
        return pa.Array.from_buffers(self._type, ranges.row_count, [None, buffer])


class _ArrowGroup(NamedTuple):
    """The concatenated chunks of consecutive senders."""

    values: pa.Array
    senders: slice
    #: int64 (group_sender_count,): where the chunk of each sender starts in `values`.
    chunk_starts: np.ndarray


class _ArrowColumn:
    def __init__(self, chunks: Sequence[pa.Array], chunk_indices: np.ndarray) -> None:
        row_offsets = compute_offsets(list(map(len, chunks)))
        group_indices = np.cumsum([chunk.nbytes for chunk in chunks]) // _ARROW_GROUP_BYTES
        bounds = [0, *(np.flatnonzero(np.diff(group_indices)) + 1), len(chunks)]
        self._groups = []
        for start, stop in itertools.pairwise(bounds):
            values = pa.concat_arrays(chunks[start:stop]) if stop > start + 1 else chunks[start]
            senders = slice(*chunk_indices.searchsorted([start, stop]))
            chunk_starts = row_offsets[chunk_indices[senders]] - row_offsets[start]
            self._groups.append(_ArrowGroup(values, senders, chunk_starts))

    def gather(self, ranges: RowRanges) -> pa.Array:
        parts = []
        for values, senders, chunk_starts in self._groups:
            starts, lengths = chunk_starts + ranges.starts[senders], ranges.lengths[senders]
            if len(starts) == 1:
                parts.append(values.slice(starts[0], lengths[0]))
            else:
                parts.append(values.take(expand_ranges(starts, lengths)))
        return pa.concat_arrays(parts)


def create_column_reader(
    chunks: Sequence[Any], chunk_indices: np.ndarray
) -> _NumPyColumn | _ArrowColumn:
    """Return an object whose `gather(ranges)` copies the `RowRanges` into one new array.

    Parameters
    ----------
    chunks : C-contiguous NumPy arrays of one dtype and row shape, or Arrow arrays of one type
    chunk_indices : int64 (sender_count,), ascending: the chunk that holds each sender's rows
    """
    if isinstance(chunks[0], np.ndarray):
        return _NumPyColumn(chunks, chunk_indices)
    if pa.types.is_integer(chunks[0].type) and not any(chunk.null_count for chunk in chunks):
        return _ArrowIntegerColumn(chunks, chunk_indices)
    return _ArrowColumn(chunks, chunk_indices)


def unify_chunk_types(chunks: Sequence[Any], has_rows: Sequence[bool]) -> Sequence[Any]:
    """Return the `chunks` of one column with one type and row shape. NumPy types are promoted.

    A chunk whose senders sent no row to any shard, according to `has_rows`, may have any type.
    """
    chunk_types = [
        (chunk.dtype, chunk.shape[1:]) if isinstance(chunk, np.ndarray) else (chunk.type, None)
        for chunk in chunks
    ]
    if chunk_types.count(chunk_types[0]) == len(chunks):
        return chunks
    typed_chunks = list(itertools.compress(chunks, has_rows)) or chunks[:1]
    used_types = set(itertools.compress(chunk_types, has_rows))
    template = typed_chunks[0][:0]
    if len(used_types) > 1:
        row_shapes = {row_shape for _, row_shape in used_types}
        if len(row_shapes) > 1 or None in row_shapes:
            names = sorted(f"{data_type} {shape or ''}".strip() for data_type, shape in used_types)
            raise ValueError(
                f"the shards must send one type and width in a column; got {' and '.join(names)}"
            )
        template = template.astype(np.result_type(*(dtype for dtype, _ in used_types)))
        chunks = [
            chunk.astype(template.dtype, copy=False) if is_used else chunk
            for chunk, is_used in zip(chunks, has_rows, strict=True)
        ]
    return [chunk if is_used else template for chunk, is_used in zip(chunks, has_rows, strict=True)]


@kernel
def _copy_ranges(
    addresses: np.ndarray, starts: np.ndarray, lengths: np.ndarray, row_bytes: int, target: int
) -> None:
    """Concatenate, at the address `target`, ranges of the arrays at `addresses` (sender_count,)."""
    for i in range(len(addresses)):
        if lengths[i]:
            copy_bytes(target, addresses[i] + starts[i] * row_bytes, lengths[i] * row_bytes)
            target += lengths[i] * row_bytes
