"""The attributes that a built model has for its words, such as clusters and hypernyms.

A tagger stores their table, so that it does not depend on the built model.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.kernels.arrays import (
    TEXT,
    combine_chunks,
    compute_offsets,
    expand_ranges,
    expand_row_indices,
    to_numpy,
)
from lexweave.kernels.hashing import hash_keys, intern_keys
from lexweave.kernels.key_table import KeyTable
from lexweave.tagging.features.templates import Attribute, AttributeGroup, hash_values
from lexweave.tokenization.normalization import fold_spelling
from lexweave.tokenization.phrase_matcher import PhraseMatcher
from lexweave.tokenization.tokenizer import Tokenizer

#: A token is in no phrase, or begins, continues or ends one.
PHRASE_ROLES = pa.array([None, "B", "I", "E"], TEXT)
_NO_TOKENS = np.empty(0, np.int64)


class RowLookup(NamedTuple):
    """Token i has the row rows[token_entries[i]] of a `WordFeatures`."""

    #: int32 (entry_count,): for every distinct word and then each of `phrase_tokens`, a row or -1.
    rows: np.ndarray
    #: int32 (token_count,).
    token_entries: np.ndarray
    #: int64. The tokens that are in a phrase, and the length of each of those phrases.
    phrase_tokens: np.ndarray = _NO_TOKENS
    phrase_lengths: np.ndarray = _NO_TOKENS

    def find_phrase_roles(self) -> np.ndarray:
        """Return int32 (token_count,), which indexes `PHRASE_ROLES`."""
        roles = np.zeros(len(self.token_entries), np.int32)
        if len(self.phrase_tokens):
            stops = self.phrase_lengths.cumsum()
            roles[self.phrase_tokens] = 2
            roles[self.phrase_tokens[stops - self.phrase_lengths]] = 1
            roles[self.phrase_tokens[stops - 1]] = 3
        return roles


class WordFeatures(NamedTuple):
    #: Maps the hash of a spelling to an index into `word_rows`, whose last element is -1.
    words: KeyTable
    word_rows: np.ndarray
    #: The attribute of every slot. One with several values for a word has several slots.
    slot_names: tuple[str, ...]
    #: int32 (word_count + 1, slot_count). Indexes `values`. The last row is for unknown words.
    value_ids: np.ndarray
    #: Slot s has values[value_offsets[s]:value_offsets[s + 1]], of which the first is null.
    values: pa.Array
    value_offsets: np.ndarray
    value_keys: np.ndarray
    #: Finds the words that are phrases. `phrase_rows` has the row of every phrase.
    matcher: PhraseMatcher
    phrase_rows: np.ndarray
    #: The rules by which the built model normalized its words.
    tokenization_version: int
    language: str

    @classmethod
    def from_table(cls, table: pa.Table) -> "WordFeatures":
        """Index a table of `word` and `features`, which are lists of strings `name=value`."""
        spellings = combine_chunks(table["word"]).cast(TEXT)
        words, rows = KeyTable.create_empty().add(hash_keys(spellings))
        slots = list(_split_into_slots(combine_chunks(table["features"]), rows, words.size))
        value_offsets = compute_offsets([len(attribute.values) for _, attribute in slots])
        values = pa.concat_arrays([pa.array([], TEXT), *(slot.values for _, slot in slots)])
        value_ids = np.empty((words.size + 1, len(slots)), np.int32)
        for index, (_, attribute) in enumerate(slots):
            value_ids[:, index] = attribute.ids + value_offsets[index]

        # The table of a format-1 tagger lacks these two columns.
        has_tokenization = "tokenization_version" in table.column_names and len(table) > 0
        version = table["tokenization_version"][0].as_py() if has_tokenization else 1
        word_rows = np.arange(words.size, dtype=np.int32)
        if version > 1:
            # `PARIS` finds the vector of `Paris`, unless there is one of `paris`.
            words, indices = words.add(hash_keys(fold_spelling(spellings, 1)))
            distinct_indices, first_words = np.unique(indices, return_index=True)
            word_rows = np.append(word_rows, rows[first_words[distinct_indices >= len(word_rows)]])

        is_phrase = to_numpy(pc.match_substring(spellings, "_"))
        phrases = pc.split_pattern(spellings.filter(is_phrase), "_")
        phrase_offsets = to_numpy(phrases.offsets).astype(np.int64)
        return cls(
            words,
            np.append(word_rows, np.int32(-1)),
            tuple(name for name, _ in slots),
            value_ids,
            values,
            value_offsets,
            hash_values(values),
            PhraseMatcher.from_phrases(phrase_offsets, hash_keys(phrases.flatten())),
            rows[is_phrase],
            version,
            table["language"][0].as_py() if has_tokenization else "en",
        )

    @property
    def attribute_names(self) -> list[str]:
        return list(dict.fromkeys(self.slot_names))

    def get_attribute(self, name: str) -> Attribute:
        """Return the first value of the attribute `name` for every row, and then for row -1."""
        slot = self.slot_names.index(name)
        start, stop = self.value_offsets[slot : slot + 2].tolist()
        return Attribute(self.value_ids[:, slot] - start, self.values[start:stop])

    def find_rows(
        self, words: pa.Array, lowercase_words: pa.Array, word_ids: np.ndarray, offsets: np.ndarray
    ) -> RowLookup:
        """Look up every token: its phrase, else its spelling, normalized form or lower case.

        Parameters
        ----------
        words, lowercase_words : large strings (word_count,)
        word_ids : int32 (token_count,)
        offsets : int64 (sentence_count + 1,)
        """
        spellings = [words, lowercase_words]
        if self.tokenization_version > 1:
            # A vocabulary of tokenized text is not normalized, so the other spellings stay.
            tokenizer = Tokenizer(language=self.language, version=self.tokenization_version)
            spellings.insert(1, tokenizer.normalize_words(words))
        keys = hash_keys(pa.concat_arrays(spellings))
        rows, *fallbacks = self.word_rows[self.words.find(keys)].reshape(len(spellings), len(words))
        for fallback_rows in fallbacks:
            rows = np.where(rows >= 0, rows, fallback_rows)
        if not len(self.phrase_rows):
            return RowLookup(rows, word_ids)
        # Phrases are matched in the second spelling: the normalized form, or else the lower case.
        phrase_keys = keys[len(words) : 2 * len(words)]
        starts, stops, phrases = self.matcher.find_longest(offsets, phrase_keys[word_ids])
        if not len(starts):
            return RowLookup(rows, word_ids)
        lengths = stops - starts
        phrase_tokens = expand_ranges(starts, lengths)
        token_entries = word_ids.copy()
        token_entries[phrase_tokens] = np.arange(len(rows), len(rows) + len(phrase_tokens))
        rows = np.concatenate([rows, self.phrase_rows[phrases].repeat(lengths)])
        return RowLookup(rows, token_entries, phrase_tokens, lengths)

    def select_group(
        self, slots: tuple[int, ...], lookup: RowLookup, word_ids: np.ndarray
    ) -> AttributeGroup:
        """Return the `slots` for the tokens of `lookup`, whose `word_ids` it was given."""
        value_ids = self.value_ids.take(lookup.rows, axis=0)
        if len(lookup.phrase_tokens) and self.tokenization_version > 1:
            # A name that the corpus lacks has no clusters, so its tokens keep those of their words.
            phrase_ids = value_ids[-len(lookup.phrase_tokens) :]
            own_ids = value_ids[word_ids[lookup.phrase_tokens]]
            np.copyto(phrase_ids, own_ids, where=phrase_ids == self.value_ids[-1])
        value_ids = value_ids.T.take(slots, axis=0)
        return AttributeGroup(
            lookup.token_entries,
            self.value_keys.take(value_ids),
            lambda member_index: self.values.take(value_ids[member_index]),
        )


def _split_into_slots(
    feature_lists: pa.Array, rows: np.ndarray, word_count: int
) -> Iterator[tuple[str, Attribute]]:
    """Yield the name and the values by row of every slot. List i belongs to the row rows[i]."""
    features, feature_ids = intern_keys(feature_lists.flatten().cast(TEXT))
    names_and_values = pc.split_pattern(features, "=", max_splits=1)
    names, name_ids = intern_keys(pc.list_element(names_and_values, 0))
    values = pc.list_element(names_and_values, 1)
    entry_rows = rows[expand_row_indices(to_numpy(feature_lists.offsets))]
    entry_name_ids = name_ids[feature_ids]
    for name_id, name in enumerate(names.to_pylist()):
        entries = np.flatnonzero(entry_name_ids == name_id)
        # A slot takes the first remaining value of every word.
        while len(entries):
            is_first = np.diff(entry_rows[entries], prepend=-1) != 0
            used_ids, local_ids = np.unique(feature_ids[entries[is_first]], return_inverse=True)
            value_ids = np.zeros(word_count + 1, np.int32)
            value_ids[entry_rows[entries[is_first]]] = local_ids + 1
            slot_values = pa.concat_arrays([pa.nulls(1, TEXT), values.take(used_ids)])
            yield name, Attribute(value_ids, slot_values)
            entries = entries[~is_first]
