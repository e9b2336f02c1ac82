"""The ten nearest rows by cosine: faiss|gensim POINTS.npy N_QUERIES."""

import sys

import numpy as np

library, path, query_count = sys.argv[1:]
points = np.load(path)
if library == "faiss":
    import faiss

    faiss.normalize_L2(points)
    index = faiss.IndexFlatIP(points.shape[1])
    index.add(points)
    index.search(points[: int(query_count)], 11)
else:
    from gensim.models import KeyedVectors

    vectors = KeyedVectors(points.shape[1])
    vectors.add_vectors(list(map(str, range(len(points)))), points)
    for key in vectors.index_to_key[: int(query_count)]:
        vectors.most_similar(key, topn=10)
