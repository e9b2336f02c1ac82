"""Synsets from a thesaurus that is arranged by headword, where a meaning is a list of terms."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.kernels.arrays import TEXT, compute_offsets, expand_ranges, join_runs
from lexweave.kernels.hashing import intern_keys, intern_sorted_keys
from lexweave.lexicon.builder import NetworkBuilder, create_synset_relations, mark_run_starts
from lexweave.lexicon.morphology import convert_to_lemma_keys
from lexweave.lexicon.network import PartOfSpeech, Relation

#: In place of a `Relation`, for a term that is a member of the meaning's synset.
SYNONYM = -1
#: The terms of a longer list are similar to the headword, but not synonyms of each other.
_MAX_SYNSET_SIZE = 32


class MeaningTable(NamedTuple):
    """Terms sorted by meaning. The first term of a meaning is its headword."""

    #: Columns of shape (term_count,).
    terms: pa.Array
    meaning_indices: np.ndarray
    #: `SYNONYM`, or the `Relation` from the meaning to the term.
    relation_types: np.ndarray
    #: Columns of shape (meaning_count,).
    parts_of_speech: np.ndarray
    weights: np.ndarray | None = None


def concatenate_meanings(tables: list[MeaningTable]) -> MeaningTable:
    """Concatenate `tables`. If any has weights, the meanings of the others get weight 1."""
    offsets = compute_offsets([len(table.parts_of_speech) for table in tables])
    weights = [
        np.ones(len(table.parts_of_speech)) if table.weights is None else table.weights
        for table in tables
    ]
    return MeaningTable(
        pa.concat_arrays([table.terms for table in tables]),
        np.concatenate([table.meaning_indices + offsets[i] for i, table in enumerate(tables)]),
        np.concatenate([table.relation_types for table in tables]),
        np.concatenate([table.parts_of_speech for table in tables]),
        np.concatenate(weights) if any(table.weights is not None for table in tables) else None,
    )


def convert_meanings_to_builder(meanings: MeaningTable, is_english: bool) -> NetworkBuilder:
    """Merge meanings that have the same words, and point each relation at a synset of its term."""
    terms, meaning_indices, relation_types, parts_of_speech, weights = meanings
    lemmas, words = intern_sorted_keys(convert_to_lemma_keys(terms))
    is_headword = mark_run_starts(meaning_indices)
    is_synonym = relation_types == SYNONYM
    is_in_long_list = np.bincount(meaning_indices, is_synonym)[meaning_indices] > _MAX_SYNSET_SIZE
    is_only_similar = is_synonym & is_in_long_list & ~is_headword
    relation_types = np.where(is_only_similar, Relation.SIMILAR, relation_types)
    members = np.flatnonzero(relation_types == SYNONYM)
    related = np.flatnonzero(relation_types != SYNONYM)
    # A term that is in no synset gets a singleton synset.
    orphans = related[~np.isin(words[related], words[members])]
    orphans = orphans[np.unique(words[orphans], return_index=True)[1]]
    entries = np.concatenate([members, orphans])
    entry_meanings = np.concatenate(
        [meaning_indices[members], len(parts_of_speech) + np.arange(len(orphans))]
    )
    parts_of_speech = np.concatenate([parts_of_speech, parts_of_speech[meaning_indices[orphans]]])
    meaning_synsets = _merge_equal_meanings(entry_meanings, words[entries], parts_of_speech)
    synset_parts_of_speech = np.full(meaning_synsets.max() + 1, PartOfSpeech.UNKNOWN)
    synset_parts_of_speech[meaning_synsets] = parts_of_speech

    # The meanings of which a word is the headword come first, in file order.
    priorities = entry_meanings + len(parts_of_speech) * ~is_headword[entries]
    entry_weights = None if weights is None else weights[meaning_indices[entries]]
    if entry_weights is not None:
        priorities = -entry_weights
    synsets = meaning_synsets[entry_meanings]
    order = np.lexsort((priorities, words[entries]))
    pairs = words[entries].astype(np.int64) << 32 | synsets
    senses = order[np.sort(np.unique(pairs[order], return_index=True)[1])]
    sources = meaning_synsets[meaning_indices[related]]
    targets = _choose_relation_targets(
        sources,
        relation_types[related],
        words[related],
        words[entries][senses],
        synsets[senses],
        synset_parts_of_speech,
    )
    relations = create_synset_relations(sources, targets, relation_types[related])
    spellings = lemmas.take(words[entries])
    return NetworkBuilder(
        spellings=spellings,
        entry_synsets=synsets,
        priorities=priorities,
        parts_of_speech=synset_parts_of_speech,
        relations=relations,
        is_english=is_english,
        weights=entry_weights,
    )


def _merge_equal_meanings(
    meanings: np.ndarray, words: np.ndarray, parts_of_speech: np.ndarray
) -> np.ndarray:
    """Return each meaning's synset. Meanings with equal words and part of speech share one."""
    pairs = np.unique(meanings.astype(np.int64) << 32 | words)
    member_codes = (pairs & 0xFFFFFFFF) * len(PartOfSpeech) + parts_of_speech[pairs >> 32]
    offsets = compute_offsets(np.bincount(pairs >> 32))
    return intern_keys(join_runs(offsets, pa.array(member_codes).cast(TEXT), " "))[1].astype(
        np.int64
    )


def _choose_relation_targets(
    sources: np.ndarray,
    relation_types: np.ndarray,
    words: np.ndarray,
    sense_words: np.ndarray,
    sense_synsets: np.ndarray,
    parts_of_speech: np.ndarray,
) -> np.ndarray:
    """Return, for each related word, its synset that is best covered by the words of its list."""
    offsets = compute_offsets(np.bincount(sense_words))
    # With no part of speech, only the word's first sense is a candidate.
    candidate_counts = np.where(
        parts_of_speech[sources] == PartOfSpeech.UNKNOWN, 1, np.diff(offsets)[words]
    )
    terms = np.repeat(np.arange(len(words)), candidate_counts)
    candidates = sense_synsets[expand_ranges(offsets[words], candidate_counts)]
    list_synset_pairs = (sources * len(Relation) + relation_types)[terms] << 32 | candidates
    _, pair_ids, listed_counts = np.unique(
        list_synset_pairs, return_inverse=True, return_counts=True
    )
    coverage = listed_counts[pair_ids] ** 2 / np.bincount(sense_synsets)[candidates]
    order = np.lexsort(
        (-coverage, parts_of_speech[candidates] != parts_of_speech[sources[terms]], terms)
    )
    return candidates[order[mark_run_starts(terms[order])]]
