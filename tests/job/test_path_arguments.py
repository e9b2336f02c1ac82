"""The type of an argument decides whether it is paths or data."""

from pathlib import Path

import pytest

import lexweave
from lexweave import InputError


def extract_keywords(docs, **options):
    return lexweave.keywords(docs, quiet=True, **options).table("keywords")["keywords"].to_pylist()


def test_argument_type_decides_between_paths_and_texts(write_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_file("notes.txt", "Granite")
    assert extract_keywords(["Node.js"]) == [["Node.js"]]
    assert extract_keywords(["notes.txt", "Basalt"])[1] == ["Basalt"]
    for source in ("notes.txt", Path("notes.txt"), [Path("notes.txt")]):
        assert extract_keywords(source) == [["Granite"]]
    for source in (["notes.txt"], ["notes.txt", str(tmp_path)]):
        with pytest.raises(InputError, match="may be paths or texts"):
            extract_keywords(source)
    config = write_file("job.toml", 'docs = ["notes.txt"]')
    assert extract_keywords(None, config=config) == [["Granite"]]


@pytest.mark.parametrize("text", ["my notes/missing article.txt", "Why? " * 2000, "a\0b"])
def test_str_is_never_a_text(text):
    with pytest.raises(InputError, match=r"no such file.*pass texts in a list"):
        lexweave.keywords(text)


def test_list_of_str_is_paths_where_it_cannot_be_data(write_file):
    files = [str(write_file("1.txt", "a b\n")), str(write_file("2.txt", "c d\n"))]
    vertices = lexweave.graph("components", files, quiet=True).table("vertices")
    assert sorted(vertices["id"].to_pylist()) == ["a", "b", "c", "d"]
