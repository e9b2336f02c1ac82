"""Map the words of a text to the senses of their lemmas, as WordNet's morphy(7) does."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.engine.messages import group_indices
from lexweave.kernels.arrays import (
    TEXT,
    create_string_array,
    expand_ranges,
    fold_case,
    freeze_arrays,
    get_string_buffers,
)
from lexweave.kernels.hashing import hash_keys
from lexweave.kernels.jit import kernel
from lexweave.kernels.key_table import KeyTable
from lexweave.lang.en.detachment_rules import DETACHMENT_RULES
from lexweave.lexicon.network import DetachmentRule, Network, PartOfSpeech
from lexweave.tokenization.normalization import fold_spelling, fold_typography

#: In place of a required part of speech, for a word that is not inflected.
ANY_PART_OF_SPEECH = -1
#: In characters. Shorter stems are nearly always false: "was" is not the plural of "wa".
_MIN_STEM_LENGTH = 3
_LETTER_S = ord("s")


class SenseCandidates(NamedTuple):
    """The possible senses of some words: columns (candidate_count,), sorted by word and sense."""

    #: int64: indices into the given words, and into `Network.senses`.
    word_indices: np.ndarray
    senses: np.ndarray
    #: bool: True where the word is the lemma itself, not an inflected form.
    is_lemma: np.ndarray


def list_english_rules() -> list[DetachmentRule]:
    return [
        DetachmentRule(int(PartOfSpeech[name.upper()]), *rule.split(":"))
        for name, rules in DETACHMENT_RULES.items()
        for rule in rules.split()
    ]


def convert_to_lemma_keys(words: pa.Array) -> pa.Array:
    """Spell `words` as `Network.lemmas` does: in lower case, with `_` for each space."""
    return _replace_spaces(fold_case(words))


def _replace_spaces(words: pa.Array) -> pa.Array:
    return pc.replace_substring(pc.replace_substring(words, "\xa0", "_"), " ", "_")


class _HashMultimap(NamedTuple):
    """Maps a string's hash to the rows that have that string."""

    table: KeyTable
    #: Key i has rows[offsets[i]:offsets[i + 1]]. The last run is empty, and serves id -1.
    offsets: np.ndarray
    rows: np.ndarray

    @classmethod
    def from_hashes(cls, hashes: np.ndarray) -> Self:
        table, key_ids = KeyTable.create_empty().add(hashes)
        rows, offsets = group_indices(key_ids, table.size + 1)
        return cls(table, offsets, rows)

    def find_rows(self, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return an index into `hashes` and a row for each match, sorted by both."""
        key_ids = self.table.find(hashes) % (self.table.size + 1)
        starts = self.offsets[key_ids]
        row_counts = self.offsets[key_ids + 1] - starts
        return np.arange(len(hashes)).repeat(row_counts), self.rows[
            expand_ranges(starts, row_counts)
        ]


class LemmaIndex(NamedTuple):
    """Hash indices of a network's lemmas and exceptions. A lookup costs nothing per lemma."""

    #: The senses of each lemma. Lemmas that differ only in typography share a key.
    senses: _HashMultimap
    #: uint8 (sense_count,)
    sense_parts_of_speech: np.ndarray
    #: The rows of the exception list for each form, and that list's columns (exception_count,).
    exceptions: _HashMultimap
    exception_lemma_hashes: np.ndarray
    exception_parts_of_speech: np.ndarray
    #: int64 (rule_count,)
    rule_parts_of_speech: np.ndarray
    #: str (2 * rule_count,): the suffix and then the replacement of each rule.
    rule_affixes: pa.Array
    tokenization_version: int

    @classmethod
    def from_network(cls, network: Network) -> Self:
        version = network.tokenization_version
        irregular, rules = network.inflections

        def hash_lemmas(lemmas: pa.Array) -> np.ndarray:
            return hash_keys(lemmas if version == 1 else fold_typography(lemmas))

        affixes = [affix for rule in rules for affix in (rule.suffix, rule.replacement)]
        return cls(
            senses=_HashMultimap.from_hashes(hash_lemmas(network.lemmas)[network.senses.lemmas]),
            sense_parts_of_speech=network.synsets.parts_of_speech[network.senses.synsets],
            exceptions=_HashMultimap.from_hashes(hash_lemmas(irregular.forms)),
            exception_lemma_hashes=hash_lemmas(irregular.lemmas),
            exception_parts_of_speech=irregular.parts_of_speech.astype(np.int64),
            rule_parts_of_speech=np.array([rule.part_of_speech for rule in rules], np.int64),
            rule_affixes=pa.array(affixes, TEXT),
            tokenization_version=version,
        )

    def find_sense_candidates(self, words: pa.Array) -> SenseCandidates:
        """Look up `words` (word_count,) as lemmas, as exceptions, and with suffixes detached."""
        forms = _replace_spaces(fold_spelling(words, self.tokenization_version))
        word_indices, lemma_hashes, required_parts_of_speech = self._list_possible_lemmas(forms)
        lemma_rows, senses = self.senses.find_rows(lemma_hashes)
        word_indices = word_indices[lemma_rows]
        required = required_parts_of_speech[lemma_rows]
        actual = self.sense_parts_of_speech[senses]

        is_lemma = required == ANY_PART_OF_SPEECH
        is_listed = np.zeros(len(forms), bool)
        is_listed[word_indices[is_lemma]] = True
        is_valid = is_lemma | (required == actual)
        # With no part of speech to check a suffix against, "corner" would be a form of "corn".
        is_valid |= (actual == PartOfSpeech.UNKNOWN.value) & ~is_listed[word_indices]
        # The uninflected rows come first, so a duplicate resolves to them.
        pairs, first_rows = np.unique((word_indices << 32 | senses)[is_valid], return_index=True)
        return SenseCandidates(pairs >> 32, pairs & 0xFFFFFFFF, is_lemma[is_valid][first_rows])

    def _list_possible_lemmas(self, forms: pa.Array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the form index, the hash and the required part of speech of each, all int64."""
        form_hashes = hash_keys(forms)
        irregular_indices, exception_rows = self.exceptions.find_rows(form_hashes)
        irregular_parts_of_speech = self.exception_parts_of_speech[exception_rows]
        is_irregular = np.zeros((len(forms), len(PartOfSpeech)), bool)
        is_irregular[irregular_indices, irregular_parts_of_speech] = True
        regular_indices, rule_indices, stems = self._apply_rules(forms, is_irregular)
        return (
            np.concatenate([np.arange(len(forms)), irregular_indices, regular_indices]),
            np.concatenate(
                [form_hashes, self.exception_lemma_hashes[exception_rows], hash_keys(stems)]
            ),
            np.concatenate(
                [
                    np.full(len(forms), ANY_PART_OF_SPEECH),
                    irregular_parts_of_speech,
                    self.rule_parts_of_speech[rule_indices],
                ]
            ),
        )

    def _apply_rules(
        self, forms: pa.Array, is_irregular: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, pa.Array]:
        """Return the form index, the rule index and the stem for each rule that applies."""
        inputs = freeze_arrays(
            (
                *get_string_buffers(forms),
                *get_string_buffers(self.rule_affixes),
                self.rule_parts_of_speech,
                is_irregular,
            )
        )
        stem_count, byte_count = _detach_suffixes(
            *inputs, np.empty((3, 0), np.int64), np.empty(0, np.uint8)
        )
        columns, stem_bytes = (
            np.zeros((3, stem_count + 1), np.int64),
            np.empty(byte_count, np.uint8),
        )
        _detach_suffixes(*inputs, columns, stem_bytes)
        form_indices, rule_indices, stem_offsets = columns
        return form_indices[1:], rule_indices[1:], create_string_array(stem_offsets, stem_bytes)


@kernel
def _detach_suffixes(
    form_offsets: np.ndarray,
    form_bytes: np.ndarray,
    affix_offsets: np.ndarray,
    affix_bytes: np.ndarray,
    rule_parts_of_speech: np.ndarray,
    is_irregular: np.ndarray,
    columns: np.ndarray,
    stem_bytes: np.ndarray,
) -> tuple[int, int]:
    """Apply every detachment rule to every form. Return the number of stems and of their bytes.

    Parameters
    ----------
    form_offsets, form_bytes : int64 (form_count + 1,) and uint8: the forms in UTF-8
    affix_offsets, affix_bytes : the same for `LemmaIndex.rule_affixes`, which are ASCII
    rule_parts_of_speech : int64 (rule_count,)
    is_irregular : bool (form_count, 5); an exception overrides the rules of its part of speech
    columns : int64 (3, stem_count + 1), output from column 1: form, rule, end in `stem_bytes`.
        With no columns, the kernel only counts
    stem_bytes : uint8 (byte_count,), output
    """
    stem_count = byte_count = 0
    for form in range(len(form_offsets) - 1):
        start, stop = form_offsets[form], form_offsets[form + 1]
        character_count = 0
        for i in range(start, stop):
            character_count += form_bytes[i] & 0xC0 != 0x80
        for rule in range(len(rule_parts_of_speech)):
            suffix_start, replacement_start = affix_offsets[2 * rule], affix_offsets[2 * rule + 1]
            suffix_length = replacement_start - suffix_start
            replacement_length = affix_offsets[2 * rule + 2] - replacement_start
            root_stop = stop - suffix_length
            if root_stop < start or is_irregular[form, rule_parts_of_speech[rule]]:
                continue
            applies = character_count - suffix_length + replacement_length >= _MIN_STEM_LENGTH
            for i in range(suffix_length):
                applies &= form_bytes[root_stop + i] == affix_bytes[suffix_start + i]
            if not applies:
                continue
            # "boss" is not the plural of "bos".
            if suffix_length == 1 and form_bytes[stop - 1] == form_bytes[stop - 2] == _LETTER_S:
                continue
            stem_count += 1
            root_length = root_stop - start
            if columns.shape[1]:
                for i in range(root_length):
                    stem_bytes[byte_count + i] = form_bytes[start + i]
                for i in range(replacement_length):
                    stem_bytes[byte_count + root_length + i] = affix_bytes[replacement_start + i]
                columns[0, stem_count] = form
                columns[1, stem_count] = rule
                columns[2, stem_count] = byte_count + root_length + replacement_length
            byte_count += root_length + replacement_length
    return stem_count, byte_count


def find_sense_candidates(network: Network, words: pa.Array) -> SenseCandidates:
    """Index `network` and look up `words` (word_count,). To look up often, keep a `LemmaIndex`."""
    return LemmaIndex.from_network(network).find_sense_candidates(words)
