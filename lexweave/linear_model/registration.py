"""Set up the parameter server: assign each feature to an owner, and index each shard's examples.

1. `group_by_key` sends each shard's distinct features, with the labels that they were observed
   with, to their owners. An owner decides for which labels a feature has weights.
2. `lookup_by_key` tells each shard those labels, and where the owner stores the weights.
3. Each shard lays out a local weight table, resolves its examples to cells of that table, and
   opens the routes along which it will pull weights and push updates.

A label mask is a uint8 array of `ceil(label_count / 8)` bytes, with bit i set for label i.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.engine import codec, storage
from lexweave.engine.collectives.grouping import KeyGroups
from lexweave.engine.collectives.lookup import LookupResult
from lexweave.engine.collectives.routes import (
    ClientRoute,
    OwnerRoute,
    receive_from_clients,
    send_to_owners,
)
from lexweave.engine.driver import Engine
from lexweave.engine.messages import group_indices
from lexweave.engine.plan import Step, step, writes
from lexweave.engine.resources import check_memory, release_memory
from lexweave.engine.shard import Shard
from lexweave.errors import InputError
from lexweave.kernels.arrays import (
    TEXT,
    compute_offsets,
    expand_ranges,
    expand_row_indices,
    freeze_arrays,
    make_read_only,
    map_arrays,
)
from lexweave.kernels.jit import kernel
from lexweave.kernels.key_table import KeyTable
from lexweave.linear_model.examples import BatchKind, ExampleBatch
from lexweave.linear_model.scoring import IndexedRows, WeightLayout, count_table_cells

#: The shard arrays that training uses.
OWNED_FEATURES = "server.owned_features"
ROW_BATCHES = "server.row_batches"
TARGET_BATCHES = "server.target_batches"
LAYOUT = "server.layout"
CLIENT_ROUTE = "server.client_route"
OWNER_ROUTE = "server.owner_route"
#: The shard arrays that exist only during registration.
_LOCAL_KEYS = "server.local_keys"
_OWNED_PARTS = "server.owned_parts"
_OWNER_INDEX = "server.owner_index"
_LOCATIONS = "server.locations"

#: L-BFGS holds about 24 float32 values for each weight.
_BYTES_PER_WEIGHT = 24 * 4
_MAX_SHARDS_PER_WORKER = 64
#: `WeightLayout.spans` is int32.
_MAX_CELLS_PER_SHARD = 2**31 - 1


class OwnedFeatures(NamedTuple):
    """The features whose weights one shard stores."""

    #: int64 (feature_count,), in ascending order.
    keys: np.ndarray
    #: Large strings (feature_count,). They stay on disk, since only the result needs them.
    names: storage.Spill
    #: float32 (feature_count,). The sum of a feature's squared values: its count, if it is binary.
    frequencies: np.ndarray
    #: int64 (feature_count + 1,). Feature i has the weights offsets[i]:offsets[i + 1].
    offsets: np.ndarray
    #: uint16 (weight_count,). The label of each weight.
    labels: np.ndarray


class BatchLists(NamedTuple):
    """One item for each of a shard's batches. A `BatchKind` indexes the lists."""

    training: list[Any]
    held_out: list[Any]
    deferred: list[Any]


class ModelSize(NamedTuple):
    feature_count: int
    weight_count: int
    #: The rows of all examples, including those that are held out.
    row_count: int


class _LocalRows(NamedTuple):
    """The arrays of a `FeatureMatrix`, with `ids` as indices into the shard's distinct keys."""

    offsets: np.ndarray
    ids: np.ndarray
    values: np.ndarray


class _OwnedPart(NamedTuple):
    """The features that an owner accepted in one pass of `group_by_key`."""

    keys: np.ndarray
    names: storage.Spill
    frequencies: np.ndarray
    label_masks: np.ndarray


class _OwnerIndex(NamedTuple):
    #: Maps a key to its index in `OwnedFeatures`.
    key_table: KeyTable
    #: (feature_count + 1, mask_bytes). The last mask is empty, and stands for a dropped feature.
    label_masks: np.ndarray


class _WeightLocations(NamedTuple):
    """Where the weights of some features are stored. Each array has one row for each feature."""

    owners: np.ndarray
    #: The index of the feature's first weight on its owner.
    first_weights: np.ndarray
    label_masks: np.ndarray


