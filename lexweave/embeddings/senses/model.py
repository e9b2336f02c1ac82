"""Sense vectors, after Johansson and Nieto Piña (2015), "Embedding a Semantic Network in a Word
Space", section 2.

Each sense is as close to its neighbours in the network as it can be, subject to the constraint that
the senses of a word, mixed by their weights, equal the word's vector. Unlike in the paper, all
words are updated at once and with damping, the words of a gloss are neighbours too, and the weights
are given, or else start from the network's sense counts. Each iteration is one superstep.
"""

from typing import Any, NamedTuple

import numpy as np

from lexweave.cluster.sharded_vectors import ShardedVectors
from lexweave.embeddings.lexicon_graph import LexiconGraph, prune_small_entries
from lexweave.embeddings.senses.update import update_senses
from lexweave.engine.combiners import SUM
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.graphlib.matrix_product import distribute_matrix, send_matrix_product
from lexweave.kernels.arrays import expand_row_indices
from lexweave.kernels.sparse import (
    create_csr_matrix,
    make_row_stochastic,
    remove_entries,
    scale_rows,
    sum_rows,
)

#: The shard array of each sense's weight in its word's mixture.
SENSE_WEIGHTS = "senses.weights"
_SENSE_VECTORS = "senses.vectors"
_NEIGHBOUR_EDGES, _GLOSS_EDGES = "senses.neighbours", "senses.glosses"
#: The weighted sum of the vectors that no iteration changes: a sense's word and its gloss words.
_CONSTANT_SUMS = "senses.constant_sums"
#: The largest total weight that a sense gives to neighbouring senses, its gloss and its word.
_NEIGHBOUR_WEIGHT, _GLOSS_WEIGHT, _WORD_WEIGHT = 1.0, 0.5, 0.1
_WEIGHT_ITERATIONS = 5


class ShardedSenses(NamedTuple):
    """The senses in word order. Each is on the shard of its word."""

    vectors: ShardedVectors
    #: Integers (sense_count,): each sense's index in the vocabulary, and its id in the network.
    word_indices: np.ndarray
    sense_ids: np.ndarray


class _SenseAttributes(NamedTuple):
    """Broadcast arrays (sense_count,), and the offsets of the shards in them."""

    word_indices: np.ndarray
    priors: np.ndarray
    #: W in the paper: the summed weight of a sense's neighbours.
    degrees: np.ndarray
    starts: np.ndarray

    def select_shard(self, shard_index: int, words: ShardedVectors) -> tuple[slice, np.ndarray]:
        """Return a shard's range of senses, and the rows of their words on that shard."""
        senses = slice(self.starts[shard_index], self.starts[shard_index + 1])
        return senses, self.word_indices[senses] - words.starts[shard_index]


class SenseModel:
    """Holds the sense graph on the shards, and fits it to any vectors of the words of `graph`.

    Parameters
    ----------
    word_starts : the `ShardedVectors.starts` of those vectors
    candidate_weights : P(sense | word) for `graph.candidates`. If None, the weights are fitted too
    """

    def __init__(
        self,
        engine: Engine,
        graph: LexiconGraph,
        word_starts: np.ndarray,
        candidate_weights: np.ndarray | None = None,
    ) -> None:
        self._engine = engine
        self._word_indices = words = graph.candidates.word_indices[graph.embedded_candidates]
        self._sense_ids = graph.candidates.senses[graph.embedded_candidates]
        self._starts = np.searchsorted(words, word_starts)
        self._weight_iteration_count = 0
        if candidate_weights is None:
            candidate_weights = graph.candidate_priors
            self._weight_iteration_count = _WEIGHT_ITERATIONS
        priors = candidate_weights[graph.embedded_candidates]
        priors /= np.bincount(words, priors)[words]

        neighbour_edges, gloss_edges = _build_sense_edges(graph, words, self._sense_ids, priors)
        degrees = sum_rows(neighbour_edges) + sum_rows(gloss_edges) + _WORD_WEIGHT
        # The only sense of a word keeps the word's vector, so it needs no messages.
        is_monosemous = np.bincount(words)[words] == 1
        for name, edges, source_starts in (
            (_NEIGHBOUR_EDGES, neighbour_edges, self._starts),
            (_GLOSS_EDGES, gloss_edges, word_starts),
        ):
            used_edges = remove_entries(edges, is_monosemous[expand_row_indices(edges.indptr)])
            distribute_matrix(engine, name, used_edges, self._starts, source_starts)
        attributes = _SenseAttributes(words, priors, degrees.astype(np.float64), self._starts)
        self._shared_attributes = engine.share(attributes)

    def fit(self, words: ShardedVectors, iteration_count: int) -> ShardedSenses:
        """Compute the sense vectors and `SENSE_WEIGHTS`, starting from `words` and the priors."""
        engine, attributes = self._engine, self._shared_attributes
        send_gloss_words = step(send_matrix_product, _GLOSS_EDGES, words.name)
        engine.superstep(send_gloss_words, step(_initialize_senses, attributes, words), SUM)
        for _ in engine.progress.track(range(iteration_count), "senses"):
            send_neighbours = step(send_matrix_product, _NEIGHBOUR_EDGES, _SENSE_VECTORS)
            update = step(_update_shard_senses, attributes, words, self._weight_iteration_count)
            engine.superstep(send_neighbours, update, SUM)
        engine.drop(_CONSTANT_SUMS)
        vectors = ShardedVectors(_SENSE_VECTORS, self._starts, words.dim)
        return ShardedSenses(vectors, self._word_indices, self._sense_ids)


