import numpy as np
import pyarrow as pa
import pytest

from lexweave.embeddings.lexicon_graph import LexiconGraph
from lexweave.embeddings.word_links import choose_influence
from lexweave.kernels.arrays import TEXT


def create_graph(network, counts_by_word):
    counts = np.array(list(counts_by_word.values()))
    return LexiconGraph(network, pa.array(list(counts_by_word), TEXT), counts)


def list_near_words(network, words):
    graph = create_graph(network, dict.fromkeys(words, 0))
    near_words = graph.compute_near_words(graph.candidate_priors).toarray()
    return {
        word: [words[column] for column in np.argsort(-row) if row[column]]
        for word, row in zip(words, near_words, strict=True)
    }


def test_inflected_forms_link_only_to_the_same_inflection(wordnet):
    words = "buy bought buys buying purchase purchased purchases purchasing".split()
    near_words = list_near_words(wordnet, words)
    assert near_words["bought"] == ["purchased"]
    assert near_words["purchased"] == ["bought"]
    assert near_words["buys"][0] == "purchases"
    assert near_words["buy"][0] == "purchase"
    assert not {"bought", "buys"} & set(near_words["buy"])


def test_names_belong_to_the_capitalized_key(wordnet):
    near_words = list_near_words(wordnet, ["Turkey", "turkey", "country", "fowl", "poultry"])
    assert near_words["Turkey"][0] == "country"
    assert near_words["turkey"][0] in ("fowl", "poultry")
    assert "turkey" not in near_words["Turkey"]


def test_frequent_domain_terms_are_not_function_words(wordnet):
    graph = create_graph(wordnet, {"in": 900, "oil": 800, "dividend": 700, "be": 10})
    assert graph.is_function_word.tolist() == [True, False, False, False]
    graph = create_graph(wordnet, {"In": 0, "oil": 0, "be": 0})
    assert graph.is_function_word.tolist() == [True, False, False]


def test_frequency_overlap_matches_direct_computation(wordnet):
    lemma_counts = np.bincount(wordnet.senses.lemmas, wordnet.senses.counts)
    network_counts = {
        word: int(lemma_counts[wordnet.lemmas.index(word).as_py()])
        for word in ("child", "wheat", "dividend")
    }
    general = create_graph(wordnet, network_counts)
    specialized = create_graph(wordnet, {"child": 1, "wheat": 49, "dividend": 50})
    total = sum(network_counts.values())
    expected = 0.01 + (network_counts["wheat"] + network_counts["dividend"]) / total
    assert general.measure_frequency_overlap() == pytest.approx(1)
    assert specialized.measure_frequency_overlap() == pytest.approx(expected)
    assert choose_influence(specialized).max_agreement > choose_influence(general).max_agreement
