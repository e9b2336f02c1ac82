"""Euclidean norms of the rows of a dense matrix."""

import numpy as np


def compute_row_norms(rows: np.ndarray) -> np.ndarray:
    """Return the norms (row_count,) of the floats `rows` (row_count, dim), in their dtype."""
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))


def normalize_rows(rows: np.ndarray) -> np.ndarray:
    """Return the floats `rows` (row_count, dim) scaled to unit norm. A zero row stays zero."""
    norms = compute_row_norms(rows)
    divisors = np.where(norms > 0, norms, 1).astype(rows.dtype)
    return rows / divisors[:, None]
