"""The result type of every tokenization rule set."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.kernels.arrays import (
    TEXT,
    combine_chunks,
    create_string_array,
    get_string_buffers,
    make_read_only,
)
from lexweave.kernels.hashing import hash_keys
from lexweave.kernels.jit import kernel
from lexweave.tokenization.byte_ranges import gather_byte_ranges, take_strings

#: The type of the text between two tokens, in increasing order of separation. A phrase may span
#: the first three. The first token of a text follows a `GAP_SENTENCE`.
GAP_NONE, GAP_SPACE, GAP_HYPHEN, GAP_PUNCTUATION, GAP_SENTENCE = range(5)


class SourceSpans(NamedTuple):
    """The location of each token in the texts that were tokenized."""

    #: uint8 (byte_count,): the UTF-8 bytes of all texts. Read-only.
    data: np.ndarray
    #: int64 (text_count + 1,): the offsets of the texts in `data`, starting at 0.
    text_offsets: np.ndarray
    #: int64 (token_count,): byte offsets in `data`, in increasing order.
    starts: np.ndarray
    ends: np.ndarray


@dataclass(frozen=True, eq=False)
class TokenBatch:
    """The tokens of a batch of texts, dictionary-encoded.

    Text i has the tokens `forms[form_ids[offsets[i]:offsets[i + 1]]]`. The other fields are
    optional, and their accessors raise `ValueError` if the rule set does not record them.

    ===================  =============  =====  =========  ===========
    Rule set             Forms          spans  gap_types  has_capital
    ===================  =============  =====  =========  ===========
    Tokenizer.tokenize   normalized     no     no         no
    tokenize_words       normalized     yes    yes        yes
    tokenize_treebank    as written     yes    no         no
    tokenize_names       as written     yes    no         yes
    ===================  =============  =====  =========  ===========
    """

    #: int64 (text_count + 1,)
    offsets: np.ndarray
    #: Integers (token_count,)
    form_ids: np.ndarray
    #: Distinct large strings (form_count,)
    forms: pa.Array
    optional_spans: SourceSpans | None = None
    optional_gap_types: np.ndarray | None = None
    optional_has_capital: np.ndarray | None = None
    #: int64 (form_count,): the keys of the forms, if they are not the hashes of `forms`.
    optional_form_keys: np.ndarray | None = None
    #: bool (token_count,): the Korean particles that were split from a name. None if there is none.
    is_particle: np.ndarray | None = None

    @property
    def text_count(self) -> int:
        return len(self.offsets) - 1

    @property
    def token_count(self) -> int:
        return len(self.form_ids)

    @property
    def spans(self) -> SourceSpans:
        return _require_field(self.optional_spans, "spans")

    @property
    def gap_types(self) -> np.ndarray:
        """uint8 (token_count,): the `GAP_*` type of the text before each token."""
        return _require_field(self.optional_gap_types, "gap_types")

    @property
    def has_capital(self) -> np.ndarray:
        """bool (token_count,): whether each token is written with an upper-case letter."""
        return _require_field(self.optional_has_capital, "has_capital")

    @functools.cached_property
    def text_indices(self) -> np.ndarray:
        """int64 (token_count,): the index of each token's text."""
        return np.arange(self.text_count).repeat(self.offsets[1:] - self.offsets[:-1])

    @functools.cached_property
    def form_keys(self) -> np.ndarray:
        """int64 (form_count,): the hash under which `PhraseMatcher` compares each form."""
        keys = self.optional_form_keys
        return hash_keys(self.forms) if keys is None else keys

    @functools.cached_property
    def token_keys(self) -> np.ndarray:
        """int64 (token_count,): the key of each token's form."""
        return self.form_keys[self.form_ids]

    def decode_tokens(self) -> pa.Array:
        """Return the form of each token, as large strings (token_count,)."""
        return take_strings(self.forms, self.form_ids)

    def slice_source(self, firsts: np.ndarray, lasts: np.ndarray | None = None) -> pa.Array:
        """Return the source text from each token `firsts[i]` through `lasts[i]`.

        Both are token indices (n,). Without `lasts`, the result has single tokens.
        """
        spans = self.spans
        ends = spans.ends[firsts if lasts is None else lasts]
        return gather_byte_ranges(spans.data, spans.starts[firsts], ends)

    def slice_gaps_before(self, token_indices: np.ndarray | None = None) -> pa.Array:
        """Return the source text between each token and the previous token or its text's start.

        `token_indices` (n,) defaults to all tokens.
        """
        spans = self.spans
        indices = np.arange(self.token_count) if token_indices is None else token_indices
        previous_ends = np.where(indices > 0, spans.ends[indices - 1], 0)
        starts = np.maximum(previous_ends, spans.text_offsets[self.text_indices[indices]])
        return gather_byte_ranges(spans.data, starts, spans.starts[indices])

    def compute_character_spans(
        self, firsts: np.ndarray | None = None, lasts: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the int64 start of each token `firsts[i]` and the end of `lasts[i]`.

        They are in characters from the start of the token's text. `firsts` (n,) defaults to all
        tokens, and `lasts` (n,) to `firsts`.
        """
        starts, ends = np.empty((2, self.token_count), np.int64)
        _count_characters(
            make_read_only(self.offsets), *map(make_read_only, self.spans), starts, ends
        )
        if firsts is None:
            return starts, ends
        return starts[firsts], ends[firsts if lasts is None else lasts]

    def replace_spans(
        self, firsts: np.ndarray, lasts: np.ndarray, replacements: pa.Array
    ) -> pa.Array:
        """Return the source texts, with tokens `firsts[i]` through `lasts[i]` as `replacements[i]`.

        All three have shape (n,). The ranges may be in any order, and must not overlap.
        """
        spans = self.spans
        order = np.argsort(firsts, kind="stable")
        starts, ends = spans.starts[firsts[order]], spans.ends[lasts[order]]
        new_offsets, new_data = get_string_buffers(replacements)
        new_starts, new_ends = new_offsets[:-1][order], new_offsets[1:][order]
        # The output alternates between source ranges and replacements, which follow the source.
        range_starts, range_ends = np.empty((2, 2 * len(order) + 1), np.int64)
        range_starts[::2], range_ends[::2] = np.append(0, ends), np.append(starts, len(spans.data))
        range_starts[1::2] = new_starts + len(spans.data)
        range_ends[1::2] = new_ends + len(spans.data)
        ranges = gather_byte_ranges(np.append(spans.data, new_data), range_starts, range_ends)
        growth = np.append(0, np.cumsum((new_ends - new_starts) - (ends - starts)))
        text_offsets = spans.text_offsets + growth[np.searchsorted(starts, spans.text_offsets)]
        return create_string_array(text_offsets, get_string_buffers(ranges)[1])

    def compute_phrase_offsets(self, max_gap_type: int = GAP_HYPHEN) -> np.ndarray:
        """Return the int64 offsets of the token runs that have no gap above `max_gap_type`."""
        return np.append(np.flatnonzero(self.gap_types > max_gap_type), self.token_count)


def _require_field[T](value: T | None, name: str) -> T:
    if value is None:
        raise ValueError(f"the rule set that produced this TokenBatch does not record {name}")
    return value


def convert_to_text(texts: pa.Array) -> pa.Array:
    """Return `texts` as one array of large strings, with each null as an empty string."""
    texts = combine_chunks(texts)
    if texts.type != TEXT:
        texts = texts.cast(TEXT)
    return texts.fill_null("") if texts.null_count else texts


def get_text_bytes(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return the int64 offsets (text_count + 1,) of `texts`, from 0, and their UTF-8 bytes.

    Both arrays are read-only. A null is an empty text.
    """
    offsets, data = get_string_buffers(convert_to_text(texts))
    first = offsets[0]
    return make_read_only(offsets - first) if first else offsets, data[first : offsets[-1]]


@kernel
def _count_characters(
    token_offsets: np.ndarray,
    data: np.ndarray,
    text_offsets: np.ndarray,
    byte_starts: np.ndarray,
    byte_ends: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
) -> None:
    """Convert the fields of `SourceSpans` to the int64 (token_count,) `starts` and `ends`."""
    for text in range(len(token_offsets) - 1):
        position, character_count = text_offsets[text], 0
        for token in range(token_offsets[text], token_offsets[text + 1]):
            for index in range(position, byte_starts[token]):
                character_count += data[np.uint64(index)] & 0xC0 != 0x80
            starts[token] = character_count
            for index in range(byte_starts[token], byte_ends[token]):
                character_count += data[np.uint64(index)] & 0xC0 != 0x80
            ends[token] = character_count
            position = byte_ends[token]
