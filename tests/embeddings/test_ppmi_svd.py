import numpy as np
import pytest

import lexweave
from lexweave.embeddings import ppmi_svd
from tests.support import RUNTIMES, assert_same_tables

WORD_COUNT, DIM = 24, 6


def compute_dense_ppmi_vectors(tokens):
    counts = np.zeros((WORD_COUNT, WORD_COUNT))
    np.add.at(counts, (tokens[:, 1:], tokens[:, :-1]), 1)
    counts += counts.T
    totals = counts.sum(axis=1)
    context_probabilities = totals**0.75 / (totals**0.75).sum()
    ppmi = np.log(np.maximum(counts / np.outer(totals, context_probabilities), 1))
    left_vectors, singular_values, _ = np.linalg.svd(ppmi)
    return left_vectors[:, :DIM] * singular_values[:DIM] ** ppmi_svd._SINGULAR_VALUE_POWER


@pytest.mark.parametrize("shard_count", [1, 5])
def test_vectors_match_dense_svd(shard_count, monkeypatch):
    monkeypatch.setattr(ppmi_svd, "_PAIRS_PER_SHARD_AND_ROUND", 500)
    tokens = np.random.default_rng(0).zipf(1.2, (300, 9)) % WORD_COUNT
    options = {"window": 1, "sample": 0, "min_count": 1, "dim": DIM, "shards": shard_count}
    corpus = tokens.astype(str).tolist()
    result = lexweave.embed(corpus, tokenized=True, method="pmi", quiet=True, **options)
    actual = result.words[list(map(str, range(WORD_COUNT)))]
    expected = compute_dense_ppmi_vectors(tokens)
    assert actual @ actual.T == pytest.approx(expected @ expected.T, abs=1e-3)


def test_network_features_improve_synonym_ranks(news):
    plain, informed = (
        lexweave.embed(news, method="pmi", network=network, min_count=2, quiet=True).words
        for network in (None, "wordnet")
    )
    pairs = [("begin", "start"), ("big", "large"), ("injured", "wounded")]
    assert sum(informed.rank(*pair) for pair in pairs) < sum(plain.rank(*pair) for pair in pairs)


@pytest.mark.parametrize("runtime", RUNTIMES[:2])
def test_pmi_build_is_independent_of_runtime_and_workers(news, get_runtime_options, runtime):
    options = {"method": "pmi", "dim": 16, "unseen_words": runtime != "embedded"}
    expected = lexweave.build(news, **options, quiet=True)
    assert_same_tables(
        lexweave.build(news, **options, workers=2, **get_runtime_options(runtime)), expected
    )
