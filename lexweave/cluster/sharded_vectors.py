"""A matrix that is partitioned by rows: each shard holds one contiguous range."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.cluster.sparse_points import Points, SparsePoints, take_dense_rows
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.kernels.dense import matmul

#: The shard arrays that vector files are loaded into: Arrow keys, and one vector for each key.
KEYS, VECTORS = "points.keys", "points.vectors"
_MAX_FLOAT32_SUM_ROWS = 1 << 16


class ShardedVectors(NamedTuple):
    """The driver's handle to a matrix (point_count, dim) on the shards."""

    #: The name of the shard array, which is (shard_row_count, dim) of `dtype`.
    name: str
    #: int64 (shard_count + 1,). Shard i holds the rows starts[i]:starts[i + 1].
    starts: np.ndarray
    dim: int
    #: Only `kmeans` uses float64.
    dtype: type = np.float32
    #: The type that `KEYS`, which are int64 or text, have in a result. None keeps their type.
    key_type: pa.DataType | None = None
    #: Whether the shard array is `SparsePoints`. Only `kmeans` reads these.
    is_sparse: bool = False
    #: For `kmeans`, the shard array of the points' weights, float64 (shard_row_count,).
    weights_name: str | None = None

    @property
    def point_count(self) -> int:
        return int(self.starts[-1])

    def get_shard_rows(self, shard_index: int) -> slice:
        return slice(self.starts[shard_index], self.starts[shard_index + 1])

    def get_weights(self, shard: Shard) -> np.ndarray | None:
        """Return the weights of the shard's points, or None if each has weight 1."""
        return shard[self.weights_name] if self.weights_name else None

    def apply_weights(self, shard: Shard, values: np.ndarray) -> np.ndarray:
        """Multiply `values` (shard_row_count,) by the weights of the shard's points."""
        return values * shard[self.weights_name] if self.weights_name else values


def restore_key_type(keys: pa.Array, key_type: pa.DataType | None) -> pa.Array:
    """Cast `keys` back to their type in the input, which is `ShardedVectors.key_type`."""
    return keys if key_type is None else keys.cast(key_type)


def collect_keys(engine: Engine) -> pa.Array:
    """Return `KEYS` of all shards (point_count,), in row order."""
    return pa.concat_arrays(engine.run(step(_get_keys)))


def _get_keys(shard: Shard) -> pa.Array:
    return shard[KEYS]


def fetch_rows(engine: Engine, vectors: ShardedVectors, rows: np.ndarray) -> np.ndarray:
    """Return the vectors (row_count, dim) with the global indices `rows` (row_count,)."""
    distinct_rows, inverse = np.unique(rows, return_inverse=True)
    return np.concatenate(engine.run(step(_take_rows, vectors, distinct_rows)))[inverse]


def select_local_rows(rows: np.ndarray, starts: np.ndarray, shard_index: int) -> np.ndarray:
    """Return the global indices `rows` that lie on a shard, as indices into its array."""
    start, stop = starts[shard_index : shard_index + 2]
    return rows[(start <= rows) & (rows < stop)] - start


def _take_rows(shard: Shard, vectors: ShardedVectors, rows: np.ndarray) -> np.ndarray:
    local_rows = select_local_rows(rows, vectors.starts, shard.index)
    return take_dense_rows(shard[vectors.name], local_rows)


def compute_mean_vector(engine: Engine, vectors: ShardedVectors) -> np.ndarray:
    """Return the mean (dim,) of all rows, in `vectors.dtype`."""
    sums = engine.aggregate("points.sum", step(_sum_rows, vectors.name)).collect()
    return (sums / vectors.point_count).astype(vectors.dtype)


def _sum_rows(shard: Shard, array_name: str) -> np.ndarray:
    points: Points = shard[array_name]
    if isinstance(points, SparsePoints):
        return points.to_csr().sum(axis=0)
    return points.sum(axis=0, dtype=np.float64)


def compute_gram_matrix(rows: np.ndarray) -> np.ndarray:
    """Return `rows.T @ rows` as float64 (dim, dim), for float32 `rows` (row_count, dim)."""
    gram = np.zeros((rows.shape[1], rows.shape[1]))
    # A float32 sum over all rows would saturate, so the blocks are summed in float64.
    for start in range(0, len(rows), _MAX_FLOAT32_SUM_ROWS):
        block = rows[start : start + _MAX_FLOAT32_SUM_ROWS]
        gram += matmul(block.T, block)
    return gram
