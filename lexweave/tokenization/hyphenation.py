"""Find words that a hyphen splits across two lines, such as `photo-⏎synthesis`.

The rule reads only the two parts of the word, so every tokenizer gets the same answer from a
document, a sentence or a block of lines.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.kernels.arrays import (
    compute_offsets,
    create_string_array,
    get_string_buffers,
    make_read_only,
)
from lexweave.kernels.jit import helper, kernel
from lexweave.lang.shared import COMPOUND_HEADS, COMPOUND_TAILS
from lexweave.tokenization.byte_ranges import join_byte_ranges

_MAX_PART_BYTES = 80
_BLOCK_BYTES = 64
_TAB, _LINE_FEED, _CARRIAGE_RETURN, _SPACE, _HYPHEN = b"\t\n\r -"


class Hyphenations(NamedTuple):
    """Byte ranges, each a hyphen, a line break and the indentation. Deleting one joins a word."""

    starts: np.ndarray
    ends: np.ndarray


def find_hyphenations(data: np.ndarray, text_offsets: np.ndarray) -> Hyphenations:
    """Find the split words of UTF-8 `data`. None crosses one of the int64 `text_offsets`."""
    data = make_read_only(data)
    first, stop = int(text_offsets[0]), int(text_offsets[-1])
    breaks = np.empty((stop - first) // 2, np.int64)
    breaks = breaks[: _find_candidate_breaks(data, first, stop, breaks)]
    if not len(breaks):
        return Hyphenations(breaks, breaks)
    candidates = np.empty((len(breaks), 4), np.int64)
    candidate_count = _find_candidates(make_read_only(text_offsets), data, breaks, candidates)
    candidates = candidates[:candidate_count]
    view = memoryview(data)
    is_split = [
        _is_split_word(
            bytes(view[head_start:start]), bytes(view[end:tail_end]), view[start] == 0xC2
        )
        for head_start, start, end, tail_end in candidates.tolist()
    ]
    accepted = candidates[np.array(is_split, bool)]
    return Hyphenations(accepted[:, 1].copy(), accepted[:, 2].copy())


def join_hyphenated_words(texts: pa.Array) -> pa.Array:
    """Return the large strings `texts` with each split word joined."""
    text_offsets, data = get_string_buffers(texts)
    hyphenations = find_hyphenations(data, text_offsets)
    if not len(hyphenations.starts):
        return texts
    return create_string_array(*delete_hyphenations(data, text_offsets, hyphenations))


def join_hyphenated_bytes(text: bytes) -> bytes:
    """Return the UTF-8 `text` with each split word joined."""
    data, text_offsets = np.frombuffer(text, np.uint8), np.array([0, len(text)])
    hyphenations = find_hyphenations(data, text_offsets)
    if not len(hyphenations.starts):
        return text
    _, joined = delete_hyphenations(data, text_offsets, hyphenations)
    return joined.tobytes()


def delete_hyphenations(
    data: np.ndarray, text_offsets: np.ndarray, hyphenations: Hyphenations
) -> tuple[np.ndarray, np.ndarray]:
    """Return the int64 offsets and the bytes of the texts without their `hyphenations`."""
    starts, ends = hyphenations
    if not len(starts):
        return text_offsets, data
    deleted_counts = compute_offsets(ends - starts)[np.searchsorted(starts, text_offsets)]
    kept_starts, kept_ends = np.append(text_offsets[0], ends), np.append(starts, text_offsets[-1])
    _, joined = join_byte_ranges(data, kept_starts, kept_ends)
    return make_read_only(text_offsets - text_offsets[0] - deleted_counts), make_read_only(joined)


@functools.cache
def _compile_part_patterns() -> tuple[Any, Any]:
    import regex

    head = regex.compile(r"(?r)(?<![\w/@=\\‐-]|\w\.)\p{L}[\p{L}\p{M}]*\p{Ll}\p{M}*\Z")
    tail = regex.compile(r"\p{Ll}[\p{Ll}\p{M}]++(?![\w/@=]|[‐-]\w)")
    return head, tail


@functools.lru_cache(maxsize=1 << 14)
def _is_split_word(before: bytes, after: bytes, is_soft_hyphen: bool) -> bool:
    head_pattern, tail_pattern = _compile_part_patterns()
    head = head_pattern.search(before.decode(errors="ignore"))
    tail = tail_pattern.match(after.decode(errors="ignore"))
    if not head or not tail:
        return False
    is_compound = head[0].lower() in COMPOUND_HEADS or tail[0] in COMPOUND_TAILS
    return is_soft_hyphen or not is_compound


@helper
def _may_follow_hyphen(data: np.ndarray, position: int) -> bool:
    """Return whether `position` has a line feed after white space or the last byte of a hyphen."""
    previous = data[np.uint64(position - 1)]
    is_hyphen = (previous == _HYPHEN) | (previous == 0xAD) | (previous == 0x90)
    is_space = (previous == _SPACE) | (previous == _CARRIAGE_RETURN) | (previous == _TAB)
    return (data[np.uint64(position)] == _LINE_FEED) & (is_hyphen | is_space)


@kernel
def _find_candidate_breaks(data: np.ndarray, first: int, stop: int, breaks: np.ndarray) -> int:
    """Write the line feeds of uint8 data[first:stop] that may follow a hyphen to int64 `breaks`."""
    break_count = 0
    for block_start in range(first + 1, stop, _BLOCK_BYTES):
        # A block of fixed size is tested with vector instructions.
        if block_start + _BLOCK_BYTES <= stop:
            has_candidate = False
            for offset in range(_BLOCK_BYTES):
                has_candidate |= _may_follow_hyphen(data, block_start + offset)
            if not has_candidate:
                continue
        for position in range(block_start, min(stop, block_start + _BLOCK_BYTES)):
            if _may_follow_hyphen(data, position):
                breaks[break_count] = position
                break_count += 1
    return break_count


@kernel
def _find_candidates(
    text_offsets: np.ndarray, data: np.ndarray, breaks: np.ndarray, candidates: np.ndarray
) -> int:
    """Write a row for each of `breaks` that follows a hyphen, and return the number of rows.

    A row of int64 `candidates` (len(breaks), 4) has the start and end of the chunk on each side.
    `text_offsets` is int64 (text_count + 1,), into uint8 `data`.
    """
    candidate_count = text = 0
    for position in breaks:
        while position >= text_offsets[text + 1]:
            text += 1
        first, stop = text_offsets[text], text_offsets[text + 1]
        start = position
        while start > first and data[start - 1] in (_TAB, _CARRIAGE_RETURN, _SPACE):
            start -= 1
        if start - first < 3:
            continue
        # A hyphen-minus, a soft hyphen, or U+2010.
        if data[start - 1] == _HYPHEN:
            start -= 1
        elif data[start - 2] == 0xC2 and data[start - 1] == 0xAD:
            start -= 2
        elif data[start - 3] == 0xE2 and data[start - 2] == 0x80 and data[start - 1] == 0x90:
            start -= 3
        else:
            continue
        end = position + 1
        while end < stop and data[end] in (_TAB, _SPACE):
            end += 1
        head_start, tail_end = start, end
        while head_start > max(first, start - _MAX_PART_BYTES) and data[head_start - 1] > _SPACE:
            head_start -= 1
        while tail_end < min(stop, end + _MAX_PART_BYTES) and data[tail_end] > _SPACE:
            tail_end += 1
        if head_start < start and end < tail_end:
            row = candidates[candidate_count]
            row[0], row[1], row[2], row[3] = head_start, start, end, tail_end
            candidate_count += 1
    return candidate_count
