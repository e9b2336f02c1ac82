"""Read and check all documents of a job, and distribute them evenly over the shards in order."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.corpus.document_reader import DocumentReader
from lexweave.corpus.documents import DocumentBatch, concatenate_documents
from lexweave.corpus.ids import (
    IdType,
    IdTypeSource,
    RejectedRows,
    decode_id_types,
    encode_id_types,
    infer_id_type,
    normalize_ids,
    unify_id_types,
)
from lexweave.engine import storage
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.engine.storage import IndexSpill, Spill
from lexweave.errors import InputError
from lexweave.io.paths import InputFile
from lexweave.io.rejects import RejectCollector
from lexweave.io.splits import InputSplit, compute_splits
from lexweave.kernels.arrays import compute_offsets

_MIN_BATCH_BYTES = 1 << 14
_MAX_BATCH_BYTES = 1 << 22
_NO_IDS = IdType(pa.null())


class DocumentSpill(NamedTuple):
    """A `DocumentBatch` in a spill file."""

    spill: Spill
    document_count: int
    byte_count: int
    #: The index of its first document in the whole input.
    first_row: int = 0


class _PartIndex(NamedTuple):
    """The batches that one shard read."""

    #: Holds a list of `DocumentSpill`, whose `first_row` is not set.
    spill: IndexSpill
    document_count: int
    byte_count: int


class _LoadedIndex(NamedTuple):
    parts: list[DocumentSpill]
    #: int64 (part_count + 1,), from the start of the index.
    row_offsets: np.ndarray
    byte_offsets: np.ndarray


class DocumentSet(NamedTuple):
    """All documents of a job. A shard may have no batch, but at least one shard has one.

    Shard i has the batches that start in the i-th of equal ranges of the bytes of all texts.
    """

    #: One for each shard that read a document, in input order.
    indexes: list[IndexSpill]
    #: int64 (index_count + 1,): the documents and the bytes before each index.
    row_offsets: np.ndarray
    byte_offsets: np.ndarray
    reader: DocumentReader
    id_type: pa.DataType
    #: Whether the input has no ids, so that row numbers identify the documents.
    has_row_numbers: bool
    #: The type of `group_column`, or the null type.
    group_type: pa.DataType

    @property
    def document_count(self) -> int:
        return int(self.row_offsets[-1])

    def list_parts(self, shard: Shard) -> list[DocumentSpill]:
        """Return the batches of `shard`, in input order."""
        total_bytes = max(1, int(self.byte_offsets[-1]))
        bounds = [-(-total_bytes * i // shard.shard_count) for i in (shard.index, shard.index + 1)]
        first_index = self.byte_offsets[:-1].searchsorted(bounds[0], "right") - 1
        parts = []
        for i in range(first_index, self.byte_offsets[:-1].searchsorted(bounds[1])):
            spill = self.indexes[i]
            index = shard.compute_once(spill, functools.partial(_load_index, spill))
            start, stop = index.byte_offsets[:-1].searchsorted(bounds - self.byte_offsets[i])
            first_rows = (self.row_offsets[i] + index.row_offsets[start:stop]).tolist()
            for part, first_row in zip(index.parts[start:stop], first_rows, strict=True):
                parts.append(part._replace(first_row=first_row))
        return parts

    def load_part(self, part: DocumentSpill) -> DocumentBatch:
        """Return the documents of `part`, in all its languages, with ids of `id_type`."""
        documents: DocumentBatch = storage.load_spill(part.spill)
        if self.has_row_numbers:
            return documents.assign_row_numbers(part.first_row)
        return documents._replace(ids=documents.ids.cast(self.id_type))

    def iterate_batches(self, shard: Shard) -> Iterator[DocumentBatch]:
        """Yield the shard's batches. Each has one language, so nearby rows may be reordered."""
        for documents, _ in self.iterate_indexed_batches(shard):
            yield documents

    def iterate_indexed_batches(self, shard: Shard) -> Iterator[tuple[DocumentBatch, np.ndarray]]:
        """Like `iterate_batches`, with each document's int64 index in the whole input."""
        for part in self.list_parts(shard):
            shard.record_progress(rows_read=part.document_count)
            for documents, rows in self.reader.group_by_language(self.load_part(part)):
                yield documents, part.first_row + rows


class _ScanResult(NamedTuple):
    """What one pass over the input yields, on one shard or on all."""

    indexes: list[_PartIndex]
    id_types: list[IdTypeSource]
    group_types: list[IdTypeSource]


def read_document_set(
    engine: Engine,
    files: list[InputFile],
    reader: DocumentReader,
    rejects: RejectCollector,
    group_column: str | None = None,
) -> DocumentSet:
    """Read `files` into spill files, so that even one unsplittable file is shared evenly.

    Parameters
    ----------
    rejects : the collector into which `engine` merges the shards' bad records
    group_column : one of `reader.columns` whose type must agree across files, as the id's must
    """
    total_bytes = sum(file.uncompressed_size for file in files)
    batch_bytes = total_bytes // (2 * engine.shard_count)
    batch_bytes = min(max(batch_bytes, _MIN_BATCH_BYTES), _MAX_BATCH_BYTES)
    splits = engine.share(compute_splits(files, engine.shard_count, reader.can_split))

    def scan_input(scan_reader: DocumentReader) -> _ScanResult:
        arguments = splits, scan_reader, group_column, batch_bytes, engine.spill_directory
        return _merge_scans(engine.run(step(_scan_splits, *arguments)))

    scan = scan_input(reader)
    id_types = decode_id_types(scan.id_types)
    # Whether ids exist is known only after a full pass, so malformed input is read twice.
    has_row_numbers = id_types.keys() <= {_NO_IDS} or not reader.id_column
    if has_row_numbers and reader.id_column and rejects.records:
        rejected_rows = RejectedRows.from_locations(rejects.records, files)
        scan = scan_input(replace(reader, rejected_rows=rejected_rows))
    elif not has_row_numbers and _NO_IDS in id_types:
        scan = scan_input(replace(reader, rejects_missing_ids=True))
    if not scan.indexes:
        return _create_empty_set(files[0], reader, group_column, engine.spill_directory)
    id_type = pa.int64() if has_row_numbers else unify_id_types(id_types, reader.id_column or "")
    group_type = unify_id_types(decode_id_types(scan.group_types), group_column or "")
    spills, document_counts, byte_counts = zip(*scan.indexes, strict=True)
    offsets = compute_offsets(document_counts), compute_offsets(byte_counts)
    return DocumentSet(list(spills), *offsets, reader, id_type, has_row_numbers, group_type)


