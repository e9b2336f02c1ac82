"""Carry lone surrogates from Python strings into Arrow, which refuses to encode them."""

import re
import uuid
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_SURROGATE = re.compile("[\ud800-\udfff]")
_INVALID_UTF8 = "\ud800".encode(errors="surrogatepass")
_BINARY_TYPES = {pa.string(): pa.binary(), pa.large_string(): pa.large_binary()}


class SurrogateEscaper:
    """Replaces surrogates by a placeholder before conversion, and by invalid UTF-8 after it."""

    def __init__(self) -> None:
        self.escaped_count = 0
        self._placeholder = f"<{uuid.uuid4().hex}>"

    def escape_values(self, value: Any) -> Any:
        """Return a copy of nested containers or of pandas data, with no surrogate in a string."""
        if isinstance(value, str):
            escaped, count = _SURROGATE.subn(self._placeholder, value)
            self.escaped_count += count
            return escaped
        if isinstance(value, dict):
            return {key: self.escape_values(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.escape_values(item) for item in value]
        if isinstance(value, tuple):
            return tuple(self.escape_values(item) for item in value)
        if isinstance(value, np.ndarray) and value.dtype.kind in "OU":
            return self.escape_values(value.tolist())
        if hasattr(type(value), "iloc"):
            return value.map(self.escape_values, na_action="ignore")
        return value

    def restore_table(self, table: pa.Table) -> pa.Table:
        """Replace each placeholder in `table` by bytes that are not UTF-8."""
        columns = [
            pa.chunked_array(map(self._restore_array, column.chunks)) for column in table.columns
        ]
        return pa.table(columns, names=table.column_names)

    def _restore_array(self, array: pa.Array) -> pa.Array:
        if pa.types.is_dictionary(array.type):
            return self._restore_array(array.dictionary_decode())
        if array.type in _BINARY_TYPES:
            encoded = array.view(_BINARY_TYPES[array.type])
            return pc.replace_substring(encoded, self._placeholder, _INVALID_UTF8).view(array.type)
        if isinstance(array, pa.ListArray | pa.LargeListArray):
            values = self._restore_array(array.values)
            return type(array).from_arrays(array.offsets, values, mask=array.is_null())
        if isinstance(array, pa.StructArray):
            fields = [self._restore_array(field) for field in array.flatten()]
            return pa.StructArray.from_arrays(fields, array.type.names, mask=array.is_null())
        return array
