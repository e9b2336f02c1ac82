"""Relate each capitalized token to the other mentions of its word in the passage.

This is the context aggregation of Ratinov and Roth (2009), section 5.1, restricted to a fixed
number of mentions so that the work is linear. The case of a word elsewhere in the passage, and the
longest name that contains it, follow Chieu and Ng (2002).

A mention is a capitalized token, unless its word has a capital only where any word would. A run is
a maximal sequence of adjacent mentions, such as `New York Times`.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.kernels.arrays import TEXT, freeze_arrays
from lexweave.kernels.jit import helper, kernel
from lexweave.tagging.features.shapes import LOWER_SYMBOL, UPPER_SYMBOL, StringBuffers
from lexweave.tagging.features.templates import ABSENT

_SELF, _START, _END, _PREVIOUS, _NEXT, _FIRST, _SECOND_NEXT = range(7)
_FULL_START, _FULL_END, _TITLE = range(7, 10)
#: The columns of `Mentions.anchors` that a template's `@anchor` stands for.
ANCHOR_COLUMNS = {
    "name": (_SELF,),
    "start": (_START,),
    "end": (_END,),
    "repeat": (_PREVIOUS, _NEXT, _FIRST, _SECOND_NEXT),
    "near": (_PREVIOUS, _NEXT),
    "full_start": (_FULL_START,),
    "full_end": (_FULL_END,),
    "title": (_TITLE,),
}
#: A longer run is a list or a heading, and not the full form of a name.
_MAX_NAME_LENGTH = 6

#: The case of a token. A capital is forced at the start of a sentence or a quotation, and in a
#: sentence that has no lower-case letter.
_LOWER, _CAPITAL, _FORCED, _NO_LETTER = range(4)
_CASE_NAMES = ("lower", "capital", "forced")
_QUOTES = tuple(b'"`:')
#: A usage id is 8 times a token's case, plus bit c for each case c of its word's other tokens.
USAGE_VALUES = pa.array(
    [
        None
        if case == _LOWER and not other_cases >> _CAPITAL & 1
        else f"{name}/" + "+".join(n for i, n in enumerate(_CASE_NAMES) if other_cases >> i & 1)
        for case, name in enumerate(_CASE_NAMES)
        for other_cases in range(8)
    ],
    TEXT,
)


class Mentions(NamedTuple):
    #: int32 (mention_count, 10), in order of occurrence. Token indices, or `ABSENT`.
    anchors: np.ndarray
    #: int32 (token_count,). Indexes `USAGE_VALUES`.
    usage_ids: np.ndarray
    #: int32 (token_count,). Equal for tokens that differ only in case.
    words: np.ndarray
    #: int32 (token_count,). The word of a lower-case token, or else a negative id of the first
    #: symbol of its shape, so that all numbers are alike, and all capitalized words.
    context_ids: np.ndarray
    #: int64 (passage_count + 1,). The first sentence of each passage.
    passage_offsets: np.ndarray


def find_mentions(
    offsets: np.ndarray,
    passage_offsets: np.ndarray,
    word_ids: np.ndarray,
    folded_ids: np.ndarray,
    shapes: StringBuffers,
) -> Mentions:
    """Find and link the mentions of a batch.

    Parameters
    ----------
    offsets : int64 (sentence_count + 1,), the first token of each sentence
    passage_offsets : int64 (passage_count + 1,), the first sentence of each passage
    word_ids : int32 (token_count,), into `shapes` and `folded_ids`
    folded_ids : int32 (word_count,), below word_count. Equal for words that differ only in case
    """
    columns = np.empty((3, len(word_ids)), np.int32)
    inputs = freeze_arrays((offsets, passage_offsets, word_ids, folded_ids))
    anchors = _link_mentions(*inputs, *shapes, columns)
    return Mentions(anchors, columns[0], columns[1], columns[2], passage_offsets)


@helper
def _classify_sentence(
    word_ids: np.ndarray, shape_offsets: np.ndarray, shape_data: np.ndarray, cases: np.ndarray
) -> bool:
    """Fill the `cases` of one sentence's tokens. Return whether it has a lower-case letter."""
    has_lower_case, is_forced = False, True
    for i in range(len(word_ids)):
        case, symbol = _NO_LETTER, 0
        for position in range(shape_offsets[word_ids[i]], shape_offsets[word_ids[i] + 1]):
            symbol = shape_data[position]
            has_lower_case |= symbol == LOWER_SYMBOL
            if symbol == UPPER_SYMBOL:
                case = _FORCED if is_forced else _CAPITAL
            elif symbol == LOWER_SYMBOL and case == _NO_LETTER:
                case = _LOWER
        cases[i] = case
        is_forced = case == _NO_LETTER and (is_forced or symbol in _QUOTES)
    if not has_lower_case:
        for i in range(len(cases)):
            cases[i] = max(cases[i], _FORCED)
    return has_lower_case


