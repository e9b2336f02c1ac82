"""Compare a corpus with the general text that a network's sense counts come from."""

from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from lexweave.embeddings.lexicon_graph import LexiconGraph
from lexweave.kernels.arrays import compute_group_offsets, to_numpy
from lexweave.lexicon.morphology import convert_to_lemma_keys
from lexweave.lexicon.network import Network
from lexweave.text.wsd.lexemes import find_group_maxima, normalize_groups, number_runs
from lexweave.tokenization.stop_words import is_stop_word

_TERM_COUNT, _CHANGE_COUNT = 60, 20
#: Added to a lemma's count in the network, whose tagged text is too small to contain every word.
_NETWORK_COUNT_SMOOTHING = 2
#: A main sense has changed if the new one has this weight, and this many times that of the old one.
_MIN_NEW_WEIGHT, _MIN_WEIGHT_RATIO = 0.3, 1.5
#: In a language with no list of stop words, they are taken to be this many of the first words.
_ASSUMED_STOP_WORD_COUNT = 100


class TermEntry(NamedTuple):
    word: str
    use_count: int


class SenseSummary(NamedTuple):
    key: str
    definition: str
    network_weight: float
    learned_weight: float


class SenseChange(NamedTuple):
    word: str
    new: SenseSummary
    old: SenseSummary


class RankedWords(NamedTuple):
    #: int64: the content words, the most characteristic first, or else the most frequent.
    words: np.ndarray
    #: float64 (word_count,): positive for a content word that the corpus overuses, and else 0.
    keyness: np.ndarray
    #: int64 (word_count,): equal for the forms of one lemma.
    lemma_ids: np.ndarray


def get_definition(network: Network, sense: int) -> str:
    """Return the gloss of `sense` without its examples."""
    return network.synsets.glosses[network.senses.synsets[sense]].as_py().partition('; "')[0]


def rank_content_words(
    graph: LexiconGraph, candidate_weights: np.ndarray, counts: np.ndarray | None, language: str
) -> RankedWords:
    """Rank words by their term in the divergence of the corpus from the network's counts.

    `counts` (word_count,) are None for pretrained vectors, which then keep their order.
    """
    network, (candidate_words, senses, _) = graph.network, graph.candidates
    keys = convert_to_lemma_keys(graph.words)
    is_content_word = ~is_stop_word(keys, language, network.tokenization_version)
    if is_content_word.all():
        is_content_word[: min(_ASSUMED_STOP_WORD_COUNT, graph.word_count // 20)] = False
    is_word = pc.match_substring_regex(keys, r"^([a-z][a-z_-]{2,}|.*[^\x00-\x7f].*)$")
    is_content_word &= to_numpy(pc.and_(is_word, pc.match_substring_regex(keys, r"\pL")))
    if not is_content_word.any():
        is_content_word[:] = True

    lemma_ids = len(network.lemmas) + np.arange(graph.word_count)
    main_candidates = _find_main_rows(candidate_weights, candidate_words)
    lemma_ids[candidate_words[main_candidates]] = network.senses.lemmas[senses[main_candidates]]
    keyness = np.zeros(graph.word_count)
    if counts is not None:
        keyness = (counts * is_content_word).astype(np.float64)
        if network.senses.counts.any():
            lemma_counts = np.bincount(lemma_ids, keyness)
            tagged_counts = np.bincount(
                network.senses.lemmas, network.senses.counts, len(lemma_counts)
            )
            expected_counts = tagged_counts[lemma_ids] + _NETWORK_COUNT_SMOOTHING
            expected_counts *= keyness.sum() / tagged_counts.sum()
            keyness *= np.log(np.maximum(lemma_counts[lemma_ids] / expected_counts, 1))
    words = np.flatnonzero(is_content_word)
    return RankedWords(words[np.argsort(-keyness[words], kind="stable")], keyness, lemma_ids)


def list_characteristic_terms(
    graph: LexiconGraph, ranked: RankedWords, counts: np.ndarray
) -> list[TermEntry]:
    """List the first of the `ranked` words, with one form for each lemma."""
    words = ranked.words[ranked.keyness[ranked.words] > 0]
    _, first_rows = np.unique(ranked.lemma_ids[words], return_index=True)
    words = words[np.sort(first_rows)[:_TERM_COUNT]]
    return list(map(TermEntry, graph.words.take(words).to_pylist(), counts[words].tolist()))


def list_sense_changes(
    graph: LexiconGraph, candidate_weights: np.ndarray, ranked: RankedWords
) -> list[SenseChange]:
    """List the first `ranked` words whose main sense is not the network's first of its class."""
    network, (words, senses, _) = graph.network, graph.candidates
    parts_of_speech = network.synsets.parts_of_speech[network.senses.synsets[senses]]
    lemmas = network.senses.lemmas[senses].astype(np.int64)
    # Each distinct (word, lemma, part of speech), packed into 28, 32 and 3 bits.
    groups = number_runs(words << 35 | lemmas << 3 | parts_of_speech)
    priors = normalize_groups(graph.candidate_priors, groups)
    weights = normalize_groups(candidate_weights, groups)
    new_rows = _find_main_rows(candidate_weights, words)
    old_rows = _find_main_rows(priors, groups)[groups[new_rows]]
    min_weights = np.maximum(_MIN_NEW_WEIGHT, _MIN_WEIGHT_RATIO * weights[old_rows])
    changes = np.flatnonzero(weights[new_rows] >= min_weights)

    word_changes = np.full(graph.word_count, -1)
    word_changes[words[new_rows[changes]]] = changes
    changes = word_changes[ranked.words]
    changes = changes[changes >= 0]
    _, first_rows = np.unique(senses[old_rows[changes]], return_index=True)
    changes = changes[np.sort(first_rows)[:_CHANGE_COUNT]]

    def summarize_sense(row: int) -> SenseSummary:
        key = network.senses.keys[senses[row]].as_py()
        return SenseSummary(key, get_definition(network, senses[row]), priors[row], weights[row])

    return [
        SenseChange(graph.words[words[new]].as_py(), summarize_sense(new), summarize_sense(old))
        for new, old in zip(new_rows[changes], old_rows[changes], strict=True)
    ]


def _find_main_rows(weights: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Return the index of the highest of `weights` (n,) in each run of equal `keys` (n,)."""
    groups = number_runs(keys)
    return find_group_maxima(weights, groups, compute_group_offsets(groups, 0))
