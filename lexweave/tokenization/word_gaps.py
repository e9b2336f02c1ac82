"""Classify the gaps between the words of `tokenize_words`, and join words across some of them."""

from typing import NamedTuple

import numpy as np

from lexweave.kernels.jit import helper, kernel
from lexweave.tokenization.character_table import find_character_start
from lexweave.tokenization.token_batch import (
    GAP_HYPHEN,
    GAP_NONE,
    GAP_PUNCTUATION,
    GAP_SENTENCE,
    GAP_SPACE,
    SourceSpans,
)
from lexweave.tokenization.word_characters import (
    APOSTROPHE,
    ASCII_LETTER,
    ASCII_SPACE,
    HYPHEN,
    INVISIBLE,
    LETTER,
    MARK,
    SPACE,
    TERMINATOR,
    UNSPACED_SCRIPT,
    UNSPACED_TERMINATOR,
    get_ascii,
    read_flags,
)

_TAB, _LINE_FEED, _CARRIAGE_RETURN, _SPACE, _DOT, _CAPITAL_O = b"\t\n\r .O"
_BYTES_BEFORE_LEADING_DOT = tuple(b"(,/[")
_LOWER_CASE_BIT = 32


class GapRules(NamedTuple):
    version: int
    #: Whether an apostrophe between letters separates two words, other than in `O'Neil`.
    splits_at_apostrophe: bool
    #: Whether such an apostrophe is a `GAP_NONE`, as after an elided word.
    has_elision: bool


class ClassifiedWords(NamedTuple):
    #: int64 (text_count + 1,): the index of each text's first word.
    offsets: np.ndarray
    spans: SourceSpans
    #: uint8 (word_count,)
    gap_types: np.ndarray
    #: bool (word_count,): whether the gap before the word is a hyphen at the end of a line.
    follows_wrapped_hyphen: np.ndarray


def classify_gaps(
    table: np.ndarray,
    spans: SourceSpans,
    rules: GapRules,
    hyphenation_ends: np.ndarray,
    hard_breaks: np.ndarray,
) -> ClassifiedWords:
    """Apply the rules that need context on both sides of a gap.

    Parameters
    ----------
    table : uint16, from `build_character_table`
    spans
        The words of `find_word_spans`. Their `starts` and `ends` are overwritten.
    hyphenation_ends : sorted int64
        The byte offsets at which a word continues after a hyphen and a line break.
    hard_breaks : sorted int64
        The byte offsets of the line breaks that end a sentence.
    """
    offsets = np.empty(len(spans.text_offsets), np.int64)
    gap_types = np.empty(len(spans.starts), np.uint8)
    is_wrapped = np.empty(len(spans.starts), bool)
    _classify_gaps(
        table, *spans, *rules, hyphenation_ends, hard_breaks, offsets, gap_types, is_wrapped
    )
    count = offsets[-1]
    spans = SourceSpans(spans.data, spans.text_offsets, spans.starts[:count], spans.ends[:count])
    return ClassifiedWords(offsets, spans, gap_types[:count], is_wrapped[:count])


@helper
def _get_previous_flags(table: np.ndarray, data: np.ndarray, end: int) -> int:
    """Return the flags of the character that ends at `end`."""
    return read_flags(table, data, find_character_start(data, end))[0]


@helper
def _classify_gap(table: np.ndarray, data: np.ndarray, start: int, end: int) -> tuple[int, int]:
    """Return the type of the gap data[start:end], and its flags if it is one character, else 0."""
    if start == end:
        return GAP_NONE, 0
    position, character_count, flags = start, 0, 0
    is_blank, has_terminator, is_line_start = True, False, False
    while position < end:
        is_line_feed = data[position] == _LINE_FEED
        flags, position = read_flags(table, data, position)
        is_space = flags & ASCII_SPACE != 0
        is_blank_line = is_line_start & is_line_feed
        if flags & UNSPACED_TERMINATOR or (has_terminator & is_space) | is_blank_line:
            return GAP_SENTENCE, 0
        is_blank &= flags & (SPACE | INVISIBLE) != 0
        has_terminator |= flags & TERMINATOR != 0
        is_line_start = is_line_feed | (is_line_start & is_space)
        character_count += 1
    if character_count > 1:
        flags = 0
    return GAP_HYPHEN if flags & HYPHEN else GAP_SPACE if is_blank else GAP_PUNCTUATION, flags


