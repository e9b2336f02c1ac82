import numpy as np

from lexweave.cluster.sharded_vectors import compute_gram_matrix


def test_gram_matrix_is_exact_beyond_float32_precision():
    assert compute_gram_matrix(np.ones((2**24 + 5, 1), np.float32)).item() == 2**24 + 5
