"""Read a table file through one interface, whether it is Parquet, JSON or delimited text.

table = open_table(split.file, encoding, TableSpec(known_names=("word", "score")))
if table is not None:
    word, score = table.require_column("word"), table.require_column("score")
    for batch in table.read_batches(split, [word, score], number_columns=[score]):
        words, scores = batch.get_text(word), batch.parse_numbers(score)
"""

import abc
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import pyarrow as pa

from lexweave.errors import InputError
from lexweave.io import json_columns, json_schema, rejects, text
from lexweave.io.columns import find_column, repeat_value, require_column
from lexweave.io.delimited import read_rows
from lexweave.io.dialect import Dialect, TableSpec
from lexweave.io.dialect_detection import detect_dialect
from lexweave.io.json_objects import JsonObjects, is_json_array, read_json_objects
from lexweave.io.parquet import read_parquet, read_parquet_schema
from lexweave.io.paths import InputFile
from lexweave.io.splits import InputSplit
from lexweave.io.table_batch import ArrowBatch, Column, RowLocator, TableBatch
from lexweave.kernels.arrays import TEXT

_DEFAULT_SPEC = TableSpec()


def open_table(
    file: InputFile, encoding: str, spec: TableSpec = _DEFAULT_SPEC, header: bool | None = None
) -> "TableFile | None":
    """Read the schema or the dialect of `file`. Return None if it has no columns.

    Parameters
    ----------
    spec : guides the detection of the delimiter and the header of delimited text
    header : whether delimited text starts with a header; None detects it
    """
    if file.is_parquet:
        schema = read_parquet_schema(file)
        return ParquetTable(file, encoding, schema) if schema.names else None
    if is_typed_table(file):
        return open_json_table(file, encoding)
    dialect = detect_dialect(file, encoding, spec, header)
    return None if dialect is None else DelimitedTable(file, encoding, dialect)


def open_json_table(file: InputFile, encoding: str) -> "JsonTable | None":
    """Like `open_table`, for a file that is known to be JSON whatever its `format`."""
    samples = json_schema.sample_json_values(file, encoding)
    return JsonTable(file, encoding, samples) if samples else None


def is_typed_table(file: InputFile) -> bool:
    """Return whether `file` is Parquet or JSON, whose columns have names and types."""
    return file.format in ("parquet", "jsonl")


def can_split_table(file: InputFile, encoding: str) -> bool:
    """Return whether several shards can each read a split of `file`."""
    return not file.compression if file.is_parquet else text.can_split(file, encoding)


@dataclass(frozen=True)
class TableFile(abc.ABC):
    """The columns of a table file. It holds no open stream, and can be pickled."""

    file: InputFile
    encoding: str

    @property
    @abc.abstractmethod
    def column_names(self) -> Sequence[str]:
        """The stored columns, then the partition columns.

        For JSON, the keys of the first records. For delimited text, the header in lower case,
        or "1", "2", ... if there is none.
        """

    @property
    def has_header(self) -> bool:
        """False for delimited text whose columns have only numbers."""
        return True

    @property
    def stored_column_count(self) -> int:
        """The number of `column_names` that are not partition columns."""
        partition_names = {name for name, _ in self.file.partition_values}
        return sum(name not in partition_names for name in self.column_names)

    @property
    def first_data_column(self) -> int:
        """1 if the first column is the unnamed index that pandas writes to a CSV, else 0."""
        return 0

    @abc.abstractmethod
    def read_column_types(self, late_keys: Sequence[str] = ()) -> dict[str, pa.DataType]:
        """Return the type of each column, by name.

        JSON is searched to its end for each of `late_keys` that the first records lack. A JSON
        object has the type of a struct without fields.
        """

    def find_column(self, *candidates: str) -> str | None:
        """Return the name of the column that matches the earliest of `candidates`, or None.

        A candidate is a name in any case, or a column number from 1. If the first records of JSON
        have none of them, the whole file is searched; `column_names` avoids that cost.
        """
        return find_column(self.column_names, *candidates)

    def require_column(self, *candidates: str, remedy: str = "") -> str:
        """Like `find_column`, but raise an error that lists the columns and ends with `remedy`."""
        name = self.find_column(*candidates)
        if name is None:
            return require_column(self.file, self.column_names, *candidates, remedy=remedy)
        return name

    @abc.abstractmethod
    def read_batches(
        self,
        split: InputSplit | None,
        columns: Sequence[Column],
        *,
        number_columns: Collection[Column] = (),
        text_columns: Collection[Column] = (),
        optional_columns: Sequence[str] = (),
    ) -> Iterator[TableBatch]:
        """Yield the rows of `split`, or of the whole file if it is None. Reject malformed ones.

        Parameters
        ----------
        columns : those that will be requested from the batches; one may be repeated
        number_columns, text_columns : those of `columns` that JSON parses as float64, and as
            strings or lists of strings. Any other key has the type of its first value
        optional_columns : candidate names of more columns, which are read if the file has them.
            Look for them in each batch's `column_names`: a JSON key may first appear late
        """

    def read_sample(
        self, columns: Sequence[Column], block_bytes: int = 1 << 12
    ) -> TableBatch | None:
        """Return the first rows, or None if there are none. Malformed ones are not reported.

        Of delimited text, about `block_bytes` are read.
        """
        with rejects.ignore_rejects():
            return next(self.read_batches(None, columns), None)

    def read_objects(self, split: InputSplit) -> Iterator[JsonObjects]:
        """Yield all columns of the rows of `split`, as Python dicts."""
        for batch in self.read_batches(split, self.column_names):
            table = pa.table({name: batch.get_column(name) for name in self.column_names})
            yield JsonObjects(table.to_pylist(), batch.locate_row)

    def _resolve_names(self, columns: Collection[Column]) -> list[str]:
        """Return the distinct names of `columns`."""
        all_names = self.column_names
        names = (column if isinstance(column, str) else all_names[column] for column in columns)
        return list(dict.fromkeys(names))


