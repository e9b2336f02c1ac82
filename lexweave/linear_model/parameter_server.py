"""A parameter server: the weights of a linear model, partitioned over the shards.

Each feature has an owner shard, chosen by its key. In each pass a shard pulls the weights of the
features in its own examples, and pushes their gradient back, along routes that `registration.py`
computes once.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from lexweave.engine.aggregators import Aggregate
from lexweave.engine.collectives.routes import (
    ClientRoute,
    OwnerRoute,
    receive_from_clients,
    receive_from_owners,
    reduce_from_clients,
    send_to_clients,
    send_to_owners,
)
from lexweave.engine.driver import Engine
from lexweave.engine.plan import Step, step, writes
from lexweave.engine.shard import Shard
from lexweave.kernels.arrays import freeze_arrays, make_read_only
from lexweave.linear_model.examples import BatchKind
from lexweave.linear_model.registration import (
    CLIENT_ROUTE,
    LAYOUT,
    OWNED_FEATURES,
    OWNER_ROUTE,
    ROW_BATCHES,
    TARGET_BATCHES,
    BatchLists,
    OwnedFeatures,
    load_batch,
    register_examples,
)
from lexweave.linear_model.scoring import (
    IndexedRows,
    WeightLayout,
    gather_values,
    get_dense_threshold,
)

#: A float32 count stops increasing at 2**24, so sums move to float64 after this many rows.
MAX_FLOAT32_ROWS = 1 << 22
#: The shard array with the loss of the shard's examples in the latest pass, a float.
LOSS = "server.loss"

#: `(scores, targets, *args)` returns the loss of one batch, and overwrites `scores`, float32
#: (row_count, width), with the gradient of that loss.
type Objective = Callable[..., float]


class LocalModel(NamedTuple):
    """A shard's examples, and a copy of the current weights of their features."""

    shard: Shard
    layout: WeightLayout
    #: The weight table, float32 (cell_count,).
    table: np.ndarray

    def count_batches(self, kind: BatchKind = BatchKind.TRAINING) -> int:
        return len(self._get_list(ROW_BATCHES, kind))

    def get_batch(
        self, batch_index: int, kind: BatchKind = BatchKind.TRAINING
    ) -> tuple[IndexedRows, Any]:
        """Return the rows and the targets of one batch, both read-only."""
        rows: IndexedRows = load_batch(self._get_list(ROW_BATCHES, kind)[batch_index])
        targets = self._get_list(TARGET_BATCHES, kind)[batch_index]
        self.shard.record_progress(work=len(rows.cells))
        return freeze_arrays((rows, targets))

    def iterate_batches(
        self, kind: BatchKind = BatchKind.TRAINING
    ) -> Iterator[tuple[IndexedRows, Any]]:
        """Yield the rows and the targets of each batch."""
        for batch_index in range(self.count_batches(kind)):
            yield self.get_batch(batch_index, kind)

    def compute_scores(self, rows: IndexedRows) -> np.ndarray:
        """Return float32 (row_count, width), with zeros in the padding."""
        return rows.compute_scores(self.layout, self.table)

    def _get_list(self, name: str, kind: BatchKind) -> list[Any]:
        # `shard[name]` would create a read-only view of every batch on each call.
        batch_lists: BatchLists = self.shard.values[name]
        return batch_lists[kind]


class ParameterServer:
    """The driver's handle. A weight vector is a float32 `Aggregate` with a slice on each owner."""

    def __init__(
        self, engine: Engine, examples: Step, label_count: int, states: str, min_count: float = 0
    ) -> None:
        """Store the examples on the shards, and register their features.

        Parameters
        ----------
        examples : `(shard, *args)` yields the shard's `ExampleBatch`es
        states : the labels for which a feature has weights. "seen": those that it was observed
            with; "all": every label; "frequent": every label, if it was observed with many
        min_count : a feature whose squared values sum to less has no weights
        """
        self.engine = engine
        self.label_count = label_count
        thresholds = {"seen": label_count, "frequent": get_dense_threshold(label_count), "all": 1}
        size = register_examples(engine, examples, label_count, thresholds[states], min_count)
        self.feature_count, self.weight_count, self.row_count = size

    def create_weights(self, name: str) -> Aggregate:
        """Create a weight vector of zeros in the shard array `name`."""
        self.engine.defer(step(_create_zero_weights, name, writes=[name]))
        return Aggregate(self.engine, name)

    def map_shards(
        self,
        weights: Aggregate,
        function: Callable[..., Any],
        *args: Any,
        writes: Sequence[str] = (),
    ) -> list[Any]:
        """Return `function(local_model, *args)` for each shard. It may set the arrays `writes`."""
        apply = step(_apply_to_local_model, function, *args, writes=writes)
        return self.engine.run(step(_send_weights, weights.name), apply)

    def include_deferred_batches(self) -> None:
        """Make the deferred batches training batches."""
        self.engine.defer(step(_move_deferred_batches))

    def update_targets(self, weights: Aggregate, function: Callable[..., Any], *args: Any) -> None:
        """Replace each training batch's targets by `function(scores, targets, *args)`."""
        self.engine.defer(
            step(_send_weights, weights.name), step(_replace_targets, function, *args)
        )

    def compute_gradient(
        self, gradient_name: str, weights: Aggregate, objective: Objective, *args: Any
    ) -> Aggregate:
        """Sum the gradient of `objective` over the training examples, into `gradient_name`.

        Each shard stores the loss of its examples as `LOSS`.
        """
        self.engine.defer(
            step(_send_weights, weights.name),
            step(_push_gradient, objective, *args),
            step(_sum_pushed_values, gradient_name, writes=[gradient_name]),
        )
        return Aggregate(self.engine, gradient_name)

    def run_mixing_round(
        self, weights: Aggregate, train: Callable[..., float], args: tuple[Any, ...], mix: Step
    ) -> None:
        """Train each shard's copy of `weights`, and push the changes to the owners.

        Parameters
        ----------
        train : `(local_model, *args)` updates `local_model.table`, and returns the loss
        mix : runs on the owners, and reads the changes with `receive_pushed_values`
        """
        self.engine.defer(step(_send_weights, weights.name), step(_push_changes, train, *args), mix)


