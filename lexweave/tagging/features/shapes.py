"""The shape of a word: `Xx-d` for `Apollo-11`.

A run of capitals becomes X, a run of other letters x, and a run of digits d.
"""

import functools
from typing import Any

import numpy as np

from lexweave.kernels.arrays import make_read_only
from lexweave.kernels.jit import kernel
from lexweave.tokenization.character_table import (
    CharacterTable,
    decode_character,
    match_character_classes,
)

#: The int64 offsets (string_count + 1,) and the uint8 data of UTF-8 strings.
StringBuffers = tuple[np.ndarray, np.ndarray]

UPPER_SYMBOL, LOWER_SYMBOL, _NUMBER_SYMBOL = b"Xxd"
_OTHER, _UPPER, _TITLE, _LOWER, _MARK, _NUMBER = range(6)
#: The classes are disjoint.
_CLASS_PATTERNS = {
    _UPPER: r"\p{Lu}",
    _TITLE: r"\p{Lt}",
    _LOWER: r"[\p{Ll}\p{Lo}\p{Lm}]",
    _MARK: r"\p{M}",
    _NUMBER: r"\p{N}",
}


@functools.cache
def _get_class_table() -> CharacterTable:
    return CharacterTable(lambda characters: match_character_classes(characters, _CLASS_PATTERNS))


def compute_shapes(words: StringBuffers) -> StringBuffers:
    """Return the shape of each of `words`, in read-only buffers."""
    offsets, data = words
    classes = _get_class_table().get_values(data[offsets[0] : offsets[-1]])
    shape_offsets, shape_data = _write_shapes(offsets, data, classes)
    return make_read_only(shape_offsets), make_read_only(shape_data)


@kernel
def _write_shapes(
    offsets: np.ndarray, data: np.ndarray, classes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the offsets and the bytes of the shapes.

    Parameters
    ----------
    offsets, data : int64 (word_count + 1,) and uint8. The words in UTF-8
    classes : uint16. The class of every code point of the words
    """
    shape_offsets = np.empty(len(offsets), np.int64)
    shape_data = np.empty(offsets[-1] - offsets[0], np.uint8)
    shape_offsets[0] = size = 0
    for word in range(len(offsets) - 1):
        position, previous_class = offsets[word], _OTHER
        while position < offsets[word + 1]:
            code_point, next_position = decode_character(data, position)
            character_class: Any = np.int64(classes[code_point])
            if character_class == _TITLE:
                # A title-case letter starts a new run of lower-case letters.
                character_class, previous_class = _LOWER, _OTHER
            elif character_class == _MARK:
                character_class = _LOWER if previous_class == _LOWER else _OTHER
            if character_class == _OTHER:
                for source in range(position, next_position):
                    shape_data[size] = data[source]
                    size += 1
            elif character_class != previous_class:
                letter_symbol = UPPER_SYMBOL if character_class == _UPPER else LOWER_SYMBOL
                shape_data[size] = _NUMBER_SYMBOL if character_class == _NUMBER else letter_symbol
                size += 1
            position = next_position
            previous_class = character_class
        shape_offsets[word + 1] = size
    return shape_offsets, shape_data
