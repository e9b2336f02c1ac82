"""Measure each line, and classify how it starts and ends."""

from typing import Any

import numpy as np

from lexweave.kernels.jit import helper, kernel
from lexweave.tokenization.sentences.lines import (
    ENDS_COLON,
    ENDS_COMMA,
    ENDS_FUNCTION_WORD,
    ENDS_HYPHEN,
    ENDS_SENTENCE,
    ENDS_WORD,
    HAS_COMMA,
    IS_CAPITALS,
    IS_CASELESS,
    IS_MARKUP,
    IS_TITLE_CASE,
    IS_UNSPACED,
    MAX_WRAP_WIDTH,
    STARTS_BULLET,
    STARTS_CLAUSE,
    STARTS_ITEM,
    STARTS_LOWER,
    STARTS_SENTENCE,
)
from lexweave.tokenization.sentences.rules import (
    ALPHANUMERIC,
    BULLET,
    CLOSER,
    COMMA,
    DIGIT,
    FUNCTION_WORD,
    IDEOGRAPHIC,
    LETTER,
    LOWER,
    OPENER,
    SPACE,
    STARTER,
    SUPERSCRIPT,
    TERMINATOR,
    THAI,
    UNSPACED_TERMINATOR,
    UPPER,
    SentenceRules,
    get_flags,
    get_word_flags,
    read_character,
    read_previous_character,
    skip_backward,
    skip_forward,
)

_HASH, _HYPHEN, _DOT, _COLON, _PIPE, _AMPERSAND = b"#-.:|&"
_OPEN_PARENTHESIS, _CLOSE_PARENTHESIS, _OPEN_BRACKET, _CLOSE_BRACKET, _ASTERISK, _PLUS = b"()[]*+"
_SPACE, _EXCLAMATION_MARK, _QUOTATION_MARK, _QUESTION_MARK = b' !"?'
_SPACE_BIT, _NON_ASCII_BIT = 0x01, 0x80
_BLOCK_BYTES = 64
#: A character has at most four bytes, so these are enough to show that a line is too long.
_MAX_MEASURED_BYTES = 4 * (MAX_WRAP_WIDTH + 1)


@helper
def _classify_line_start(rules: SentenceRules, data: np.ndarray, start: int, end: int) -> int:
    """Return the flags that depend on the start of the non-blank line data[start:end]."""
    first_flags, second = read_character(rules, data, start)
    byte = data[start]
    if first_flags & BULLET:
        return STARTS_ITEM | STARTS_BULLET
    if byte == _PIPE and data[end - 1] == _PIPE:
        return IS_MARKUP
    if byte == _HASH and second < end and (data[second] == _HASH or data[second] == _SPACE):
        return IS_MARKUP
    is_dash = second - start == 3 and data[start + 1] == 0x80 and 0x93 <= data[start + 2] <= 0x94
    is_marker = is_dash or byte in (_HYPHEN, _ASTERISK, _PLUS)
    if is_marker and get_flags(rules, data, second, end) & SPACE:
        return STARTS_ITEM

    word_start = skip_forward(rules, data, start, end, OPENER)
    word_end = skip_forward(rules, data, word_start, min(end, word_start + 32), ALPHANUMERIC)
    word_flags = get_flags(rules, data, word_start, end)
    is_label = 0 < word_end - word_start <= (2 if word_flags & DIGIT else 1)
    if is_label and word_end + 1 < end and data[word_end + 1] <= _SPACE:
        is_numbered = data[word_end] == _DOT and not word_flags & UPPER
        if is_numbered or data[word_end] == _CLOSE_PARENTHESIS:
            return STARTS_ITEM
    if word_flags & LOWER:
        # A name such as "iPhone" may start a sentence.
        is_name = skip_forward(rules, data, word_start, word_end, LOWER) == word_start + 1
        is_name = is_name and get_flags(rules, data, word_start + 1, end) & UPPER != 0
        return 0 if is_name else STARTS_LOWER
    is_starter = get_word_flags(rules, data, word_start, word_end) & STARTER
    if not is_starter or word_end - word_start == 1:
        return 0
    # "The Times" may be a name inside a sentence, and so may a quotation, but not "The mill".
    second_word = skip_forward(rules, data, word_end, end, SPACE)
    is_clause = get_flags(rules, data, second_word, end) & (LOWER | COMMA) and word_start == start
    return STARTS_SENTENCE | (STARTS_CLAUSE if is_clause else 0)


