"""Estimate the weights, profiles and collocations of the senses of a batch of lexemes.

Lexemes are independent of each other here, so a shard runs all rounds for its own without messages.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from lexweave.kernels.arrays import compute_group_offsets, expand_ranges
from lexweave.kernels.norms import normalize_rows
from lexweave.kernels.sparse import create_csr_matrix, sum_rows
from lexweave.text.wsd.context_space import COLLOCATION_POSITIONS, ContextSpace, QuantizedRows
from lexweave.text.wsd.learning.sample import CorpusSample
from lexweave.text.wsd.learning.seeds import SIGNATURE_WEIGHTS, NearContexts, Signatures
from lexweave.text.wsd.lexemes import Lexemes, normalize_groups
from lexweave.text.wsd.mentions import PSEUDO_COUNT

#: The log-odds of a sense for each unit of its prevalence and of its familiarity: in general text,
#: and in the corpus's domain before the first round.
_GENERAL_WEIGHTS, _DOMAIN_WEIGHTS = (2.0, 0.3), (4.0, 2.0)
#: The rounds start from this power of the network's prior, which also counts as `_PRIOR_USES`.
_DOMAIN_PRIOR_POWER, _PRIOR_USES = 0.3, 10.0
_ROUND_COUNT = 4
#: Each round is also multiplied by this power of the start. Otherwise an implausible sense keeps
#: whatever uses happen to resemble its gloss.
_PRIOR_PULL_POWER = 0.2
#: In the rounds, the likelihoods are raised to 1 plus this times the squared specialization, since
#: the narrower a corpus is, the fewer senses of each word it uses (Koeling et al., 2005).
_SHARPENING = 2.2
#: The weights in the final profile: of the seed, and of the mean of the sense's uses by window.
_SEED_WEIGHT = 0.8
_USE_WEIGHTS = (0, 0, 0, 6.0, 8.0)
#: The power of a collocation's lift: in the rounds, and by position in the final score.
_ROUND_LIFT_POWER = 0.2
_COLLOCATION_POWERS = (0.4, 0.4, 0.6)
#: A sense's uses are smoothed with this many of its lexeme, and so are a collocation's.
_PROFILE_SMOOTHING, _COLLOCATION_SMOOTHING = 5.0, 3.0
_MIN_COLLOCATION_USES, _MIN_COLLOCATION_WEIGHT = 3, 0.1


class SenseEvidence(NamedTuple):
    """All that the shards need. It is broadcast."""

    lexemes: Lexemes
    #: (sense_count,): the network's synsets, parts of speech and unnormalized priors.
    synsets: np.ndarray
    parts_of_speech: np.ndarray
    priors: np.ndarray
    space: ContextSpace
    signatures: Signatures
    #: float32 (context_word_count,): the weight of a word in the vector of its lexemes.
    form_weights: np.ndarray
    #: From 0 to 1: how far the vectors can be trusted, given the size of their corpus.
    reliability: float
    #: float64 (lexeme_count,): the same for one lexeme's vector, given its count.
    lexeme_reliabilities: np.ndarray
    #: float64 (lexeme_count,): the fraction of the uses that the network's counts do not explain.
    domain_fractions: np.ndarray
    #: The mean of those fractions over the corpus's tokens.
    specialization: float
    #: float64 (sense_count,): factors of the priors, from how often the corpus capitalizes a word.
    name_factors: np.ndarray
    #: None without a corpus. The centres are `ContextMeans.centres`.
    sample: CorpusSample | None = None
    centres: np.ndarray | None = None
    #: None if only the weights are needed.
    near_contexts: NearContexts | None = None


class SenseWeights(NamedTuple):
    """Columns of shape (n,). The weights sum to 1 for each lexeme."""

    senses: np.ndarray
    #: For text of any kind, and for text like the corpus.
    general_weights: np.ndarray
    corpus_weights: np.ndarray


class SenseProfiles(NamedTuple):
    """The score of row i for a context is `profiles[i] @ context + biases[i]`."""

    profiles: QuantizedRows
    biases: np.ndarray


class Collocations(NamedTuple):
    """Columns of shape (n,). A weight adds to the score of a sense with a word at a position."""

    senses: np.ndarray
    positions: np.ndarray
    words: np.ndarray
    weights: np.ndarray


class SenseEstimates(NamedTuple):
    weights: SenseWeights
    #: With a row for each row of `weights`. Both are None if only the weights were needed.
    profiles: SenseProfiles | None = None
    collocations: Collocations | None = None


class _Uses(NamedTuple):
    """The sampled uses of a batch, and a candidate for each pair of a use and a sense."""

    #: int64 (use_count,): rows of the sample, and indices into the batch's lexemes.
    sample_rows: np.ndarray
    lexeme_rows: np.ndarray
    #: float32 (use_count, column_count)
    contexts: np.ndarray
    #: int64 (lexeme_count + 1,): the sense rows of each of the batch's lexemes.
    sense_offsets: np.ndarray
    #: int64 (candidate_count,)
    candidate_uses: np.ndarray
    candidate_rows: np.ndarray
    #: float64 (candidate_count,): the weight of the use, with a mean of 1 for each lexeme.
    candidate_weights: np.ndarray

    def compute_scores(self, profiles: SenseProfiles) -> np.ndarray:
        rows = self.candidate_rows
        scores = profiles.profiles.compute_dot_products(rows, self.contexts, self.candidate_uses)
        return scores + profiles.biases[rows]


class _Mixture(NamedTuple):
    """A lexeme's uses are general ones, with fixed weights, and those of the corpus's domain."""

    #: (sense_count,): the index of each sense's lexeme in the batch.
    groups: np.ndarray
    baseline: np.ndarray
    #: The domain's weights before the first round.
    initial: np.ndarray
    domain_fractions: np.ndarray

    def combine(self, domain_weights: np.ndarray) -> np.ndarray:
        return self.baseline + self.domain_fractions * (domain_weights - self.baseline)


class _Collocates(NamedTuple):
    """For one position, an entry for each sense of a lexeme and each word seen with that lexeme."""

    #: (entry_count,): the sense's row, the word or -1, and the lexeme's uses with that word.
    rows: np.ndarray
    words: np.ndarray
    use_counts: np.ndarray
    #: int64 (candidate_count,)
    candidate_entries: np.ndarray

    def mark_frequent(self) -> np.ndarray:
        return (self.use_counts >= _MIN_COLLOCATION_USES) & (self.words >= 0)

    def compute_lifts(self, posteriors: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Return (entry_count,): a sense's share in a collocation, over its overall `shares`."""
        sums = np.bincount(self.candidate_entries, posteriors, len(self.rows)) / shares[self.rows]
        lifts = (sums + _COLLOCATION_SMOOTHING) / (self.use_counts + _COLLOCATION_SMOOTHING)
        return np.where(self.mark_frequent(), lifts, 1)