@helper
def _link_passage(
    words: np.ndarray, title_token: int, anchors: np.ndarray, rows_by_word: np.ndarray
) -> None:
    """Complete one passage's `anchors`, of which `_SELF` and `_START` are set.

    Parameters
    ----------
    words : int32 (token_count,), the folded word of each token of the batch
    rows_by_word : int32 (word_count, 3), `ABSENT` on entry and on exit
    """
    latest, first, longest = range(3)
    for row in range(len(anchors) - 1, -1, -1):
        is_last = row == len(anchors) - 1 or anchors[row + 1, _START] != anchors[row, _START]
        anchors[row, _END] = anchors[row, _SELF] if is_last else anchors[row + 1, _END]
    for row in range(len(anchors)):
        token = anchors[row, _SELF]
        rows = rows_by_word[words[token]]
        if rows[latest] == ABSENT:
            rows[first] = row
        else:
            anchors[row, _PREVIOUS] = anchors[rows[latest], _SELF]
            anchors[rows[latest], _NEXT] = token
            if rows[first] != rows[latest]:
                anchors[row, _FIRST] = anchors[rows[first], _SELF]
        rows[latest] = row
        span = anchors[row, _END] - anchors[row, _START]
        if span < _MAX_NAME_LENGTH and (
            rows[longest] == ABSENT
            or span > anchors[rows[longest], _END] - anchors[rows[longest], _START]
        ):
            rows[longest] = row
    for row in range(len(anchors) - 1, -1, -1):
        token = anchors[row, _SELF]
        rows = rows_by_word[words[token]]
        if anchors[row, _NEXT] != ABSENT:
            anchors[row, _SECOND_NEXT] = anchors[rows[latest], _NEXT]
        rows[latest] = row
        if rows[longest] != ABSENT:
            start, end = anchors[rows[longest], _START], anchors[rows[longest], _END]
            if end - start > anchors[row, _END] - anchors[row, _START]:
                anchors[row, _FULL_START], anchors[row, _FULL_END] = start, end
        anchors[row, _TITLE] = title_token
        if row == rows[first]:
            rows[latest] = rows[first] = rows[longest] = ABSENT


@kernel
def _link_mentions(
    offsets: np.ndarray,
    passage_offsets: np.ndarray,
    word_ids: np.ndarray,
    folded_ids: np.ndarray,
    shape_offsets: np.ndarray,
    shape_data: np.ndarray,
    columns: np.ndarray,
) -> np.ndarray:
    """Return the anchors, and fill int32 `columns` (3, token_count) with the next three fields.

    See `find_mentions` and `Mentions`.
    """
    usage_ids, words, context_ids = columns[0], columns[1], columns[2]
    cases = np.empty(len(word_ids), np.int32)
    has_lower_case = np.empty(len(offsets), np.int32)
    anchors = np.empty((len(word_ids), _TITLE + 1), np.int32)
    case_counts = np.empty((len(folded_ids), _NO_LETTER + 1), np.int32)
    rows_by_word = np.empty((len(folded_ids), 3), np.int32)
    case_counts[:] = 0
    rows_by_word[:] = ABSENT
    mention_count = 0
    for passage in range(len(passage_offsets) - 1):
        sentences = range(passage_offsets[passage], passage_offsets[passage + 1])
        first_token, first_row = offsets[passage_offsets[passage]], mention_count
        for sentence in sentences:
            start, stop = offsets[sentence], offsets[sentence + 1]
            has_lower_case[sentence] = _classify_sentence(
                word_ids[start:stop], shape_offsets, shape_data, cases[start:stop]
            )
            for token in range(start, stop):
                words[token] = folded_ids[word_ids[token]]
                case_counts[words[token], cases[token]] += 1
        for sentence in sentences:
            run_start = ABSENT
            for token in range(offsets[sentence], offsets[sentence + 1]):
                case, word = cases[token], words[token]
                usage_id = 8 * case
                for other_case in range(_NO_LETTER):
                    usage_id += (case_counts[word, other_case] > (other_case == case)) << other_case
                usage_ids[token] = 0 if case == _NO_LETTER else usage_id
                context_ids[token], shape_start = word, shape_offsets[word_ids[token]]
                if case != _LOWER and shape_start < shape_offsets[word_ids[token] + 1]:
                    context_ids[token] = -2 - np.int32(shape_data[shape_start])
                is_common = case_counts[word, _LOWER] > case_counts[word, _CAPITAL]
                if case == _CAPITAL or (case == _FORCED and not is_common):
                    # In a headline, adjacent capitals do not show that words form one name.
                    if run_start == ABSENT or not has_lower_case[sentence]:
                        run_start = token
                    anchors[mention_count] = ABSENT
                    anchors[mention_count, _SELF] = token
                    anchors[mention_count, _START] = run_start
                    mention_count += 1
                else:
                    run_start = ABSENT
        _link_passage(words, first_token, anchors[first_row:mention_count], rows_by_word)
        for token in range(first_token, offsets[passage_offsets[passage + 1]]):
            case_counts[words[token], cases[token]] = 0
    return anchors[:mention_count]
