"""Estimate the width at which lines were wrapped.

A break inside a sentence, such as one before a lower-case word, is a *continuation*. The
continuations of a text give its width. A line is *full* if the next line's first word would not
have fitted on it. `lines` is an array of `LINE_RECORD`, and `line` and `following` are records.
"""

from typing import Any, NamedTuple

import numpy as np

from lexweave.kernels.jit import helper
from lexweave.tokenization.sentences.lines import (
    ENDS_COMMA,
    ENDS_FUNCTION_WORD,
    ENDS_SENTENCE,
    ENDS_WORD,
    HAS_COMMA,
    IS_CASELESS,
    IS_MARKUP,
    IS_UNSPACED,
    MAX_WRAP_WIDTH,
    STARTS_BLOCK,
    STARTS_ITEM,
    STARTS_LOWER,
    STARTS_SENTENCE,
)

#: Below this width, lines of similar length are no evidence of wrapping by themselves.
MIN_INFERRED_WIDTH = 50


class Wrapping(NamedTuple):
    #: In characters; 0 if the lines are not wrapped.
    width: int
    #: The indentation of continued lines.
    indent: int
    continuation_count: int
    #: Whether nearly all continued lines are full, as when a program wraps a fixed-width font.
    is_exact: bool


@helper
def compute_needed_width(line: Any, following: Any) -> int:
    """Return the length that `line` would have with the first word of `following`."""
    extra_indent = max(0, following["indent"] - line["indent"])
    return line["length"] + extra_indent + 1 + following["first_word_length"]


@helper
def is_continuation(line: Any, following: Any) -> bool:
    """Return whether the words beside the break show that it is inside a sentence."""
    if following["flags"] & (STARTS_BLOCK | STARTS_ITEM) or line["flags"] & IS_MARKUP:
        return False
    if not line["has_space"] or line["length"] > MAX_WRAP_WIDTH or line["flags"] & IS_UNSPACED:
        return False
    if line["flags"] & ENDS_FUNCTION_WORD and not following["flags"] & STARTS_SENTENCE:
        return True
    return line["flags"] & (ENDS_WORD | ENDS_COMMA) != 0 and following["flags"] & STARTS_LOWER != 0


@helper
def is_overlong(line: Any, width: int) -> bool:
    """Return whether `line` is too long for `width`. A long URL has nowhere to break."""
    is_breakable = line["has_space"] or line["flags"] & IS_UNSPACED != 0
    return is_breakable and line["length"] > min(width + width // 3 + 16, MAX_WRAP_WIDTH)


@helper
def estimate_wrapping(lines: np.ndarray, first: int, stop: int, histogram: np.ndarray) -> Wrapping:
    """Estimate how lines[first:stop] were wrapped. `histogram` is int64 scratch space."""
    wrapping = _measure_continuations(lines, first, stop, histogram)
    return wrapping if wrapping.width else _infer_wrapping(lines, first, stop)


@helper
def _infer_wrapping(lines: np.ndarray, first: int, stop: int) -> Wrapping:
    """Estimate the wrapping from line lengths alone, as a script without capitals needs."""
    width = terminator_count = flag_union = 0
    for index in range(first, stop):
        width = max(width, lines[index]["length"])
        terminator_count += lines[index]["terminator_count"]
        flag_union |= lines[index]["flags"]
    open_count = full_count = indent = 0
    has_evidence = False
    for index in range(first, stop - 1):
        line, following = lines[index], lines[index + 1]
        if following["flags"] & (STARTS_BLOCK | STARTS_ITEM) or line["flags"] & ENDS_SENTENCE:
            continue
        open_count += 1
        slack = width // 8 if line["flags"] & IS_CASELESS else 0
        if compute_needed_width(line, following) + slack <= width:
            continue
        full_count += 1
        indent = following["indent"]
        columns = width * (2 if line["flags"] & IS_UNSPACED else 1)
        has_evidence |= columns >= MIN_INFERRED_WIDTH and not following["flags"] & STARTS_SENTENCE
        has_evidence |= columns >= 20 and line["terminator_count"] > 0
        if line["flags"] & IS_CASELESS and columns >= 16:
            has_evidence |= full_count > 1 or line["flags"] & HAS_COMMA != 0
    is_wrapped = has_evidence and 2 * full_count >= open_count
    if 8 * terminator_count < open_count:
        # With no terminator, only a clause that fills its lines counts as wrapped.
        is_wrapped &= flag_union & HAS_COMMA != 0 and full_count + 1 >= stop - first
    is_wrapped &= width <= MAX_WRAP_WIDTH
    return Wrapping(width if is_wrapped else 0, indent, 0, False)


@helper
def _measure_continuations(
    lines: np.ndarray, first: int, stop: int, histogram: np.ndarray
) -> Wrapping:
    """Estimate the wrapping from the lengths of continued lines, counted in int64 `histogram`."""
    continuation_count, indent, has_clause = 0, MAX_WRAP_WIDTH, False
    for index in range(first, stop - 1):
        if is_continuation(lines[index], lines[index + 1]):
            if not continuation_count:
                histogram.fill(0)
            continuation_count += 1
            has_clause |= lines[index]["flags"] & (ENDS_FUNCTION_WORD | HAS_COMMA) != 0
            has_clause |= lines[index + 1]["flags"] & ENDS_COMMA != 0
            histogram[lines[index]["length"]] += 1
            indent = min(indent, lines[index + 1]["indent"])
    if not continuation_count:
        return Wrapping(0, 0, 0, False)

    # The upper quartile ignores a few overlong lines. The true width is a little above it.
    quartile, longer_count = MAX_WRAP_WIDTH, histogram[MAX_WRAP_WIDTH]
    while 4 * longer_count <= continuation_count:
        quartile -= 1
        longer_count += histogram[quartile]
    width = min(quartile + 8, MAX_WRAP_WIDTH)
    while not histogram[width]:
        width -= 1

    full_count = long_count = overlong_count = terminator_count = 0
    for index in range(first, stop):
        line = lines[index]
        terminator_count += line["terminator_count"]
        overlong_count += is_overlong(line, width)
        if index + 1 < stop and not lines[index + 1]["flags"] & STARTS_BLOCK:
            long_count += 5 * line["length"] >= 4 * width
            if is_continuation(line, lines[index + 1]):
                is_full = compute_needed_width(line, lines[index + 1]) > width
                full_count += is_full and line["length"] <= width
    is_regular = 10 * full_count >= 9 * continuation_count
    is_exact = is_regular and continuation_count >= 8
    is_wrapped = 2 * overlong_count <= continuation_count and 5 * continuation_count >= long_count
    if 8 * terminator_count < continuation_count:
        # Without punctuation, each line is a sentence unless the line lengths show otherwise.
        is_regular &= continuation_count >= 3 or has_clause
        is_wrapped &= is_regular and width >= MIN_INFERRED_WIDTH
    return Wrapping(width if is_wrapped else 0, indent, continuation_count, is_exact)
