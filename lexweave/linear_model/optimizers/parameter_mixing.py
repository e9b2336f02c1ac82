"""Online training by iterative parameter mixing (McDonald, Hall and Mann, 2010).

In a round, each shard trains its own copy of the weights on a slice of its examples. Unlike in the
paper, a weight's changes are averaged over only the shards that changed it, so rare features learn
as fast on many shards as on one. The result is an average of the rounds, weighted by round number.
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from lexweave.engine.aggregators import Aggregate
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.kernels.jit import kernel
from lexweave.linear_model.optimizers.base import (
    NO_REGULARIZATION,
    IterationResult,
    Regularization,
)
from lexweave.linear_model.parameter_server import (
    LOSS,
    LocalModel,
    ParameterServer,
    receive_pushed_values,
)

_WEIGHTS = "mixing.weights"
_AVERAGE_WEIGHTS = "mixing.average_weights"
_EPOCH_LOSS = "mixing.epoch_loss"
#: With this many batches for each round, a round takes whole batches, so each is read only once.
_MIN_UNSPLIT_BATCHES_PER_ROUND = 4


class MixingRound(NamedTuple):
    """What a learner needs to train on one batch in one round."""

    epoch: int
    rate: float
    #: The key of the random stream for the learner's kernel.
    stream_key: int
    #: Maps the batch's example count to the int64 indices to train on, in a random order.
    select_examples: Callable[[int], np.ndarray]


def train_online(
    server: ParameterServer,
    train: Callable[..., float],
    args: tuple[Any, ...],
    rate: float,
    regularization: Regularization = NO_REGULARIZATION,
    decay: float = 0,
    round_count: int = 8,
) -> Iterator[IterationResult]:
    """Yield the averaged weights and the summed loss after each epoch, without end.

    Parameters
    ----------
    train : `(local_model, rows, targets, mixing_round, *args)` updates `local_model.table` on one
        batch, and returns the loss
    rate, decay : the learning rate of an epoch is `rate / (1 + decay * epoch)`
    round_count : how often in an epoch the shards' weights are mixed
    """
    weights = server.create_weights(_WEIGHTS)
    average_weights = server.create_weights(_AVERAGE_WEIGHTS)
    for epoch in itertools.count():
        epoch_rate = rate / (1 + decay * epoch)
        l1, l2 = (epoch_rate * coefficient / round_count for coefficient in regularization)
        for round_index in range(round_count):
            averaging_rate = 2 / (epoch * round_count + round_index + 2)
            server.run_mixing_round(
                weights,
                _train_round,
                (epoch, round_index, round_count, epoch_rate, train, *args),
                step(_mix_changes, round_index, l1, l2, averaging_rate),
            )
        epoch_loss = sum(Aggregate(server.engine, _EPOCH_LOSS).apply_to_slices(float))
        yield IterationResult(average_weights, epoch_loss)


def _train_round(
    model: LocalModel,
    epoch: int,
    round_index: int,
    round_count: int,
    rate: float,
    train: Callable[..., float],
    *args: Any,
) -> float:
    """Train on this round's slices of the shard's batches, and return their loss."""
    shard = model.shard
    batch_count = model.count_batches()
    slices_per_batch = 1
    if 0 < batch_count < _MIN_UNSPLIT_BATCHES_PER_ROUND * round_count:
        slices_per_batch = -(-round_count // batch_count)
    slice_ids = shard.rng("slices", epoch).permutation(batch_count * slices_per_batch)
    loss = 0.0
    for slice_id in np.array_split(slice_ids, round_count)[round_index].tolist():
        batch_index, slice_index = divmod(slice_id, slices_per_batch)
        selection = slice(slice_index, None, slices_per_batch)
        select_examples = functools.partial(_select_examples, shard, epoch, batch_index, selection)
        stream_key = shard.create_stream_key("turn", epoch, slice_id)
        rows, targets = model.get_batch(batch_index)
        mixing_round = MixingRound(epoch, rate, stream_key, select_examples)
        loss += train(model, rows, targets, mixing_round, *args)
    return loss


def _select_examples(
    shard: Shard, epoch: int, batch_index: int, selection: slice, example_count: int
) -> np.ndarray:
    return shard.rng("order", epoch, batch_index).permutation(example_count)[selection].copy()


@writes(_WEIGHTS, _AVERAGE_WEIGHTS, _EPOCH_LOSS)
def _mix_changes(
    shard: Shard, round_index: int, l1: float, l2: float, averaging_rate: float
) -> None:
    shard[_EPOCH_LOSS] = shard[LOSS] + (shard[_EPOCH_LOSS] if round_index else 0)
    weights: np.ndarray = shard[_WEIGHTS]
    changes, weight_indices = receive_pushed_values(shard)
    _apply_changes(
        changes,
        weight_indices,
        np.float32(l1),
        np.float32(1 / (1 + 2 * l2)),
        np.float32(averaging_rate),
        np.zeros((2, len(weights)), np.float32),
        weights,
        shard[_AVERAGE_WEIGHTS],
    )


@kernel
def _apply_changes(
    changes: np.ndarray,
    weight_indices: np.ndarray,
    l1_threshold: np.float32,
    l2_factor: np.float32,
    averaging_rate: np.float32,
    buffer: np.ndarray,
    weights: np.ndarray,
    average_weights: np.ndarray,
) -> None:
    """Add the mean change to each weight, apply the proximal steps, and update the average.

    Parameters
    ----------
    changes : float32 (change_count,)
    weight_indices : uint32 (change_count,), the weight of each change
    buffer : float32 (2, weight_count), zeros
    weights, average_weights : float32 (weight_count,), updated
    """
    weighted_sums, magnitudes = buffer[0], buffer[1]
    # Weighting by magnitude keeps a shard that rarely saw a feature from diluting the mean.
    for i in range(len(changes)):
        weighted_sums[weight_indices[i]] += changes[i] * abs(changes[i])
        magnitudes[weight_indices[i]] += abs(changes[i])
    for i in range(len(weights)):
        mean_change = weighted_sums[i] / max(magnitudes[i], np.float32(1e-30))
        weight = (weights[i] + mean_change) * l2_factor
        weight -= min(max(weight, -l1_threshold), l1_threshold)
        weights[i] = weight
        average_weights[i] += averaging_rate * (weight - average_weights[i])
