"""The rule set of corpora and embeddings: lower-case words, without punctuation or spans.

A kernel splits the bytes at ASCII separators and gives each distinct chunk an id. The Unicode
rules then run once for each distinct chunk that is not a plain ASCII word, and may split it.
"""

import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.io.results import TOKENIZATION_VERSION
from lexweave.kernels.arrays import (
    TEXT,
    compute_offsets,
    create_string_array,
    expand_row_indices,
    get_string_buffers,
    make_read_only,
    to_numpy,
)
from lexweave.kernels.hashing import intern_keys
from lexweave.kernels.jit import kernel
from lexweave.tokenization.byte_ranges import (
    gather_byte_ranges,
    get_string_bytes,
    intern_byte_ranges,
    join_byte_ranges,
)
from lexweave.tokenization.chunk_table import LINE_BREAK as LINE_BREAK
from lexweave.tokenization.chunk_table import ChunkTable, build_byte_rules
from lexweave.tokenization.hyphenation import delete_hyphenations, find_hyphenations
from lexweave.tokenization.normalization import truncate_mark_runs
from lexweave.tokenization.scripts import mark_words
from lexweave.tokenization.token_batch import TokenBatch, convert_to_text, get_text_bytes
from lexweave.tokenization.token_rules import (
    collect_language_replacements,
    compile_token_pattern,
    normalize_text,
)

_MIN_SEGMENT_CHUNKS, _MAX_SEGMENT_CHUNKS = 1 << 12, 1 << 20
_BYTES_PER_DISTINCT_CHUNK = 32
#: This noncharacter precedes a listed token whose white space was escaped.
_ESCAPE_MARKER = "\ufdd0"
_WHITE_SPACE = r"[\x00\s\v\x1c-\x1f\x{85}\p{Z}\x{fdd0}]"
_LINE_FEED, _CARRIAGE_RETURN, _SPACE = b"\n\r "
#: By version: an ASCII chunk that has none of these is one word.
_COMPLEX_ASCII_BYTES = {1: b"-/", 2: b"-/&+#"}


class TokenSegment(NamedTuple):
    """A part of a corpus, dictionary-encoded on two levels: chunks, and their words."""

    #: int32: the text, as chunk ids.
    chunks: np.ndarray
    #: int64 (chunk_count + 1,): chunk c has the words `word_ids[offsets[c]:offsets[c + 1]]`.
    offsets: np.ndarray
    word_ids: np.ndarray
    #: float32 (word_count,): the fraction of each word's occurrences that start with a capital.
    capitals: np.ndarray
    words: pa.Array
    #: int64 (word_count,)
    counts: np.ndarray

    def to_token_batch(self) -> TokenBatch:
        """Return the lines. The last is what follows the last line break."""
        chunk_words = _ChunkWords(self.offsets, self.word_ids, self.words)
        return TokenBatch(*chunk_words.expand_lines(self.chunks), self.words)


