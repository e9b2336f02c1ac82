"""The known facts, and an index of the names of their entities."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.io.results import TOKENIZATION_VERSION
from lexweave.kernels.arrays import TEXT, combine_chunks, compute_offsets, expand_ranges, to_numpy
from lexweave.kernels.hashing import find_indices
from lexweave.kernels.key_table import KeyTable
from lexweave.relations.keys import combine_keys
from lexweave.tokenization.names import compute_name_keys, tokenize_names
from lexweave.tokenization.particles import tokenize_with_particles
from lexweave.tokenization.phrase_matcher import PhraseMatcher, compute_sequence_keys
from lexweave.tokenization.token_batch import TokenBatch

_RELATION_BITS = 16


class KnowledgeBase(NamedTuple):
    """An entity's key is the key of its name. An alias resolves to its entity, in facts too.

    A surface form is an alias, the head or tail of a fact, or an entity of the alias table.
    """

    relations: list[str]
    #: Phrase i is surface form i.
    matcher: PhraseMatcher
    #: The distinct keys of the surface forms, and the int64 index of each key's first form.
    form_table: KeyTable
    first_form_indices: np.ndarray
    #: For each surface form: its entity's int64 key and name, and whether it has a capital.
    entity_keys: np.ndarray
    entity_names: pa.Array
    has_capital: np.ndarray
    #: Pair i has the relations relation_ids[pair_offsets[i]:pair_offsets[i + 1]]. A last, empty
    #: range stands for any unknown pair.
    pair_table: KeyTable
    pair_offsets: np.ndarray
    relation_ids: np.ndarray
    #: The sorted int64 keys of the tokens of all surface forms.
    token_keys: np.ndarray
    tokenization_version: int

    @classmethod
    def from_tables(
        cls,
        facts: pa.Table,
        aliases: pa.Table,
        relations: list[str],
        tokenization_version: int = TOKENIZATION_VERSION,
        has_integer_ids: bool = False,
    ) -> "KnowledgeBase":
        """Index the string tables `facts` (head, relation, tail) and `aliases` (entity, alias).

        Facts whose relation is not in `relations` contribute only their names. With
        `has_integer_ids`, an integer that has an alias is an id, and is not matched in text.
        """
        alias_rows = aliases.filter(pc.not_equal(aliases["alias"], ""))
        alias_count = len(alias_rows)
        name_columns = facts["head"], facts["tail"], aliases["entity"]
        forms = _concatenate_text(alias_rows["alias"], *name_columns)
        entity_names = _concatenate_text(alias_rows["entity"], *name_columns)
        aliased_names = entity_names[:alias_count]

        tokens = tokenize_names(forms, tokenization_version)
        entity_keys = compute_sequence_keys(tokens.offsets, tokens.token_keys)
        form_table, form_ids = KeyTable.create_empty().add(entity_keys)
        first_form_indices = np.empty(form_table.size, np.int64)
        # The last assignment to an index wins, so assign in reverse.
        first_form_indices[form_ids[::-1]] = np.arange(len(form_ids))[::-1]
        entity_keys[:alias_count] = compute_name_keys(aliased_names, tokenization_version)

        argument_ids = form_ids[alias_count : alias_count + 2 * len(facts)]
        head_keys, tail_keys = entity_keys[first_form_indices[argument_ids]].reshape(2, -1)
        pair_table, pair_offsets, relation_ids = _index_facts(
            combine_keys(head_keys, tail_keys), facts["relation"], relations
        )

        is_matched = np.ones(len(forms), bool)
        if has_integer_ids:
            is_integer = pc.match_substring_regex(forms, r"^-?\d+$")
            is_id = to_numpy(pc.and_(pc.is_in(forms, aliased_names), is_integer))
            is_matched[alias_count:] = ~is_id[alias_count:]
        token_counts = np.diff(tokens.offsets)
        matched_keys = tokens.token_keys[is_matched.repeat(token_counts)]
        matcher = PhraseMatcher.from_phrases(
            compute_offsets(token_counts * is_matched), matched_keys
        )
        capital_counts = np.diff(compute_offsets(tokens.has_capital)[tokens.offsets])
        return cls(
            relations=relations,
            matcher=matcher,
            form_table=form_table,
            first_form_indices=first_form_indices,
            entity_keys=entity_keys,
            entity_names=entity_names,
            has_capital=capital_counts > 0,
            pair_table=pair_table,
            pair_offsets=pair_offsets,
            relation_ids=relation_ids,
            token_keys=np.sort(tokens.form_keys),
            tokenization_version=tokenization_version,
        )

    def tokenize(self, texts: pa.Array) -> TokenBatch:
        """Split `texts` into tokens, and the known names in them from their particles."""
        return tokenize_with_particles(
            texts, self.tokenization_version, lambda _, keys: self._contains_token_keys(keys)
        )

    def _contains_token_keys(self, keys: np.ndarray) -> np.ndarray:
        starts = np.searchsorted(self.token_keys, keys, "left")
        return np.searchsorted(self.token_keys, keys, "right") > starts

    def resolve_names(self, names: pa.Array, name_keys: np.ndarray) -> tuple[pa.Array, np.ndarray]:
        """Return the entity name and key of `names`, whose keys are int64 (name_count,).

        An unknown name is its own entity.
        """
        form_ids = self.form_table.find(name_keys)
        is_unknown = form_ids < 0
        if is_unknown.all():
            return names, name_keys
        form_indices = self.first_form_indices[form_ids]
        known_names = self.entity_names.take(pa.array(form_indices, mask=is_unknown))
        entity_keys = np.where(is_unknown, name_keys, self.entity_keys[form_indices])
        return pc.coalesce(known_names, names), entity_keys

    def compute_pair_keys(self, facts: pa.Table) -> np.ndarray:
        """Return the int64 (fact_count,) key of the resolved head and tail of each of `facts`."""
        entity_keys = []
        for column in ("head", "tail"):
            names = combine_chunks(facts[column])
            _, keys = self.resolve_names(names, compute_name_keys(names, self.tokenization_version))
            entity_keys.append(keys)
        return combine_keys(*entity_keys)

    def contains_pairs(self, pair_keys: np.ndarray) -> np.ndarray:
        """Return bool (pair_count,): whether each of the int64 `pair_keys` has a known fact."""
        return self.pair_table.find(pair_keys) >= 0

    def mark_known_facts(self, pair_keys: np.ndarray) -> np.ndarray:
        """Return bool (pair_count, relation_count): the known facts of the int64 `pair_keys`."""
        pair_ids = self.pair_table.find(pair_keys)
        pair_ids = np.where(pair_ids < 0, self.pair_table.size, pair_ids)
        starts = self.pair_offsets[pair_ids]
        fact_counts = self.pair_offsets[pair_ids + 1] - starts
        rows = np.repeat(np.arange(len(pair_keys)), fact_counts)
        is_known = np.zeros((len(pair_keys), len(self.relations)), bool)
        is_known[rows, self.relation_ids[expand_ranges(starts, fact_counts)]] = True
        return is_known


def _concatenate_text(*columns: pa.ChunkedArray) -> pa.Array:
    return pa.concat_arrays([combine_chunks(column).cast(TEXT) for column in columns])


def _index_facts(
    pair_keys: np.ndarray, fact_relations: pa.ChunkedArray, relations: list[str]
) -> tuple[KeyTable, np.ndarray, np.ndarray]:
    """Return the fields `pair_table`, `pair_offsets` and `relation_ids`, without duplicates."""
    relation_ids = find_indices(_concatenate_text(fact_relations), pa.array(relations, TEXT))
    is_listed = relation_ids >= 0
    pair_table, pair_ids = KeyTable.create_empty().add(pair_keys[is_listed])
    fact_codes = np.unique(pair_ids.astype(np.int64) << _RELATION_BITS | relation_ids[is_listed])
    pair_ids, relation_ids = np.divmod(fact_codes, 1 << _RELATION_BITS)
    pair_offsets = compute_offsets(np.bincount(pair_ids, minlength=pair_table.size + 1))
    return pair_table, pair_offsets, relation_ids
