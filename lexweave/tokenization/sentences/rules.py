"""The character and word tables that the line-break and sentence kernels read.

Throughout this package `data` is uint8 (byte_count,), with valid UTF-8, and a position is a byte
offset in it. `first` and `stop` bound the text that a function may read.
"""

import functools
from typing import Any

import numpy as np
import numpy.strings  # NumPy would import it on first use, during a component's call.
import pyarrow as pa

from lexweave.job.languages import get_base_language
from lexweave.kernels.arrays import TEXT, get_string_buffers
from lexweave.kernels.jit import helper, kernel
from lexweave.lang import load_language
from lexweave.lang.language_data import SentenceWords
from lexweave.lang.shared import SHARED_SENTENCE_WORDS, THAI_CONNECTIVES, THAI_TITLES

# Character flags.
SPACE, LINE_BREAK, UPPER, LOWER, LETTER, DIGIT = (1 << bit for bit in range(6))
TERMINATOR, UNSPACED_TERMINATOR, CLOSER, OPENER = (1 << bit for bit in range(6, 10))
SUPERSCRIPT, BULLET, IDEOGRAPHIC, THAI, HANGUL, COMMA = (1 << bit for bit in range(10, 16))
ALPHANUMERIC = LETTER | DIGIT

# Word flags, in the order of the fields of `SentenceWords`, and then those for Thai.
PREFIX, ABBREVIATION, SUFFIX, NUMBER_PREFIX, STARTER = (1 << bit for bit in range(5))
FUNCTION_WORD, SPEECH_VERB, EXCLAIMED_NAME, CONNECTIVE, TITLE = (1 << bit for bit in range(5, 10))

#: Longer words are in no list, so no rule reads further than this from a punctuation mark.
MAX_WORD_BYTES = 48

_CHARACTERS_BY_FLAG = {
    SPACE: "".join(map(chr, range(33))),
    LINE_BREAK: "\n\r\v\f\x85\u2028\u2029",
    TERMINATOR: ".!?…‼‽⁇⁈⁉\u037e",
    TERMINATOR | UNSPACED_TERMINATOR: "。．！？｡︒﹒﹖﹗।॥؟۔։።፧။។៕།༎᠃᙮᱾꓿꯫",
    CLOSER: ")]}」』）】》〉〕］｣",
    OPENER: "([{„‚¿¡「『（【《〈〔［｢`",
    # Which of these open and which close depends on the language.
    CLOSER | OPENER: "\"'‘’“”«»‹›*_\u200b\u200e\u200f\ufeff",
    BULLET: "•◦‣⁃▪▫■□●○◆◇►▶➢✓✔・",
    COMMA: ",;，、；،؛",
}
_RANGES_BY_FLAG = {
    # Combining marks, and the vowel signs of Indic scripts.
    LETTER: ((0x300, 0x36F), (0x64B, 0x65F), (0x900, 0x963), (0x981, 0xDF3)),
    LETTER | THAI: ((0xE01, 0xE3A), (0xE40, 0xE4E), (0xE81, 0xECD)),
    IDEOGRAPHIC: ((0x3041, 0x30FF), (0x3400, 0x9FFF), (0xF900, 0xFAFF)),
    HANGUL: ((0xAC00, 0xD7A3),),
}


_WORD_SLOT_COUNT = 1 << 13
_RULES_RECORD = np.dtype(
    [
        # The flags of each code point of the basic plane.
        ("character_flags", np.uint16, 1 << 16),
        # A hash table with linear probing. An empty slot has the flags 0.
        ("word_hashes", np.uint64, _WORD_SLOT_COUNT),
        ("word_flags", np.uint16, _WORD_SLOT_COUNT),
        ("has_dotted_ordinals", np.bool_),
        ("has_capitalized_nouns", np.bool_),
    ],
    align=True,
)
#: A `_RULES_RECORD`. Numba passes a record as one pointer, whereas a tuple of arrays has dozens of
#: fields and reference counts, which slow down both compilation and every call.
type SentenceRules = Any


@functools.lru_cache(maxsize=256)
def build_sentence_rules(language: str) -> SentenceRules:
    """Return the tables for the code `language`."""
    language_data = load_language(get_base_language(language))
    rules = np.zeros(1, _RULES_RECORD)[0]
    rules["character_flags"] = _build_character_flags()
    for character in language_data.extra_terminators:
        rules["character_flags"][ord(character)] = TERMINATOR
    rules["has_dotted_ordinals"] = language_data.has_dotted_ordinals
    rules["has_capitalized_nouns"] = language_data.has_capitalized_nouns

    flags_by_word = _collect_word_flags(language_data.sentence_words)
    if 2 * len(flags_by_word) > _WORD_SLOT_COUNT:
        raise ValueError(f"the sentence words of {language!r} overflow {_WORD_SLOT_COUNT} slots")
    text_offsets, data = get_string_buffers(pa.array(flags_by_word.keys(), TEXT))
    _insert_words(rules, text_offsets, data, np.array(list(flags_by_word.values()), np.uint16))
    return rules


