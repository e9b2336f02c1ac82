"""Read the rows of delimited text: the same rows, however the file is split."""

import contextlib
import functools
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.errors import InputError
from lexweave.io import rejects
from lexweave.io.columns import repeat_value
from lexweave.io.delimited_splits import align_split, check_record_ends_in_split, count_header_lines
from lexweave.io.dialect import SPACES, Dialect
from lexweave.io.fields import (
    AMBIGUOUS_QUOTE,
    COMPLETE,
    OPEN_QUOTE,
    WRONG_WIDTH,
    SplitResult,
    parse_integers,
    split_fields,
)
from lexweave.io.paths import InputFile
from lexweave.io.quoting import resolve_quoting
from lexweave.io.splits import InputSplit
from lexweave.io.table_batch import Column, TableBatch
from lexweave.io.task_log import record_skipped_line
from lexweave.io.text import (
    BLOCK_BYTES,
    MAX_RECORD_BYTES,
    InvalidLine,
    TextBlock,
    find_invalid_lines,
    read_raw_blocks,
)
from lexweave.kernels.arrays import get_string_buffers, to_numpy

_DECIMAL_POINT = r"^[-+]?(\d+\.\d*|\.\d+)([eE][-+]?\d+)?$"
_DECIMAL_COMMA = r"^[-+]?\d*,\d+([eE][-+]?\d+)?$"
#: A comma before exactly three digits may group thousands, so it does not determine the mark.
_GROUPING_COMMA = r"^[-+]?[1-9]\d{0,2},\d{3}$"
_SAMPLE_BLOCK_BYTES = 1 << 14


@dataclass(frozen=True)
class DelimitedBatch(TableBatch):
    """Rows of delimited text. Every column of the file can be requested."""

    #: Large strings (row_count * dialect.column_count,): every field, in row-major order.
    fields: pa.Array
    dialect: Dialect
    block: TextBlock
    #: int (row_count,): the index in `block` of each row's first line.
    line_indices: np.ndarray
    encoding: str = "utf-8"

    def __len__(self) -> int:
        return len(self.line_indices)

    @property
    def column_names(self) -> Sequence[str]:
        return self.dialect.column_names

    def locate_row(self, row: int) -> str:
        return self.block.locate_line(int(self.line_indices[row]))

    def get_column(self, column: Column) -> pa.Array:
        """Return a stored column as text, or a partition column with the type of its value."""
        index = self._get_column_index(column)
        if index < self.dialect.column_count:
            return self.get_fields(index, index + 1)
        _, value = self.dialect.partition_values[index - self.dialect.column_count]
        return repeat_value(value, len(self))

    def get_fields(self, start: int, stop: int) -> pa.Array:
        """Return the fields of the stored columns [start, stop), in row-major order."""
        column_count = self.dialect.column_count
        if stop - start == column_count:
            return self.fields
        indices = np.arange(len(self))[:, None] * column_count + np.arange(start, stop)
        return self.fields.take(indices.reshape(-1))

    def filter(self, is_kept: np.ndarray) -> Self:
        fields = self.fields.filter(np.repeat(is_kept, self.dialect.column_count))
        return replace(self, fields=fields, line_indices=self.line_indices[is_kept])

    def format_row(self, row: int) -> str:
        column_count = self.dialect.column_count
        fields = self.fields.slice(row * column_count, column_count)
        return self.dialect.delimiter.join(fields.to_pylist())

    def infer_column(self, column: Column) -> pa.Array:
        index, column_count = self._get_column_index(column), self.dialect.column_count
        if index < column_count:
            offsets, data = get_string_buffers(self.fields)
            integers = np.empty(len(self), np.int64)
            if parse_integers(offsets, data, index, column_count, integers):
                return pa.array(integers)
        return self.get_column(index)

    def parse_numbers(self, column: Column) -> np.ndarray:
        index = self._get_column_index(column)
        if index >= self.dialect.column_count:
            return super().parse_numbers(index)
        return self._parse_column_range(index, index + 1)[:, 0]

    def parse_matrix(self, columns: Sequence[Column]) -> np.ndarray:
        indices = np.array([self._get_column_index(column) for column in columns], np.int64)
        if not len(indices) or indices.max() >= self.dialect.column_count:
            return super().parse_matrix(columns)
        # Adjacent columns are cast in one call, and share one decimal mark.
        runs = np.split(indices, np.flatnonzero(np.diff(indices) != 1) + 1)
        parts = [self._parse_column_range(int(run[0]), int(run[-1]) + 1) for run in runs]
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    def _get_column_index(self, column: Column) -> int:
        return self.column_names.index(column) if isinstance(column, str) else column

    def _parse_column_range(self, start: int, stop: int) -> np.ndarray:
        """Return the stored columns [start, stop) as float64 (row_count, stop - start)."""
        fields = original_fields = self.get_fields(start, stop)
        decimal_mark = "."
        if _has_decimal_marks(fields):
            file = self.block.split.file
            decimal_mark = _detect_decimal_mark(file, self.dialect, self.encoding, start, stop)
        if decimal_mark == ",":
            # A point then groups thousands or breaks the file's convention. Its cast must fail.
            fields = pc.replace_substring(fields, ".", "?")
            fields = pc.replace_substring(fields, ",", ".")
        try:
            numbers = fields.cast(pa.float64())
        except pa.ArrowInvalid:
            is_bad = np.zeros(len(fields), bool)
            for field_index in find_cast_failures(fields, pa.float64()):
                is_bad[field_index] = True
                row, column_offset = divmod(field_index, stop - start)
                self.reject_row(
                    row,
                    f"expected a number in column {start + column_offset + 1}, found "
                    f"{original_fields[field_index].as_py()[:40]!r}. Write numbers as in "
                    f"1234{decimal_mark}5, with one decimal mark in the whole file.",
                )
            numbers = pc.if_else(is_bad, "nan", fields).cast(pa.float64())
        return to_numpy(numbers).reshape(len(self), stop - start)


