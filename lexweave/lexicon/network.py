"""A semantic network as arrays: lemmas have senses, and a sense belongs to a synset."""

import enum
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.graphlib import frames
from lexweave.io.results import TOKENIZATION_VERSION


class PartOfSpeech(enum.IntEnum):
    NOUN = 0
    VERB = 1
    #: Includes satellite adjectives.
    ADJECTIVE = 2
    ADVERB = 3
    #: The network gives no part of speech, or one other than these four.
    UNKNOWN = 4


#: The one-letter codes of WordNet and WN-LMF. "s" is a satellite adjective.
PART_OF_SPEECH_CODES = {
    "n": PartOfSpeech.NOUN,
    "v": PartOfSpeech.VERB,
    "a": PartOfSpeech.ADJECTIVE,
    "s": PartOfSpeech.ADJECTIVE,
    "r": PartOfSpeech.ADVERB,
}


class Relation(enum.IntEnum):
    HYPERNYM = 0
    HYPONYM = 1
    INSTANCE_HYPERNYM = 2
    INSTANCE_HYPONYM = 3
    HOLONYM = 4
    MERONYM = 5
    ANTONYM = 6
    SIMILAR = 7
    DERIVATION = 8
    PERTAINYM = 9
    ATTRIBUTE = 10
    ENTAILMENT = 11
    CAUSE = 12
    SEE_ALSO = 13
    VERB_GROUP = 14
    TOPIC = 15
    TOPIC_MEMBER = 16
    #: Region and usage domains, such as slang.
    OTHER = 17


#: The relation for each name that a file may use: the enum's own name, or one from WN-LMF.
RELATION_NAMES = {relation.name.lower(): relation for relation in Relation} | {
    name: relation
    for relation, names in {
        Relation.HYPERNYM: "is_a isa broader",
        Relation.HYPONYM: "narrower",
        Relation.HOLONYM: "holo_member holo_part holo_substance holo_location holo_portion "
        "member_holonym part_holonym substance_holonym part_of",
        Relation.MERONYM: "mero_member mero_part mero_substance mero_location mero_portion "
        "member_meronym part_meronym substance_meronym",
        Relation.ANTONYM: "anto_gradable anto_simple anto_converse",
        Relation.SIMILAR: "eq_synonym ir_synonym similar_to",
        Relation.DERIVATION: "participle",
        Relation.ENTAILMENT: "entails entail",
        Relation.CAUSE: "causes",
        Relation.SEE_ALSO: "also related",
        Relation.TOPIC: "domain_topic domain_category",
        Relation.TOPIC_MEMBER: "has_domain_topic domain_member_category",
    }.items()
    for name in names.split()
}


class SenseTable(NamedTuple):
    """Columns of shape (sense_count,), sorted by lemma, part of speech and rank."""

    #: str: a WordNet sense key, or a label such as `bank.n.02`.
    keys: pa.Array
    #: int32: indices into `Network.lemmas`.
    lemmas: np.ndarray
    #: int32: indices into `Network.synsets`.
    synsets: np.ndarray
    #: int32: occurrences in a sense-tagged corpus.
    counts: np.ndarray
    #: int32: from 1, among the lemma's senses with the same part of speech.
    ranks: np.ndarray


class SynsetTable(NamedTuple):
    """Columns of shape (synset_count,)."""

    names: pa.Array
    #: uint8: `PartOfSpeech` values.
    parts_of_speech: np.ndarray
    supersenses: pa.Array
    glosses: pa.Array
    #: int32: the head synset of a satellite adjective, or -1.
    heads: np.ndarray


class RelationTable(NamedTuple):
    """Directed edges between synsets, as columns of shape (relation_count,)."""

    #: int32: synset indices.
    sources: np.ndarray
    targets: np.ndarray
    #: uint8: `Relation` values.
    types: np.ndarray
    #: int32: sense indices for a lexical relation, such as antonymy; otherwise -1.
    source_senses: np.ndarray
    target_senses: np.ndarray

    def mark_hypernyms(self) -> np.ndarray:
        """Return a mask (relation_count,) of the hypernym and instance hypernym relations."""
        return np.isin(self.types, (Relation.HYPERNYM, Relation.INSTANCE_HYPERNYM))


class IrregularForms(NamedTuple):
    """An exception list, with one row for each pair of an inflected form and a lemma."""

    forms: pa.Array
    lemmas: pa.Array
    #: uint8: `PartOfSpeech` values.
    parts_of_speech: np.ndarray


class DetachmentRule(NamedTuple):
    """Replacing `suffix` by `replacement` gives a possible lemma with `part_of_speech`."""

    part_of_speech: int
    suffix: str
    replacement: str