@functools.cache
def _build_character_flags() -> np.ndarray:
    characters = np.arange(1 << 16, dtype=np.uint32).view("U1")
    flags = np.zeros(len(characters), np.uint16)
    flags[np.strings.isspace(characters)] |= SPACE
    flags[np.strings.isalpha(characters)] |= LETTER
    flags[np.strings.isupper(characters)] |= UPPER
    flags[np.strings.islower(characters)] |= LOWER
    flags[np.strings.isdecimal(characters)] |= DIGIT
    # Georgian letters are lower case to Unicode, but sentences start without a capital.
    flags[0x10D0:0x1100] &= ~np.uint16(LOWER)
    flags[list(map(ord, "⁰¹²³⁴⁵⁶⁷⁸⁹†‡"))] = SUPERSCRIPT
    for flag, members in _CHARACTERS_BY_FLAG.items():
        flags[list(map(ord, members))] |= flag
    for flag, ranges in _RANGES_BY_FLAG.items():
        for first, last in ranges:
            flags[first : last + 1] |= flag
    return flags


def _collect_word_flags(language_words: SentenceWords) -> dict[str, int]:
    flags_by_word = dict.fromkeys(THAI_CONNECTIVES.split(), CONNECTIVE)
    flags_by_word |= dict.fromkeys(THAI_TITLES.split(), TITLE)
    for word_lists in (SHARED_SENTENCE_WORDS, language_words):
        for bit, words in enumerate(word_lists):
            flag = 1 << bit
            for word in words.split():
                spellings = [word]
                # A single capital is an initial, and "US" or "IT" starts no sentence.
                if len(word) > 1 and flag not in (FUNCTION_WORD, STARTER):
                    spellings += [word[0].upper() + word[1:], word.upper()]
                for spelling in spellings:
                    flags_by_word[spelling] = flags_by_word.get(spelling, 0) | flag
    return flags_by_word


@helper
def read_character(rules: SentenceRules, data: np.ndarray, position: int) -> tuple[Any, int]:
    """Return the flags of the character that starts at `position`, and the position after it."""
    byte: Any = np.int64(data[np.uint64(position)])
    if byte < 0x80:
        code_point, length = byte, 1
    elif byte < 0xE0:
        code_point, length = (byte & 31) << 6 | data[np.uint64(position + 1)] & 63, 2
    elif byte < 0xF0:
        second, third = data[np.uint64(position + 1)], data[np.uint64(position + 2)]
        code_point, length = (byte & 15) << 12 | (second & 63) << 6 | third & 63, 3
    else:
        # Outside the basic plane, a character has the flags of U+FFFF: none.
        code_point, length = 0xFFFF, 4
    return np.int64(rules.character_flags[np.uint64(code_point)]), position + length


@helper
def read_previous_character(
    rules: SentenceRules, data: np.ndarray, position: int
) -> tuple[Any, int]:
    """Return the flags of the character that ends at `position`, and its start."""
    position -= 1
    while data[np.uint64(position)] & 0xC0 == 0x80:
        position -= 1
    return read_character(rules, data, position)[0], position


@helper
def skip_forward(
    rules: SentenceRules, data: np.ndarray, position: int, stop: int, mask: int
) -> int:
    """Return the first position before `stop` whose character has no flag of `mask`, or `stop`."""
    while position < stop:
        flags, next_position = read_character(rules, data, position)
        if not flags & mask:
            break
        position = next_position
    return position


@helper
def skip_backward(
    rules: SentenceRules, data: np.ndarray, position: int, first: int, mask: int
) -> int:
    """Return the start of the run of characters with a flag of `mask` that ends at `position`."""
    while position > first:
        flags, previous_position = read_previous_character(rules, data, position)
        if not flags & mask:
            break
        position = previous_position
    return position


@helper
def get_flags(rules: SentenceRules, data: np.ndarray, position: int, stop: int) -> int:
    """Return the flags of the character at `position`. At `stop` they are those of a space."""
    return read_character(rules, data, position)[0] if position < stop else SPACE


@helper
def _find_slot(rules: SentenceRules, data: np.ndarray, start: int, end: int) -> tuple[Any, Any]:
    """Return the slot of the word data[start:end], or an empty one, and the word's FNV-1a hash."""
    word_hash = np.uint64(0xCBF29CE484222325)
    for position in range(start, end):
        word_hash = (word_hash ^ np.uint64(data[np.uint64(position)])) * np.uint64(0x100000001B3)
    mask = _WORD_SLOT_COUNT - 1
    slot = np.int64(word_hash >> np.uint64(24)) & mask
    while rules.word_flags[np.uint64(slot)] and rules.word_hashes[np.uint64(slot)] != word_hash:
        slot = (slot + 1) & mask
    return slot, word_hash


@helper
def get_word_flags(rules: SentenceRules, data: np.ndarray, start: int, end: int) -> Any:
    """Return the flags of the word data[start:end], or 0 if it is in no list."""
    if end - start > MAX_WORD_BYTES:
        return 0
    return np.int64(rules.word_flags[_find_slot(rules, data, start, end)[0]])


@kernel
def _insert_words(
    rules: SentenceRules, text_offsets: np.ndarray, data: np.ndarray, flags: np.ndarray
) -> None:
    """Insert words, with int64 `text_offsets` (word_count + 1,) and uint16 `flags`."""
    for word in range(len(flags)):
        slot, word_hash = _find_slot(rules, data, text_offsets[word], text_offsets[word + 1])
        rules.word_hashes[slot] = word_hash
        rules.word_flags[slot] = flags[word]
