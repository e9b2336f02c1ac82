"""The bitmap and the string index, against NumPy and a dict."""

import numpy as np
import pyarrow as pa
import pytest

from lexweave.kernels import string_index
from lexweave.kernels.arrays import TEXT
from lexweave.kernels.hashing import hash_keys, intern_sorted_keys
from lexweave.kernels.string_index import StringIndex


@pytest.mark.parametrize("minimum", [0, -70, -(2**63), 2**63 - 10**6])
@pytest.mark.parametrize("span", [1, 64, 65, 5000, 10**6])
def test_sorted_interning_of_integers_matches_numpy(minimum, span):
    values = minimum + np.random.default_rng(span).integers(span, size=300)
    keys, indices = intern_sorted_keys(pa.chunked_array([values[:7], values[:0], values[7:]]))
    expected_keys, expected_indices = np.unique(values, return_inverse=True)
    assert keys.to_pylist() == expected_keys.tolist()
    assert indices.dtype == np.int32 and np.array_equal(indices, expected_indices)


@pytest.mark.parametrize("hash_mask", [-1, 7 << 16])
def test_string_index_is_exact_even_if_hashes_collide(hash_mask, monkeypatch):
    monkeypatch.setattr(string_index, "hash_keys", lambda keys: hash_keys(keys) & hash_mask)
    indices = {f"wörd{number}": index for index, number in enumerate(range(0, 100, 3))}
    keys = ["", *(f"wörd{number}" for number in range(100))]
    actual = StringIndex.from_strings(pa.array(indices, TEXT)).find(pa.array(keys, TEXT))
    assert actual.tolist() == [indices.get(key, -1) for key in keys]
