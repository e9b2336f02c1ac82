"""Open DOCS, and run a function over its batches."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from lexweave.corpus import python_data
from lexweave.corpus.document_reader import DocumentReader, find_common_directory
from lexweave.corpus.document_set import DocumentSet, read_document_set
from lexweave.corpus.documents import DocumentBatch
from lexweave.engine.collectives.mapping import BatchTransform
from lexweave.engine.plan import step
from lexweave.engine.runtimes import sessions
from lexweave.engine.shard import Shard
from lexweave.errors import InputError
from lexweave.inputs.corpus import create_corpus_reader, open_text_inputs
from lexweave.io.columns import find_column
from lexweave.io.paths import InputFile
from lexweave.io.splits import compute_shard_count
from lexweave.job import staging
from lexweave.job.context import Job
from lexweave.options.corpus import DocumentOptions, TextOptions

_BYTES_PER_SHARD = 1 << 20


def open_document_inputs(
    job: Job, options: DocumentOptions, columns: Sequence[str] = (), requires_ids: bool = True
) -> list[InputFile]:
    """Return the files of DOCS, and record them as inputs of `job`.

    Parameters
    ----------
    columns : those that the job reads besides the text, the id and the language
    requires_ids : False if the rows of the result are not joined to the documents
    """
    text_column, id_column = options.text_column, options.id_column
    source = python_data.add_index_as_ids(options.docs, text_column, id_column, columns)
    if requires_ids and not has_row_order(source):
        _check_id_column(source, id_column)
    other_columns = [id_column, *columns, options.language_column]
    return open_text_inputs(job, source, text_column, other_columns)


def has_row_order(source: Any) -> bool:
    """Return False if row numbers cannot be joined to `source`, the value of DOCS."""
    if python_data.is_pandas(source):
        return python_data.has_unique_index(source)
    return not sessions.is_spark_frame(source)


def choose_document_shard_count(files: Sequence[InputFile]) -> int:
    """Return the default of `--shards` for a job over the documents of `files`."""
    return compute_shard_count(sum(file.uncompressed_size for file in files), _BYTES_PER_SHARD)


def create_document_reader(options: TextOptions, **fields: Any) -> DocumentReader:
    """Return the reader that `options` describe. `fields` set or override its fields."""
    return DocumentReader(**asdict(create_corpus_reader(options)) | fields)


def load_documents(
    job: Job,
    options: TextOptions,
    files: list[InputFile],
    columns: Sequence[str] = (),
    group_column: str | None = None,
    reads_ids: bool = True,
) -> DocumentSet:
    """Call `create_job_document_reader` and then `read_documents`."""
    reader = create_job_document_reader(job, options, files, columns, reads_ids)
    return read_documents(job, files, reader, group_column)


def create_job_document_reader(
    job: Job,
    options: TextOptions,
    files: list[InputFile],
    columns: Sequence[str] = (),
    reads_ids: bool = True,
) -> DocumentReader:
    """Return the reader of the documents in `files`.

    Parameters
    ----------
    columns : those to read into `DocumentBatch.columns`
    reads_ids : if False, row numbers identify the documents even if they have ids
    """
    return create_document_reader(
        options,
        id_column=options.id_column if reads_ids else None,
        columns=(*columns, *filter(None, [options.language_column])),
        root=find_common_directory(files),
        language=job.language,
        tokenization_version=job.tokenization_version,
    )


def read_documents(
    job: Job, files: list[InputFile], reader: DocumentReader, group_column: str | None = None
) -> DocumentSet:
    """Read and check `files` on the job's running engine, and set `job.counts["documents"]`.

    `group_column` is one of `reader.columns` whose type must agree across files, as the id's must.
    """
    with job.time_stage("read"):
        documents = read_document_set(job.engine, files, reader, job.rejects, group_column)
    job.counts["documents"] = documents.document_count
    return documents


def map_documents(
    job: Job,
    options: TextOptions,
    files: list[InputFile],
    transform: BatchTransform,
    table_names: Sequence[str],
    stage: str,
) -> Counter[str]:
    """Start the engine, load the documents of `files`, and call `write_document_tables`."""
    job.start_engine(choose_document_shard_count(files))
    documents = load_documents(job, options, files)
    return write_document_tables(job, documents, transform, table_names, stage)


def write_document_tables(
    job: Job,
    documents: DocumentSet,
    transform: BatchTransform,
    table_names: Sequence[str],
    stage: str,
) -> Counter[str]:
    """Write `transform(batch)` for each `DocumentBatch`. Return the row count of each table.

    Parameters
    ----------
    transform : such as a component's `compute_tables`; it is pickled once for each worker
    table_names : the tables of the result that `transform` returns rows for
    stage : the key of the elapsed time in the manifest's `timings`
    """
    engine = job.engine
    batches = step(_iterate_batches, engine.share(documents))
    with job.time_stage(stage):
        directories = {name: job.create_table_directory(name) for name in table_names}
        return engine.map_batches(batches, transform, directories)


def _iterate_batches(shard: Shard, documents: DocumentSet) -> Iterator[DocumentBatch]:
    return documents.iterate_batches(shard)


def _check_id_column(frame: Any, id_column: str) -> None:
    names = staging.get_column_names(frame)
    if find_column(names, id_column):
        return
    if sessions.is_spark_frame(frame):
        cause = "The rows of a Spark DataFrame have no stable numbers"
        alternative = "use a stage of lexweave.ml, which adds a column to the frame"
    else:
        cause = "Its index has repeated labels or several levels, so it cannot serve as the id"
        alternative = "call reset_index(drop=True) to number the rows"
    raise InputError(
        f"the given data: no column {id_column!r}; it has {', '.join(map(repr, names)) or 'none'}. "
        f"{cause}. Name a column with --id-column, or {alternative}."
    )
