"""Open SEQUENCES, and read them on the engine."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.errors import InputError
from lexweave.io.formats import get_declared_format
from lexweave.io.paths import InputFile
from lexweave.io.read_options import DEFAULT_READ_OPTIONS, ReadOptions
from lexweave.io.splits import InputSplit, compute_splits
from lexweave.job.context import Job
from lexweave.tagging.batches import SequenceSet, SpilledSequences, spill_batches
from lexweave.tagging.formats.label_names import split_label_names
from lexweave.tagging.formats.python_data import convert_sentences_to_table, convert_span_frame
from lexweave.tagging.formats.raw_text import TextTokenizer
from lexweave.tagging.formats.record_columns import DOCUMENT_KEYS, LABEL_KEYS, TOKEN_KEYS
from lexweave.tagging.formats.sequences import SequenceReader
from lexweave.tagging.formats.span_records import ANNOTATION_KEYS, SPAN_KEYS


def create_sequence_reader(options: Any, language: str = "en") -> SequenceReader:
    """Return the reader for the options of `features`, `train`, `tag` or `evaluate tags`."""
    return SequenceReader(
        encoding=options.encoding,
        label_column=options.label_column,
        unknown_label=getattr(options, "unknown_label", ""),
        column_count=0 if getattr(options, "columns", None) is False else None,
        token_column=options.token_column,
        text_column=options.text_column,
        id_column=options.id_column if "id_column" in options.given else None,
        label_names=split_label_names(options.label_names),
        header=options.header,
        tokenizer=TextTokenizer(language),
    )


def open_sequence_inputs(
    job: Job,
    source: Any,
    reader: SequenceReader,
    read_options: ReadOptions = DEFAULT_READ_OPTIONS,
    other_columns: Sequence[str | None] = (),
) -> list[InputFile]:
    """List the files of `source` with `read_options`, or stage its data.

    Of data in memory, only the columns that `reader` may use and `other_columns` are staged.
    """
    span_keys = () if reader.purpose == "tag" else SPAN_KEYS
    named_columns = reader.token_column, reader.label_column, reader.id_column, *other_columns
    columns = [*TOKEN_KEYS, *LABEL_KEYS, *DOCUMENT_KEYS, *span_keys, *ANNOTATION_KEYS]
    columns += [reader.text_column, *filter(None, named_columns)]
    source = convert_span_frame(source, reader.label_column)
    files = job.open_inputs(source, columns, convert_sentences_to_table)
    return [file if file.label else _apply_read_options(file, read_options) for file in files]


def _apply_read_options(file: InputFile, read_options: ReadOptions) -> InputFile:
    """The formats of text files do not override an extension that declares JSON or Parquet."""
    declared_format = get_declared_format(replace(file, read_options=DEFAULT_READ_OPTIONS))
    is_text_format = read_options.input_format in ("text", "conll", "crfsuite")
    if is_text_format and declared_format in ("jsonl", "parquet"):
        read_options = replace(read_options, input_format="auto")
    return replace(file, read_options=read_options)


def load_sequences(
    job: Job, files: list[InputFile], reader: SequenceReader, counts_pairs: bool = False
) -> SequenceSet:
    """Read and check all sentences. With `counts_pairs`, collect the statistics for training."""
    engine = job.engine
    with job.time_stage("read"):
        splits = engine.share(compute_splits(files, engine.shard_count, reader.can_split))
        read = step(_read_splits, splits, reader, counts_pairs, engine.spill_directory)
        sentences = SequenceSet.from_spills(engine.run(read))
    if not sentences.sentence_count:
        expects_spans = reader.purpose == "train" and reader.has_spans(files[0])
        raise InputError(
            f"{files[0]}: holds no {'annotated text' if expects_spans else 'sentences'}."
        )
    labels = {label for pair in sentences.label_pair_counts for label in pair if label}
    if labels == {"O"} and reader.has_spans(files[0]):
        keys = [reader.label_column] if reader.label_column else SPAN_KEYS
        raise InputError(
            f"{files[0]}: has text, but no spans under {', '.join(map(repr, keys))}. Name their "
            "key with --label-column, or a list of tokens with --token-column."
        )
    return sentences


def _read_splits(
    shard: Shard,
    splits_by_shard: list[list[InputSplit]],
    reader: SequenceReader,
    counts_pairs: bool,
    spill_directory: str,
) -> SpilledSequences:
    batches = (
        (str(split.file), sentences)
        for split in splits_by_shard[shard.index]
        for sentences in reader.read(split)
    )
    return spill_batches(shard, batches, counts_pairs, spill_directory)
