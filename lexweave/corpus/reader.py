"""Read a corpus in any format, as table columns or as lines of UTF-8."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from lexweave.corpus import wiki
from lexweave.corpus.wrapped_text import align_split, join_hyphenated_blocks
from lexweave.errors import InputError
from lexweave.io import paths, text
from lexweave.io.columns import find_column, repeat_value, require_column
from lexweave.io.dialect import TableSpec
from lexweave.io.paths import InputFile
from lexweave.io.results import TOKENIZATION_VERSION
from lexweave.io.splits import InputSplit
from lexweave.io.table_batch import ArrowBatch
from lexweave.io.table_reader import (
    DelimitedTable,
    JsonTable,
    ParquetTable,
    TableFile,
    can_split_table,
    open_json_table,
    open_table,
)
from lexweave.job.languages import validate_language
from lexweave.kernels.arrays import TEXT, is_list, is_text, join_to_bytes
from lexweave.kernels.hashing import intern_keys
from lexweave.kernels.lists import get_leaf_type, join_lists
from lexweave.tokenization.hyphenation import join_hyphenated_words
from lexweave.tokenization.tokenizer import Tokenizer, escape_whitespace

#: The extension of the plain UTF-8 lines that an unsplittable file is converted to.
CONVERTED_EXTENSION = ".lexweave-lines"
_CORPUS_FORMAT_BY_FILE_FORMAT = {
    "parquet": "parquet",
    "csv": "table",
    "tsv": "table",
    "jsonl": "json",
    "text": "text",
}


@dataclass(frozen=True)
class CorpusReader:
    """How to read the texts of a file. It holds no open stream, and can be pickled."""

    encoding: str = "utf-8"
    text_column: str = "text"
    #: Whether the text is already tokens: separated by white space, or the items of a list.
    tokenized: bool = False
    #: Whether delimited text starts with a header; None detects it.
    header: bool | None = None
    language_column: str | None = None
    #: The language of a text whose `language_column` is absent or empty.
    language: str = "en"
    tokenization_version: int = TOKENIZATION_VERSION
    #: Other accepted names of the text column.
    text_aliases: tuple[str, ...] = ()
    #: The option that sets `text_column`, for error messages.
    text_option: str = "--text-column"

    def can_split(self, file: InputFile) -> bool:
        """Return whether several shards can each read a split of `file`."""
        if file.extension == CONVERTED_EXTENSION:
            return True
        # A quoted text may hold any number of line breaks, so no offset is known to start a row.
        return file.format not in ("csv", "tsv") and can_split_table(file, self.encoding)

    def detect_format(self, file: InputFile) -> str:
        """Return "parquet", "table" (delimited text), "json", "wiki" or "text"."""
        if file.extension == CONVERTED_EXTENSION:
            return "text"
        if corpus_format := _CORPUS_FORMAT_BY_FILE_FORMAT.get(file.format):
            return corpus_format
        head = text.read_head(file, self.encoding, 1, text.WORDS).lstrip()
        if wiki.JSON_RECORD_START.match(head):
            return "json"
        if head.startswith(wiki.ARTICLE_START):
            return "wiki"
        if file.format == "wiki" and head:
            raise InputError(
                f"{file}:1: expected WikiExtractor output, which starts with <doc id= or "
                f'{{"id":, found {head[:40]!r}. Check --input-format.'
            )
        return "wiki" if file.format == "wiki" else "text"

    def read_blocks(self, split: InputSplit) -> Iterator[bytes]:
        """Yield blocks of UTF-8. A block ends between words, and a document with a line break."""
        file, language_column = split.file, self.language_column
        if file.extension == CONVERTED_EXTENSION:
            yield from (block.data for block in text.read_blocks(split, "utf-8", text.WORDS))
            yield from _terminate_file(split)
            return
        corpus_format = self.detect_format(file)
        if corpus_format not in ("text", "wiki"):
            yield from self._read_record_blocks(split, corpus_format)
            return
        blocks = self._read_text_blocks(split, is_wiki=corpus_format == "wiki")
        if not language_column:
            yield from blocks
            return
        # One partition value applies to the whole file.
        codes = get_partition_columns(file, [language_column], 1)[language_column]
        [language] = self.group_rows_by_language(file, codes)
        yield from (self._apply_language_rules(block, language) for block in blocks)

    def read_records(
        self,
        split: InputSplit,
        corpus_format: str,
        required_columns: Sequence[str] = (),
        optional_columns: Sequence[str] = (),
    ) -> Iterator[ArrowBatch]:
        """Yield the text column and other columns of a table, under their requested names.

        `corpus_format` is the result of `detect_format`. A row of unknown language is rejected.
        """
        file, record_count = split.file, 0
        if table := self._open_table(file, corpus_format):
            for batch in self._read_table(table, split, required_columns, optional_columns):
                record_count += len(batch)
                yield self.reject_unknown_languages(batch)
        may_be_empty = file.is_part or file.origin != "path"
        if not record_count and not may_be_empty and split == InputSplit.from_file(file):
            raise InputError(f"{file}: has no records.")

    def check_columns(self, table: TableFile, column_names: Sequence[str]) -> None:
        """A subclass may refuse `table` by `column_names`, the columns that the user sees."""

    def group_rows_by_language(self, source: Any, codes: pa.Array) -> dict[str, np.ndarray]:
        """Return the int64 row indices of each language, in the order of the base codes.

        `codes` is the language column, and `source` names its origin in an error message.
        """
        location = f"{source}: column {self.language_column!r}"
        if not is_text(codes.type):
            raise InputError(f"{location} holds {codes.type}, not language codes.")
        distinct_codes, code_indices = self._intern_language_codes(codes)
        languages = np.array([validate_language(code, location) for code in distinct_codes])
        return {
            str(language): np.flatnonzero((languages == language)[code_indices])
            for language in np.unique(languages)
        }

    def reject_unknown_languages(self, batch: ArrowBatch) -> ArrowBatch:
        """Reject the rows whose `language_column` is not a language code, and return the others."""
        if not self.language_column or self.language_column not in batch.column_names:
            return batch
        codes = batch.get_column(self.language_column)
        if not is_text(codes.type):
            return batch
        distinct_codes, code_indices = self._intern_language_codes(codes)
        causes = [""] * len(distinct_codes)
        for index, code in enumerate(distinct_codes):
            try:
                validate_language(code, f"column {self.language_column!r}")
            except InputError as error:
                causes[index] = str(error)
        is_unknown = np.array([bool(cause) for cause in causes], bool)[code_indices]
        return batch.reject_rows(is_unknown, lambda row: causes[code_indices[row]])

    @property
    def decodes_entities(self) -> bool:
        """Models of tokenization version 1 were trained on undecoded WikiExtractor output."""
        return self.tokenization_version > 1

    @property
    def _joins_hyphenation(self) -> bool:
        return self.tokenization_version > 1 and not self.tokenized

    @property
    def _text_remedy(self) -> str:
        return f"Name the column that holds the text with {self.text_option}."

    def _intern_language_codes(self, codes: pa.Array) -> tuple[list[str], np.ndarray]:
        """Return the distinct `codes`, with `language` for a blank, and each row's code index."""
        distinct_codes, code_indices = intern_keys(codes.cast(TEXT).fill_null(""))
        return [code or self.language for code in distinct_codes.to_pylist()], code_indices

    def _apply_language_rules(self, lines: bytes, language: str) -> bytes:
        if self.tokenized:
            return lines
        tokenizer = Tokenizer(language=language, version=self.tokenization_version)
        return tokenizer.apply_language_rules(lines)

    def _read_text_blocks(self, split: InputSplit, is_wiki: bool) -> Iterator[bytes]:
        split.file.read_options.refuse_table_options(split.file, "plain text")
        if is_wiki:
            for block in text.read_blocks(split, self.encoding, text.LINES):
                data = wiki.remove_article_tags(block.data)
                yield wiki.decode_entities(data) if self.decodes_entities else data
        elif self._joins_hyphenation:
            blocks = text.read_blocks(align_split(split), self.encoding, text.WORDS)
            yield from join_hyphenated_blocks(block.data for block in blocks)
        else:
            yield from (block.data for block in text.read_blocks(split, self.encoding, text.WORDS))
        yield from _terminate_file(split)

    def _read_record_blocks(self, split: InputSplit, corpus_format: str) -> Iterator[bytes]:
        required_columns = [self.language_column] if self.language_column else []
        for batch in self.read_records(split, corpus_format, required_columns):
            texts = batch.get_column(self.text_column)
            if not self.language_column:
                yield self._convert_to_lines(texts)
                continue
            codes = batch.get_column(self.language_column)
            for language, rows in self.group_rows_by_language(split.file, codes).items():
                yield self._apply_language_rules(self._convert_to_lines(texts.take(rows)), language)

    def _convert_to_lines(self, column: pa.Array) -> bytes:
        """Return one line for each text of `column`, or for each list of tokens."""
        while is_list(column.type):
            if self.tokenized and is_text(column.type.value_type):
                column = join_lists(column.drop_null(), " ", escape_whitespace)
            else:
                column = column.flatten()
        texts = column.cast(TEXT).drop_null()
        if self._joins_hyphenation:
            texts = join_hyphenated_words(texts)
        return join_to_bytes(texts, "\n")

    def _open_table(self, file: InputFile, corpus_format: str) -> TableFile | None:
        if corpus_format == "json":
            return open_json_table(file, self.encoding)
        text_names = [name.lower() for name in (self.text_column, *self.text_aliases)]
        spec = TableSpec(known_names=set(text_names), delimiters="\t;,|")
        table = open_table(file, self.encoding, spec, self.header)
        if not isinstance(table, DelimitedTable) or self.header is not None:
            return table
        if self.text_column.isdecimal() and 1 <= int(self.text_column) <= table.stored_column_count:
            raise InputError(
                f"{file}:1: {self.text_option} {self.text_column} is a column number, so this row "
                "may be a header or a document. Pass --header or --no-header."
            )
        if table.dialect.find_column(*text_names) is None:
            first_row = (open_table(file, self.encoding, spec, header=True) or table).column_names
            raise InputError(
                f"{file}:1: no column {' or '.join(map(repr, text_names))}; it has "
                f"{', '.join(f'{name!r:.60}' for name in first_row)}. {self._text_remedy} "
                "If this row is not a header, pass --no-header and the column's number, from 1."
            )
        return table

    def _find_columns(self, table: TableFile, required_columns: Sequence[str]) -> dict[str, str]:
        """Map the text column and `required_columns` to their names in `table`."""
        file = table.file
        text_key = find_column(table.column_names, *self.text_aliases) or self.text_column
        # Staged data has only some columns, but column numbers refer to the user's table.
        names = file.source_columns or list(table.read_column_types([text_key, *required_columns]))
        if self.header is False and not table.has_header and table.stored_column_count == 1:
            candidates = [self.text_column] if self.text_column.isdecimal() else ["1"]
        else:
            candidates = [self.text_column, *self.text_aliases]
        text_name = require_column(file, names, *candidates, remedy=self._text_remedy)
        stored_names = {self.text_column: text_name}
        stored_names |= {name: require_column(file, names, name) for name in required_columns}
        self.check_columns(table, names)
        if isinstance(table, ParquetTable):
            leaf_type = get_leaf_type(table.schema.field(text_name).type)
            if not is_text(leaf_type):
                raise InputError(
                    f"{file}: column {text_name!r} holds {leaf_type}, not text. {self._text_remedy}"
                )
        return stored_names

    def _read_table(
        self,
        table: TableFile,
        split: InputSplit,
        required_columns: Sequence[str],
        optional_columns: Sequence[str],
    ) -> Iterator[ArrowBatch]:
        stored_names = self._find_columns(table, required_columns)
        text_name = stored_names[self.text_column]
        has_entities = self.decodes_entities and text_name == "text" and _is_wiki_json(table)
        batches = table.read_batches(
            split,
            list(stored_names.values()),
            text_columns=[text_name],
            optional_columns=optional_columns,
        )
        for batch in batches:
            columns = {name: batch.get_column(stored) for name, stored in stored_names.items()}
            for name in optional_columns:
                if (stored_name := find_column(batch.column_names, name)) is not None:
                    columns[name] = batch.get_column(stored_name)
            if has_entities and columns[self.text_column].type == TEXT:
                columns[self.text_column] = wiki.decode_entity_column(columns[self.text_column])
            yield ArrowBatch(pa.table(columns), batch.locate_row)


def get_partition_columns(
    file: InputFile, names: Sequence[str], row_count: int
) -> dict[str, pa.Array]:
    """Return the values of the `name=value` directories of a text file, as columns."""
    values, columns = dict(file.partition_values), {}
    for name in names:
        key = find_column(list(values), name)
        if key is None:
            listing = f" Its directories give {', '.join(map(repr, values))}." if values else ""
            raise InputError(f"{file}: is plain text, so it has no column {name!r}.{listing}")
        columns[name] = repeat_value(values[key], row_count)
    return columns


def _is_wiki_json(table: TableFile) -> bool:
    if not isinstance(table, JsonTable):
        return False
    file = table.file
    return file.format == "wiki" or wiki.is_wiki_record(table.samples, paths.get_name(file.path))


def _terminate_file(split: InputSplit) -> Iterator[bytes]:
    """Yield a line break if `split` ends its file, so that no line spans two files."""
    if split.stop == split.file.size:
        yield b"\n"
