"""Mark the tokens that belong to a listed name, with the name's class."""

import functools
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.kernels.arrays import TEXT, compute_offsets, expand_ranges, to_numpy
from lexweave.kernels.hashing import hash_keys
from lexweave.lang.ko.particles import MAX_SUFFIX_SYLLABLES, find_stems
from lexweave.tagging.features.templates import Attribute
from lexweave.tokenization.normalization import fold_spelling
from lexweave.tokenization.phrase_matcher import PhraseMatcher
from lexweave.tokenization.scripts import UNSPACED
from lexweave.tokenization.treebank import tokenize_treebank

#: The value ids of a token in a name. Id 0 is null.
_BEGIN, _INSIDE, _END, _SINGLE = range(1, 5)


class Gazetteer(NamedTuple):
    """Names that match in any case. One name may have several classes.

    From tokenization version 2, names and tokens are compared as runs of parts, so that neither
    typography nor the boundaries of tokens inside a name prevent a match.
    """

    #: By class.
    matchers: dict[str, PhraseMatcher]
    tokenization_version: int
    #: The sorted hashes of the names' parts that end in Hangul, which a particle may follow.
    korean_parts: np.ndarray

    @classmethod
    def from_table(cls, table: pa.Table, tokenization_version: int) -> "Gazetteer":
        """Index the string columns `name` and `class`."""
        matchers, korean_parts = {}, [np.empty(0, np.int64)]
        for class_name in pc.unique(table["class"]).to_pylist():
            names = table["name"].filter(pc.equal(table["class"], class_name))
            names = fold_spelling(names, tokenization_version)
            if tokenization_version > 1:
                offsets, parts = _split_parts(names)
                korean_parts.append(hash_keys(parts.take(_find_korean_parts(parts))))
            else:
                # The space keeps a name's last period with its word, as inside a sentence.
                empty, space = pa.scalar("", TEXT), pa.scalar(" ", TEXT)
                padded_names = pc.binary_join_element_wise(names, empty, space)
                tokens = tokenize_treebank(padded_names, version=tokenization_version)
                offsets, parts = tokens.offsets, tokens.decode_tokens()
            matchers[class_name] = PhraseMatcher.from_phrases(offsets, hash_keys(parts))
        return cls(matchers, tokenization_version, np.unique(np.concatenate(korean_parts)))

    def match_names(
        self, offsets: np.ndarray, words: pa.Array, word_ids: np.ndarray
    ) -> list[Attribute]:
        """Return for every class the tokens' values, such as `city/B`.

        Token i of the sentences with `offsets` (sentence_count + 1,) is words[word_ids[i]].
        """
        folded_words = fold_spelling(words, self.tokenization_version)
        if self.tokenization_version > 1:
            word_offsets, word_parts = _split_parts(folded_words)
        else:
            word_offsets, word_parts = np.arange(len(words) + 1), folded_words
        part_counts = np.diff(word_offsets)[word_ids]
        part_keys = self._hash_stems(word_parts)[expand_ranges(word_offsets[word_ids], part_counts)]
        token_offsets = compute_offsets(part_counts)
        attributes = []
        for class_name, matcher in self.matchers.items():
            part_starts, part_stops, _ = matcher.find_longest(token_offsets[offsets], part_keys)
            starts = np.searchsorted(token_offsets, part_starts, "right") - 1
            stops = np.searchsorted(token_offsets, part_stops)
            is_aligned = token_offsets[starts] == part_starts
            is_aligned &= token_offsets[stops] == part_stops
            starts, stops = starts[is_aligned], stops[is_aligned]
            value_ids = np.zeros(len(word_ids), np.int32)
            value_ids[expand_ranges(starts, stops - starts)] = _INSIDE
            value_ids[stops - 1] = _END
            value_ids[starts] = np.where(stops - starts > 1, _BEGIN, _SINGLE)
            values = pa.array([None, *(f"{class_name}/{role}" for role in "BIES")], TEXT)
            attributes.append(Attribute(value_ids, values))
        return attributes

    def _hash_stems(self, parts: pa.Array) -> np.ndarray:
        """Hash `parts`. One that is a Korean name with particles gets the hash of the name."""
        hashes = hash_keys(parts)
        if not len(self.korean_parts):
            return hashes
        pending = _find_korean_parts(parts)
        pending = pending[~np.isin(hashes[pending], self.korean_parts)]
        for syllable_count in range(1, MAX_SUFFIX_SYLLABLES + 1):
            stems = find_stems(parts.take(pending), syllable_count)
            stem_hashes = hash_keys(stems.fill_null(""))
            is_name = np.isin(stem_hashes, self.korean_parts)
            hashes[pending[is_name]] = stem_hashes[is_name]
            pending = pending[~is_name]
        return hashes


def _find_korean_parts(parts: pa.Array) -> np.ndarray:
    return np.flatnonzero(to_numpy(pc.match_substring_regex(parts, "[가-힣]$")))


@functools.cache
def _compile_symbol_pattern() -> Any:
    """Arrow would compile these large character classes again for every batch."""
    import regex

    return regex.compile(rf"[{UNSPACED}]|[^\p{{L}}\p{{N}}\p{{M}}\x00]")


def _split_parts(names: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Return int64 offsets (len(names) + 1,) and the parts of the folded `names`.

    A part is a run of letters and digits, a character of an unspaced script, or any other symbol.
    """
    is_ascii = pc.string_is_ascii(names)
    is_compound = pc.and_not(is_ascii, pc.ascii_is_alnum(names))
    compounds = pc.replace_substring_regex(names.filter(is_compound), "[^a-z0-9]", r" \0 ")
    spaced = pc.replace_with_mask(names, is_compound, compounds)
    if non_ascii := names.filter(pc.invert(is_ascii)).to_pylist():
        # `fold_spelling` leaves no NUL in a name that is not ASCII.
        separated = _compile_symbol_pattern().sub(r" \g<0> ", "\0".join(non_ascii)).split("\0")
        spaced = pc.replace_with_mask(spaced, pc.invert(is_ascii), pa.array(separated, TEXT))
    parts = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(spaced))
    return to_numpy(parts.offsets).astype(np.int64), parts.flatten()
