"""Decide whether a full stop, question mark or other terminator ends a sentence."""

import numpy as np

from lexweave.kernels.jit import helper
from lexweave.tokenization.sentences.context import (
    Word,
    read_next_word,
    read_previous_word,
    skip_trailers,
)
from lexweave.tokenization.sentences.rules import (
    ABBREVIATION,
    ALPHANUMERIC,
    CLOSER,
    COMMA,
    DIGIT,
    EXCLAIMED_NAME,
    HANGUL,
    IDEOGRAPHIC,
    LETTER,
    LOWER,
    NUMBER_PREFIX,
    PREFIX,
    SPACE,
    SPEECH_VERB,
    STARTER,
    SUFFIX,
    TERMINATOR,
    UNSPACED_TERMINATOR,
    UPPER,
    SentenceRules,
    get_flags,
    read_character,
    read_previous_character,
    skip_forward,
)

#: The decisions on a terminator.
NO_BOUNDARY, BOUNDARY, BOUNDARY_UNLESS_ABBREVIATION = range(3)

_SPACE, _DOT, _HYPHEN, _COLON, _DIGIT_ONE = b" .-:1"
_OPEN_PARENTHESIS, _OPEN_BRACKET, _CLOSE_BRACKET = b"([]"
_ROMAN_DIGITS = tuple(b"ivx")


@helper
def classify_terminator(
    rules: SentenceRules, data: np.ndarray, sentence_start: int, mark: int, stop: int
) -> tuple[int, int, int]:
    """Classify the terminator at `mark` of a sentence in a paragraph that ends at `stop`.

    Return the decision, the end of the punctuation, and the start of the word before it.
    """
    mark_flags, mark_end = read_character(rules, data, mark)
    end = skip_trailers(rules, data, mark, stop)
    run_end = skip_forward(rules, data, mark, end, TERMINATOR)
    is_closed = get_flags(rules, data, run_end, end) & CLOSER != 0
    word = read_previous_word(rules, data, mark, sentence_start)
    following = read_next_word(rules, data, end, stop)
    next_flags = following.first_flags
    last_flags = read_previous_character(rules, data, mark)[0] if mark > sentence_start else 0
    is_bracketed = mark > sentence_start and data[mark - 1] in (_OPEN_BRACKET, _OPEN_PARENTHESIS)
    decision = BOUNDARY
    if following.start >= stop or next_flags & COMMA:
        decision = NO_BOUNDARY
    elif mark_flags & UNSPACED_TERMINATOR:
        is_decimal = data[mark_end - 1] == 0x8E and last_flags & (DIGIT | UPPER) != 0
        # The Japanese particles と and っ attach a quotation to the rest of its sentence.
        is_quoted = is_closed and data[end] == 0xE3 and data[end + 1] == 0x81
        if is_decimal or (is_quoted and data[end + 2] in (0xA8, 0xA3)):
            decision = NO_BOUNDARY
    elif not get_flags(rules, data, end, stop) & SPACE:
        is_ellipsis = data[mark] == 0xE2 or (data[mark] == _DOT and run_end > mark_end)
        is_ideographic = last_flags & next_flags & IDEOGRAPHIC != 0
        has_footnote = data[end - 1] == _CLOSE_BRACKET and next_flags & UPPER != 0
        # A space is missing, as in "It ended.Then we left".
        is_run_on = following.list_flags & STARTER != 0 and word.end - word.start > 2
        is_run_on &= word.first_flags & LOWER != 0 and not word.list_flags
        is_run_on &= get_flags(rules, data, following.end, stop) & SPACE != 0
        is_run_on &= word.start > sentence_start and data[word.start - 1] <= _SPACE
        # A footnote number has lost its superscript, as in "the innovation.23 Then".
        is_numbered = following.start == mark_end and following.end <= mark_end + 3
        is_numbered &= next_flags & DIGIT != 0 and last_flags & LOWER != 0
        is_numbered &= word.end - word.start > 3 and not word.list_flags
        if is_numbered and get_flags(rules, data, following.end, stop) & SPACE:
            if read_next_word(rules, data, following.end, stop).list_flags & STARTER:
                end = following.end
            else:
                decision = NO_BOUNDARY
        elif is_ellipsis or not (is_ideographic or is_run_on or has_footnote):
            decision = NO_BOUNDARY
        elif is_run_on and following.start > end:
            end = run_end
    elif data[mark] == _DOT and run_end == mark_end and not _is_spaced_ellipsis(data, mark, end):
        decision = _classify_full_stop(rules, data, sentence_start, word, following)
        if is_closed and next_flags & LOWER:
            decision = NO_BOUNDARY
        elif decision == BOUNDARY_UNLESS_ABBREVIATION and end > mark_end:
            decision = BOUNDARY
    elif data[run_end - 1] == _DOT or data[run_end - 1] == 0xA6:
        if is_bracketed or mark == sentence_start or next_flags & (LOWER | DIGIT):
            decision = NO_BOUNDARY
    elif is_closed:
        verb = read_next_word(rules, data, following.end, stop)
        if is_bracketed or next_flags & LOWER or verb.list_flags & SPEECH_VERB:
            decision = NO_BOUNDARY
    elif word.list_flags & EXCLAIMED_NAME and not following.list_flags & STARTER:
        decision = NO_BOUNDARY
    return decision, end, word.start