def register_examples(
    engine: Engine, examples: Step, label_count: int, all_labels_threshold: int, min_count: float
) -> ModelSize:
    """Store `examples` and the features that they use on the shards.

    Parameters
    ----------
    examples : `(shard, *args)` yields the shard's `ExampleBatch`es
    all_labels_threshold : a feature observed with this many labels gets a weight for every label
    min_count : a feature whose frequency is lower gets no weights
    """
    directory = engine.spill_directory
    capacity_bytes = engine.memory_bytes // min(engine.shard_count, _MAX_SHARDS_PER_WORKER)
    with engine.suspend_checkpoints():
        engine.group_by_key(
            examples.wrap_in(_collect_features, label_count, capacity_bytes, directory),
            step(_accept_features, label_count, all_labels_threshold, min_count, directory),
        )
        engine.defer(step(_allocate_weights, label_count, engine.runtime.is_local, directory))
        engine.lookup_by_key(
            step(_pop_local_keys),
            step(_locate_weights),
            step(_store_locations),
            # A key, an owner, a weight index and a label mask.
            reply_bytes=8 + 2 + 4 + _count_mask_bytes(label_count),
            deduplicate=False,
        )
        sizes = engine.run(
            step(_create_local_layout, label_count, directory), step(_create_owner_route)
        )
    return ModelSize(*map(sum, zip(*sizes, strict=True)))


def load_batch(stored: Any) -> Any:
    """Return an item of `ROW_BATCHES`, reading it from disk if it was spilled."""
    return storage.load_spill(stored) if isinstance(stored, storage.Spill) else stored


