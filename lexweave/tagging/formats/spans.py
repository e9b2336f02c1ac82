"""Read JSON or Parquet records of text with character spans, as sentences with IOB2 labels."""

import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.io import rejects
from lexweave.io.json_objects import JsonObjects
from lexweave.io.splits import InputSplit
from lexweave.io.table_reader import open_table
from lexweave.kernels.arrays import (
    TEXT,
    add_prefix,
    compute_offsets,
    expand_ranges,
    expand_row_indices,
    to_numpy,
)
from lexweave.tagging.batches import SequenceBatch
from lexweave.tagging.formats.raw_text import TextTokenizer
from lexweave.tagging.formats.reader_config import SequenceReaderConfig
from lexweave.tagging.formats.record_columns import find_id_column
from lexweave.tagging.formats.span_records import (
    AnnotatedText,
    MalformedRecordError,
    Span,
    SpanParser,
    describe_span,
)


class _TokenTable(NamedTuple):
    """The tokens of several texts. All arrays have shape (token_count,)."""

    tokens: pa.Array
    #: Character offsets in the concatenation of the texts, each followed by one character.
    starts: np.ndarray
    ends: np.ndarray
    is_sentence_start: np.ndarray


def read_span_records(split: InputSplit, config: SequenceReaderConfig) -> Iterator[SequenceBatch]:
    """Yield labelled sentences to train on, segments to evaluate with, or sentences to tag."""
    config.check_no_feature_columns(split.file)
    parser = SpanParser(config.text_column, config.label_column, config.label_names)
    table = open_table(split.file, config.encoding)
    for batch in table.read_objects(split) if table else ():
        if config.purpose == "train":
            yield _convert_to_sentences(batch, parser, config.tokenizer)
        elif config.purpose == "evaluate":
            yield _convert_to_segments(batch, parser)
        elif batch.objects:
            id_column = find_id_column(split.file, config)
            id_key = id_column.name if id_column else "id"
            yield _split_nested_texts(batch, parser, config.tokenizer, id_key)


def _parse_objects[Value](
    batch: JsonObjects, parse: Callable[[dict[str, Any]], Value]
) -> dict[int, Value]:
    """Return the result of `parse` by row, and reject every malformed record."""
    values_by_row = {}
    for row, record in enumerate(batch.objects):
        try:
            values_by_row[row] = parse(record)
        except MalformedRecordError as error:
            _reject_record(batch, row, str(error))
    return values_by_row


def _reject_record(batch: JsonObjects, row: int, cause: str) -> None:
    rejects.reject_record(batch.locate_row(row), cause, json.dumps(batch.objects[row], default=str))


def _convert_to_sentences(
    batch: JsonObjects, parser: SpanParser, tokenizer: TextTokenizer
) -> SequenceBatch:
    """Return labelled sentences. Each record is a document, and no sentence ends inside a span."""
    records_by_row = _parse_objects(batch, parser.parse_record)
    rows = [row for row, record in records_by_row.items() if record.spans is not None]
    records = [records_by_row[row] for row in rows]
    text_offsets = compute_offsets([len(record.text) + 1 for record in records])
    table = _tokenize_records(records, text_offsets, tokenizer)

    spans = [span for record in records for span in record.spans or ()]
    span_counts = [len(record.spans or ()) for record in records]
    span_records = expand_row_indices(compute_offsets(span_counts))
    span_starts = np.array([span.start for span in spans], np.int64) + text_offsets[span_records]
    span_ends = np.array([span.end for span in spans], np.int64) + text_offsets[span_records]
    first_tokens = np.searchsorted(table.starts, span_starts)
    last_tokens = np.searchsorted(table.ends, span_ends)
    is_start_aligned = np.append(table.starts, -1)[first_tokens] == span_starts
    is_aligned = is_start_aligned & (np.append(table.ends, -1)[last_tokens] == span_ends)

    is_record_kept = np.ones(len(records), bool)
    for index in np.flatnonzero(~is_aligned).tolist():
        record_index = span_records[index]
        is_record_kept[record_index] = False
        token_index = last_tokens[index] if is_start_aligned[index] else first_tokens[index] - 1
        token = "".join(table.tokens[max(token_index, 0) : token_index + 1].to_pylist())
        cause = (
            f"the span {describe_span(spans[index], records[record_index].text)} is not on token "
            f"boundaries: it {'ends' if is_start_aligned[index] else 'starts'} inside the token "
            f"{token[:40]!r}. Correct the span, or set the record aside with --max-bad-records."
        )
        _reject_record(batch, rows[record_index], cause)

    aligned_spans = [spans[index] for index in np.flatnonzero(is_aligned).tolist()]
    sentences = _label_tokens(
        table, aligned_spans, first_tokens[is_aligned], last_tokens[is_aligned]
    )
    sentence_starts = table.starts[sentences.offsets[:-1]]
    sentence_records = np.searchsorted(text_offsets, sentence_starts, "right") - 1
    is_document_start = np.append(np.diff(sentence_records, prepend=-1) > 0, False)
    documents = pc.if_else(is_document_start, pa.scalar("", TEXT), None)
    return sentences._replace(documents=documents).filter_sentences(
        is_record_kept[sentence_records]
    )


