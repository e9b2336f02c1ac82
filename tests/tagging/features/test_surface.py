"""The kernels of shapes and affixes, against their definitions."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lexweave.kernels.arrays import TEXT, create_string_array, get_string_buffers
from lexweave.tagging.features.shapes import compute_shapes
from lexweave.tagging.features.surface import SPELLING_MEMBERS, compute_spelling_group
from lexweave.tagging.features.templates import hash_values

pytestmark = pytest.mark.fuzz

CHARACTERS = st.sampled_from("aXxZd09-. éÉ\u01c5\u02b0\u0301\u0663\u2167北😀") | st.characters(
    codec="utf-8"
)
WORD_LISTS = st.lists(st.text(CHARACTERS, max_size=11), max_size=6)
SHAPE_RULES = {r"\p{Lu}+": "X", r"[^\P{L}X][\p{Ll}\p{Lo}\p{Lm}\p{M}]*": "x", r"\p{N}+": "d"}


@settings(deadline=None)
@given(WORD_LISTS)
def test_shapes_match_regular_expressions(words):
    expected = words = pa.array(["sliced", *words], TEXT)[1:]
    for pattern, replacement in SHAPE_RULES.items():
        expected = pc.replace_substring_regex(expected, pattern, replacement)
    assert create_string_array(*compute_shapes(get_string_buffers(words))) == expected


@settings(deadline=None)
@given(WORD_LISTS, st.integers(1, 9))
def test_affix_keys_match_string_slices(words, length):
    buffers = get_string_buffers(pa.array(words, TEXT))
    members = SPELLING_MEMBERS[f"prefix{length}"], SPELLING_MEMBERS[f"suffix{length}"]
    word_ids = np.arange(len(words), dtype=np.int32)
    group = compute_spelling_group(members, word_ids, buffers, buffers, compute_shapes(buffers))
    for keys, affix in zip(group.keys, (slice(length), slice(-length, None)), strict=True):
        expected = [word[affix] if len(word) > length else None for word in words]
        assert keys.tolist() == hash_values(pa.array(expected, TEXT)).tolist()
