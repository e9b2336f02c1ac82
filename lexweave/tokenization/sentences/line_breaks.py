"""Find the hard line breaks: those that end a paragraph, heading or list item.

A break after a full line (see `wrapping`) is usually soft. The three stages are separate kernels,
so that a text with no block of several lines needs neither to run nor to compile the last two.
"""

from typing import Any

import numpy as np

from lexweave.kernels.jit import helper, kernel
from lexweave.tokenization.sentences.line_features import measure_lines
from lexweave.tokenization.sentences.lines import (
    ENDS_COLON,
    ENDS_COMMA,
    ENDS_FUNCTION_WORD,
    ENDS_HYPHEN,
    ENDS_SENTENCE,
    IS_CAPITALS,
    IS_MARKUP,
    IS_TITLE_CASE,
    MAX_WRAP_WIDTH,
    STARTS_BLOCK,
    STARTS_BULLET,
    STARTS_CLAUSE,
    STARTS_ITEM,
    STARTS_LOWER,
    STARTS_SENTENCE,
    split_lines,
)
from lexweave.tokenization.sentences.rules import build_sentence_rules
from lexweave.tokenization.sentences.wrapping import (
    MIN_INFERRED_WIDTH,
    Wrapping,
    compute_needed_width,
    estimate_wrapping,
    is_continuation,
    is_overlong,
)


def find_hard_breaks(text_offsets: np.ndarray, data: np.ndarray, language: str) -> np.ndarray:
    """Return the sorted int64 offsets of the hard line breaks in the UTF-8 `data`.

    `text_offsets` is int64 (text_count + 1,). Of several breaks with only blank lines between
    them, the first is listed.
    """
    rules = build_sentence_rules(language)
    lines = split_lines(rules, text_offsets, data)
    if lines is None:
        return np.empty(0, np.int64)
    if len(lines.multiline_texts):
        measure_lines(rules, data, *lines)
        _clear_soft_breaks(*lines, np.empty(MAX_WRAP_WIDTH + 1, np.int64))
    return lines.records["end"][lines.records["has_hard_break"]]


