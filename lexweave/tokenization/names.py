"""The rule set of name matching: a token boundary at every space and punctuation mark.

A name is therefore found in `Paris-based` and in `Ada_Byron`.
"""

import functools
import re
import unicodedata
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.io.results import TOKENIZATION_VERSION
from lexweave.kernels.arrays import TEXT
from lexweave.kernels.hashing import hash_keys, intern_keys
from lexweave.kernels.jit import helper, kernel
from lexweave.tokenization.byte_ranges import get_string_bytes, intern_byte_ranges
from lexweave.tokenization.character_table import CharacterTable, decode_character
from lexweave.tokenization.normalization import (
    APOSTROPHES,
    FORMAT_CHARACTERS,
    OPTIONAL_MARKS,
    ZERO_WIDTH_CHARACTERS,
    find_capitalized,
    fold_spelling,
)
from lexweave.tokenization.phrase_matcher import compute_sequence_keys
from lexweave.tokenization.token_batch import SourceSpans, TokenBatch, get_text_bytes

#: Character classes; tokenization version 1 has only the first three. A `_SINGLETON` is a token by
#: itself, and an `_EXTENDER` continues the token before it. A `_SYMBOL` is part of a name in `C++`,
#: `C#` and `.NET`, and elsewhere a token.
_SPACE, _WORD, _SINGLETON, _EXTENDER, _SYMBOL = range(5)
_PLUS, _HASH, _DOT, _PARENTHESIS = b"+#.("
#: Thai and Lao, Myanmar, and Khmer, which put no space around a name.
_UNSPACED_PATTERN = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]")
#: Hiragana, ideographs, and all characters outside the basic plane.
_SINGLETON_PATTERN = re.compile("[\u3040-\u309f\u3400-\u9fff\uf900-\ufaff\U00010000-\U0010ffff]")
_IGNORED_PATTERN = re.compile(f"[{FORMAT_CHARACTERS}{ZERO_WIDTH_CHARACTERS}{OPTIONAL_MARKS}]")


def tokenize_names(texts: pa.Array, version: int = TOKENIZATION_VERSION) -> TokenBatch:
    """Split `texts` by the rules of tokenization `version`.

    The forms are as written, and their keys are the hashes of `fold_spelling`.
    """
    text_offsets, data = get_text_bytes(texts)
    table = _build_class_table(version).get_values(data)
    offsets = np.empty(len(text_offsets), np.int64)
    starts, ends = np.empty(len(data), np.int64), np.empty(len(data), np.int64)
    _scan_tokens(table, data, text_offsets, offsets, starts, ends)
    spans = SourceSpans(data, text_offsets, starts[: offsets[-1]], ends[: offsets[-1]])
    return create_name_batch(offsets, spans, version)


def create_name_batch(
    offsets: np.ndarray, spans: SourceSpans, version: int, is_particle: np.ndarray | None = None
) -> TokenBatch:
    """Return the batch of `tokenize_names` for the tokens with the given `spans`."""
    forms, form_ids = intern_byte_ranges(spans.data, spans.starts, spans.ends)
    lowered = pc.utf8_lower(forms)
    is_ascii = get_string_bytes(forms).isascii()
    form_keys = hash_keys(lowered if is_ascii else fold_spelling(forms, version))
    if version > 1 and not is_ascii:
        ascii_quote_key, *quote_keys = _hash_quotation_marks()
        form_keys[(form_keys[:, None] == quote_keys).any(axis=1)] = ascii_quote_key
    return TokenBatch(
        offsets,
        form_ids,
        forms,
        spans,
        optional_has_capital=find_capitalized(forms, lowered).take(form_ids),
        optional_form_keys=form_keys,
        is_particle=is_particle,
    )


def compute_name_keys(names: pa.Array, version: int = TOKENIZATION_VERSION) -> np.ndarray:
    """Return an int64 key for each name, whatever its case and spacing. No tokens give 0."""
    distinct_names, name_ids = intern_keys(names)
    tokens = tokenize_names(distinct_names, version)
    return compute_sequence_keys(tokens.offsets, tokens.token_keys)[name_ids]


