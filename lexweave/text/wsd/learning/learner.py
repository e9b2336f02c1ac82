"""Learn sense weights and contexts from word vectors, a network and a corpus.

1. Sample the uses of each word, and assign each to a lexeme.
2. Give each sense a seed profile from the network, and a prevalence from its word's vector.
3. Disambiguate the sample and re-estimate the weights, for a few rounds.
4. Learn each sense's profile and collocations from the disambiguated uses.

The network's counts predict how often general text uses a lexeme. Those uses keep nearly the
network's weights, and only the excess follows the rounds. So evidence overrules the counts for
"bank" in financial news, while "head" stays as it was.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lexweave.cluster.sharded_vectors import ShardedVectors
from lexweave.corpus.encoder import EncodedCorpus
from lexweave.embeddings.lexicon_graph import LexiconGraph
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.job.languages import get_base_language
from lexweave.kernels.sparse import create_csr_matrix, make_row_stochastic
from lexweave.lexicon.network import PartOfSpeech
from lexweave.text.wsd.context_space import ContextSpace
from lexweave.text.wsd.learning.analyses import WordAnalyses
from lexweave.text.wsd.learning.estimation import SenseEstimates, SenseEvidence, estimate_senses
from lexweave.text.wsd.learning.network_evidence import load_network_evidence
from lexweave.text.wsd.learning.sample import CorpusSample, SampleSize, sample_uses
from lexweave.text.wsd.learning.seeds import (
    NEAR_WINDOW_COUNT,
    ContextMeans,
    NearContexts,
    Signatures,
)
from lexweave.text.wsd.learning.space import SpaceVectors, fit_context_space
from lexweave.text.wsd.lexemes import Lexemes, normalize_groups, supports_grammar
from lexweave.text.wsd.mentions import CAPITALIZATION_LIFT
from lexweave.text.wsd.pinned_weights import PinnedWeights

#: A smaller corpus keeps the network's weights. The reliability of the vectors grows with the
#: logarithm of the token count, and reaches 1 at the second count.
_MIN_TOKEN_COUNT, _RELIABLE_TOKEN_COUNT = 30_000, 8_000_000
#: Profiles cost seconds for the whole network, which the weak evidence of less text does not repay.
_MIN_CONTEXT_TOKEN_COUNT = 100_000
#: The corpus count at which a lexeme's vector has half its weight, and at which its excess has.
_HALF_RELIABLE_COUNT, _HALF_EXCESS_COUNT = 10, 50
#: Only lexemes with these counts in the network and in the corpus are compared by frequency.
_MIN_NETWORK_COUNT, _MIN_CORPUS_COUNT = 10, 20
#: The mean context of a lexeme needs the first number of uses, and takes at most the second.
_MIN_SUBSTITUTE_USES, _MAX_SUBSTITUTE_USES = 5, 100
_CENTRE_USE_COUNT = 10_000
#: A batch has about this many uses, where a sense counts as `_USES_PER_SENSE`.
_USES_PER_BATCH, _USES_PER_SENSE = 1 << 14, 4


class _Budget(NamedTuple):
    context_word_count: int
    sample_size: SampleSize


#: The weights alone are learned during training, where time counts more.
_WEIGHT_BUDGET = _Budget(30_000, SampleSize(1_500_000, 12))
_CONTEXT_BUDGET = _Budget(100_000, SampleSize(10_000_000, 60))


class LearnedContexts(NamedTuple):
    """What `disambiguate` needs, for the senses of all lexemes that have several."""

    estimates: SenseEstimates
    space: SpaceVectors
    #: float64 (sense_count,): the estimated uses in the corpus.
    sense_counts: np.ndarray


class LearnedSenses(NamedTuple):
    #: float64 (candidate_count,): P(sense | word) for `LexiconGraph.candidates`.
    candidate_weights: np.ndarray
    pinned: PinnedWeights | None
    #: None if they were not requested, or the corpus is absent or too small.
    contexts: LearnedContexts | None = None


class SenseLearner:
    """Learns the senses of the words of `graph`, from any vectors of them.

    Parameters
    ----------
    corpus : None for pretrained vectors, which give only the prevalence of each sense
    language : the language code of the words
    """

    def __init__(
        self,
        engine: Engine,
        graph: LexiconGraph,
        corpus: EncodedCorpus | None,
        language: str,
        pinned: PinnedWeights | None = None,
    ) -> None:
        self._engine, self._graph, self._corpus, self._pinned = engine, graph, corpus, pinned
        language = get_base_language(language)
        self._has_grammar = supports_grammar(graph.network, language)
        self._lexemes = Lexemes.from_network(graph.network, self._has_grammar)
        self._analyses = WordAnalyses.from_graph(graph, self._lexemes, language == "en")
        self._reliability = 1.0
        if corpus:
            # With `--init`, the vocabulary's counts include the text that trained those vectors.
            log_count = np.log(corpus.vocabulary.counts.sum() / _MIN_TOKEN_COUNT)
            log_range = np.log(_RELIABLE_TOKEN_COUNT / _MIN_TOKEN_COUNT)
            self._reliability = float(np.clip(log_count / log_range, 0, 1))

    def learn_weights(self, sources: Sequence[ShardedVectors]) -> np.ndarray:
        """Return `LearnedSenses.candidate_weights`. `sources` are as for `fit_context_space`."""
        return self._learn(sources, includes_contexts=False).candidate_weights

    def learn_contexts(self, sources: Sequence[ShardedVectors]) -> LearnedSenses:
        """Learn the contexts, and the weights from a larger sample. Both need a corpus."""
        if not self._corpus:
            # The other sources are the same vectors, moved by the network under these weights.
            return self._learn(sources[:1], includes_contexts=False)
        token_count = int(self._corpus.vocabulary.counts.sum())
        return self._learn(sources, includes_contexts=token_count >= _MIN_CONTEXT_TOKEN_COUNT)

    def _learn(self, sources: Sequence[ShardedVectors], includes_contexts: bool) -> LearnedSenses:
        engine, graph, analyses, lexemes = self._engine, self._graph, self._analyses, self._lexemes
        network = graph.network
        weights = normalize_groups(network.compute_sense_priors(), lexemes.sense_lexemes)
        is_polysemous = np.diff(lexemes.offsets) > 1
        if not self._reliability or not is_polysemous.any():
            return LearnedSenses(self._weight_candidates(analyses.priors, weights), self._pinned)

        budget = _WEIGHT_BUDGET if self._corpus and not includes_contexts else _CONTEXT_BUDGET
        word_count = min(graph.word_count, budget.context_word_count)
        space_vectors = fit_context_space(engine, sources, self._compute_frequencies(word_count))
        evidence, analysis_counts = self._gather_evidence(space_vectors, budget, includes_contexts)
        lexeme_counts = np.bincount(analyses.lexemes, analysis_counts, lexemes.lexeme_count)
        is_learned = is_polysemous
        if not includes_contexts:
            has_vector = np.diff(evidence.signatures.lexeme_words.indptr) > 0
            is_frequent = lexeme_counts >= (_MIN_CORPUS_COUNT if self._corpus else 0)
            is_learned = is_polysemous & has_vector & is_frequent
        batches = _split_into_batches(np.flatnonzero(is_learned), lexemes, evidence.sample)
        results = engine.run(step(_estimate_batches, engine.share(evidence), engine.share(batches)))
        estimates = _concatenate_records([batch for result in results for batch in result])

        weights[estimates.weights.senses] = estimates.weights.corpus_weights
        # A word that was never sampled keeps the network's distribution over its lexemes.
        shares = normalize_groups(analysis_counts + 1e-9 * analyses.priors, analyses.words)
        sense_counts = weights * lexeme_counts[lexemes.sense_lexemes]
        contexts = LearnedContexts(estimates, space_vectors, sense_counts)
        candidate_weights = self._weight_candidates(shares, weights)
        return LearnedSenses(
            candidate_weights, self._pinned, contexts if includes_contexts else None
        )

    def _compute_frequencies(self, word_count: int) -> np.ndarray:
        """Return the relative frequencies of the first words. With no corpus, by Zipf's law."""
        counts = 1 / np.arange(1, self._graph.word_count + 1)
        if self._corpus:
            counts = np.maximum(self._corpus.vocabulary.counts, 1)
        return counts[:word_count] / counts.sum()

    def _gather_evidence(
        self, space_vectors: SpaceVectors, budget: _Budget, includes_contexts: bool
    ) -> tuple[SenseEvidence, np.ndarray]:
        """Return the evidence, and the estimated count (analysis_count,) of each analysis."""
        engine, graph, analyses, lexemes = self._engine, self._graph, self._analyses, self._lexemes
        network, lexeme_count = graph.network, lexemes.lexeme_count
        network_evidence = load_network_evidence(network)
        space = ContextSpace.from_quantized(*space_vectors)
        word_counts = self._corpus.vocabulary.counts if self._corpus else None
        signatures = Signatures.from_graph(
            graph, network_evidence, analyses, lexeme_count, space.word_count, word_counts
        )
        evidence = SenseEvidence(
            lexemes=lexemes,
            synsets=network.senses.synsets,
            parts_of_speech=network.synsets.parts_of_speech[network.senses.synsets],
            priors=network.compute_sense_priors(),
            space=space,
            signatures=signatures,
            form_weights=np.sqrt(space_vectors.frequencies).astype(np.float32),
            reliability=self._reliability,
            lexeme_reliabilities=np.ones(lexeme_count),
            domain_fractions=np.zeros(lexeme_count),
            specialization=0.0,
            name_factors=np.ones(len(network.senses.synsets)),
        )
        if not self._corpus:
            return evidence, analyses.priors

        sample, analysis_counts = sample_uses(
            engine,
            self._corpus,
            analyses,
            lexeme_count,
            budget.sample_size,
            space.word_count,
            self._has_grammar,
        )
        counts = np.bincount(analyses.lexemes, analysis_counts, lexeme_count)
        network_counts = np.bincount(lexemes.sense_lexemes, network.senses.counts)
        domain_fractions = _compute_excess_fractions(counts, network_counts)
        centres = _compute_centres(space, sample, evidence.parts_of_speech[lexemes.offsets[:-1]])
        near_contexts = None
        if includes_contexts:
            means = _compute_lexeme_means(engine, space, sample, centres)
            near_contexts = NearContexts.from_means(
                graph, network_evidence, lexemes, space, signatures.form_words, means
            )
        evidence = evidence._replace(
            lexeme_reliabilities=counts / (counts + _HALF_RELIABLE_COUNT),
            domain_fractions=min(1, 2 * self._reliability) * domain_fractions,
            specialization=float((counts * domain_fractions).sum() / max(counts.sum(), 1)),
            name_factors=self._compute_name_factors(analysis_counts),
            sample=sample,
            centres=centres,
            near_contexts=near_contexts,
        )
        return evidence, analysis_counts

    def _compute_name_factors(self, analysis_counts: np.ndarray) -> np.ndarray:
        """Return (sense_count,): a name's prior grows with its lexeme's capitalized fraction."""
        assert self._corpus, "only a corpus has capitals"
        analyses, lexemes = self._analyses, self._lexemes
        fractions = np.nan_to_num(self._corpus.capitalized_fractions, nan=0.5)[analyses.words]
        capitalized_counts, counts = (
            np.bincount(analyses.lexemes, analysis_counts * factors, lexemes.lexeme_count)
            for factors in (fractions, 1)
        )
        exponents = (2 * capitalized_counts - counts) / (counts + 1)
        is_name = self._graph.network.mark_names()
        return CAPITALIZATION_LIFT ** (is_name * exponents[lexemes.sense_lexemes])

    def _weight_candidates(self, analysis_shares: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Combine P(lexeme | word), (analysis_count,), with P(sense | lexeme), (sense_count,)."""
        (words, senses, _), analyses = self._graph.candidates, self._analyses.candidate_analyses
        weights = analysis_shares[analyses] * normalize_groups(weights[senses], analyses)
        if self._pinned:
            weights = self._pinned.apply(self._graph.network, words, senses, weights)
        return normalize_groups(weights, words)


def _compute_excess_fractions(counts: np.ndarray, network_counts: np.ndarray) -> np.ndarray:
    """Return the fraction of each lexeme's corpus `counts` that general text does not explain.

    The amount of general text is the median ratio of `counts` to `network_counts`, where a lexeme
    is weighted by its count in the network. A network with no counts explains nothing.
    """
    known = np.flatnonzero((network_counts >= _MIN_NETWORK_COUNT) & (counts > 0))
    expected_counts = np.zeros(len(counts))
    if len(known):
        ratios, weights = counts[known] / network_counts[known], network_counts[known]
        median = np.quantile(ratios, 0.5, weights=weights, method="inverted_cdf")
        expected_counts = median * (network_counts + 1)
    return np.maximum(counts - expected_counts, 0) / (counts + _HALF_EXCESS_COUNT)


def _compute_centres(
    space: ContextSpace, sample: CorpusSample, lexeme_parts_of_speech: np.ndarray
) -> np.ndarray:
    """Return `ContextMeans.centres`, from evenly spaced uses."""
    use_count = len(sample.use_weights)
    uses = np.arange(0, use_count, use_count // _CENTRE_USE_COUNT + 1)
    parts_of_speech = lexeme_parts_of_speech[sample.offsets.searchsorted(uses, "right") - 1]
    contexts = space.embed_contexts(sample.sequence, sample.spans.take(uses))
    return _average_rows(contexts, parts_of_speech, len(PartOfSpeech))


def _average_rows(rows: np.ndarray, groups: np.ndarray, group_count: int) -> np.ndarray:
    members = create_csr_matrix(1, groups, np.arange(len(rows)), (group_count, len(rows)))
    return make_row_stochastic(members) @ rows


def _compute_lexeme_means(
    engine: Engine, space: ContextSpace, sample: CorpusSample, centres: np.ndarray
) -> ContextMeans:
    use_counts = np.diff(sample.offsets)
    lexemes = np.flatnonzero(use_counts >= _MIN_SUBSTITUTE_USES)
    batches = _split_by_cost(lexemes, np.minimum(use_counts[lexemes], _MAX_SUBSTITUTE_USES))
    results = engine.run(step(_average_batches, *map(engine.share, (space, sample, batches))))
    contexts = np.concatenate([batch for result in results for batch in result])
    return ContextMeans(centres, lexemes, use_counts[lexemes], contexts)


def _split_into_batches(
    learned_lexemes: np.ndarray, lexemes: Lexemes, sample: CorpusSample | None
) -> list[np.ndarray]:
    costs = _USES_PER_SENSE * np.diff(lexemes.offsets) + (np.diff(sample.offsets) if sample else 0)
    return _split_by_cost(learned_lexemes, costs[learned_lexemes])


def _split_by_cost(lexemes: np.ndarray, costs: np.ndarray) -> list[np.ndarray]:
    """Return at least one batch of `lexemes`, each with `costs` of about `_USES_PER_BATCH`."""
    return np.split(lexemes, np.flatnonzero(np.diff(costs.cumsum() // _USES_PER_BATCH)) + 1)


def _select_shard_batches(shard: Shard, batches: list[np.ndarray]) -> list[np.ndarray]:
    start, stop = (len(batches) * (shard.index + i) // shard.shard_count for i in (0, 1))
    return batches[start:stop]


def _average_batches(
    shard: Shard, space: ContextSpace, sample: CorpusSample, batches: list[np.ndarray]
) -> list[np.ndarray]:
    means = []
    for lexemes in _select_shard_batches(shard, batches):
        lexeme_rows, uses = sample.list_uses(lexemes, _MAX_SUBSTITUTE_USES)
        contexts = space.embed_contexts(sample.sequence, sample.spans.take(uses), NEAR_WINDOW_COUNT)
        means.append(_average_rows(contexts, lexeme_rows, len(lexemes)))
        shard.record_progress(work=len(uses))
    return means


def _estimate_batches(
    shard: Shard, evidence: SenseEvidence, batches: list[np.ndarray]
) -> list[SenseEstimates]:
    estimates = []
    for lexemes in _select_shard_batches(shard, batches):
        estimates.append(estimate_senses(evidence, lexemes))
        shard.record_progress(work=len(lexemes))
    return estimates


def _concatenate_records(records: Sequence[Any]) -> Any:
    """Concatenate the arrays of nested records of one type. A field that is None stays None."""
    first = records[0]
    if isinstance(first, tuple):
        return type(first)(*map(_concatenate_records, zip(*records, strict=True)))
    return None if first is None else np.concatenate(records)
