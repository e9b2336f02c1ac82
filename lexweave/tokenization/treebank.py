"""The rule set of the tagger: tokens as in treebanks, which keep case and punctuation.

The pattern runs once for each distinct chunk between spaces that is not *simple*: an ASCII word
with plain punctuation around it.
"""

import functools
import re
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.io.results import TOKENIZATION_VERSION
from lexweave.kernels.arrays import TEXT, compute_offsets, get_string_buffers, to_numpy
from lexweave.kernels.jit import helper, kernel
from lexweave.tokenization.byte_ranges import intern_byte_ranges, join_byte_ranges
from lexweave.tokenization.character_table import (
    CharacterTable,
    decode_character,
    match_character_classes,
)
from lexweave.tokenization.hyphenation import Hyphenations, delete_hyphenations, find_hyphenations
from lexweave.tokenization.normalization import FORMAT_CHARACTERS
from lexweave.tokenization.scripts import UNSPACED, mark_words
from lexweave.tokenization.token_batch import SourceSpans, TokenBatch, get_text_bytes

# A space ends each chunk, and a line break the last of a sentence. The matches leave nothing out.
# The limits of 100 keep the time linear in a long run of letters, as in Chinese.
_TOKEN_V1 = r"""
    (?: https?:// | www\. ) \S* [^\s.,;:!?)\]"'’”]
  | [\w.+-]{1,64} @ [\w-]++ (?: \.[\w-]++ )+
  | (?: \p{L}\. ){2,100}+ (?!\w)
  | [\p{L}--[UNSPACED]]++ \. (?= ,?[ ] )
  | [@\#] (?!\d) [\w--[UNSPACED]]++
  | (?i: \p{L}{1,100}? (?= n['’]t\b ) | n['’]t\b | (?<=\w) ['’] (?: [smd] | re | ve | ll ) \b )
  | [\w--[UNSPACED]]++
    (?: (?: [-/&] | (?<=\d) [.,:] (?=\d) | ['’] (?! (?i: [smd] | re | ve | ll ) \b ) )
        [\w--[UNSPACED]]++ )*+
  | RUN | \.{2,} | -{2,} | \s
  | \p{Regional_Indicator}{2} | \S (?: [\p{M}\p{Emoji_Modifier}] | \u200d\S )*+
"""
# Version 2 adds terms with symbols, ends a URL at CJK punctuation, and keeps a word
# whole across a typographic hyphen or an invisible character.
_TOKEN_V2 = r"""
    (?: https?:// | www\. ) [^\s<>\u3000-\u303f\uff00-\uffef]*
    [^\s<>\u3000-\u303f\uff00-\uffef.,;:!?)\]"'’”]
  | [[\w.+-]--[UNSPACED]]{1,64} @ [[\w-]--[UNSPACED]]++ (?: \.[[\w-]--[UNSPACED]]++ )+
  | (?: [A-Za-z] [A-Za-z0-9]*+ \+\+ (?: \d\d )? | [A-Za-z] \# ) (?! [[\w+\#]--[UNSPACED]] )
  | (?: [A-Za-z] [A-Za-z0-9]*+ | (?<! [[\w.]--[UNSPACED]] ) ) \. (?: NET | Net | js ) (?! WORD )
  | (?: LETTER\. ){2,100}+ (?!WORD)
  | LETTER [LETTER\p{M}]*+ \. (?= ,?[ \xa0\u2009\u202f] )
  | [@\#] (?!\d) WORD++
  | (?i: LETTER{1,100}? (?= n['’]t\b ) | n['’]t\b | (?<=\w) ['’] (?: [smd] | re | ve | ll ) \b )
  | WORD++
    (?: (?: [-/&\u2010\u2011] | [\xad\u2060]++ | (?<=\d) [.,:] (?=\d)
          | ['’] (?! (?i: [smd] | re | ve | ll ) \b ) )
        (?! [A-Za-z] (?: \+\+ | \# ) ) WORD++ )*+
  | RUN | \.{2,} | -{2,} | \s
  | \p{Regional_Indicator}{2}
  | \S (?: [\p{M}\p{Emoji_Modifier}\U000e0020-\U000e007f] | \u200d\S )*+
""".replace("WORD", r"[\w--[UNSPACED]]").replace("LETTER", r"[\p{L}--[UNSPACED]]")
#: No match is a space followed by other characters, so two spaces can delimit the matches.
_DELIMITED_MATCH = re.compile(r"([^ ]+| )\x20\x20")

