"""Sparse feature matrices. A feature is identified by a 63-bit key; its name is built on demand."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.kernels.arrays import TEXT
from lexweave.kernels.hashing import hash_keys

#: Stands for an array of ones, of any length.
UNIT_VALUES = np.empty(0, np.float32)


class FeatureMatrix(NamedTuple):
    """A CSR matrix with one row for each item to score, such as a token."""

    #: int64 (row_count + 1,). Row i has the entries offsets[i]:offsets[i + 1].
    offsets: np.ndarray
    #: int32 (entry_count,). The feature of each entry, as an index into `keys`.
    ids: np.ndarray
    #: float32 (entry_count,), or `UNIT_VALUES`.
    values: np.ndarray
    #: int64 (id_count,). Two ids may have the same key, and an id may be unused.
    keys: np.ndarray
    #: Maps used ids, in ascending order, to the names of their features.
    get_names: Callable[[np.ndarray], pa.Array]

    @classmethod
    def from_names(
        cls, offsets: np.ndarray, names: pa.Array, values: np.ndarray = UNIT_VALUES
    ) -> "FeatureMatrix":
        """Create a matrix from `names` (entry_count,), the feature name of each entry."""
        ids = np.arange(len(names), dtype=np.int32)
        return cls(offsets, ids, values, hash_keys(names), names.take)

    @classmethod
    def from_single_features(cls, names: Sequence[str]) -> "FeatureMatrix":
        """Create one row for each of `names`, whose scores are the weights of that feature."""
        return cls.from_names(np.arange(len(names) + 1), pa.array(names, TEXT))

    @property
    def row_count(self) -> int:
        return len(self.offsets) - 1

    def find_used_ids(self) -> np.ndarray:
        """Return the distinct values of `ids`, as int64 in ascending order."""
        is_used = np.zeros(len(self.keys), bool)
        is_used[self.ids] = True
        return np.flatnonzero(is_used)

    def get_values(self) -> np.ndarray:
        """Return float32 (entry_count,), with `UNIT_VALUES` expanded."""
        return self.values if len(self.values) else np.ones(len(self.ids), np.float32)


def stack_feature_matrices(matrices: Sequence[FeatureMatrix]) -> FeatureMatrix:
    """Concatenate the rows of `matrices`, which must not be empty."""
    row_offsets = [np.zeros(1, np.int64)]
    ids = np.empty(sum(len(matrix.ids) for matrix in matrices), np.int32)
    first_ids = []
    entry_count = id_count = 0
    for matrix in matrices:
        row_offsets.append(matrix.offsets[1:] + np.int64(entry_count))
        np.add(matrix.ids, np.int32(id_count), out=ids[entry_count : entry_count + len(matrix.ids)])
        first_ids.append(id_count)
        entry_count += len(matrix.ids)
        id_count += len(matrix.keys)

    def get_names(used_ids: np.ndarray) -> pa.Array:
        ids_by_matrix = np.split(used_ids, np.searchsorted(used_ids, first_ids[1:]))
        parts = zip(matrices, ids_by_matrix, first_ids, strict=True)
        return pa.concat_arrays(
            [matrix.get_names(matrix_ids - first_id) for matrix, matrix_ids, first_id in parts]
        )

    values = UNIT_VALUES
    if any(len(matrix.values) for matrix in matrices):
        values = np.concatenate([matrix.get_values() for matrix in matrices])
    keys = np.concatenate([matrix.keys for matrix in matrices])
    return FeatureMatrix(np.concatenate(row_offsets), ids, values, keys, get_names)
