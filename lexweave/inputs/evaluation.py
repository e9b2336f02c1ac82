"""List the inputs of the `evaluate` commands for vectors, which run without a `Job`.

The options of text tables apply to the test files, as `--header` does, or to VECTORS if there are
no test files. `--input-format` applies to VECTORS, or to the test files if VECTORS is not a file.
"""

import os
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from lexweave.embeddings.formats.python_data import convert_vectors_to_table
from lexweave.embeddings.formats.result_directories import resolve_vector_paths
from lexweave.embeddings.formats.vector_files import read_vectors
from lexweave.embeddings.key_folding import FoldedVectors
from lexweave.errors import InputError
from lexweave.inputs.vectors import select_columns
from lexweave.io import results
from lexweave.io.listing import list_inputs
from lexweave.io.optional import find_gensim_directory
from lexweave.io.paths import InputFile
from lexweave.io.read_options import ReadOptions
from lexweave.kernels.arrays import combine_chunks, extract_vector_rows
from lexweave.options.embeddings import SimilarityOptions
from lexweave.options.vector_input import VectorInputOptions


def open_word_benchmark(
    options: SimilarityOptions, task: str, gensim_file_names: tuple[str, ...]
) -> tuple[list[InputFile], FoldedVectors]:
    """Return the test files, by default those that gensim ships, and the vectors to score."""
    has_test_files = options.tests is not None
    if has_test_files:
        files = list_test_files(options.tests, options.vectors, options)
    else:
        gensim_directory = find_gensim_directory(f"`evaluate {task}` without a test file")
        data_directory = os.path.join(gensim_directory, "test", "test_data")
        files = [list_inputs(os.path.join(data_directory, name))[0] for name in gensim_file_names]
    keys, vectors = read_evaluated_vectors(options.vectors, options, has_test_files)
    return files, FoldedVectors.from_vectors(keys, vectors, options.vectors)


def _is_vector_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and not results.find_result_directory(source)


def list_test_files(tests: Any, source: Any, options: VectorInputOptions) -> list[InputFile]:
    """Expand `tests`, a path or a list of paths. `source` is VECTORS."""
    read_options = options.read_options
    if _is_vector_file(source):
        read_options = replace(read_options, input_format="auto")
    patterns = tests if isinstance(tests, list | tuple) else [tests]
    for pattern in patterns:
        if not isinstance(pattern, str | os.PathLike):
            raise InputError(f"expected the path of a test file, not {pattern!r:.60}.")
    files = [file for pattern in patterns for file in list_inputs(pattern)]
    return [replace(file, read_options=read_options) for file in files]


def read_evaluated_vectors(
    source: Any, options: VectorInputOptions, has_test_files: bool
) -> tuple[pa.Array, np.ndarray]:
    """Return the keys of VECTORS, and its float32 (key_count, dim) matrix."""
    if not isinstance(source, str | os.PathLike):
        table = convert_vectors_to_table(source)
        if "key" not in table.column_names:
            raise InputError("the vectors have no keys. Pass a path, a result or KeyedVectors.")
        dim = len(table["vector"][0])
        return combine_chunks(table["key"]), extract_vector_rows(table["vector"], dim)
    read_options, header = options.read_options, options.header
    if has_test_files:
        input_format = options.input_format if _is_vector_file(source) else "auto"
        read_options, header = ReadOptions(input_format), None
    files = list_inputs(resolve_vector_paths(source))
    files = [replace(file, read_options=read_options) for file in files]
    return read_vectors(select_columns(files, options.column_selection), options.encoding, header)
