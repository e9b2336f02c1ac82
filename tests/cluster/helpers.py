"""Points and an oracle for the tests of k-means."""

import numpy as np
import pytest
from sklearn.cluster import KMeans

import lexweave


def generate_blobs(point_count, dim, seed=0):
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(30, dim))[rng.integers(30, size=point_count)]
    return (2 * centres + rng.normal(size=(point_count, dim))).astype(np.float32)


def get_labels(result):
    return result.table("clusters")["cluster"].to_numpy()


def assert_matches_scikit_learn(points, initial_centres, **options):
    k = len(initial_centres)
    expected = KMeans(k, init=initial_centres.astype(float), n_init=1).fit(points.astype(float))
    result = lexweave.kmeans(points, k, init=initial_centres, quiet=True, **options)
    assert np.array_equal(get_labels(result), expected.labels_)
    assert result.centres == pytest.approx(expected.cluster_centers_, abs=1e-4)
    assert result.manifest["inertia"] == pytest.approx(expected.inertia_, rel=1e-5)
