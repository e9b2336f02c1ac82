"""Estimate English word classes from context, to tell "a run" from "to run" with no tagger."""

import functools

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.kernels.arrays import TEXT, to_numpy
from lexweave.kernels.hashing import hash_keys
from lexweave.kernels.jit import kernel
from lexweave.kernels.key_table import KeyTable
from lexweave.kernels.simd import LANES, pad_rows
from lexweave.kernels.simd_math import fma, load, multiply, splat, store
from lexweave.lang.en.word_classes import (
    BOUNDARY,
    FUNCTION_WORDS,
    INFLECTED_CLASSES,
    TRANSITION_LIFTS,
    VERB,
    VERB_SUFFIX_CLASSES,
    WORD_CLASSES,
)

#: Each iteration extends the context by one word on each side.
_ITERATION_COUNT = 3
#: A row of classes is padded to two SIMD vectors.
_ROW_LENGTH = 2 * LANES


@functools.cache
def _index_function_words() -> tuple[KeyTable, np.ndarray]:
    """Return a table of the function words' hashes, and the class for each id, with -1 last."""
    classes = {
        word: WORD_CLASSES.index(name)
        for name, words in FUNCTION_WORDS.items()
        for word in words.split()
    }
    table, _ = KeyTable.create_empty().add(hash_keys(pa.array(list(classes), TEXT)))
    return table, np.array([*classes.values(), -1])


@functools.cache
def build_transition_matrices() -> tuple[np.ndarray, np.ndarray]:
    """Return the lifts and their transpose, both float32 (class_count, _ROW_LENGTH)."""
    lifts = np.ones((len(WORD_CLASSES), len(WORD_CLASSES)), np.float32)
    for previous_classes, entries in TRANSITION_LIFTS.items():
        rows = [WORD_CLASSES.index(name) for name in previous_classes.split()]
        fields = entries.split()
        for name, lift in zip(fields[::2], fields[1::2], strict=True):
            lifts[rows, WORD_CLASSES.index(name)] = float(lift)
    return pad_rows(lifts), pad_rows(lifts.T)


def classify_function_words(word_hashes: np.ndarray) -> np.ndarray:
    """Return the class of each function word among int64 `word_hashes` (n,), and -1 for others."""
    table, classes = _index_function_words()
    return classes[table.find(word_hashes)]


def classify_inflections(
    forms: pa.Array, form_ids: np.ndarray, parts_of_speech: np.ndarray
) -> np.ndarray:
    """Return the class of each inflected word `forms[form_ids[i]]` with `parts_of_speech[i]`."""
    classes = np.array(INFLECTED_CLASSES)[parts_of_speech]
    is_verb = parts_of_speech == VERB
    for suffix, word_class in VERB_SUFFIX_CLASSES.items():
        classes[is_verb & to_numpy(pc.ends_with(forms, suffix))[form_ids]] = word_class
    return classes


def compute_class_support(class_weights: np.ndarray, follows_boundary: np.ndarray) -> np.ndarray:
    """Return float32 (word_count, _ROW_LENGTH): the lift of each class, given the nearby words.

    This is belief propagation on a chain, truncated to `_ITERATION_COUNT` iterations.

    Parameters
    ----------
    class_weights : float32 (word_count, class_count), proportional to P(class | word)
    follows_boundary : bool (word_count,), True after punctuation and at the start of a text
    """
    forward_lifts, backward_lifts = build_transition_matrices()
    precedes_boundary = np.concatenate([follows_boundary[1:], follows_boundary[:1]])
    forward, backward = np.ones((2, len(class_weights), _ROW_LENGTH), np.float32)
    _propagate_messages(class_weights, forward_lifts, 1, follows_boundary, forward)
    _propagate_messages(class_weights, backward_lifts, -1, precedes_boundary, backward)
    return forward * backward


@kernel
def _propagate_messages(
    class_weights: np.ndarray,
    lifts: np.ndarray,
    direction: int,
    is_at_boundary: np.ndarray,
    messages: np.ndarray,
) -> None:
    """Pass messages along the chain in one direction.

    Parameters
    ----------
    class_weights : float32 (word_count, class_count)
    lifts : float32 (class_count, _ROW_LENGTH), indexed by the sender's class
    direction : 1 or -1; word i receives from word i - direction
    is_at_boundary : bool (word_count,), True where the sender is a boundary
    messages : float32 (word_count, _ROW_LENGTH); ones on entry, updated in place
    """
    word_count = len(class_weights)
    for _ in range(_ITERATION_COUNT):
        # Against `direction`, so that each word reads its sender's previous message.
        for word in range(word_count - 1, -1, -1) if direction > 0 else range(0, word_count, 1):
            sender = word - direction
            if is_at_boundary[word] or not 0 <= sender < word_count:
                low = load(lifts, BOUNDARY * _ROW_LENGTH)
                high = load(lifts, BOUNDARY * _ROW_LENGTH + LANES)
            else:
                low, high = splat(0), splat(0)
                total = np.float32(1e-30)
                for word_class in range(len(lifts)):
                    belief = class_weights[sender, word_class] * messages[sender, word_class]
                    low = fma(belief, load(lifts, word_class * _ROW_LENGTH), low)
                    high = fma(belief, load(lifts, word_class * _ROW_LENGTH + LANES), high)
                    total += belief
                low, high = multiply(low, 1 / total), multiply(high, 1 / total)
            store(messages, word * _ROW_LENGTH, low)
            store(messages, word * _ROW_LENGTH + LANES, high)
