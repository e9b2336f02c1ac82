"""Split texts into lines, and describe each non-blank line by a record."""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from lexweave.kernels.jit import helper, kernel
from lexweave.tokenization.sentences.rules import (
    LINE_BREAK,
    SPACE,
    SentenceRules,
    read_character,
    read_previous_character,
)

#: In characters. A longer line is a paragraph.
MAX_WRAP_WIDTH = 200
_BLOCK_BYTES = 32
_LINE_FEED, _CARRIAGE_RETURN, _QUOTE_MARKER = b"\n\r>"

LINE_RECORD = np.dtype(
    [
        # Byte offsets: the line's content, without indentation and quote markers, and its break.
        ("start", np.int64),
        ("end", np.int64),
        # In characters. `length` includes `indent`, which includes the quote markers.
        ("indent", np.int32),
        ("flags", np.int32),
        # Whether the break after the line ends a paragraph. A text's last line has no such break.
        ("has_hard_break", np.bool_),
        # `measure_lines` sets the fields below, and all flags but `STARTS_BLOCK`.
        ("has_space", np.bool_),
        ("length", np.int16),
        ("first_word_length", np.int16),
        ("terminator_count", np.int16),
    ],
    align=True,
)
# Line flags: how it starts, how it ends, and what it is as a whole.
STARTS_BLOCK, STARTS_LOWER, STARTS_SENTENCE, STARTS_ITEM = (1 << bit for bit in range(4))
STARTS_BULLET, ENDS_SENTENCE, ENDS_WORD, ENDS_COMMA = (1 << bit for bit in range(4, 8))
ENDS_FUNCTION_WORD, ENDS_HYPHEN, ENDS_COLON = (1 << bit for bit in range(8, 11))
IS_CAPITALS, IS_TITLE_CASE, IS_MARKUP, IS_CASELESS = (1 << bit for bit in range(11, 15))
IS_UNSPACED, HAS_COMMA, STARTS_CLAUSE = (1 << bit for bit in range(15, 18))


class Lines(NamedTuple):
    #: `LINE_RECORD` (line_count,)
    records: np.ndarray
    #: int64 (text_count + 1,): text t has the lines `records[offsets[t]:offsets[t + 1]]`.
    offsets: np.ndarray
    #: int64: the texts that have a *block* of several lines: consecutive ones of one quote depth.
    multiline_texts: np.ndarray


def split_lines(rules: SentenceRules, text_offsets: np.ndarray, data: np.ndarray) -> Lines | None:
    """Return the lines of the texts with int64 `text_offsets`, or None if `data` has no break."""
    max_break_count = _count_break_bytes(data[text_offsets[0] : text_offsets[-1]])
    if not max_break_count:
        return None
    records = np.empty(max_break_count + len(text_offsets), LINE_RECORD)
    offsets = np.empty(len(text_offsets), np.int64)
    is_multiline = np.zeros(len(text_offsets) - 1, bool)
    _split_lines(rules, text_offsets, data, records, offsets, is_multiline)
    return Lines(records[: offsets[-1]], offsets, is_multiline.nonzero()[0])


@helper
def _may_end_break(byte: int) -> bool:
    """Return whether `byte` is the last byte of a line break, or of some other characters."""
    return (
        (byte >= _LINE_FEED) & (byte <= _CARRIAGE_RETURN) | (byte == 0x85) | (byte & 0xFE == 0xA8)
    )


@kernel
def _count_break_bytes(data: np.ndarray) -> int:
    """Return an upper bound of the number of line breaks in uint8 `data`."""
    break_count = 0
    for position in range(len(data)):
        break_count += _may_end_break(data[position])
    return break_count


@helper
def _find_line_end(
    rules: SentenceRules, data: np.ndarray, position: Any, stop: int
) -> tuple[int, int]:
    """Return the start and the end of the first line break from `position`, or `stop` twice."""
    while position < stop:
        if position + _BLOCK_BYTES <= len(data):
            # A block of fixed size is tested with vector instructions.
            candidates = np.uint32(0)
            for offset in range(_BLOCK_BYTES):
                is_candidate = _may_end_break(data[np.uint64(position + offset)])
                candidates = np.uint32(candidates | np.uint32(is_candidate) << np.uint32(offset))
            if not candidates:
                position += _BLOCK_BYTES
                continue
            position += np.int64(trailing_zeros(candidates))
        position += 1
        if position <= stop and _may_end_break(data[np.uint64(position - 1)]):
            flags, end = read_previous_character(rules, data, position)
            if flags & LINE_BREAK:
                is_crlf = (
                    data[end] == _CARRIAGE_RETURN
                    and position < stop
                    and data[position] == _LINE_FEED
                )
                return end, position + is_crlf
    return stop, stop


@kernel
def _split_lines(
    rules: SentenceRules,
    text_offsets: np.ndarray,
    data: np.ndarray,
    records: np.ndarray,
    offsets: np.ndarray,
    is_multiline: np.ndarray,
) -> None:
    """Write the `records` and `offsets` of `Lines`, and bool `is_multiline` (text_count,)."""
    line_count = offsets[0] = 0
    for text in range(len(text_offsets) - 1):
        start, stop = text_offsets[text], text_offsets[text + 1]
        starts_block, previous_quote_depth = True, 0
        while start < stop:
            end, next_start = _find_line_end(rules, data, start, stop)
            indent = quote_depth = 0
            while start < end:
                flags, next_position = read_character(rules, data, start)
                is_quote_marker = data[np.uint64(start)] == _QUOTE_MARKER
                if not flags & SPACE and not is_quote_marker:
                    break
                quote_depth += is_quote_marker
                indent += 1
                start = next_position
            if start < end:
                starts_block |= quote_depth != previous_quote_depth
                is_multiline[text] |= not starts_block
                line = records[line_count]
                line["start"], line["end"] = start, end
                line["indent"] = min(indent, MAX_WRAP_WIDTH)
                line["flags"] = STARTS_BLOCK if starts_block else 0
                line["has_hard_break"] = True
                previous_quote_depth = quote_depth
                line_count += 1
            is_paragraph_separator = next_start - end == 3 and data[end + 2] == 0xA9
            starts_block = start == end or is_paragraph_separator
            start = next_start
        if line_count > offsets[text]:
            records[line_count - 1]["has_hard_break"] = False
        offsets[text + 1] = line_count
