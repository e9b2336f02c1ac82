"""Describe each topic by key phrases, a summary and examples, and sample documents for a map."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.cluster.sharded_vectors import ShardedVectors
from lexweave.corpus.document_set import DocumentSet
from lexweave.corpus.documents import DocumentBatch
from lexweave.engine.collectives.grouping import KeyGroups
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.kernels.arrays import TEXT, expand_row_indices, to_numpy
from lexweave.kernels.hashing import intern_keys
from lexweave.text.keyphrases.contrast import GroupPhrases, find_group_phrases
from lexweave.text.keyphrases.extraction import select_top_scores
from lexweave.text.summarization.sentence_groups import SentenceGroups
from lexweave.text.summarization.summaries import SummaryConfig, summarize_groups
from lexweave.text.topics.clustering import ASSIGNMENTS, NO_TOPIC, TopicAssignments, Topics
from lexweave.text.topics.vectors import HAS_VECTOR

#: A topic's summary is drawn from this many of its documents, and from this much of each.
_CENTRAL_DOCUMENT_COUNT, _MAX_CENTRAL_CHARACTERS = 40, 20_000
_EXAMPLE_COUNT, _MAX_EXCERPT_CHARACTERS = 5, 400
#: The map has about this many documents, and in expectation at least this many of each topic.
_SAMPLE_SIZE, _MIN_SAMPLES_PER_TOPIC = 10_000, 5


class AssignedDocuments(NamedTuple):
    documents: DocumentBatch
    #: As in `TopicAssignments`.
    topics: np.ndarray
    scores: np.ndarray


class Excerpts(NamedTuple):
    """The beginnings of some documents."""

    #: Large strings.
    ids: pa.Array
    texts: pa.Array
    #: Integers (document_count,)
    topics: np.ndarray


class TopicSummaries(NamedTuple):
    #: The summary of each topic, in order.
    summaries: list[str]
    #: The documents nearest to each centre, nearest first.
    examples: Excerpts


class DocumentSample(NamedTuple):
    excerpts: Excerpts
    #: float32 (document_count, dim)
    vectors: np.ndarray


def iterate_assigned_documents(shard: Shard, documents: DocumentSet) -> Iterator[AssignedDocuments]:
    """Yield the shard's batches with their topics."""
    assignments: TopicAssignments = shard[ASSIGNMENTS]
    start = 0
    for batch in documents.iterate_batches(shard):
        rows = slice(start, start + len(batch.ids))
        yield AssignedDocuments(batch, assignments.topics[rows], assignments.scores[rows])
        start = rows.stop


def find_topic_phrases(engine: Engine, documents: DocumentSet, top: int) -> list[list[str]]:
    """Return up to `top` phrases for each topic, which set it apart from the others."""
    batches = step(_iterate_topic_groups, engine.share(documents))
    results = find_group_phrases(engine, batches, top, step(_list_phrases))
    return [phrases for _, phrases in sorted(itertools.chain(*itertools.chain(*results)))]


def _iterate_topic_groups(
    shard: Shard, documents: DocumentSet
) -> Iterator[tuple[DocumentBatch, pa.Array]]:
    for batch, topics, _ in iterate_assigned_documents(shard, documents):
        rows = np.flatnonzero(topics != NO_TOPIC)
        yield batch.take(rows), pa.array(topics[rows], pa.int64())


def _list_phrases(_shard: Shard, phrases: GroupPhrases) -> list[tuple[int, list[str]]]:
    return list(zip(phrases.names.to_pylist(), phrases.keywords.to_pylist(), strict=True))


def summarize_topics(
    engine: Engine, documents: DocumentSet, topic_count: int, config: SummaryConfig
) -> TopicSummaries:
    """Summarize the documents that are nearest to the centre of each topic."""
    results = engine.group_by_key(
        rows=step(_iterate_central_documents, engine.share(documents), topic_count),
        consume=step(_summarize_central_documents, config),
    )
    summaries, examples = zip(*itertools.chain(*results), strict=True)
    ordered_summaries = [summary for _, summary in sorted(itertools.chain(*summaries))]
    return TopicSummaries(ordered_summaries, _concatenate_excerpts(list(examples)))


def _take_marked_documents(
    shard: Shard, documents: DocumentSet, marked_rows: np.ndarray
) -> Iterator[AssignedDocuments]:
    """Yield the shard's documents with the ascending indices `marked_rows`."""
    start = 0
    for batch, topics, scores in iterate_assigned_documents(shard, documents):
        stop = start + len(topics)
        rows = marked_rows[(start <= marked_rows) & (marked_rows < stop)] - start
        yield AssignedDocuments(batch.take(rows), topics[rows], scores[rows])
        start = stop


