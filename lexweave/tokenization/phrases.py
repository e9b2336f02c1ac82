"""Phrases, which become single tokens: from a network, from a list, or found in the corpus."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.io import results
from lexweave.job.languages import get_base_language
from lexweave.kernels.arrays import (
    TEXT,
    combine_chunks,
    compute_offsets,
    create_list_array,
    expand_ranges,
    join_runs,
    make_read_only,
    to_numpy,
)
from lexweave.kernels.hashing import hash_keys
from lexweave.kernels.jit import kernel
from lexweave.tokenization.byte_ranges import intern_strings, take_strings
from lexweave.tokenization.phrase_matcher import PhraseMatcher, PhraseMatches
from lexweave.tokenization.stop_words import is_function_word
from lexweave.tokenization.token_batch import TokenBatch
from lexweave.tokenization.tokenizer import LINE_BREAK, Tokenizer, TokenSegment

_TABLE_NAME = "phrases"


class PhraseTable(NamedTuple):
    #: Phrase i is the token `names[i]`, made of the words `parts[offsets[i]:offsets[i + 1]]`.
    names: pa.Array
    offsets: np.ndarray
    parts: pa.Array
    matcher: PhraseMatcher

    @classmethod
    def from_words(cls, names: pa.Array, offsets: np.ndarray, parts: pa.Array) -> "PhraseTable":
        return cls(names, offsets, parts, PhraseMatcher.from_phrases(offsets, hash_keys(parts)))

    @classmethod
    def from_texts(
        cls, texts: pa.Array, tokenizer: Tokenizer, keeps_names: bool = False
    ) -> "PhraseTable":
        """Index those of `texts` that have several words.

        A phrase's name is its words joined by `_`, or with `keeps_names` its text.
        """
        tokens = tokenizer.tokenize(pc.replace_substring(texts, "_", " "))
        parts = tokens.decode_tokens()
        names = texts.cast(TEXT) if keeps_names else join_runs(tokens.offsets, parts, "_")
        multiword_rows = np.flatnonzero(np.diff(tokens.offsets) > 1)
        return cls._from_rows(names, tokens.offsets, parts, multiword_rows)

    @classmethod
    def from_table(cls, table: pa.Table) -> "PhraseTable":
        """Read the result of `to_table`."""
        names = combine_chunks(table["phrase"]).cast(TEXT)
        word_lists = combine_chunks(table["words"])
        offsets = compute_offsets(to_numpy(pc.list_value_length(word_lists)))
        return cls.from_words(names, offsets, word_lists.flatten().cast(TEXT))

    @classmethod
    def concatenate(cls, tables: list["PhraseTable"]) -> "PhraseTable":
        """Concatenate `tables`. Of two phrases with the same words, the earlier one matches."""
        lengths = np.concatenate([np.diff(table.offsets) for table in tables])
        names = pa.concat_arrays([table.names for table in tables])
        parts = pa.concat_arrays([table.parts for table in tables])
        return cls.from_words(names, compute_offsets(lengths), parts)

    @classmethod
    def _from_rows(
        cls, names: pa.Array, offsets: np.ndarray, parts: pa.Array, rows: np.ndarray
    ) -> "PhraseTable":
        lengths = np.diff(offsets)[rows]
        selected_parts = parts.take(expand_ranges(offsets[rows], lengths))
        return cls.from_words(names.take(rows), compute_offsets(lengths), selected_parts)

    def take(self, rows: np.ndarray) -> "PhraseTable":
        """Return the phrases with the indices `rows`."""
        return self._from_rows(self.names, self.offsets, self.parts, rows)

    def drop_function_word_phrases(
        self, language: str, version: int = results.TOKENIZATION_VERSION
    ) -> "PhraseTable":
        """Drop those that start or end with a function word: "has been" is seldom a has-been."""
        is_function = is_function_word(self.parts, get_base_language(language), version)
        is_dropped = is_function[self.offsets[:-1]] | is_function[self.offsets[1:] - 1]
        return self.take(np.flatnonzero(~is_dropped))

    def to_table(self) -> pa.Table:
        word_lists = create_list_array(self.offsets, self.parts.cast(pa.string()))
        return pa.table({"phrase": self.names, "words": word_lists})

    def find(self, tokens: TokenBatch) -> PhraseMatches:
        """Return the leftmost-longest matches in each text of `tokens`."""
        return self.matcher.find_longest(tokens.offsets, tokens.token_keys)

    def merge(self, tokens: TokenBatch) -> TokenBatch:
        """Make each phrase one token. The forms keep their ids, and the phrases' names follow."""
        matches = self.find(tokens)
        if not len(matches.phrases):
            return tokens
        order = matches.phrases.argsort()
        names = take_strings(self.names, matches.phrases[order])
        forms, merged_form_ids = intern_strings(pa.concat_arrays([tokens.forms, names]))
        match_form_ids = np.empty(len(order), np.int32)
        match_form_ids[order] = merged_form_ids[len(tokens.forms) :]

        offsets = np.empty(len(tokens.offsets), np.int64)
        form_ids = np.empty(tokens.token_count, np.int32)
        source = map(make_read_only, (tokens.offsets, tokens.form_ids))
        _merge_matches(*source, matches.starts, matches.stops, match_form_ids, offsets, form_ids)
        return TokenBatch(offsets, form_ids[: offsets[-1]], forms)

    def merge_segment(self, segment: TokenSegment) -> TokenSegment:
        """Apply `merge`. In the result each word is a chunk, and a phrase's `capitals` is NaN."""
        tokens = self.merge(segment.to_token_batch())
        word_count = len(tokens.forms)
        # Chunk 0 is the line break, so word w becomes chunk w + 1.
        chunks = np.insert(tokens.form_ids + 1, tokens.offsets[1:-1], LINE_BREAK)
        offsets = np.append(0, np.arange(word_count + 1))
        word_ids = np.arange(word_count, dtype=np.int32)
        capitals = np.full(word_count, np.nan, np.float32)
        capitals[: len(segment.capitals)] = segment.capitals
        counts = np.bincount(tokens.form_ids, minlength=word_count)
        return TokenSegment(chunks, offsets, word_ids, capitals, tokens.forms, counts)