@dataclass(frozen=True)
class ParquetTable(TableFile):
    #: With the partition columns and the file's metadata.
    schema: pa.Schema

    @property
    def column_names(self) -> Sequence[str]:
        return self.schema.names

    def read_column_types(self, late_keys: Sequence[str] = ()) -> dict[str, pa.DataType]:
        return dict(zip(self.schema.names, self.schema.types, strict=True))

    def read_batches(
        self,
        split: InputSplit | None,
        columns: Sequence[Column],
        *,
        number_columns: Collection[Column] = (),
        text_columns: Collection[Column] = (),
        optional_columns: Sequence[str] = (),
    ) -> Iterator[ArrowBatch]:
        optional_names = filter(None, map(self.find_column, optional_columns))
        names = self._resolve_names([*columns, *optional_names])
        for batch in read_parquet(split or InputSplit.from_file(self.file), names):
            yield replace(batch, file_column_names=self.column_names)


@dataclass(frozen=True)
class JsonTable(TableFile):
    """JSON Lines, or one JSON array of objects."""

    #: For each key of the first records, the first value that determines its type.
    samples: dict[str, Any] = field(hash=False)

    @property
    def column_names(self) -> Sequence[str]:
        return list(self.samples)

    def read_column_types(self, late_keys: Sequence[str] = ()) -> dict[str, pa.DataType]:
        samples = self._sample_values(late_keys)
        return {key: json_schema.infer_json_type(value) for key, value in samples.items()}

    def find_column(self, *candidates: str) -> str | None:
        name = super().find_column(*candidates)
        if name is None:
            return find_column(list(self._sample_values(candidates)), *candidates)
        return name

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
        names = self._resolve_names(columns)
        number_names, text_names = map(self._resolve_names, (number_columns, text_columns))

        def infer_schema(late_keys: Sequence[str]) -> pa.Schema:
            samples = self._sample_values([*names, *late_keys])
            optional_names = (find_column(list(samples), name) for name in optional_columns)
            types = {}
            for name in [*names, *filter(None, optional_names)]:
                inferred_type = json_schema.infer_json_type(samples.get(name))
                types[name] = json_columns.choose_parse_type(inferred_type, name in text_names)
            # JSON writes 1.0 as 1, so the first value does not determine the type of a number.
            return pa.schema(types | dict.fromkeys(number_names, pa.float64()))

        typed_keys = json_schema.list_typed_keys(self.samples)
        late_keys = [name for name in optional_columns if not find_column(typed_keys, name)]
        if not late_keys or self.file.partition_values or is_json_array(self.file, self.encoding):
            for batch in json_columns.read_json(split, self.encoding, infer_schema(late_keys)):
                yield replace(batch, file_column_names=self.column_names)
            return
        # A file whose first records lack an optional key rarely has it later, so the whole file
        # is searched for the key's type only after a block contains the key.
        schema = infer_schema(())
        for block in json_columns.read_json_blocks(split, self.encoding):
            if any(json_schema.has_key(block.data, key) for key in late_keys):
                schema = infer_schema(late_keys)
                late_keys = []
            batch = json_columns.parse_json_block(block, schema)
            yield replace(batch, file_column_names=self.column_names)

    def read_objects(self, split: InputSplit) -> Iterator[JsonObjects]:
        return read_json_objects(split, self.encoding)

    def _sample_values(self, late_keys: Sequence[str]) -> dict[str, Any]:
        typed_keys = json_schema.list_typed_keys(self.samples)
        if all(find_column(typed_keys, key) for key in late_keys):
            return self.samples
        return json_schema.sample_json_values(self.file, self.encoding, late_keys)


