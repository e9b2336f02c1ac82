"""Split documents into sentences, with their offsets."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.io.results import TOKENIZATION_VERSION
from lexweave.kernels.arrays import (
    compute_offsets,
    create_string_array,
    expand_row_indices,
    get_string_buffers,
    to_numpy,
)
from lexweave.kernels.jit import helper, kernel
from lexweave.kernels.lists import compute_list_offsets
from lexweave.tokenization.hyphenation import join_hyphenated_words
from lexweave.tokenization.sentences.boundaries import find_boundaries
from lexweave.tokenization.sentences.version1 import find_boundaries_v1


class SentenceSpans(NamedTuple):
    #: As written, without the white space around them, and with hyphenated words joined.
    texts: pa.Array
    #: int64 (sentence_count,): the row of each sentence's document, and its index there.
    documents: np.ndarray
    positions: np.ndarray
    #: int64 (sentence_count,): in characters from the start of the document.
    starts: np.ndarray
    ends: np.ndarray


def split_sentences(
    texts: pa.Array,
    language: str,
    listed: pa.Array | None = None,
    version: int = TOKENIZATION_VERSION,
    *,
    joins_hyphenation: bool = True,
) -> SentenceSpans:
    """Split the large strings `texts` by the rules of tokenization `version`.

    `listed` has the sentences of texts that were made by joining them with line breaks.
    From version 2, `photo-⏎synthesis` reads `photosynthesis` in a sentence's text, unless
    `joins_hyphenation` is false. The offsets always refer to `texts`.
    """
    text_offsets, data = get_string_buffers(texts)
    if listed is not None:
        boundaries = _find_listed_boundaries(text_offsets, listed)
    elif version == 1:
        boundaries = find_boundaries_v1(text_offsets, data, language)
    else:
        boundaries = find_boundaries(text_offsets, data, language)
    columns = np.empty((5, len(boundaries) + 1), np.int64)
    sentence_data = np.empty(text_offsets[-1] - text_offsets[0], np.uint8)
    sentence_count = _copy_sentences(
        text_offsets, data, boundaries, version > 1, columns, sentence_data
    )
    sentence_texts = create_string_array(columns[0, : sentence_count + 1], sentence_data)
    if version > 1 and joins_hyphenation:
        sentence_texts = join_hyphenated_words(sentence_texts)
    return SentenceSpans(sentence_texts, *columns[1:, :sentence_count])


def _find_listed_boundaries(text_offsets: np.ndarray, listed: pa.Array) -> np.ndarray:
    """Return the int64 byte offset at which each of the `listed` sentences ends."""
    # Each sentence is counted with the line break after it, which a text's last one lacks.
    line_offsets = compute_offsets(to_numpy(pc.binary_length(listed.flatten())) + 1)
    list_offsets = compute_list_offsets(listed)
    text_shifts = text_offsets[:-1] - line_offsets[list_offsets[:-1]]
    return line_offsets[1:] - 1 + text_shifts[expand_row_indices(list_offsets)]


@helper
def _measure_space(data: np.ndarray, position: int, is_unicode: bool) -> int:
    """Return the length in bytes of the white space character at `position`, or 0."""
    byte = np.int64(data[position])
    if byte <= 32:
        return 1
    if not is_unicode or byte < 0xC2 or byte > 0xE3:
        return 0
    if byte < 0xE0:
        return 2 if byte == 0xC2 and data[position + 1] in (0x85, 0xA0) else 0
    code_point = (byte & 15) << 12 | (data[position + 1] & 63) << 6 | data[position + 2] & 63
    is_space = code_point in (0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000)
    return 3 if is_space or 0x2000 <= code_point <= 0x200A else 0


@kernel
def _copy_sentences(
    text_offsets: np.ndarray,
    data: np.ndarray,
    boundaries: np.ndarray,
    trims_unicode: bool,
    columns: np.ndarray,
    sentence_data: np.ndarray,
) -> int:
    """Copy the non-blank spans between `boundaries` to uint8 `sentence_data`. Return the count.

    The rows of int64 `columns` (5, len(boundaries) + 1) receive the offsets in `sentence_data`,
    and then the other fields of `SentenceSpans`.
    """
    offsets, documents, positions = columns[0], columns[1], columns[2]
    starts, ends = columns[3], columns[4]
    sentence_count = text = first_sentence = character_count = offsets[0] = 0
    start = text_offsets[0]
    for boundary in boundaries:
        while boundary > text_offsets[text + 1]:
            text += 1
            start, first_sentence, character_count = text_offsets[text], sentence_count, 0
        while start < boundary and _measure_space(data, start, trims_unicode):
            start += _measure_space(data, start, trims_unicode)
            character_count += 1
        end, trailing_count = boundary, 0
        while start < end:
            last = end - 1
            while data[last] & 0xC0 == 0x80:
                last -= 1
            if not _measure_space(data, last, trims_unicode):
                break
            end, trailing_count = last, trailing_count + 1
        if start < end:
            starts[sentence_count] = character_count
            source, target = np.uint64(start), np.uint64(offsets[sentence_count])
            for index in range(np.uint64(end - start)):
                sentence_data[target + index] = data[source + index]
                character_count += data[source + index] & 0xC0 != 0x80
            ends[sentence_count] = character_count
            documents[sentence_count] = text
            positions[sentence_count] = sentence_count - first_sentence
            offsets[sentence_count + 1] = offsets[sentence_count] + end - start
            sentence_count += 1
        start, character_count = boundary, character_count + trailing_count
    return sentence_count
