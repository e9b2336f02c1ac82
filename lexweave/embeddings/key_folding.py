"""Fold words and the keys of vectors alike, by the rules of the model that the vectors are from."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.embeddings.word_lookup import FOREIGN_KEYS
from lexweave.io import results
from lexweave.kernels.arrays import TEXT, combine_chunks, to_numpy
from lexweave.kernels.hashing import find_indices
from lexweave.kernels.norms import normalize_rows
from lexweave.tokenization.normalization import fold_spelling
from lexweave.tokenization.tokenizer import Tokenizer


def fold_keys(words: pa.Array, source: Any) -> pa.Array:
    """Return the form under which `words` are compared with the keys of the vectors `source`."""
    words = combine_chunks(words).cast(TEXT)
    if not (directory := results.find_result_directory(source)):
        return fold_spelling(words)
    manifest = results.read_manifest(directory)
    version = results.get_tokenization_version(manifest)
    if version > 1 and "tokeniser" in manifest:
        words = Tokenizer.from_manifest(manifest["tokeniser"]).normalize_words(words)
    return fold_spelling(words, version)


class FoldedVectors(NamedTuple):
    """Word vectors for evaluation, in which a word stands for the first key that it matches."""

    keys: pa.Array
    #: float32 (key_count, dim).
    unit_vectors: np.ndarray
    fold_words: Callable[[pa.Array], pa.Array]

    @classmethod
    def from_vectors(cls, keys: pa.Array, vectors: np.ndarray, source: Any) -> "FoldedVectors":
        """Fold only case, as gensim does, unless `source` is a model whose rules fold more."""
        fold_words = pc.utf8_lower
        directory = results.find_result_directory(source)
        manifest = results.read_manifest(directory) if directory else {}
        if directory and results.get_tokenization_version(manifest) > 1:
            fold_words = functools.partial(fold_keys, source=source)
        keys = keys.cast(TEXT)
        folded_keys, unit_vectors = fold_words(keys), normalize_rows(vectors)
        if manifest.get(FOREIGN_KEYS):
            # A result of `retrofit` keeps `Apple` apart, so the first key gets `apple`'s vector.
            exact_rows = np.flatnonzero(to_numpy(pc.equal(keys, folded_keys)))
            first_rows = find_indices(folded_keys, folded_keys)[exact_rows]
            unit_vectors[np.r_[first_rows, exact_rows]] = unit_vectors[
                np.r_[exact_rows, first_rows]
            ]
        return cls(folded_keys, unit_vectors, fold_words)

    def find_rows(self, words: pa.Array) -> np.ndarray:
        """Return the row of each of the large strings `words`, or -1."""
        return find_indices(self.fold_words(words), self.keys)
