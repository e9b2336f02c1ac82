"""Turn word vectors into centred and partly whitened unit vectors.

A few principal axes hold most of the variance of skip-gram vectors, and they reflect frequency and
word class more than meaning. Shrinking them makes cosines agree better with judged similarity.
"""

from typing import NamedTuple

import numpy as np

from lexweave.cluster.sharded_vectors import (
    ShardedVectors,
    compute_gram_matrix,
    compute_mean_vector,
)
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.kernels.dense import matmul
from lexweave.kernels.norms import normalize_rows

_MOMENTS = "whitening.moments"
#: The variances are those of this many of the first words.
_WORD_COUNT = 20_000
#: Variances are shrunk towards their mean as if this many isotropic words for each dimension were
#: added. Whitening a vocabulary that is not much larger than `dim` would make all words orthogonal.
_PRIOR_WORDS_PER_DIMENSION = 2


class _Term(NamedTuple):
    array_name: str
    #: float32 (dim,)
    mean: np.ndarray
    weight: float


def compute_whitened_directions(
    engine: Engine,
    words: ShardedVectors,
    name: str,
    variance_power: float = -0.4,
    contexts: ShardedVectors | None = None,
    context_weight: float = 1.0,
) -> ShardedVectors:
    """Store the whitened directions of `words` as the shard array `name`.

    Parameters
    ----------
    variance_power : each principal axis is scaled by this power of its variance; -0.5 whitens fully
    contexts : skip-gram's output vectors, whose directions are first added with `context_weight`
    """
    directions = words._replace(name=name)
    terms = [_Term(words.name, compute_mean_vector(engine, words), 1.0)]
    if contexts:
        terms.append(_Term(contexts.name, compute_mean_vector(engine, contexts), context_weight))
    combine = step(_combine_directions, terms, directions, writes=[name])
    moments = engine.aggregate(_MOMENTS, combine).collect()
    sums, word_count = moments[-1, :-1], moments[-1, -1]
    variances, axes = np.linalg.eigh(moments[:-1, :-1] - np.outer(sums, sums) / word_count)
    prior_fraction = _PRIOR_WORDS_PER_DIMENSION * directions.dim / directions.point_count
    variances = np.maximum(variances, max(1e-3 * variances[-1], 1e-30))
    variances += prior_fraction * variances.mean()
    scales = (variances / variances[-1]) ** variance_power
    engine.defer(step(_whiten_vectors, name, matmul(axes * scales, axes.T), writes=[name]))
    engine.drop(_MOMENTS)
    return directions


def _combine_directions(shard: Shard, terms: list[_Term], directions: ShardedVectors) -> np.ndarray:
    """Return float64 (dim + 1, dim + 1): the Gram matrix of the first words, each with a last 1."""
    parts = [weight * normalize_rows(shard[name] - mean) for name, mean, weight in terms]
    shard[directions.name] = normalize_rows(np.sum(parts, axis=0))
    frequent = shard[directions.name][: max(0, _WORD_COUNT - directions.starts[shard.index])]
    return compute_gram_matrix(np.pad(frequent, ((0, 0), (0, 1)), constant_values=1))


def _whiten_vectors(shard: Shard, name: str, whitening: np.ndarray) -> None:
    shard[name] = normalize_rows(matmul(shard[name], whitening))