def read_rows(
    split: InputSplit, dialect: Dialect, encoding: str, block_bytes: int = BLOCK_BYTES
) -> Iterator[DelimitedBatch]:
    """Yield the rows that start in `split`, in batches. A malformed record is rejected."""
    if not split.start:
        for line_index, line in dialect.skipped_lines:
            record_skipped_line(f"{split.file}:{line_index + 1}", line)
    aligned_split = align_split(split, dialect, encoding)
    if aligned_split is None:
        return
    header_line_count = count_header_lines(aligned_split, dialect, encoding)
    open_record: TextBlock | None = None
    for block in read_raw_blocks(aligned_split, encoding, block_bytes=block_bytes):
        if open_record:
            block = replace(open_record, data=open_record.data + block.data)
        open_record = yield from _parse_block(block, dialect, encoding, header_line_count)
    if open_record:
        check_record_ends_in_split(open_record, dialect, encoding)
        yield from _parse_block(open_record, dialect, encoding, header_line_count, is_last=True)


def find_cast_failures(
    values: pa.Array, data_type: pa.DataType, first_index: int = 0
) -> Iterator[int]:
    """Yield `first_index` plus the index of each value that cannot be cast, found by bisection."""
    with contextlib.suppress(pa.ArrowInvalid):
        values.cast(data_type)
        return
    if middle := len(values) // 2:
        yield from find_cast_failures(values[:middle], data_type, first_index)
        yield from find_cast_failures(values[middle:], data_type, first_index + middle)
    else:
        yield first_index


def _parse_block(
    block: TextBlock, dialect: Dialect, encoding: str, header_line_count: int, is_last: bool = False
) -> Generator[DelimitedBatch, None, TextBlock | None]:
    """Yield the rows of `block`, and return its last record if that has an open quoted field.

    `header_line_count` lines are skipped at the start of the block's split.
    """
    file = block.split.file
    while block.data:
        quoting = resolve_quoting(dialect.quoting, block.data, file, encoding)
        skipped_line_count = max(0, header_line_count - block.preceding_line_count)
        is_final = is_last or len(block.data) > MAX_RECORD_BYTES
        result = split_fields(block.data, dialect, quoting, skipped_line_count, is_final)
        batch = DelimitedBatch(result.fields, dialect, block, result.line_indices, encoding)
        if invalid_lines := find_invalid_lines(block.data[: result.byte_count], file):
            batch = _reject_invalid_text(batch, invalid_lines)
        if len(batch):
            yield batch
        byte_count, line_count = result.byte_count, result.line_count
        if result.status not in (COMPLETE, OPEN_QUOTE):
            _reject_malformed_record(block, result, dialect)
            line_count += block.data.count(b"\n", byte_count, result.record_end)
            byte_count = result.record_end
        line_count += block.preceding_line_count
        block = replace(block, data=block.data[byte_count:], preceding_line_count=line_count)
        if result.status == OPEN_QUOTE:
            return block
    return None


