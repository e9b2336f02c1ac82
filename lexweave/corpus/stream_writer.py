"""Convert the shards' segments to a `TokenStream` of vocabulary ids."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.corpus.segments import SEGMENTS, iterate_segments
from lexweave.corpus.token_stream import STARTS_LINE, TokenStream
from lexweave.engine import storage
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.engine.storage import Spill
from lexweave.kernels.arrays import compute_offsets
from lexweave.kernels.jit import kernel
from lexweave.kernels.string_index import StringIndex
from lexweave.tokenization.tokenizer import LINE_BREAK

#: The aggregate of float64 (word_count, 2): each word's count, and its capitalized count.
_OCCURRENCES = "corpus.occurrences"
#: The shard array of a `_StreamPart`.
_PART = "corpus.stream_part"


class WrittenStream(NamedTuple):
    stream: TokenStream
    #: The number of lines that have a word of the vocabulary.
    line_count: int
    #: int64 (word_count,).
    counts: np.ndarray
    #: float64 (word_count,): the fraction of occurrences that start with a capital, or NaN.
    capitalized_fractions: np.ndarray


class _StreamPart(NamedTuple):
    spill: Spill
    line_start_count: int
    #: Whether a line break precedes the part's first token, and whether one follows its last.
    starts_line: bool
    ends_line: bool


def write_token_stream(engine: Engine, words: pa.Array) -> WrittenStream:
    """Write the id of each token that is one of `words`, and release the segments."""
    write = step(_write_part, engine.share(words), engine.spill_directory)
    counts, capitalized_counts = engine.aggregate(_OCCURRENCES, write).collect().T
    parts = engine.run(step(_pop_part))
    engine.drop(_OCCURRENCES)
    fractions = np.full(len(counts), np.nan)
    np.divide(capitalized_counts, counts, out=fractions, where=counts > 0)
    stream, line_count = _join_parts(parts)
    return WrittenStream(stream, line_count, counts.astype(np.int64), fractions)


@writes(SEGMENTS, _PART)
def _write_part(shard: Shard, words: pa.Array, spill_directory: str) -> np.ndarray:
    """Store `_PART`, and return the shard's contribution to `_OCCURRENCES`."""
    word_index = shard.compute_once(_PART, lambda: StringIndex.from_strings(words))
    follows_break, starts_line, line_start_count = False, False, 0
    # The extra row receives the words outside the vocabulary, whose id is -1.
    occurrences = np.zeros((len(words) + 1, 2))
    with storage.open_spill_writer(spill_directory, np.int32) as writer:
        for chunks, offsets, form_ids, capitals, forms, counts in iterate_segments(shard):
            word_ids = word_index.find(forms)
            capitalized_counts = np.where(counts > 0, counts * capitals, 0)
            occurrences[word_ids] += np.column_stack([counts, capitalized_counts])
            tokens = np.empty(counts[word_ids >= 0].sum() + 1, np.int32)
            follows_break = _expand_chunks(
                chunks, offsets, word_ids[form_ids], follows_break, tokens
            )
            tokens = tokens[:-1]
            if not writer.spill.length:
                starts_line = bool((tokens[:1] < 0).any())
            line_start_count += int(np.count_nonzero(tokens < 0))
            writer.append(tokens)
    shard[SEGMENTS] = []
    shard[_PART] = _StreamPart(writer.spill, line_start_count, starts_line, follows_break)
    return occurrences[:-1]


@writes(_PART)
def _pop_part(shard: Shard) -> _StreamPart:
    return shard.pop(_PART)


def _join_parts(parts: list[_StreamPart]) -> tuple[TokenStream, int]:
    """Return the stream and its line count. A line may continue from one part into the next."""
    follows_break, line_count = [True], 0
    for part in parts:
        is_empty = not part.spill.length
        has_unmarked_start = follows_break[-1] and not is_empty and not part.starts_line
        line_count += part.line_start_count + has_unmarked_start
        follows_break.append(part.ends_line or (is_empty and follows_break[-1]))
    spills = [part.spill for part in parts]
    starts = compute_offsets([spill.length for spill in spills])
    return TokenStream(spills, starts, np.array(follows_break[:-1])), line_count


@kernel
def _expand_chunks(
    chunks: np.ndarray,
    offsets: np.ndarray,
    word_ids: np.ndarray,
    follows_break: bool,
    tokens: np.ndarray,
) -> bool:
    """Write the vocabulary words of `chunks`. Return whether a line break follows the last.

    Parameters
    ----------
    chunks : int32 (chunk_count,), the text as ids of distinct chunks
    offsets : int64 (distinct_chunk_count + 1,), into `word_ids`
    word_ids : integer (offsets[-1],), the vocabulary id of each word of a chunk, or -1
    follows_break : whether a line break precedes the first chunk
    tokens : int32 (kept_token_count + 1,), output; the extra element avoids a branch
    """
    token_count = 0
    for chunk in chunks:
        follows_break |= chunk == LINE_BREAK
        for index in range(offsets[chunk], offsets[chunk + 1]):
            tokens[token_count] = word_ids[index] | (STARTS_LINE if follows_break else np.int32(0))
            token_count += word_ids[index] >= 0
            follows_break &= word_ids[index] < 0
    return follows_break
