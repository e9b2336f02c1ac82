import itertools
import re
import tracemalloc
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
import Stemmer

from lexweave.kernels.arrays import TEXT
from lexweave.text.summarization import threshold_graph
from lexweave.tokenization.stop_words import is_stop_word
from tests.text.summarization.support import METHOD_OPTIONS, select_sentences, summarize_to_rows


def count_content_stems(sentences):
    """Return a dense (sentence_count, term_count) matrix."""
    stemmer, bags = Stemmer.Stemmer("en"), []
    for sentence in sentences:
        words = sentence.split()
        is_stop = is_stop_word(pa.array(words, TEXT), "en")
        bags.append(Counter(stemmer.stemWords(list(itertools.compress(words, ~is_stop)))))
    terms = sorted(set().union(*bags))
    return np.array([[bag[term] for term in terms] for bag in bags], float)


def solve_pagerank(weights):
    vertex_count = len(weights)
    weights = weights * (1 - np.eye(vertex_count))
    weights[weights.sum(axis=1) == 0] = 1
    transitions = weights / weights.sum(axis=1, keepdims=True)
    teleport = np.full(vertex_count, 0.15 / vertex_count)
    return np.linalg.solve(np.eye(vertex_count) - 0.85 * transitions.T, teleport)


@pytest.mark.parametrize(
    "options",
    [{"method": "lexrank"}, {"method": "textrank"}, {"method": "lexrank", "threshold": 0.1}],
    ids=str,
)
def test_scores_equal_a_dense_reference(stories, options):
    raw_sentences = " ".join(stories[:6]).lower().split(". ")
    sentences = [" ".join(re.findall("[a-z]+", sentence)) for sentence in raw_sentences]
    sentences = [*dict.fromkeys(filter(None, sentences)), "zebra"]
    counts = count_content_stems(sentences)
    vectors = counts * np.log1p(len(counts) / (counts > 0).sum(axis=0))
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
    weights = vectors @ vectors.T
    if options["method"] == "textrank":
        log_lengths = np.log(np.maximum(counts.sum(axis=1), 1))
        overlaps = np.sign(counts) @ np.sign(counts).T
        weights = overlaps / np.maximum(log_lengths[:, None] + log_lengths, np.log(2))
    elif "threshold" in options:
        weights = 1.0 * (weights >= 0.1)
    [row] = summarize_to_rows([sentences], ratio=1, **options)
    assert row["scores"] == pytest.approx(solve_pagerank(weights), abs=1e-6)


@pytest.mark.parametrize("method", ["coverage", "lexrank", "textrank"])
def test_query_selects_a_sentence_with_its_term(stories, method):
    assert "Mittagong" not in select_sentences(stories[0], sentences=1, method=method)[0]
    assert (
        "Mittagong"
        in select_sentences(stories[0], sentences=1, method=method, query="mittagong")[0]
    )


def test_synonyms_share_a_term():
    document = ["Bananas ripen.", "Cars rust.", "Automobiles crash."]
    vectors = pa.table(
        {"word": ["cars", "automobiles", "bananas"], "vector": [[1, 0], [1, 0.1], [0, 1]]}
    )
    options = {"method": "lexrank", "sentences": 2}
    assert select_sentences(document, **options) == document[:2]
    assert select_sentences(document, network="wordnet", **options) == document[1:]
    assert select_sentences(document, embeddings=vectors, **options) == document[1:]


def test_hyphenated_word_is_one_term_and_keeps_its_spelling():
    sentences = ["Rain falls.", "Leaves need photo-\nsynthesis.", "Photosynthesis makes sugar."]
    [row] = summarize_to_rows([sentences], method="lexrank", sentences=2)
    assert row["sentences"] == sentences[1:]


@pytest.mark.parametrize("max_cached_edges", [0, 1 << 20])
def test_matrix_free_threshold_graph_gives_the_same_ranks(stories, monkeypatch, max_cached_edges):
    texts = [*stories[:5], "", " ".join([stories[5]] * 3)]
    options = {"method": "lexrank", "threshold": 0.1, "ratio": 1, "shards": 1}
    expected = summarize_to_rows(texts, **options)
    monkeypatch.setattr(threshold_graph, "MAX_GRAPH_EDGES", 4)
    monkeypatch.setattr(threshold_graph, "MAX_CACHED_EDGES", max_cached_edges)
    rows = summarize_to_rows(texts, **options)
    for row, expected_row in zip(rows, expected, strict=True):
        assert row["scores"] == pytest.approx(expected_row["scores"], abs=1e-6)
    assert summarize_to_rows(texts[-1:], **options)[0]["scores"] == rows[-1]["scores"]


def create_long_document(shape, word_count):
    words = [f"word{number}" for number in range(2000)]
    if shape == "one sentence":
        return [" ".join(np.random.default_rng(0).choice(words, word_count))]
    if shape == "identical sentences":
        return ["The mill grinds wheat beside the old river."] * (word_count // 8)
    return [" ".join(words[:length]) for length in range(1, int((2 * word_count) ** 0.5))]


@pytest.mark.parametrize("options", METHOD_OPTIONS, ids=str)
@pytest.mark.parametrize("shape", ["one sentence", "identical sentences", "growing sentences"])
def test_memory_is_linear_in_the_length_of_a_document(shape, options):
    summarize_to_rows([create_long_document(shape, 100)], **options)
    peak_bytes = []
    for word_count in (40_000, 160_000):
        document = create_long_document(shape, word_count)
        tracemalloc.start()
        try:
            assert select_sentences(document, shards=1, **options)
            peak_bytes.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
    assert peak_bytes[1] < 5 * peak_bytes[0]
