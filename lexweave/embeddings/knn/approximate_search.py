"""Approximate nearest neighbours by cosine, with an inverted file (Sivic and Zisserman, 2003).

Each vector is stored on the shard that owns its k-means cell. The blocks of queries rotate through
the shards, and a query is compared exactly with the vectors of its nearest cells. All queries of a
block that probe one cell form a matrix product. If the queries are the vectors themselves, each
product also updates the list of the cell's vector, so fewer probes reach the same recall.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numba import carray

from lexweave.cluster.sharded_vectors import ShardedVectors
from lexweave.embeddings.knn.cells import (
    CALIBRATION_QUERY_COUNT,
    ProbePlan,
    choose_probe_count,
    train_cell_centres,
)
from lexweave.embeddings.knn.exact_search import (
    NEIGHBOUR_LISTS,
    QueryVectors,
    compute_exact_lists,
    merge_neighbour_lists,
    select_shard_queries,
)
from lexweave.embeddings.knn.queries import NearestRows
from lexweave.embeddings.knn.top_cosines import (
    TILE_WIDTH,
    TopLists,
    compare_with_cells,
    describe_lists,
    find_top_columns,
    open_lists,
)
from lexweave.engine.collectives.grouping import KeyGroups
from lexweave.engine.driver import Engine
from lexweave.engine.messages import group_indices
from lexweave.engine.plan import Rotation, step, writes
from lexweave.engine.rotation import VisitFunction, record_visit_work
from lexweave.engine.shard import Shard
from lexweave.kernels.addresses import get_addresses, to_pointer
from lexweave.kernels.arrays import compute_offsets
from lexweave.kernels.jit import kernel

_HOME_CELLS, _PROBES = "neighbours.home_cells", "neighbours.probes"
_CELL_BLOCKS, _QUERY_BLOCK = "neighbours.cell_blocks", "neighbours.query_block"
#: With fewer vectors or queries, the exact search takes less time than building the index.
_MIN_VECTOR_COUNT, _MIN_QUERY_COUNT = 20_000, 5 * CALIBRATION_QUERY_COUNT
#: There are this many times sqrt(vector_count) cells, unless a cell would hold too few lists.
_CELL_COUNT_FACTOR, _MIN_LISTS_PER_CELL = 2, 4
#: If a query must probe a larger fraction of the cells, the exact search is as fast.
_MAX_PROBED_FRACTION = 0.3
#: Copies of one vector fill a single cell. A cell of this many times the mean size is split.
_MAX_RELATIVE_CELL_SIZE, _RELATIVE_PART_SIZE = 32, 4
_ROWS_PER_BATCH = 1 << 13


class _CellBlock(NamedTuple):
    """Some of the cells that a shard owns."""

    #: int64 (cell_count,) and (cell_count + 1,). cells[i] is columns[offsets[i]:offsets[i + 1]].
    cells: np.ndarray
    offsets: np.ndarray
    columns: TopLists


class _QueryBlock(NamedTuple):
    lists: TopLists
    #: int64 (cell_count + 1,) and int32. Cell i is probed by queries[offsets[i]:offsets[i + 1]].
    offsets: np.ndarray
    queries: np.ndarray


class _ProbeTables(NamedTuple):
    """The int64 addresses and sizes of the blocks that `_probe_visits` works on."""

    #: By owner: a table from `describe_lists`, and (shard_count, 4): the addresses and then the
    #: lengths of `_QueryBlock.offsets` and `_QueryBlock.queries`.
    query_lists: np.ndarray
    query_arrays: np.ndarray
    #: (shard_count + 1,). Shard i has the cell blocks block_offsets[i]:block_offsets[i + 1].
    block_offsets: np.ndarray
    #: Likewise by cell block, for `_CellBlock.columns`, and for its `cells` and `offsets`.
    cell_lists: np.ndarray
    cell_arrays: np.ndarray


def compute_approximate_lists(
    engine: Engine,
    vectors: ShardedVectors,
    queries: QueryVectors | None,
    top: int,
    recall: float,
    keeps_vectors: bool = False,
) -> ProbePlan | None:
    """Like `compute_exact_lists`, but find only about the fraction `recall` of the neighbours.

    Returns None if the search was exact, because that is as fast.
    """
    vector_count = vectors.point_count
    cell_count = min(
        int(_CELL_COUNT_FACTOR * math.sqrt(vector_count)),
        vector_count // (_MIN_LISTS_PER_CELL * top),
    )
    has_few_queries = queries is not None and len(queries.rows) < _MIN_QUERY_COUNT
    if vector_count >= _MIN_VECTOR_COUNT and cell_count > 1 and recall < 1 and not has_few_queries:
        centres = train_cell_centres(engine, vectors, cell_count)
        plan = choose_probe_count(engine, vectors, queries, centres, top, recall)
        if plan.probe_count <= _MAX_PROBED_FRACTION * cell_count:
            engine.progress.log(
                f"probing {plan.probe_count} of {plan.cell_count:,} cells; "
                f"estimated recall {plan.estimated_recall:.3f}"
            )
            _build_index(engine, vectors, queries, centres, plan.probe_count, top, cell_count)
            if not keeps_vectors:
                engine.drop(vectors.name)
            _search_cells(engine, vectors, is_symmetric=queries is None)
            return plan
    compute_exact_lists(engine, vectors, queries, top, keeps_vectors)
    return None


def _build_index(
    engine: Engine,
    vectors: ShardedVectors,
    queries: QueryVectors | None,
    centres: np.ndarray,
    probe_count: int,
    top: int,
    target_cell_count: int,
) -> None:
    """Store a list of `_CellBlock` and a `_QueryBlock` on each shard."""
    shared_queries = engine.share(queries)
    assign = step(_assign_cells, vectors, shared_queries, engine.share(centres), probe_count)
    sizes = engine.aggregate("neighbours.cell_sizes", assign).collect()
    mean_size = vectors.point_count // target_cell_count
    is_split = sizes > _MAX_RELATIVE_CELL_SIZE * mean_size
    part_counts = np.where(is_split, sizes // (_RELATIVE_PART_SIZE * mean_size), 1)
    part_offsets = engine.share(compute_offsets(part_counts))
    engine.group_by_key(
        rows=step(_iterate_cell_rows, vectors, part_offsets),
        consume=step(_store_cell_block, 0 if queries else top),
    )
    engine.defer(step(_store_query_block, vectors, shared_queries, part_offsets, top))
    engine.drop("neighbours.cell_sizes")


def _search_cells(engine: Engine, vectors: ShardedVectors, is_symmetric: bool) -> None:
    engine.run(
        Rotation(step(_prepare_probes), _QUERY_BLOCK, is_batched=True), step(_store_query_lists)
    )
    if is_symmetric:
        engine.run(step(_send_cell_lists, vectors.starts), step(_merge_cell_lists))
    engine.drop(_CELL_BLOCKS)


@writes(_HOME_CELLS, _PROBES)
def _assign_cells(
    shard: Shard,
    vectors: ShardedVectors,
    queries: QueryVectors | None,
    centres: np.ndarray,
    probe_count: int,
) -> np.ndarray:
    """Store the cell of each vector and the probes of each query. Return the cells' sizes."""
    query_vectors, _ = select_shard_queries(shard, vectors, queries)
    probes = find_top_columns(query_vectors, centres, probe_count).neighbour_ids.astype(np.int32)
    home_cells = probes[:, 0].copy()
    if queries:
        unit_vectors, _ = select_shard_queries(shard, vectors, None)
        home_cells = find_top_columns(unit_vectors, centres, 1).neighbour_ids[:, 0]
    shard[_HOME_CELLS], shard[_PROBES] = home_cells, probes
    return np.bincount(home_cells, minlength=len(centres))


