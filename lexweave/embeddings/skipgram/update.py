"""The skip-gram update with negative sampling (Mikolov et al., 2013, section 2.2), as SIMD code.

A batch of four pairs shares a tile of five negatives. The batch's dot products are computed
together, so that their latencies overlap, and its updates are applied in one pass over the rows.
"""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
from numba import carray
from numba.core import types
from numba.extending import intrinsic

from lexweave.kernels.addresses import to_pointer
from lexweave.kernels.jit import helper, kernel
from lexweave.kernels.random import generate_bits, sample_alias
from lexweave.kernels.simd import LANES, VectorEmitter, has_wide_registers, prefetch

#: A larger `--negative` takes several tiles for each batch.
NEGATIVES_PER_TILE = 5
_PAIRS_PER_BATCH = 4
#: The floats in a SIMD register, and the pairs whose accumulators all fit in registers at once.
_VECTOR_WIDTH, _PAIRS_IN_REGISTERS = (16, 4) if has_wide_registers() else (8, 2)
#: The pairs that share one sample of negatives. At 16, analogy accuracy drops.
_PAIRS_PER_SAMPLE = 8
#: Lane `k * _PAIRS_PER_BATCH + p` is pair p with its context word (k = 0) or with negative k.
_LANE_COUNT = 32
_PREFETCH_DISTANCE = 2 * _PAIRS_PER_BATCH
#: The loss is estimated from one batch in this many, or from this many batches of a small round.
_MAX_LOSS_INTERVAL, _MIN_LOSS_SAMPLES = 512, 16
#: The [5/4] Pade approximant of tanh reaches 1 here, and is within 0.0014 of tanh everywhere.
_TANH_LIMIT = 3.6467
#: Stream keys that differ by a multiple of 2**44 give independent random numbers.
SUBSTREAM_SHIFT = 44
#: The elements of a shard's loss accumulator.
LOSS_SUM, LOSS_SAMPLE_SIZE, _BATCHES_SINCE_SAMPLE = range(3)
LOSS_LENGTH = 3


class UpdateTables(NamedTuple):
    """The arguments of `train_visits` that are the same in every round."""

    #: uint32 (replica_count, 2): for each shard, the alias table of the noise distribution over
    #: its rows.
    noise_tables: np.ndarray
    #: These four are fields of a `VocabularyPartition`.
    row_starts: np.ndarray
    noise_weights: np.ndarray
    row_bits: int
    shard_bits: int
    #: From `build_lane_masks`.
    lane_masks: np.ndarray
    #: An empty array of the pairs' dtype.
    no_pairs: np.ndarray
    dim: int
    #: `dim` with padding.
    row_length: int


class ShardTable(NamedTuple):
    """The state of the shards of a worker. Each array is int64 (worker_shard_count,)."""

    first_shard: int
    #: The addresses of the input vectors, of the fields of a `GroupedPairs`, and of a float64
    #: (LOSS_LENGTH,) accumulator.
    input_addresses: np.ndarray
    offset_addresses: np.ndarray
    pair_addresses: np.ndarray
    loss_addresses: np.ndarray
    #: They key the random numbers of the negatives.
    stream_keys: np.ndarray


class _Workspace(NamedTuple):
    """Allocated once for many visits. `_update_batch` describes the arrays."""

    lane_rates: np.ndarray
    scratch: np.ndarray
    batch_rows: np.ndarray
    #: A double buffer: one half holds the negatives in use, and the other those being prefetched.
    negative_rows: np.ndarray


