"""Discrete features of words from their vectors: clusters, and signed large components.

A linear tagger learns more from these than from the real values (Guo et al., 2014).
"""

import numpy as np
import pyarrow as pa

from lexweave.cluster.kmeans import collect_labels
from lexweave.cluster.sharded_vectors import ShardedVectors, compute_mean_vector
from lexweave.embeddings.word_clusters import cluster_words, limit_cluster_counts
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.kernels.arrays import TEXT, add_prefix, compute_offsets, create_list_array, to_numpy

_CLUSTER_COUNTS = (64, 256, 1024)
#: Further iterations move few words, and do not improve a tagger.
_KMEANS_ITERATIONS = 6
_COMPONENT_COUNT = 8
#: The words of rank below this share the first frequency bin, and each later bin is twice as wide.
_FIRST_FREQUENCY_BIN_SIZE = 64


def join_feature_columns(columns: list[pa.Array]) -> pa.Array:
    """Return a list for each word, of its strings in `columns` (word_count,), without nulls."""
    is_present = np.stack([to_numpy(column.is_valid()) for column in columns], axis=1)
    words, column_indices = np.nonzero(is_present)
    features = pa.concat_arrays(columns).take(column_indices * len(is_present) + words)
    return create_list_array(compute_offsets(is_present.sum(axis=1)), features.cast(pa.string()))


def compute_frequency_column(word_count: int) -> pa.Array:
    """Return strings (word_count,) such as `frequency=9`, for words in descending frequency."""
    bins = np.log2(np.arange(word_count) + _FIRST_FREQUENCY_BIN_SIZE).astype(np.int64)
    return add_prefix("frequency=", pa.array(bins))


def compute_cluster_columns(engine: Engine, vectors: ShardedVectors, name: str) -> list[pa.Array]:
    """Return strings (word_count,) such as `name256=17`, for each of several clusterings."""
    cluster_counts = sorted(limit_cluster_counts(_CLUSTER_COUNTS, vectors.point_count))
    clusterings = cluster_words(
        engine, vectors, cluster_counts, _KMEANS_ITERATIONS, subtracts_mean=True, name=name
    )
    return [
        add_prefix(f"{name}{k}=", pa.array(collect_labels(engine, clustering)))
        for k, clustering in clusterings.items()
    ]


def compute_component_columns(engine: Engine, vectors: ShardedVectors, name: str) -> list[pa.Array]:
    """Return strings (word_count,) such as `name=17+`, for each word's largest components.

    The components are those of a word's direction from the mean vector.
    """
    select = step(_select_components, vectors.name, compute_mean_vector(engine, vectors))
    signed_components = np.concatenate(engine.run(select))
    values = [f"{name}={index}{sign}" for index in range(vectors.dim) for sign in "-+"]
    return list(map(pa.array(values, TEXT).take, signed_components.T))


def _select_components(shard: Shard, vectors_name: str, mean: np.ndarray) -> np.ndarray:
    """Return int32 (row_count, component_count): 2 * index, plus 1 for a positive component."""
    directions = shard[vectors_name] - mean
    count = min(_COMPONENT_COUNT, directions.shape[1])
    indices = np.sort(np.argpartition(-np.abs(directions), count - 1, axis=1)[:, :count], axis=1)
    return (2 * indices + (np.take_along_axis(directions, indices, axis=1) > 0)).astype(np.int32)
