"""A semantic network restricted to one vocabulary, as sparse matrices over words and synsets.

A candidate is a pair of a word and a sense that it may have. All matrices are float32 CSR arrays.
"""

import enum
import functools
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from lexweave.errors import InputError
from lexweave.io.results import TOKENIZATION_VERSION
from lexweave.job.languages import get_base_language
from lexweave.kernels.arrays import expand_row_indices, to_numpy
from lexweave.kernels.hashing import find_indices
from lexweave.kernels.sparse import (
    create_csr_matrix,
    make_row_stochastic,
    remove_entries,
    scale_rows,
    sum_rows,
)
from lexweave.lexicon.morphology import convert_to_lemma_keys, find_sense_candidates
from lexweave.lexicon.network import Network, PartOfSpeech, Relation
from lexweave.tokenization import stop_words
from lexweave.tokenization.tokenizer import Tokenizer

#: The weight of each relation in a walk. Antonyms are adjacent in the graph, but not similar.
_RELATION_WEIGHTS = {
    Relation.HYPERNYM: 1.0,
    Relation.HYPONYM: 0.8,
    Relation.INSTANCE_HYPERNYM: 1.0,
    Relation.INSTANCE_HYPONYM: 0.1,
    Relation.SIMILAR: 1.0,
    Relation.VERB_GROUP: 1.0,
    Relation.SEE_ALSO: 0.7,
    Relation.DERIVATION: 0.8,
    Relation.PERTAINYM: 0.5,
    Relation.ATTRIBUTE: 0.2,
    Relation.ENTAILMENT: 0.3,
    Relation.CAUSE: 0.3,
    Relation.HOLONYM: 0.4,
    Relation.MERONYM: 0.3,
    Relation.TOPIC: 0.4,
}
#: Entries below this fraction of their row's sum are pruned, which also bounds a row's length.
_MIN_ROW_FRACTION = 0.004
#: A stop word or a very short word is a function word if it has this relative frequency, and this
#: many times the frequency that the network's sense counts imply: "in" is seldom Indiana.
_MIN_FUNCTION_WORD_FREQUENCY, _MIN_FUNCTION_WORD_EXCESS = 2e-4, 20
_MAX_SHORT_WORD_LENGTH = 2
#: The relative frequency that a stop word is assumed to have if there is no corpus.
_STOP_WORD_FREQUENCY = 3e-3
_GLOSS_WEIGHT = 0.6
#: If keys differ only in case, each keeps this fraction of the weight of the other's senses.
_OTHER_CASE_WEIGHT = 0.02
_SATELLITE_TO_HEAD_WEIGHT = 0.5
_MIN_ANTONYM_SYNSET_PROBABILITY = 0.05


class Inflection(enum.IntEnum):
    """The classes of word forms that can stand in for each other."""

    NONE = 0
    #: A plural, or a verb's third person.
    PLURAL = 1
    #: A past tense or participle, or a comparative.
    PAST = 2
    #: A gerund or a superlative.
    GERUND = 3


def prune_small_entries(matrix: Any) -> Any:
    """Return the CSR `matrix` without the entries that are negligible in their rows."""
    return remove_entries(matrix, make_row_stochastic(matrix).data < _MIN_ROW_FRACTION)


def _remove_diagonal(matrix: Any) -> Any:
    return remove_entries(matrix, expand_row_indices(matrix.indptr) == matrix.indices)


