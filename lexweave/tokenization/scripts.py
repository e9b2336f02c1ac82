"""Scripts that put no spaces between words. ICU's dictionaries segment them."""

import functools
from typing import Any

import numpy as np

from lexweave.tokenization.byte_ranges import join_byte_ranges

#: The body of a character class, valid in RE2 and in `regex`.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"


@functools.cache
def _compile_run_pattern() -> Any:
    import regex

    return regex.compile(f"([{UNSPACED}]+)")


def mark_words(text: str, mark: str) -> str:
    """Insert `mark` between the words of each run of `UNSPACED` characters in `text`."""
    if text.isascii():
        return text
    parts = _compile_run_pattern().split(text)
    if len(parts) > 1:
        from icu4py.breakers import WordBreaker

        marked = mark.join(WordBreaker("\n".join(parts[1::2]), "und"))
        parts[1::2] = marked.split(f"{mark}\n{mark}")
    return "".join(parts)


def find_word_boundaries(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return the int64 offsets in UTF-8 `data` of the boundaries that `mark_words` finds.

    Only the ranges with the int64 `starts` and `ends` (n,) are read. They must not contain NUL.
    """
    offsets, joined = join_byte_ranges(data, starts, ends, ord("\n"))
    marked = mark_words(joined.tobytes().decode(), "\0").encode()
    marks = np.flatnonzero(np.frombuffer(marked, np.uint8) == 0)
    boundaries = marks - np.arange(len(marks))
    range_indices = offsets.searchsorted(boundaries, "right") - 1
    return boundaries - offsets[range_indices] + starts[range_indices]
