"""Counter-based random numbers: a value depends on its stream and counter, not on the thread."""

from typing import Any

import numpy as np

from lexweave.kernels.jit import helper, kernel

#: The increment of SplitMix64: 2**64 divided by the golden ratio.
_GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_LOW_32_BITS = np.uint64(0xFFFFFFFF)


@helper
def mix_bits(value: Any) -> np.uint64:
    """Mix a 64-bit integer with the finalizer of SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = np.uint64(value)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@helper
def generate_bits(stream: Any, counter: Any) -> np.uint64:
    """Return the 64 random bits at index `counter` of the stream with the integer key `stream`."""
    return mix_bits(np.uint64(stream) + np.uint64(counter) * _GOLDEN_GAMMA)


@helper
def sample_integer(bits: np.uint64, limit: Any) -> np.int64:
    """Convert the high half of `bits` to an integer in [0, limit), for limit < 2**32."""
    return np.int64(((bits >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))


@helper
def sample_unit_interval(bits: np.uint64) -> float:
    """Convert the low half of `bits` to a float in [0, 1)."""
    return np.float64(bits & _LOW_32_BITS) * 2.0**-32


@helper
def sample_alias(table: np.ndarray, bits: np.uint64) -> np.int64:
    """Convert `bits` to an index, distributed as the weights given to `build_alias_table`."""
    index = sample_integer(bits, table.shape[0])
    alias = np.int64(table[index, 1])
    return index if (bits & _LOW_32_BITS) < table[index, 0] else alias


def build_alias_table(weights: np.ndarray) -> np.ndarray:
    """Return Walker's alias table for sampling in proportion to `weights` (weight_count,).

    Row i of the uint32 (weight_count, 2) result holds the probability of keeping index i, scaled
    to 2**32 - 1, and the index to use otherwise.
    """
    table = np.empty((len(weights), 2), np.uint32)
    table[:, 0] = _LOW_32_BITS
    table[:, 1] = np.arange(len(weights))
    if len(weights):
        masses = weights.astype(np.float64) * (len(weights) / weights.sum(dtype=np.float64))
        _fill_aliases(masses, np.argsort(masses >= 1, kind="stable"), table)
    return table


@kernel
def _fill_aliases(masses: np.ndarray, order: np.ndarray, table: np.ndarray) -> None:
    """Give each underfull row of `table` an overfull row as its alias.

    Parameters
    ----------
    masses : float64 (weight_count,), with mean 1; it is overwritten
    order : int64 (weight_count,); the rows with a mass below 1 come first
    """
    overfull_cursor = 0
    while overfull_cursor < len(masses) and masses[order[overfull_cursor]] < 1:
        overfull_cursor += 1
    underfull_cursor = 0
    while underfull_cursor < overfull_cursor < len(masses):
        row, alias = order[underfull_cursor], order[overfull_cursor]
        table[row, 0] = np.uint32(max(masses[row], 0.0) * 4294967295.0)
        table[row, 1] = alias
        masses[alias] -= 1 - masses[row]
        underfull_cursor += 1
        # An alias that becomes underfull is then the last of the underfull rows.
        if masses[alias] < 1:
            overfull_cursor += 1
