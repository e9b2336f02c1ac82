"""Align the splits of delimited text to records, whose quoted fields may hold line breaks.

A shard infers the quote state at a split offset from a window of the preceding bytes. The shard
whose split ends there knows the true state, and raises an error if the inference was wrong.
"""

import codecs

from lexweave.errors import InputError
from lexweave.io import paths
from lexweave.io.dialect import Dialect
from lexweave.io.fields import OPEN_QUOTE, split_fields
from lexweave.io.paths import InputFile
from lexweave.io.quoting import resolve_quoting
from lexweave.io.splits import InputSplit
from lexweave.io.text import (
    LINES,
    MAX_RECORD_BYTES,
    TextBlock,
    find_record_start,
    read_raw_blocks,
)

#: The size of the window on each side of a split offset.
MAX_SPLIT_RECORD_BYTES = 1 << 18
_HEADER_BLOCK_BYTES = 1 << 14


def align_split(split: InputSplit, dialect: Dialect, encoding: str) -> InputSplit | None:
    """Move both bounds of `split` forward to record starts. Return None if it becomes empty."""
    file = split.file
    if not dialect.quoted or split == InputSplit.from_file(file):
        return split
    start = _find_row_start(file, split.start, dialect, encoding)
    stop = _find_row_start(file, split.stop, dialect, encoding)
    return InputSplit(file, start, stop) if start < stop else None


def count_header_lines(split: InputSplit, dialect: Dialect, encoding: str) -> int:
    """Return how many of the title and header lines are at or after the start of `split`."""
    line_count = dialect.skipped_line_count
    if split.start and line_count:
        preceding_split = InputSplit(split.file, 0, split.start)
        for block in read_raw_blocks(preceding_split, encoding, LINES, _HEADER_BLOCK_BYTES):
            line_count -= block.data.count(b"\n")
            if line_count <= 0:
                return 0
    return line_count


def check_record_ends_in_split(block: TextBlock, dialect: Dialect, encoding: str) -> None:
    """Raise if the quoted field that is open in `block`, a split's end, closes in a later split."""
    file, stop = block.split.file, block.split.stop
    if stop == file.size:
        return
    parts, byte_count = [block.data], len(block.data)
    for later_block in read_raw_blocks(InputSplit(file, stop, file.size), encoding):
        parts.append(later_block.data)
        byte_count += len(later_block.data)
        if byte_count > MAX_RECORD_BYTES:
            return
        if b'"' not in later_block.data:
            continue
        data = b"".join(parts)
        quoting = resolve_quoting(dialect.quoting, data, file, encoding)
        result = split_fields(data, dialect, quoting, max_rows=1)
        if result.status == OPEN_QUOTE:
            continue
        if result.record_end <= len(block.data):
            return
        raise InputError(
            f"{block.locate_line(0)}: a quoted field with line breaks is longer than "
            f"{MAX_SPLIT_RECORD_BYTES >> 10} KiB, so the file cannot be split. "
            "Pass --shards 1, or --quoting none if its quotes are text."
        )


def _find_row_start(file: InputFile, offset: int, dialect: Dialect, encoding: str) -> int:
    """Return the first line start at or after `offset` that is not inside a quoted field."""
    if not 0 < offset < file.size:
        return offset
    with paths.open_random_access(file.path) as stream:
        line_start = find_record_start(stream, offset, LINES)
        window_start = max(0, line_start - MAX_SPLIT_RECORD_BYTES)
        before = stream.read_at(line_start - window_start, window_start)
        if b'"' not in before or line_start == file.size:
            return line_start
        after = stream.read_at(min(MAX_SPLIT_RECORD_BYTES, file.size - line_start), line_start)
    if window_start:
        before = before.partition(b"\n")[2]
    else:
        before = before.removeprefix(codecs.BOM_UTF8).split(b"\n", dialect.skipped_line_count)[-1]
    # A space is padding, and keeps the byte offsets.
    before, after = before.replace(b"\r", b" "), after.replace(b"\r", b" ")
    quoting = resolve_quoting(dialect.quoting, before + after, file, encoding)
    position = 0
    while position < len(before):
        result = split_fields(before[position:], dialect, quoting)
        if result.status == OPEN_QUOTE:
            position += result.byte_count
            data = before[position:] + after + b"\n"
            result = split_fields(data, dialect, quoting, is_final=True, max_rows=1)
        position += result.record_end
    return min(file.size, line_start + position - len(before))
