"""Group the senses of a network into lexemes: the sets among which context decides."""

from typing import NamedTuple, Self

import numpy as np

from lexweave.kernels.arrays import expand_ranges
from lexweave.lexicon.network import Network, PartOfSpeech


class Lexemes(NamedTuple):
    """A lexeme is a lemma with a part of speech, or a lemma if no grammar can tell those apart."""

    #: int64 (sense_count,), ascending.
    sense_lexemes: np.ndarray
    #: int64 (lexeme_count + 1,). Lexeme i has the senses offsets[i]:offsets[i + 1].
    offsets: np.ndarray

    @classmethod
    def from_network(cls, network: Network, has_grammar: bool) -> Self:
        starts_lexeme = np.diff(network.senses.lemmas, prepend=-1) != 0
        if has_grammar:
            parts_of_speech = network.synsets.parts_of_speech[network.senses.synsets]
            starts_lexeme[1:] |= parts_of_speech[1:] != parts_of_speech[:-1]
        offsets = np.append(np.flatnonzero(starts_lexeme), len(starts_lexeme))
        return cls(starts_lexeme.cumsum() - 1, offsets)

    @property
    def lexeme_count(self) -> int:
        return len(self.offsets) - 1

    def list_senses(self, lexemes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return, for all senses of `lexemes` (n,), an index into `lexemes` and the sense."""
        starts = self.offsets[lexemes]
        sense_counts = self.offsets[lexemes + 1] - starts
        return np.arange(len(lexemes)).repeat(sense_counts), expand_ranges(starts, sense_counts)


def supports_grammar(network: Network, language: str) -> bool:
    """Return whether the base `language` is English and `network` has parts of speech."""
    parts_of_speech = network.synsets.parts_of_speech[network.senses.synsets]
    has_verbs = (parts_of_speech == PartOfSpeech.VERB.value).any()
    has_unknown = (parts_of_speech == PartOfSpeech.UNKNOWN.value).any()
    return bool(language == "en" and has_verbs and not has_unknown)


def normalize_groups(weights: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Divide the positive `weights` (n,) by the sum of their group. `groups` are integers (n,)."""
    return weights / np.bincount(groups, weights)[groups]


def find_group_maxima(scores: np.ndarray, groups: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return the index of the first highest of `scores` (n,) in each group.

    `groups` (n,) ascend, and `offsets` (group_count + 1,) delimit them. No group is empty.
    """
    best = np.flatnonzero(scores == np.maximum.reduceat(scores, offsets[:-1])[groups])
    return best[best.searchsorted(offsets[:-1])]


def number_runs(keys: np.ndarray) -> np.ndarray:
    """Return int64 (n,): for each of the non-negative `keys` (n,), the index of its run."""
    starts_run = np.ones(len(keys), bool)
    starts_run[1:] = keys[1:] != keys[:-1]
    return starts_run.cumsum() - 1
