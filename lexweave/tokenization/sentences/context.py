"""Read the text around a terminator: the punctuation that follows it, and the adjacent words."""

from typing import NamedTuple

import numpy as np

from lexweave.kernels.jit import helper
from lexweave.tokenization.sentences.rules import (
    ALPHANUMERIC,
    CLOSER,
    LINE_BREAK,
    MAX_WORD_BYTES,
    OPENER,
    SPACE,
    SUPERSCRIPT,
    TERMINATOR,
    UNSPACED_TERMINATOR,
    UPPER,
    SentenceRules,
    get_flags,
    get_word_flags,
    read_character,
    read_previous_character,
    skip_backward,
    skip_forward,
)

_DOT, _HYPHEN, _APOSTROPHE, _QUOTE_MARKER, _COLON, _SEMICOLON = b".-'>:;"
_OPEN_PARENTHESIS, _OPEN_BRACKET, _CLOSE_BRACKET = b"([]"
_EMOTICON_MOUTHS = tuple(b"()DP")
_MAX_FOOTNOTE_BYTES = 26


class Word(NamedTuple):
    #: Byte offsets.
    start: int
    end: int
    #: The character flags of its first character.
    first_flags: int
    #: Its flags in the word lists.
    list_flags: int


@helper
def _skip_footnote(rules: SentenceRules, data: np.ndarray, position: int, stop: int) -> int:
    """Return the end of a mark such as `[12]` or `[citation needed]`, or else `position`."""
    if position + 2 >= stop or data[position] != _OPEN_BRACKET:
        return position
    for end in range(position + 2, min(stop, position + _MAX_FOOTNOTE_BYTES)):
        if data[end] == _CLOSE_BRACKET:
            # A Markdown link is no footnote.
            is_link = end + 1 < stop and data[end + 1] == _OPEN_PARENTHESIS
            return position if is_link else end + 1
    return position


@helper
def _skip_emoticon(data: np.ndarray, position: int, stop: int) -> int:
    """Return the end of an emoticon such as `:-)` or of a run of emoji, or else `position`."""
    end = position
    while end < stop and data[end] == 0xF0 and data[end + 1] == 0x9F:
        end += 4
    if position + 1 < stop and data[position] in (_COLON, _SEMICOLON):
        mouth = position + 1 + (data[position + 1] == _HYPHEN)
        if mouth < stop and data[mouth] in _EMOTICON_MOUTHS:
            return mouth + 1
    return end


@helper
def skip_trailers(rules: SentenceRules, data: np.ndarray, position: int, stop: int) -> int:
    """Skip the terminators, closing quotes, brackets and footnote marks of one sentence end."""
    is_unspaced = read_character(rules, data, position)[0] & UNSPACED_TERMINATOR
    while position < stop:
        flags, next_position = read_character(rules, data, position)
        if flags & (TERMINATOR | CLOSER | SUPERSCRIPT):
            # With no space after the stop, U+2018 and U+201C open the next sentence.
            if is_unspaced and flags & OPENER and data[next_position - 1] & 0xFB == 0x98:
                break
            position = next_position
            continue
        end = max(_skip_footnote(rules, data, position, stop), _skip_emoticon(data, position, stop))
        if end > position:
            position = end
            continue
        if not flags & SPACE:
            break
        # French quotes, tokenized text, spaced ellipses and some footnotes have a space before.
        start = skip_forward(rules, data, position, min(stop, position + 8), SPACE)
        if start >= stop:
            break
        end = max(_skip_footnote(rules, data, start, stop), _skip_emoticon(data, start, stop))
        is_note = end - start <= 3 or not get_flags(rules, data, start + 1, end) & UPPER
        is_delimited = get_flags(rules, data, end, stop) & (SPACE | OPENER | TERMINATOR)
        if end > start and is_note and is_delimited:
            position = end
            continue
        end = skip_forward(rules, data, start, stop, TERMINATOR | CLOSER)
        flags = get_flags(rules, data, start, stop)
        # In German, » opens a quotation, but then a letter follows it.
        is_guillemet = data[start] == 0xC2 and data[start + 1] == 0xBB
        is_right_quote = data[start] == 0xE2 and data[start + 1] == 0x80 and data[start + 2] == 0x9D
        is_closing = not flags & OPENER or is_guillemet or is_right_quote
        if end == start or not is_closing or get_flags(rules, data, end, stop) & ALPHANUMERIC:
            break
        position = end
    return position


@helper
def skip_layout(rules: SentenceRules, data: np.ndarray, position: int, stop: int) -> int:
    """Skip white space, and the `>` that start the lines of a quoted message."""
    is_line_start = False
    while position < stop:
        flags, next_position = read_character(rules, data, position)
        is_line_start |= flags & LINE_BREAK != 0
        if not flags & SPACE and not (is_line_start and data[position] == _QUOTE_MARKER):
            break
        position = next_position
    return position


@helper
def read_next_word(rules: SentenceRules, data: np.ndarray, position: int, stop: int) -> Word:
    """Read the word after `position`, past white space and opening punctuation."""
    start = skip_forward(rules, data, skip_layout(rules, data, position, stop), stop, OPENER)
    end = skip_forward(rules, data, start, min(stop, start + MAX_WORD_BYTES), ALPHANUMERIC)
    list_flags = get_word_flags(rules, data, start, end)
    if end < stop and (data[end] == _HYPHEN or (data[end] == _DOT and end == start + 1)):
        list_flags = 0
    return Word(start, end, get_flags(rules, data, start, stop), list_flags)


@helper
def read_previous_word(rules: SentenceRules, data: np.ndarray, end: int, first: int) -> Word:
    """Read the word that ends at `end`, with any full stops and apostrophes inside it."""
    first = max(first, end - MAX_WORD_BYTES)
    start = skip_backward(rules, data, end, first, ALPHANUMERIC)
    while first + 1 < start < end:
        flags, joiner = read_previous_character(rules, data, start)
        if data[joiner] == _HYPHEN and data[joiner - 1] == _DOT:
            joiner -= 1
        is_apostrophe = data[joiner] == _APOSTROPHE or (flags & CLOSER and data[start - 1] == 0x99)
        part_start = skip_backward(rules, data, joiner, first, ALPHANUMERIC)
        if part_start == joiner or not (is_apostrophe or data[joiner] == _DOT):
            break
        start = part_start
    first_flags = get_flags(rules, data, start, end)
    return Word(start, end, first_flags, get_word_flags(rules, data, start, end))
