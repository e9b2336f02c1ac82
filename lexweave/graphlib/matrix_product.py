"""Multiply a sparse matrix by sharded rows: vertices send their rows along weighted edges."""

from typing import Any, NamedTuple

import numpy as np

from lexweave.engine.driver import Engine
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.kernels.arrays import expand_row_indices
from lexweave.kernels.csr import CsrArrays
from lexweave.kernels.jit import kernel


class _MatrixBlock(NamedTuple):
    """The matrix columns of one shard, in CSR format, without the empty rows."""

    #: Integers (target_count,): the superstep address of each matrix row.
    addresses: np.ndarray
    #: int64 (target_count + 1,).
    offsets: np.ndarray
    #: int32 and float32 (entry_count,): the shard's row that each entry multiplies, and its value.
    sources: np.ndarray
    weights: np.ndarray


def distribute_matrix(
    engine: Engine, name: str, matrix: Any, row_offsets: np.ndarray, column_offsets: np.ndarray
) -> None:
    """Store a SciPy sparse `matrix` as the shard arrays `name`, for `send_matrix_product`.

    Parameters
    ----------
    row_offsets : integers (shard_count + 1,); shard i receives the rows
        row_offsets[i]:row_offsets[i + 1] of the product
    column_offsets : likewise, for the rows of the right operand that each shard holds
    """
    columns = matrix.tocsc()
    data = columns.data.astype(np.float32)
    transpose = engine.share(CsrArrays(columns.indptr, columns.indices, data, columns.shape[::-1]))
    engine.defer(step(_store_block, name, transpose, row_offsets, column_offsets, writes=[name]))


def _store_block(
    shard: Shard,
    name: str,
    transpose: CsrArrays,
    row_offsets: np.ndarray,
    column_offsets: np.ndarray,
) -> None:
    offsets = transpose.indptr[column_offsets[shard.index] : column_offsets[shard.index + 1] + 1]
    targets = transpose.indices[offsets[0] : offsets[-1]]
    weights = transpose.data[offsets[0] : offsets[-1]]
    sources = expand_row_indices(offsets).astype(np.int32)
    order = np.argsort(targets, kind="stable")
    distinct_targets, starts = np.unique(targets[order], return_index=True)
    owners = np.searchsorted(row_offsets, distinct_targets, "right") - 1
    addresses = (distinct_targets - row_offsets[owners]) * shard.shard_count + owners
    shard[name] = _MatrixBlock(
        addresses, np.append(starts, len(order)), sources[order], weights[order]
    )


def send_matrix_product(
    shard: Shard, matrix_name: str, rows_name: str
) -> tuple[np.ndarray, np.ndarray]:
    """The sending step of a superstep that computes `matrix @ rows` with the combiner `SUM`."""
    block: _MatrixBlock = shard[matrix_name]
    shard.record_progress(work=len(block.sources))
    sums = multiply_csr_by_rows(block.offsets, block.sources, block.weights, shard[rows_name])
    return block.addresses, sums


def multiply_csr_by_rows(
    offsets: np.ndarray, sources: np.ndarray, weights: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """Return the float32 product (target_count, dim) of a CSR matrix and `rows` (row_count, dim).

    Parameters
    ----------
    offsets : integers (target_count + 1,)
    sources, weights : integers in [0, row_count) and floats, both (entry_count,)
    """
    sums = np.zeros((len(offsets) - 1, rows.shape[1]), np.float32)
    _add_weighted_rows(offsets, sources, weights, rows, sums)
    return sums


@kernel
def _add_weighted_rows(
    offsets: np.ndarray,
    sources: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add the product that `multiply_csr_by_rows` describes to `sums` (target_count, dim)."""
    for target in range(len(sums)):
        total = sums[target]
        for entry in range(offsets[target], offsets[target + 1]):
            row = rows[sources[entry]]
            weight = weights[entry]
            for column in range(len(total)):
                total[column] += weight * row[column]