@helper
def _is_wrapped_hyphen(table: np.ndarray, data: np.ndarray, start: int, end: int) -> bool:
    r"""Return whether the gap data[start:end] is a hyphen followed by `[ \t\r]*\n[ \t]*`."""
    if end - start < 2:
        return False
    flags, hyphen_end = read_flags(table, data, start)
    if not flags & HYPHEN:
        return False
    has_line_feed = False
    for position in range(hyphen_end, end):
        byte = data[position]
        is_line_end = (byte == _LINE_FEED) | (byte == _CARRIAGE_RETURN)
        if not ((byte == _SPACE) | (byte == _TAB) or (is_line_end and not has_line_feed)):
            return False
        has_line_feed |= byte == _LINE_FEED
    return has_line_feed


@helper
def _has_leading_dot(
    table: np.ndarray, data: np.ndarray, gap_start: int, start: int, end: int, is_first: bool
) -> bool:
    """Return whether the word data[start:end] includes the dot before it, as `.NET` does."""
    if start == gap_start or data[start - 1] != _DOT:
        return False
    first, second = get_ascii(data, start, end), get_ascii(data, start + 1, end)
    if not table[first] & table[second] & ASCII_LETTER or (first ^ second) & _LOWER_CASE_BIT:
        return False
    is_whole_gap = start - 1 == gap_start
    if is_whole_gap and is_first:
        return True
    previous_flags = _get_previous_flags(table, data, start - 1)
    if is_whole_gap:
        return previous_flags & UNSPACED_SCRIPT != 0
    return previous_flags & SPACE != 0 or data[start - 2] in _BYTES_BEFORE_LEADING_DOT


@helper
def _skip_offsets_below(offsets: np.ndarray, index: int, limit: int) -> int:
    """Return the first index from `index` at which the sorted `offsets` reach `limit`."""
    while index < len(offsets) and offsets[index] < limit:
        index += 1
    return index


@kernel
def _classify_gaps(
    table: np.ndarray,
    data: np.ndarray,
    text_offsets: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    version: int,
    splits_at_apostrophe: bool,
    has_elision: bool,
    hyphenation_ends: np.ndarray,
    hard_breaks: np.ndarray,
    offsets: np.ndarray,
    gap_types: np.ndarray,
    is_wrapped: np.ndarray,
) -> None:
    """Compact `starts` and `ends` in place, and write the other fields of `ClassifiedWords`."""
    index = word_count = hyphenation_index = break_index = offsets[0] = 0
    for text in range(len(text_offsets) - 1):
        previous_start = previous_end = text_offsets[text]
        while index < len(starts) and starts[index] < text_offsets[text + 1]:
            start, end, gap_start = starts[index], ends[index], previous_end
            follows_capital_o = (
                gap_start - previous_start == 1 and data[gap_start - 1] == _CAPITAL_O
            )
            previous_start, previous_end = start, end
            index += 1
            is_first = word_count == offsets[text]
            gap_type, is_wrapped_hyphen = GAP_SPACE, False
            if start - gap_start != 1 or data[np.uint64(gap_start)] != _SPACE:
                if version > 1 and _has_leading_dot(table, data, gap_start, start, end, is_first):
                    start -= 1
                gap_type, gap_flags = _classify_gap(table, data, gap_start, start)
                if version > 1:
                    hyphenation_index = _skip_offsets_below(
                        hyphenation_ends, hyphenation_index, gap_start + 1
                    )
                    is_continuation = (
                        hyphenation_index < len(hyphenation_ends)
                        and hyphenation_ends[hyphenation_index] <= start
                    )
                    if gap_flags & APOSTROPHE and not is_first:
                        follows_letter = _get_previous_flags(table, data, gap_start) & (
                            LETTER | MARK
                        )
                        if follows_capital_o if splits_at_apostrophe else follows_letter != 0:
                            is_continuation |= read_flags(table, data, start)[0] & LETTER != 0
                        if has_elision:
                            gap_type = GAP_NONE
                    if is_continuation and not is_first:
                        ends[word_count - 1] = end
                        continue
                    is_wrapped_hyphen = _is_wrapped_hyphen(table, data, gap_start, start)
                    if is_wrapped_hyphen:
                        gap_type = GAP_HYPHEN
                    break_index = _skip_offsets_below(hard_breaks, break_index, gap_start)
                    if break_index < len(hard_breaks) and hard_breaks[break_index] < start:
                        gap_type, is_wrapped_hyphen = GAP_SENTENCE, False
            starts[word_count], ends[word_count] = start, end
            gap_types[word_count] = GAP_SENTENCE if is_first else gap_type
            is_wrapped[word_count] = is_wrapped_hyphen
            word_count += 1
        offsets[text + 1] = word_count
