"""Parse the columns of vertex ids in a table, as int64 or as large strings."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.errors import InputError
from lexweave.io.table_batch import ArrowBatch, Column, TableBatch
from lexweave.io.table_reader import DelimitedTable, TableFile
from lexweave.kernels.arrays import TEXT, is_text, to_numpy

#: An integer as pandas and NumPy write it in a float column: 7.0 or 7.000e+00.
_INTEGRAL_FLOAT_PATTERN = r"^-?(\d+\.0+|\d\.\d+e\+\d\d)$"
_MAX_EXACT_FLOAT = 2**53


def find_float_id_columns(table: TableFile, columns: Sequence[Column]) -> tuple[Column, ...]:
    """Return those of `columns` whose first rows are integers that were written as floats."""
    sample = table.read_sample(columns) if isinstance(table, DelimitedTable) else None
    if not sample:
        return ()
    return tuple(
        column
        for column in columns
        if isinstance(column, int)
        and column < table.stored_column_count
        and pc.all(
            pc.match_substring_regex(sample.get_text(column), _INTEGRAL_FLOAT_PATTERN)
        ).as_py()
    )


def parse_id_columns(
    batch: TableBatch, columns: Sequence[Column], float_columns: Sequence[Column]
) -> tuple[TableBatch, list[pa.Array]]:
    """Reject the rows that have an invalid id. Return the other rows, and their ids by column.

    A text column gives integers only if every field is one. `007` is not, so it differs from `7`.
    """
    id_columns = []
    for column in columns:
        if column in float_columns:
            floats = batch.parse_numbers(column)
            is_invalid = (floats != np.rint(floats)) | (np.abs(floats) >= _MAX_EXACT_FLOAT)
            cause = (
                "expected an integer id below 2**53, as on the first lines. "
                "Save ids as integers or text."
            )
            ids = pa.array(np.where(is_invalid, 0, floats).astype(np.int64))
        else:
            ids = _cast_ids(batch.infer_column(column), batch)
            is_invalid, cause = _mark_missing_ids(ids, batch)
        if is_invalid.any():
            return parse_id_columns(batch.reject_rows(is_invalid, cause), columns, float_columns)
        id_columns.append(ids)
    return batch, id_columns


def _cast_ids(ids: pa.Array, batch: TableBatch) -> pa.Array:
    try:
        return ids.cast(TEXT if is_text(ids.type) else pa.int64())
    except pa.ArrowException:
        if pa.types.is_unsigned_integer(ids.type):
            return ids.cast(TEXT)
        raise InputError(
            f"{batch.locate_row(0)}: ids must be integers or strings, not {ids.type}."
        ) from None


def _mark_missing_ids(ids: pa.Array, batch: TableBatch) -> tuple[np.ndarray, str]:
    """Return a mask of the missing `ids`, and the cause with which to reject them."""
    if isinstance(batch, ArrowBatch):
        return to_numpy(ids.is_null()), "a vertex id is null."
    # Delimited text has no null, so an empty field stands for one.
    is_missing = pc.equal(ids, "").fill_null(True) if ids.type == TEXT else ids.is_null()
    return to_numpy(is_missing), "a vertex id is empty."


def reject_out_of_range_ids(
    batch: TableBatch, id_columns: list[pa.Array], vertex_count: int
) -> tuple[TableBatch, list[pa.Array]]:
    """Reject the rows with an id outside 1..vertex_count. Return the others, and their ids."""
    is_valid = np.ones(len(batch), bool)
    integer_columns = []
    for ids in id_columns:
        if ids.type == TEXT:
            is_index = pc.match_substring_regex(ids, r"^[1-9]\d{0,17}$")
            ids = pc.if_else(is_index, ids, "0").cast(pa.int64())
        is_valid &= (to_numpy(ids) >= 1) & (to_numpy(ids) <= vertex_count)
        integer_columns.append(ids)
    if is_valid.all():
        return batch, integer_columns
    batch = batch.reject_rows(~is_valid, f"expected an index from 1 to {vertex_count}.")
    return batch, [ids.filter(is_valid) for ids in integer_columns]
