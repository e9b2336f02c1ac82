"""The `summarize` command."""

import functools
import math
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa

from lexweave.components.summarizer import Summarizer
from lexweave.corpus.document_set import DocumentSet
from lexweave.corpus.documents import DocumentBatch
from lexweave.engine.plan import step
from lexweave.inputs.documents import (
    choose_document_shard_count,
    has_row_order,
    load_documents,
    open_document_inputs,
)
from lexweave.io import paths
from lexweave.job.context import Job
from lexweave.kernels.arrays import TEXT
from lexweave.options.summarization import SummarizeOptions
from lexweave.report import templating
from lexweave.report.summary_page import write_summary_page
from lexweave.text.summarization import per_document
from lexweave.text.summarization.grouped import DocumentGrouping, SummaryWriter, summarize_by_group
from lexweave.text.summarization.sentence_groups import SentenceGroups
from lexweave.text.summarization.summaries import (
    IdTypes,
    SummaryConfig,
    SummaryPreview,
    summarize_groups,
)

#: A document or group with more text than this is ranked by all shards together.
MAX_LOCAL_BYTES = 1 << 24


def run(options: SummarizeOptions, job: Job) -> None:
    group_columns = [options.group_by] if options.group_by else []
    is_grouped = bool(options.together or options.group_by)
    files = open_document_inputs(job, options, group_columns, requires_ids=not is_grouped)
    summarizer = Summarizer.from_job(job, options)
    page_path = options.html and paths.make_absolute(options.html)
    if page_path:
        templating.check_page(page_path, options.overwrite, "--html")
    job.start_engine(choose_document_shard_count(files))
    documents = load_documents(job, options, files, group_columns, options.group_by)
    with job.time_stage("summarise"):
        if is_grouped:
            previews = _write_group_summaries(job, options, documents, summarizer.config)
        else:
            previews = _write_document_summaries(job, options, documents, summarizer)
    if page_path:
        # A page inside the result directory is committed with the result.
        if page_path.startswith(job.output_directory + "/"):
            page_path = job.staging_directory + page_path.removeprefix(job.output_directory)
        write_summary_page(page_path, previews, summarizer.language)


def _get_max_local_bytes(options: SummarizeOptions) -> float:
    """Distributed ranking needs edge weights that are dot products over one vocabulary."""
    has_dot_products = options.method in ("coverage", "lexrank") and not options.threshold
    has_one_vocabulary = options.embeddings is None and not options.language_column
    return MAX_LOCAL_BYTES if has_dot_products and has_one_vocabulary else math.inf


def _write_document_summaries(
    job: Job, options: SummarizeOptions, documents: DocumentSet, summarizer: Summarizer
) -> list[SummaryPreview]:
    engine, config = job.engine, summarizer.config
    batches = per_document.rank_large_documents(
        engine, documents, config, _get_max_local_bytes(options)
    )
    job.counts["spread"] = len(batches.ranked_spills)
    engine.map_batches(
        step(per_document.iterate_batches, engine.share(batches)),
        functools.partial(_compute_tables, summarizer, documents.id_type),
        {"summaries": job.create_table_directory("summaries")},
    )
    return per_document.compute_previews(engine, batches, config) if options.html else []


def _compute_tables(
    summarizer: Summarizer, id_type: pa.DataType, batch: DocumentBatch | SentenceGroups
) -> Mapping[str, pa.Table]:
    if isinstance(batch, DocumentBatch):
        return summarizer.compute_tables(batch)
    summaries = summarize_groups(batch, summarizer.config)
    return {"summaries": summaries.to_table(IdTypes(id_type, id_type))}


def _write_group_summaries(
    job: Job, options: SummarizeOptions, documents: DocumentSet, config: SummaryConfig
) -> list[SummaryPreview]:
    has_stable_ids = not documents.has_row_numbers or has_row_order(options.docs)
    id_types = IdTypes(
        group_name=TEXT if documents.group_type == pa.null() else documents.group_type,
        document_id=documents.id_type if has_stable_ids else pa.null(),
    )
    table_directory = job.create_table_directory("summaries")
    writer = SummaryWriter(config, id_types, table_directory, creates_previews=bool(options.html))
    grouping = DocumentGrouping(documents, options.group_by)
    summaries = summarize_by_group(job.engine, grouping, writer, _get_max_local_bytes(options))
    job.counts["spread"] = summaries.large_group_count
    return summaries.previews


def format_result(options: SummarizeOptions, result: Any) -> Iterator[str]:
    """Yield each summary's sentences, under a heading with its id if there are several."""
    table = result.table("summaries")
    for name, sentences in zip(
        table["id"].to_pylist(), table["sentences"].to_pylist(), strict=True
    ):
        if len(table) > 1:
            yield f"# {name}"
        yield from sentences