def build_lane_masks(negative_count: int) -> np.ndarray:
    """Return float32 (tile_count, _PAIRS_PER_BATCH, _LANE_COUNT), which is 1 for a lane in use.

    The second index is the size of the batch minus 1.
    """
    tile_count = -(-negative_count // NEGATIVES_PER_TILE)
    masks = np.zeros((tile_count, _PAIRS_PER_BATCH, _LANE_COUNT), np.float32)
    lane_targets, lane_pairs = np.divmod(np.arange(_LANE_COUNT), _PAIRS_PER_BATCH)
    is_pair_in_batch = lane_pairs <= np.arange(_PAIRS_PER_BATCH)[:, None]
    for tile in range(tile_count):
        tile_size = min(NEGATIVES_PER_TILE, negative_count - tile * NEGATIVES_PER_TILE)
        # The context word is trained once, with the first tile.
        is_target_used = np.where(lane_targets == 0, tile == 0, lane_targets <= tile_size)
        masks[tile] = is_target_used & is_pair_in_batch
    return masks


def _emit_tanh(emitter: VectorEmitter, x: Any) -> Any:
    """tanh(x) ~ x (945 + 105 x^2 + x^4) / (945 + 420 x^2 + 15 x^4)"""
    constant = emitter.create_constant
    x = emitter.clamp(x, _TANH_LIMIT)
    square = emitter.multiply(x, x)
    numerator = emitter.fma(emitter.builder.fadd(square, constant(105)), square, constant(945))
    denominator = emitter.fma(
        emitter.fma(square, constant(15), constant(420)), square, constant(945)
    )
    return emitter.builder.fdiv(emitter.multiply(x, numerator), denominator)


def _emit_dot_products(
    emitter: VectorEmitter, dim: Any, words: list[Any], contexts: list[Any], negatives: list[Any]
) -> list[Any]:
    """Return one accumulator for each lane in use. The lists hold pointers to rows."""
    dots = emitter.create_accumulators((NEGATIVES_PER_TILE + 1) * _PAIRS_PER_BATCH)
    for pair_indices in itertools.batched(range(_PAIRS_PER_BATCH), _PAIRS_IN_REGISTERS):
        with emitter.emit_loop(dim, _VECTOR_WIDTH) as (offset, _):
            word_values = {p: emitter.load(words[p], offset) for p in pair_indices}
            for p in pair_indices:
                emitter.accumulate(dots[p], word_values[p], emitter.load(contexts[p], offset))
            for k, negative in enumerate(negatives, 1):
                values = emitter.load(negative, offset)
                for p in pair_indices:
                    emitter.accumulate(dots[k * _PAIRS_PER_BATCH + p], word_values[p], values)
    return dots


def _emit_step_sizes(
    emitter: VectorEmitter, dots: list[Any], labels: Any, rates: Any, scores: Any, step_sizes: Any
) -> None:
    """Store each lane's score, and its step size `rate * (label - sigmoid(score))`."""
    for lane in range(0, len(dots), _VECTOR_WIDTH):
        score = emitter.sum_lanes(
            [emitter.builder.load(dot) for dot in dots[lane : lane + _VECTOR_WIDTH]]
        )
        emitter.store(score, scores, lane)
        # label - sigmoid(s) = (label - 1/2) - tanh(s / 2) / 2
        tanh = _emit_tanh(emitter, emitter.multiply(score, emitter.create_constant(0.5)))
        error = emitter.fma(tanh, emitter.create_constant(-0.5), emitter.load(labels, lane))
        emitter.store(emitter.multiply(error, emitter.load(rates, lane)), step_sizes, lane)


def _emit_row_updates(
    emitter: VectorEmitter,
    dim: Any,
    words: list[Any],
    contexts: list[Any],
    negatives: list[Any],
    step_sizes: Any,
) -> None:
    """For each lane, add `step_size * output` to the input row and the converse."""
    with emitter.emit_loop(dim, _VECTOR_WIDTH) as (offset, _):
        word_values = [emitter.load(word, offset) for word in words]
        word_changes = [emitter.create_constant(-0.0)] * _PAIRS_PER_BATCH
        for k, output_rows in enumerate([contexts, *([negative] for negative in negatives)]):
            for i, output_row in enumerate(output_rows):
                old_values = new_values = emitter.load(output_row, offset)
                # A negative belongs to every pair of the batch, and a context word to one.
                for p in range(_PAIRS_PER_BATCH) if k else [i]:
                    step_size = emitter.broadcast(
                        emitter.load_scalar(step_sizes, k * _PAIRS_PER_BATCH + p)
                    )
                    word_changes[p] = emitter.fma(step_size, old_values, word_changes[p])
                    new_values = emitter.fma(step_size, word_values[p], new_values)
                emitter.store(new_values, output_row, offset)
        for word, change in zip(words, word_changes, strict=True):
            # Loaded again, since a word may be in the batch twice.
            emitter.store(emitter.builder.fadd(emitter.load(word, offset), change), word, offset)


@intrinsic
def _update_batch(
    _typing: Any,
    inputs: Any,
    outputs: Any,
    dim: Any,
    batch_rows: Any,
    negative_rows: Any,
    first_negative: Any,
    lane_rates: Any,
    first_rate: Any,
    scratch: Any,
) -> Any:
    """Take one gradient step for one batch and one tile of negatives.

    Parameters
    ----------
    batch_rows : int64 (2 * _PAIRS_PER_BATCH,), the input rows and then the output rows
    negative_rows : int64; the tile starts at `first_negative`
    lane_rates : float32; the learning rates of the lanes start at `first_rate`
    scratch : float32 (3, _LANE_COUNT). Row 0 holds each lane's label minus 1/2. Row 1 receives the
        dot products, and row 2 the step sizes
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        emitter = VectorEmitter(context, builder, _VECTOR_WIDTH)
        input_data, (_, row_length) = emitter.unpack_array(signature.args[0], args[0])
        output_data, row_data, negative_data, rate_data, scratch_data = (
            emitter.unpack_array(signature.args[i], args[i])[0] for i in (1, 3, 4, 6, 8)
        )
        tile_data = emitter.get_pointer(negative_data, args[5])
        rates = emitter.get_pointer(rate_data, args[7])
        labels, scores, step_sizes = (
            emitter.get_pointer(scratch_data, i * _LANE_COUNT) for i in range(3)
        )

        def locate_rows(data: Any, index_data: Any, indices: range) -> list[Any]:
            return [
                emitter.get_row_pointer(data, emitter.load_scalar(index_data, i), row_length)
                for i in indices
            ]

        words = locate_rows(input_data, row_data, range(_PAIRS_PER_BATCH))
        contexts = locate_rows(output_data, row_data, range(_PAIRS_PER_BATCH, 2 * _PAIRS_PER_BATCH))
        negatives = locate_rows(output_data, tile_data, range(NEGATIVES_PER_TILE))
        dots = _emit_dot_products(emitter, args[2], words, contexts, negatives)
        _emit_step_sizes(emitter, dots, labels, rates, scores, step_sizes)
        _emit_row_updates(emitter, args[2], words, contexts, negatives, step_sizes)

    int64 = types.int64
    signature = types.void(
        inputs, outputs, int64, batch_rows, negative_rows, int64, lane_rates, int64, scratch
    )
    return signature, emit


@helper
def _prefetch_row(rows: np.ndarray, row: int) -> None:
    for offset in range(0, rows.shape[1], LANES):
        prefetch(rows, row * rows.shape[1] + offset)


@helper
def _compute_softplus(x: float) -> float:
    return max(x, 0.0) + math.log1p(math.exp(-abs(x)))


@kernel
def train_visits(
    visits: np.ndarray,
    shards: ShardTable,
    block_addresses: np.ndarray,
    tables: UpdateTables,
    learning_rate: float,
) -> None:
    """For each visit, run SGD on the pairs of a shard whose context words are in one block.

    Parameters
    ----------
    visits : int64 (visit_count, 2), a shard's index and the owner of the block
    block_addresses : int64 (shard_count,), the address of each visited block of output vectors.
        Input and output vectors are float32 (row_count, row_length), from `pad_rows`
    """
    row_starts, row_length = tables.row_starts, tables.row_length
    tile_count = len(tables.lane_masks)
    lane_masks = tables.lane_masks.reshape(tables.lane_masks.size)
    workspace = _Workspace(
        np.empty(len(lane_masks), np.float32),
        np.zeros((3, _LANE_COUNT), np.float32),
        np.empty(2 * _PAIRS_PER_BATCH, np.int64),
        np.empty(2 * tile_count * NEGATIVES_PER_TILE, np.int64),
    )
    group_count = 2 << tables.shard_bits
    for i in range(len(visits)):
        shard_index, owner = visits[i, 0], visits[i, 1]
        local_index = shard_index - shards.first_shard
        offsets = carray(
            to_pointer(shards.offset_addresses[local_index]), group_count + 1, np.int64
        )
        for is_negative in range(2):
            group = is_negative << tables.shard_bits | owner
            pair_count = offsets[group + 1] - offsets[group]
            if not pair_count:
                continue
            # A negative pair has no sampled negatives: their weight is 0, and one tile suffices.
            noise_weight = 0.0 if is_negative else tables.noise_weights[owner]
            _set_lanes(workspace, lane_masks, 1.0 - is_negative, learning_rate, noise_weight)
            input_shape = row_starts[shard_index + 1] - row_starts[shard_index], row_length
            output_shape = row_starts[owner + 1] - row_starts[owner], row_length
            first_pair = (
                shards.pair_addresses[local_index] + offsets[group] * tables.no_pairs.itemsize
            )
            batch_count = offsets[group_count // 2] // _PAIRS_PER_BATCH
            _train_pairs(
                carray(to_pointer(shards.input_addresses[local_index]), input_shape, np.float32),
                carray(to_pointer(block_addresses[owner]), output_shape, np.float32),
                carray(to_pointer(first_pair), pair_count, tables.no_pairs.dtype),
                tables.noise_tables[row_starts[owner] : row_starts[owner + 1]],
                tables,
                1 if is_negative else tile_count,
                shards.stream_keys[local_index] + (owner << SUBSTREAM_SHIFT),
                workspace,
                0 if is_negative else min(batch_count // _MIN_LOSS_SAMPLES + 1, _MAX_LOSS_INTERVAL),
                carray(to_pointer(shards.loss_addresses[local_index]), LOSS_LENGTH, np.float64),
            )


@helper
def _set_lanes(
    workspace: _Workspace,
    lane_masks: np.ndarray,
    label: float,
    learning_rate: float,
    noise_weight: float,
) -> None:
    """Store each lane's label and learning rate. `noise_weight` scales those of the negatives."""
    context_rate = np.float32(learning_rate)
    negative_rate = np.float32(learning_rate * noise_weight)
    for lane in range(len(lane_masks)):
        is_context = lane & (_LANE_COUNT - 1) < _PAIRS_PER_BATCH
        workspace.lane_rates[lane] = lane_masks[lane] * (
            context_rate if is_context else negative_rate
        )
    for lane in range(_LANE_COUNT):
        workspace.scratch[0, lane] = (label if lane < _PAIRS_PER_BATCH else 0.0) - 0.5


@helper
def _train_pairs(
    inputs: np.ndarray,
    outputs: np.ndarray,
    pairs: np.ndarray,
    noise_table: np.ndarray,
    tables: UpdateTables,
    tile_count: int,
    stream_key: int,
    workspace: _Workspace,
    loss_interval: int,
    loss: np.ndarray,
) -> None:
    """Update `inputs` and `outputs` in place.

    Parameters
    ----------
    pairs : uint32 or uint64 (pair_count,), `output_row << row_bits | input_row`; higher bits are
        ignored
    noise_table : the alias table of the noise distribution over the rows of `outputs`
    loss_interval : one batch in this many adds to the accumulator `loss`; with 0, none does
    """
    lane_rates, scratch, batch_rows, negative_rows = workspace
    pair_count, row_bits = len(pairs), tables.row_bits
    row_mask = (1 << row_bits) - 1
    sample_size = tile_count * NEGATIVES_PER_TILE
    buffer_start = 0
    batches_since_sample = int(loss[_BATCHES_SINCE_SAMPLE])
    # The iterations with a negative `start` only fill the buffer and prefetch.
    for start in range(-_PAIRS_PER_SAMPLE, pair_count, _PAIRS_PER_BATCH):
        if start % _PAIRS_PER_SAMPLE == 0:
            for k in range(sample_size if start + _PAIRS_PER_SAMPLE < pair_count else 0):
                bits = generate_bits(stream_key, (start + _PAIRS_PER_SAMPLE) * sample_size + k)
                negative_rows[buffer_start + k] = sample_alias(noise_table, bits)
                _prefetch_row(outputs, negative_rows[buffer_start + k])
            buffer_start = sample_size - buffer_start
        prefetch_start = max(start + _PREFETCH_DISTANCE, 0)
        prefetch_stop = min(start + _PREFETCH_DISTANCE + _PAIRS_PER_BATCH, pair_count)
        for i in range(prefetch_start, prefetch_stop):
            _prefetch_row(inputs, np.int64(pairs[i]) & row_mask)
            _prefetch_row(outputs, (np.int64(pairs[i]) >> row_bits) & row_mask)
        if start < 0:
            continue
        # A short batch repeats its last pair, in lanes whose rate is 0.
        last_index = min(_PAIRS_PER_BATCH, pair_count - start) - 1
        for p in range(_PAIRS_PER_BATCH):
            pair = np.int64(pairs[np.uint64(start + min(p, last_index))])
            input_row = pair & row_mask
            output_row = (pair >> row_bits) & row_mask
            batch_rows[p] = input_row
            batch_rows[_PAIRS_PER_BATCH + p] = output_row
        batches_since_sample += loss_interval > 0
        is_sampled = 0 < loss_interval <= batches_since_sample
        for tile in range(tile_count):
            first_rate = (tile * _PAIRS_PER_BATCH + last_index) * _LANE_COUNT
            _update_batch(
                inputs,
                outputs,
                tables.dim,
                batch_rows,
                negative_rows,
                buffer_start + tile * NEGATIVES_PER_TILE,
                lane_rates,
                first_rate,
                scratch,
            )
            if is_sampled:
                for lane in range(_LANE_COUNT):
                    score = -scratch[1, lane] if lane < _PAIRS_PER_BATCH else scratch[1, lane]
                    # The first lane's rate is the learning rate.
                    lane_weight = lane_rates[first_rate + lane] / lane_rates[0]
                    loss[LOSS_SUM] += lane_weight * _compute_softplus(score)
        if is_sampled:
            loss[LOSS_SAMPLE_SIZE] += last_index + 1
            batches_since_sample = 0
    loss[_BATCHES_SINCE_SAMPLE] = batches_since_sample
