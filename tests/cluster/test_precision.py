"""`kmeans` switches to float64 when, and only when, float32 cannot resolve the points."""

import numpy as np
import pandas as pd
import pytest

import lexweave
from tests.cluster.helpers import assert_matches_scikit_learn, generate_blobs, get_labels

OFFSETS = np.array([0, 10, 60, 70, 200, 210])


@pytest.mark.parametrize(
    "source_type", ["list", "csv", "glove", "npy", "integers", "parquet", "frame"]
)
def test_points_with_large_offset_are_clustered_exactly(tmp_path, write_file, source_type):
    values = 1.7e9 + OFFSETS
    np.save(tmp_path / "floats.npy", values)
    np.save(tmp_path / "integers.npy", values.astype(np.int64))
    pd.DataFrame({"vector": values[:, None].tolist()}).to_parquet(tmp_path / "p.parquet")
    source = {
        "list": values[:, None].tolist(),
        "csv": write_file("p.csv", "".join(f"{value}\n" for value in values)),
        "glove": write_file("p.txt", "".join(f"k{value} {value}\n" for value in values)),
        "npy": tmp_path / "floats.npy",
        "integers": tmp_path / "integers.npy",
        "parquet": tmp_path / "p.parquet",
        "frame": pd.DataFrame({"time": values}),
    }[source_type]
    result = lexweave.kmeans(source, 3, quiet=True)
    expected = 1.7e9 + np.repeat([5, 65, 205], 2)
    assert result.centres[get_labels(result), 0].tolist() == expected.tolist()
    assert result.table("clusters")["distance"].to_pylist() == [5] * 6


@pytest.mark.parametrize(
    "values",
    [
        1e60 * OFFSETS,
        1e-60 * OFFSETS,
        np.array([0, 10, 1.7e9, 1.7e9 + 10, 1.7e9 + 60, 1.7e9 + 70]),
        np.array([0, 0, 1.7e9, 1.7e9, 1.7e9 + 1, 1.7e9 + 1]),
    ],
    ids=["overflow", "underflow", "two scales", "equal in float32"],
)
def test_values_beyond_float32_are_clustered_exactly(values):
    result = lexweave.kmeans(values[:, None], 3, quiet=True)
    expected = values.reshape(3, 2).mean(axis=1).repeat(2)
    assert result.centres[get_labels(result), 0] == pytest.approx(expected, rel=1e-14, abs=0)


def test_float64_matches_scikit_learn():
    points = generate_blobs(1500, 5).astype(np.float64) + 1e9
    assert_matches_scikit_learn(points, np.vstack([points[:20], points[0] + 1e3]), shards=3)


def test_well_scaled_points_use_float32():
    assert (
        lexweave.kmeans(generate_blobs(500, 5).astype(float), 9, quiet=True).centres.dtype
        == np.float32
    )


def test_single_outlier_uses_float32():
    points = np.vstack([generate_blobs(500, 5), np.full((1, 5), 1e9)])
    assert lexweave.kmeans(points, 9, quiet=True).manifest["dtype"] == "float32"
