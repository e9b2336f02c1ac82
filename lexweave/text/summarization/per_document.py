"""Prepare a job that writes one summary for each document.

A document that is too large for one shard is ranked first, by all shards. Its best sentences then
replace it among the batches, so that the summaries keep the order of the input.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.corpus.document_set import DocumentSet
from lexweave.corpus.documents import DocumentBatch
from lexweave.engine import storage
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.kernels.arrays import TEXT
from lexweave.text.summarization.distributed_lexrank import GroupedDocuments, rank_large_groups
from lexweave.text.summarization.sentence_groups import SentenceGroups
from lexweave.text.summarization.summaries import (
    MAX_PREVIEW_COUNT,
    SummaryConfig,
    SummaryPreview,
    summarize_groups,
)


class _BatchLocation(NamedTuple):
    shard_index: int
    batch_index: int


class DocumentBatches(NamedTuple):
    documents: DocumentSet
    #: For each batch that is one large document: a spill of its ranked `SentenceGroups`.
    ranked_spills: dict[_BatchLocation, storage.Spill]


def rank_large_documents(
    engine: Engine, documents: DocumentSet, config: SummaryConfig, max_local_bytes: float
) -> DocumentBatches:
    """Rank the documents with more than `max_local_bytes` of text.

    `max_local_bytes` must be infinite if `documents` has a column of languages.
    """
    shared_documents = engine.share(documents)
    shard_locations = engine.run(step(_find_large_documents, shared_documents, max_local_bytes))
    locations = list(itertools.chain(*shard_locations))
    if not locations:
        return DocumentBatches(documents, {})
    shard_ids = engine.run(step(_read_large_ids, shared_documents, locations))
    names = pa.array(itertools.chain(*shard_ids), TEXT)
    large_documents = step(_iterate_large_documents, shared_documents, locations)
    spills = rank_large_groups(engine, large_documents, names, config)
    return DocumentBatches(documents, dict(zip(locations, spills, strict=True)))


def _find_large_documents(
    shard: Shard, documents: DocumentSet, max_local_bytes: float
) -> list[_BatchLocation]:
    return [
        _BatchLocation(shard.index, batch_index)
        for batch_index, part in enumerate(documents.list_parts(shard))
        if part.document_count == 1 and part.byte_count > max_local_bytes
    ]


def _iterate_large_documents(
    shard: Shard, documents: DocumentSet, locations: list[_BatchLocation]
) -> Iterator[GroupedDocuments]:
    """Yield each large document as a group."""
    parts = documents.list_parts(shard)
    for group, (shard_index, batch_index) in enumerate(locations):
        if shard_index == shard.index:
            batch = documents.load_part(parts[batch_index])
            [(batch, _)] = documents.reader.group_by_language(batch)
            yield GroupedDocuments(batch, np.array([group]), np.array([0]))


def _read_large_ids(
    shard: Shard, documents: DocumentSet, locations: list[_BatchLocation]
) -> list[str]:
    large_documents = _iterate_large_documents(shard, documents, locations)
    return [batch.ids.cast(TEXT)[0].as_py() for batch, _, _ in large_documents]


def iterate_batches(
    shard: Shard, batches: DocumentBatches
) -> Iterator[DocumentBatch | SentenceGroups]:
    """Yield the shard's documents, with ranked sentences in the position of each large one."""
    for batch_index, documents in enumerate(batches.documents.iterate_batches(shard)):
        spill = batches.ranked_spills.get(_BatchLocation(shard.index, batch_index))
        yield documents if spill is None else storage.load_spill(spill)


def compute_previews(
    engine: Engine, batches: DocumentBatches, config: SummaryConfig
) -> list[SummaryPreview]:
    """Summarize the first `MAX_PREVIEW_COUNT` documents again, keeping all sentences' scores."""
    preview = step(_preview_documents, engine.share(batches), engine.share(config))
    return list(itertools.chain(*engine.run(preview)))


def _preview_documents(
    shard: Shard, batches: DocumentBatches, config: SummaryConfig
) -> list[SummaryPreview]:
    parts = batches.documents.list_parts(shard)
    preview_count = sum(
        min(max(MAX_PREVIEW_COUNT - part.first_row, 0), part.document_count) for part in parts
    )
    previews: list[SummaryPreview] = []
    shard_batches = iterate_batches(shard, batches)
    while (missing_count := preview_count - len(previews)) > 0:
        batch = next(shard_batches)
        if isinstance(batch, DocumentBatch):
            batch = SentenceGroups.from_documents(batch.slice(0, missing_count))
        previews += summarize_groups(batch, config).create_previews()
    return previews