def _reject_invalid_text(batch: DelimitedBatch, invalid_lines: list[InvalidLine]) -> DelimitedBatch:
    """Reject each record once, at its first invalid line, and return the other rows."""
    break_counts = to_numpy(pc.count_substring(batch.fields.view(pa.large_binary()), "\n"))
    break_counts = break_counts.reshape(len(batch), batch.dialect.column_count).sum(axis=1)
    last_lines = batch.line_indices + break_counts
    is_kept = np.ones(len(batch), bool)
    for line in invalid_lines:
        row = int(np.searchsorted(last_lines, line.line_index))
        # A line outside all rows is a title, a header or a comment.
        if row < len(batch) and batch.line_indices[row] <= line.line_index:
            if not is_kept[row]:
                continue
            is_kept[row] = False
        rejects.reject_record(batch.block.locate_line(line.line_index), line.cause, line.text)
    return batch.filter(is_kept)


def _reject_malformed_record(block: TextBlock, result: SplitResult, dialect: Dialect) -> None:
    """Reject the record of `block` at which `split_fields` stopped."""
    location = block.locate_line(result.line_count)
    data = block.data[result.byte_count : result.record_end].removesuffix(b"\n")
    record = data.decode(errors="backslashreplace")
    if result.status == AMBIGUOUS_QUOTE:
        line_count = record.count("\n") + 1
        raise InputError(
            f"{location}: this may be a quoted field of {line_count} lines, or {line_count} rows "
            "whose quotes are text. Pass --quoting none for rows. For one field, pass "
            "--quoting double, or --quoting backslash if Spark wrote the file."
        )
    if invalid_lines := find_invalid_lines(data, block.split.file):
        location = block.locate_line(result.line_count + invalid_lines[0].line_index)
        cause = invalid_lines[0].cause
    elif result.status == WRONG_WIDTH:
        delimiter = "spaces" if dialect.delimiter == SPACES else repr(dialect.delimiter)
        cause = (
            f"expected {dialect.column_count} columns separated by {delimiter}, found "
            f"{result.field_count} in {record[:60]!r}."
        )
        line_number = int(location.rpartition(":")[2])
        if line_number == dialect.skipped_line_count + 1 and not dialect.names:
            cause += " If it is a title, skip it with --skip-rows; or set --delimiter."
    else:
        cause = (
            "a quoted field starts here and does not end before a separator. "
            "Set --quoting to double, backslash or none."
        )
    rejects.reject_record(location, cause, record)


def _has_decimal_marks(fields: pa.Array) -> bool:
    """Return whether any of the large strings `fields` contains a point or a comma."""
    offsets, data = get_string_buffers(fields)
    data = data[offsets[0] : offsets[-1]]
    # "," and "." differ in bit 1 alone. The short prefix is sufficient for most columns of floats.
    return any(((part | 2) == ord(".")).any() for part in (data[:256], data))


@functools.lru_cache(maxsize=1024)
def _detect_decimal_mark(
    file: InputFile, dialect: Dialect, encoding: str, start: int, stop: int
) -> str:
    """Return the mark of the first number in the columns [start, stop) that determines one."""
    with rejects.ignore_rejects():
        for batch in read_rows(InputSplit.from_file(file), dialect, encoding, _SAMPLE_BLOCK_BYTES):
            fields = batch.get_fields(start, stop)
            if not _has_decimal_marks(fields):
                continue
            has_point, has_comma, may_be_grouped = (
                to_numpy(pc.match_substring_regex(fields, pattern))
                for pattern in (_DECIMAL_POINT, _DECIMAL_COMMA, _GROUPING_COMMA)
            )
            is_decisive = has_point | (has_comma & ~may_be_grouped)
            if is_decisive.any():
                return "." if has_point[is_decisive.argmax()] else ","
    return "."
