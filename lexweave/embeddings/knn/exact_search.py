"""Exact nearest neighbours by cosine: each shard's block of queries rotates through all shards."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.cluster.sharded_vectors import KEYS, ShardedVectors
from lexweave.embeddings.knn.queries import NearestRows
from lexweave.embeddings.knn.top_cosines import (
    TILE_HEIGHT,
    TILE_WIDTH,
    TopLists,
    compare_blocks,
    describe_lists,
    open_lists,
)
from lexweave.engine.aggregators import compute_slice_offsets
from lexweave.engine.driver import Engine
from lexweave.engine.plan import Rotation, step, writes
from lexweave.engine.rotation import VisitFunction, record_visit_work
from lexweave.engine.shard import Shard
from lexweave.graphlib.id_ranks import replace_ranks_by_keys
from lexweave.kernels.jit import kernel
from lexweave.kernels.norms import normalize_rows

#: The shard array with the `NearestRows` of the shard's queries. An unused entry has the row -1.
NEIGHBOUR_LISTS = "neighbours.lists"
_ROW_LISTS, _COLUMN_LISTS = "neighbours.row_lists", "neighbours.column_lists"
_QUERY_KEYS, _SCORES = "neighbours.query_keys", "neighbours.scores"
_NEIGHBOURS = "neighbours.neighbours"


class QueryVectors(NamedTuple):
    keys: pa.Array
    #: float32 (query_count, dim).
    vectors: np.ndarray
    #: int64 (query_count,): the row that each query is among the searched vectors, or -1.
    rows: np.ndarray


class NeighbourPairs(NamedTuple):
    """One shard's result, ordered by query and then by descending score."""

    keys: pa.Array
    neighbours: pa.Array
    scores: np.ndarray


def search_neighbours(
    engine: Engine,
    vectors: ShardedVectors,
    queries: QueryVectors | None,
    top: int,
    min_score: float,
) -> None:
    """Find the `top` neighbours of each query, or with None, of each of `vectors`.

    A step then reads its shard's result with `get_neighbour_pairs`. `vectors` is consumed.
    """
    compute_exact_lists(engine, vectors, queries, top)
    convert_lists_to_pairs(engine, vectors, queries, min_score)


def compute_exact_lists(
    engine: Engine,
    vectors: ShardedVectors,
    queries: QueryVectors | None,
    top: int,
    keeps_vectors: bool = False,
) -> None:
    """Store `NEIGHBOUR_LISTS`. Unless `keeps_vectors`, the array of `vectors` is deleted."""
    is_symmetric = queries is None
    engine.defer(step(_create_lists, vectors, engine.share(queries), top))
    if not keeps_vectors:
        engine.drop(vectors.name)
    engine.run(
        Rotation(step(_prepare_comparisons, is_symmetric), _ROW_LISTS, is_batched=True),
        step(_merge_lists, is_symmetric),
    )


def collect_neighbour_rows(engine: Engine, max_count: int) -> np.ndarray:
    """Move the rows of `NEIGHBOUR_LISTS` to the driver: int64 (query_count, at most max_count).

    Of a longer list, evenly spaced entries are returned.
    """
    return np.concatenate(engine.run(step(_pop_neighbour_rows, max_count)))


def convert_lists_to_pairs(
    engine: Engine, vectors: ShardedVectors, queries: QueryVectors | None, min_score: float
) -> None:
    """Replace `NEIGHBOUR_LISTS` by the pairs of keys that `get_neighbour_pairs` returns."""
    engine.defer(step(_flatten_lists, engine.share(queries and queries.keys), min_score))
    replace_ranks_by_keys(engine, _NEIGHBOURS, vectors.starts, KEYS)


def get_neighbour_pairs(shard: Shard) -> NeighbourPairs:
    return NeighbourPairs(shard[_QUERY_KEYS], shard[_NEIGHBOURS], shard[_SCORES])


