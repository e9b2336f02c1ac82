"""Open the input of `tag`, which is raw text or tokens, as sentences."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import replace
from typing import NamedTuple, cast

import pyarrow as pa

from lexweave.corpus.document_set import DocumentSet
from lexweave.corpus.ids import IdType, normalize_ids, unify_id_types
from lexweave.corpus.python_data import is_pandas
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.errors import InputError
from lexweave.inputs.documents import load_documents, open_document_inputs
from lexweave.inputs.sequences import load_sequences, open_sequence_inputs
from lexweave.io.columns import find_column
from lexweave.io.paths import InputFile
from lexweave.job import staging
from lexweave.job.context import Job
from lexweave.job.path_arguments import get_path_patterns
from lexweave.kernels.arrays import TEXT
from lexweave.options.corpus import DocumentOptions
from lexweave.options.tagging import TagOptions
from lexweave.tagging.batches import SequenceSet, SpilledSequences, spill_batches
from lexweave.tagging.config import TaggerConfig
from lexweave.tagging.formats.raw_text import TextTokenizer, read_raw_sentences
from lexweave.tagging.formats.record_columns import find_id_column
from lexweave.tagging.formats.sequences import SequenceReader
from lexweave.tagging.formats.text_detection import is_raw_text


class TagInputs(NamedTuple):
    sentences: SequenceSet
    #: The type of the output column `document`. `sentences` holds its values as text.
    id_type: pa.DataType


def open_tag_inputs(job: Job, options: TagOptions, reader: SequenceReader) -> list[InputFile]:
    """List the files of `options.sequences`, or stage its data."""
    if _is_text_data(options):
        return open_document_inputs(job, cast(DocumentOptions, options))
    other_columns = options.id_column, options.language_column
    return open_sequence_inputs(job, options.sequences, reader, options.read_options, other_columns)


def _is_text_data(options: TagOptions) -> bool:
    """Return whether the input is data in memory that holds documents, and no tokens."""
    source = options.sequences
    if options.token_column or get_path_patterns(source, True):
        return False
    if names := staging.get_column_names(source):
        return _has_text_without_tokens(names, options.text_column)
    if not (isinstance(source, list | tuple) or is_pandas(source)):
        return False
    first_item = next((item for item in source if isinstance(item, Sized)), None)
    if isinstance(first_item, Mapping):
        return _has_text_without_tokens(list(map(str, first_item)), options.text_column)
    return isinstance(first_item, str)


def _has_text_without_tokens(names: Sequence[str], text_column: str) -> bool:
    has_text = find_column(names, text_column) is not None
    return has_text and not find_column(names, "tokens")


def load_tag_inputs(
    job: Job,
    options: TagOptions,
    files: list[InputFile],
    reader: SequenceReader,
    config: TaggerConfig,
) -> TagInputs:
    """Start the engine, and read `files` with the tokens and columns of the model `config`."""
    expects_crfsuite = not config.extractor.templates
    reader = replace(
        reader,
        column_count=config.column_count,
        expects_crfsuite=expects_crfsuite,
        # A format-1 model took an index for the token, and the token for its first column.
        skips_index=config.tokenization_version > 1 or not config.column_count,
        tokenizer=TextTokenizer(job.language, config.segments_words, config.tokenization_version),
    )
    engine = job.start_engine(reader.choose_shard_count(files))
    # An empty part of a table is neither text nor tokens.
    nonempty_files = [file for file in files if file.size] or files
    if _detect_raw_text(nonempty_files, options, reader, config):
        documents = load_documents(job, options, files)
        id_type = documents.id_type
        split = step(
            _split_documents, engine.share(documents), config.segments_words, engine.spill_directory
        )
        with job.time_stage("split"):
            sentences = SequenceSet.from_spills(engine.run(split))
    else:
        sentences = load_sequences(job, files, reader)
        id_type = _find_id_type(nonempty_files, reader)
    if sentences.sentence_count and ("features" in sentences.field_names) != expects_crfsuite:
        raise InputError(
            f"{files[0]}: CRFsuite's format suits only a model that was trained on it."
        )
    return TagInputs(sentences._replace(has_ids=id_type is not None), id_type or TEXT)


def _detect_raw_text(
    files: list[InputFile], options: TagOptions, reader: SequenceReader, config: TaggerConfig
) -> bool:
    """Return whether all `files` are raw text. Raise an error if only some are."""
    is_text_requested = "text_column" in options.given or options.input_format == "text"
    raw_files = [file for file in files if is_raw_text(file, reader, config, is_text_requested)]
    if raw_files and not config.accepts_raw_text:
        raise InputError(
            f"{raw_files[0]}: is raw text, and the model needs the columns that it was trained on. "
            "Train one on tokens with --no-columns."
        )
    if raw_files and len(raw_files) < len(files):
        other_file = next(file for file in files if file not in raw_files)
        raise InputError(f"{raw_files[0]}: is raw text, unlike {other_file}. Pass --input-format.")
    return bool(raw_files)


def _find_id_type(files: list[InputFile], reader: SequenceReader) -> pa.DataType | None:
    """Return the type of the document ids of records, or None if a file has no such column."""
    sources_by_type = {}
    for file in files:
        column = find_id_column(file, reader)
        if column is None:
            return None
        name = column.name
        id_type = normalize_ids(pa.array([], column.data_type), file, name).type
        sources_by_type[IdType(id_type)] = str(file)
    return unify_id_types(sources_by_type, name)


def _split_documents(
    shard: Shard, documents: DocumentSet, segments_words: bool, spill_directory: str
) -> SpilledSequences:
    batches = (
        ("the text", read_raw_sentences(batch, segments_words))
        for batch in documents.iterate_batches(shard)
    )
    return spill_batches(shard, batches, False, spill_directory)
