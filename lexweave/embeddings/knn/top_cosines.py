"""Keep each vector's highest dot products with other vectors, without storing all the products.

A tile of products stays in registers. It is examined only if one of its products reaches the
threshold of a top-k list.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import carray
from numba.core import types
from numba.extending import intrinsic

from lexweave.kernels.addresses import get_addresses, to_pointer
from lexweave.kernels.jit import helper, kernel
from lexweave.kernels.simd import (
    LANES,
    VectorEmitter,
    allocate_aligned,
    has_wide_registers,
    prefetch,
)

#: A tile's rows, and the SIMD vectors in each of them. Together they fill the register file.
TILE_HEIGHT, _VECTORS_PER_TILE_ROW = (12, 2) if has_wide_registers() else (6, 1)
TILE_WIDTH = _VECTORS_PER_TILE_ROW * LANES
#: This many floats of the column vectors stay in the cache while all row vectors pass over them.
_BAND_FLOAT_COUNT = 1 << 16


class TopLists(NamedTuple):
    """Unit vectors in tiles, each with its nearest neighbours so far. The lower id wins a tie."""

    #: float32 (tile_count, dim, tile_size), padded with zeros.
    tiles: np.ndarray
    #: int64 (vector_count,): each vector's row among all vectors, or -1 for an outside query.
    ids: np.ndarray
    #: float32 (vector_count, top), in descending order.
    scores: np.ndarray
    #: int64 (vector_count, top), with -1 in unused entries.
    neighbour_ids: np.ndarray
    #: float32 (tile_count * tile_size,): the least score that enters a list; infinite in padding.
    thresholds: np.ndarray

    @classmethod
    def from_vectors(
        cls, vectors: np.ndarray, ids: np.ndarray, top: int, tile_size: int
    ) -> "TopLists":
        """Create empty lists for the unit `vectors`, float32 (vector_count, dim).

        `tile_size` is `TILE_HEIGHT` for the rows of `compare_blocks`, `TILE_WIDTH` for its columns.
        """
        vector_count, dim = vectors.shape
        padded_vectors = np.pad(vectors, ((0, -vector_count % tile_size), (0, 0)))
        tile_count = len(padded_vectors) // tile_size
        tiles = allocate_aligned((tile_count, dim, tile_size), np.float32)
        tiles[:] = padded_vectors.reshape(tile_count, tile_size, dim).transpose(0, 2, 1)
        thresholds = np.full(len(padded_vectors), np.inf, np.float32)
        if top:
            thresholds[:vector_count] = -np.inf
        scores = np.full((vector_count, top), -np.inf, np.float32)
        neighbour_ids = np.full((vector_count, top), -1)
        return cls(tiles, ids.astype(np.int64), scores, neighbour_ids, thresholds)


def describe_lists(lists_by_index: Mapping[int, TopLists], row_count: int) -> np.ndarray:
    """Return an int64 table (row_count, 10), in whose row i `open_lists` finds lists i.

    The arrays of the lists must be writable, and must outlive the table.
    """
    table = np.zeros((row_count, len(TopLists._fields) + 5), np.int64)
    for index, lists in lists_by_index.items():
        table[index] = *get_addresses(lists), *lists.tiles.shape, *lists.scores.shape
    return table


@kernel
def open_lists(row: np.ndarray) -> TopLists:
    """Return the lists that a row of `describe_lists` describes."""
    tile_count, dim, tile_size, vector_count, top = row[5], row[6], row[7], row[8], row[9]
    return TopLists(
        carray(to_pointer(row[0]), (tile_count, dim, tile_size), np.float32),
        carray(to_pointer(row[1]), vector_count, np.int64),
        carray(to_pointer(row[2]), (vector_count, top), np.float32),
        carray(to_pointer(row[3]), (vector_count, top), np.int64),
        carray(to_pointer(row[4]), tile_count * tile_size, np.float32),
    )


def find_top_columns(vectors: np.ndarray, columns: np.ndarray, top: int) -> TopLists:
    """Return the lists of the `top` highest products of each of `vectors` with `columns`.

    Both are float32 (count, dim). The ids in the lists are indices into `columns`.
    """
    row_lists = TopLists.from_vectors(vectors, np.full(len(vectors), -1), top, TILE_HEIGHT)
    column_lists = TopLists.from_vectors(columns, np.arange(len(columns)), 0, TILE_WIDTH)
    compare_blocks(row_lists, column_lists, 0, len(vectors), 0, len(columns))
    return row_lists


@intrinsic
def _multiply_tiles(
    _typing_context: Any,
    row_tiles: Any,
    row_tile_index: Any,
    column_tiles: Any,
    column_tile_index: Any,
    row_thresholds: Any,
    column_thresholds: Any,
    products: Any,
) -> Any:
    """Fill `products`, float32 (TILE_HEIGHT, TILE_WIDTH). Return whether one meets a threshold."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        emitter = VectorEmitter(context, builder)
        arrays = [
            emitter.unpack_array(signature.args[index], args[index]) for index in (0, 2, 4, 5, 6)
        ]
        row_data, column_data, row_limits, column_limits, output = (data for data, _ in arrays)
        dim = arrays[0][1][1]
        row_index, column_index = args[1], args[3]
        height, width = row_index.type(TILE_HEIGHT), row_index.type(TILE_WIDTH)
        row_tile = emitter.get_row_pointer(row_data, row_index, builder.mul(dim, height))
        column_tile = emitter.get_row_pointer(column_data, column_index, builder.mul(dim, width))

        sums = [emitter.create_accumulators(_VECTORS_PER_TILE_ROW) for _ in range(TILE_HEIGHT)]
        with emitter.emit_loop(dim, 1) as (dimension, _):
            column_values = emitter.get_row_pointer(column_tile, dimension, width)
            column_vectors = [
                emitter.load(column_values, offset) for offset in range(0, TILE_WIDTH, LANES)
            ]
            row_values = emitter.get_row_pointer(row_tile, dimension, height)
            for row in range(TILE_HEIGHT):
                factor = emitter.broadcast(emitter.load_scalar(row_values, row))
                for accumulator, column_vector in zip(sums[row], column_vectors, strict=True):
                    emitter.accumulate(accumulator, factor, column_vector)

        row_limits = emitter.get_row_pointer(row_limits, row_index, height)
        column_limits = emitter.get_row_pointer(column_limits, column_index, width)
        is_reached = ir.VectorType(ir.IntType(1), LANES)([0] * LANES)
        for row, vector in np.ndindex(TILE_HEIGHT, _VECTORS_PER_TILE_ROW):
            product = builder.load(sums[row][vector])
            emitter.store(product, output, row * TILE_WIDTH + vector * LANES)
            row_limit = emitter.broadcast(emitter.load_scalar(row_limits, row))
            for limit in (row_limit, emitter.load(column_limits, vector * LANES)):
                is_reached = builder.or_(is_reached, builder.fcmp_ordered(">=", product, limit))
        mask_type = ir.IntType(LANES)
        return builder.icmp_unsigned("!=", builder.bitcast(is_reached, mask_type), mask_type(0))

    argument_types = (row_tiles, types.int64, column_tiles, types.int64)
    return types.boolean(*argument_types, row_thresholds, column_thresholds, products), emit


