"""Find the words and phrases of a text that are lemmas, with their candidate senses and priors."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.kernels.arrays import compute_offsets, expand_ranges
from lexweave.lang.en.word_classes import ADVERB, NOUN, WORD_CLASSES
from lexweave.lexicon.morphology import SenseCandidates
from lexweave.text.wsd import grammar
from lexweave.text.wsd.form_shapes import mark_letters_and_numbers
from lexweave.text.wsd.indexed_lexicon import IndexedLexicon
from lexweave.text.wsd.lexemes import find_group_maxima, normalize_groups
from lexweave.text.wsd.multiword_lemmas import select_longest_matches
from lexweave.tokenization.phrase_matcher import UNTAGGED, WordAlternatives
from lexweave.tokenization.token_batch import GAP_HYPHEN, GAP_SENTENCE, TokenBatch

#: Added to each sense's count, so that the context matters more for a rare lemma.
PSEUDO_COUNT = 1.0
#: The share of a lemma's occurrences that one inflected form has.
INFLECTED_SHARE = 0.3
#: A name's prior is multiplied by this after a mid-sentence capital, and divided with no capital.
CAPITALIZATION_LIFT = 20.0
#: Candidates with a lower prior probability are pruned.
_MIN_PRIOR = 1e-3


class LemmaMentions(NamedTuple):
    """The occurrences of lemmas in a batch of texts, in text order. They do not overlap."""

    #: int64 (mention_count,)
    text_indices: np.ndarray
    first_tokens: np.ndarray
    last_tokens: np.ndarray
    #: int64 (mention_count + 1,). Mention i has the candidates offsets[i]:offsets[i + 1].
    offsets: np.ndarray
    #: int64 (candidate_count,): the mention and the sense of each candidate.
    candidate_mentions: np.ndarray
    senses: np.ndarray
    #: float64 (candidate_count,): P(sense | spelling, word classes of the context).
    priors: np.ndarray
    #: int64 (candidate_count,): an index into `WORD_CLASSES`, which includes the inflection.
    word_classes: np.ndarray

    def find_best_candidates(self, scores: np.ndarray) -> np.ndarray:
        """Return each mention's first candidate with the highest of `scores` (candidate_count,)."""
        return find_group_maxima(scores, self.candidate_mentions, self.offsets)

    def compute_windows(self, radius: int) -> np.ndarray:
        """Return int64 (2, mention_count): the start and stop of each mention's context window.

        A window has the mentions of the same text that start within `radius` tokens.
        """
        positions = self.text_indices << 32 | self.first_tokens
        return positions.searchsorted(positions + np.array([[-radius], [radius + 1]]))


class _Candidates(NamedTuple):
    """Columns of shape (candidate_count,)."""

    first_tokens: np.ndarray
    senses: np.ndarray
    is_inflected: np.ndarray


def find_mentions(lexicon: IndexedLexicon, tokens: TokenBatch) -> LemmaMentions:
    """Find the mentions in `tokens`, which come from `lexicon.tokenize`."""
    function_classes = np.full(len(tokens.forms), -1)
    if lexicon.is_english:
        function_classes = grammar.classify_function_words(tokens.form_keys)
    form_senses = lexicon.lemma_index.find_sense_candidates(tokens.forms)
    phrases, lengths = _find_phrase_candidates(lexicon, tokens, form_senses)
    # A single letter or a number is seldom what the network lists under that spelling.
    is_content_form = (function_classes < 0) & ~mark_letters_and_numbers(tokens.forms)
    words = _find_word_candidates(tokens, form_senses, is_content_form, lengths)
    columns = [np.concatenate(pair) for pair in zip(words, phrases, strict=True)]
    order = columns[0].argsort(kind="stable")
    candidates = _Candidates(*(column[order] for column in columns))
    first_tokens, senses, is_inflected = candidates

    word_classes = np.minimum(lexicon.parts_of_speech[senses], ADVERB)
    word_classes[is_inflected] = grammar.classify_inflections(
        tokens.forms, tokens.form_ids[first_tokens[is_inflected]], word_classes[is_inflected]
    )
    priors = _compute_spelling_priors(lexicon, tokens, candidates)
    if lexicon.has_grammar:
        priors *= _compute_class_lifts(
            tokens, lengths, function_classes, first_tokens, word_classes, priors
        )
    kept = np.flatnonzero(priors >= _MIN_PRIOR * np.bincount(first_tokens, priors)[first_tokens])
    return _group_candidates(
        tokens.text_indices,
        lengths,
        first_tokens[kept],
        senses[kept],
        priors[kept],
        word_classes[kept],
    )


def find_lemma_mentions(
    lexicon: IndexedLexicon, text_indices: np.ndarray, lemmas: pa.Array, parts_of_speech: np.ndarray
) -> LemmaMentions:
    """Find the mentions among lemmatized tokens. All columns have shape (token_count,).

    `parts_of_speech` is -1 where unknown. Only the best-matching senses are candidates: the part
    of speech counts first, and then whether the lemma matches without detaching a suffix.
    """
    token_indices, senses, is_lemma = lexicon.lemma_index.find_sense_candidates(lemmas)
    match_levels = (
        2 * (lexicon.parts_of_speech[senses] == parts_of_speech[token_indices]) + is_lemma
    )
    best_levels = np.zeros(len(lemmas), match_levels.dtype)
    np.maximum.at(best_levels, token_indices, match_levels)
    is_best = match_levels == best_levels[token_indices]
    senses = senses[is_best]
    return _group_candidates(
        text_indices,
        np.ones(len(lemmas), np.int64),
        token_indices[is_best],
        senses,
        lexicon.priors[senses],
        lexicon.parts_of_speech[senses],
    )


