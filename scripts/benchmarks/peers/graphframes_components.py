"""GraphFrames' connected components: two_phase|randomized_contraction|graphx EDGES OUT."""

import json
import sys
import time

from graphframes import GraphFrame
from pyspark.sql import SparkSession

algorithm, path, out = sys.argv[1:]
spark = SparkSession.builder.config("spark.sql.shuffle.partitions", 2).getOrCreate()
started = time.perf_counter()
spark.sparkContext.setCheckpointDir(f"{out}-checkpoints")
edges = spark.read.csv(path, "src long, dst long", sep="\t").coalesce(2).cache()
vertices = edges.select("src").union(edges.select("dst")).distinct().toDF("id").cache()
graph = GraphFrame(vertices, edges)
# -1 leaves skewed joins to adaptive query execution, which GraphFrames documents as faster.
settings = {"broadcastThreshold": -1, "use_local_checkpoints": True}
graph.connectedComponents(algorithm, **settings).write.parquet(out)
print(json.dumps({"seconds": time.perf_counter() - started}))
