"""Read text as blocks of validated UTF-8, with `\\n` ending every line."""

import codecs
import contextlib
import functools
import lzma
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.errors import InputError, describe_error
from lexweave.io import paths, rejects
from lexweave.io.paths import InputFile
from lexweave.io.splits import InputSplit
from lexweave.kernels.arrays import TEXT, create_string_array

BLOCK_BYTES = 1 << 22
MAX_RECORD_BYTES = 1 << 28
#: Record boundaries: regular expressions after whose match a split or a block may end.
LINES, WORDS, PARAGRAPHS = rb"\n", rb"[\n \t]", rb"\n[ \t\r]*\n"
_HEAD_BLOCK_BYTES = 1 << 14
_SEARCH_WINDOW_BYTES = 1 << 16
#: The longest boundary match that is found across two reads.
_MAX_BOUNDARY_BYTES = 64
_MAGIC_NUMBER_BY_EXTENSION = {
    ".gz": rb"\x1f\x8b\x08",
    ".bz2": rb"BZh[1-9]1AY&SY",
    ".xz": rb"\xfd7zXZ\x00",
    ".zst": rb"\x28\xb5\x2f\xfd",
}


@dataclass(frozen=True)
class TextBlock:
    """Whole records of a split, as UTF-8."""

    data: bytes
    split: InputSplit
    #: The offset in the file of the split's first record.
    split_offset: int
    #: The number of lines of the split before this block.
    preceding_line_count: int

    def locate_line(self, line_index: int) -> str:
        """Return `file:number` for a line of the block. `line_index` counts from 0."""
        lines_before_split = _count_lines_before(self.split.file, self.split_offset)
        line_number = lines_before_split + self.preceding_line_count + line_index + 1
        return f"{self.split.file}:{line_number}"


class InvalidLine(NamedTuple):
    """A line that is not UTF-8, or that contains NUL."""

    line_index: int
    cause: str
    #: The line, with its invalid bytes escaped.
    text: str


def is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def can_split(file: InputFile, encoding: str) -> bool:
    """Return whether reading can start at any byte offset of the text file `file`."""
    return not file.compression and is_utf8(encoding)


@contextlib.contextmanager
def open_bytes(file: InputFile) -> Iterator[Any]:
    """Open `file`, decompressed. An I/O error inside the block becomes an `InputError`."""
    try:
        with paths.open_random_access(file.path) as stream:
            if file.compression == "xz":
                with lzma.open(stream) as decompressed:
                    yield decompressed
            elif file.compression:
                yield pa.CompressedInputStream(stream, file.compression)
            else:
                yield stream
    except (OSError, EOFError, lzma.LZMAError, pa.ArrowInvalid) as error:
        raise InputError(f"{file}: cannot be read: {describe_error(error)}") from None


def read_blocks(
    split: InputSplit, encoding: str, boundary: bytes = LINES, block_bytes: int = BLOCK_BYTES
) -> Iterator[TextBlock]:
    """Yield the records that start in `split`. An invalid line is rejected and left blank.

    Each block ends after a match of `boundary`, and the last block of a file in a line break.
    """
    return map(_reject_invalid_lines, read_raw_blocks(split, encoding, boundary, block_bytes))


def read_raw_blocks(
    split: InputSplit, encoding: str, boundary: bytes = LINES, block_bytes: int = BLOCK_BYTES
) -> Iterator[TextBlock]:
    """Like `read_blocks`, but keep invalid lines. The caller uses `find_invalid_lines`."""
    with open_bytes(split.file) as stream:
        split_offset, chunks = _read_chunks(stream, split, boundary, block_bytes)
        line_count = 0
        try:
            chunks = _transcode_to_utf8(chunks, encoding, is_file_start=split.start == 0)
            for data in _align_chunks(chunks, boundary):
                yield TextBlock(data, split, split_offset, line_count)
                line_count += count_byte(data, b"\n")
        except _RecordTooLongError:
            location = TextBlock(b"", split, split_offset, line_count).locate_line(0)
            limit = f"{MAX_RECORD_BYTES >> 20} MiB"
            raise InputError(f"{location}: a record is longer than {limit}.") from None
        except UnicodeError as error:
            _refuse_undeclared_compression(split.file)
            valid_prefix = getattr(error, "object", b"")[: getattr(error, "start", 0)]
            line_number = line_count + 1 + valid_prefix.decode(encoding, "replace").count("\n")
            raise InputError(
                f"{split.file}:{line_number}: this is not {encoding} text. Check --encoding."
            ) from None


