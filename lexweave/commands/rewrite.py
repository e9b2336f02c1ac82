"""The `rewrite` command."""

from collections.abc import Iterator
from typing import Any

from lexweave.commands.sense_counts import record_mention_counts
from lexweave.inputs.documents import map_documents, open_document_inputs
from lexweave.inputs.sense_models import load_disambiguation_model
from lexweave.job.context import Job
from lexweave.options.wsd import RewriteOptions
from lexweave.text.wsd.rewriting import SynonymRewriter


def run(options: RewriteOptions, job: Job) -> None:
    files = open_document_inputs(job, options)
    model = load_disambiguation_model(job, options)
    rewriter = SynonymRewriter.from_model(model, options.method, options.seed)
    counts = map_documents(job, options, files, rewriter.compute_tables, ["texts"], "rewrite")
    record_mention_counts(job, options, counts)
    job.counts["replaced"] = counts["replaced"]


def format_result(options: RewriteOptions, result: Any) -> Iterator[str]:
    yield from result.table("texts")["text"].to_pylist()
