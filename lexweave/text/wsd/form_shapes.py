"""Test the characters of word forms. Compiling a regex costs more than matching one sentence."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.kernels.arrays import get_string_buffers, to_numpy
from lexweave.kernels.jit import kernel

_LETTER_OR_NUMBER, _WORD, _OTHER_ASCII, _OTHER_UNICODE = range(4)
_LOWER_A, _LOWER_Z, _ZERO, _NINE = b"az09"


def mark_letters_and_numbers(forms: pa.Array) -> np.ndarray:
    """Return a mask of the lower-case `forms` that are one ASCII letter, or only ASCII digits."""
    return _classify_shapes(*get_string_buffers(forms)) == _LETTER_OR_NUMBER


def mark_words(forms: pa.Array) -> np.ndarray:
    """Return a mask of the lower-case `forms` that have a letter before their last character."""
    shapes = _classify_shapes(*get_string_buffers(forms))
    is_word = shapes == _WORD
    undecided = np.flatnonzero(shapes == _OTHER_UNICODE)
    if len(undecided):
        is_word[undecided] = to_numpy(pc.match_substring_regex(forms.take(undecided), r"\pL."))
    return is_word


@kernel
def _classify_shapes(offsets: np.ndarray, data: np.ndarray) -> np.ndarray:
    """Return uint8 (form_count,), from int64 `offsets` (form_count + 1,) into the uint8 `data`."""
    shapes = np.empty(len(offsets) - 1, np.uint8)
    for form in range(len(shapes)):
        start, stop = offsets[form], offsets[form + 1]
        shape = _OTHER_ASCII
        digit_count = 0
        for i in range(start, stop):
            digit_count += _ZERO <= data[i] <= _NINE
            if data[i] >= 0x80:
                shape = _OTHER_UNICODE
            elif _LOWER_A <= data[i] <= _LOWER_Z:
                if i + 1 < stop:
                    shape = _WORD
                    break
                if i == start:
                    shape = _LETTER_OR_NUMBER
        shapes[form] = _LETTER_OR_NUMBER if 0 < digit_count == stop - start else shape
    return shapes
