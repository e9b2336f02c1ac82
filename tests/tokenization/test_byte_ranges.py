import random

import pyarrow as pa
import pytest

from lexweave.kernels.arrays import TEXT
from lexweave.tokenization.byte_ranges import intern_strings, take_strings


@pytest.mark.parametrize("string_count", [0, 1, 5000])
def test_intern_strings_matches_arrow_dictionary_encoding(string_count):
    rng = random.Random(0)
    words = ["".join(rng.choices("abé\0", k=rng.randrange(7))) for _ in range(string_count)]
    strings = pa.array(["unused", *words], TEXT)[1:]
    distinct, ids = intern_strings(strings)
    assert distinct == strings.dictionary_encode().dictionary
    assert take_strings(distinct, ids) == strings
