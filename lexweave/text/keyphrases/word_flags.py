"""Classify the distinct words of a batch, as bit flags for the candidate rules."""

import functools
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.kernels.arrays import freeze_arrays
from lexweave.kernels.jit import helper, kernel
from lexweave.lang.en import keyphrases as english
from lexweave.tokenization.character_table import (
    CharacterTable,
    decode_character,
    match_character_classes,
)
from lexweave.tokenization.stop_words import is_function_word, is_stop_word
from lexweave.tokenization.token_batch import get_text_bytes

#: `WORD_LIKE` is a word that starts with a Han character, or has a letter and another character
#: and is no clitic such as `'s`.
(
    STOP_WORD, FUNCTION_WORD, WORD_LIKE, ALPHABETIC, SINGLE_CHARACTER, HAN, HTML_ENTITY,
    BEFORE_VERB, AFTER_VERB, AUXILIARY, PRONOUN, NAME_MODIFIER, ADVERB, PAST_TENSE,
) = (1 << bit for bit in range(14))  # fmt: skip

_HTML_ENTITY_NAMES = "lt gt amp quot apos nbsp".split()
_LETTER_CHARACTER, _HAN_CHARACTER = 1, 2
_APOSTROPHE = ord("'")
#: The trie's symbol for the start of a word. The other symbols are the ASCII bytes.
_WORD_START = 128


class _SuffixTrie(NamedTuple):
    """A trie over reversed words and suffixes. Node 0 is the root."""

    #: int16 (node_count, _WORD_START + 1): the child for each symbol, or 0.
    children: np.ndarray
    #: int16 (node_count,): the flags of the suffix that ends at each node, or -1.
    flags: np.ndarray


def classify_words(forms: pa.Array, language: str, tokenization_version: int) -> np.ndarray:
    """Return int16 (form_count,): the flags of each of the lower-case strings `forms`."""
    offsets, data = get_text_bytes(forms)
    character_classes = _build_character_table().get_values(data)
    flags = np.empty(len(forms), np.int16)
    _classify_spellings(offsets, data, character_classes, *_build_suffix_trie(), flags)
    flags[is_stop_word(forms, language, tokenization_version)] |= STOP_WORD
    flags[is_function_word(forms, language, tokenization_version)] |= FUNCTION_WORD
    return flags


@functools.cache
def _build_character_table() -> CharacterTable:
    patterns = {_LETTER_CHARACTER: r"\pL", _HAN_CHARACTER: r"\p{Han}"}
    return CharacterTable(functools.partial(match_character_classes, patterns_by_flag=patterns))


@functools.cache
def _build_suffix_trie() -> _SuffixTrie:
    suffix_flags = dict.fromkeys(english.SUFFIX_EXCEPTIONS, 0)
    suffix_flags |= dict.fromkeys(english.ADVERB_SUFFIXES, ADVERB)
    suffix_flags |= dict.fromkeys(english.PAST_TENSE_SUFFIXES, PAST_TENSE)
    for flag, words in (
        (HTML_ENTITY, _HTML_ENTITY_NAMES),
        (BEFORE_VERB, english.WORDS_BEFORE_VERB),
        (AFTER_VERB, english.WORDS_AFTER_VERB),
        (AUXILIARY, english.AUXILIARIES),
        (PRONOUN, english.CAPITALIZED_PRONOUNS),
        (NAME_MODIFIER, english.NAME_MODIFIERS),
    ):
        for word in words:
            suffix_flags[f"^{word}"] = suffix_flags.get(f"^{word}", 0) | flag

    capacity = 1 + sum(map(len, suffix_flags))
    children = np.zeros((capacity, _WORD_START + 1), np.int16)
    flags = np.full(capacity, -1, np.int16)
    node_count = 1
    for suffix, flag in suffix_flags.items():
        node = 0
        for character in reversed(suffix):
            symbol = _WORD_START if character == "^" else ord(character)
            if not children[node, symbol]:
                children[node, symbol] = node_count
                node_count += 1
            node = children[node, symbol]
        flags[node] = flag
    return freeze_arrays(_SuffixTrie(children[:node_count], flags[:node_count]))


@helper
def _match_longest_suffix(word: np.ndarray, children: np.ndarray, node_flags: np.ndarray) -> int:
    """Return the flags of the longest suffix of the UTF-8 `word` in the trie, or 0."""
    node = flags = 0
    for index in range(len(word) - 1, -2, -1):
        if index >= 0 and word[index] >= _WORD_START:
            break
        node = children[node, np.int64(word[index]) if index >= 0 else _WORD_START]
        if not node:
            break
        if node_flags[node] >= 0:
            flags = node_flags[node]
    return flags


@kernel
def _classify_spellings(
    offsets: np.ndarray,
    data: np.ndarray,
    character_classes: np.ndarray,
    trie_children: np.ndarray,
    trie_flags: np.ndarray,
    flags: np.ndarray,
) -> None:
    """Set int16 (form_count,) `flags` to the flags that depend only on a word's spelling.

    Parameters
    ----------
    offsets : int64 (form_count + 1,), into the UTF-8 bytes `data`
    character_classes : uint16, the values of `_build_character_table` by code point
    trie_children, trie_flags : the fields of `_SuffixTrie`
    """
    for form in range(len(flags)):
        start, stop = offsets[form], offsets[form + 1]
        form_flags = _match_longest_suffix(data[start:stop], trie_children, trie_flags)
        position, length, letter_count = start, 0, 0
        while position < stop:
            code_point, position = decode_character(data, position)
            if not length and character_classes[code_point] & _HAN_CHARACTER:
                form_flags |= HAN | WORD_LIKE
            letter_count += character_classes[code_point] & _LETTER_CHARACTER != 0
            length += 1
        if letter_count and length > 1 and data[start] != _APOSTROPHE:
            form_flags |= WORD_LIKE
        if length and letter_count == length:
            form_flags |= ALPHABETIC
        if length == 1:
            form_flags |= SINGLE_CHARACTER
        flags[form] = form_flags
