"""Load Spark ML's sparse vectors from Parquet onto the shards, without making them dense."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.cluster.sharded_vectors import KEYS, VECTORS, ShardedVectors
from lexweave.cluster.sparse_points import SparsePoints
from lexweave.cluster.value_range import MAX_FLOAT64_VALUE
from lexweave.embeddings.formats import list_columns, point_columns
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.errors import InputError
from lexweave.io import rejects
from lexweave.io.paths import InputFile
from lexweave.io.splits import InputSplit, compute_splits
from lexweave.io.table_reader import ParquetTable, open_table
from lexweave.kernels.arrays import TEXT, compute_offsets, to_numpy

#: Smaller sparse vectors are made dense, which lets k-means skip most distances.
MIN_SPARSE_DIM = 1 << 10


class SparseLayout(NamedTuple):
    dim: int
    #: The type of the keys, or None if row numbers are the keys.
    key_type: pa.DataType | None


class _SparseBatch(NamedTuple):
    keys: pa.Array | None
    vectors: pa.Array
    locate_row: Any


def detect_sparse_layout(files: list[InputFile]) -> SparseLayout | None:
    """Return the layout if `files` start with sparse vectors of at least `MIN_SPARSE_DIM`."""
    for file in files:
        if not file.is_parquet or _find_columns(open_table(file, "utf-8")) is None:
            return None
        for keys, vectors, locate_row in _read_batches(InputSplit.from_file(file)):
            sizes = list_columns.compute_vector_sizes(vectors, locate_row)
            if not sizes.any():
                continue
            dim = int(sizes[np.argmax(sizes > 0)])
            if dim < MIN_SPARSE_DIM or not list_columns.has_sparse_rows(vectors):
                return None
            return SparseLayout(dim, None if keys is None else keys.type)
    return None


def _find_columns(table: Any) -> list[int] | None:
    """Return the indices of the column of Spark vectors and of any key column, or else None."""
    if not isinstance(table, ParquetTable):
        return None
    names = table.schema.names
    key, selected = point_columns.resolve_selection(table.file, names, len(names))
    column = next(
        iter(selected), point_columns.find_named_column(names, *point_columns.VECTOR_NAMES)
    )
    if column is None or len(selected) > 1 or not pa.types.is_struct(table.schema.types[column]):
        return None
    if key is None:
        key = point_columns.find_named_column(names, *point_columns.KEY_NAMES)
    return [column] if key is None else [column, key]


def _read_batches(split: InputSplit) -> Iterator[_SparseBatch]:
    table: Any = open_table(split.file, "utf-8")
    columns = _find_columns(table)
    if columns is None:
        raise InputError(f"{split.file}: expected a Parquet column of Spark ML vectors.")
    for batch in table.read_batches(split, columns):
        keys = batch.get_column(columns[1]) if len(columns) > 1 else None
        yield _SparseBatch(keys, batch.get_column(columns[0]), batch.locate_row)


def extract_sparse_points(vectors: pa.Array, dim: int) -> SparsePoints:
    """Convert Spark vectors, dense or sparse. Neither their sizes nor their indices are checked."""
    values = pc.struct_field(vectors, "values")
    lengths = to_numpy(pc.list_value_length(values).fill_null(0))
    offsets = compute_offsets(lengths)
    columns = np.arange(offsets[-1]) - np.repeat(offsets[:-1], lengths)
    indices = pc.struct_field(vectors, "indices")
    if indices.null_count < len(indices):
        columns[np.repeat(to_numpy(indices.is_valid()), lengths)] = to_numpy(indices.flatten())
    numbers = to_numpy(values.flatten().cast(pa.float64()).fill_null(np.nan))
    return SparsePoints(offsets, columns, numbers, dim)


def find_invalid_rows(points: SparsePoints) -> np.ndarray:
    """Return bool (point_count,): the rows with an index or a value out of range."""
    has_valid_index = (points.columns >= 0) & (points.columns < points.dim)
    return points.sum_per_row(~(has_valid_index & (np.abs(points.values) < MAX_FLOAT64_VALUE))) > 0


def load_sparse_vectors(
    engine: Engine, files: list[InputFile], layout: SparseLayout
) -> ShardedVectors:
    """Store `KEYS`, and `SparsePoints` as `VECTORS`. A row stays on the shard that read it."""
    splits = compute_splits(files, engine.shard_count, lambda file: not file.compression)
    starts = compute_offsets(engine.run(step(_read_splits, engine.share(splits), layout)))
    if not starts[-1]:
        raise InputError(f"{files[0]}: holds no valid vectors.")
    if layout.key_type is None:
        engine.defer(step(_assign_row_numbers, starts))
    return ShardedVectors(VECTORS, starts, layout.dim, np.float64, is_sparse=True)


@writes(KEYS, VECTORS)
def _read_splits(shard: Shard, splits: list[list[InputSplit]], layout: SparseLayout) -> int:
    from scipy import sparse

    key_type = layout.key_type or TEXT
    key_parts, matrices = [pa.array([], key_type)], [sparse.csr_array((0, layout.dim))]
    for split in splits[shard.index]:
        for batch in _read_batches(split):
            rows = _select_valid_rows(batch, layout)
            matrices.append(extract_sparse_points(batch.vectors.take(rows), layout.dim).to_csr())
            if layout.key_type and batch.keys is not None:
                key_parts.append(batch.keys.take(rows).cast(key_type))
            shard.record_progress(len(rows))
    points = SparsePoints.from_matrix(sparse.vstack(matrices, "csr"))
    shard[KEYS], shard[VECTORS] = pa.concat_arrays(key_parts), points
    return points.shape[0]


def _select_valid_rows(batch: _SparseBatch, layout: SparseLayout) -> np.ndarray:
    """Reject the bad records of `batch`, and return the indices of the others."""
    if batch.keys is None and layout.key_type:
        raise InputError(f"{batch.locate_row(0)}: expected a key column, as in the first file.")
    sizes = list_columns.compute_vector_sizes(batch.vectors, batch.locate_row)
    is_invalid = find_invalid_rows(extract_sparse_points(batch.vectors, layout.dim))
    is_bad = is_invalid | (sizes != layout.dim)
    if batch.keys is not None:
        is_bad |= to_numpy(batch.keys.is_null())

    def describe_row(row: int) -> str:
        if sizes[row] != layout.dim:
            return f"the vector has size {sizes[row]}, and the first vector {layout.dim}."
        if is_invalid[row]:
            return "the vector has an index outside its size, or a value that is not finite."
        return "the key is null."

    return np.flatnonzero(rejects.reject_marked_rows(is_bad, batch.locate_row, describe_row))


@writes(KEYS)
def _assign_row_numbers(shard: Shard, starts: np.ndarray) -> None:
    shard[KEYS] = pa.array(np.arange(starts[shard.index], starts[shard.index + 1]))