class _ChunkWords(NamedTuple):
    """The words of the distinct chunks, as in `TokenSegment`."""

    offsets: np.ndarray
    word_ids: np.ndarray
    words: pa.Array

    def expand_lines(self, chunk_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the int64 offsets of the lines of the text `chunk_ids`, and its int32 word ids."""
        return _expand_lines(*map(make_read_only, (chunk_ids, self.offsets, self.word_ids)))


@dataclass(frozen=True)
class Tokenizer:
    """The settings that a model stores, so that later text is split the same way."""

    #: "unicode" lower-cases and drops punctuation; "whitespace" only splits at white space.
    rule_set: str = "unicode"
    language: str = "en"
    version: int = TOKENIZATION_VERSION

    @classmethod
    def from_manifest(cls, settings: dict[str, Any]) -> "Tokenizer":
        """Read the value of a manifest's `tokeniser` key."""
        return cls(
            settings.get("kind", "unicode"),
            settings.get("language", "en"),
            settings.get("version", TOKENIZATION_VERSION),
        )

    def to_manifest(self) -> dict[str, Any]:
        """Return the value of a manifest's `tokeniser` key."""
        return {"kind": self.rule_set, "language": self.language, "version": self.version}

    @property
    def is_pretokenized(self) -> bool:
        return self.rule_set == "whitespace"

    def tokenize(self, texts: pa.Array) -> TokenBatch:
        """Tokenize `texts` in memory. A null is an empty text."""
        text_offsets, data = get_text_bytes(texts)
        if not self.is_pretokenized and self.version > 1:
            hyphenations = find_hyphenations(data, text_offsets)
            text_offsets, data = delete_hyphenations(data, text_offsets, hyphenations)
        lines = _join_lines(text_offsets, data).tobytes()
        # A table that is larger than the text would cost more to allocate than to fill.
        capacity = min(_choose_capacity(len(lines)), len(lines) + 8)
        batches = []
        for table in self._fill_tables([lines], capacity):
            chunk_words = self._split_chunks(table)
            line_offsets, word_ids = chunk_words.expand_lines(table.get_chunk_ids())
            batches.append(TokenBatch(line_offsets[:-1], word_ids, chunk_words.words))
        return batches[0] if len(batches) == 1 else _concatenate_segments(batches)

    def tokenize_blocks(self, blocks: Iterable[bytes], byte_count: int) -> Iterator[TokenSegment]:
        """Tokenize UTF-8 `blocks` of about `byte_count` bytes in all, in bounded segments."""
        for table in self._fill_tables(blocks, _choose_capacity(byte_count)):
            yield _create_segment(table, self._split_chunks(table))

    def apply_language_rules(self, text: bytes) -> bytes:
        """Apply the replacements of `language` to UTF-8 `text`. No other rule depends on it."""
        if not self.is_pretokenized:
            for old, new in collect_language_replacements(self.language, self.version):
                text = text.replace(old, new)
        return text

    def normalize_words(self, words: pa.Array) -> pa.Array:
        """Spell each of `words` as the vocabulary would, without splitting it. Null becomes ""."""
        words = convert_to_text(words)
        if self.is_pretokenized:
            return words
        content = get_string_bytes(words)
        is_plain = content.isascii() and b"\n" not in content
        if is_plain and self.apply_language_rules(content) == content:
            return pc.ascii_lower(words)
        offsets, data = get_text_bytes(truncate_mark_runs(words))
        _, lines = join_byte_ranges(
            np.where(data == _LINE_FEED, _SPACE, data), offsets[:-1], offsets[1:], _LINE_FEED
        )
        text = normalize_text(self.apply_language_rules(lines.tobytes()).decode(), self.version)
        return pa.array(text.split("\n")[: len(words)], TEXT)

    def _fill_tables(self, blocks: Iterable[bytes], capacity: int) -> Iterator[ChunkTable]:
        """Yield a table whenever one is full, and at the end of the UTF-8 `blocks`."""
        rules = build_byte_rules(self.is_pretokenized, self.version)
        table = ChunkTable(capacity, rules)
        for block in blocks:
            data, start = np.frombuffer(self.apply_language_rules(block), np.uint8), 0
            while (start := table.add_text(data, start)) < len(data):
                yield table
                table = ChunkTable(min(2 * table.capacity, _MAX_SEGMENT_CHUNKS), rules)
        yield table

    def _split_chunks(self, table: ChunkTable) -> _ChunkWords:
        """Split the distinct chunks of `table`. The words of the plain chunks get the first ids."""
        offsets, data = table.get_chunks()
        is_complex_byte = _build_complex_byte_table(self.is_pretokenized, self.version)
        chunk_order = np.empty(len(offsets) - 2, np.int64)
        plain_count = _partition_chunks(offsets, data, is_complex_byte, chunk_order)
        if plain_count == len(chunk_order):
            word_offsets = np.arange(-1, plain_count + 1)
            word_offsets[0] = 0
            word_ids = np.arange(plain_count, dtype=np.int32)
            return _ChunkWords(word_offsets, word_ids, create_string_array(offsets[1:], data))

        plain_chunks, complex_chunks = chunk_order[:plain_count], chunk_order[plain_count:][::-1]
        chunks = gather_byte_ranges(data, offsets[complex_chunks], offsets[complex_chunks + 1])
        if self.is_pretokenized:
            parts = _split_at_white_space(chunks)
        else:
            parts = _split_by_pattern(chunks, self.version)
        words, word_ids = intern_byte_ranges(
            np.concatenate([data, parts.data]),
            np.concatenate([offsets[plain_chunks], parts.starts + len(data)]),
            np.concatenate([offsets[plain_chunks + 1], parts.ends + len(data)]),
        )
        word_chunks = np.concatenate([plain_chunks, complex_chunks[parts.chunk_indices]])
        word_offsets = np.bincount(word_chunks + 1, minlength=len(offsets)).cumsum()
        return _ChunkWords(word_offsets, word_ids[word_chunks.argsort(kind="stable")], words)


def escape_whitespace(tokens: pa.Array) -> pa.Array:
    """Escape the listed `tokens` that hold white space, so that each stays one word."""
    offsets, data = get_string_buffers(tokens)
    concatenated = create_string_array(offsets[[0, -1]], data)
    if not pc.match_substring_regex(concatenated, _WHITE_SPACE)[0].as_py():
        return tokens
    has_white_space = pc.match_substring_regex(tokens, _WHITE_SPACE)
    return _map_selected(tokens, has_white_space, lambda token: _ESCAPE_MARKER + quote(token))


def _unescape_whitespace(tokens: pa.Array) -> pa.Array:
    is_escaped = pc.starts_with(tokens, _ESCAPE_MARKER)
    return _map_selected(tokens, is_escaped, lambda token: unquote(token[1:]))


def _map_selected(
    tokens: pa.Array, is_selected: pa.Array, function: Callable[[str], str]
) -> pa.Array:
    """Apply `function` to the selected `tokens`, once for each distinct one."""
    distinct_tokens, token_ids = intern_keys(tokens.filter(is_selected))
    replacements = pa.array(map(function, distinct_tokens.to_pylist()), TEXT)
    return pc.replace_with_mask(tokens, is_selected, replacements.take(token_ids))


class _ChunkParts(NamedTuple):
    """Part i is the word `data[starts[i]:ends[i]]`, of the chunk `chunk_indices[i]`."""

    data: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    chunk_indices: np.ndarray


def _split_at_white_space(chunks: pa.Array) -> _ChunkParts:
    lists = pc.utf8_split_whitespace(chunks)
    offsets, data = get_string_buffers(_unescape_whitespace(lists.flatten()))
    is_word = offsets[1:] > offsets[:-1]
    chunk_indices = expand_row_indices(to_numpy(lists.offsets))
    return _ChunkParts(data, offsets[:-1][is_word], offsets[1:][is_word], chunk_indices[is_word])


def _split_by_pattern(chunks: pa.Array, version: int) -> _ChunkParts:
    lines = _join_lines(*get_text_bytes(truncate_mark_runs(chunks)))
    text = mark_words(normalize_text(lines.tobytes().decode(), version), " ")
    offsets, data = get_string_buffers(pa.array(compile_token_pattern(version).findall(text), TEXT))
    word_indices = (data[offsets[:-1]] != _LINE_FEED).nonzero()[0]
    # The matches before a word that are no word are the line feeds of the earlier chunks.
    chunk_indices = word_indices - np.arange(len(word_indices))
    return _ChunkParts(data, offsets[word_indices], offsets[word_indices + 1], chunk_indices)


def _choose_capacity(byte_count: int) -> int:
    """Return the number of distinct chunks to allow in the first segment of a text."""
    expected_count = byte_count // _BYTES_PER_DISTINCT_CHUNK
    return min(max(expected_count, _MIN_SEGMENT_CHUNKS), _MAX_SEGMENT_CHUNKS)


@functools.cache
def _build_complex_byte_table(is_pretokenized: bool, version: int) -> np.ndarray:
    """Return bool (256,): whether a chunk with the byte needs the Unicode rules."""
    is_complex = np.arange(256) >= 0x80
    if not is_pretokenized:
        is_complex[list(_COMPLEX_ASCII_BYTES[version])] = True
    return is_complex


def _create_segment(table: ChunkTable, chunk_words: _ChunkWords) -> TokenSegment:
    """Count the words of `table`, and their capitalized occurrences."""
    offsets, data = table.get_chunks()
    chunk_counts, capital_counts = table.get_counts().T.copy()
    # The kernel counts only the ASCII capitals that it lower-cased.
    chunks = create_string_array(offsets, data)
    non_ascii = np.flatnonzero(~to_numpy(pc.string_is_ascii(chunks)))
    initials = pc.utf8_slice_codeunits(chunks.take(non_ascii), 0, 1)
    capitalized = non_ascii[to_numpy(pc.utf8_is_upper(initials))]
    capital_counts[capitalized] = chunk_counts[capitalized]

    word_offsets, word_ids, words = chunk_words
    word_chunks = expand_row_indices(word_offsets)
    counts = np.bincount(word_ids, chunk_counts[word_chunks], len(words)).astype(np.int64)
    capitals = np.bincount(word_ids, capital_counts[word_chunks], len(words)) / counts
    return TokenSegment(
        table.get_chunk_ids(), word_offsets, word_ids, capitals.astype(np.float32), words, counts
    )


def _concatenate_segments(batches: list[TokenBatch]) -> TokenBatch:
    """Concatenate `batches`, whose tokens after the last offset start the next batch's text."""
    forms, merged_form_ids = intern_keys(pa.concat_arrays([batch.forms for batch in batches]))
    token_bases = compute_offsets([batch.token_count for batch in batches])
    form_bases = compute_offsets([len(batch.forms) for batch in batches])
    text_ends = [batch.offsets[1:] + token_bases[i] for i, batch in enumerate(batches)]
    form_ids = [merged_form_ids[batch.form_ids + form_bases[i]] for i, batch in enumerate(batches)]
    return TokenBatch(np.concatenate([[0], *text_ends]), np.concatenate(form_ids), forms)


@kernel
def _join_lines(text_offsets: np.ndarray, data: np.ndarray) -> np.ndarray:
    """Return the texts as uint8 lines: each ends with a line feed, and has no other line break."""
    lines = np.empty(text_offsets[-1] + len(text_offsets) - 1, np.uint8)
    for text in range(len(text_offsets) - 1):
        start = text_offsets[text]
        for index in range(text_offsets[text + 1] - start):
            byte = data[np.uint64(start + index)]
            is_break = (byte == _LINE_FEED) | (byte == _CARRIAGE_RETURN)
            lines[np.uint64(start + text + index)] = _SPACE if is_break else byte
        lines[text_offsets[text + 1] + text] = _LINE_FEED
    return lines


@kernel
def _partition_chunks(
    offsets: np.ndarray, data: np.ndarray, is_complex_byte: np.ndarray, chunk_order: np.ndarray
) -> int:
    """Write the plain chunks to the front of int64 `chunk_order`, and the others from its back.

    `LINE_BREAK` is omitted. Return the number of plain chunks.
    """
    plain_count = complex_count = 0
    for chunk in range(LINE_BREAK + 1, len(offsets) - 1):
        is_complex = False
        for position in range(offsets[chunk], offsets[chunk + 1]):
            is_complex |= is_complex_byte[data[np.uint64(position)]]
        if is_complex:
            complex_count += 1
            chunk_order[len(chunk_order) - complex_count] = chunk
        else:
            chunk_order[plain_count] = chunk
            plain_count += 1
    return plain_count


@kernel
def _expand_lines(
    chunk_ids: np.ndarray, word_offsets: np.ndarray, word_ids: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the result of `_ChunkWords.expand_lines`."""
    token_count = break_count = 0
    for chunk_id in chunk_ids:
        token_count += word_offsets[np.uint64(chunk_id + 1)] - word_offsets[np.uint64(chunk_id)]
        break_count += chunk_id == LINE_BREAK
    line_offsets, token_ids = np.empty(break_count + 2, np.int64), np.empty(token_count, np.int32)
    token_count = break_count = line_offsets[0] = 0
    for chunk_id in chunk_ids:
        if chunk_id == LINE_BREAK:
            break_count += 1
            line_offsets[break_count] = token_count
        for index in range(
            word_offsets[np.uint64(chunk_id)], word_offsets[np.uint64(chunk_id + 1)]
        ):
            token_ids[np.uint64(token_count)] = word_ids[np.uint64(index)]
            token_count += 1
    line_offsets[-1] = token_count
    return line_offsets, token_ids