def _label_tokens(
    table: _TokenTable, spans: list[Span], first_tokens: np.ndarray, last_tokens: np.ndarray
) -> SequenceBatch:
    """Label the tokens first_tokens[i] to last_tokens[i] as spans[i], in one sentence."""
    inner_counts = last_tokens - first_tokens
    inner_tokens = expand_ranges(first_tokens + 1, inner_counts)
    # Index 0 is O, 1 + i is the B label of span i, and 1 + span_count + i its I label.
    entity_types = pa.array([span.label for span in spans], TEXT)
    labels = pa.concat_arrays(
        [pa.array(["O"], TEXT), add_prefix("B-", entity_types), add_prefix("I-", entity_types)]
    )
    label_indices = np.zeros(len(table.starts), np.int64)
    label_indices[first_tokens] = 1 + np.arange(len(spans))
    label_indices[inner_tokens] = np.repeat(label_indices[first_tokens] + len(spans), inner_counts)
    is_sentence_start = table.is_sentence_start.copy()
    is_sentence_start[inner_tokens] = False
    offsets = np.append(np.flatnonzero(is_sentence_start), len(label_indices))
    return SequenceBatch.from_fields(offsets, label=labels.take(label_indices), token=table.tokens)


def _tokenize_records(
    records: list[AnnotatedText], text_offsets: np.ndarray, tokenizer: TextTokenizer
) -> _TokenTable:
    """A record with token objects is one sentence of those tokens. The others are split."""
    raw_indices = [index for index, record in enumerate(records) if record.token_bounds is None]
    tables = [_collect_listed_tokens(records, text_offsets)]
    if raw_indices:
        sentences = tokenizer.split_texts(raw_indices, [records[i].text for i in raw_indices])
        sentence_indices = expand_row_indices(sentences.offsets)
        record_indices = to_numpy(sentences.documents[:-1].cast(pa.int64()))[sentence_indices]
        starts = sentences.fields["start"] + text_offsets[record_indices]
        ends = sentences.fields["end"] + text_offsets[record_indices]
        is_sentence_start = np.diff(sentence_indices, prepend=-1) > 0
        tables.append(_TokenTable(sentences.fields["token"], starts, ends, is_sentence_start))
    starts = np.concatenate([table.starts for table in tables])
    order = np.argsort(starts, kind="stable")
    return _TokenTable(
        pa.concat_arrays([table.tokens for table in tables]).take(order),
        starts[order],
        np.concatenate([table.ends for table in tables])[order],
        np.concatenate([table.is_sentence_start for table in tables])[order],
    )


def _collect_listed_tokens(records: list[AnnotatedText], text_offsets: np.ndarray) -> _TokenTable:
    bound_lists = [record.token_bounds or [] for record in records]
    record_indices = expand_row_indices(compute_offsets(list(map(len, bound_lists))))
    tokens = [
        record.text[start:end] for record in records for start, end in record.token_bounds or ()
    ]
    bounds = np.array([pair for pairs in bound_lists for pair in pairs], np.int64).reshape(-1, 2)
    starts, ends = bounds.T + text_offsets[record_indices]
    is_sentence_start = np.diff(record_indices, prepend=-1) > 0
    return _TokenTable(pa.array(tokens, TEXT), starts, ends, is_sentence_start)


def _convert_to_segments(batch: JsonObjects, parser: SpanParser) -> SequenceBatch:
    """Return a sentence for every record, whose tokens are its spans and the text between them.

    A record that is not annotated, or whose spans are malformed, has an unknown label.
    """
    records_by_row = _parse_objects(batch, parser.parse_record)
    segments, labels, offsets = list[str](), list[str | None](), [0]
    for row, text in _parse_objects(batch, parser.get_text).items():
        spans = records_by_row[row].spans if row in records_by_row else None
        position = 0
        for span in spans or ():
            segments += [text[position : span.start], text[span.start : span.end]]
            labels += ["O", f"B-{span.label}"]
            position = span.end
        segments.append(text[position:])
        labels.append(None if spans is None else "O")
        offsets.append(len(segments))
    return SequenceBatch.from_fields(
        np.array(offsets), token=pa.array(segments, TEXT), label=pa.array(labels, TEXT)
    )


def _split_nested_texts(
    batch: JsonObjects, parser: SpanParser, tokenizer: TextTokenizer, id_key: str
) -> SequenceBatch:
    """Return the unlabelled sentences of records that hold their text under `data`."""

    def get_identified_text(record: dict[str, Any]) -> str:
        if record.get(id_key) is None:
            raise MalformedRecordError(f"has no {id_key!r}. Name the id with --id-column.")
        return parser.get_text(record)

    texts_by_row = _parse_objects(batch, get_identified_text)
    ids = [batch.objects[row][id_key] for row in texts_by_row]
    return tokenizer.split_texts(ids, list(texts_by_row.values()))
