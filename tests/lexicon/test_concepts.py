"""Taxonomies in SKOS and in concept tables."""

import pytest

from lexweave import InputError
from lexweave.lexicon.loading import load_network
from tests.lexicon.samples import CONCEPT_TABLE, SKOS_TURTLE
from tests.lexicon.support import list_members


def serialize_turtle(name):
    import pyoxigraph

    quads = pyoxigraph.parse(SKOS_TURTLE, pyoxigraph.RdfFormat.TURTLE)
    return pyoxigraph.serialize(quads, format=getattr(pyoxigraph.RdfFormat, name))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", CONCEPT_TABLE),
        (
            "t.tsv.gz",
            "\ufeffOur taxonomy\r\n\r\n"
            + CONCEPT_TABLE.replace(",", "\t").replace("concept", "Concept"),
        ),
        ("t.csv", CONCEPT_TABLE.replace("tool,en", "tool,\uff25\uff2e")),
        ("t.ttl", "\ufeff" + SKOS_TURTLE),
        *(
            (f"t.{extension}", serialize_turtle(syntax))
            for extension, syntax in (
                ("xml", "RDF_XML"),
                ("nt", "N_TRIPLES"),
                ("jsonld", "JSON_LD"),
            )
        ),
    ],
    ids=lambda value: value if len(value) < 10 else "",
)
def test_taxonomy_keeps_ids_and_filters_labels_by_language(write_file, name, content):
    network = load_network(write_file(name, content))
    assert list_members(network) == {
        ("ex:tool", "tool"),
        ("ex:drill", "power_drill"),
        ("ex:drill", "drill"),
        ("ex:bit", "bit"),
    }
    names = network.synsets.names.to_pylist()
    assert {
        names[i]: names[parent] for i, parent in enumerate(network.find_parents()) if parent >= 0
    } == {
        "ex:drill": "ex:tool",
        "ex:bit": "ex:tool",
    }
    german = load_network(write_file(name, content), language="de")
    assert (german.lemmas.to_pylist(), german.inflections.rules) == (
        ["bohrer", "drill", "werkzeug"],
        [],
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", CONCEPT_TABLE + "ex:tool,,,ex:bit,\n", "t.csv:7: 'ex:bit' is its own ancestor"),
        (
            "t.csv",
            CONCEPT_TABLE + "ex:saw,saw,en,ex:tol,\n",
            "t.csv:8: the parent 'ex:tol' is not defined",
        ),
        (
            "t.csv",
            CONCEPT_TABLE + "ex:saw,saw,en,ex:tool,cuts\n",
            "t.csv:8: unknown relation 'cuts'",
        ),
        ("t.ttl", SKOS_TURTLE + "<ex:tool> skos:broader <ex:drill> .", "its own ancestor"),
        (
            "t.ttl",
            SKOS_TURTLE + "<ex:bit> skos:broader <ex:no> .",
            "the parent 'ex:no' is not defined",
        ),
        ("t.ttl", SKOS_TURTLE + "<ex:bit> oops", "t.ttl:7: not valid RDF"),
        (
            "t.rdf",
            '<!DOCTYPE r [<!ENTITY a "x"><!ENTITY b "&a;&a;">]><rdf:RDF/>',
            "nested entities",
        ),
        (
            "t.csv",
            CONCEPT_TABLE.replace("bit,en", "bit,English"),
            "t.csv:7: 'English' is not a language",
        ),
    ],
    ids=range(8),
)
def test_malformed_taxonomy_raises_input_error(write_file, name, content, message):
    with pytest.raises(InputError, match=message):
        load_network(write_file(name, content))
