"""The stages that `build` and `retrofit` share: senses, clusters, features and the report."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.cluster.kmeans import collect_labels
from lexweave.cluster.sharded_vectors import KEYS, ShardedVectors
from lexweave.commands.cluster_tables import write_cluster_tables
from lexweave.commands.sense_tables import write_learned_tables, write_sense_tables
from lexweave.commands.tagger_inputs import write_tagger_inputs
from lexweave.commands.word_tables import write_word_tables
from lexweave.commands.word_training import TrainedWords
from lexweave.corpus.encoder import EncodedCorpus
from lexweave.embeddings.initial_model import InitialModel
from lexweave.embeddings.senses.model import SenseModel
from lexweave.embeddings.word_clusters import (
    choose_cluster_count,
    choose_feature_cluster_counts,
    cluster_words,
)
from lexweave.embeddings.word_features import extract_cluster_labels
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.errors import InputError
from lexweave.io import paths
from lexweave.job.context import Job
from lexweave.job.languages import get_base_language
from lexweave.options.embeddings import SensesOptions
from lexweave.report.build_report import write_report
from lexweave.report.build_report_data import collect_report_data

_KMEANS_ITERATIONS = 20


class ClusterPlan(NamedTuple):
    #: The size of the clustering that is published as `clusters.parquet`.
    k: int
    #: `k`, and then the sizes of the clusterings that are only word features.
    cluster_counts: list[int]
    #: By size, the labels that `--init` gives to the words.
    initial_labels: dict[int, np.ndarray]


def plan_clusters(
    words: pa.Array, k: int | None, initial_model: InitialModel | None = None
) -> ClusterPlan:
    """Choose the sizes of the clusterings. A build given as `--init` keeps its own."""
    initial_labels = {}
    if initial_model and (feature_table := initial_model.read_feature_table()) is not None:
        initial_labels = extract_cluster_labels(feature_table, words)
        k = k or initial_model.manifest["counts"]["k"]
    k = k or choose_cluster_count(len(words))
    if k > len(words):
        raise InputError(f"-k is {k}, but the vocabulary has only {len(words)} words. Lower -k.")
    feature_counts = set(initial_labels) or choose_feature_cluster_counts(k, len(words))
    return ClusterPlan(k, [k, *sorted(feature_counts - {k})], initial_labels)


def write_model(
    job: Job, trained: TrainedWords, plan: ClusterPlan, corpus: EncodedCorpus | None
) -> None:
    """Fit senses and clusters to `trained`, and write all tables. `retrofit` has no `corpus`."""
    engine, words, graph = job.engine, trained.words, trained.graph
    assert graph and trained.sense_learner, "a full model always has a network"

    with job.time_stage("senses"):
        # Input vectors first: they know the most about syntax.
        tables = {**trained.training_tables, "words": words}
        sources = [tables[name] for name in ("unsmoothed", "words", "contexts") if name in tables]
        learned = trained.sense_learner.learn_contexts(sources)
        sense_model = SenseModel(engine, graph, words.starts, learned.candidate_weights)
        senses = sense_model.fit(words, SensesOptions.iterations)

    with job.time_stage("kmeans"):
        clusterings = cluster_words(
            engine, words, plan.cluster_counts, _KMEANS_ITERATIONS, plan.initial_labels
        )
        labels = {k: collect_labels(engine, clustering) for k, clustering in clusterings.items()}

    with job.time_stage("write"):
        write_word_tables(job, trained)
        write_sense_tables(job, senses, graph, learned.candidate_weights)
        write_learned_tables(job, graph, learned)
        engine.defer(step(_store_keys, engine.share(graph.words), words))
        write_cluster_tables(job, clusterings[plan.k], words)
    write_tagger_inputs(job, graph, sources[0], learned.candidate_weights, labels, corpus)

    with job.time_stage("report"):
        counts = corpus.vocabulary.counts if corpus else None
        data = collect_report_data(
            engine,
            graph,
            words,
            senses,
            learned,
            labels[plan.k],
            counts,
            get_base_language(job.language),
        )
        path = paths.join(job.staging_directory, "report.html")
        write_report(path, paths.get_name(job.output_directory), job.counts, job.details, data)


@writes(KEYS)
def _store_keys(shard: Shard, words: pa.Array, vectors: ShardedVectors) -> None:
    shard[KEYS] = words[vectors.get_shard_rows(shard.index)]
