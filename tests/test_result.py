"""`find_neighbours`, and the message where gensim is missing."""

import sys

import numpy as np
import pytest

import lexweave
from lexweave import InputError, LexweaveError
from lexweave.embeddings.knn.cosine_index import CosineIndex
from tests.support import ROOT

MODEL = ROOT / "tests" / "formats" / "v1" / "model"


def test_neighbours_match_gensim():
    pytest.importorskip("gensim")
    model = lexweave.load(MODEL)
    for word in model.words.index_to_key[:20]:
        words, cosines = zip(*model.find_neighbours(word, top=7), strict=True)
        expected_words, expected = zip(*model.words.most_similar(word, topn=7), strict=True)
        assert words == expected_words
        assert cosines == pytest.approx(expected, abs=1e-5)


def test_only_keyed_vectors_need_gensim(monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)
    model = lexweave.load(MODEL)
    word = model.table("words")["word"][0].as_py()
    assert len(model.find_neighbours(word)) == 10
    assert model.find_neighbours(word.upper()) == model.find_neighbours(word)
    for name in ("words", "senses"):
        with pytest.raises(LexweaveError, match=rf"^`\.{name}` needs gensim.*scripts/setup.*$"):
            getattr(model, name)


def test_unknown_word_and_bad_top_are_refused():
    model = lexweave.load(MODEL)
    with pytest.raises(InputError, match="'qqzzy' is not among the"):
        model.find_neighbours("qqzzy")
    with pytest.raises(InputError, match="top must be"):
        model.find_neighbours("qqzzy", top=0)


def test_zero_vectors_ties_and_small_vocabularies():
    vectors = np.array([[2, 0], [0, 0], [0, 1], [-1, 0], [3, 0]], np.float32)
    neighbours = CosineIndex(list("abcde"), vectors).find_neighbours(0, 10)
    assert neighbours == [("e", 1), ("b", 0), ("c", 0), ("d", -1)]
    assert CosineIndex(["a"], vectors[:1]).find_neighbours(0, 10) == []


def test_main_table_is_the_default(model):
    assert model.table().equals(model.table("words"))
    assert list(model.to_pandas().columns) == ["word", "count", "vector"]
    assert list(model.to_pandas("clusters").columns) == ["key", "cluster", "distance"]


def test_repr_shows_the_first_rows():
    edges = [(f"v{index}\x1b", "hub") for index in range(7)]
    result = lexweave.graph("components", edges, shards=3, quiet=True)
    title, size, header, *rows = repr(result).splitlines()
    assert title.startswith("<lexweave graph result at ")
    assert (size, header.split()) == ("vertices: 8 rows", ["id", "value"])
    expected_ids = [key.strip("\x1b") for key in result.table()["id"].to_pylist()[:5]]
    assert [row.split() for row in rows] == [[key, "hub"] for key in expected_ids]
    assert "\x1b" not in repr(result)