class TextPipeline(NamedTuple):
    """How a model reads text: its tokenizer, then its phrases."""

    tokenizer: Tokenizer = Tokenizer()
    phrases: PhraseTable | None = None

    @classmethod
    def from_model(cls, directory: str, manifest: dict[str, Any]) -> "TextPipeline":
        """Read the pipeline of the model in `directory`."""
        phrases = None
        if results.has_table(manifest, _TABLE_NAME):
            phrases = PhraseTable.from_table(results.read_table(directory, _TABLE_NAME))
        default_settings = {"version": results.get_tokenization_version(manifest)}
        return cls(Tokenizer.from_manifest(manifest.get("tokeniser", default_settings)), phrases)

    @classmethod
    def from_vectors(cls, source: Any) -> "TextPipeline":
        """Read the pipeline of a model, or return the default for vectors from another source."""
        if directory := results.find_result_directory(source):
            return cls.from_model(directory, results.read_manifest(directory))
        return cls()

    def with_language(self, language: str) -> "TextPipeline":
        return self._replace(tokenizer=dataclasses.replace(self.tokenizer, language=language))

    def tokenize(self, texts: pa.Array) -> TokenBatch:
        tokens = self.tokenizer.tokenize(texts)
        return self.phrases.merge(tokens) if self.phrases else tokens


@kernel
def _merge_matches(
    offsets: np.ndarray,
    form_ids: np.ndarray,
    match_starts: np.ndarray,
    match_stops: np.ndarray,
    match_form_ids: np.ndarray,
    merged_offsets: np.ndarray,
    merged_form_ids: np.ndarray,
) -> None:
    """Copy the `offsets` and `form_ids` of a `TokenBatch`, with each match as one token.

    The `match_*` arrays have shape (match_count,). The matches are sorted and do not overlap.
    """
    token = match = merged_count = merged_offsets[0] = 0
    for text in range(len(offsets) - 1):
        while token < offsets[text + 1]:
            if match < len(match_starts) and match_starts[match] == token:
                merged_form_ids[merged_count] = match_form_ids[match]
                token = match_stops[match]
                match += 1
            else:
                merged_form_ids[merged_count] = form_ids[token]
                token += 1
            merged_count += 1
        merged_offsets[text + 1] = merged_count
