"""Relations imported through the Interlingual Index."""

import re

import numpy as np
import pytest

import lexweave
from lexweave import InputError
from lexweave.lexicon.interlingual import resolve_dependencies
from lexweave.lexicon.loading import load_network
from tests.lexicon.support import format_lexicon


def list_ancestors(network, name):
    synset = network.synsets.names.index(name).as_py()
    return network.synsets.names.take(network.find_ancestors(np.array([synset]))[0]).to_pylist()


ENGLISH = format_lexicon(
    "omw-en",
    "en",
    [("animal", 1, None), ("canine", 2, 1), ("dog", 3, 2), ("cat", 4, 1), ("pain", 6, 1)],
)


FRENCH_SYNSETS = [("bête", 1, None), ("chien", 3, None), ("chat", 4, None), ("pain", 5, None)]


FRENCH = format_lexicon("omw-fr", "fr", FRENCH_SYNSETS, '<Requires id="omw-en" version="1.4"/>')


@pytest.mark.parametrize("attribute", ["id", "ref"])
def test_missing_required_lexicon_is_named_in_error(write_file, attribute):
    path = write_file("fr.xml", FRENCH.replace("Requires id", f"Requires {attribute}"))
    with pytest.raises(InputError, match=r"fr\.xml:1: .*'omw-en', which is not given"):
        load_network(path, language="fr")


def test_relations_are_imported_across_gap_without_english_lemmas(write_file):
    write_file("omw/en.xml", ENGLISH)
    network = load_network(write_file("omw/fr.xml", FRENCH).parent, language="fr")
    assert list_ancestors(network, "omw-fr-3") == ["omw-fr-3", "omw-fr:omw-en-2", "omw-fr-1"]
    assert network.lemmas.to_pylist() == ["bête", "chat", "chien", "pain"]
    assert (len(network.senses.keys), network.inflections.rules) == (4, [])


@pytest.mark.parametrize("language", ["fr", "en"])
def test_jobs_accept_required_lexicon_as_second_network(write_file, language):
    networks = [write_file("fr.xml", FRENCH), write_file("en.xml", ENGLISH)]
    options = {"network": networks, "language": language, "quiet": True}
    result = lexweave.related([("chien", "chat"), ("chien", "pain")], **options)
    related, unrelated = result.table("pairs")["score"].to_pylist()
    assert related > 0.1
    assert unrelated == pytest.approx(0, abs=1e-6)
    texts = ["chien chat bête pain"] * 9
    assert lexweave.build(texts, **options).senses_of("chien")
    for job in (lexweave.disambiguate, lexweave.chains, lexweave.rewrite):
        assert job(texts, **options).manifest["counts"]["mentions"] == 36


def test_lexicon_without_requirement_imports_available_relations(write_file, caplog):
    path = write_file("net/fr.xml", format_lexicon("fr", "fr", FRENCH_SYNSETS))
    lexweave.related([("chien", "chat")], network=path)
    assert "has no relations" in caplog.text
    write_file("net/en.xml", ENGLISH)
    assert list_ancestors(load_network(path.parent), "fr-4") == ["fr-4", "fr-1"]


def test_wordnet_30_provides_relations(write_file, wordnet):
    # In the Interlingual Index, i46360 is the domestic dog and i35545 is `entity`.
    synsets = [("chien", 46360, None), ("entité", 35545, None)]
    french = load_network(write_file("fr.xml", format_lexicon("fr", "fr", synsets)))
    resolved, _ = resolve_dependencies([french, wordnet], "fr")
    ancestors = list_ancestors(resolved, "fr-46360")
    expected = list_ancestors(wordnet, "dog.n.01")
    assert ancestors == ["fr-46360", *(f"fr:{name}" for name in expected[1:-1]), "fr-35545"]


def test_wordnet_30_ili_numbers_match_abui_wordnet(data, wordnet):
    path = data / "lexicons" / "wn-lmf" / "abwn.xml"
    abui, _ = resolve_dependencies([load_network(path), wordnet], "xx")
    nouns = re.findall(r'<Synset id="(abwn-\d+-n)"', path.read_text())
    roots = {list_ancestors(abui, name)[-1] for name in nouns[:200]}
    assert roots == {"abwn:entity.n.01"}