class Inflections(NamedTuple):
    irregular: IrregularForms
    rules: list[DetachmentRule]


class LexiconInfo(NamedTuple):
    """A `<Lexicon>` element of WN-LMF."""

    id: str
    language: str
    #: The ids in its `<Requires>` elements.
    required_ids: list[str]
    #: Its file and line, for messages.
    location: str


class InterlingualIndex(NamedTuple):
    #: str (synset_count,): each synset's id in the Interlingual Index, or null.
    ilis: pa.Array
    #: int32 (synset_count,): the index in `lexicons` of the one that defines the synset, or -1.
    synset_lexicons: np.ndarray
    lexicons: list[LexiconInfo]


class Network(NamedTuple):
    """A semantic network. It is immutable, so any number of threads and tasks may share it."""

    #: Lower-case and sorted, with `_` between words.
    lemmas: pa.Array
    senses: SenseTable
    synsets: SynsetTable
    relations: RelationTable
    inflections: Inflections
    #: A hash of the content, for checkpoints and cache keys.
    digest: str
    #: float64 (sense_count,), if the network is a weighted edge list or a merge.
    sense_weights: np.ndarray | None = None
    #: The number of relations that were dropped because their target is not in the files.
    dangling_count: int = 0
    interlingual: InterlingualIndex | None = None
    #: The version of the normalization by which words are matched with `lemmas`.
    tokenization_version: int = TOKENIZATION_VERSION

    @property
    def synset_count(self) -> int:
        return len(self.synsets.names)

    def compute_sense_offsets(self) -> np.ndarray:
        """Return int64 (lemma_count + 1,). Lemma i has the senses offsets[i]:offsets[i + 1]."""
        return np.searchsorted(self.senses.lemmas, np.arange(len(self.lemmas) + 1))

    def compute_sense_priors(self) -> np.ndarray:
        """Return unnormalized float64 (sense_count,): `sense_weights`, or count + 1 / rank."""
        if self.sense_weights is not None:
            return self.sense_weights.copy()
        return self.senses.counts + 1 / self.senses.ranks

    def mark_names(self) -> np.ndarray:
        """Return a mask (sense_count,) of the senses of instance synsets, such as `paris.n.01`."""
        relations = self.relations
        is_instance = np.zeros(self.synset_count, bool)
        is_instance[relations.sources[relations.types == Relation.INSTANCE_HYPERNYM.value]] = True
        return is_instance[self.senses.synsets]

    def find_parents(self) -> np.ndarray:
        """Return int32 (synset_count,): the first hypernym, else the head adjective, else -1."""
        relations = self.relations
        hypernym_rows = np.flatnonzero(relations.mark_hypernyms())
        children, first_indices = np.unique(relations.sources[hypernym_rows], return_index=True)
        parents = self.synsets.heads.copy()
        parents[children] = relations.targets[hypernym_rows[first_indices]]
        return parents

    def find_ancestors(self, synsets: np.ndarray) -> np.ndarray:
        """Return (len(synsets), max_depth): each synset, its parent and so on, padded with -1.

        A path ends before it would repeat a synset, so a cycle is listed once.
        """
        parents = np.append(self.find_parents(), -1)
        paths = synsets[:, None]
        while True:
            ancestors = parents[paths[:, -1]]
            ancestors[(paths == ancestors[:, None]).any(axis=1)] = -1
            if (ancestors < 0).all():
                return paths
            paths = np.column_stack([paths, ancestors])

    def compute_depths(self) -> np.ndarray:
        """Return int64 (synset_count,): the length of each synset's path in `find_ancestors`."""
        parents = self.find_parents()
        depths = (parents < 0).astype(np.int64)
        pending = np.flatnonzero(depths == 0)
        while (is_ready := depths[parents[pending]] > 0).any():
            ready = pending[is_ready]
            depths[ready] = depths[parents[ready]] + 1
            pending = pending[~is_ready]
        # The remaining paths end in a cycle.
        if len(pending):
            depths[pending] = (self.find_ancestors(pending) >= 0).sum(axis=1)
        return depths

    def to_graphframe(self, spark: Any) -> Any:
        """Return the synsets and their relations as a GraphFrame of the session `spark`."""
        synsets, relations = self.synsets, self.relations
        vertices = {
            "id": synsets.names,
            "supersense": synsets.supersenses,
            "gloss": synsets.glosses,
        }
        relation_names = pa.array([relation.name.lower() for relation in Relation])
        edges = {
            "src": synsets.names.take(relations.sources),
            "dst": synsets.names.take(relations.targets),
            "relation": relation_names.take(relations.types),
        }
        return frames.to_graphframe(spark, pa.table(vertices), pa.table(edges))
