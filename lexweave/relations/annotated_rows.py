"""Candidates from table rows that name a head and a tail, with optional spans and types."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.io import rejects
from lexweave.io.table_reader import ColumnBatch
from lexweave.kernels.arrays import expand_row_indices, freeze_arrays, is_list, to_numpy
from lexweave.kernels.hashing import hash_keys
from lexweave.kernels.jit import helper, kernel
from lexweave.kernels.lists import join_lists
from lexweave.relations.candidates import CandidateBatch, EntityMentions, find_token_ranges
from lexweave.relations.facts import ARGUMENT_COLUMNS, mark_blank_values
from lexweave.relations.keys import combine_keys
from lexweave.relations.knowledge_base import KnowledgeBase
from lexweave.relations.parses import DependencyParse, convert_to_byte_offsets
from lexweave.tokenization.names import tokenize_names
from lexweave.tokenization.normalization import APOSTROPHES, HYPHENS
from lexweave.tokenization.particles import split_name_particles
from lexweave.tokenization.phrase_matcher import compute_sequence_keys
from lexweave.tokenization.token_batch import TokenBatch

_NUMBER_PATTERN = r"^([-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan)$"
#: The distance between two overlapping mentions, which any disjoint pair improves on.
_OVERLAP_DISTANCE = 1e9


class _Argument(NamedTuple):
    """The heads, or the tails, of a batch of rows."""

    #: "head" or "tail".
    column: str
    names: pa.Array
    #: int64 (row_count,): the token range of each mention, or -1 where none is located yet.
    starts: np.ndarray
    stops: np.ndarray


def read_annotated_rows(batch: ColumnBatch, knowledge: KnowledgeBase) -> CandidateBatch:
    """Return one candidate for each valid row of `batch`, and reject the other rows."""
    text_column = batch.columns["text"]
    texts = join_lists(text_column, " ") if is_list(text_column.type) else batch.get_text("text")
    row_count = len(texts)
    # In all arrays of names and mentions, the heads precede the tails.
    names = pa.concat_arrays([batch.get_text(column) for column in ARGUMENT_COLUMNS])
    version = knowledge.tokenization_version
    name_tokens = tokenize_names(names, version)
    tokens = _tokenize_rows(texts, name_tokens, version)

    starts, stops = np.full((2, 2, row_count), -1)
    token_arrays = tokens.offsets, tokens.token_keys, name_tokens.offsets, name_tokens.token_keys
    _find_closest_mentions(*freeze_arrays(token_arrays), starts, stops)
    is_valid = np.ones(row_count, bool)
    for index, column in enumerate(ARGUMENT_COLUMNS):
        argument_names = names.slice(index * row_count, row_count)
        argument = _Argument(column, argument_names, starts[index], stops[index])
        _apply_character_spans(batch, texts, tokens, argument, version, is_valid)

    name_keys = compute_sequence_keys(name_tokens.offsets, name_tokens.token_keys)
    entity_names, entity_keys = knowledge.resolve_names(names, name_keys)
    types = pa.concat_arrays([batch.get_text(f"{column}_type") for column in ARGUMENT_COLUMNS])
    type_keys = hash_keys(types) * to_numpy(pc.not_equal(types, ""))
    mentions = EntityMentions(starts.ravel(), stops.ravel(), entity_keys, entity_names, type_keys)
    mention_indices = np.flatnonzero(is_valid)[:, None] + [0, row_count]
    return CandidateBatch(texts, tokens, DependencyParse.create_empty(), mentions, mention_indices)


def _tokenize_rows(texts: pa.Array, name_tokens: TokenBatch, version: int) -> TokenBatch:
    """Tokenize `texts`, splitting particles only from the head and tail of the same row."""
    tokens = tokenize_names(texts, version)

    def is_name_token(token_indices: np.ndarray, keys: np.ndarray) -> np.ndarray:
        rows = np.searchsorted(tokens.offsets, token_indices, "right") - 1
        name_rows = expand_row_indices(name_tokens.offsets) % len(texts)
        return np.isin(combine_keys(rows, keys), combine_keys(name_rows, name_tokens.token_keys))

    return split_name_particles(tokens, version, is_name_token)


def _apply_character_spans(
    batch: ColumnBatch,
    texts: pa.Array,
    tokens: TokenBatch,
    argument: _Argument,
    version: int,
    is_valid: np.ndarray,
) -> None:
    """Overwrite the token ranges of `argument` where a row has a span or needs a substring search.

    Rejects each row whose mention cannot be located, and clears it in bool (row_count,) `is_valid`.
    """
    column = argument.column

    def reject_rows(is_invalid: np.ndarray, describe_row: Callable[[int], str]) -> None:
        is_newly_invalid = is_invalid & is_valid
        is_valid[:] &= rejects.reject_marked_rows(is_newly_invalid, batch.locate_row, describe_row)

    reject_rows(mark_blank_values(argument.names), lambda _: f"the {column} is null or empty.")
    spans, is_numeric = _parse_character_spans(batch, column)
    reject_rows(~is_numeric, lambda _: f"expected numbers in {column}_start and {column}_end.")

    span_starts, span_stops = spans
    # This loop is short: a name is rarely only a part of a token.
    for row in np.flatnonzero(np.isnan(span_starts) & (argument.starts < 0)).tolist():
        match = _search_name(argument.names[row].as_py(), texts[row].as_py(), version)
        spans[:, row] = match.span() if match else np.nan
    text_lengths = to_numpy(pc.utf8_length(texts))
    is_in_range = (span_starts >= 0) & (span_starts < span_stops) & (span_stops <= text_lengths)
    is_out_of_range = ~np.isnan(span_starts) & ~is_in_range
    if len(rows := np.flatnonzero(is_in_range)):
        byte_spans = convert_to_byte_offsets(texts, rows, spans[:, rows].astype(np.int64))
        argument.starts[rows], argument.stops[rows] = find_token_ranges(tokens, *byte_spans)

    def describe_missing_mention(row: int) -> str:
        name, text = argument.names[row].as_py(), texts[row].as_py()
        if is_out_of_range[row]:
            span = f"the {column}'s span {span_starts[row]:.0f} to {span_stops[row]:.0f}"
            return f"{span} is out of range: the text has {len(text)} characters."
        return f"the {column} {name[:60]!r} is not in the text {text[:60]!r}."

    reject_rows(is_out_of_range | (argument.starts >= argument.stops), describe_missing_mention)


def _parse_character_spans(batch: ColumnBatch, column: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the float64 (2, row_count) spans, NaN where absent, and whether each row parsed."""
    fields = pa.concat_arrays([batch.get_text(f"{column}_start"), batch.get_text(f"{column}_end")])
    fields = pc.utf8_trim_whitespace(fields)
    fields = pc.if_else(pc.equal(fields, ""), None, fields)
    is_numeric = pc.match_substring_regex(fields, _NUMBER_PATTERN, ignore_case=True).fill_null(True)
    spans = np.array(to_numpy(pc.if_else(is_numeric, fields, None).cast(pa.float64())))
    return spans.reshape(2, -1), to_numpy(is_numeric).reshape(2, -1).all(axis=0)