def read_head(
    file: InputFile,
    encoding: str,
    line_count: int = 50,
    boundary: bytes = LINES,
    comments: tuple[str, ...] = (),
) -> str:
    """Return the start of `file`: at least `line_count` lines that are not blank, or all of it.

    Lines that start with one of the prefixes `comments` are not counted.
    """
    parts, uncounted_prefixes = [], ("\n", *comments)
    for block in read_blocks(InputSplit.from_file(file), encoding, boundary, _HEAD_BLOCK_BYTES):
        parts.append(block.data.decode())
        lines = parts[-1].split("\n")
        line_count -= sum(not starts_with(line, uncounted_prefixes) for line in lines)
        if line_count <= 0:
            break
    return "".join(parts)


def starts_with(line: str, prefixes: tuple[str, ...]) -> bool:
    """Like `str.startswith`, but ignore the indentation and append a line break to `line`."""
    return f"{line.lstrip()}\n".startswith(prefixes)


def read_lines(file: InputFile, encoding: str) -> pa.Array:
    """Return all lines of a small file as large strings, without their line breaks."""
    data = b"".join(block.data for block in read_blocks(InputSplit.from_file(file), encoding))
    return pc.split_pattern(pa.array([data], TEXT), "\n").flatten()


def split_lines(block: TextBlock) -> pa.Array:
    """Return the lines of `block` as large strings, each with its line break."""
    line_stops = np.flatnonzero(np.frombuffer(block.data, np.uint8) == ord("\n")) + 1
    return create_string_array(np.append(0, line_stops), block.data)


def count_byte(data: bytes, byte: bytes) -> int:
    """Like `data.count(byte)`, but faster, and without holding the GIL."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == byte[0]))


def find_record_start(stream: pa.NativeFile, offset: int, boundary: bytes) -> int:
    """Return the first offset at or after `offset` that follows a match of `boundary`."""
    while 0 < offset < stream.size():
        window = stream.read_at(_SEARCH_WINDOW_BYTES, offset - 1)
        for pattern in _list_boundary_patterns(boundary):
            if match := re.search(pattern, window):
                return offset - 1 + match.end()
        # The windows overlap, so that a match across the end of one is found in the next.
        offset += _SEARCH_WINDOW_BYTES // 2
    return min(offset, stream.size())


def find_invalid_lines(data: bytes, file: InputFile) -> list[InvalidLine]:
    """Return the lines of `data`, a part of `file`, that are not text."""
    if _is_valid_text(data):
        return []
    _refuse_undeclared_compression(file)
    return [
        InvalidLine(index, cause, line.decode(errors="backslashreplace"))
        for index, line in enumerate(data.split(b"\n"))
        if (cause := _describe_invalid_text(line))
    ]


class _RecordTooLongError(Exception):
    """No boundary was found within `MAX_RECORD_BYTES`."""


@functools.lru_cache(maxsize=256)
def _count_lines_before(file: InputFile, offset: int) -> int:
    """This reads the other shards' splits, so it is called only for an error message."""
    with paths.open_random_access(file.path) as stream:
        sizes = (min(BLOCK_BYTES, offset - start) for start in range(0, offset, BLOCK_BYTES))
        return sum(stream.read(size).count(b"\n") for size in sizes)


def _read_chunks(
    stream: Any, split: InputSplit, boundary: bytes, chunk_bytes: int
) -> tuple[int, Iterator[bytes]]:
    """Return the offset of the first record of `split`, and the bytes of its records."""
    if split == InputSplit.from_file(split.file):
        return 0, iter(lambda: stream.read(chunk_bytes), b"")
    start = find_record_start(stream, split.start, boundary)
    stop = find_record_start(stream, split.stop, boundary)
    offsets = range(start, stop, chunk_bytes)
    return start, (stream.read_at(min(chunk_bytes, stop - offset), offset) for offset in offsets)


