"""The `disambiguate` command."""

import functools
from collections import Counter
from collections.abc import Iterator
from typing import Any

from lexweave.commands.sense_counts import record_mention_counts
from lexweave.components.disambiguator import Disambiguator
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.inputs.documents import (
    choose_document_shard_count,
    map_documents,
    open_document_inputs,
)
from lexweave.inputs.sense_models import load_disambiguation_model
from lexweave.io.paths import InputFile
from lexweave.io.splits import InputSplit, compute_splits
from lexweave.job.context import Job
from lexweave.options.wsd import DisambiguateOptions
from lexweave.text.wsd.labeling import label_instances
from lexweave.text.wsd.senseval import SensevalTokens, read_senseval, select_senseval_files


def run(options: DisambiguateOptions, job: Job) -> None:
    files = open_document_inputs(job, options)
    if senseval_files := select_senseval_files(files):
        counts = _label_senseval_files(job, options, senseval_files)
    else:
        transform = Disambiguator.from_job(job, options).compute_tables
        counts = map_documents(job, options, files, transform, ["tokens"], "disambiguate")
    record_mention_counts(job, options, counts)


def _label_senseval_files(
    job: Job, options: DisambiguateOptions, files: list[InputFile]
) -> Counter[str]:
    transform = functools.partial(label_instances, load_disambiguation_model(job, options))
    engine = job.start_engine(choose_document_shard_count(files))
    splits = compute_splits(files, engine.shard_count, lambda file: False)
    batches = step(_read_senseval_splits, engine.share(splits))
    with job.time_stage("disambiguate"):
        return engine.map_batches(
            batches, transform, {"tokens": job.create_table_directory("tokens")}
        )


def _read_senseval_splits(shard: Shard, splits: list[list[InputSplit]]) -> Iterator[SensevalTokens]:
    for split in splits[shard.index]:
        for tokens in read_senseval(split.file):
            shard.record_progress(rows_read=len(tokens.ids))
            yield tokens


def format_result(options: DisambiguateOptions, result: Any) -> Iterator[str]:
    for row in result.table("tokens").to_pylist():
        word = " ".join((row["word"] or "").split())
        sense = f"{row['sense']}\t{row['synset']}\t{row['score']:.2f}" if row["sense"] else "\t\t"
        yield f"{row['id']}\t{word}\t{sense}"
