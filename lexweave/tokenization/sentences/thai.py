"""Find sentence boundaries in Thai and Lao, which mark them by a space."""

import numpy as np

from lexweave.kernels.jit import helper
from lexweave.tokenization.sentences.rules import (
    CONNECTIVE,
    SPACE,
    THAI,
    TITLE,
    SentenceRules,
    get_word_flags,
    skip_forward,
)

# A Thai character has three bytes. A shorter run between spaces is a name or a list item.
_MIN_THAI_SENTENCE_BYTES, _MAX_THAI_CONNECTIVE_BYTES = 3 * 8, 3 * 8
_LINE_FEED, _CARRIAGE_RETURN = b"\n\r"


@helper
def is_thai_boundary(
    rules: SentenceRules, data: np.ndarray, sentence_start: int, start: int, end: int, stop: int
) -> bool:
    """Return whether the space after the Thai or Lao letters data[start:end] ends a sentence."""
    next_start = skip_forward(rules, data, end, stop, SPACE)
    if next_start == end or data[end] == _LINE_FEED or data[end] == _CARRIAGE_RETURN:
        return False
    next_end = skip_forward(rules, data, next_start, stop, THAI)
    if min(end - sentence_start, next_end - next_start) < _MIN_THAI_SENTENCE_BYTES:
        return False
    # The repetition mark ๆ and the abbreviation mark ฯ always take a space.
    is_repetition = data[end - 2] == 0xB9 and data[end - 1] == 0x86
    if is_repetition or (data[end - 2] == 0xB8 and data[end - 1] == 0xAF):
        return False
    for length in range(6, _MAX_THAI_CONNECTIVE_BYTES + 1, 3):
        if get_word_flags(rules, data, next_start, next_start + length) & CONNECTIVE:
            return False
        if length <= end - start:
            if get_word_flags(rules, data, end - length, end) & CONNECTIVE:
                return False
            is_name = end - start <= 2 * _MIN_THAI_SENTENCE_BYTES - 9
            if is_name and get_word_flags(rules, data, start, start + length) & TITLE:
                return False
    return True
