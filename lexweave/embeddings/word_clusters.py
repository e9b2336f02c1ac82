"""Cluster words by the direction of their vectors (spherical k-means)."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from lexweave.cluster.kmeans import Clustering, fit_kmeans
from lexweave.cluster.sharded_vectors import ShardedVectors, compute_mean_vector, fetch_rows
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.kernels.norms import normalize_rows
from lexweave.kernels.sparse import create_csr_matrix

_DIRECTIONS = "words.directions"
_TOLERANCE = 1e-4
_MIN_WORDS_PER_CLUSTER = 4
#: The sizes of the additional clusterings that become word features, as multiples of k.
_FEATURE_CLUSTER_FACTORS = (1 / 16, 1 / 4, 2)


def choose_cluster_count(word_count: int) -> int:
    """Return a power of two near `2 * sqrt(word_count)`: 512 for 70,000 words."""
    power_of_two = 2 ** round(math.log2(2 * math.sqrt(word_count)))
    return max(1, min(power_of_two, word_count // _MIN_WORDS_PER_CLUSTER))


def choose_feature_cluster_counts(k: int, word_count: int) -> set[int]:
    """Return the sizes of the coarser and finer clusterings that accompany one of size `k`."""
    return limit_cluster_counts((int(k * f) for f in _FEATURE_CLUSTER_FACTORS), word_count)


def limit_cluster_counts(counts: Iterable[int], word_count: int) -> set[int]:
    """Return those of `counts` that suit a vocabulary of `word_count` words."""
    return {count for count in counts if 2 <= count <= word_count // _MIN_WORDS_PER_CLUSTER}


def cluster_words(
    engine: Engine,
    words: ShardedVectors,
    cluster_counts: Iterable[int],
    max_iterations: int,
    initial_labels: Mapping[int, np.ndarray] | None = None,
    subtracts_mean: bool = False,
    name: str = "clusters",
) -> dict[int, Clustering]:
    """Return a clustering for each k of `cluster_counts`.

    Centres have unit norm, so a word's nearest centre is the same by cosine and by Euclidean
    distance.

    Parameters
    ----------
    initial_labels : by k, integers (word_count,) from an earlier model, with -1 for a new word.
        Such a clustering keeps its ids: each centre is the mean of its earlier words
    subtracts_mean : subtract the mean vector first; such centres must not be published
    name : the prefix of the shard arrays that hold the result
    """
    origin = np.zeros(words.dim, np.float32)
    if subtracts_mean:
        origin = compute_mean_vector(engine, words)
    engine.defer(step(_compute_directions, words.name, origin))
    directions = words._replace(name=_DIRECTIONS)
    clusterings = {}
    for k in cluster_counts:
        centres = None
        if initial_labels and k in initial_labels:
            centres = _compute_centres_from_labels(engine, directions, initial_labels[k], k)
        clusterings[k] = fit_kmeans(
            engine,
            directions,
            k,
            f"{name}.{k}",
            iterations=max_iterations if centres is None else 0,
            tolerance=_TOLERANCE,
            is_cosine=True,
            initial_centres=centres,
        )
    return clusterings


@writes(_DIRECTIONS)
def _compute_directions(shard: Shard, words_name: str, origin: np.ndarray) -> None:
    shard[_DIRECTIONS] = normalize_rows(shard[words_name] - origin)


def _compute_centres_from_labels(
    engine: Engine, directions: ShardedVectors, labels: np.ndarray, k: int
) -> np.ndarray:
    sum_members = step(_sum_cluster_members, directions, engine.share(labels), k)
    centres = normalize_rows(engine.aggregate("clusters.sums", sum_members).collect())
    # An empty cluster restarts at a word, since a zero centre would attract all outliers.
    empty_labels = np.flatnonzero(~centres.any(axis=1))
    if len(empty_labels):
        rng = engine.rng("empty clusters", k)
        rows = rng.choice(directions.point_count, len(empty_labels), replace=False)
        centres[empty_labels] = fetch_rows(engine, directions, rows)
    return centres


def _sum_cluster_members(
    shard: Shard, directions: ShardedVectors, labels: np.ndarray, k: int
) -> np.ndarray:
    local_labels = labels[directions.get_shard_rows(shard.index)]
    rows = np.flatnonzero(local_labels >= 0)
    membership = create_csr_matrix(1, local_labels[rows], rows, (k, len(local_labels)))
    return membership @ shard[directions.name]
