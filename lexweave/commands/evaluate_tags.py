"""The `evaluate tags` command."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from lexweave.errors import InputError
from lexweave.inputs.sequences import create_sequence_reader, open_sequence_inputs
from lexweave.io import paths, results
from lexweave.io.paths import InputFile
from lexweave.io.read_options import DEFAULT_READ_OPTIONS, ReadOptions
from lexweave.io.splits import InputSplit
from lexweave.job.context import Job, open_transient_job
from lexweave.job.options import EngineOptions
from lexweave.kernels.arrays import TEXT
from lexweave.metrics.tags import LabelledSentences, compute_tag_metrics
from lexweave.options.tagging import EvaluateTagsOptions
from lexweave.tagging.batches import SequenceBatch, concatenate_batches
from lexweave.tagging.formats.sequences import SequenceReader


def run(options: EvaluateTagsOptions) -> dict[str, Any]:
    gold_reader = replace(create_sequence_reader(options), column_count=0, purpose="evaluate")
    engine_options = EngineOptions(max_bad_records=options.max_bad_records)
    with open_transient_job("evaluate", engine_options) as job:
        if options.references is None:
            reader = replace(gold_reader, label_column=None)
            files = gold_files = _open_files(job, options.result, gold_reader, options.read_options)
            gold_reader = _choose_gold_column(files, gold_reader)
        else:
            reader = replace(gold_reader, label_column=None, token_column=None, header=None)
            files = _open_files(job, options.result, reader, DEFAULT_READ_OPTIONS)
            gold_files = _open_files(job, options.references, gold_reader, options.read_options)
        predicted = _read_labels(files, reader)
        gold = _read_labels(gold_files, gold_reader)
        rejected_count = len(job.rejects.records)
    if predicted.has_spans:
        raise InputError(
            f"{predicted.source}: has text with spans; expected a result of `tag`, or tokens with "
            "predicted labels. Pass spans as the references, after RESULT."
        )
    metrics = compute_tag_metrics(predicted, gold)
    if rejected_count:
        metrics["rejected"] = rejected_count
    return metrics | {"text": _format_metrics(metrics)}


def _format_metrics(metrics: dict[str, Any]) -> str:
    lines = [f"accuracy {100 * metrics['accuracy']:.2f} on {metrics['tokens']:,} tokens"]
    rows = [*metrics["labels"].items(), ("all", metrics)] if "labels" in metrics else []
    for label, scores in rows:
        names = "precision", "recall", "f1"
        ratios = "  ".join(f"{name} {100 * scores[name]:6.2f}" for name in names)
        lines.append(f"{label:>16}  {ratios}  found {scores['found']} of {scores['entities']}")
    if "rejected" in metrics:
        lines.append(f"{metrics['rejected']:,} malformed records were not scored")
    return "\n".join(lines)


def _open_files(
    job: Job, source: Any, reader: SequenceReader, read_options: ReadOptions
) -> list[InputFile]:
    """List the files of `source`, which may be a result of `tag`."""
    directory = results.find_result_directory(source)
    if not directory:
        return open_sequence_inputs(job, source, reader, read_options)
    manifest = results.read_manifest(directory)
    if not results.has_table(manifest, "tags"):
        raise InputError(f"{directory}: is a result of `{manifest['job']}`, not of `tag`.")
    files = open_sequence_inputs(job, paths.join(directory, "tags.parquet"), reader, read_options)
    return [replace(file, label=directory) for file in files]


def _choose_gold_column(files: list[InputFile], reader: SequenceReader) -> SequenceReader:
    """Return the reader of the gold labels in `files` that hold the predicted labels too."""
    if reader.label_column:
        return reader
    for file in files:
        if reader.detect_format(file) == "conll":
            layout = reader.detect_layout(file)
            token_column = layout.get_token_column(file, reader.token_column)
            if not layout.is_conllu and layout.width - token_column >= 3:
                continue
        raise InputError(
            f"{file}: has no second column of labels to compare with. Pass the correct labels as "
            "a second argument, or a file whose lines have a token, its correct label and its "
            "predicted label."
        )
    return replace(reader, label_column="-2")


def _read_labels(files: list[InputFile], reader: SequenceReader) -> LabelledSentences:
    span_flags = {reader.has_spans(file) for file in files if file.size}
    if len(span_flags) > 1:
        raise InputError(f"{files[0]}: some files have spans and others tokens. Score them apart.")
    batches = [SequenceBatch.from_fields(np.zeros(1, np.int64), token=pa.array([], TEXT))]
    for file in files:
        batches += reader.read(InputSplit.from_file(file))
    # The result has the fields of the first batch.
    sentences = concatenate_batches(batches)
    if sentences.fields["label"].null_count == sentences.offsets[-1]:
        raise InputError(f"{files[0]}: has no labels.")
    return LabelledSentences(sentences, str(files[0]), any(span_flags))
