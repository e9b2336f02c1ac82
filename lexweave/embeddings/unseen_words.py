"""Vectors for the lemmas that the network has and the corpus lacks."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.cluster.sharded_vectors import ShardedVectors
from lexweave.embeddings.lexicon_graph import LexiconGraph
from lexweave.engine.aggregators import compute_slice_offsets
from lexweave.engine.combiners import SUM
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.graphlib.matrix_product import distribute_matrix, send_matrix_product
from lexweave.kernels.hashing import find_indices
from lexweave.kernels.sparse import create_csr_matrix, make_row_stochastic
from lexweave.lexicon.morphology import convert_to_lemma_keys

_MIXTURES, _UNSEEN_VECTORS = "unseen.mixtures", "unseen.vectors"


class UnseenWords(NamedTuple):
    lemmas: pa.Array
    vectors: ShardedVectors


def embed_unseen_words(engine: Engine, graph: LexiconGraph, words: ShardedVectors) -> UnseenWords:
    """Give each unseen lemma the weighted mean of the `words` near its synsets, if it has any."""
    network = graph.network
    is_unseen = find_indices(network.lemmas, convert_to_lemma_keys(graph.words)) < 0
    sense_priors = create_csr_matrix(
        network.compute_sense_priors(),
        network.senses.lemmas,
        network.senses.synsets,
        (len(network.lemmas), network.synset_count),
    )
    lemma_synsets = make_row_stochastic(sense_priors)[np.flatnonzero(is_unseen)]
    near_words = graph.compute_words_near_synsets(lemma_synsets)
    has_near_words = np.diff(near_words.indptr) > 0
    lemmas = network.lemmas.filter(is_unseen).filter(has_near_words)
    mixtures = make_row_stochastic(near_words[np.flatnonzero(has_near_words)])

    starts = compute_slice_offsets(len(lemmas), engine.shard_count)
    distribute_matrix(engine, _MIXTURES, mixtures, starts, words.starts)
    engine.superstep(step(send_matrix_product, _MIXTURES, words.name), step(_store_vectors), SUM)
    engine.drop(_MIXTURES)
    return UnseenWords(lemmas, ShardedVectors(_UNSEEN_VECTORS, starts, words.dim))


@writes(_UNSEEN_VECTORS)
def _store_vectors(shard: Shard, _rows: np.ndarray, vectors: np.ndarray) -> None:
    # Every lemma has a near word, so every row of the shard receives a vector, in order.
    shard[_UNSEEN_VECTORS] = vectors
