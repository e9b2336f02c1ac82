"""The arguments that every objective of a tagger takes besides the scores."""

from typing import NamedTuple

import numpy as np

from lexweave.tagging.features.mentions import Mentions


class SequenceTargets(NamedTuple):
    """The sentences of a batch. Its rows are the transitions, then the tokens, then any others."""

    #: int64 (sentence_count + 1,). Sentence i has the tokens offsets[i]:offsets[i + 1].
    offsets: np.ndarray
    #: int32 (token_count,): the gold labels, or `UNKNOWN_LABEL`.
    labels: np.ndarray
    #: int64 (link_count, 2): the pairs of tokens that a skip chain joins.
    links: np.ndarray
    #: For the second stage, if the model has or may get one.
    mentions: Mentions | None = None


class LossParameters(NamedTuple):
    #: float32 (label_count + 2, width): -inf for a forbidden transition and in the padding, else 0.
    penalties: np.ndarray
    #: float32 (label_count, width): costs[i, j] is the margin required of gold label i over j.
    costs: np.ndarray
    beam_size: int = 1
    #: The probability that SEARN follows the expert policy at a token.
    expert_probability: float = 1.0
    #: The key of SEARN's random stream.
    stream_key: int = 0