class _FeatureCounter:
    """The distinct features of one shard's examples, with their frequencies and label masks."""

    def __init__(self, label_count: int) -> None:
        self._key_table = KeyTable.create_empty()
        self._names = [pa.array([], TEXT)]
        self._frequencies = np.zeros(0, np.float32)
        self._label_masks = np.zeros((0, _count_mask_bytes(label_count)), np.uint8)

    def add_batch(self, batch: ExampleBatch) -> _LocalRows:
        features = batch.features
        used_ids = features.find_used_ids()
        last_old_index = np.int32(self._key_table.size - 1)
        self._key_table, indices = self._key_table.add(features.keys[used_ids])
        # New indices ascend, so a feature is new where its index exceeds all earlier ones.
        running_maxima = np.maximum.accumulate(np.append(last_old_index, indices))
        self._names.append(features.get_names(used_ids[indices > running_maxima[:-1]]))
        self._grow_arrays()
        index_by_id = np.empty(len(features.keys), np.int32)
        index_by_id[used_ids] = indices
        rows = _LocalRows(features.offsets, index_by_id[features.ids], features.values)
        if batch.kind != BatchKind.HELD_OUT:
            observed = [column.astype(np.int64) for column in batch.observed]
            inputs = freeze_arrays((*rows, batch.row_frequencies, *observed))
            _count_observations(*inputs, self._frequencies, self._label_masks)
        return rows

    def _grow_arrays(self) -> None:
        capacity = len(self._frequencies)
        if self._key_table.size > capacity:
            growth = max(self._key_table.size - capacity, capacity // 2)
            self._frequencies = np.pad(self._frequencies, (0, growth))
            self._label_masks = np.pad(self._label_masks, ((0, growth), (0, 0)))

    def to_columns(self) -> tuple[np.ndarray, pa.Array, np.ndarray, np.ndarray]:
        """Return the keys, names, frequencies and label masks, by local feature index."""
        feature_count = self._key_table.size
        return (
            self._key_table.keys(),
            pa.concat_arrays(self._names),
            self._frequencies[:feature_count],
            self._label_masks[:feature_count],
        )


@writes(ROW_BATCHES, TARGET_BATCHES, _LOCAL_KEYS)
def _collect_features(
    shard: Shard,
    label_count: int,
    capacity_bytes: int,
    spill_directory: str,
    generate_examples: Callable[..., Iterable[ExampleBatch]],
    *args: Any,
) -> Iterator[tuple[Any, ...]]:
    """Store the shard's examples, on disk beyond `capacity_bytes`. Yield its distinct features."""
    counter = _FeatureCounter(label_count)
    row_batches, target_batches = BatchLists([], [], []), BatchLists([], [], [])
    for batch in generate_examples(shard, *args):
        rows = counter.add_batch(batch)
        capacity_bytes -= codec.count_bytes(rows)
        stored = rows if capacity_bytes > 0 else storage.save_spill(spill_directory, rows)
        row_batches[batch.kind].append(stored)
        target_batches[batch.kind].append(batch.targets)
        shard.record_progress()
    keys, *columns = counter.to_columns()
    del counter
    shard[ROW_BATCHES] = row_batches
    shard[TARGET_BATCHES] = target_batches
    shard[_LOCAL_KEYS] = keys
    release_memory()
    yield keys, *columns


@writes(_OWNED_PARTS)
def _accept_features(
    shard: Shard,
    groups: KeyGroups,
    label_count: int,
    all_labels_threshold: int,
    min_count: float,
    spill_directory: str,
) -> None:
    """Merge what the shards observed of each feature, and keep the features that get weights."""
    names, partial_frequencies, partial_masks = groups.columns
    feature_count = len(groups.keys)
    features = expand_row_indices(groups.offsets)
    frequencies = np.bincount(features, partial_frequencies, feature_count).astype(np.float32)
    label_masks = np.zeros((feature_count, partial_masks.shape[1]), np.uint8)
    _merge_label_masks(*freeze_arrays((features, partial_masks)), label_masks)
    label_masks[frequencies < min_count] = 0
    weight_counts = _count_labels(label_masks)
    full_mask = np.packbits(np.ones(label_count, bool), bitorder="little")
    label_masks[weight_counts >= all_labels_threshold] = full_mask
    kept = np.flatnonzero(weight_counts)
    spilled_names = storage.save_spill(spill_directory, names.take(groups.offsets[kept]))
    part = _OwnedPart(groups.keys[kept], spilled_names, frequencies[kept], label_masks[kept])
    _append_item(shard, _OWNED_PARTS, part)


@writes(_OWNED_PARTS, OWNED_FEATURES, _OWNER_INDEX)
def _allocate_weights(
    shard: Shard, label_count: int, shards_share_memory: bool, spill_directory: str
) -> None:
    """Assign consecutive weight indices to the features that this shard owns."""
    keys, names, frequencies, label_masks = _merge_parts(shard.pop(_OWNED_PARTS), spill_directory)
    offsets = compute_offsets(_count_labels(label_masks))
    weight_count = int(offsets[-1])
    check_memory(
        weight_count * _BYTES_PER_WEIGHT * (shard.shard_count if shards_share_memory else 1),
        f"about {weight_count * shard.shard_count:,} weights for {label_count} labels",
        "Raise --min-count, or pass --states seen.",
    )
    labels = _list_labels(label_masks)
    shard[OWNED_FEATURES] = OwnedFeatures(keys, names, frequencies, offsets, labels)
    key_table, _ = KeyTable.create_empty().add(keys)
    shard[_OWNER_INDEX] = _OwnerIndex(key_table, np.pad(label_masks, ((0, 1), (0, 0))))
    release_memory()


def _merge_parts(parts: list[_OwnedPart], spill_directory: str) -> _OwnedPart:
    """Sort by key, so that sums over the weights do not depend on the number of passes."""
    if len(parts) == 1:
        return parts[0]
    keys = np.concatenate([part.keys for part in parts])
    order = np.argsort(keys)
    names = pa.concat_arrays([storage.load_spill(part.names) for part in parts])
    return _OwnedPart(
        keys[order],
        storage.save_spill(spill_directory, names.take(order)),
        np.concatenate([part.frequencies for part in parts])[order],
        np.concatenate([part.label_masks for part in parts])[order],
    )


@writes(_LOCAL_KEYS)
def _pop_local_keys(shard: Shard) -> tuple[np.ndarray]:
    return (shard.pop(_LOCAL_KEYS),)


def _locate_weights(shard: Shard, keys: np.ndarray) -> _WeightLocations:
    owned: OwnedFeatures = shard[OWNED_FEATURES]
    index: _OwnerIndex = shard[_OWNER_INDEX]
    features = index.key_table.find(keys)
    return _WeightLocations(
        np.full(len(keys), shard.index, np.int16),
        owned.offsets.take(features).astype(np.uint32),
        index.label_masks.take(features, axis=0),
    )


@writes(_LOCATIONS)
def _store_locations(shard: Shard, result: LookupResult) -> None:
    """Store the replies of one pass, by local feature index."""
    [reply_indices] = result.key_indices
    columns = [column.take(reply_indices, axis=0) for column in result.values]
    _append_item(shard, _LOCATIONS, _WeightLocations(*columns))


@writes(_OWNER_INDEX, _LOCATIONS, ROW_BATCHES, LAYOUT, CLIENT_ROUTE)
def _create_local_layout(shard: Shard, label_count: int, spill_directory: str) -> None:
    """Lay out the shard's weight table by owner, which is the order in which weights arrive."""
    shard.discard(_OWNER_INDEX)
    parts: list[_WeightLocations] = shard.pop(_LOCATIONS)
    locations = _WeightLocations(*map(np.concatenate, zip(*parts, strict=True)))
    order, feature_offsets = group_indices(locations.owners, shard.shard_count)
    label_masks = locations.label_masks.take(order, axis=0)
    weight_counts = _count_labels(label_masks)
    if count_table_cells(label_count, weight_counts) > _MAX_CELLS_PER_SHARD:
        raise InputError("a shard uses more than 2**31 weights. Raise --shards or --min-count.")
    layout = WeightLayout.from_label_counts(label_count, weight_counts, _list_labels(label_masks))
    first_weights = locations.first_weights.take(order).astype(np.int64)
    route = ClientRoute(feature_offsets, order).expand(weight_counts)
    send_to_owners(shard, route, expand_ranges(first_weights, weight_counts).astype(np.uint32))
    shard[CLIENT_ROUTE] = route
    layout_indices = np.empty(len(order), np.int32)
    layout_indices[order] = np.arange(len(order))
    row_batches: BatchLists = shard.pop(ROW_BATCHES)
    for batches in row_batches:
        for batch_index, stored in enumerate(batches):
            offsets, ids, values = load_batch(stored)
            rows = IndexedRows.from_features(layout, offsets, ids, values, layout_indices)
            # The arrays are views of larger buffers, which a copy releases.
            rows = map_arrays(rows, np.copy)
            is_spilled = isinstance(stored, storage.Spill)
            batches[batch_index] = storage.save_spill(spill_directory, rows) if is_spilled else rows
    shard[ROW_BATCHES] = row_batches
    # Training does not need `spans`, now that the rows hold cells.
    shard[LAYOUT] = layout._replace(spans=np.empty((0, 2), np.int32))
    release_memory()


@writes(OWNER_ROUTE)
def _create_owner_route(shard: Shard) -> ModelSize:
    """Store which weights each shard uses, and return this shard's part of the model size."""
    owned: OwnedFeatures = shard[OWNED_FEATURES]
    client_offsets = shard.inbox().compute_sender_offsets()
    shard[OWNER_ROUTE] = OwnerRoute(client_offsets, receive_from_clients(shard), len(owned.labels))
    row_batches: BatchLists = shard[ROW_BATCHES]
    row_count = sum(load_batch(stored).row_count for batches in row_batches for stored in batches)
    release_memory()
    return ModelSize(len(owned.keys), len(owned.labels), row_count)


def _append_item(shard: Shard, name: str, item: Any) -> None:
    shard[name] = [*(shard.pop(name) if name in shard else ()), item]


def _count_mask_bytes(label_count: int) -> int:
    return -(-label_count // 8)


def _count_labels(label_masks: np.ndarray) -> np.ndarray:
    """Return int64 (feature_count,), the number of set bits in each mask."""
    # `sum(axis=1)` is slower over rows of a few bytes.
    return np.einsum("ij->i", np.bitwise_count(label_masks), dtype=np.int64)


def _list_labels(label_masks: np.ndarray) -> np.ndarray:
    """Return uint16 (weight_count,), the labels of each mask in turn, in ascending order."""
    labels = np.empty(np.bitwise_count(label_masks).sum(dtype=np.int64), np.uint16)
    _list_labels_kernel(make_read_only(label_masks), labels)
    return labels


@kernel
def _list_labels_kernel(label_masks: np.ndarray, labels: np.ndarray) -> None:
    """See `_list_labels`."""
    size = 0
    for feature in range(len(label_masks)):
        for byte in range(label_masks.shape[1]):
            bits = np.int64(label_masks[feature, byte])
            label = 8 * byte
            # A label is written first, and kept if its bit is set: a branch would be mispredicted.
            while bits:
                labels[size] = label
                size += int(bits & 1)
                bits >>= 1
                label += 1


@kernel
def _merge_label_masks(
    features: np.ndarray, partial_masks: np.ndarray, label_masks: np.ndarray
) -> None:
    """OR each of `partial_masks` (count, mask_bytes) into the row `features[i]` of the output."""
    for i in range(len(features)):
        for byte in range(label_masks.shape[1]):
            label_masks[features[i], byte] |= partial_masks[i, byte]


@kernel
def _count_observations(
    offsets: np.ndarray,
    ids: np.ndarray,
    values: np.ndarray,
    row_frequencies: np.ndarray,
    observed_rows: np.ndarray,
    observed_labels: np.ndarray,
    frequencies: np.ndarray,
    label_masks: np.ndarray,
) -> None:
    """Add one batch to the frequencies and label masks of its features.

    Parameters
    ----------
    offsets, ids, values : a `_LocalRows`
    row_frequencies : float32 (row_count,), or `UNIT_VALUES`
    observed_rows, observed_labels : int64 (pair_count,)
    frequencies : float32 (feature_count,), updated
    label_masks : uint8 (feature_count, mask_bytes), updated
    """
    for row in range(len(offsets) - 1):
        row_frequency = row_frequencies[row] if len(row_frequencies) else 1
        for entry in range(offsets[row], offsets[row + 1]):
            squared_value = values[entry] ** 2 if len(values) else 1
            frequencies[ids[entry]] += squared_value * row_frequency
    for i in range(len(observed_rows)):
        row, label = observed_rows[i], observed_labels[i]
        for entry in range(offsets[row], offsets[row + 1]):
            label_masks[ids[entry], label >> 3] |= 1 << (label & 7)