@helper
def _classify_full_stop(
    rules: SentenceRules, data: np.ndarray, sentence_start: int, word: Word, following: Word
) -> int:
    """Return the decision on a single full stop between `word` and `following`."""
    if word.start == word.end:
        return BOUNDARY
    is_starter = following.list_flags & STARTER != 0
    is_one_character = read_character(rules, data, word.start)[1] == word.end
    is_number = _is_section_number(data, word)
    is_roman = _is_roman_numeral(data, word)
    # A list item's label stays with the item.
    if is_number or is_roman or (is_one_character and word.first_flags & (UPPER | LOWER)):
        prefix_flags, position = 0, sentence_start
        while position < min(word.start, sentence_start + 8):
            flags, position = read_character(rules, data, position)
            prefix_flags |= flags
        if position >= word.start and not prefix_flags & ALPHANUMERIC:
            return NO_BOUNDARY
        is_first_item = is_one_character and data[word.start] == _DIGIT_ONE
        if is_first_item and data[word.start - 1] <= _SPACE and data[word.start - 2] == _COLON:
            return NO_BOUNDARY
    if rules.has_dotted_ordinals and (word.first_flags & DIGIT or is_roman):
        if following.first_flags & (LOWER | DIGIT):
            return NO_BOUNDARY
        if rules.has_capitalized_nouns and (is_number or is_roman) and not is_starter:
            return NO_BOUNDARY
    if word.list_flags & PREFIX:
        return NO_BOUNDARY
    if word.list_flags & NUMBER_PREFIX and following.first_flags & DIGIT:
        return NO_BOUNDARY
    is_initial = is_one_character and word.first_flags & LETTER != 0
    is_initial &= not word.first_flags & (LOWER | IDEOGRAPHIC | HANGUL)
    if is_initial or word.list_flags & ABBREVIATION:
        return BOUNDARY if is_starter else NO_BOUNDARY
    if word.list_flags & SUFFIX:
        return BOUNDARY if following.first_flags & UPPER else NO_BOUNDARY
    if _is_dotted_abbreviation(rules, data, word):
        return BOUNDARY if is_starter else NO_BOUNDARY
    if is_one_character and word.first_flags & LOWER:
        # As in "z. B.".
        is_letter = following.end - following.start == word.end - word.start
        if following.first_flags & LOWER or (is_letter and not is_starter):
            return NO_BOUNDARY
    return BOUNDARY if is_starter or word.first_flags & DIGIT else BOUNDARY_UNLESS_ABBREVIATION


@helper
def _is_dotted_abbreviation(rules: SentenceRules, data: np.ndarray, word: Word) -> bool:
    """Return whether `word` is like `Dr.-Ing`, or has parts of one or two letters, as `M.Sc`."""
    part_length = dot_count = 0
    position = word.start
    while position < word.end:
        if data[position] == _HYPHEN:
            return True
        is_separator = data[position] == _DOT
        flags, position = read_character(rules, data, position)
        dot_count += is_separator
        part_length = 0 if is_separator else part_length + 1
        if part_length > 2 or not (is_separator or flags & LETTER):
            return False
    return dot_count > 0


@helper
def _is_roman_numeral(data: np.ndarray, word: Word) -> bool:
    for position in range(word.start, word.end):
        if data[position] | 32 not in _ROMAN_DIGITS:
            return False
    return word.end > word.start


@helper
def _is_section_number(data: np.ndarray, word: Word) -> bool:
    """Return whether `word` is like `12` or `2.1`."""
    digit_count = 0
    for position in range(word.start, word.end):
        digit_count = 0 if data[position] == _DOT else digit_count + 1
        if digit_count > 3 or not (data[position] == _DOT or 48 <= data[position] <= 57):
            return False
    return word.end > word.start


@helper
def _is_spaced_ellipsis(data: np.ndarray, mark: int, end: int) -> bool:
    return mark + 4 < end and data[mark + 2] == _DOT and data[mark + 4] == _DOT
