"""The rule set of key phrases and word senses: normalized words, with their spans and gaps."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.io.results import TOKENIZATION_VERSION
from lexweave.kernels.arrays import TEXT
from lexweave.kernels.hashing import find_indices
from lexweave.lang import load_language
from lexweave.lang.shared import LINE_END_CONJUNCTIONS
from lexweave.tokenization.byte_ranges import get_string_bytes, intern_byte_ranges, intern_strings
from lexweave.tokenization.hyphenation import find_hyphenations, join_hyphenated_words
from lexweave.tokenization.normalization import (
    FORMAT_CHARACTERS,
    HYPHENS,
    find_capitalized,
    fold_spelling,
)
from lexweave.tokenization.sentences.line_breaks import find_hard_breaks
from lexweave.tokenization.token_batch import (
    GAP_PUNCTUATION,
    SourceSpans,
    TokenBatch,
    get_text_bytes,
)
from lexweave.tokenization.word_characters import build_character_table
from lexweave.tokenization.word_gaps import GapRules, classify_gaps
from lexweave.tokenization.word_scanner import find_word_spans

#: A hyphen at the end of a line, with the indentation of the next, for RE2.
_WRAPPED_HYPHEN = rf"([-{HYPHENS}\x{{ad}}])[ \t\r]*\n[ \t]*"
_INVISIBLE_PATTERN = re.compile(f"[{FORMAT_CHARACTERS}\u200b]")
_NO_OFFSETS = np.empty(0, np.int64)


def tokenize_words(
    texts: pa.Array, version: int = TOKENIZATION_VERSION, language: str = "en"
) -> TokenBatch:
    """Split `texts` into words, by the rules of tokenization `version`. Punctuation is in the gaps.

    Version 1 ignores the code `language`. The batch has int64 `form_ids`, and forms as from
    `fold_spelling`.
    """
    text_offsets, data = get_text_bytes(texts)
    table = build_character_table(version).get_values(data)
    spans = SourceSpans(data, text_offsets, *find_word_spans(table, data, text_offsets, version))
    hyphenation_ends = hard_breaks = _NO_OFFSETS
    if version > 1:
        hyphenation_ends = find_hyphenations(data, text_offsets).ends
        hard_breaks = find_hard_breaks(text_offsets, data, language)
    language_data = load_language(language)
    splits_at_apostrophe = language_data.has_elision or language_data.has_apostrophe_suffixes
    rules = GapRules(version, splits_at_apostrophe, language_data.has_elision)
    words = classify_gaps(table, spans, rules, hyphenation_ends, hard_breaks)

    spellings, spelling_ids = intern_byte_ranges(data, words.spans.starts, words.spans.ends)
    lowered = pc.utf8_lower(spellings)
    has_capital = find_capitalized(spellings, lowered).take(spelling_ids)
    forms, spelling_form_ids = intern_strings(_normalize_spellings(lowered, version))
    form_ids = spelling_form_ids.astype(np.int64).take(spelling_ids)
    if np.count_nonzero(words.follows_wrapped_hyphen):
        # A hyphen at the end of a line may be suspended: "pre- and post-war".
        is_conjunction = find_indices(forms, pa.array(LINE_END_CONJUNCTIONS, TEXT)) >= 0
        words.gap_types[words.follows_wrapped_hyphen & is_conjunction[form_ids]] = GAP_PUNCTUATION
    return TokenBatch(words.offsets, form_ids, forms, words.spans, words.gap_types, has_capital)


def clean_spellings(spellings: pa.Array) -> pa.Array:
    """Return source `spellings` for display: unwrapped, and without invisible characters."""
    text = get_string_bytes(spellings).decode()
    if "\n" in text:
        joined = join_hyphenated_words(spellings)
        spellings = pc.replace_substring_regex(joined, _WRAPPED_HYPHEN, r"\1")
    if not text.isascii() and _INVISIBLE_PATTERN.search(text):
        spellings = pc.replace_substring_regex(spellings, _INVISIBLE_PATTERN.pattern, "")
    return spellings


def _normalize_spellings(lowered: pa.Array, version: int) -> pa.Array:
    """Return the form of each lower-case spelling."""
    content = get_string_bytes(lowered)
    if b"\n" in content:
        lowered = pc.replace_substring_regex(lowered, _WRAPPED_HYPHEN, "")
    if content.isascii():
        return lowered
    if version == 1:
        lowered = pc.replace_substring(pc.replace_substring(lowered, "’", "'"), "\xad", "")
    return fold_spelling(lowered, version)
