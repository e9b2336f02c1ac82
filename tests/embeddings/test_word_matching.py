"""How the tokens of a text are matched with a model's words and phrases."""

from collections import Counter

import numpy as np
import pytest

import lexweave
from tests.embeddings.helpers import FAST_OPTIONS, FORMAT_1_MODEL, get_word_counts
from tests.support import to_dict

TEXT = "We use C++ and C# on .NET, and some C, for photo-\nsynthesis."


def test_embed_counts_symbol_terms_and_dehyphenated_words():
    counts = get_word_counts(lexweave.embed([TEXT], dim=8, **FAST_OPTIONS))
    assert [counts[word] for word in ("c++", "c#", ".net", "c", "photosynthesis")] == [1] * 5


def test_init_from_format_1_model_keeps_tokenization_version_1():
    result = lexweave.embed([TEXT], init=FORMAT_1_MODEL, **FAST_OPTIONS)
    counts = get_word_counts(result)
    assert (counts["c"], counts["photo"]) == (3, 1)
    assert result.manifest["tokenization_version"] == result.manifest["tokeniser"]["version"] == 1


def test_disambiguate_with_format_1_model_keeps_tokenization_version_1():
    result = lexweave.disambiguate(["photo-\nsynthesis"], model=FORMAT_1_MODEL)
    assert result.table("tokens")["word"].to_pylist() == ["photo", "synthesis"]


def test_encode_matches_cased_keys_and_prefers_exact_key(write_file):
    path = write_file(
        "vectors.txt", "5 2\nChicago 1 0\nBoston 0 1\nApple 1 1\napple -1 0\nO’Neil 0 -1\n"
    )
    result = lexweave.encode(["Chicago Boston", "chicago", "apple", "O'Neil"], model=path)
    table = result.table("vectors").to_pydict()
    assert table["coverage"] == [1] * 4
    assert np.array(table["vector"][1:]) == pytest.approx(np.array([[1, 0], [-1, 0], [0, -1]]))


def count_longest_matches(lines, phrases):
    counts = Counter()
    for words in map(str.split, lines):
        while words:
            lengths = (n for n in (3, 2) if len(words) >= n and " ".join(words[:n]) in phrases)
            length = next(lengths, 1)
            counts["_".join(words[:length])] += 1
            words = words[length:]
    return counts


@pytest.mark.parametrize("shard_count", [1, 7])
def test_listed_phrase_counts_match_naive_longest_match(write_file, shard_count):
    rng = np.random.default_rng(0)
    frequent_phrases, rare_phrase = ["a b c", "a b", "c d"], "e f"
    lines = [" ".join(rng.choice(list("abcd"), 40)) for _ in range(300)] + [rare_phrase, "e", "f"]
    phrases_path = write_file("phrases.txt", "\r\n".join([*frequent_phrases, rare_phrase]).upper())
    options = FAST_OPTIONS | {"dim": 8, "min_count": 2, "shards": shard_count}
    result = lexweave.embed(write_file("a.txt", "\n".join(lines)), phrases=phrases_path, **options)
    assert get_word_counts(result) == count_longest_matches(lines, frequent_phrases)


def test_collocations_become_tokens(news):
    words = lexweave.embed(news, phrases="auto", dim=8, **FAST_OPTIONS).words
    assert {"bin_laden", "west_bank", "yasser_arafat"} <= set(words.index_to_key)
    assert "has_been" not in words


def test_multiword_lemmas_become_tokens(model):
    assert {"new_york", "prime_minister"} <= set(model.words.index_to_key)
    assert 0 < model.manifest["network"]["share_matched"] < 0.1


def test_later_jobs_match_model_phrases(model):
    encoded = lexweave.encode(["new_york", "New York", "York new"], model=model)
    joined, spaced, reordered = encoded.table("vectors")["vector"]
    assert joined == spaced != reordered

    continued = lexweave.embed(["in New York"] * 3, init=model)
    assert get_word_counts(continued)["new_york"] == get_word_counts(model)["new_york"] + 3

    phrase_features = to_dict(model.table("features"), "word", "features")["new_york"]
    feature_table = lexweave.features([["New", "York"]], embeddings=model).table("features")
    assert set(phrase_features) <= set(feature_table["features"][0][1].as_py())
