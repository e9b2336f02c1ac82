"""The `tag` command."""

import functools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.components.tagger import Tagger
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.inputs.sequences import create_sequence_reader
from lexweave.inputs.tag_inputs import load_tag_inputs, open_tag_inputs
from lexweave.job.context import Job
from lexweave.kernels.arrays import TEXT, join_runs, to_numpy
from lexweave.options.tagging import TagOptions
from lexweave.result import Result
from lexweave.tagging.batches import BatchBoundaries, IndexedSentences, SequenceBatch, SequenceSet

_SENTENCES_PER_PRINT = 1 << 14


def run(options: TagOptions, job: Job) -> None:
    if isinstance(options.sequences, Iterator):
        options = replace(options, sequences=list(options.sequences))
    reader = replace(create_sequence_reader(options), purpose="tag")
    files = open_tag_inputs(job, options, reader)
    with job.time_stage("load"):
        tagger = Tagger.from_job(job, options)
    config = tagger.model.config
    sentences, id_type = load_tag_inputs(job, options, files, reader, config)
    keeps_labels = bool(options.keep_labels)
    if options.keep_labels is None and sentences.has_partial_labels:
        keeps_labels = True
        job.progress.log("Some labels are unknown, so the others are kept.")
    engine = job.engine
    batches = step(
        _iterate_batches,
        engine.share(sentences),
        config.tokens_per_batch,
        config.batch_boundaries,
        id_type,
    )
    transform = functools.partial(
        tagger.compute_sentence_tables, keeps_labels=keeps_labels, path_count=options.n_best
    )
    directories = {name: job.create_table_directory(name) for name in ("tags", "entities")}
    with job.time_stage("tag"):
        row_counts = engine.map_batches(batches, transform, directories)
    job.counts |= {
        "sentences": sentences.sentence_count,
        "tokens": sentences.token_count,
        "entities": row_counts["entities"],
    }


def _iterate_batches(
    shard: Shard,
    sentence_set: SequenceSet,
    tokens_per_batch: int,
    boundaries: BatchBoundaries,
    id_type: pa.DataType,
) -> Iterator[IndexedSentences]:
    """Yield the shard's sentences, with their document ids cast from text to `id_type`."""
    if not sentence_set.sentence_count and shard.index == 0:
        # One empty batch gives the tables their columns.
        fields = {"token": pa.array([], TEXT), "label": pa.array([], TEXT)}
        empty = SequenceBatch(np.zeros(1, np.int64), pa.array([], id_type), fields)
        yield IndexedSentences(0, empty)
    for first_index, batch in sentence_set.iterate_batches(shard, tokens_per_batch, boundaries):
        yield IndexedSentences(first_index, batch._replace(documents=batch.documents.cast(id_type)))


def format_result(options: TagOptions, result: Result) -> Iterator[str]:
    """Yield every sentence as CoNLL columns, which `evaluate tags` reads."""
    for batch in result.table("tags").to_batches(_SENTENCES_PER_PRINT):
        tokens, labels = (batch[name].flatten().cast(TEXT) for name in ("tokens", "labels"))
        lines = pc.binary_join_element_wise(tokens, labels, pa.scalar("\t", TEXT))
        offsets = to_numpy(batch["tokens"].offsets)
        for sentence in join_runs(offsets - offsets[0], lines, "\n").to_pylist():
            yield f"{sentence}\n"
