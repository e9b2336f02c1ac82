"""Find nearest centres in float32, skipping the distances that bounds rule out.

The bounds are those of Ding et al. (2015), "Yinyang K-Means", section 2: each point has an upper
bound on the distance to its centre, and a lower bound on the distance to each group of centres.
A block is `LANES` consecutive centres in one SIMD vector, and a group is one or more blocks.
Distances are sums of squared differences, which keep their precision far from the origin.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.core import types
from numba.extending import intrinsic

from lexweave.kernels.arrays import make_read_only
from lexweave.kernels.jit import helper, kernel
from lexweave.kernels.simd import (
    LANES,
    VectorEmitter,
    allocate_aligned,
    has_wide_registers,
    prefetch,
)

#: The points that are measured against one block at once, each with its own accumulator register.
_POINTS_PER_TILE = 8 if has_wide_registers() else 4
#: The points that stay in the CPU cache while every block is compared with them.
_POINTS_PER_CHUNK = 256
_MAX_GROUPS = 64
#: Covers the rounding of float32 bounds, so that they never hide a nearer centre.
_BOUND_SLACK = np.float32(1 + 2e-6)


class DistanceBounds(NamedTuple):
    #: int32 (point_count,): each point's centre.
    labels: np.ndarray
    #: float32 (point_count,): at least the distance to that centre.
    upper: np.ndarray
    #: float32 (point_count, group_count): at most the distance to any other centre of each group.
    lower: np.ndarray


class Reassignment(NamedTuple):
    #: int32 (moved_count,): the points that changed cluster, and their previous clusters.
    moved_rows: np.ndarray
    previous_labels: np.ndarray
    #: The number of comparisons of a point with a block.
    comparison_count: int


def create_trivial_bounds(point_count: int, k: int) -> DistanceBounds:
    """Return bounds that rule out no centre."""
    group_count = -(-k // (LANES * _count_blocks_per_group(k)))
    return DistanceBounds(
        labels=np.zeros(point_count, np.int32),
        upper=np.full(point_count, np.inf, np.float32),
        lower=np.zeros((point_count, group_count), np.float32),
    )


def reassign_points(
    points: np.ndarray, centres: np.ndarray, drifts: np.ndarray, bounds: DistanceBounds
) -> Reassignment:
    """Update `bounds` in place after the centres moved. Ties go to the lower centre index.

    Parameters
    ----------
    points : float32 (point_count, dim)
    centres : float32 (k, dim)
    drifts : float64 (k,), the distance that each centre moved since `bounds` were valid
    """
    drifts = (drifts * _BOUND_SLACK).astype(np.float32)
    blocks_per_group = _count_blocks_per_group(len(centres))
    group_starts = np.arange(0, len(drifts), LANES * blocks_per_group)
    group_drifts = np.maximum.reduceat(drifts, group_starts)
    moved_rows, previous_labels = np.empty((2, len(points)), np.int32)
    moved_count, comparison_count = _reassign_kernel(
        make_read_only(points),
        _arrange_in_blocks(centres),
        blocks_per_group,
        drifts,
        group_drifts,
        bounds.labels,
        bounds.upper,
        bounds.lower,
        moved_rows,
        previous_labels,
    )
    return Reassignment(moved_rows[:moved_count], previous_labels[:moved_count], comparison_count)


def find_nearest_labels(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return int32 (point_count,): the nearest of `centres` (k, dim) to each of `points`."""
    bounds = create_trivial_bounds(len(points), len(centres))
    reassign_points(points, centres, np.zeros(len(centres)), bounds)
    return bounds.labels