def _create_empty_set(
    file: InputFile, reader: DocumentReader, group_column: str | None, spill_directory: str
) -> DocumentSet:
    """Return one batch of no documents for a table without rows. A user's file must have some."""
    if file.origin == "path":
        raise InputError(f"{file}: has no records.")
    documents = reader.create_empty_batch(file)
    has_row_numbers = documents.ids.type == pa.null()
    group_type = pa.null()
    if group_column:
        group_type = normalize_ids(documents.columns[group_column], file, group_column).type
    part = DocumentSpill(storage.save_spill(spill_directory, documents), 0, 0)
    spill, offsets = _save_index([part], spill_directory).spill, np.zeros(2, np.int64)
    id_type = pa.int64() if has_row_numbers else documents.ids.type
    return DocumentSet([spill], offsets, offsets, reader, id_type, has_row_numbers, group_type)


def _merge_scans(scans: Sequence[_ScanResult]) -> _ScanResult:
    return _ScanResult(
        [index for scan in scans for index in scan.indexes],
        [source for scan in scans for source in scan.id_types],
        [source for scan in scans for source in scan.group_types],
    )


def _save_index(parts: list[DocumentSpill], spill_directory: str) -> _PartIndex:
    return _PartIndex(
        IndexSpill(*storage.save_spill(spill_directory, parts)),
        sum(part.document_count for part in parts),
        sum(part.byte_count for part in parts),
    )


def _load_index(spill: IndexSpill) -> _LoadedIndex:
    parts: list[DocumentSpill] = storage.load_spill(spill)
    row_offsets = compute_offsets([part.document_count for part in parts])
    return _LoadedIndex(parts, row_offsets, compute_offsets([part.byte_count for part in parts]))


def _scan_splits(
    shard: Shard,
    splits: list[list[InputSplit]],
    reader: DocumentReader,
    group_column: str | None,
    batch_bytes: int,
    spill_directory: str,
) -> _ScanResult:
    id_types: dict[IdType, str] = {}
    group_types: dict[IdType, str] = {}

    def read_batches() -> Iterator[DocumentBatch]:
        for split in splits[shard.index]:
            file_name, is_delimited = str(split.file), split.file.format in ("csv", "tsv")
            for documents in reader.read_documents(split):
                if not len(documents.ids):
                    continue
                id_types.setdefault(infer_id_type(documents.ids, is_delimited), file_name)
                if group_column:
                    groups = normalize_ids(documents.columns[group_column], file_name, group_column)
                    group_types.setdefault(infer_id_type(groups, is_delimited), file_name)
                yield documents

    parts: list[DocumentSpill] = []
    for documents in _coalesce_batches(read_batches(), batch_bytes):
        parts += _spill_documents(documents, batch_bytes, spill_directory)
        shard.record_progress()
    indexes = [_save_index(parts, spill_directory)] if parts else []
    return _ScanResult(indexes, encode_id_types(id_types), encode_id_types(group_types))


def _spill_documents(
    documents: DocumentBatch, batch_bytes: int, spill_directory: str
) -> Iterator[DocumentSpill]:
    """Save `documents` in batches of about `batch_bytes`. A longer document is a batch alone."""
    byte_offsets = documents.compute_byte_offsets()
    batch_count = max(1, byte_offsets[-1] // batch_bytes)
    bounds = np.searchsorted(byte_offsets, np.linspace(0, byte_offsets[-1], batch_count + 1))
    long_rows = np.flatnonzero(np.diff(byte_offsets) > batch_bytes)
    bounds = np.unique(np.concatenate([bounds, long_rows, long_rows + 1]))
    for start, stop in itertools.pairwise(bounds.tolist()):
        spill = storage.save_spill(spill_directory, documents.slice(start, stop))
        yield DocumentSpill(spill, stop - start, int(byte_offsets[stop] - byte_offsets[start]))


def _coalesce_batches(
    batches: Iterable[DocumentBatch], batch_bytes: int
) -> Iterator[DocumentBatch]:
    """Concatenate small batches of one schema, so that short files are as fast as a table."""
    pending: list[DocumentBatch] = []
    pending_bytes = 0
    for documents in batches:
        is_full = pending_bytes >= batch_bytes
        if pending and (is_full or _get_schema(documents) != _get_schema(pending[0])):
            yield concatenate_documents(pending)
            pending, pending_bytes = [], 0
        pending.append(documents)
        pending_bytes += documents.texts.nbytes
    if pending:
        yield concatenate_documents(pending)


def _get_schema(documents: DocumentBatch) -> list[Any]:
    columns = (documents.ids, *documents.columns.values())
    return [documents.sentences is None, *(column.type for column in columns)]
