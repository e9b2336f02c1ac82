"""The `keywords` command."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from lexweave.components.keyword_extractor import KeywordExtractor
from lexweave.corpus.documents import DocumentBatch
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.inputs.documents import (
    choose_document_shard_count,
    load_documents,
    map_documents,
    open_document_inputs,
)
from lexweave.io.results import write_part
from lexweave.job.context import Job
from lexweave.kernels.arrays import TEXT
from lexweave.options.summarization import KeywordsOptions
from lexweave.text.keyphrases.contrast import GroupPhrases, find_group_phrases
from lexweave.text.summarization.grouped import DocumentGrouping
from lexweave.text.summarization.summaries import restore_id_type


def run(options: KeywordsOptions, job: Job) -> None:
    if options.group_by:
        _write_group_phrases(job, options, options.group_by)
        return
    files = open_document_inputs(job, options)
    extractor = KeywordExtractor.from_job(job, options)
    map_documents(job, options, files, extractor.compute_tables, ["keywords"], stage="keywords")


def _write_group_phrases(job: Job, options: KeywordsOptions, column: str) -> None:
    files = open_document_inputs(job, options, [column], requires_ids=False)
    engine = job.start_engine(choose_document_shard_count(files))
    documents = load_documents(job, options, files, [column], column)
    name_type = TEXT if documents.group_type == pa.null() else documents.group_type
    batches = step(_iterate_groups, engine.share(DocumentGrouping(documents, column)))
    write = step(_write_phrases, job.create_table_directory("keywords"), name_type)
    with job.time_stage("keywords"):
        group_counts = find_group_phrases(engine, batches, options.top, write)
    job.counts["groups"] = sum(map(sum, group_counts))


def _iterate_groups(
    shard: Shard, grouping: DocumentGrouping
) -> Iterator[tuple[DocumentBatch, pa.Array]]:
    for documents, names, _ in grouping.iterate_batches(shard):
        yield documents, names


def _write_phrases(
    shard: Shard, phrases: GroupPhrases, directory: str, name_type: pa.DataType
) -> int:
    names = restore_id_type(phrases.names, name_type)
    columns = {"id": names, "keywords": phrases.keywords, "scores": phrases.scores}
    write_part(directory, shard.index, columns, phrases.pass_index)
    return len(names)


def format_result(options: KeywordsOptions, result: Any) -> Iterator[str]:
    """Yield a line for each phrase of a single document, or else one for each document or group."""
    table = result.table("keywords")
    document_ids, phrase_lists = table["id"].to_pylist(), table["keywords"].to_pylist()
    if len(table) == 1 and not options.group_by:
        yield from phrase_lists[0]
        return
    for document_id, phrases in zip(document_ids, phrase_lists, strict=True):
        yield f"{document_id}\t{'; '.join(phrases)}"