def select_shard_queries(
    shard: Shard, vectors: ShardedVectors, queries: QueryVectors | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the unit vectors of the shard's queries, and their rows among `vectors`."""
    if queries is None:
        rows = np.arange(*vectors.starts[shard.index : shard.index + 2])
        return normalize_rows(shard[vectors.name]), rows
    shard_queries = _get_query_slice(shard, len(queries.rows))
    return normalize_rows(queries.vectors[shard_queries]), queries.rows[shard_queries]


def merge_neighbour_lists(lists: Sequence[NearestRows]) -> NearestRows:
    """Merge lists of one shape, (query_count, top). A row that is in several is kept once."""
    rows, cosines = map(np.hstack, zip(*lists, strict=True))
    order = np.lexsort((rows, -cosines))
    rows, cosines = np.take_along_axis(rows, order, 1), np.take_along_axis(cosines, order, 1)
    is_repeated = (np.diff(rows, prepend=-1) == 0) & (rows >= 0)
    order = np.argsort(is_repeated, kind="stable")[:, : lists[0].rows.shape[1]]
    return NearestRows(
        np.take_along_axis(rows, order, 1), np.take_along_axis(cosines, order, 1).clip(-1, 1)
    )


def _get_query_slice(shard: Shard, query_count: int) -> slice:
    offsets = compute_slice_offsets(query_count, shard.shard_count)
    return slice(offsets[shard.index], offsets[shard.index + 1])


@writes(_ROW_LISTS, _COLUMN_LISTS)
def _create_lists(
    shard: Shard, vectors: ShardedVectors, queries: QueryVectors | None, top: int
) -> None:
    unit_vectors, rows = select_shard_queries(shard, vectors, None)
    column_top = 0 if queries else top
    shard[_COLUMN_LISTS] = TopLists.from_vectors(unit_vectors, rows, column_top, TILE_WIDTH)
    if queries:
        unit_vectors, rows = select_shard_queries(shard, vectors, queries)
    shard[_ROW_LISTS] = TopLists.from_vectors(unit_vectors, rows, top, TILE_HEIGHT)


@writes(_COLUMN_LISTS)
def _prepare_comparisons(
    shards: Sequence[Shard], blocks: dict[int, TopLists], is_symmetric: bool
) -> VisitFunction:
    shard_count = shards[0].shard_count
    rows = describe_lists(blocks, shard_count)
    columns = describe_lists({shard.index: shard[_COLUMN_LISTS] for shard in shards}, shard_count)
    return lambda visits: record_visit_work(
        shards, visits, _compare_visits(visits, rows, columns, is_symmetric)
    )


@kernel
def _compare_visits(
    visits: np.ndarray, row_table: np.ndarray, column_table: np.ndarray, is_symmetric: bool
) -> np.ndarray:
    """Return the int64 number of products (visit_count,). The tables are from `describe_lists`.

    Two shards are compared twice. If symmetric, each comparison does half the work of both.
    """
    product_counts = np.empty(len(visits), np.int64)
    for i in range(len(visits)):
        shard_index, owner = visits[i, 0], visits[i, 1]
        rows, columns = open_lists(row_table[owner]), open_lists(column_table[shard_index])
        if owner == shard_index:
            # Each product occurs twice in this visit, so only the rows' lists are updated.
            thresholds = np.full(len(columns.thresholds), np.inf, np.float32)
            columns = TopLists(
                columns.tiles, columns.ids, columns.scores, columns.neighbour_ids, thresholds
            )
        row_stop = len(rows.ids) // 2 if is_symmetric and owner < shard_index else len(rows.ids)
        column_start = len(columns.ids) // 2 if is_symmetric and owner > shard_index else 0
        compare_blocks(rows, columns, np.int64(0), row_stop, column_start, len(columns.ids))
        product_counts[i] = row_stop * (len(columns.ids) - column_start)
    return product_counts


@writes(_ROW_LISTS, _COLUMN_LISTS, NEIGHBOUR_LISTS)
def _merge_lists(shard: Shard, is_symmetric: bool) -> None:
    row_lists: TopLists = shard.pop(_ROW_LISTS)
    column_lists: TopLists = shard.pop(_COLUMN_LISTS)
    parts = [row_lists, column_lists] if is_symmetric else [row_lists]
    shard[NEIGHBOUR_LISTS] = merge_neighbour_lists(
        [NearestRows(part.neighbour_ids, part.scores) for part in parts]
    )


@writes(NEIGHBOUR_LISTS, _QUERY_KEYS, _SCORES, _NEIGHBOURS)
def _flatten_lists(shard: Shard, query_keys: pa.Array | None, min_score: float) -> None:
    lists: NearestRows = shard.pop(NEIGHBOUR_LISTS)
    if query_keys is None:
        keys = shard[KEYS]
    else:
        keys = query_keys[_get_query_slice(shard, len(query_keys))]
    is_kept = (lists.rows >= 0) & (lists.cosines >= min_score)
    shard[_QUERY_KEYS] = keys.take(np.nonzero(is_kept)[0])
    shard[_SCORES] = lists.cosines[is_kept]
    shard[_NEIGHBOURS] = lists.rows[is_kept]


@writes(NEIGHBOUR_LISTS)
def _pop_neighbour_rows(shard: Shard, max_count: int) -> np.ndarray:
    lists: NearestRows = shard.pop(NEIGHBOUR_LISTS)
    top = lists.rows.shape[1]
    count = min(top, max_count)
    return lists.rows[:, (2 * np.arange(count) + 1) * top // (2 * count)]
