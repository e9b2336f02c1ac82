"""The `chains` command."""

from collections.abc import Iterator
from typing import Any

from lexweave.commands.sense_counts import record_mention_counts
from lexweave.inputs.documents import map_documents, open_document_inputs
from lexweave.inputs.sense_models import load_disambiguation_model
from lexweave.job.context import Job
from lexweave.options.wsd import DisambiguateOptions
from lexweave.text.wsd.chains import LexicalChainer


def run(options: DisambiguateOptions, job: Job) -> None:
    files = open_document_inputs(job, options)
    chainer = LexicalChainer.from_model(load_disambiguation_model(job, options))
    table_names = ["chains", "overlaps"]
    counts = map_documents(job, options, files, chainer.compute_tables, table_names, "chains")
    record_mention_counts(job, options, counts)


def format_result(options: DisambiguateOptions, result: Any) -> Iterator[str]:
    for row in result.table("chains").to_pylist():
        words = ", ".join(" ".join(word.split()) for word in row["words"])
        yield f"{row['id']}\t{row['chain']}\t{words}"
