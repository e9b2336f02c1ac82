"""Find key phrase candidates, which are runs of content words, without a tagger."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.kernels.arrays import freeze_arrays, to_numpy
from lexweave.kernels.hashing import intern_keys
from lexweave.kernels.jit import helper, kernel
from lexweave.text.keyphrases.word_flags import (
    ADVERB,
    AFTER_VERB,
    ALPHABETIC,
    AUXILIARY,
    BEFORE_VERB,
    FUNCTION_WORD,
    HAN,
    HTML_ENTITY,
    NAME_MODIFIER,
    PAST_TENSE,
    PRONOUN,
    SINGLE_CHARACTER,
    STOP_WORD,
    WORD_LIKE,
)
from lexweave.tokenization.token_batch import (
    GAP_HYPHEN,
    GAP_PUNCTUATION,
    GAP_SENTENCE,
    GAP_SPACE,
    SourceSpans,
    TokenBatch,
)

#: A hyphenated compound counts as one word.
_MAX_PHRASE_WORDS = 4
_PERIOD, _CLOSING_PARENTHESIS, _AMPERSAND = b".)&"


class PhraseSpans(NamedTuple):
    """Phrase i has lengths[i] tokens from the index starts[i]. Both are int64 (phrase_count,)."""

    starts: np.ndarray
    lengths: np.ndarray


class _TokenColumns(NamedTuple):
    """Each array has one value for each token; all but `flags` are those of `TokenBatch`."""

    flags: np.ndarray
    gap_types: np.ndarray
    has_capital: np.ndarray
    text_indices: np.ndarray
    spans: SourceSpans


def find_candidates(
    tokens: TokenBatch, form_flags: np.ndarray, language: str, tokenization_version: int
) -> PhraseSpans:
    """Return the candidates in `tokens`, in reading order.

    `tokens` is from `tokenize_words`, and `form_flags` is `classify_words` of its forms.
    """
    flags = form_flags[tokens.form_ids]
    columns = freeze_arrays(
        _TokenColumns(
            flags, tokens.gap_types, tokens.has_capital, tokens.text_indices, tokens.spans
        )
    )
    is_content = flags & (WORD_LIKE | STOP_WORD) == WORD_LIKE
    is_joined = tokens.gap_types <= GAP_HYPHEN
    is_capitalized_term = np.zeros(len(flags), bool)
    if tokenization_version > 1:
        indices = (tokens.has_capital & ~is_content).nonzero()[0]
        is_upper = _mark_upper_case_windows(tokens, indices)
        _apply_source_rules(columns, indices, is_upper, is_content, is_capitalized_term)
    if language == "en":
        _exclude_english_verbs(columns.flags, is_joined, is_capitalized_term, is_content)
    if (form_flags & HAN).any():
        _split_unique_han_pairs(tokens, flags, is_joined)
    starts, lengths = np.empty((2, len(flags)), np.int64)
    phrase_count = _find_content_runs(
        columns.flags, columns.gap_types, is_joined, is_content, starts, lengths
    )
    return PhraseSpans(starts[:phrase_count], lengths[:phrase_count])


def _mark_upper_case_windows(tokens: TokenBatch, indices: np.ndarray) -> np.ndarray:
    """Return bool (index_count, 3): whether the previous, same and next token is upper case."""
    windows = np.minimum(indices[:, None] + (-1, 0, 1), tokens.token_count - 1)
    return to_numpy(pc.utf8_is_upper(tokens.slice_source(windows.ravel()))).reshape(-1, 3).copy()


def _split_unique_han_pairs(tokens: TokenBatch, flags: np.ndarray, is_joined: np.ndarray) -> None:
    """Clear `is_joined` for a Han word whose bigram with the previous word is unique in its text.

    Chinese has few function words that would end a run. A single character stays joined.
    """
    indices = np.flatnonzero(flags & HAN)
    bigrams = tokens.form_ids[indices].astype(np.int64) << 32 | tokens.form_ids[indices - 1]
    _, bigram_ids = intern_keys(pa.array(bigrams))
    _, bigram_ids = intern_keys(pa.array(tokens.text_indices[indices] << 32 | bigram_ids))
    is_repeated = np.bincount(bigram_ids)[bigram_ids] > 1
    is_joined[indices] &= is_repeated | (flags[indices] & SINGLE_CHARACTER != 0)


@helper
def _get_byte_before(tokens: _TokenColumns, index: int) -> np.int64:
    """Return the last byte of the gap before token `index`, or 0 if the gap is empty."""
    spans = tokens.spans
    gap_start = spans.text_offsets[tokens.text_indices[index]]
    if index:
        gap_start = max(gap_start, spans.ends[index - 1])
    return np.int64(spans.data[spans.starts[index] - 1] if spans.starts[index] > gap_start else 0)


@helper
def _get_byte_after(tokens: _TokenColumns, index: int) -> np.int64:
    """Return the first byte of the gap after token `index`, or 0 if the gap is empty."""
    spans = tokens.spans
    gap_stop = spans.text_offsets[tokens.text_indices[index] + 1]
    if index + 1 < len(spans.starts):
        gap_stop = min(gap_stop, spans.starts[index + 1])
    return np.int64(spans.data[spans.ends[index]] if spans.ends[index] < gap_stop else 0)


@helper
def _is_capitalized_term(
    tokens: _TokenColumns, is_content: np.ndarray, index: int, is_upper: np.ndarray
) -> bool:
    """Return whether the capitalized non-content token `index` is a term because of its case.

    Such terms are single letters (vitamin C), acronyms (US) and stop words in names (New York).
    `is_upper` is the token's row of `_mark_upper_case_windows`.
    """
    flags, gap_type = tokens.flags[index], tokens.gap_types[index]
    is_previous_upper, is_all_upper, is_next_upper = is_upper[0], is_upper[1], is_upper[2]
    is_function = flags & FUNCTION_WORD != 0
    if not flags & ALPHABETIC or (is_function and not is_all_upper):
        return False
    has_next = (
        index + 1 < len(is_content) and tokens.text_indices[index + 1] == tokens.text_indices[index]
    )
    next_gap_type = tokens.gap_types[index + 1] if has_next else GAP_SENTENCE
    starts_sentence, ends_sentence = gap_type == GAP_SENTENCE, next_gap_type == GAP_SENTENCE
    precedes_name = has_next and tokens.has_capital[index + 1] and is_content[index + 1]

    if flags & SINGLE_CHARACTER:
        next_byte = _get_byte_after(tokens, index)
        is_initial = precedes_name and next_byte == _PERIOD
        is_enumerator = next_byte == _CLOSING_PARENTHESIS and gap_type >= GAP_PUNCTUATION
        if is_initial or is_enumerator:
            return False
        follows_lower_case_content = (
            gap_type == GAP_SPACE and is_content[index - 1] and not tokens.has_capital[index - 1]
        )
        return not is_function or (follows_lower_case_content and not flags & PRONOUN)
    if is_all_upper:
        is_in_upper_case_run = (is_previous_upper and not starts_sentence) or (
            is_next_upper and not ends_sentence
        )
        return not is_in_upper_case_run and not (starts_sentence and ends_sentence)
    # At the start of a sentence, "New York" is a name but "Using Python" is not.
    can_start_name = not starts_sentence or flags & NAME_MODIFIER != 0
    return can_start_name and precedes_name and next_gap_type == GAP_SPACE


@kernel
def _apply_source_rules(
    tokens: _TokenColumns,
    indices: np.ndarray,
    is_upper: np.ndarray,
    is_content: np.ndarray,
    is_capitalized_term: np.ndarray,
) -> None:
    """Add the capitalized terms to `is_content`, and remove the names of HTML entities.

    Parameters
    ----------
    indices : int64 (index_count,), the capitalized tokens that are not content words
    is_upper : bool (index_count, 3), from `_mark_upper_case_windows`
    is_content, is_capitalized_term : bool (token_count,), updated
    """
    for i in range(len(indices)):
        index = indices[i]
        is_capitalized_term[index] = _is_capitalized_term(tokens, is_content, index, is_upper[i])
    for index in range(len(is_content)):
        is_content[index] |= is_capitalized_term[index]
        # Text that was escaped for HTML, as the Reuters corpus is, has `&lt;` for `<`.
        if tokens.flags[index] & HTML_ENTITY and _get_byte_before(tokens, index) == _AMPERSAND:
            is_content[index] = False


@kernel
def _exclude_english_verbs(
    flags: np.ndarray,
    is_joined: np.ndarray,
    is_capitalized_term: np.ndarray,
    is_content: np.ndarray,
) -> None:
    """Clear `is_content` for likely verbs and adverbs.

    `flags` is int16 (token_count,), and the other arrays are bool (token_count,). `is_joined`
    marks the tokens that may continue a phrase.
    """
    token_count = len(flags)
    for index in range(token_count):
        if flags[index] & ADVERB:
            is_content[index] = False
        if index and is_joined[index]:
            if flags[index - 1] & BEFORE_VERB and not is_capitalized_term[index - 1]:
                is_content[index] = False
            if flags[index] & AFTER_VERB and not is_capitalized_term[index]:
                is_content[index - 1] = False
    # A participle is kept only as the first modifier of a phrase. The direction of each loop makes
    # it read the neighbor's value from before that loop.
    for index in range(token_count):
        if flags[index] & PAST_TENSE:
            has_next = index + 1 < token_count and is_joined[index + 1]
            is_content[index] &= has_next and is_content[index + 1]
    for index in range(token_count - 1, 0, -1):
        if flags[index] & PAST_TENSE and is_joined[index]:
            is_content[index] &= not (is_content[index - 1] or flags[index - 1] & AUXILIARY != 0)


@kernel
def _find_content_runs(
    flags: np.ndarray,
    gap_types: np.ndarray,
    is_joined: np.ndarray,
    is_content: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
) -> int:
    """Write the maximal runs of joined content words, and return their count.

    All arrays have shape (token_count,): int16, uint8, bool, bool, and the int64 outputs.
    """
    token_count = len(flags)
    # A compound with one content word, such as "on-line", is content as a whole.
    for index in range(1, token_count):
        is_content[index] |= (gap_types[index] == GAP_HYPHEN) & is_content[index - 1]
    for index in range(token_count - 1, 0, -1):
        is_content[index - 1] |= (gap_types[index] == GAP_HYPHEN) & is_content[index]

    phrase_count = 0
    for last in range(token_count):
        is_continued = last + 1 < token_count and is_joined[last + 1] and is_content[last + 1]
        if not is_content[last] or is_continued:
            continue
        # The syntactic head of a long run is at its end, so its start is dropped.
        start, word_count = last, 1
        while start and is_joined[start] and is_content[start - 1]:
            word_count += gap_types[start] != GAP_HYPHEN
            if word_count > _MAX_PHRASE_WORDS:
                break
            start -= 1
        is_single_han = flags[start] & HAN != 0 and flags[start] & SINGLE_CHARACTER != 0
        if start < last or not is_single_han:
            starts[phrase_count], lengths[phrase_count] = start, last - start + 1
            phrase_count += 1
    return phrase_count
