"""Run a `Rotation` on a ring of workers.

Shard i visits the positions i, ..., i + shard_count - 1; the block at position p belongs to shard
p % shard_count. The visit (i, p) follows (i, p - 1) and (i + 1, p), and any order that respects
this gives the same bits. So a worker takes a *group* of consecutive blocks through all its shards,
from the last to the first, and sends it to the previous worker. A block crosses each boundary
between workers once, whatever the numbers of shards and workers.

Without overlap, a group is the blocks of one worker. With overlap it is half of them, and a worker
visits one group while it sends the previous one and receives the next.
"""

import itertools
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lexweave.engine import codec
from lexweave.engine.messages import MessageStore
from lexweave.engine.plan import Placement, RotationPhase
from lexweave.engine.shard import BUSY_SECONDS, BYTES_SENT, Shard

#: A tile has at most this fraction of the shards, so its rows stay in cache and it ends soon.
_MIN_TILES_PER_RING = 16
_MAX_TILE_SIZE = 32
_CANCELLATION_POLL_SECONDS = 0.1

#: Runs the visits in an int64 (visit_count, 2) array of shard indices and block owners.
VisitFunction = Callable[[np.ndarray], None]


class _Tile(NamedTuple):
    """The visits of some shards to some positions, which one thread runs."""

    shard_indices: range
    positions: range
    #: The `is_finished` of the previous tiles with the same shards or the same blocks.
    dependencies: list[threading.Event]
    is_finished: threading.Event


