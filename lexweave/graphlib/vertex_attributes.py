"""Attach the sources and the initial values of a vertex program to a loaded graph."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.engine.collectives.grouping import KeyGroups
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.errors import InputError
from lexweave.graphlib.formats.edge_files import EdgeReader
from lexweave.graphlib.formats.vertex_values import ValueColumns, parse_vertex_values
from lexweave.graphlib.graph import INITIAL_VALUES, KEYS, VERTICES
from lexweave.io.paths import InputFile
from lexweave.io.splits import InputSplit, compute_splits
from lexweave.kernels.arrays import TEXT, expand_row_indices
from lexweave.kernels.hashing import find_indices


class VertexTable(NamedTuple):
    """The files that hold the initial values."""

    files: list[InputFile]
    reader: EdgeReader
    columns: ValueColumns


def find_source_ids(engine: Engine, sources: Sequence[str], file: InputFile) -> tuple[int, ...]:
    """Return the distinct numeric ids of `sources`, which are ids as text, in the graph `file`."""
    if not sources:
        return ()
    source_ids: dict[str, int] = {}
    for shard_source_ids in engine.run(step(_find_owned_sources, engine.share(list(sources)))):
        source_ids |= shard_source_ids
    for source in sources:
        if source not in source_ids:
            raise InputError(f"--source {source}: {file} has no such vertex.")
    return tuple(sorted(source_ids.values()))


def _find_owned_sources(shard: Shard, sources: list[str]) -> dict[str, int]:
    source_indices = find_indices(shard[KEYS].cast(TEXT), pa.array(sources, TEXT))
    rows = np.flatnonzero(source_indices >= 0)
    names = [sources[index] for index in source_indices[rows]]
    return dict(zip(names, shard[VERTICES].numeric_ids[rows].tolist(), strict=True))


def load_initial_values(engine: Engine, table: VertexTable, default_value: Any) -> None:
    """Store the shard array `INITIAL_VALUES`. A vertex with no value gets `default_value`."""
    splits = engine.share(compute_splits(table.files, engine.shard_count, table.reader.can_split))
    engine.defer(step(_fill_values, table.columns, default_value))
    # `group_by_key` sends an id to the shard that owns its vertex, since both use its hash.
    engine.group_by_key(
        step(_read_values, splits, table.reader, table.columns),
        step(_store_values, str(table.files[0])),
    )


@writes(INITIAL_VALUES)
def _fill_values(shard: Shard, columns: ValueColumns, default_value: Any) -> None:
    shard[INITIAL_VALUES] = np.full((len(shard[KEYS]), *columns.shape), default_value)


def _read_values(
    shard: Shard, splits: list[list[InputSplit]], reader: EdgeReader, columns: ValueColumns
) -> Iterator[tuple[pa.Array, np.ndarray]]:
    id_type = shard[KEYS].type
    yield pa.array([], id_type), np.empty((0, *columns.shape), columns.dtype)
    for split in splits[shard.index]:
        for ids, batch in reader.read_vertex_rows(split, columns.names):
            values, has_value = parse_vertex_values(batch, columns)
            yield ids.cast(id_type).filter(has_value), values[has_value]


@writes(INITIAL_VALUES)
def _store_values(shard: Shard, groups: KeyGroups, file_name: str) -> None:
    [values] = groups.columns
    first_values, key_indices = values[groups.offsets[:-1]], expand_row_indices(groups.offsets)
    conflicts = np.nonzero(values != first_values[key_indices])[0]
    if len(conflicts):
        key = groups.keys[int(key_indices[conflicts[0]])].as_py()
        raise InputError(f"{file_name}: the vertex {key!r} has several rows with different values.")
    shard[INITIAL_VALUES][find_indices(groups.keys, shard[KEYS])] = first_values
