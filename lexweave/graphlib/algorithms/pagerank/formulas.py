"""The formulas that every PageRank implementation shares."""

import numpy as np

from lexweave.kernels.jit import helper

#: Subtracting a self-loop from a vertex with no other edge leaves this relative rounding error.
_RELATIVE_TOLERANCE = 1e-6


@helper
def compute_next_rank(
    inflow: float, dangling_mass: float, teleport: float, damping: float
) -> float:
    """Return a vertex's rank after one power iteration. Outside kernels it also takes arrays.

    Parameters
    ----------
    inflow : the sum over incoming edges of the source's rank times the transition probability
    dangling_mass : the total rank of the vertices without outgoing edges, which teleports
    teleport : the vertex's probability in the teleport distribution
    damping : the probability of following an edge
    """
    return damping * inflow + (1 - damping + damping * dangling_mass) * teleport


def invert_out_weights(out_weights: np.ndarray, loop_weights: np.ndarray) -> np.ndarray:
    """Return `1 / (out_weights - loop_weights)`, or 0 for a vertex with no edge but its self-loop.

    The arguments and the result are float64 (vertex_count,).
    """
    net_weights = out_weights - loop_weights
    has_edges = net_weights > _RELATIVE_TOLERANCE * out_weights
    return np.divide(1, net_weights, out=np.zeros(len(out_weights)), where=has_edges)