@functools.cache
def _hash_quotation_marks() -> list[int]:
    """Return the key of the ASCII quotation mark, and then those of its variants."""
    return hash_keys(pa.array('"“”„«»', TEXT)).tolist()


@functools.cache
def _build_class_table(version: int) -> CharacterTable:
    def classify_characters(characters: pa.Array) -> np.ndarray:
        return np.array([_classify_character(text, version) for text in characters.to_pylist()])

    return CharacterTable(classify_characters)


def _classify_character(character: str, version: int) -> int:
    category = unicodedata.category(character)[0]
    if version > 1 and character <= "\uffff":
        if character in "+#.":
            return _SYMBOL
        if character in APOSTROPHES:
            return _SINGLETON
        if category == "M" or _IGNORED_PATTERN.match(character):
            return _EXTENDER
        if category == "L" and _UNSPACED_PATTERN.match(character):
            return _SINGLETON
    if _SINGLETON_PATTERN.match(character):
        return _SINGLETON
    if category in "ZC" or character == "_":
        return _SPACE
    return _WORD if category in "LMN" else _SINGLETON


@helper
def _is_ascii_letter(byte: int) -> bool:
    return 97 <= byte | 32 <= 122


@helper
def _is_name_suffix(data: np.ndarray, token_start: int, position: int, stop: int) -> bool:
    """Return whether the symbol at `position` belongs to the word before it, as in `C++`."""
    if data[position] == _DOT or not _is_ascii_letter(data[token_start]):
        return False
    next_byte = np.int64(data[position + 1]) if position + 1 < stop else 0
    is_final = not (_is_ascii_letter(next_byte) or 48 <= next_byte <= 57)
    if data[position] == _HASH:
        return is_final and position == token_start + 1
    # The second sign of `C++11` is attached too, but the sign of `A+B` is not.
    return is_final or data[position - 1] == _PLUS


@helper
def _is_name_prefix(data: np.ndarray, position: int, stop: int) -> bool:
    """Return whether a dot and two letters, as in `.NET`, start at `position`."""
    if data[position] != _DOT or position + 2 >= stop:
        return False
    return _is_ascii_letter(data[position + 1]) and _is_ascii_letter(data[position + 2])


@kernel
def _scan_tokens(
    table: np.ndarray,
    data: np.ndarray,
    text_offsets: np.ndarray,
    offsets: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
) -> None:
    """Write the int64 token `offsets` (text_count + 1,) and the byte `starts` and `ends`.

    uint16 `table` has the class of each character of the UTF-8 `data`.
    """
    token_count = offsets[0] = 0
    for text in range(len(text_offsets) - 1):
        position, stop = text_offsets[text], text_offsets[text + 1]
        previous_class = _SPACE
        while position < stop:
            code_point, next_position = decode_character(data, position)
            character_class: Any = np.int64(table[np.uint64(code_point)])
            if character_class == _EXTENDER:
                position = next_position
                continue
            is_in_token = previous_class != _SPACE
            if character_class == _SYMBOL:
                if is_in_token and _is_name_suffix(data, starts[token_count - 1], position, stop):
                    position, previous_class = next_position, _SINGLETON
                    continue
                is_detached = not is_in_token or data[position - 1] == _PARENTHESIS
                is_prefix = is_detached and _is_name_prefix(data, position, stop)
                character_class = _WORD if is_prefix else _SINGLETON
            if character_class != previous_class or character_class == _SINGLETON:
                if is_in_token:
                    ends[token_count - 1] = position
                if character_class != _SPACE:
                    starts[token_count] = position
                    token_count += 1
            position, previous_class = next_position, character_class
        if previous_class != _SPACE:
            ends[token_count - 1] = stop
        offsets[text + 1] = token_count
