"""Format detection, ambiguous files and `--network-format`."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lexweave
from lexweave import InputError
from lexweave.lexicon.loading import load_network
from lexweave.lexicon.network import Relation
from tests.lexicon.samples import LMF_DOCUMENT
from tests.lexicon.support import get_synonyms


@pytest.mark.parametrize(
    ("content", "line_number"),
    [
        ("a b\nc d\ne f 1\ng h 2\ni j 3\n", 1),
        ("twelve,dozen,12\ncar,auto,motorcar\n", 2),
        ("hot\tcold\tantonym\nbig\tlarge\n", 2),
        ("car auto 1\n" * 3000 + "bar pub inn\n", 3001),
        ("a b 0.5 1999\nc d 0.25 2001\n", 1),
    ],
    ids=range(5),
)
def test_ambiguous_edge_list_error_names_line_and_option(write_file, content, line_number):
    path = write_file("net.txt", content)
    with pytest.raises(InputError, match=rf"net\.txt:{line_number}: .*network_format='edges'"):
        load_network(path)
    words = set(content.replace(",", " ").split())
    assert set(load_network(path, network_format="synonyms").lemmas.to_pylist()) == words


def test_network_format_applies_per_network(write_file):
    networks = [write_file("a.txt", "one,uno,1\n"), write_file("b.txt", "two,dos,2\n")]
    pairs = [("one", "1"), ("two", "2")]
    result = lexweave.related(pairs, network=networks, network_format=["edges", "synonyms"])
    assert result.table("pairs")["score"].to_pylist() == [None, pytest.approx(1)]
    with pytest.raises(InputError, match="has 3 values"):
        lexweave.related(pairs, network=networks, network_format=["edges"] * 3)


def test_ambiguous_delimiter_error_names_line_and_option(write_file):
    path = write_file("net.txt", "big large\nfast quick\nNew York, NYC\n")
    with pytest.raises(InputError, match=r"net\.txt:1: .*line 3.*delimited-synonyms"):
        load_network(path)
    assert get_synonyms(load_network(path, network_format="delimited-synonyms"), "nyc") == {
        "new_york"
    }
    assert get_synonyms(load_network(path, network_format="spaced-synonyms"), "big") == {"large"}


@pytest.mark.parametrize(
    ("content", "word", "expected"),
    [
        ('"Washington, D.C.",DC\n', "dc", {"washington,_d.c."}),
        ('word,synonyms\ncar,"auto, motorcar"\n', "car", {"auto", "motorcar"}),
        ("1,800 1800\nbig large\n", "1800", {"1,800"}),
        ("windows, ms windows 10\n", "windows", {"ms_windows_10"}),
        ("source, origin, root\ncar, auto\n", "root", {"source", "origin"}),
        ("car auto motorcar\nbar pub inn\ntwelve dozen 12\n", "12", {"twelve", "dozen"}),
        ("word1 word2 score\ncar auto 0.5\nbar pub 1\n", "car", {"auto"}),
        ("car;auto;0,5\nbar;pub;1\n", "car", {"auto"}),
        ("like similar 0.5\nsame other 0.1\n", "like", {"similar"}),
        ("weight,target,source\n0.5,auto,car\n", "car", {"auto"}),
        ("synonym\tcar\tauto\nantonym\tcar\tbus\n", "car", {"auto"}),
        ("car\tauto\tsynonym \ncar\tbus\tantonym\n", "car", {"auto"}),
        ("synonyms,word\nauto,car\nname,word\n", "word", {"name"}),
        ("\\#1\\,000 => \\#1\\,000, a\\=>b\n", "a=>b", {"#1,000"}),
    ],
    ids=range(14),
)
def test_unambiguous_file_is_detected(write_file, content, word, expected):
    assert get_synonyms(load_network(write_file("net.txt", content)), word) == expected


def test_header_with_other_columns_is_not_read_as_synonyms(write_file):
    with pytest.raises(InputError, match=r"net\.csv:1: .*not synonyms"):
        load_network(write_file("net.csv", "word,synonyms,remarks\ncar,auto,checked\n"))


def test_synonyms_above_a_possible_header_are_not_skipped(write_file):
    path = write_file("net.txt", "car, auto\nterm, synonym\nbar, pub\n")
    with pytest.raises(InputError, match=r"net\.txt:2: .*header=False"):
        load_network(path)
    assert get_synonyms(load_network(path, header=False), "car") == {"auto"}


@pytest.mark.parametrize("name", ["net.csv", "net.jsonl", "net.parquet", "part-00000"])
def test_relation_column_is_read_with_weight_column(write_file, tmp_path, name):
    rows = [
        {"source": "hot", "target": "cold", "weight": 1.0, "relation": "antonym"},
        {"source": "hot", "target": "warm", "weight": 0.5, "relation": "synonym"},
    ]
    if name == "net.csv":
        lines = [",".join(rows[0]), *(",".join(map(str, row.values())) for row in rows)]
        write_file(name, "\n".join(lines))
    elif name == "net.jsonl":
        write_file(name, "\n".join(map(json.dumps, rows)))
    else:
        pq.write_table(pa.Table.from_pylist(rows), tmp_path / name)
    network = load_network(tmp_path / name)
    assert get_synonyms(network, "hot") == {"warm"}
    assert set(network.relations.types) == {Relation.ANTONYM}


def test_init_reuses_the_recorded_format(write_file):
    texts, path = (
        ["twelve dozen car auto"] * 9,
        write_file("net.txt", "twelve dozen 12\ncar auto\n"),
    )
    model = lexweave.build(texts, network=path, network_format="synonyms", quiet=True)
    updated = lexweave.build(texts, init=model, quiet=True)
    assert updated.manifest["network"]["sha256"] == model.manifest["network"]["sha256"]


def test_extra_data_file_in_lmf_directory_raises_error(write_file):
    directory = write_file("net/wn.xml", LMF_DOCUMENT).parent
    write_file("net/LICENSE", "Free to use")
    assert load_network(directory).synset_count == 2
    write_file("net/more.txt", "big, large\n")
    with pytest.raises(InputError, match=r"more\.txt: .*network_format='lmf'"):
        load_network(directory)
    assert load_network(directory, network_format="lmf").synset_count == 2


@pytest.mark.parametrize(
    "network_format", ["wordnet", "lmf", "skos", "roget", "mythes", "concepts"]
)
def test_wrong_format_error_names_file(write_file, network_format):
    with pytest.raises(InputError, match=r"net\.txt"):
        load_network(write_file("net.txt", "car auto\n"), network_format=network_format)
