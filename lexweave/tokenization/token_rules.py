"""The Unicode rules of the corpus tokenizer: how text is normalized, and what a token is.

Version 1 is a stored format. Its results must not change.
"""

import functools
import re
import unicodedata
from typing import Any

from lexweave.job.languages import get_base_language
from lexweave.lang import load_language
from lexweave.tokenization.normalization import (
    FORMAT_CHARACTERS,
    OPTIONAL_MARKS,
    ZERO_WIDTH_CHARACTERS,
    normalize_compatibility_forms,
    normalize_hyphens,
)
from lexweave.tokenization.scripts import UNSPACED

_INVISIBLE_V1 = "\u00ad\u200e\u200f\u2060\ufeff"
_START = rf"[[\p{{L}}\p{{N}}]--[{UNSPACED}]]"
_INSIDE = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]"
_JOINERS_V1 = r"(?<=[\p{L}\p{M}]) ' (?=\p{L}) | (?<=\d) [.,] (?=\d) | [_\u200c\u200d]"
# The byte kernel has already cut at each dot that case shows to end a sentence.
_JOINERS_V2 = rf"{_JOINERS_V1} | (?<=[a-z0-9]) \. (?=[a-z]{{2}})"
_LEADING_DOT = rf"""(?<![[\w.'"”»)\]]--[{UNSPACED}]]) \. (?=[a-z]{{2}})"""
# A code such as xr-500/b has a letter and a digit, and does not start as "19th-century" does.
_CODE = r"""(?<![\w/-]) (?= [a-z0-9./-]{3,40}+ (?!\w) ) (?= [a-z./-]*+ \d ) (?= [\d./-]*+ [a-z] )
    (?! \d++ [a-z]{0,2} [-/] [a-z]{3} )
    (?: [a-z0-9] (?:\.(?=\d))? )++ (?: [-/] (?: [a-z0-9] (?:\.(?=\d))? )++ )++"""
# at&t and s&p500, but no HTML entity; c#; c++ and cd4+, but no sum such as a+b.
_SYMBOL_TERM = rf"""[a-z]{{1,3}} & (?![lg]t) [a-z]{{1,2}} [0-9]*+ (?:'s)? (?!{_INSIDE})
    | [a-z] \# (?!{_INSIDE}|\#)
    | [a-z] [a-z0-9]*+ (?: \+\+ (?![a-z+]) | \+ (?!{_INSIDE}|\+) )"""
_UNSPACED_WORD = rf"[[{UNSPACED}]&&[\p{{L}}\p{{N}}]] [[{UNSPACED}\p{{M}}]&&\w]*+"

#: In a language with elision, `l'eau` is two words.
_ELISION_MARKS_V1, _ELISION_MARKS_V2 = "'’", "'’‘ʼ´"

_IGNORED_PATTERN = re.compile(f"[{FORMAT_CHARACTERS}{OPTIONAL_MARKS}]+")
# Zero-width characters separate words in unspaced scripts and shape letters in Arabic and Indic
# ones. In Latin, Greek, Cyrillic and Armenian, which precede U+0590, they mean nothing.
_ZERO_WIDTH_PATTERN = re.compile(
    f"(?<=[\0-\u058f\u1e00-\u1fff])[{ZERO_WIDTH_CHARACTERS}]+(?=[\0-\u058f\u1e00-\u1fff])"
)


@functools.lru_cache(maxsize=256)
def collect_language_replacements(language: str, version: int) -> tuple[tuple[bytes, bytes], ...]:
    """Return the UTF-8 (old, new) pairs to replace in a text of `language` before it is split."""
    language_data = load_language(get_base_language(language))
    replacements = list(language_data.case_mappings)
    if language_data.has_elision:
        marks = _ELISION_MARKS_V1 if version == 1 else _ELISION_MARKS_V2
        replacements += [(mark, " ") for mark in marks]
    if version > 1:
        replacements += language_data.letter_variants
    return tuple((old.encode(), new.encode()) for old, new in replacements)


def normalize_text(text: str, version: int) -> str:
    """Return `text` in lower case, spelled as the vocabulary of tokenization `version` is."""
    if text.isascii():
        return text.lower()
    if version == 1:
        text = unicodedata.normalize("NFKC", text)
        text = text.replace("İ", "i").lower().replace("\u2019", "'").replace("\u2010", "-")
        for character in _INVISIBLE_V1:
            text = text.replace(character, "")
    else:
        text = normalize_compatibility_forms(text)
        text = text.replace("İ", "i").replace("\u0671", "\u0627").lower()
        text = _ZERO_WIDTH_PATTERN.sub("", _IGNORED_PATTERN.sub("", normalize_hyphens(text)))
    return unicodedata.normalize("NFC", text)


@functools.cache
def compile_token_pattern(version: int) -> Any:
    """Return the pattern that finds the tokens and the line breaks of normalized text."""
    import regex

    joiners = _JOINERS_V1 if version == 1 else _JOINERS_V2
    word = f"{_START} (?: {_INSIDE}++ | (?: {joiners} ) {_START} )*+"
    spaced = word if version == 1 else f"{_SYMBOL_TERM} | (?: {_LEADING_DOT} )? {word}"
    return regex.compile(rf"(?x)(?V1) {_CODE} | {spaced} | {_UNSPACED_WORD} | \n")