def _build_sense_edges(
    graph: LexiconGraph, words: np.ndarray, sense_ids: np.ndarray, priors: np.ndarray
) -> tuple[Any, Any]:
    """Return CSR arrays (sense_count, sense_count) and (sense_count, word_count).

    Neither links a sense to its own word or to another sense of that word.
    """
    sense_count, synsets = len(sense_ids), graph.network.senses.synsets[sense_ids]
    shape = sense_count, graph.network.synset_count
    sense_synsets = create_csr_matrix(1, np.arange(sense_count), synsets, shape)
    # Weight each sense by `sqrt(prior)`, so that frequent senses dominate the synset centroid.
    contributions = scale_rows(sense_synsets, np.sqrt(priors) * ~graph.is_function_word[words])
    synset_senses = make_row_stochastic(contributions.T.tocsr(), 1)

    neighbours = (sense_synsets @ graph.synset_transitions) @ synset_senses
    is_same_word = words[expand_row_indices(neighbours.indptr)] == words[neighbours.indices]
    neighbours = prune_small_entries(remove_entries(neighbours, is_same_word))

    glosses = sense_synsets @ graph.gloss_words
    glosses = remove_entries(glosses, words[expand_row_indices(glosses.indptr)] == glosses.indices)
    return (
        _NEIGHBOUR_WEIGHT * make_row_stochastic(neighbours, 1),
        _GLOSS_WEIGHT * make_row_stochastic(glosses),
    )


def collect_sense_weights(engine: Engine) -> np.ndarray:
    """Return the weights (sense_count,) of the last `SenseModel.fit`."""
    return np.concatenate(engine.run(step(_get_sense_weights)))


def _get_sense_weights(shard: Shard) -> np.ndarray:
    return shard[SENSE_WEIGHTS]


@writes(_SENSE_VECTORS, SENSE_WEIGHTS, _CONSTANT_SUMS)
def _initialize_senses(
    shard: Shard,
    rows: np.ndarray,
    gloss_sums: np.ndarray,
    attributes: _SenseAttributes,
    words: ShardedVectors,
) -> None:
    senses, word_rows = attributes.select_shard(shard.index, words)
    shard[_SENSE_VECTORS] = shard[words.name][word_rows]
    shard[SENSE_WEIGHTS] = attributes.priors[senses].copy()
    constant_sums = _WORD_WEIGHT * shard[_SENSE_VECTORS]
    constant_sums[rows] += gloss_sums
    shard[_CONSTANT_SUMS] = constant_sums


@writes(_SENSE_VECTORS, SENSE_WEIGHTS)
def _update_shard_senses(
    shard: Shard,
    rows: np.ndarray,
    neighbour_sums: np.ndarray,
    attributes: _SenseAttributes,
    words: ShardedVectors,
    weight_iteration_count: int,
) -> None:
    senses, word_rows = attributes.select_shard(shard.index, words)
    word_vectors: np.ndarray = shard[words.name]
    centroids = shard[_CONSTANT_SUMS].copy()
    centroids[rows] += neighbour_sums
    centroids /= attributes.degrees[senses, None].astype(np.float32)
    update_senses(
        np.searchsorted(word_rows, np.arange(len(word_vectors) + 1)),
        word_vectors,
        centroids,
        attributes.degrees[senses],
        attributes.priors[senses],
        shard[SENSE_WEIGHTS],
        shard[_SENSE_VECTORS],
        weight_iteration_count,
    )