def release_examples(engine: Engine) -> None:
    """End training. Only `OWNED_FEATURES` and the weight vectors stay on the shards."""
    engine.drop(ROW_BATCHES, TARGET_BATCHES, LAYOUT, CLIENT_ROUTE, OWNER_ROUTE)


def receive_pushed_values(shard: Shard) -> tuple[np.ndarray, np.ndarray]:
    """Return the pushed float32 values, in shard order, and the weight index of each."""
    route: OwnerRoute = shard[OWNER_ROUTE]
    return make_read_only(receive_from_clients(shard)), route.indices


def _create_zero_weights(shard: Shard, name: str) -> None:
    owned: OwnedFeatures = shard[OWNED_FEATURES]
    shard[name] = np.zeros(len(owned.labels), np.float32)


def _send_weights(shard: Shard, name: str) -> None:
    route: OwnerRoute = shard[OWNER_ROUTE]
    send_to_clients(shard, route, shard[name])


def _receive_weights(shard: Shard) -> np.ndarray:
    route: ClientRoute = shard[CLIENT_ROUTE]
    return receive_from_owners(shard, route)


def _create_local_model(shard: Shard, weights: np.ndarray) -> LocalModel:
    layout: WeightLayout = shard[LAYOUT]
    return LocalModel(shard, layout, layout.fill_table(weights))


def _push_values(shard: Shard, values: np.ndarray) -> None:
    route: ClientRoute = shard[CLIENT_ROUTE]
    send_to_owners(shard, route, values)


def _apply_to_local_model(shard: Shard, function: Callable[..., Any], *args: Any) -> Any:
    return function(_create_local_model(shard, _receive_weights(shard)), *args)


@writes(ROW_BATCHES, TARGET_BATCHES)
def _move_deferred_batches(shard: Shard) -> None:
    for name in (ROW_BATCHES, TARGET_BATCHES):
        training, held_out, deferred = shard.pop(name)
        shard[name] = BatchLists([*training, *deferred], held_out, [])


@writes(TARGET_BATCHES)
def _replace_targets(shard: Shard, function: Callable[..., Any], *args: Any) -> None:
    model = _create_local_model(shard, _receive_weights(shard))
    new_targets = [
        function(model.compute_scores(rows), targets, *args)
        for rows, targets in model.iterate_batches()
    ]
    target_batches: BatchLists = shard[TARGET_BATCHES]
    shard[TARGET_BATCHES] = target_batches._replace(training=new_targets)


@writes(LOSS)
def _push_gradient(shard: Shard, objective: Objective, *args: Any) -> None:
    model = _create_local_model(shard, _receive_weights(shard))
    gradient = model.layout.create_table()
    flushed_gradient = None
    pending_row_count = 0
    loss = 0.0
    for rows, targets in model.iterate_batches():
        if pending_row_count >= MAX_FLOAT32_ROWS:
            if flushed_gradient is None:
                flushed_gradient = np.zeros(len(gradient), np.float64)
            flushed_gradient += gradient
            gradient[:] = 0
            pending_row_count = 0
        scores = model.compute_scores(rows)
        loss += objective(scores, targets, *args)
        rows.add_gradient(gradient, model.layout, scores)
        pending_row_count += len(scores)
    if flushed_gradient is not None:
        gradient += flushed_gradient
    shard[LOSS] = loss
    _push_values(shard, gather_values(gradient, model.layout.cells))


@writes(LOSS)
def _push_changes(shard: Shard, train: Callable[..., float], *args: Any) -> None:
    old_weights = _receive_weights(shard)
    model = _create_local_model(shard, old_weights)
    shard[LOSS] = train(model, *args)
    _push_values(shard, gather_values(model.table, model.layout.cells) - old_weights)


def _sum_pushed_values(shard: Shard, name: str) -> None:
    route: OwnerRoute = shard[OWNER_ROUTE]
    shard[name] = reduce_from_clients(shard, route)
