"""Read whole documents, with their ids, from a file in any format."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.corpus import wiki
from lexweave.corpus.documents import DocumentBatch
from lexweave.corpus.ids import RejectedRows, check_no_id_alias, find_id_alias, normalize_ids
from lexweave.corpus.reader import CorpusReader, get_partition_columns
from lexweave.errors import InputError
from lexweave.io import paths, rejects, text
from lexweave.io.columns import find_column
from lexweave.io.paths import InputFile
from lexweave.io.splits import InputSplit
from lexweave.io.table_batch import ArrowBatch
from lexweave.io.table_reader import TableFile, open_table
from lexweave.kernels.arrays import TEXT, is_list, is_text, to_numpy
from lexweave.kernels.lists import compute_list_offsets, join_lists

_MAX_SHORT_FILE_BYTES = 1 << 14


@dataclass(frozen=True)
class DocumentReader(CorpusReader):
    """Reads a table row, a wiki article or a whole text file as one document."""

    #: None if ids are not read. Only the default column, "id", may be absent from a table.
    id_column: str | None = "id"
    #: The columns to read besides the text and the id.
    columns: tuple[str, ...] = ()
    #: A text file's id is its path relative to this directory.
    root: str = ""
    #: Whether other documents have ids, so that each record of a table without ids is malformed.
    rejects_missing_ids: bool = False
    #: If set, the `ids` of a table without ids are the counts of earlier rejected rows.
    rejected_rows: RejectedRows | None = None

    def can_split(self, file: InputFile) -> bool:
        return super().can_split(file) and self.detect_format(file) != "text"

    def check_columns(self, table: TableFile, column_names: Sequence[str]) -> None:
        if not self.id_column or find_column(column_names, self.id_column):
            return
        # The alias is tested first, because `table.find_column` may search a whole JSON file.
        if find_id_alias(column_names, self.columns) and not table.find_column(self.id_column):
            check_no_id_alias(table.file, column_names, self.columns)

    def read_documents(self, split: InputSplit) -> Iterator[DocumentBatch]:
        """Yield the documents of `split`. If they have no ids, `ids` has the null type."""
        file = split.file
        if (document := self._read_short_text_file(split)) is not None:
            yield self._add_partition_columns(file, document)
            return
        corpus_format = self.detect_format(file)
        if corpus_format in ("text", "wiki"):
            file.read_options.refuse_table_options(file, "plain text")
            is_wiki = corpus_format == "wiki"
            batches = self._read_articles(split) if is_wiki else [self._read_text_file(split)]
            for documents in batches:
                yield self._add_partition_columns(file, documents)
            return
        required_columns, optional_columns = list(self.columns), []
        if self.id_column == "id":
            optional_columns.append(self.id_column)
        elif self.id_column:
            required_columns.append(self.id_column)
        for batch in self.read_records(split, corpus_format, required_columns, optional_columns):
            if len(batch):
                yield self._convert_records(file, batch, is_delimited=corpus_format == "table")

    def create_empty_batch(self, file: InputFile) -> DocumentBatch:
        """Return no documents, with the column types of the Parquet `file`."""
        table = open_table(file, self.encoding)
        if table is None:
            raise InputError(f"{file}: has no records.")
        id_columns = [self.id_column] if self.id_column else []
        if self.id_column == "id" and not table.find_column("id"):
            id_columns = []
        column_types = table.read_column_types()
        columns = {
            name: pa.array([], column_types[stored_name])
            for name, stored_name in self._find_columns(table, [*self.columns, *id_columns]).items()
        }
        batch = ArrowBatch(pa.table(columns), lambda _: str(file))
        return self._convert_records(file, batch, is_delimited=False)

    def from_columns(self, file: InputFile, columns: dict[str, pa.Array]) -> DocumentBatch:
        """Return documents with null ids, from the arrays `columns[text_column]` and `columns`.

        A text is a string, a list of sentences, or a list of lists of tokens. With `tokenized`,
        a list of strings is tokens. `file` names the origin in an error message.
        """
        texts, sentences = columns[self.text_column], None
        if self.tokenized and is_list(texts.type) and is_text(texts.type.value_type):
            texts = join_lists(texts, " ")
        if is_list(texts.type):
            items = texts.flatten()
            if is_list(items.type) and is_list(items.type.value_type):
                raise InputError(f"{file}: {self.text_column!r} holds lists nested too deeply.")
            items = join_lists(items, " ") if is_list(items.type) else items.cast(TEXT)
            offsets = compute_list_offsets(texts)
            sentences = pa.LargeListArray.from_arrays(offsets, items.fill_null(""))
            texts = join_lists(sentences, "\n")
        if self.language_column:
            # Raises for an invalid code here, where the error can name the file.
            self.group_rows_by_language(file, columns[self.language_column])
        texts = texts.cast(TEXT).fill_null("")
        other_columns = {name: columns[name] for name in self.columns}
        return DocumentBatch(pa.nulls(len(texts)), texts, sentences, other_columns)

    def group_by_language(
        self, documents: DocumentBatch
    ) -> Iterator[tuple[DocumentBatch, np.ndarray]]:
        """Yield the documents of each language, with their int64 row indices in `documents`."""
        documents = documents._replace(tokenization_version=self.tokenization_version)
        if not self.language_column:
            yield documents._replace(language=self.language), np.arange(len(documents.ids))
            return
        codes = documents.columns[self.language_column]
        for language, rows in self.group_rows_by_language("DOCS", codes).items():
            yield documents.take(rows)._replace(language=language), rows

    def _convert_records(
        self, file: InputFile, batch: ArrowBatch, is_delimited: bool
    ) -> DocumentBatch:
        """Return the rows of `batch` as documents. A row that lacks a required id is rejected."""
        id_column = self.id_column
        if id_column and (id_column in batch.column_names or self.rejects_missing_ids):
            has_ids = id_column in batch.column_names
            ids = batch.get_column(id_column) if has_ids else pa.nulls(len(batch))
            ids = normalize_ids(ids, file, id_column)
            if is_delimited and ids.type == TEXT:
                is_missing = to_numpy(pc.equal(ids, "").fill_null(True))
            else:
                is_missing = to_numpy(ids.is_null())
            cause = f"{id_column!r} is null or missing; every document needs an id if any has."
            batch, ids = batch.reject_rows(is_missing, cause), ids.filter(~is_missing)
        elif self.rejected_rows is not None:
            counts, is_rejected = self.rejected_rows.count_preceding(file, batch)
            batch, ids = batch.filter(~is_rejected), pa.array(counts[~is_rejected])
        else:
            ids = pa.nulls(len(batch))
        columns = {name: batch.get_column(name) for name in batch.column_names}
        return self.from_columns(file, columns)._replace(ids=ids)

    def _read_articles(self, split: InputSplit) -> Iterator[DocumentBatch]:
        for block in text.read_blocks(split, self.encoding, wiki.ARTICLE_BOUNDARY):
            ids, texts = wiki.parse_articles(block)
            if self.decodes_entities:
                texts = wiki.decode_entity_column(texts)
            yield DocumentBatch(ids, texts, None, {})

    def _read_short_text_file(self, split: InputSplit) -> DocumentBatch | None:
        """Return a short plain text file, else None. `detect_format` would open it once more."""
        file = split.file
        is_whole_file = split == InputSplit.from_file(file)
        if file.size > _MAX_SHORT_FILE_BYTES or not is_whole_file or file.format != "auto":
            return None
        file.read_options.refuse_table_options(file, "plain text")
        document = self._read_text_file(split)
        is_markup = document.texts[0].as_py().lstrip().startswith((wiki.ARTICLE_START, '{"'))
        return None if is_markup else document

    def _read_text_file(self, split: InputSplit) -> DocumentBatch:
        data = b"".join(block.data for block in text.read_blocks(split, self.encoding))
        relative_path = split.file.path.removeprefix(self.root).lstrip("/")
        texts = pa.array([data.removesuffix(b"\n")], TEXT)
        return DocumentBatch(pa.array([relative_path], TEXT), texts, None, {})

    def _add_partition_columns(self, file: InputFile, documents: DocumentBatch) -> DocumentBatch:
        """Fill `columns` and the ids from the directories of a text file. An invalid one is bad."""
        row_count = len(documents.ids)
        columns = get_partition_columns(file, self.columns, row_count)
        documents = documents._replace(columns=columns)
        partition_names = [name for name, _ in file.partition_values]
        if self.id_column and find_column(partition_names, self.id_column):
            [ids] = get_partition_columns(file, [self.id_column], row_count).values()
            documents = documents._replace(ids=ids)
            if ids.null_count:
                cause = f"the partition value {self.id_column!r} is null."
                rejects.reject_record(f"{file}:1", cause)
                return documents.slice(0, 0)
        if self.language_column in columns:
            # All rows have the same language, so either all or none are rejected.
            batch = ArrowBatch(pa.table(columns), lambda _: f"{file}:1")
            return documents.slice(0, len(self.reject_unknown_languages(batch)))
        return documents


def find_common_directory(files: Sequence[InputFile]) -> str:
    """Return the deepest directory that contains all `files`."""
    directories = [f"{paths.get_parent(file.path)}/" for file in files]
    return posixpath.commonprefix(directories).rpartition("/")[0]
