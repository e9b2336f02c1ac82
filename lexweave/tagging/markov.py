"""Markov chains and discrete hidden Markov models. States and symbols are numbered from 0."""

import hashlib
import math
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lexweave.errors import InputError
from lexweave.io.splits import compute_shard_count
from lexweave.job.context import open_transient_job
from lexweave.job.options import EngineOptions
from lexweave.job.parameter_names import python_entry_point
from lexweave.kernels.arrays import compute_offsets, freeze_arrays
from lexweave.kernels.jit import kernel
from lexweave.tagging.baum_welch import (
    HmmParameters,
    SymbolSequences,
    distribute_sequences,
    reestimate_parameters,
)
from lexweave.tagging.inference.decoding import ChainBatch

_OBSERVATIONS_PER_SHARD = 1 << 16
#: The stationary distribution is taken after 2 ** _SQUARING_COUNT steps.
_SQUARING_COUNT = 64


class MarkovChain:
    """A Markov chain with a finite number of states.

    Parameters
    ----------
    transitions : (state_count, state_count); element [i, j] is the probability of a step from
        state i to state j

    Examples
    --------
    >>> weather = MarkovChain([[0.9, 0.1], [0.3, 0.7]])
    >>> weather.stationary().round(2).tolist()
    [0.75, 0.25]
    """

    transitions: NDArray[np.float64]

    def __init__(self, transitions: ArrayLike) -> None:
        state_count = len(np.atleast_1d(transitions))
        shape = (state_count, state_count)
        self.transitions = _parse_distributions(transitions, "transitions", shape)

    def forward(self, distribution: ArrayLike, steps: int = 1) -> NDArray[np.float64]:
        """Return the distribution (state_count,) over the states, `steps` after `distribution`."""
        start = _parse_distributions(distribution, "distribution", self.transitions.shape[:1])
        if steps < 0:
            raise InputError(f"steps must be at least 0, not {steps}.")
        return start @ np.linalg.matrix_power(self.transitions, steps)

    def stationary(self) -> NDArray[np.float64]:
        """Return the long-run distribution (state_count,) of the states, from a uniform start."""
        # The lazy chain has the same stationary distributions, and is aperiodic.
        power = (self.transitions + np.eye(len(self.transitions))) / 2
        for _ in range(_SQUARING_COUNT):
            power = power @ power
            power /= power.sum(axis=1, keepdims=True)
        return power.mean(axis=0)


