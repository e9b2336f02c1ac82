"""The hyperparameters of skip-gram, and its schedule of rounds."""

import math
from typing import NamedTuple

import numpy as np

#: With fewer rounds in total, a shard trains too long on one block of the output vectors.
_MIN_ROUNDS = 24
#: A round has enough pairs for each word that moving the output vectors costs less than training.
_PAIRS_PER_WORD_AND_SHARD = 10
_MIN_PAIRS_PER_SHARD, _MAX_PAIRS_PER_SHARD = 1 << 18, 1 << 24


class SkipGramConfig(NamedTuple):
    dim: int
    #: The largest distance between a centre word and a context word.
    window: int
    #: The negative samples for each pair.
    negative_count: int
    epoch_count: int
    #: word2vec's `sample`: more frequent words are subsampled, and 0 keeps every token.
    subsampling_threshold: float
    #: At the start. It decays linearly.
    learning_rate: float
    #: Whether a context at distance d is used with probability 1 / d, as GloVe weights it, in place
    #: of word2vec's 1 - (d - 1) / window. No `PairSampler` supports it.
    has_harmonic_window: bool = False

    @property
    def pairs_per_token(self) -> float:
        """The expected number of contexts on both sides of a token."""
        if self.has_harmonic_window:
            return 2 * sum(1 / distance for distance in range(1, self.window + 1))
        return self.window + 1


class TrainingRound(NamedTuple):
    """One exchange of pairs and one rotation of the output vectors."""

    epoch: int
    index_in_epoch: int
    rounds_per_epoch: int
    #: The fraction of all training that is complete at the middle of the round.
    progress: float
    window: int
    has_harmonic_window: bool = False

    @property
    def is_last_in_epoch(self) -> bool:
        return self.index_in_epoch == self.rounds_per_epoch - 1


def count_rounds_per_epoch(
    pairs_per_epoch: float, word_count: int, shard_count: int, epoch_count: int
) -> int:
    """Return the number of rounds, whose size depends on the vocabulary and not on the corpus."""
    pairs_per_shard = np.clip(
        word_count * _PAIRS_PER_WORD_AND_SHARD, _MIN_PAIRS_PER_SHARD, _MAX_PAIRS_PER_SHARD
    )
    round_count = pairs_per_epoch / (shard_count * pairs_per_shard)
    return math.ceil(max(round_count, _MIN_ROUNDS / epoch_count))
