"""The file that `CRF(model_filename=...)` names: its own Parquet file, or a CRFsuite model."""

import json
import struct
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lexweave.errors import InputError
from lexweave.io import paths
from lexweave.kernels.arrays import TEXT, create_list_array
from lexweave.kernels.hashing import hash_keys
from lexweave.tagging.config import TaggerConfig
from lexweave.tagging.features.extractor import FeatureExtractor
from lexweave.tagging.labels import LabelScheme

_METADATA_KEY = b"lexweave.crf"
_CRFSUITE_MAGIC = b"lCRF"
#: The label and attribute counts and the offsets of the features, labels and attributes.
_CRFSUITE_HEADER = struct.Struct("<20x5I")
_CRFSUITE_FEATURE = np.dtype(
    [("is_transition", "<u4"), ("source", "<u4"), ("label", "<u4"), ("weight", "<f8")]
)


class FittedModel(NamedTuple):
    config: TaggerConfig
    #: The columns `feature`, `key`, `labels` and `weights`.
    weights: pa.Table
    #: The caller's value for each of `config.scheme.labels`.
    classes: list[Any]


def check_storable_labels(labels: list[Any]) -> None:
    """Raise unless the JSON metadata of a model file can hold every one of `labels`."""
    for label in labels:
        if not isinstance(label, str | int | float | np.number | np.bool_):
            raise InputError(
                f"model_filename stores only strings and numbers as labels, not {label!r}. "
                "Pickle the CRF instead."
            )


def write_model(model: FittedModel, path: str) -> None:
    """Write the weights as a Parquet file, with the rest of `model` in its metadata."""
    classes = [label.item() if isinstance(label, np.generic) else label for label in model.classes]
    metadata = json.dumps({"design": model.config.to_manifest(), "classes": classes})
    with paths.open_atomic_writer(path) as stream:
        pq.write_table(model.weights.replace_schema_metadata({_METADATA_KEY: metadata}), stream)


def read_model(path: str) -> FittedModel:
    """Read a file of `write_model` or of CRFsuite."""
    data = paths.read_bytes(path)
    try:
        if data.startswith(_CRFSUITE_MAGIC):
            return _parse_crfsuite_model(data)
        weights = pq.ParquetFile(pa.BufferReader(data)).read()
        metadata = json.loads((weights.schema.metadata or {})[_METADATA_KEY])
        config = TaggerConfig.from_manifest(metadata["design"], {})
        return FittedModel(config, weights, metadata["classes"])
    except (LookupError, ValueError, OSError, struct.error):
        raise InputError(
            f"model_filename {path!r} is not a complete model file of this class or of CRFsuite."
        ) from None


def _parse_crfsuite_model(data: bytes) -> FittedModel:
    label_count, attribute_count, *offsets = _CRFSUITE_HEADER.unpack_from(data)
    features_offset, labels_offset, attributes_offset = offsets
    labels = _parse_string_table(data, labels_offset, label_count)
    attributes = _parse_string_table(data, attributes_offset, attribute_count)
    [feature_count] = struct.unpack_from("<I", data, features_offset + 8)
    features = np.frombuffer(data, _CRFSUITE_FEATURE, feature_count, features_offset + 12)
    config = TaggerConfig(
        algorithm="crf",
        scheme=LabelScheme.from_plain_labels(labels),
        extractor=FeatureExtractor([]),
        column_count=0,
        max_length=0,
        beam_size=0,
        segments_words=False,
    )

    rows = features["source"] + np.where(features["is_transition"], 0, label_count)
    order = np.lexsort((features["label"], rows))
    used_rows, starts = np.unique(rows[order], return_index=True)
    row_offsets = np.append(starts, len(order))
    names = pa.array(config.transition_names[:label_count] + attributes, TEXT).take(used_rows)
    columns = {
        "feature": names.cast(pa.string()),
        "key": hash_keys(names),
        "labels": create_list_array(row_offsets, features["label"][order].astype(np.int16)),
        "weights": create_list_array(row_offsets, features["weight"][order].astype(np.float32)),
    }
    return FittedModel(config, pa.table(columns), labels)


def _parse_string_table(data: bytes, start: int, string_count: int) -> list[str]:
    """Return the strings of the CQDB chunk at byte `start`, by id."""
    [index_offset] = struct.unpack_from("<I", data, start + 20)
    strings = []
    for offset in np.frombuffer(data, "<u4", string_count, start + index_offset).tolist():
        # A record is its id, its size with the final NUL, and its bytes.
        [size] = struct.unpack_from("<I", data, start + offset + 4)
        text_start = start + offset + 8
        strings.append(data[text_start : text_start + size - 1].decode())
    return strings
