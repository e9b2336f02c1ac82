"""Open SENTENCES, the input of `relations train` and `relations predict`."""

import functools

from lexweave.corpus.python_data import convert_texts_to_table
from lexweave.corpus.reader import CorpusReader
from lexweave.errors import InputError
from lexweave.inputs.documents import create_document_reader
from lexweave.inputs.taggers import load_tagging_model
from lexweave.io.splits import compute_shard_count, compute_splits
from lexweave.job.context import Job
from lexweave.options.relations import AlignOptions
from lexweave.relations.knowledge_base import KnowledgeBase
from lexweave.relations.parses import load_spacy_pipeline
from lexweave.relations.reader import CandidateReader, create_row_schema, detect_sentence_format
from lexweave.tagging.model import TaggingModel

_BYTES_PER_SHARD = 1 << 23


def start_candidate_reader(
    job: Job, options: AlignOptions, knowledge: KnowledgeBase, parser: str | None
) -> CandidateReader:
    """Open the input and the tagger, and start the engine. `parser` names a spaCy pipeline."""
    language = job.language
    files = job.open_inputs(
        options.sentences,
        create_row_schema(options.text_column).known_names,
        functools.partial(convert_texts_to_table, text_column=options.text_column),
    )
    tagger = _load_entity_tagger(job, options.tagger) if options.tagger else None
    # Sentences are split as the older of the extractor and the tagger expects.
    sentence_version = min(knowledge.tokenization_version, job.tokenization_version)
    job.tokenization_version = knowledge.tokenization_version
    document_reader = create_document_reader(
        options,
        language=language,
        columns=(options.language_column,) if options.language_column else (),
        id_column=None,
        tokenization_version=sentence_version,
    )
    formats = {file.path: detect_sentence_format(file, document_reader) for file in files}
    if parser:
        # A pipeline that cannot be loaded fails the job before any worker starts.
        load_spacy_pipeline(parser)
    byte_count = sum(file.uncompressed_size for file in files)
    engine = job.start_engine(compute_shard_count(byte_count, _BYTES_PER_SHARD))
    # Unlike a document reader, this also splits plain text files.
    splits = compute_splits(files, engine.shard_count, CorpusReader(options.encoding).can_split)
    return CandidateReader(document_reader, knowledge, tagger, parser, splits, formats)


def _load_entity_tagger(job: Job, model: str) -> TaggingModel:
    tagger = load_tagging_model(job, model)
    config = tagger.config
    if config.column_count or not config.scheme.entity_types or not config.extractor.templates:
        raise InputError(f"{model}: --tagger must find entities from the tokens alone.")
    return tagger
