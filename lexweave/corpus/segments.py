"""A shard's part of the tokenized corpus, kept in spill files until the vocabulary is known."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.engine import storage
from lexweave.engine.shard import Shard
from lexweave.engine.storage import Spill
from lexweave.tokenization.tokenizer import TokenSegment

#: The shard array that holds a `list[SegmentSpill]`.
SEGMENTS = "corpus.segments"
#: The last two fields of a `TokenSegment` are its words and their counts.
_WORD_COUNT_FIELDS = 2


class WordCounts(NamedTuple):
    #: Distinct large strings (word_count,).
    words: pa.Array
    #: int64 (word_count,).
    counts: np.ndarray


class SegmentSpill(NamedTuple):
    """A `TokenSegment` in two files, so that counting words does not read the tokens."""

    tokens: Spill
    word_counts: Spill


def save_segments(shard: Shard, segments: Iterable[TokenSegment], directory: str) -> int:
    """Spill `segments` into `directory`, set `shard[SEGMENTS]`, and return the token count."""
    spills, token_count = [], 0
    for segment in segments:
        tokens = storage.save_spill(directory, segment[:-_WORD_COUNT_FIELDS])
        word_counts = storage.save_spill(directory, WordCounts(*segment[-_WORD_COUNT_FIELDS:]))
        spills.append(SegmentSpill(tokens, word_counts))
        token_count += int(segment.counts.sum())
    shard[SEGMENTS] = spills
    return token_count


def iterate_segments(shard: Shard) -> Iterator[TokenSegment]:
    """Yield the shard's segments in corpus order."""
    spills: list[SegmentSpill] = shard[SEGMENTS]
    for spill in spills:
        shard.record_progress()
        tokens = storage.load_spill(spill.tokens)
        yield TokenSegment(*tokens, *storage.load_spill(spill.word_counts))


def iterate_word_counts(shard: Shard) -> Iterator[WordCounts]:
    """Yield the word counts of each of the shard's segments."""
    spills: list[SegmentSpill] = shard[SEGMENTS]
    for spill in spills:
        yield storage.load_spill(spill.word_counts)
