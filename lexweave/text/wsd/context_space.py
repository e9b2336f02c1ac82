"""Represent the context of a word as one vector, and score it against the profiles of senses.

A context vector is a concatenation of unit blocks, one for each of `WINDOWS`. A sense's profile has
the same layout, so their dot product weighs the adjacent words separately from the topic.
"""

from typing import NamedTuple, Self

import numpy as np

from lexweave.kernels.arrays import compute_offsets, freeze_arrays
from lexweave.kernels.dense import dot
from lexweave.kernels.jit import kernel
from lexweave.kernels.simd import LANES, pad_rows, prefetch
from lexweave.kernels.simd_math import fma, load, multiply, reduce_sum, splat, store

#: The largest magnitude of a quantized component.
_INT8_RANGE = 127
#: The parameter a of the smooth inverse frequency a / (a + p(word)) (Arora, Liang and Ma, 2017).
_SIF_SMOOTHING = 1e-3
#: The positions of a collocation's word: before the mention, its own first word, and after it.
COLLOCATION_POSITIONS = (-1, 0, 1)


class Window(NamedTuple):
    #: Distances from the mention, in tokens. Negative ones precede it.
    distances: tuple[int, ...]
    #: Whether it sums topic vectors instead of syntax vectors.
    is_topical: bool
    #: A word is weighted by this power of its smooth inverse frequency.
    frequency_power: float
    #: A word at distance d has the further weight 1 / (1 + decay * d).
    decay: float = 0.0


WINDOWS = (
    Window((-1,), False, 0),
    Window((1,), False, 0),
    Window((2, 3), False, 0.5),
    Window((-3, -2, -1, 1, 2, 3), True, 1),
    Window((*range(-28, 0), *range(1, 29)), True, 1, decay=0.05),
)


class WordSequence(NamedTuple):
    """Texts as int32 columns (token_count,)."""

    #: Each token's row in a `ContextSpace`, or -1.
    words: np.ndarray
    #: Ascending. No context crosses from one text to another.
    text_indices: np.ndarray


class WordSpans(NamedTuple):
    """Ranges of tokens in a `WordSequence`, as int64 columns (span_count,)."""

    starts: np.ndarray
    stops: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "WordSpans":
        return WordSpans(self.starts[rows], self.stops[rows])

    def find_collocates(self, sequence: WordSequence) -> np.ndarray:
        """Return int32 (3, span_count): the word at each of `COLLOCATION_POSITIONS`, or -1."""
        tokens = np.stack([self.starts - 1, self.starts, self.stops])
        clipped = tokens.clip(0, len(sequence.words) - 1)
        texts = sequence.text_indices[clipped]
        is_valid = (tokens == clipped) & (texts == texts[1])
        return np.where(is_valid, sequence.words[clipped], -1)


class QuantizedRows(NamedTuple):
    """A float matrix in a quarter of the memory: row i is `scales[i] * values[i]`."""

    #: int8 (row_count, dim) and float32 (row_count,).
    values: np.ndarray
    scales: np.ndarray

    @classmethod
    def from_floats(cls, rows: np.ndarray) -> Self:
        magnitudes = np.maximum(rows.max(axis=1, initial=1e-30), -rows.min(axis=1, initial=0))
        scales = (magnitudes / _INT8_RANGE).astype(np.float32)
        return cls(np.rint(rows / scales[:, None]).astype(np.int8), scales)

    def to_floats(self) -> np.ndarray:
        return self.values * self.scales[:, None]

    def compute_dot_products(
        self, rows: np.ndarray, vectors: np.ndarray, vector_rows: np.ndarray
    ) -> np.ndarray:
        """Return float64 (n,): each of `rows` (n,) times the float32 `vectors[vector_rows]`."""
        products = np.empty(len(rows))
        inputs = self.values, rows.astype(np.int64), vectors, vector_rows.astype(np.int64)
        scratch = np.empty((1, vectors.shape[1]), np.float32)
        _multiply_rows(*freeze_arrays(inputs), scratch, products)
        return products * self.scales[rows]


