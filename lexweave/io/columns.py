"""Look up table columns by name, and create the columns of partition values."""

from collections.abc import Sequence

import pyarrow as pa

from lexweave.errors import InputError
from lexweave.io.paths import InputFile
from lexweave.kernels.arrays import TEXT


def find_column(column_names: Sequence[str], *candidates: str) -> str | None:
    """Return the item of `column_names` that matches the earliest of `candidates`, or None.

    Case and padding are ignored, but an exact match is preferred. A decimal candidate that
    matches no name is a column number, counted from 1.
    """
    for candidate in candidates:
        folded = candidate.strip().lower()
        matches = [name for name in column_names if name.strip().lower() == folded]
        if matches:
            return candidate if candidate in matches else matches[0]
        if candidate.isdecimal() and 1 <= int(candidate) <= len(column_names):
            return column_names[int(candidate) - 1]
    return None


def require_column(
    file: InputFile, column_names: Sequence[str], *candidates: str, remedy: str = ""
) -> str:
    """Like `find_column`, but raise an error that lists the columns and ends with `remedy`."""
    name = find_column(column_names, *candidates)
    if name is None:
        expected = " or ".join(map(repr, candidates))
        listing = ", ".join(map(repr, file.source_columns or column_names)) or "none"
        raise InputError(f"{file}: no column {expected}; it has {listing}. {remedy}".strip())
    return name


def repeat_value(value: str | int | None, row_count: int) -> pa.Array:
    """Return a column of `row_count` copies of a partition value."""
    return pa.repeat(pa.scalar(value, TEXT if isinstance(value, str) else None), row_count)


def append_partition_columns(table: pa.Table, file: InputFile) -> pa.Table:
    """Add each partition value of `file` as a column, unless `table` has one of that name."""
    for name, value in file.partition_values:
        if name not in table.column_names:
            table = table.append_column(name, repeat_value(value, len(table)))
    return table


def describe_type(data_type: pa.DataType, names: dict[pa.DataType, str]) -> str:
    """Describe `data_type` for an error message. `names` has the phrases for scalar types."""
    if pa.types.is_list(data_type):
        return f"a list in which each item is {describe_type(data_type.value_type, names)}"
    return names.get(data_type, f"type {data_type}")
