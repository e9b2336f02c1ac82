"""Merging networks."""

import lexweave
from lexweave.lexicon.loading import load_network
from lexweave.lexicon.merging import merge_networks
from tests.lexicon.samples import CONCEPT_TABLE
from tests.lexicon.support import list_members


def test_merged_networks_keep_all_their_senses_and_relations(write_file, wordnet, news):
    path = write_file("t.csv", CONCEPT_TABLE + "ex:police,police,en,ex:tool,\n")
    taxonomy = load_network(path)
    merged = merge_networks([wordnet, taxonomy])
    assert list_members(merged) == list_members(wordnet) | list_members(taxonomy)
    assert len(merged.relations.types) >= len(wordnet.relations.types) + len(
        taxonomy.relations.types
    )
    assert len(set(merge_networks([taxonomy, taxonomy]).senses.keys.to_pylist())) == 2 * len(
        taxonomy.senses.keys
    )
    model = lexweave.build(news, network=["wordnet", path], dim=8, epochs=1, quiet=True)
    assert {"ex:police%police", "police%1:14:00::"} <= dict(model.senses_of("police")).keys()
