"""Find the vectors and the word counts in a result directory."""

import os
from typing import Any

import numpy as np

from lexweave.errors import InputError
from lexweave.io import paths, results
from lexweave.kernels.arrays import to_numpy

_VECTOR_TABLES = ("words", "senses", "centres", "vectors")


def resolve_vector_paths(source: Any, tables: tuple[str, ...] = ()) -> Any:
    """Return the path of the vector table if `source` is a result, and otherwise `source`.

    `tables` are tried in order, before the usual tables of vectors.
    """
    if not isinstance(source, str | os.PathLike):
        return source
    directory = paths.make_absolute(source)
    if not results.is_result(directory):
        return source
    written_tables = {name.partition(".")[0] for name in results.read_manifest(directory)["files"]}
    for table in (*tables, *_VECTOR_TABLES):
        if table in written_tables:
            return paths.join(directory, f"{table}.parquet")
    raise InputError(f"{directory}: this result holds no vectors.")


def read_word_counts(source: Any) -> np.ndarray | None:
    """Return the corpus counts, int64 (word_count,), or None if `source` is not a result."""
    directory = results.find_result_directory(source)
    if not directory:
        return None
    if not results.has_table(results.read_manifest(directory), "words"):
        raise InputError(f"{directory}: holds no word vectors. Train them with `lexweave build`.")
    return to_numpy(results.read_table(directory, "words", ["count"])["count"])
