"""The plot of `evaluate relations --plot`."""

import numpy as np

from lexweave.metrics.relations import RankingScores
from lexweave.report import templating

_MAX_POINTS = 400


def write_precision_recall_plot(path: str, scores: RankingScores) -> None:
    """Write the curve of `scores` as SVG to `path`, with points evenly spaced in recall."""
    points = []
    if len(scores.recalls):
        target_recalls = np.linspace(0, scores.recalls[-1], _MAX_POINTS)
        indices = np.unique(np.searchsorted(scores.recalls, target_recalls))
        points = np.column_stack([scores.recalls, scores.precisions])[indices].tolist()
    templating.write_page(path, "precision_recall.svg.jinja", points=points, area=scores.area)
