"""Serialize vectors and neighbour lists in the formats of other tools."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.errors import InputError
from lexweave.kernels.arrays import (
    TEXT,
    combine_chunks,
    create_string_array,
    join_runs,
    join_to_bytes,
)
from lexweave.kernels.hashing import intern_keys

_ROWS_PER_BLOCK = 1 << 14
_MAX_FLOAT32 = float(np.finfo(np.float32).max)
#: The characters that a format's usual readers take for the end of a key.
_DELIMITER_PATTERNS = {
    "word2vec": r"[ \t\r\n]",
    "word2vec-binary": r"[ \r\n]",
    "projector": r"[\t\r\n]",
}


def check_representable(keys: pa.Array, vectors: np.ndarray, format_name: str) -> None:
    """Raise `InputError` if the format cannot hold one of `keys` or of `vectors` (count, dim)."""
    is_float32_format = format_name in ("word2vec-binary", "gensim")
    if is_float32_format and vectors.dtype == np.float64 and np.abs(vectors).max() > _MAX_FLOAT32:
        raise InputError(
            f"--format {format_name} holds float32, and the vectors have the value "
            f"{np.abs(vectors).max():g}. Use --format word2vec."
        )
    if format_name in _DELIMITER_PATTERNS:
        has_delimiter = pc.match_substring_regex(keys, _DELIMITER_PATTERNS[format_name])
        if bad_keys := keys.filter(has_delimiter):
            raise InputError(
                f"{format_name} files cannot hold the white space in {bad_keys[0].as_py()!r}. "
                "Use --format gensim, or read the Parquet files."
            )


def serialize_vectors(keys: pa.Array, vectors: np.ndarray, format_name: str) -> Iterator[bytes]:
    """Yield the blocks of a word2vec text or binary file, or of the projector's TSV of values."""
    dim = vectors.shape[1]
    is_projector = format_name == "projector"
    if not is_projector:
        yield f"{len(vectors)} {dim}\n".encode()
    for start in range(0, len(vectors), _ROWS_PER_BLOCK):
        block = vectors[start : start + _ROWS_PER_BLOCK]
        offsets = np.arange(len(block) + 1) * dim
        if format_name == "word2vec-binary":
            # Arrow's joins do not look inside strings, so they can carry the raw floats.
            lines = create_string_array(offsets * 4, block.astype("<f4"))
        else:
            values = pa.array(block.reshape(-1)).cast(TEXT)
            lines = join_runs(offsets, values, "\t" if is_projector else " ")
        if not is_projector:
            block_keys = keys[start : start + _ROWS_PER_BLOCK]
            lines = pc.binary_join_element_wise(block_keys, lines, pa.scalar(" ", TEXT))
        yield join_to_bytes(lines, "\n")


def format_solr_lines(keys: pa.ChunkedArray, synonyms: pa.ChunkedArray) -> pa.Array:
    """Return `key => key, synonym, ...` for each run of equal `keys`."""
    escaped_keys = _escape_solr_terms(keys)
    _, key_ids = intern_keys(escaped_keys)
    starts = np.flatnonzero(np.diff(key_ids, prepend=-1))
    synonym_lists = join_runs(np.append(starts, len(keys)), _escape_solr_terms(synonyms), ", ")
    heads = escaped_keys.take(starts)
    targets = pc.binary_join_element_wise(heads, synonym_lists, pa.scalar(", ", TEXT))
    return pc.binary_join_element_wise(heads, targets, pa.scalar(" => ", TEXT))


def _escape_solr_terms(terms: pa.ChunkedArray) -> pa.Array:
    """Escape Solr's syntax characters, and restore the spaces of phrases."""
    escaped = pc.replace_substring_regex(combine_chunks(terms).cast(TEXT), r"[\\,=#]", r"\\\0")
    return pc.replace_substring_regex(escaped, r"[_\s]", " ")
