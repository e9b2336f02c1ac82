"""The lattice of one sentence: the arrays that all linear-chain algorithms share.

`width` is the label count, padded to a multiple of `LANES`. Parameters with these names have the
same meaning in every kernel of `inference/` and `trainers/`:

emissions : float32 (token_count, width)
    The log weight of each label at each token; -inf for a forbidden label and in the padding.
transitions : float32 (label_count + 2, width)
    Row i has the log weights of the labels that follow label i. Row `label_count` has those of a
    sentence's first label, and row `label_count + 1` those of its last label.
penalties : float32, shaped like `transitions`
    -inf for a forbidden transition and in the padding, otherwise 0.
tables : float32 (4, label_count + 2, width)
    `transitions + penalties` in the four forms that `fill_transition_tables` writes.
path : int32 (token_count,)
    A label for each token.
"""

from typing import Any, NamedTuple

import numpy as np

from lexweave.kernels.jit import helper
from lexweave.kernels.simd import LANES, allocate_aligned, pad_length
from lexweave.kernels.simd_math import add, add_at, exp, load, splat, store
from lexweave.linear_model.examples import UNKNOWN_LABEL
from lexweave.linear_model.logistic import find_row_maximum

#: The first index of `tables`. The transposed forms have no rows for the start and the end.
LOG_WEIGHTS, LOG_WEIGHTS_TRANSPOSED, WEIGHTS, WEIGHTS_TRANSPOSED = range(4)
_TABLE_COUNT = 4
#: The first index of `LatticeBuffers.layers`. Forward-backward uses the first three, and Viterbi
#: the first. `SPARE_LAYER` survives both.
INCOMING_LAYER, FORWARD_LAYER, BACKWARD_LAYER, SPARE_LAYER = range(4)
VITERBI_LAYER = 0


class LatticeBuffers(NamedTuple):
    """Working memory for one sentence at a time. `max_length` is the longest sentence's."""

    tables: np.ndarray
    #: The tables of the penalties alone, which say only which transitions are allowed.
    penalty_tables: np.ndarray
    #: float32 (max_length + 1, width).
    emissions: np.ndarray
    #: float32 (layer_count, max_length + 1, width).
    layers: np.ndarray
    #: float64 (2, max_length, label_count): the forward and the backward scores in log space.
    log_scores: np.ndarray
    #: int32 (2, max_length): the predicted path and the gold path.
    paths: np.ndarray
    #: float64 (2, max_length, beam_size): each hypothesis's score, and its score with lookahead.
    beam_scores: np.ndarray
    #: int32 (2, max_length, beam_size): each hypothesis's last label, and the index of its parent.
    beam_links: np.ndarray

    @classmethod
    def allocate(
        cls, label_count: int, offsets: np.ndarray, beam_size: int = 1, layer_count: int = 3
    ) -> "LatticeBuffers":
        """Allocate for the sentences with the token `offsets`, int64 (sentence_count + 1,)."""
        max_length = find_max_length(offsets)
        width = pad_length(label_count)
        table_rows = 2 * _TABLE_COUNT * (label_count + 2)
        layer_rows = (layer_count + 1) * (max_length + 1)
        # One allocation, since aligning it takes longer than decoding a short sentence.
        block = allocate_aligned((table_rows + layer_rows, width), np.float32)
        tables = block[:table_rows].reshape(2, _TABLE_COUNT, -1, width)
        layers = block[table_rows:].reshape(layer_count + 1, -1, width)
        return cls(
            tables[0],
            tables[1],
            layers[0],
            layers[1:],
            np.empty((2, max_length, label_count)),
            np.empty((2, max_length), np.int32),
            np.empty((2, max_length, beam_size)),
            np.empty((2, max_length, beam_size), np.int32),
        )


def find_max_length(offsets: np.ndarray) -> int:
    """Return the token count of the longest sentence in `offsets`, and at least 1."""
    if len(offsets) == 2:
        return max(int(offsets[1] - offsets[0]), 1)
    return int(np.diff(offsets).max(initial=1))


@helper
def count_labels(tables: np.ndarray) -> int:
    return tables.shape[1] - 2


@helper
def fill_transition_tables(
    transitions: np.ndarray, penalties: np.ndarray, tables: np.ndarray
) -> Any:
    """Fill `tables`, less the largest log weight so that none overflows. Return that float32."""
    row_count, width = penalties.shape
    log_weights = tables[LOG_WEIGHTS]
    shift = np.float32(-np.inf)
    for row in range(row_count):
        for index in range(row * width, (row + 1) * width, LANES):
            store(log_weights, index, add(load(transitions, index), load(penalties, index)))
        shift = max(shift, find_row_maximum(log_weights, row))
    for index in range(0, row_count * width, LANES):
        add_at(log_weights, index, -shift)
        store(tables[LOG_WEIGHTS_TRANSPOSED], index, splat(-np.inf))
    for i in range(row_count - 2):
        for j in range(row_count - 2):
            tables[LOG_WEIGHTS_TRANSPOSED, j, i] = log_weights[i, j]
    for index in range(0, row_count * width, LANES):
        store(tables[WEIGHTS], index, exp(load(log_weights, index)))
        store(tables[WEIGHTS_TRANSPOSED], index, exp(load(tables[LOG_WEIGHTS_TRANSPOSED], index)))
    return shift


@helper
def move_to_emissions(scores: np.ndarray, label_count: int, emissions: np.ndarray) -> None:
    """Move `scores`, float32 (token_count, width), to `emissions`, and mask the padding.

    `scores` becomes zero, so that marginals or a gradient can be added to it.
    """
    for index in range(0, scores.size, LANES):
        store(emissions, index, load(scores, index))
        store(scores, index, splat(0))
    for t in range(len(scores)):
        for label in range(label_count, scores.shape[1]):
            emissions[t, label] = -np.inf


@helper
def constrain_emissions(emissions: np.ndarray, labels: np.ndarray, constrained: np.ndarray) -> None:
    """Copy `emissions` to `constrained`, and forbid all labels of a token but its known one.

    Parameters
    ----------
    labels : int32 (token_count,); `UNKNOWN_LABEL` leaves a token unconstrained
    """
    width = emissions.shape[1]
    for t in range(len(labels)):
        is_known = labels[t] != UNKNOWN_LABEL
        for index in range(t * width, (t + 1) * width, LANES):
            store(constrained, index, splat(-np.inf) if is_known else load(emissions, index))
        if is_known:
            constrained[t, labels[t]] = emissions[t, labels[t]]


@helper
def add_path_counts(
    emissions: np.ndarray,
    tables: np.ndarray,
    path: np.ndarray,
    weight: float,
    token_counts: np.ndarray,
    transition_counts: np.ndarray,
) -> float:
    """Add `weight` to the count of each label and transition of `path`. Return its score.

    Parameters
    ----------
    token_counts, transition_counts : float32, shaped like `emissions` and `transitions`
    """
    start_row = count_labels(tables)
    end_row = start_row + 1
    score = np.float64(tables[LOG_WEIGHTS, end_row, path[-1]])
    transition_counts[end_row, path[-1]] += weight
    previous_label = start_row
    for t in range(len(path)):
        score += emissions[t, path[t]] + tables[LOG_WEIGHTS, previous_label, path[t]]
        token_counts[t, path[t]] += weight
        transition_counts[previous_label, path[t]] += weight
        previous_label = path[t]
    return score
