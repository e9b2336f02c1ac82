"""Time MLlib's k-means iterations, as the difference between a long and a short fit: POINTS K."""

import json
import sys
import time

from pyspark.ml.clustering import KMeans
from pyspark.ml.functions import array_to_vector
from pyspark.sql import SparkSession

SHORT, LONG = 2, 12
frame = SparkSession.builder.getOrCreate().read.parquet(sys.argv[1])
frame = frame.select(array_to_vector("vector").alias("features")).cache()


def fit(solver, iteration_count):
    started = time.perf_counter()
    settings = {"initMode": "random", "tol": 0, "solver": solver, "seed": 0}
    KMeans(k=int(sys.argv[2]), maxIter=iteration_count, **settings).fit(frame)
    return time.perf_counter() - started


fit("row", 1)
seconds = {s: (fit(s, LONG) - fit(s, SHORT)) / (LONG - SHORT) for s in ("row", "block")}
print(json.dumps(seconds))
