"""The expected transition counts of Baum-Welch, accurate for any number of observations."""

import numpy as np

from lexweave.kernels.jit import helper, kernel
from lexweave.kernels.simd import LANES
from lexweave.kernels.simd_math import load, multiply, store
from lexweave.tagging.inference.decoding import ChainBatch
from lexweave.tagging.inference.forward_backward import (
    add_expected_counts,
    add_transition_marginals,
    compute_pair_probability,
)
from lexweave.tagging.inference.lattice import (
    BACKWARD_LAYER,
    LatticeBuffers,
    count_labels,
    fill_transition_tables,
    move_to_emissions,
)

#: Counts are summed in float32 over at most about this many tokens, and then in float64.
_TOKENS_PER_BLOCK = 1 << 10


def count_transitions(chains: ChainBatch) -> tuple[float, np.ndarray]:
    """Replace `chains.emissions` by the marginals. Return the summed log partition and the counts.

    The counts are float64 (state_count + 1, width). The last row counts the start states.
    """
    counts = np.zeros((chains.label_count + 1, chains.penalties.shape[1]), np.float64)
    log_partition = _count_transitions_kernel(
        *chains.create_kernel_arguments(), chains.emissions, np.zeros_like(chains.penalties), counts
    )
    return log_partition, counts


@kernel
def _count_transitions_kernel(
    offsets: np.ndarray,
    transitions: np.ndarray,
    penalties: np.ndarray,
    buffers: LatticeBuffers,
    token_scores: np.ndarray,
    block_counts: np.ndarray,
    counts: np.ndarray,
) -> float:
    """Add to `counts`, float64 (state_count + 1, width). Return the sum of the log partitions.

    Parameters
    ----------
    offsets, transitions, penalties : those of a `ChainBatch`
    token_scores : its emissions, which become the marginals
    block_counts : float32 (state_count + 2, width), a buffer of zeros
    """
    shift = np.float64(fill_transition_tables(transitions, penalties, buffers.tables))
    state_count = count_labels(buffers.tables)
    total_log_partition = 0.0
    pending_token_count = 0
    for sequence in range(len(offsets) - 1):
        marginals = token_scores[offsets[sequence] : offsets[sequence + 1]]
        token_count = len(marginals)
        if not token_count:
            continue
        emissions = buffers.emissions[:token_count]
        move_to_emissions(marginals, state_count, emissions)
        log_partition, is_scaled = add_expected_counts(
            emissions, buffers, 1.0, marginals, block_counts[:0]
        )
        total_log_partition += log_partition + shift * (token_count + 1)
        if is_scaled:
            if token_count > _TOKENS_PER_BLOCK:
                _remove_drift(marginals, buffers.layers[BACKWARD_LAYER])
            for start in range(0, token_count - 1, _TOKENS_PER_BLOCK):
                stop = min(start + _TOKENS_PER_BLOCK, token_count - 1)
                add_transition_marginals(buffers, start, stop, 1.0, block_counts)
                pending_token_count += stop - start
                if pending_token_count >= _TOKENS_PER_BLOCK:
                    _flush_block(block_counts, counts)
                    pending_token_count = 0
        else:
            for t in range(1, token_count):
                for i in range(state_count):
                    for j in range(state_count):
                        counts[i, j] += compute_pair_probability(
                            emissions, buffers, log_partition, is_scaled, t, i, j
                        )
        for state in range(state_count):
            counts[state_count, state] += marginals[0, state]
    _flush_block(block_counts, counts)
    return total_log_partition


@helper
def _remove_drift(marginals: np.ndarray, backward: np.ndarray) -> None:
    """Scale row t of both float32 (token_count, width) arrays so that its marginals sum to 1.

    The forward pass reuses the scales of the backward pass, so its rounding errors accumulate.
    """
    width = marginals.shape[1]
    for t in range(len(marginals)):
        row_sum = np.float32(0)
        for state in range(width):
            row_sum += marginals[t, state]
        scale = np.float32(1) / row_sum
        for index in range(t * width, (t + 1) * width, LANES):
            store(marginals, index, multiply(load(marginals, index), scale))
            store(backward, index, multiply(load(backward, index), scale))


@helper
def _flush_block(block_counts: np.ndarray, counts: np.ndarray) -> None:
    """Move the float32 transition counts to the float64 `counts`."""
    for i in range(len(counts) - 1):
        for j in range(counts.shape[1]):
            counts[i, j] += block_counts[i, j]
            block_counts[i, j] = 0
