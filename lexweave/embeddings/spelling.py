"""Find the known words whose spelling is closest to that of an unknown word: a typo, or a new code.

A word's spelling features are its character 4-grams, and its deletion variants: the whole word, and
the word with any one character deleted. Known words are scored by the features that they share.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.engine.messages import group_indices
from lexweave.kernels.arrays import (
    TEXT,
    compute_offsets,
    expand_row_indices,
    freeze_arrays,
    join_to_bytes,
    to_numpy,
)
from lexweave.kernels.jit import kernel
from lexweave.kernels.key_table import KeyTable, chain_keys
from lexweave.kernels.simd import prefetch

#: An unknown word is matched with this many known words.
MATCH_COUNT = 3
_MAX_INDEXED_WORDS = 300_000
_MAX_WORD_LENGTH = 40
_NGRAM_LENGTH = 4
#: A word needs this many characters to have deletion variants.
_MIN_DELETION_LENGTH = 4
#: An n-gram that occurs in more words than this is too common to identify one.
_MAX_POSTINGS = 24
#: The score of an n-gram that occurs in 1, 2, ... words.
_NGRAM_SCORES = 1 / np.log2(np.arange(2, _MAX_POSTINGS + 2))
_SPACE = ord(" ")
_HASH_BASE = 0x10FFFF


class SpellingIndex(NamedTuple):
    """An inverted index from spelling features to the most frequent words."""

    features: KeyTable
    #: Feature i occurs in the words postings[posting_offsets[i]:posting_offsets[i + 1]].
    posting_offsets: np.ndarray
    postings: np.ndarray
    #: uint8 (word_count,): the number of features of each word.
    feature_counts: np.ndarray
    #: float32 (word_count,): a typo is more probably of a frequent word.
    priors: np.ndarray

    @classmethod
    def from_words(cls, words: pa.Array) -> "SpellingIndex":
        """Index the strings `words`, which are in descending order of frequency."""
        offsets, keys = _extract_features(words[:_MAX_INDEXED_WORDS])
        features, feature_indices = KeyTable.create_empty().add(keys)
        order, posting_offsets = group_indices(feature_indices, features.size)
        postings = expand_row_indices(offsets).astype(np.uint32)[order]
        feature_counts = np.diff(offsets).astype(np.uint8)
        priors = np.arange(10, len(feature_counts) + 10, dtype=np.float32) ** -0.1
        return cls(features, posting_offsets, postings, feature_counts, priors)

    def find_similar(self, words: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows of the closest known words, and weights that sum to 1 or are all 0.

        The arrays are int64 and float32, of shape (len(words), MATCH_COUNT).
        """
        offsets, keys = _extract_features(words)
        feature_indices = self.features.find(keys)
        # Gathered here all at once, these loads do not wait for each other.
        starts = self.posting_offsets[feature_indices]
        stops = self.posting_offsets[feature_indices + 1]
        posting_counts = np.where(feature_indices < 0, 0, stops - starts)
        rows = np.zeros((len(words), MATCH_COUNT), np.int64)
        scores = np.zeros((len(words), MATCH_COUNT), np.float32)
        query = (offsets, keys, starts, posting_counts)
        index = (self.postings, self.feature_counts, self.priors)
        _score_matches(*freeze_arrays((*query, *index)), rows, scores)
        scores **= 4
        return rows, scores / np.maximum(scores.sum(axis=1, keepdims=True), 1e-30)