def estimate_senses(evidence: SenseEvidence, lexemes: np.ndarray) -> SenseEstimates:
    """Learn the senses of the distinct `lexemes` (n,)."""
    groups, senses = evidence.lexemes.list_senses(lexemes)
    signatures = evidence.signatures.embed_senses(
        evidence.space, evidence.synsets[senses], lexemes[groups]
    )
    prevalences = _compute_prevalences(evidence, lexemes, groups, signatures)
    familiarities = evidence.signatures.familiarities[evidence.synsets[senses]]
    reliabilities = evidence.reliability * evidence.lexeme_reliabilities[lexemes[groups]]
    general_lifts, domain_lifts = (
        np.exp(
            reliabilities * (prevalence_weight * prevalences + familiarity_weight * familiarities)
        )
        for prevalence_weight, familiarity_weight in (_GENERAL_WEIGHTS, _DOMAIN_WEIGHTS)
    )
    priors = evidence.priors[senses]
    general = normalize_groups((priors + PSEUDO_COUNT) * general_lifts, groups)
    baseline = normalize_groups(priors * general_lifts, groups)
    if evidence.sample is None:
        return SenseEstimates(SenseWeights(senses, general, baseline))

    seeds, centres = _build_seeds(evidence, senses, signatures)
    uses = _collect_uses(evidence, evidence.sample, lexemes, groups)
    scores = uses.compute_scores(_quantize_profiles(seeds, -_dot_rows(seeds, centres)))
    likelihoods = np.exp((1 + _SHARPENING * evidence.specialization**2) * scores)
    initial = (priors + PSEUDO_COUNT) ** _DOMAIN_PRIOR_POWER
    initial *= domain_lifts * evidence.name_factors[senses]
    mixture = _Mixture(
        groups,
        baseline,
        normalize_groups(initial, groups),
        evidence.domain_fractions[lexemes[groups]],
    )
    collocates = []
    if evidence.near_contexts is not None:
        collocates = _index_collocates(evidence.sample, uses, groups)
    corpus_weights, posteriors, lifts = _run_rounds(uses, mixture, likelihoods, collocates)
    weights = SenseWeights(senses, general, corpus_weights)
    if evidence.near_contexts is None:
        return SenseEstimates(weights)

    seeds *= _SEED_WEIGHT
    differences, biases = _fit_profiles(evidence, uses, groups, posteriors * uses.candidate_weights)
    profiles = _quantize_profiles(seeds + differences, biases - _dot_rows(seeds, centres))
    return SenseEstimates(weights, profiles, _select_collocations(senses, collocates, lifts))


