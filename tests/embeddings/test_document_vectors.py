import numpy as np
import pytest

import lexweave
from lexweave.kernels.norms import normalize_rows


def test_document_vector_is_the_weighted_sum_of_word_vectors(model):
    texts = ["The police said the fire", "", None, "police ☃ qqqq", "Governmnet"]
    words = model.words
    frequencies = words.expandos["count"] / words.expandos["count"].sum()
    weights = 1e-3 / (1e-3 + frequencies)
    rows = (words.vectors - np.average(words.vectors, 0, weights * frequencies)) * weights[:, None]
    expected = rows[[words.get_index(word) for word in texts[0].lower().split()]].sum(axis=0)

    result = lexweave.encode(texts, model=model)

    _, vectors, table = result.read_vectors("vectors")
    assert vectors[0] == pytest.approx(expected / np.linalg.norm(expected), abs=1e-5)
    assert not vectors[1:3].any()
    assert table["coverage"].to_pylist() == [1, 0, 0, 0.5, 0]
    assert vectors[4] @ normalize_rows(rows)[words.get_index("government")] > 0.95
    assert lexweave.kmeans(result, k=2).table("clusters")["key"].to_pylist() == list(range(5))
    assert len(lexweave.neighbours(result, top=1).table()) == 5


def test_unknown_code_gets_the_vector_of_a_similar_spelling():
    lines = ["fit the XR-500/B valve", "charge the PQ-77 battery"] * 30
    model = lexweave.embed(lines, dim=16, epochs=30, sample=0, quiet=True)
    assert model.words.similar_by_vector(model.vector_of("XR-510/B"))[0][0] == "xr-500/b"
    assert (model.vector_of("Valve") == model.words["valve"]).all()
