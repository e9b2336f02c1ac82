"""The cache of parsed networks."""

import sys
from typing import NamedTuple

import pytest

import lexweave
from lexweave import InputError
from lexweave.lexicon import cache
from lexweave.lexicon.loading import load_network
from tests.lexicon.support import get_synonyms


class Record(NamedTuple):
    value: str


class WiderRecord(NamedTuple):
    value: str
    count: int


def test_entry_of_other_format_version_is_cache_miss(monkeypatch):
    assert cache.load_or_compute("test", "key", lambda: "old") == "old"
    assert cache.load_or_compute("test", "key", lambda: "new") == "old"
    monkeypatch.setattr(cache, "FORMAT_VERSION", cache.FORMAT_VERSION + 1)
    assert cache.load_or_compute("test", "key", lambda: "new") == "new"


def test_network_format_is_in_the_cache_key_and_the_digest(write_file):
    path = write_file("net.txt", "one,uno,1\ntwo,dos,2\n")
    edges, listed = (
        load_network(path, network_format=network_format)
        for network_format in ("edges", "synonyms")
    )
    assert (get_synonyms(edges, "one"), get_synonyms(listed, "one")) == ({"uno"}, {"uno", "1"})
    assert edges.digest != listed.digest


def test_parse_with_rejected_rows_is_not_cached(write_file):
    path = write_file("net.tsv", "a\tb\tantonym\nb\tc\tsynonym\nc\td\tfriend\n")
    options = {"network": path, "network_format": "edges", "quiet": True}
    for _ in range(2):
        result = lexweave.related([("b", "c")], max_bad_records=1, **options)
        assert result.manifest["counts"]["rejected"] == 1
    with pytest.raises(InputError, match=r"net\.tsv:3: unknown relation 'friend'"):
        lexweave.related([("b", "c")], **options)


@pytest.mark.parametrize("table", ["word,synonyms\ncar,auto\n", "source,target\ncar,auto\n"])
def test_skipped_title_is_reported_also_from_the_cache(write_file, table):
    path = write_file("net.csv", f"Thesaurus\n{table}")
    for _ in range(2):
        manifest = lexweave.related([("car", "auto")], network=path, quiet=True).manifest
        assert manifest["skipped_lines"] == [{"where": f"{path}:1", "text": "Thesaurus"}]


@pytest.mark.parametrize("new_class", [None, WiderRecord])
def test_record_of_unknown_class_or_shape_is_cache_miss(monkeypatch, new_class):
    cache.load_or_compute("test", "key", lambda: Record("old"))
    assert cache.load_or_compute("test", "key", lambda: "new") == Record("old")
    monkeypatch.setattr(sys.modules[__name__], "Record", new_class)
    assert cache.load_or_compute("test", "key", lambda: "new") == "new"
