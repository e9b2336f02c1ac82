"""The complete schema of a table file. Readers otherwise infer only the columns that they need."""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from lexweave.errors import InputError, describe_error
from lexweave.io import json_columns, rejects
from lexweave.io.columns import append_partition_columns
from lexweave.io.json_objects import is_json_array, parse_lines
from lexweave.io.splits import InputSplit
from lexweave.io.table_batch import ArrowBatch, Column
from lexweave.io.table_reader import DelimitedTable, JsonTable, TableFile
from lexweave.kernels.arrays import TEXT, is_text


@dataclass(frozen=True)
class TypedJsonTable(JsonTable):
    """JSON whose batches have all keys of `schema`, nested objects included."""

    schema: pa.Schema

    def read_batches(
        self,
        split: InputSplit | None,
        columns: Sequence[Column],
        *,
        number_columns: Collection[Column] = (),
        text_columns: Collection[Column] = (),
        optional_columns: Sequence[str] = (),
    ) -> Iterator[ArrowBatch]:
        split = split or InputSplit.from_file(self.file)
        for batch in json_columns.read_json(split, self.encoding, self.schema):
            yield replace(batch, file_column_names=self.column_names)


def read_full_schema(table: TableFile, split: InputSplit) -> pa.Schema:
    """Return all columns of `split`, named as in the file. JSON is read to the split's end."""
    if isinstance(table, JsonTable):
        schema = pa.schema([])
        # A malformed record is reported when the rows are read.
        with rejects.ignore_rejects():
            for block_schema in _infer_json_schemas(table, split):
                schema = merge_schemas(schema, block_schema, str(table.file))
        return append_partition_columns(schema.empty_table(), table.file).schema
    types = table.read_column_types()
    if len(types) < len(table.column_names):
        raise InputError(f"{table.file}: two columns have the same name. Rename one of them.")
    header = table.dialect.header if isinstance(table, DelimitedTable) else ()
    names = [*header, *table.column_names[len(header) :]]
    return pa.schema(
        (name, TEXT if is_text(data_type) else data_type)
        for name, data_type in zip(names, types.values(), strict=True)
    )


def merge_schemas(first: pa.Schema, second: pa.Schema, source: str) -> pa.Schema:
    """Return the union of the columns. `source` is the file of `second`, for an error message."""
    try:
        return pa.unify_schemas([first, second], promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(
            f"{source}: a column has another type than in earlier records: {describe_error(error)}"
        ) from None


def complete_json_types(schema: pa.Schema) -> pa.Schema:
    """Replace the types that Parquet cannot store: those of only nulls, and of only `{}`."""
    return pa.schema(_map_leaf_types(pa.struct(schema), is_final=True))


def _infer_json_schemas(table: JsonTable, split: InputSplit) -> Iterator[pa.Schema]:
    import pyarrow.json

    if is_json_array(table.file, table.encoding):
        yield from (_infer_object_schema(batch.objects) for batch in table.read_objects(split))
        return
    for block in json_columns.read_json_blocks(split, table.encoding):
        options = pyarrow.json.ReadOptions(use_threads=False, block_size=len(block.data) + 1)
        try:
            schema = pyarrow.json.read_json(pa.BufferReader(block.data), options).schema
            yield pa.schema(_map_leaf_types(pa.struct(schema)))
        except pa.ArrowInvalid:
            yield _infer_object_schema(parse_lines(block).objects)


def _infer_object_schema(objects: Sequence[dict[str, object]]) -> pa.Schema:
    """Return the union of the objects' schemas. One that conflicts is left to the reader."""
    schema = pa.schema([])
    for record in objects:
        with contextlib.suppress(pa.ArrowException, UnicodeEncodeError):
            record_schema = pa.schema(_map_leaf_types(pa.infer_type([record])))
            schema = pa.unify_schemas([schema, record_schema], promote_options="permissive")
    return schema


def _map_leaf_types(data_type: pa.DataType, is_final: bool = False) -> pa.DataType:
    """Keep JSON strings as text, although Arrow infers timestamps from some."""
    if pa.types.is_struct(data_type):
        fields = [(field.name, _map_leaf_types(field.type, is_final)) for field in data_type]
        return pa.struct(fields or ([("_empty", TEXT)] if is_final else []))
    if pa.types.is_list(data_type):
        return pa.list_(_map_leaf_types(data_type.value_type, is_final))
    if pa.types.is_null(data_type):
        return TEXT if is_final else data_type
    return TEXT if is_text(data_type) or pa.types.is_timestamp(data_type) else data_type
