"""The Viterbi algorithm on one sentence. `lattice.py` defines the parameters.

It runs from the last token to the first. The path is then read from left to right with no back
pointers, and the same suffix scores are an exact lookahead for beam search.
"""

from typing import Any

import numpy as np

from lexweave.kernels.jit import helper
from lexweave.kernels.simd import LANES
from lexweave.kernels.simd_math import add, load, maximum, splat, store
from lexweave.linear_model.examples import UNKNOWN_LABEL
from lexweave.linear_model.logistic import find_row_maximum
from lexweave.tagging.inference.lattice import (
    LOG_WEIGHTS,
    LOG_WEIGHTS_TRANSPOSED,
    VITERBI_LAYER,
    LatticeBuffers,
    count_labels,
)


@helper
def compute_suffix_scores(
    emissions: np.ndarray, tables: np.ndarray, suffix_scores: np.ndarray
) -> None:
    """Fill `suffix_scores`, float32 (token_count, width).

    Element [t, i] is the best score of the tokens from t on if t has label i, less a constant for
    each t, which preserves precision in a long sentence.
    """
    token_count, width = emissions.shape
    label_count = count_labels(tables)
    transposed = tables[LOG_WEIGHTS_TRANSPOSED]
    for lane in range(0, width, LANES):
        index = (token_count - 1) * width + lane
        end_scores = load(tables[LOG_WEIGHTS], (label_count + 1) * width + lane)
        store(suffix_scores, index, add(load(emissions, index), end_scores))
    # suffix_scores[t - 1, i] = emissions[t - 1, i] + max_j(transitions[i, j] + suffix_scores[t, j])
    for t in range(token_count - 1, 0, -1):
        shift = find_row_maximum(suffix_scores, t)
        row = suffix_scores[t]
        for lane in range(0, width, LANES):
            # Two accumulators halve the chain of dependent comparisons.
            even_maxima = odd_maxima = splat(-np.inf)
            for j in range(0, label_count, 2):
                k = min(j + 1, label_count - 1)
                even_scores = add(row[np.uint64(j)], load(transposed, j * width + lane))
                odd_scores = add(row[np.uint64(k)], load(transposed, k * width + lane))
                even_maxima = maximum(even_maxima, even_scores)
                odd_maxima = maximum(odd_maxima, odd_scores)
            index = (t - 1) * width + lane
            best_scores = add(maximum(even_maxima, odd_maxima), -shift)
            store(suffix_scores, index, add(best_scores, load(emissions, index)))


@helper
def find_best_label(tables: np.ndarray, previous_label: int, scores: np.ndarray, t: int) -> int:
    """Return the label j that maximizes `transitions[previous_label, j] + scores[t, j]`.

    `scores` is float32 (token_count, width). If no label is allowed, return `UNKNOWN_LABEL`.
    """
    transition_scores, token_scores = tables[LOG_WEIGHTS, previous_label], scores[t]
    best_label: Any = UNKNOWN_LABEL
    best_score = np.float32(-np.inf)
    for label in range(np.uint64(count_labels(tables))):
        score = transition_scores[label] + token_scores[label]
        best_label = np.int64(label) if score > best_score else best_label
        best_score = score if score > best_score else best_score
    return best_label


@helper
def find_best_path(emissions: np.ndarray, buffers: LatticeBuffers, path: np.ndarray) -> bool:
    """Fill `path`. Return False, and leave `path` undefined, if no path is allowed."""
    suffix_scores = buffers.layers[VITERBI_LAYER]
    compute_suffix_scores(emissions, buffers.tables, suffix_scores)
    label = count_labels(buffers.tables)
    for t in range(len(emissions)):
        label = find_best_label(buffers.tables, label, suffix_scores, t)
        path[t] = label
        if label == UNKNOWN_LABEL:
            return False
    return True
