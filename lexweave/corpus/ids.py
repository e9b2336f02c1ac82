"""The type of document ids and group names, and row numbers for documents without ids."""

import bisect
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.errors import InputError
from lexweave.io.columns import find_column
from lexweave.io.paths import InputFile
from lexweave.io.table_batch import TableBatch
from lexweave.kernels.arrays import TEXT, is_text

#: A column with one of these names may be the id, so row numbers would be a guess.
ID_ALIASES = ("doc_id", "docid", "document_id", "documentid")
#: Values of these types survive a cast to text and back. Other types are converted to text.
_PRESERVED_TYPES = (
    pa.types.is_integer,
    pa.types.is_floating,
    pa.types.is_decimal,
    pa.types.is_boolean,
    pa.types.is_date,
    pa.types.is_timestamp,
    pa.types.is_null,
)


class IdType(NamedTuple):
    """The type of a column of ids or group names in one batch."""

    data_type: pa.DataType
    #: True for integers in delimited text, which are text if any other id of the job is text.
    is_inferred: bool = False


class IdTypeSource(NamedTuple):
    """An `IdType` and a file that has it, in a form that a shard can return."""

    #: An empty array of the type. The codec has no encoding for a type itself.
    sample: pa.Array
    is_inferred: bool
    file: str


def encode_id_types(sources: Mapping[IdType, str]) -> list[IdTypeSource]:
    return [
        IdTypeSource(pa.array([], id_type.data_type), id_type.is_inferred, file)
        for id_type, file in sources.items()
    ]


def decode_id_types(sources: Iterable[IdTypeSource]) -> dict[IdType, str]:
    """Map each type to the first file that has it."""
    files: dict[IdType, str] = {}
    for source in sources:
        files.setdefault(IdType(source.sample.type, source.is_inferred), source.file)
    return files


def normalize_ids(column: pa.Array, source: Any, name: str) -> pa.Array:
    """Return `column` with its scalar type, or as large strings. NaN becomes null."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_floating(column.type):
        return pc.if_else(pc.is_nan(column), None, column)
    if any(has_type(column.type) for has_type in _PRESERVED_TYPES):
        return column
    try:
        return column.cast(TEXT)
    except pa.ArrowException:
        raise InputError(
            f"{source}: column {name!r} has type {column.type}; expected an integer or string type."
        ) from None


def infer_id_type(ids: pa.Array, is_delimited: bool) -> IdType:
    """Return the type of normalized `ids`. It is the null type if no id has a value."""
    if is_delimited and is_text(ids.type):
        ids = ids.filter(pc.not_equal(ids, ""))
    if ids.null_count == len(ids):
        return IdType(pa.null())
    if is_delimited and is_text(ids.type) and _are_integer_literals(ids):
        return IdType(pa.int64(), is_inferred=True)
    return IdType(ids.type)


def _are_integer_literals(ids: pa.Array) -> bool:
    """True if each id is the shortest spelling of an int64, unlike `007`, `+7` and `0x7`."""
    try:
        return ids.cast(pa.int64()).cast(TEXT).equals(ids)
    except pa.ArrowInvalid:
        return False


def unify_id_types(sources: Mapping[IdType, str], name: str) -> pa.DataType:
    """Return the one type of column `name`. `sources` maps each type to a file that has it."""
    has_text = IdType(TEXT) in sources
    files = {
        id_type.data_type: file
        for id_type, file in sources.items()
        if id_type.data_type != pa.null() and not (has_text and id_type.is_inferred)
    }
    if len(files) <= 1:
        return next(iter(files), pa.null())
    if all(pa.types.is_integer(data_type) and data_type != pa.uint64() for data_type in files):
        return pa.int64()
    listing = ", ".join(
        f"{'string' if data_type == TEXT else data_type} in {file}"
        for data_type, file in files.items()
    )
    raise InputError(
        f"column {name!r} has several types: {listing}. "
        "Give it one type in all files, or run a job for each type."
    )


def find_id_alias(column_names: Sequence[str], used_columns: Sequence[str] = ()) -> str | None:
    """Return the column that is named like an id, unless the job reads it for another purpose."""
    used_names = {name.lower() for name in used_columns}
    return find_column(
        [name for name in column_names if name.lower() not in used_names], *ID_ALIASES
    )


def check_no_id_alias(
    source: Any, column_names: Sequence[str], used_columns: Sequence[str] = ()
) -> None:
    """Refuse to number the rows of a table in which `find_id_alias` finds a column."""
    if alias := find_id_alias(column_names, used_columns):
        raise InputError(
            f"{source}: has a column {alias!r} but no column 'id', so the results would be "
            f"identified by row numbers that do not match {alias!r}. Pass --id-column {alias}."
        )


class RejectedRows(NamedTuple):
    """The rejected records of a job. They keep their row numbers, so that later rows do too."""

    #: By file path: the sorted line or row numbers of the file's rejected records.
    numbers: dict[str, list[int]]
    #: By file path: the count of rejected records in the preceding files.
    preceding_counts: dict[str, int]

    @classmethod
    def from_locations(cls, locations: Iterable[str], files: Sequence[InputFile]) -> "RejectedRows":
        """`locations` are the values of `RejectedRecord.where`, and `files` are in input order."""
        by_label: dict[str, list[int]] = {}
        for label, number in map(_parse_location, locations):
            by_label.setdefault(label, []).append(number)
        numbers, preceding_counts, total = {}, {}, 0
        for file in files:
            numbers[file.path] = sorted(by_label.get(str(file), []))
            preceding_counts[file.path] = total
            total += len(numbers[file.path])
        return cls(numbers, preceding_counts)

    def count_preceding(self, file: InputFile, batch: TableBatch) -> tuple[np.ndarray, np.ndarray]:
        """Return, for each row of `batch`, the rejected records up to it, and whether it is one.

        The arrays are int64 (row_count,) and bool (row_count,).
        """

        def get_number(row: int) -> int:
            return _parse_location(batch.locate_row(row))[1]

        row_count = len(batch)
        numbers = self.numbers[file.path]
        start = bisect.bisect_left(numbers, get_number(0))
        stop = bisect.bisect_right(numbers, get_number(row_count - 1))
        increments = np.zeros(row_count, np.int64)
        is_rejected = np.zeros(row_count, bool)
        for number in numbers[start:stop]:
            row = bisect.bisect_left(range(row_count), number, key=get_number)
            increments[row] += 1
            is_rejected[row] |= get_number(row) == number
        return self.preceding_counts[file.path] + start + np.cumsum(increments), is_rejected


def _parse_location(location: str) -> tuple[str, int]:
    """Split `file:line` or `file: row number`."""
    match = re.fullmatch(r"(?s)(.*):(?: row )?(\d+)", location)
    return (match[1], int(match[2])) if match else (location, 0)
