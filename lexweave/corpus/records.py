"""Read documents together with all columns of their records, so that a job can write them back."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from lexweave.corpus.document_reader import DocumentReader
from lexweave.corpus.documents import DocumentBatch
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.errors import InputError
from lexweave.io.paths import InputFile
from lexweave.io.splits import InputSplit, compute_splits
from lexweave.io.table_batch import ArrowBatch
from lexweave.io.table_reader import JsonTable, TableFile
from lexweave.io.table_schema import (
    TypedJsonTable,
    complete_json_types,
    merge_schemas,
    read_full_schema,
)

#: The entry of `DocumentBatch.columns` that holds the whole records, as structs.
_RECORDS = "\0records"
_TEXT_FORMATS = ("text", "wiki")


class _SchemaSample(NamedTuple):
    """The columns of some splits."""

    #: An empty array of structs, since the codec has no encoding for a schema.
    records: pa.Array
    #: The name of the last table, and of the last plain text file, or "".
    table_file: str = ""
    text_file: str = ""
    has_json: bool = False


@dataclass(frozen=True, kw_only=True)
class RecordReader(DocumentReader):
    """Reads tables. A column that a file lacks is null for its documents."""

    #: The union of the files' columns.
    schema: pa.Schema

    def read_records(
        self,
        split: InputSplit,
        corpus_format: str,
        required_columns: Sequence[str] = (),
        optional_columns: Sequence[str] = (),
    ) -> Iterator[ArrowBatch]:
        optional_columns = [*optional_columns, *self.schema.names]
        return super().read_records(split, corpus_format, required_columns, optional_columns)

    def from_columns(self, file: InputFile, columns: dict[str, pa.Array]) -> DocumentBatch:
        documents = super().from_columns(file, columns)
        nulls = pa.nulls(len(documents.ids))
        fields = [columns.get(field.name, nulls).cast(field.type) for field in self.schema]
        records = pa.StructArray.from_arrays(fields, fields=list(self.schema))
        return documents._replace(columns=documents.columns | {_RECORDS: records})

    def sample_schema(self, split: InputSplit) -> _SchemaSample:
        no_columns, corpus_format = pa.array([], pa.struct([])), self.detect_format(split.file)
        if corpus_format in _TEXT_FORMATS:
            return _SchemaSample(no_columns, text_file=str(split.file))
        if (table := self._open_table(split.file, corpus_format)) is None:
            return _SchemaSample(no_columns)
        records = pa.array([], pa.struct(read_full_schema(table, split)))
        return _SchemaSample(records, str(split.file), has_json=isinstance(table, JsonTable))

    def _open_table(self, file: InputFile, corpus_format: str) -> TableFile | None:
        table = super()._open_table(file, corpus_format)
        if isinstance(table, JsonTable):
            return TypedJsonTable(table.file, table.encoding, table.samples, self.schema)
        return table


def get_records(documents: DocumentBatch) -> pa.Table:
    """Return the rows of `documents` as they were stored. Plain text has `id` and `text`."""
    if _RECORDS in documents.columns:
        return pa.Table.from_struct_array(documents.columns[_RECORDS])
    return pa.table({"id": documents.ids, "text": documents.texts})


def infer_record_schema(
    engine: Engine, files: list[InputFile], reader: RecordReader
) -> pa.Schema | None:
    """Return the union of the columns of `files`, or None if they are all plain text."""
    splits = engine.share(compute_splits(files, engine.shard_count, reader.can_split))
    sample = _merge_samples(engine.run(step(_sample_splits, splits, reader)))
    if sample.table_file and sample.text_file:
        raise InputError(
            f"{sample.text_file}: is plain text, but {sample.table_file} is a table, so they "
            "cannot be written as one table. Run a job for each."
        )
    if not sample.table_file:
        return None
    schema = pa.schema(sample.records.type)
    return complete_json_types(schema) if sample.has_json else schema


def _sample_splits(
    shard: Shard, splits: list[list[InputSplit]], reader: RecordReader
) -> _SchemaSample:
    return _merge_samples(map(reader.sample_schema, splits[shard.index]))


def _merge_samples(samples: Iterable[_SchemaSample]) -> _SchemaSample:
    schema, table_file, text_file, has_json = pa.schema([]), "", "", False
    for sample in samples:
        schema = merge_schemas(schema, pa.schema(sample.records.type), sample.table_file)
        table_file, text_file = sample.table_file or table_file, sample.text_file or text_file
        has_json |= sample.has_json
    return _SchemaSample(pa.array([], pa.struct(schema)), table_file, text_file, has_json)
