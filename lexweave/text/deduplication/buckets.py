"""Buckets of documents that share a band, and the candidate pairs that they give."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lexweave.engine.collectives.grouping import group_batch
from lexweave.kernels.arrays import compute_offsets, expand_ranges, freeze_arrays
from lexweave.kernels.jit import kernel

#: All pairs are tried in a bucket of up to this size. A larger one gives about as many pairs, or
#: `_MIN_WINDOW` for each member if that is more.
_MAX_COMPLETE_BUCKET_SIZE = 256
_MAX_PAIRS_PER_BUCKET = _MAX_COMPLETE_BUCKET_SIZE**2
_MIN_WINDOW = 2
_MAX_PAIRS_PER_BATCH = 1 << 18


class Buckets(NamedTuple):
    """Bucket i has the documents `members[offsets[i]:offsets[i + 1]]`."""

    #: int64 (bucket_count + 1,)
    offsets: np.ndarray
    #: int64 (member_count,): indices in the whole input.
    members: np.ndarray

    def select(self, min_size: int) -> "Buckets":
        """Return the buckets that have at least `min_size` members."""
        sizes = np.diff(self.offsets)
        selected = np.flatnonzero(sizes >= min_size)
        rows = expand_ranges(self.offsets[selected], sizes[selected])
        return Buckets(compute_offsets(sizes[selected]), self.members[rows])

    def pair_with_first(self) -> tuple[np.ndarray, np.ndarray]:
        """Return all members but the first of each bucket, and for each the first of its bucket."""
        starts = self.offsets[:-1]
        return np.delete(self.members, starts), self.members[starts].repeat(
            np.diff(self.offsets) - 1
        )

    def pair_across_groups(self, groups: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the other pairs whose int64 `groups` (member_count,) differ, in bounded batches.

        In a large bucket, a member is paired only with those in a window before it.
        """
        arrays = freeze_arrays((self.offsets, self.members, groups))
        position = 0
        while position < len(self.members):
            pairs = np.empty((2, _MAX_PAIRS_PER_BATCH), np.int64)
            bucket = np.searchsorted(self.offsets, position, "right") - 1
            position, pair_count = _pair_in_windows(*arrays, bucket, position, pairs)
            yield pairs[0, :pair_count].copy(), pairs[1, :pair_count].copy()


def extract_large_buckets(
    keys: np.ndarray, rows: np.ndarray
) -> tuple[tuple[np.ndarray, np.ndarray], Buckets | None]:
    """Return the int64 `keys` and `rows` to send, and the buckets that are large in this batch.

    Only the first member of those is sent, so that no shard receives all copies of a document.
    """
    sorted_keys, size = np.sort(keys), _MAX_COMPLETE_BUCKET_SIZE
    frequent_keys = np.unique(sorted_keys[size:][sorted_keys[size:] == sorted_keys[:-size]])
    if not len(frequent_keys):
        return (keys, rows), None
    is_local = np.isin(keys, frequent_keys)
    groups = group_batch((keys[is_local], rows[is_local]))
    buckets = Buckets(groups.offsets, groups.columns[0])
    first_members = buckets.members[buckets.offsets[:-1]]
    sent_keys = np.append(keys[~is_local], groups.keys)
    return (sent_keys, np.append(rows[~is_local], first_members)), buckets


def remove_repeated_pairs(
    firsts: np.ndarray, seconds: np.ndarray, document_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct pairs of int64 document indices, sorted."""
    distinct_firsts, first_ids = np.unique(firsts, return_inverse=True)
    codes = np.sort(first_ids * document_count + seconds)
    first_ids, seconds = np.divmod(codes[np.diff(codes, prepend=-1) > 0], document_count)
    return distinct_firsts[first_ids], seconds


@kernel
def _pair_in_windows(
    offsets: np.ndarray,
    members: np.ndarray,
    groups: np.ndarray,
    bucket: int,
    position: int,
    pairs: np.ndarray,
) -> tuple[int, int]:
    """Fill int64 `pairs` (2, capacity) for the members from `position`, which is in `bucket`.

    Return the position at which to continue, and the number of pairs.
    """
    pair_count = 0
    while position < len(members):
        if position == offsets[bucket + 1]:
            bucket += 1
        window = max(_MIN_WINDOW, _MAX_PAIRS_PER_BUCKET // (offsets[bucket + 1] - offsets[bucket]))
        start = max(offsets[bucket] + 1, position - window)
        if pair_count + position - start > pairs.shape[1]:
            break
        for other in range(start, position):
            if groups[other] != groups[position]:
                pairs[0, pair_count], pairs[1, pair_count] = members[position], members[other]
                pair_count += 1
        position += 1
    return position, pair_count
