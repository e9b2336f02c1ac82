"""Score word pairs by the similarity of the personalized PageRank distributions of their words.

After Hughes and Ramage (2007), "Lexical Semantic Relatedness with Random Graph Walks". The
similarity here is one minus the Jensen-Shannon divergence.
"""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from lexweave.engine.collectives.lookup import LookupResult
from lexweave.engine.driver import Engine
from lexweave.engine.messages import concatenate_columns
from lexweave.engine.plan import Step, step, writes
from lexweave.engine.shard import Shard
from lexweave.graphlib.algorithms.pagerank.local import compute_local_pagerank
from lexweave.graphlib.algorithms.pagerank.transition_graphs import (
    TransitionGraphs,
    build_transition_graphs,
)
from lexweave.io.results import write_part
from lexweave.kernels.arrays import TEXT, make_read_only
from lexweave.kernels.hashing import find_indices
from lexweave.kernels.jit import kernel
from lexweave.kernels.simd import LANES
from lexweave.lexicon.morphology import LemmaIndex
from lexweave.text.wsd.context_vectors import ContextVectors
from lexweave.text.wsd.indexed_lexicon import IndexedLexicon
from lexweave.text.wsd.synset_graph import load_synset_graph

_CACHE = "related.distribution_cache"
_DAMPING = 0.85
#: More iterations take longer and do not improve the ranking of pairs.
_ITERATION_COUNT = 4
#: A word teleports to its senses in proportion to this power of their priors.
_PRIOR_EXPONENT = 0.5
#: A distribution is truncated to its most probable synsets.
_MAX_SUPPORT_SIZE = 2048
#: An int32 synset and a float32 probability.
_BYTES_PER_ENTRY = 8
#: The score is linear in the similarity below this value, and logarithmic above it.
_SIMILARITY_SCALE = 1e-3
#: The weight of the cosine in the score, if the walk and the vectors both cover a pair.
_VECTOR_WEIGHT = 0.3
_PAIRS_PER_BLOCK = 1 << 16


class WordWalk(NamedTuple):
    """The synset graph, and the teleport weights of each word."""

    lemma_index: LemmaIndex
    #: int32 and float64 (sense_count,)
    sense_synsets: np.ndarray
    sense_priors: np.ndarray
    graph: TransitionGraphs
    synset_count: int

    @classmethod
    def from_lexicon(cls, lexicon: IndexedLexicon) -> Self:
        network = lexicon.network
        graph = build_transition_graphs([load_synset_graph(lexicon)])
        graph = graph._replace(weights=graph.weights.astype(np.float32))
        return cls(
            lexicon.lemma_index, network.senses.synsets, lexicon.priors, graph, network.synset_count
        )

    @property
    def support_size(self) -> int:
        return min(_MAX_SUPPORT_SIZE, self.synset_count)


class PairCounts(NamedTuple):
    pair_count: int
    scored_count: int


class _Distributions(NamedTuple):
    words: pa.Array
    #: int32 (word_count, support_size), ascending in each row.
    synsets: np.ndarray
    #: float32 (word_count, support_size); zeros for a word that the network lacks.
    probabilities: np.ndarray


def write_relatedness(
    engine: Engine,
    pairs: Step,
    walk: WordWalk,
    vectors: ContextVectors | None,
    output_directory: str,
) -> PairCounts:
    """Write the columns `first`, `second` and `score`, in the order of the pairs.

    `pairs` returns a shard's two columns of words. A score is null if neither the network nor
    `vectors` has both words.
    """
    reply_bytes = walk.support_size * _BYTES_PER_ENTRY
    cache_capacity = engine.message_capacity_bytes // reply_bytes
    results = engine.lookup_by_key(
        keys=pairs,
        compute=step(_look_up_distributions, engine.share(walk), cache_capacity),
        consume=step(_write_scores, engine.share(vectors), output_directory),
        reply_bytes=reply_bytes,
    )
    engine.drop(_CACHE)
    counts = [counts for shard_results in results for counts in shard_results]
    return PairCounts(*np.sum(counts, axis=0).tolist())