_WHITE_SPACE, _INVISIBLE = 1, 2
_TAB, _LINE_FEED, _CARRIAGE_RETURN, _SPACE, _DOT = b"\t\n\r ."
_OPENING_BYTES, _CLOSING_BYTES = tuple(b'("'), tuple(b',;!?)"')
#: The first bytes of what may follow a sentence's final full stop: a note, emoticon or dot.
_TRAILER_BYTES = tuple(b"[]):;.\xf0")


class _ChunkTokens(NamedTuple):
    """The tokens of the distinct chunks."""

    #: int64 (chunk_count + 1,): chunk c has the tokens `offsets[c]:offsets[c + 1]`.
    offsets: np.ndarray
    #: int64 (token_count,): byte offsets in the data buffer of the chunks.
    starts: np.ndarray
    ends: np.ndarray


def tokenize_treebank(
    texts: pa.Array, segments_words: bool = False, version: int = TOKENIZATION_VERSION
) -> TokenBatch:
    """Split the sentences `texts` into tokens, by the rules of tokenization `version`.

    With `segments_words`, ICU finds the words of unspaced scripts; otherwise each of their
    characters is a token. In version 2, a word that is hyphenated across lines is one token,
    whose form is shorter than its span.
    """
    text_offsets, data = get_text_bytes(texts)
    joined_offsets, joined_data = text_offsets, data
    hyphenations = find_hyphenations(data, text_offsets) if version > 1 else None
    if hyphenations is not None:
        joined_offsets, joined_data = delete_hyphenations(data, text_offsets, hyphenations)

    lines = np.empty(len(joined_data) + len(texts), np.uint8)
    chunk_starts, chunk_ends = np.empty(len(lines), np.int64), np.empty(len(lines), np.int64)
    chunk_offsets = np.empty(len(text_offsets), np.int64)
    _split_chunks(
        joined_offsets, joined_data, version, lines, chunk_offsets, chunk_starts, chunk_ends
    )
    chunk_count = chunk_offsets[-1]
    chunks, chunk_ids = intern_byte_ranges(
        lines, chunk_starts[:chunk_count], chunk_ends[:chunk_count]
    )

    distinct_offsets, distinct_data = get_string_buffers(chunks)
    chunk_tokens = _tokenize_chunks(distinct_offsets, distinct_data, segments_words, version)
    forms, chunk_form_ids = intern_byte_ranges(
        distinct_data, chunk_tokens.starts, chunk_tokens.ends
    )
    offsets, form_ids, starts, ends = _expand_chunks(
        chunk_offsets, chunk_starts, chunk_ids, distinct_offsets, *chunk_tokens, chunk_form_ids
    )
    if hyphenations is not None and len(hyphenations.starts):
        starts, ends = _restore_spans(hyphenations, starts, ends)
    return TokenBatch(offsets, form_ids, forms, SourceSpans(data, text_offsets, starts, ends))


@functools.cache
def _compile_token_pattern(segments_words: bool, version: int) -> Any:
    import regex

    # White space is half of the matches, so it is tried first.
    pattern = f"(?x)(?V1) [ \\n] | {_TOKEN_V1 if version == 1 else _TOKEN_V2}"
    run = f"[[{UNSPACED}]&&\\w]++" if segments_words else "(?!)"
    return regex.compile(pattern.replace("RUN", run).replace("UNSPACED", UNSPACED))


