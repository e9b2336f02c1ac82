"""Dependency parses, from CoNLL-U or spaCy, as hashes over a batch of sentences."""

import functools
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.errors import InputError, LexweaveError, describe_error
from lexweave.kernels.arrays import (
    TEXT,
    compute_group_offsets,
    expand_row_indices,
    get_string_buffers,
    to_numpy,
)
from lexweave.kernels.hashing import hash_keys
from lexweave.tagging.batches import SequenceBatch
from lexweave.tokenization.normalization import fold_spelling

CONLLU_COLUMNS = ("id", "upos", "head", "deprel", "misc")
#: spaCy refuses a text of over 1,000,000 characters, and needs gigabytes well below that.
MAX_PARSED_CHARACTERS = 100_000
_MAX_HEAD_DIGITS = 8


class DependencyParse(NamedTuple):
    """All fields are int64. Those after `offsets` have one value for each node."""

    #: Sentence i has the nodes offsets[i]:offsets[i + 1].
    offsets: np.ndarray
    #: In bytes from the start of the first sentence.
    starts: np.ndarray
    #: The index of the syntactic head, or -1 for a root.
    heads: np.ndarray
    #: Hashes of the dependency label, the part-of-speech tag and the lower-case word.
    label_keys: np.ndarray
    tag_keys: np.ndarray
    word_keys: np.ndarray

    @classmethod
    def from_conllu(
        cls, sentences: SequenceBatch, starts: np.ndarray, tokenization_version: int
    ) -> "DependencyParse":
        """Convert `sentences`, whose heads the reader has validated. `starts` is as the field."""
        fields, offsets = sentences.fields, sentences.offsets
        is_short = pc.less_equal(pc.binary_length(fields["head"]), _MAX_HEAD_DIGITS)
        is_number = pc.and_(pc.ascii_is_decimal(fields["head"]), is_short)
        head_ids = to_numpy(pc.if_else(is_number, fields["head"], "0").cast(pa.int64()))
        heads = np.where(head_ids > 0, head_ids - 1 + offsets[expand_row_indices(offsets)], -1)
        words = fold_spelling(fields["token"], tokenization_version)
        keys = map(hash_keys, (fields["deprel"], fields["upos"], words))
        return cls(offsets, starts, heads, *keys)

    @classmethod
    def create_empty(cls) -> "DependencyParse":
        """Return the value that stands for unparsed sentences."""
        return cls(*np.empty((len(cls._fields), 0), np.int64))


@functools.cache
def load_spacy_pipeline(name: str) -> Any:
    """Load the spaCy pipeline with the package name or path `name`, once in each process."""
    try:
        import spacy

        return spacy.load(name, exclude=["ner", "lemmatizer"])
    except ImportError:
        raise LexweaveError("--parser needs spaCy: pip install spacy") from None
    except OSError as error:
        raise InputError(f"--parser {name}: {describe_error(error)}") from None


def parse_with_spacy(
    texts: pa.Array, pipeline_name: str, tokenization_version: int
) -> DependencyParse:
    """Parse the strings `texts`. From version 2, the keys equal those of the parse in CoNLL-U."""
    chunks, chunk_rows, chunk_starts = [], [], []
    for row, text in enumerate(pc.replace_substring(texts, "_", " ").to_pylist()):
        for start in range(0, len(text), MAX_PARSED_CHARACTERS):
            chunks.append(text[start : start + MAX_PARSED_CHARACTERS])
            chunk_rows.append(row)
            chunk_starts.append(start)
    pipeline = load_spacy_pipeline(pipeline_name)
    attributes = ["IDX", "HEAD", "DEP", "POS", "LOWER" if tokenization_version == 1 else "ORTH"]
    chunk_nodes = [document.to_array(attributes) for document in pipeline.pipe(chunks)]
    nodes = np.concatenate([np.empty((0, len(attributes)), np.uint64), *chunk_nodes])
    character_starts, head_distances, *string_ids = nodes.view(np.int64).T

    node_counts = list(map(len, chunk_nodes))
    rows = np.array(chunk_rows, np.int64).repeat(node_counts)
    character_starts = character_starts + np.array(chunk_starts, np.int64).repeat(node_counts)
    offsets = compute_group_offsets(rows, len(texts))
    starts = convert_to_byte_offsets(texts, rows, character_starts)
    heads = np.where(head_distances != 0, np.arange(len(nodes)) + head_distances, -1)
    if tokenization_version == 1:
        return DependencyParse(offsets, starts, heads, *(ids & (2**63 - 1) for ids in string_ids))
    labels, tags, words = (_look_up_strings(pipeline, ids) for ids in string_ids)
    keys = map(hash_keys, (labels, tags, fold_spelling(words)))
    return DependencyParse(offsets, starts, heads, *keys)


def _look_up_strings(pipeline: Any, string_ids: np.ndarray) -> pa.Array:
    """Return the strings of spaCy's `string_ids`, with `_` for an empty one, as in CoNLL-U."""
    distinct_ids, indices = np.unique(string_ids.astype(np.uint64), return_inverse=True)
    strings = [pipeline.vocab.strings[string_id] or "_" for string_id in distinct_ids.tolist()]
    return pa.array(strings, TEXT).take(indices)


def convert_to_byte_offsets(
    texts: pa.Array, rows: np.ndarray, character_offsets: np.ndarray
) -> np.ndarray:
    """Convert offsets in characters within `texts[rows]` to bytes from the start of `texts`.

    `rows` is int64 (offset_count,). `character_offsets` and the result are int64
    (..., offset_count).
    """
    text_offsets, data = get_string_buffers(texts.cast(TEXT))
    is_lead_byte = data[text_offsets[0] : text_offsets[-1]] & 0xC0 != 0x80
    character_starts = np.flatnonzero(np.append(is_lead_byte, True))
    first_characters = np.searchsorted(character_starts, text_offsets - text_offsets[0])
    return character_starts[first_characters[rows] + character_offsets]
