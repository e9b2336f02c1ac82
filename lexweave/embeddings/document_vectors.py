"""A vector for each document: the weighted sum of its words' vectors.

Frequent words get less weight, by the smooth inverse frequency of Arora, Liang and Ma (2017). They
subtract the first principal component, which would depend on the batch; here the model's own mean
is subtracted instead.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.embeddings.word_lookup import WordLookup
from lexweave.kernels.arrays import compute_offsets, freeze_arrays
from lexweave.kernels.dense import matmul
from lexweave.kernels.jit import kernel
from lexweave.kernels.norms import normalize_rows
from lexweave.kernels.simd import LANES, allocate_aligned_zeros, pad_rows, prefetch
from lexweave.kernels.simd_math import fma, load, store
from lexweave.tokenization.phrases import TextPipeline

#: A word with this relative frequency has half the weight of a rare word.
_SMOOTHING_FREQUENCY = 1e-3
#: The mean of fewer vectors says little about what all words have in common.
_MIN_WORDS_FOR_CENTERING = 101
_PREFETCH_DISTANCE = 4


class DocumentVectors(NamedTuple):
    #: float32 (document_count, dim), each of length 1, or 0 if no token has a vector.
    vectors: np.ndarray
    #: float64 (document_count,): the fraction of the tokens that the model has.
    coverage: np.ndarray
    token_count: int


class DocumentEmbedder(NamedTuple):
    text_pipeline: TextPipeline
    lookup: WordLookup
    #: float32 (word_count, padded dim): each word's vector, centered and weighted.
    table: np.ndarray
    dim: int

    @classmethod
    def from_vectors(
        cls,
        text_pipeline: TextPipeline,
        words: pa.Array,
        vectors: np.ndarray,
        counts: np.ndarray | None,
        folds_keys: bool = False,
    ) -> "DocumentEmbedder":
        """Prepare the word vectors.

        Parameters
        ----------
        words : large strings (word_count,)
        vectors : float32 (word_count, dim)
        counts : int64 (word_count,). Without them, Zipf's law is applied to the order of `words`
        folds_keys : see `WordLookup.from_words`
        """
        if counts is None or not counts.any():
            counts = 1 / np.arange(10, len(words) + 10)
        frequencies = counts / counts.sum()
        weights = (_SMOOTHING_FREQUENCY / (_SMOOTHING_FREQUENCY + frequencies)).astype(np.float32)
        table = pad_rows(vectors)
        if len(words) >= _MIN_WORDS_FOR_CENTERING:
            mean_weights = weights * frequencies / np.sum(weights * frequencies)
            table -= matmul(mean_weights[None], table)
        table *= weights[:, None]
        return cls(text_pipeline, WordLookup.from_words(words, folds_keys), table, vectors.shape[1])

    def encode(self, texts: pa.Array, language: str) -> DocumentVectors:
        """Compute a vector for each of the large strings `texts`."""
        tokens = self.text_pipeline.with_language(language).tokenize(texts)
        mixtures = self.lookup.find_mixtures(tokens.forms)
        known_counts = np.diff(compute_offsets(mixtures.is_known[tokens.form_ids])[tokens.offsets])
        coverage = known_counts / np.maximum(np.diff(tokens.offsets), 1)
        sums = sum_word_vectors(
            self.table, tokens.offsets, tokens.form_ids, mixtures.rows, mixtures.weights
        )
        return DocumentVectors(normalize_rows(sums[:, : self.dim]), coverage, tokens.token_count)


def sum_word_vectors(
    table: np.ndarray,
    offsets: np.ndarray,
    word_ids: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """Sum the vectors of each text's tokens. Return float32 (text_count, padded dim).

    Parameters
    ----------
    table : float32 (row_count, padded dim), from `pad_rows`
    offsets : int64 (text_count + 1,), into `word_ids`
    word_ids : int32 (token_count,), each in [0, word_count)
    rows, weights : int64 and float32 (word_count, term_count); word i has the vector
        `weights[i] @ table[rows[i]]`
    """
    sums = allocate_aligned_zeros((len(offsets) - 1, table.shape[1]))
    _sum_word_vectors(*freeze_arrays((table, offsets, word_ids, rows, weights)), sums)
    return sums


@kernel
def _sum_word_vectors(
    table: np.ndarray,
    offsets: np.ndarray,
    word_ids: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add to `sums` as `sum_word_vectors` describes. A repeated word's vector is read once."""
    width = table.shape[1]
    counts = np.zeros(len(rows), np.int64)
    distinct_words = np.empty(len(rows) + 1, np.int32)
    for text in range(len(sums)):
        distinct_count = 0
        for word in word_ids[offsets[text] : offsets[text + 1]]:
            distinct_words[distinct_count] = word
            distinct_count += counts[np.uint32(word)] == 0
            counts[np.uint32(word)] += 1
        for i in range(distinct_count):
            later_word = distinct_words[min(i + _PREFETCH_DISTANCE, distinct_count - 1)]
            for column in range(0, width, LANES):
                prefetch(table, rows[later_word, 0] * width + column)
            word = distinct_words[i]
            for term in range(rows.shape[1]):
                if weights[word, term]:
                    factor = np.float32(counts[word]) * weights[word, term]
                    for column in range(0, width, LANES):
                        values = load(table, rows[word, term] * width + column)
                        position = text * width + column
                        store(sums, position, fma(factor, values, load(sums, position)))
            counts[word] = 0
