"""Find the sharded vectors that are nearest to a few queries, by cosine."""

from typing import NamedTuple

import numpy as np

from lexweave.cluster.sharded_vectors import ShardedVectors
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.kernels.dense import matmul
from lexweave.kernels.norms import normalize_rows


class NearestRows(NamedTuple):
    """For each query, its nearest vectors, best first. Both arrays are (query_count, top)."""

    rows: np.ndarray
    cosines: np.ndarray


def find_nearest_rows(
    engine: Engine,
    vectors: ShardedVectors,
    queries: np.ndarray,
    top: int,
    candidate_rows: np.ndarray | None = None,
) -> NearestRows:
    """Return at most `top` rows of `vectors` for each query.

    Parameters
    ----------
    queries : float32 (query_count, dim)
    candidate_rows : sorted int64 (candidate_count,); if given, only these rows are searched
    """
    shared_queries = engine.share(normalize_rows(queries))
    search = step(_search_shard, vectors, shared_queries, engine.share(candidate_rows), top)
    shard_results = engine.run(search)
    rows = np.concatenate([result.rows for result in shard_results], axis=1)
    cosines = np.concatenate([result.cosines for result in shard_results], axis=1)
    return _select_top(rows, cosines, top)


def _search_shard(
    shard: Shard,
    vectors: ShardedVectors,
    queries: np.ndarray,
    candidate_rows: np.ndarray | None,
    top: int,
) -> NearestRows:
    shard_rows = vectors.get_shard_rows(shard.index)
    rows = np.arange(shard_rows.start, shard_rows.stop)
    if candidate_rows is not None:
        start, stop = np.searchsorted(candidate_rows, [shard_rows.start, shard_rows.stop])
        rows = candidate_rows[start:stop]
    unit_vectors = normalize_rows(shard[vectors.name][rows - shard_rows.start])
    cosines = matmul(unit_vectors, queries.T).T
    return _select_top(np.broadcast_to(rows, cosines.shape), cosines, top)


def _select_top(rows: np.ndarray, cosines: np.ndarray, top: int) -> NearestRows:
    order = np.argsort(-cosines, axis=1)[:, :top]
    return NearestRows(np.take_along_axis(rows, order, 1), np.take_along_axis(cosines, order, 1))
