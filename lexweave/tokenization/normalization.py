"""Unicode normalization of words, shared by the tokenizers and by name and lemma matching."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.io.results import TOKENIZATION_VERSION
from lexweave.kernels.arrays import TEXT, combine_chunks, create_string_array, get_string_buffers
from lexweave.kernels.jit import kernel
from lexweave.tokenization.byte_ranges import get_string_bytes
from lexweave.tokenization.token_batch import convert_to_text, get_text_bytes

#: The constants below are bodies of character classes, valid in `re`, `regex` and RE2.
APOSTROPHES = "\u00b4\u02bb\u02bc\u05f3\u2018\u2019\u201b\u2032\uff07"
#: The em dash is punctuation between words, so it is not a variant of the hyphen.
HYPHENS = "\u058a\u05be\u2010\u2011\u2012\u2013\u2212\ufe63\uff0d"
#: Soft hyphen, grapheme joiner, word joiners, direction controls and variation selectors.
FORMAT_CHARACTERS = (
    "\u00ad\u034f\u061c\u200e\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufe00-\ufe0f\ufeff"
)
#: Zero-width space, non-joiner and joiner, which are part of the spelling in some scripts.
ZERO_WIDTH_CHARACTERS = "\u200b-\u200d"
#: Tatweel, and the vowel and recitation marks of Arabic and Hebrew. Hamza and madda are not
#: optional, and neither are the marks of any other script.
OPTIONAL_MARKS = (
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0610-\u061a\u0640\u064b-\u0652\u0670"
    "\u06d6-\u06dc\u06df-\u06e4\u06e7\u06e8\u06ea-\u06ed"
)

#: Canonical reordering is quadratic in a run of combining marks. UAX #15 section 13 shows that
#: no real text has more than 30.
MAX_MARK_RUN = 100
# U+FF9E and U+FF9F are letters that decompose to combining marks.
_MARK = r"[\pM\x{ff9e}\x{ff9f}]"
_LONG_MARK_RUN = f"({_MARK}{{{MAX_MARK_RUN}}}){_MARK}+"

_APOSTROPHE_PATTERN = re.compile(f"[{APOSTROPHES}]")
_HYPHEN_PATTERN = re.compile(f"[{HYPHENS}]")
_IGNORED_PATTERN = re.compile(f"[{FORMAT_CHARACTERS}{ZERO_WIDTH_CHARACTERS}{OPTIONAL_MARKS}]+")
# Persian yeh and kaf, and alef wasla.
_LETTER_VARIANTS = {"\u06cc": "\u064a", "\u06a9": "\u0643", "\u0671": "\u0627"}


def normalize_compatibility_forms(text: str) -> str:
    """Return `text` in form NFKC, with ASCII apostrophes."""
    # NFKC would turn U+00B4 into a space and a combining mark.
    return unicodedata.normalize("NFKC", _APOSTROPHE_PATTERN.sub("'", text))


def normalize_hyphens(text: str) -> str:
    """Replace each of `HYPHENS` in `text` by the ASCII hyphen."""
    return _HYPHEN_PATTERN.sub("-", text)


def truncate_mark_runs(texts: pa.Array) -> pa.Array:
    """Keep the first `MAX_MARK_RUN` marks of each run, so that normalization takes linear time."""
    offsets, _ = get_string_buffers(texts)
    max_safe_bytes = 2 * MAX_MARK_RUN
    if offsets[-1] - offsets[0] <= max_safe_bytes:
        return texts
    is_long = offsets[1:] - offsets[:-1] > max_safe_bytes
    if not is_long.any():
        return texts
    # Format characters are dropped before normalization, which joins the runs around them.
    long_texts = texts.filter(is_long)
    is_suspect = pc.match_substring_regex(long_texts, r"[\pM\p{Cf}\x{640}\x{ff9e}\x{ff9f}]{32}")
    if not pc.any(is_suspect).as_py():
        return texts
    stripped = pc.replace_substring_regex(long_texts, r"[\p{Cf}\x{640}]", "")
    truncated = pc.replace_substring_regex(stripped, _LONG_MARK_RUN, r"\1")
    replacements = pc.if_else(is_suspect, truncated, long_texts)
    return pc.replace_with_mask(texts, pa.array(is_long), replacements)


def fold_typography(words: pa.Array) -> pa.Array:
    """Map the typographic variants of each word or name to one key, preserving case.

    The key is in form NFKC, has ASCII apostrophes and hyphens, and has no invisible characters
    and no `OPTIONAL_MARKS`. It is for comparison, not for display. Nulls stay null.
    """
    words = combine_chunks(words)
    if words.null_count:
        return _restore_nulls(fold_typography(convert_to_text(words)), words)
    words = convert_to_text(words)
    if get_string_bytes(words).isascii():
        return words
    offsets, data = get_text_bytes(truncate_mark_runs(words))
    # One string for all non-ASCII words keeps the per-word work in C.
    is_ascii, joined = np.empty(len(words), bool), np.empty(len(data) + len(words), np.uint8)
    byte_count = _join_non_ascii(offsets, data, is_ascii, joined)
    text = normalize_compatibility_forms(joined[:byte_count].tobytes().decode())
    text = unicodedata.normalize("NFC", _IGNORED_PATTERN.sub("", normalize_hyphens(text)))
    for variant, letter in _LETTER_VARIANTS.items():
        text = text.replace(variant, letter)

    replacements = np.frombuffer(text.encode(), np.uint8)
    new_offsets = np.empty(len(offsets), np.int64)
    new_data = np.empty(len(data) + len(replacements), np.uint8)
    _replace_non_ascii(offsets, data, is_ascii, replacements, new_offsets, new_data)
    return create_string_array(new_offsets, new_data[: new_offsets[-1]])


def fold_spelling(words: pa.Array, version: int = TOKENIZATION_VERSION) -> pa.Array:
    """Return the lower-case key under which words, names and lemmas are compared.

    Apply it to both sides of a comparison. Tokenization `version` 1 folds only case and
    compatibility forms. Nulls stay null.
    """
    words = combine_chunks(words)
    if words.null_count:
        return _restore_nulls(fold_spelling(convert_to_text(words), version), words)
    words = convert_to_text(words)
    if get_string_bytes(words).isascii():
        return pc.ascii_lower(words)
    if version == 1:
        return pc.utf8_lower(pc.utf8_normalize(truncate_mark_runs(words), "NFKC"))
    return pc.utf8_lower(fold_typography(words))


def find_capitalized(words: pa.Array, lowered: pa.Array) -> np.ndarray:
    """Return bool (n,): whether each of `words` differs from `lowered`, its lower case."""
    is_different = np.empty(len(words), bool)
    _compare_strings(*get_string_buffers(words), *get_string_buffers(lowered), is_different)
    return is_different


def _restore_nulls(folded: pa.Array, words: pa.Array) -> pa.Array:
    return pc.if_else(words.is_valid(), folded, pa.scalar(None, TEXT))


@kernel
def _join_non_ascii(
    offsets: np.ndarray, data: np.ndarray, is_ascii: np.ndarray, joined: np.ndarray
) -> int:
    """Copy each non-ASCII string to uint8 `joined`, terminated by NUL. Return the byte count.

    The strings have int64 `offsets` (n + 1,) in uint8 `data`. A NUL inside one becomes a space.
    Bool `is_ascii` (n,) receives which strings were skipped.
    """
    byte_count = 0
    for i in range(len(is_ascii)):
        byte_union = 0
        for position in range(offsets[i], offsets[i + 1]):
            byte_union |= data[position]
        is_ascii[i] = byte_union < 0x80
        if not is_ascii[i]:
            for position in range(offsets[i], offsets[i + 1]):
                joined[byte_count] = data[position] if data[position] else 32
                byte_count += 1
            joined[byte_count] = 0
            byte_count += 1
    return byte_count


@kernel
def _replace_non_ascii(
    offsets: np.ndarray,
    data: np.ndarray,
    is_ascii: np.ndarray,
    replacements: np.ndarray,
    new_offsets: np.ndarray,
    new_data: np.ndarray,
) -> None:
    """Undo `_join_non_ascii`: merge the ASCII strings with the NUL-terminated `replacements`."""
    byte_count = cursor = new_offsets[0] = 0
    for i in range(len(is_ascii)):
        if is_ascii[i]:
            for position in range(offsets[i], offsets[i + 1]):
                new_data[byte_count] = data[position]
                byte_count += 1
        else:
            while replacements[cursor]:
                new_data[byte_count] = replacements[cursor]
                byte_count += 1
                cursor += 1
            cursor += 1
        new_offsets[i + 1] = byte_count


@kernel
def _compare_strings(
    left_offsets: np.ndarray,
    left_data: np.ndarray,
    right_offsets: np.ndarray,
    right_data: np.ndarray,
    is_different: np.ndarray,
) -> None:
    """Compare two string arrays, each as int64 offsets (n + 1,) and bytes, into bool (n,)."""
    for i in range(len(is_different)):
        left, right = left_offsets[i], right_offsets[i]
        while left < left_offsets[i + 1] and right < right_offsets[i + 1]:
            if left_data[left] != right_data[right]:
                break
            left += 1
            right += 1
        is_different[i] = left < left_offsets[i + 1] or right < right_offsets[i + 1]
