"""Rank the candidate words of each text by PageRank on their co-occurrence graph.

This is TextRank (Mihalcea and Tarau, 2004, section 3), with weighted edges and a teleport
distribution that favors early words, as in PositionRank (Florescu and Caragea, 2017).
"""

from typing import NamedTuple

import numpy as np

from lexweave.graphlib.algorithms.pagerank.local import compute_local_pagerank
from lexweave.graphlib.algorithms.pagerank.transition_graphs import build_transition_graphs
from lexweave.kernels.arrays import freeze_arrays
from lexweave.kernels.csr import CsrArrays
from lexweave.kernels.jit import kernel

#: An occurrence has an edge to this many candidate words on either side.
_WINDOW_SIZE = 3
_DAMPING, _TOLERANCE = 0.6, 1e-6
#: An occurrence adds (1 + its position in the text) ** -_POSITION_EXPONENT to the teleport weight.
_POSITION_EXPONENT = 0.25


class WordRanks(NamedTuple):
    #: int64 (occurrence_count,): the vertex, which is a stem in one text, of each occurrence.
    vertex_ids: np.ndarray
    #: float64 (vertex_count,). The ranks of a text sum to 1.
    ranks: np.ndarray


def rank_words(
    occurrence_offsets: np.ndarray, stem_ids: np.ndarray, stem_count: int, positions: np.ndarray
) -> WordRanks:
    """Rank the stems of each text.

    Parameters
    ----------
    occurrence_offsets : int64 (text_count + 1,), the candidate word occurrences of each text
    stem_ids : int32 (occurrence_count,), in [0, stem_count)
    positions : int64 (occurrence_count,), the index of each occurrence among its text's tokens
    """
    occurrence_count = len(stem_ids)
    vertex_ids, next_occurrences, first_occurrences = np.empty((3, occurrence_count), np.int64)
    graph_offsets = np.zeros(len(occurrence_offsets), np.int64)
    occurrence_offsets, stem_ids = freeze_arrays((occurrence_offsets, stem_ids))
    _assign_vertices(
        occurrence_offsets,
        stem_ids,
        np.full(stem_count, -1),
        graph_offsets,
        vertex_ids,
        first_occurrences,
        next_occurrences,
    )

    vertex_count = int(graph_offsets[-1])
    edge_offsets = np.zeros(vertex_count + 1, np.int64)
    targets, weights = np.empty((2, 2 * _WINDOW_SIZE * occurrence_count), np.int32)
    _count_cooccurrences(
        occurrence_offsets,
        graph_offsets,
        vertex_ids,
        first_occurrences,
        next_occurrences,
        np.full(vertex_count, -1),
        edge_offsets,
        targets,
        weights,
    )
    edge_count = edge_offsets[-1]
    shape = vertex_count, vertex_count
    adjacency = CsrArrays(edge_offsets, targets[:edge_count], weights[:edge_count], shape)

    graphs = build_transition_graphs([adjacency], graph_offsets)
    teleport = np.bincount(vertex_ids, (1.0 + positions) ** -_POSITION_EXPONENT, vertex_count)
    return WordRanks(vertex_ids, compute_local_pagerank(graphs, teleport, _DAMPING, _TOLERANCE))


@kernel
def _assign_vertices(
    occurrence_offsets: np.ndarray,
    stem_ids: np.ndarray,
    latest_occurrences: np.ndarray,
    graph_offsets: np.ndarray,
    vertex_ids: np.ndarray,
    first_occurrences: np.ndarray,
    next_occurrences: np.ndarray,
) -> None:
    """Number each text's stems in order of appearance, so that no sum depends on the batch.

    Parameters
    ----------
    occurrence_offsets, stem_ids : as in `rank_words`
    latest_occurrences : int64 (stem_count,), all -1; scratch space
    graph_offsets : int64 (text_count + 1,), output: the vertices of each text
    vertex_ids : int64 (occurrence_count,), output
    first_occurrences, next_occurrences : int64 (occurrence_count,), output: a linked list of the
        occurrences of each vertex, which ends with -1
    """
    vertex_count = 0
    for text in range(len(occurrence_offsets) - 1):
        for occurrence in range(occurrence_offsets[text], occurrence_offsets[text + 1]):
            previous = latest_occurrences[stem_ids[occurrence]]
            if previous >= occurrence_offsets[text]:
                vertex_ids[occurrence] = vertex_ids[previous]
                next_occurrences[previous] = occurrence
            else:
                vertex_ids[occurrence] = vertex_count
                first_occurrences[vertex_count] = occurrence
                vertex_count += 1
            next_occurrences[occurrence] = -1
            latest_occurrences[stem_ids[occurrence]] = occurrence
        graph_offsets[text + 1] = vertex_count


@kernel
def _count_cooccurrences(
    occurrence_offsets: np.ndarray,
    graph_offsets: np.ndarray,
    vertex_ids: np.ndarray,
    first_occurrences: np.ndarray,
    next_occurrences: np.ndarray,
    latest_edges: np.ndarray,
    edge_offsets: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Write the symmetric adjacency matrix, in CSR format, given `_assign_vertices`' outputs.

    Parameters
    ----------
    latest_edges : int64 (vertex_count,), all -1; scratch space
    edge_offsets : int64 (vertex_count + 1,), output
    targets, weights : int32 (2 * _WINDOW_SIZE * occurrence_count,), output
    """
    edge_count = 0
    for text in range(len(graph_offsets) - 1):
        for vertex in range(graph_offsets[text], graph_offsets[text + 1]):
            occurrence = first_occurrences[vertex]
            while occurrence >= 0:
                window_start = max(occurrence - _WINDOW_SIZE, occurrence_offsets[text])
                window_stop = min(occurrence + _WINDOW_SIZE + 1, occurrence_offsets[text + 1])
                for neighbor in range(window_start, window_stop):
                    target = vertex_ids[neighbor]
                    if target == vertex:
                        continue
                    if latest_edges[target] < edge_offsets[vertex]:
                        latest_edges[target] = edge_count
                        targets[edge_count], weights[edge_count] = target, 0
                        edge_count += 1
                    weights[latest_edges[target]] += 1
                occurrence = next_occurrences[occurrence]
            edge_offsets[vertex + 1] = edge_count
