"""Rank new members of classes that have a few seed words, by a linear discriminant over senses."""

from typing import NamedTuple

import numpy as np

from lexweave.cluster.sharded_vectors import (
    VECTORS,
    ShardedVectors,
    compute_gram_matrix,
    compute_mean_vector,
    fetch_rows,
)
from lexweave.embeddings.knn.queries import NearestRows, find_nearest_rows
from lexweave.engine.driver import Engine
from lexweave.engine.messages import group_indices
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.kernels.arrays import expand_ranges
from lexweave.kernels.dense import matmul
from lexweave.kernels.norms import normalize_rows
from lexweave.kernels.sparse import create_csr_matrix

#: Of the softmax that weights a word's senses by their cosines.
_INVERSE_TEMPERATURE = 10.0
_REWEIGHTING_ROUND_COUNT = 3
#: The fraction of the covariance that is replaced by its mean variance.
_SHRINKAGE = 0.5
#: Several senses are fetched for each word of the output, since a word is listed only once.
_SENSES_PER_WORD = 4
_MIN_CANDIDATE_WORDS = 250


class Seeds(NamedTuple):
    """Distinct (class, word) pairs, sorted. Both arrays are int64 (seed_count,)."""

    #: Every index from 0 to the highest has a seed.
    class_indices: np.ndarray
    word_ids: np.ndarray


class Members(NamedTuple):
    """New members, by class and then by descending score. Each array is (member_count,)."""

    class_indices: np.ndarray
    #: The row of the word's best sense.
    rows: np.ndarray
    scores: np.ndarray


def expand_classes(
    engine: Engine,
    vectors: ShardedVectors,
    word_ids: np.ndarray,
    priors: np.ndarray,
    seeds: Seeds,
    top: int,
) -> Members:
    """Return the `top` best words of each class that are not its seeds.

    Parameters
    ----------
    vectors : one row for each sense. They are centered and normalized in place
    word_ids : int32 (sense_count,), the word of each sense
    priors : float (sense_count,), the weight of each sense
    """
    order, offsets = group_indices(word_ids, word_ids.max() + 1)
    sense_counts = np.diff(offsets)[seeds.word_ids]
    seed_rows = order[expand_ranges(offsets[seeds.word_ids], sense_counts)]
    seed_indices = np.repeat(np.arange(len(sense_counts)), sense_counts)

    mean = compute_mean_vector(engine, vectors)
    scatter = engine.aggregate("expand.scatter", step(_center_and_compute_scatter, mean)).collect()
    seed_vectors = fetch_rows(engine, vectors, seed_rows)
    class_sums = _sum_seeds_by_class(seed_vectors, priors[seed_rows], seed_indices, seeds)
    discriminants = _compute_discriminants(class_sums, scatter)

    max_seed_senses = int(np.bincount(seeds.class_indices[seed_indices]).max())
    candidate_count = _SENSES_PER_WORD * max(top, _MIN_CANDIDATE_WORDS) + max_seed_senses
    candidates = find_nearest_rows(engine, vectors, discriminants, candidate_count)
    return _rank_words(candidates, word_ids, priors, seeds, top)


@writes(VECTORS)
def _center_and_compute_scatter(shard: Shard, mean: np.ndarray) -> np.ndarray:
    shard[VECTORS] = normalize_rows(shard[VECTORS] - mean)
    return compute_gram_matrix(shard[VECTORS])


def _sum_seeds_by_class(
    sense_vectors: np.ndarray, priors: np.ndarray, seed_indices: np.ndarray, seeds: Seeds
) -> np.ndarray:
    """Return (class_count, dim). A seed counts by its senses that resemble the other seeds.

    `sense_vectors` (sense_count, dim), `priors` and `seed_indices` describe the seeds' senses.
    """
    class_indices = seeds.class_indices[seed_indices]

    def normalize_by_seed(weights: np.ndarray) -> np.ndarray:
        return weights / np.bincount(seed_indices, weights)[seed_indices]

    def sum_by_group(weights: np.ndarray, groups: np.ndarray) -> np.ndarray:
        shape = groups.max() + 1, len(groups)
        return create_csr_matrix(weights, groups, np.arange(len(groups)), shape) @ sense_vectors

    weights = normalize_by_seed(priors)
    for _ in range(_REWEIGHTING_ROUND_COUNT):
        class_sums = sum_by_group(weights, class_indices)[seeds.class_indices]
        other_seeds = normalize_rows(class_sums - sum_by_group(weights, seed_indices))
        cosines = np.einsum("ij,ij->i", sense_vectors, other_seeds[seed_indices])
        weights = normalize_by_seed(priors * np.exp(_INVERSE_TEMPERATURE * cosines))
    return sum_by_group(weights, class_indices)


def _compute_discriminants(class_sums: np.ndarray, scatter: np.ndarray) -> np.ndarray:
    """Return Fisher's discriminant (class_count, dim) of each class against all vectors."""
    dim = len(scatter)
    covariance = (1 - _SHRINKAGE) * scatter * dim / np.trace(scatter) + _SHRINKAGE * np.eye(dim)
    return normalize_rows(matmul(class_sums, np.linalg.inv(covariance)))


def _rank_words(
    candidates: NearestRows, word_ids: np.ndarray, priors: np.ndarray, seeds: Seeds, top: int
) -> Members:
    """Score a word by a soft maximum over its senses, so that several fitting senses add up."""
    rows = candidates.rows.ravel()
    weights = priors[rows] * np.exp(_INVERSE_TEMPERATURE * candidates.cosines.ravel().astype(float))
    order = np.argsort(-weights, kind="stable")
    all_classes = np.arange(len(candidates.rows))[:, None]
    sense_keys = (all_classes << 32 | word_ids[candidates.rows]).ravel()[order]
    keys, best_senses, key_indices = np.unique(sense_keys, return_index=True, return_inverse=True)
    scores = np.log(np.bincount(key_indices, weights[order])) / _INVERSE_TEMPERATURE

    ranking = np.lexsort((-scores, keys >> 32))
    ranking = ranking[~np.isin(keys[ranking], seeds.class_indices << 32 | seeds.word_ids)]
    class_indices = keys[ranking] >> 32
    is_top = np.arange(len(ranking)) - np.searchsorted(class_indices, class_indices) < top
    ranking = ranking[is_top]
    return Members(class_indices[is_top], rows[order[best_senses[ranking]]], scores[ranking])
