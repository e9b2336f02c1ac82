"""Merge networks. Their synsets stay distinct, and are connected only by shared lemmas."""

import hashlib
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.engine.messages import concatenate_columns
from lexweave.kernels.arrays import TEXT, compute_offsets
from lexweave.kernels.hashing import find_indices
from lexweave.lexicon.builder import NetworkBuilder, concatenate_relations
from lexweave.lexicon.network import IrregularForms, Network, RelationTable, SenseTable, SynsetTable


def merge_networks(networks: list[Network]) -> Network:
    """Return the union of `networks`.

    A lemma has the same total weight in each network that lists it. A sense key or a synset name
    that an earlier network uses gets the suffix `#2` in the second network, and so on.
    """
    sense_offsets = compute_offsets([len(network.senses.keys) for network in networks])
    synset_offsets = compute_offsets([network.synset_count for network in networks])
    sense_tables, synset_tables, relation_tables = [], [], []
    for i, network in enumerate(networks):
        senses, synsets = network.senses, network.synsets
        sense_tables.append(
            senses._replace(
                keys=_make_unique(senses.keys, [other.senses.keys for other in networks[:i]]),
                synsets=senses.synsets + synset_offsets[i],
                # The senses of an earlier network rank first.
                ranks=senses.ranks + (i << 20),
            )
        )
        synset_tables.append(
            synsets._replace(
                names=_make_unique(synsets.names, [other.synsets.names for other in networks[:i]]),
                heads=_shift_indices(synsets.heads, synset_offsets[i]),
            )
        )
        relation_tables.append(
            _shift_relations(network.relations, synset_offsets[i], sense_offsets[i])
        )
    senses = SenseTable(*_concatenate_records(sense_tables))
    synsets = SynsetTable(*_concatenate_records(synset_tables))
    exception_lists = [network.inflections.irregular for network in networks]
    spellings = pa.concat_arrays(
        [network.lemmas.take(network.senses.lemmas) for network in networks]
    )
    builder = NetworkBuilder(
        spellings=spellings,
        entry_synsets=senses.synsets,
        priorities=senses.ranks,
        parts_of_speech=synsets.parts_of_speech,
        relations=concatenate_relations(*relation_tables),
        is_english=any(network.inflections.rules for network in networks),
        keys=senses.keys,
        counts=senses.counts,
        weights=_balance_priors(networks, spellings),
        names=synsets.names,
        supersenses=synsets.supersenses,
        glosses=synsets.glosses,
        heads=synsets.heads,
        irregular=IrregularForms(*_concatenate_records(exception_lists)),
        dangling_count=sum(network.dangling_count for network in networks),
    )
    digests = "".join(network.digest for network in networks)
    return builder.build_network(hashlib.sha256(digests.encode()).hexdigest())


def _concatenate_records(records: Iterable[tuple[Any, ...]]) -> list[Any]:
    return [concatenate_columns(columns) for columns in zip(*records, strict=True)]


def _balance_priors(networks: list[Network], spellings: pa.Array) -> np.ndarray:
    """Scale each lemma's priors in each network to the lemma's largest total in any network."""
    priors, shares = [], []
    for network in networks:
        lemmas, network_priors = network.senses.lemmas, network.compute_sense_priors()
        priors.append(network_priors)
        shares.append(network_priors / np.bincount(lemmas, network_priors)[lemmas])
    sense_priors, sense_shares = np.concatenate(priors), np.concatenate(shares)
    lemma_ids = find_indices(spellings, spellings)
    max_totals = np.zeros(len(spellings))
    np.maximum.at(max_totals, lemma_ids, sense_priors / sense_shares)
    return sense_shares * max_totals[lemma_ids]


def _shift_relations(
    relations: RelationTable, synset_offset: int, sense_offset: int
) -> RelationTable:
    return RelationTable(
        _shift_indices(relations.sources, synset_offset),
        _shift_indices(relations.targets, synset_offset),
        relations.types,
        _shift_indices(relations.source_senses, sense_offset),
        _shift_indices(relations.target_senses, sense_offset),
    )


def _shift_indices(indices: np.ndarray, offset: int) -> np.ndarray:
    return np.where(indices < 0, -1, indices.astype(np.int64) + offset)


def _make_unique(names: pa.Array, existing_names: list[pa.Array]) -> pa.Array:
    if not existing_names:
        return names
    network_number = pa.scalar(str(len(existing_names) + 1), TEXT)
    suffixed = pc.binary_join_element_wise(names, network_number, pa.scalar("#", TEXT))
    return pc.if_else(pc.is_in(names, pa.concat_arrays(existing_names)), suffixed, names)
