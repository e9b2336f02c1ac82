"""Rank groups that are too large for one shard.

Their sentences are spread evenly over all shards and ranked by distributed PageRank. The best
sentences of each group are then gathered on one shard, where its summary is selected.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.corpus.documents import DocumentBatch
from lexweave.engine import storage
from lexweave.engine.collectives.grouping import KeyGroups, group_by_key
from lexweave.engine.driver import Engine
from lexweave.engine.messages import concatenate_columns, group_indices, take_rows
from lexweave.engine.plan import Step, step, writes
from lexweave.engine.shard import Shard
from lexweave.graphlib.algorithms.pagerank import factored
from lexweave.kernels.arrays import TEXT, compute_group_offsets, expand_row_indices
from lexweave.kernels.hashing import hash_keys
from lexweave.text.summarization import ranking
from lexweave.text.summarization.sentence_groups import PrecomputedRanks, SentenceGroups
from lexweave.text.summarization.summaries import SummaryConfig
from lexweave.text.summarization.terms import TermBags, count_terms
from lexweave.text.summarization.tfidf import compute_idf, compute_sentence_vectors
from lexweave.tokenization.sentences.splitter import SentenceSpans

_SENTENCES, _BAGS = "lexrank.sentences", "lexrank.bags"
#: A summary is selected among this many of the best sentences, or twice its budget if that is more.
_MIN_CANDIDATES = 20_000


class GroupedDocuments(NamedTuple):
    documents: DocumentBatch
    #: int64 (document_count,): the index of each document's group, and its row in the input.
    group_ids: np.ndarray
    input_rows: np.ndarray


class _SentenceRows(NamedTuple):
    """One row for each sentence. The fields from `texts` onward are those of `SentenceSpans`."""

    group_ids: np.ndarray
    document_ids: pa.Array
    texts: pa.Array
    input_rows: np.ndarray
    positions: np.ndarray
    starts: np.ndarray
    ends: np.ndarray

    def take(self, rows: np.ndarray) -> "_SentenceRows":
        return _SentenceRows(*(take_rows(column, rows) for column in self))


def rank_large_groups(
    engine: Engine, documents: Step, names: pa.Array, config: SummaryConfig
) -> list[storage.Spill]:
    """Return a spill for each group, which holds its best sentences as ranked `SentenceGroups`.

    Parameters
    ----------
    documents : `(shard, *args)` yields `GroupedDocuments`; at least one shard yields a batch
    names : large strings (group_count,)
    """
    group_count, shared_config = len(names), engine.share(config)
    shard_sizes = group_by_key(
        engine,
        rows=documents.wrap_in(_partition_sentences),
        consume=step(_store_sentences, group_count),
    )
    group_sizes = np.sum(shard_sizes, axis=(0, 1))
    factored.compute_factored_pagerank(
        engine,
        columns=step(_count_shard_terms, shared_config, group_count),
        rows=step(_create_factor_rows, group_sizes, config.method),
        graph_count=group_count,
        damping=ranking.get_damping(bool(config.analyzer.query)),
        tolerance=ranking.TOLERANCE,
    )
    candidate_counts = np.maximum(2 * config.compute_limits(group_sizes), _MIN_CANDIDATES)
    candidate_fractions = np.minimum(1, candidate_counts / np.maximum(group_sizes, 1))
    language = config.analyzer.language
    results = group_by_key(
        engine,
        rows=step(_select_candidates, candidate_fractions),
        consume=step(_spill_candidates, names, group_sizes, language, engine.spill_directory),
    )
    engine.drop(_SENTENCES, factored.RANKS)
    spills: dict[int, storage.Spill] = {}
    for pass_spills in itertools.chain(*results):
        spills |= pass_spills
    return [spills[group] for group in range(group_count)]


def _partition_sentences(
    shard: Shard, iterate_documents: Callable[..., Iterable[GroupedDocuments]], *args: Any
) -> Iterator[tuple[Any, ...]]:
    """Yield the shard's sentences in equal ranges, keyed by the shard that receives each range."""
    batches = []
    for documents, group_ids, input_rows in iterate_documents(shard, *args):
        sentences = SentenceGroups.from_documents(documents).sentences
        rows = sentences.documents
        document_ids = documents.ids.cast(TEXT).take(rows)
        sentences = sentences._replace(documents=input_rows[rows])
        batches.append(_SentenceRows(group_ids[rows], document_ids, *sentences))
    if batches:
        columns = list(map(concatenate_columns, zip(*batches, strict=True)))
        offsets = np.arange(shard.shard_count + 1) * len(columns[0]) // shard.shard_count
        yield expand_row_indices(offsets), *columns


