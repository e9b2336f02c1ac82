"""Find the byte spans of the words of `tokenize_words`.

At each position the first of these alternatives that matches is a word: a run of an unspaced
script, an address, a contraction, a code, a term with a symbol (version 2), and a run of letters.
Each `_match_*` function states its regular expression, in which `\\w`, `\\d` and `\\b` are ASCII.
It takes the uint16 character `table`, the UTF-8 `data`, the `start` of the match and the `stop` of
the text, and returns the end of the match, or `start` if there is none.
"""

import numpy as np

from lexweave.kernels.jit import helper, kernel
from lexweave.tokenization.scripts import find_word_boundaries
from lexweave.tokenization.word_characters import (
    APOSTROPHE,
    ASCII_ALPHANUMERIC,
    ASCII_DIGIT,
    ASCII_LETTER,
    ASCII_WORD,
    INVISIBLE,
    UNSPACED_SCRIPT,
    WORD_PART,
    get_ascii,
    read_flags,
    skip_ascii,
)

#: Without this limit, the search from each word of `a-a-a-...` would read to the end of the text.
_MAX_CODE_PREFIX_PARTS = 20
_LOWER_CASE_BIT = 32
_SPACE, _DOT, _AT, _HASH, _COLON, _SLASH, _HYPHEN, _AMPERSAND, _PLUS, _TILDE = b" .@#:/-&+~"
_D, _E, _G, _L, _M, _N, _R, _S, _T, _V, _CAPITAL_S = b"deglmnrstvS"


