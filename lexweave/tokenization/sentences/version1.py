"""The sentence boundaries of tokenization version 1, which format-1 models were trained with.

A kernel finds where a sentence may end. sentencex then classifies each distinct context once, such
as `Dr. A`, which is many times faster than giving it the whole text.
"""

import functools
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from lexweave.kernels.jit import helper, kernel
from lexweave.tokenization.byte_ranges import intern_byte_ranges

_LINE_FEED, _SPACE, _DOT = b"\n ."
_PLAIN, _CLOSER, _SPACED_TERMINATOR, _UNSPACED_TERMINATOR = range(4)
_CHARACTERS_BY_CLASS = {
    _CLOSER: "\"')]’”»」』）",
    _SPACED_TERMINATOR: ".!?…",
    _UNSPACED_TERMINATOR: "。！？｡।॥؟۔։።။",
}
_MAX_WRAP_WIDTH = 200
_WINDOW_STEP = 4000
# sentencex panics if non-ASCII white space stands between an initial and its full stop, and
# a panic prints to stderr even if it is caught.
_PANIC_PATTERN = re.compile(r"(?<=[A-Z])[^\S\x00-\x20]++(?=\.)")


@functools.cache
def _create_context_classifier(language: str) -> Callable[[str], bool]:
    """Return a cached function that tells whether a context has a sentence boundary."""
    from sentencex import segment

    @functools.lru_cache(maxsize=1 << 18)
    def has_boundary(context: str) -> bool:
        if len(context) > 2 * _WINDOW_STEP:
            # sentencex takes quadratic time in a long chunk, such as a line of Chinese.
            starts = range(0, len(context) - _WINDOW_STEP, _WINDOW_STEP)
            return any(has_boundary(context[start : start + 2 * _WINDOW_STEP]) for start in starts)
        context = _PANIC_PATTERN.sub(" ", context)
        try:
            return not context or len(segment(language, f"so {context}")) > 1
        except BaseException as error:
            # The rules for Kazakh panic in more cases. PyO3's class for a panic is not importable.
            if type(error).__name__ != "PanicException":
                raise
            return len(segment(language, " ".join(["so", *context.split()]))) > 1

    return has_boundary


@functools.cache
def _build_mark_table() -> np.ndarray:
    """Return the uint8 class of each code point of the basic plane."""
    marks = np.zeros(1 << 16, np.uint8)
    for mark_class, characters in _CHARACTERS_BY_CLASS.items():
        marks[list(map(ord, characters))] = mark_class
    return marks


def find_boundaries_v1(text_offsets: np.ndarray, data: np.ndarray, language: str) -> np.ndarray:
    """Like `find_boundaries`, by the rules of version 1."""
    capacity = text_offsets[-1] - text_offsets[0] + len(text_offsets)
    candidates, context_offsets = np.empty((2, capacity + 1), np.int64)
    context_data = np.empty(3 * capacity, np.uint8)
    candidate_count = _find_candidates(
        text_offsets, data, _build_mark_table(), candidates, context_offsets, context_data
    )
    context_offsets = context_offsets[: candidate_count + 1]
    contexts, context_ids = intern_byte_ranges(
        context_data, context_offsets[:-1], context_offsets[1:]
    )
    is_boundary = list(map(_create_context_classifier(language), contexts.to_pylist()))
    return candidates[:candidate_count][np.array(is_boundary, bool)[context_ids]]


@helper
def _read_mark(data: np.ndarray, position: int, marks: np.ndarray) -> tuple[Any, int]:
    """Return the class of the character that starts at `position`, and its length in bytes."""
    byte = np.int64(data[position])
    if byte < 0x80:
        return marks[byte], 1
    if byte < 0xE0:
        return marks[(byte & 31) << 6 | data[position + 1] & 63], 2
    if byte < 0xF0:
        return marks[
            (byte & 15) << 12 | (data[position + 1] & 63) << 6 | data[position + 2] & 63
        ], 3
    return np.uint8(_PLAIN), 4


