"""Sparse matrices as plain arrays, for callers that cannot afford to construct a SciPy matrix."""

from typing import Any, NamedTuple

import numpy as np

from lexweave.kernels.jit import kernel


class CsrArrays(NamedTuple):
    """A matrix in compressed sparse row format, with the attribute names of SciPy."""

    #: Integers (row_count + 1,). Row i has the entries indptr[i]:indptr[i + 1].
    indptr: np.ndarray
    #: Integers (entry_count,): the column of each entry.
    indices: np.ndarray
    #: Numbers (entry_count,).
    data: np.ndarray
    shape: tuple[int, int]

    def to_scipy(self) -> Any:
        """Return a `scipy.sparse.csr_array`. SciPy is slow to import, so it is imported here."""
        from scipy import sparse

        return sparse.csr_array((self.data, self.indices, self.indptr), self.shape)

    def transpose(self) -> "CsrArrays":
        """Return the transpose with float64 data, its entries ordered as by SciPy's `T.tocsr()`."""
        row_count, column_count = self.shape
        entry_count = len(self.indices)
        if len(self.indptr) != row_count + 1 or len(self.data) != entry_count:
            raise ValueError(
                f"indptr has {len(self.indptr)} elements and data has {len(self.data)}; "
                f"expected {row_count + 1} and {entry_count}"
            )
        indptr = np.zeros(column_count + 2, np.int64)
        indices = np.empty(entry_count, np.uint32)
        data = np.empty(entry_count)
        # The copies have one dtype and are writable, so the kernel is compiled once.
        if not transpose_entries(
            self.indptr.astype(np.int64),
            self.indices.astype(np.int64),
            self.data.astype(np.float64),
            indptr,
            indices,
            data,
        ):
            raise ValueError(
                f"indptr must ascend from 0 to {entry_count}, and indices must be in "
                f"[0, {column_count})"
            )
        return CsrArrays(indptr[:-1], indices, data, (column_count, row_count))


@kernel
def transpose_entries(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    output_indptr: np.ndarray,
    output_indices: np.ndarray,
    output_data: np.ndarray,
) -> bool:
    """Transpose a CSR matrix by a counting sort. Return False if its structure is invalid.

    Parameters
    ----------
    indptr : int64 (row_count + 1,)
    indices, data : int64 and float64 (entry_count,)
    output_indptr : int64 zeros (column_count + 2,); all but the last element become the result
    output_indices, output_data : uint32 and float64 (entry_count,)
    """
    row_count = len(indptr) - 1
    if indptr[0] != 0 or indptr[row_count] != len(indices):
        return False
    for row in range(row_count):
        if indptr[row] > indptr[row + 1]:
            return False
    for column in indices:
        if not 0 <= column < len(output_indptr) - 2:
            return False
        output_indptr[column + 2] += 1
    for i in range(2, len(output_indptr)):
        output_indptr[i] += output_indptr[i - 1]
    for row in range(row_count):
        for entry in range(indptr[row], indptr[row + 1]):
            position = output_indptr[indices[entry] + 1]
            output_indices[position] = row
            output_data[position] = data[entry]
            output_indptr[indices[entry] + 1] = position + 1
    return True
