"""Two-step personalized PageRank, against dense matrix powers."""

import numpy as np
import pytest
from scipy import sparse

from lexweave.graphlib.algorithms.pagerank.truncated import TwoStepWalk


@pytest.fixture
def weights():
    upper = np.triu(np.random.default_rng(0).random((12, 12)) < 0.4, 1)
    return (upper | upper.T).astype(np.float32)


def test_profiles_match_dense_matrix_powers(weights):
    degrees = weights.sum(axis=1)
    transitions = weights / degrees[:, None]
    visits = np.eye(12) + transitions + transitions @ transitions
    expected = visits / 3 * np.sqrt(degrees.sum() / degrees)
    walk = TwoStepWalk.from_matrix(sparse.csr_array(weights))
    # The second call checks that the first one cleared its scratch array.
    for sources in (np.arange(12), np.array([7, 0, 7])):
        indptr, indices, data, shape = walk.compute_profiles(sources)
        actual = sparse.csr_array((data, indices, indptr), shape).toarray()
        np.testing.assert_allclose(actual, expected[sources], rtol=1e-5)


def test_source_outside_graph_raises_value_error(weights):
    with pytest.raises(ValueError, match=r"sources span 12\.\.12; expected \[0, 12\)"):
        TwoStepWalk.from_matrix(sparse.csr_array(weights)).compute_profiles(np.array([12]))
