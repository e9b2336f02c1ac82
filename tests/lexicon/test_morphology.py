"""Matching words with lemmas."""

import functools
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

import lexweave
from lexweave.lexicon.loading import load_network
from lexweave.lexicon.morphology import find_sense_candidates
from tests.lexicon.support import find_sense_keys


def test_inflected_forms_map_to_lemmas_on_concurrent_threads(wordnet):
    lemmas = {
        "mice": {"mouse"},
        "Churches": {"church"},
        "ran": {"run"},
        "axes": {"ax", "axe", "axis"},
    }
    with ThreadPoolExecutor(8) as pool:
        actual = pool.map(functools.partial(find_sense_keys, wordnet), list(lemmas) * 4)
    assert [{key.partition("%")[0] for key in keys} for keys in actual] == [*lemmas.values()] * 4


@pytest.mark.parametrize(
    ("lemmas", "word"),
    [
        (["o’clock"], "O'Clock"),
        (["o'clock"], "o’clock"),
        (["e\u2011mail"], "e-mail"),
        (["ice cream"], "ice\u202fcream"),
        (["كَتَبَ", "كُتُب"], "كتـــب"),
    ],
    ids=range(5),
)
def test_lemmas_match_across_typographic_variants(write_file, lemmas, word):
    network = load_network(write_file("net.txt", "".join(f"{lemma}, other\n" for lemma in lemmas)))
    senses = find_sense_candidates(network, pa.array([word])).senses
    actual = network.lemmas.take(network.senses.lemmas[senses]).to_pylist()
    assert len(actual) == len(lemmas)
    assert "other" not in actual


@pytest.mark.parametrize(
    ("lemma", "written"),
    [
        ("five o’clock shadow", "five o'clock shadow"),
        ("cat's eye", "cat’s\u00a0eye"),
        ("e\u2011mail", "e-mail"),
    ],
    ids=range(3),
)
def test_disambiguate_finds_variants_of_multiword_lemmas(write_file, lemma, written):
    path = write_file("net.txt", f"{lemma}, other\n")
    result = lexweave.disambiguate([f"We like {written} today."], network=path, quiet=True)
    assert result.manifest["counts"]["mentions"] == 1


def test_tokenization_version_1_distinguishes_typographic_variants(write_file):
    network = load_network(write_file("net.txt", "o’clock, hour\n"))._replace(
        tokenization_version=1
    )
    assert find_sense_candidates(
        network, pa.array(["o'clock", "o’clock"])
    ).word_indices.tolist() == [1]