def _search_name(name: str, text: str, tokenization_version: int) -> re.Match[str] | None:
    """Find `name` in `text`, ignoring case and the variants of apostrophes, hyphens and spaces."""
    name = name.replace("_", " ").strip()
    if not name:
        return None
    classes = (f"['{APOSTROPHES}]", f"[-{HYPHENS}]", r"\s") if tokenization_version > 1 else ()

    def convert_character(character: str) -> str:
        matching_classes = (pattern for pattern in classes if re.match(pattern, character))
        return next(matching_classes, re.escape(character))

    return re.search("".join(map(convert_character, name)), text.replace("_", " "), re.IGNORECASE)


@helper
def _matches_at(token_keys: np.ndarray, start: int, sentence_stop: int, name: np.ndarray) -> bool:
    """Return whether the non-empty token keys `name` occur at `start`."""
    if not len(name) or start + len(name) > sentence_stop:
        return False
    index = 0
    while index < len(name) and token_keys[start + index] == name[index]:
        index += 1
    return index == len(name)


@kernel
def _find_closest_mentions(
    sentence_offsets: np.ndarray,
    token_keys: np.ndarray,
    name_offsets: np.ndarray,
    name_keys: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
) -> None:
    """Locate the closest occurrences of each row's head and tail, preferring disjoint ones.

    Parameters
    ----------
    sentence_offsets : int64 (row_count + 1,), into int64 `token_keys`
    name_offsets : int64 (2 * row_count + 1,), into int64 `name_keys`; the heads, then the tails
    starts, stops : int64 (2, row_count), initially -1. Output: the token range of each argument
    """
    row_count = len(sentence_offsets) - 1
    latest_starts, latest_stops = np.empty(2, np.int64), np.empty(2, np.int64)
    for row in range(row_count):
        min_distance = np.inf
        latest_starts[0] = latest_starts[1] = -1
        for token in range(sentence_offsets[row], sentence_offsets[row + 1]):
            for argument in range(2):
                name_index = argument * row_count + row
                name = name_keys[name_offsets[name_index] : name_offsets[name_index + 1]]
                if not _matches_at(token_keys, token, sentence_offsets[row + 1], name):
                    continue
                latest_starts[argument], latest_stops[argument] = token, token + len(name)
                if starts[argument, row] < 0:
                    starts[argument, row], stops[argument, row] = token, token + len(name)
                if latest_starts[1 - argument] < 0:
                    continue
                other_stop = latest_stops[1 - argument]
                distance = token - other_stop if token >= other_stop else _OVERLAP_DISTANCE
                if distance < min_distance:
                    min_distance = distance
                    for i in range(2):
                        starts[i, row], stops[i, row] = latest_starts[i], latest_stops[i]
