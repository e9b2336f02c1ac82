"""Test words against a language's stop list."""

import functools
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.io.results import TOKENIZATION_VERSION
from lexweave.kernels.arrays import TEXT
from lexweave.kernels.hashing import hash_keys
from lexweave.kernels.key_table import KeyTable
from lexweave.lang import load_language
from lexweave.tokenization.byte_ranges import get_string_bytes
from lexweave.tokenization.normalization import fold_spelling
from lexweave.tokenization.token_batch import convert_to_text

#: The Unicode blocks that have hiragana.
_KANA_BLOCKS = (range(0x3040, 0x30A0), range(0x1B000, 0x1B170), range(0x1F200, 0x1F201))


def is_stop_word(words: pa.Array, language: str, version: int = TOKENIZATION_VERSION) -> np.ndarray:
    """Return bool (n,): whether each of the lower-case `words` is a stop word of `language`.

    A single hiragana is an ending or a particle, and so a stop word in any language.
    """
    words = convert_to_text(words)
    keys = words if version == 1 else fold_spelling(words)
    is_listed = _contains_words(_load_stop_words(language, version), keys)
    if get_string_bytes(words).isascii():
        return is_listed
    return is_listed | _contains_words(_index_hiragana(), words)


def is_function_word(
    words: pa.Array, language: str, version: int = TOKENIZATION_VERSION
) -> np.ndarray:
    """Like `is_stop_word`, but the English list omits such words as `new` and `first`."""
    if not load_language(language).core_function_words:
        return is_stop_word(words, language, version)
    return _contains_words(_index_core_function_words(language), convert_to_text(words))


def _index_words(words: pa.Array) -> KeyTable:
    table, _ = KeyTable.create_empty().add(hash_keys(words))
    return table


def _contains_words(table: KeyTable, words: pa.Array) -> np.ndarray:
    return table.find(hash_keys(words)) >= 0


@functools.cache
def _load_stop_words(language: str, version: int) -> KeyTable:
    """Index the stop words of `language`. From version 2 they are folded by `fold_spelling`."""
    language_data = load_language(language)
    if version == 1:
        words = _read_iso_stop_words(language, language_data.content_words_v1.split())
        return _index_words(pa.array(words, TEXT))
    words = language_data.function_words.split() + language_data.general_words.split()
    words = words or _read_iso_stop_words(language, language_data.content_words.split())
    variants = words
    for old, new in language_data.stop_word_variants:
        variants = [word.replace(old, new) for word in variants]
    return _index_words(fold_spelling(pa.array(words + variants, TEXT)))


def _read_iso_stop_words(language: str, content_words: Iterable[str]) -> list[str]:
    import stopwordsiso

    return sorted(stopwordsiso.stopwords(language).difference(content_words))


@functools.cache
def _index_core_function_words(language: str) -> KeyTable:
    return _index_words(pa.array(load_language(language).core_function_words.split(), TEXT))


@functools.cache
def _index_hiragana() -> KeyTable:
    characters = pa.array([chr(code_point) for block in _KANA_BLOCKS for code_point in block], TEXT)
    return _index_words(characters.filter(pc.match_substring_regex(characters, r"\p{Hiragana}")))