@helper
def _estimate_wrap_width(data: np.ndarray, first: int, stop: int) -> int:
    """Return the width at which a text's lines are broken, or 0 if each line is a paragraph."""
    break_count = continuation_count = width = 0
    line_start = first
    for position in range(first + 1, stop - 1):
        if position - line_start > _MAX_WRAP_WIDTH:
            return 0
        if data[position] == _LINE_FEED:
            width, line_start = max(width, position - line_start), position + 1
            previous_position, next_position = position - 1, position + 1
            while previous_position > first and data[previous_position] == _SPACE:
                previous_position -= 1
            while next_position < stop - 1 and data[next_position] == _SPACE:
                next_position += 1
            if data[previous_position] != _LINE_FEED and data[next_position] != _LINE_FEED:
                break_count += 1
                continuation_count += (
                    data[previous_position] > 63 or data[previous_position] == 44
                ) and data[next_position] > 96
    return width if continuation_count and 4 * continuation_count >= break_count else 0


@helper
def _append_context(
    data: np.ndarray,
    first: int,
    stop: int,
    mark: int,
    candidate: int,
    context_data: np.ndarray,
    context_size: int,
) -> int:
    """Append the words on both sides of a candidate to `context_data`, and return its new size.

    The punctuation is data[mark:candidate]. After a long word, the next letter's case is enough.
    """
    start, next_position, is_short = mark, candidate, False
    while start > first and data[start - 1] > _SPACE:
        start -= 1
        is_short |= data[start] == _DOT
    is_short |= mark - start < 4
    for position in range(start, candidate):
        context_data[context_size] = data[position]
        context_size += 1
    context_data[context_size] = _SPACE
    context_size += 1
    while next_position < stop and data[next_position] <= _SPACE:
        next_position += 1
    if next_position < stop and not is_short and 65 <= data[next_position] & 0xDF <= 90:
        context_data[context_size] = 65 | data[next_position] & 32
        return context_size + 1
    while next_position < stop and data[next_position] > _SPACE:
        context_data[context_size] = data[next_position]
        context_size, next_position = context_size + 1, next_position + 1
    return context_size


@kernel
def _find_candidates(
    text_offsets: np.ndarray,
    data: np.ndarray,
    marks: np.ndarray,
    candidates: np.ndarray,
    context_offsets: np.ndarray,
    context_data: np.ndarray,
) -> int:
    """Write the offsets at which sentences may end to int64 `candidates`. Return their number.

    Each has a context in uint8 `context_data`, at the int64 `context_offsets`. The context of a
    certain boundary is empty. `marks` is from `_build_mark_table`.
    """
    candidate_count = context_size = context_offsets[0] = 0
    for text in range(len(text_offsets) - 1):
        first, stop = text_offsets[text], text_offsets[text + 1]
        width, position, line_start = _estimate_wrap_width(data, first, stop), first, first
        while position < stop:
            byte = data[np.uint64(position)]
            if byte == _SPACE or 64 < byte < 0x80:
                position += 1
                continue
            mark_class, length = _read_mark(data, position, marks)
            mark, position = position, position + length
            if byte == _LINE_FEED:
                # In wrapped text, a heading or a list item ends before the width.
                is_candidate = not width or mark - line_start <= 1
                is_candidate |= (
                    2 * (mark - line_start) < width and position < stop and data[position] < 97
                )
                line_start = position
            else:
                is_candidate = mark_class >= _SPACED_TERMINATOR
                while is_candidate and position < stop and _read_mark(data, position, marks)[0]:
                    position += _read_mark(data, position, marks)[1]
                if mark_class == _SPACED_TERMINATOR:
                    is_candidate = position < stop and data[position] <= _SPACE
                    if is_candidate:
                        context_size = _append_context(
                            data, first, stop, mark, position, context_data, context_size
                        )
            if is_candidate:
                candidates[candidate_count], context_offsets[candidate_count + 1] = (
                    position,
                    context_size,
                )
                candidate_count += 1
        candidates[candidate_count], context_offsets[candidate_count + 1] = stop, context_size
        candidate_count += 1
    return candidate_count
