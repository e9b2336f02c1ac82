"""Find a network's multiword lemmas in text. One word of a match may be inflected."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.kernels.arrays import compute_offsets, expand_ranges, to_numpy
from lexweave.kernels.jit import kernel
from lexweave.lang.en.lemma_patterns import COMPOSITIONAL_PHRASE, EXCLUDED_PHRASE
from lexweave.lexicon.network import Network
from lexweave.tokenization.normalization import APOSTROPHES, HYPHENS
from lexweave.tokenization.phrase_matcher import PhraseMatcher
from lexweave.tokenization.scripts import UNSPACED
from lexweave.tokenization.token_batch import GAP_HYPHEN
from lexweave.tokenization.words import tokenize_words

#: A `COMPOSITIONAL_PHRASE` is matched only with this many sense-tagged occurrences.
_MIN_COMPOSITIONAL_COUNT = 3


class MultiwordLemmas(NamedTuple):
    matcher: PhraseMatcher
    #: int64 (phrase_count,): the lemma of each phrase of `matcher`.
    lemmas: np.ndarray

    @classmethod
    def from_network(cls, network: Network, language: str) -> Self:
        """Index the lemmas that are several tokens in `language`, with no punctuation between."""
        version = network.tokenization_version
        separators = "-_" if version == 1 else f"-_'{APOSTROPHES}{HYPHENS}"
        pattern = rf"^[\pL\pN].*([{separators}{UNSPACED}].*[\pL\pN]|[{UNSPACED}])$"
        # Descending, so that of two lemmas with equal tokens, `a_b` wins over `a-b`.
        lemmas = np.flatnonzero(_match_lemmas(network.lemmas, pattern))[::-1]
        if language == "en":
            lemmas = lemmas[~_mark_compositional(network, lemmas)]
        spellings = pc.replace_substring(network.lemmas.take(lemmas), "_", " ")
        tokens = tokenize_words(spellings, version, language)
        lengths = np.diff(tokens.offsets)
        run_counts = np.bincount(tokens.text_indices, tokens.gap_types > GAP_HYPHEN, len(lemmas))
        rows = np.flatnonzero((run_counts == 1) & (lengths > 1))
        word_keys = tokens.token_keys[expand_ranges(tokens.offsets[rows], lengths[rows])]
        return cls(
            PhraseMatcher.from_phrases(compute_offsets(lengths[rows]), word_keys), lemmas[rows]
        )


def _match_lemmas(lemmas: pa.Array, pattern: str) -> np.ndarray:
    return to_numpy(pc.match_substring_regex(lemmas, pattern))


def _mark_compositional(network: Network, lemmas: np.ndarray) -> np.ndarray:
    """Return a mask of the English `lemmas` (indices) that should be read word by word."""
    counts = np.bincount(network.senses.lemmas, network.senses.counts, len(network.lemmas))
    spellings = network.lemmas.take(lemmas)
    is_rare = counts[lemmas] < _MIN_COMPOSITIONAL_COUNT
    is_compositional = is_rare & _match_lemmas(spellings, COMPOSITIONAL_PHRASE)
    return is_compositional | _match_lemmas(spellings, EXCLUDED_PHRASE)


@kernel
def select_longest_matches(starts: np.ndarray, stops: np.ndarray, token_count: int) -> np.ndarray:
    """Segment the tokens by the leftmost-longest of the matches `starts[i]:stops[i]` (int64).

    Return int64 (token_count,): the length of the segment that starts at each token, else 0.
    """
    lengths = np.empty(token_count, np.int64)
    for token in range(token_count):
        lengths[token] = 1
    for i in range(len(starts)):
        lengths[starts[i]] = max(lengths[starts[i]], stops[i] - starts[i])
    for token in range(token_count):
        for inner_token in range(token + 1, token + lengths[token]):
            lengths[inner_token] = 0
    return lengths
