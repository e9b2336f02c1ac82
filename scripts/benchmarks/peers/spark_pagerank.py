"""PageRank by GraphX or GraphFrames: graphx|graphframes EDGES ITERATIONS OUT."""

import json
import sys
import time

from pyspark.sql import SparkSession

library, path, iteration_count, out = sys.argv[1:]
spark = SparkSession.builder.config("spark.sql.shuffle.partitions", 2).getOrCreate()
context = spark.sparkContext


def graphx():
    api = context._jvm.org.apache.spark
    memory = api.storage.StorageLevel.MEMORY_ONLY()
    graph = api.graphx.GraphLoader.edgeListFile(context._jsc.sc(), path, False, 2, memory, memory)
    graph.vertices().count()
    started = time.perf_counter()
    ranks = graph.ops().staticPageRank(int(iteration_count), 0.85)
    seconds = time.perf_counter() - started
    ranks.vertices().saveAsTextFile(out)
    return seconds


def graphframes():
    from graphframes import GraphFrame

    edges = spark.read.csv(path, "src long, dst long", sep="\t").coalesce(2).cache()
    vertices = edges.select("src").union(edges.select("dst")).distinct().toDF("id").cache()
    vertices.count()
    started = time.perf_counter()
    ranks = GraphFrame(vertices, edges).pageRank(0.15, maxIter=int(iteration_count))
    seconds = time.perf_counter() - started
    ranks.vertices.write.parquet(out)
    return seconds


seconds = {"graphx": graphx, "graphframes": graphframes}[library]()
print(json.dumps({"superstep_s": seconds / int(iteration_count)}))
