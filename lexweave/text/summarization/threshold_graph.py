"""LexRank on the graph of the sentence pairs whose cosine reaches a threshold.

The edge count can be quadratic in the sentence count, so only a bounded number is stored. Here
`vectors` is always the `matrix` of `SentenceVectors`, as a SciPy CSR array.
"""

import itertools
from typing import Any

import numpy as np
import pyarrow as pa

from lexweave.graphlib.algorithms.pagerank.local import compute_local_pagerank
from lexweave.graphlib.algorithms.pagerank.matrix_free import compute_matrix_free_pagerank
from lexweave.graphlib.algorithms.pagerank.transition_graphs import build_transition_graphs
from lexweave.kernels.arrays import compute_offsets, expand_row_indices
from lexweave.kernels.csr import CsrArrays
from lexweave.kernels.hashing import hash_keys

_PAIRS_PER_BLOCK = 1 << 20
#: `TransitionGraphs` takes about 50 bytes for each edge while it is built.
MAX_GRAPH_EDGES = 1 << 21
#: A cached block takes 5 bytes for each edge.
MAX_CACHED_EDGES = 1 << 26
_COSINE_TOLERANCE = 1e-12


def find_similar_pairs(vectors: Any, threshold: float, max_edge_count: int) -> Any:
    """Return the cosines that reach `threshold`, or None if there are over `max_edge_count`.

    The result is a SciPy CSR array (sentence_count, sentence_count) with an empty diagonal.
    """
    from scipy import sparse  # Slow to import, and only `threshold` needs it.

    transposed = vectors.T.tocsr()
    blocks, edge_count = [], 0
    for start, stop in _compute_block_ranges(vectors, transposed):
        # The copy releases the memory of the entries below the threshold.
        blocks.append(_compute_block(vectors, transposed, start, stop, threshold).copy())
        edge_count += blocks[-1].nnz
        if edge_count > max_edge_count:
            return None
    return blocks[0] if len(blocks) == 1 else sparse.vstack(blocks, "csr")


def _compute_block_ranges(vectors: Any, transposed: Any) -> list[tuple[int, int]]:
    """Split the rows into ranges whose products have about `_PAIRS_PER_BLOCK` terms."""
    pair_offsets = compute_offsets(np.diff(transposed.indptr)[vectors.indices])[vectors.indptr]
    block_pair_offsets = np.arange(0, pair_offsets[-1] + 1, _PAIRS_PER_BLOCK)
    starts = np.unique(np.searchsorted(pair_offsets[:-1], block_pair_offsets))
    return list(itertools.pairwise([*starts, vectors.shape[0]]))


def _compute_block(vectors: Any, transposed: Any, start: int, stop: int, threshold: float) -> Any:
    block = vectors[start:stop] @ transposed
    is_loop = block.indices == start + expand_row_indices(block.indptr)
    block.data[is_loop | ~_reaches_threshold(block.data, threshold)] = 0
    block.eliminate_zeros()
    return block


def _reaches_threshold(cosines: np.ndarray, threshold: float) -> np.ndarray:
    return cosines >= threshold - _COSINE_TOLERANCE


def rank_threshold_graphs(
    vectors: Any,
    group_offsets: np.ndarray,
    threshold: float,
    teleport: np.ndarray,
    damping: float,
    tolerance: float,
) -> np.ndarray:
    """Return float64 (sentence_count,) ranks that sum to 1 in each group.

    `group_offsets` is int64 (group_count + 1,), and `teleport` is float64 (sentence_count,). A
    batch with too many edges is bisected, so a group's ranks depend on that group alone.
    """
    cosines = find_similar_pairs(vectors, threshold, MAX_GRAPH_EDGES)
    if cosines is not None:
        cosines.data[:] = 1
        graphs = build_transition_graphs([cosines], group_offsets)
        return compute_local_pagerank(graphs, teleport, damping, tolerance)
    if len(group_offsets) == 2:
        adjacency = _ImplicitAdjacency(vectors, threshold)
        return compute_matrix_free_pagerank(adjacency.multiply, teleport, damping, tolerance)
    middle, ranks = len(group_offsets) // 2, []
    for offsets in (group_offsets[: middle + 1], group_offsets[middle:]):
        rows = slice(offsets[0], offsets[-1])
        ranks.append(
            rank_threshold_graphs(
                vectors[rows], offsets - offsets[0], threshold, teleport[rows], damping, tolerance
            )
        )
    return np.concatenate(ranks)


class _ImplicitAdjacency:
    """One group's adjacency matrix. Equal vectors share a node; uncached blocks are recomputed."""

    def __init__(self, vectors: Any, threshold: float) -> None:
        first_rows, self._node_ids = _find_distinct_rows(vectors)
        self._vectors = vectors[first_rows]
        self._transposed = self._vectors.T.tocsr()
        self._threshold = threshold
        squared_norms = self._vectors.multiply(self._vectors).sum(axis=1)
        #: For each sentence: whether it has edges to the other sentences of its node.
        self._is_in_clique = _reaches_threshold(squared_norms, threshold)[self._node_ids]
        self._block_ranges = _compute_block_ranges(self._vectors, self._transposed)
        self._cached_blocks: dict[int, Any] = {}
        self._cached_edge_count = 0

    def multiply(self, values: np.ndarray) -> np.ndarray:
        """Return the sum of float64 (sentence_count,) `values` over each sentence's neighbors."""
        node_totals = np.bincount(self._node_ids, values)
        block_sums = [self._get_block(*bounds) @ node_totals for bounds in self._block_ranges]
        clique_sums = self._is_in_clique * (node_totals[self._node_ids] - values)
        return np.concatenate(block_sums)[self._node_ids] + clique_sums

    def _get_block(self, start: int, stop: int) -> Any:
        if start in self._cached_blocks:
            return self._cached_blocks[start]
        cosines = _compute_block(self._vectors, self._transposed, start, stop, self._threshold)
        indices, offsets = cosines.indices.astype(np.int32), cosines.indptr.astype(np.int32)
        block = CsrArrays(offsets, indices, np.ones(cosines.nnz, bool), cosines.shape).to_scipy()
        if self._cached_edge_count + block.nnz <= MAX_CACHED_EDGES:
            self._cached_blocks[start] = block
            self._cached_edge_count += block.nnz
        return block


def _find_distinct_rows(vectors: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the first row of each distinct vector, and the index of each row among those."""
    # Term ids are made relative, since their base depends on the other groups of the batch.
    term_ids = (vectors.indices - vectors.indices.min()).astype(np.int64)
    entry_hashes = hash_keys(pa.array(hash_keys(pa.array(term_ids)) ^ vectors.data.view(np.int64)))
    row_hashes = np.diff(compute_offsets(entry_hashes)[vectors.indptr])
    _, first_rows, node_ids = np.unique(row_hashes, return_index=True, return_inverse=True)
    return first_rows, node_ids
