"""List the lexemes that each word of a vocabulary can be a form of."""

from typing import NamedTuple, Self

import numpy as np

from lexweave.embeddings.lexicon_graph import LexiconGraph
from lexweave.kernels.arrays import compute_group_offsets, expand_ranges
from lexweave.kernels.dense import matmul
from lexweave.kernels.hashing import hash_keys
from lexweave.lang.en.word_classes import ADVERB, BOUNDARY, NOUN, WORD_CLASSES
from lexweave.lexicon.morphology import convert_to_lemma_keys
from lexweave.text.wsd import grammar
from lexweave.text.wsd.form_shapes import mark_letters_and_numbers
from lexweave.text.wsd.lexemes import Lexemes, normalize_groups
from lexweave.text.wsd.mentions import INFLECTED_SHARE


class WordAnalyses(NamedTuple):
    """An analysis is a pair of a word and a lexeme. They are sorted by both."""

    #: int64 (word_count + 1,). Word i has the analyses offsets[i]:offsets[i + 1].
    offsets: np.ndarray
    #: int64 (analysis_count,). A class is an index into `WORD_CLASSES`.
    words: np.ndarray
    lexemes: np.ndarray
    word_classes: np.ndarray
    #: float64 (analysis_count,): P(lexeme | word) by the network's counts.
    priors: np.ndarray
    #: int64 (candidate_count,): the analysis of each of `LexiconGraph.candidates`.
    candidate_analyses: np.ndarray
    #: int64 (word_count,): the class of each function word, and -1 for any other word.
    function_classes: np.ndarray
    #: bool (word_count,): False for function words, single letters and numbers.
    is_content_word: np.ndarray

    @classmethod
    def from_graph(cls, graph: LexiconGraph, lexemes: Lexemes, is_english: bool) -> Self:
        network, (candidate_words, senses, is_lemma) = graph.network, graph.candidates
        forms = convert_to_lemma_keys(graph.words)
        keys = candidate_words << 32 | lexemes.sense_lexemes[senses]
        starts_analysis = np.diff(keys, prepend=-1) != 0
        firsts, candidate_analyses = np.flatnonzero(starts_analysis), starts_analysis.cumsum() - 1
        words, is_inflected = candidate_words[firsts], ~is_lemma[firsts]

        parts_of_speech = network.synsets.parts_of_speech[network.senses.synsets[senses[firsts]]]
        word_classes = np.minimum(parts_of_speech, ADVERB).astype(np.int64)
        word_classes[is_inflected] = grammar.classify_inflections(
            forms, words[is_inflected], word_classes[is_inflected]
        )
        function_classes = np.full(graph.word_count, -1)
        if is_english:
            function_classes = grammar.classify_function_words(hash_keys(forms))
        priors = graph.candidate_priors * np.where(is_lemma, 1, INFLECTED_SHARE)
        return cls(
            offsets=compute_group_offsets(words, graph.word_count),
            words=words,
            lexemes=lexemes.sense_lexemes[senses[firsts]],
            word_classes=word_classes,
            priors=normalize_groups(np.bincount(candidate_analyses, priors), words),
            candidate_analyses=candidate_analyses,
            function_classes=function_classes,
            is_content_word=(function_classes < 0) & ~mark_letters_and_numbers(forms),
        )

    def list_analyses(self, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return, for all analyses of `words` (n,), an index into `words` and the analysis."""
        counts = self.offsets[words + 1] - self.offsets[words]
        return np.arange(len(words)).repeat(counts), expand_ranges(self.offsets[words], counts)

    def compute_class_lifts(self, word_count: int) -> np.ndarray:
        """Return float32 (2, word_count + 1, padded_class_count), for the first words.

        These are the lifts of each class after a word and before it. Row -1 is for a boundary.
        """
        class_weights = np.zeros((word_count + 1, len(WORD_CLASSES)), np.float32)
        analyses = slice(self.offsets[word_count])
        cells = self.words[analyses], self.word_classes[analyses]
        np.add.at(class_weights, cells, self.priors[analyses])
        class_weights[np.diff(self.offsets[: word_count + 1], append=0) == 0, NOUN] = 1
        fixed_classes = np.append(self.function_classes[:word_count], BOUNDARY)
        fixed_words = np.flatnonzero(fixed_classes >= 0)
        class_weights[fixed_words] = 0
        class_weights[fixed_words, fixed_classes[fixed_words]] = 1
        transitions = grammar.build_transition_matrices()
        return np.stack([matmul(class_weights, lifts) for lifts in transitions])
