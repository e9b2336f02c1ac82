"""Turn a reader's entries, in any order and with duplicates, into a `Network`."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.kernels.arrays import TEXT, to_numpy
from lexweave.kernels.hashing import intern_sorted_keys
from lexweave.lexicon.morphology import convert_to_lemma_keys, list_english_rules
from lexweave.lexicon.network import (
    Inflections,
    InterlingualIndex,
    IrregularForms,
    Network,
    Relation,
    RelationTable,
    SenseTable,
    SynsetTable,
)

#: Indexed by `PartOfSpeech`.
_PART_OF_SPEECH_LETTERS = "nvaru"
_INVERSE_PAIRS = (
    (Relation.HYPERNYM, Relation.HYPONYM),
    (Relation.INSTANCE_HYPERNYM, Relation.INSTANCE_HYPONYM),
    (Relation.HOLONYM, Relation.MERONYM),
    (Relation.TOPIC, Relation.TOPIC_MEMBER),
)
#: Relations that are neither here nor in `_INVERSE_PAIRS` are symmetric.
_WITHOUT_INVERSE = (Relation.PERTAINYM, Relation.ENTAILMENT, Relation.CAUSE, Relation.OTHER)


class NetworkBuilder(NamedTuple):
    """The output of a reader. An entry is one word in one synset. What a format lacks is None."""

    #: Columns of shape (entry_count,).
    spellings: pa.Array
    entry_synsets: np.ndarray
    #: The entry of a lemma with the lowest value becomes its first sense. Ties keep their order.
    priorities: np.ndarray
    #: (synset_count,)
    parts_of_speech: np.ndarray
    #: With entry indices in place of sense indices. One direction of a relation is enough.
    relations: RelationTable
    is_english: bool
    #: Columns of shape (entry_count,).
    keys: pa.Array | None = None
    counts: np.ndarray | None = None
    weights: np.ndarray | None = None
    #: Columns of shape (synset_count,).
    names: pa.Array | None = None
    supersenses: pa.Array | None = None
    glosses: pa.Array | None = None
    heads: np.ndarray | None = None
    irregular: IrregularForms | None = None
    dangling_count: int = 0
    interlingual: InterlingualIndex | None = None

    def build_network(self, digest: str) -> Network:
        """Merge duplicate entries, rank the senses and add inverse relations."""
        lemmas, entry_lemmas = intern_sorted_keys(convert_to_lemma_keys(self.spellings))
        entry_parts_of_speech = self.parts_of_speech[self.entry_synsets].astype(np.int64)
        first_entries, entry_senses = self._assign_senses(entry_lemmas, entry_parts_of_speech)

        sense_lemmas = entry_lemmas[first_entries]
        sense_parts_of_speech = entry_parts_of_speech[first_entries]
        ranks = compute_ranks_in_runs(sense_lemmas, sense_parts_of_speech) + 1
        labels = _format_sense_labels(lemmas.take(sense_lemmas), sense_parts_of_speech, ranks)
        keys = labels
        if self.keys is not None:
            keys = _replace_duplicates(self.keys.take(first_entries), labels)
        entry_counts = np.zeros(len(entry_senses)) if self.counts is None else self.counts
        senses = SenseTable(
            keys=keys,
            lemmas=sense_lemmas,
            synsets=self.entry_synsets[first_entries].astype(np.int32),
            counts=np.bincount(entry_senses, entry_counts).astype(np.int32),
            ranks=ranks.astype(np.int32),
        )
        return Network(
            lemmas=lemmas,
            senses=senses,
            synsets=self._build_synsets(labels, entry_senses),
            relations=_add_inverse_relations(self.relations, entry_senses),
            inflections=self._build_inflections(),
            digest=digest,
            sense_weights=None if self.weights is None else np.bincount(entry_senses, self.weights),
            dangling_count=self.dangling_count,
            interlingual=self.interlingual,
        )

    def _assign_senses(
        self, entry_lemmas: np.ndarray, entry_parts_of_speech: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the first entry of each sense (sense_count,), and the sense of each entry."""
        order = np.lexsort((self.priorities, entry_parts_of_speech, entry_lemmas))
        pairs = entry_lemmas.astype(np.int64) << 32 | self.entry_synsets
        _, first_rows, pair_ids = np.unique(pairs[order], return_index=True, return_inverse=True)
        entry_senses = np.empty(len(order), np.int32)
        entry_senses[order] = np.argsort(np.argsort(first_rows))[pair_ids]
        return order[np.sort(first_rows)], entry_senses

    def _build_synsets(self, sense_labels: pa.Array, entry_senses: np.ndarray) -> SynsetTable:
        synset_count = len(self.parts_of_speech)
        names = self.names
        if names is None:
            _, first_entries = np.unique(self.entry_synsets, return_index=True)
            names = sense_labels.take(entry_senses[first_entries])
        empty_strings = pa.repeat(pa.scalar("", TEXT), synset_count)
        heads = np.full(synset_count, -1) if self.heads is None else self.heads
        return SynsetTable(
            names=names,
            parts_of_speech=self.parts_of_speech.astype(np.uint8),
            supersenses=empty_strings if self.supersenses is None else self.supersenses,
            glosses=empty_strings if self.glosses is None else self.glosses,
            heads=heads.astype(np.int32),
        )

    def _build_inflections(self) -> Inflections:
        no_words = pa.array([], TEXT)
        forms, lemmas, parts_of_speech = self.irregular or (no_words, no_words, np.empty(0))
        irregular = IrregularForms(
            convert_to_lemma_keys(forms),
            convert_to_lemma_keys(lemmas),
            parts_of_speech.astype(np.uint8),
        )
        return Inflections(irregular, list_english_rules() if self.is_english else [])


