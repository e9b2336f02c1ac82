"""Read SEQUENCES: detect the format of a file, and dispatch to the reader of that format."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal, Self

import pyarrow as pa
import pyarrow.compute as pc

from lexweave.errors import InputError
from lexweave.io.paths import InputFile
from lexweave.io.splits import InputSplit, compute_shard_count
from lexweave.io.table_reader import can_split_table, is_typed_table
from lexweave.tagging.batches import SequenceBatch
from lexweave.tagging.formats import column_files, crfsuite, label_names
from lexweave.tagging.formats.column_layout import ColumnLayout, detect_layout
from lexweave.tagging.formats.reader_config import SequenceReaderConfig
from lexweave.tagging.formats.record_columns import (
    TOKEN_KEYS,
    find_list_column,
    has_span_columns,
    read_column_types,
)
from lexweave.tagging.formats.spans import read_span_records
from lexweave.tagging.formats.token_lists import read_token_lists

#: A token's listed features take about this many times the bytes of its CoNLL row.
_CRFSUITE_SIZE_RATIO = 20
_BYTES_PER_SHARD, _MAX_LOCAL_SHARDS = 1 << 19, 16


class SequenceReader(SequenceReaderConfig):
    """Reads any sequence format with the settings that it inherits."""

    def adapt_to_model(self, column_count: int, segments_words: bool) -> Self:
        """Return a reader of the same columns and tokens as a model's training data has."""
        tokenizer = self.tokenizer._replace(segments_words=segments_words)
        return replace(self, column_count=column_count, tokenizer=tokenizer)

    def detect_format(self, file: InputFile) -> Literal["records", "crfsuite", "conll"]:
        """Records are JSON or Parquet."""
        if is_typed_table(file):
            return "records"
        is_implied = self.expects_crfsuite or file.extension == ".crfsuite"
        if file.format == "crfsuite" or (is_implied and file.read_options.input_format == "auto"):
            return "crfsuite"
        return "conll"

    def detect_layout(self, file: InputFile) -> ColumnLayout:
        layout = detect_layout(file, self.encoding, self.header, self.token_column)
        if self.skips_index or layout.is_conllu:
            return layout
        return layout._replace(index_column=None)

    def has_spans(self, file: InputFile) -> bool:
        return has_span_columns(file, self)

    def can_split(self, file: InputFile) -> bool:
        """Return whether several shards can read `file`. They cannot if lines are skipped."""
        if not can_split_table(file, self.encoding):
            return False
        if self.detect_format(file) == "conll":
            return not self.detect_layout(file).skipped_line_count
        return file.is_parquet or not file.read_options.skip_rows

    def choose_shard_count(self, files: Sequence[InputFile]) -> int:
        byte_count = 0
        for file in files:
            size_ratio = _CRFSUITE_SIZE_RATIO if self.detect_format(file) == "crfsuite" else 1
            byte_count += file.uncompressed_size // size_ratio
        return compute_shard_count(byte_count, _BYTES_PER_SHARD, local_maximum=_MAX_LOCAL_SHARDS)

    def read(self, split: InputSplit) -> Iterator[SequenceBatch]:
        """Yield the sentences of `split`, with null for an unknown label."""
        file_format = self.detect_format(split.file)
        if file_format == "crfsuite":
            batches = self._read_crfsuite(split)
        elif file_format == "conll":
            batches = self._read_columns(split)
        elif self._uses_span_reader(split.file):
            batches = read_span_records(split, self)
        else:
            batches = read_token_lists(split, self)
        for batch_index, sentences in enumerate(batches):
            documents, labels = sentences.documents, sentences.fields["label"]
            if batch_index == 0 and split.start == 0:
                # A file starts a document.
                documents = pa.concat_arrays([documents[:1].fill_null(""), documents[1:]])
            if self.label_names and file_format != "records":
                labels = self._name_labels(split.file, labels)
            is_unknown = pc.or_(pc.equal(labels, self.unknown_label), pc.equal(labels, ""))
            if pc.any(is_unknown).as_py():
                labels = pc.if_else(is_unknown, None, labels)
            yield SequenceBatch(sentences.offsets, documents, sentences.fields | {"label": labels})

    def _name_labels(self, file: InputFile, labels: pa.Array) -> pa.Array:
        labels, is_unnamed = label_names.apply_label_names(labels, self.label_names)
        if is_unnamed.any():
            unnamed_label = labels[int(is_unnamed.argmax())].as_py()
            cause = label_names.describe_unnamed_label(unnamed_label, self.label_names)
            raise InputError(f"{file}: {cause}")
        return labels

    def _uses_span_reader(self, file: InputFile) -> bool:
        if self.purpose == "tag":
            types = read_column_types(file, self.encoding)
            if find_list_column(types, TOKEN_KEYS):
                return False
        return self.has_spans(file)

    def _read_crfsuite(self, split: InputSplit) -> Iterator[SequenceBatch]:
        file, read_options = split.file, split.file.read_options
        is_set_by_flag = {
            "--delimiter": read_options.delimiter not in (None, "\t"),
            "--quoting": read_options.quoting not in ("auto", "none"),
            "--token-column": self.token_column,
            "--label-column": self.label_column not in (None, "1"),
        }
        for flag in filter(is_set_by_flag.get, is_set_by_flag):
            raise InputError(f"{file}: is in CRFsuite's format, to which {flag} does not apply.")
        blocks = column_files.read_paragraph_blocks(split, self.encoding, read_options.skip_rows)
        return map(crfsuite.parse_block, blocks)

    def _read_columns(self, split: InputSplit) -> Iterator[SequenceBatch]:
        layout = self.detect_layout(split.file)
        if not layout.sample_sentences:
            return
        if self.header is None:
            layout.check_no_late_header(split.file)
        field_columns = self._choose_field_columns(split.file, layout)
        blocks = column_files.read_paragraph_blocks(split, self.encoding, layout.skipped_line_count)
        for block in blocks:
            yield column_files.parse_block(block, layout, field_columns)

    def _choose_field_columns(self, file: InputFile, layout: ColumnLayout) -> dict[str, int]:
        """Return the column index of every field."""
        token_index = layout.get_token_column(file, self.token_column)
        label_index = layout.get_label_column(file, self.label_column, token_index)
        column_count = self.column_count or 0
        if self.column_count is None and label_index is not None and not layout.is_conllu:
            column_count = max(label_index - token_index - 1, 0)
        if column_count and (layout.is_conllu or token_index + column_count >= layout.width):
            raise InputError(
                f"{file}: the model needs {column_count} more columns after the token. Add them, "
                "or train with --no-columns."
            )
        field_columns = {"token": token_index}
        field_columns |= {f"column{i}": token_index + i for i in range(1, column_count + 1)}
        for name in self.parse_columns if layout.is_conllu else ():
            if name not in layout.names:
                raise InputError(f"{file}: global.columns has no {name.upper()}, which is needed.")
            field_columns[name] = layout.names.index(name)
        is_indexed = layout.index_column == 0 and token_index == 1
        if label_index is not None and not token_index < label_index <= token_index + column_count:
            field_columns["label"] = label_index
        elif is_indexed and self.purpose == "train" and not self.parse_columns:
            raise InputError(
                f"{file}: has an index and a token on each line, and no labels. If the numbers "
                "are the tokens, pass --token-column 1."
            )
        return field_columns