@dataclass(frozen=True)
class DelimitedTable(TableFile):
    """Delimited text. Construct it directly for a format whose dialect is known."""

    dialect: Dialect

    @property
    def column_names(self) -> Sequence[str]:
        return self.dialect.column_names

    @property
    def has_header(self) -> bool:
        return bool(self.dialect.names)

    @property
    def stored_column_count(self) -> int:
        return self.dialect.column_count

    @property
    def first_data_column(self) -> int:
        return int(self.dialect.names[:1] == ("",))

    def read_column_types(self, late_keys: Sequence[str] = ()) -> dict[str, pa.DataType]:
        types = [TEXT] * self.stored_column_count
        types += [repeat_value(value, 0).type for _, value in self.dialect.partition_values]
        return dict(zip(self.column_names, types, strict=True))

    def read_batches(
        self,
        split: InputSplit | None,
        columns: Sequence[Column],
        *,
        number_columns: Collection[Column] = (),
        text_columns: Collection[Column] = (),
        optional_columns: Sequence[str] = (),
    ) -> Iterator[TableBatch]:
        return read_rows(split or InputSplit.from_file(self.file), self.dialect, self.encoding)

    def read_sample(
        self, columns: Sequence[Column], block_bytes: int = 1 << 12
    ) -> TableBatch | None:
        split = InputSplit.from_file(self.file)
        with rejects.ignore_rejects():
            return next(read_rows(split, self.dialect, self.encoding, block_bytes), None)


class ColumnBatch(NamedTuple):
    """Rows that `ColumnSchema` has read."""

    #: By role. A role for which the table has no column is absent.
    columns: dict[str, pa.Array]
    locate_row: RowLocator

    def get_text(self, role: str) -> pa.Array:
        """Return a column as large strings, with "" for a null or for an absent role."""
        row_count = len(next(iter(self.columns.values())))
        column = self.columns.get(role, pa.nulls(row_count))
        if pa.types.is_nested(column.type):
            raise InputError(
                f"{self.locate_row(0)}: column {role!r} has type {column.type}; expected text."
            )
        return column.cast(TEXT).fill_null("")


class ColumnSchema(NamedTuple):
    """Reads a table whose columns have fixed roles, such as `subject`, `relation` and `object`."""

    #: By role: the names that its column may have. Without a header, columns are in this order.
    names: Mapping[str, Sequence[str]]
    #: The first `required_count` roles must have a column.
    required_count: int
    delimiters: str = "\t;|, "

    @property
    def known_names(self) -> list[str]:
        return [name for names in self.names.values() for name in names]

    def find_named_columns(self, file: InputFile, encoding: str, header: bool | None) -> set[str]:
        """Return the roles for which `file` has a named column."""
        spec = TableSpec(self.known_names, delimiters=self.delimiters)
        table = open_table(file, encoding, spec, header)
        return set() if table is None else set(self._find_columns(table))

    def read_batches(
        self, split: InputSplit, encoding: str, header: bool | None
    ) -> Iterator[ColumnBatch]:
        """Yield the rows of `split`. All columns of delimited text are large strings."""
        file, known_names = split.file, self.known_names
        partition_count = sum(name.lower() in known_names for name, _ in file.partition_values)
        min_columns = max(1, self.required_count - partition_count)
        spec = TableSpec(known_names, min_columns, "#", self.delimiters)
        table = open_table(file, encoding, spec, header)
        if table is None:
            return
        is_text = isinstance(table, DelimitedTable)
        stored_names = table.column_names[: table.stored_column_count]
        columns: Mapping[str, Column]
        if is_text and not any(name in known_names for name in stored_names):
            columns = dict(zip(self.names, range(len(stored_names)), strict=False))
        else:
            for candidates in list(self.names.values())[: self.required_count]:
                table.require_column(*candidates)
            columns = self._find_columns(table)
        for batch in table.read_batches(split, list(columns.values())):
            get_column = batch.get_text if is_text else batch.get_column
            values = {role: get_column(column) for role, column in columns.items()}
            yield ColumnBatch(values, batch.locate_row)

    def _find_columns(self, table: TableFile) -> dict[str, str]:
        """Return the column of each role that has one. JSON is searched at most once."""
        late_keys = [
            candidate
            for candidates in self.names.values()
            if not find_column(table.column_names, *candidates)
            for candidate in candidates
        ]
        names = list(table.read_column_types(late_keys))
        columns = {role: find_column(names, *candidates) for role, candidates in self.names.items()}
        return {role: name for role, name in columns.items() if name is not None}
