"""Select the words, senses and clusters that the report of `build` shows."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.cluster.sharded_vectors import ShardedVectors, fetch_rows
from lexweave.embeddings.knn.queries import find_nearest_rows
from lexweave.embeddings.lexicon_graph import LexiconGraph
from lexweave.embeddings.senses.model import ShardedSenses
from lexweave.engine.driver import Engine
from lexweave.kernels.arrays import TEXT, to_numpy
from lexweave.kernels.hashing import find_indices
from lexweave.report.build_report_terms import (
    RankedWords,
    SenseChange,
    TermEntry,
    get_definition,
    list_characteristic_terms,
    list_sense_changes,
    rank_content_words,
)
from lexweave.report.charts import MapCell, compute_map_layout
from lexweave.text.wsd.learning.estimation import Collocations
from lexweave.text.wsd.learning.learner import LearnedSenses
from lexweave.text.wsd.lexemes import normalize_groups

_QUERY_COUNT, _NEIGHBOUR_COUNT = 14, 8
_AMBIGUOUS_WORD_COUNT, _SENSES_PER_WORD, _COLLOCATIONS_PER_SENSE = 6, 4, 4
_CLUSTER_COUNT, _WORDS_PER_CLUSTER = 64, 10
#: Neighbours come from this many of the most frequent words, since rarer ones have noisy vectors.
_CANDIDATE_COUNT = 30_000
_MAX_QUERY_RANK = 2000
#: Clusters are ranked by the words that they hold among this many of the first content words.
_RANKED_WORD_COUNT = 10_000
_MIN_MAJOR_SENSE_WEIGHT = 0.2
#: The collocations of a rarer sense are mostly noise.
_MIN_COLLOCATED_SENSE_WEIGHT = 0.1
_WELL_KNOWN_AMBIGUOUS_WORDS = ("mouse", "bank", "rock")


class WordEntry(NamedTuple):
    word: str
    neighbours: list[str]


class SenseEntry(NamedTuple):
    synset: str
    gloss: str
    weight: float
    collocations: list[str]
    neighbours: list[str]


class ClusterEntry(NamedTuple):
    label: int
    size: int
    words: list[str]
    cell: MapCell


class ReportData(NamedTuple):
    terms: list[TermEntry]
    sense_changes: list[SenseChange]
    nearest_words: list[WordEntry]
    senses_by_word: dict[str, list[SenseEntry]]
    clusters: list[ClusterEntry]


def collect_report_data(
    engine: Engine,
    graph: LexiconGraph,
    words: ShardedVectors,
    senses: ShardedSenses,
    learned: LearnedSenses,
    cluster_labels: np.ndarray,
    counts: np.ndarray | None,
    language: str,
) -> ReportData:
    """Query the shards. `cluster_labels` and the corpus's `counts`, if any, are (word_count,)."""
    ranked = rank_content_words(graph, learned.candidate_weights, counts, language)
    candidate_weights = learned.candidate_weights[graph.embedded_candidates]
    sense_weights = normalize_groups(candidate_weights, senses.word_indices)
    ambiguous_words = _select_ambiguous_words(graph, senses, sense_weights, ranked.words)
    collocations = learned.contexts.estimates.collocations if learned.contexts else None
    return ReportData(
        [] if counts is None else list_characteristic_terms(graph, ranked, counts),
        list_sense_changes(graph, learned.candidate_weights, ranked),
        _describe_nearest_words(engine, graph.words, words, ranked.words),
        _describe_senses(engine, graph, senses, sense_weights, ambiguous_words, collocations),
        _describe_clusters(engine, graph.words, words, cluster_labels, ranked),
    )