class LexiconGraph:
    """Built on the driver, in memory proportional to the network and the vocabulary.

    Parameters
    ----------
    words : text (word_count,), the most frequent first
    counts : int64 (word_count,), the corpus counts. None or all zeros means that there are none
    tokenization_version : the rules by which `words` were tokenized, which the glosses follow
    language : the language code of `words`
    """

    def __init__(
        self,
        network: Network,
        words: pa.Array,
        counts: np.ndarray | None = None,
        tokenization_version: int = TOKENIZATION_VERSION,
        language: str = "en",
    ) -> None:
        self.network, self.words, self.word_count = network, words, len(words)
        self.counts = counts if counts is not None and counts.any() else None
        self._tokenization_version = tokenization_version
        self._language = get_base_language(language)
        self._lemma_keys = convert_to_lemma_keys(words)
        self._differs_from_key = to_numpy(pc.not_equal(self._lemma_keys, words))
        key_ids = find_indices(self._lemma_keys, self._lemma_keys)
        self._shares_key = np.bincount(key_ids)[key_ids] > 1
        #: bool (word_count,): a capitalized word that also occurs in another case.
        self.is_case_variant = self._shares_key & self._differs_from_key
        self.candidates = find_sense_candidates(network, words)
        #: (candidate_count,): the network's prior probability of each candidate's sense.
        self.candidate_priors = network.compute_sense_priors()[self.candidates.senses]
        #: The indices of the candidates that get sense vectors: one for each sense, in word order.
        self.embedded_candidates = self._select_embedded_candidates()
        if not len(self.embedded_candidates):
            raise InputError(
                f"the network has none of the {len(words):,} words, which begin "
                f"{words[:3].to_pylist()}. Check the language of both, or name another --network."
            )
        #: bool (word_count,): the network lacks the word's usual meaning, so it gets no edges.
        self.is_function_word = self._mark_function_words()

    def _select_embedded_candidates(self) -> np.ndarray:
        """Give each sense to one word: "bank" before "Bank", and then the more frequent."""
        lemma_candidates = np.flatnonzero(self.candidates.is_lemma)
        lemma_words = self.candidates.word_indices[lemma_candidates]
        order = np.argsort(self._differs_from_key[lemma_words], kind="stable")
        preferred = lemma_candidates[order]
        _, first_indices = np.unique(self.candidates.senses[preferred], return_index=True)
        return np.sort(preferred[first_indices])

    def _mark_function_words(self) -> np.ndarray:
        sense_counts = self.network.senses.counts
        if not sense_counts.any():
            return np.zeros(self.word_count, bool)
        if self.counts is None:
            is_core_word = stop_words.is_function_word(self._lemma_keys, self._language)
            frequencies = _STOP_WORD_FREQUENCY * is_core_word
        else:
            is_stop_word = stop_words.is_stop_word(self._lemma_keys, self._language)
            is_short = to_numpy(pc.utf8_length(self.words)) <= _MAX_SHORT_WORD_LENGTH
            frequencies = (is_stop_word | is_short) * self.counts / self.counts.sum()
        tagged_counts = np.bincount(
            self.candidates.word_indices, sense_counts[self.candidates.senses], self.word_count
        )
        expected_counts = frequencies * sense_counts.sum()
        is_rarely_tagged = (tagged_counts + 1) * _MIN_FUNCTION_WORD_EXCESS < expected_counts
        return (frequencies > _MIN_FUNCTION_WORD_FREQUENCY) & is_rarely_tagged

    def measure_frequency_overlap(self) -> float:
        """Return the shared probability mass of the lemma counts of the corpus and the network.

        Only content words that both have are compared. If either has no counts, the result is 1.
        """
        senses, words = self.network.senses, self.candidates.word_indices
        if self.counts is None:
            return 1.0
        is_content_word = to_numpy(pc.utf8_length(self.words)) > _MAX_SHORT_WORD_LENGTH
        is_content_word &= ~stop_words.is_function_word(self._lemma_keys, self._language)
        prior_sums = np.maximum(np.bincount(words, self.candidate_priors), 1e-30)
        uses = (self.counts * is_content_word)[words] * self.candidate_priors / prior_sums[words]
        lemma_count = len(self.network.lemmas)
        corpus_counts = np.bincount(senses.lemmas[self.candidates.senses], uses, lemma_count)
        network_counts = np.bincount(senses.lemmas, senses.counts, lemma_count) * (
            corpus_counts > 0
        )
        if not network_counts.any():
            return 1.0
        distributions = corpus_counts / corpus_counts.sum(), network_counts / network_counts.sum()
        return float(np.minimum(*distributions).sum())

    def _get_candidate_synsets(self) -> np.ndarray:
        return self.network.senses.synsets[self.candidates.senses]

    def _compute_relation_weights(self) -> np.ndarray:
        """Return float64 (relation_count,): the weight of each of the network's relations."""
        type_weights = np.array([_RELATION_WEIGHTS.get(relation, 0) for relation in Relation])
        return type_weights[self.network.relations.types]

    def _create_relation_matrix(self, weights: np.ndarray) -> Any:
        relations, shape = self.network.relations, (self.network.synset_count,) * 2
        return create_csr_matrix(weights, relations.sources, relations.targets, shape)

    def _create_synset_identity(self) -> Any:
        return sparse.eye_array(self.network.synset_count, dtype=np.float32, format="csr")

    def compute_synset_probabilities(self, candidate_weights: np.ndarray) -> Any:
        """Return P(synset | word), (word_count, synset_count), from weights (candidate_count,)."""
        has_edges = ~self.is_function_word[self.candidates.word_indices]
        weights = create_csr_matrix(
            candidate_weights[has_edges],
            self.candidates.word_indices[has_edges],
            self._get_candidate_synsets()[has_edges],
            (self.word_count, self.network.synset_count),
        )
        return make_row_stochastic(weights)

    def compute_candidate_weights(self, sense_weights: np.ndarray) -> np.ndarray:
        """Extend the learned weights of `embedded_candidates` to all candidates, inflected too."""
        embedded = self.embedded_candidates
        words = self.candidates.word_indices[embedded]
        prior_sums = np.bincount(words, self.candidate_priors[embedded], self.word_count)
        weights_by_sense = self.network.compute_sense_priors()
        weights_by_sense[self.candidates.senses[embedded]] = sense_weights * prior_sums[words]
        return weights_by_sense[self.candidates.senses]

    @functools.cached_property
    def synset_transitions(self) -> Any:
        """(synset_count, synset_count): the weight of a walk of zero steps or one step.

        A walk passes through a synset with no word in the vocabulary, since rare senses would
        otherwise have no neighbours.
        """
        relations = self.network.relations
        weights = self._compute_relation_weights()
        # The many hyponyms of a broad term must not outweigh its one hypernym.
        groups = relations.sources.astype(np.int64) * len(Relation) + relations.types
        weights /= np.sqrt(np.bincount(groups)[groups])
        edges = self._create_relation_matrix(weights)
        has_word = np.zeros(self.network.synset_count, bool)
        has_word[self._get_candidate_synsets()] = True
        first_steps = remove_entries(edges, ~has_word[expand_row_indices(edges.indptr)])
        direct_steps = remove_entries(first_steps, ~has_word[first_steps.indices])
        steps_to_empty = remove_entries(first_steps, has_word[first_steps.indices])
        second_steps = make_row_stochastic(remove_entries(edges, ~has_word[edges.indices]), 1)
        return prune_small_entries(
            self._create_synset_identity() + direct_steps + steps_to_empty @ second_steps
        )

    @functools.cached_property
    def gloss_words(self) -> Any:
        """(synset_count, word_count): the words of each candidate's gloss, weighted by IDF."""
        return self._compute_gloss_words(np.unique(self._get_candidate_synsets()))

    def _compute_gloss_words(self, synsets: np.ndarray) -> Any:
        """Return a row-stochastic (synset_count, word_count), with rows only for `synsets`."""
        tokenizer = Tokenizer(version=self._tokenization_version)
        tokens = tokenizer.tokenize(self.network.synsets.glosses.take(synsets))
        exact_words = find_indices(tokens.forms, self.words)
        folded_words = find_indices(tokens.forms, self._lemma_keys)
        token_words = np.where(exact_words >= 0, exact_words, folded_words)[tokens.form_ids]
        is_known = token_words >= 0
        token_synsets = synsets[expand_row_indices(tokens.offsets)[is_known]]
        shape = self.network.synset_count, self.word_count
        matrix = create_csr_matrix(1, token_synsets, token_words[is_known], shape)
        gloss_counts = np.maximum(np.bincount(matrix.indices, minlength=self.word_count), 1)
        # The IDF is zero for a word that occurs in one gloss of fifty, or in more.
        idf = np.log(np.maximum(1, (len(synsets) + 100) / 50 / gloss_counts))
        matrix.data = (idf * ~self.is_function_word)[matrix.indices].astype(np.float32)
        matrix.eliminate_zeros()
        return make_row_stochastic(matrix)

    @functools.cached_property
    def candidate_inflections(self) -> np.ndarray:
        """(candidate_count,): the `Inflection` of each candidate's word, by its English suffix."""

        def has_suffix(suffix: str) -> np.ndarray:
            return to_numpy(pc.ends_with(self._lemma_keys, suffix))[self.candidates.word_indices]

        parts_of_speech = self.network.synsets.parts_of_speech[self._get_candidate_synsets()]
        is_superlative = (parts_of_speech == PartOfSpeech.ADJECTIVE) & has_suffix("st")
        is_gerund = has_suffix("ing")
        is_plural = (parts_of_speech == PartOfSpeech.NOUN) | has_suffix("s")
        return np.select(
            [self.candidates.is_lemma, is_gerund | is_superlative, is_plural],
            [Inflection.NONE, Inflection.GERUND, Inflection.PLURAL],
            Inflection.PAST,
        )

    @functools.cached_property
    def is_name_synset(self) -> np.ndarray:
        """bool (synset_count,): the synset is an instance, such as a country or a person."""
        relations = self.network.relations
        instances = relations.sources[relations.types == Relation.INSTANCE_HYPERNYM]
        return np.bincount(instances, minlength=self.network.synset_count) > 0

    def _compute_case_weights(self) -> np.ndarray:
        """Return (candidate_count,) factors that give names to `Turkey`, the rest to `turkey`."""
        words = self.candidates.word_indices
        is_name = self.is_name_synset[self._get_candidate_synsets()]
        is_other_case = self._shares_key[words] & (self._differs_from_key[words] != is_name)
        return np.where(is_other_case, _OTHER_CASE_WEIGHT, 1)

    def find_main_candidates(self, candidate_weights: np.ndarray) -> np.ndarray:
        """Return the index of the heaviest candidate of each word that has any, in word order."""
        words = self.candidates.word_indices
        order = np.lexsort((-candidate_weights, words))
        return order[np.flatnonzero(np.diff(words[order], prepend=-1))]

    def _find_main_lemmas(self, candidate_weights: np.ndarray) -> np.ndarray:
        """Return int32 (word_count,): the lemma of each word's heaviest candidate, or -1."""
        main_candidates = self.find_main_candidates(candidate_weights)
        main_lemmas = self.network.senses.lemmas[self.candidates.senses[main_candidates]]
        lemmas = np.full(self.word_count, -1, np.int32)
        lemmas[self.candidates.word_indices[main_candidates]] = main_lemmas
        return lemmas

    def compute_other_forms(self, candidate_weights: np.ndarray) -> Any:
        """Return (word_count, word_count), with a 1 for two words that have the same main lemma."""
        lemmas = self._find_main_lemmas(candidate_weights)
        words = np.flatnonzero((lemmas >= 0) & ~self.is_function_word & ~self._differs_from_key)
        shape = self.word_count, len(self.network.lemmas)
        word_lemmas = create_csr_matrix(1, words, lemmas[words], shape)
        return _remove_diagonal(word_lemmas @ word_lemmas.T.tocsr())

    def compute_near_words(self, candidate_weights: np.ndarray) -> Any:
        """Return (word_count, word_count): the weight of short walks from each word to another.

        A walk selects a sense by its weight. It then takes at most one step and ends at a word of
        that synset with the same `Inflection`, in proportion to P(synset | word); or, from a lemma,
        it ends at a word of the gloss. So "bank" and "banks" have different near words, and do not
        become each other's nearest neighbour. Forms of one lemma are never linked.
        """
        words, synsets = self.candidates.word_indices, self._get_candidate_synsets()
        case_weights = self._compute_case_weights()
        weights = candidate_weights * case_weights * ~self.is_function_word[words]
        weights /= np.maximum(np.bincount(words, weights), 1e-30)[words]
        shape = self.word_count, self.network.synset_count
        first_steps, last_steps = [], []
        for inflection in Inflection:
            rows = np.flatnonzero((self.candidate_inflections == inflection) & (weights > 0))
            word_synsets = create_csr_matrix(weights[rows], words[rows], synsets[rows], shape)
            target_weights = weights[rows] * case_weights[rows]
            targets = create_csr_matrix(target_weights, synsets[rows], words[rows], shape[::-1])
            first_steps.append(word_synsets @ self.synset_transitions)
            last_steps.append(make_row_stochastic(targets, 1))
            if inflection == Inflection.NONE:
                first_steps.append(_GLOSS_WEIGHT * word_synsets)
                last_steps.append(self.gloss_words)
        near_words = sparse.hstack(first_steps, "csr") @ sparse.vstack(last_steps, "csr")

        lemmas = self._find_main_lemmas(weights)
        is_same_lemma = lemmas.repeat(np.diff(near_words.indptr)) == lemmas[near_words.indices]
        return prune_small_entries(remove_entries(near_words, is_same_lemma))

    def compute_antonyms(self, candidate_weights: np.ndarray) -> Any:
        """Return (word_count, word_count): the confidence that two words are opposites."""
        relations, shape = self.network.relations, (self.network.synset_count,) * 2
        is_antonym = relations.types == Relation.ANTONYM
        sources, targets = relations.sources[is_antonym], relations.targets[is_antonym]
        synset_antonyms = create_csr_matrix(1, sources, targets, shape)
        synset_antonyms.data[:] = 1
        # A satellite adjective inherits the antonyms of its head.
        heads = self.network.synsets.heads
        satellites = np.flatnonzero(heads >= 0)
        to_head = create_csr_matrix(_SATELLITE_TO_HEAD_WEIGHT, satellites, heads[satellites], shape)
        to_head += self._create_synset_identity()
        weights = candidate_weights * self._compute_case_weights()
        word_synsets = self.compute_synset_probabilities(weights) @ to_head
        is_unlikely = word_synsets.data < _MIN_ANTONYM_SYNSET_PROBABILITY
        word_synsets = remove_entries(word_synsets, is_unlikely)
        word_antonyms = (word_synsets @ synset_antonyms) @ word_synsets.T.tocsr()
        return prune_small_entries(_remove_diagonal(word_antonyms))

    def compute_synset_features(self) -> Any:
        """Return (word_count, feature_count), unit rows over the synsets near a word's senses."""
        word_synsets = self.compute_synset_probabilities(self.candidate_priors)
        features = prune_small_entries(word_synsets @ self.synset_transitions)
        features = features[:, np.unique(features.indices)]
        squared_norms = np.maximum(sum_rows(features.power(2)), 1e-30)
        return scale_rows(features, 1 / np.sqrt(squared_norms))

    def compute_words_near_synsets(self, synset_mixtures: Any) -> Any:
        """Map (row_count, synset_count) to (row_count, word_count), also for wordless synsets."""
        edges = self._create_relation_matrix(self._compute_relation_weights())
        transitions = make_row_stochastic(edges, 1)
        word_synsets = self.compute_synset_probabilities(self.candidate_priors)
        synset_words = make_row_stochastic(word_synsets.T.tocsr(), 1)
        gloss_words = self._compute_gloss_words(np.unique(synset_mixtures.indices))
        near_words = 2 * synset_words + transitions @ synset_words + gloss_words
        return prune_small_entries(synset_mixtures @ near_words)
