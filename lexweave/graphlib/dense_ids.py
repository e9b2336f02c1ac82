"""Dictionary encoding and random priorities for integer vertex ids."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from lexweave.kernels.arrays import to_numpy
from lexweave.kernels.hashing import hash_keys, intern_sorted_keys

#: A dense vertex id has at most this many bits, so that an int64 holds it with a row or a priority.
ID_BITS = 36
ID_MASK = (1 << ID_BITS) - 1


def intern_integers(*chunks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct ids of int64 `chunks`, ascending, and each id's int32 index among them.

    The indices are those of the concatenated chunks.
    """
    distinct_ids, indices = intern_sorted_keys(pa.chunked_array(chunks, pa.int64()))
    return to_numpy(distinct_ids), indices


def intern_endpoints(sources: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct ids of the edges, ascending, and the edges as int32 (2, edge_count)."""
    ids, indices = intern_integers(sources, targets)
    return ids, indices.reshape(2, len(sources))


def concatenate_batches(
    batches: Sequence[Sequence[np.ndarray]], dtypes: Sequence[type]
) -> list[np.ndarray]:
    """Return the leading columns of `batches`, concatenated and converted to `dtypes`."""
    if len(batches) == 1:
        return [np.ascontiguousarray(*pair) for pair in zip(batches[0], dtypes, strict=False)]
    return [
        np.concatenate([np.empty(0, dtype), *(batch[index] for batch in batches)], dtype=dtype)
        for index, dtype in enumerate(dtypes)
    ]


def compute_priorities(ids: np.ndarray, stream_key: int) -> np.ndarray:
    """Return distinct int64 keys that order dense `ids` at random. `key & ID_MASK` is the id."""
    return hash_keys(pa.array(ids + stream_key)) & ~ID_MASK | ids


def sample_vertex_bits(ids: np.ndarray, stream_key: int) -> np.ndarray:
    """Return a random bool for each of the int64 `ids`, which is the same on every shard."""
    return hash_keys(pa.array(ids + stream_key)) >= 1 << 62
