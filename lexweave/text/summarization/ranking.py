"""Rank the sentences of each group by position, or by PageRank on their similarity graph.

`lexrank` is continuous LexRank (Erkan and Radev, 2004, section 3.3). `coverage` is the same with a
teleport distribution that favors early sentences.
"""

import numpy as np

from lexweave.graphlib.algorithms.pagerank.local import compute_local_pagerank
from lexweave.graphlib.algorithms.pagerank.transition_graphs import build_transition_graphs
from lexweave.kernels.arrays import expand_row_indices
from lexweave.text.summarization.overlap_graph import build_overlap_graphs
from lexweave.text.summarization.terms import TermBags
from lexweave.text.summarization.tfidf import compute_idf, compute_sentence_vectors, sum_by_sentence
from lexweave.text.summarization.threshold_graph import rank_threshold_graphs

TOLERANCE = 1e-7
_DAMPING, _QUERY_DAMPING = 0.85, 0.3
#: For `coverage`, a sentence's teleport weight is (1 + its position) ** -_POSITION_EXPONENT.
_POSITION_EXPONENT = 0.7
#: Small beside any query match, so that position decides only in a group that has no match.
_POSITION_WEIGHT = 1e-6


def get_damping(has_query: bool) -> float:
    return _QUERY_DAMPING if has_query else _DAMPING


def compute_teleport_weights(
    bags: TermBags, positions: np.ndarray, idf: np.ndarray, method: str
) -> np.ndarray:
    """Return unnormalized float64 (sentence_count,) weights.

    `positions` is as in `rank_sentences`, and `idf` is float64 (term_count,).
    """
    exponent = -_POSITION_EXPONENT if method == "coverage" else 0
    weights = (1.0 + positions) ** exponent * _POSITION_WEIGHT
    if bags.is_query_term.any():
        weights += sum_by_sentence(bags, (idf * bags.is_query_term)[bags.term_ids]) ** 2
    return weights


def rank_sentences(
    bags: TermBags,
    positions: np.ndarray,
    method: str,
    threshold: float | None = None,
    has_query: bool = False,
) -> np.ndarray:
    """Return float64 (sentence_count,) scores that sum to 1 in each group.

    Parameters
    ----------
    positions : int64 (sentence_count,), the index of each sentence in its document
    method : "coverage", "lexrank", "textrank" or "lead"
    threshold : if given, LexRank has an unweighted edge wherever the cosine reaches it
    """
    if method == "lead":
        group_indices = expand_row_indices(bags.group_offsets)
        weights = 1 / (1.0 + positions)
        return weights / np.bincount(group_indices, weights)[group_indices]
    idf = compute_idf(bags)
    teleport = compute_teleport_weights(bags, positions, idf, method)
    damping = get_damping(has_query)
    if method == "textrank":
        return compute_local_pagerank(build_overlap_graphs(bags), teleport, damping, TOLERANCE)
    matrix, squared_norms = compute_sentence_vectors(bags, idf)
    if threshold is not None:
        return rank_threshold_graphs(
            matrix.to_scipy(), bags.group_offsets, threshold, teleport, damping, TOLERANCE
        )
    graphs = build_transition_graphs(
        [matrix, matrix.transpose()], bags.group_offsets, squared_norms
    )
    return compute_local_pagerank(graphs, teleport, damping, TOLERANCE)