class HMM(MarkovChain):
    """A hidden Markov model. Its observations are integer symbols in [0, symbol_count).

    Parameters
    ----------
    transitions : (state_count, state_count), as for `MarkovChain`
    emissions : (state_count, symbol_count), the probability of each symbol in each state
    start : (state_count,), the distribution at the first observation; by default, uniform

    Examples
    --------
    >>> umbrella = HMM([[0.7, 0.3], [0.3, 0.7]], [[0.1, 0.9], [0.8, 0.2]])
    >>> umbrella.most_likely_path([1, 1, 0, 1, 1]).tolist()
    [0, 0, 1, 0, 0]
    """

    emissions: NDArray[np.float64]
    start: NDArray[np.float64]
    #: Set by `fit`: the log-likelihood before each update.
    history: list[float]

    def __init__(
        self, transitions: ArrayLike, emissions: ArrayLike, start: ArrayLike | None = None
    ) -> None:
        super().__init__(transitions)
        state_count = len(self.transitions)
        if start is None:
            start = np.full(state_count, 1 / state_count)
        self.emissions = _parse_distributions(emissions, "emissions", (state_count, None))
        self.start = _parse_distributions(start, "start", (state_count,))

    def filter(self, observations: ArrayLike) -> NDArray[np.float64]:
        """Return (observation_count, state_count): P(state at t | observations up to t)."""
        beliefs = self.emissions.T[self._parse_observations(observations)].copy()
        _run_filter(*freeze_arrays((self.start, self.transitions)), beliefs)
        _check_possible(bool(np.isfinite(beliefs).all()))
        return beliefs

    def predict(self, observations: ArrayLike, steps: int = 1) -> NDArray[np.float64]:
        """Return the distribution (state_count,) over the states, `steps` after `observations`."""
        beliefs = self.filter(observations)
        if not len(beliefs):
            return self.forward(self.start, steps - 1)
        return self.forward(beliefs[-1], steps)

    def smooth(self, observations: ArrayLike) -> NDArray[np.float64]:
        """Return (observation_count, state_count): P(state at t | all `observations`)."""
        marginals = self._create_chain(observations).compute_marginals()
        _check_possible(math.isfinite(marginals.log_partitions[0]))
        beliefs = marginals.token_probabilities[:, : len(self.start)].astype(np.float64)
        # Rounding errors in float32 scale the rows of a long sequence.
        return beliefs / beliefs.sum(axis=1, keepdims=True)

    def log_likelihood(self, observations: ArrayLike) -> float:
        """Return the natural logarithm of the probability of `observations`."""
        return float(self._create_chain(observations).compute_marginals().log_partitions[0])

    def most_likely_path(self, observations: ArrayLike) -> NDArray[np.int32]:
        """Return the most probable states (observation_count,), by the Viterbi algorithm."""
        path = self._create_chain(observations).find_best_paths()
        _check_possible(bool((path >= 0).all()))
        return path

    def sample(self, length: int, seed: int = 0) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return random states (length,) and their observations (length,)."""
        uniform_samples = np.random.default_rng(seed).random((2, length))
        states, symbols = np.empty((2, length), np.int64)
        cumulative_transitions = np.vstack([self.transitions, self.start]).cumsum(axis=1)
        cumulative_emissions = self.emissions.cumsum(axis=1)
        _sample_sequence(
            cumulative_transitions, cumulative_emissions, uniform_samples, states, symbols
        )
        return states, symbols

    @python_entry_point
    def fit(
        self,
        sequences: Iterable[ArrayLike],
        iterations: int = 100,
        tolerance: float = 1e-4,
        **options: Any,
    ) -> Self:
        """Update this model by Baum-Welch, and return it.

        A state that is never visited or never left keeps its row. `history` gets the
        log-likelihood before each update.

        Parameters
        ----------
        sequences : sequences of observations, of any lengths
        iterations : the maximum number of updates
        tolerance : stop when an update raises the log-likelihood by less
        options : those of every job, such as `shards` and `master`
        """
        symbol_arrays = [self._parse_observations(sequence) for sequence in sequences]
        offsets = compute_offsets(list(map(len, symbol_arrays)))
        observation_count = int(offsets[-1])
        if not observation_count:
            raise InputError("sequences has no observations to fit.")
        training_data = SymbolSequences(offsets, np.concatenate(symbol_arrays))
        self.history = []
        with open_transient_job("hmm", EngineOptions.create({"quiet": True} | options)) as job:
            if job.options.checkpoint:
                for array in (*training_data, *self._get_parameters()):
                    job.add_dependency(hashlib.sha256(array.tobytes()).hexdigest())
            shard_count = compute_shard_count(observation_count, _OBSERVATIONS_PER_SHARD, minimum=1)
            engine = job.start_engine(shard_count)
            distribute_sequences(engine, training_data)
            for _ in range(iterations):
                log_likelihood, parameters = reestimate_parameters(engine, self._get_parameters())
                _check_possible(math.isfinite(log_likelihood))
                self.history.append(log_likelihood)
                self.start, self.transitions, self.emissions = parameters
                if len(self.history) > 1 and log_likelihood - self.history[-2] < tolerance:
                    break
        return self

    def _get_parameters(self) -> HmmParameters:
        return HmmParameters(self.start, self.transitions, self.emissions)

    def _parse_observations(self, observations: ArrayLike) -> NDArray[np.int64]:
        symbols = np.asarray(observations)
        symbol_count = self.emissions.shape[1]
        is_integer = symbols.dtype.kind in "iub" or not symbols.size
        if symbols.ndim != 1 or not is_integer or ((symbols < 0) | (symbols >= symbol_count)).any():
            raise InputError(
                f"observations must be a list of integers from 0 to {symbol_count - 1}."
            )
        return symbols.astype(np.int64)

    def _create_chain(self, observations: ArrayLike) -> ChainBatch:
        symbols = self._parse_observations(observations)
        sequences = SymbolSequences(compute_offsets([len(symbols)]), symbols)
        return self._get_parameters().create_chains(sequences)


def _parse_distributions(
    values: ArrayLike, parameter_name: str, shape: tuple[int | None, ...]
) -> NDArray[np.float64]:
    """Check that the rows of `values` are distributions. None in `shape` allows any length."""
    rows = np.array(values, np.float64)
    if rows.ndim != len(shape) or any(
        expected not in (None, actual) for expected, actual in zip(shape, rows.shape, strict=True)
    ):
        raise InputError(f"{parameter_name} must have the shape {shape}, not {rows.shape}.")
    row_sums = rows.sum(axis=-1, keepdims=True)
    if not ((rows >= 0).all() and np.allclose(row_sums, 1, atol=1e-5)):
        raise InputError(f"{parameter_name} must hold probabilities that sum to 1 in each row.")
    return rows / row_sums


def _check_possible(is_possible: bool) -> None:
    if not is_possible:
        raise InputError("the observations have probability 0 under this model.")


@kernel
def _run_filter(start: np.ndarray, transitions: np.ndarray, beliefs: np.ndarray) -> None:
    """Run the normalized forward pass. All arrays are float64.

    Parameters
    ----------
    start, transitions : (state_count,) and (state_count, state_count)
    beliefs : (observation_count, state_count); the emission probabilities on entry
    """
    # beliefs[t, j] is proportional to emission[t, j] * sum_i beliefs[t - 1, i] * transitions[i, j]
    for t in range(len(beliefs)):
        for state in range(len(start)):
            prior = (beliefs[t - 1] * transitions[:, state]).sum() if t else start[state]
            beliefs[t, state] *= prior
        beliefs[t] /= beliefs[t].sum()


@kernel
def _sample_sequence(
    cumulative_transitions: np.ndarray,
    cumulative_emissions: np.ndarray,
    uniform_samples: np.ndarray,
    states: np.ndarray,
    symbols: np.ndarray,
) -> None:
    """Fill `states` and `symbols`, int64 (length,), by inverse transform sampling.

    Parameters
    ----------
    cumulative_transitions : float64 (state_count + 1, state_count); the last row is the start
    cumulative_emissions : float64 (state_count, symbol_count)
    uniform_samples : float64 (2, length), in [0, 1)
    """
    state = len(cumulative_transitions) - 1
    for t in range(len(states)):
        thresholds = cumulative_transitions[state]
        state = np.searchsorted(thresholds, uniform_samples[0, t] * thresholds[-1], "right")
        thresholds = cumulative_emissions[state]
        symbols[t] = np.searchsorted(thresholds, uniform_samples[1, t] * thresholds[-1], "right")
        states[t] = state
