"""Parse the keys of JSON Lines, or of a JSON array of objects, into Arrow columns."""

import functools
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from lexweave.io.columns import append_partition_columns, describe_type
from lexweave.io.json_objects import (
    JsonObjects,
    describe_surrogate,
    filter_objects,
    is_json_array,
    parse_array,
    parse_lines,
)
from lexweave.io.splits import InputSplit
from lexweave.io.table_batch import ArrowBatch, RowLocator
from lexweave.io.text import TextBlock, read_blocks
from lexweave.kernels.arrays import TEXT, is_list

_TYPE_NAMES = {TEXT: "a string", pa.int64(): "a 64-bit integer", pa.float64(): "a number"}


def choose_parse_type(inferred_type: pa.DataType, is_text: bool = False) -> pa.DataType:
    """Return the type to parse a key as. Numbers and booleans keep theirs unless `is_text`."""
    if is_list(inferred_type):
        return pa.list_(choose_parse_type(inferred_type.value_type, is_text))
    is_untyped = pa.types.is_null(inferred_type) or pa.types.is_struct(inferred_type)
    return TEXT if is_text or is_untyped else inferred_type


def read_json(split: InputSplit, encoding: str, schema: pa.Schema) -> Iterator[ArrowBatch]:
    """Yield the keys that `schema` names. A record without one of them has null there."""
    partition_values = dict(split.file.partition_values)
    stored_schema = pa.schema([field for field in schema if field.name not in partition_values])
    if is_json_array(split.file, encoding):
        object_batches = parse_array(split, encoding)
        batches = (_convert_objects(objects, stored_schema) for objects in object_batches)
    else:
        blocks = read_json_blocks(split, encoding)
        batches = (parse_json_block(block, stored_schema) for block in blocks)
    for batch in batches:
        if partition_values:
            table = append_partition_columns(batch.table, split.file)
            batch = ArrowBatch(table.select(schema.names).cast(schema), batch.row_locator)
        yield batch


def read_json_blocks(split: InputSplit, encoding: str) -> Iterator[TextBlock]:
    """Yield the blocks of JSON Lines that are not blank."""
    return (block for block in read_blocks(split, encoding) if not block.data.isspace())


def parse_json_block(block: TextBlock, schema: pa.Schema) -> ArrowBatch:
    """Parse the keys that `schema` names from a block of JSON Lines."""
    import pyarrow.json

    parse_options = pyarrow.json.ParseOptions(schema, unexpected_field_behavior="ignore")
    read_options = pyarrow.json.ReadOptions(use_threads=False, block_size=len(block.data) + 1)
    try:
        table = pyarrow.json.read_json(pa.BufferReader(block.data), read_options, parse_options)
        table.validate(full=True)
    except pa.ArrowInvalid:
        # Arrow's error has no line number, and Arrow refuses some JSON that Python writes.
        return _convert_objects(parse_lines(block), schema)
    return ArrowBatch(table, _create_line_locator(block))


def _create_line_locator(block: TextBlock) -> RowLocator:
    @functools.cache
    def list_record_lines() -> list[int]:
        return [index for index, line in enumerate(block.data.split(b"\n")) if line.strip()]

    def locate_row(row: int) -> str:
        line_indices = list_record_lines()
        return block.locate_line(line_indices[min(row, len(line_indices) - 1)])

    return locate_row


def _convert_objects(batch: JsonObjects, schema: pa.Schema) -> ArrowBatch:
    batch = filter_objects(batch, lambda record: _find_type_error(record, schema))
    records = pa.array(batch.objects, pa.struct(schema))
    return ArrowBatch(pa.Table.from_struct_array(records), batch.locate_row)


def _find_type_error(record: dict[str, Any], schema: pa.Schema) -> str | None:
    for field in schema:
        value = record.get(field.name)
        try:
            if _has_type(value, field.type):
                pa.scalar(value, field.type)
                continue
        except UnicodeEncodeError as error:
            return f"{field.name!r}: {describe_surrogate(error)}"
        except (TypeError, ValueError, OverflowError):
            pass
        return (
            f"{field.name!r} is {value!a:.60}; expected {describe_type(field.type, _TYPE_NAMES)}. "
            "A key must have one type in the whole file."
        )
    return None


def _has_type(value: Any, data_type: pa.DataType) -> bool:
    """Refuse what Arrow would convert: a string to a list of characters, 1.5 to an integer."""
    if value is None:
        return True
    if is_list(data_type):
        item_type = data_type.value_type
        return isinstance(value, list) and all(_has_type(item, item_type) for item in value)
    return not (pa.types.is_integer(data_type) and isinstance(value, float) and value % 1)
