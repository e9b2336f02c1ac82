"""Convert documents that are Python objects to Arrow, and reject the malformed ones by row."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from lexweave.corpus.ids import find_id_alias
from lexweave.errors import InputError
from lexweave.io import rejects
from lexweave.io.columns import describe_type, find_column
from lexweave.kernels.arrays import TEXT, combine_chunks
from lexweave.kernels.lists import get_leaf_type

CORPUS_SHAPE_HINT = (
    'A corpus is a list of texts, ["a b", "c d"], or with tokenized=True a list of token lists, '
    '[["a", "b"], ["c", "d"]].'
)
_TYPE_NAMES = {TEXT: "a string of valid Unicode"}
#: The label that `Job.open_inputs` gives to staged data.
_SOURCE = "the given data"
_LIST_TYPES = (list, tuple, np.ndarray)
_CONVERSION_ERRORS = (TypeError, ValueError, OverflowError, pa.ArrowException)


def is_pandas(data: Any) -> bool:
    """True for a pandas DataFrame or Series. It does not import pandas."""
    return any(base.__name__ == "NDFrame" for base in type(data).__mro__)


def add_index_as_ids(
    data: Any, text_column: str, id_column: str, used_columns: Sequence[str] = ()
) -> Any:
    """Return a pandas object with its index as `id_column`, unless it has that column.

    Row numbers would join to the wrong rows of a filtered or sorted frame. Other `data`, and a
    frame whose index is no key, is returned unchanged.
    """
    if not is_pandas(data):
        return data
    frame = data.to_frame(text_column) if data.ndim == 1 else data
    names = [str(name) for name in frame.columns]
    if find_column(names, id_column):
        return data
    if level := find_column([name for name in frame.index.names if type(name) is str], id_column):
        return frame.reset_index(level)
    if id_column != "id" or _has_default_index(frame) or not has_unique_index(frame):
        return data
    if find_id_alias(names, used_columns):
        return data  # The reader asks which of the two is the id.
    return frame.reset_index(drop=True).assign(id=frame.index)


def has_unique_index(data: Any) -> bool:
    """True if the index of the pandas object `data` has one level and no repeated label."""
    return data.index.nlevels == 1 and data.index.is_unique


def _has_default_index(data: Any) -> bool:
    return data.index.dtype.kind in "iu" and np.array_equal(data.index, np.arange(len(data)))


def convert_texts_to_table(
    documents: Any, text_column: str, other_columns: Sequence[str | None] | None = None
) -> pa.Table:
    """Convert a list, an iterator or a column of documents to a table.

    A malformed item is rejected and leaves a null row. If `other_columns` is given, the values
    of a record's remaining keys are not read.
    """
    has_objects = is_pandas(documents) and documents.dtypes == np.dtype(object)
    try:
        if hasattr(documents, "__arrow_c_stream__") and not has_objects:
            items = pa.chunked_array(documents)
        else:
            items = list(documents)
    except (TypeError, pa.ArrowException) as error:
        raise InputError(f"cannot read the corpus: {error}. {CORPUS_SHAPE_HINT}") from None
    if not len(items):
        raise InputError(f"the corpus is empty. {CORPUS_SHAPE_HINT}")
    if isinstance(items, list):
        return _convert_items(items, text_column, other_columns)
    if pa.types.is_struct(items.type):
        return pa.Table.from_struct_array(items)
    return pa.table({text_column: items})


def _convert_items(
    items: list[Any], text_column: str, other_columns: Sequence[str | None] | None
) -> pa.Table:
    """Convert texts, lists of texts or records. A rejected item becomes a row of nulls.

    Of a record, only `text_column` and `other_columns` are read, or all keys if that is None.
    """
    first = next((item for item in items if isinstance(item, (str, Mapping, *_LIST_TYPES))), None)
    if not isinstance(first, Mapping):
        texts, _ = _convert_column(items, "the document", is_text=True)
        return pa.table({text_column: texts})
    records = [_check_record(item, row) for row, item in enumerate(items)]
    keys = [key for key in dict.fromkeys(chain.from_iterable(records)) if isinstance(key, str)]
    return _convert_columns(
        keys,
        lambda key: [record.get(key) for record in records],
        len(records),
        [text_column, *(keys if other_columns is None else other_columns)],
    )


def convert_mixed_frame(data: Any, columns: Sequence[str | None]) -> Any:
    """Convert a pandas frame if one of `columns`, the first being the text, has mixed types.

    Arrow refuses such a frame without naming a row. Other `data` is returned unchanged.
    """
    if not is_pandas(data) or data.ndim != 2:
        return data
    from pandas.api.types import infer_dtype

    series = {str(name): values for name, values in data.items()}
    used_keys = filter(None, (find_column(list(series), name) for name in columns if name))
    if not any(infer_dtype(series[key]).startswith("mixed") for key in used_keys):
        return data

    def get_values(key: str) -> list[Any] | pa.Array:
        return (
            series[key].tolist()
            if series[key].dtype == object
            else combine_chunks(pa.array(series[key]))
        )

    return _convert_columns(list(series), get_values, len(data), columns)


def _convert_columns(
    keys: list[str],
    get_values: Callable[[str], list[Any] | pa.Array],
    row_count: int,
    names: Sequence[str | None],
) -> pa.Table:
    """Convert the columns `names`, of which the first is the text."""
    used_keys = [name and find_column(keys, name) for name in names]
    # The unused keys are null columns, so that an error about a missing column lists them.
    columns = dict.fromkeys(keys, pa.nulls(row_count))
    is_rejected = np.zeros(row_count, bool)
    for key in filter(used_keys.__contains__, keys):
        columns[key] = values = get_values(key)
        if isinstance(values, list):
            columns[key], rejected_rows = _convert_column(values, repr(key), key == used_keys[0])
            is_rejected[rejected_rows] = True
    table = pa.table(columns)
    if not is_rejected.any():
        return table
    return table.take(pa.array(np.arange(row_count), mask=is_rejected))


def _check_record(item: Any, row: int) -> Mapping[str, Any]:
    if isinstance(item, Mapping):
        return item
    if item is not None:
        _reject_value(item, row, f"expected a dict, as in the other rows, found {item!a:.60}.")
    return {}


def _convert_column(values: list[Any], name: str, is_text: bool) -> tuple[pa.Array, list[int]]:
    """Convert `values` to the type of the first valid one. Reject the others; return their rows."""
    classes = set(map(type, values)) - {type(None)}
    # Arrow would split a string among lists into characters, and convert 7 among floats to 7.0.
    if len(classes) <= 1 or classes <= set(_LIST_TYPES):
        try:
            column = pa.array(values, from_pandas=True)
        except _CONVERSION_ERRORS:
            pass
        else:
            leaf_type = get_leaf_type(column.type)
            if not is_text or leaf_type in (pa.string(), pa.null()):
                return column, []
    data_type = next(filter(None, (_infer_type(value, is_text) for value in values)), TEXT)
    checked = [None if _is_missing(value) else value for value in values]
    rejected_rows = [row for row, value in enumerate(checked) if not _has_type(value, data_type)]
    for row in rejected_rows:
        cause = f"{name} is {values[row]!a:.60}; expected {describe_type(data_type, _TYPE_NAMES)}."
        _reject_value(values[row], row, cause)
        checked[row] = None
    return pa.array(checked, data_type), rejected_rows


def _infer_type(value: Any, is_text: bool) -> pa.DataType | None:
    """Return the type of `value`, or None if it is missing, empty or of no permitted type."""
    if isinstance(value, str):
        return TEXT
    if isinstance(value, _LIST_TYPES):
        item_type = next(filter(None, (_infer_type(item, is_text) for item in value)), None)
        return item_type and pa.list_(item_type)
    if is_text or _is_missing(value):
        return None
    try:
        return pa.scalar(value).type
    except _CONVERSION_ERRORS:
        return None


def _is_missing(value: Any) -> bool:
    """True for None, and for NaN and NA, with which pandas marks a missing text."""
    is_nan = isinstance(value, float) and math.isnan(value)
    return value is None or is_nan or type(value).__name__ == "NAType"


def _has_type(value: Any, data_type: pa.DataType) -> bool:
    if value is None:
        return True
    if pa.types.is_list(data_type):
        is_list = isinstance(value, _LIST_TYPES)
        return is_list and all(_has_type(item, data_type.value_type) for item in value)
    if isinstance(value, str) != (data_type == TEXT):
        return False
    try:
        return bool(pa.scalar(value, data_type).as_py() == value)
    except _CONVERSION_ERRORS:
        return False


def _reject_value(value: Any, row: int, cause: str) -> None:
    rejects.reject_record(f"{_SOURCE}: row {row + 1}", cause, ascii(value))
