"""Write the tables of a built model that `train --embeddings` reads, for `build` and `retrofit`."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.cluster.sharded_vectors import ShardedVectors
from lexweave.corpus.encoder import EncodedCorpus
from lexweave.embeddings.lexicon_graph import LexiconGraph
from lexweave.embeddings.ppmi_svd import factorize_adjacent_ppmi
from lexweave.embeddings.vector_features import (
    compute_cluster_columns,
    compute_component_columns,
    join_feature_columns,
)
from lexweave.embeddings.word_features import build_word_columns, list_network_names
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.io.results import write_part, write_table
from lexweave.job.context import Job
from lexweave.kernels.arrays import combine_chunks, fold_case

_NARROW_DIM = 64


def write_tagger_inputs(
    job: Job,
    graph: LexiconGraph,
    words: ShardedVectors,
    candidate_weights: np.ndarray,
    cluster_labels: Mapping[int, np.ndarray],
    corpus: EncodedCorpus | None,
) -> None:
    """Write `features.parquet`, and `names.parquet` for the network's names that it lacks.

    Parameters
    ----------
    words : the vectors of `graph.words`, before any smoothing if those are kept
    candidate_weights : float64, P(sense | word) for each of `graph.candidates`
    cluster_labels : by k, int32 (word_count,)
    corpus : the text that `words` were trained on, or None for pretrained vectors
    """
    engine = job.engine
    with job.time_stage("features"):
        fractions = corpus.capitalized_fractions if corpus else np.full(graph.word_count, np.nan)
        columns = build_word_columns(graph, candidate_weights, cluster_labels, fractions)
        columns += compute_component_columns(engine, words, "component")
        if corpus:
            columns += _compute_narrow_columns(engine, corpus)
        names, folded_words = list_network_names(graph), fold_case(graph.words)
        name_rows = pc.index_in(folded_words, combine_chunks(names["word"]))
        columns.append(combine_chunks(names["feature"]).take(name_rows))
        other_names = names.filter(pc.invert(pc.is_in(names["word"], folded_words)))
        if len(other_names):
            features = join_feature_columns([combine_chunks(other_names["feature"])])
            table = pa.table({"word": other_names["word"], "features": features})
            write_table(job.create_table_directory("names"), table)
        table = pa.table({"word": graph.words, "features": join_feature_columns(columns)})
        directory = job.create_table_directory("features")
        engine.run(step(_write_features, directory, engine.share(table), words))


def _compute_narrow_columns(engine: Engine, corpus: EncodedCorpus) -> list[pa.Array]:
    """Describe each word by its adjacent words, which show its class more than its topic."""
    vectors = factorize_adjacent_ppmi(engine, corpus, _NARROW_DIM, "narrow")
    if vectors is None:
        return []
    columns = compute_cluster_columns(engine, vectors, "narrow")
    columns += compute_component_columns(engine, vectors, "narrow_component")
    engine.drop(vectors.name)
    # A word of the `--init` model may be absent from this corpus.
    is_in_corpus = pa.array(corpus.counts > 0)
    return [pc.if_else(is_in_corpus, column, None) for column in columns]


def _write_features(shard: Shard, directory: str, table: pa.Table, words: ShardedVectors) -> None:
    write_part(directory, shard.index, table[words.get_shard_rows(shard.index)])