def _transcode_to_utf8(
    chunks: Iterator[bytes], encoding: str, is_file_start: bool
) -> Iterator[bytes]:
    if not is_utf8(encoding):
        chunks = (text.encode() for text in codecs.iterdecode(chunks, encoding))
    for chunk in chunks:
        yield chunk.removeprefix(codecs.BOM_UTF8) if is_file_start else chunk
        is_file_start = False


def _align_chunks(chunks: Iterator[bytes], boundary: bytes) -> Iterator[bytes]:
    """Regroup `chunks` so that each ends after a `boundary`, and normalize the line breaks."""
    pending: list[bytes] = []
    pending_bytes = 0
    for chunk in chunks:
        # Only new bytes are searched, so a long record is not joined again for each chunk.
        new_bytes = pending[-1][-_MAX_BOUNDARY_BYTES:] + chunk if pending else chunk
        pending.append(chunk)
        pending_bytes += len(chunk)
        if re.search(boundary, new_bytes) or b"\r" in new_bytes:
            data = _normalize_line_breaks(b"".join(pending))
            stop = _find_last_boundary(data, boundary)
            pending = [data[stop:]] if stop < len(data) else []
            pending_bytes = len(data) - stop
            if stop:
                yield data[:stop]
                continue
        if pending_bytes > MAX_RECORD_BYTES:
            raise _RecordTooLongError
    if remainder := b"".join(pending):
        # The line of a split that ends between words continues in the next split.
        is_line_open = boundary == WORDS and remainder.endswith((b" ", b"\t"))
        yield remainder.removesuffix(b"\r") + (b"" if is_line_open else b"\n")


def _normalize_line_breaks(data: bytes) -> bytes:
    """Replace CRLF and CR by LF. A final CR stays, since the next chunk may start with LF."""
    if b"\r" not in data:
        return data
    body = data.removesuffix(b"\r")
    return body.replace(b"\r\n", b"\n").replace(b"\r", b"\n") + data[len(body) :]


def _find_last_boundary(data: bytes, boundary: bytes) -> int:
    """Return the offset after the last match of `boundary` in `data`, or 0."""
    for pattern in _list_boundary_patterns(boundary):
        if match := re.match(b"(?s).*" + pattern, data):
            return match.end()
    return 0


def _list_boundary_patterns(boundary: bytes) -> tuple[bytes, ...]:
    """Return the patterns to try in order. A line is split between words only if it is long."""
    return (LINES, WORDS) if boundary == WORDS else (boundary,)


def _reject_invalid_lines(block: TextBlock) -> TextBlock:
    invalid_lines = find_invalid_lines(block.data, block.split.file)
    if not invalid_lines:
        return block
    lines = block.data.split(b"\n")
    for line in invalid_lines:
        rejects.reject_record(block.locate_line(line.line_index), line.cause, line.text)
        lines[line.line_index] = b""
    return replace(block, data=b"\n".join(lines))


def _is_valid_text(data: bytes) -> bool:
    # Arrow validates in place and without the GIL; `bytes.decode` would build a string.
    try:
        create_string_array(np.array([0, len(data)], np.int64), data).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return b"\0" not in data


def _describe_invalid_text(line: bytes) -> str | None:
    try:
        line.decode()
    except UnicodeDecodeError as error:
        return (
            f"byte 0x{line[error.start]:02x} is not UTF-8. "
            "Name the file's encoding with --encoding, such as cp1252 or utf-16."
        )
    if b"\0" in line:
        return "a NUL byte, so this is not text. If the file is UTF-16, pass --encoding utf-16."
    return None


def _refuse_undeclared_compression(file: InputFile) -> None:
    """Raise if `file` is compressed although its name does not say so."""
    if file.compression:
        return
    with open_bytes(file) as stream:
        head = stream.read(16)
    for extension, magic_number in _MAGIC_NUMBER_BY_EXTENSION.items():
        if re.match(magic_number, head):
            raise InputError(
                f"{file}: is compressed with {paths.COMPRESSIONS[extension]}, but its name does "
                f"not end in {extension}. Add that extension, or decompress the file."
            )