def _select_parts(cells: np.ndarray, rows: np.ndarray, part_offsets: np.ndarray) -> np.ndarray:
    """Return the int64 index of the part of each of `cells` that each of `rows` uses."""
    if part_offsets[-1] == len(part_offsets) - 1:
        return cells.astype(np.int64)
    return part_offsets[cells] + rows % np.diff(part_offsets)[cells]


@writes(_HOME_CELLS)
def _iterate_cell_rows(
    shard: Shard, vectors: ShardedVectors, part_offsets: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    unit_vectors, rows = select_shard_queries(shard, vectors, None)
    cells = _select_parts(shard.pop(_HOME_CELLS), rows, part_offsets)
    for start in range(0, len(rows), _ROWS_PER_BATCH):
        batch = slice(start, start + _ROWS_PER_BATCH)
        yield cells[batch], rows[batch], unit_vectors[batch]


@writes(_CELL_BLOCKS)
def _store_cell_block(shard: Shard, groups: KeyGroups, top: int) -> None:
    blocks: list[_CellBlock] = shard.pop(_CELL_BLOCKS) if groups.pass_index else []
    rows, unit_vectors = groups.columns
    columns = TopLists.from_vectors(unit_vectors, rows, top, TILE_WIDTH)
    shard[_CELL_BLOCKS] = [*blocks, _CellBlock(groups.keys, groups.offsets, columns)]


@writes(_PROBES, _QUERY_BLOCK)
def _store_query_block(
    shard: Shard,
    vectors: ShardedVectors,
    queries: QueryVectors | None,
    part_offsets: np.ndarray,
    top: int,
) -> None:
    query_vectors, rows = select_shard_queries(shard, vectors, queries)
    probes = _select_parts(shard.pop(_PROBES), rows[:, None], part_offsets)
    order, offsets = group_indices(probes.ravel(), int(part_offsets[-1]))
    lists = TopLists.from_vectors(query_vectors, rows, top, 1)
    shard[_QUERY_BLOCK] = _QueryBlock(lists, offsets, (order // probes.shape[1]).astype(np.int32))


@writes(_CELL_BLOCKS)
def _prepare_probes(shards: Sequence[Shard], blocks: dict[int, _QueryBlock]) -> VisitFunction:
    shard_count = shards[0].shard_count
    query_arrays, block_counts = np.zeros((shard_count, 4), np.int64), np.zeros(shard_count, int)
    for owner, block in blocks.items():
        query_arrays[owner] = _describe_arrays(block.offsets, block.queries)
    cell_blocks: list[_CellBlock] = []
    for shard in shards:
        cell_blocks += shard[_CELL_BLOCKS]
        block_counts[shard.index] = len(shard[_CELL_BLOCKS])
    cell_arrays = [_describe_arrays(block.cells, block.offsets) for block in cell_blocks]
    tables = _ProbeTables(
        describe_lists({owner: block.lists for owner, block in blocks.items()}, shard_count),
        query_arrays,
        compute_offsets(block_counts),
        describe_lists(dict(enumerate(block.columns for block in cell_blocks)), len(cell_blocks)),
        np.array(cell_arrays, np.int64).reshape(-1, 4),
    )
    return lambda visits: record_visit_work(shards, visits, _probe_visits(visits, tables))


def _describe_arrays(*arrays: np.ndarray) -> list[int]:
    return [*get_addresses(arrays), *map(len, arrays)]


@kernel
def _probe_visits(visits: np.ndarray, tables: _ProbeTables) -> np.ndarray:
    """Compare a block's queries with a shard's cells. Return each visit's number of products."""
    product_counts = np.zeros(len(visits), np.int64)
    for i in range(len(visits)):
        shard_index, owner = visits[i, 0], visits[i, 1]
        query_row = tables.query_arrays[owner]
        probe_offsets = carray(to_pointer(query_row[0]), query_row[2], np.int64)
        queries = carray(to_pointer(query_row[1]), query_row[3], np.int32)
        for block in range(
            tables.block_offsets[shard_index], tables.block_offsets[shard_index + 1]
        ):
            cell_row = tables.cell_arrays[block]
            cells = carray(to_pointer(cell_row[0]), cell_row[2], np.int64)
            offsets = carray(to_pointer(cell_row[1]), cell_row[3], np.int64)
            cell_ranges = np.empty((len(cells), 4), np.int64)
            for j in range(len(cells)):
                probe_start, probe_stop = probe_offsets[cells[j]], probe_offsets[cells[j] + 1]
                cell_ranges[j, 0], cell_ranges[j, 1] = probe_start, probe_stop
                cell_ranges[j, 2], cell_ranges[j, 3] = offsets[j], offsets[j + 1]
                product_counts[i] += (probe_stop - probe_start) * (offsets[j + 1] - offsets[j])
            rows, columns = (
                open_lists(tables.query_lists[owner]),
                open_lists(tables.cell_lists[block]),
            )
            compare_with_cells(rows, queries, columns, cell_ranges)
    return product_counts


@writes(_QUERY_BLOCK, NEIGHBOUR_LISTS)
def _store_query_lists(shard: Shard) -> None:
    lists: TopLists = shard.pop(_QUERY_BLOCK).lists
    shard[NEIGHBOUR_LISTS] = NearestRows(lists.neighbour_ids, lists.scores.clip(-1, 1))


def _send_cell_lists(shard: Shard, starts: np.ndarray) -> None:
    """Return the list of each vector from the shard of its cell to the shard of its row."""
    parts = [block.columns for block in shard[_CELL_BLOCKS]]
    rows = np.concatenate([part.ids for part in parts])
    neighbour_rows = np.concatenate([part.neighbour_ids for part in parts])
    cosines = np.concatenate([part.scores for part in parts]).clip(-1, 1)
    shard.send_to(np.searchsorted(starts, rows, "right") - 1, rows, neighbour_rows, cosines)


@writes(NEIGHBOUR_LISTS)
def _merge_cell_lists(shard: Shard) -> None:
    rows, neighbour_rows, cosines = shard.inbox().columns()
    order = np.argsort(rows)
    received = NearestRows(neighbour_rows[order], cosines[order])
    shard[NEIGHBOUR_LISTS] = merge_neighbour_lists([shard.pop(NEIGHBOUR_LISTS), received])