@helper
def _insert_neighbour(lists: TopLists, index: int, score: Any, neighbour_id: int) -> None:
    """Insert into the sorted list of vector `index`, unless the neighbour is that vector."""
    scores = lists.scores[index]
    neighbour_ids = lists.neighbour_ids[index]
    position = len(scores) if neighbour_id != lists.ids[index] else 0
    while position and (
        score > scores[position - 1]
        or (score == scores[position - 1] and neighbour_id < neighbour_ids[position - 1])
    ):
        position -= 1
        if position + 1 < len(scores):
            scores[position + 1] = scores[position]
            neighbour_ids[position + 1] = neighbour_ids[position]
        scores[position] = score
        neighbour_ids[position] = neighbour_id
    lists.thresholds[index] = scores[-1]


@helper
def _insert_products(
    rows: TopLists,
    columns: TopLists,
    row: int,
    products: Any,
    tile_start: int,
    start: int,
    stop: int,
) -> None:
    """Insert one row of a tile, float32 (TILE_WIDTH,), whose first column is `tile_start`.

    Only the columns in [start, stop) are inserted.
    """
    # This count is vectorized, and most rows of a tile have no product that reaches a threshold.
    reached_count = 0
    for offset in range(TILE_WIDTH):
        column_threshold = columns.thresholds[np.uint64(tile_start + offset)]
        reached_count += products[offset] >= min(rows.thresholds[row], column_threshold)
    if reached_count:
        for column in range(max(tile_start, start), min(tile_start + TILE_WIDTH, stop)):
            score = products[column - tile_start]
            if score >= rows.thresholds[row]:
                _insert_neighbour(rows, row, score, columns.ids[column])
            if score >= columns.thresholds[column]:
                _insert_neighbour(columns, column, score, rows.ids[row])


