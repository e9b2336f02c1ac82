"""Read word2vec's text format and GloVe's: a key and its numbers on each line.

word2vec has a first line `count dim`. A key may hold spaces, so the last `dim` fields of a line
are its vector. These formats have no quoting and no comments.
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.embeddings.formats.vector_batch import VectorBatch
from lexweave.errors import InputError
from lexweave.io import rejects, text
from lexweave.io.delimited import find_cast_failures
from lexweave.io.paths import InputFile
from lexweave.io.splits import InputSplit
from lexweave.kernels.arrays import create_string_array, to_numpy
from lexweave.kernels.jit import kernel

NUMBER_PATTERN = re.compile(
    r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?)", re.I | re.A
)
_HEADER = re.compile(r"[ \t]*[0-9]{1,18}[ \t]+[0-9]{1,9}[ \t]*")
_FIELD = re.compile(r"[^ \t]+")
_TABLE_DELIMITER = re.compile(r"[,;|\t]")
_SAMPLE_LINE_COUNT = 20
_NEWLINE, _SPACE, _TAB = b"\n \t"


class VectorLineLayout(NamedTuple):
    dim: int
    #: The lines before the first vector: those of `--skip-rows`, and word2vec's header.
    skipped_line_count: int
    #: The number of vectors that word2vec's header declares.
    declared_count: int | None


class _LineFields(NamedTuple):
    #: Text (row_count,) and (row_count * dim,), of the lines that have more than `dim` fields.
    keys: pa.Array
    numbers: pa.Array
    #: int64 (line_count,), which is 0 for a blank or skipped line.
    field_counts: np.ndarray


def detect_line_layout(
    file: InputFile, encoding: str, header: bool | None
) -> VectorLineLayout | None:
    """Return the layout of a word2vec or GloVe file, or None if `file` is a table or is empty."""
    skip_rows = file.read_options.skip_rows
    head = text.read_head(file, encoding, skip_rows + _SAMPLE_LINE_COUNT).split("\n")
    indexed_lines = [
        (i, line) for i, line in enumerate(head) if i >= skip_rows and line.strip(" \t")
    ]
    if not indexed_lines:
        return None
    first_index = indexed_lines[0][0]
    lines = [line for _, line in indexed_lines[:_SAMPLE_LINE_COUNT]]
    rows = [_FIELD.findall(line) for line in lines]
    if file.format != "glove" and _HEADER.fullmatch(lines[0]):
        layout = VectorLineLayout(int(rows[0][1]), first_index + 1, int(rows[0][0]))
        if file.format == "word2vec" or _is_word2vec(file, encoding, layout, rows[1:]):
            return layout
    if file.format == "word2vec":
        raise InputError(
            f"{file}:{first_index + 1}: expected word2vec's header `count dim`, found "
            f"{lines[0][:60]!r}. For a file with no header, pass --input-format glove."
        )
    number_counts = Counter(map(_count_trailing_numbers, rows))
    dim = max(number_counts, key=lambda count: (count > 0, number_counts[count], -count))
    if file.format == "glove" and not dim:
        raise InputError(
            f"{file}:{first_index + 1}: expected a key and its numbers, separated by spaces, "
            f"found {lines[0][:60]!r}. Check --input-format."
        )
    if file.format == "glove" or (not header and _is_glove(lines, rows, dim)):
        return VectorLineLayout(dim, skip_rows, None)
    return None


def _count_trailing_numbers(fields: list[str]) -> int:
    """Count the numbers at the end of a line. The first field is always part of the key."""
    return len(list(itertools.takewhile(NUMBER_PATTERN.fullmatch, reversed(fields[1:]))))


def _is_word2vec(
    file: InputFile, encoding: str, layout: VectorLineLayout, rows: list[list[str]]
) -> bool:
    if not layout.dim or not any(len(fields) > layout.dim for fields in rows):
        return False
    if not all(len(fields) == 2 and NUMBER_PATTERN.fullmatch(fields[0]) for fields in rows):
        return True
    # `3 1` above pairs of numbers may be a header or a point. Only a header matches the count.
    lines = text.read_lines(file, encoding)[layout.skipped_line_count :]
    if sum(bool(line.strip()) for line in lines.to_pylist()) != layout.declared_count:
        return False
    raise InputError(
        f"{file}:{layout.skipped_line_count}: this line may be word2vec's header or a point. "
        "Pass --input-format word2vec or --input-format text."
    )


def _is_glove(lines: list[str], rows: list[list[str]], dim: int) -> bool:
    """GloVe's keys may look like comments, quotes or column names, so it is tried before tables."""
    if not dim or _count_trailing_numbers(rows[0]) < dim:
        return False
    if any(fields[0].startswith("#") and _count_trailing_numbers(fields) < dim for fields in rows):
        return False
    keys = [line.strip(" \t").rsplit(None, dim)[0] for line in lines if line.strip()]
    word_count = sum(not NUMBER_PATTERN.fullmatch(fields[0]) for fields in rows)
    return 2 * word_count >= len(rows) and not all(map(_TABLE_DELIMITER.search, keys))


