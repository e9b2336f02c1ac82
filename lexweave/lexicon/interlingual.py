"""Share relations between wordnets through the Interlingual Index (Bond et al., 2016).

A lexicon of the Open Multilingual Wordnet lists only words. Its relations are those of the
synsets that have the same `ili` in the lexicon that it requires.
"""

import hashlib
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.engine.messages import concatenate_columns, take_rows
from lexweave.errors import InputError
from lexweave.kernels.arrays import add_prefix, to_numpy
from lexweave.kernels.hashing import find_indices
from lexweave.lexicon.builder import (
    compute_ranks_in_runs,
    concatenate_relations,
    create_synset_relations,
    take_relations,
)
from lexweave.lexicon.cache import load_or_compute
from lexweave.lexicon.network import (
    InterlingualIndex,
    LexiconInfo,
    Network,
    PartOfSpeech,
    RelationTable,
    SenseTable,
    SynsetTable,
)

#: The Open Multilingual Wordnet publishes Princeton WordNet 3.0 under this id.
_WORDNET_30 = LexiconInfo("omw-en", "en", [], "wordnet")
#: The index numbers the synsets of WordNet 3.0 from i1, in the order of these data files.
_WORDNET_30_SYNSET_COUNTS = {
    PartOfSpeech.ADJECTIVE: 18156,
    PartOfSpeech.ADVERB: 3621,
    PartOfSpeech.VERB: 13767,
    PartOfSpeech.NOUN: 82115,
}


class _Lexicon(NamedTuple):
    info: LexiconInfo
    network_index: int
    #: str (synset_count,): the ILI of each synset of the network; null outside this lexicon.
    ilis: pa.Array
    #: bool (synset_count,)
    is_member: np.ndarray
    has_relations: bool


def resolve_dependencies(networks: list[Network], language: str | None) -> list[Network]:
    """Return `networks` with the relations that their lexicons import from each other.

    A lexicon imports from those that it requires. If it has no requirement and no relation,
    it imports from all the others. A lexicon in another language that one in `language` requires
    contributes no words, so that French `pain` does not get the English senses.
    """
    lexicons = [
        lexicon
        for network_index, network in enumerate(networks)
        for lexicon in _list_lexicons(network, network_index)
    ]
    dependencies = [
        (dependent, provider)
        for dependent in lexicons
        for provider in _find_providers(dependent, lexicons)
    ]
    if not dependencies:
        return networks
    key = (language, [network.digest for network in networks])
    return load_or_compute(
        "resolved", key, lambda: _import_dependencies(networks, dependencies, language)
    )


def _list_lexicons(network: Network, network_index: int) -> list[_Lexicon]:
    index = network.interlingual or _index_wordnet_30(network)
    if index is None:
        return []
    is_synset_relation = network.relations.source_senses < 0
    lexicons = []
    for lexicon_index, info in enumerate(index.lexicons):
        is_member = index.synset_lexicons == lexicon_index
        ilis = pc.if_else(is_member, index.ilis, None)
        has_relations = bool(is_member[network.relations.sources[is_synset_relation]].any())
        lexicons.append(_Lexicon(info, network_index, ilis, is_member, has_relations))
    return lexicons


def _index_wordnet_30(network: Network) -> InterlingualIndex | None:
    """Return the index of a WordNet database if it has the synsets of release 3.0."""
    ili_numbers, first_number = np.zeros(network.synset_count, np.int64), 1
    for part_of_speech, synset_count in _WORDNET_30_SYNSET_COUNTS.items():
        synsets = np.flatnonzero(network.synsets.parts_of_speech == part_of_speech)
        if len(synsets) != synset_count:
            return None
        ili_numbers[synsets] = first_number + np.arange(synset_count)
        first_number += synset_count
    return InterlingualIndex(
        add_prefix("i", pa.array(ili_numbers)), np.zeros(len(ili_numbers), np.int32), [_WORDNET_30]
    )


def _find_providers(dependent: _Lexicon, lexicons: list[_Lexicon]) -> list[_Lexicon]:
    if dependent.ilis.null_count == len(dependent.ilis):
        return []
    required_ids = dependent.info.required_ids
    if not required_ids:
        return (
            []
            if dependent.has_relations
            else [lexicon for lexicon in lexicons if lexicon.has_relations]
        )
    given_ids = {lexicon.info.id for lexicon in lexicons}
    if missing_ids := [required for required in required_ids if required not in given_ids]:
        alternative = ", or `--network wordnet` (release 3.0)" * (missing_ids[0] == _WORDNET_30.id)
        raise InputError(
            f"{dependent.info.location}: lexicon {dependent.info.id!r} takes its relations from "
            f"lexicon {missing_ids[0]!r}, which is not given. Add the WN-LMF file of "
            f"{missing_ids[0]!r} as another --network{alternative}."
        )
    return [
        lexicon
        for lexicon in lexicons
        if lexicon.info.id in required_ids and lexicon is not dependent
    ]


