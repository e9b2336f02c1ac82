"""Order the synsets of each text by PageRank on the subgraph that they induce."""

import numpy as np
import pyarrow as pa

from lexweave.graphlib.algorithms.pagerank.local import compute_local_pagerank
from lexweave.graphlib.algorithms.pagerank.transition_graphs import build_transition_graphs
from lexweave.kernels.arrays import compute_group_offsets, expand_ranges, to_numpy
from lexweave.kernels.csr import CsrArrays
from lexweave.kernels.hashing import find_indices, intern_keys
from lexweave.kernels.jit import kernel
from lexweave.kernels.sparse import create_csr_matrix

#: Subtracted from a node's score once a neighbor is selected. The mean score in a text is 1.
_REDUNDANCY_PENALTY = 0.5


def compute_selection_quantiles(
    graph: CsrArrays, text_indices: np.ndarray, synsets: np.ndarray, teleport: np.ndarray
) -> np.ndarray:
    """Select each text's synsets by maximal marginal relevance (Carbonell and Goldstein, 1998).

    Return float64 (row_count,) in [0, 1): the share of the text's synsets selected before a row's.

    Parameters
    ----------
    graph : the synset graph
    text_indices, synsets : int64 (row_count,), sorted by text; a pair may repeat
    teleport : float64 (row_count,), the teleport weight of each row
    """
    node_keys, row_nodes = intern_keys(pa.array(text_indices << 32 | synsets))
    node_texts, node_synsets = np.divmod(to_numpy(node_keys), 1 << 32)
    node_count = len(node_keys)
    edge_starts = graph.indptr[node_synsets]
    degrees = graph.indptr[node_synsets + 1] - edge_starts
    edges = expand_ranges(edge_starts, degrees)
    sources = np.arange(node_count).repeat(degrees)
    targets = find_indices(pa.array(node_texts[sources] << 32 | graph.indices[edges]), node_keys)
    is_induced = targets >= 0
    subgraph = create_csr_matrix(
        graph.data[edges[is_induced]], sources[is_induced], targets[is_induced], (node_count,) * 2
    )
    text_offsets = compute_group_offsets(node_texts, 0)
    ranks = compute_local_pagerank(
        build_transition_graphs([subgraph], text_offsets),
        np.bincount(row_nodes, teleport, node_count),
    )
    text_sizes = np.diff(text_offsets)[node_texts]
    positions = np.empty(node_count, np.int64)
    _select_nodes(
        text_offsets,
        np.lexsort((-ranks, node_texts)),
        ranks * text_sizes,
        subgraph.indptr.astype(np.int64),
        subgraph.indices.astype(np.int64),
        np.zeros(node_count, bool),
        positions,
    )
    return (positions / text_sizes)[row_nodes]


@kernel
def _select_nodes(
    text_offsets: np.ndarray,
    order: np.ndarray,
    scores: np.ndarray,
    edge_offsets: np.ndarray,
    neighbors: np.ndarray,
    is_penalized: np.ndarray,
    positions: np.ndarray,
) -> None:
    """Select greedily. Penalized nodes move to a second queue, which stays sorted by score.

    Parameters
    ----------
    text_offsets : int64 (text_count + 1,), the nodes of each text
    order : int64 (node_count,), the nodes by text and then by descending score
    scores : float64 (node_count,)
    edge_offsets, neighbors : the int64 CSR arrays of the subgraph
    is_penalized : bool zeros (node_count,), scratch
    positions : int64 (node_count,), output: each node's position in its text's selection
    """
    queue = np.empty(len(order), np.int64)
    for text in range(len(text_offsets) - 1):
        cursor, stop = text_offsets[text], text_offsets[text + 1]
        head = tail = 0
        for position in range(stop - cursor):
            while cursor < stop and is_penalized[order[cursor]]:
                queue[tail] = order[cursor]
                tail += 1
                cursor += 1
            if cursor == stop or (
                head < tail and scores[queue[head]] - _REDUNDANCY_PENALTY > scores[order[cursor]]
            ):
                node = queue[head]
                head += 1
            else:
                node = order[cursor]
                cursor += 1
            positions[node] = position
            for neighbor in neighbors[edge_offsets[node] : edge_offsets[node + 1]]:
                is_penalized[neighbor] = True
