"""Load vector files onto the shards, as `ShardedVectors` with equally many rows on each."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.cluster.sharded_vectors import KEYS, VECTORS, ShardedVectors, select_local_rows
from lexweave.embeddings.formats import repeated_keys
from lexweave.embeddings.formats.repeated_keys import RepeatedKeys
from lexweave.embeddings.formats.vector_files import VectorReader, are_integer_keys, open_vectors
from lexweave.engine.aggregators import compute_slice_offsets
from lexweave.engine.collectives.grouping import KeyGroups
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.engine.storage import Broadcast
from lexweave.io.paths import InputFile
from lexweave.io.splits import InputSplit, compute_splits
from lexweave.kernels.arrays import compute_offsets


class LoadedVectors(NamedTuple):
    vectors: ShardedVectors
    #: The largest absolute value in the files.
    magnitude: float


class _ReadSummary(NamedTuple):
    row_count: int
    magnitude: float
    has_integer_keys: bool


def load_sharded_vectors(
    engine: Engine, files: list[InputFile], encoding: str, header: bool | None
) -> ShardedVectors:
    """Read `files` as float32 into the shard arrays `KEYS` and `VECTORS`."""
    return load_vector_files(engine, open_vectors(files, encoding, header), files).vectors


def load_vector_files(
    engine: Engine, reader: VectorReader, files: list[InputFile], checks_keys: bool = True
) -> LoadedVectors:
    """Like `load_sharded_vectors`, with an open reader. `checks_keys` rejects repeated keys."""
    splits = engine.share(compute_splits(files, engine.shard_count, reader.can_split))
    summaries: list[_ReadSummary] = engine.run(step(_read_splits, reader, splits))
    # The global index of the first row that each shard has read.
    read_starts = compute_offsets([summary.row_count for summary in summaries])
    reader.check_row_count(int(read_starts[-1]))
    if reader.has_keys and checks_keys:
        read_starts = _reject_repeated_keys(engine, reader, splits, read_starts)
    starts = compute_slice_offsets(int(read_starts[-1]), engine.shard_count)
    engine.defer(step(_send_rows, read_starts, starts, reader.has_keys), step(_store_rows))

    key_type = reader.result_key_type
    if not reader.has_keys or all(summary.has_integer_keys for summary in summaries):
        key_type = pa.int64()
    vectors = ShardedVectors(VECTORS, starts, reader.dim, reader.dtype, key_type)
    return LoadedVectors(vectors, max(summary.magnitude for summary in summaries))


@writes(KEYS, VECTORS)
def _read_splits(
    shard: Shard, reader: VectorReader, splits: list[list[InputSplit]]
) -> _ReadSummary:
    keys, vectors, magnitude = reader.read_splits(splits[shard.index], shard.record_progress)
    shard[KEYS], shard[VECTORS] = keys, vectors
    has_untyped_keys = reader.has_keys and reader.result_key_type is None
    return _ReadSummary(len(vectors), magnitude, has_untyped_keys and are_integer_keys(keys))


def _reject_repeated_keys(
    engine: Engine, reader: VectorReader, splits: Broadcast, read_starts: np.ndarray
) -> np.ndarray:
    """Keep only the first row of each key. Return the new `read_starts`."""
    max_count = repeated_keys.count_reportable_repeats()
    by_shard = engine.group_by_key(
        step(_iterate_key_rows, read_starts), step(_find_repeats, max_count)
    )
    parts = [part for by_pass in by_shard for part in by_pass]
    repeats = repeated_keys.merge_repeats(parts, max_count)
    if not len(repeats.rows):
        return read_starts

    def locate_rows(rows: np.ndarray) -> list[str]:
        shard_locations = engine.run(step(_locate_rows, reader, splits, read_starts, rows))
        return [location for locations in shard_locations for location in locations]

    repeated_keys.reject_repeats(repeats, locate_rows)
    engine.defer(step(_delete_rows, read_starts, repeats.rows))
    return read_starts - np.searchsorted(repeats.rows, read_starts)


def _iterate_key_rows(
    shard: Shard, read_starts: np.ndarray
) -> Iterator[tuple[pa.Array, np.ndarray]]:
    yield shard[KEYS], np.arange(read_starts[shard.index], read_starts[shard.index + 1])


def _find_repeats(_shard: Shard, groups: KeyGroups, max_count: int) -> RepeatedKeys:
    return repeated_keys.find_repeats(groups, max_count)


def _locate_rows(
    shard: Shard,
    reader: VectorReader,
    splits: list[list[InputSplit]],
    read_starts: np.ndarray,
    rows: np.ndarray,
) -> list[str]:
    local_rows = select_local_rows(rows, read_starts, shard.index)
    return reader.locate_rows(splits[shard.index], local_rows)


@writes(KEYS, VECTORS)
def _delete_rows(shard: Shard, read_starts: np.ndarray, rows: np.ndarray) -> None:
    local_rows = select_local_rows(rows, read_starts, shard.index)
    kept_rows = np.delete(np.arange(len(shard[KEYS])), local_rows)
    shard[KEYS] = shard[KEYS].take(kept_rows)
    shard[VECTORS] = shard[VECTORS][kept_rows]


@writes(KEYS, VECTORS)
def _send_rows(shard: Shard, read_starts: np.ndarray, starts: np.ndarray, has_keys: bool) -> None:
    """Send each row to the shard whose range in `starts` holds it."""
    start, stop = read_starts[shard.index : shard.index + 2]
    keys = shard.pop(KEYS)
    if not has_keys:
        keys = pa.array(np.arange(start, stop))
    shard.send(starts.clip(start, stop) - start, keys, shard.pop(VECTORS))


@writes(KEYS, VECTORS)
def _store_rows(shard: Shard) -> None:
    shard[KEYS], shard[VECTORS] = shard.inbox().columns()