def _import_dependencies(
    networks: list[Network], dependencies: list[tuple[_Lexicon, _Lexicon]], language: str | None
) -> list[Network]:
    """`dependencies` lists (dependent, provider) pairs."""
    resolved = list(networks)
    dropped_synsets: list[list[int]] = [[] for _ in networks]
    for dependent, provider in dependencies:
        resolved[dependent.network_index] = _import_relations(
            resolved[dependent.network_index], dependent, networks[provider.network_index], provider
        )
        is_required = provider.info.id in dependent.info.required_ids
        if is_required and dependent.info.language == language != provider.info.language:
            dropped_synsets[provider.network_index] += np.flatnonzero(provider.is_member).tolist()
    digests = [network.digest for network in networks]
    kept_networks = []
    for network, dropped in zip(resolved, dropped_synsets, strict=True):
        digest = hashlib.sha256(repr((network.digest, digests, language)).encode()).hexdigest()
        remainder = _drop_synsets(network, dropped, language) if dropped else network
        if len(remainder.lemmas):
            kept_networks.append(remainder._replace(digest=digest, interlingual=None))
    return kept_networks


def _import_relations(
    network: Network, dependent: _Lexicon, provider_network: Network, provider: _Lexicon
) -> Network:
    """Copy the synset relations of `provider` to `network`, which holds `dependent`.

    An ancestor that `dependent` lacks becomes a synset with no word, so that paths keep their
    length. Relations between senses are specific to a language, and are not copied.
    """
    sources, targets, types, source_senses, _ = provider_network.relations
    has_ili = to_numpy(provider.ilis.is_valid())
    local_synsets = np.where(has_ili, find_indices(provider.ilis, dependent.ilis), -1)
    is_hypernym = provider_network.relations.mark_hypernyms()
    is_reached = _mark_ancestors(local_synsets >= 0, sources[is_hypernym], targets[is_hypernym])
    gaps = np.flatnonzero(is_reached & (local_synsets < 0))
    local_synsets[gaps] = network.synset_count + np.arange(len(gaps))

    gap_synsets = SynsetTable(*(take_rows(column, gaps) for column in provider_network.synsets))
    gap_synsets = gap_synsets._replace(
        names=add_prefix(f"{dependent.info.id}:", gap_synsets.names),
        heads=np.full(len(gaps), -1, np.int32),
    )
    synsets = SynsetTable(*map(concatenate_columns, zip(network.synsets, gap_synsets, strict=True)))
    provider_heads, heads = provider_network.synsets.heads, synsets.heads.copy()
    satellites = np.flatnonzero(is_reached & (provider_heads >= 0) & is_reached[provider_heads])
    heads[local_synsets[satellites]] = local_synsets[provider_heads[satellites]]

    is_copied = is_reached[sources] & is_reached[targets] & (source_senses < 0)
    copied = create_synset_relations(
        local_synsets[sources[is_copied]], local_synsets[targets[is_copied]], types[is_copied]
    )
    relations = concatenate_relations(network.relations, copied)
    first_rows = np.sort(np.unique(np.column_stack(relations), axis=0, return_index=True)[1])
    return network._replace(
        synsets=synsets._replace(heads=heads),
        relations=take_relations(relations, first_rows),
    )


def _mark_ancestors(is_start: np.ndarray, children: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """Return a mask of the synsets in `is_start` and of all their ancestors."""
    is_reached = is_start.copy()
    while (is_new := is_reached[children] & ~is_reached[parents]).any():
        is_reached[parents[is_new]] = True
    return is_reached


def _drop_synsets(network: Network, dropped: list[int], language: str | None) -> Network:
    """Remove the synsets `dropped`, with their senses, lemmas and relations."""
    is_kept = np.ones(network.synset_count, bool)
    is_kept[dropped] = False
    is_sense_kept = is_kept[network.senses.synsets]
    new_synsets, new_senses = _compute_new_indices(is_kept), _compute_new_indices(is_sense_kept)

    synsets = SynsetTable(
        *(take_rows(column, np.flatnonzero(is_kept)) for column in network.synsets)
    )
    senses = SenseTable(
        *(take_rows(column, np.flatnonzero(is_sense_kept)) for column in network.senses)
    )
    used_lemmas, lemma_ids = np.unique(senses.lemmas, return_inverse=True)
    parts_of_speech = network.synsets.parts_of_speech[senses.synsets].astype(np.int64)
    senses = senses._replace(
        lemmas=lemma_ids.astype(np.int32),
        synsets=new_synsets[senses.synsets],
        ranks=(compute_ranks_in_runs(lemma_ids, parts_of_speech) + 1).astype(np.int32),
    )
    is_relation_kept = is_kept[network.relations.sources] & is_kept[network.relations.targets]
    kept = take_relations(network.relations, is_relation_kept)
    relations = RelationTable(
        new_synsets[kept.sources],
        new_synsets[kept.targets],
        kept.types,
        new_senses[kept.source_senses],
        new_senses[kept.target_senses],
    )
    inflections = network.inflections
    return network._replace(
        lemmas=network.lemmas.take(used_lemmas),
        senses=senses,
        synsets=synsets._replace(heads=new_synsets[synsets.heads]),
        relations=relations,
        inflections=inflections if language == "en" else inflections._replace(rules=[]),
    )


def _compute_new_indices(is_kept: np.ndarray) -> np.ndarray:
    """Return each row's index among the kept rows, or -1. The extra last entry maps -1 to -1."""
    return np.append(np.where(is_kept, np.cumsum(is_kept) - 1, -1), -1).astype(np.int32)
