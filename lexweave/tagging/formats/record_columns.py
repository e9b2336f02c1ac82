"""Find which columns of Parquet or JSON hold the tokens, the labels or spans, and the id."""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

from lexweave.io.columns import find_column, require_column
from lexweave.io.paths import InputFile
from lexweave.io.table_reader import is_typed_table, open_table
from lexweave.kernels.arrays import TEXT, is_list
from lexweave.tagging.formats.reader_config import SequenceReaderConfig
from lexweave.tagging.formats.span_records import SPAN_KEYS

TOKEN_KEYS = ("tokens", "words")
LABEL_KEYS = ("labels", "tags", "ner_tags", "ner")
DOCUMENT_KEYS = ("document", "id")
ColumnTypes = dict[str, pa.DataType]


class IdColumn(NamedTuple):
    name: str
    data_type: pa.DataType


def read_column_types(file: InputFile, encoding: str, late_keys: Sequence[str] = ()) -> ColumnTypes:
    """Return the type of every column. JSON is searched to its end for `late_keys`."""
    table = open_table(file, encoding)
    return {} if table is None else table.read_column_types(late_keys)


def is_flat_list(data_type: pa.DataType) -> bool:
    return is_list(data_type) and not pa.types.is_nested(data_type.value_type)


def is_nested_list(data_type: pa.DataType) -> bool:
    return is_list(data_type) and pa.types.is_nested(data_type.value_type)


def has_data_column(types: ColumnTypes) -> bool:
    """Return whether `data` may hold the text, as in the exports of doccano and Label Studio."""
    data_type = types.get("data", pa.null())
    return data_type in (pa.string(), TEXT) or pa.types.is_struct(data_type)


def find_list_column(types: ColumnTypes, keys: Sequence[str]) -> str | None:
    """Return the first of `keys` that holds lists of scalars."""
    return find_column([name for name in types if is_flat_list(types[name])], *keys)


def has_span_columns(file: InputFile, config: SequenceReaderConfig) -> bool:
    """Return whether `file` holds texts with character spans, and not lists of tokens."""
    if not is_typed_table(file) or config.token_column:
        return False
    types = read_column_types(file, config.encoding)
    if not (find_column(list(types), config.text_column) or has_data_column(types)):
        return False
    if not find_list_column(types, TOKEN_KEYS):
        return True
    if config.label_column:
        name = find_column(list(types), config.label_column)
        return name is not None and is_nested_list(types[name])
    nested_names = [name for name in types if is_nested_list(types[name])]
    has_span_lists = find_column(nested_names, *SPAN_KEYS) is not None
    return has_span_lists and not find_list_column(types, LABEL_KEYS)


def find_id_column(file: InputFile, config: SequenceReaderConfig) -> IdColumn | None:
    """Return the column of document ids. Only Parquet and JSON can have one."""
    if not is_typed_table(file):
        return None
    keys = [config.id_column] if config.id_column else DOCUMENT_KEYS
    types = read_column_types(file, config.encoding)
    if config.purpose == "tag" and not find_column(list(types), *keys):
        types = read_column_types(file, config.encoding, keys)
    if config.id_column:
        require_column(file, list(types), config.id_column)
    scalar_names = [name for name in types if not pa.types.is_nested(types[name])]
    name = find_column(scalar_names, *keys)
    return IdColumn(name, types[name]) if name and types[name] != pa.null() else None
