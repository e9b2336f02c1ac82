"""`MarkovChain` and `HMM`, against textbook examples and hmmlearn."""

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM

from lexweave import InputError
from lexweave.tagging import HMM, MarkovChain
from tests.support import RUNTIMES

UMBRELLA = HMM([[0.7, 0.3], [0.3, 0.7]], [[0.1, 0.9], [0.8, 0.2]])


def test_markov_chain_matches_the_weather_example():
    weather = MarkovChain([[0.9, 0.1], [0.3, 0.7]])
    assert weather.stationary() == pytest.approx([0.75, 0.25])
    assert weather.forward([1, 0], 2) == pytest.approx([0.84, 0.16])
    assert MarkovChain([[0, 1], [1, 0]]).stationary() == pytest.approx([0.5, 0.5])


def test_hmm_matches_the_umbrella_example():
    assert UMBRELLA.filter([1, 1])[:, 0] == pytest.approx([0.818, 0.883], abs=5e-4)
    assert UMBRELLA.predict([1])[0] == pytest.approx(0.627, abs=5e-4)
    assert UMBRELLA.smooth([1, 1])[0, 0] == pytest.approx(0.883, abs=5e-4)
    assert UMBRELLA.most_likely_path([1, 1, 0, 1, 1]).tolist() == [0, 0, 1, 0, 0]


def test_samples_follow_the_model():
    states, symbols = UMBRELLA.sample(50_000)
    assert np.mean(states[1:] == states[:-1]) == pytest.approx(0.7, abs=0.01)
    assert np.mean(symbols[states == 0]) == pytest.approx(0.9, abs=0.01)


@pytest.mark.parametrize("runtime", RUNTIMES[:2])
def test_baum_welch_matches_hmmlearn(get_runtime_options, runtime):
    rng = np.random.default_rng(0)
    start = rng.dirichlet(np.ones(3))
    transitions = rng.dirichlet(np.ones(3), 3)
    emissions = rng.dirichlet(np.ones(4), 3)
    lengths = rng.integers(1, 60, 40)
    sequences = [rng.integers(4, size=length) // rng.integers(1, 3) for length in lengths]
    peer = CategoricalHMM(3, n_iter=8, tol=-np.inf, init_params="")
    peer.startprob_, peer.transmat_, peer.emissionprob_ = start, transitions, emissions
    peer.fit(np.concatenate(sequences)[:, None], list(map(len, sequences)))
    model = HMM(transitions, emissions, start).fit(
        sequences, 8, 0, shards=3, **get_runtime_options(runtime)
    )
    assert model.transitions == pytest.approx(peer.transmat_, abs=1e-4)
    assert model.emissions == pytest.approx(peer.emissionprob_, abs=1e-4)
    assert model.start == pytest.approx(peer.startprob_, abs=1e-4)
    assert model.log_likelihood(sequences[0]) == pytest.approx(
        peer.score(sequences[0][:, None]), 1e-4
    )


def test_state_without_counts_keeps_its_distribution():
    model = HMM([[0, 1, 0], [0.5, 0.5, 0], [0.2, 0.3, 0.5]], np.full((3, 2), 0.5), [1, 0, 0])
    model.fit([[0, 1], [0, 1], []])
    assert model.transitions[1:] == pytest.approx(np.array([[0.5, 0.5, 0], [0.2, 0.3, 0.5]]))
    assert model.emissions == pytest.approx(np.array([[1, 0], [0, 1], [0.5, 0.5]]))


def test_invalid_models_and_observations_are_rejected():
    with pytest.raises(InputError, match="sum to 1"):
        MarkovChain([[0.5, 0.4], [0, 1]])
    with pytest.raises(InputError, match="integers from 0 to 1"):
        UMBRELLA.filter([2])
    absorbing_model = HMM(np.eye(2), np.eye(2))
    for method in (
        absorbing_model.filter,
        absorbing_model.smooth,
        absorbing_model.most_likely_path,
    ):
        with pytest.raises(InputError, match="probability 0"):
            method([0, 1])


@pytest.mark.parametrize("sequence_count", [1, 2000])
def test_baum_welch_counts_keep_their_precision(sequence_count):
    # Equal terms round the same way each time, so float32 sums of them are biased.
    sequences = np.tile([0, 0, 1, 1], 100_000).reshape(sequence_count, -1)
    transitions, emissions = np.array([[0.7, 0.3], [0.4, 0.6]]), np.array([[0.1, 0.9], [0.8, 0.2]])
    peer = CategoricalHMM(2, n_iter=1, init_params="", implementation="scaling")
    peer.startprob_, peer.transmat_, peer.emissionprob_ = np.full(2, 0.5), transitions, emissions
    peer.fit(sequences.reshape(-1, 1), [sequences.shape[1]] * sequence_count)
    model = HMM(transitions, emissions).fit(sequences, iterations=1, shards=1)
    assert model.transitions == pytest.approx(peer.transmat_, rel=1e-5)
    assert model.emissions == pytest.approx(peer.emissionprob_, rel=1e-5)


def test_checkpoint_of_other_observations_is_rejected(tmp_path):
    parameters = [[0.9, 0.1], [0.3, 0.7]], [[0.6, 0.4], [0.2, 0.8]]
    HMM(*parameters).fit([[0, 1, 1]], iterations=2, checkpoint=tmp_path / "checkpoint")
    with pytest.raises(InputError, match="checkpoint"):
        HMM(*parameters).fit([[1, 0, 0]], iterations=2, checkpoint=tmp_path / "checkpoint")
