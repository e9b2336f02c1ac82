"""Add a computed column to a pandas, Polars, Arrow or Spark table."""

from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa

from lexweave.components import spark_udfs
from lexweave.corpus import python_data
from lexweave.engine.runtimes.sessions import is_spark_frame
from lexweave.errors import InputError
from lexweave.io.columns import find_column
from lexweave.job import staging
from lexweave.kernels.arrays import combine_chunks

#: Takes an Arrow array for each input column, and returns one value for each row.
ColumnFunction = Callable[..., Any]


def add_column(
    frame: Any,
    input_columns: Sequence[str],
    output_column: str,
    output_type: pa.DataType,
    function: ColumnFunction,
) -> Any:
    """Return a table of the same kind as `frame`, with `function` of `input_columns` appended.

    For a Spark DataFrame, `function` must be a bound method; see `spark_udfs.apply_method`.
    """
    is_polars = type(frame).__module__.startswith("polars.") and hasattr(frame, "collect_schema")
    is_pandas = python_data.is_pandas(frame) and frame.ndim == 2
    is_spark = is_spark_frame(frame)
    if not (is_polars or is_pandas or is_spark or isinstance(frame, pa.Table | pa.RecordBatch)):
        raise TypeError(
            f"frame has type {type(frame).__name__}; expected a pandas, Polars, Arrow or Spark "
            "table. For one text, call the component."
        )
    available = frame.collect_schema().names() if is_polars else staging.get_column_names(frame)
    names = [_require_column(available, name) for name in input_columns]
    # Spark would replace a column whose name differs only in case.
    if output_column in available or (is_spark and find_column(available, output_column)):
        raise InputError(
            f"the table already has a column {output_column!r}. Pass another output_column."
        )
    if is_spark:
        sources = [spark_udfs.get_column(frame, name) for name in names]
        column = spark_udfs.apply_method(frame, function, sources, output_type)
        return spark_udfs.append_column(frame, output_column, column)
    if is_polars:
        return _add_polars_column(frame, names, output_column, output_type, function)
    if is_pandas:
        return _add_pandas_column(frame, names, output_column, function)
    column = function(*(combine_chunks(frame[name]) for name in names))
    return frame.append_column(
        output_column, column if isinstance(frame, pa.Table) else combine_chunks(column)
    )


def _require_column(available: Sequence[str], name: str) -> str:
    actual_name = find_column(available, name)
    if actual_name is None:
        listing = ", ".join(map(repr, available)) or "none"
        raise InputError(
            f"the table has no column {name!r}; it has {listing}. Name the texts with text_column."
        )
    return actual_name


def _add_pandas_column(
    frame: Any, names: list[str], output_column: str, function: ColumnFunction
) -> Any:
    import pandas as pd

    series_by_name = {str(name): series for name, series in frame.items()}
    columns = [_convert_series(series_by_name[name], name) for name in names]
    column = function(*columns)
    if pa.types.is_list(column.type) and not pa.types.is_floating(column.type.value_type):
        # `to_pandas` would give NumPy arrays of objects, which compare unlike lists.
        values = pd.Series(column.to_pylist(), dtype=object)
    else:
        values = column.to_pandas()
    return frame.assign(**{output_column: values.array})


def _convert_series(series: Any, name: str) -> pa.Array:
    if series.isna().all():
        return pa.nulls(len(series))
    if series.dtype == object:
        # Unlike Arrow's conversion, this names the row of a value that is not text.
        return combine_chunks(python_data.convert_texts_to_table(series.tolist(), name)[name])
    return combine_chunks(pa.array(series))


def _add_polars_column(
    frame: Any,
    names: list[str],
    output_column: str,
    output_type: pa.DataType,
    function: ColumnFunction,
) -> Any:
    import polars as pl

    def compute_series(columns: Sequence[Any]) -> Any:
        return pl.Series(function(*(combine_chunks(series.to_arrow()) for series in columns)))

    if isinstance(frame, pl.DataFrame):
        series = compute_series([frame[name] for name in names])
        return frame.with_columns(series.alias(output_column))
    dtype = pl.Series(pa.array([], output_type)).dtype
    expression = pl.map_batches(names, compute_series, dtype, is_elementwise=True)
    return frame.with_columns(expression.alias(output_column))
