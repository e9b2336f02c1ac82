"""Compare predicted entities with gold character spans, however the text was tokenized."""

import itertools
import operator
import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.errors import InputError
from lexweave.kernels.arrays import compute_offsets, join_to_bytes, to_numpy
from lexweave.tagging.labels import Spans, count_entity_types
from lexweave.tokenization.normalization import HYPHENS

_INVISIBLE_CHARACTERS = r"[\pZ\p{Cc}\p{Cf}]+"
_HYPHEN_CODES = [ord(character) for character in f"-{HYPHENS}"]


class TokenPositions(NamedTuple):
    """Positions that ignore white space, and that a hyphen dropped inside a word does not shift."""

    #: int64 (token_count + 1,). Token i spans [bounds[i], bounds[i + 1]).
    bounds: np.ndarray
    #: The text without white space and hyphens.
    text: str


class TagComparison(NamedTuple):
    accuracy: float
    #: int64 (3, type_count). The correct, the predicted and the gold entities.
    entity_counts: np.ndarray


def compute_positions(tokens: pa.Array) -> TokenPositions:
    """Locate the large strings `tokens` in their concatenation."""
    visible_tokens = pc.replace_substring_regex(tokens, _INVISIBLE_CHARACTERS, "")
    text = join_to_bytes(visible_tokens, "").decode()
    is_counted = ~np.isin(np.frombuffer(text.encode("utf-32-le"), np.uint32), _HYPHEN_CODES)
    offsets = compute_offsets(to_numpy(pc.utf8_length(visible_tokens)))
    # A position is the count of other characters, and then of the hyphens since the last of them.
    counts = compute_offsets(is_counted)[offsets]
    hyphen_counts = offsets - np.append(0, np.flatnonzero(is_counted) + 1)[counts]
    bounds = counts << 16 | np.minimum(hyphen_counts, (1 << 16) - 1)
    return TokenPositions(bounds, re.sub(f"[-{HYPHENS}]", "", text))


def check_same_text(predicted: str, gold: str, predicted_source: str, gold_source: str) -> None:
    """Raise an error that quotes the first difference between two `TokenPositions.text`."""
    if predicted == gold:
        return
    common_length = sum(itertools.takewhile(bool, map(operator.eq, predicted, gold)))
    excerpt = slice(max(common_length - 10, 0), common_length + 30)
    raise InputError(
        f"{predicted_source}: has other text than {gold_source}. Without white space, it has "
        f"{predicted[excerpt]!r} where the references have {gold[excerpt]!r}."
    )


def compare_spans(
    predicted: Spans,
    token_bounds: np.ndarray,
    gold: Spans,
    segment_bounds: np.ndarray,
    is_segment_known: np.ndarray,
    type_count: int,
) -> TagComparison:
    """Compare entities over tokens with `gold` segments, each a whole entity or none.

    Parameters
    ----------
    token_bounds, segment_bounds : int64 (token_count + 1,) and (segment_count + 1,)
    is_segment_known : bool (segment_count,). The tokens of other segments are not scored
    """
    segments = np.searchsorted(segment_bounds[:-1], token_bounds[:-1], "right") - 1
    is_known = is_segment_known[segments]
    is_gold_start = gold.is_start[segments] & (segment_bounds[segments] == token_bounds[:-1])
    is_correct = predicted.type_ids == gold.type_ids[segments]
    is_correct &= predicted.is_start == is_gold_start
    accuracy = float(is_correct[is_known].sum() / max(is_known.sum(), 1))

    first_tokens, last_tokens = predicted.find_bounds()
    has_gold_end = token_bounds[last_tokens + 1] == segment_bounds[segments[first_tokens] + 1]
    predicted_types = predicted.type_ids[first_tokens]
    correct_types = predicted_types[is_correct[first_tokens] & has_gold_end]
    scored_types = predicted_types[is_known[first_tokens]]
    return TagComparison(
        accuracy, count_entity_types(correct_types, scored_types, gold, type_count)
    )
