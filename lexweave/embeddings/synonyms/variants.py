"""Recognize from their letters that two words may be ways to write one term.

Vectors alone cannot tell synonyms from members of one class, such as two months. So a pair that the
network lacks needs this second kind of evidence.
"""

import enum

import numpy as np
import pyarrow as pa

from lexweave.kernels.arrays import freeze_arrays, get_string_buffers
from lexweave.kernels.jit import kernel


class Variant(enum.IntEnum):
    NONE = 0
    #: One is a phrase that has the other among its words: `gas`, `natural_gas`.
    PART = 1
    #: Only the separators differ: `buyout`, `buy-out`.
    PUNCTUATION = 2
    #: An inner letter is doubled, a vowel inserted, or a letter has its homophone: `privatise`.
    SPELLING = 3
    #: The initials of a phrase: `imf`, `international_monetary_fund`.
    ACRONYM = 4
    #: The first letter, and then all consonants or some up to the last letter: `shr`, `mln`.
    CONTRACTION = 5
    #: The first letters: `approx`, `approximately`.
    TRUNCATION = 6


_NONE, _PART, _PUNCTUATION, _SPELLING, _ACRONYM, _CONTRACTION, _TRUNCATION = map(int, Variant)
_IS_SEPARATOR = np.isin(np.arange(256), list(b"-_./ "))
_IS_CONSONANT = np.isin(np.arange(256), list(b"bcdfghjklmnpqrstvwxyz"))
_LETTER_S = ord("s")
#: Pairs of letters that may stand for one sound, each in ascending order.
_HOMOPHONES = tuple(tuple(pair) for pair in (b"sz", b"ck", b"cs", b"kq", b"iy"))
#: In bytes. Shorter words that differ in one letter are usually different words.
_MIN_SPELLING_LENGTH = 6
#: An insertion within this many bytes of the end is usually an inflection or a derivation.
_SUFFIX_LENGTH = 2
#: An acronym may omit a word of up to this many bytes, such as "of" or "and".
_MAX_OMITTED_LENGTH = 3
_MIN_ABBREVIATION_LENGTH, _MIN_REMOVED_LENGTH = 3, 2


def classify_variants(words: pa.Array, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Return the `Variant`, uint8 (pair_count,), of each pair. It does not depend on the order.

    Parameters
    ----------
    words : lower-case large strings (word_count,)
    firsts, seconds : int64 (pair_count,), indices into `words`
    """
    variants = np.empty(len(firsts), np.uint8)
    inputs = *get_string_buffers(words), firsts, seconds, _IS_SEPARATOR, _IS_CONSONANT
    _classify_pairs(*freeze_arrays(inputs), variants)
    return variants


@kernel
def _classify_pairs(
    offsets: np.ndarray,
    data: np.ndarray,
    firsts: np.ndarray,
    seconds: np.ndarray,
    is_separator: np.ndarray,
    is_consonant: np.ndarray,
    variants: np.ndarray,
) -> None:
    """Fill `variants`. `is_separator` and `is_consonant` are bool (256,), by byte."""
    for pair in range(len(variants)):
        short = data[offsets[firsts[pair]] : offsets[firsts[pair] + 1]]
        long = data[offsets[seconds[pair]] : offsets[seconds[pair] + 1]]
        if len(short) > len(long):
            short, long = long, short
        if len(short) and _is_part(short, long, is_separator):
            variants[pair] = _PART
        elif not len(short) or short[0] != long[0]:
            variants[pair] = _NONE
        elif _have_same_letters(short, long, is_separator):
            variants[pair] = _PUNCTUATION
        elif _is_acronym(short, long, is_separator):
            variants[pair] = _ACRONYM
        elif _differ_by_inner_edit(short, long, is_consonant):
            variants[pair] = _SPELLING
        else:
            variants[pair] = _classify_abbreviation(short, long, is_separator, is_consonant)


@kernel
def _is_part(short: np.ndarray, long: np.ndarray, is_separator: np.ndarray) -> bool:
    for start in range(len(long) - len(short) + 1):
        stop = start + len(short)
        matches = start == 0 or is_separator[long[start - 1]]
        matches &= stop == len(long) or is_separator[long[stop]]
        for i in range(len(short) if matches else 0):
            matches &= short[i] == long[start + i]
        if matches:
            return True
    return False


@kernel
def _have_same_letters(first: np.ndarray, second: np.ndarray, is_separator: np.ndarray) -> bool:
    i = j = 0
    while i < len(first) or j < len(second):
        if i < len(first) and is_separator[first[i]]:
            i += 1
        elif j < len(second) and is_separator[second[j]]:
            j += 1
        elif i < len(first) and j < len(second) and first[i] == second[j]:
            i, j = i + 1, j + 1
        else:
            return False
    return True


@kernel
def _is_acronym(short: np.ndarray, long: np.ndarray, is_separator: np.ndarray) -> bool:
    position = start = initial_count = 0
    while start < len(long):
        stop = start
        while stop < len(long) and not is_separator[long[stop]]:
            stop += 1
        if position < len(short) and short[position] == long[start]:
            position, initial_count = position + 1, initial_count + 1
            while position < len(short) and is_separator[short[position]]:
                position += 1
        elif stop - start > _MAX_OMITTED_LENGTH or stop == len(long):
            return False
        start = stop + 1
    return position == len(short) and initial_count > 1


@kernel
def _differ_by_inner_edit(short: np.ndarray, long: np.ndarray, is_consonant: np.ndarray) -> bool:
    if len(short) < _MIN_SPELLING_LENGTH or len(long) > len(short) + 1:
        return False
    prefix_length = suffix_length = 0
    while prefix_length < len(short) and short[prefix_length] == long[prefix_length]:
        prefix_length += 1
    while (
        prefix_length + suffix_length < len(short)
        and short[-1 - suffix_length] == long[-1 - suffix_length]
    ):
        suffix_length += 1
    if prefix_length + suffix_length != len(long) - 1 or not suffix_length:
        return False
    letter, other_letter = np.int64(long[prefix_length]), np.int64(short[prefix_length])
    if len(long) > len(short):
        is_silent = not is_consonant[letter] or letter == long[prefix_length - 1]
        return is_silent and suffix_length >= _SUFFIX_LENGTH
    return (min(letter, other_letter), max(letter, other_letter)) in _HOMOPHONES


@kernel
def _classify_abbreviation(
    short: np.ndarray, long: np.ndarray, is_separator: np.ndarray, is_consonant: np.ndarray
) -> int:
    if len(short) < _MIN_ABBREVIATION_LENGTH or len(long) < len(short) + _MIN_REMOVED_LENGTH:
        return _NONE
    # `dlr` is not "dollars". The final s of a plural abbreviation is no part of its stem.
    is_plural = long[-1] == _LETTER_S
    if is_plural and short[-1] != _LETTER_S:
        return _NONE
    stem_length = len(short) - is_plural
    matched_count = 0
    is_prefix = has_only_consonants = has_all_consonants = True
    for position in range(len(long) - is_plural):
        if is_separator[long[position]]:
            return _NONE
        if matched_count < stem_length and long[position] == short[matched_count]:
            is_prefix &= position == matched_count
            has_only_consonants &= position == 0 or is_consonant[long[position]]
            matched_count += 1
        elif is_consonant[long[position]]:
            has_all_consonants = False
    if matched_count < stem_length:
        return _NONE
    if is_prefix:
        return _TRUNCATION
    has_last_letter = short[stem_length - 1] == long[-1 - is_plural]
    is_contraction = has_only_consonants and (has_all_consonants or has_last_letter)
    return _CONTRACTION if is_contraction else _NONE
