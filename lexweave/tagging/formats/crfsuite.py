"""CRFsuite's format: a line for every token, `label<TAB>feature[:value]...`, with `\\` escaping."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.errors import InputError
from lexweave.io import text
from lexweave.io.delimited import find_cast_failures
from lexweave.kernels.arrays import TEXT, create_string_array, join_runs, join_to_bytes, to_numpy
from lexweave.kernels.jit import kernel
from lexweave.linear_model.features import UNIT_VALUES, FeatureMatrix
from lexweave.tagging.batches import SequenceBatch

#: The types of field on a line.
_LABEL, _NAME, _VALUE = range(3)
_TAB, _NEWLINE, _SPACE, _COLON, _ESCAPE = b"\t\n :\\"


def create_feature_batch(
    offsets: np.ndarray,
    labels: pa.Array,
    feature_offsets: np.ndarray,
    names: pa.Array,
    values: np.ndarray,
) -> SequenceBatch:
    """Return sentences whose tokens have no text, only listed features.

    Parameters
    ----------
    offsets : int64 (sentence_count + 1,)
    labels : large strings (token_count,)
    feature_offsets : int64 (token_count + 1,). The entries of `names` and `values` of every token
    names, values : large strings and float32 (entry_count,)
    """
    entries = pa.StructArray.from_arrays([names, values], ["name", "value"])
    features = pa.LargeListArray.from_arrays(feature_offsets, entries)
    tokens = pa.repeat(pa.scalar("", TEXT), len(labels))
    return SequenceBatch.from_fields(offsets, token=tokens, label=labels, features=features)


def extract_listed_features(sentences: SequenceBatch) -> FeatureMatrix:
    """Return a row for every token of a batch from `create_feature_batch`."""
    features = sentences.fields["features"]
    names, value_column = features.flatten().flatten()
    offsets, values = to_numpy(features.offsets), to_numpy(value_column)
    if (values == 1).all():
        values = UNIT_VALUES
    return FeatureMatrix.from_names(offsets - offsets[0], names, values)


def parse_block(block: text.TextBlock) -> SequenceBatch:
    """Parse a block of whole sentences."""
    data = np.frombuffer(block.data, np.uint8)
    line_count = text.count_byte(block.data, b"\n")
    max_field_count = text.count_byte(block.data, b"\t") + line_count
    field_data = np.empty((3, len(data)), np.uint8)
    field_offsets = np.zeros((3, max_field_count + 1), np.int64)
    token_rows = np.empty((line_count + 1, 2), np.int64)
    value_entries = np.empty(max_field_count, np.int64)
    field_counts = _split_fields(data, field_data, field_offsets, token_rows, value_entries)
    labels, names, value_texts = (
        create_string_array(field_offsets[field_type, : count + 1], field_data[field_type])
        for field_type, count in enumerate(field_counts)
    )
    token_lines, feature_offsets = token_rows[: len(labels) + 1].T.copy()
    value_entries = value_entries[: len(value_texts)]

    values = np.ones(len(names), np.float32)
    try:
        values[value_entries] = to_numpy(value_texts.cast(pa.float32()))
        is_invalid = ~np.isfinite(values[value_entries])
        invalid_index = int(is_invalid.argmax()) if is_invalid.any() else None
    except pa.ArrowInvalid:
        invalid_index = next(find_cast_failures(value_texts, pa.float32()))
    if invalid_index is not None:
        token = np.searchsorted(feature_offsets, value_entries[invalid_index], "right") - 1
        raise InputError(
            f"{block.locate_line(int(token_lines[token]))}: expected a number after the colon, "
            f"found {value_texts[invalid_index].as_py()[:40]!r}. Write \\: in a name."
        )
    sentence_starts = np.flatnonzero(np.diff(token_lines[:-1], prepend=-2) > 1)
    offsets = np.append(sentence_starts, len(labels))
    return create_feature_batch(offsets, labels, feature_offsets, names, values)


@kernel
def _split_fields(
    data: np.ndarray,
    field_data: np.ndarray,
    field_offsets: np.ndarray,
    token_rows: np.ndarray,
    value_entries: np.ndarray,
) -> tuple[int, int, int]:
    """Unescape the labels, names and values of `data`, and return their counts.

    Parameters
    ----------
    data : uint8 (byte_count,), ending in a line break
    field_data, field_offsets : uint8 (3, byte_count) and zeroed int64 (3, max_field_count + 1).
        They get the strings of each type of field
    token_rows : int64 (line_count + 1, 2). It gets the line and the first name of every token
    value_entries : int64 (max_field_count,). It gets the index of every value's name
    """
    counts = np.zeros(3, np.int64)
    position, line, one = np.uint64(0), 0, np.uint64(1)
    while position < np.uint64(len(data)):
        field_type, token = _LABEL, counts[_LABEL]
        token_rows[token, 0] = line
        token_rows[token, 1] = counts[_NAME]
        while True:
            start = end = np.uint64(field_offsets[field_type, counts[field_type]])
            output, byte = field_data[field_type], data[position]
            while byte != _TAB and byte != _NEWLINE and (byte != _COLON or field_type != _NAME):
                next_byte = data[position + one]
                is_escape = byte == _ESCAPE and next_byte in (_COLON, _ESCAPE)
                position += np.uint64(is_escape)
                output[end] = data[position]
                end += one
                position += one
                byte = data[position]
            while byte == _NEWLINE and end > start and output[end - one] == _SPACE:
                end -= one
            if field_type == _VALUE:
                value_entries[counts[_VALUE]] = counts[_NAME] - 1
            if end > start or field_type == _LABEL or byte == _COLON:
                counts[field_type] += 1
                field_offsets[field_type, counts[field_type]] = end
            field_type = _VALUE if byte == _COLON else _NAME
            position += one
            if byte == _NEWLINE:
                break
        has_label = field_offsets[_LABEL, token + 1] > field_offsets[_LABEL, token]
        if not has_label and counts[_NAME] == token_rows[token, 1]:
            counts[_LABEL] -= 1
        line += 1
    token_rows[counts[_LABEL], 1] = counts[_NAME]
    return counts[_LABEL], counts[_NAME], counts[_VALUE]


def format_sentences(
    offsets: np.ndarray, labels: pa.Array, features: FeatureMatrix, names: pa.Array
) -> bytes:
    """Return sentences in this format. `features.ids` index `names`. A null label is `?`."""
    entries = _escape_names(names).take(features.ids)
    if len(features.values):
        values = pa.array(features.values, mask=features.values == 1).cast(TEXT)
        colon = pa.scalar(":", TEXT)
        entries = pc.binary_join_element_wise(entries, values, colon, null_handling="skip")
    feature_texts = join_runs(features.offsets, entries, "\t")
    label_texts = _escape_names(labels.fill_null("?"))
    lines = pc.binary_join_element_wise(label_texts, feature_texts, pa.scalar("\t", TEXT))
    return join_to_bytes(join_runs(np.unique(offsets), lines, "\n"), "\n\n")


def _escape_names(names: pa.Array) -> pa.Array:
    names = pc.replace_substring_regex(names, r"[\t\r\n]", " ")
    return pc.replace_substring_regex(names, r"[\\:]", r"\\\0")
