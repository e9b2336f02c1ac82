"""Convert sentences that are Python objects to Arrow tables."""

from typing import Any

import pyarrow as pa

from lexweave.errors import InputError
from lexweave.tagging.formats.span_records import SPAN_KEYS, Span


def convert_sentences_to_table(sentences: Any) -> pa.Table:
    """Convert an iterable of token lists, of texts, or of dicts as JSON Lines has them."""
    try:
        items = list(sentences)
        if items and isinstance(items[0], dict):
            items = list(map(_convert_span_triples, items))
        column = pa.array(items)
    except (TypeError, pa.ArrowException) as error:
        raise InputError(f"cannot read the sentences: {error}") from None
    if pa.types.is_struct(column.type):
        return pa.Table.from_struct_array(column)
    return pa.table({"text" if pa.types.is_string(column.type) else "tokens": column})


def convert_span_frame(source: Any, label_column: str | None) -> Any:
    """Return a pandas table with (start, end, label) spans as dicts, which Arrow can convert.

    Return any other `source` unchanged.
    """
    if hasattr(type(source), "iloc") and hasattr(type(source), "columns"):
        span_columns = [name for name in source.columns if name in (*SPAN_KEYS, label_column)]
        if any(any(map(_is_triple_list, source[name])) for name in span_columns):
            return source.astype(object).where(source.notna(), None).to_dict("records")
    return source


def _is_triple_list(value: Any) -> bool:
    if not (isinstance(value, list | tuple) and value):
        return False
    has_triples = all(isinstance(item, list | tuple) and len(item) == 3 for item in value)
    return has_triples and isinstance(value[0][0], int)


def _convert_span_triples(record: Any) -> Any:
    """Replace every (start, end, label) by a dict, since an Arrow list has one item type."""
    if not isinstance(record, dict) or not any(map(_is_triple_list, record.values())):
        return record
    return {
        key: [Span(*item)._asdict() for item in value] if _is_triple_list(value) else value
        for key, value in record.items()
    }
