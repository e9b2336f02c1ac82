"""The `rewrite` job."""

import re

import pytest

import lexweave

METHODS = ["random", "frequent", "central"]


def rewrite_texts(docs, **options):
    return lexweave.rewrite(docs, **options).table("texts")["text"].to_pylist()


def test_case_inflection_punctuation_and_names_are_kept():
    text = "PHYSICIANS  purchased (21st) automobiles. Physicians; "
    text += "Mr Baker has purchased an automobile in Reading.\n"
    expected = "DOCTORS  bought (21st) cars. Doctors; Mr Baker has bought an auto in Reading.\n"
    assert rewrite_texts([text]) == [expected]


def test_numbers_and_common_words_get_no_rare_substitutes():
    text = "By this time, six were not enough."
    assert rewrite_texts([text]) == [text]


@pytest.mark.parametrize("method", METHODS)
def test_rewrite_changes_only_words_and_is_batch_independent(news, method):
    stories = news.read_text().splitlines()[:30]
    texts = rewrite_texts(stories, method=method)
    for story, text in zip(stories, texts, strict=True):
        assert text != story
        assert re.sub(r"[a-zA-Z -]", "", text) == re.sub(r"[a-zA-Z -]", "", story)
    assert rewrite_texts([stories[17]], method=method) == [texts[17]]


def test_seed_changes_random_choices(news):
    story = news.read_text().splitlines()[:1]
    assert rewrite_texts(story, method="random", seed=1) != rewrite_texts(story, method="random")


def test_synonym_list_rewrites_german_text(write_file):
    network = write_file("de.txt", "schnell, rasch\nhaus, gebäude\n")
    assert rewrite_texts(["Schnell ins haus!"], network=network, language="de") == [
        "Rasch ins gebäude!"
    ]
