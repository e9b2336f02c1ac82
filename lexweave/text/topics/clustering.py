"""Find the centres of the topics, by k-means or by Leiden, and assign the documents to them."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lexweave.cluster.initialization import TooFewPointsError
from lexweave.cluster.kmeans import Clustering, fit_kmeans
from lexweave.cluster.sampling import sample_unit_vectors
from lexweave.cluster.sharded_vectors import ShardedVectors
from lexweave.embeddings.knn.approximate_search import compute_approximate_lists
from lexweave.embeddings.knn.exact_search import NEIGHBOUR_LISTS
from lexweave.embeddings.knn.queries import NearestRows
from lexweave.embeddings.knn.top_cosines import find_top_columns
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.errors import InputError
from lexweave.kernels.norms import normalize_rows
from lexweave.text.topics.smoothing import smooth_sample
from lexweave.text.topics.vectors import HAS_VECTOR

#: The shard array that holds the `TopicAssignments`.
ASSIGNMENTS = "topics.assignments"
#: The topic of a document that has no vector.
NO_TOPIC = -1
_SAMPLE, _PERMUTED = "topics.sample", "topics.permuted_sample"
_CLUSTERING, _COMMUNITIES = "topics.clustering", "topics.communities"
#: k-means is restarted on a sample, since its local optima differ much in quality.
_MIN_SAMPLE_SIZE, _SAMPLES_PER_TOPIC = 20_000, 50
#: The product of k and the number of restarts is at most the second value.
_MAX_RESTARTS, _MAX_TRIED_CENTRES = 16, 400
_MAX_ITERATIONS, _TOLERANCE = 50, 1e-2
_MAX_NEIGHBOUR_COUNT, _NEIGHBOUR_RECALL = 15, 0.8
#: Smoothing uses so few neighbours that a topic of the mean size holds this many lists of them.
_LISTS_PER_TOPIC = 10
#: A community with a smaller fraction of the documents is no topic; often it is copies of one.
_MIN_COMMUNITY_FRACTION = 1e-3


class TopicAssignments(NamedTuple):
    """One value for each of a shard's documents, in the order of `iterate_batches`."""

    #: int32: the topic with the nearest centre, or `NO_TOPIC`.
    topics: np.ndarray
    #: float32: the cosine with that centre, or 0.
    scores: np.ndarray


class Topics(NamedTuple):
    """The topics, in descending order of size. None is empty."""

    #: float32 (topic_count, dim), of unit norm.
    centres: np.ndarray
    #: int64 (topic_count,)
    sizes: np.ndarray


