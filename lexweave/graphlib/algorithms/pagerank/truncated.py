"""Personalized PageRank truncated to two steps, as one sparse row for each source vertex."""

from typing import Any, NamedTuple, Self

import numpy as np

from lexweave.kernels.arrays import compute_offsets, make_read_only
from lexweave.kernels.csr import CsrArrays
from lexweave.kernels.jit import helper, kernel
from lexweave.kernels.scratch import get_scratch_array

#: Transitions and visits with a lower probability are pruned.
MIN_TRANSITION_PROBABILITY = 0.005
_MIN_VISIT_PROBABILITY = 0.003
#: The source and the two steps, each with a total probability of at most 1.
_POSITION_COUNT = 3
_MAX_PROFILE_SIZE = int(_POSITION_COUNT / _MIN_VISIT_PROBABILITY) + 1
_SOURCES_PER_BLOCK = 1 << 11


class TwoStepWalk(NamedTuple):
    """The pruned transition matrix of an undirected graph, in CSR format."""

    #: uint64 (vertex_count + 1,), uint32 (edge_count,) and float32 (edge_count,).
    offsets: np.ndarray
    targets: np.ndarray
    probabilities: np.ndarray
    #: float32 (vertex_count,): 1 / sqrt(stationary probability).
    column_scales: np.ndarray

    @classmethod
    def from_matrix(cls, weights: Any) -> Self:
        """`weights` is a symmetric float32 SciPy CSR matrix (vertex_count, vertex_count)."""
        from lexweave.kernels.sparse import make_row_stochastic, remove_entries, sum_rows

        degrees = np.maximum(sum_rows(weights), 1)
        transitions = make_row_stochastic(weights)
        transitions = remove_entries(transitions, transitions.data < MIN_TRANSITION_PROBABILITY)
        return cls(
            offsets=transitions.indptr.astype(np.uint64),
            targets=transitions.indices.astype(np.uint32),
            probabilities=transitions.data,
            column_scales=np.sqrt(degrees.sum() / degrees),
        )

    def compute_profiles(self, sources: np.ndarray) -> CsrArrays:
        """Return the mean distribution over steps 0 to 2 of a walk from each of `sources` (n,).

        The result has shape (n, vertex_count), int64 offsets, unsorted uint32 columns and float32
        data. Its columns are scaled so that the dot product of two rows is a lift: the probability
        that a walk leads from one source to the other, over the stationary probability.
        """
        vertex_count = len(self.column_scales)
        if len(sources) and not 0 <= sources.min() <= sources.max() < vertex_count:
            raise ValueError(
                f"sources span {sources.min()}..{sources.max()}; expected [0, {vertex_count})"
            )
        sources = sources.astype(np.int64)
        visits = get_scratch_array("pagerank_visits", vertex_count, np.float32)
        visited = get_scratch_array("pagerank_visited", vertex_count + 1, np.uint32)
        capacity = min(len(sources), _SOURCES_PER_BLOCK) * _MAX_PROFILE_SIZE + 1
        columns, values = np.empty(capacity, np.uint32), np.empty(capacity, np.float32)
        row_sizes = np.empty(len(sources), np.int64)
        column_blocks, value_blocks = [columns[:0]], [values[:0]]
        for start in range(0, len(sources), _SOURCES_PER_BLOCK):
            block = sources[start : start + _SOURCES_PER_BLOCK]
            entry_count = _walk_two_steps(
                *map(make_read_only, self),
                block,
                visits,
                visited,
                row_sizes[start:],
                columns,
                values,
            )
            column_blocks.append(columns[:entry_count].copy())
            value_blocks.append(values[:entry_count].copy())
        return CsrArrays(
            compute_offsets(row_sizes),
            np.concatenate(column_blocks),
            np.concatenate(value_blocks),
            (len(sources), vertex_count),
        )


@helper
def _add_visit(
    vertex: Any, probability: Any, visits: np.ndarray, visited: np.ndarray, visited_count: Any
) -> Any:
    """Add `probability` to `visits[vertex]`, and return the new uint64 length of `visited`."""
    # The vertex is stored whether or not it is new: a branch here would be mispredicted.
    visited[visited_count] = vertex
    is_new = visits[vertex] == 0
    visits[vertex] += probability
    return visited_count + np.uint64(is_new)


@kernel
def _walk_two_steps(
    offsets: np.ndarray,
    targets: np.ndarray,
    probabilities: np.ndarray,
    column_scales: np.ndarray,
    sources: np.ndarray,
    visits: np.ndarray,
    visited: np.ndarray,
    row_sizes: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
) -> int:
    """Write the profile of each source, and return the total number of entries.

    Parameters
    ----------
    offsets, targets, probabilities, column_scales : the fields of `TwoStepWalk`
    sources : int64 (source_count,)
    visits : float32 (vertex_count,), scratch; zero on entry and on return
    visited : uint32 (vertex_count + 1,), scratch
    row_sizes : int64, at least (source_count,); output
    columns, values : uint32 and float32 (source_count * _MAX_PROFILE_SIZE + 1,); output
    """
    entry_count = np.uint64(0)
    for row, source in enumerate(sources):
        visited_count = _add_visit(np.uint32(source), np.float32(1), visits, visited, np.uint64(0))
        for first_edge in range(offsets[source], offsets[source + 1]):
            neighbor, first_probability = targets[first_edge], probabilities[first_edge]
            visited_count = _add_visit(neighbor, first_probability, visits, visited, visited_count)
            for edge in range(offsets[neighbor], offsets[neighbor + 1]):
                probability = first_probability * probabilities[edge]
                visited_count = _add_visit(
                    targets[edge], probability, visits, visited, visited_count
                )
        row_start = entry_count
        for vertex in visited[:visited_count]:
            columns[entry_count] = vertex
            values[entry_count] = visits[vertex]
            visits[vertex] = 0
            entry_count += np.uint64(values[entry_count] >= _MIN_VISIT_PROBABILITY)
        for entry in range(row_start, entry_count):
            values[entry] *= column_scales[columns[entry]] / _POSITION_COUNT
        row_sizes[row] = entry_count - row_start
    return int(entry_count)
