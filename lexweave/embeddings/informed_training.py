"""Train skip-gram with a semantic network.

1. Warm up on the corpus alone.
2. Estimate sense weights, coarse clusters and the trust in each word's edges from those vectors.
3. Train the remaining rounds with pairs sampled from the network.
4. Retrofit.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np

from lexweave.cluster.kmeans import collect_labels
from lexweave.cluster.sharded_vectors import ShardedVectors
from lexweave.embeddings.lexicon_graph import LexiconGraph
from lexweave.embeddings.retrofitting import retrofit_vectors
from lexweave.embeddings.skipgram.pair_samplers import (
    COOCCURRENCE_FILTER,
    EDGE_TABLES,
    CooccurrenceRecorder,
    NetworkPairSampler,
    WordGraph,
)
from lexweave.embeddings.skipgram.trainer import SkipGramTrainer
from lexweave.embeddings.word_clusters import cluster_words
from lexweave.embeddings.word_links import WordLinks, link_words
from lexweave.engine.driver import Engine
from lexweave.kernels.sparse import scale_rows

#: Measures the time of a `with` block under a stage name, as `Job.time_stage` does.
StageTimer = Callable[[str], AbstractContextManager[Any]]
#: Maps vectors that the network has not moved to P(sense | word) for `LexiconGraph.candidates`.
WeightLearner = Callable[[list[ShardedVectors]], np.ndarray]

_WARM_UP_FRACTION = 0.2
_WARM_UP_CLUSTER_COUNT, _WARM_UP_KMEANS_ITERATIONS = 32, 3
#: A word is sampled in proportion to this power of its count, which favours rare words.
_COUNT_POWER = 0.5


class InformedConfig(NamedTuple):
    #: The near pairs and the far negatives to add for each pair of the corpus.
    near_quota: float
    far_quota: float
    #: 0 leaves the vectors as trained.
    retrofit_iterations: int


class InformedResult(NamedTuple):
    words: ShardedVectors
    #: The input vectors before retrofitting, or None without it.
    unsmoothed: ShardedVectors | None
    contexts: ShardedVectors
    #: The manifest's `quotas`.
    quotas: dict[str, dict[str, float]]


def train_informed(
    engine: Engine,
    trainer: SkipGramTrainer,
    graph: LexiconGraph,
    config: InformedConfig,
    learn_weights: WeightLearner,
    time_stage: StageTimer,
) -> InformedResult:
    """Run all rounds of `trainer`, and leave the result in the shard array "words"."""
    warm_up_round_count = max(1, round(_WARM_UP_FRACTION * trainer.total_round_count))
    with time_stage("train"):
        trainer.train(warm_up_round_count, CooccurrenceRecorder() if config.far_quota else None)
    warm_up_pair_count = trainer.pair_counts["pairs"]
    words = trainer.extract_input_vectors("words")

    with time_stage("senses"):
        candidate_weights = learn_weights([words])
    with time_stage("kmeans"):
        cluster_labels = _compute_coarse_labels(engine, words)
    with time_stage("link"):
        links = link_words(engine, graph, words, candidate_weights)
        sampler = _create_sampler(trainer, links, cluster_labels, config)

    with time_stage("train"):
        trainer.train(sampler=sampler)
    engine.drop(COOCCURRENCE_FILTER, EDGE_TABLES)
    contexts = trainer.extract_output_vectors("contexts")
    quotas = _measure_quotas(trainer, warm_up_pair_count, config)
    if not config.retrofit_iterations:
        return InformedResult(trainer.extract_input_vectors("words"), None, contexts, quotas)

    with time_stage("smooth"):
        unsmoothed = trainer.extract_input_vectors("unsmoothed")
        words = retrofit_vectors(
            engine, unsmoothed, contexts, links, config.retrofit_iterations, "words"
        )
    return InformedResult(words, unsmoothed, contexts, quotas)


def _compute_coarse_labels(engine: Engine, words: ShardedVectors) -> np.ndarray:
    k = min(_WARM_UP_CLUSTER_COUNT, words.point_count)
    clusterings = cluster_words(engine, words, [k], _WARM_UP_KMEANS_ITERATIONS, subtracts_mean=True)
    clustering = clusterings[k]
    labels = collect_labels(engine, clustering)
    engine.drop(clustering.name, clustering.centres.name)
    return labels


def _create_sampler(
    trainer: SkipGramTrainer,
    links: WordLinks,
    cluster_labels: np.ndarray,
    config: InformedConfig,
) -> NetworkPairSampler:
    word_weights = trainer.word_counts**_COUNT_POWER
    near_graph, antonym_graph = (
        WordGraph.from_csr_matrix(scale_rows(matrix, word_weights))
        for matrix in (links.near_words, links.antonyms)
    )
    return NetworkPairSampler(
        near_graph=near_graph,
        near_filter=near_graph.build_edge_filter(),
        has_near_words=np.diff(near_graph.offsets) > 0,
        antonym_graph=antonym_graph,
        near_loads=near_graph.compute_shard_loads(trainer.partition),
        antonym_loads=antonym_graph.compute_shard_loads(trainer.partition),
        cluster_labels=cluster_labels,
        near_quota=config.near_quota,
        far_quota=config.far_quota,
        warm_up_fraction=trainer.completed_round_count / trainer.total_round_count,
    )


def _measure_quotas(
    trainer: SkipGramTrainer, warm_up_pair_count: int, config: InformedConfig
) -> dict[str, dict[str, float]]:
    counts = trainer.pair_counts
    corpus_pair_count = max(1, counts["pairs"] - warm_up_pair_count)
    far_count = counts["far_pairs"] + counts["antonym_pairs"]
    return {
        "near": {"asked": config.near_quota, "reached": counts["near_pairs"] / corpus_pair_count},
        "far": {"asked": config.far_quota, "reached": far_count / corpus_pair_count},
    }