def _extract_features(words: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return int64 offsets (len(words) + 1,) into the int64 keys of the words' features."""
    words = pc.utf8_slice_codeunits(words.cast(TEXT), 0, _MAX_WORD_LENGTH)
    code_points = np.frombuffer(join_to_bytes(words, " ").decode().encode("utf-32-le"), np.uint32)
    word_offsets = compute_offsets(to_numpy(pc.utf8_length(words)) + 1)
    feature_offsets = np.zeros(len(word_offsets), np.int64)
    keys = np.empty(2 * len(code_points), np.int64)
    _hash_features(code_points, word_offsets, feature_offsets, keys)
    return feature_offsets, keys[: feature_offsets[-1]]


@kernel
def _hash_features(
    code_points: np.ndarray, word_offsets: np.ndarray, feature_offsets: np.ndarray, keys: np.ndarray
) -> None:
    """Hash each word's features. The keys of n-grams are even, and those of variants odd.

    Parameters
    ----------
    code_points : uint32 (character_count,); each word is followed by a space
    word_offsets : int64 (word_count + 1,)
    feature_offsets : int64 (word_count + 1,), output
    keys : int64 (2 * character_count,), output
    """
    key_count = 0
    for word in range(len(word_offsets) - 1):
        start = word_offsets[word]
        stop = word_offsets[word + 1] - 1
        for ngram_start in range(start - 1, stop - _NGRAM_LENGTH + 2):
            key = 0
            for position in range(ngram_start, ngram_start + _NGRAM_LENGTH):
                key = key * _HASH_BASE + (code_points[position] if position >= start else _SPACE)
            keys[key_count] = chain_keys(key, 0) & ~1
            key_count += 1
        # Deleting the character at `stop`, which is the space, gives the whole word.
        first_deletion = start if stop - start >= _MIN_DELETION_LENGTH else stop
        for deleted in range(first_deletion, stop + 1):
            key = 0
            for position in range(start, stop):
                key = key if position == deleted else key * _HASH_BASE + code_points[position]
            keys[key_count] = chain_keys(key, 1) | 1
            key_count += 1
        feature_offsets[word + 1] = key_count


@kernel
def _score_matches(
    feature_offsets: np.ndarray,
    keys: np.ndarray,
    posting_starts: np.ndarray,
    posting_counts: np.ndarray,
    postings: np.ndarray,
    feature_counts: np.ndarray,
    priors: np.ndarray,
    best_rows: np.ndarray,
    best_scores: np.ndarray,
) -> None:
    """Keep the best known words for each query word.

    Parameters
    ----------
    feature_offsets : int64 (query_count + 1,), into `keys`
    keys, posting_starts, posting_counts : int64 (key_count,); each feature's range of `postings`
    postings, feature_counts, priors : the fields of `SpellingIndex`
    best_rows, best_scores : int64 and float32 (query_count, MATCH_COUNT), zeroed; output
    """
    totals = np.zeros(len(feature_counts), np.float32)
    candidates = np.empty(4 * _MAX_WORD_LENGTH * _MAX_POSTINGS, np.uint32)
    for query in range(len(feature_offsets) - 1):
        candidate_count = 0
        query_feature_count = feature_offsets[query + 1] - feature_offsets[query]
        for feature in range(feature_offsets[query], feature_offsets[query + 1]):
            prefetch(postings, posting_starts[min(feature + 16, len(posting_starts) - 1)])
            is_variant = keys[feature] & 1
            posting_count = posting_counts[feature]
            if posting_count and (is_variant or posting_count <= _MAX_POSTINGS):
                score = query_feature_count / 2 if is_variant else _NGRAM_SCORES[posting_count - 1]
                start = posting_starts[feature]
                for row in postings[start : start + min(posting_count, _MAX_POSTINGS)]:
                    candidates[candidate_count] = row
                    candidate_count += totals[row] == 0
                    totals[row] += score
        for row in candidates[:candidate_count]:
            match_score = totals[row] / (query_feature_count + feature_counts[row]) * priors[row]
            totals[row] = 0
            rank = MATCH_COUNT
            while rank and match_score > best_scores[query, rank - 1]:
                rank -= 1
                if rank + 1 < MATCH_COUNT:
                    best_scores[query, rank + 1] = best_scores[query, rank]
                    best_rows[query, rank + 1] = best_rows[query, rank]
                best_scores[query, rank] = match_score
                best_rows[query, rank] = row
