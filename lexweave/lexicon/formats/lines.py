"""Match patterns in the lines of a thesaurus file, and split them into fields."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.kernels.arrays import TEXT, expand_row_indices, to_numpy
from lexweave.kernels.hashing import find_indices


def match_pattern(texts: pa.Array, pattern: str) -> np.ndarray:
    """Return a mask of the `texts` that contain a match of the RE2 `pattern`."""
    return to_numpy(pc.match_substring_regex(texts, pattern))


def extract_group(texts: pa.Array, pattern: str) -> pa.Array:
    """Return the one named group of `pattern` in each text, or an empty string."""
    return pc.struct_field(pc.extract_regex(texts, pattern), 0).fill_null("")


def split_fields(texts: pa.Array, separator: str) -> tuple[np.ndarray, pa.Array]:
    """Split at the pattern `separator`. Return each nonblank field's text index, and the fields."""
    lists = pc.split_pattern_regex(texts, separator)
    fields = pc.utf8_trim_whitespace(lists.flatten())
    is_nonempty = to_numpy(pc.not_equal(fields, ""))
    return expand_row_indices(to_numpy(lists.offsets))[is_nonempty], fields.filter(is_nonempty)


def find_relation_types(
    names: pa.Array, types_by_name: Mapping[str, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the int64 type of each of `names`, and a mask of the names that are known.

    Case is ignored, and a space or a hyphen equals `_`.
    """
    normalized = pc.replace_substring_regex(pc.utf8_lower(names), "[ -]", "_")
    name_indices = find_indices(normalized, pa.array(list(types_by_name), TEXT))
    return np.array(list(types_by_name.values()))[name_indices], name_indices >= 0