def create_synset_relations(sources: np.ndarray, targets: np.ndarray, types: Any) -> RelationTable:
    """Return relations between whole synsets. `types` is one `Relation`, or one for each row."""
    no_senses = np.full(len(sources), -1)
    types = np.broadcast_to(types, len(sources))
    return RelationTable(sources, targets, types, no_senses, no_senses)


def concatenate_relations(*tables: RelationTable) -> RelationTable:
    return RelationTable(*map(np.concatenate, zip(*tables, strict=True)))


def take_relations(relations: RelationTable, rows: np.ndarray) -> RelationTable:
    """Return the `rows` (indices or a mask) of `relations`, in the dtypes of a `Network`."""
    selected = RelationTable(*(column[rows].astype(np.int32) for column in relations))
    return selected._replace(types=selected.types.astype(np.uint8))


def mark_run_starts(*columns: np.ndarray) -> np.ndarray:
    """Return a mask of the rows that differ from the previous row in any of `columns`."""
    return np.any([np.diff(column, prepend=column[:1] - 1) != 0 for column in columns], axis=0)


def compute_ranks_in_runs(*columns: np.ndarray) -> np.ndarray:
    """Return each row's index, from 0, within its run of rows that are equal in all `columns`."""
    rows = np.arange(len(columns[0]))
    return rows - np.maximum.accumulate(rows * mark_run_starts(*columns))


def _format_sense_labels(
    lemmas: pa.Array, parts_of_speech: np.ndarray, ranks: np.ndarray
) -> pa.Array:
    """Return labels such as `bank.n.02`."""
    letters = pa.array(_PART_OF_SPEECH_LETTERS, TEXT).take(parts_of_speech)
    padded_ranks = pc.ascii_lpad(pa.array(ranks).cast(TEXT), 2, "0")
    return pc.binary_join_element_wise(lemmas, letters, padded_ranks, pa.scalar(".", TEXT))


def _replace_duplicates(keys: pa.Array, replacements: pa.Array) -> pa.Array:
    is_first = to_numpy(pc.index_in(keys, value_set=keys)) == np.arange(len(keys))
    return pc.if_else(is_first, keys, replacements)


def _add_inverse_relations(relations: RelationTable, entry_senses: np.ndarray) -> RelationTable:
    """Map entries to senses, add each relation's inverse, and drop duplicates and self-loops."""
    inverse_types = np.arange(len(Relation))
    inverse_types[list(_WITHOUT_INVERSE)] = -1
    for forward, backward in _INVERSE_PAIRS:
        inverse_types[[forward, backward]] = backward, forward
    sources, targets, types, source_entries, target_entries = relations
    # The extra element maps entry -1 to sense -1.
    entry_senses = np.append(entry_senses, -1)
    source_senses, target_senses = entry_senses[source_entries], entry_senses[target_entries]
    combined = concatenate_relations(
        RelationTable(sources, targets, types.astype(np.int64), source_senses, target_senses),
        RelationTable(targets, sources, inverse_types[types], target_senses, source_senses),
    )
    is_loop = combined.sources == combined.targets
    is_loop &= combined.source_senses == combined.target_senses
    is_valid = ~is_loop & (combined.types >= 0)
    order = np.lexsort(combined[::-1])
    is_first = mark_run_starts(*(column[order] for column in combined))
    return take_relations(combined, np.sort(order[is_first & is_valid[order]]))