class RingRotation:
    """One worker's part of one rotation.

    Parameters
    ----------
    visit_args : the resolved arguments of the rotation's `visit`
    run_in_parallel : calls a function on `thread_count` threads, with iterators that share a range
    """

    def __init__(
        self,
        phase: RotationPhase,
        placement: Placement,
        rank: int,
        shards: Sequence[Shard],
        visit_args: Sequence[Any],
        thread_count: int,
        run_in_parallel: Callable[[Callable[[Iterator[int]], None], range], None],
    ) -> None:
        self._rotation = phase.rotation
        self._shard_count = placement.shard_count
        self._shards = shards
        self._shard_indices = placement.get_worker_shards(rank)
        self._visit_args = visit_args
        self._run_in_parallel = run_in_parallel
        self._groups = _list_groups(placement, rank, 1 + phase.overlaps_transfers)
        max_tile_size = min(self._shard_count // _MIN_TILES_PER_RING, _MAX_TILE_SIZE)
        self._tile_size = max(1, min(max_tile_size, len(shards) // (4 * thread_count)))
        #: The blocks that the worker holds, by owner.
        self._blocks: dict[int, Any] = {}
        self._deferred_positions = range(0)

    def run_phase(self, phase: RotationPhase, received_blocks: dict[int, Any]) -> dict[int, Any]:
        """Run the visits that precede the next exchange, and return the blocks to send in it."""
        name, index = self._rotation.array_name, phase.phase_index
        self._blocks |= received_blocks
        if not index:
            self._blocks = {shard.index: shard.values.pop(name) for shard in self._shards}
        if phase.is_last:
            self._visit_positions(self._groups[-1])
            for shard in self._shards:
                shard.values[name] = self._blocks.pop(shard.index)
            return {}
        if not (phase.overlaps_transfers and index):
            self._visit_positions(self._groups[index])
        if phase.overlaps_transfers:
            self._deferred_positions = self._groups[index + 1]
        owners = [position % self._shard_count for position in self._groups[index]]
        sent_blocks = {owner: self._blocks.pop(owner) for owner in owners}
        self._shards[0].counters[BYTES_SENT] += codec.count_bytes(sent_blocks)
        return sent_blocks

    def run_deferred_visits(self) -> None:
        """Visit the group that the next phase sends. It shares no block with the exchange."""
        positions, self._deferred_positions = self._deferred_positions, range(0)
        self._visit_positions(positions)

    def _visit_positions(self, positions: range) -> None:
        """Run the tiles with no barrier: each waits only for its own shards and its own blocks."""
        if not positions:
            return
        visit, no_messages = self._rotation.visit, MessageStore()
        visit = replace(visit, writes=visit.writes | {self._rotation.array_name})
        for shard in self._shards:
            shard.begin_step(visit, no_messages)
        run_visits = self._prepare_visits()
        tiles = self._list_tiles(positions)

        def run_tiles(tile_indices: Iterator[int]) -> None:
            for tile_index in tile_indices:
                run_tile(tiles[tile_index])

        def run_tile(tile: _Tile) -> None:
            shards = [self._get_shard(index) for index in tile.shard_indices]
            try:
                for dependency in tile.dependencies:
                    while not dependency.wait(_CANCELLATION_POLL_SECONDS):
                        shards[0].record_progress()
                start_time = time.perf_counter()
                run_visits(self._list_visits(tile))
                seconds_per_shard = (time.perf_counter() - start_time) / len(shards)
                for shard in shards:
                    shard.counters[BUSY_SECONDS] += seconds_per_shard
            finally:
                tile.is_finished.set()

        self._run_in_parallel(run_tiles, range(len(tiles)))
        for shard in self._shards:
            shard.end_step()

    def _get_shard(self, shard_index: int) -> Shard:
        return self._shards[shard_index - self._shard_indices.start]

    def _prepare_visits(self) -> VisitFunction:
        function, blocks, args = self._rotation.visit.function, self._blocks, self._visit_args
        if self._rotation.is_batched:
            return function(self._shards, blocks, *args)

        def run_visits(visits: np.ndarray) -> None:
            for shard_index, owner in visits.tolist():
                function(self._get_shard(shard_index), owner, blocks[owner], *args)

        return run_visits

    def _list_tiles(self, positions: range) -> list[_Tile]:
        """Return the tiles that hold a visit, by diagonal, so that each follows those it needs."""
        shard_count = self._shard_count
        rows = _split_range(self._shard_indices, self._tile_size)
        # A single worker sees each block at two positions, which must be tiled alike.
        wrap_position = min(max(positions.start, shard_count), positions.stop)
        columns = _split_range(range(positions.start, wrap_position), self._tile_size)
        columns += _split_range(range(wrap_position, positions.stop), self._tile_size)
        cells = itertools.product(range(len(rows)), range(len(columns)))
        last_tiles: dict[tuple[str, int], threading.Event] = {}
        tiles = []
        for row, column in sorted(cells, key=lambda cell: cell[1] - cell[0]):
            shard_indices, tile_positions = rows[row], columns[column]
            if shard_indices[0] > tile_positions[-1]:
                continue
            if shard_indices[-1] + shard_count <= tile_positions[0]:
                continue
            resources = ("shards", row), ("blocks", tile_positions[0] % shard_count)
            dependencies = [last_tiles[key] for key in resources if key in last_tiles]
            tiles.append(_Tile(shard_indices, tile_positions, dependencies, threading.Event()))
            last_tiles |= dict.fromkeys(resources, tiles[-1].is_finished)
        return tiles

    def _list_visits(self, tile: _Tile) -> np.ndarray:
        """Return the argument of a `VisitFunction`: shards descend, and positions ascend."""
        shard_indices = np.arange(tile.shard_indices[-1], tile.shard_indices[0] - 1, -1)
        positions = np.arange(tile.positions.start, tile.positions.stop)
        steps = positions - shard_indices[:, None]
        rows, columns = np.nonzero((steps >= 0) & (steps < self._shard_count))
        visits = np.empty((len(rows), 2), np.int64)
        visits[:, 0] = shard_indices[rows]
        visits[:, 1] = positions[columns] % self._shard_count
        return visits


def record_visit_work(shards: Sequence[Shard], visits: np.ndarray, work: np.ndarray) -> None:
    """Add the int64 `work` (visit_count,) of a tile's `visits` to the counters of `shards`."""
    local_indices = visits[:, 0] - shards[0].index
    first_index = int(local_indices.min())
    for index, total in enumerate(np.bincount(local_indices - first_index, work), first_index):
        shards[index].record_progress(work=int(total))


def _list_groups(placement: Placement, rank: int, groups_per_worker: int) -> list[range]:
    """Return the positions of each group that a worker visits. Its own come first and last."""
    shard_count, worker_count = placement.shard_count, placement.worker_count
    if worker_count == 1:
        return [range(2 * shard_count)]
    groups: list[range] = []
    for unwrapped_rank in range(rank, rank + worker_count + 1):
        lap, owner_rank = divmod(unwrapped_rank, worker_count)
        owners = placement.get_worker_shards(owner_rank)
        first_position = lap * shard_count + owners.start
        bounds = [
            first_position + i * len(owners) // groups_per_worker
            for i in range(groups_per_worker + 1)
        ]
        groups += itertools.starmap(range, itertools.pairwise(bounds))
    return groups


def _split_range(indices: range, size: int) -> list[range]:
    return [indices[start : start + size] for start in range(0, len(indices), size)]
