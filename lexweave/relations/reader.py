"""Read relation candidates from annotated rows, CoNLL-U or raw text."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.corpus.document_reader import DocumentReader
from lexweave.engine.shard import Shard
from lexweave.errors import InputError
from lexweave.io import text
from lexweave.io.paths import InputFile
from lexweave.io.splits import InputSplit
from lexweave.io.table_reader import ColumnSchema
from lexweave.kernels.arrays import (
    compute_offsets,
    create_string_array,
    expand_row_indices,
    join_runs,
    to_numpy,
)
from lexweave.relations.annotated_rows import read_annotated_rows
from lexweave.relations.candidates import (
    CandidateBatch,
    EntityMentions,
    align_tagged_entities,
    match_known_names,
    pair_mentions,
)
from lexweave.relations.facts import ARGUMENT_COLUMNS, FACT_SCHEMA
from lexweave.relations.knowledge_base import KnowledgeBase
from lexweave.relations.parses import CONLLU_COLUMNS, DependencyParse, parse_with_spacy
from lexweave.tagging.batches import SequenceBatch
from lexweave.tagging.formats.column_layout import detect_layout
from lexweave.tagging.formats.sequences import SequenceReader
from lexweave.tagging.labels import find_prefixed_types, index_labels, read_spans
from lexweave.tagging.model import TaggingModel
from lexweave.tokenization.sentences.splitter import split_sentences
from lexweave.tokenization.token_batch import TokenBatch
from lexweave.tokenization.treebank import tokenize_treebank

_SENTENCES_PER_BATCH = 4096
#: A blank line, or a line that ends with a terminator. No wrapped sentence continues past it.
_PASSAGE_BOUNDARY = rb"[.!?\n][ \t\r]*\n"
#: An entity label in the MISC column of CoNLL-U.
_ENTITY_LABEL_PATTERN = r"(?i)(?:^|\|)(?:NER?|name)=(?P<label>[^|]+)"


def create_row_schema(text_column: str) -> ColumnSchema:
    """Return the columns of a table whose rows name a head and a tail."""
    names: dict[str, Sequence[str]] = {"text": (text_column, "sentence", "tokens")}
    names |= {argument: FACT_SCHEMA.names[argument] for argument in ARGUMENT_COLUMNS}
    for argument in ARGUMENT_COLUMNS:
        for column in (f"{argument}_start", f"{argument}_end", f"{argument}_type"):
            names[column] = (column,)
    return ColumnSchema(names, 3, FACT_SCHEMA.delimiters)


def detect_sentence_format(file: InputFile, reader: DocumentReader) -> str:
    """Return "annotated", "conllu", or the format that `reader` detects."""
    file_format = "conllu" if file.format == "conllu" else reader.detect_format(file)
    may_be_conllu = file_format == "text" and file.format != "text"
    if may_be_conllu and detect_layout(file, reader.encoding).is_conllu:
        file_format = "conllu"
    if file_format in ("text", "wiki", "conllu"):
        file.read_options.refuse_table_options(file, file_format)
        if reader.language_column:
            raise InputError(
                f"{file}: is {file_format}, so it has no column {reader.language_column!r}."
            )
        return file_format
    schema = create_row_schema(reader.text_column)
    columns = schema.find_named_columns(file, reader.encoding, reader.header)
    return "annotated" if columns.intersection(ARGUMENT_COLUMNS) else file_format


class CandidateReader(NamedTuple):
    """Takes mentions from a row's columns, the tagger, CoNLL-U or known names, in that order."""

    document_reader: DocumentReader
    knowledge: KnowledgeBase
    tagger: TaggingModel | None
    #: The name of a spaCy pipeline.
    parser: str | None
    #: The input of each shard.
    splits: list[list[InputSplit]]
    #: The result of `detect_sentence_format`, by path.
    formats: dict[str, str]

    def read_candidates(self, shard: Shard) -> Iterator[CandidateBatch]:
        """Yield the candidates in the splits of `shard`."""
        for split in self.splits[shard.index]:
            match self.formats[split.file.path]:
                case "annotated":
                    yield from self._read_annotated_split(shard, split)
                case "conllu":
                    yield from self._read_conllu_split(shard, split)
                case _:
                    yield from self._read_text_split(shard, split)

    def _read_annotated_split(self, shard: Shard, split: InputSplit) -> Iterator[CandidateBatch]:
        reader = self.document_reader
        schema = create_row_schema(reader.text_column)
        for batch in schema.read_batches(split, reader.encoding, reader.header):
            candidates = read_annotated_rows(batch, self.knowledge)
            shard.record_progress(rows_read=len(candidates.texts))
            yield candidates._replace(parse=self._parse_sentences(candidates.texts))

    def _read_conllu_split(self, shard: Shard, split: InputSplit) -> Iterator[CandidateBatch]:
        reader = SequenceReader(self.document_reader.encoding, parse_columns=CONLLU_COLUMNS)
        for sentences in reader.read(split):
            shard.record_progress(rows_read=sentences.sentence_count)
            words, offsets = sentences.fields["token"], sentences.offsets
            texts = join_runs(offsets, words, " ")
            tokens = self.knowledge.tokenize(texts)
            # A space follows each word, except the last one of each earlier sentence.
            spaced_offsets = compute_offsets(to_numpy(pc.binary_length(words)) + 1)
            word_starts = spaced_offsets[:-1] - expand_row_indices(offsets)
            matches = pc.extract_regex(sentences.fields["misc"], _ENTITY_LABEL_PATTERN)
            if self.tagger or matches.null_count < len(matches):
                labels = pc.struct_field(matches, "label")
                sequences = SequenceBatch.from_fields(offsets, token=words, label=labels)
                mentions = self._find_tagged_mentions(tokens, sequences, word_starts)
            else:
                mentions = match_known_names(tokens, self.knowledge)
            version = self.knowledge.tokenization_version
            parse = DependencyParse.from_conllu(sentences, word_starts, version)
            yield from pair_mentions(texts, tokens, parse, mentions)

    def _read_text_split(self, shard: Shard, split: InputSplit) -> Iterator[CandidateBatch]:
        for sentences in self._read_sentences(split):
            for start in range(0, len(sentences), _SENTENCES_PER_BATCH):
                texts = sentences[start : start + _SENTENCES_PER_BATCH]
                shard.record_progress(rows_read=len(texts))
                tokens = self.knowledge.tokenize(texts)
                mentions = self._find_mentions(texts, tokens)
                yield from pair_mentions(texts, tokens, self._parse_sentences(texts), mentions)

    def _read_sentences(self, split: InputSplit) -> Iterator[pa.Array]:
        reader = self.document_reader
        version = reader.tokenization_version
        if self.formats[split.file.path] == "text":
            for passages in _read_passages(split, reader):
                yield split_sentences(passages, reader.language, None, version).texts
            return
        for documents in reader.read_documents(split):
            for batch, _ in reader.group_by_language(documents):
                yield split_sentences(batch.texts, batch.language, batch.sentences, version).texts

    def _parse_sentences(self, texts: pa.Array) -> DependencyParse:
        if not self.parser:
            return DependencyParse.create_empty()
        return parse_with_spacy(texts, self.parser, self.knowledge.tokenization_version)

    def _find_mentions(self, texts: pa.Array, tokens: TokenBatch) -> EntityMentions:
        if not self.tagger:
            return match_known_names(tokens, self.knowledge)
        config = self.tagger.config
        words = tokenize_treebank(texts, config.segments_words, config.tokenization_version)
        sequences = SequenceBatch.from_fields(words.offsets, token=words.decode_tokens())
        return self._find_tagged_mentions(tokens, sequences, words.spans.starts)

    def _find_tagged_mentions(
        self, tokens: TokenBatch, sequences: SequenceBatch, word_starts: np.ndarray
    ) -> EntityMentions:
        """Take the entities from the tagger, or else from the labels of `sequences`.

        `word_starts` is int64: the byte offset of each token of `sequences` in the source text.
        """
        if self.tagger:
            # These sentences may come from any documents, so none is the context of another.
            # A format-1 tagger took them for one document.
            has_own_document = self.tagger.config.tokenization_version > 1
            document_ids = pa.array(np.arange(sequences.sentence_count) * has_own_document)
            label_ids = self.tagger.predict(sequences._replace(documents=document_ids)).path
            scheme = self.tagger.config.scheme
            labels, entity_types = scheme.labels, scheme.entity_types
        else:
            label_ids, labels = index_labels(sequences.fields["label"])
            entity_types = find_prefixed_types([*labels, "B-entity"]) or []
        spans = read_spans(label_ids, labels, entity_types, sequences.offsets)
        word_stops = word_starts + to_numpy(pc.binary_length(sequences.fields["token"]))
        return align_tagged_entities(
            tokens, word_starts, word_stops, spans, entity_types, self.knowledge
        )


def _read_passages(split: InputSplit, reader: DocumentReader) -> Iterator[pa.Array]:
    """Yield a text file in parts that end with a sentence, since it may not fit in memory."""
    if reader.tokenization_version == 1:
        yield from map(text.split_lines, text.read_blocks(split, reader.encoding))
        return
    head = text.read_head(split.file, reader.encoding).encode()
    is_punctuated = len(re.findall(_PASSAGE_BOUNDARY, head)) > 1
    boundary = _PASSAGE_BOUNDARY if is_punctuated else text.LINES
    for block in text.read_blocks(split, reader.encoding, boundary):
        yield create_string_array(np.array([0, len(block.data)]), block.data)
