"""The `encode` command: a vector for each document."""

from lexweave.components.encoder import Encoder
from lexweave.inputs.documents import map_documents, open_document_inputs
from lexweave.job.context import Job
from lexweave.options.embeddings import EncodeOptions


def run(options: EncodeOptions, job: Job) -> None:
    files = open_document_inputs(job, options)
    with job.time_stage("load"):
        encoder = Encoder.from_job(job, options)
    counts = map_documents(job, options, files, encoder.compute_tables, ["vectors"], "encode")
    job.counts |= {"tokens": counts["tokens"], "dim": encoder.dim}
