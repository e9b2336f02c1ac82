r"""The rule set of deduplication: lower-cased `\w+`, hashed without building the strings.

A character of a script without spaces is a word of its own. A dictionary would segment the text
around an edit differently, and takes many times as long.
"""

from typing import Any

import numpy as np
import pyarrow as pa

from lexweave.io.results import TOKENIZATION_VERSION
from lexweave.kernels.arrays import get_string_buffers
from lexweave.kernels.jit import helper, kernel
from lexweave.kernels.random import mix_bits
from lexweave.tokenization.byte_ranges import intern_byte_ranges
from lexweave.tokenization.normalization import fold_spelling
from lexweave.tokenization.token_batch import get_text_bytes
from lexweave.tokenization.word_characters import (
    ASCII_WORD,
    UNSPACED_SCRIPT,
    WORD_PART,
    build_character_table,
    read_flags,
)

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
#: Setting this bit lower-cases an ASCII letter, and merges no two other word characters.
_LOWER_CASE_BIT = 32


def hash_words(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return int64 offsets (text_count + 1,), and the uint64 hashes (word_count,) of the words.

    Words that `fold_spelling` merges have one hash.
    """
    text_offsets, data = get_text_bytes(texts)
    table = build_character_table(TOKENIZATION_VERSION).get_values(data)
    offsets = np.zeros(len(text_offsets), np.int64)
    # Only the pages that the kernel writes take memory.
    hashes = np.empty(len(data), np.uint64)
    non_ascii_words = np.empty((3, len(data) // 2), np.int64)
    non_ascii_count = _scan_words(table, data, text_offsets, offsets, hashes, non_ascii_words)
    if non_ascii_count:
        word_indices, starts, ends = non_ascii_words[:, :non_ascii_count]
        spellings, spelling_ids = intern_byte_ranges(data, starts, ends)
        form_hashes = np.empty(len(spellings), np.uint64)
        _hash_forms(*get_string_buffers(fold_spelling(spellings)), form_hashes)
        hashes[word_indices] = form_hashes[spelling_ids]
    return offsets, hashes[: offsets[-1]]


@helper
def _add_byte(state: np.uint64, byte: Any) -> np.uint64:
    return (state ^ np.uint64(byte)) * _MULTIPLIER


@kernel
def _scan_words(
    table: np.ndarray,
    data: np.ndarray,
    text_offsets: np.ndarray,
    offsets: np.ndarray,
    hashes: np.ndarray,
    non_ascii_words: np.ndarray,
) -> int:
    """Fill `offsets` and `hashes`, except for the words that need Unicode's case folding.

    The rows of int64 `non_ascii_words` (3, n) get the indices, starts and ends of those words.
    Return their number.
    """
    word_count = non_ascii_count = 0
    for text in range(len(text_offsets) - 1):
        start, stop = text_offsets[text], text_offsets[text + 1]
        while start < stop:
            flags, end = read_flags(table, data, start)
            state = np.uint64(1)
            if flags & UNSPACED_SCRIPT:
                for position in range(start, end):
                    state = _add_byte(state, data[position])
            elif flags & WORD_PART:
                end, is_ascii = start, True
                while end < stop:
                    flags, next_position = read_flags(table, data, end)
                    if flags & ASCII_WORD:
                        state = _add_byte(state, data[np.uint64(end)] | _LOWER_CASE_BIT)
                    elif flags & WORD_PART:
                        is_ascii = False
                    else:
                        break
                    end = next_position
                if not is_ascii:
                    non_ascii_words[0, non_ascii_count] = word_count
                    non_ascii_words[1, non_ascii_count] = start
                    non_ascii_words[2, non_ascii_count] = end
                    non_ascii_count += 1
            else:
                start = end
                continue
            hashes[word_count] = mix_bits(state)
            word_count += 1
            start = end
        offsets[text + 1] = word_count
    return non_ascii_count


@kernel
def _hash_forms(offsets: np.ndarray, data: np.ndarray, hashes: np.ndarray) -> None:
    """Fill uint64 `hashes` (form_count,) for folded strings, as `_scan_words` does for ASCII."""
    for form in range(len(hashes)):
        state = np.uint64(1)
        for position in range(offsets[form], offsets[form + 1]):
            byte = data[position]
            state = _add_byte(state, byte | _LOWER_CASE_BIT if byte < 0x80 else byte)
        hashes[form] = mix_bits(state)
