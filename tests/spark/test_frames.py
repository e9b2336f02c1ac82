"""DataFrames and GraphFrames, with the real jar."""

import gc
import os
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lexweave
from lexweave import graphlib
from lexweave.io.listing import list_inputs
from lexweave.job.spark_frames import find_scanned_files
from tests.spark.sessions import on_both_sessions
from tests.support import assert_same_tables, generate_skewed_edges, to_dict

pytestmark = pytest.mark.spark


def test_graphframe_result_joins_on_id(spark):
    from graphframes import GraphFrame

    pairs = [
        (f"v{source}", f"v{target}")
        for source, target in set(map(tuple, generate_skewed_edges(300, 100).tolist()))
    ]
    vertices = spark.createDataFrame([(f"v{i}", i) for i in range(120)], "id string, value int")
    graph = GraphFrame(vertices, spark.createDataFrame(pairs, "src string, dst string"))
    ranks = graphlib.pagerank(graph, iterations=40).withColumnRenamed("value", "rank")
    expected = graph.pageRank(0.15, tol=1e-3).vertices
    rows = expected.join(ranks, "id").collect()
    assert sorted(row["value"] for row in rows) == list(range(120))
    # GraphFrames scales ranks to a mean of 1.
    assert [120 * row["rank"] for row in rows] == pytest.approx(
        [row.pagerank for row in rows], rel=0.02
    )


def test_components_of_uncached_frames_match_embedded_result(spark):
    from pyspark.sql import functions

    pairs = [(f"v{source}", f"v{target}") for source, target in generate_skewed_edges(200, 400)]
    edges = spark.createDataFrame(pairs, "src string, dst string").orderBy(functions.rand())
    isolated = spark.createDataFrame([("isolated",)], "id string")
    actual = graphlib.components(edges.repartition(5), isolated)
    assert dict(actual.collect()) == to_dict(graphlib.components(pairs, ["isolated"]))


def test_wordnet_converts_to_a_graphframe(spark, wordnet):
    graph = wordnet.to_graphframe(spark)
    hypernym_edges = graph.edges.where("src = 'dog.n.01' and relation = 'hypernym'").collect()
    assert {row.dst for row in hypernym_edges} == {"canine.n.02", "domestic_animal.n.01"}
    assert graph.vertices.count() == wordnet.synset_count


def test_text_frame_gives_same_vectors_as_file(spark, news):
    options = {"dim": 8, "epochs": 1, "shards": 4, "quiet": True}
    frame = spark.read.text(str(news)).withColumnRenamed("value", "body")
    result = lexweave.embed(frame, text_column="body", **options)
    assert result.manifest["runtime"] == "resident"
    assert_same_tables(result, lexweave.embed(news, **options))
    assert spark.read.parquet(f"{result.path}/words.parquet").columns == ["word", "count", "vector"]


def test_spark_ml_vectors_are_clustered(spark):
    from pyspark.ml.linalg import Vectors

    rows = [
        ("a", Vectors.dense(0, 1)),
        ("b", Vectors.sparse(2, {1: 2})),
        ("c", Vectors.dense(9, 0)),
    ]
    result = lexweave.kmeans(spark.createDataFrame(rows, ["key", "vector"]), 2, quiet=True)
    assert to_dict(result.table("clusters"), "key", "distance") == {"a": 0.5, "b": 0.5, "c": 0}


@on_both_sessions
def test_lazy_frame_reads_temporary_result_after_garbage_collection(session):
    texts = session.createDataFrame([(7, "Granite"), (9, "Basalt")], "id long, text string")
    directory = os.fspath(lexweave.keywords(texts, quiet=True))
    frame = session.read.parquet(f"file://{directory}/keywords.parquet")
    gc.collect()
    assert {row.id: row.keywords for row in frame.collect()} == {7: ["Granite"], 9: ["Basalt"]}


def test_partitioned_streaming_output_is_read_as_spark_reads_it(spark, tmp_path):
    rows = [(1, "New York", 2020), (2, "a/b=c%", 2021), (3, None, 2021)]
    frame = spark.createDataFrame(rows, "id long, city string, _year int")
    frame.write.parquet(f"file://{tmp_path}/source")
    stream = spark.readStream.schema(frame.schema).parquet(f"file://{tmp_path}/source")
    writer = stream.writeStream.partitionBy("_year", "city").trigger(availableNow=True)
    writer.option("checkpointLocation", f"file://{tmp_path}/checkpoint")
    writer.start(f"file://{tmp_path}/out").awaitTermination()
    part = next((tmp_path / "out").rglob("part-*.parquet"))
    shutil.copy(part, part.with_name("part-uncommitted.parquet"))
    actual = [
        (pq.ParquetFile(file.path).read()["id"].to_pylist(), dict(file.partition_values))
        for file in list_inputs(tmp_path / "out")
    ]
    assert sorted(actual) == [([id_], {"_year": year, "city": city}) for id_, city, year in rows]


@pytest.fixture
def edge_directory(tmp_path):
    """Parquet files in two partitions, under a name that a URI escapes."""
    directory = tmp_path / "edges 100%"
    for part, (sources, targets) in enumerate([([1, 1], [2, 3]), ([2, 3], [3, 1])]):
        (directory / f"day={part}").mkdir(parents=True)
        table = pa.table({"weight": [5.0, 1.0], "from here": sources, "dst": targets})
        pq.write_table(table, directory / f"day={part}" / "part-0.parquet")
    return directory


@on_both_sessions
def test_only_plain_parquet_scans_are_read_without_copy(session, edge_directory):
    frame = session.read.parquet(str(edge_directory))
    scan = frame.withColumnRenamed("from here", "src").select("dst", "src")
    files = find_scanned_files(scan)
    assert [file.path for file in files] == list(map(str, sorted(edge_directory.glob("*/*"))))
    assert files[0].projection == (("dst", "dst"), ("src", "from here"))
    assert find_scanned_files(frame.drop("day"))
    other_frames = {
        "partition column": frame,
        "filter": scan.where("dst > 1"),
        "partition filter": frame.where("day = 1").select("dst"),
        "limit": scan.limit(1),
        "union": scan.union(scan),
        "sample": scan.sample(0.5),
        "expression": scan.selectExpr("-dst dst"),
        "cast": scan.selectExpr("cast(dst as int) dst"),
        "missing column": session.read.schema("a long").parquet(f"{edge_directory}/day=0"),
        "other type": session.read.schema("dst double").parquet(f"{edge_directory}/day=0"),
    }
    assert [name for name, other in other_frames.items() if find_scanned_files(other)] == []


def test_job_on_parquet_scan_sees_only_selected_columns(spark, edge_directory):
    frame = spark.read.parquet(str(edge_directory)).selectExpr("`from here` src", "dst")
    result = lexweave.graph("sssp", frame, source=1, quiet=True)
    assert to_dict(result.table()) == {1: 0, 2: 1, 3: 1}
    assert "edges 100%" in str(result.manifest["inputs"])


@on_both_sessions
def test_empty_frame_gives_empty_result(session):
    texts = session.createDataFrame([], "id int, text string")
    keywords = lexweave.keywords(texts, quiet=True).to_spark()
    assert (keywords.dtypes[:2], keywords.count()) == (
        [("id", "int"), ("keywords", "array<string>")],
        0,
    )
    assert lexweave.KeywordExtractor().transform(texts).collect() == []
    assert graphlib.components(session.createDataFrame([], "src long, dst long")).collect() == []
