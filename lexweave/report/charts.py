"""Compute the coordinates of the build report's SVG charts."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from lexweave.kernels.norms import normalize_rows

#: The width and height of the cluster map, and its columns and rows of cells.
MAP_SIZE = (1040, 620)
_MAP_GRID_SHAPE = (9, 10)
#: The left, top, width and height of a line chart's plot area.
_PLOT_AREA = (56, 14, 560, 150)
_MDS_ITERATIONS = 200


class LineChart(NamedTuple):
    #: The (x, y) of each value.
    points: list[tuple[float, float]]
    #: The (y, value) of each horizontal grid line.
    ticks: list[tuple[float, float]]


class MapCell(NamedTuple):
    x: int
    y: int
    #: In degrees. It follows the angle from the middle of the map, so near cells look alike.
    hue: int


def compute_line_chart(values: list[float]) -> LineChart:
    left, top, width, height = _PLOT_AREA
    margin = max(0.1 * (max(values) - min(values)), 0.005)
    low, high = min(values) - margin, max(values) + margin
    xs = left + width * (np.arange(len(values)) + 0.5) / len(values)
    ys = top + height * (high - np.array(values)) / (high - low)
    ticks = [(top + height * fraction, high - fraction * (high - low)) for fraction in (0, 0.5, 1)]
    return LineChart(list(zip(xs.round(1), ys.round(1), strict=True)), ticks)


def compute_map_layout(vectors: np.ndarray) -> list[MapCell]:
    """Assign each of `vectors` (count, dim) its own grid cell, with similar vectors close by."""
    positions = _project_to_plane(vectors)
    positions = (positions - positions.min(axis=0)) / np.maximum(np.ptp(positions, axis=0), 1e-9)
    cells = (np.indices(_MAP_GRID_SHAPE).reshape(2, -1).T + 0.5) / _MAP_GRID_SHAPE
    _, cell_indices = linear_sum_assignment(np.square(positions[:, None] - cells).sum(axis=2))
    return [
        MapCell(
            x=round(x * MAP_SIZE[0]),
            y=round(y * MAP_SIZE[1]),
            hue=round(np.degrees(np.arctan2(y - 0.5, x - 0.5))),
        )
        for x, y in cells[cell_indices].tolist()
    ]


def _project_to_plane(vectors: np.ndarray) -> np.ndarray:
    """Return (count, 2) by multidimensional scaling: stress majorization, starting from PCA."""
    directions = normalize_rows(vectors - vectors.mean(axis=0))
    target_distances = np.sqrt(np.maximum(2 - 2 * directions @ directions.T, 0)) ** 3
    axes, scales, _ = np.linalg.svd(directions, full_matrices=False)
    positions = np.pad(axes * scales, ((0, 0), (0, 1)))[:, :2]
    # Close pairs have the largest weights, since they matter most to a reader.
    weights = (1 - np.eye(len(positions))) / np.maximum(target_distances, 0.1) ** 2
    weight_sums = np.maximum(weights.sum(axis=1), 1e-9)[:, None]
    for _ in range(_MDS_ITERATIONS):
        differences = positions[:, None] - positions
        distances = np.maximum(np.linalg.norm(differences, axis=2), 1e-9)
        target_differences = differences * (target_distances / distances)[..., None]
        weighted_sums = (weights[..., None] * (positions + target_differences)).sum(axis=1)
        positions = (positions + weighted_sums / weight_sums) / 2
    return positions
