import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import KMeans

import lexweave
from lexweave import InputError
from tests.cluster.helpers import assert_matches_scikit_learn, generate_blobs, get_labels
from tests.support import to_vector_matrix


@settings(max_examples=15)
@given(st.integers(1, 70), st.sampled_from([2, 17, 100]), st.integers(1, 5), st.integers(0, 99))
def test_kmeans_matches_scikit_learn_from_same_centres(k, dim, shard_count, seed):
    points = generate_blobs(1500, dim, seed)
    assert_matches_scikit_learn(points, points[:k], shards=shard_count)


def test_empty_cluster_refill_matches_scikit_learn():
    points = generate_blobs(500, 3)
    assert_matches_scikit_learn(points, np.vstack([points[:4], np.full((1, 3), 1e3)]))


def test_initialization_reaches_inertia_of_kmeans_plus_plus():
    points = generate_blobs(6000, 20)
    inertias = [
        lexweave.kmeans(points, 30, seed=i, quiet=True).manifest["inertia"] for i in range(3)
    ]
    expected = [KMeans(30, n_init=1, random_state=i).fit(points).inertia_ for i in range(3)]
    assert np.mean(inertias) < 1.1 * np.mean(expected)


def test_cosine_metric_ignores_norm_and_reports_cosine_distance():
    points = generate_blobs(400, 8) * np.random.default_rng(1).uniform(0.1, 50, (400, 1))
    result = lexweave.kmeans(points, 6, metric="cosine", quiet=True)
    cosines = (
        points
        / np.linalg.norm(points, axis=1)[:, None]
        @ to_vector_matrix(result.table("centres")).T
    )
    assert np.array_equal(get_labels(result), cosines.argmax(axis=1))
    distances = result.table("clusters")["distance"].to_numpy()
    assert distances == pytest.approx(1 - cosines.max(axis=1), abs=1e-5)
    assert result.table("centres")["size"].to_pylist() == np.bincount(get_labels(result)).tolist()


def test_zero_tolerance_runs_all_iterations():
    result = lexweave.kmeans([[0], [1], [9]], 2, iterations=7, tolerance=0, quiet=True)
    assert result.manifest["counts"]["iterations"] == 7


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([[0], [1]], "k is 3, but there are only 2 points"),
        ([[0], [1]] * 50, "k is 3, but there are only 2 distinct points"),
        ([[0], [1], [np.nan], [2]], "row 3: the vector holds nan"),
        ([[0], [np.inf], [1], [2]], "row 2: the vector holds inf"),
    ],
)
def test_invalid_points_raise_input_error(points, message):
    with pytest.raises(InputError, match=message):
        lexweave.kmeans(points, 3)
