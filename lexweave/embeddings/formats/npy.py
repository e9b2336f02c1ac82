"""Read vectors from a NumPy `.npy` file, in splits. A vector of n values is n points."""

import tokenize
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from lexweave.embeddings.formats.vector_batch import VectorBatch
from lexweave.errors import InputError
from lexweave.io import text
from lexweave.io.paths import InputFile
from lexweave.io.splits import InputSplit
from lexweave.io.table_batch import RowLocator

_BYTES_PER_BATCH = 1 << 23


class _NpyHeader(NamedTuple):
    row_count: int
    dim: int
    dtype: np.dtype
    is_column_major: bool


def is_npy(file: InputFile) -> bool:
    with text.open_bytes(file) as stream:
        magic = stream.read(len(np.lib.format.MAGIC_PREFIX))
    return file.extension == ".npy" or magic == np.lib.format.MAGIC_PREFIX


def read_npy(split: InputSplit) -> Iterator[VectorBatch]:
    """Yield the same fraction of the rows as `split` has of the bytes."""
    file = split.file
    with text.open_bytes(file) as stream:
        row_count, dim, dtype, is_column_major = _read_header(file, stream)
        row_bytes = dim * dtype.itemsize
        start, stop = (offset * row_count // file.size for offset in (split.start, split.stop))
        truncation_message = f"{file}: ends before its {row_count} rows do. Copy it again."

        def read_values(value_count: int) -> np.ndarray:
            data = stream.read(value_count * dtype.itemsize)
            if len(data) < value_count * dtype.itemsize:
                raise InputError(truncation_message)
            return np.frombuffer(data, dtype)

        if not file.compression and stream.tell() + row_count * row_bytes > file.size:
            raise InputError(truncation_message)
        if is_column_major and stop > start:
            vectors = read_values(row_count * dim).reshape(dim, row_count).T[start:stop]
            yield VectorBatch(None, vectors, _create_index_locator(file, start))
            return
        if start:
            stream.seek(stream.tell() + start * row_bytes)
        rows_per_batch = max(1, _BYTES_PER_BATCH // max(1, row_bytes))
        for first_row in range(start, stop, rows_per_batch):
            batch_size = min(rows_per_batch, stop - first_row)
            vectors = read_values(batch_size * dim).reshape(batch_size, dim)
            yield VectorBatch(None, vectors, _create_index_locator(file, first_row))


def _read_header(file: InputFile, stream: Any) -> _NpyHeader:
    try:
        major_version, _ = np.lib.format.read_magic(stream)
        read_header = getattr(np.lib.format, f"read_array_header_{min(major_version, 2)}_0")
        shape, is_column_major, dtype = read_header(stream)
    except (ValueError, AttributeError, TypeError, SyntaxError, tokenize.TokenError) as error:
        raise InputError(f"{file}: not a NumPy array file: {error}") from None
    if len(shape) not in (1, 2) or min(shape) < 0 or dtype.kind not in "fiub":
        raise InputError(f"{file}: expected a matrix of numbers, found {dtype} {shape}.")
    return _NpyHeader(shape[0], shape[1] if len(shape) == 2 else 1, dtype, is_column_major)


def _create_index_locator(file: InputFile, first_row: int) -> RowLocator:
    """Rows are counted from 0, as NumPy indexes them."""
    return lambda row: f"{file}: row {first_row + row}"