def find_word_spans(
    table: np.ndarray, data: np.ndarray, text_offsets: np.ndarray, version: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the int64 starts and ends (word_count,) of the words in the UTF-8 `data`.

    `table` is from `build_character_table`, and `text_offsets` is int64 (text_count + 1,).
    """
    # Only the pages that the kernel writes take memory.
    starts, ends = np.empty(len(data), np.int64), np.empty(len(data), np.int64)
    unsegmented = np.empty(len(data) // 2, np.int64)
    word_count, unsegmented_count = _scan_words(
        table, data, text_offsets, version, starts, ends, unsegmented
    )
    starts, ends = starts[:word_count], ends[:word_count]
    if not unsegmented_count:
        return starts, ends
    unsegmented = unsegmented[:unsegmented_count]
    boundaries = find_word_boundaries(data, starts[unsegmented], ends[unsegmented])
    starts, ends = np.concatenate([starts, boundaries]), np.concatenate([ends, boundaries])
    starts.sort(kind="stable")
    ends.sort(kind="stable")
    return starts, ends


@helper
def _match_address(table: np.ndarray, data: np.ndarray, start: int, stop: int) -> int:
    r"""Match a URL, a tag, or a host or file name: `\w+://[!-~]+|[@#]\w+|\w+([.@]\w+)+`."""
    prefix_end = skip_ascii(table, data, start, stop, ASCII_WORD)
    is_tag = prefix_end == start
    if not is_tag and prefix_end + 3 < stop and data[prefix_end] == _COLON:
        if data[prefix_end + 1] != _SLASH or data[prefix_end + 2] != _SLASH:
            return start
        end = prefix_end + 3
        while _SPACE < get_ascii(data, end, stop) <= _TILDE:
            end += 1
        return end if end > prefix_end + 3 else start
    end = prefix_end
    while True:
        separator = get_ascii(data, end, stop)
        if separator != _AT and separator != (_HASH if is_tag else _DOT):
            break
        part_end = skip_ascii(table, data, end + 1, stop, ASCII_WORD)
        if part_end == end + 1:
            break
        end = part_end
        if is_tag:
            break
    return end if end > prefix_end else start


@helper
def _match_contraction(
    table: np.ndarray, data: np.ndarray, start: int, stop: int, version: int
) -> int:
    r"""Match `[a-zA-Z]+[nN]'[tT]\b|'(s|re|ve|ll|d|m)\b`. Version 2 also matches `'S`."""
    apostrophe = skip_ascii(table, data, start, stop, ASCII_LETTER)
    if apostrophe == stop:
        return start
    flags, suffix_start = read_flags(table, data, apostrophe)
    if not flags & APOSTROPHE:
        return start
    end = skip_ascii(table, data, suffix_start, stop, ASCII_WORD)
    first, last = get_ascii(data, suffix_start, stop), data[end - 1]
    if apostrophe > start:
        is_match = apostrophe - start > 1 and data[apostrophe - 1] | _LOWER_CASE_BIT == _N
        is_match &= (end - suffix_start == 1) & (first | _LOWER_CASE_BIT == _T)
    elif end - suffix_start == 1:
        is_match = (first == _S) | (first == _D) | (first == _M)
        is_match |= (first == _CAPITAL_S) & (version > 1)
    else:
        is_match = ((first == _R) | (first == _V)) & (last == _E) | (first == _L) & (last == _L)
        is_match &= end - suffix_start == 2
    return end if is_match else start


@helper
def _is_code_separator(byte: int) -> bool:
    return (byte == _HYPHEN) | (byte == _SLASH)


@helper
def _match_code(table: np.ndarray, data: np.ndarray, start: int, stop: int) -> int:
    r"""Match a code such as `xr-500/b`. With L for a letter and A for a letter or a digit:

    `(L+[-/]){0,20} L+ [-/]? \d A* ([-/]A+)+ | (L+[-/]){1,20} \d A*`
    """
    position, part_count, has_separator = start, 0, True
    while has_separator and part_count <= _MAX_CODE_PREFIX_PARTS:
        part_end = skip_ascii(table, data, position, stop, ASCII_LETTER)
        if part_end == position:
            break
        has_separator = _is_code_separator(get_ascii(data, part_end, stop))
        position = part_end + has_separator
        part_count += 1
    if not part_count or not table[get_ascii(data, position, stop)] & ASCII_DIGIT:
        return start
    end = number_end = skip_ascii(table, data, position, stop, ASCII_ALPHANUMERIC)
    while _is_code_separator(get_ascii(data, end, stop)):
        part_end = skip_ascii(table, data, end + 1, stop, ASCII_ALPHANUMERIC)
        if part_end == end + 1:
            break
        end = part_end
    is_match = end > number_end or (has_separator and part_count <= _MAX_CODE_PREFIX_PARTS)
    return end if is_match else start


@helper
def _match_symbol_term(table: np.ndarray, data: np.ndarray, start: int, stop: int) -> int:
    r"""Match `AT&T` but not `&lt`; `C#`; and `C++` or `CD4+` but not `a+b`. With L for a letter:

    `L{1,3} & (?![gl]t) L{1,2} \d* \b | L \# \B | L [a-zA-Z\d]* \+ (\+\d* | \B)`
    """
    letters_end = skip_ascii(table, data, start, stop, ASCII_LETTER)
    if letters_end == start:
        return start
    symbol_position = skip_ascii(table, data, letters_end, stop, ASCII_ALPHANUMERIC)
    symbol, end = get_ascii(data, symbol_position, stop), symbol_position + 1
    if symbol == _PLUS and get_ascii(data, end, stop) == _PLUS:
        return skip_ascii(table, data, end + 1, stop, ASCII_DIGIT)
    if symbol == _AMPERSAND and symbol_position == letters_end <= start + 3:
        suffix_length = skip_ascii(table, data, end, stop, ASCII_LETTER) - end
        if not 1 <= suffix_length <= 2:
            return start
        if suffix_length == 2 and (data[end] == _G or data[end] == _L) and data[end + 1] == _T:
            return start
        end = skip_ascii(table, data, end + suffix_length, stop, ASCII_DIGIT)
    elif symbol != _PLUS and not (symbol == _HASH and symbol_position == start + 1):
        return start
    return start if table[get_ascii(data, end, stop)] & ASCII_WORD else end


@helper
def _match_run(
    table: np.ndarray, data: np.ndarray, start: int, stop: int, mask: int, inner_mask: int
) -> tuple[int, bool]:
    """Match characters with a flag of `mask`, and between them those with one of `inner_mask`.

    Also return whether the run has two consecutive characters of an unspaced script.
    """
    position = end = start
    previous_flags = pair_flags = 0
    while position < stop:
        flags, position = read_flags(table, data, position)
        if flags & mask:
            end = position
        elif not flags & inner_mask:
            break
        pair_flags |= previous_flags & flags
        previous_flags = flags
    return end, pair_flags & UNSPACED_SCRIPT != 0


@kernel
def _scan_words(
    table: np.ndarray,
    data: np.ndarray,
    text_offsets: np.ndarray,
    version: int,
    starts: np.ndarray,
    ends: np.ndarray,
    unsegmented: np.ndarray,
) -> tuple[int, int]:
    """Write the word spans, and the indices of the words that ICU must segment. Return the counts.

    `starts`, `ends` and `unsegmented` are int64.
    """
    word_count = unsegmented_count = 0
    for text in range(len(text_offsets) - 1):
        start, stop = text_offsets[text], text_offsets[text + 1]
        while start < stop:
            if data[np.uint64(start)] == _SPACE:
                start += 1
                continue
            end = skip_ascii(table, data, start, stop, ASCII_WORD)
            # Most words are ASCII and followed by a space, where all alternatives agree.
            if end < stop and data[np.uint64(end)] != _SPACE:
                flags, next_start = read_flags(table, data, start)
                end = _match_address(table, data, start, stop)
                if end == start:
                    end = _match_contraction(table, data, start, stop, version)
                if end == start:
                    end = _match_code(table, data, start, stop)
                if end == start and version > 1:
                    end = _match_symbol_term(table, data, start, stop)
                if end == start:
                    if not flags & (UNSPACED_SCRIPT | WORD_PART):
                        start = next_start
                        continue
                    mask = UNSPACED_SCRIPT if flags & UNSPACED_SCRIPT else WORD_PART
                    inner_mask = 0 if flags & UNSPACED_SCRIPT else INVISIBLE
                    end, is_unsegmented = _match_run(table, data, start, stop, mask, inner_mask)
                    if is_unsegmented:
                        unsegmented[unsegmented_count] = word_count
                        unsegmented_count += 1
            starts[word_count], ends[word_count] = start, end
            word_count += 1
            start = end
    return word_count, unsegmented_count
