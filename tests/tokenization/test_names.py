import numpy as np
import pyarrow as pa

from lexweave.tokenization.names import compute_name_keys, tokenize_names
from lexweave.tokenization.particles import tokenize_with_particles


def test_names_split_at_punctuation_but_keep_symbol_terms():
    tokens = tokenize_names(pa.array(["Paris-based Ada_Byron uses C++"]))
    assert tokens.decode_tokens().to_pylist() == "Paris - based Ada Byron uses C++".split()
    assert np.flatnonzero(tokens.has_capital).tolist() == [0, 3, 4, 6]


def test_name_keys_ignore_case_spacing_and_typography():
    keys = compute_name_keys(pa.array(['Ann "O\'Neil"', "ann  “O’NEIL”", "Ann", " "]))
    assert keys[0] == keys[1] != keys[2]
    assert keys[3] == 0


def test_korean_particle_is_split_only_from_a_known_name():
    name_keys = tokenize_names(pa.array(["서울"])).token_keys
    texts = pa.array(["서울은 서울대 부산은"])
    tokens = tokenize_with_particles(texts, 2, lambda _, keys: np.isin(keys, name_keys))
    assert tokens.decode_tokens().to_pylist() == ["서울", "은", "서울대", "부산은"]
    assert tokens.is_particle.tolist() == [False, True, False, False]
