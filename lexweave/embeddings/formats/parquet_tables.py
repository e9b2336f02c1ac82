"""Read vectors from Parquet: one column of lists, or a column for each coordinate."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from lexweave.embeddings.formats import list_columns
from lexweave.embeddings.formats.list_columns import is_number_type
from lexweave.embeddings.formats.point_columns import (
    COLUMN_REMEDY,
    KEY_NAMES,
    VECTOR_NAMES,
    PointColumns,
    complete_columns,
    find_named_column,
    resolve_selection,
)
from lexweave.embeddings.formats.vector_batch import VectorBatch
from lexweave.engine.resources import check_memory
from lexweave.errors import InputError
from lexweave.io import rejects
from lexweave.io.parquet import open_parquet
from lexweave.io.paths import InputFile
from lexweave.io.splits import InputSplit
from lexweave.io.table_batch import RowLocator, select_row_locator
from lexweave.io.table_reader import ParquetTable, open_table

_MAX_VALUES_PER_BATCH = 1 << 22


def read_parquet_table(split: InputSplit, encoding: str, dim: int) -> Iterator[VectorBatch]:
    """Yield the rows of `split`. With a `dim` of 0, the first vector gives the dimension."""
    table = open_table(split.file, encoding)
    if not isinstance(table, ParquetTable):
        return
    key, coordinates = _choose_columns(table)
    schema = table.schema
    if key is not None and pa.types.is_nested(schema.types[key]):
        raise InputError(
            f"{split.file}: column {schema.names[key]!r} has type {schema.types[key]}; expected an "
            "integer or string type. Name another with --id-column."
        )
    has_lists = len(coordinates) == 1 and not is_number_type(schema.types[coordinates[0]])
    for batch in table.read_batches(split, coordinates if key is None else [*coordinates, key]):
        keys = None if key is None else batch.get_column(key)
        if keys is not None and pa.types.is_dictionary(keys.type):
            keys = keys.dictionary_decode()
        if has_lists:
            column = batch.get_column(coordinates[0])
            yield from _convert_lists(split.file, keys, column, batch.locate_row, dim)
        else:
            yield VectorBatch(keys, batch.parse_matrix(coordinates), batch.locate_row)


def _choose_columns(table: ParquetTable) -> PointColumns:
    file, names, types = table.file, table.schema.names, table.schema.types
    selected = resolve_selection(file, names, len(names))
    # A partition column is a key or a coordinate only if an option names it.
    partition_names = {name for name, _ in file.partition_values}
    stored_names = [name for name in names if name not in partition_names]
    is_nested = [pa.types.is_nested(getattr(type_, "storage_type", type_)) for type_ in types]

    vector_column = next(iter(selected.coordinates), find_named_column(names, *VECTOR_NAMES))
    if vector_column is not None and is_nested[vector_column] and len(selected.coordinates) <= 1:
        # `senses.parquet` also has the column `word`, in which keys repeat.
        key_names = ("key", "sense") if "sense" in names else KEY_NAMES
        key = find_named_column(stored_names, *key_names) if selected.key is None else selected.key
        return PointColumns(key, [vector_column])

    is_numeric = list(map(is_number_type, types))
    if not selected.coordinates and (any(is_nested) or not any(is_numeric)):
        raise InputError(
            f"{file}: no column 'vector' or 'features' that holds lists of numbers; it has "
            f"{', '.join(map(repr, names))}. {COLUMN_REMEDY}"
        )
    if selected.key is None and find_named_column(stored_names, *KEY_NAMES) is None:
        index_names = _get_pandas_index_names(table.schema)
        selected = selected._replace(key=find_named_column(stored_names, *index_names))
    columns = complete_columns(file, selected, stored_names, is_numeric[: len(stored_names)])
    for index in columns.coordinates:
        if not is_numeric[index]:
            raise InputError(
                f"{file}: column {names[index]!r} has type {types[index]}; --columns expects "
                "columns of numbers, or one column of lists."
            )
    return columns


def _get_pandas_index_names(schema: pa.Schema) -> list[str]:
    # A `RangeIndex` has no column, and is described by a dict instead of a name.
    indexes = (schema.pandas_metadata or {}).get("index_columns", [])
    return [name for name in indexes if isinstance(name, str)]


def _convert_lists(
    file: InputFile, keys: pa.Array | None, column: pa.Array, locate_row: RowLocator, dim: int
) -> Iterator[VectorBatch]:
    """Yield the vectors of size `dim` in batches of bounded size, and reject the others."""
    column = getattr(column, "storage", column)
    sizes = list_columns.compute_vector_sizes(column, locate_row)
    if not dim:
        dim = int(sizes[np.argmax(sizes > 0)])
        if dim > 0 and list_columns.has_sparse_rows(column):
            list_columns.check_sparse_size(dim, locate_row)
            _check_dense_memory(file, dim)

    def describe_size(row: int) -> str:
        if sizes[row] <= 0:
            return "the vector is null or empty."
        return f"has {sizes[row]} numbers, and the first vector {dim}."

    is_bad = (sizes != dim) | (sizes <= 0)
    valid_rows = np.flatnonzero(rejects.reject_marked_rows(is_bad, locate_row, describe_size))
    rows_per_batch = max(1, _MAX_VALUES_PER_BATCH // max(1, dim))
    for start in range(0, len(valid_rows), rows_per_batch):
        rows = valid_rows[start : start + rows_per_batch]
        batch_keys, batch_column = keys, column
        if len(rows) < len(column):
            batch_keys = None if keys is None else keys.take(rows)
            batch_column = column.take(rows)
        locate_batch_row = select_row_locator(locate_row, rows)
        vectors = list_columns.extract_matrix(batch_column, locate_batch_row)
        yield VectorBatch(batch_keys, vectors, locate_batch_row)


def _check_dense_memory(file: InputFile, dim: int) -> None:
    with open_parquet(file) as parquet:
        row_count = parquet.metadata.num_rows
    subject = f"{file}: {row_count:,} sparse vectors of size {dim:,}, made dense,"
    check_memory(4 * row_count * dim, subject, "Reduce their size, or write smaller files.")
