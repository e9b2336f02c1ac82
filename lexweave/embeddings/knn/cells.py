"""Divide vectors into k-means cells, and measure how many of them a query must probe."""

import contextlib
import math
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.cluster.initialization import TooFewPointsError
from lexweave.cluster.kmeans import fit_kmeans
from lexweave.cluster.sampling import sample_unit_vectors
from lexweave.cluster.sharded_vectors import ShardedVectors, fetch_rows
from lexweave.embeddings.knn.exact_search import (
    QueryVectors,
    collect_neighbour_rows,
    compute_exact_lists,
)
from lexweave.embeddings.knn.top_cosines import find_top_columns
from lexweave.engine.driver import Engine
from lexweave.kernels.dense import matmul
from lexweave.kernels.norms import normalize_rows

_SAMPLE, _CLUSTERING = "cells.sample", "cells.clustering"
_SAMPLES_PER_CELL, _KMEANS_ITERATIONS = 48, 6
#: Recall is estimated from this many queries, and from at most this many neighbours of each.
CALIBRATION_QUERY_COUNT, _MAX_CALIBRATION_NEIGHBOURS = 1000, 16
#: The estimate must exceed the requested recall by this many standard errors.
_STANDARD_ERROR_COUNT = 2.5
_MAX_PRODUCTS_PER_CHUNK = 1 << 22


class ProbePlan(NamedTuple):
    cell_count: int
    #: The number of nearest cells that each query is compared with.
    probe_count: int
    estimated_recall: float


def train_cell_centres(engine: Engine, vectors: ShardedVectors, cell_count: int) -> np.ndarray:
    """Return float32 (at most cell_count, dim): unit centres, by k-means on a sample."""
    sample = sample_unit_vectors(
        engine, vectors._replace(weights_name=None), _SAMPLES_PER_CELL * cell_count, _SAMPLE
    )
    # Unlike k-means++, a uniform choice gives dense regions more cells, which evens out the sizes.
    rows = engine.rng("cells").choice(sample.point_count, cell_count, replace=False)
    centres = np.unique(fetch_rows(engine, sample, rows), axis=0)
    # Rounding can make distinct centres equal. The initial ones are valid cells too.
    with contextlib.suppress(TooFewPointsError):
        clustering = fit_kmeans(
            engine,
            sample,
            len(centres),
            _CLUSTERING,
            iterations=_KMEANS_ITERATIONS,
            tolerance=0,
            is_cosine=True,
            initial_centres=centres,
        )
        centres = clustering.centres.collect()[:, :-1].astype(np.float32)
        engine.drop(clustering.centres.name)
    engine.drop(_SAMPLE, _CLUSTERING)
    return centres


def choose_probe_count(
    engine: Engine,
    vectors: ShardedVectors,
    queries: QueryVectors | None,
    centres: np.ndarray,
    top: int,
    recall: float,
) -> ProbePlan:
    """Search exactly for a sample of the queries, and find the fewest probes that reach `recall`.

    Without `queries`, a pair is found if either of its vectors probes the cell of the other.
    """
    rng = engine.rng("calibration")
    query_count = len(queries.rows) if queries else vectors.point_count
    rows = rng.choice(query_count, CALIBRATION_QUERY_COUNT, replace=False)
    if queries:
        sample = QueryVectors(queries.keys.take(rows), queries.vectors[rows], queries.rows[rows])
    else:
        sample = QueryVectors(pa.array(rows), fetch_rows(engine, vectors, rows), rows)
    compute_exact_lists(engine, vectors, sample, top, keeps_vectors=True)
    neighbour_rows = collect_neighbour_rows(engine, _MAX_CALIBRATION_NEIGHBOURS)

    neighbours = normalize_rows(fetch_rows(engine, vectors, neighbour_rows.ravel()))
    query_vectors = normalize_rows(sample.vectors)
    neighbour_cells = find_top_columns(neighbours, centres, 1).neighbour_ids
    ranks = _rank_cells(query_vectors, centres, neighbour_cells.reshape(neighbour_rows.shape))
    if queries is None:
        query_cells = find_top_columns(query_vectors, centres, 1).neighbour_ids
        reverse_ranks = _rank_cells(neighbours, centres, query_cells.repeat(ranks.shape[1], 0))
        ranks = np.minimum(ranks, reverse_ranks.reshape(ranks.shape))

    for probe_count in np.unique(ranks).tolist():
        recalls = (ranks <= probe_count).mean(axis=1)
        margin = _STANDARD_ERROR_COUNT * recalls.std() / math.sqrt(len(recalls))
        if recalls.mean() - margin >= recall:
            break
    return ProbePlan(len(centres), probe_count, float(recalls.mean()))


def _rank_cells(vectors: np.ndarray, centres: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Return the number of probes with which vectors[i] reaches each of the cells `cells[i]`."""
    ranks = np.empty(cells.shape, np.int64)
    chunk_size = max(1, _MAX_PRODUCTS_PER_CHUNK // (len(centres) * cells.shape[1]))
    for start in range(0, len(vectors), chunk_size):
        chunk = slice(start, start + chunk_size)
        products = matmul(vectors[chunk], centres.T)
        targets = np.take_along_axis(products, cells[chunk], 1)
        ranks[chunk] = 1 + (products[:, None] > targets[..., None]).sum(axis=2)
    return ranks
