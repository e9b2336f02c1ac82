"""Data that is given in memory or as a Spark DataFrame, staged as Parquet for the workers."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from lexweave.engine.runtimes import sessions
from lexweave.errors import InputError
from lexweave.io import paths, surrogates
from lexweave.io.columns import find_column
from lexweave.job import spark_frames

_ROW_GROUP_BYTES = 1 << 22

#: Converts Python data that is not a table to one, or raises an `InputError`.
type TableConverter = Callable[[Any], pa.Table]


def convert_to_arrow(data: Any) -> pa.Table | None:
    """Return a pandas, Polars or Arrow table as Arrow, and None for anything else."""
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns"):
        try:
            return pa.table(data)
        except (pa.ArrowException, TypeError) as error:
            raise InputError(f"cannot read the table: {error}") from None
    return None


def convert_to_table(data: Any, columns: Sequence[str], convert: TableConverter | None) -> pa.Table:
    """Return the `columns` of a table as Arrow, or else the table that `convert` makes of `data`.

    A lone surrogate becomes invalid UTF-8, so that readers report its row as a bad record.
    """

    def convert_data(values: Any) -> pa.Table:
        table = convert_to_arrow(values)
        if table is not None:
            return table
        if convert is None:
            raise InputError(f"expected a path or a table, not {values!r:.60}.")
        return convert(values)

    if _is_pandas_frame(data):
        data = _select_pandas_columns(data, columns)
    elif isinstance(data, Iterator) and not hasattr(data, "__arrow_c_stream__"):
        data = list(data)  # It is read again if it holds a surrogate.
    try:
        return convert_data(data)
    except (InputError, UnicodeEncodeError):
        escaper = surrogates.SurrogateEscaper()
        escaped = escaper.escape_values(data)
        if not escaper.escaped_count:
            raise
    return escaper.restore_table(convert_data(escaped))


def _is_pandas_frame(data: Any) -> bool:
    return hasattr(type(data), "iloc") and hasattr(type(data), "columns")


def _select_pandas_columns(frame: Any, columns: Sequence[str]) -> Any:
    """Drop the columns that the job does not read, since Arrow may be unable to convert them."""
    names = list(map(str, frame.columns))
    selected = {find_column(names, name) for name in columns} - {None}
    return frame.loc[:, [name in selected for name in names]] if selected else frame


def get_column_names(data: Any) -> tuple[str, ...]:
    """Return the column names of an Arrow, pandas, Polars or Spark table, else ()."""
    if isinstance(data, pa.Table | pa.RecordBatch):
        return tuple(data.column_names)
    has_columns = hasattr(type(data), "columns") or sessions.is_spark_frame(data)
    return tuple(map(str, data.columns)) if has_columns else ()


def select_columns(data: Any, columns: Sequence[str]) -> Any:
    """Return those of `columns` that `data`, an Arrow or Spark table, has."""
    names = get_column_names(data)
    selected = list(dict.fromkeys(filter(None, (find_column(names, name) for name in columns))))
    # If none is present, the reader's error lists all columns.
    if not selected:
        return data
    if isinstance(data, pa.Table):
        return data.select(selected)
    return data.select(*map(spark_frames.quote_column_name, selected))


def write_table(table: pa.Table, directory: str, needs_hash: bool) -> str:
    """Write `table` into `directory`. Return a hash of the rows if `needs_hash`, else ""."""
    paths.make_directory(directory)
    path = paths.join(directory, "part-00000.parquet")
    rows_per_group = max(1, len(table) * _ROW_GROUP_BYTES // max(1, table.nbytes))
    with paths.open_atomic_writer(path) as stream:
        pq.write_table(table, stream, rows_per_group, use_dictionary=False, write_statistics=False)
    return hashlib.sha256(paths.read_bytes(path)).hexdigest() if needs_hash else ""
