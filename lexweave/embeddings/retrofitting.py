"""Retrofit vectors: move each word towards its network neighbours and away from its antonyms.

This is `--smoothing` and the `retrofit` job. It extends Faruqui et al. (2015), "Retrofitting Word
Vectors to Semantic Lexicons", by weighted edges, antonyms and a trust for each word. Each iteration
is one superstep that multiplies by a sparse matrix.
"""

from typing import Any

import numpy as np

from lexweave.cluster.sharded_vectors import ShardedVectors, compute_mean_vector
from lexweave.embeddings.whitening import compute_whitened_directions
from lexweave.embeddings.word_links import WordLinks
from lexweave.engine.combiners import SUM
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.graphlib.matrix_product import distribute_matrix, send_matrix_product
from lexweave.kernels.norms import compute_row_norms, normalize_rows

_EDGE_WEIGHTS, _START_VECTORS = "retrofitting.edges", "retrofitting.start_vectors"
#: Relative to a weight of 1 for the word's start vector.
_NEIGHBOUR_WEIGHT, _ANTONYM_WEIGHT = 2.0, 0.42
#: A start vector borrows from the word's other forms. More would make them its nearest neighbours.
_OTHER_FORM_WEIGHT = 0.3


def retrofit_vectors(
    engine: Engine,
    source: ShardedVectors,
    contexts: ShardedVectors | None,
    links: WordLinks,
    iteration_count: int,
    name: str,
) -> ShardedVectors:
    """Store the retrofitted vectors as the shard array `name`.

    Parameters
    ----------
    source : the word vectors. Each result has its source's distance from the mean as its norm
    contexts : skip-gram's output vectors. They reflect the words that a word occurs with, which the
        network lacks
    """
    words = source._replace(name=name)
    influence = links.influence
    compute_whitened_directions(
        engine, source, _START_VECTORS, influence.variance_power, contexts, influence.context_weight
    )
    _propagate(
        engine, _OTHER_FORM_WEIGHT * links.other_forms, words._replace(name=_START_VECTORS), 1
    )
    engine.defer(step(_copy_start_vectors, name, writes=[name]))
    edges = _NEIGHBOUR_WEIGHT * links.near_words - _ANTONYM_WEIGHT * links.antonyms
    _propagate(engine, edges, words, iteration_count)
    mean = compute_mean_vector(engine, source)
    engine.defer(step(_restore_norms, name, source.name, mean, writes=[name]))
    engine.drop(_EDGE_WEIGHTS, _START_VECTORS)
    return words


def _propagate(engine: Engine, edges: Any, vectors: ShardedVectors, iteration_count: int) -> None:
    """Repeatedly replace `vectors` by the direction of `_START_VECTORS + edges @ vectors`."""
    distribute_matrix(engine, _EDGE_WEIGHTS, edges, vectors.starts, vectors.starts)
    send = step(send_matrix_product, _EDGE_WEIGHTS, vectors.name)
    for _ in range(iteration_count):
        engine.superstep(send, step(_update_directions, vectors.name, writes=[vectors.name]), SUM)


def _copy_start_vectors(shard: Shard, name: str) -> None:
    shard[name] = shard[_START_VECTORS].copy()


def _update_directions(
    shard: Shard, rows: np.ndarray, neighbour_sums: np.ndarray, name: str
) -> None:
    shard[name][rows] = normalize_rows(shard[_START_VECTORS][rows] + neighbour_sums)


def _restore_norms(shard: Shard, name: str, source_name: str, mean: np.ndarray) -> None:
    shard[name] *= compute_row_norms(shard[source_name] - mean)[:, None]
