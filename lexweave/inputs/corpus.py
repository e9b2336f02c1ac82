"""Open CORPUS: turn a job's options into files, a reader, a tokenizer and a token stream."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from lexweave.corpus import python_data
from lexweave.corpus.reader import CorpusReader
from lexweave.io import paths
from lexweave.io.paths import InputFile
from lexweave.io.results import TOKENIZATION_VERSION
from lexweave.job.context import Job
from lexweave.job.languages import validate_language
from lexweave.options.corpus import CorpusOptions, TextOptions
from lexweave.tokenization.tokenizer import Tokenizer

if TYPE_CHECKING:
    from lexweave.corpus.encoder import EncodedCorpus, VocabularyPrior


def open_text_inputs(
    job: Job, source: Any, text_column: str, other_columns: Sequence[str | None]
) -> list[InputFile]:
    """Return the files of CORPUS or DOCS. Data in memory is staged, with only these columns."""
    columns = [text_column, *filter(None, other_columns)]
    return job.open_inputs(
        python_data.convert_mixed_frame(source, columns),
        columns,
        lambda texts: python_data.convert_texts_to_table(texts, text_column, other_columns),
    )


def open_corpus_inputs(job: Job, options: CorpusOptions) -> list[InputFile]:
    """Return the files of CORPUS, and record them as inputs of `job`."""
    return open_text_inputs(job, options.corpus, options.text_column, [options.language_column])


def create_corpus_reader(
    options: TextOptions, tokenization_version: int = TOKENIZATION_VERSION
) -> CorpusReader:
    """Return the reader that `options` describe."""
    return CorpusReader(
        encoding=options.encoding,
        text_column=options.text_column,
        tokenized=getattr(options, "tokenized", False),
        header=options.header,
        language_column=options.language_column,
        language=validate_language(options.language),
        tokenization_version=tokenization_version,
    )


def create_reader_and_tokenizer(
    options: CorpusOptions, version: int = TOKENIZATION_VERSION
) -> tuple[CorpusReader, Tokenizer]:
    """Return the reader and the tokenizer of CORPUS, for the tokenization rules `version`."""
    reader = create_corpus_reader(options, version)
    rule_set = "whitespace" if options.tokenized else "unicode"
    return reader, Tokenizer(rule_set, reader.language, version)


def encode_corpus(
    job: Job, options: CorpusOptions, files: list[InputFile], prior: "VocabularyPrior"
) -> "EncodedCorpus":
    """Tokenize `files` on the job's running engine, and add their sizes to `job.counts`."""
    # Jobs over documents import this module too, and need none of the encoder's kernels.
    from lexweave.corpus.encoder import VocabularyConfig, encode_files

    reader, tokenizer = create_reader_and_tokenizer(options, job.tokenization_version)
    config = VocabularyConfig(options.min_count, options.max_vocab, "auto" in options.phrases)
    directory = paths.join(job.scratch_directory, "segments")
    corpus = encode_files(job.engine, files, reader, tokenizer, config, prior, directory)
    if phrases := corpus.text_pipeline.phrases:
        job.counts["phrases"] = len(phrases.names)
    word_count = len(corpus.vocabulary.words)
    job.counts |= {
        "tokens": corpus.token_count,
        "types": corpus.type_count,
        "words": word_count,
        "tokens_kept": corpus.stream.token_count,
    }
    job.progress.log(
        f"{corpus.token_count:,} tokens; kept {word_count:,} of {corpus.type_count:,} words"
    )
    return corpus
