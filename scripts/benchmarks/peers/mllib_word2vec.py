"""MLlib's Word2Vec on both executors, with lexweave's sizes and epochs: CORPUS OUT."""

import sys

from pyspark.ml.feature import Word2Vec
from pyspark.sql import SparkSession, functions

corpus, out = sys.argv[1:]
lines = SparkSession.builder.getOrCreate().read.text(corpus)
sentences = lines.select(functions.split("value", " ").alias("words"))
model = Word2Vec(inputCol="words", vectorSize=100, minCount=5, numPartitions=2, maxIter=5)
model.fit(sentences).getVectors().write.mode("overwrite").parquet(out)