@writes(_CACHE)
def _look_up_distributions(
    shard: Shard, words: pa.Array, walk: WordWalk, cache_capacity: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the synsets and probabilities of the distinct `words`.

    The owner keeps its first `cache_capacity` words, so that later passes do not repeat the walks.
    """
    if _CACHE not in shard:
        available = _compute_distributions(shard, walk, words.cast(TEXT))
        synsets, probabilities = available.synsets, available.probabilities
    else:
        available = shard[_CACHE]
        missing_words = words.filter(find_indices(words, available.words) < 0)
        if len(missing_words):
            computed = _compute_distributions(shard, walk, missing_words)
            column_pairs = zip(available, computed, strict=True)
            available = _Distributions(*map(concatenate_columns, column_pairs))
        rows = find_indices(words, available.words)
        synsets, probabilities = available.synsets[rows], available.probabilities[rows]
    if len(available.words) > cache_capacity:
        # Copies, since views would keep the evicted rows in memory.
        available = _Distributions(
            available.words[:cache_capacity],
            available.synsets[:cache_capacity].copy(),
            available.probabilities[:cache_capacity].copy(),
        )
    shard[_CACHE] = available
    return synsets, probabilities


def _compute_distributions(shard: Shard, walk: WordWalk, words: pa.Array) -> _Distributions:
    word_indices, senses, is_lemma = walk.lemma_index.find_sense_candidates(words)
    # The senses of an inflected form count only if the word is not a lemma itself.
    is_used = is_lemma | (np.bincount(word_indices, is_lemma)[word_indices] == 0)
    known_words, columns = np.unique(word_indices[is_used], return_inverse=True)
    source_synsets = walk.sense_synsets[senses[is_used]]
    source_weights = walk.sense_priors[senses[is_used]] ** _PRIOR_EXPONENT
    support_size = walk.support_size
    synsets = np.zeros((len(words), support_size), np.int32)
    probabilities = np.zeros((len(words), support_size), np.float32)
    for start in range(0, len(known_words), LANES):
        block = known_words[start : start + LANES]
        rows = slice(*np.searchsorted(columns, [start, start + LANES]))
        teleport = np.zeros((walk.synset_count, len(block)), np.float32)
        np.add.at(teleport, (source_synsets[rows], columns[rows] - start), source_weights[rows])
        ranks = compute_local_pagerank(walk.graph, teleport, _DAMPING, 0, _ITERATION_COUNT).T.copy()
        top_synsets = np.argpartition(ranks, -support_size, axis=1)[:, -support_size:]
        synsets[block] = np.sort(top_synsets, axis=1)
        probabilities[block] = np.take_along_axis(ranks, synsets[block], axis=1)
        shard.record_progress(work=len(block))
    probabilities /= np.maximum(probabilities.sum(axis=1, keepdims=True), 1e-30)
    return _Distributions(words, synsets, probabilities)


def _write_scores(
    shard: Shard, result: LookupResult, vectors: ContextVectors | None, output_directory: str
) -> PairCounts:
    first_indices, second_indices = result.key_indices
    if result.pass_index and not len(first_indices):
        return PairCounts(0, 0)
    words = result.keys
    scores = _score_pairs(_Distributions(words, *result.values), result.key_indices, vectors)
    columns = {
        "first": words.take(first_indices),
        "second": words.take(second_indices),
        "score": scores,
    }
    write_part(output_directory, shard.index, columns, result.pass_index)
    return PairCounts(len(scores), len(scores) - scores.null_count)


def _score_pairs(
    distributions: _Distributions, pairs: np.ndarray, vectors: ContextVectors | None
) -> pa.Array:
    """Return float64 (pair_count,) for `pairs` (2, pair_count), rows of `distributions`."""
    words, synsets, probabilities = distributions
    similarities = np.empty(pairs.shape[1])
    inputs = np.ascontiguousarray(pairs), synsets, probabilities
    _compute_similarities(*map(make_read_only, inputs), similarities)
    scores = np.log1p(similarities / _SIMILARITY_SCALE) / np.log1p(1 / _SIMILARITY_SCALE)
    is_in_network = probabilities.any(axis=1)
    total_weights = (1 - _VECTOR_WEIGHT) * is_in_network[pairs].all(axis=0)
    scores *= total_weights
    if vectors:
        vector_rows = vectors.find_word_rows(words)[pairs]
        for start in range(0, len(scores), _PAIRS_PER_BLOCK):
            block = slice(start, start + _PAIRS_PER_BLOCK)
            cosines = np.einsum("ij,ij->i", *vectors.word_vectors[vector_rows[:, block]])
            scores[block] += _VECTOR_WEIGHT * cosines
        total_weights += _VECTOR_WEIGHT * (vector_rows >= 0).all(axis=0)
    scores = np.minimum(scores / np.maximum(total_weights, 1e-30), 1)
    return pa.array(scores, mask=total_weights == 0)


@kernel
def _compute_similarities(
    pairs: np.ndarray, synsets: np.ndarray, probabilities: np.ndarray, similarities: np.ndarray
) -> None:
    """Write one minus the Jensen-Shannon divergence in bits, to which only shared synsets add.

    Parameters
    ----------
    pairs : int32 (2, pair_count): rows of `synsets` and `probabilities`, as in `_Distributions`
    similarities : float64 (pair_count,), output
    """
    support_size = synsets.shape[1]
    for pair in range(len(similarities)):
        first, second = pairs[0, pair], pairs[1, pair]
        i = j = 0
        total = 0.0
        while i < support_size and j < support_size:
            first_synset, second_synset = synsets[first, i], synsets[second, j]
            p, q = probabilities[first, i], probabilities[second, j]
            if first_synset == second_synset and p > 0 and q > 0:
                total += p * np.log2((p + q) / p) + q * np.log2((p + q) / q)
            i += first_synset <= second_synset
            j += second_synset <= first_synset
        similarities[pair] = total / 2
