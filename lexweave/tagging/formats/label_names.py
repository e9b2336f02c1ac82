"""The names of integer labels, from `--label-names` or from Hugging Face's Parquet metadata."""

import json
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.errors import InputError
from lexweave.io.table_reader import ParquetTable, TableFile
from lexweave.kernels.arrays import TEXT
from lexweave.kernels.hashing import intern_keys

_REMEDY = "List the names of 0, 1, 2 and so on with --label-names, as in O,B-PER,I-PER."
#: Hugging Face marks an unlabelled token with -1, and PyTorch an ignored one with -100.
_UNKNOWN_LABELS = ("", "-1", "-100", "nan")


def split_label_names(values: Sequence[str]) -> tuple[str, ...]:
    """Return the names of `--label-names`, which is one list with commas, or is repeated."""
    names = [name.strip() for name in values[0].split(",")] if len(values) == 1 else values
    if not all(names):
        raise InputError(f"--label-names {values[0]!r} has an empty name.")
    return tuple(names)


def read_stored_names(table: TableFile, column: str) -> tuple[str, ...]:
    """Return the names of the `ClassLabel` that a Hugging Face data set stores for `column`."""
    if not isinstance(table, ParquetTable):
        return ()
    metadata = table.schema.metadata or {}
    try:
        feature = json.loads(metadata[b"huggingface"])["info"]["features"][column]
        item = feature[0] if isinstance(feature, list) else feature["feature"]
        return tuple(map(str, item["names"]))
    except (LookupError, TypeError, ValueError):
        return ()


def apply_label_names(labels: pa.Array, names: Sequence[str]) -> tuple[pa.Array, np.ndarray]:
    """Replace each number in `labels` (large strings) by its name, and keep the other labels.

    Also return a mask (label_count,) of the numbers that have no name.
    """
    distinct, indices = intern_keys(labels.fill_null(""))
    replacements = dict.fromkeys(_UNKNOWN_LABELS) | {str(i): name for i, name in enumerate(names)}
    values = distinct.to_pylist()
    is_number = pc.match_substring_regex(distinct, r"^-?\d+(\.\d+)?$").to_pylist()
    has_name = np.array([value in replacements for value in values], bool)
    is_unnamed = np.array(is_number, bool) & ~has_name
    named = pa.array([replacements.get(value, value) for value in values], TEXT)
    return named.take(indices), is_unnamed[indices]


def describe_unnamed_label(label: object, names: Sequence[str]) -> str:
    if not names:
        return f"the label {label} is an integer, and has no name. {_REMEDY}"
    return f"the label {label} has no name; the label names are for 0 to {len(names) - 1}."
