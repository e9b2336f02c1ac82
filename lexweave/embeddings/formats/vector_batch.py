"""The record that every reader of vectors yields."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.io import rejects
from lexweave.io.table_batch import RowLocator, select_row_locator


class VectorBatch(NamedTuple):
    #: (row_count,), or None if the file has no keys.
    keys: pa.Array | None
    #: (row_count, dim), of any numeric dtype.
    vectors: np.ndarray
    locate_row: RowLocator

    def reject_rows(self, is_bad: np.ndarray, describe_row: Callable[[int], str]) -> "VectorBatch":
        """Report the rows that bool (row_count,) `is_bad` marks, and return the others."""
        if not is_bad.any():
            return self
        rows = np.flatnonzero(rejects.reject_marked_rows(is_bad, self.locate_row, describe_row))
        keys = None if self.keys is None else self.keys.take(rows)
        return VectorBatch(keys, self.vectors[rows], select_row_locator(self.locate_row, rows))