@helper
def _classify_line_end(rules: SentenceRules, data: np.ndarray, start: int, end: int) -> int:
    """Return the flags that depend on the end of the non-blank line data[start:end]."""
    last_flags, last = read_previous_character(rules, data, end)
    if last_flags & COMMA:
        return ENDS_COMMA
    if data[last] == _COLON and not last_flags & TERMINATOR:
        return ENDS_COLON
    is_hyphen = data[last] == _HYPHEN or (
        end - last == 2 and data[last] == 0xC2 and data[end - 1] == 0xAD
    )
    is_hyphen |= (
        end - last == 3 and data[last] == 0xE2 and data[last + 1] == 0x80 and data[end - 1] == 0x90
    )
    if is_hyphen and last > start and read_previous_character(rules, data, last)[0] & LETTER:
        return ENDS_HYPHEN | ENDS_WORD
    if last_flags & LETTER:
        word_start = skip_backward(rules, data, end, max(start, end - 16), LETTER)
        is_function_word = get_word_flags(rules, data, word_start, end) & FUNCTION_WORD
        if is_function_word and word_start > start and data[word_start - 1] <= _SPACE:
            return ENDS_FUNCTION_WORD | ENDS_WORD
        return ENDS_WORD
    while data[end - 1] == _CLOSE_BRACKET:
        bracket = skip_backward(rules, data, end - 1, start, DIGIT) - 1
        if bracket <= start or data[bracket] != _OPEN_BRACKET:
            break
        end = bracket
    end = skip_backward(rules, data, end, start, CLOSER | SUPERSCRIPT | SPACE)
    if end > start and read_previous_character(rules, data, end)[0] & TERMINATOR:
        return ENDS_SENTENCE
    return ENDS_WORD


@helper
def _classify_case(rules: SentenceRules, data: np.ndarray, start: int, end: int) -> int:
    """Return `IS_CAPITALS`, `IS_TITLE_CASE` or 0 for the line data[start:end]."""
    word_count = capitalized_count = word_length = word_flags = 0
    has_lower = is_in_entity = False
    position = start
    while position < end:
        byte = data[position]
        flags, position = read_character(rules, data, position)
        if flags & COMMA and has_lower:
            return 0
        # The letters of an HTML entity, such as &amp;, have no case.
        is_in_entity = byte == _AMPERSAND or (is_in_entity and flags & LOWER != 0)
        if flags & SPACE:
            word_length = 0
        elif flags & LETTER and not is_in_entity:
            if not word_length:
                word_count += 1
                capitalized_count += flags & UPPER != 0
                word_flags = flags
            word_length += 1
            has_lower |= flags & LOWER != 0
            if word_length == 5 and word_flags & LOWER:
                return 0
    if not capitalized_count or 3 * capitalized_count < 2 * word_count:
        return 0
    return IS_TITLE_CASE if has_lower else IS_CAPITALS


