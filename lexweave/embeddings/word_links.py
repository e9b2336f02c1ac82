"""The edges along which a network moves word vectors, weighted by how far the vectors agree.

A word's *agreement* is the cosine between its vector and the mean of its near words, before the
network has moved either. If a word is frequent enough for its vector to be reliable and still
disagrees, the corpus uses it in a way that the network does not describe, so its edges shrink.
More agreement is required in a corpus whose word frequencies are far from the network's.
"""

from typing import Any, NamedTuple

import numpy as np

from lexweave.cluster.sharded_vectors import ShardedVectors
from lexweave.embeddings.lexicon_graph import LexiconGraph
from lexweave.embeddings.whitening import compute_whitened_directions
from lexweave.engine.combiners import SUM
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.graphlib.matrix_product import distribute_matrix, send_matrix_product
from lexweave.kernels.norms import normalize_rows
from lexweave.kernels.sparse import make_row_stochastic, scale_rows, sum_rows

_EDGES, _DIRECTIONS, _AGREEMENTS = "links.edges", "links.directions", "links.agreements"
#: A walk selects a sense by this power of its weight, so that secondary senses contribute too.
_SENSE_WEIGHT_POWER = 0.7
#: A word whose edges weigh less than this in all is moved proportionally less.
_FULL_ROW_WEIGHT = 0.5
#: A near word is weighted by this power of its count, since a frequent word's vector is better.
_TARGET_COUNT_POWER = 0.2
#: The agreement of a less reliable word is not measured, since it would change little.
_MIN_RELIABILITY = 0.1
#: Pretrained vectors are reliable, but come from general text, which the network describes. A
#: capitalized variant of another key, such as `Apple`, is fully reliable.
_PRETRAINED_RELIABILITY = 0.3
#: The `LexiconGraph.measure_frequency_overlap` of financial news, and of general text.
_FREQUENCY_OVERLAP_RANGE = (0.42, 0.55)


class NetworkInfluence(NamedTuple):
    """How far vectors may depart from those of the corpus alone."""

    #: The trust in a reliable word rises linearly from 0 to 1 between these agreements.
    min_agreement: float
    max_agreement: float
    #: The logarithm of the count at which a word's vector is half reliable.
    log_half_reliable_count: float
    #: The arguments of `compute_whitened_directions` for retrofitting.
    variance_power: float
    context_weight: float


_SPECIALIZED_INFLUENCE = NetworkInfluence(0.3, 0.9, np.log(30), -0.12, 0.2)
_GENERAL_INFLUENCE = NetworkInfluence(0.1, 0.45, np.log(1000), -0.45, 1.2)


class WordLinks(NamedTuple):
    """Non-negative CSR arrays (word_count, word_count), whose rows sum to at most 1."""

    near_words: Any
    antonyms: Any
    #: The other inflected forms of each word's lemma.
    other_forms: Any
    influence: NetworkInfluence


def link_words(
    engine: Engine, graph: LexiconGraph, words: ShardedVectors, candidate_weights: np.ndarray
) -> WordLinks:
    """Return the edges for `words`, given P(sense | word) for `graph.candidates`."""
    influence = choose_influence(graph)
    weights = candidate_weights**_SENSE_WEIGHT_POWER
    near_words = make_row_stochastic(graph.compute_near_words(weights), _FULL_ROW_WEIGHT)
    antonyms = make_row_stochastic(graph.compute_antonyms(weights).sqrt(), _FULL_ROW_WEIGHT)
    target_weights = np.ones(graph.word_count)
    reliabilities = np.where(graph.is_case_variant, 1, _PRETRAINED_RELIABILITY)
    if graph.counts is not None:
        target_weights = np.maximum(graph.counts, 1) ** _TARGET_COUNT_POWER
        reliabilities = graph.counts / (graph.counts + np.exp(influence.log_half_reliable_count))

    is_checked = reliabilities >= _MIN_RELIABILITY
    agreements = _measure_agreements(engine, words, scale_rows(near_words, is_checked))
    agreement_range = influence.min_agreement, influence.max_agreement
    trust = 1 - reliabilities * np.interp(agreements, agreement_range, (1, 0))
    # The vector of a distrusted word does not stand for its synsets, so it attracts less too.
    target_weights *= trust
    return WordLinks(
        near_words=_reweight_rows(near_words, target_weights, sum_rows(near_words) * trust),
        # Moving away from a wrong antonym does less harm than moving towards a wrong synonym.
        antonyms=scale_rows(antonyms, np.sqrt(trust)),
        other_forms=_reweight_rows(graph.compute_other_forms(weights), target_weights**2, trust),
        influence=influence,
    )


def _reweight_rows(matrix: Any, column_weights: np.ndarray, row_sums: np.ndarray) -> Any:
    """Multiply the columns of the CSR `matrix`, and then scale its non-zero rows to `row_sums`."""
    matrix = matrix.copy()
    matrix.data *= column_weights.astype(np.float32)[matrix.indices]
    return scale_rows(make_row_stochastic(matrix), row_sums)


def choose_influence(graph: LexiconGraph) -> NetworkInfluence:
    """Interpolate between the settings for a specialized corpus and for general text."""
    overlap = graph.measure_frequency_overlap()
    value_ranges = zip(_SPECIALIZED_INFLUENCE, _GENERAL_INFLUENCE, strict=True)
    return NetworkInfluence(
        *(float(np.interp(overlap, _FREQUENCY_OVERLAP_RANGE, values)) for values in value_ranges)
    )


def _measure_agreements(engine: Engine, words: ShardedVectors, near_words: Any) -> np.ndarray:
    """Return float32 (word_count,), which is 1 for a word whose row of `near_words` is zero."""
    near_words = near_words.copy()
    near_words.eliminate_zeros()
    distribute_matrix(engine, _EDGES, near_words, words.starts, words.starts)
    compute_whitened_directions(engine, words, _DIRECTIONS)
    engine.superstep(step(send_matrix_product, _EDGES, _DIRECTIONS), step(_store_agreements), SUM)
    agreements = np.concatenate(engine.run(step(_get_agreements)))
    engine.drop(_EDGES, _DIRECTIONS, _AGREEMENTS)
    return agreements


@writes(_AGREEMENTS)
def _store_agreements(shard: Shard, rows: np.ndarray, neighbour_sums: np.ndarray) -> None:
    directions: np.ndarray = shard[_DIRECTIONS]
    agreements = np.ones(len(directions), np.float32)
    agreements[rows] = np.einsum("ij,ij->i", directions[rows], normalize_rows(neighbour_sums))
    shard[_AGREEMENTS] = agreements


def _get_agreements(shard: Shard) -> np.ndarray:
    return shard[_AGREEMENTS]
