"""Lay out documents in the plane, so that nearest neighbours stay close.

The layout is stochastic gradient descent on the objective of UMAP (McInnes, Healy and Melville,
2018, section 3.2), with a = b = 1 and unweighted edges.
"""

import numpy as np

from lexweave.embeddings.knn.top_cosines import find_top_columns
from lexweave.kernels.jit import helper, kernel
from lexweave.kernels.norms import normalize_rows
from lexweave.kernels.random import generate_bits, sample_integer

_NEIGHBOUR_COUNT, _EPOCH_COUNT, _NEGATIVE_COUNT = 12, 120, 5
#: This multiple of its topic's centre is added to a vector, so that a topic stays in one region.
_CENTRE_WEIGHT = 0.3
_INITIAL_SPREAD, _MAX_STEP = 10.0, 4.0
#: Pulls every point to the origin, or unconnected groups would drift away from the rest.
_GRAVITY = 0.002


def compute_document_positions(
    vectors: np.ndarray, topics: np.ndarray, centres: np.ndarray
) -> np.ndarray:
    """Return float64 (document_count, 2) in [0, 1].

    Parameters
    ----------
    vectors, centres : float32 (document_count, dim) and (topic_count, dim), of unit norm
    topics : integers (document_count,), the index of each document's centre
    """
    vectors = normalize_rows(vectors + np.float32(_CENTRE_WEIGHT) * centres[topics])
    top = min(_NEIGHBOUR_COUNT, int(np.sqrt(len(vectors))))
    neighbours = find_top_columns(vectors, vectors, top).neighbour_ids
    axes, scales, _ = np.linalg.svd(centres.astype(np.float64) - centres.mean(axis=0), False)
    centre_positions = np.pad(axes * scales, ((0, 0), (0, 1)))[:, :2].round(3)
    noise = np.random.default_rng(0).normal(scale=0.3, size=(len(vectors), 2))
    positions = _INITIAL_SPREAD * centre_positions[topics] + noise
    _optimize_positions(neighbours, positions)
    positions -= positions.min(axis=0)
    extents = positions.max(axis=0)
    return np.where(extents > 0, positions / np.maximum(extents, 1e-9), 0.5)


@helper
def _clip_step(value: float) -> float:
    return min(max(value, -_MAX_STEP), _MAX_STEP)


@kernel
def _optimize_positions(neighbours: np.ndarray, positions: np.ndarray) -> None:
    """Update float64 `positions` (point_count, 2), given int64 `neighbours` (point_count, top)."""
    draw_count = 0
    for epoch in range(_EPOCH_COUNT):
        rate = 0.5 * (1 - epoch / _EPOCH_COUNT)
        for i in range(len(positions)):
            for edge in range(neighbours.shape[1] * (1 + _NEGATIVE_COUNT)):
                is_attracted = edge % (1 + _NEGATIVE_COUNT) == 0
                if is_attracted:
                    j = neighbours[i, edge // (1 + _NEGATIVE_COUNT)]
                else:
                    j = sample_integer(generate_bits(0, draw_count), len(positions))
                    draw_count += 1
                dx, dy = positions[i, 0] - positions[j, 0], positions[i, 1] - positions[j, 1]
                square = dx * dx + dy * dy
                factor = -2 / (1 + square) if is_attracted else 2 / ((1e-3 + square) * (1 + square))
                step_x, step_y = rate * _clip_step(factor * dx), rate * _clip_step(factor * dy)
                positions[i, 0] += step_x
                positions[i, 1] += step_y
                if is_attracted:
                    positions[j, 0] -= step_x
                    positions[j, 1] -= step_y
            positions[i, 0] *= 1 - rate * _GRAVITY
            positions[i, 1] *= 1 - rate * _GRAVITY
