"""Fixtures of the lexicon tests."""

import pytest

from tests.lexicon.samples import TINY_DATABASE


@pytest.fixture(autouse=True)
def isolate_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LEXWEAVE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def tiny_database(write_file):
    """The `dict` directory of a WordNet database with three synsets."""
    paths = [write_file(f"WordNet/dict/{name}", text) for name, text in TINY_DATABASE.items()]
    return paths[0].parent
