"""Convert string ids to their ranks in sorted order, and ranks back to ids.

Vertex programs compute on ranks, which compare as the ids do.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from lexweave.engine.collectives.lookup import LookupResult
from lexweave.engine.collectives.sorting import SortedRun
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.graphlib.graph import KEYS
from lexweave.kernels.arrays import compute_offsets

#: The shard array that `rank_keys` stores: the int64 rank of each of the shard's `KEYS`.
RANKS = "id_ranks.ranks"
#: The ids whose ranks are rank_offsets[shard]:rank_offsets[shard + 1].
_SORTED_KEYS = "id_ranks.sorted_keys"
_SORTED_RUNS, _KEY_CHUNKS = "id_ranks.sorted_runs", "id_ranks.key_chunks"
#: A rank and a typical id.
_LOOKUP_BYTES_PER_ID = 32


def rank_keys(engine: Engine) -> np.ndarray:
    """Store `RANKS`. Return the int64 offsets (shard_count + 1,) for `replace_ranks_by_keys`."""
    run_lengths = engine.sort_by_key(step(_yield_keys_and_addresses), step(_append_sorted_run))
    rank_offsets = compute_offsets(list(map(sum, run_lengths)))
    engine.superstep(step(_send_ranks, rank_offsets), step(_store_ranks))
    return rank_offsets


def replace_ranks_by_keys(
    engine: Engine, name: str, rank_offsets: np.ndarray, keys_name: str = _SORTED_KEYS
) -> None:
    """Replace the ranks in the shard array `name`, integers (row_count,), by an Arrow array of ids.

    The Arrow array `keys_name` on shard i has the ids of ranks rank_offsets[i]:rank_offsets[i + 1].
    """
    engine.lookup_by_key(
        keys=step(_get_ranks, name),
        compute=step(_take_keys, keys_name, rank_offsets),
        consume=step(_append_keys),
        reply_bytes=_LOOKUP_BYTES_PER_ID,
        range_offsets=rank_offsets,
    )
    engine.defer(step(_store_keys, name, writes=[name]))


def _yield_keys_and_addresses(shard: Shard) -> Iterator[tuple[pa.Array, np.ndarray]]:
    keys: pa.Array = shard[KEYS]
    yield keys, np.arange(len(keys)) * shard.shard_count + shard.index


@writes(_SORTED_RUNS)
def _append_sorted_run(shard: Shard, run: SortedRun) -> int:
    runs: list[SortedRun] = shard.pop(_SORTED_RUNS) if run.pass_index else []
    shard[_SORTED_RUNS] = [*runs, run]
    return len(run.keys)


@writes(_SORTED_RUNS, _SORTED_KEYS)
def _send_ranks(shard: Shard, rank_offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    runs: list[SortedRun] = shard.pop(_SORTED_RUNS)
    key_chunks = [run.keys for run in runs]
    # `concat_arrays` copies even a single chunk.
    shard[_SORTED_KEYS] = key_chunks[0] if len(runs) == 1 else pa.concat_arrays(key_chunks)
    addresses = np.concatenate([run.columns[0] for run in runs])
    return addresses, rank_offsets[shard.index] + np.arange(len(addresses))


@writes(RANKS)
def _store_ranks(shard: Shard, _rows: np.ndarray, ranks: np.ndarray) -> None:
    # Every row receives exactly one message.
    shard[RANKS] = ranks


def _get_ranks(shard: Shard, name: str) -> tuple[np.ndarray]:
    return (shard[name],)


def _take_keys(
    shard: Shard, ranks: np.ndarray, keys_name: str, rank_offsets: np.ndarray
) -> tuple[pa.Array]:
    keys: pa.Array = shard[keys_name]
    return (keys.take(ranks - rank_offsets[shard.index]),)


@writes(_KEY_CHUNKS)
def _append_keys(shard: Shard, result: LookupResult) -> None:
    chunks: list[pa.Array] = shard.pop(_KEY_CHUNKS) if result.pass_index else []
    [keys] = result.values
    shard[_KEY_CHUNKS] = [*chunks, keys.take(result.key_indices[0])]


@writes(_KEY_CHUNKS)
def _store_keys(shard: Shard, name: str) -> None:
    shard[name] = pa.concat_arrays(shard.pop(_KEY_CHUNKS))
