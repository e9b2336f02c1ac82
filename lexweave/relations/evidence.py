"""The text that is shown as evidence for a candidate."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.kernels.arrays import TEXT
from lexweave.relations.candidates import CandidateBatch
from lexweave.tokenization.byte_ranges import gather_byte_ranges

#: A copy of a sentence for each pair of its mentions takes memory quadratic in its length. Where
#: the copies could exceed `MAX_COPIED_BYTES`, each pair gets an excerpt.
MAX_COPIED_BYTES = 1 << 24
#: A sentence with at most this many mentions is never shortened.
MAX_UNLIMITED_MENTIONS = 8
#: An excerpt omits the middle of a longer span.
MAX_EXCERPT_BYTES = 256
#: The context on either side of an excerpt's mentions.
_CONTEXT_BYTES = 40
_MAX_CONTINUATION_BYTES = 3


def extract_evidence(candidates: CandidateBatch) -> pa.Array:
    """Return each candidate's sentence, or an excerpt around its mentions if it has very many."""
    tokens, mentions = candidates.tokens, candidates.mentions
    sentence_indices = candidates.find_sentence_indices()
    data, text_offsets, token_starts, token_ends = tokens.spans
    mention_counts = np.diff(np.searchsorted(np.sort(mentions.starts), tokens.offsets))
    copied_bytes = mention_counts.astype(np.float64) ** 2 * np.diff(text_offsets)
    needs_excerpts = (copied_bytes > MAX_COPIED_BYTES) & (mention_counts > MAX_UNLIMITED_MENTIONS)
    is_excerpt = needs_excerpts[sentence_indices]
    if not is_excerpt.any():
        return candidates.texts.take(sentence_indices)
    texts = candidates.texts.take(pa.array(sentence_indices, mask=is_excerpt))

    mention_indices = candidates.mention_indices[is_excerpt]
    sentence_indices = sentence_indices[is_excerpt]
    first_tokens = mentions.starts[mention_indices].min(axis=1)
    last_tokens = mentions.stops[mention_indices].max(axis=1) - 1
    starts = np.maximum(token_starts[first_tokens] - _CONTEXT_BYTES, text_offsets[sentence_indices])
    stops = np.minimum(token_ends[last_tokens] + _CONTEXT_BYTES, text_offsets[sentence_indices + 1])
    is_long = stops - starts > MAX_EXCERPT_BYTES
    half_bytes = MAX_EXCERPT_BYTES // 2
    excerpts = pc.binary_join_element_wise(
        _slice_text(data, starts, np.where(is_long, starts + half_bytes, stops)),
        _slice_text(data, np.where(is_long, stops - half_bytes, stops), stops),
        pc.if_else(is_long, pa.scalar(" … ", TEXT), pa.scalar("", TEXT)),
    )
    return pc.replace_with_mask(texts, pa.array(is_excerpt), excerpts)


def _slice_text(data: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> pa.Array:
    """Return the byte ranges of the UTF-8 `data`, each bound moved back to a character's start."""
    bounds = np.array([starts, stops])
    for _ in range(_MAX_CONTINUATION_BYTES):
        bounds -= (bounds < len(data)) & (data.take(bounds, mode="clip") & 0xC0 == 0x80)
    return gather_byte_ranges(data, bounds[0], bounds[1])
