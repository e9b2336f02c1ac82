"""`topics` on collections with planted topics, and on degenerate ones."""

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import adjusted_rand_score, homogeneity_score

import lexweave
from lexweave.errors import InputError
from tests.support import assert_same_tables

SUBJECTS = (
    "wheat harvest barley farmer tractor orchard".split(),
    "goalkeeper stadium referee striker penalty trophy".split(),
    "galaxy telescope comet planet nebula orbit".split(),
)


def generate_documents(document_count, sentence_count=3):
    """Return texts and their subjects. Every text also has the phrase "mln dlrs"."""
    rng = np.random.default_rng(0)
    labels = rng.choice(3, document_count, p=[0.5, 0.3, 0.2])
    template = "The {} and the {} of a {}. " * sentence_count + "It is in mln dlrs."
    texts = [template.format(*rng.choice(SUBJECTS[label], 3 * sentence_count)) for label in labels]
    return texts, labels


def get_labels(result):
    return result.table("documents")["topic"].to_numpy()


@pytest.mark.parametrize("sentence_count", [3, 60], ids=["lsa", "lsa and skip-gram"])
def test_planted_topics_are_found_and_described(sentence_count):
    texts, labels = generate_documents(120, sentence_count)

    result = lexweave.topics(texts, k=3, top=3, sentences=2)

    assert result.table("documents")["id"].to_pylist() == list(range(120))
    assert get_labels(result).tolist() == labels.tolist()
    topics = result.table("topics").to_pylist()
    assert [topic["size"] for topic in topics] == np.bincount(labels).tolist()
    for topic, words in zip(topics, SUBJECTS, strict=True):
        assert len(topic["keywords"]) == 3
        assert set(topic["keywords"]) <= set(words)
        sentences = topic["summary"].removesuffix(".").split(". ")
        members = " ".join(np.array(texts)[labels == topic["topic"]])
        assert len(sentences) == 2
        assert all(sentence in members for sentence in sentences)


def test_leiden_does_not_mix_subjects():
    texts, labels = generate_documents(120)
    fine, coarse = (lexweave.topics(texts, resolution=value) for value in (2, 0.2))
    assert get_labels(coarse).tolist() == labels.tolist()
    assert get_labels(fine).max() > 2
    assert homogeneity_score(labels, get_labels(fine)) == pytest.approx(1)


def test_result_does_not_depend_on_the_threads():
    texts, _ = generate_documents(120)
    assert_same_tables(*(lexweave.topics(texts, k=5, threads=count) for count in (1, 2)))


def test_model_supplies_the_word_vectors(news, model):
    texts = news.read_text().splitlines()
    topics = lexweave.topics(texts, k=8, model=model).table("topics").to_pylist()
    phrase_lists = [" ".join(topic["keywords"]) for topic in topics]
    for word in ("Arafat", "Laden"):
        assert sum(word in phrases for phrases in phrase_lists) in (1, 2)


@pytest.mark.parametrize("has_keys", [False, True])
def test_given_vectors_decide_the_topics(has_keys):
    texts, _ = generate_documents(60)
    ids, labels = [f"d{index}" for index in range(60)], np.arange(60) % 2
    vectors = np.eye(2)[labels] + np.random.default_rng(0).normal(0, 0.1, (60, 2))
    if has_keys:
        vectors = pa.table({"key": ids[::-1], "vector": vectors[::-1].tolist()})

    result = lexweave.topics(pa.table({"id": ids, "text": texts}), 2, vectors=vectors, memory=0.002)

    assert adjusted_rand_score(labels, get_labels(result)) == 1


def test_document_without_content_words_has_no_topic():
    result = lexweave.topics(["", "wheat", None, "the of", "comet", "wheat", "42"], k=2)
    assert get_labels(result).tolist() == [-1, 0, -1, -1, 1, 0, -1]
    assert result.table("topics")["keywords"].to_pylist() == [["wheat"], ["comet"]]
    assert result.manifest["counts"]["unassigned"] == 4


@pytest.mark.parametrize("document_count", [1, 200])
def test_identical_documents_are_one_topic(document_count):
    result = lexweave.topics(["The wheat harvest is late."] * document_count)
    [topic] = result.table("topics").to_pylist()
    assert topic["size"] == document_count
    assert topic["summary"] == "The wheat harvest is late."
    assert topic["keywords"][0] == "wheat harvest"


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (["wheat", "comet"], {"k": 3}, "number of documents is 2"),
        (["wheat", "", ""], {"k": 2}, "only 1 documents have content words"),
        (["The wheat harvest."] * 9, {"k": 2}, "fewer than 2 documents differ"),
        (["", "the"], {}, "no words except stop words"),
        (["wheat", "comet"], {"vectors": np.eye(3)}, "3 vectors without keys"),
        (["wheat"], {"vectors": pa.table({"word": ["wheat"], "vector": [[1.0]]})}, "document '0'"),
    ],
)
def test_bad_input_gives_a_short_error(texts, options, message):
    with pytest.raises(InputError, match=message):
        lexweave.topics(texts, **options)