@functools.cache
def _build_gap_table(version: int) -> CharacterTable:
    """Return the table of the characters that are no token. Version 2 adds the invisible ones."""
    patterns = {} if version == 1 else {_INVISIBLE: f"[{FORMAT_CHARACTERS}\u200b]"}

    def classify_characters(characters: pa.Array) -> np.ndarray:
        is_space = to_numpy(pc.utf8_is_space(characters))
        return match_character_classes(characters, patterns) | is_space * _WHITE_SPACE

    return CharacterTable(classify_characters)


def _tokenize_chunks(
    offsets: np.ndarray, data: np.ndarray, segments_words: bool, version: int
) -> _ChunkTokens:
    """Tokenize the distinct chunks, which have int64 `offsets` (chunk_count + 1,) in `data`."""
    is_simple = np.empty(len(offsets) - 1, bool)
    _find_simple_chunks(offsets, data, is_simple)
    complex_chunks = (~is_simple).nonzero()[0]
    _, joined = join_byte_ranges(data, offsets[complex_chunks], offsets[1:][complex_chunks], _SPACE)
    matches = _compile_token_pattern(segments_words, version).findall(joined.tobytes().decode())
    if segments_words:
        matches = _DELIMITED_MATCH.findall(mark_words("  ".join(matches), "  ") + "  ")
    match_offsets, _ = get_string_buffers(pa.array(matches, TEXT))

    token_offsets = np.empty(len(offsets), np.int64)
    starts, ends = np.empty(len(data), np.int64), np.empty(len(data), np.int64)
    table = _build_gap_table(version).get_values(data)
    _collect_tokens(table, offsets, data, is_simple, match_offsets, token_offsets, starts, ends)
    return _ChunkTokens(token_offsets, starts[: token_offsets[-1]], ends[: token_offsets[-1]])