def _find_phrase_candidates(
    lexicon: IndexedLexicon, tokens: TokenBatch, form_senses: SenseCandidates
) -> tuple[_Candidates, np.ndarray]:
    """Return the candidates of multiword lemmas, and the result of `select_longest_matches`."""
    is_inflected = ~form_senses.is_lemma
    senses = form_senses.senses[is_inflected]
    lemmas = lexicon.network.senses.lemmas[senses].astype(np.int64)
    # Each distinct (form, lemma, part of speech), packed into 28, 32 and 3 bits.
    analyses = np.unique(
        form_senses.word_indices[is_inflected] << 35 | lemmas << 3 | lexicon.parts_of_speech[senses]
    )
    lemma_hashes = lexicon.lemma_hashes[analyses >> 3 & 0xFFFFFFFF]
    alternatives = WordAlternatives.from_variants(
        tokens.form_keys, analyses >> 35, lemma_hashes, analyses & 7
    )
    matcher, phrase_lemmas = lexicon.multiword_lemmas
    matches, tags = matcher.find_all(tokens.compute_phrase_offsets(), tokens.form_ids, alternatives)

    match_indices, senses = lexicon.list_senses(phrase_lemmas[matches.phrases])
    tags = tags[match_indices]
    is_valid = (tags == UNTAGGED) | (tags == lexicon.parts_of_speech[senses])
    match_indices, senses, tags = match_indices[is_valid], senses[is_valid], tags[is_valid]
    starts, stops = matches.starts[match_indices], matches.stops[match_indices]
    lengths = select_longest_matches(starts, stops, tokens.token_count)
    is_selected = lengths[starts] == stops - starts
    candidates = _Candidates(
        starts[is_selected], senses[is_selected], tags[is_selected] != UNTAGGED
    )
    return candidates, lengths


def _find_word_candidates(
    tokens: TokenBatch,
    form_senses: SenseCandidates,
    is_content_form: np.ndarray,
    lengths: np.ndarray,
) -> _Candidates:
    """Return the candidates of the content words that are in no phrase."""
    form_counts = np.bincount(form_senses.word_indices, minlength=len(tokens.forms))
    token_counts = (form_counts * is_content_form)[tokens.form_ids] * (lengths == 1)
    rows = expand_ranges(compute_offsets(form_counts)[tokens.form_ids], token_counts)
    first_tokens = np.arange(tokens.token_count).repeat(token_counts)
    return _Candidates(first_tokens, form_senses.senses[rows], ~form_senses.is_lemma[rows])


def _compute_spelling_priors(
    lexicon: IndexedLexicon, tokens: TokenBatch, candidates: _Candidates
) -> np.ndarray:
    """Return unnormalized float64 (candidate_count,), from inflection and capitalization."""
    priors = lexicon.priors[candidates.senses]
    priors[candidates.is_inflected] *= INFLECTED_SHARE
    names = np.flatnonzero(lexicon.is_name[candidates.senses])
    name_tokens = candidates.first_tokens[names]
    capitalized_lifts = np.where(
        tokens.gap_types[name_tokens] == GAP_SENTENCE, 1, CAPITALIZATION_LIFT
    )
    priors[names] *= np.where(
        tokens.has_capital[name_tokens], capitalized_lifts, 1 / CAPITALIZATION_LIFT
    )
    return priors


def _compute_class_lifts(
    tokens: TokenBatch,
    lengths: np.ndarray,
    function_classes: np.ndarray,
    first_tokens: np.ndarray,
    word_classes: np.ndarray,
    priors: np.ndarray,
) -> np.ndarray:
    """Return the lift (candidate_count,) of each candidate's class. A phrase counts as one word."""
    segment_starts = np.flatnonzero(lengths)
    segment_count, class_count = len(segment_starts), len(WORD_CLASSES)
    segments = ((lengths > 0).cumsum() - 1)[first_tokens]
    totals = np.bincount(segments * class_count + word_classes, priors, segment_count * class_count)
    class_weights = totals.astype(np.float32).reshape(-1, class_count)
    # A word with no candidate is a function word, or else is taken for a noun.
    unlisted = np.flatnonzero(np.bincount(segments, minlength=segment_count) == 0)
    unlisted_classes = function_classes[tokens.form_ids[segment_starts[unlisted]]]
    class_weights[unlisted, np.where(unlisted_classes < 0, NOUN, unlisted_classes)] = 1
    follows_boundary = tokens.gap_types[segment_starts] > GAP_HYPHEN
    return grammar.compute_class_support(class_weights, follows_boundary)[segments, word_classes]


def _group_candidates(
    text_indices: np.ndarray,
    lengths: np.ndarray,
    first_tokens: np.ndarray,
    senses: np.ndarray,
    priors: np.ndarray,
    word_classes: np.ndarray,
) -> LemmaMentions:
    """Make one mention of each run in the sorted `first_tokens`, and normalize its `priors`.

    `text_indices` and `lengths` have shape (token_count,), and the others (candidate_count,).
    """
    token_counts = np.bincount(first_tokens)
    mention_tokens = np.flatnonzero(token_counts)
    candidate_counts = token_counts[mention_tokens]
    return LemmaMentions(
        text_indices=text_indices[mention_tokens],
        first_tokens=mention_tokens,
        last_tokens=mention_tokens + lengths[mention_tokens] - 1,
        offsets=compute_offsets(candidate_counts),
        candidate_mentions=np.arange(len(mention_tokens)).repeat(candidate_counts),
        senses=senses,
        priors=normalize_groups(priors, first_tokens),
        word_classes=word_classes,
    )