@writes(_SENTENCES)
def _store_sentences(shard: Shard, received: KeyGroups, group_count: int) -> np.ndarray:
    """Keep the received sentences, sorted by group. Return their count in each group."""
    sentences = _SentenceRows(*received.columns)
    order, offsets = group_indices(sentences.group_ids, group_count)
    # Keys below the shard count all arrive in the first pass.
    if received.pass_index == 0:
        shard[_SENTENCES] = sentences.take(order)
    return np.diff(offsets)


@writes(_BAGS)
def _count_shard_terms(
    shard: Shard, config: SummaryConfig, group_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return a key for each local term that is the same on all shards, and its local frequency."""
    sentences: _SentenceRows = shard[_SENTENCES]
    group_offsets = compute_group_offsets(sentences.group_ids, group_count)
    shard[_BAGS] = bags = count_terms(sentences.texts, group_offsets, config.analyzer)
    namespaces = pa.array(2 * expand_row_indices(bags.term_offsets) + bags.is_content)
    term_keys = hash_keys(bags.stems)[bags.stem_ids] ^ hash_keys(namespaces)
    return term_keys, bags.sentence_frequencies.astype(np.float64)


@writes(_BAGS)
def _create_factor_rows(
    shard: Shard, sentence_frequencies: np.ndarray, group_sizes: np.ndarray, method: str
) -> factored.FactorRows:
    sentences: _SentenceRows = shard[_SENTENCES]
    bags: TermBags = shard.pop(_BAGS)
    bags = bags._replace(sentence_frequencies=sentence_frequencies)
    idf = compute_idf(bags, group_sizes)
    matrix, squared_norms = compute_sentence_vectors(bags, idf)
    teleport = ranking.compute_teleport_weights(bags, sentences.positions, idf, method)
    return factored.FactorRows(matrix, sentences.group_ids, squared_norms, teleport)


def _select_candidates(shard: Shard, fractions: np.ndarray) -> Iterator[tuple[Any, ...]]:
    """Yield the shard's best sentences of each group, keyed by group, with their ranks."""
    sentences: _SentenceRows = shard[_SENTENCES]
    ranks: np.ndarray = shard[factored.RANKS]
    group_ids = sentences.group_ids
    offsets = compute_group_offsets(group_ids, len(fractions))
    ordinals = np.arange(len(group_ids)) - offsets[group_ids]
    is_candidate = ordinals < (fractions * np.diff(offsets))[group_ids]
    rows = np.lexsort((-ranks, group_ids))[is_candidate]
    yield group_ids[rows], ranks[rows], *sentences.take(rows)


def _spill_candidates(
    shard: Shard,
    received: KeyGroups,
    names: pa.Array,
    group_sizes: np.ndarray,
    language: str,
    spill_directory: str,
) -> dict[int, storage.Spill]:
    ranks, *columns = received.columns
    candidates = _SentenceRows(*columns)
    group_ids = received.keys.tolist()
    if shard.index == received.pass_index == 0:
        # A group of white space has no sentence, and so no key, but it gets a summary too.
        group_ids += np.flatnonzero(group_sizes == 0).tolist()
    spills = {}
    for group in group_ids:
        rows = np.flatnonzero(candidates.group_ids == group)
        rows = rows[np.lexsort((candidates.positions[rows], candidates.input_rows[rows]))]
        _, document_ids, *sentence_columns = candidates.take(rows)
        ranked_group = SentenceGroups(
            names=names[group : group + 1],
            offsets=np.array([0, len(rows)]),
            sentences=SentenceSpans(*sentence_columns)._replace(documents=np.arange(len(rows))),
            document_ids=document_ids,
            language=language,
            ranks=PrecomputedRanks(ranks[rows], group_sizes[group : group + 1]),
        )
        spills[group] = storage.save_spill(spill_directory, ranked_group)
    return spills