@helper
def _count_block(data: np.ndarray, start: int, block_size: int, end: int) -> tuple[Any, Any, Any]:
    """Count the characters and the ASCII sentence ends of a block, ignoring bytes from `end`.

    Also return `_SPACE_BIT` if it has a space, and `_NON_ASCII_BIT` if it is not ASCII.
    """
    length = terminator_count = content_bits = np.uint8(0)
    valid_count = np.uint8(min(end - start, block_size))
    # With no branch and narrow sums, the loop vectorizes.
    for offset in range(block_size):
        byte, next_byte = data[np.uint64(start + offset)], data[np.uint64(start + offset + 1)]
        is_valid = np.uint8(offset) < valid_count
        is_mark = (byte == _EXCLAMATION_MARK) | (byte == _DOT) | (byte == _QUESTION_MARK)
        is_terminator = is_mark & (next_byte <= _QUOTATION_MARK)
        terminator_count = np.uint8(terminator_count + (is_valid & is_terminator))
        length = np.uint8(length + (is_valid & (byte & 0xC0 != 0x80)))
        byte_bits = np.uint8(byte & _NON_ASCII_BIT | (byte <= _SPACE))
        content_bits = np.uint8(content_bits | byte_bits * is_valid)
    return length, terminator_count, content_bits


@helper
def _count_line(data: np.ndarray, start: int, end: int) -> tuple[Any, Any, Any]:
    """Return the result of `_count_block` for the non-empty data[start:end]."""
    last = end - 1
    length, terminator_count = np.int64(data[last] & 0xC0 != 0x80), 0
    content_bits = data[last] & _NON_ASCII_BIT
    while start < last:
        # A block of constant size needs no scalar loop for its remainder.
        if start + _BLOCK_BYTES < len(data):
            block_length, block_terminators, block_bits = _count_block(
                data, start, _BLOCK_BYTES, last
            )
            start += _BLOCK_BYTES
        else:
            block_length, block_terminators, block_bits = _count_block(data, start, 1, last)
            start += 1
        length += block_length
        terminator_count += block_terminators
        content_bits |= block_bits
    return length, terminator_count, content_bits


@kernel
def measure_lines(
    rules: SentenceRules,
    data: np.ndarray,
    records: np.ndarray,
    offsets: np.ndarray,
    texts: np.ndarray,
) -> None:
    """Complete the `records` of the given `texts`. The last three arguments are a `Lines`."""
    for text in texts:
        for index in range(offsets[text], offsets[text + 1]):
            line = records[index]
            start = line["start"]
            end = skip_backward(rules, data, line["end"], start, SPACE)
            flags = _classify_line_start(rules, data, start, end)
            flags |= _classify_line_end(rules, data, start, end)
            end = min(end, start + _MAX_MEASURED_BYTES)
            length, terminator_count, content_bits = _count_line(data, start, end)
            is_ascii = not content_bits & _NON_ASCII_BIT

            # An ASCII line that starts in lower case is neither a headline nor in another script.
            first_flags = flag_union = get_flags(rules, data, start, end)
            if length <= MAX_WRAP_WIDTH and not (is_ascii and first_flags & LOWER):
                position = start
                while position < end and not (is_ascii and flag_union & LETTER):
                    character_flags, position = read_character(rules, data, position)
                    flag_union |= character_flags
                    terminator_count += character_flags & UNSPACED_TERMINATOR != 0
                flags |= _classify_case(rules, data, start, end)
            first_word_length, position = 0, start
            word_limit = min(end, start + MAX_WRAP_WIDTH)
            while position < word_limit and data[np.uint64(position)] > _SPACE:
                first_word_length += data[np.uint64(position)] & 0xC0 != 0x80
                position += 1

            if flag_union & (IDEOGRAPHIC | THAI):
                flags |= IS_UNSPACED | IS_CASELESS
                if first_flags & (IDEOGRAPHIC | THAI):
                    first_word_length = 2
            elif not flag_union & ALPHANUMERIC:
                if 3 <= length <= MAX_WRAP_WIDTH and not flags & ENDS_SENTENCE:
                    flags |= IS_MARKUP
            elif flag_union & LETTER and not flag_union & (UPPER | LOWER):
                flags |= IS_CASELESS
            line["flags"] |= flags | (HAS_COMMA if flag_union & COMMA else 0)
            line["length"] = line["indent"] + min(length, MAX_WRAP_WIDTH + 1)
            line["first_word_length"] = first_word_length
            line["has_space"] = content_bits & _SPACE_BIT != 0
            line["terminator_count"] = terminator_count + (flags & ENDS_SENTENCE != 0)
