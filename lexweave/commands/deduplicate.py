"""The `deduplicate` command."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.corpus.document_set import DocumentSet
from lexweave.corpus.records import get_records
from lexweave.engine.collectives.lookup import LookupResult
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.inputs.documents import (
    choose_document_shard_count,
    load_documents,
    open_document_inputs,
)
from lexweave.inputs.records import load_documents_with_records
from lexweave.job import staging
from lexweave.job.context import Job
from lexweave.options.deduplication import DeduplicateOptions
from lexweave.text.deduplication.grouping import GROUPS, group_documents
from lexweave.text.deduplication.verification import Similarity, compute_for_rows

_GROUP_IDS = "deduplication.group_ids"
_TYPICAL_ID_BYTES = 64


def run(options: DeduplicateOptions, job: Job) -> None:
    columns = staging.get_column_names(options.docs) if options.write_kept else ()
    files = open_document_inputs(job, options, columns)
    engine = job.start_engine(choose_document_shard_count(files))
    load = load_documents_with_records if options.write_kept else load_documents
    documents = load(job, options, files)

    with job.time_stage("group"):
        grouping = group_documents(engine, documents, Similarity(options.threshold, options.ngram))
    shared_documents, row_offsets = grouping.source

    with job.time_stage("write"):
        engine.lookup_by_key(
            step(_list_groups_of_duplicates, row_offsets),
            step(_read_ids, shared_documents),
            step(_store_group_ids),
            reply_bytes=_TYPICAL_ID_BYTES,
            range_offsets=row_offsets,
        )
        table_names = ["documents", "kept"] if options.write_kept else ["documents"]
        directories = {name: job.create_table_directory(name) for name in table_names}
        tables = step(_generate_tables, shared_documents, row_offsets, options.write_kept)
        counts = engine.map_batches(tables, dict, directories)
    duplicate_count = counts["duplicates"]
    job.counts |= {"duplicates": duplicate_count, "candidate_pairs": grouping.candidate_count}
    job.progress.log(f"{duplicate_count:,} of {counts['documents']:,} documents are duplicates")


def _find_duplicates(shard: Shard, row_offsets: np.ndarray) -> np.ndarray:
    """Return bool (local_document_count,)."""
    return shard[GROUPS] != np.arange(row_offsets[shard.index], row_offsets[shard.index + 1])


def _list_groups_of_duplicates(shard: Shard, row_offsets: np.ndarray) -> tuple[np.ndarray]:
    return (shard[GROUPS][_find_duplicates(shard, row_offsets)],)


def _read_ids(shard: Shard, rows: np.ndarray, documents: DocumentSet) -> tuple[pa.Array]:
    return (compute_for_rows(shard, documents, rows, lambda batch: batch.ids),)


@writes(_GROUP_IDS)
def _store_group_ids(shard: Shard, result: LookupResult) -> None:
    previous_ids = shard[_GROUP_IDS] if result.pass_index else []
    shard[_GROUP_IDS] = [*previous_ids, result.values[0].take(result.key_indices[0])]


def _generate_tables(
    shard: Shard, documents: DocumentSet, row_offsets: np.ndarray, write_kept: bool
) -> Iterator[dict[str, pa.Table | int]]:
    group_ids = pa.concat_arrays(shard[_GROUP_IDS])
    is_duplicate = _find_duplicates(shard, row_offsets)
    duplicate_ranks = np.cumsum(is_duplicate) - 1
    for batch, rows in documents.iterate_indexed_batches(shard):
        local_rows = rows - row_offsets[shard.index]
        mask = is_duplicate[local_rows]
        replacements = group_ids.take(duplicate_ranks[local_rows[mask]])
        groups = pc.replace_with_mask(batch.ids, pa.array(mask), replacements)
        table = pa.table({"id": batch.ids, "group": groups, "is_duplicate": mask})
        kept_table = {"kept": get_records(batch).filter(~mask)} if write_kept else {}
        yield {"documents": table, "duplicates": len(replacements), **kept_table}
