"""Convert an Arrow column of lists, or of Spark ML's dense and sparse vectors, to a matrix."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.errors import InputError
from lexweave.io.table_batch import RowLocator
from lexweave.kernels.arrays import is_list, to_numpy

#: Sparse vectors are stored dense, so a larger size would take memory out of all proportion.
_MAX_SPARSE_SIZE = 1 << 14


def is_number_type(data_type: pa.DataType) -> bool:
    checks = pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal, pa.types.is_boolean
    return any(check(data_type) for check in checks)


def _is_spark_vector(data_type: pa.DataType) -> bool:
    return pa.types.is_struct(data_type) and {"size", "indices", "values"} <= set(data_type.names)


def _get_values(column: pa.Array) -> pa.Array:
    return pc.struct_field(column, "values") if _is_spark_vector(column.type) else column


def has_sparse_rows(column: pa.Array) -> bool:
    if not _is_spark_vector(column.type):
        return False
    return pc.struct_field(column, "indices").null_count < len(column)


def check_sparse_size(size: int, locate_row: RowLocator) -> None:
    if size > _MAX_SPARSE_SIZE:
        raise InputError(
            f"{locate_row(0)}: sparse vectors of size {size:,} exceed the limit of "
            f"{_MAX_SPARSE_SIZE:,} dimensions. Reduce their size, such as with numFeatures, or use "
            "MLlib's KMeans."
        )


def compute_vector_sizes(column: pa.Array, locate_row: RowLocator) -> np.ndarray:
    """Return int64 (row_count,): the dimension of each vector, and 0 for a null."""
    values = _get_values(column)
    if not is_list(values.type) or not is_number_type(values.type.value_type):
        raise InputError(f"{locate_row(0)}: expected a list of numbers, found {column.type}.")
    sizes = pc.list_value_length(values).cast(pa.int64())
    if _is_spark_vector(column.type):
        sizes = pc.coalesce(pc.struct_field(column, "size").cast(pa.int64()), sizes)
    return to_numpy(sizes.fill_null(0))


def extract_matrix(column: pa.Array, locate_row: RowLocator) -> np.ndarray:
    """Return a non-empty `column` of vectors, all of one size, as floats (row_count, size)."""
    column = getattr(column, "storage", column)
    sizes = compute_vector_sizes(column, locate_row)
    size = int(sizes[0])
    if (sizes != size).any():
        row = int(np.argmax(sizes != size))
        raise InputError(
            f"{locate_row(row)}: has {sizes[row]} numbers, and the rows before {size}."
        )
    values = _get_values(column).flatten()
    if not pa.types.is_floating(values.type):
        values = values.cast(pa.float64(), safe=False)
    if has_sparse_rows(column):
        return _densify_rows(column, to_numpy(values), size, locate_row)
    return to_numpy(values).reshape(len(column), size)


def _densify_rows(
    column: pa.Array, values: np.ndarray, size: int, locate_row: RowLocator
) -> np.ndarray:
    """Scatter the flattened `values` of Spark vectors, some sparse, into a float64 matrix."""
    check_sparse_size(size, locate_row)
    lengths = to_numpy(pc.list_value_length(_get_values(column)).fill_null(0))
    indices = pc.struct_field(column, "indices")
    is_sparse_value = np.repeat(to_numpy(indices.is_valid()), lengths)
    rows = np.repeat(np.arange(len(column)), lengths)
    columns = np.arange(len(values)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    columns[is_sparse_value] = to_numpy(indices.flatten())
    bad_rows = rows[(columns < 0) | (columns >= size)]
    if len(bad_rows):
        raise InputError(f"{locate_row(int(bad_rows[0]))}: has an index outside its size, {size}.")
    matrix = np.zeros((len(column), size))
    matrix[rows, columns] = values
    return matrix
