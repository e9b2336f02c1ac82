"""Combine the scores of several test sets into a command's metrics."""

from typing import Any

import numpy as np

from lexweave.io import paths


def summarize_test_sets(scores_by_path: dict[str, dict[str, Any]], measure: str) -> dict[str, Any]:
    """Return the mean of `measure`, each set's scores, and under "text" a line for each set.

    Each set's scores have the keys `measure`, "covered" and "total".
    """
    mean = float(np.mean([scores[measure] for scores in scores_by_path.values()]))
    width = max(len(paths.get_name(path)) for path in scores_by_path)
    lines = [
        f"{paths.get_name(path):{width}}  {measure} {scores[measure]:.3f}"
        f"  on {scores['covered']} of {scores['total']}"
        for path, scores in scores_by_path.items()
    ]
    if len(scores_by_path) > 1:
        lines.append(f"{'mean':{width}}  {measure} {mean:.3f}")
    return {measure: mean, "sets": scores_by_path, "text": "\n".join(lines)}
