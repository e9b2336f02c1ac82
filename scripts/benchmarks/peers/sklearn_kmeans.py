"""scikit-learn's k-means from given centres: POINTS START ALGORITHM LIMIT OUT."""

import json
import sys

import numpy as np
import pyarrow.parquet as pq
from sklearn.cluster import KMeans


def read(path):
    column = pq.ParquetFile(path).read(["vector"])[0].combine_chunks()
    return column.flatten().to_numpy().reshape(len(column), -1)


points, start, algorithm, limit, out = sys.argv[1:]
centres = read(start)
model = KMeans(len(centres), init=centres, n_init=1, algorithm=algorithm, max_iter=int(limit))
model.fit(read(points))
np.savez(out, labels=model.labels_, centres=model.cluster_centers_)
print(json.dumps({"inertia": model.inertia_, "iterations": model.n_iter_}))
