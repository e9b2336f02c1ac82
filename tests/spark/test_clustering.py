"""`ml.KMeans` with weights, sparse vectors, and values that float32 cannot hold."""

import numpy as np
import pytest

import lexweave
from lexweave import InputError
from tests.spark.sessions import on_both_sessions

pytestmark = pytest.mark.spark


@pytest.mark.parametrize("is_vector", [True, False])
def test_points_far_from_the_origin_form_pairs(spark, is_vector):
    from pyspark.ml.linalg import Vectors

    from lexweave import ml

    convert = Vectors.dense if is_vector else list
    rows = [(convert([1.7e9 + offset]),) for offset in (0, 10, 60, 70, 200, 210)]
    frame = spark.createDataFrame(rows, ["features"]).coalesce(1)
    model = ml.KMeans(k=3).fit(frame)
    centres = [model.clusterCenters()[row.prediction] for row in model.transform(frame).collect()]
    assert [centre[0] - 1.7e9 for centre in centres] == [5, 5, 65, 65, 205, 205]
    assert model.predict([1.7e9 + 61]) == model.predict([1.7e9 + 70])
    assert model.predict([1.7e9 + 61]) != model.predict([1.7e9])


@on_both_sessions
@pytest.mark.parametrize("size", [50, 262_144])
def test_weighted_sparse_vectors_give_weighted_means(session, size):
    from pyspark.ml.linalg import Vectors

    from lexweave import ml

    vectors = [Vectors.sparse(size, {index: value}) for index in (0, size - 1) for value in (8, 12)]
    vectors[1] = Vectors.dense(vectors[1].toArray())
    frame = session.createDataFrame(zip(vectors, [3, 1, 1, 1], strict=True), ["features", "w"])
    model = ml.KMeans(weightCol="w").fit(frame.coalesce(1))
    first, last = (model.predict(vectors[row]) for row in (0, -1))
    centres = model.clusterCenters()
    assert (centres[first][0], centres[last][-1], np.count_nonzero(centres)) == (9, 10, 2)
    summary = model.summary
    assert (model.numFeatures, summary.clusterSizes, summary.trainingCost) == (size, [2, 2], 20)
    assert summary.predictions.columns == ["features", "w", "prediction"]
    assert summary.cluster.schema["prediction"].metadata["ml_attr"]["num_vals"] == 2
    assert [label for (label,) in summary.cluster.collect()] == [first, first, last, last]


def test_fewer_distinct_points_than_k_give_fewer_clusters(spark):
    from lexweave import ml

    frame = spark.range(0, 6, 1, 1).selectExpr("array(id % 2) features")
    assert sorted(map(list, ml.KMeans(k=9).fit(frame).clusterCenters())) == [[0], [1]]
    with pytest.raises(InputError, match="holds no vectors"):
        ml.KMeans().fit(frame.limit(0))


def test_repeated_key_is_found_across_executors(spark):
    rows = [(key, float(index), 1.0) for index, key in enumerate([4, 5, 6, 7, 5])]
    frame = spark.createDataFrame(rows, "id int, x double, y double").coalesce(1)
    with pytest.raises(InputError, match=r"row 5: the key 5 is repeated; .* row 2"):
        lexweave.kmeans(frame, 2, quiet=True)
    result = lexweave.kmeans(frame, 2, max_bad_records=1, quiet=True)
    assert result.table("clusters")["key"].to_pylist() == [4, 5, 6, 7]