def find_kmeans_centres(engine: Engine, points: ShardedVectors, k: int) -> np.ndarray:
    """Return the unit centres (k, dim) of the best of several runs of spherical k-means."""
    if k > points.point_count:
        raise InputError(
            f"-k is {k}, but only {points.point_count:,} documents have content words. Lower -k."
        )
    sample_size = max(_MIN_SAMPLE_SIZE, _SAMPLES_PER_TOPIC * k)
    sample = sample_unit_vectors(engine, points, sample_size, _SAMPLE)
    neighbour_count = min(_MAX_NEIGHBOUR_COUNT, sample.point_count // (_LISTS_PER_TOPIC * k))
    if neighbour_count > 1 and sample.point_count <= _MIN_SAMPLE_SIZE:
        smooth_sample(engine, sample, neighbour_count)
    best_inertia, centres = math.inf, np.empty(0)
    try:
        for restart in range(min(max(_MAX_TRIED_CENTRES // k, 1), _MAX_RESTARTS)):
            # The seeding is deterministic, so each restart applies it to another permutation.
            permuted = sample_unit_vectors(engine, sample, sample_size, _PERMUTED, restart)
            clustering = _run_kmeans(engine, permuted, k, None)
            if clustering.inertia < best_inertia:
                best_inertia, centres = clustering.inertia, clustering.centres.collect()[:, :-1]
        centres = _run_kmeans(engine, points, k, centres).centres.collect()[:, :-1]
    except TooFewPointsError:
        raise InputError(
            f"-k is {k}, but fewer than {k} documents differ in their words. Lower -k, or omit it."
        ) from None
    engine.drop(_SAMPLE, _PERMUTED, _CLUSTERING)
    return centres.astype(np.float32)


def _run_kmeans(
    engine: Engine, points: ShardedVectors, k: int, centres: np.ndarray | None
) -> Clustering:
    return fit_kmeans(
        engine,
        points,
        k,
        _CLUSTERING,
        iterations=_MAX_ITERATIONS,
        tolerance=_TOLERANCE,
        is_cosine=True,
        initial_centres=centres,
    )


def find_community_centres(engine: Engine, points: ShardedVectors, resolution: float) -> np.ndarray:
    """Return the unit centres (topic_count, dim) of Leiden's communities of nearest neighbours."""
    # Imported here, since k-means needs none of its kernels.
    from lexweave.graphlib.algorithms.leiden import find_communities

    top = min(_MAX_NEIGHBOUR_COUNT, math.isqrt(points.point_count))
    compute_approximate_lists(engine, points, None, top, _NEIGHBOUR_RECALL, keeps_vectors=True)
    edges = step(_pop_neighbour_edges, points.starts)
    find_communities(engine, edges, points.starts, _COMMUNITIES, resolution)
    results = engine.reduce_by_key(
        rows=step(_pop_community_rows, points.name),
        consume=step(_select_large_communities, _MIN_COMMUNITY_FRACTION * points.point_count),
    )
    totals = np.concatenate(list(itertools.chain(*results)))
    if not len(totals):
        raise InputError("no community has 0.1% of the documents. Lower --resolution, or give -k.")
    return normalize_rows(totals[:, :-1])


@writes(NEIGHBOUR_LISTS)
def _pop_neighbour_edges(
    shard: Shard, starts: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    lists: NearestRows = shard.pop(NEIGHBOUR_LISTS)
    is_edge = (lists.rows >= 0) & (lists.cosines > 0)
    yield starts[shard.index] + is_edge.nonzero()[0], lists.rows[is_edge], lists.cosines[is_edge]


@writes(_COMMUNITIES)
def _pop_community_rows(shard: Shard, points_name: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each point's community, and its vector followed by a count of 1."""
    yield shard.pop(_COMMUNITIES), np.pad(shard[points_name], ((0, 0), (0, 1)), constant_values=1)


def _select_large_communities(
    _shard: Shard, _communities: np.ndarray, totals: np.ndarray, min_size: float
) -> np.ndarray:
    return totals[totals[:, -1] >= min_size]


def assign_topics(engine: Engine, points: ShardedVectors, centres: np.ndarray) -> Topics:
    """Store `ASSIGNMENTS`. A centre that is nearest to no point is dropped."""
    assign = step(_assign_nearest_centres, points.name, engine.share(centres))
    sizes = engine.aggregate("topics.sizes", assign).collect()
    order = np.argsort(-sizes, kind="stable")
    engine.defer(step(_renumber_topics, np.argsort(order)))
    order = order[sizes[order] > 0]
    return Topics(centres[order], sizes[order])


@writes(ASSIGNMENTS)
def _assign_nearest_centres(shard: Shard, points_name: str, centres: np.ndarray) -> np.ndarray:
    """Return the number of the shard's points that are nearest to each centre."""
    nearest = find_top_columns(shard[points_name], centres, 1)
    has_vector: np.ndarray = shard[HAS_VECTOR]
    topics = np.full(len(has_vector), NO_TOPIC, np.int32)
    scores = np.zeros(len(has_vector), np.float32)
    topics[has_vector] = nearest.neighbour_ids[:, 0]
    scores[has_vector] = nearest.scores[:, 0].clip(-1, 1)
    shard[ASSIGNMENTS] = TopicAssignments(topics, scores)
    return np.bincount(topics[has_vector], minlength=len(centres))


@writes(ASSIGNMENTS)
def _renumber_topics(shard: Shard, new_topics: np.ndarray) -> None:
    topics: np.ndarray = shard[ASSIGNMENTS].topics
    has_topic = topics != NO_TOPIC
    topics[has_topic] = new_topics[topics[has_topic]]
