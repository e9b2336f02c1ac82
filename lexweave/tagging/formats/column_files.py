"""Parse a file with a token on each line, whose layout is known."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.io import rejects, text
from lexweave.io.splits import InputSplit
from lexweave.kernels.arrays import TEXT, to_numpy
from lexweave.tagging.batches import SequenceBatch
from lexweave.tagging.formats.column_layout import (
    INDEX_PATTERN,
    SENTENCE_HEADERS,
    WHITESPACE,
    ColumnLayout,
    split_line,
)

_BYTES_PER_BLOCK = 1 << 20
_DOCUMENT_START = r"^(?:-DOCSTART-(?:[\s,;|].*)?|# *newdoc(?: id *= *(?P<id>.*))?)$"


class _SplitLines(NamedTuple):
    """Line i has the fields fields[field_offsets[i]:field_offsets[i + 1]]."""

    lines: pa.Array
    field_offsets: np.ndarray
    fields: pa.Array

    def take_column(self, line_indices: np.ndarray, column: int) -> pa.Array:
        return self.fields.take(self.field_offsets[line_indices] + column)


class _LineTypes(NamedTuple):
    """The classification of a block's lines. The masks have shape (line_count,)."""

    #: A sentence ends before a line that is a boundary.
    is_boundary: np.ndarray
    is_token: np.ndarray
    is_malformed: np.ndarray
    #: The lines that start a document, and their ids, or "".
    document_lines: np.ndarray
    document_ids: pa.Array


def read_paragraph_blocks(
    split: InputSplit, encoding: str, skipped_line_count: int
) -> Iterator[text.TextBlock]:
    """Yield blocks of whole sentences. If lines are skipped, `split` must start the file."""
    for block in text.read_blocks(split, encoding, text.PARAGRAPHS, _BYTES_PER_BLOCK):
        remaining_count = skipped_line_count - block.preceding_line_count
        if remaining_count <= 0:
            yield block
        elif data := block.data.split(b"\n", remaining_count)[-1]:
            yield replace(block, data=data, preceding_line_count=skipped_line_count)


def parse_block(
    block: text.TextBlock, layout: ColumnLayout, field_columns: dict[str, int]
) -> SequenceBatch:
    """Parse whole sentences. `field_columns` has the column index of every field of the batch."""
    sentence_column = layout.find_named_column(SENTENCE_HEADERS)
    table = _split_lines(block, layout, sentence_column is not None)
    has_leading_index = layout.index_column == 0 and field_columns["token"] > 0
    line_types = _classify_lines(table, layout, sentence_column, has_leading_index)
    line_sentences = np.cumsum(line_types.is_boundary)
    token_lines = _reject_malformed_sentences(block, table, layout, line_types, line_sentences)
    if "head" in field_columns:
        heads = table.take_column(token_lines, field_columns["head"])
        is_kept = _reject_invalid_heads(block, heads, token_lines, line_sentences[token_lines])
        token_lines = token_lines[is_kept]

    fields = {name: table.take_column(token_lines, i) for name, i in field_columns.items()}
    delimiter = layout.delimiter.encode()
    if delimiter != b" " and (b" " + delimiter in block.data or delimiter + b" " in block.data):
        fields = {name: pc.ascii_trim_whitespace(column) for name, column in fields.items()}
    if layout.is_conllu and "label" in fields:
        fields["label"] = pc.if_else(pc.equal(fields["label"], "_"), None, fields["label"])

    sentence_starts = np.flatnonzero(np.diff(line_sentences[token_lines], prepend=-1))
    first_sentences = np.searchsorted(token_lines[sentence_starts], line_types.document_lines)
    document_indices = np.full(len(sentence_starts) + 1, -1)
    document_indices[first_sentences] = np.arange(len(first_sentences))
    documents = line_types.document_ids.take(pa.array(document_indices, mask=document_indices < 0))
    sentences = SequenceBatch.from_fields(np.append(sentence_starts, len(token_lines)), **fields)
    return sentences._replace(documents=documents)


def _split_lines(
    block: text.TextBlock, layout: ColumnLayout, has_sentence_ids: bool
) -> _SplitLines:
    lines = text.split_lines(block)
    # The id of a sentence may be empty after its first row, so a leading tab is a delimiter.
    lines = pc.ascii_trim(lines, " \n") if has_sentence_ids else pc.ascii_trim_whitespace(lines)
    if layout.delimiter == WHITESPACE:
        field_lists = pc.ascii_split_whitespace(lines)
    else:
        field_lists = pc.split_pattern(lines, layout.delimiter)
    if layout.quoting != "none" and b'"' in block.data:
        quoted_lines = np.flatnonzero(to_numpy(pc.match_substring(lines, '"')))
        unquoted = [
            split_line(line, layout.delimiter, layout.quoting)
            for line in lines.take(quoted_lines).to_pylist()
        ]
        order = np.arange(len(lines))
        order[quoted_lines] = len(lines) + np.arange(len(quoted_lines))
        field_lists = pa.concat_arrays([field_lists, pa.array(unquoted, field_lists.type)])
        field_lists = field_lists.take(order)
    return _SplitLines(lines, to_numpy(field_lists.offsets), field_lists.flatten())


