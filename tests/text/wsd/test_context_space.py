"""The context kernels, against loops in Python."""

import numpy as np
import pytest

from lexweave.text.wsd.context_space import (
    WINDOWS,
    ContextSpace,
    QuantizedRows,
    WordSequence,
    WordSpans,
)

WORD_COUNT = 9


def generate_spans(rng, token_count):
    words = rng.integers(-1, WORD_COUNT, token_count, np.int32)
    text_indices = np.sort(rng.integers(3, size=token_count, dtype=np.int32))
    starts = np.arange(token_count)
    text_stops = text_indices.searchsorted(text_indices, "right")
    stops = np.minimum(starts + rng.integers(1, 3, token_count), text_stops)
    return WordSequence(words, text_indices), WordSpans(starts, stops)


def find_word(sequence, start, stop, distance):
    token = start + distance if distance <= 0 else stop - 1 + distance
    is_inside = 0 <= token < len(sequence.words)
    is_inside = is_inside and sequence.text_indices[token] == sequence.text_indices[start]
    return sequence.words[token] if is_inside else -1


@pytest.mark.parametrize("token_count", [0, 1, 2, 120])
def test_contexts_and_collocates_match_loops(token_count):
    rng = np.random.default_rng(token_count)
    syntax, topic = (QuantizedRows.from_floats(rng.normal(size=(WORD_COUNT, d))) for d in (16, 48))
    frequencies = rng.random(WORD_COUNT) / 100
    space = ContextSpace.from_quantized(syntax, topic, frequencies)
    sequence, spans = generate_spans(rng, token_count)
    contexts, collocates = space.embed_contexts(sequence, spans), spans.find_collocates(sequence)
    assert len(contexts) == token_count
    for row, (start, stop) in enumerate(zip(*spans, strict=True)):
        blocks = []
        for window in WINDOWS:
            vectors = (topic if window.is_topical else syntax).to_floats()
            total = np.zeros(vectors.shape[1])
            for distance in window.distances:
                word = find_word(sequence, start, stop, distance)
                if word not in (-1, sequence.words[start]):
                    weight = (1e-3 / (1e-3 + frequencies[word])) ** window.frequency_power
                    total += weight / (1 + window.decay * abs(distance)) * vectors[word]
            blocks.append(total / (np.linalg.norm(total) or 1))
        assert contexts[row] == pytest.approx(np.concatenate(blocks), abs=1e-5)
        assert collocates[:, row].tolist() == [
            find_word(sequence, start, stop, d) for d in (-1, 0, 1)
        ]


def test_quantized_products_are_close_to_exact_ones():
    rng = np.random.default_rng(0)
    matrix, vectors = rng.normal(size=(2, 20, 32)).astype(np.float32)
    matrix[0] = 0
    rows, vector_rows = rng.integers(20, size=(2, 200))
    actual = QuantizedRows.from_floats(matrix).compute_dot_products(rows, vectors, vector_rows)
    assert actual == pytest.approx((matrix[rows] * vectors[vector_rows]).sum(axis=1), abs=0.15)
