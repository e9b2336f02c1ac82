"""`neighbours --approximate` against brute force."""

import numpy as np
import pytest

import lexweave
from lexweave.errors import InputError


def create_points(point_count, seed=0):
    points = np.random.default_rng(seed).standard_normal((point_count, 10), np.float32)
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def read_lists(result, top):
    table = result.table()
    return (table[name].to_numpy().reshape(-1, top) for name in ("neighbour", "score"))


@pytest.mark.parametrize("has_queries", [False, True])
def test_recall_reaches_the_default_and_scores_are_exact(has_queries):
    points = create_points(20_000)
    queries = create_points(5000, seed=1) if has_queries else points
    options = {"queries": queries} if has_queries else {}

    result = lexweave.neighbours(points, approximate=True, shards=3, memory=4, **options)

    plan = result.manifest["approximation"]
    assert plan["probe_count"] < plan["cell_count"] / 10
    neighbours, scores = read_lists(result, 10)
    assert (np.diff(scores) <= 0).all()
    assert (np.diff(np.sort(neighbours)) > 0).all()
    cosines = queries[:1500] @ points.T
    if not has_queries:
        np.fill_diagonal(cosines, -1)
    found_cosines = np.take_along_axis(cosines, neighbours[:1500], 1)
    np.testing.assert_allclose(scores[:1500], found_cosines, atol=1e-5)
    assert 0.95 <= (found_cosines >= np.partition(cosines, -10)[:, [-10]]).mean() < 1


def test_copies_of_one_vector_are_not_all_compared():
    points = create_points(20_000)
    points[:12_000] = points[0]
    points[-5:] = 0

    result = lexweave.neighbours(points, approximate=True, top=3)

    table = result.table()
    copy_scores = table["score"].to_numpy()[table["key"].to_numpy() < 12_000]
    np.testing.assert_allclose(copy_scores, np.ones(36_000), atol=1e-5)
    assert sum(shard["work"] for shard in result.manifest["shard_stats"]) < 12_000**2 / 2


def test_small_input_is_searched_exactly():
    points = create_points(50)
    result = lexweave.neighbours(points, approximate=True)
    assert result.manifest["approximation"] is None
    assert result.table() == lexweave.neighbours(points).table()


def test_recall_needs_approximate():
    with pytest.raises(InputError, match="needs"):
        lexweave.neighbours(create_points(5), recall=0.9)
