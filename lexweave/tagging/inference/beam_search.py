"""Left-to-right beam search on one sentence. `lattice.py` defines the other parameters.

`lookahead` is float32 (token_count, width). It takes the place of a token's emissions when
hypotheses are ranked. With Viterbi's suffix scores, the final beam is exactly the n best paths.
"""

import numpy as np

from lexweave.kernels.jit import helper
from lexweave.kernels.simd import LANES
from lexweave.kernels.simd_math import load, store
from lexweave.tagging.inference.lattice import LOG_WEIGHTS, LatticeBuffers, count_labels

#: The first index of `LatticeBuffers.beam_scores`.
PREFIX_SCORES, PRIORITIES = range(2)
#: The first index of `LatticeBuffers.beam_links`.
LAST_LABELS, PARENTS = range(2)


@helper
def fill_local_lookahead(emissions: np.ndarray, tables: np.ndarray, lookahead: np.ndarray) -> None:
    """Fill `lookahead` with only the emissions, and at the last token the end transitions."""
    label_count = count_labels(tables)
    for index in range(0, emissions.size, LANES):
        store(lookahead, index, load(emissions, index))
    for label in range(label_count):
        lookahead[len(emissions) - 1, label] += tables[LOG_WEIGHTS, label_count + 1, label]


@helper
def extend_beam(
    emissions: np.ndarray, lookahead: np.ndarray, buffers: LatticeBuffers, t: int, parent_count: int
) -> int:
    """Extend the `parent_count` hypotheses at token t - 1 by each label, and keep the best.

    Return the number of hypotheses at token `t`. They are in descending order of priority.
    """
    scores, priorities = buffers.beam_scores[PREFIX_SCORES], buffers.beam_scores[PRIORITIES]
    labels, parents = buffers.beam_links[LAST_LABELS], buffers.beam_links[PARENTS]
    label_count, beam_size = count_labels(buffers.tables), scores.shape[1]
    kept_count = 0
    for parent in range(parent_count if t else 1):
        previous_label = np.int64(labels[t - 1, parent]) if t else label_count
        parent_score = scores[t - 1, parent] if t else 0.0
        for label in range(label_count):
            score = parent_score + buffers.tables[LOG_WEIGHTS, previous_label, label]
            priority = score + lookahead[t, label]
            min_priority = priorities[t, beam_size - 1] if kept_count == beam_size else -np.inf
            if priority > min_priority:
                # Insertion sort. In a full beam, this overwrites the last hypothesis.
                rank = min(kept_count, beam_size - 1)
                kept_count = min(kept_count + 1, beam_size)
                while rank and priorities[t, rank - 1] < priority:
                    scores[t, rank] = scores[t, rank - 1]
                    priorities[t, rank] = priorities[t, rank - 1]
                    labels[t, rank] = labels[t, rank - 1]
                    parents[t, rank] = parents[t, rank - 1]
                    rank -= 1
                scores[t, rank] = score + emissions[t, label]
                priorities[t, rank] = priority
                labels[t, rank] = label
                parents[t, rank] = parent
    return kept_count


@helper
def trace_hypothesis(
    buffers: LatticeBuffers, first_token: int, last_token: int, rank: int, path: np.ndarray
) -> None:
    """Write hypothesis `rank` at `last_token` to `path[first_token : last_token + 1]`."""
    for t in range(last_token, first_token - 1, -1):
        path[t] = buffers.beam_links[LAST_LABELS, t, rank]
        rank = buffers.beam_links[PARENTS, t, rank]
