"""Tokenize a corpus once, into a vocabulary and a stream of word ids."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lexweave.corpus import collocations
from lexweave.corpus.conversion import convert_unsplittable_files
from lexweave.corpus.python_data import CORPUS_SHAPE_HINT
from lexweave.corpus.reader import CorpusReader
from lexweave.corpus.segments import SEGMENTS, save_segments
from lexweave.corpus.stream_writer import write_token_stream
from lexweave.corpus.token_stream import TokenStream
from lexweave.corpus.vocabulary import Vocabulary, count_words
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.errors import InputError
from lexweave.io import paths, text
from lexweave.io.paths import InputFile
from lexweave.io.splits import InputSplit, compute_splits
from lexweave.tokenization.phrases import PhraseTable, TextPipeline
from lexweave.tokenization.tokenizer import Tokenizer


@dataclass(frozen=True)
class VocabularyConfig:
    #: Rarer words and phrases are dropped.
    min_count: int
    #: If not None, only this many of the most frequent words are kept.
    max_vocab: int | None = None
    #: Whether bigrams with a high NPMI become tokens.
    finds_collocations: bool = False


class VocabularyPrior(NamedTuple):
    """What is known about the vocabulary before the corpus is read."""

    #: Phrases that become tokens if they are frequent enough.
    candidate_phrases: tuple[PhraseTable, ...] = ()
    #: An earlier model's phrases and words, which are all kept.
    retained_phrases: PhraseTable | None = None
    retained_vocabulary: Vocabulary | None = None


class EncodedCorpus(NamedTuple):
    vocabulary: Vocabulary
    stream: TokenStream
    text_pipeline: TextPipeline
    #: int64 (word_count,): the counts in this corpus alone, without the retained vocabulary's.
    counts: np.ndarray
    #: float64 (word_count,): the fraction of occurrences that start with a capital, or NaN.
    capitalized_fractions: np.ndarray
    #: The tokens and the distinct words of the corpus, including those that were dropped.
    token_count: int
    type_count: int

    @property
    def word_counts(self) -> np.ndarray:
        """int64 (word_count,), descending: the counts including the retained vocabulary's."""
        return self.vocabulary.counts


def encode_files(
    engine: Engine,
    files: list[InputFile],
    reader: CorpusReader,
    tokenizer: Tokenizer,
    config: VocabularyConfig,
    prior: VocabularyPrior,
    directory: str,
) -> EncodedCorpus:
    """Tokenize `files`, merge phrases, count the words and write their ids.

    `directory` is created for intermediate files, and deleted. All shards must have access to it.
    """
    source = files[0] if len(files) == 1 else paths.get_parent(files[0].path)
    # The segments are not in the checkpoint directory, so no checkpoint may refer to them.
    with engine.suspend_checkpoints():
        token_count = _tokenize_files(engine, files, reader, tokenizer, directory)
        if not token_count:
            raise InputError(f"{source}: the corpus holds no words.")
        phrases = _select_phrases(engine, tokenizer, config, prior, token_count)
        if phrases:
            token_count = collocations.merge_phrases(engine, phrases, directory)
        vocabulary, type_count, max_count = count_words(
            engine, config.min_count, config.max_vocab, prior.retained_vocabulary
        )
        if not len(vocabulary.words):
            raise InputError(
                f"{source}: no word occurs {config.min_count} times; the most frequent occurs "
                f"{max_count} times. Lower --min-count, or add text."
            )
        written = write_token_stream(engine, vocabulary.words)
    paths.remove(directory)
    if written.line_count == written.stream.token_count:
        raise InputError(
            f"{source}: no line holds two words of the vocabulary, so there is nothing to learn "
            f"from. Put a sentence or paragraph on each line. {CORPUS_SHAPE_HINT}"
        )
    return EncodedCorpus(
        vocabulary,
        written.stream,
        TextPipeline(tokenizer, phrases),
        written.counts,
        written.capitalized_fractions,
        token_count,
        type_count,
    )


def _tokenize_files(
    engine: Engine,
    files: list[InputFile],
    reader: CorpusReader,
    tokenizer: Tokenizer,
    directory: str,
) -> int:
    """Store the segments of `files` on the shards, and return the token count."""
    files = convert_unsplittable_files(engine, files, reader, directory)
    splits = engine.share(compute_splits(files, engine.shard_count, reader.can_split))
    if reader.language_column:
        # The reader applies the rules of each text's language.
        tokenizer = replace(tokenizer, language="xx")
    return sum(engine.run(step(_tokenize_splits, splits, reader, tokenizer, directory)))


@writes(SEGMENTS)
def _tokenize_splits(
    shard: Shard,
    splits: list[list[InputSplit]],
    reader: CorpusReader,
    tokenizer: Tokenizer,
    directory: str,
) -> int:
    def read_blocks() -> Iterator[bytes]:
        for split in splits[shard.index]:
            for block in reader.read_blocks(split):
                shard.record_progress(rows_read=text.count_byte(block, b"\n") or 1)
                yield block

    byte_count = sum(split.uncompressed_size for split in splits[shard.index])
    paths.make_directory(directory)
    return save_segments(shard, tokenizer.tokenize_blocks(read_blocks(), byte_count), directory)


def _select_phrases(
    engine: Engine,
    tokenizer: Tokenizer,
    config: VocabularyConfig,
    prior: VocabularyPrior,
    token_count: int,
) -> PhraseTable | None:
    """Return the retained phrases and the frequent candidates, or None if there are none."""
    candidates = list(prior.candidate_phrases)
    if config.finds_collocations:
        vocabulary = count_words(engine, config.min_count, None).vocabulary
        if len(vocabulary.words):
            bigrams = collocations.find_collocations(
                engine, vocabulary, token_count, config.min_count
            )
            candidates.append(
                bigrams.drop_function_word_phrases(tokenizer.language, tokenizer.version)
            )
    tables = [prior.retained_phrases] if prior.retained_phrases else []
    if any(len(table.names) for table in candidates):
        all_candidates = PhraseTable.concatenate(candidates)
        tables.append(
            collocations.select_frequent_phrases(engine, all_candidates, config.min_count)
        )
    if not any(len(table.names) for table in tables):
        return None
    phrases = PhraseTable.concatenate(tables)
    # The matcher holds one of each set of duplicates, and -1 at the nodes that end no phrase.
    return phrases.take(np.unique(phrases.matcher.phrases)[1:])