def read_vector_lines(
    split: InputSplit, layout: VectorLineLayout, encoding: str
) -> Iterator[VectorBatch]:
    skipped_line_count = layout.skipped_line_count - _count_lines_before(split, layout, encoding)
    for block in text.read_blocks(split, encoding):
        first_line = max(0, skipped_line_count - block.preceding_line_count)
        yield _parse_block(block, first_line, layout.dim)


def _count_lines_before(split: InputSplit, layout: VectorLineLayout, encoding: str) -> int:
    """Count the lines before `split`, as far as the last skipped one."""
    line_count = 0
    if split.start and layout.skipped_line_count:
        preceding_split = InputSplit(split.file, 0, split.start)
        for block in text.read_blocks(preceding_split, encoding, block_bytes=1 << 14):
            line_count += block.data.count(b"\n")
            if line_count >= layout.skipped_line_count:
                break
    return line_count


def _parse_block(block: text.TextBlock, first_line: int, dim: int) -> VectorBatch:
    keys, fields, field_counts = _split_lines(block, first_line, dim)
    for line in np.flatnonzero((field_counts > 0) & (field_counts <= dim)).tolist():
        cause = f"expected a key and {dim} numbers, found {field_counts[line]} fields."
        record = block.data.split(b"\n")[line].decode()
        rejects.reject_record(block.locate_line(line), cause, record)
    lines = np.flatnonzero(field_counts > dim)
    vectors, causes = _parse_vectors(fields, len(keys), dim)
    if block.split.file.format not in ("glove", "word2vec"):
        for row in np.flatnonzero(field_counts[lines] > dim + 1).tolist():
            if _may_hold_coordinate(keys[row].as_py(), vectors[row]):
                causes[row] = (
                    f"expected a key and {dim} numbers, found {field_counts[lines[row]]} fields. "
                    f"If the key is {keys[row].as_py()[:40]!r}, pass --input-format glove or "
                    "--input-format word2vec."
                )
    is_bad = np.zeros(len(keys), bool)
    is_bad[list(causes)] = True
    batch = VectorBatch(keys, vectors, lambda row: block.locate_line(int(lines[row])))
    return batch.reject_rows(is_bad, causes.__getitem__)


