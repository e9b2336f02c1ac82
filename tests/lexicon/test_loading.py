"""Loading every format of network."""

from pathlib import Path

import pytest

import lexweave
from lexweave import InputError
from lexweave.lexicon.loading import load_network
from lexweave.lexicon.network import Relation
from tests.lexicon.samples import LMF_DOCUMENT
from tests.lexicon.support import get_synonyms, list_members

NETWORK_FILES = {
    "net.xml.gz": LMF_DOCUMENT,
    "th.dat": "ISO8859-1\ncar|1\n(noun)|auto\ncafé|1\n(noun)|bar\n".encode("latin-1"),
    "spaces.txt": "car auto\ncafé bar\n",
    "commas.csv": "\ufeffWord;Synonyms\r\nCar;auto\r\n\r\ncafé;bar;\r\n",
    "mac.dat": "UTF-8\rcar|1\r(noun)|auto\rcafe\u0301|1\r(noun)|bar\r",
    "edges.csv": "source,target\ncar,auto\ncafé,bar\n",
    "weights.tsv": "car\tauto\t0.5\ncafé\tbar\t1\n",
    "named.tsv": "car\tsynonym\tauto\ncafé\tsynonym\tbar\n",
}


@pytest.mark.parametrize("name", NETWORK_FILES)
def test_all_formats_give_equal_synonyms_and_work_in_jobs(write_file, name):
    path = write_file(name, NETWORK_FILES[name])
    for _ in ("read", "cached"):
        network = load_network(path)
        assert network.lemmas.to_pylist() == ["auto", "bar", "café", "car"]
        assert (get_synonyms(network, "car"), get_synonyms(network, "bar")) == ({"auto"}, {"café"})
    scores = lexweave.related([("car", "auto"), ("car", "bar")], network=path).table("pairs")[
        "score"
    ]
    assert scores.to_pylist() == pytest.approx([1, 0], abs=1e-6)
    model = lexweave.build(["car auto café bar"] * 9, network=path, quiet=True)
    assert len(model.senses) == 4


def test_dangling_relations_are_counted_and_reported(write_file, caplog):
    result = lexweave.related([("car", "bar")], network=write_file("net.xml", LMF_DOCUMENT))
    assert result.manifest["network"]["dangling_relations"] == 1
    assert "ignored 1 relations whose target is not defined" in caplog.text


@pytest.mark.parametrize("job", ["disambiguate", "rewrite", "chains"])
def test_jobs_terminate_on_cyclic_network(write_file, job):
    path = write_file("net.tsv", "hen\tegg\thypernym\negg\tnest\thypernym\nnest\then\thypernym\n")
    assert (
        getattr(lexweave, job)(["hen egg nest"], network=path).manifest["counts"]["mentions"] == 3
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("n.xml", LMF_DOCUMENT[: LMF_DOCUMENT.index("s2")], r"n\.xml:7: broken XML"),
        ("n.xml", '<!DOCTYPE x [<!ENTITY a "b">]>\n<LexicalResource/>', "declares the entity"),
        ("n.xml", "<html/>", "not WN-LMF"),
        ("n.dat", "UTF-8\ncar|1\n(noun)|auto\nbar|2\n(noun)|café\n", r"n\.dat:4: 'bar\|2' is not"),
        ("n.tsv", "a\tb\tantonym\nb\tc\tantonym\nc\td\tfriend\n", r"n\.tsv:3: .*network_format"),
        ("n.txt", "one\ntwo\n", "not a network"),
        ("n.txt", "", "not a network"),
    ],
    ids=range(7),
)
def test_malformed_network_raises_input_error(write_file, name, content, message):
    with pytest.raises(InputError, match=message):
        load_network(write_file(name, content))


def test_roget_thesaurus_loads_heads_and_synonyms(data):
    network = load_network(data / "lexicons" / "roget-1911.txt.gz")
    assert 1000 <= len(network.synsets.supersenses.unique()) <= 1044
    assert {"being", "entity"} <= get_synonyms(network, "existence")


def test_published_lmf_and_ppdb_files_load(data):
    verbs = load_network(data / "lexicons" / "wn-lmf" / "wn-verb.weather.xml")
    assert "rain%2:43:00::" in verbs.senses.keys.to_pylist()
    assert load_network(data / "lexicons" / "wn-lmf" / "abwn.xml").synset_count > 1000
    assert "purchase" in get_synonyms(load_network(data / "lexicons" / "ppdb-xl.txt.gz"), "buy")


def test_mythes_thesaurus_loads_synonyms_and_antonyms():
    path = Path("/usr/share/mythes/th_en_US_v2.dat")
    if not path.exists():
        pytest.skip("mythes-en-us is not installed")
    network = load_network(path)
    assert "automobile" in get_synonyms(network, "car")
    assert (network.relations.types == Relation.ANTONYM).sum() > 1000


def test_solr_lines_become_synsets(write_file):
    network = load_network(
        write_file(
            "synonyms.txt",
            "# TVs\n\ni-pod, i pod => ipod\ntv,television, telly\n1\\,000, a grand\n",
        )
    )
    groups = {
        frozenset(lemma for synset, lemma in list_members(network) if synset == name)
        for name, _ in list_members(network)
    }
    assert groups == set(
        map(
            frozenset,
            [("i-pod", "i_pod", "ipod"), ("tv", "television", "telly"), ("1,000", "a_grand")],
        )
    )
