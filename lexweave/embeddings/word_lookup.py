"""Map any word to rows of a vector table: its own, or those of words with a similar spelling."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.embeddings.spelling import MATCH_COUNT, SpellingIndex
from lexweave.io import results
from lexweave.kernels.arrays import join_runs
from lexweave.kernels.hashing import hash_keys
from lexweave.kernels.key_table import KeyTable
from lexweave.tokenization.normalization import fold_spelling
from lexweave.tokenization.phrases import TextPipeline

#: The manifest entry of a `retrofit` result whose keys were not made by its tokenizer.
FOREIGN_KEYS = "foreign_keys"


def has_foreign_keys(source: Any) -> bool:
    """Return whether another tool made the keys of the vectors `source`, so they may be cased."""
    directory = results.find_result_directory(source)
    return not directory or results.read_manifest(directory).get(FOREIGN_KEYS, False)


class RowMixtures(NamedTuple):
    """The vector of word i is `weights[i] @ table[rows[i]]`."""

    #: int64 (word_count, MATCH_COUNT).
    rows: np.ndarray
    #: float32 (word_count, MATCH_COUNT). A row sums to 1, or is 0 if the word has no match.
    weights: np.ndarray
    #: bool (word_count,): whether the word has a row of its own.
    is_known: np.ndarray

    @classmethod
    def from_rows(cls, own_rows: np.ndarray) -> "RowMixtures":
        """Give each word only its row in `own_rows`, int64 (word_count,), or nothing for -1."""
        is_known = own_rows >= 0
        rows = np.zeros((len(own_rows), MATCH_COUNT), np.int64)
        weights = np.zeros(rows.shape, np.float32)
        rows[:, 0] = np.maximum(own_rows, 0)
        weights[:, 0] = is_known
        return cls(rows, weights, is_known)


class WordLookup(NamedTuple):
    keys: KeyTable
    #: int64 (key_count,): the table row of each entry of `keys`.
    rows: np.ndarray
    spelling_index: SpellingIndex
    folds_keys: bool = False

    @classmethod
    def from_words(cls, words: pa.Array, folds_keys: bool = False) -> "WordLookup":
        """Index the large strings `words`, which are in descending order of frequency.

        With `folds_keys`, a word that is no key takes the first key that differs from it only in
        case or typography. Vectors that another tokenizer made need this.
        """
        hashes = hash_keys(words)
        if folds_keys:
            words = fold_spelling(words)
            hashes = np.concatenate([hashes, hash_keys(words)])
        keys, key_indices = KeyTable.create_empty().add(hashes)
        _, first_occurrences = np.unique(key_indices, return_index=True)
        rows = first_occurrences % max(len(words), 1)
        return cls(keys, rows, SpellingIndex.from_words(words), folds_keys)

    def contains(self, words: pa.Array) -> np.ndarray:
        """Return bool (word_count,): whether each of the large strings `words` is a key."""
        return self.keys.find(hash_keys(words)) >= 0

    def find_mixtures(self, words: pa.Array) -> RowMixtures:
        """Look up the large strings `words`."""
        key_indices = self.keys.find(hash_keys(words))
        if self.folds_keys:
            words = fold_spelling(words)
            key_indices = np.where(key_indices >= 0, key_indices, self.keys.find(hash_keys(words)))
        is_unknown = key_indices < 0
        mixtures = RowMixtures.from_rows(np.where(is_unknown, -1, self.rows[key_indices]))
        if is_unknown.any():
            rows, weights = self.spelling_index.find_similar(words.filter(is_unknown))
            mixtures.rows[is_unknown] = rows
            mixtures.weights[is_unknown] = weights
        return mixtures


def normalize_phrases(pipeline: TextPipeline, phrases: pa.Array) -> pa.Array:
    """Spell each of the large strings `phrases` as a model's key: `new_york` for "New York"."""
    tokens = pipeline.tokenize(phrases)
    return join_runs(tokens.offsets, tokens.decode_tokens(), "_")
