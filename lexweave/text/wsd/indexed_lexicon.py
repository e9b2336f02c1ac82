"""A network with the indices that finding its lemmas in text requires."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from lexweave.job.languages import get_base_language
from lexweave.kernels.arrays import expand_ranges
from lexweave.kernels.hashing import hash_keys
from lexweave.lexicon.morphology import LemmaIndex
from lexweave.lexicon.network import Network
from lexweave.text.wsd.lexemes import supports_grammar
from lexweave.text.wsd.multiword_lemmas import MultiwordLemmas
from lexweave.tokenization.token_batch import TokenBatch
from lexweave.tokenization.words import tokenize_words


class IndexedLexicon(NamedTuple):
    network: Network
    lemma_index: LemmaIndex
    multiword_lemmas: MultiwordLemmas
    #: int64 (lemma_count,)
    lemma_hashes: np.ndarray
    #: int64 (lemma_count + 1,)
    sense_offsets: np.ndarray
    #: float64, int64 and bool (sense_count,). A name is a sense of an instance synset.
    priors: np.ndarray
    parts_of_speech: np.ndarray
    is_name: np.ndarray
    #: The base language code of the text.
    language: str
    #: Whether English function words are recognized.
    is_english: bool
    #: Whether the text is English and the network has parts of speech.
    has_grammar: bool

    @classmethod
    def from_network(cls, network: Network, language: str) -> Self:
        """Index `network` for text in `language`, under the network's tokenization version."""
        language = get_base_language(language)
        lemma_index = LemmaIndex.from_network(network)
        return cls(
            network=network,
            lemma_index=lemma_index,
            multiword_lemmas=MultiwordLemmas.from_network(network, language),
            lemma_hashes=hash_keys(network.lemmas),
            sense_offsets=network.compute_sense_offsets(),
            priors=network.compute_sense_priors(),
            parts_of_speech=lemma_index.sense_parts_of_speech.astype(np.int64),
            is_name=network.mark_names(),
            language=language,
            is_english=language == "en",
            has_grammar=supports_grammar(network, language),
        )

    def tokenize(self, texts: pa.Array, language: str | None = None) -> TokenBatch:
        """Split `texts` into words, by the rules of `language` or else of the lexicon's."""
        return tokenize_words(texts, self.network.tokenization_version, language or self.language)

    def list_senses(self, lemmas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return, for all senses of `lemmas` (n,), an index into `lemmas` and the sense."""
        starts = self.sense_offsets[lemmas]
        sense_counts = self.sense_offsets[lemmas + 1] - starts
        return np.arange(len(lemmas)).repeat(sense_counts), expand_ranges(starts, sense_counts)
