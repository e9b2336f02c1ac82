"""The first stage of `Tokenizer`: split bytes at ASCII separators, and intern the chunks."""

import functools
import string
from typing import Any, NamedTuple

import numpy as np

from lexweave.kernels.jit import helper, kernel
from lexweave.kernels.random import mix_bits

#: The id of the empty chunk that stands for a line break.
LINE_BREAK = 0
MAX_SEGMENT_TOKENS = 1 << 23
_TOKENS_PER_CHUNK = 32
#: A code such as `xr-500/b` has a digit within this distance of each separator.
_MAX_CODE_BYTES = 40
#: Byte classes, and the conditions under which a separator is part of a chunk.
_LETTER, _DIGIT, _IN_CODES, _IN_TERMS = 1, 2, 4, 8
_LINE_FEED, _CARRIAGE_RETURN, _SPACE, _AMPERSAND, _DOT = b"\n\r &."
_BYTES_BEFORE_LEADING_DOT = tuple(b"(,/[")


class ByteRules(NamedTuple):
    """Tables that are indexed by byte. Each is uint8 (256,)."""

    #: The byte as it is written in a chunk, or 0 for a separator.
    mapped_bytes: np.ndarray
    classes: np.ndarray
    #: For a separator: the classes between which it is part of a chunk, and the conditions.
    joined_classes: np.ndarray


@functools.cache
def build_byte_rules(is_pretokenized: bool, version: int) -> ByteRules:
    """Return the rules of tokenization `version`, or those that split at white space only."""
    rules = ByteRules(*np.zeros((3, 256), np.uint8))
    rules.mapped_bytes[128:] = np.arange(128, 256)
    rules.classes[128:] = _LETTER | _DIGIT
    if is_pretokenized:
        rules.mapped_bytes[:128] = [0 if chr(byte).isspace() else byte for byte in range(128)]
        return rules
    for characters, byte_class in ((string.ascii_letters, _LETTER), (string.digits, _DIGIT)):
        rules.mapped_bytes[list(characters.encode())] = list(characters.lower().encode())
        rules.classes[list(characters.encode())] = byte_class
    rules.joined_classes[list(b"_")] = _LETTER | _DIGIT
    rules.joined_classes[list(b"-/")] = _LETTER | _DIGIT | _IN_CODES
    rules.joined_classes[list(b"'")] = _LETTER
    rules.joined_classes[list(b".,")] = _DIGIT
    if version > 1:
        rules.joined_classes[list(b"&+#.")] |= _IN_TERMS
    return rules


