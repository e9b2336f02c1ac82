"""Split the bytes of delimited text into fields.

`pyarrow.csv` supports neither runs of spaces nor comments, and it numbers records, not lines.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.io.dialect import ERROR_VALUES, Dialect
from lexweave.io.text import count_byte
from lexweave.kernels.arrays import create_string_array
from lexweave.kernels.jit import kernel

_NEWLINE, _SPACE, _TAB, _QUOTE, _BACKSLASH = b'\n \t"\\'
#: Why splitting stopped. `OPEN_QUOTE`: a quoted field may close after the end of the data.
COMPLETE, WRONG_WIDTH, OPEN_QUOTE, INVALID_QUOTE, AMBIGUOUS_QUOTE = range(5)
#: uint8 (value_count, 8). Each row ends in at least one 0.
_ERROR_BYTES = np.array([list(text.encode().ljust(8, b"\0")) for text in ERROR_VALUES], np.uint8)
_MINUS, _ZERO = b"-0"


class SplitResult(NamedTuple):
    #: Large strings (row_count * column_count,): the fields of the valid rows, in row-major order.
    fields: pa.Array
    #: int64 (row_count,): the index of each valid row's first line.
    line_indices: np.ndarray
    #: The bytes and lines consumed. Unless `status` is COMPLETE, a record starts there.
    byte_count: int
    line_count: int
    status: int
    #: Where that record ends, and how many fields it has.
    record_end: int
    field_count: int


class _Syntax(NamedTuple):
    delimiter: int
    column_count: int
    is_quoted: bool
    has_backslash_escapes: bool
    #: Whether text after a closing quote makes the quotes literal, as in `"Hi" she said`.
    allows_trailing_text: bool
    #: See `Dialect.may_be_unquoted`.
    may_be_unquoted: bool
    has_marked_rows: bool
    has_open_last_column: bool


def split_fields(
    data: bytes,
    dialect: Dialect,
    quoting: str,
    skipped_line_count: int = 0,
    is_final: bool = False,
    max_rows: int | None = None,
) -> SplitResult:
    """Split `data`, which ends in a newline, up to the first malformed or incomplete record.

    Parameters
    ----------
    quoting : the file's style, from `resolve_quoting`
    skipped_line_count : the number of title and header lines at the start of `data`
    is_final : whether no data follows, so that an open quoted field never closes
    max_rows : if not None, splitting stops after this many rows
    """
    syntax = _Syntax(
        delimiter=ord(dialect.delimiter),
        column_count=dialect.column_count,
        is_quoted=dialect.quoted,
        has_backslash_escapes=quoting == "backslash",
        allows_trailing_text=dialect.quoting == "auto",
        may_be_unquoted=dialect.may_be_unquoted,
        has_marked_rows=dialect.has_marked_rows,
        has_open_last_column=dialect.has_open_last_column,
    )
    is_comment_byte = np.zeros(256, np.bool_)
    is_comment_byte[list(dialect.comments.encode())] = True
    max_rows = max_rows or count_byte(data, b"\n")
    max_fields = min(max_rows * dialect.column_count, len(data) + max_rows)
    offsets = np.zeros(max_fields + dialect.column_count + 1, np.int64)
    line_indices = np.empty(max_rows, np.int64)
    text = np.empty(len(data), np.uint8)
    row_count, *outcome = _split_fields(
        np.frombuffer(data, np.uint8),
        syntax,
        is_comment_byte,
        skipped_line_count,
        is_final,
        text,
        offsets,
        line_indices,
    )
    fields = create_string_array(offsets[: row_count * dialect.column_count + 1], text)
    return SplitResult(fields, line_indices[:row_count], *outcome)


@kernel
def _find_line_end(data: np.ndarray, position: int) -> int:
    """Return the offset after the newline at or after `position` in `data` uint8 (n,)."""
    while data[position] != _NEWLINE:
        position += 1
    return position + 1


@kernel
def _is_complete_row(data: np.ndarray, position: int, delimiter: int, column_count: int) -> bool:
    """Return whether the line at `position` of `data` uint8 (n,) is a row if quotes are text."""
    while position and data[position - 1] != _NEWLINE:
        position -= 1
    field_count, filled_count = 1, 0
    for index in range(position, _find_line_end(data, position) - 1):
        if data[index] == delimiter:
            field_count += 1
        elif data[index] != _SPACE:
            filled_count = field_count
    return filled_count <= column_count <= field_count


@kernel
def _split_fields(
    data: np.ndarray,
    syntax: _Syntax,
    is_comment_byte: np.ndarray,
    skipped_line_count: int,
    is_final: bool,
    text: np.ndarray,
    offsets: np.ndarray,
    line_indices: np.ndarray,
) -> tuple[int, int, int, int, int, int]:
    """Copy the fields of `data` into `text` and `offsets`.

    Return the row count, then the members of `SplitResult` from `byte_count` on.

    Parameters
    ----------
    data : uint8 (byte_count,), ending in a newline
    is_comment_byte : bool (256,)
    text : uint8 (byte_count,), output
    offsets : int64 (max_fields + column_count + 1,), output, with offsets[0] == 0
    line_indices : int64 (max_rows,), output
    """
    position = line = row_count = text_size = 0
    delimiter, column_count = syntax.delimiter, syntax.column_count
    is_space_delimited = delimiter == _SPACE
    other_delimiter = _TAB if is_space_delimited else delimiter
    padding = _SPACE if delimiter == _TAB else _TAB
    escape = _BACKSLASH if syntax.has_backslash_escapes else _QUOTE
    open_field = column_count - 1 if syntax.has_open_last_column else -1
    while position < len(data) and row_count < len(line_indices):
        row_start, row_line, row_text_start = position, line, text_size
        while data[position] == _SPACE or data[position] == padding:
            position += 1
        has_comment_marker = is_comment_byte[data[position]]
        if has_comment_marker:
            # A call that passed `data` would add reference counting to every row.
            for i in range(len(_ERROR_BYTES)):
                length = 0
                while _ERROR_BYTES[i, length] == data[position + length] != 0:
                    length += 1
                has_comment_marker &= _ERROR_BYTES[i, length] != 0
        is_comment = has_comment_marker
        if has_comment_marker and syntax.has_marked_rows:
            next_byte = data[position + 1]
            is_comment = next_byte in (_SPACE, _NEWLINE) or is_comment_byte[next_byte]
        if line < skipped_line_count or is_comment:
            while data[position] != _NEWLINE:
                position += 1
        field_count = filled_count = 0
        while True:
            # Trailing padding is removed only from the text after `quoted_end`.
            field_start = quoted_end = text_size
            if syntax.is_quoted and data[position] == _QUOTE:
                end, inner_line_count = position + 1, 0
                while end < len(data):
                    byte = data[end]
                    if byte == _QUOTE or byte == escape:  # noqa: SIM109 (a tuple is slower)
                        if data[end + 1] == _QUOTE or data[end + 1] == byte:
                            end += 1
                            byte = data[end]
                        elif byte == _QUOTE:
                            break
                    inner_line_count += byte == _NEWLINE
                    text[text_size] = byte
                    text_size += 1
                    end += 1
                if end >= len(data) and not is_final:
                    return row_count, row_start, row_line, OPEN_QUOTE, len(data), 0
                closing_quote, is_closed = end, False
                if end < len(data):
                    end += 1
                    while not is_space_delimited and (data[end] == _SPACE or data[end] == padding):
                        end += 1
                    is_closed = data[end] in (delimiter, other_delimiter, np.int64(_NEWLINE))
                if is_closed:
                    if (
                        inner_line_count
                        and syntax.may_be_unquoted
                        and _is_complete_row(data, position, delimiter, column_count)
                        and _is_complete_row(data, end, delimiter, column_count)
                    ):
                        return row_count, row_start, row_line, AMBIGUOUS_QUOTE, end, 0
                    position, quoted_end = end, text_size
                    line += inner_line_count
                elif syntax.may_be_unquoted or (
                    syntax.allows_trailing_text
                    and not inner_line_count
                    and data[closing_quote - 1] != _BACKSLASH
                ):
                    # The quotes are text, so the field is copied again as an unquoted one.
                    text_size = field_start
                else:
                    line_end = _find_line_end(data, position)
                    return row_count, row_start, row_line, INVALID_QUOTE, line_end, 0
            if field_count == open_field:
                while data[position] != _NEWLINE:
                    text[text_size] = data[position]
                    text_size += 1
                    position += 1
            byte = data[position]
            while byte != delimiter and byte != other_delimiter and byte != _NEWLINE:
                text[text_size] = byte
                text_size += 1
                position += 1
                byte = data[position]
            while text_size > quoted_end and (
                text[text_size - 1] == _SPACE or text[text_size - 1] == _TAB
            ):
                text_size -= 1
            field_count += 1
            if text_size > field_start:
                filled_count = field_count
            if field_count <= column_count:
                offsets[row_count * column_count + field_count] = text_size
            if byte == _NEWLINE:
                break
            position += 1
            while data[position] == _SPACE or data[position] == padding:
                position += 1
        # Empty trailing fields are ignored, and a row of only empty fields is a blank line.
        width = filled_count if is_space_delimited else field_count
        if filled_count > column_count or (filled_count and width < column_count):
            if not has_comment_marker:
                return row_count, row_start, row_line, WRONG_WIDTH, position + 1, filled_count
            filled_count = 0
        if filled_count:
            line_indices[row_count] = row_line
            row_count += 1
        else:
            text_size = row_text_start
        position += 1
        line += 1
    return row_count, position, line, COMPLETE, position, 0


@kernel
def parse_integers(
    offsets: np.ndarray, data: np.ndarray, column: int, column_count: int, integers: np.ndarray
) -> bool:
    """Parse one column. Return False at a field that is not the shortest spelling of an int64.

    Parameters
    ----------
    offsets : int64 (row_count * column_count + 1,), the bounds of all fields in row-major order
    data : uint8 (byte_count,)
    integers : int64 (row_count,), receives the values
    """
    for row in range(len(integers)):
        field_index = row * column_count + column
        start, stop = offsets[field_index], offsets[field_index + 1]
        is_negative = start < stop and data[start] == _MINUS
        start += is_negative
        if not 0 < stop - start < 20:
            return False
        if data[start] == _ZERO and (stop - start > 1 or is_negative):
            return False
        value, max_digit = np.uint64(0), np.uint8(0)
        for offset in range(start, stop):
            digit = np.uint8(data[np.uint64(offset)] - _ZERO)
            value = value * np.uint64(10) + np.uint64(digit)
            max_digit = max(max_digit, digit)
        if max_digit > 9 or value - np.uint64(is_negative) >= np.uint64(1 << 63):
            return False
        integers[row] = -np.int64(value) if is_negative else np.int64(value)
    return True
