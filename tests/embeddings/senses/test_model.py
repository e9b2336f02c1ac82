import numpy as np
import pyarrow as pa
import pytest

import lexweave
from tests.support import to_vector_matrix

ANIMAL_SENSE, DEVICE_SENSE = "mouse%1:05:00::", "mouse%1:06:00::"


@pytest.mark.parametrize("job", ["build", "senses"])
def test_weighted_sense_vectors_sum_to_word_vector(model, job):
    senses = (model if job == "build" else lexweave.senses(model, quiet=True)).table("senses")
    words, word_indices = np.unique(senses["word"].to_pylist(), return_inverse=True)
    weights, vectors = senses["weight"].to_numpy(), to_vector_matrix(senses)
    expected = model.words[words]
    mixtures = np.zeros(expected.shape)
    np.add.at(mixtures, word_indices, weights[:, None] * vectors)
    assert np.bincount(word_indices, weights) == pytest.approx(1)
    assert weights.min() > 0
    assert mixtures == pytest.approx(expected, abs=1e-4)
    is_monosemous = np.bincount(word_indices)[word_indices] == 1
    assert is_monosemous.sum() > 100
    assert np.array_equal(vectors[is_monosemous], expected[word_indices[is_monosemous]])
    assert len(set(senses["sense"].to_pylist())) == len(senses)


def test_senses_follow_neighbours_and_weights_follow_word_vector():
    animals, devices = ["rodent", "rat", "hamster", "squirrel"], ["device", "computer", "cursor"]
    neighbour_vectors = [[1.0, 0.0]] * len(animals) + [[0.0, 1.0]] * len(devices)
    device_weights = []
    for animal_fraction in (0.95, 0.05):
        vectors = [[animal_fraction, 1 - animal_fraction], *neighbour_vectors]
        table = pa.table({"word": ["mouse", *animals, *devices], "vector": vectors})
        result = lexweave.senses(table, quiet=True)
        animal, device = result.senses[[ANIMAL_SENSE, DEVICE_SENSE]]
        assert animal[0] > device[0] and device[1] > animal[1]
        device_weights.append(dict(result.senses_of("mouse"))[DEVICE_SENSE])
    assert device_weights[1] > 2 * device_weights[0]
