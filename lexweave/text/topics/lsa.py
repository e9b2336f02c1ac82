"""Latent semantic analysis of the sharded tf-idf matrix, by subspace iteration.

Each document is weighted by the inverse of its degree, which is the sum of its cosines with all
documents. This is the normalized-cut weighting of Xu, Liu and Gong (2003), section 3.3. Without it,
a large class of formulaic documents takes most of the dimensions, and later several clusters.
"""

from typing import NamedTuple

import numpy as np

from lexweave.cluster.sharded_vectors import compute_gram_matrix
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.graphlib.matrix_product import multiply_csr_by_rows
from lexweave.kernels.arrays import expand_row_indices, freeze_arrays
from lexweave.kernels.dense import matmul
from lexweave.kernels.jit import kernel
from lexweave.text.topics.terms import TERM_SEQUENCES, TermSequences, TermVocabulary

#: The shard arrays with the `TfidfRows`, and with each document's float64 weight.
TFIDF_ROWS, DOCUMENT_WEIGHTS = "topics.tfidf", "topics.document_weights"
_TERM_TOTALS, _PRODUCT = "topics.term_totals", "topics.product"
_OVERSAMPLING, _POWER_ITERATIONS = 16, 5
#: A column is scaled by its sum to this power, so that a few frequent terms form no dimension.
_COLUMN_EXPONENT = -0.15
#: This fraction of the mean degree is added to each, which bounds the weight of an outlier.
_DEGREE_REGULARIZATION = 0.1


class TfidfRows(NamedTuple):
    """The unit tf-idf vectors of a shard's documents, in CSR format."""

    #: int64 (document_count + 1,)
    offsets: np.ndarray
    #: int32 and float32 (entry_count,)
    term_ids: np.ndarray
    values: np.ndarray

    def multiply(self, term_vectors: np.ndarray) -> np.ndarray:
        """Return the product (document_count, dim) with `term_vectors` (term_count, dim)."""
        return multiply_csr_by_rows(*freeze_arrays((*self, term_vectors)))


def compute_lsa_term_vectors(
    engine: Engine, vocabulary: TermVocabulary, document_count: int, dim: int
) -> np.ndarray:
    """Store `TFIDF_ROWS` and `DOCUMENT_WEIGHTS`. Return the projection (term_count, dim)."""
    idf = np.log((1 + document_count) / vocabulary.document_frequencies)
    totals = engine.aggregate(_TERM_TOTALS, step(_store_tfidf_rows, engine.share(idf))).collect()
    mean_degree = np.square(totals).sum() / document_count
    engine.defer(step(_store_weights, engine.share((totals / mean_degree).astype(np.float32))))

    scales = (totals**_COLUMN_EXPONENT).astype(np.float32)[:, None]
    basis = engine.rng("lsa").standard_normal((len(idf), dim + _OVERSAMPLING), np.float32)
    for _ in engine.progress.track(range(_POWER_ITERATIONS), "factorizing"):
        multiply = step(_multiply_by_covariance, engine.share(scales * basis))
        basis = _compute_left_singular_vectors(
            scales * engine.aggregate(_PRODUCT, multiply).collect()
        )
    engine.drop(_TERM_TOTALS, _PRODUCT)
    return scales * basis[:, :dim]


def _compute_left_singular_vectors(matrix: np.ndarray) -> np.ndarray:
    """Return float32 of the shape of `matrix`, with zero columns beyond its rank."""
    eigenvalues, eigenvectors = np.linalg.eigh(compute_gram_matrix(matrix))
    eigenvalues, eigenvectors = eigenvalues[::-1], eigenvectors[:, ::-1]
    divisors = np.where(eigenvalues > 1e-6 * eigenvalues[0], eigenvalues, np.inf) ** 0.5
    return matmul(matrix, eigenvectors / divisors)


@writes(TFIDF_ROWS)
def _store_tfidf_rows(shard: Shard, idf: np.ndarray) -> np.ndarray:
    """Return the column sums, float64 (term_count,)."""
    sequences: TermSequences = shard[TERM_SEQUENCES]
    counts = sequences.count_terms(len(idf))
    values = (1 + np.log(counts.data)) * idf[counts.indices]
    rows = expand_row_indices(counts.indptr)
    values /= np.sqrt(np.bincount(rows, values * values))[rows]
    shard[TFIDF_ROWS] = TfidfRows(counts.indptr, counts.indices, values.astype(np.float32))
    return np.bincount(counts.indices, values, len(idf)).astype(np.float64)


@writes(DOCUMENT_WEIGHTS)
def _store_weights(shard: Shard, scaled_totals: np.ndarray) -> None:
    relative_degrees = shard[TFIDF_ROWS].multiply(scaled_totals[:, None])[:, 0].astype(np.float64)
    shard[DOCUMENT_WEIGHTS] = 1 / (relative_degrees + _DEGREE_REGULARIZATION)


def _multiply_by_covariance(shard: Shard, basis: np.ndarray) -> np.ndarray:
    """Return `X.T @ diag(weights) @ X @ basis` for the shard's rows X: (term_count, rank)."""
    rows: TfidfRows = shard[TFIDF_ROWS]
    projections = rows.multiply(basis)
    projections *= shard[DOCUMENT_WEIGHTS].astype(np.float32)[:, None]
    product = np.zeros(basis.shape, np.float32)
    _add_transposed_product(*rows, projections, product)
    shard.record_progress(work=len(rows.values))
    return product


@kernel
def _add_transposed_product(
    offsets: np.ndarray,
    term_ids: np.ndarray,
    values: np.ndarray,
    projections: np.ndarray,
    product: np.ndarray,
) -> None:
    """Add the transpose of `TfidfRows` times `projections` (document_count, rank) to `product`."""
    for document in range(len(projections)):
        projection = projections[document]
        for entry in range(offsets[document], offsets[document + 1]):
            total, value = product[term_ids[entry]], values[entry]
            for column in range(len(projection)):
                total[column] += value * projection[column]
