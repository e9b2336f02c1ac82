"""PageRank on an undirected graph whose adjacency matrix is available only as a function."""

from collections.abc import Callable

import numpy as np

from lexweave.graphlib.algorithms.pagerank.formulas import compute_next_rank, invert_out_weights


def compute_matrix_free_pagerank(
    multiply_adjacency: Callable[[np.ndarray], np.ndarray],
    teleport: np.ndarray,
    damping: float,
    tolerance: float,
    max_iterations: int = 200,
) -> np.ndarray:
    """Return float64 (vertex_count,) ranks that sum to 1.

    Parameters
    ----------
    multiply_adjacency : returns the symmetric weight matrix times a float64 (vertex_count,) vector
    teleport : float64 (vertex_count,), non-negative weights with a positive sum
    tolerance : iteration stops when the L1 norm of the change in the ranks is at most this
    """
    degrees = multiply_adjacency(np.ones(len(teleport)))
    inverse_degrees = invert_out_weights(degrees, np.zeros(len(degrees)))
    ranks = teleport = teleport / teleport.sum()
    for _ in range(max_iterations):
        previous_ranks = ranks
        inflow = multiply_adjacency(ranks * inverse_degrees)
        ranks = compute_next_rank(inflow, ranks[inverse_degrees == 0].sum(), teleport, damping)
        if np.abs(ranks - previous_ranks).sum() <= tolerance:
            break
    return ranks
