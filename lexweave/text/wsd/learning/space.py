"""Derive a `ContextSpace` from word vectors, by centring, partial whitening and truncation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lexweave.cluster.sharded_vectors import ShardedVectors, compute_gram_matrix
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.kernels.dense import matmul
from lexweave.kernels.norms import normalize_rows
from lexweave.kernels.simd import pad_rows
from lexweave.text.wsd.context_space import QuantizedRows

#: For the syntax and the topic vectors: the principal axes kept, and the power of their variance
#: by which each is scaled.
_DIMS, _WHITENING_POWERS = (32, 96), (-0.5, -0.25)
#: The mean and the axes are estimated from this many of the most frequent words.
_FITTED_WORD_COUNT = 8000
#: Relative to the largest variance. An axis with less is noise, which whitening must not amplify.
_MIN_VARIANCE = 1e-3
_MOMENTS = "senses.moments"


class SpaceVectors(NamedTuple):
    """The fields of `ContextSpace`, as a model stores them."""

    syntax: QuantizedRows
    topic: QuantizedRows
    frequencies: np.ndarray


def fit_context_space(
    engine: Engine, sources: Sequence[ShardedVectors], frequencies: np.ndarray
) -> SpaceVectors:
    """Return the vectors of the first `len(frequencies)` words, which are the most frequent.

    The syntax vectors come from `sources[0]`, which are skip-gram's input vectors if there are any.
    The topic vectors come from the sum of the directions of all `sources`.
    """
    weights = np.sqrt(frequencies[:_FITTED_WORD_COUNT])
    weights = (weights / weights.sum()).astype(np.float32)
    sources = list(sources)
    means = engine.aggregate(_MOMENTS, step(_sum_weighted_rows, sources, weights)).collect()
    covariances = engine.aggregate(_MOMENTS, step(_sum_outer_products, sources, means, weights))
    projections = []
    for covariance, dim, power in zip(covariances.collect(), _DIMS, _WHITENING_POWERS, strict=True):
        variances, axes = np.linalg.eigh(covariance)
        scales = np.maximum(variances, _MIN_VARIANCE * variances[-1] + 1e-30) ** power
        projections.append((axes * scales)[:, : -dim - 1 : -1].astype(np.float32))
    engine.drop(_MOMENTS)
    parts = engine.run(step(_project_rows, sources, means, projections, len(frequencies)))
    syntax, topic = (
        QuantizedRows(*map(np.concatenate, zip(*kind_parts, strict=True)))
        for kind_parts in zip(*parts, strict=True)
    )
    return SpaceVectors(syntax, topic, frequencies)


def _get_leading_rows(shard: Shard, vectors: ShardedVectors, word_count: int) -> np.ndarray:
    return shard[vectors.name][: max(0, word_count - vectors.starts[shard.index])]


def _compute_directions(
    shard: Shard, sources: list[ShardedVectors], means: np.ndarray, word_count: int
) -> list[np.ndarray]:
    """Return the unit syntax and topic vectors of the shard's words, before projection."""
    directions = [
        normalize_rows(_get_leading_rows(shard, vectors, word_count) - mean)
        for vectors, mean in zip(sources, means, strict=True)
    ]
    return [directions[0], normalize_rows(np.sum(directions, axis=0))]


def _sum_weighted_rows(
    shard: Shard, sources: list[ShardedVectors], weights: np.ndarray
) -> np.ndarray:
    """Return float32 (source_count, dim)."""
    local_weights = weights[sources[0].get_shard_rows(shard.index), None]
    rows = [_get_leading_rows(shard, vectors, len(weights)) for vectors in sources]
    return np.stack([(source_rows * local_weights).sum(axis=0) for source_rows in rows])


def _sum_outer_products(
    shard: Shard, sources: list[ShardedVectors], means: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return float64 (2, dim, dim)."""
    scales = np.sqrt(weights[sources[0].get_shard_rows(shard.index), None])
    directions = _compute_directions(shard, sources, means, len(weights))
    return np.stack([compute_gram_matrix(rows * scales) for rows in directions])


def _project_rows(
    shard: Shard,
    sources: list[ShardedVectors],
    means: np.ndarray,
    projections: list[np.ndarray],
    word_count: int,
) -> list[QuantizedRows]:
    directions = _compute_directions(shard, sources, means, word_count)
    return [
        QuantizedRows.from_floats(pad_rows(normalize_rows(matmul(rows, projection))))
        for rows, projection in zip(directions, projections, strict=True)
    ]