def _run_rounds(
    uses: _Uses, mixture: _Mixture, likelihoods: np.ndarray, collocates: list[_Collocates]
) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """Disambiguate the uses and re-estimate, by expectation maximization.

    Returns the weights (sense_count,), P(sense | use) (candidate_count,), and for each of
    `collocates` the lifts (entry_count,). A round uses the lifts of the previous one, so a frequent
    collocation converges to its own sense, whichever sense the lexeme has elsewhere.
    """
    groups, rows, domain = mixture.groups, uses.candidate_rows, mixture.initial
    lifts: list[np.ndarray] = []
    for _ in range(_ROUND_COUNT):
        weights = mixture.combine(domain)
        joint = weights[rows] * likelihoods
        for index, entry_lifts in zip(collocates, lifts, strict=False):
            joint *= (entry_lifts**_ROUND_LIFT_POWER)[index.candidate_entries]
        posteriors = normalize_groups(joint, uses.candidate_uses)
        counts = np.bincount(rows, posteriors * uses.candidate_weights, len(groups))
        domain_counts = counts * domain * mixture.domain_fractions / weights
        domain_counts += _PRIOR_USES * mixture.initial
        domain = normalize_groups(domain_counts * mixture.initial**_PRIOR_PULL_POWER, groups)
        shares = normalize_groups(counts + weights, groups)
        lifts = [index.compute_lifts(posteriors, shares) for index in collocates]
    return mixture.combine(domain), posteriors, lifts


