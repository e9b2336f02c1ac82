"""Weighted points and sparse points, against scikit-learn."""

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.cluster import KMeans

import lexweave
from lexweave import InputError
from tests.cluster.helpers import generate_blobs, get_labels
from tests.support import assert_same_tables

SPARSE_SIZE = 262_144


def create_sparse_table(matrix, **columns):
    """Return the rows of a `csr_array` as Spark writes its sparse vectors."""
    vectors = {
        "size": pa.array([matrix.shape[1]] * matrix.shape[0], pa.int32()),
        "indices": pa.ListArray.from_arrays(matrix.indptr, matrix.indices),
        "values": pa.ListArray.from_arrays(matrix.indptr, matrix.data),
    }
    return pa.table({"features": pa.table(vectors).to_struct_array(), **columns})


def generate_hashed_counts(row_count):
    """Return counts of words from three overlapping vocabularies, and each row's vocabulary."""
    rng = np.random.default_rng(0)
    groups = np.arange(row_count) % 3
    words = groups[:, None] * 15 + rng.integers(20, size=(row_count, 30))
    rows, columns = np.repeat(np.arange(row_count), 30), words.ravel() * 5003 + 1
    cells = rows.astype(np.int32), columns.astype(np.int32)
    return sparse.csr_array((np.ones(words.size), cells), (row_count, SPARSE_SIZE)), groups


def assert_same_clustering(result, expected):
    assert np.array_equal(get_labels(result), expected.labels_)
    np.testing.assert_allclose(result.centres, expected.cluster_centers_, rtol=1e-12, atol=1e-4)
    assert result.manifest["inertia"] == pytest.approx(expected.inertia_, rel=1e-5)
    assert result.table("centres")["size"].to_pylist() == np.bincount(expected.labels_).tolist()


@pytest.mark.parametrize(("offset", "weight_scale"), [(0, 1), (0, 1e-6), (1.7e9, 1e6)])
def test_weighted_points_match_scikit_learn(offset, weight_scale):
    points = generate_blobs(400, 5).astype(float) + offset
    weights = np.random.default_rng(1).integers(0, 9, len(points)) * weight_scale
    expected = KMeans(7, init=points[:7], n_init=1).fit(points, sample_weight=weights)
    rows = np.column_stack([points, weights])
    result = lexweave.kmeans(rows, 7, init=points[:7], weighted=True, shards=3, quiet=True)
    assert_same_clustering(result, expected)


@pytest.mark.parametrize("seed", range(4))
def test_point_of_weight_zero_never_becomes_a_centre(seed):
    rows = np.array([[0.0, 1], [1, 3], [10, 2], [1000, 0], [-500, 0]])
    result = lexweave.kmeans(rows, 2, weighted=True, seed=seed, quiet=True)
    assert sorted(result.centres[:, 0]) == [0.75, 10]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[0, 1], [1, -2]], "the weight of 1 is -2"),
        ([[0, 0], [1, 0]], "every weight is 0"),
        ([[0], [1]], "needs a coordinate"),
    ],
)
def test_invalid_weights_are_refused(rows, message):
    with pytest.raises(InputError, match=message):
        lexweave.kmeans(np.array(rows, float), 1, weighted=True, quiet=True)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_sparse_points_match_scikit_learn(is_weighted):
    matrix, _ = generate_hashed_counts(90)
    initial_centres = matrix[[0, 1, 3, 4]].toarray()
    weights = np.arange(90.0) % 5 if is_weighted else None
    expected = KMeans(4, init=initial_centres, n_init=1, tol=0).fit(matrix, sample_weight=weights)
    rows = (
        sparse.hstack([matrix, sparse.csr_array(weights[:, None])], "csr")
        if is_weighted
        else matrix
    )
    options = {"weighted": is_weighted, "tolerance": 0, "shards": 3, "quiet": True}
    result = lexweave.kmeans(create_sparse_table(rows), 4, init=initial_centres, **options)
    assert_same_clustering(result, expected)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sparse_points_recover_their_groups_on_any_worker_count(metric):
    matrix, groups = generate_hashed_counts(60)
    table = create_sparse_table(matrix, id=[f"row {i}" for i in range(60)])
    result = lexweave.kmeans(table, 3, metric=metric, shards=4, quiet=True)
    assert len(set(zip(groups, get_labels(result), strict=True))) == 3
    assert result.table("clusters")["key"].equals(table["id"])
    assert_same_tables(result, lexweave.kmeans(table, 3, metric=metric, shards=4, workers=3))


def test_equal_sparse_points_are_not_distinct():
    matrix = generate_hashed_counts(2)[0][[0, 1, 0, 1]] / 7
    with pytest.raises(InputError, match="only 2 distinct points"):
        lexweave.kmeans(create_sparse_table(matrix), 3, shards=8, quiet=True)


def test_sparse_row_with_nan_is_a_bad_record():
    matrix, _ = generate_hashed_counts(6)
    matrix.data[matrix.indptr[2]] = np.nan
    table = create_sparse_table(matrix, id=range(6))
    with pytest.raises(InputError, match=r"row 3: .* not finite"):
        lexweave.kmeans(table, 2, quiet=True)
    result = lexweave.kmeans(table, 2, max_bad_records=1, quiet=True)
    assert result.table("clusters")["key"].to_pylist() == [0, 1, 3, 4, 5]
