"""The Baum-Welch algorithm (Rabiner, 1989, section III-C), with the E-step on the shards."""

from typing import NamedTuple

import numpy as np

from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.kernels.simd import pad_rows
from lexweave.tagging.expected_counts import count_transitions
from lexweave.tagging.inference.decoding import ChainBatch

_SEQUENCES = "hmm.sequences"
_COUNTS = "hmm.counts"


class SymbolSequences(NamedTuple):
    #: int64 (sequence_count + 1,). Sequence i has the symbols offsets[i]:offsets[i + 1].
    offsets: np.ndarray
    #: int64 (observation_count,).
    symbols: np.ndarray


class HmmParameters(NamedTuple):
    """Float64 arrays whose rows are probability distributions."""

    #: (state_count,).
    start: np.ndarray
    #: (state_count, state_count).
    transitions: np.ndarray
    #: (state_count, symbol_count).
    emissions: np.ndarray

    def create_chains(self, sequences: SymbolSequences) -> ChainBatch:
        """Return the lattices whose path scores are the log joint probabilities."""
        end_weights = np.ones(len(self.start))
        # The padding and each zero probability become -inf.
        with np.errstate(divide="ignore"):
            log_transitions = np.log(
                pad_rows(np.vstack([self.transitions, self.start, end_weights]))
            )
            log_emissions = np.log(pad_rows(self.emissions.T))
        penalties = np.zeros_like(log_transitions)
        emissions = log_emissions[sequences.symbols]
        return ChainBatch(sequences.offsets, emissions, log_transitions, penalties)


def distribute_sequences(engine: Engine, sequences: SymbolSequences) -> None:
    """Give each shard whole sequences with about the same number of observations."""
    engine.defer(step(_store_sequences, engine.share(sequences)))


def reestimate_parameters(engine: Engine, parameters: HmmParameters) -> tuple[float, HmmParameters]:
    """Run one iteration on the distributed sequences.

    Return the log-likelihood of `parameters`, and their update. If the log-likelihood is not
    finite, return `parameters` unchanged.
    """
    totals = engine.aggregate(_COUNTS, step(_compute_expected_counts, parameters)).collect()
    log_likelihood = float(totals[0])
    if not np.isfinite(log_likelihood):
        return log_likelihood, parameters
    counts = np.split(totals[1:], np.cumsum([parameters.start.size, parameters.transitions.size]))
    return log_likelihood, HmmParameters(*map(_normalize_counts, counts, parameters))


def _normalize_counts(flat_counts: np.ndarray, previous: np.ndarray) -> np.ndarray:
    """Return distributions shaped like `previous`, whose row is kept where there are no counts."""
    counts = flat_counts.reshape(previous.shape)
    row_sums = counts.sum(axis=-1, keepdims=True)
    return np.divide(counts, row_sums, out=previous.copy(), where=row_sums > 0)


@writes(_SEQUENCES)
def _store_sequences(shard: Shard, sequences: SymbolSequences) -> None:
    offsets, symbols = sequences
    observation_bounds = offsets[-1] * (shard.index + np.arange(2)) // shard.shard_count
    start, stop = np.searchsorted(offsets, observation_bounds)
    shard[_SEQUENCES] = SymbolSequences(
        offsets[start : stop + 1] - offsets[start], symbols[offsets[start] : offsets[stop]].copy()
    )


def _compute_expected_counts(shard: Shard, parameters: HmmParameters) -> np.ndarray:
    """Return one float64 vector: the log-likelihood, then the counts of each of `parameters`."""
    sequences: SymbolSequences = shard[_SEQUENCES]
    state_count, symbol_count = parameters.emissions.shape
    chains = parameters.create_chains(sequences)
    log_likelihood, counts = count_transitions(chains)
    marginals = chains.emissions
    start_counts = counts[state_count, :state_count]
    transition_counts = counts[:state_count, :state_count].ravel()
    emission_counts = [
        np.bincount(sequences.symbols, marginals[:, state], symbol_count)
        for state in range(state_count)
    ]
    return np.concatenate([[log_likelihood], start_counts, transition_counts, *emission_counts])
