"""Parse the initial values of a vertex program from the columns of a vertex table."""

import math
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.errors import InputError
from lexweave.io.table_batch import Column, TableBatch
from lexweave.kernels.arrays import is_list, to_numpy

#: The column that is read if none is named.
DEFAULT_VALUE_COLUMN = "value"
_MAX_EXACT_INTEGER = 2**53


class ColumnSelection(NamedTuple):
    """Rows of a vertex table, and the columns that hold their values."""

    batch: TableBatch
    columns: list[Column]


class ValueColumns(NamedTuple):
    #: One column of numbers or of lists, or one column for each element of a vector.
    names: tuple[str, ...]
    #: Of one value: () or (width,).
    shape: tuple[int, ...]
    dtype: str


def parse_vertex_values(
    selection: ColumnSelection, columns: ValueColumns
) -> tuple[np.ndarray, np.ndarray]:
    """Return the values (row_count, *shape), and a mask of the rows whose value is not null."""
    batch, width = selection.batch, math.prod(columns.shape)
    first_column = batch.get_column(selection.columns[0])
    if len(selection.columns) == 1 and is_list(first_column.type):
        matrix = _parse_lists(selection, first_column, width)
    elif len(selection.columns) == width:
        matrix = batch.parse_matrix(selection.columns)
    else:
        raise InputError(
            f"{batch.locate_row(0)}: the program's values have width {width}. Give a column of "
            f"lists, or name {width} columns in value_columns."
        )
    is_null = np.isnan(matrix)
    has_value = ~is_null.all(axis=1)
    is_invalid, expected = is_null, f"{width} numbers or none"
    if np.dtype(columns.dtype).kind != "f":
        limits = np.iinfo(columns.dtype)
        low, high = max(limits.min, 1 - _MAX_EXACT_INTEGER), min(limits.max, _MAX_EXACT_INTEGER - 1)
        is_invalid, expected = matrix != np.rint(matrix).clip(low, high), f"integers {low}..{high}"
    is_rejected = has_value & is_invalid.any(axis=1)
    batch.reject_rows(is_rejected, f"expected {expected} as the vertex's value.")
    has_value &= ~is_rejected
    values = np.where(has_value[:, None], matrix, 0).astype(columns.dtype)
    return values.reshape(len(matrix), *columns.shape), has_value


def _parse_lists(selection: ColumnSelection, lists: pa.Array, width: int) -> np.ndarray:
    """Return float64 (row_count, width), with NaN for a null or rejected list."""
    lengths = to_numpy(pc.list_value_length(lists).fill_null(-1))
    is_complete = lengths == width
    selection.batch.reject_rows(
        ~is_complete & (lengths >= 0),
        lambda row: f"the value has {lengths[row]} elements; the program's width is {width}.",
    )
    try:
        elements = lists.filter(is_complete).flatten().cast(pa.float64(), safe=False)
    except pa.ArrowException:
        raise InputError(
            f"{selection.batch.locate_row(0)}: values have type {lists.type}; expected numbers."
        ) from None
    matrix = np.full((len(lists), width), np.nan)
    matrix[is_complete] = to_numpy(elements).reshape(-1, width)
    return matrix
