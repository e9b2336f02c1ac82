"""Extract key phrases: score each distinct candidate by the ranks of its words."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.io.results import TOKENIZATION_VERSION
from lexweave.kernels.arrays import compute_offsets, expand_ranges
from lexweave.kernels.key_table import KeyTable
from lexweave.text.keyphrases.candidates import PhraseSpans, find_candidates
from lexweave.text.keyphrases.word_flags import SINGLE_CHARACTER, classify_words
from lexweave.text.keyphrases.word_graph import WordRanks, rank_words
from lexweave.tokenization.byte_ranges import intern_strings
from lexweave.tokenization.phrase_matcher import compute_sequence_keys
from lexweave.tokenization.stemming import stem_words
from lexweave.tokenization.token_batch import TokenBatch
from lexweave.tokenization.words import clean_spellings, tokenize_words

#: A phrase's score is the sum of its words' ranks, times its count to this power.
_COUNT_EXPONENT = 0.3
_SINGLE_WORD_WEIGHT = 0.4
#: A single capital letter is a variable more often than a topic, so it ranks below other words.
_SINGLE_LETTER_WEIGHT = 0.25
#: In these a noun precedes its adjectives, and the verb of which it is the subject.
_HEAD_INITIAL_LANGUAGES = ("ca", "es", "fr", "gl", "id", "it", "ms", "pt", "ro")


class KeyPhrases(NamedTuple):
    #: int64 (text_count + 1,). Text i has the phrases offsets[i]:offsets[i + 1], best first.
    offsets: np.ndarray
    #: Large strings (phrase_count,), as first written.
    texts: pa.Array
    #: float64 (phrase_count,).
    scores: np.ndarray


class _ScoredPhrases(NamedTuple):
    """The first occurrence of each distinct phrase, as in `PhraseSpans`, and its float64 score."""

    starts: np.ndarray
    lengths: np.ndarray
    scores: np.ndarray


def extract_key_phrases(
    texts: pa.Array,
    language: str,
    max_phrase_count: int,
    tokenization_version: int = TOKENIZATION_VERSION,
) -> KeyPhrases:
    """Return up to `max_phrase_count` phrases for each of the strings `texts`."""
    tokens = tokenize_words(texts, tokenization_version, language)
    form_flags = classify_words(tokens.forms, language, tokenization_version)
    candidates = find_candidates(tokens, form_flags, language, tokenization_version)
    word_ranks = _rank_candidate_words(tokens, candidates, language)
    adds_shared_heads = tokenization_version > 1 and language in _HEAD_INITIAL_LANGUAGES
    starts, lengths, scores = _score_phrases(candidates, word_ranks, adds_shared_heads)
    if tokenization_version > 1:
        starts_with_letter = form_flags[tokens.form_ids[starts]] & SINGLE_CHARACTER != 0
        scores[starts_with_letter & (lengths == 1)] *= _SINGLE_LETTER_WEIGHT

    offsets, best = select_top_scores(
        tokens.text_indices[starts], scores, len(texts), max_phrase_count
    )
    phrases = tokens.slice_source(starts[best], starts[best] + lengths[best] - 1)
    return KeyPhrases(offsets, format_phrases(phrases, tokenization_version), scores[best])


def format_phrases(phrases: pa.Array, tokenization_version: int = TOKENIZATION_VERSION) -> pa.Array:
    """Return slices of the source for display, with their white space collapsed."""
    if tokenization_version > 1:
        phrases = clean_spellings(phrases)
    return pc.replace_substring_regex(phrases, r"\s+", " ")


def _rank_candidate_words(tokens: TokenBatch, candidates: PhraseSpans, language: str) -> WordRanks:
    stems, form_stem_ids = intern_strings(stem_words(tokens.forms, language))
    token_indices = expand_ranges(candidates.starts, candidates.lengths)
    return rank_words(
        occurrence_offsets=token_indices.searchsorted(tokens.offsets),
        stem_ids=form_stem_ids[tokens.form_ids[token_indices]],
        stem_count=len(stems),
        positions=token_indices - tokens.offsets[tokens.text_indices[token_indices]],
    )


def _score_phrases(
    candidates: PhraseSpans, word_ranks: WordRanks, adds_shared_heads: bool
) -> _ScoredPhrases:
    """Merge the candidates of a text that have the same stems, and score them."""
    vertex_ids, ranks = word_ranks
    word_offsets = compute_offsets(candidates.lengths)
    # Key 0 would leave the key of a sequence unchanged.
    phrase_keys = compute_sequence_keys(word_offsets, vertex_ids + 1)
    phrase_table, phrase_ids = KeyTable.create_empty().add(phrase_keys)
    # Ids are assigned in order of appearance, so their running maximum locates each first one.
    first_indices = np.maximum.accumulate(phrase_ids).searchsorted(np.arange(phrase_table.size))
    counts = np.bincount(phrase_ids)
    starts, lengths = candidates.starts[first_indices], candidates.lengths[first_indices]
    rank_sums = np.add.reduceat(ranks[vertex_ids], word_offsets[:-1])[first_indices]
    scores = rank_sums * counts**_COUNT_EXPONENT
    scores[lengths == 1] *= _SINGLE_WORD_WEIGHT
    if not adds_shared_heads:
        return _ScoredPhrases(starts, lengths, scores)

    head_vertices = vertex_ids[word_offsets[first_indices]]
    phrase_indices, head_counts = _find_shared_heads(head_vertices, lengths, counts)
    head_ranks = ranks[head_vertices[phrase_indices]]
    return _ScoredPhrases(
        np.concatenate([starts, starts[phrase_indices]]),
        np.concatenate([lengths, np.ones_like(phrase_indices)]),
        np.concatenate([scores, head_ranks * head_counts**_COUNT_EXPONENT * _SINGLE_WORD_WEIGHT]),
    )


def _find_shared_heads(
    head_vertices: np.ndarray, lengths: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Find the words that start several distinct phrases and are no phrase themselves.

    Without a tagger, `empleo crece` and `empleo sube` are the only evidence for `empleo`. Each
    argument has a value for each phrase; `head_vertices` has the vertex of its first word. Return
    the index of each such word's first phrase, and the total count of its phrases.
    """
    _, first_phrases, head_ids = np.unique(head_vertices, return_index=True, return_inverse=True)
    is_shared = (np.bincount(head_ids) > 1) & (np.bincount(head_ids, lengths == 1) == 0)
    return first_phrases[is_shared], np.bincount(head_ids, counts)[is_shared]


def select_top_scores(
    text_indices: np.ndarray, scores: np.ndarray, text_count: int, max_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the offsets of the texts, and the indices of each text's best `max_count` scores."""
    order = np.lexsort((-scores, text_indices))
    counts = np.bincount(text_indices, minlength=text_count)
    top_counts = np.minimum(counts, min(max_count, len(scores)))
    top_indices = expand_ranges(compute_offsets(counts)[:-1], top_counts)
    return compute_offsets(top_counts), order[top_indices]
