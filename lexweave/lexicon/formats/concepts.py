"""Read a taxonomy: concepts with ids, labels in several languages, and links to parents."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.errors import InputError
from lexweave.io.paths import InputFile
from lexweave.io.splits import InputSplit
from lexweave.io.table_reader import ColumnSchema
from lexweave.job.languages import get_base_language
from lexweave.kernels.arrays import TEXT, compute_offsets, to_numpy
from lexweave.kernels.hashing import find_indices, intern_keys
from lexweave.lexicon.builder import NetworkBuilder, create_synset_relations, take_relations
from lexweave.lexicon.formats.lines import find_relation_types
from lexweave.lexicon.morphology import convert_to_lemma_keys
from lexweave.lexicon.network import RELATION_NAMES, PartOfSpeech, Relation, RelationTable

_SCHEMA = ColumnSchema(
    {
        "concept": ("concept", "concept_id"),
        "label": ("label", "term"),
        "language": ("language", "lang"),
        "parent": ("parent", "parent_id"),
        "relation": ("relation",),
    },
    2,
    "\t;|,",
)
#: The relation from the concept to the parent column. The default is hypernymy.
_RELATION_TYPES = RELATION_NAMES | {"": Relation.HYPERNYM, "parent": Relation.HYPERNYM}


class Taxonomy(NamedTuple):
    """Text columns of shape (row_count,), with "" for a missing value."""

    concepts: pa.Array
    labels: pa.Array
    languages: pa.Array
    parents: pa.Array
    relations: pa.Array
    #: Returns the file and line of a row, for error messages.
    locate_row: Callable[[int], str]

    def create_builder(
        self,
        language: str | None,
        allows_external_links: bool = False,
        glosses: dict[str, str] | None = None,
    ) -> NetworkBuilder:
        """Validate the rows, and return one synset for each concept.

        Parameters
        ----------
        language : keep the labels in this language or in none; None keeps all labels
        allows_external_links : drop a link to an undefined concept instead of raising an error,
            unless it is a link to a parent
        glosses : definitions by concept id
        """
        names, concept_indices = intern_keys(self.concepts)
        for row in np.flatnonzero(to_numpy(pc.equal(self.concepts, "")))[:1]:
            raise InputError(f"{self.locate_row(row)}: the concept has no id.")
        rows = self._select_label_rows(language)
        links = self._parse_links(names, concept_indices, allows_external_links)
        is_defined = links.targets >= 0
        labels = self.labels.take(rows)
        keys = pc.binary_join_element_wise(
            self.concepts.take(rows), convert_to_lemma_keys(labels), pa.scalar("%", TEXT)
        )
        gloss_column = None
        if glosses:
            gloss_column = pa.array([glosses.get(name, "") for name in names.to_pylist()], TEXT)
        return NetworkBuilder(
            spellings=labels,
            entry_synsets=concept_indices[rows],
            priorities=np.zeros(len(rows)),
            parts_of_speech=np.full(len(names), PartOfSpeech.UNKNOWN),
            relations=take_relations(links, is_defined),
            is_english=language == "en",
            keys=keys,
            names=names,
            glosses=gloss_column,
            dangling_count=int(np.sum(~is_defined)),
        )

    def _select_label_rows(self, language: str | None) -> np.ndarray:
        tags, tag_ids = intern_keys(self.languages)
        codes = [get_base_language(tag) for tag in tags.to_pylist()]
        is_valid = np.array([bool(re.fullmatch("[a-z]{0,3}", code)) for code in codes])
        for row in np.flatnonzero(~is_valid[tag_ids])[:1]:
            raise InputError(
                f"{self.locate_row(row)}: {self.languages[row].as_py()[:40]!r} is not a language "
                "code, such as en or pt-BR."
            )
        is_selected = np.array([language in (None, code) or not code for code in codes])
        rows = np.flatnonzero(is_selected[tag_ids] & to_numpy(pc.not_equal(self.labels, "")))
        if not len(rows):
            raise InputError(
                f"{self.locate_row(0)}: no concept has a label in {language or 'any language'}; "
                f"there are {', '.join(sorted(set(codes))[:12])}. Check --language."
            )
        return rows

    def _parse_links(
        self, names: pa.Array, concept_indices: np.ndarray, allows_external_links: bool
    ) -> RelationTable:
        """Return one relation for each row with a parent. An undefined target is -1."""
        rows = np.flatnonzero(to_numpy(pc.not_equal(self.parents, "")))
        types, is_known = find_relation_types(self.relations.take(rows), _RELATION_TYPES)
        for row in rows[~is_known][:1]:
            raise InputError(
                f"{self.locate_row(row)}: unknown relation {self.relations[row].as_py()[:40]!r}. "
                "Use broader, narrower, related, part_of, antonym or a name from WN-LMF."
            )
        targets = find_indices(self.parents.take(rows), names)
        must_be_defined = (types == Relation.HYPERNYM) | (not allows_external_links)
        for row in rows[(targets < 0) & must_be_defined][:1]:
            raise InputError(
                f"{self.locate_row(row)}: the parent {self.parents[row].as_py()[:80]!r} is not "
                "defined as a concept."
            )
        links = create_synset_relations(concept_indices[rows], targets, types)
        for row in rows[_find_cyclic_links(links, len(names))][:1]:
            raise InputError(
                f"{self.locate_row(row)}: {self.concepts[row].as_py()[:80]!r} is its own ancestor, "
                f"through {self.parents[row].as_py()[:80]!r}. A taxonomy must have no cycles."
            )
        return links


def _find_cyclic_links(links: RelationTable, concept_count: int) -> np.ndarray:
    """Return the indices of the hypernym and hyponym `links` that lie on a cycle."""
    from scipy import sparse

    is_hypernym = links.types == Relation.HYPERNYM
    rows = np.flatnonzero((is_hypernym | (links.types == Relation.HYPONYM)) & (links.targets >= 0))
    children = np.where(is_hypernym, links.sources, links.targets)[rows]
    parents = np.where(is_hypernym, links.targets, links.sources)[rows]
    graph = sparse.csr_array((np.ones(len(rows)), (children, parents)), (concept_count,) * 2)
    _, components = sparse.csgraph.connected_components(graph, connection="strong")
    return rows[components[children] == components[parents]]


def is_concept_table(file: InputFile, encoding: str, header: bool | None) -> bool:
    roles = _SCHEMA.find_named_columns(file, encoding, header)
    return "concept" in roles and not roles.isdisjoint({"label", "parent"})


def read_concepts(files: list[InputFile], encoding: str, header: bool | None) -> Taxonomy:
    batches = [
        batch
        for file in files
        for batch in _SCHEMA.read_batches(InputSplit.from_file(file), encoding, header)
    ]
    if not batches:
        raise InputError(f"{files[0]}: has no concepts.")
    columns = [
        pc.utf8_trim_whitespace(pa.concat_arrays([batch.get_text(role) for batch in batches]))
        for role in _SCHEMA.names
    ]
    row_offsets = compute_offsets([len(batch.columns["concept"]) for batch in batches])

    def locate_row(row: int) -> str:
        batch_index = np.searchsorted(row_offsets, row, "right") - 1
        return batches[batch_index].locate_row(int(row - row_offsets[batch_index]))

    return Taxonomy._make([*columns, locate_row])
