"""Unicode properties as a lookup table for kernels."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.kernels.arrays import TEXT, to_numpy
from lexweave.kernels.jit import helper, kernel

_PAGE_SIZE = 256
_MAX_CODE_POINT = 0x10FFFF
_PAGE_COUNT = (_MAX_CODE_POINT + 1) // _PAGE_SIZE


class CharacterTable:
    """A uint16 value for each code point, computed one page at a time when a text first needs it.

    Classifying all of Unicode would add about a second to the start of each process. Threads
    need no lock: they write equal values, and mark a page only after writing it.

    Parameters
    ----------
    classify
        Maps large strings (n,), each of one character, to integers (n,).
    """

    def __init__(self, classify: Callable[[pa.Array], np.ndarray]) -> None:
        self._classify = classify
        self._values = np.zeros(_MAX_CODE_POINT + 1, np.uint16)
        self._is_page_loaded = np.zeros(_PAGE_COUNT, bool)
        self._load_pages(np.zeros(1, np.int64))

    def get_values(self, data: np.ndarray) -> np.ndarray:
        """Return the table, which is valid for the characters of the read-only UTF-8 `data`."""
        is_page_missing = np.zeros(_PAGE_COUNT, bool)
        if _find_missing_pages(data, self._is_page_loaded, is_page_missing):
            self._load_pages(np.flatnonzero(is_page_missing))
        return self._values

    def _load_pages(self, pages: np.ndarray) -> None:
        code_points = (pages[:, None] * _PAGE_SIZE + np.arange(_PAGE_SIZE)).ravel()
        is_surrogate = (code_points >= 0xD800) & (code_points < 0xE000)
        code_points = code_points[~is_surrogate]
        characters = pa.array(map(chr, code_points.tolist()), TEXT)
        self._values[code_points] = self._classify(characters)
        self._is_page_loaded[pages] = True


def match_character_classes(characters: pa.Array, patterns_by_flag: dict[int, str]) -> np.ndarray:
    """Return for each of `characters` the union of the flags whose RE2 pattern it matches."""
    flags = np.zeros(len(characters), np.uint16)
    for flag, pattern in patterns_by_flag.items():
        flags[to_numpy(pc.match_substring_regex(characters, pattern))] |= flag
    return flags


@helper
def decode_character(data: np.ndarray, position: int) -> tuple[int, int]:
    """Return the code point that starts at `position` of UTF-8 `data`, and the next position."""
    code_point: Any = np.int64(data[np.uint64(position)])
    if code_point < 0x80:
        return code_point, position + 1
    length = 2 + (code_point >= 0xE0) + (code_point >= 0xF0)
    end = min(position + length, len(data))
    code_point &= 0x7F >> length
    position += 1
    while position < end:
        code_point = code_point << 6 | data[np.uint64(position)] & 63
        position += 1
    return min(code_point, _MAX_CODE_POINT), end


@helper
def find_character_start(data: np.ndarray, end: int) -> int:
    """Return the start of the character of UTF-8 `data` that ends at `end`."""
    start = end - 1
    while start > 0 and data[np.uint64(start)] & 0xC0 == 0x80:
        start -= 1
    return start


@kernel
def _find_missing_pages(
    data: np.ndarray, is_page_loaded: np.ndarray, is_page_missing: np.ndarray
) -> bool:
    """Set bool `is_page_missing` (page_count,) for `data`. Return whether any page is missing."""
    has_missing_page = False
    for position in range(len(data)):
        if data[position] >= 0xC0:
            page = decode_character(data, position)[0] // _PAGE_SIZE
            if not is_page_loaded[page]:
                is_page_missing[page] = has_missing_page = True
    return has_missing_page