def _classify_lines(
    table: _SplitLines, layout: ColumnLayout, sentence_column: int | None, has_leading_index: bool
) -> _LineTypes:
    lines = contents = table.lines
    if sentence_column is not None or layout.delimiter not in ("\t", WHITESPACE):
        # A spreadsheet writes a blank row as delimiters.
        contents = pc.ascii_trim(lines, layout.delimiter)
    is_boundary = to_numpy(pc.binary_length(contents)) == 0
    may_be_metadata = pc.or_(pc.starts_with(lines, "#"), pc.starts_with(lines, "-D"))
    candidate_lines = np.flatnonzero(to_numpy(may_be_metadata))
    candidates = lines.take(candidate_lines)
    document_starts = pc.extract_regex(candidates, _DOCUMENT_START)
    document_lines = candidate_lines[to_numpy(document_starts.is_valid())]
    is_boundary[document_lines] = True

    is_malformed = np.diff(table.field_offsets) != layout.width
    is_ignored = np.zeros(len(lines), bool)
    if has_leading_index:
        first_fields = table.fields.take(table.field_offsets[:-1])
        other_lines = np.flatnonzero(~to_numpy(pc.ascii_is_decimal(first_fields)))
        is_index = pc.match_substring_regex(first_fields.take(other_lines), f"^{INDEX_PATTERN}$")
        other_lines = other_lines[~to_numpy(is_index)]
        # Comments, multiword tokens such as 1-2, and empty nodes such as 8.1.
        is_non_token = pc.match_substring_regex(lines.take(other_lines), r"^(#|\d+[-.]\d+\s)")
        is_ignored[other_lines] = to_numpy(is_non_token)
        is_malformed[other_lines] = True
    else:
        # `#` is a token too, so a comment is known by its `=` or by not having a token's columns.
        is_comment = to_numpy(pc.starts_with(candidates, "# ")) & is_malformed[candidate_lines]
        is_metadata = to_numpy(pc.match_substring_regex(candidates, r"^# [\w .:]+ = "))
        is_ignored[candidate_lines] = is_comment | is_metadata
    is_token = ~is_boundary & ~is_ignored
    if sentence_column is not None:
        valid_lines = np.flatnonzero(is_token & ~is_malformed)
        sentence_ids = table.take_column(valid_lines, sentence_column)
        is_boundary[valid_lines[_find_id_changes(sentence_ids)]] = True
    document_ids = document_starts.drop_null().field("id")
    return _LineTypes(is_boundary, is_token, is_malformed, document_lines, document_ids)


def _find_id_changes(sentence_ids: pa.Array) -> np.ndarray:
    """Return the rows whose id is not empty and differs from the last id that was not."""
    filled_rows = np.flatnonzero(to_numpy(pc.not_equal(sentence_ids, pa.scalar("", TEXT))))
    filled_ids = sentence_ids.take(filled_rows)
    return filled_rows[1:][to_numpy(pc.not_equal(filled_ids[1:], filled_ids[:-1]))]


def _reject_malformed_sentences(
    block: text.TextBlock,
    table: _SplitLines,
    layout: ColumnLayout,
    line_types: _LineTypes,
    line_sentences: np.ndarray,
) -> np.ndarray:
    """Reject every sentence with a malformed line, and return the token lines of the others.

    The rest of such a sentence is dropped too, since its tokens would have the wrong context.
    """
    token_lines = np.flatnonzero(line_types.is_token)
    bad_lines = token_lines[line_types.is_malformed[token_lines]]
    if not len(bad_lines):
        return token_lines
    bad_sentences, first_indices = np.unique(line_sentences[bad_lines], return_index=True)
    for line_index in bad_lines[first_indices].tolist():
        line = table.lines[line_index].as_py()
        width = table.field_offsets[line_index + 1] - table.field_offsets[line_index]
        expected = "a token index first" if width == layout.width else f"{layout.width} columns"
        cause = f"expected {expected}, as on the other lines, found {line[:60]!r}."
        rejects.reject_record(block.locate_line(line_index), cause, line)
    return token_lines[~np.isin(line_sentences[token_lines], bad_sentences)]


def _reject_invalid_heads(
    block: text.TextBlock, heads: pa.Array, token_lines: np.ndarray, token_sentences: np.ndarray
) -> np.ndarray:
    """Reject every sentence with a HEAD that names none of its tokens, and mark the other tokens.

    All arrays have shape (token_count,).
    """
    is_number = pc.and_(pc.ascii_is_decimal(heads), pc.less(pc.binary_length(heads), 10))
    head_numbers = to_numpy(pc.if_else(is_number, heads, "0").cast(pa.int64()))
    token_counts = np.bincount(token_sentences)[token_sentences]
    is_bad = ~to_numpy(pc.or_(is_number, pc.equal(heads, "_"))) | (head_numbers > token_counts)
    bad_sentences, first_indices = np.unique(token_sentences[is_bad], return_index=True)
    for token in np.flatnonzero(is_bad)[first_indices].tolist():
        cause = (
            f"HEAD is {heads[token].as_py()[:40]!r}; expected _ or a number from 0 to "
            f"{token_counts[token]}, the sentence's token count."
        )
        rejects.reject_record(block.locate_line(int(token_lines[token])), cause)
    return ~np.isin(token_sentences, bad_sentences)
