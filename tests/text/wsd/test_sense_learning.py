"""`build` learns senses from its corpus. The oracle is a corpus generated from known senses."""

import html
from pathlib import Path

import numpy as np
import pytest

import lexweave
from lexweave.components.disambiguator import Disambiguator

DEVICE, RODENT = "mouse%1:06:00::", "mouse%1:05:00::"
FACTORY, FLORA = "plant%1:06:01::", "plant%1:03:00::"
#: By topic: its share of the lines, its ambiguous phrase, and its other words.
TOPICS = {
    "computing": (
        0.36,
        "zorp mouse",
        "computer screen cursor electronic device keyboard controls display software button",
    ),
    "animals": (0.04, "blick mouse", "rodent rat tail ears snout fur hamster squirrel nest burrow"),
    "botany": (
        0.3,
        "the plant",
        "botany organism flora flower leaf seed herb shrub root stem living",
    ),
    "sailing": (0.3, "the boat", "sail harbor anchor deck mast crew voyage ocean wave captain"),
}


def generate_lines(line_count, seed=0):
    rng = np.random.default_rng(seed)
    shares, phrases, vocabularies = zip(*TOPICS.values(), strict=True)
    lines = []
    for topic in rng.choice(len(TOPICS), line_count, p=shares):
        words = rng.choice([*vocabularies[topic].split(), "the", "of", "a"], 14).tolist()
        words.insert(rng.integers(len(words)), phrases[topic])
        lines.append(" ".join(words))
    return lines


@pytest.fixture(scope="module")
def lines():
    return generate_lines(30_000)


@pytest.fixture(scope="module")
def planted_model(lines):
    return lexweave.build(lines, dim=16, epochs=2, shards=3, quiet=True)


@pytest.fixture(scope="module")
def disambiguator(planted_model):
    return Disambiguator(model=planted_model)


def find_sense(disambiguator, text, word):
    return next(row for row in disambiguator(text) if row.word == word)


def test_corpus_overrules_the_first_sense_of_wordnet(planted_model, wordnet):
    counts = dict(zip(wordnet.senses.keys.to_pylist(), wordnet.senses.counts, strict=True))
    assert counts[RODENT] > counts[DEVICE] and counts[FACTORY] > counts[FLORA]
    assert dict(planted_model.senses_of("mouse"))[DEVICE] == pytest.approx(0.9, abs=0.15)
    assert planted_model.senses_of("plant")[0][0] == FLORA


def test_senses_table_and_features_have_the_learned_weights(planted_model):
    rows = [row for row in planted_model.table("senses").to_pylist() if row["word"] == "mouse"]
    weights = {row["sense"]: row["weight"] for row in rows}
    assert weights == pytest.approx(dict(planted_model.senses_of("mouse")))
    features = {row["word"]: row["features"] for row in planted_model.table("features").to_pylist()}
    assert f"sense={DEVICE}" in features["mouse"]


def test_unseen_lines_get_the_senses_that_generated_them(disambiguator):
    lines = generate_lines(300, seed=1)
    uses = [(line, row) for line in lines for row in disambiguator(line) if row.word == "mouse"]
    expected = [DEVICE if "zorp" in line else RODENT for line, _ in uses]
    actual = [row.sense for _, row in uses]
    assert RODENT in expected
    assert actual == expected


def test_adjacent_word_that_only_the_corpus_knows_is_evidence(planted_model, disambiguator):
    assert find_sense(disambiguator, "a zorp mouse", "mouse").sense == DEVICE
    assert find_sense(disambiguator, "a blick mouse", "mouse").sense == RODENT
    weights = {
        (row["sense"], row["word"]): row["weight"]
        for row in planted_model.table("collocations").to_pylist()
        if row["position"] == -1
    }
    assert weights[RODENT, "blick"] > 0 > weights[DEVICE, "blick"]


def test_text_unlike_the_corpus_keeps_the_general_weights(disambiguator):
    unrelated = "She said that her mother had gone to church with the children that night. "
    assert find_sense(disambiguator, "A mouse.", "mouse").sense == DEVICE
    assert find_sense(disambiguator, 40 * unrelated + "A mouse.", "mouse").sense == RODENT


def test_inflected_forms_answer_through_their_lemma(planted_model, model):
    for form, lemma in [("mice", "mouse"), ("plants", "plant"), ("Plant", "plant")]:
        senses = planted_model.senses_of(form)
        assert senses[0][0] == planted_model.senses_of(lemma)[0][0]
        assert sum(weight for _, weight in senses) == pytest.approx(1)
    assert all("%2" in sense for sense, _ in planted_model.senses_of("planted"))
    assert planted_model.senses_of("zorps") == []
    assert "attacks" in model.table("words")["word"].to_pylist()
    assert model.senses_of("attacks")[0][0].startswith("attack%1")


def test_report_shows_characteristic_terms_and_changed_senses(planted_model):
    page = html.unescape(Path(planted_model.path, "report.html").read_text())
    terms, changes = page.split("<h2>")[1:3]
    assert "<b>mouse</b>" in terms and "<b>the</b>" not in terms
    assert changes.index(DEVICE) < changes.index(RODENT)


def test_small_corpus_keeps_the_weights_of_wordnet(lines, wordnet):
    result = lexweave.build(lines[:300], dim=16, quiet=True)
    rows = np.flatnonzero(wordnet.senses.lemmas == wordnet.lemmas.index("mouse").as_py())
    priors = wordnet.senses.counts[rows] + 1 / wordnet.senses.ranks[rows]
    keys = wordnet.senses.keys.take(rows).to_pylist()
    expected = dict(zip(keys, priors / priors.sum(), strict=True))
    assert dict(result.senses_of("mouse")) == pytest.approx(expected)
    assert "sense_profiles" not in result.tables


@pytest.mark.parametrize("method", ["skipgram", pytest.param("pmi", marks=pytest.mark.exhaustive)])
def test_network_without_counts_or_glosses_learns_from_its_synonyms(lines, write_file, method):
    network = write_file("synonyms.txt", "mouse, rodent, rat\nmouse, cursor, keyboard\n")
    options = {"network": network, "quiet": True}
    result = lexweave.build(lines, dim=16, epochs=2, method=method, **options)
    [(device, weight), (rodent, _)] = result.senses_of("mouse")
    assert weight > 0.7
    texts = ["computer screen mouse software", "fur tail blick mouse nest"]
    rows = lexweave.disambiguate(texts, model=result, **options).table("tokens").to_pylist()
    assert [row["sense"] for row in rows if row["word"] == "mouse"] == [device, rodent]


@pytest.mark.parametrize(
    "synonyms",
    [
        "mouse, rodent, rat\n",
        "mouse, rodent, rat\nxx, yy, zz\nxx, vv, ww\n",
        "the, a, of\nthe, yy, zz\n",
    ],
)
def test_network_with_nothing_to_learn_is_usable(lines, write_file, synonyms):
    options = {"network": write_file("synonyms.txt", synonyms), "quiet": True}
    result = lexweave.build(lines[:7000], dim=3, epochs=1, shards=2, **options)
    assert (
        len(lexweave.disambiguate(["xx mouse", ""], model=result, **options).table("tokens")) == 2
    )


def test_profiles_of_another_network_are_not_applied(planted_model, write_file):
    network = write_file("synonyms.txt", "mouse, rodent, rat\nmouse, cursor, keyboard\n")
    disambiguator = Disambiguator(model=planted_model, network=network)
    text = "computer screen mouse software"
    without_model = find_sense(Disambiguator(network=network), text, "mouse")
    assert find_sense(disambiguator, text, "mouse").score == pytest.approx(without_model.score)