class ContextSpace(NamedTuple):
    """Two unit vectors for each frequent word, as float32 (word_count, padded_dim)."""

    #: Similar for words that fill the same grammatical slot.
    syntax_vectors: np.ndarray
    #: Similar for words about the same subject.
    topic_vectors: np.ndarray
    #: float32 (len(WINDOWS), word_count): each word's weight in each window.
    word_weights: np.ndarray

    @classmethod
    def from_quantized(
        cls, syntax: QuantizedRows, topic: QuantizedRows, frequencies: np.ndarray
    ) -> Self:
        """`frequencies` (word_count,) are relative to the corpus's token count."""
        weights = _SIF_SMOOTHING / (_SIF_SMOOTHING + frequencies)
        word_weights = np.stack([weights**window.frequency_power for window in WINDOWS])
        return cls(
            pad_rows(syntax.to_floats()),
            pad_rows(topic.to_floats()),
            word_weights.astype(np.float32),
        )

    @property
    def word_count(self) -> int:
        return len(self.topic_vectors)

    def get_window_vectors(self, window: Window) -> np.ndarray:
        return self.topic_vectors if window.is_topical else self.syntax_vectors

    def compute_block_offsets(self) -> np.ndarray:
        """Return int64 (len(WINDOWS) + 1,): the columns of each window in a context vector."""
        return compute_offsets([self.get_window_vectors(window).shape[1] for window in WINDOWS])

    def embed_contexts(
        self, sequence: WordSequence, spans: WordSpans, window_count: int = len(WINDOWS)
    ) -> np.ndarray:
        """Return float32 (span_count, column_count), for the first `window_count` windows."""
        columns = self.compute_block_offsets()
        contexts = np.empty((len(spans.starts), columns[window_count]), np.float32)
        for index, window in enumerate(WINDOWS[:window_count]):
            distances = np.array(window.distances)
            distance_weights = (1 / (1 + window.decay * abs(distances))).astype(np.float32)
            word_columns = self.word_weights[index], self.get_window_vectors(window)
            inputs = *sequence, *spans, distances, distance_weights, *word_columns
            scratch = np.empty_like(distances), np.empty_like(distance_weights)
            _embed_window(*freeze_arrays(inputs), *scratch, columns[index], contexts)
        return contexts


@kernel
def _embed_window(
    words: np.ndarray,
    text_indices: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    distances: np.ndarray,
    distance_weights: np.ndarray,
    word_weights: np.ndarray,
    vectors: np.ndarray,
    row_offsets: np.ndarray,
    row_weights: np.ndarray,
    first_column: int,
    contexts: np.ndarray,
) -> None:
    """Write each span's normalized sum of `vectors` to `contexts`, from `first_column` on.

    Parameters
    ----------
    words, text_indices, starts, stops : the fields of `WordSequence` and `WordSpans`
    distances, distance_weights : int64 and float32 (window_size,)
    word_weights, vectors : float32 (word_count,) and (word_count, padded_dim)
    row_offsets, row_weights : int64 and float32 (window_size,), scratch
    """
    dim = vectors.shape[1]
    for span in range(len(starts)):
        start, row_count = starts[span], 0
        for i, distance in enumerate(distances):
            token = start + distance if distance < 0 else stops[span] - 1 + distance
            if 0 <= token < len(words) and text_indices[token] == text_indices[start]:
                word = words[token]
                # A word is no evidence for its own sense.
                if word >= 0 and word != words[start]:
                    row_offsets[row_count] = word * dim
                    row_weights[row_count] = word_weights[word] * distance_weights[i]
                    row_count += 1
        # The uses of a lexeme are scattered over the sample.
        prefetch(words, starts[min(span + 4, len(starts) - 1)])
        prefetch(text_indices, starts[min(span + 4, len(starts) - 1)])
        block, squares = span * contexts.shape[1] + first_column, splat(0)
        for column in range(0, dim, LANES):
            total = splat(0)
            for i in range(row_count):
                total = fma(row_weights[i], load(vectors, row_offsets[i] + column), total)
            store(contexts, block + column, total)
            squares = fma(total, total, squares)
        scale = np.float32(1) / (np.sqrt(reduce_sum(squares)) + np.float32(1e-9))
        for offset in range(block, block + dim, LANES):
            store(contexts, offset, multiply(load(contexts, offset), scale))


@kernel
def _multiply_rows(
    values: np.ndarray,
    rows: np.ndarray,
    vectors: np.ndarray,
    vector_rows: np.ndarray,
    scratch: np.ndarray,
    products: np.ndarray,
) -> None:
    """Write `values[rows[i]] @ vectors[vector_rows[i]]` to float64 `products` (n,).

    `values` is int8 and `vectors` float32, both with padded rows. `scratch` is one float32 row.
    """
    converted = scratch[0]
    for i in range(len(rows)):
        row = values[rows[i]]
        for j in range(len(converted)):
            converted[j] = row[j]
        products[i] = dot(scratch, 0, vectors, vector_rows[i])
