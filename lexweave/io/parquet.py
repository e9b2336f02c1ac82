"""Read the schema and the rows of a Parquet file."""

import contextlib
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lexweave.errors import InputError, describe_error
from lexweave.io import paths, rejects
from lexweave.io.columns import append_partition_columns, repeat_value
from lexweave.io.paths import InputFile
from lexweave.io.splits import InputSplit
from lexweave.io.table_batch import ArrowBatch, create_row_locator, select_row_locator
from lexweave.io.text import open_bytes

_BATCH_BYTES = 1 << 23
_MAX_BATCH_ROWS = 1 << 20


@contextlib.contextmanager
def open_parquet(file: InputFile) -> Iterator[pq.ParquetFile]:
    """Open `file`. An I/O or format error inside the block becomes an `InputError`."""
    try:
        if file.compression:
            with open_bytes(file) as stream:
                yield pq.ParquetFile(pa.BufferReader(stream.read()))
        else:
            with paths.open_random_access(file.path) as stream:
                yield pq.ParquetFile(stream)
    except (OSError, pa.ArrowInvalid) as error:
        raise InputError(f"{file}: not a readable Parquet file: {describe_error(error)}") from None


def read_parquet_schema(file: InputFile) -> pa.Schema:
    """Return the stored columns, followed by the partition columns."""
    file.read_options.refuse_table_options(file, "Parquet")
    with open_parquet(file) as parquet:
        schema = parquet.schema_arrow
    if file.projection:
        return pa.schema(schema.field(stored).with_name(name) for name, stored in file.projection)
    for name, value in file.partition_values:
        if name not in schema.names:
            schema = schema.append(pa.field(name, repeat_value(value, 0).type))
    return schema


def read_parquet(split: InputSplit, column_names: Sequence[str]) -> Iterator[ArrowBatch]:
    """Yield the same fraction of the rows as `split` has of the bytes."""
    file = split.file
    with open_parquet(file) as parquet:
        row_count = parquet.metadata.num_rows
        start = split.start * row_count // file.size
        stop = split.stop * row_count // file.size
        stored_names = set(parquet.schema_arrow.names)
        source_names = [dict(file.projection).get(name, name) for name in column_names]
        stored_columns = [name for name in dict.fromkeys(source_names) if name in stored_names]
        for first_row, table in _read_row_range(parquet, stored_columns, start, stop):
            table = append_partition_columns(table, file).select(source_names)
            table = table.rename_columns(list(column_names))
            yield _reject_invalid_text(ArrowBatch(table, create_row_locator(file, first_row)))


def _read_row_range(
    parquet: pq.ParquetFile, column_names: list[str], start: int, stop: int
) -> Iterator[tuple[int, pa.Table]]:
    """Yield the rows [start, stop) in batches, each with the index of its first row."""
    group_stop = 0
    for group_index in range(parquet.num_row_groups):
        group = parquet.metadata.row_group(group_index)
        batch_start = group_stop
        group_stop += group.num_rows
        if group_stop <= start or batch_start >= stop or not group.num_rows:
            continue
        batch_rows = max(1, group.num_rows * _BATCH_BYTES // max(1, group.total_byte_size))
        batches = parquet.iter_batches(
            min(batch_rows, _MAX_BATCH_ROWS), [group_index], column_names, use_threads=False
        )
        for batch in batches:
            first_row = max(batch_start, start)
            stop_row = min(batch_start + len(batch), stop)
            if stop_row > first_row:
                rows = batch[first_row - batch_start : stop_row - batch_start]
                yield first_row, pa.Table.from_batches([rows])
            batch_start += len(batch)
            if batch_start >= stop:
                break


def _reject_invalid_text(batch: ArrowBatch) -> ArrowBatch:
    """Reject each row that holds a string that is not UTF-8. Arrow's reader does not check."""
    if _is_valid(batch.table):
        return batch
    is_invalid = np.zeros(len(batch), bool)
    is_invalid[_find_invalid_rows(batch.table, np.arange(len(batch)))] = True
    cause = "a string is not valid UTF-8, or holds a lone surrogate."
    is_kept = rejects.reject_marked_rows(is_invalid, batch.locate_row, lambda _: cause)
    kept_rows = np.flatnonzero(is_kept)
    row_locator = select_row_locator(batch.row_locator, kept_rows)
    return ArrowBatch(_copy_rows(batch.table, kept_rows), row_locator)


def _find_invalid_rows(table: pa.Table, rows: np.ndarray) -> list[int]:
    """Return those of `rows` that fail validation, by bisection."""
    if _is_valid(_copy_rows(table, rows)):
        return []
    if len(rows) == 1:
        return [int(rows[0])]
    return [row for half in np.array_split(rows, 2) for row in _find_invalid_rows(table, half)]


def _copy_rows(table: pa.Table, rows: np.ndarray) -> pa.Table:
    """Copy `rows`. A slice or a dictionary column would keep the strings of the other rows."""
    columns = [
        column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
        for column in table.take(rows).columns
    ]
    return pa.Table.from_arrays(columns, table.column_names)


def _is_valid(table: pa.Table) -> bool:
    try:
        table.validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True
