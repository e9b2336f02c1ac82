"""Helpers for Arrow arrays of lists."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.kernels.arrays import TEXT, compute_offsets, is_list, join_runs, to_numpy


def compute_list_offsets(lists: pa.Array) -> np.ndarray:
    """Return the int64 (list_count + 1,) offsets into `lists.flatten()`. A null list is empty."""
    return compute_offsets(to_numpy(pc.list_value_length(lists).fill_null(0)))


def join_lists(
    lists: pa.Array, separator: str, transform_items: Callable[[pa.Array], pa.Array] | None = None
) -> pa.Array:
    """Return one large string for each list of strings. A null list or item counts as empty.

    `transform_items` maps the flattened items to as many large strings, before they are joined.
    """
    items = lists.flatten().cast(TEXT).fill_null("")
    if transform_items is not None:
        items = transform_items(items)
    return join_runs(compute_list_offsets(lists), items, separator)


def get_leaf_type(data_type: pa.DataType) -> pa.DataType:
    """Return the item type of the innermost list, or `data_type` if it is not a list type."""
    while is_list(data_type):
        data_type = data_type.value_type
    return data_type