@helper
def _is_soft_break(lines: np.ndarray, index: int, paragraph: int, wrapping: Wrapping) -> bool:
    """Classify the break after lines[index], in the paragraph that starts at lines[paragraph]."""
    line, following, width = lines[index], lines[index + 1], wrapping.width
    flags, next_flags = line["flags"], following["flags"]
    if flags & ENDS_HYPHEN and next_flags & STARTS_LOWER:
        return True
    if (flags | next_flags) & IS_MARKUP or next_flags & STARTS_BULLET:
        return False
    is_in_item = lines[paragraph]["flags"] & STARTS_ITEM != 0
    is_indented = following["indent"] > line["indent"]
    # In a news story, the first line under the headline is short where the dateline was.
    is_lead = index == 1 and lines[0]["indent"] < line["indent"] == following["indent"]
    is_lead &= not flags & (IS_CAPITALS | STARTS_ITEM) and not next_flags & STARTS_ITEM
    if next_flags & STARTS_LOWER and is_in_item and is_indented:
        return True
    if next_flags & STARTS_LOWER and is_lead and lines[0]["flags"] & IS_CAPITALS:
        return True
    has_first_line_indent = line["indent"] > following["indent"]
    is_long = line["length"] >= MIN_INFERRED_WIDTH
    if has_first_line_indent and is_long and is_continuation(line, following):
        return True
    if not width or is_overlong(line, width):
        return False

    needed_width = compute_needed_width(line, following)
    is_full = needed_width > width
    is_continued = next_flags & STARTS_SENTENCE == 0
    is_ragged = not wrapping.is_exact and is_continued
    is_nearly_full = is_full or (is_ragged and 5 * needed_width > 4 * width)
    if next_flags & STARTS_ITEM:
        # Wrapping may also put a dash or a number at the start of a line.
        return is_full and not is_in_item and not flags & (ENDS_SENTENCE | ENDS_COLON)
    if is_lead and 3 * needed_width > width:
        return True
    if flags & (ENDS_SENTENCE | ENDS_COLON):
        is_headline = index == paragraph and flags & IS_CAPITALS and not next_flags & IS_CAPITALS
        starts_paragraph = following["indent"] > max(wrapping.indent, line["indent"])
        if (is_headline and is_indented) or (starts_paragraph and not is_in_item):
            return False
        return is_nearly_full or (next_flags & STARTS_LOWER != 0 and 2 * needed_width > width)
    if flags & ENDS_FUNCTION_WORD and is_continued:
        return True
    if next_flags & STARTS_LOWER:
        if flags & IS_CAPITALS and index == paragraph:
            return is_nearly_full and not is_indented
        is_indented_body = index > paragraph and line["indent"] == following["indent"] > 0
        if is_indented_body or flags & ENDS_COMMA or width < MIN_INFERRED_WIDTH:
            return True
        return needed_width >= (2 * width // 3 if wrapping.is_exact else width // 3)

    # The following line starts with a capital, a digit or a letter that has no case.
    if next_flags & STARTS_CLAUSE and not flags & (ENDS_FUNCTION_WORD | ENDS_COMMA):
        return False
    starts_paragraph = following["indent"] > wrapping.indent and line["indent"] >= wrapping.indent
    if starts_paragraph and not is_in_item and (wrapping.continuation_count or not is_full):
        return False
    if index == paragraph and not flags & ENDS_COMMA:
        if flags & IS_CAPITALS:
            return is_nearly_full and next_flags & IS_CAPITALS != 0
        if flags & IS_TITLE_CASE and (is_indented or not is_continued):
            return False
        if is_indented and not is_continued:
            return False
    if is_nearly_full:
        return True
    is_inside = index > paragraph or line["terminator_count"] > 0 or flags & ENDS_COMMA != 0
    return is_ragged and is_inside and 2 * needed_width > width


@helper
def _is_wrapped_headline(line: Any, following: Any) -> bool:
    """Return whether a block of these two lines is one headline in capitals."""
    is_capitals = line["flags"] & following["flags"] & IS_CAPITALS != 0
    is_open = not line["flags"] & ENDS_SENTENCE and not following["flags"] & STARTS_ITEM
    is_long = compute_needed_width(line, following) > MIN_INFERRED_WIDTH
    return is_capitals and is_open and is_long and following["length"] < line["length"] <= 80


@kernel
def _clear_soft_breaks(
    records: np.ndarray, offsets: np.ndarray, texts: np.ndarray, histogram: np.ndarray
) -> None:
    """Clear `has_hard_break` where a break is soft. The first three arguments are those of `Lines`.

    `histogram` is int64 (MAX_WRAP_WIDTH + 1,) scratch space.
    """
    for text in texts:
        lines = records[offsets[text] : offsets[text + 1]]
        block_start: Any = np.int64(0)
        text_wrapping = estimate_wrapping(lines, block_start, len(lines), histogram)
        while block_start < len(lines):
            block_stop = block_start + 1
            while block_stop < len(lines) and not lines[block_stop]["flags"] & STARTS_BLOCK:
                block_stop += 1
            wrapping = text_wrapping
            if 1 < block_stop - block_start < len(lines):
                # A quoted message or a block quotation may have a different width.
                block_wrapping = estimate_wrapping(lines, block_start, block_stop, histogram)
                is_reliable = block_wrapping.continuation_count >= 3 or not wrapping.width
                if block_wrapping.width and is_reliable:
                    wrapping = block_wrapping
            paragraph = block_start
            is_pair = block_stop == block_start + 2
            is_headline = is_pair and _is_wrapped_headline(
                lines[block_start], lines[block_start + 1]
            )
            for index in range(block_start, block_stop - 1):
                if is_headline or _is_soft_break(lines, index, paragraph, wrapping):
                    lines[index]["has_hard_break"] = False
                else:
                    paragraph = index + 1
            block_start = block_stop
