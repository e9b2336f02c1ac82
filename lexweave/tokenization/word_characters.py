"""The character classes of `tokenize_words`."""

import functools
from typing import Any

import numpy as np

from lexweave.kernels.jit import helper
from lexweave.tokenization.character_table import (
    CharacterTable,
    decode_character,
    match_character_classes,
)
from lexweave.tokenization.normalization import APOSTROPHES, FORMAT_CHARACTERS, HYPHENS
from lexweave.tokenization.scripts import UNSPACED

#: `LETTER` excludes the letters of `UNSPACED_SCRIPT`. `WORD_PART` is what a plain word consists of.
UNSPACED_SCRIPT, LETTER, MARK, WORD_PART, INVISIBLE, APOSTROPHE = (1 << bit for bit in range(6))
SPACE, HYPHEN, TERMINATOR, UNSPACED_TERMINATOR = (1 << bit for bit in range(6, 10))
ASCII_LETTER, ASCII_DIGIT, UNDERSCORE, ASCII_SPACE = (1 << bit for bit in range(10, 14))
ASCII_ALPHANUMERIC = ASCII_LETTER | ASCII_DIGIT
ASCII_WORD = ASCII_ALPHANUMERIC | UNDERSCORE

_JOINING = r"[\pM\pN_\x{ad}\x{200c}\x{200d}]"
_PATTERNS_V1 = {
    UNSPACED_SCRIPT: f"[{UNSPACED}]",
    LETTER: rf"[^\P{{L}}{UNSPACED}]",
    MARK: r"\pM",
    WORD_PART: rf"[^\P{{L}}{UNSPACED}]|{_JOINING}",
    APOSTROPHE: "['’]",
    SPACE: r"[\s\pZ]",
    HYPHEN: "[-‐‑]",
    TERMINATOR: "[.!?:…]",
    UNSPACED_TERMINATOR: "[。！？]",
    ASCII_LETTER: "[a-zA-Z]",
    ASCII_DIGIT: "[0-9]",
    UNDERSCORE: "_",
    ASCII_SPACE: r"\s",
}
_PATTERNS_V2 = _PATTERNS_V1 | {
    # U+02BB and U+02BC are apostrophes that Unicode classes as letters.
    WORD_PART: rf"[^\P{{L}}{UNSPACED}\x{{2bb}}\x{{2bc}}]|{_JOINING}",
    INVISIBLE: rf"[{FORMAT_CHARACTERS}\x{{200b}}]",
    APOSTROPHE: f"['{APOSTROPHES}]",
    HYPHEN: f"[-{HYPHENS}]",
}


@functools.cache
def build_character_table(version: int) -> CharacterTable:
    """Return the table of the flags above, for tokenization `version`."""
    patterns = _PATTERNS_V1 if version == 1 else _PATTERNS_V2
    return CharacterTable(functools.partial(match_character_classes, patterns_by_flag=patterns))


@helper
def read_flags(table: np.ndarray, data: np.ndarray, position: int) -> tuple[Any, int]:
    """Return the flags of the character at `position` of UTF-8 `data`, and the next position."""
    code_point, next_position = decode_character(data, position)
    return np.int64(table[np.uint64(code_point)]), next_position


@helper
def get_ascii(data: np.ndarray, position: int, stop: int) -> Any:
    """Return the byte at `position`, or 0 if it is not ASCII or not before `stop`."""
    byte = np.int64(data[np.uint64(position)]) if position < stop else 0
    return byte if byte < 0x80 else 0


@helper
def skip_ascii(table: np.ndarray, data: np.ndarray, position: int, stop: int, mask: int) -> int:
    """Return the end of the run of ASCII characters from `position` that have a flag of `mask`."""
    while table[np.uint64(get_ascii(data, position, stop))] & mask:
        position += 1
    return position
