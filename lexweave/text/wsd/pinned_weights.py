"""Sense weights that the user has fixed, and that override the network's and the corpus's."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from lexweave.kernels.arrays import TEXT, combine_chunks, to_numpy
from lexweave.kernels.hashing import find_indices
from lexweave.lexicon.network import Network
from lexweave.text.wsd.lexemes import normalize_groups, number_runs

#: The table of a model that was built with `--sense-weights`.
PINNED_TABLE = "pinned_senses"
#: Stands for a weight of 0, so that a word whose senses all have it still has a distribution.
_MIN_WEIGHT = 1e-12


class PinnedWeights(NamedTuple):
    """P(sense | lemma) for some senses. A lemma's other senses share what remains of 1."""

    #: float64 (sense_count,), NaN for a sense that is not pinned.
    weights: np.ndarray
    #: float64 (sense_count,): the remainder of the sense's lemma, NaN if it has no pinned sense.
    remainders: np.ndarray

    @classmethod
    def from_senses(cls, network: Network, senses: np.ndarray, weights: np.ndarray) -> Self:
        """Pin the distinct `senses` (n,). A lemma's `weights` (n,) are scaled to at most 1."""
        sense_lemmas, lemma_count = network.senses.lemmas, len(network.lemmas)
        lemmas = sense_lemmas[senses]
        totals = np.bincount(lemmas, weights, lemma_count)
        sense_weights = np.full(len(sense_lemmas), np.nan)
        sense_weights[senses] = weights / np.maximum(totals[lemmas], 1)
        remainders = np.full(lemma_count, np.nan)
        remainders[lemmas] = np.maximum(1 - totals[lemmas], 0)
        return cls(sense_weights, remainders[sense_lemmas])

    @classmethod
    def from_table(cls, network: Network, table: pa.Table) -> Self:
        """Read the result of `to_table`, without the senses that `network` lacks."""
        senses = find_indices(combine_chunks(table["sense"]).cast(TEXT), network.senses.keys)
        return cls.from_senses(network, senses[senses >= 0], to_numpy(table["weight"])[senses >= 0])

    def to_table(self, network: Network) -> pa.Table:
        senses = np.flatnonzero(~np.isnan(self.weights))
        return pa.table({"sense": network.senses.keys.take(senses), "weight": self.weights[senses]})

    def override(self, other: "PinnedWeights") -> "PinnedWeights":
        """Return these weights, and those of `other` for the lemmas that have none here."""
        is_free = np.isnan(self.remainders)
        return PinnedWeights(
            np.where(is_free, other.weights, self.weights),
            np.where(is_free, other.remainders, self.remainders),
        )

    def apply(
        self, network: Network, words: np.ndarray, senses: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """Redistribute the positive `weights` within each lemma of each word. Return a copy.

        All three have shape (n,), and are sorted by word and then by sense.
        """
        weights = weights.copy()
        rows = np.flatnonzero(~np.isnan(self.remainders[senses]))
        senses, old_weights = senses[rows], weights[rows]
        keys = words[rows].astype(np.int64) << 32 | network.senses.lemmas[senses]
        groups = number_runs(keys)
        shares = self.weights[senses]
        is_free = np.isnan(shares)
        free_shares = normalize_groups(old_weights[is_free], groups[is_free])
        shares[is_free] = self.remainders[senses[is_free]] * free_shares
        weights[rows] = np.bincount(groups, old_weights)[groups] * np.maximum(shares, _MIN_WEIGHT)
        return weights
