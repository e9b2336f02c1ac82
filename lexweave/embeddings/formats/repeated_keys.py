"""Find the keys that occur more than once among vectors, and report both of their lines."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.engine.collectives.grouping import KeyGroups
from lexweave.io import rejects
from lexweave.kernels.arrays import expand_row_indices


class RepeatedKeys(NamedTuple):
    """One entry for each occurrence of a key after its first, in row order."""

    keys: pa.Array
    #: int64 (repeat_count,): the row of the occurrence, and the key's first row.
    rows: np.ndarray
    first_rows: np.ndarray

    def take_earliest(self, max_count: int) -> "RepeatedKeys":
        order = np.argsort(self.rows)[:max_count]
        return RepeatedKeys(self.keys.take(order), self.rows[order], self.first_rows[order])


def count_reportable_repeats() -> int:
    """Return how many repeats are worth finding: one more than `--max-bad-records` is an error."""
    return rejects.get_limit() + 1


def find_repeats(groups: KeyGroups, max_count: int) -> RepeatedKeys:
    """Return the earliest `max_count` repeats. The one column of `groups` holds ascending rows."""
    [rows] = groups.columns
    key_indices = expand_row_indices(groups.offsets)
    first_rows = rows[groups.offsets[key_indices]]
    repeats = np.flatnonzero(rows != first_rows)
    keys = groups.keys.take(key_indices[repeats])
    return RepeatedKeys(keys, rows[repeats], first_rows[repeats]).take_earliest(max_count)


def merge_repeats(parts: Sequence[RepeatedKeys], max_count: int) -> RepeatedKeys:
    return RepeatedKeys(
        pa.concat_arrays([part.keys for part in parts]),
        np.concatenate([part.rows for part in parts]),
        np.concatenate([part.first_rows for part in parts]),
    ).take_earliest(max_count)


def reject_repeats(repeats: RepeatedKeys, locate_rows: Callable[[np.ndarray], list[str]]) -> None:
    """Report each repeat as a bad record. `locate_rows` returns the locations of sorted rows."""
    rows = np.union1d(repeats.rows, repeats.first_rows)
    locations = dict(zip(rows.tolist(), locate_rows(rows), strict=True))
    for key, row, first_row in zip(
        repeats.keys.to_pylist(), repeats.rows, repeats.first_rows, strict=True
    ):
        cause = f"the key {key!r:.60} is repeated; it first occurs at {locations[first_row]}."
        rejects.reject_record(locations[row], cause, str(key))