def compute_distance_matrix(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return squared distances, float32 (point_count, k), to k <= `LANES` centres."""
    squares = np.empty((len(points) + _POINTS_PER_TILE, LANES), np.float32)
    _measure_block_kernel(make_read_only(points), _arrange_in_blocks(centres), squares)
    return squares[: len(points), : len(centres)]


def _count_blocks_per_group(k: int) -> int:
    return -(-k // (LANES * _MAX_GROUPS))


def _arrange_in_blocks(centres: np.ndarray) -> np.ndarray:
    """Return `centres` as float32 (block_count, dim, LANES), padded with centres at infinity."""
    k, dim = centres.shape
    block_count = -(-k // LANES)
    padded_centres = np.full((block_count * LANES, dim), np.inf, np.float32)
    padded_centres[:k] = centres
    blocks = allocate_aligned((block_count, dim, LANES), np.float32)
    blocks[...] = padded_centres.reshape(-1, LANES, dim).transpose(0, 2, 1)
    return blocks


@intrinsic
def _measure_tile(
    _typing: Any, points: Any, rows: Any, blocks: Any, block: Any, squares: Any, first_row: Any
) -> Any:
    """Write the squared distances from `points[rows]` to `blocks[block]`.

    `rows` is int64 (_POINTS_PER_TILE,). The results go to as many rows of `squares`, which is
    float32 (row_count, LANES), from `first_row` on.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        emitter = VectorEmitter(context, builder)
        point_data, (_, dim) = emitter.unpack_array(signature.args[0], args[0])
        row_data, _ = emitter.unpack_array(signature.args[1], args[1])
        block_data, _ = emitter.unpack_array(signature.args[2], args[2])
        square_data, _ = emitter.unpack_array(signature.args[4], args[4])
        block_index, first_output_row = args[3], args[5]
        width = dim.type(LANES)
        centres = emitter.get_row_pointer(block_data, block_index, builder.mul(dim, width))
        tile = [
            emitter.get_row_pointer(point_data, emitter.load_scalar(row_data, p), dim)
            for p in range(_POINTS_PER_TILE)
        ]
        sums = emitter.create_accumulators(_POINTS_PER_TILE)
        with emitter.emit_loop(dim, 1) as (d, _):
            column = emitter.load(centres, builder.mul(d, width))
            for point, total in zip(tile, sums, strict=True):
                difference = builder.fsub(column, emitter.broadcast(emitter.load_scalar(point, d)))
                emitter.accumulate(total, difference, difference)
        output = emitter.get_row_pointer(square_data, first_output_row, width)
        for p, total in enumerate(sums):
            emitter.store(builder.load(total), output, p * LANES)

    return types.void(points, rows, blocks, types.int64, squares, types.int64), emit


@intrinsic
def _find_two_smallest(_typing: Any, squares: Any, row: Any) -> Any:
    """Return the minimum of `squares[row]`, its first lane, and the minimum of the other lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        emitter = VectorEmitter(context, builder)
        data, _ = emitter.unpack_array(signature.args[0], args[0])
        values = emitter.load(data, builder.mul(args[1], args[1].type(LANES)))
        lane_indices = emitter.type(list(map(float, range(LANES))))
        infinity = emitter.create_constant(float("inf"))
        smallest = emitter.broadcast_minimum(values)
        is_smallest = builder.fcmp_ordered("==", values, smallest)
        lane = emitter.broadcast_minimum(builder.select(is_smallest, lane_indices, infinity))
        is_that_lane = builder.fcmp_ordered("==", lane_indices, lane)
        second = emitter.broadcast_minimum(builder.select(is_that_lane, infinity, values))
        scalars = [
            builder.extract_element(vector, args[1].type(0)) for vector in (smallest, lane, second)
        ]
        return context.make_tuple(builder, signature.return_type, scalars)

    return types.UniTuple(types.float32, 3)(squares, types.int64), emit


@helper
def _prefetch_point(points: np.ndarray, row: int) -> None:
    for offset in range(0, points.shape[1] + LANES - 1, LANES):
        prefetch(points, row * points.shape[1] + offset)


@kernel
def _reassign_kernel(
    points: np.ndarray,
    blocks: np.ndarray,
    blocks_per_group: int,
    drifts: np.ndarray,
    group_drifts: np.ndarray,
    labels: np.ndarray,
    upper: np.ndarray,
    lower: np.ndarray,
    moved_rows: np.ndarray,
    previous_labels: np.ndarray,
) -> tuple[int, int]:
    """Return the number of points that moved, and of comparisons of a point with a block.

    Parameters
    ----------
    points : float32 (point_count, dim)
    blocks : float32 (block_count, dim, LANES)
    drifts, group_drifts : float32 (k,) and (group_count,); a group's drift is its centres' maximum
    labels, upper, lower : the fields of `DistanceBounds`, which are updated
    moved_rows, previous_labels : int32 (point_count,), which receive those of `Reassignment`
    """
    group_count, infinity = lower.shape[1], np.float32(np.inf)
    # A point is active if its bounds cannot prove that it keeps its centre.
    active_rows = np.empty(_POINTS_PER_CHUNK, np.int64)
    best_labels = np.empty(_POINTS_PER_CHUNK, np.int64)
    best_squares = np.empty(_POINTS_PER_CHUNK, np.float32)
    # For each group, the indices into `active_rows` that must be compared with it.
    queues = np.empty((group_count, _POINTS_PER_CHUNK), np.int32)
    queue_lengths = np.empty(group_count, np.int64)
    tile_rows = np.empty(_POINTS_PER_TILE, np.int64)
    squares = np.empty((_POINTS_PER_TILE, LANES), np.float32)
    moved_count = comparison_count = next_row = 0
    while next_row < len(points):
        # Global filter: loosen the bounds by the drifts, until a chunk of points is active.
        active_count = 0
        while next_row < len(points) and active_count < _POINTS_PER_CHUNK:
            bound = (upper[next_row] + drifts[labels[next_row]]) * _BOUND_SLACK
            upper[next_row] = bound
            row_lower = lower[next_row]
            near_group_count = 0
            for g in range(group_count):
                row_lower[g] -= group_drifts[g]
                near_group_count += row_lower[g] <= bound
            if near_group_count:
                _prefetch_point(points, next_row)
                active_rows[active_count] = next_row
                best_squares[active_count] = infinity
                best_labels[active_count] = -1
                active_count += 1
            next_row += 1
        # Group filter. The group of a point's current centre comes first, since it tightens the
        # upper bound that the other groups are tested against.
        for is_current_group in (True, False):
            for g in range(group_count):
                queue_lengths[g] = 0
            for i in range(active_count):
                current_group = labels[active_rows[i]] // (LANES * blocks_per_group)
                if is_current_group:
                    queues[current_group, queue_lengths[current_group]] = i
                    queue_lengths[current_group] += 1
                    continue
                bound = np.sqrt(best_squares[i]) * _BOUND_SLACK
                row_lower = lower[active_rows[i]]
                for g in range(group_count):
                    queues[g, queue_lengths[g]] = i
                    queue_lengths[g] += (row_lower[g] <= bound) & (g != current_group)
            # Compare each queue with its group, which recomputes those lower bounds exactly.
            for g in range(group_count):
                for q in range(queue_lengths[g]):
                    lower[active_rows[queues[g, q]], g] = infinity
                stop_block = min((g + 1) * blocks_per_group, len(blocks))
                for block in range(g * blocks_per_group, stop_block):
                    comparison_count += queue_lengths[g]
                    for start in range(0, queue_lengths[g], _POINTS_PER_TILE):
                        tile_size = min(_POINTS_PER_TILE, queue_lengths[g] - start)
                        for p in range(_POINTS_PER_TILE):
                            tile_rows[p] = active_rows[queues[g, start + min(p, tile_size - 1)]]
                        _measure_tile(points, tile_rows, blocks, block, squares, 0)
                        for p in range(tile_size):
                            i = queues[g, start + p]
                            row_lower = lower[tile_rows[p]]
                            square, lane, second_square = _find_two_smallest(squares, p)
                            label = block * LANES + np.int64(lane)
                            if square < best_squares[i] or (
                                square == best_squares[i] and label < best_labels[i]
                            ):
                                # The displaced centre now counts towards its group's bound.
                                if best_labels[i] >= 0:
                                    old_group = best_labels[i] // (LANES * blocks_per_group)
                                    old_distance = np.sqrt(best_squares[i])
                                    row_lower[old_group] = min(row_lower[old_group], old_distance)
                                best_squares[i] = square
                                best_labels[i] = label
                                square = second_square
                            row_lower[g] = min(row_lower[g], np.sqrt(square))
        for i in range(active_count):
            row = active_rows[i]
            upper[row] = np.sqrt(best_squares[i])
            if best_labels[i] != labels[row] and best_labels[i] >= 0:
                moved_rows[moved_count] = row
                previous_labels[moved_count] = labels[row]
                labels[row] = best_labels[i]
                moved_count += 1
    return moved_count, comparison_count


@kernel
def _measure_block_kernel(points: np.ndarray, blocks: np.ndarray, squares: np.ndarray) -> None:
    """Write the squared distances from all points to the first block.

    Parameters
    ----------
    points : float32 (point_count, dim)
    blocks : float32 (1, dim, LANES)
    squares : float32 (point_count + _POINTS_PER_TILE, LANES)
    """
    tile_rows = np.empty(_POINTS_PER_TILE, np.int64)
    for start in range(0, len(points), _POINTS_PER_TILE):
        for p in range(_POINTS_PER_TILE):
            tile_rows[p] = min(start + p, len(points) - 1)
        _measure_tile(points, tile_rows, blocks, 0, squares, start)