def _describe_nearest_words(
    engine: Engine, words: pa.Array, vectors: ShardedVectors, content_words: np.ndarray
) -> list[WordEntry]:
    """List the neighbours of words whose ranks in `content_words` are spaced geometrically."""
    max_rank = max(1, min(len(content_words) // 2, _MAX_QUERY_RANK))
    ranks = np.geomspace(max_rank / 250 + 1, max_rank, _QUERY_COUNT).astype(int).clip(1, max_rank)
    queries = content_words[np.unique(ranks) - 1]
    candidates = np.arange(min(len(words), _CANDIDATE_COUNT))
    query_vectors = fetch_rows(engine, vectors, queries)
    nearest, _ = find_nearest_rows(engine, vectors, query_vectors, _NEIGHBOUR_COUNT + 1, candidates)
    return [
        WordEntry(words[query].as_py(), words.take(rows[rows != query]).to_pylist())
        for query, rows in zip(queries, nearest, strict=True)
    ]


def _select_ambiguous_words(
    graph: LexiconGraph,
    senses: ShardedSenses,
    sense_weights: np.ndarray,
    content_words: np.ndarray,
) -> list[int]:
    """Prefer well-known examples, then words with major noun senses in several supersenses."""
    network, words = graph.network, senses.word_indices
    supersenses = network.synsets.supersenses.take(network.senses.synsets[senses.sense_ids])
    is_noun = to_numpy(pc.starts_with(supersenses, "noun."))
    is_major = (sense_weights > _MIN_MAJOR_SENSE_WEIGHT) & is_noun
    supersense_ids = find_indices(supersenses, supersenses).astype(np.int64)
    word_supersense_pairs = np.unique((words << 32 | supersense_ids)[is_major])
    supersense_counts = np.bincount(word_supersense_pairs >> 32, minlength=graph.word_count)
    polysemous_words = np.flatnonzero(np.bincount(words) > 1)
    well_known_words = find_indices(pa.array(_WELL_KNOWN_AMBIGUOUS_WORDS, TEXT), graph.words)
    well_known_words = well_known_words[np.isin(well_known_words, content_words[:_MAX_QUERY_RANK])]
    preferred_words = [
        *well_known_words[np.isin(well_known_words, polysemous_words)],
        *content_words[supersense_counts[content_words] > 1][:_AMBIGUOUS_WORD_COUNT],
        *polysemous_words[:_AMBIGUOUS_WORD_COUNT],
    ]
    return list(dict.fromkeys(preferred_words))[:_AMBIGUOUS_WORD_COUNT]


def _describe_senses(
    engine: Engine,
    graph: LexiconGraph,
    senses: ShardedSenses,
    sense_weights: np.ndarray,
    ambiguous_words: list[int],
    collocations: Collocations | None,
) -> dict[str, list[SenseEntry]]:
    """List the main senses of each word, with the words whose senses are nearest to each."""
    if not ambiguous_words:
        return {}
    rows_by_word = []
    for word in ambiguous_words:
        rows = np.flatnonzero(senses.word_indices == word)
        order = np.argsort(-sense_weights[rows], kind="stable")
        rows_by_word.append(rows[order[:_SENSES_PER_WORD]])
    query_rows = np.concatenate(rows_by_word)
    queries = fetch_rows(engine, senses.vectors, query_rows)
    candidates = np.flatnonzero(senses.word_indices < _CANDIDATE_COUNT)
    # More senses than words are needed, since several may belong to one word.
    nearest, _ = find_nearest_rows(
        engine, senses.vectors, queries, 5 * _NEIGHBOUR_COUNT, candidates
    )

    network = graph.network
    senses_by_word: dict[str, list[SenseEntry]] = {}
    for row, nearest_rows in zip(query_rows, nearest, strict=True):
        word, synset = senses.word_indices[row], network.senses.synsets[senses.sense_ids[row]]
        distinct_words = dict.fromkeys(senses.word_indices[nearest_rows])
        neighbours = [graph.words[other].as_py() for other in distinct_words if other != word]
        entry = SenseEntry(
            synset=network.synsets.names[synset].as_py(),
            gloss=get_definition(network, senses.sense_ids[row]),
            weight=sense_weights[row],
            collocations=_list_collocations(graph.words, collocations, senses.sense_ids[row])
            if sense_weights[row] >= _MIN_COLLOCATED_SENSE_WEIGHT
            else [],
            neighbours=neighbours[:_NEIGHBOUR_COUNT],
        )
        senses_by_word.setdefault(graph.words[word].as_py(), []).append(entry)
    return senses_by_word


def _list_collocations(words: pa.Array, collocations: Collocations | None, sense: int) -> list[str]:
    """Return the adjacent words that most favour `sense`, with a tilde for the sense's word."""
    if collocations is None:
        return []
    senses, positions, collocates, weights = collocations
    rows = np.flatnonzero((senses == sense) & (positions != 0) & (weights > 0))
    rows = rows[np.argsort(-weights[rows], kind="stable")[:_COLLOCATIONS_PER_SENSE]]
    return [
        f"{word} ~" if position < 0 else f"~ {word}"
        for word, position in zip(
            words.take(collocates[rows]).to_pylist(), positions[rows], strict=True
        )
    ]


def _describe_clusters(
    engine: Engine,
    words: pa.Array,
    vectors: ShardedVectors,
    cluster_labels: np.ndarray,
    ranked: RankedWords,
) -> list[ClusterEntry]:
    """List the clusters that hold the most characteristic words, and lay them out on a map."""
    content_words = ranked.words
    content_labels = cluster_labels[content_words]
    # The 1 ranks the clusters of pretrained vectors, which have no keyness, by size.
    scores = np.bincount(
        content_labels[:_RANKED_WORD_COUNT], 1 + ranked.keyness[content_words[:_RANKED_WORD_COUNT]]
    )
    cluster_count = min(_CLUSTER_COUNT, np.count_nonzero(scores))
    labels = np.argsort(-scores, kind="stable")[:cluster_count]
    members = [content_words[content_labels == label][:_WORDS_PER_CLUSTER] for label in labels]
    member_vectors = fetch_rows(engine, vectors, np.concatenate(members))
    boundaries = np.cumsum([len(rows) for rows in members])[:-1]
    means = np.array([block.mean(axis=0) for block in np.split(member_vectors, boundaries)])
    sizes = np.bincount(cluster_labels)
    return [
        ClusterEntry(label, sizes[label], words.take(rows).to_pylist(), cell)
        for label, rows, cell in zip(labels, members, compute_map_layout(means), strict=True)
    ]
