"""`--init`: continue an earlier model, or start from vectors that were trained elsewhere."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import lexweave
from lexweave import InputError
from lexweave.embeddings.skipgram import rounds
from tests.embeddings.helpers import FAST_OPTIONS, get_word_counts
from tests.support import to_dict

LINES_WITH_NEW_WORD = ["the police said the zorblat was found in sydney"] * 6


def test_init_adds_words_and_counts_and_keeps_vectors_and_clusters(model, news):
    lines = [*news.read_text().splitlines()[:100], *LINES_WITH_NEW_WORD]
    continued = lexweave.build(lines, init=model, quiet=True)

    old_counts, new_counts = get_word_counts(model), get_word_counts(continued)
    added_counts = get_word_counts(lexweave.embed(lines, phrases="none", dim=8, **FAST_OPTIONS))
    assert new_counts["zorblat"] == 6
    assert new_counts["said"] == old_counts["said"] + added_counts["said"]
    assert old_counts.keys() < new_counts.keys()

    frequent_words = model.words.index_to_key[:1000]
    cosines = {
        word: model.words.get_vector(word, norm=True) @ continued.words.get_vector(word, norm=True)
        for word in old_counts
    }
    assert np.mean([cosines[word] for word in frequent_words]) > 0.9
    old_labels = to_dict(model.table("clusters"), "key", "cluster")
    new_labels = to_dict(continued.table("clusters"), "key", "cluster")
    assert np.mean([old_labels[word] == new_labels[word] for word in frequent_words]) > 0.8

    moved_most = continued.manifest["init"]["moved_most"][0]
    assert moved_most == {
        "word": min(cosines, key=cosines.get),
        "cosine": pytest.approx(min(cosines.values()), abs=1e-3),
    }
    assert f"<b>{moved_most['word']}</b>" in Path(continued.path, "report.html").read_text()


def test_pretrained_vectors_initialize_their_words(write_file):
    path = write_file("glove.txt", "Paris 1 2 3\npolice 4 5 6\n")
    result = lexweave.embed(LINES_WITH_NEW_WORD, init=path, alpha=1e-6, shards=3, quiet=True)
    assert result.words["Paris"].tolist() == [1, 2, 3]
    assert result.words["police"] == pytest.approx([4, 5, 6], abs=1e-3)
    counts = get_word_counts(result)
    assert (counts["Paris"], counts["zorblat"]) == (0, 6)


@pytest.mark.parametrize("shard_count", [1, 3])
def test_cased_key_initializes_lower_case_word(write_file, shard_count):
    path = write_file(
        "vectors.txt", "5 2\nChicago 1 0\nBoston 0 1\nApple 1 1\napple -1 0\nO’Neil 0 -1\n"
    )
    result = lexweave.embed(
        ["Chicago Boston"], init=path, alpha=1e-6, shards=shard_count, **FAST_OPTIONS
    )
    vectors = to_dict(result.table("words"), "word", "vector")
    assert vectors["chicago"] == pytest.approx(vectors["Chicago"], abs=1e-3)
    assert vectors["boston"] == pytest.approx(vectors["Boston"], abs=1e-3)


@pytest.mark.parametrize(("name", "value"), [("dim", 100), ("tokenized", True), ("language", "de")])
def test_conflicting_dimension_or_tokenizer_is_rejected(model, name, value):
    with pytest.raises(InputError, match=f"was made with {name} "):
        lexweave.embed(LINES_WITH_NEW_WORD, init=model, **{name: value})


def test_overwriting_the_initial_model_is_atomic(model, tmp_path, monkeypatch):
    directory = shutil.copytree(model.path, tmp_path / "model")
    options = {"init": directory, "out": directory, "overwrite": True}
    with monkeypatch.context() as patch:
        patch.setattr(rounds, "_MAX_WEIGHT", 0)
        with pytest.raises(lexweave.LexweaveError, match="diverged"):
            lexweave.embed(LINES_WITH_NEW_WORD, **options)
    assert get_word_counts(lexweave.load(directory)) == get_word_counts(model)
    assert "zorblat" in lexweave.embed(LINES_WITH_NEW_WORD, **options).words
