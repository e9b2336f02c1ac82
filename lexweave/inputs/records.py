"""Load DOCS with all columns of their records."""

from dataclasses import asdict, replace

import pyarrow as pa

from lexweave.corpus.document_set import DocumentSet
from lexweave.corpus.records import RecordReader, infer_record_schema
from lexweave.inputs.documents import create_job_document_reader, read_documents
from lexweave.io.paths import InputFile
from lexweave.job.context import Job
from lexweave.options.corpus import TextOptions


def load_documents_with_records(
    job: Job, options: TextOptions, files: list[InputFile]
) -> DocumentSet:
    """Like `load_documents`, with batches that `corpus.records.get_records` accepts."""
    reader = create_job_document_reader(job, options, files)
    record_reader = RecordReader(**asdict(reader), schema=pa.schema([]))
    with job.time_stage("read"):
        schema = infer_record_schema(job.engine, files, record_reader)
    if schema is not None:
        reader = replace(record_reader, schema=schema)
    return read_documents(job, files, reader)
