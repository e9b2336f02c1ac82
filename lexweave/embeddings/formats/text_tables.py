"""Read vectors from delimited text that has a column for each coordinate."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import pyarrow.compute as pc

from lexweave.embeddings.formats.point_columns import (
    COLUMN_REMEDY,
    KEY_NAMES,
    complete_columns,
    resolve_selection,
)
from lexweave.embeddings.formats.read_options import get_selection
from lexweave.embeddings.formats.vector_batch import VectorBatch
from lexweave.errors import InputError
from lexweave.io.delimited import DelimitedBatch
from lexweave.io.dialect import TableSpec, is_number
from lexweave.io.paths import InputFile
from lexweave.io.splits import InputSplit
from lexweave.io.table_reader import DelimitedTable, open_table
from lexweave.kernels.arrays import to_numpy

_SAMPLE_BYTES, _SAMPLE_ROW_COUNT = 1 << 14, 20


class _SampledTable(NamedTuple):
    table: DelimitedTable
    #: The fields of the first rows.
    rows: list[list[str]]


def read_text_table(split: InputSplit, encoding: str, header: bool | None) -> Iterator[VectorBatch]:
    sampled = _open_text_table(split.file, encoding, header)
    if sampled is None:
        return
    table, names = sampled.table, sampled.table.dialect.names
    is_numeric = _mark_numeric_columns(sampled.rows, table.stored_column_count)
    selected = resolve_selection(split.file, names, table.stored_column_count)
    key, coordinates = complete_columns(split.file, selected, names, is_numeric)
    for batch in table.read_batches(split, coordinates if key is None else [key, *coordinates]):
        vectors = batch.parse_matrix(coordinates)
        if key is None:
            yield VectorBatch(None, vectors, batch.locate_row)
            continue
        keys = batch.get_text(key)
        yield VectorBatch(keys, vectors, batch.locate_row).reject_rows(
            to_numpy(pc.equal(keys, "")),
            lambda row: f"the key in column {key + 1} is empty. {COLUMN_REMEDY}",
        )


def _open_text_table(file: InputFile, encoding: str, header: bool | None) -> _SampledTable | None:
    """Return None if the file has no rows."""
    selection = get_selection(file.read_options)
    references = ",".join([selection.id_column or "", *selection.columns]).lower().split(",")
    selected_names = [name.strip() for name in references if not re.fullmatch(r"[-\d\s]*", name)]
    key_names = [name for name in KEY_NAMES if name != "cluster"]
    table = open_table(
        file, encoding, TableSpec((*key_names, *selected_names), comments="#"), header
    )
    if not isinstance(table, DelimitedTable):
        return None
    column_count = table.stored_column_count
    sample = table.read_sample(range(column_count), _SAMPLE_BYTES)
    if not isinstance(sample, DelimitedBatch):
        return None
    fields = sample.fields[: _SAMPLE_ROW_COUNT * column_count].to_pylist()
    rows = [fields[start : start + column_count] for start in range(0, len(fields), column_count)]
    may_have_header = header is None and not table.has_header
    if may_have_header and rows and _has_numbered_header(rows, sample):
        return _open_text_table(file, encoding, True)
    return _SampledTable(table, rows)


def _has_numbered_header(rows: list[list[str]], sample: DelimitedBatch) -> bool:
    """Return whether the first row is `,0,1,2`, as pandas labels an index and a matrix."""
    first_row = rows[0]
    labels = list(map(str, range(len(first_row))))
    if first_row[0].lower() in ("", *KEY_NAMES):
        return len(first_row) > 1 and first_row[1:] == labels[:-1]
    is_above_fractions = all("." in field for row in rows[1:2] for field in row)
    if len(first_row) > 2 and first_row == labels and is_above_fractions:
        raise InputError(
            f"{sample.locate_row(0)}: this row may number the columns or be a point. "
            "Pass --header or --no-header."
        )
    return False


def _mark_numeric_columns(rows: list[list[str]], column_count: int) -> list[bool]:
    is_numeric = []
    for index in range(column_count):
        values = [row[index] for row in rows]
        number_count = sum(map(is_number, values))
        text_count = sum(map(bool, values)) - number_count
        # A first column that is mostly text holds keys. Elsewhere a stray text is a bad record.
        is_numeric.append(number_count > (text_count if index == 0 else 0))
    return is_numeric