class ChunkTable:
    """A hash table of up to `capacity` distinct chunks, with the text as their ids."""

    def __init__(self, capacity: int, rules: ByteRules) -> None:
        self.capacity = capacity
        self._rules = rules
        self._counts = np.zeros((capacity + 1, 2), np.int32)
        self._buckets = np.zeros((2 << (capacity - 1).bit_length(), 2), np.uint64)
        self._offsets = np.zeros(capacity + 2, np.int64)
        self._pool = np.empty(0, np.uint8)
        self._chunk_ids = np.empty(min(capacity * _TOKENS_PER_CHUNK, MAX_SEGMENT_TOKENS), np.int32)
        self._token_count, self._chunk_count = 0, 1

    def add_text(self, data: np.ndarray, start: int) -> int:
        """Read the UTF-8 `data` from `start` until the table is full. Return where it stopped."""
        pool_size = int(self._offsets[self._chunk_count])
        if pool_size + len(data) > len(self._pool):
            pool = np.empty(2 * pool_size + len(data), np.uint8)
            pool[:pool_size] = self._pool[:pool_size]
            self._pool = pool
        stop, self._token_count, self._chunk_count = _intern_chunks(
            data,
            start,
            *self._rules,
            self._buckets,
            self._offsets,
            self._pool,
            self._counts,
            self._chunk_count,
            self._chunk_ids,
            self._token_count,
        )
        return stop

    def get_chunk_ids(self) -> np.ndarray:
        """Return the text, as int32 (token_count,)."""
        return self._chunk_ids[: self._token_count]

    def get_chunks(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the int64 offsets (chunk_count + 1,) and the bytes of the distinct chunks."""
        offsets = self._offsets[: self._chunk_count + 1]
        return offsets, self._pool[: offsets[-1]]

    def get_counts(self) -> np.ndarray:
        """Return int32 (chunk_count, 2): all occurrences, and those capitalized in ASCII."""
        return self._counts[: self._chunk_count]


@helper
def _is_near_digit(data: np.ndarray, position: int) -> bool:
    """Return whether the text between the spaces around `position` may hold a code."""
    for step in (-1, 1):
        index = position + step
        while 0 <= index < len(data) and abs(index - position) < _MAX_CODE_BYTES:
            if data[index] <= _SPACE:
                break
            # Full-width and mathematical digits start with a byte from 0xEF.
            if 48 <= data[index] <= 57 or data[index] >= 0xEF:
                return True
            index += step
    return False


@helper
def _is_term_symbol(data: np.ndarray, position: int, mapped_bytes: np.ndarray) -> bool:
    """Return whether the `&`, `+`, `#` or `.` at `position` of uint8 `data` may be part of a term.

    The token pattern decides on the first three. Dots are decided here, where case is known:
    `Node.js`, `ASP.NET` and `.NET` are terms, but `end.Next`, `U.S` and `...and` are not.
    """
    if data[position] == _AMPERSAND:
        return position + 1 < len(data) and mapped_bytes[data[position + 1]] != 0
    if data[position] != _DOT:
        return True
    if position + 2 >= len(data):
        return False
    first, second = data[position + 1], data[position + 2]
    is_lower = 97 <= first <= 122 and 97 <= second <= 122
    if not (is_lower or (65 <= first <= 90 and 65 <= second <= 90)):
        return False
    previous = data[position - 1] if position else _SPACE
    return (
        previous <= _SPACE or mapped_bytes[previous] != 0 or previous in _BYTES_BEFORE_LEADING_DOT
    )


@kernel
def _intern_chunks(
    data: np.ndarray,
    start: int,
    mapped_bytes: np.ndarray,
    classes: np.ndarray,
    joined_classes: np.ndarray,
    buckets: np.ndarray,
    offsets: np.ndarray,
    pool: np.ndarray,
    counts: np.ndarray,
    chunk_count: int,
    chunk_ids: np.ndarray,
    token_count: int,
) -> tuple[Any, int, int]:
    """Implement `ChunkTable.add_text`. Return where it stopped, `token_count` and `chunk_count`.

    A row of uint64 `buckets` (power of two, 2) has a chunk's key, and `length << 32 | chunk_id`.
    Chunk c is the uint8 `pool[offsets[c]:offsets[c + 1]]`. Indices are unsigned, which spares
    Numba's test for a negative index.
    """
    has_terms = joined_classes[_DOT] & _IN_TERMS
    mask, one = np.uint64(len(buckets) - 1), np.uint64(1)
    i, byte_count = np.uint64(start), np.uint64(len(data))
    while i < byte_count and token_count < len(chunk_ids) and chunk_count < len(counts):
        if not mapped_bytes[data[i]] and not (
            data[i] == _DOT and has_terms and _is_term_symbol(data, np.int64(i), mapped_bytes)
        ):
            if data[i] == _LINE_FEED or data[i] == _CARRIAGE_RETURN:
                chunk_ids[token_count] = LINE_BREAK
                token_count += 1
                # A segment should end with a line, since a phrase cannot span two segments.
                if 8 * token_count > 7 * len(chunk_ids) or 8 * chunk_count > 7 * len(counts):
                    return np.int64(i + one), token_count, chunk_count
            i += one
            continue
        # The chunk is copied to the end of the pool, and stays there only if it is new.
        pool_start = pool_end = np.uint64(offsets[np.uint64(chunk_count)])
        key, is_capitalized = np.uint64(0), mapped_bytes[data[i]] > data[i]
        while i < byte_count:
            byte = mapped_bytes[data[i]]
            if not byte:
                byte, joined = data[i], joined_classes[data[i]]
                if not joined:
                    break
                if not (joined & _IN_TERMS and _is_term_symbol(data, np.int64(i), mapped_bytes)):
                    if i + one == byte_count:
                        break
                    if not (joined & classes[data[i - one]] and joined & classes[data[i + one]]):
                        break
                    if joined & _IN_CODES and not _is_near_digit(data, np.int64(i)):
                        break
            pool[pool_end] = byte
            key = ((key << np.uint64(8)) | (key >> np.uint64(56))) ^ np.uint64(byte)
            pool_end += one
            i += one
        # Up to eight bytes, the key is the chunk itself. Longer chunks are compared in the pool.
        length = pool_end - pool_start
        bucket = mix_bits(key) & mask
        while True:
            chunk_id = buckets[bucket, 1] & np.uint64(0xFFFFFFFF)
            if not chunk_id:
                chunk_id = np.uint64(chunk_count)
                buckets[bucket, 0], buckets[bucket, 1] = key, (length << np.uint64(32)) | chunk_id
                chunk_count += 1
                offsets[chunk_count] = pool_end
                break
            if buckets[bucket, 0] == key and buckets[bucket, 1] >> np.uint64(32) == length:
                if length <= np.uint64(8):
                    break
                # Equal keys and equal earlier bytes imply that the last eight are equal too.
                known_start, j = np.uint64(offsets[chunk_id]), np.uint64(0)
                while j + np.uint64(8) < length and pool[known_start + j] == pool[pool_start + j]:
                    j += one
                if j + np.uint64(8) >= length:
                    break
            bucket = (bucket + one) & mask
        counts[chunk_id, 0] += 1
        counts[chunk_id, 1] += is_capitalized
        chunk_ids[np.uint64(token_count)] = chunk_id
        token_count += 1
        # Skipping the usual single space here avoids a mispredicted branch for each token.
        if i + one < byte_count:
            i += np.uint64(data[i] == _SPACE)
    return np.int64(i), token_count, chunk_count
