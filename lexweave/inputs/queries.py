"""Open `--queries`: keys to look up among VECTORS, or vectors of their own."""

import numbers
import os
import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.cluster.sharded_vectors import KEYS, ShardedVectors, fetch_rows
from lexweave.embeddings.formats.vector_files import (
    are_integer_keys,
    open_vectors,
    read_vector_files,
)
from lexweave.embeddings.formats.word2vec_binary import is_binary
from lexweave.embeddings.knn.exact_search import QueryVectors
from lexweave.embeddings.word_lookup import (
    RowMixtures,
    WordLookup,
    has_foreign_keys,
    normalize_phrases,
)
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.errors import InputError
from lexweave.inputs.vectors import open_vector_inputs
from lexweave.io import results, text
from lexweave.io.dialect import is_number
from lexweave.io.paths import InputFile
from lexweave.job.context import Job
from lexweave.kernels.arrays import TEXT, combine_chunks
from lexweave.kernels.hashing import find_indices
from lexweave.options.embeddings import NeighboursOptions
from lexweave.tokenization.normalization import fold_spelling
from lexweave.tokenization.phrases import TextPipeline

_SAMPLE_LINE_COUNT = 20


class QueryInput(NamedTuple):
    keys: pa.Array
    #: float32 (query_count, dim), or None if `keys` name rows of VECTORS.
    vectors: np.ndarray | None = None
    #: The type of `keys` in the result, if they have vectors.
    key_type: pa.DataType | None = None


def read_queries(job: Job, options: NeighboursOptions, dim: int) -> QueryInput | None:
    """Read `--queries`, if given. `dim` is the dimension of VECTORS."""
    source = options.queries
    if source is None:
        return None
    is_list = isinstance(source, list | tuple)
    if is_list and all(isinstance(item, str | numbers.Integral) for item in source):
        job.add_dependency(repr(source))
        return QueryInput(pa.array(map(str, source), TEXT))
    is_path = isinstance(source, str | os.PathLike) and not results.find_result_directory(source)
    files = open_vector_inputs(job, source)
    if is_path and not all(_contains_vectors(file, options.encoding, dim) for file in files):
        return QueryInput(_read_key_lines(files, options.encoding))
    reader = open_vectors(files, options.encoding, options.header)
    keys, vectors = read_vector_files(reader, files)
    if vectors.shape[1] != dim:
        raise InputError(f"--queries has dimension {vectors.shape[1]}, and VECTORS has {dim}.")
    key_type = reader.result_key_type
    if reader.has_keys and key_type is None and are_integer_keys(keys):
        key_type = pa.int64()
    return QueryInput(keys, vectors, key_type)


def _contains_vectors(file: InputFile, encoding: str, dim: int) -> bool:
    """Tell vectors from a key on each line: most lines have several fields and `dim` numbers."""
    if file.is_parquet or file.extension in (".npy", ".vec", ".bin") or is_binary(file):
        return True
    head = text.read_head(file, encoding, _SAMPLE_LINE_COUNT)
    lines = [line.strip() for line in head.split("\n") if line.strip()][:_SAMPLE_LINE_COUNT]
    number_counts = [sum(map(is_number, re.split(r"[\s,;|]+", line))) for line in lines]
    vector_count = sum(count >= max(dim, 2) for count in number_counts)
    return vector_count > 0 and 2 * vector_count >= len(lines)


def _read_key_lines(files: list[InputFile], encoding: str) -> pa.Array:
    lines = pa.concat_arrays([text.read_lines(file, encoding) for file in files])
    lines = pc.utf8_trim_whitespace(lines)
    return lines.filter(pc.not_equal(lines, ""))


def resolve_queries(
    job: Job, options: NeighboursOptions, vectors: ShardedVectors, queries: QueryInput
) -> QueryVectors:
    """Give each query a vector. A key that has none is left out, and counted."""
    if queries.vectors is not None:
        return QueryVectors(queries.keys, queries.vectors, np.full(len(queries.keys), -1))
    keys = queries.keys.unique()
    model_directory = results.find_result_directory(options.vectors)
    rows, mixtures = _look_up_keys(job.engine, vectors, keys, model_directory)
    has_vector = mixtures.weights.any(axis=1)
    if not has_vector.any():
        raise InputError(
            f"--queries: VECTORS has none of the {len(keys):,} keys, such as "
            f"{keys[:3].to_pylist()}."
        )
    if unknown_keys := keys.filter(~has_vector):
        job.counts["unknown_queries"] = len(unknown_keys)
        job.progress.warn(
            f"No vector for {len(unknown_keys):,} queries, such as {unknown_keys[0].as_py()!r}"
        )
    mixture_rows = mixtures.rows[has_vector]
    terms = fetch_rows(job.engine, vectors, mixture_rows.ravel())
    terms = terms.reshape(*mixture_rows.shape, vectors.dim) * mixtures.weights[has_vector, :, None]
    return QueryVectors(keys.filter(has_vector), terms.sum(axis=1), rows[has_vector])


def _look_up_keys(
    engine: Engine, vectors: ShardedVectors, keys: pa.Array, model_directory: str
) -> tuple[np.ndarray, RowMixtures]:
    """Return each key's own row or -1, int64 (key_count,), and the rows that give its vector."""
    rows = _find_first_rows(engine, vectors, keys, folds_keys=False)
    is_missing = rows < 0
    is_foreign = not model_directory or has_foreign_keys(model_directory)
    if is_missing.any() and is_foreign and vectors.key_type in (None, TEXT):
        folded_keys = fold_spelling(keys.filter(is_missing))
        rows[is_missing] = _find_first_rows(engine, vectors, folded_keys, folds_keys=True)
    mixtures = RowMixtures.from_rows(rows)
    is_word_model = model_directory and "tokeniser" in results.read_manifest(model_directory)
    if is_missing.any() and is_word_model:
        # A query is tokenized as the model's corpus was, and then matched by its spelling.
        pipeline = TextPipeline.from_vectors(model_directory)
        words = results.read_table(model_directory, "words", ["word"])["word"]
        lookup = WordLookup.from_words(combine_chunks(words).cast(TEXT), is_foreign)
        matches = lookup.find_mixtures(normalize_phrases(pipeline, keys.filter(is_missing)))
        mixtures.rows[is_missing] = matches.rows
        mixtures.weights[is_missing] = matches.weights
        rows[is_missing] = np.where(matches.is_known, matches.rows[:, 0], -1)
    return rows, mixtures


def _find_first_rows(
    engine: Engine, vectors: ShardedVectors, keys: pa.Array, folds_keys: bool
) -> np.ndarray:
    """Return the first row of each of `keys` or -1. `folds_keys` ignores case and typography."""
    rows_by_shard = np.array(engine.run(step(_find_keys, vectors, engine.share(keys), folds_keys)))
    first_shards = np.argmax(rows_by_shard >= 0, axis=0)
    return rows_by_shard[first_shards, np.arange(len(keys))]


def _find_keys(
    shard: Shard, vectors: ShardedVectors, keys: pa.Array, folds_keys: bool
) -> np.ndarray:
    shard_keys = shard[KEYS].cast(TEXT)
    if folds_keys:
        shard_keys = fold_spelling(shard_keys)
    local_rows = find_indices(keys, shard_keys).astype(np.int64)
    return np.where(local_rows < 0, -1, local_rows + vectors.starts[shard.index])
