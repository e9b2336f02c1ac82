"""The stages of `lexweave.ml`, against MLlib and against the jobs."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest

import lexweave
from tests.spark.sessions import on_both_sessions
from tests.tagging import toy

pytestmark = pytest.mark.spark


@pytest.fixture(scope="module")
def stories(news):
    return news.read_text().splitlines()[:40]


@pytest.fixture
def frame(session, stories):
    rows = [(i, {"a": [i]}, text) for i, text in enumerate([*stories, "", None])]
    return session.createDataFrame(rows, "id int, `odd.one` map<string,array<int>>, text string")


def collect_column(frame, name):
    return [row[0] for row in frame.orderBy("id").select(name).collect()]


@on_both_sessions
def test_saved_pipeline_equals_the_jobs(frame, stories, tmp_path):
    from pyspark.ml import Pipeline, PipelineModel
    from pyspark.ml.feature import SQLTransformer

    from lexweave import ml

    split = SQLTransformer(
        statement="select *, split(lower(coalesce(text, '')), ' ') words from __THIS__"
    )
    stages = [ml.Summarizer(sentences=1), ml.Keywords().setTop(3), ml.Disambiguator(), split]
    stages += [
        ml.Word2Vec(vectorSize=8, maxIter=1, inputCol="words", outputCol="features"),
        ml.KMeans(k=3, seed=-1),
    ]
    fitted = Pipeline(stages=stages).fit(frame)
    fitted.save(str(tmp_path / "saved"))
    loaded = PipelineModel.load(str(tmp_path / "saved"))
    output_rows = loaded.transform(frame).orderBy("id").collect()
    assert [row[:3] for row in output_rows] == [tuple(row) for row in frame.collect()]
    texts = [*stories, "", None]
    assert [row.summary for row in output_rows] == lexweave.summarize(texts, sentences=1).table(
        "summaries"
    )["summary"].to_pylist()
    assert [row.keywords for row in output_rows] == lexweave.keywords(texts, top=3).table(
        "keywords"
    )["keywords"].to_pylist()
    assert [word["sense"] for row in output_rows for word in row.senses] == lexweave.disambiguate(
        texts
    ).table("tokens")["sense"].to_pylist()

    vectors, clusters = loaded.stages[-2:]
    words = fitted.stages[-2].result.words
    mean = np.sum([words[w] for w in output_rows[0].words if w in words], axis=0) / len(
        output_rows[0].words
    )
    assert output_rows[0].features.toArray() == pytest.approx(mean, abs=1e-5)
    assert [row.word for row in vectors.findSynonyms("the", 3).collect()] == [
        w for w, _ in words.most_similar("the", topn=3)
    ]
    assert vectors.findSynonymsArray(vectors.getVectors().first().vector, 1) == [
        ("the", pytest.approx(1))
    ]
    centres = np.array(clusters.clusterCenters())
    nearest = [np.square(centres - row.features).sum(axis=1).argmin() for row in output_rows]
    assert [row.prediction for row in output_rows] == nearest
    assert clusters.predict(output_rows[0].features) == nearest[0]
    assert clusters.summary.clusterSizes == np.bincount(nearest).tolist()
    with pytest.raises(lexweave.InputError, match="already has a column 'text'"):
        ml.Keywords(outputCol="text").transform(frame)


def test_mllib_parameter_names_work_in_a_cross_validator(spark):
    from pyspark.ml import clustering, feature
    from pyspark.ml.evaluation import ClusteringEvaluator
    from pyspark.ml.linalg import Vectors
    from pyspark.ml.tuning import CrossValidator, ParamGridBuilder

    from lexweave import ml

    for mllib_class, lexweave_class in (
        (feature.Word2Vec, ml.Word2Vec),
        (clustering.KMeans, ml.KMeans),
    ):
        missing = {n for n in dir(mllib_class) if n.startswith(("get", "set"))} - set(
            dir(lexweave_class)
        )
        assert not missing
    points = np.random.default_rng(0).normal(size=(90, 3)) + 20 * np.tile(np.eye(3), (30, 1))
    frame = spark.createDataFrame([(Vectors.dense(p),) for p in points], ["features"])
    kmeans = ml.KMeans()
    grid = ParamGridBuilder().addGrid(kmeans.k, np.array([2, 3])).build()
    search = CrossValidator(
        estimator=kmeans, estimatorParamMaps=grid, evaluator=ClusteringEvaluator(), numFolds=2
    )
    best = search.fit(frame.coalesce(1)).bestModel
    assert (best.getK(), best.summary.clusterSizes) == (3, [30] * 3)
    assert copy.copy(best).hasSummary
    assert pickle.loads(pickle.dumps(best)).predict(points[0]) == best.predict(points[0])


@on_both_sessions
def test_tagger_labels_tokens_and_finds_entities_in_text(session, tmp_path):
    from lexweave import ml

    rows = [(i, *sentence) for i, sentence in enumerate([*toy.generate_sentences(60), ([], [])])]
    frame = session.createDataFrame(rows, "id int, tokens array<string>, labels array<string>")
    (tmp_path / "saved" / "data").mkdir(parents=True)
    ml.Tagger(maxIter=20).fit(frame).write().overwrite().save(str(tmp_path / "saved"))
    model = ml.TaggerModel.load(str(tmp_path / "saved"))
    assert collect_column(model.transform(frame), "prediction") == [row[2] for row in rows]
    texts = session.createDataFrame(
        [(0, None), (1, "Alan lives in New York.")], "id int, text string"
    )
    output_rows = collect_column(model.setInputCol("text").transform(texts), "prediction")
    assert [
        [(entity.start, entity.end, entity.text, entity.label) for entity in row]
        for row in output_rows
    ] == [
        [],
        [(0, 4, "Alan", "PER"), (14, 22, "New York", "LOC")],
    ]


@on_both_sessions
def test_component_transform_is_lazy_and_equals_the_job(frame, stories):
    from pyspark.sql import functions

    summarizer = lexweave.Summarizer(sentences=1)
    failing = frame.withColumn("text", functions.raise_error("evaluated").cast("string"))
    assert summarizer.transform(failing).columns == [*frame.columns, "summary"]
    result = lexweave.summarize([*stories, "", None], sentences=1, quiet=True)
    expected = result.table()["summary"].to_pylist()
    assert collect_column(summarizer.transform(frame), "summary") == expected
    assert collect_column(result.to_spark(), "summary") == expected


@on_both_sessions
def test_encoder_transform_equals_its_call(frame, stories, model):
    encoder = lexweave.Encoder(model)
    vectors = collect_column(encoder.transform(frame), "vector")
    np.testing.assert_allclose(vectors[:-1], list(map(encoder, [*stories, ""])), atol=1e-6)


@pytest.mark.parametrize(
    "session", ["spark", pytest.param("connect_spark", marks=pytest.mark.exhaustive)], indirect=True
)
def test_word2vec_keeps_mllib_vocabulary_and_describes_its_output(session):
    from pyspark.ml import feature

    from lexweave import ml

    rows = [(["New York", "new", "a.b", "", "x\ty"],), (["new", "York"],), ([],)]
    frame = session.createDataFrame(rows, "words array<string>")
    parameters = {"vectorSize": 3, "minCount": 0, "inputCol": "words", "outputCol": "mean"}
    expected, actual = (module.Word2Vec(**parameters).fit(frame) for module in (feature, ml))
    expected_words, actual_words = (
        {row.word for row in model.getVectors().collect()} for model in (expected, actual)
    )
    assert actual_words == expected_words - {""}
    expected_field, actual_field = (
        model.transform(frame).schema["mean"] for model in (expected, actual)
    )
    assert actual_field.dataType == expected_field.dataType
    assert actual_field.metadata == expected_field.metadata == {"ml_attr": {"num_attrs": 3}}


@on_both_sessions
def test_large_frame_is_fitted_on_the_cluster(session, monkeypatch):
    from lexweave import ml

    monkeypatch.setattr("lexweave.ml.clustering._MAX_LOCAL_VALUES", 10)
    frame = session.range(0, 8, 1, 2).selectExpr("array(id div 4 * 10, id % 2) features")
    model = ml.KMeans().fit(frame)
    assert model.result.manifest["runtime"] == "resident"
    assert sorted(map(list, model.clusterCenters())) == [[0, 0.5], [10, 0.5]]


def test_pipeline_saved_by_first_release_gives_its_answers(spark):
    from pyspark.ml import PipelineModel

    directory = Path(__file__).with_name("pipeline_v1")
    expected = spark.read.parquet(f"file://{directory}/expected")
    pipeline = PipelineModel.load(f"file://{directory}/pipeline")
    actual = pipeline.transform(expected.select("id", "tokens"))
    for name in ("tags", "prediction"):
        assert collect_column(actual, name) == collect_column(expected, name)
    np.testing.assert_allclose(
        collect_column(actual, "features"), collect_column(expected, "features"), atol=1e-7
    )


def test_transform_of_parquet_scan_keeps_vectors_and_prunes_partitions(spark, tmp_path):
    from pyspark.ml.linalg import Vectors

    rows = [(day, "Granite", Vectors.dense(day, 1)) for day in range(2)]
    frame = spark.createDataFrame(rows, ["day", "text", "features"]).coalesce(1)
    frame.write.partitionBy("day").parquet(f"file://{tmp_path}/days")
    output = lexweave.KeywordExtractor().transform(spark.read.parquet(f"file://{tmp_path}/days"))
    next((tmp_path / "days" / "day=0").glob("part-*")).write_text("not Parquet")
    assert output.where("day = 1").collect() == [("Granite", rows[1][2], 1, ["Granite"])]


def test_word2vec_means_agree_in_the_jvm_and_in_python(spark, monkeypatch):
    from lexweave import ml

    rows = [(0, ["a", "b", "unknown", None]), (1, ["a", "é", "b", "a", "é"]), (2, []), (3, None)]
    frame = spark.createDataFrame(rows, "id int, words array<string>")
    model = ml.Word2Vec(vectorSize=3, minCount=2, inputCol="words").fit(frame)
    in_jvm = [vector.toArray() for vector in collect_column(model.transform(frame), "vector")]
    monkeypatch.setattr("lexweave.ml.jvm_models.MAX_JVM_VALUES", 0)
    np.testing.assert_allclose(collect_column(model.transform(frame), "vector"), in_jvm, atol=1e-7)