def _split_lines(block: text.TextBlock, first_line: int, dim: int) -> _LineFields:
    data = np.frombuffer(block.data, np.uint8)
    line_count = text.count_byte(block.data, b"\n")
    key_offsets = np.zeros(line_count + 1, np.int64)
    number_offsets = np.zeros(min(line_count * dim, len(data) // 2) + 1, np.int64)
    key_bytes, number_bytes = np.empty((2, len(data)), np.uint8)
    field_counts = np.zeros(line_count, np.int64)
    row_count = _split_lines_kernel(
        data, first_line, dim, key_offsets, key_bytes, number_offsets, number_bytes, field_counts
    )
    numbers = create_string_array(number_offsets[: row_count * dim + 1], number_bytes)
    # Concatenating copies the keys, so that they do not keep the block's buffers alive.
    keys = pa.concat_arrays([create_string_array(key_offsets[: row_count + 1], key_bytes)])
    return _LineFields(keys, numbers, field_counts)


def _parse_vectors(fields: pa.Array, row_count: int, dim: int) -> tuple[np.ndarray, dict[int, str]]:
    """Return float64 (row_count, dim), and an error message for each row with a bad field."""
    causes: dict[int, str] = {}
    try:
        numbers = fields.cast(pa.float64())
    except pa.ArrowInvalid:
        is_invalid = np.zeros(len(fields), bool)
        for index in find_cast_failures(fields, pa.float64()):
            is_invalid[index] = True
            causes[index // dim] = (
                f"expected a number, found {fields[index].as_py()[:40]!r}. "
                "Write numbers as in 1234.5."
            )
        valid_fields = fields.take(pa.array(np.arange(len(fields)), mask=is_invalid))
        numbers = valid_fields.cast(pa.float64())
    return to_numpy(numbers).reshape(row_count, dim), causes


def _may_hold_coordinate(key: str, vector: np.ndarray) -> bool:
    """Return whether a key with spaces may instead be a shorter key and a surplus number.

    An integer among fractional coordinates, as in `route 66 0.25 -0.5`, is part of the key.
    """
    numbers = list(filter(NUMBER_PATTERN.fullmatch, _FIELD.findall(key)[1:]))
    is_fractional = (vector != np.round(vector)).all()
    return bool(numbers) and not (is_fractional and all(map(str.isdecimal, numbers)))


@kernel
def _split_lines_kernel(
    data: np.ndarray,
    first_line: int,
    dim: int,
    key_offsets: np.ndarray,
    key_bytes: np.ndarray,
    number_offsets: np.ndarray,
    number_bytes: np.ndarray,
    field_counts: np.ndarray,
) -> int:
    """Copy the key and the last `dim` fields of each line that has more. Return their count.

    Parameters
    ----------
    data : uint8 (byte_count,)
        Whole lines. The lines before `first_line` are skipped.
    key_offsets, number_offsets : int64, zeros
        Receive the offsets into `key_bytes` and `number_bytes`, both uint8 (byte_count,).
    field_counts : int64 (line_count,), zeros
        Receives the number of fields of each line.
    """
    row_count = start = 0
    for line in range(len(field_counts)):
        # The first pass assumes a key of one field. A second follows only if it has more.
        key_field_count = 1
        while True:
            position = key_start = key_stop = start
            field_count = 0
            number_byte_count = number_offsets[row_count * dim]
            while True:
                while data[position] == _SPACE or data[position] == _TAB:
                    position += 1
                byte = data[position]
                if byte == _NEWLINE:
                    break
                if field_count == 0:
                    key_start = position
                field_start = number_byte_count
                while byte > _SPACE or (byte != _SPACE and byte != _TAB and byte != _NEWLINE):
                    number_bytes[number_byte_count] = byte
                    number_byte_count += 1
                    position += 1
                    byte = data[position]
                field_count += 1
                if field_count <= key_field_count:
                    key_stop = position
                    number_byte_count = field_start
                elif field_count <= key_field_count + dim:
                    number_offsets[row_count * dim + field_count - key_field_count] = (
                        number_byte_count
                    )
            if field_count <= key_field_count + dim:
                break
            key_field_count = field_count - dim
        start = position + 1
        if line < first_line:
            continue
        field_counts[line] = field_count
        if field_count > dim:
            for i in range(key_stop - key_start):
                key_bytes[key_offsets[row_count] + i] = data[key_start + i]
            key_offsets[row_count + 1] = key_offsets[row_count] + key_stop - key_start
            row_count += 1
    return row_count
