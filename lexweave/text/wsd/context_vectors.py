"""Read the word and sense vectors of a model, prepared for comparing contexts."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.errors import InputError
from lexweave.io import paths, results
from lexweave.kernels.arrays import TEXT, combine_chunks, extract_vector_rows, to_numpy
from lexweave.kernels.hashing import find_indices
from lexweave.kernels.norms import normalize_rows
from lexweave.kernels.simd import pad_rows
from lexweave.tokenization.normalization import fold_spelling
from lexweave.tokenization.phrases import PhraseTable, TextPipeline

#: The parameter a of the smooth inverse frequency a / (a + p(word)) (Arora, Liang and Ma, 2017).
_SIF_SMOOTHING = 1e-3


class ContextVectors(NamedTuple):
    """Mean-centered unit vectors in padded rows. An extra row of zeros serves the index -1."""

    #: str (word_count,), after `fold_spelling`.
    words: pa.Array
    #: float32 (word_count + 1, padded_dim)
    word_vectors: np.ndarray
    #: float64 (word_count + 1,): smooth inverse frequencies.
    word_weights: np.ndarray
    #: str (sense_count,)
    sense_keys: pa.Array
    #: float32 (sense_count + 1, padded_dim)
    sense_vectors: np.ndarray
    phrases: PhraseTable | None
    tokenization_version: int

    def find_word_rows(self, words: pa.Array) -> np.ndarray:
        """Return the row of each of `words` in any case or typographic variant, or -1."""
        return find_indices(fold_spelling(words, self.tokenization_version), self.words)


def find_model_directory(model: str) -> str:
    """Return the absolute path of the result `model`. Raise if it has no word vectors."""
    directory = paths.make_absolute(model)
    if not results.has_table(results.read_manifest(directory), "words"):
        raise InputError(f"{directory}: holds no word vectors. Make them with `lexweave build`.")
    return directory


def read_context_vectors(directory: str, includes_senses: bool = True) -> ContextVectors:
    """Read the result of `build` or `embed` in `directory`."""
    directory = find_model_directory(directory)
    words = results.read_table(directory, "words")
    dim = len(words["vector"][0])
    word_vectors = extract_vector_rows(words["vector"], dim)
    sense_keys, sense_vectors = pa.array([], TEXT), word_vectors[:0]
    if includes_senses and results.has_table(results.read_manifest(directory), "senses"):
        senses = results.read_table(directory, "senses", ["sense", "vector"])
        sense_keys = combine_chunks(senses["sense"]).cast(TEXT)
        sense_vectors = extract_vector_rows(senses["vector"], dim)
    mean = word_vectors.mean(axis=0)
    counts = to_numpy(words["count"])
    pipeline = TextPipeline.from_vectors(directory)
    version = pipeline.tokenizer.version
    return ContextVectors(
        words=fold_spelling(words["word"], version),
        word_vectors=_center_and_normalize(word_vectors, mean),
        word_weights=np.append(_SIF_SMOOTHING / (_SIF_SMOOTHING + counts / counts.sum()), 0),
        sense_keys=sense_keys,
        sense_vectors=_center_and_normalize(sense_vectors, mean),
        phrases=pipeline.phrases,
        tokenization_version=version,
    )


def _center_and_normalize(vectors: np.ndarray, mean: np.ndarray) -> np.ndarray:
    # The appended mean becomes the row of zeros.
    return pad_rows(normalize_rows(np.vstack([vectors, mean]) - mean))
