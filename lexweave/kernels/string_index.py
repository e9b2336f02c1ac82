"""A hash table of strings that is built once and searched many times."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.kernels.arrays import to_numpy
from lexweave.kernels.hashing import find_indices, hash_keys
from lexweave.kernels.key_table import KeyTable


class StringIndex(NamedTuple):
    """Like `find_indices`, whose time in every call grows with the number of known strings."""

    #: Distinct large strings.
    strings: pa.Array
    hashes: KeyTable
    #: int32 (hash_count + 1,): a string that has each of `hashes`, and then -1.
    string_indices: np.ndarray

    @classmethod
    def from_strings(cls, strings: pa.Array) -> "StringIndex":
        hashes, hash_indices = KeyTable.create_empty().add(hash_keys(strings))
        string_indices = np.full(hashes.size + 1, -1, np.int32)
        string_indices[hash_indices] = np.arange(len(strings))
        return cls(strings, hashes, string_indices)

    def find(self, keys: pa.Array) -> np.ndarray:
        """Return the int32 index (key_count,) of each of the large strings `keys`, or -1."""
        indices = self.string_indices[self.hashes.find(hash_keys(keys))]
        matches = np.flatnonzero(indices >= 0)
        is_collision = pc.not_equal(keys.take(matches), self.strings.take(indices[matches]))
        if is_collision.true_count:
            collisions = matches[to_numpy(is_collision)]
            indices[collisions] = find_indices(keys.take(collisions), self.strings)
        return indices