def _restore_spans(
    hyphenations: Hyphenations, starts: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Convert byte spans in the text without `hyphenations` to spans in the source."""
    deleted_counts = compute_offsets(hyphenations.ends - hyphenations.starts)
    deletion_positions = hyphenations.starts - deleted_counts[:-1]
    # A deletion at a token's start lies before the token, and one at its end after it.
    return (
        starts + deleted_counts[deletion_positions.searchsorted(starts, "right")],
        ends + deleted_counts[deletion_positions.searchsorted(ends, "left")],
    )


@kernel
def _split_chunks(
    text_offsets: np.ndarray,
    data: np.ndarray,
    version: int,
    lines: np.ndarray,
    chunk_offsets: np.ndarray,
    chunk_starts: np.ndarray,
    chunk_ends: np.ndarray,
) -> None:
    """Copy each text to uint8 `lines`, followed by a line feed, and split it at spaces.

    Text t receives the chunks `chunk_offsets[t]:chunk_offsets[t + 1]`, with int64 `chunk_starts`
    and `chunk_ends` in `lines`. In version 2 all ASCII white space counts as a space. The pattern
    joins a full stop to its word before a space, so a space after a final full stop becomes a tab.
    """
    chunk_count = chunk_offsets[0] = 0
    for text in range(len(text_offsets) - 1):
        first, stop = text_offsets[text], text_offsets[text + 1]
        chunk_start = first + text
        for position in range(first, stop):
            byte = data[np.uint64(position)]
            if byte == _SPACE or (_TAB <= byte <= _CARRIAGE_RETURN and version > 1):
                if version > 1 and first < position < stop - 1 and data[position - 1] == _DOT:
                    next_byte = data[position + 1]
                    is_guillemet = next_byte == 0xC2 and data[position + 2] == 0xBB
                    if is_guillemet or next_byte in _TRAILER_BYTES:
                        lines[position + text] = _TAB
                        continue
                chunk_starts[chunk_count], chunk_ends[chunk_count] = chunk_start, position + text
                chunk_count += 1
                chunk_start = position + text + 1
            lines[np.uint64(position + text)] = byte
        lines[stop + text] = _LINE_FEED
        chunk_starts[chunk_count], chunk_ends[chunk_count] = chunk_start, stop + text + 1
        chunk_count += 1
        chunk_offsets[text + 1] = chunk_count


@helper
def _skip_alphanumeric(data: np.ndarray, position: int, stop: int) -> int:
    while position < stop:
        byte = data[np.uint64(position)]
        if not (97 <= byte | 32 <= 122 or 48 <= byte <= 57):
            break
        position += 1
    return position


@kernel
def _find_simple_chunks(offsets: np.ndarray, data: np.ndarray, is_simple: np.ndarray) -> None:
    r"""Set bool `is_simple` (chunk_count,) where a chunk is `[("]?[A-Za-z0-9]+[,;!?)"]*(\.?\n)?`.

    Both patterns split such a chunk into its word and single punctuation marks.
    """
    for chunk in range(len(is_simple)):
        start, stop = offsets[chunk], offsets[chunk + 1]
        if start < stop and data[start] in _OPENING_BYTES:
            start += 1
        position = _skip_alphanumeric(data, start, stop)
        has_word = position > start
        while position < stop and data[position] in _CLOSING_BYTES:
            position += 1
        if has_word and data[stop - 1] == _LINE_FEED:
            stop -= 1 + (data[stop - 2] == _DOT)
        is_simple[chunk] = has_word and position == stop


@kernel
def _collect_tokens(
    table: np.ndarray,
    offsets: np.ndarray,
    data: np.ndarray,
    is_simple: np.ndarray,
    match_offsets: np.ndarray,
    token_offsets: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
) -> None:
    """Write the fields of `_ChunkTokens`, omitting what is blank by uint16 `table`.

    The matches, with int64 `match_offsets`, cover each complex chunk and a space after it.
    """
    token_count = match = token_offsets[0] = 0
    for chunk in range(len(is_simple)):
        start, stop = offsets[chunk], offsets[chunk + 1]
        if is_simple[chunk]:
            while start < stop and data[start] != _LINE_FEED:
                end = max(_skip_alphanumeric(data, start, stop), start + 1)
                starts[token_count], ends[token_count] = start, end
                token_count += 1
                start = end
        else:
            while start < stop:
                end = start + match_offsets[match + 1] - match_offsets[match]
                match += 1
                position, common_flags = start, _WHITE_SPACE | _INVISIBLE
                while position < end and common_flags:
                    code_point, position = decode_character(data, position)
                    common_flags &= table[code_point]
                if not common_flags:
                    starts[token_count], ends[token_count] = start, end
                    token_count += 1
                start = end
            match += 1
        token_offsets[chunk + 1] = token_count


@kernel
def _expand_chunks(
    chunk_offsets: np.ndarray,
    chunk_starts: np.ndarray,
    chunk_ids: np.ndarray,
    distinct_offsets: np.ndarray,
    token_offsets: np.ndarray,
    token_starts: np.ndarray,
    token_ends: np.ndarray,
    token_form_ids: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the token offsets of the texts, and each token's form id, byte start and byte end.

    The `chunk_*` arrays describe the chunks of `_split_chunks`, and the `token_*` arrays the
    `_ChunkTokens` of the distinct chunks, which start at `distinct_offsets`.
    """
    token_count = 0
    for chunk_id in chunk_ids:
        token_count += token_offsets[chunk_id + 1] - token_offsets[chunk_id]
    offsets = np.empty(len(chunk_offsets), np.int64)
    form_ids = np.empty(token_count, np.int32)
    starts, ends = np.empty(token_count, np.int64), np.empty(token_count, np.int64)
    token_count = offsets[0] = 0
    for text in range(len(chunk_offsets) - 1):
        for chunk in range(chunk_offsets[text], chunk_offsets[text + 1]):
            chunk_id = chunk_ids[chunk]
            # Each earlier text has one added line feed.
            shift = chunk_starts[chunk] - text - distinct_offsets[chunk_id]
            for token in range(token_offsets[chunk_id], token_offsets[chunk_id + 1]):
                form_ids[token_count] = token_form_ids[token]
                starts[token_count] = token_starts[token] + shift
                ends[token_count] = token_ends[token] + shift
                token_count += 1
        offsets[text + 1] = token_count
    return offsets, form_ids, starts, ends
