"""Write one summary for each group of documents."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.corpus.document_set import DocumentSet
from lexweave.corpus.documents import DocumentBatch
from lexweave.corpus.ids import normalize_ids
from lexweave.engine import storage
from lexweave.engine.collectives.grouping import KeyGroups, group_by_key, reduce_by_key
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.io.results import write_part
from lexweave.kernels.arrays import (
    TEXT,
    compute_offsets,
    expand_ranges,
    expand_row_indices,
    to_numpy,
)
from lexweave.kernels.hashing import find_indices
from lexweave.text.summarization.distributed_lexrank import GroupedDocuments, rank_large_groups
from lexweave.text.summarization.sentence_groups import SentenceGroups
from lexweave.text.summarization.summaries import (
    MAX_PREVIEW_COUNT,
    IdTypes,
    SummaryConfig,
    SummaryPreview,
    summarize_groups,
)
from lexweave.tokenization.sentences.splitter import SentenceSpans

#: Ranking needs about this many times the memory that exchanging the text does.
_WORKING_SET_FACTOR = 8 / 3
#: The index of a part has the pass in its high bits, and the language's ordinal in these.
_LANGUAGE_BITS = 8


class DocumentGrouping(NamedTuple):
    documents: DocumentSet
    #: The column of group names. With None, all documents form the group "all".
    column: str | None

    def iterate_batches(self, shard: Shard) -> Iterator[tuple[DocumentBatch, pa.Array, np.ndarray]]:
        """Yield documents, their group names as large strings, and their int64 input rows."""
        for documents, input_rows in self.documents.iterate_indexed_batches(shard):
            if self.column:
                names = normalize_ids(documents.columns[self.column], "--group-by", self.column)
                yield documents, names.cast(TEXT).fill_null(""), input_rows
            else:
                yield documents, pa.repeat(pa.scalar("all", TEXT), len(input_rows)), input_rows


class SummaryWriter(NamedTuple):
    config: SummaryConfig
    id_types: IdTypes
    table_directory: str
    creates_previews: bool

    def write_summaries(
        self, groups: SentenceGroups, shard_index: int, part_index: int
    ) -> list[SummaryPreview]:
        """Summarize `groups` into one part of the table."""
        summaries = summarize_groups(groups, self.config)
        table = summaries.to_table(self.id_types)
        write_part(self.table_directory, shard_index, table, part_index)
        return summaries.create_previews() if self.creates_previews else []


class GroupedSummaries(NamedTuple):
    #: The groups that all shards ranked together.
    large_group_count: int
    previews: list[SummaryPreview]


class _GroupSizes(NamedTuple):
    large_names: pa.Array
    #: The total size of the other groups.
    small_byte_count: int


class _DocumentRows(NamedTuple):
    """One row for each document, so that a group of empty documents is exchanged too."""

    names: pa.Array
    ids: pa.Array
    input_rows: np.ndarray
    languages: pa.Array
    #: Lists of structs: the text, start and end of each sentence.
    sentences: pa.Array


def summarize_by_group(
    engine: Engine, grouping: DocumentGrouping, writer: SummaryWriter, max_local_bytes: float
) -> GroupedSummaries:
    """Write the summaries. A group with more than `max_local_bytes` of text is ranked jointly."""
    shared_grouping, shared_writer = engine.share(grouping), engine.share(writer)
    sizes = reduce_by_key(
        engine,
        rows=step(_measure_documents, shared_grouping),
        consume=step(_find_large_groups, max_local_bytes),
    )
    large_names = pa.concat_arrays([size.large_names for size in itertools.chain(*sizes)]).sort()
    owned_bytes = [sum(size.small_byte_count for size in shard_sizes) for shard_sizes in sizes]
    # The shards send equal amounts, but they receive whole groups.
    skew = max(1.0, max(owned_bytes) * len(owned_bytes) / max(sum(owned_bytes), 1))
    results = group_by_key(
        engine,
        rows=step(_split_small_groups, shared_grouping, large_names),
        consume=step(_write_small_groups, shared_writer),
        working_set_factor=_WORKING_SET_FACTOR * skew,
    )
    preview_lists = list(itertools.chain(*results))
    if len(large_names):
        documents = step(_select_large_groups, shared_grouping, large_names)
        spills = rank_large_groups(engine, documents, large_names, writer.config)
        preview_lists += engine.run(step(_write_large_groups, shared_writer, spills))
    previews = list(itertools.chain(*preview_lists))[:MAX_PREVIEW_COUNT]
    return GroupedSummaries(len(large_names), previews)


def _measure_documents(
    shard: Shard, grouping: DocumentGrouping
) -> Iterator[tuple[pa.Array, np.ndarray]]:
    for documents, names, _ in grouping.iterate_batches(shard):
        yield names, to_numpy(pc.binary_length(documents.texts))


def _find_large_groups(
    shard: Shard, names: pa.Array, byte_counts: np.ndarray, max_local_bytes: float
) -> _GroupSizes:
    is_large = byte_counts > max_local_bytes
    return _GroupSizes(names.filter(is_large), int(byte_counts[~is_large].sum()))


def _split_small_groups(
    shard: Shard, grouping: DocumentGrouping, large_names: pa.Array
) -> Iterator[_DocumentRows]:
    for documents, names, input_rows in grouping.iterate_batches(shard):
        rows = np.flatnonzero(find_indices(names, large_names) < 0)
        split_documents = SentenceGroups.from_documents(documents.take(rows))
        spans = split_documents.sentences
        sentences = pa.StructArray.from_arrays(
            [spans.texts, spans.starts, spans.ends], ["text", "start", "end"]
        )
        yield _DocumentRows(
            names.take(rows),
            split_documents.document_ids.cast(TEXT),
            input_rows[rows],
            pa.repeat(pa.scalar(documents.language), len(rows)),
            pa.LargeListArray.from_arrays(split_documents.offsets, sentences),
        )


def _write_small_groups(
    shard: Shard, received: KeyGroups, writer: SummaryWriter
) -> list[SummaryPreview]:
    """Write the groups in input order. A group has the language of its first received document."""
    documents = _DocumentRows(received.keys, *received.columns)
    first_documents = received.offsets[:-1]
    group_order = np.argsort(documents.input_rows[first_documents])
    languages = documents.languages.take(first_documents[group_order])
    previews = []
    distinct_languages = pc.unique(languages).to_pylist()
    if not distinct_languages and shard.index == received.pass_index == 0:
        # An input with no documents still needs one part, which holds the schema.
        distinct_languages = [writer.config.analyzer.language]
    for ordinal, language in enumerate(distinct_languages):
        group_indices = group_order[to_numpy(pc.equal(languages, language))]
        groups = _assemble_groups(documents, received.offsets, group_indices, language)
        part_index = received.pass_index << _LANGUAGE_BITS | ordinal
        previews += writer.write_summaries(groups, shard.index, part_index)
    return previews


def _assemble_groups(
    documents: _DocumentRows, offsets: np.ndarray, group_indices: np.ndarray, language: str
) -> SentenceGroups:
    """Collect the sentences of some groups. Group i is named documents.names[i]."""
    document_counts = np.diff(offsets)[group_indices]
    document_offsets = compute_offsets(document_counts)
    rows = expand_ranges(offsets[group_indices], document_counts)
    rows = rows[np.lexsort((documents.input_rows[rows], expand_row_indices(document_offsets)))]
    sentence_lists = documents.sentences.take(rows)
    sentence_offsets = to_numpy(sentence_lists.offsets)
    texts, starts, ends = sentence_lists.flatten().flatten()
    document_indices = expand_row_indices(sentence_offsets)
    positions = np.arange(len(texts)) - sentence_offsets[document_indices]
    return SentenceGroups(
        names=documents.names.take(group_indices),
        offsets=sentence_offsets[document_offsets],
        sentences=SentenceSpans(texts, document_indices, positions, *map(to_numpy, (starts, ends))),
        document_ids=documents.ids.take(rows),
        language=language,
    )


def _select_large_groups(
    shard: Shard, grouping: DocumentGrouping, large_names: pa.Array
) -> Iterator[GroupedDocuments]:
    for documents, names, input_rows in grouping.iterate_batches(shard):
        group_ids = find_indices(names, large_names).astype(np.int64)
        rows = np.flatnonzero(group_ids >= 0)
        yield GroupedDocuments(documents.take(rows), group_ids[rows], input_rows[rows])


def _write_large_groups(
    shard: Shard, writer: SummaryWriter, spills: list[storage.Spill]
) -> list[SummaryPreview]:
    previews = []
    for group in range(shard.index, len(spills), shard.shard_count):
        # These parts follow those of all shards.
        previews += writer.write_summaries(
            storage.load_spill(spills[group]), shard.shard_count, group
        )
    return previews