def _iterate_central_documents(
    shard: Shard, documents: DocumentSet, topic_count: int
) -> Iterator[tuple[np.ndarray, np.ndarray, pa.Array, pa.Array, pa.Array]]:
    topics, scores = shard[ASSIGNMENTS]
    rows = np.flatnonzero(topics != NO_TOPIC)
    _, best = select_top_scores(topics[rows], scores[rows], topic_count, _CENTRAL_DOCUMENT_COUNT)
    for batch, topics, scores in _take_marked_documents(shard, documents, np.sort(rows[best])):
        texts = pc.utf8_slice_codeunits(batch.texts, 0, _MAX_CENTRAL_CHARACTERS)
        languages = pa.repeat(pa.scalar(batch.language, TEXT), len(texts))
        yield topics.astype(np.int64), scores, batch.ids.cast(TEXT), texts, languages


def _summarize_central_documents(
    _shard: Shard, groups: KeyGroups, config: SummaryConfig
) -> tuple[list[tuple[int, str]], Excerpts]:
    """Return (topic, summary) for the shard's topics, and their examples."""
    scores, ids, texts, languages = groups.columns
    group_indices = expand_row_indices(groups.offsets)
    _, distinct_rows = np.unique(group_indices << 32 | intern_keys(texts)[1], return_index=True)
    offsets, best = select_top_scores(
        group_indices[distinct_rows],
        scores[distinct_rows],
        len(groups.keys),
        _CENTRAL_DOCUMENT_COUNT,
    )
    rows = distinct_rows[best]
    summaries = []
    for index, topic in enumerate(groups.keys.tolist()):
        topic_rows = rows[offsets[index] : offsets[index + 1]]
        language = languages[topic_rows[0]].as_py()
        batch = DocumentBatch(
            ids.take(topic_rows),
            texts.take(topic_rows),
            sentences=None,
            columns={},
            language=language,
            tokenization_version=config.analyzer.tokenization_version,
        )
        summaries.append((topic, _summarize_together(batch, config)))
    example_rows = rows[np.arange(len(rows)) - offsets[group_indices[rows]] < _EXAMPLE_COUNT]
    example_topics = groups.keys[group_indices[example_rows]]
    return summaries, _create_excerpts(
        ids.take(example_rows), texts.take(example_rows), example_topics
    )


def _summarize_together(documents: DocumentBatch, config: SummaryConfig) -> str:
    groups = SentenceGroups.from_documents(documents)
    group = groups._replace(names=groups.names[:1], offsets=groups.offsets[[0, -1]])
    return " ".join(summarize_groups(group, config).join_sentences()[0].as_py().split())


def sample_documents(
    engine: Engine, documents: DocumentSet, points: ShardedVectors, topics: Topics
) -> DocumentSample:
    """Return all documents with a topic or, of a large collection, a sample of every topic."""
    min_samples = min(_MIN_SAMPLES_PER_TOPIC, _SAMPLE_SIZE / len(topics.sizes))
    probabilities = np.maximum(_SAMPLE_SIZE / points.point_count, min_samples / topics.sizes)
    samples = engine.run(
        step(_sample_documents, engine.share(documents), points.name, probabilities)
    )
    excerpts = _concatenate_excerpts([part for parts, _ in samples for part in parts])
    return DocumentSample(excerpts, np.concatenate([vectors for _, vectors in samples]))


def _sample_documents(
    shard: Shard, documents: DocumentSet, points_name: str, probabilities: np.ndarray
) -> tuple[list[Excerpts], np.ndarray]:
    rows = np.flatnonzero(shard[HAS_VECTOR])
    uniforms = shard.rng("map").random(len(rows))
    is_sampled = uniforms < probabilities[shard[ASSIGNMENTS].topics[rows]]
    excerpts = [
        _create_excerpts(batch.ids.cast(TEXT), batch.texts, topics)
        for batch, topics, _ in _take_marked_documents(shard, documents, rows[is_sampled])
    ]
    return excerpts, shard[points_name][is_sampled]


def _create_excerpts(ids: pa.Array, texts: pa.Array, topics: np.ndarray) -> Excerpts:
    prefixes = pc.utf8_slice_codeunits(texts, 0, _MAX_EXCERPT_CHARACTERS)
    is_cut = to_numpy(pc.binary_length(prefixes)) < to_numpy(pc.binary_length(texts))
    ellipses = pa.array(np.where(is_cut, "…", ""), TEXT)
    prefixes = pc.utf8_trim_whitespace(pc.replace_substring_regex(prefixes, r"\s+", " "))
    return Excerpts(
        ids, pc.binary_join_element_wise(prefixes, ellipses, pa.scalar("", TEXT)), topics
    )


def _concatenate_excerpts(parts: list[Excerpts]) -> Excerpts:
    ids, texts, topics = zip(*parts, strict=True)
    return Excerpts(pa.concat_arrays(ids), pa.concat_arrays(texts), np.concatenate(topics))
