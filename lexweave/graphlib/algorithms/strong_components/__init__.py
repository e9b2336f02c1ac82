"""Strongly connected components across shards."""

from lexweave.graphlib.algorithms.strong_components.reduction import compute_strong_components

__all__ = ["compute_strong_components"]
