"""Choose the sense of each mention by a log-linear model of its prior and its context."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from lexweave.graphlib.algorithms.pagerank.truncated import TwoStepWalk
from lexweave.kernels.arrays import to_numpy
from lexweave.kernels.hashing import intern_keys
from lexweave.text.wsd.context_space import WordSpans
from lexweave.text.wsd.context_vectors import ContextVectors
from lexweave.text.wsd.corpus_evidence import CorpusEvidence
from lexweave.text.wsd.indexed_lexicon import IndexedLexicon
from lexweave.text.wsd.lexemes import normalize_groups, number_runs
from lexweave.text.wsd.mentions import PSEUDO_COUNT, LemmaMentions, find_mentions
from lexweave.text.wsd.pinned_weights import PinnedWeights
from lexweave.text.wsd.synset_graph import load_synset_walk
from lexweave.text.wsd.vector_evidence import NetworkVectors, compute_context_cosines
from lexweave.text.wsd.walk_evidence import compute_walk_lifts
from lexweave.tokenization.token_batch import TokenBatch

#: The weight of each feature, by the radius of its window in tokens. Fitted on SemEval-2007.
_WALK_WEIGHTS = {10: 0.38, 300: 0.1}
_VECTOR_WEIGHTS = {5: 2.6, 100: 1.7}
#: With the contexts that `build` learned. Fitted on SemCor.
_WALK_WEIGHTS_WITH_CORPUS = {10: 0.22, 300: 0.18}
#: The weight of those contexts in general text, and in text like the corpus.
_CONTEXT_WEIGHT_RANGE = (0.7, 1.15)
#: Added to a lift before its logarithm is taken, so that much smaller lifts have no effect.
_LIFT_SMOOTHING = 0.5


class SenseAssignment(NamedTuple):
    mentions: LemmaMentions
    #: (mention_count,): the most probable candidate, its sense and its float64 probability.
    best_candidates: np.ndarray
    senses: np.ndarray
    scores: np.ndarray
    #: float64 (candidate_count,)
    probabilities: np.ndarray


class DisambiguationModel(NamedTuple):
    """All that disambiguation reads. No call does work in proportion to its size."""

    lexicon: IndexedLexicon
    #: `lexicon` with the learned and pinned priors, so that their senses are not pruned as rare.
    mention_lexicon: IndexedLexicon
    walk: TwoStepWalk
    #: A model gives at most one of these: `corpus` if it has learned contexts.
    vectors: NetworkVectors | None
    corpus: CorpusEvidence | None
    pinned: PinnedWeights | None
    #: Whether texts in other languages get no senses, as with the default English network.
    is_english_only: bool

    @classmethod
    def from_lexicon(
        cls,
        lexicon: IndexedLexicon,
        vectors: ContextVectors | None = None,
        corpus: CorpusEvidence | None = None,
        pinned: PinnedWeights | None = None,
        is_english_only: bool = False,
    ) -> Self:
        network = lexicon.network
        priors = (corpus.general_priors + corpus.corpus_priors) / 2 if corpus else lexicon.priors
        if pinned:
            priors = pinned.apply(network, network.senses.lemmas, np.arange(len(priors)), priors)
        return cls(
            lexicon=lexicon,
            mention_lexicon=lexicon._replace(priors=priors),
            walk=load_synset_walk(lexicon),
            vectors=vectors and NetworkVectors.from_network(network, vectors),
            corpus=corpus,
            pinned=pinned,
            is_english_only=is_english_only,
        )

    def disambiguate_texts(
        self, texts: pa.Array, language: str | None = None
    ) -> tuple[TokenBatch, SenseAssignment]:
        """Tokenize `texts` and assign their senses. `language` defaults to the lexicon's."""
        lexicon = self.mention_lexicon
        tokens = searched_tokens = lexicon.tokenize(texts, language)
        if lexicon.is_english and language not in (None, "en"):
            lexicon = lexicon._replace(is_english=False, has_grammar=False)
            if self.is_english_only:
                searched_tokens = lexicon.tokenize(texts[:0])
        mentions = find_mentions(lexicon, searched_tokens)
        spans = WordSpans(mentions.first_tokens, mentions.last_tokens + 1)
        return tokens, self.assign_senses(mentions, searched_tokens, spans)

    def assign_senses(
        self, mentions: LemmaMentions, tokens: TokenBatch, spans: WordSpans
    ) -> SenseAssignment:
        """Return the posterior probability of each candidate, and the best for each mention.

        `mentions` come from `mention_lexicon`. `spans` (mention_count,) locate them in `tokens`.
        """
        owners, corpus = mentions.candidate_mentions, self.corpus
        sense_priors = self.mention_lexicon.priors[mentions.senses]
        if corpus:
            domain = corpus.estimate_domain(mentions)
            priors = corpus.mix_priors(mentions, mentions.priors / sense_priors, domain)
            priors = self._apply_pinned_weights(mentions, priors)
            context_weights = np.interp(domain.text_proportions, (0, 1), _CONTEXT_WEIGHT_RANGE)
            context_scores = context_weights[owners] * corpus.score_contexts(
                mentions, tokens, spans
            )
            lexemes = number_runs(owners << 32 | corpus.sense_lexemes[mentions.senses])
            priors = _reweight_within_groups(priors, np.exp(context_scores), lexemes)
        else:
            priors = mentions.priors * (1 + PSEUDO_COUNT / sense_priors)
            priors = self._apply_pinned_weights(mentions, priors)
        probabilities = normalize_groups(priors * np.exp(self._score_network(mentions)), owners)
        best = mentions.find_best_candidates(probabilities)
        return SenseAssignment(
            mentions, best, mentions.senses[best], probabilities[best], probabilities
        )

    def _apply_pinned_weights(self, mentions: LemmaMentions, priors: np.ndarray) -> np.ndarray:
        if not self.pinned:
            return priors
        network = self.lexicon.network
        return self.pinned.apply(network, mentions.candidate_mentions, mentions.senses, priors)

    def _score_network(self, mentions: LemmaMentions) -> np.ndarray:
        """Return float64 (candidate_count,): the weighted sum of the walks and of any cosines."""
        senses = self.lexicon.network.senses
        # As context, a mention stands for the lemma of its most probable sense a priori.
        prior_senses = mentions.senses[mentions.find_best_candidates(mentions.priors)]
        lemmas, lemma_ids = _intern_integers(senses.lemmas[prior_senses])
        synsets, profile_rows = _intern_integers(senses.synsets[mentions.senses])
        profiles = self.walk.compute_profiles(synsets)
        scores = np.zeros(len(mentions.senses))
        walk_weights = _WALK_WEIGHTS_WITH_CORPUS if self.corpus else _WALK_WEIGHTS
        for radius, weight in walk_weights.items():
            lifts = compute_walk_lifts(mentions, lemma_ids, profile_rows, profiles, radius)
            scores += weight * np.log(_LIFT_SMOOTHING + lifts)
        if self.vectors:
            distinct_senses, sense_ids = _intern_integers(mentions.senses)
            lemma_vectors = self.vectors.embed_lemmas(lemmas)
            sense_vectors = self.vectors.embed_senses(distinct_senses)
            for radius, weight in _VECTOR_WEIGHTS.items():
                scores += weight * compute_context_cosines(
                    mentions, lemma_ids, lemma_vectors, sense_ids, sense_vectors, radius
                )
        return scores


def _reweight_within_groups(
    priors: np.ndarray, likelihoods: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """Multiply `priors` by `likelihoods`, and restore the sum of each of `groups`. All are (n,)."""
    return normalize_groups(priors * likelihoods, groups) * np.bincount(groups, priors)[groups]


def _intern_integers(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct `values`, and the int32 index of each value among them."""
    distinct_values, indices = intern_keys(pa.array(values))
    return to_numpy(distinct_values), indices


def count_tokens_and_mentions(token_count: int, assignment: SenseAssignment) -> dict[str, int]:
    """Return the counters that a job's manifest records, for one batch."""
    return {"words": token_count, "mentions": len(assignment.senses)}
