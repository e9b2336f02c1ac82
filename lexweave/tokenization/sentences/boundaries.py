"""Find where sentences end: at each hard line break, and at punctuation that the rules accept.

One kernel reads a whole batch. In languages other than English, sentencex then vetoes the full
stops that follow one of its abbreviations, with one call for each distinct word.
"""

import functools
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from lexweave.job.languages import get_base_language
from lexweave.kernels.jit import helper, kernel
from lexweave.tokenization.byte_ranges import intern_byte_ranges
from lexweave.tokenization.sentences.context import (
    skip_layout,
)
from lexweave.tokenization.sentences.line_breaks import find_hard_breaks
from lexweave.tokenization.sentences.rules import (
    TERMINATOR,
    THAI,
    SentenceRules,
    build_sentence_rules,
    read_character,
    skip_forward,
)
from lexweave.tokenization.sentences.terminators import BOUNDARY, NO_BOUNDARY, classify_terminator
from lexweave.tokenization.sentences.thai import is_thai_boundary

_DOT, _EXCLAMATION_MARK, _QUESTION_MARK, _COLON, _SEMICOLON = b".!?:;"
_BLOCK_BYTES = 32


def find_boundaries(text_offsets: np.ndarray, data: np.ndarray, language: str) -> np.ndarray:
    """Return the sorted int64 offsets in `data` at which sentences end, with each text's end.

    `text_offsets` is int64 (text_count + 1,), into the UTF-8 bytes `data`.
    """
    language = get_base_language(language)
    rules = build_sentence_rules(language)
    hard_breaks = find_hard_breaks(text_offsets, data, language)
    # Only the pages that the kernel writes take memory.
    boundaries = np.empty(text_offsets[-1] - text_offsets[0] + len(text_offsets), np.int64)
    word_starts = np.empty_like(boundaries)
    boundary_count = _find_boundaries(
        rules, text_offsets, data, hard_breaks, boundaries, word_starts
    )
    boundaries, word_starts = boundaries[:boundary_count], word_starts[:boundary_count]
    if language == "en":
        return boundaries
    undecided = np.flatnonzero(word_starts >= 0)
    if not len(undecided):
        return boundaries
    words, word_ids = intern_byte_ranges(data, word_starts[undecided], boundaries[undecided])
    is_abbreviation = np.array([_is_abbreviation(language, word) for word in words.to_pylist()])
    return np.delete(boundaries, undecided[is_abbreviation[word_ids]])


@functools.lru_cache(maxsize=1 << 18)
def _is_abbreviation(language: str, word: str) -> bool:
    """Ask sentencex. `word` has its full stop, and no white space, on which it may panic."""
    from sentencex import segment

    return len(segment(language, f"so {word} Abc")) == 1


@helper
def _may_start_mark(byte: int) -> bool:
    """Return whether `byte` may start a terminator of some language, or a Thai letter."""
    is_colon = (byte == _COLON) | (byte == _SEMICOLON)
    return (
        (byte >= 0x80)
        | (byte == _DOT)
        | (byte == _EXCLAMATION_MARK)
        | (byte == _QUESTION_MARK)
        | is_colon
    )


@helper
def _skip_plain_bytes(data: np.ndarray, position: Any, stop: int) -> int:
    """Return the first position before `stop` that may start a mark, or `stop`."""
    while position < stop and not _may_start_mark(data[np.uint64(position)]):
        if position + _BLOCK_BYTES > len(data):
            position += 1
            continue
        # A block of fixed size is tested with vector instructions.
        marks = np.uint32(0)
        for offset in range(_BLOCK_BYTES):
            is_mark = _may_start_mark(data[np.uint64(position + offset)])
            marks = np.uint32(marks | np.uint32(is_mark) << np.uint32(offset))
        position += np.int64(trailing_zeros(marks)) if marks else _BLOCK_BYTES
    return min(position, stop)


@kernel
def _find_boundaries(
    rules: SentenceRules,
    text_offsets: np.ndarray,
    data: np.ndarray,
    hard_breaks: np.ndarray,
    boundaries: np.ndarray,
    word_starts: np.ndarray,
) -> int:
    """Write the sentence ends to int64 `boundaries`, and return their number.

    int64 `word_starts` gets, for each boundary, the start of the word that may be an abbreviation,
    or -1 where the boundary is certain.
    """
    boundary_count = break_index = 0
    for text in range(len(text_offsets) - 1):
        position, text_stop = text_offsets[text], text_offsets[text + 1]
        while position < text_stop:
            stop = text_stop
            if break_index < len(hard_breaks) and hard_breaks[break_index] < text_stop:
                stop = hard_breaks[break_index]
                break_index += 1
            position = sentence_start = skip_layout(rules, data, position, stop)
            while position < stop:
                position = _skip_plain_bytes(data, position, stop)
                if position == stop:
                    break
                mark = position
                flags, position = read_character(rules, data, mark)
                decision, word_start = NO_BOUNDARY, -1
                if flags & TERMINATOR:
                    decision, position, word_start = classify_terminator(
                        rules, data, sentence_start, mark, stop
                    )
                elif flags & THAI:
                    position = skip_forward(rules, data, position, stop, THAI)
                    if is_thai_boundary(rules, data, sentence_start, mark, position, stop):
                        decision = BOUNDARY
                if decision != NO_BOUNDARY:
                    boundaries[boundary_count] = position
                    word_starts[boundary_count] = -1 if decision == BOUNDARY else word_start
                    boundary_count += 1
                    position = sentence_start = skip_layout(rules, data, position, stop)
            boundaries[boundary_count], word_starts[boundary_count] = stop, -1
            boundary_count += 1
    return boundary_count
