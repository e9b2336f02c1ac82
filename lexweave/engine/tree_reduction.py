"""Reduce one array from each shard in a binary tree over the shard indices.

The tree does not depend on the workers, so neither do the bits. A worker reduces the subtrees that
lie within its shards as their arrays arrive, so it holds and sends only a logarithmic number.
"""

import threading

import numpy as np

from lexweave.engine.combiners import Combiner


class TreeReduction:
    """The part of a reduction that one worker performs. `add` is thread-safe."""

    def __init__(self, shard_count: int) -> None:
        self._shard_count = shard_count
        self._lock = threading.Lock()
        #: The total of each subtree that waits for its sibling, by its first shard and its size.
        self._totals: dict[tuple[int, int], np.ndarray] = {}

    def add(self, shard_index: int, rows: np.ndarray, combiner: Combiner) -> None:
        """Add the array of one shard, which is not modified."""
        start, size = shard_index, 1
        while size < self._shard_count:
            if start ^ size < self._shard_count:
                with self._lock:
                    sibling = self._totals.pop((start ^ size, size), None)
                    if sibling is None:
                        self._totals[start, size] = rows
                        return
                if sibling.shape != rows.shape:
                    raise ValueError(
                        "the contributions to an aggregate must have one shape; got "
                        f"{sibling.shape} and {rows.shape}"
                    )
                left, right = (sibling, rows) if start & size else (rows, sibling)
                rows = combiner.ufunc(left, right)
            start &= ~size
            size *= 2
        self._totals[start, size] = rows

    def pop_subtrees(self) -> list[tuple[int, np.ndarray]]:
        """Return the first shard and the total of each maximal subtree that was added."""
        # The total of a single shard may be its stored array, which a later step may modify.
        subtrees = [(start, total.copy()) for (start, _), total in self._totals.items()]
        self.clear()
        return subtrees

    def clear(self) -> None:
        self._totals = {}


def reduce_subtrees(starts: np.ndarray, totals: np.ndarray, combiner: Combiner) -> np.ndarray:
    """Complete the tree, one level at a time, and return its root.

    Parameters
    ----------
    starts : int64 (subtree_count,), ascending: the first shards of subtrees that cover all shards
    totals : (subtree_count, ...), which is overwritten
    """
    # A subtree joins the one before it at the level of the lowest set bit of its start.
    levels = starts & -starts
    for level in sorted(set(levels[1:].tolist())):
        right = np.flatnonzero(levels == level)
        left = starts.searchsorted(starts[right] - level)
        totals[left] = combiner.ufunc(totals[left], totals[right])
    return totals[0].copy()
