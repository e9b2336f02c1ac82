"""The reader of WordNet databases."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from lexweave import InputError
from lexweave.lexicon import installed
from lexweave.lexicon.loading import load_network
from lexweave.lexicon.network import PartOfSpeech, Relation
from tests.lexicon.samples import TINY_DATABASE
from tests.lexicon.support import find_sense_keys


def test_synset_and_sense_counts_match_wnstats(wordnet):
    parts_of_speech = wordnet.synsets.parts_of_speech
    assert np.bincount(parts_of_speech).tolist() == [82115, 13767, 18156, 3621]
    assert np.bincount(parts_of_speech[wordnet.senses.synsets]).tolist() == [
        146312,
        25047,
        30002,
        5580,
    ]


def test_sense_keys_and_ranks_agree_with_the_sense_index(wordnet):
    index = Path(installed.find_wordnet(), "index.sense")
    if not index.is_file():
        pytest.skip("this copy of WordNet has no index.sense")
    ranks = {key: int(rank) for key, _, rank, _ in map(str.split, index.read_text().splitlines())}
    actual = dict(zip(wordnet.senses.keys.to_pylist(), wordnet.senses.ranks.tolist(), strict=True))
    assert len(actual.items() & ranks.items()) == len(actual)


def test_relations_glosses_and_counts_match_known_entries(wordnet):
    names, (sources, targets, types, _, _) = wordnet.synsets.names.to_pylist(), wordnet.relations
    dog, good = names.index("dog.n.01"), names.index("good.a.01")
    assert [names[i] for i in wordnet.find_ancestors(np.array([dog]))[0]][-1] == "entity.n.01"
    assert [names[i] for i in targets[(sources == good) & (types == Relation.ANTONYM)]] == [
        "bad.a.01"
    ]
    assert wordnet.synsets.supersenses[dog].as_py() == "noun.animal"
    assert wordnet.synsets.glosses[dog].as_py().startswith("a member of the genus Canis")
    assert wordnet.senses.counts[wordnet.senses.keys.index("dog%1:05:00::").as_py()] == 42
    assert Counter(types.tolist())[Relation.HYPERNYM] == Counter(types.tolist())[Relation.HYPONYM]


def test_satellite_is_adjective_with_head_in_sense_key(wordnet):
    [key] = find_sense_keys(wordnet, "gigantic")
    synset = wordnet.senses.synsets[wordnet.senses.keys.index(key).as_py()]
    assert key.startswith("gigantic%5:") and key.endswith(":large:00")
    assert wordnet.synsets.parts_of_speech[synset] == PartOfSpeech.ADJECTIVE
    assert wordnet.synsets.names[wordnet.synsets.heads[synset]].as_py() == "large.a.01"


def test_cycle_of_hypernyms_is_listed_once(tiny_database):
    assert load_network(tiny_database).find_ancestors(np.array([2, 1])).tolist() == [
        [2, 0, 1],
        [1, 0, -1],
    ]


def test_counts_come_from_the_sense_index_without_cntlist(tiny_database):
    (tiny_database / "index.sense").write_text(
        "egg%1:05:00:: 00000002 1 0\nhen%1:05:00:: 00000001 1 7\n"
    )
    assert load_network(tiny_database).senses.counts.tolist() == [0, 0, 7]
    (tiny_database / "cntlist.rev").write_text("hen%1:05:00:: 1 9\n")
    assert load_network(tiny_database).senses.counts.tolist() == [0, 0, 9]


def test_corrupt_line_is_named_in_error(tiny_database):
    (tiny_database / "data.noun").write_text(
        TINY_DATABASE["data.noun"].replace("@ 00000002", "@ 00000009")
    )
    with pytest.raises(InputError, match=r"data\.noun:2: a relation points to no synset"):
        load_network(tiny_database)


def test_depths_match_ancestor_paths(wordnet, tiny_database):
    for network in (wordnet, load_network(tiny_database)):
        paths = network.find_ancestors(np.arange(network.synset_count))
        np.testing.assert_array_equal(network.compute_depths(), (paths >= 0).sum(axis=1))
