"""Cluster purity against known categories."""

import numpy as np

from lexweave import graphlib
from lexweave.cluster.kmeans import collect_labels, fit_kmeans
from lexweave.cluster.sharded_vectors import ShardedVectors
from lexweave.kernels.norms import normalize_rows

_RESTART_COUNT = 10


def compute_purity(clusters: np.ndarray, categories: np.ndarray) -> float:
    """Return the fraction of items in the most frequent category of their cluster.

    Both arguments are non-negative integers (item_count,).
    """
    contingency = np.zeros((clusters.max() + 1, categories.max() + 1))
    np.add.at(contingency, (clusters, categories), 1)
    return float(contingency.max(axis=1).sum() / len(categories))


def cluster_with_restarts(vectors: np.ndarray, k: int) -> np.ndarray:
    """Cluster `vectors` (count, dim) by cosine. Return the labels of the run with least inertia."""
    points = ShardedVectors("points", np.array([0, len(vectors)]), vectors.shape[1])
    inertias, labelings = [], []
    for seed in range(_RESTART_COUNT):
        with graphlib.connect(1, seed=seed, quiet=True) as engine:
            engine.scatter(points.name, normalize_rows(vectors))
            clustering = fit_kmeans(
                engine, points, k, "found", iterations=100, tolerance=1e-6, is_cosine=True
            )
            inertias.append(clustering.inertia)
            labelings.append(collect_labels(engine, clustering))
    return labelings[np.argmin(inertias)]
