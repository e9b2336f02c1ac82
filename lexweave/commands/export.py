"""The `export` command: write vectors for other tools."""

import contextlib
import lzma
import pickle
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from lexweave.embeddings.formats import writers
from lexweave.errors import InputError
from lexweave.io import paths, results
from lexweave.io.optional import import_gensim
from lexweave.kernels.arrays import TEXT, join_to_bytes
from lexweave.options.embeddings import ExportOptions
from lexweave.result import Result

#: Without `--table`, the first of these that the result has is exported.
_VECTOR_TABLES = ("words", "senses", "centres", "vectors")
#: The tables that `--format solr` takes, and their columns of terms.
_PAIR_COLUMNS = {"synonyms": ["word", "synonym"], "neighbours": ["key", "neighbour"]}


def run(options: ExportOptions) -> dict[str, Any]:
    result = Result(options.model)
    output_paths = [paths.make_absolute(options.out)]
    if options.format == "projector":
        output_paths.append(f"{output_paths[0].removesuffix('.tsv')}.metadata.tsv")
    for path in output_paths:
        if paths.is_directory(path) or (paths.exists(path) and not options.overwrite):
            raise InputError(f"{path}: already exists. Choose another --out, or pass --overwrite.")
    if options.format == "solr":
        counts = _export_synonyms(result, output_paths[0])
    else:
        counts = _export_vectors(result, options.table, options.format, output_paths)
    return counts | {"written": output_paths}


def _export_synonyms(result: Result, output_path: str) -> dict[str, Any]:
    table_name = next((name for name in _PAIR_COLUMNS if name in result.tables), None)
    if not table_name:
        raise InputError(
            f"{result.path}: has no synonyms for --format solr. Run `lexweave synonyms` on a "
            "model, and export its result."
        )
    lines = writers.format_solr_lines(
        *result.table(table_name).select(_PAIR_COLUMNS[table_name]).columns
    )
    with _open_output(output_path) as stream:
        stream.write(join_to_bytes(lines, "\n"))
    return {"keys": len(lines)}


def _export_vectors(
    result: Result, table_name: str | None, format_name: str, output_paths: list[str]
) -> dict[str, Any]:
    if format_name == "gensim":
        import_gensim("--format gensim")
    available_tables = (name for name in _VECTOR_TABLES if name in result.tables)
    table_name = table_name or next(available_tables, "words")
    keys, vectors, _ = result.read_vectors(table_name)
    keys = keys.cast(TEXT)
    writers.check_representable(keys, vectors, format_name)
    with _open_output(output_paths[0]) as stream:
        if format_name == "gensim":
            pickle.dump(_create_keyed_vectors(result, table_name), stream, protocol=4)
        else:
            for block in writers.serialize_vectors(keys, vectors, format_name):
                stream.write(block)
        if format_name == "projector":
            paths.write_bytes(output_paths[1], join_to_bytes(keys, "\n"))
    return {"vectors": len(vectors), "dim": vectors.shape[1]}


def _create_keyed_vectors(result: Result, table_name: str) -> Any:
    """Return gensim's KeyedVectors, which hold float32. Integer ids stay integers."""
    vectors = result.create_keyed_vectors(table_name)
    vectors.vectors = vectors.vectors.astype(np.float32, copy=False)
    if table_name == "vectors":
        keys = results.read_table(result.path, table_name, ["key"])["key"]
        if pa.types.is_integer(keys.type):
            vectors.index_to_key = keys.to_pylist()
            vectors.key_to_index = {key: row for row, key in enumerate(vectors.index_to_key)}
    return vectors


@contextlib.contextmanager
def _open_output(path: str) -> Iterator[Any]:
    """Open an atomic writer that compresses as the extension says, as readers will expect."""
    compression = paths.InputFile(path, 0).compression
    paths.make_directory(paths.get_parent(path))
    with contextlib.ExitStack() as stack:
        stream = stack.enter_context(paths.open_atomic_writer(path))
        if compression == "xz":
            stream = stack.enter_context(lzma.open(stream, "wb"))
        elif compression:
            stream = stack.enter_context(pa.CompressedOutputStream(stream, compression))
        yield stream
