"""Conversions between NumPy and Arrow, and helpers for ragged arrays stored with offsets."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

#: The Arrow type of every string column.
TEXT = pa.large_string()
#: The offsets of an Arrow list array are int32.
MAX_LIST_VALUES = 2**31 - 1


def map_arrays(value: Any, function: Callable[[np.ndarray], Any]) -> Any:
    """Apply `function` to every NumPy array in nested tuples, lists and dicts."""
    if isinstance(value, np.ndarray):
        return function(value)
    if isinstance(value, tuple):
        return tuple.__new__(type(value), [map_arrays(item, function) for item in value])
    if isinstance(value, list):
        return [map_arrays(item, function) for item in value]
    if isinstance(value, dict):
        return {key: map_arrays(item, function) for key, item in value.items()}
    return value


def make_read_only(array: np.ndarray) -> np.ndarray:
    """Return a read-only view of `array`.

    Numba compiles a kernel separately for writable and for read-only arguments, so passing every
    input as read-only avoids a second compilation.
    """
    if array.flags.writeable:
        array = array.view()
        array.setflags(write=False)
    return array


def freeze_arrays(value: Any) -> Any:
    """Return `value` with a read-only view of every array in its tuples, lists and dicts."""
    return map_arrays(value, make_read_only)


def combine_chunks(column: Any) -> pa.Array:
    """Return an Arrow array or chunked array as one array."""
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def to_numpy(column: Any) -> np.ndarray:
    """Return an Arrow array or chunked array as a NumPy array, without a copy where possible."""
    return combine_chunks(column).to_numpy(zero_copy_only=False)


def create_string_array(offsets: np.ndarray, data: Any) -> pa.Array:
    """Wrap int64 `offsets` (string_count + 1,) and UTF-8 `data` as strings, without a copy."""
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(TEXT, len(offsets) - 1, buffers)


def get_string_buffers(strings: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return the int64 offsets (string_count + 1,) and uint8 data of large strings or binaries."""
    _, offset_buffer, data_buffer = strings.buffers()
    offsets = np.frombuffer(memoryview(offset_buffer).toreadonly(), np.int64)
    data = np.frombuffer(memoryview(data_buffer or b"").toreadonly(), np.uint8)
    return offsets[strings.offset : strings.offset + len(strings) + 1], data


def compute_offsets(lengths: Any) -> np.ndarray:
    """Return the int64 offsets (row_count + 1,) of consecutive rows with the given `lengths`."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.asarray(lengths).cumsum(out=offsets[1:])
    return offsets


def compute_group_offsets(group_indices: np.ndarray, group_count: int) -> np.ndarray:
    """Return the int64 offsets (group_count + 1,) of the runs in sorted `group_indices`.

    This is the inverse of `expand_row_indices`.
    """
    return compute_offsets(np.bincount(group_indices, minlength=group_count))


def expand_ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Concatenate `range(start, start + length)` over `starts` and `lengths` (range_count,)."""
    offsets = compute_offsets(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)


def expand_row_indices(offsets: np.ndarray) -> np.ndarray:
    """Return the int64 row index of each item, given the `offsets` (row_count + 1,) of the rows."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def create_list_array(offsets: np.ndarray, values: Any) -> pa.Array:
    """Return the Arrow lists `values[offsets[i]:offsets[i + 1]]`."""
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), values)


def create_vector_column(rows: np.ndarray, dtype: Any = np.float32) -> Any:
    """Convert `rows` (row_count, dim) to float lists, which pyarrow, pandas and Spark all read.

    The column is chunked if `rows` has more than `MAX_LIST_VALUES` values.
    """
    if rows.size > MAX_LIST_VALUES:
        rows_per_chunk = MAX_LIST_VALUES // rows.shape[1]
        starts = range(0, len(rows), rows_per_chunk)
        return pa.chunked_array(
            [create_vector_column(rows[start : start + rows_per_chunk], dtype) for start in starts]
        )
    values = pa.array(np.ascontiguousarray(rows, dtype).reshape(-1))
    return create_list_array(np.arange(len(rows) + 1) * rows.shape[1], values)


def extract_vector_rows(column: Any, dim: int) -> np.ndarray:
    """Convert a column of lists of length `dim` to an array (row_count, dim)."""
    # Combining the chunks before flattening them would overflow the int32 offsets.
    return to_numpy(pc.list_flatten(column)).reshape(len(column), dim)


def fold_case(words: pa.Array) -> pa.Array:
    """Return `words` in Unicode normal form NFKC and in lower case, as the tokenizer does."""
    return pc.utf8_lower(pc.utf8_normalize(combine_chunks(words).cast(TEXT), "NFKC"))


def add_prefix(prefix: str, values: pa.Array) -> pa.Array:
    """Prepend `prefix` to each of `values`. A null stays null."""
    return pc.binary_join_element_wise(
        pa.scalar(prefix, TEXT), values.cast(TEXT), pa.scalar("", TEXT)
    )


def is_text(data_type: pa.DataType) -> bool:
    """Return whether `data_type` is a string type, a dictionary of strings or the null type."""
    if pa.types.is_dictionary(data_type):
        return is_text(data_type.value_type)
    return data_type in (pa.string(), TEXT, pa.string_view(), pa.null())


def is_list(data_type: pa.DataType) -> bool:
    """Return whether `data_type` is a list, large list or fixed-size list type."""
    return isinstance(data_type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def join_runs(offsets: np.ndarray, strings: pa.Array, separator: str) -> pa.Array:
    """Join `strings[offsets[i]:offsets[i + 1]]` with `separator`, for each i."""
    lists = pa.LargeListArray.from_arrays(pa.array(offsets, pa.int64()), strings)
    return pc.binary_join(lists, pa.scalar(separator, TEXT))


def join_to_bytes(strings: pa.Array, terminator: str) -> bytes:
    """Return large `strings` as UTF-8, each followed by `terminator`."""
    strings = pa.concat_arrays([strings, pa.array([""], TEXT)])
    joined = join_runs(np.array([0, len(strings)]), strings, terminator)
    offsets, data = get_string_buffers(joined)
    return data[: offsets[1]].tobytes()
