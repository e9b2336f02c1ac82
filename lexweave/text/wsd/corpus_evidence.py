"""Apply what `build` learned from its corpus: the weights, profiles and collocations of senses."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from lexweave.io import results
from lexweave.kernels.arrays import TEXT, combine_chunks, get_string_buffers, to_numpy
from lexweave.kernels.hashing import find_indices, hash_keys
from lexweave.kernels.key_table import KeyTable
from lexweave.text.wsd.context_space import (
    COLLOCATION_POSITIONS,
    ContextSpace,
    QuantizedRows,
    WordSequence,
    WordSpans,
)
from lexweave.text.wsd.grammar import classify_function_words
from lexweave.text.wsd.indexed_lexicon import IndexedLexicon
from lexweave.text.wsd.lexemes import Lexemes, normalize_groups
from lexweave.text.wsd.mentions import PSEUDO_COUNT, LemmaMentions
from lexweave.tokenization.normalization import fold_spelling
from lexweave.tokenization.token_batch import TokenBatch

#: The tables of a model. `commands/sense_tables.py` writes them.
COUNT_TABLE, PROFILE_TABLE = "sense_counts", "sense_profiles"
COLLOCATION_TABLE, WORD_TABLE = "collocations", "context_words"
#: A model that was built with another network must have profiles for this share of its senses.
_MIN_PROFILE_COVERAGE = 0.5
#: The network's counts are worth this many uses in the corpus, for each of theirs.
_NETWORK_COUNT_WEIGHT = 0.05
#: Added to a lexeme's relative frequencies in the corpus and the network, before they are compared.
_FREQUENCY_SMOOTHING = 2e-6
#: A text is taken to be like the corpus until it has shown otherwise, as if by this many mentions.
_DOMAIN_PRIOR_MENTIONS = 3.0
_DOMAIN_ITERATIONS = 6
#: The network's counts come from a small sample, so any large corpus explains part of any text
#: better. This power of the estimated proportion corrects for that.
_PROPORTION_POWER = 3.0
#: The frequency ratio of every lexeme if the network has no counts, so that the corpus decides.
_UNOPPOSED_RATIO = 1e6


class DomainEstimate(NamedTuple):
    """float64 columns (mention_count,), from 0 for general text to 1 for text like the corpus."""

    #: Of the mention's text, and of the mention itself, given its lexeme.
    text_proportions: np.ndarray
    mention_shares: np.ndarray


class CorpusEvidence(NamedTuple):
    #: int64 (sense_count,)
    sense_lexemes: np.ndarray
    #: float64 (sense_count,), both with the sum of the network's priors: for text of any kind, and
    #: for text like the corpus.
    general_priors: np.ndarray
    corpus_priors: np.ndarray
    #: float64 (sense_count,): the frequency of the sense's lexeme in the corpus, over that in the
    #: text that the network counted.
    frequency_ratios: np.ndarray
    #: int32 (sense_count,): each sense's row in `profiles` and `biases`, or -1.
    profile_rows: np.ndarray
    profiles: QuantizedRows
    biases: np.ndarray
    #: The index of a collocation's key is its index in the weights, which end with a 0 for -1.
    collocation_keys: KeyTable
    collocation_weights: np.ndarray
    #: Maps the hash of a word to an index into the int32 rows of `space`, which end with -1.
    word_keys: KeyTable
    word_rows: np.ndarray
    space: ContextSpace

    @classmethod
    def from_model(cls, directory: str, lexicon: IndexedLexicon) -> Self | None:
        """Read a result of `build`. Return None if it has no profiles for `lexicon`."""
        if not results.has_table(results.read_manifest(directory), PROFILE_TABLE):
            return None
        network = lexicon.network
        lexemes = Lexemes.from_network(network, lexicon.has_grammar)
        profiles = results.read_table(directory, PROFILE_TABLE)
        profile_senses = _get_text(profiles, "sense")
        profile_rows = find_indices(network.senses.keys, profile_senses)
        is_polysemous = np.diff(lexemes.offsets)[lexemes.sense_lexemes] > 1
        profile_count = np.count_nonzero(profile_rows[is_polysemous] >= 0)
        if profile_count <= _MIN_PROFILE_COVERAGE * np.count_nonzero(is_polysemous):
            return None

        words = results.read_table(directory, WORD_TABLE)
        word_names = _get_text(words, "word")
        forms = fold_spelling(word_names, network.tokenization_version)
        word_keys, word_ids = KeyTable.create_empty().add(hash_keys(forms))
        _, word_rows = np.unique(word_ids, return_index=True)
        collocations = results.read_table(directory, COLLOCATION_TABLE)
        collocation_keys, _ = KeyTable.create_empty().add(
            _hash_collocations(
                find_indices(_get_text(collocations, "sense"), profile_senses),
                to_numpy(collocations["position"]),
                find_indices(_get_text(collocations, "word"), word_names),
            )
        )
        counts = results.read_table(directory, COUNT_TABLE)
        count_rows = find_indices(network.senses.keys, _get_text(counts, "sense"))
        general_priors, corpus_priors, frequency_ratios = _compute_priors(
            lexicon,
            lexemes.sense_lexemes,
            np.append(to_numpy(counts["count"]), 0)[count_rows],
            np.append(to_numpy(profiles["general_weight"]), np.nan)[profile_rows],
        )
        return cls(
            sense_lexemes=lexemes.sense_lexemes,
            general_priors=general_priors,
            corpus_priors=corpus_priors,
            frequency_ratios=frequency_ratios,
            profile_rows=profile_rows,
            profiles=_decode_rows(profiles, "profile"),
            biases=to_numpy(profiles["bias"]),
            collocation_keys=collocation_keys,
            collocation_weights=np.append(to_numpy(collocations["weight"]), 0),
            word_keys=word_keys,
            word_rows=np.append(word_rows, -1).astype(np.int32),
            space=ContextSpace.from_quantized(
                _decode_rows(words, "syntax"),
                _decode_rows(words, "topic"),
                to_numpy(words["frequency"]),
            ),
        )

    def estimate_domain(self, mentions: LemmaMentions) -> DomainEstimate:
        """Estimate how far each text is like the corpus, from the frequencies of its lexemes.

        A text is a mixture of text like the corpus and general text, and expectation maximization
        finds the proportion. So a model of financial news does not impose its weights on a novel.
        """
        texts = mentions.text_indices
        senses = mentions.senses[mentions.find_best_candidates(mentions.priors)]
        ratios = self.frequency_ratios[senses]
        totals = np.bincount(texts) + _DOMAIN_PRIOR_MENTIONS
        proportions = np.full(len(totals), 0.5)
        for _ in range(_DOMAIN_ITERATIONS):
            shares = _compute_domain_shares(proportions[texts], ratios)
            proportions = (np.bincount(texts, shares) + _DOMAIN_PRIOR_MENTIONS) / totals
        proportions = proportions[texts] ** _PROPORTION_POWER
        return DomainEstimate(proportions, _compute_domain_shares(proportions, ratios))

    def mix_priors(
        self, mentions: LemmaMentions, spelling_factors: np.ndarray, domain: DomainEstimate
    ) -> np.ndarray:
        """Return P(sense | spelling, kind of text), float64 (candidate_count,).

        `spelling_factors` (candidate_count,) multiply a sense's prior at one mention.
        """
        owners, senses = mentions.candidate_mentions, mentions.senses
        general = normalize_groups(spelling_factors * self.general_priors[senses], owners)
        corpus = normalize_groups(spelling_factors * self.corpus_priors[senses], owners)
        return general + domain.mention_shares[owners] * (corpus - general)

    def score_contexts(
        self, mentions: LemmaMentions, tokens: TokenBatch, spans: WordSpans
    ) -> np.ndarray:
        """Return float64 (candidate_count,): the log-likelihood of each candidate's context.

        `spans` (mention_count,) locate the mentions in `tokens`. Scores are comparable only within
        a lexeme.
        """
        form_rows = self.word_rows[self.word_keys.find(tokens.form_keys)]
        sequence = WordSequence(form_rows[tokens.form_ids], tokens.text_indices.astype(np.int32))
        owners, rows = mentions.candidate_mentions, self.profile_rows[mentions.senses]
        candidates = np.flatnonzero((rows >= 0) & (spans.starts < spans.stops)[owners])
        owners, rows = owners[candidates], rows[candidates]
        starts_mention = np.diff(owners, prepend=-1) != 0
        spans, span_rows = spans.take(owners[starts_mention]), starts_mention.cumsum() - 1

        contexts = self.space.embed_contexts(sequence, spans)
        products = self.profiles.compute_dot_products(rows, contexts, span_rows)
        positions = np.array(COLLOCATION_POSITIONS)[:, None]
        keys = _hash_collocations(rows, positions, spans.find_collocates(sequence)[:, span_rows])
        weights = self.collocation_weights[self.collocation_keys.find(keys)]
        scores = np.zeros(len(mentions.senses))
        scores[candidates] = (
            products + self.biases[rows] + weights.reshape(len(positions), -1).sum(0)
        )
        return scores


def _compute_domain_shares(proportions: np.ndarray, ratios: np.ndarray) -> np.ndarray:
    """Return the probability that each mention is from the corpus's domain, by Bayes' rule."""
    joint = proportions * ratios
    return joint / (joint + (1 - proportions))


def _compute_priors(
    lexicon: IndexedLexicon, lexemes: np.ndarray, counts: np.ndarray, general_weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return `general_priors`, `corpus_priors` and `frequency_ratios`.

    All arrays have shape (sense_count,). `general_weights` are NaN where the model has none.
    """
    network = lexicon.network
    general = lexicon.priors + PSEUDO_COUNT
    lexeme_totals = np.bincount(lexemes, general)[lexemes]
    general = np.where(np.isnan(general_weights), general, general_weights * lexeme_totals)
    corpus = counts + _NETWORK_COUNT_WEIGHT * general

    ratios = np.full(len(counts), _UNOPPOSED_RATIO)
    if network.senses.counts.any():
        # The corpus's function words were not counted, although the network lists "be".
        is_counted = np.ones(len(counts), bool)
        if lexicon.is_english:
            is_counted = classify_function_words(lexicon.lemma_hashes)[network.senses.lemmas] < 0
        corpus_frequencies, network_frequencies = (
            np.bincount(lexemes, values / max(values.sum(), 1))[lexemes] + _FREQUENCY_SMOOTHING
            for values in (counts * is_counted, network.senses.counts * is_counted)
        )
        ratios = corpus_frequencies / network_frequencies
    total = lexicon.priors.sum()
    return general * (total / general.sum()), corpus * (total / corpus.sum()), ratios


def _hash_collocations(rows: np.ndarray, positions: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Return the flattened keys of profile rows, positions and word rows, which broadcast."""
    keys = rows.astype(np.int64) << 34 | (positions.astype(np.int64) + 1) << 32 | words + 1
    return hash_keys(pa.array(keys.ravel()))


def _get_text(table: pa.Table, name: str) -> pa.Array:
    return combine_chunks(table[name]).cast(TEXT)


def encode_rows(name: str, rows: QuantizedRows) -> dict[str, pa.Array | np.ndarray]:
    """Return the columns `name`, with the bytes of each row, and `name_scale`."""
    values = np.ascontiguousarray(rows.values)
    offsets = np.arange(len(values) + 1) * values.shape[1]
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(values)]
    column = pa.Array.from_buffers(pa.large_binary(), len(values), buffers)
    return {name: column, f"{name}_scale": rows.scales}


def _decode_rows(table: pa.Table, name: str) -> QuantizedRows:
    offsets, data = get_string_buffers(combine_chunks(table[name]).cast(pa.large_binary()))
    values = data[offsets[0] : offsets[-1]].view(np.int8).reshape(len(table), -1)
    return QuantizedRows(values, to_numpy(table[f"{name}_scale"]))
