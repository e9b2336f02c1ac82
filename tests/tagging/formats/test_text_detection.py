"""The choice between raw text and columns."""

import re

import pytest

import lexweave
from tests.tagging.support import (
    list_entities,
)


def test_unspaced_lines_are_text_and_unspaced_words_are_columns(write_file):
    records = [{"text": "我住在北京。", "label": [[3, 5, "LOC"]]}] * 5
    model = lexweave.train(records, quiet=True)
    for content in ("我住在北京。\n他也住在北京。\n", "我住在北京\n\n他也住在北京\n"):
        result = lexweave.tag(write_file("a.txt", content), model=model)
        assert list_entities(result) == [("北京", "LOC")] * 2
    result = lexweave.tag(write_file("b.txt", "我\n住在\n北京\n\n他\n来\n"), model=model)
    assert result.table("tags")["tokens"].to_pylist() == [["我", "住在", "北京"], ["他", "来"]]


@pytest.mark.parametrize("content", ["Paris\nOslo\nAlan\n", "Oslo NN\nis VB\n\nAlan NN\nran VB\n"])
def test_ambiguous_file_requires_input_format(write_file, run_failing_command, tagger, content):
    path = write_file("a.txt", content)
    assert "--input-format" in run_failing_command("tag", path, "--model", tagger.path)
    expected_tokens = {"text": content.split(), "conll": re.findall(r"(?m)^\S+", content)}
    for input_format, expected in expected_tokens.items():
        tokens = lexweave.tag(path, model=tagger, input_format=input_format).table("tags")["tokens"]
        assert tokens.combine_chunks().flatten().to_pylist() == expected


def test_question_mark_in_text_is_not_unknown_label(write_file, tagger):
    result = lexweave.tag(write_file("a.txt", "Alan lives in Oslo ?\n"), model=tagger)
    assert ("Oslo", "LOC") in list_entities(result)
