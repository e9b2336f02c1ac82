import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from lexweave.graphlib.algorithms.pagerank.local import compute_local_pagerank
from lexweave.graphlib.algorithms.pagerank.transition_graphs import build_transition_graphs
from lexweave.kernels.csr import CsrArrays

SIZES = [1, 7, 0, 30, 2]
OFFSETS = np.cumsum([0, *SIZES])


def generate_weights(rng, row_count, column_count):
    return rng.random((row_count, column_count)) * (rng.random((row_count, column_count)) < 0.15)


def compute_reference_ranks(weights, teleport):
    graph = nx.from_numpy_array(weights, create_using=nx.DiGraph)
    ranks = nx.pagerank(graph, personalization=dict(enumerate(teleport)), tol=1e-14, max_iter=999)
    return [ranks[vertex] for vertex in range(len(weights))]


def create_block_diagonal(blocks):
    return sparse.block_diag([sparse.csr_array(block) for block in blocks])


@pytest.mark.parametrize("column_count", [None, 1, 19])
def test_ranks_match_networkx_and_do_not_depend_on_batch(column_count):
    rng = np.random.default_rng(0)
    graphs = [generate_weights(rng, size, size) for size in SIZES]
    teleport = rng.random((sum(SIZES), column_count) if column_count else sum(SIZES)) ** 4
    ranks = compute_local_pagerank(
        build_transition_graphs([create_block_diagonal(graphs)], OFFSETS), teleport, tolerance=1e-7
    )
    for weights, start, stop in zip(graphs, OFFSETS, OFFSETS[1:], strict=False):
        for column in range(column_count or 1):
            selection = (
                np.s_[start:stop, column : column + 1] if column_count else np.s_[start:stop]
            )
            expected = compute_reference_ranks(weights, teleport[selection].ravel())
            assert ranks[selection].ravel() == pytest.approx(expected, abs=2e-6)
            unbatched_ranks = compute_local_pagerank(
                build_transition_graphs([weights]), teleport[selection], tolerance=1e-7
            )
            assert np.array_equal(unbatched_ranks, ranks[selection])


def test_factored_graph_without_loops_matches_dense_graph():
    rng = np.random.default_rng(1)
    blocks = [generate_weights(rng, size, 9) for size in SIZES]
    terms = create_block_diagonal(blocks)
    graphs = build_transition_graphs(
        [terms, terms.T], OFFSETS, loops=terms.multiply(terms).sum(axis=1)
    )
    ranks = compute_local_pagerank(graphs, np.zeros(sum(SIZES)), tolerance=1e-12)
    for block, start, stop in zip(blocks, OFFSETS, OFFSETS[1:], strict=False):
        weights = block @ block.T * (1 - np.eye(len(block)))
        assert ranks[start:stop] == pytest.approx(
            compute_reference_ranks(weights, np.ones(len(block))), abs=1e-9
        )


@pytest.mark.parametrize(
    ("factors", "offsets", "message"),
    [
        ([np.ones((2, 2))], [0, 1, 2], "joins two graphs"),
        ([np.ones((2, 1)), np.ones((1, 2))], [0, 1, 2], "joins two graphs"),
        ([np.ones((2, 3))], None, "square"),
        ([-np.ones((2, 2))], None, "negative"),
        ([np.ones((2, 2))], [0, 3], "offsets"),
        ([CsrArrays(np.array([0, 1]), np.array([1]), np.ones(1), (1, 1))], None, "column index"),
        ([CsrArrays(np.array([0, 1]), np.array([-1]), np.ones(1), (1, 1))], None, "column index"),
        ([CsrArrays(np.array([0, 2]), np.array([0]), np.ones(1), (1, 1))], None, "row offsets"),
    ],
)
def test_malformed_graphs_raise_value_error(factors, offsets, message):
    with pytest.raises(ValueError, match=message):
        build_transition_graphs(factors, offsets)


def test_csr_arrays_give_the_same_bits_as_scipy_matrices():
    rng = np.random.default_rng(2)
    matrix = create_block_diagonal([generate_weights(rng, size, 9) for size in SIZES]).tocsr()
    arrays = CsrArrays(matrix.indptr, matrix.indices, matrix.data, matrix.shape)
    expected = compute_local_pagerank(build_transition_graphs([matrix, matrix.T], OFFSETS))
    actual = compute_local_pagerank(build_transition_graphs([arrays, arrays.transpose()], OFFSETS))
    assert np.array_equal(actual, expected)
