"""A trained linear model, and the columns of `weights.parquet`, which stores it."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.engine import storage
from lexweave.engine.aggregators import Aggregate
from lexweave.engine.plan import step
from lexweave.engine.resources import release_memory
from lexweave.engine.shard import Shard
from lexweave.errors import InputError, LexweaveError
from lexweave.io import results
from lexweave.kernels.arrays import combine_chunks, compute_offsets, create_list_array, to_numpy
from lexweave.kernels.key_table import KeyTable
from lexweave.linear_model.features import FeatureMatrix
from lexweave.linear_model.parameter_server import release_examples
from lexweave.linear_model.registration import OWNED_FEATURES, OwnedFeatures
from lexweave.linear_model.scoring import IndexedRows, WeightLayout

WEIGHTS_TABLE = "weights"
_KEY_MASK = 2**63 - 1


class LinearModel(NamedTuple):
    """All weights of a model, in memory. It is read-only, so threads may share it."""

    #: Maps a feature's key to its index in `layout`.
    keys: KeyTable
    layout: WeightLayout
    #: float32 (cell_count,).
    table: np.ndarray

    @classmethod
    def from_table(cls, stored: pa.Table, label_count: int) -> "LinearModel":
        """Create a model from the columns `key`, `labels` and `weights` of `stored`."""
        label_lists = combine_chunks(stored["labels"])
        weight_counts = np.diff(to_numpy(label_lists.offsets))
        weight_labels = to_numpy(label_lists.flatten())
        weights = to_numpy(combine_chunks(stored["weights"]).flatten())
        keys, _ = KeyTable.create_empty().add(to_numpy(stored["key"]) & _KEY_MASK)
        if (
            weight_labels.min(initial=0) < 0
            or weight_labels.max(initial=0) >= label_count
            or len(weights) != len(weight_labels)
            or keys.size != len(weight_counts)
        ):
            raise InputError(
                f"the model's weights do not fit its {label_count} labels. "
                "Copy the model directory again."
            )
        layout = WeightLayout.from_label_counts(label_count, weight_counts, weight_labels)
        table = layout.fill_table(weights.astype(np.float32))
        # Scoring does not need `cells`, which is as large as the weights.
        return cls(keys, layout._replace(cells=np.empty(0, np.uint32)), table)

    @classmethod
    def read(cls, directory: str, label_count: int) -> "LinearModel":
        """Read `weights.parquet` from the result `directory`."""
        stored = results.read_table(directory, WEIGHTS_TABLE, ["key", "labels", "weights"])
        return cls.from_table(stored, label_count)

    def compute_scores(self, features: FeatureMatrix) -> np.ndarray:
        """Return float32 (row_count, width), with zeros in the padding."""
        layout_indices = self.keys.find(features.keys)
        rows = IndexedRows.from_features(
            self.layout, features.offsets, features.ids, features.values, layout_indices
        )
        return rows.compute_scores(self.layout, self.table)


def collect_weights_table(weights: Aggregate) -> pa.Table:
    """Return a weight vector of the parameter server as `weights.parquet`. This ends training."""
    release_examples(weights.engine)
    columns_by_shard = weights.engine.run(step(extract_weight_columns, weights.name))
    table = pa.concat_tables(map(pa.table, columns_by_shard))
    return table.set_column(0, "feature", table["feature"].cast(pa.string()))


def extract_weight_columns(shard: Shard, weights_name: str) -> dict[str, Any]:
    """Return the shard's rows of `weights.parquet`: one for each feature with a non-zero weight.

    Parameters
    ----------
    weights_name : the name of a weight vector of the parameter server
    """
    release_memory()
    owned: OwnedFeatures = shard[OWNED_FEATURES]
    weights: np.ndarray = shard[weights_name]
    if not np.isfinite(weights).all():
        raise LexweaveError("training diverged. Lower --rate, or scale the feature values down.")
    is_nonzero = weights != 0
    weight_counts = np.diff(compute_offsets(is_nonzero)[owned.offsets])
    features = np.flatnonzero(weight_counts)
    offsets = compute_offsets(weight_counts[features])
    return {
        "feature": storage.load_spill(owned.names).take(features),
        "key": owned.keys[features],
        "labels": create_list_array(offsets, owned.labels[is_nonzero].astype(np.int16)),
        "weights": create_list_array(offsets, weights[is_nonzero]),
    }
