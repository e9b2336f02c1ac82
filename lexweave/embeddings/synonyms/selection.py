"""Select synonyms: pairs that the network or the spelling proposes, and that the vectors confirm.

1. Two words' *overlap* is the Bhattacharyya coefficient of their distributions over synsets. It is
   1 if the corpus uses both in the same senses, and 0 if they share no synset.
2. The shards find each word's nearest neighbours, and return those that have an overlap or are
   spelling variants.
3. A pair's *proximity* falls with the rank of each word among the neighbours of the other. Ranks,
   unlike cosines, are comparable between words, corpora and dimensions.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.cluster.sharded_vectors import KEYS, VECTORS, ShardedVectors
from lexweave.embeddings.knn.exact_search import get_neighbour_pairs, search_neighbours
from lexweave.embeddings.lexicon_graph import Inflection, LexiconGraph
from lexweave.embeddings.synonyms.variants import Variant, classify_variants
from lexweave.embeddings.whitening import compute_whitened_directions
from lexweave.engine.aggregators import compute_slice_offsets
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.kernels.arrays import to_numpy
from lexweave.kernels.sparse import create_csr_matrix
from lexweave.lexicon.morphology import convert_to_lemma_keys

_DIRECTIONS = "synonyms.directions"
_VARIANCE_POWER = -0.25
_NEIGHBOUR_COUNT = 40
#: The proximity of two words that are each other's last listed neighbour.
_LAST_PROXIMITY = 0.4
#: By `Variant`, the value that takes the role of the overlap.
_VARIANT_SUPPORTS = np.array([0, 0, 1, 0.7, 1, 1, 0.8])
#: By `Variant`, the power of the proximity. Letters that seldom match by accident need less of it.
_VARIANT_PROXIMITY_POWERS = np.array([1, 1, 0.6, 1, 1, 0.4, 1])
#: Rarer short forms, such as stock symbols, are near any word that they happened to occur with.
_MIN_ABBREVIATION_COUNT = 20
#: A rarer beginning of a word is usually a prefix, such as `hydro`, and not its abbreviation.
_MIN_TRUNCATION_FREQUENCY = 1e-4
#: Letters, with single separators between them. This excludes numbers and possessives.
_TERM_PATTERN = r"^\pL[\pL\pM]*([-_. ]{1,2}[\pL\pM]+)*\.?$"


class SynonymPairs(NamedTuple):
    """Columns (pair_count,). Each pair occurs in both orders, sorted by word and then by score."""

    #: int64: indices into the vocabulary.
    words: np.ndarray
    synonyms: np.ndarray
    #: float64, from 0 to 1.
    scores: np.ndarray
    is_from_network: np.ndarray


class _Proposals(NamedTuple):
    """Columns (pair_count,): the neighbour pairs that have an overlap or are variants."""

    words: np.ndarray
    neighbours: np.ndarray
    #: From 0, among the neighbours of the word.
    ranks: np.ndarray
    variants: np.ndarray


def select_synonyms(
    engine: Engine,
    graph: LexiconGraph,
    vectors: ShardedVectors,
    candidate_weights: np.ndarray,
    is_eligible: np.ndarray,
    min_score: float,
) -> SynonymPairs:
    """Return the pairs of eligible words whose score reaches `min_score`.

    Parameters
    ----------
    vectors : those of `graph.words`, before retrofitting
    candidate_weights : P(sense | word) for `graph.candidates`
    is_eligible : bool (word_count,), from `mark_terms` and any other restriction
    """
    keys = convert_to_lemma_keys(graph.words)
    eligible_weights = candidate_weights * is_eligible[graph.candidates.word_indices]
    overlaps = _compute_overlaps(graph, eligible_weights)
    proposals = _find_proposals(engine, vectors, keys, np.flatnonzero(is_eligible), overlaps)
    firsts, seconds, proximities, variants = _combine_directions(proposals)

    pair_overlaps = _get_entries(overlaps, firsts, seconds)
    supports = _support_variants(graph, keys, firsts, seconds, variants, proximities)
    is_from_network = pair_overlaps > 0
    variant_scores = supports * proximities ** _VARIANT_PROXIMITY_POWERS[variants]
    scores = np.maximum(pair_overlaps.clip(max=1) * proximities, variant_scores)
    # A phrase is usually narrower than its word, and a search for the word already finds it.
    is_kept = (scores > 0) & (scores >= min_score) & (variants != Variant.PART)
    is_kept &= ~_mark_excluded(graph, firsts, seconds)

    words = np.concatenate([firsts[is_kept], seconds[is_kept]])
    synonyms = np.concatenate([seconds[is_kept], firsts[is_kept]])
    scores, is_from_network = np.tile(scores[is_kept], 2), np.tile(is_from_network[is_kept], 2)
    order = np.lexsort((synonyms, -scores, words))
    return SynonymPairs(words[order], synonyms[order], scores[order], is_from_network[order])


def mark_terms(graph: LexiconGraph) -> np.ndarray:
    """Return bool (word_count,): the words that may have synonyms."""
    is_term = to_numpy(pc.match_substring_regex(graph.words, _TERM_PATTERN))
    is_term = is_term & (to_numpy(pc.utf8_length(graph.words)) > 1)
    return is_term & ~graph.is_case_variant


def _get_entries(matrix: Any, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    # SciPy returns a sparse array for empty indices.
    return matrix[rows, columns] if len(rows) else np.empty(0, matrix.dtype)


def _compute_overlaps(graph: LexiconGraph, candidate_weights: np.ndarray) -> Any:
    """Return CSR (word_count, word_count). Only forms with the same `Inflection` overlap."""
    network, (words, senses, _) = graph.network, graph.candidates
    synsets = network.senses.synsets[senses].astype(np.int64)
    is_numeral = to_numpy(pc.utf8_is_decimal(network.lemmas))[network.senses.lemmas]
    is_number = np.isin(synsets, network.senses.synsets[is_numeral])
    probabilities = create_csr_matrix(
        candidate_weights * ~(graph.is_function_word[words] | is_number),
        words,
        synsets * len(Inflection) + graph.candidate_inflections,
        (graph.word_count, network.synset_count * len(Inflection)),
    )
    probabilities.eliminate_zeros()
    amplitudes = probabilities.sqrt()
    overlaps = (amplitudes @ amplitudes.T).tocsr()
    overlaps.sort_indices()
    return overlaps


def _find_proposals(
    engine: Engine, vectors: ShardedVectors, keys: pa.Array, word_ids: np.ndarray, overlaps: Any
) -> _Proposals:
    """Search among the words `word_ids`, which are sorted."""
    if len(word_ids) < 2:
        return _Proposals(*np.empty((4, 0), np.int64))
    directions = compute_whitened_directions(engine, vectors, _DIRECTIONS, _VARIANCE_POWER)
    starts = compute_slice_offsets(len(word_ids), engine.shard_count)
    engine.defer(step(_send_rows, directions, engine.share(word_ids), starts), step(_store_rows))
    engine.drop(_DIRECTIONS)
    searched = ShardedVectors(VECTORS, starts, vectors.dim)
    search_neighbours(engine, searched, None, min(_NEIGHBOUR_COUNT, len(word_ids) - 1), 0.0)
    sources, targets = overlaps.nonzero()
    pair_codes = engine.share(sources.astype(np.int64) << 32 | targets)
    by_shard = engine.run(step(_select_proposals, engine.share(keys), pair_codes))
    return _Proposals(*map(np.concatenate, zip(*by_shard, strict=True)))


def _send_rows(
    shard: Shard, directions: ShardedVectors, word_ids: np.ndarray, starts: np.ndarray
) -> None:
    """Send the vectors of `word_ids` to the shards, which `starts` divides them among."""
    first_word, stop_word = directions.starts[shard.index : shard.index + 2]
    start, stop = np.searchsorted(word_ids, [first_word, stop_word])
    local_ids = word_ids[start:stop]
    rows = shard[directions.name][local_ids - first_word]
    shard.send(starts.clip(start, stop) - start, pa.array(local_ids), rows)


@writes(KEYS, VECTORS)
def _store_rows(shard: Shard) -> None:
    shard[KEYS], shard[VECTORS] = shard.inbox().columns()


def _select_proposals(shard: Shard, keys: pa.Array, pair_codes: np.ndarray) -> _Proposals:
    """`pair_codes` are the sorted `word << 32 | neighbour` of the pairs that overlap."""
    pairs = get_neighbour_pairs(shard)
    words, neighbours = to_numpy(pairs.keys), to_numpy(pairs.neighbours)
    ranks = np.arange(len(words)) - np.searchsorted(words, words)
    variants = classify_variants(keys, words, neighbours)
    codes = words << 32 | neighbours
    has_overlap = np.append(pair_codes, -1)[np.searchsorted(pair_codes, codes)] == codes
    rows = np.flatnonzero(has_overlap | (variants != Variant.NONE))
    return _Proposals(words[rows], neighbours[rows], ranks[rows], variants[rows])


class _Pairs(NamedTuple):
    """Columns (pair_count,), with each pair once."""

    firsts: np.ndarray
    seconds: np.ndarray
    proximities: np.ndarray
    variants: np.ndarray


def _combine_directions(proposals: _Proposals) -> _Pairs:
    """Average the two proximities of each pair. An unlisted neighbour has half the last one."""
    words, neighbours, ranks, variants = proposals
    codes = np.minimum(words, neighbours) << 32 | np.maximum(words, neighbours)
    codes, first_rows, pair_ids = np.unique(codes, return_index=True, return_inverse=True)
    unlisted = _LAST_PROXIMITY / 2
    directed = 1 - (1 - _LAST_PROXIMITY) * np.log1p(ranks) / np.log(_NEIGHBOUR_COUNT)
    proximities = unlisted + np.bincount(pair_ids, directed - unlisted) / 2
    return _Pairs(codes >> 32, codes & 0xFFFFFFFF, proximities, variants[first_rows])


def _support_variants(
    graph: LexiconGraph,
    keys: pa.Array,
    firsts: np.ndarray,
    seconds: np.ndarray,
    variants: np.ndarray,
    proximities: np.ndarray,
) -> np.ndarray:
    """Return float64 (pair_count,): `_VARIANT_SUPPORTS`, or 0 where the network contradicts it."""
    lengths = to_numpy(pc.binary_length(keys))
    is_first_shorter = lengths[firsts] <= lengths[seconds]
    shorts = np.where(is_first_shorter, firsts, seconds)
    longs = np.where(is_first_shorter, seconds, firsts)
    is_known = np.bincount(graph.candidates.word_indices, minlength=graph.word_count) > 0
    is_abbreviation = ~is_known[shorts] & is_known[longs]
    counts = graph.counts if graph.counts is not None else np.zeros(graph.word_count)
    is_abbreviation &= counts[shorts] >= _MIN_ABBREVIATION_COUNT
    is_rare = counts[shorts] < _MIN_TRUNCATION_FREQUENCY * counts.sum()
    is_abbreviation &= ~(is_rare & (variants == Variant.TRUNCATION))
    is_valid = np.select(
        [variants == Variant.SPELLING, variants >= Variant.CONTRACTION],
        [~(is_known[shorts] & is_known[longs]), is_abbreviation],
        variants != Variant.NONE,
    )
    supports = _VARIANT_SUPPORTS[variants] * is_valid
    # An abbreviation stands for one term, so only its best expansion counts.
    scores = supports * proximities * (variants >= Variant.ACRONYM)
    best_scores = np.zeros(graph.word_count)
    np.maximum.at(best_scores, shorts, scores)
    return supports * ((variants < Variant.ACRONYM) | (scores == best_scores[shorts]))


def _mark_excluded(graph: LexiconGraph, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Return bool (pair_count,): the words are forms of one lemma, or opposites in some sense."""
    network, (words, senses, _) = graph.network, graph.candidates
    shape = graph.word_count, len(network.lemmas)
    word_lemmas = create_csr_matrix(1, words, network.senses.lemmas[senses], shape)
    shares_lemma = (word_lemmas[firsts] * word_lemmas[seconds]).sum(axis=1) > 0
    antonyms = graph.compute_antonyms(graph.candidate_priors)
    return shares_lemma | (_get_entries(antonyms, firsts, seconds) > 0)
