"""Words that are hyphenated at a line end."""

import pytest

from lexweave.corpus.wrapped_text import join_hyphenated_blocks
from tests.corpus.helpers import (
    format_json_lines,
    read_corpus,
)


@pytest.mark.parametrize("line_break", ["\n", " \r\n  "])
@pytest.mark.parametrize("shard_count", [1, 2, 7, 31])
def test_hyphenated_words_are_joined_on_any_shard_count(write_file, shard_count, line_break):
    path = write_file("wrapped.txt", f"green photo-{line_break}synthesis\n" * 50)
    assert read_corpus(path, shard_count).split() == [b"green", b"photosynthesis"] * 50
    for settings in ({"tokenization_version": 1}, {"tokenized": True}):
        assert read_corpus(path, shard_count, **settings).split()[1] == b"photo-"


def test_hyphenated_words_are_joined_across_blocks_but_not_across_records(write_file):
    blocks = [b"green photo-\n", b"synthesis and a well-\n", b"known end-\n"]
    assert (
        b"".join(join_hyphenated_blocks(blocks))
        == b"green photosynthesis and a well-\nknown end-\n"
    )
    path = write_file("c.jsonl", format_json_lines(["photo-\nsynthesis photo-", "synthesis"]))
    assert read_corpus(path).split() == [b"photosynthesis", b"photo-", b"synthesis"]
