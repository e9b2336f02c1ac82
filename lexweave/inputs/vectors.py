"""Open VECTORS: files, a result directory, or a table or matrix in memory."""

import functools
from dataclasses import replace
from typing import Any

from lexweave.embeddings.formats.point_columns import VECTOR_NAMES
from lexweave.embeddings.formats.python_data import convert_vectors_to_table
from lexweave.embeddings.formats.read_options import ColumnSelection, add_selection
from lexweave.embeddings.formats.result_directories import resolve_vector_paths
from lexweave.embeddings.formats.vector_files import VectorReader, open_vectors
from lexweave.errors import InputError
from lexweave.io.columns import find_column
from lexweave.io.paths import InputFile
from lexweave.io.splits import compute_shard_count
from lexweave.job import staging
from lexweave.job.context import Job

_BYTES_PER_SHARD = 1 << 24


def open_vector_inputs(
    job: Job, source: Any, tables: tuple[str, ...] = (), keeps_precision: bool = False
) -> list[InputFile]:
    """Register `source` as an input of `job`, and return its files.

    Parameters
    ----------
    source : paths, a result, a table, a matrix or gensim's `KeyedVectors`
    tables : the tables to prefer, in order, if `source` is a result
    keeps_precision : stage a float64 matrix as float64 instead of float32
    """
    options = job.options
    selection = getattr(options, "column_selection", ColumnSelection())
    is_main_input = source is getattr(options, "vectors", None)
    table_source = resolve_vector_paths(source, tables)
    columns = _choose_staged_columns(staging.get_column_names(source), selection)
    convert = functools.partial(convert_vectors_to_table, keeps_precision=keeps_precision)
    files = job.open_inputs(table_source, columns, convert, accepts_strings=False)
    if is_main_input and table_source is not source:
        files = [replace(file, read_options=options.read_options) for file in files]
    return select_columns(files, replace(selection, is_optional=not is_main_input))


def _choose_staged_columns(names: tuple[str, ...], selection: ColumnSelection) -> list[str]:
    """Return the columns of a table in memory that the reader needs, or [] for all of them."""
    if not selection:
        has_lists = find_column(names, *VECTOR_NAMES) is not None
        return ["key", "word", "id", *VECTOR_NAMES] if has_lists else []
    selected = [selection.id_column or "", *selection.columns]
    return selected if selection.columns and set(selected) <= set(names) else []


def select_columns(files: list[InputFile], selection: ColumnSelection) -> list[InputFile]:
    """Attach `--id-column` and `--columns` to `files`."""
    return [
        replace(file, read_options=add_selection(file.read_options, selection)) for file in files
    ]


def choose_vector_shard_count(files: list[InputFile]) -> int:
    """Return the default of `--shards` for a job whose main input is the vector `files`."""
    return compute_shard_count(sum(file.size for file in files), _BYTES_PER_SHARD)


def open_word_vectors(job: Job, files: list[InputFile]) -> VectorReader:
    """Return the reader of `files`, for a job that needs each vector's key."""
    reader = open_vectors(files, job.options.encoding, job.options.header)
    if not reader.has_keys:
        raise InputError(
            f"{files[0]}: {job.name} needs a word for each vector, and found no keys. In a table, "
            "name their column with --id-column."
        )
    return reader
