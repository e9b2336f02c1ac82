"""Decode under limits on how often a label occurs, by integer programming (Roth and Yih, 2005)."""

from typing import NamedTuple

import numpy as np

from lexweave.kernels.arrays import expand_row_indices
from lexweave.linear_model.examples import UNKNOWN_LABEL
from lexweave.tagging.inference.decoding import ChainBatch


class LabelCountLimits(NamedTuple):
    """Bounds on the number of a sentence's tokens that have certain labels."""

    #: bool (limit_count, label_count): the labels that each limit counts.
    label_masks: np.ndarray
    #: Numbers (limit_count,).
    minimums: np.ndarray
    maximums: np.ndarray


def enforce_limits(chains: ChainBatch, path: np.ndarray, limits: LabelCountLimits) -> None:
    """Decode again each sentence whose part of `path`, int32 (token_count,), violates a limit.

    `path` is updated. A sentence with no solution gets `UNKNOWN_LABEL`.
    """
    sentence_indices = expand_row_indices(chains.offsets)
    lengths = np.diff(chains.offsets)
    counts = np.column_stack(
        [np.bincount(sentence_indices, mask[path], len(lengths)) for mask in limits.label_masks]
    )
    is_violated = ((counts < limits.minimums) | (counts > limits.maximums)).any(axis=1)
    transitions = chains.transitions + chains.penalties
    for sentence in np.flatnonzero(is_violated & (lengths > 0)):
        tokens = slice(chains.offsets[sentence], chains.offsets[sentence + 1])
        path[tokens] = _solve_integer_program(chains.emissions[tokens], transitions, limits)


def _solve_integer_program(
    emissions: np.ndarray, transitions: np.ndarray, limits: LabelCountLimits
) -> np.ndarray:
    """Return the best path (token_count,) within `limits`, as one unit of flow through the lattice.

    A binary variable is an edge from a label at one token to a label at the next. Node
    `t * label_count + i` is label i at token t - 1, and node 0 is the source.
    """
    from scipy import optimize, sparse

    token_count, label_count = len(emissions), len(transitions) - 2
    transitions = transitions[:, :label_count]
    edge_scores = np.full((token_count, label_count, label_count), -np.inf)
    edge_scores[0, 0] = transitions[label_count]
    edge_scores[1:] = transitions[:label_count]
    edge_scores += emissions[:, None, :label_count]
    edge_scores[-1] += transitions[label_count + 1]
    tokens, previous_labels, labels = np.nonzero(np.isfinite(edge_scores))

    edge_count = len(tokens)
    shape = ((token_count + 1) * label_count, edge_count)
    # The nodes of the last token are sinks, so they have no conservation constraint.
    outflow, inflow = (
        sparse.csr_array((np.ones(edge_count), (nodes, np.arange(edge_count))), shape)[
            :-label_count
        ]
        for nodes in (tokens * label_count + previous_labels, (tokens + 1) * label_count + labels)
    )
    supply = np.eye(1, token_count * label_count)[0]
    solution = optimize.milp(
        -edge_scores[tokens, previous_labels, labels],
        integrality=1,
        bounds=(0, 1),
        constraints=[
            (outflow - inflow, supply, supply),
            (limits.label_masks[:, labels].astype(float), limits.minimums, limits.maximums),
        ],
        options={"mip_rel_gap": 0},
    )
    return labels[solution.x > 0.5] if solution.success else np.full(token_count, UNKNOWN_LABEL)