@kernel
def compare_blocks(
    rows: TopLists,
    columns: TopLists,
    row_start: int,
    row_stop: int,
    column_start: int,
    column_stop: int,
) -> None:
    """Compare rows [row_start, row_stop) with columns [column_start, column_stop), in bands.

    Each is inserted into the other's list, unless that has an infinite threshold.
    """
    products = np.empty((TILE_HEIGHT, TILE_WIDTH), np.float32)
    tiles_per_band = max(1, _BAND_FLOAT_COUNT // (rows.tiles.shape[1] * TILE_WIDTH))
    column_tile_stop = -(-column_stop // TILE_WIDTH)
    for band_start in range(column_start // TILE_WIDTH, column_tile_stop, tiles_per_band):
        for i in range(row_start // TILE_HEIGHT, -(-row_stop // TILE_HEIGHT)):
            first_row = i * TILE_HEIGHT
            for j in range(band_start, min(band_start + tiles_per_band, column_tile_stop)):
                if not _multiply_tiles(
                    rows.tiles, i, columns.tiles, j, rows.thresholds, columns.thresholds, products
                ):
                    continue
                for row in range(max(first_row, row_start), min(first_row + TILE_HEIGHT, row_stop)):
                    row_products = products[row - first_row]
                    _insert_products(
                        rows, columns, row, row_products, j * TILE_WIDTH, column_start, column_stop
                    )


@kernel
def compare_with_cells(
    rows: TopLists, row_indices: np.ndarray, columns: TopLists, cell_ranges: np.ndarray
) -> None:
    """Compare some rows with each cell, which is a range of columns, and update the lists of both.

    Parameters
    ----------
    rows : has a `tile_size` of 1; the rows of each cell are gathered into tiles
    row_indices : int32 (probe_count,), each in [0, row_count)
    cell_ranges : int64 (cell_count, 4): the start and stop of each cell in `row_indices`, and then
        in `columns`
    """
    dim = rows.tiles.shape[1]
    products = np.empty((TILE_HEIGHT, TILE_WIDTH), np.float32)
    tile = np.zeros((1, dim, TILE_HEIGHT), np.float32)
    thresholds = np.empty(TILE_HEIGHT, np.float32)
    for cell in range(len(cell_ranges)):
        probe_stop = cell_ranges[cell, 1]
        column_start, column_stop = cell_ranges[cell, 2], cell_ranges[cell, 3]
        for first_probe in range(cell_ranges[cell, 0], probe_stop, TILE_HEIGHT):
            height = min(TILE_HEIGHT, probe_stop - first_probe)
            for i in range(height):
                next_row = np.int64(row_indices[min(first_probe + TILE_HEIGHT + i, probe_stop - 1)])
                for d in range(0, dim, LANES):
                    prefetch(rows.tiles, next_row * dim + d)
                row = np.uint32(row_indices[first_probe + i])
                thresholds[i] = rows.thresholds[row]
                for d in range(dim):
                    tile[0, d, i] = rows.tiles[row, d, 0]
            for j in range(column_start // TILE_WIDTH, -(-column_stop // TILE_WIDTH)):
                if not _multiply_tiles(
                    tile, 0, columns.tiles, j, thresholds, columns.thresholds, products
                ):
                    continue
                for i in range(height):
                    index = np.int64(row_indices[first_probe + i])
                    _insert_products(
                        rows, columns, index, products[i], j * TILE_WIDTH, column_start, column_stop
                    )
                    thresholds[i] = rows.thresholds[index]
