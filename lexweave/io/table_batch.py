"""The interface of a batch of table rows, and its implementation for Parquet and JSON."""

import abc
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from lexweave.errors import InputError
from lexweave.io import rejects
from lexweave.io.paths import InputFile
from lexweave.kernels.arrays import TEXT, combine_chunks, to_numpy

#: An item of `TableFile.column_names`, or an index into it.
type Column = str | int
#: Maps a row index of a batch to `file:line` or `file: row number`, for an error message.
type RowLocator = Callable[[int], str]


def create_row_locator(file: InputFile, first_row: int) -> RowLocator:
    """Return the locator of a batch that starts at index `first_row` of a file without lines."""
    return lambda row: f"{file}: row {first_row + row + 1}"


def select_row_locator(locate_row: RowLocator, rows: Sequence[int] | np.ndarray) -> RowLocator:
    """Return the locator of a batch that consists of the `rows` of another batch."""
    return lambda row: locate_row(int(rows[row]) if len(rows) else 0)


class TableBatch(abc.ABC):
    """Consecutive rows of a table file. A column is converted only when it is requested."""

    @abc.abstractmethod
    def __len__(self) -> int: ...

    @property
    @abc.abstractmethod
    def column_names(self) -> Sequence[str]:
        """The names of the columns that can be requested from this batch."""

    @abc.abstractmethod
    def locate_row(self, row: int) -> str:
        """Return `file:line` or `file: row number`, for an error message."""

    @abc.abstractmethod
    def get_column(self, column: Column) -> pa.Array:
        """Return `column` with its stored type. Delimited text is stored as large strings."""

    @abc.abstractmethod
    def filter(self, is_kept: np.ndarray) -> Self:
        """Return the rows that bool (row_count,) `is_kept` marks. They keep their locations."""

    @abc.abstractmethod
    def format_row(self, row: int) -> str:
        """Return a row as text, for rejects.jsonl."""

    def get_text(self, column: Column) -> pa.Array:
        """Return `column` as large strings, with "" for a null."""
        values = self.get_column(column)
        if pa.types.is_nested(values.type):
            raise self._create_type_error(column, "text")
        return values.cast(TEXT).fill_null("")

    def parse_numbers(self, column: Column) -> np.ndarray:
        """Return `column` as float64 (row_count,), with NaN for a null.

        In delimited text, a row whose field is not a number is rejected, and also gives NaN.
        """
        try:
            return to_numpy(self.get_column(column).cast(pa.float64(), safe=False))
        except pa.ArrowException:
            raise self._create_type_error(column, "numbers") from None

    def parse_matrix(self, columns: Sequence[Column]) -> np.ndarray:
        """Return float64 (row_count, len(columns)), by the rules of `parse_numbers`."""
        matrix = np.empty((len(self), len(columns)))
        for index, column in enumerate(columns):
            matrix[:, index] = self.parse_numbers(column)
        return matrix

    def infer_column(self, column: Column) -> pa.Array:
        """Like `get_column`, but delimited text becomes int64 if all its fields are integers.

        Only the shortest spelling of an integer counts, so that `007` stays distinct from `7`.
        """
        return self.get_column(column)

    def reject_row(self, row: int, cause: str) -> None:
        """Report a bad record. The row stays in the batch."""
        rejects.reject_record(self.locate_row(row), cause, self.format_row(row))

    def reject_rows(self, is_bad: np.ndarray, cause: str | Callable[[int], str]) -> Self:
        """Reject the rows that bool (row_count,) `is_bad` marks, and return the others.

        `cause` is the message, or a function from a row index to the message.
        """
        bad_rows = np.flatnonzero(is_bad).tolist()
        for row in bad_rows:
            self.reject_row(row, cause if isinstance(cause, str) else cause(row))
        return self.filter(~is_bad) if bad_rows else self

    def _get_column_name(self, column: Column) -> str:
        return column if isinstance(column, str) else self.column_names[column]

    def _create_type_error(self, column: Column, expected: str) -> InputError:
        return InputError(
            f"{self.locate_row(0)}: column {self._get_column_name(column)!r} has type "
            f"{self.get_column(column).type}; expected {expected}."
        )


@dataclass(frozen=True)
class ArrowBatch(TableBatch):
    """Rows whose columns are already typed, as those of Parquet and JSON are."""

    table: pa.Table
    row_locator: RowLocator
    #: All columns of the file, to which an integer `Column` refers.
    file_column_names: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.table)

    @property
    def column_names(self) -> Sequence[str]:
        return self.table.column_names

    def locate_row(self, row: int) -> str:
        return self.row_locator(row)

    def get_column(self, column: Column) -> pa.Array:
        values = self.table[self._get_column_name(column)]
        # `combine_chunks` copies even one chunk. A slice is copied, to release the other rows.
        is_contiguous = values.num_chunks == 1 and not values.chunk(0).offset
        return values.chunk(0) if is_contiguous else combine_chunks(values)

    def filter(self, is_kept: np.ndarray) -> Self:
        rows = np.flatnonzero(is_kept)
        row_locator = select_row_locator(self.row_locator, rows)
        return type(self)(self.table.take(rows), row_locator, self.file_column_names)

    def format_row(self, row: int) -> str:
        return json.dumps(self.table.slice(row, 1).to_pylist()[0], default=str)

    def _get_column_name(self, column: Column) -> str:
        return column if isinstance(column, str) else self.file_column_names[column]
