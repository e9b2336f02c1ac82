"""Assign the rows of a Spark column to their nearest centres."""

from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import functions

from lexweave.cluster.assignment import find_nearest_labels
from lexweave.cluster.sparse_points import SparsePoints
from lexweave.components.spark_udfs import apply_method
from lexweave.embeddings.formats import list_columns, sparse_vectors
from lexweave.errors import InputError
from lexweave.kernels.norms import normalize_rows


class ClusterAssigner:
    """Holds `centres` (k, dim). With `is_cosine` they have unit norm."""

    def __init__(self, centres: np.ndarray, is_cosine: bool) -> None:
        self._dim = centres.shape[1]
        self._is_cosine = is_cosine
        # A column that is 0 in all centres adds the same amount to each distance.
        is_used = centres.any(axis=0) | (self._dim < sparse_vectors.MIN_SPARSE_DIM)
        is_used[0] = True
        self._columns = np.flatnonzero(is_used)
        self._centres = np.ascontiguousarray(centres[:, self._columns])

    def create_spark_column(self, frame: Any, column: Any, is_vector: bool) -> Any:
        """Return the int32 cluster of each row of `column`, which holds vectors or else lists."""
        if not is_vector:
            return apply_method(frame, self.assign_lists, [column], pa.int32())
        vector = functions.unwrap_udt(column)
        fields = [vector["size"], vector["indices"], vector["values"]]
        return apply_method(frame, self.assign_vectors, fields, pa.int32())

    def assign_vectors(self, sizes: pa.Array, indices: pa.Array, values: pa.Array) -> pa.Array:
        """Like `assign_lists`, for the fields of Spark ML's vectors."""
        if indices.null_count == len(indices):
            return self.assign_lists(values)
        vectors = pa.StructArray.from_arrays(
            [sizes, indices, values], ["size", "indices", "values"]
        )
        self._check_sizes(vectors)
        points = sparse_vectors.extract_sparse_points(vectors, self._dim)
        if sparse_vectors.find_invalid_rows(points).any():
            raise self._create_error()
        if self._dim < sparse_vectors.MIN_SPARSE_DIM:
            return self._assign_matrix(points.to_csr().toarray())
        # Between centres of unit norm, the length of a point does not change the nearest.
        points = SparsePoints.from_matrix(points.to_csr()[:, self._columns])
        return pa.array(find_nearest_labels(points, self._centres.astype(np.float64, copy=False)))

    def assign_lists(self, lists: pa.Array) -> pa.Array:
        """Return the int32 index of the nearest centre to each list of numbers."""
        if not len(lists):
            return pa.array([], pa.int32())
        self._check_sizes(lists)
        return self._assign_matrix(list_columns.extract_matrix(lists, _locate_row))

    def _assign_matrix(self, points: np.ndarray) -> pa.Array:
        if len(self._columns) < self._dim:
            points = points[:, self._columns]
        points = np.ascontiguousarray(points, self._centres.dtype)
        if not np.isfinite(points).all():
            raise self._create_error()
        points = normalize_rows(points) if self._is_cosine else points
        return pa.array(find_nearest_labels(points, self._centres))

    def _check_sizes(self, vectors: pa.Array) -> None:
        if (list_columns.compute_vector_sizes(vectors, _locate_row) != self._dim).any():
            raise self._create_error()

    def _create_error(self) -> InputError:
        return InputError(f"featuresCol needs {self._dim} finite numbers in each row.")


def _locate_row(_row: int) -> str:
    return "featuresCol"
