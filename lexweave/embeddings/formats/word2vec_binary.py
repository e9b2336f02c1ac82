"""word2vec's binary format: a line `count dim`, then each word, a space and its float32s."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from lexweave.embeddings.formats.vector_batch import VectorBatch
from lexweave.embeddings.formats.word2vec_text import NUMBER_PATTERN
from lexweave.errors import InputError
from lexweave.io import text
from lexweave.io.paths import InputFile
from lexweave.io.table_batch import RowLocator
from lexweave.kernels.arrays import TEXT, create_string_array
from lexweave.kernels.jit import kernel

_HEADER = re.compile(rb"(\d{1,12}) (\d{1,6}) *\r?\n")
#: Bytes that do not occur in text, and that almost any few floats contain.
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_MAX_WORD_BYTES = 1 << 16
_SAMPLE_LINE_COUNT = 20
#: A generous length for a number in the text format.
_MAX_NUMBER_BYTES = 32
_NEWLINE, _SPACE = b"\n "


def is_binary(file: InputFile) -> bool:
    """Distinguish the binary format from the text format, which has the same header.

    A line of the text format ends in `dim` decimal numbers, which the bytes of floats do not form.
    """
    with text.open_bytes(file) as stream:
        data = stream.read(4096)
        if not (header := _HEADER.match(data)):
            return False
        declared_count, dim = int(header[1]), int(header[2])
        sample_size = 2 * _MAX_NUMBER_BYTES * dim + _MAX_WORD_BYTES
        data = data[header.end() :] + stream.read(sample_size)
    is_truncated = len(data) >= sample_size
    lines = list(filter(bytes.strip, data.splitlines()))[:_SAMPLE_LINE_COUNT]
    if is_truncated:
        lines = lines[:-1] or lines
    text_line_count = sum(_is_text_line(line, dim) for line in lines)
    if not dim or not lines or 2 * text_line_count > len(lines):
        return False
    if _CONTROL_BYTE.search(data):
        return True
    # A damaged text file, or floats with no control byte: very few, or of very few values.
    if is_truncated:
        return not text_line_count and "\ufffd" in data.decode(errors="replace")[:-1]
    entries = re.fullmatch(rb"(?s)(?:\n?[^ \n]+ .{%d})*+\s*" % (4 * dim), data)
    has_declared_size = len(data) >= declared_count * (4 * dim + 2)
    return bool(entries) and has_declared_size and not (text_line_count and data.isascii())


def _is_text_line(line: bytes, dim: int) -> bool:
    fields = line.split()
    numbers = (field.decode("latin-1") for field in fields[-dim:])
    return len(fields) > dim and all(map(NUMBER_PATTERN.fullmatch, numbers))


def read_binary(file: InputFile, encoding: str) -> Iterator[VectorBatch]:
    with text.open_bytes(file) as stream:
        data = stream.read(text.BLOCK_BYTES)
        if not (header := _HEADER.match(data)):
            raise InputError(
                f"{file}:1: expected word2vec's header `count dim`, found {data[:20]!r}. "
                "Check --input-format."
            )
        declared_count, dim = int(header[1]), int(header[2])
        data = data[header.end() :]
        entry_count = 0
        while True:
            locate_row = _create_entry_locator(file, entry_count)
            words, vectors, byte_count = _parse_entries(data, dim)
            if len(words):
                yield VectorBatch(_decode_words(words, encoding, locate_row), vectors, locate_row)
            entry_count += len(words)
            data = data[byte_count:]
            is_corrupt = len(data) > 4 * dim + _MAX_WORD_BYTES
            if is_corrupt or not (block := stream.read(text.BLOCK_BYTES)):
                break
            data += block
    if entry_count != declared_count or data.strip():
        raise InputError(
            f"{file}: entry {entry_count + 1}: the header declares {declared_count} vectors of "
            f"{dim} numbers, which the rest of the file does not match. Copy it again."
        )


def _create_entry_locator(file: InputFile, first_entry: int) -> RowLocator:
    return lambda row: f"{file}: entry {first_entry + row + 1}"


def _parse_entries(data: bytes, dim: int) -> tuple[pa.Array, np.ndarray, int]:
    """Return the undecoded words and the vectors of the complete entries, and their byte count."""
    max_entry_count = len(data) // (4 * dim + 1)
    word_offsets = np.zeros(max_entry_count + 1, np.int64)
    word_bytes = np.empty(len(data), np.uint8)
    vector_bytes = np.empty((max_entry_count, 4 * dim), np.uint8)
    entry_count, byte_count = _split_entries_kernel(
        np.frombuffer(data, np.uint8), word_offsets, word_bytes, vector_bytes
    )
    words = create_string_array(word_offsets[: entry_count + 1], word_bytes)
    return words, vector_bytes[:entry_count].view("<f4"), byte_count


def _decode_words(words: pa.Array, encoding: str, locate_row: RowLocator) -> pa.Array:
    joined = b"\n".join(words.view(pa.large_binary()).to_pylist())
    try:
        return pa.array(joined.decode(encoding).split("\n"), TEXT)
    except UnicodeDecodeError as error:
        row = joined.count(b"\n", 0, error.start)
        raise InputError(
            f"{locate_row(row)}: the word is not {encoding}. Name its encoding with --encoding."
        ) from None


@kernel
def _split_entries_kernel(
    data: np.ndarray, word_offsets: np.ndarray, word_bytes: np.ndarray, vector_bytes: np.ndarray
) -> tuple[int, int]:
    """Copy the complete entries of `data`. Return their count, and the bytes that they occupy.

    Parameters
    ----------
    data : uint8 (byte_count,)
    word_offsets : int64 (max_entry_count + 1,), zeros; receives offsets into `word_bytes`
    word_bytes : uint8 (byte_count,)
    vector_bytes : uint8 (max_entry_count, 4 * dim)
    """
    entry_count = entry_start = 0
    vector_size = vector_bytes.shape[1]
    while True:
        position, word_stop = entry_start, word_offsets[entry_count]
        while position < len(data) and data[position] != _SPACE:
            if data[position] != _NEWLINE:
                word_bytes[word_stop] = data[position]
                word_stop += 1
            position += 1
        vector_start = position + 1
        if vector_start + vector_size > len(data):
            return entry_count, entry_start
        for i in range(vector_size):
            vector_bytes[entry_count, i] = data[vector_start + i]
        entry_start = vector_start + vector_size
        entry_count += 1
        word_offsets[entry_count] = word_stop