def _dot_rows(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", left, right)


def _quantize_profiles(profiles: np.ndarray, biases: np.ndarray) -> SenseProfiles:
    return SenseProfiles(QuantizedRows.from_floats(profiles), biases.astype(np.float32))


def _compute_prevalences(
    evidence: SenseEvidence, lexemes: np.ndarray, groups: np.ndarray, signatures: np.ndarray
) -> np.ndarray:
    """Return (sense_count,): the similarity of each sense's signature to its lexeme's vector.

    McCarthy et al. (2004) sum over a word's distributional neighbours their similarity to the sense
    in the network. This sums over the sense's neighbours in the network their distributional
    similarity to the word, which is one dot product.
    """
    forms = evidence.signatures.lexeme_words.to_scipy()[lexemes]
    forms.data = evidence.form_weights[forms.indices]
    lexeme_vectors = normalize_rows(forms @ evidence.space.topic_vectors)
    return _dot_rows(signatures, lexeme_vectors[groups])


def _build_seeds(
    evidence: SenseEvidence, senses: np.ndarray, signatures: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the seed profiles and their mean contexts, float32 (sense_count, column_count)."""
    assert evidence.centres is not None, "a sample comes with its centres"
    columns = evidence.space.compute_block_offsets()
    seeds = np.zeros((len(senses), columns[-1]), np.float32)
    if evidence.near_contexts is not None:
        lexemes = evidence.lexemes.sense_lexemes[senses]
        near_seeds = evidence.near_contexts.embed_senses(senses, evidence.synsets[senses], lexemes)
        # Adjacent words are mostly frequent, so a small corpus knows them better than topics.
        seeds[:, : near_seeds.shape[1]] = evidence.reliability**0.5 * near_seeds
    for window, weight in enumerate(SIGNATURE_WEIGHTS):
        if weight:
            block = seeds[:, columns[window] : columns[window + 1]]
            block += weight * evidence.reliability * signatures
    return seeds, evidence.centres[evidence.parts_of_speech[senses]]


def _collect_uses(
    evidence: SenseEvidence, sample: CorpusSample, lexemes: np.ndarray, groups: np.ndarray
) -> _Uses:
    lexeme_rows, sample_rows = sample.list_uses(lexemes)
    if evidence.near_contexts is None:
        is_needed = evidence.domain_fractions[lexemes[lexeme_rows]] > 0
        lexeme_rows, sample_rows = lexeme_rows[is_needed], sample_rows[is_needed]
    sense_offsets = compute_group_offsets(groups, len(lexemes))
    sense_counts = np.diff(sense_offsets)[lexeme_rows]
    use_weights = normalize_groups(sample.use_weights[sample_rows], lexeme_rows)
    use_weights *= np.bincount(lexeme_rows)[lexeme_rows]
    return _Uses(
        sample_rows=sample_rows,
        lexeme_rows=lexeme_rows,
        contexts=evidence.space.embed_contexts(sample.sequence, sample.spans.take(sample_rows)),
        sense_offsets=sense_offsets,
        candidate_uses=np.arange(len(sample_rows)).repeat(sense_counts),
        candidate_rows=expand_ranges(sense_offsets[lexeme_rows], sense_counts),
        candidate_weights=use_weights.repeat(sense_counts),
    )


def _fit_profiles(
    evidence: SenseEvidence, uses: _Uses, groups: np.ndarray, posteriors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the linear discriminant of each sense against its lexeme: coefficients and biases.

    Each use counts by its posterior, so the confident uses determine the differences.
    """
    sense_count, use_count = len(groups), len(uses.contexts)
    use_offsets = compute_group_offsets(uses.candidate_uses, use_count)
    entries = posteriors.astype(np.float32), uses.candidate_rows, use_offsets
    assignments = sparse.csc_array(entries, (sense_count, use_count))
    sums, counts = assignments @ uses.contexts, sum_rows(assignments)[:, None]
    shape = len(uses.sense_offsets) - 1, sense_count
    members = create_csr_matrix(1, groups, np.arange(sense_count), shape)
    lexeme_means = ((members @ sums) / np.maximum(members @ counts, 1e-9))[groups]
    differences = (sums - counts * lexeme_means) / (counts + _PROFILE_SMOOTHING)
    block_widths = np.diff(evidence.space.compute_block_offsets())
    block_weights = evidence.reliability * np.array(_USE_WEIGHTS, np.float32)
    coefficients = differences * block_weights.repeat(block_widths)
    return coefficients, -_dot_rows(coefficients, lexeme_means + differences / 2)


def _index_collocates(sample: CorpusSample, uses: _Uses, groups: np.ndarray) -> list[_Collocates]:
    """Group the uses by the word at each of `COLLOCATION_POSITIONS`.

    A word nearly always has one sense in a collocation (Yarowsky, 1995), so the weak evidence of
    its many uses can be pooled.
    """
    sense_ranks = uses.candidate_rows - uses.sense_offsets[groups[uses.candidate_rows]]
    indices = []
    for words in sample.spans.take(uses.sample_rows).find_collocates(sample.sequence):
        keys, use_keys, use_counts = np.unique(
            uses.lexeme_rows << 32 | words + 1, return_inverse=True, return_counts=True
        )
        sense_counts = np.diff(uses.sense_offsets)[keys >> 32]
        first_entries = sense_counts.cumsum() - sense_counts
        indices.append(
            _Collocates(
                rows=expand_ranges(uses.sense_offsets[keys >> 32], sense_counts),
                words=((keys & 0xFFFFFFFF) - 1).repeat(sense_counts),
                use_counts=use_counts.repeat(sense_counts),
                candidate_entries=first_entries[use_keys][uses.candidate_uses] + sense_ranks,
            )
        )
    return indices


def _select_collocations(
    senses: np.ndarray, collocates: list[_Collocates], lifts: list[np.ndarray]
) -> Collocations:
    parts = []
    for position, power, index, entry_lifts in zip(
        COLLOCATION_POSITIONS, _COLLOCATION_POWERS, collocates, lifts, strict=True
    ):
        weights = (power * np.log(entry_lifts)).astype(np.float32)
        kept = np.flatnonzero(np.abs(weights) >= _MIN_COLLOCATION_WEIGHT)
        parts.append(
            Collocations(
                senses=senses[index.rows[kept]].astype(np.int32),
                positions=np.full(len(kept), position, np.int8),
                words=index.words[kept].astype(np.int32),
                weights=weights[kept],
            )
        )
    return Collocations(*map(np.concatenate, zip(*parts, strict=True)))
