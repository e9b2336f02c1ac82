"""Time faiss's inverted file for the ten nearest rows at recall 0.95: VECTORS TRUTH CELLS

Each row of TRUTH has a row of VECTORS and then its ten exact neighbours; both are .npy files.
The fewest probes that reach the recall are found at no cost to faiss,
and the search is timed on a sample of the rows and scaled up.
"""

import json
import sys
import time

import faiss
import numpy as np

RECALL, TIMED_QUERY_COUNT = 0.95, 20_000


def measure_recall(index, probe_count):
    index.nprobe = probe_count
    _, found = index.search(points[truth[:, 0]], 11)
    tenth_cosines = np.einsum("ij,ij->i", points[truth[:, 0]], points[truth[:, -1]])
    cosines = np.einsum("ij,ikj->ik", points[truth[:, 0]], points[found])
    is_correct = (cosines >= tenth_cosines[:, None] - 1e-6) & (found != truth[:, :1])
    return np.minimum(is_correct.sum(axis=1), 10).mean() / 10


points, truth = np.load(sys.argv[1]), np.load(sys.argv[2])
faiss.normalize_L2(points)
cell_count, dim = int(sys.argv[3]), points.shape[1]
started = time.perf_counter()
index = faiss.IndexIVFFlat(faiss.IndexFlatIP(dim), dim, cell_count, faiss.METRIC_INNER_PRODUCT)
index.cp.max_points_per_centroid = 64
index.train(points)
index.add(points)
build_seconds = time.perf_counter() - started

probe_count = 8
while measure_recall(index, probe_count) < RECALL:
    probe_count = int(probe_count * 1.15) + 1
queries = points[np.random.default_rng(0).choice(len(points), TIMED_QUERY_COUNT, replace=False)]
started = time.perf_counter()
index.search(queries, 11)
search_seconds = (time.perf_counter() - started) * len(points) / TIMED_QUERY_COUNT
metrics = {"probes": probe_count, "recall": measure_recall(index, probe_count)}
print(json.dumps(metrics | {"build_s": build_seconds, "search_s": search_seconds}))
