"""The vocabulary, and the distribution of a corpus over the shards."""

from collections import Counter

import pytest

import lexweave
from lexweave import InputError
from tests.corpus.helpers import (
    EMBED_OPTIONS,
)
from tests.support import to_dict


@pytest.mark.parametrize("name", ["one.txt", "one.txt.gz"])
def test_single_file_is_distributed_over_all_shards(write_file, news, name):
    result = lexweave.embed(write_file(name, news.read_text()), **EMBED_OPTIONS)
    assert all(shard["rows_read"] > 30 for shard in result.manifest["shard_stats"])


@pytest.mark.parametrize("options", [{}, {"memory": 0.05}, {"memory": 0.05, "max_vocab": 500}])
def test_word_counts_are_exact_under_any_memory_budget(news, options):
    counts = sorted(Counter(news.read_text().split()).items(), key=lambda item: (-item[1], item[0]))
    kept = [(word, count) for word, count in counts if count >= 2][: options.get("max_vocab")]
    words = lexweave.embed(news, tokenized=True, **EMBED_OPTIONS, **options).table("words")
    assert list(to_dict(words, "word", "count").items()) == kept


def test_flat_token_list_error_shows_expected_shape():
    with pytest.raises(InputError, match=r'\[\["a", "b"\]'):
        lexweave.embed(["one", "two"] * 9, tokenized=True)


def test_collocations_are_independent_of_memory_budget(news):
    expected = lexweave.embed(news, phrases="auto", **EMBED_OPTIONS)
    assert expected.manifest["counts"]["phrases"] > 10
    actual = lexweave.embed(news, phrases="auto", memory=0.05, **EMBED_OPTIONS)
    for column in ("word", "count"):
        assert actual.table("words")[column] == expected.table("words")[column]
