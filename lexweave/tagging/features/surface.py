"""The attributes that need no resource: a token's spelling, and its position in the sentence."""

import functools

import numpy as np
import pyarrow as pa

from lexweave.kernels.arrays import TEXT, create_string_array, make_read_only
from lexweave.kernels.hashing import hash_keys
from lexweave.kernels.jit import helper, kernel
from lexweave.tagging.features.shapes import LOWER_SYMBOL, UPPER_SYMBOL, StringBuffers
from lexweave.tagging.features.templates import ABSENT, FLAG_NAMES, AttributeGroup, hash_values

_MAX_AFFIX_LENGTH = 9
_TOKEN, _SHAPE = _MAX_AFFIX_LENGTH + 1, _MAX_AFFIX_LENGTH + 2
#: The member of each attribute. Those of the lower-case word are 0, or the signed affix length.
SPELLING_MEMBERS = {
    "word": 0,
    "token": _TOKEN,
    "shape": _SHAPE,
    **{f"prefix{length}": length for length in range(1, _MAX_AFFIX_LENGTH + 1)},
    **{f"suffix{length}": -length for length in range(1, _MAX_AFFIX_LENGTH + 1)},
}
POSITION_MEMBERS = {name: member for member, name in enumerate((*FLAG_NAMES, "casing"))}
#: How many of a sentence's words are capitalized, which determines how informative a capital is.
_CASINGS = ("none", "some", "most")
#: A position id is the sum of the flags that apply, and the casing times `_CASING_STRIDE`.
_IS_FIRST, _IS_LAST, _CASING_STRIDE = 1, 2, 4


def compute_spelling_group(
    members: tuple[int, ...],
    word_ids: np.ndarray,
    words: StringBuffers,
    lowercase_words: StringBuffers,
    shapes: StringBuffers,
) -> AttributeGroup:
    """Return the `members` of `SPELLING_MEMBERS`. An affix as long as its word is absent.

    `word_ids` is int32 (token_count,). The other buffers have word_count strings each.
    """
    word_count = len(words[0]) - 1
    offsets, data, is_absent = _write_spellings(np.array(members), words, lowercase_words, shapes)
    values = create_string_array(offsets, data)
    keys = hash_keys(values)
    keys[is_absent] = ABSENT
    return AttributeGroup(
        word_ids,
        keys.reshape(len(members), word_count),
        lambda member_index: values.slice(member_index * word_count, word_count),
    )


@helper
def _skip_characters(data: np.ndarray, position: int, limit: int, count: int) -> int:
    """Return the byte `count` characters after `position`, or before it if `count` < 0.

    The result does not pass the byte `limit`.
    """
    step = 1 if count > 0 else -1
    for _ in range(abs(count)):
        if position != limit:
            position += step
        while position != limit and data[position] & 0xC0 == 0x80:
            position += step
    return position


@kernel
def _write_spellings(
    members: np.ndarray,
    words: StringBuffers,
    lowercase_words: StringBuffers,
    shapes: StringBuffers,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the offsets, bytes and absence flags of member_count * word_count strings.

    `members` is int64 (member_count,). The other arguments have word_count strings each.
    """
    word_count = len(words[0]) - 1
    max_size = max(len(words[1]), len(lowercase_words[1]))
    value_offsets = np.empty(len(members) * word_count + 1, np.int64)
    value_data = np.empty(len(members) * max_size, np.uint8)
    is_absent = np.empty(len(members) * word_count, np.bool_)
    value_offsets[0] = value_index = size = 0
    for member in members:
        offsets, data = lowercase_words
        if member >= _TOKEN:
            offsets, data = words if member == _TOKEN else shapes
        for word in range(word_count):
            start, stop = offsets[word], offsets[word + 1]
            is_absent[value_index] = False
            if member < 0:
                start = _skip_characters(data, stop, start, member)
                is_absent[value_index] = start == offsets[word]
            elif 0 < member <= _MAX_AFFIX_LENGTH:
                stop = _skip_characters(data, start, stop, member)
                is_absent[value_index] = stop == offsets[word + 1]
            for position in range(start, stop):
                value_data[np.uint64(size)] = data[np.uint64(position)]
                size += 1
            value_index += 1
            value_offsets[value_index] = size
    return value_offsets, value_data, is_absent


def compute_position_group(
    members: tuple[int, ...], offsets: np.ndarray, word_ids: np.ndarray, shapes: StringBuffers
) -> AttributeGroup:
    """Return the `members` of `POSITION_MEMBERS` for the sentences with `offsets`.

    `word_ids` is int32 (token_count,), and indexes `shapes`.
    """
    values, keys = _tabulate_position_values(members)
    position_ids = np.empty(len(word_ids), np.int32)
    _write_position_ids(make_read_only(offsets), make_read_only(word_ids), *shapes, position_ids)
    return AttributeGroup(position_ids, keys, values.__getitem__)


@functools.cache
def _tabulate_position_values(members: tuple[int, ...]) -> tuple[list[pa.Array], np.ndarray]:
    """Return the values and the keys of `members` for every position id."""
    position_ids = range(len(_CASINGS) * _CASING_STRIDE)
    values_by_name = {
        "bias": ["" for _ in position_ids],
        "segment": ["" for _ in position_ids],
        "first": ["" if i & _IS_FIRST else None for i in position_ids],
        "last": ["" if i & _IS_LAST else None for i in position_ids],
        "casing": [_CASINGS[i // _CASING_STRIDE] for i in position_ids],
    }
    names = list(POSITION_MEMBERS)
    values = [pa.array(values_by_name[names[member]], TEXT) for member in members]
    return values, np.array(list(map(hash_values, values)))


@kernel
def _write_position_ids(
    offsets: np.ndarray,
    word_ids: np.ndarray,
    shape_offsets: np.ndarray,
    shape_data: np.ndarray,
    position_ids: np.ndarray,
) -> None:
    """Fill int32 `position_ids` (token_count,). See `compute_position_group` for the inputs."""
    for sentence in range(len(offsets) - 1):
        start, stop = offsets[sentence], offsets[sentence + 1]
        upper_count = lower_count = 0
        for token in range(start, stop):
            shape_start = shape_offsets[word_ids[token]]
            if shape_start < shape_offsets[word_ids[token] + 1]:
                upper_count += shape_data[shape_start] == UPPER_SYMBOL
                lower_count += shape_data[shape_start] == LOWER_SYMBOL
        casing = (upper_count > 0) + (upper_count > lower_count)
        for token in range(start, stop):
            flags = _IS_FIRST * (token == start) + _IS_LAST * (token == stop - 1)
            position_ids[token] = casing * _CASING_STRIDE + flags
