"""The second stage, and the calibration of entity probabilities."""

import numpy as np
import pyarrow as pa
import pytest
from sklearn.linear_model import LogisticRegression

import lexweave
from lexweave import InputError
from lexweave.kernels.arrays import TEXT, compute_offsets
from lexweave.tagging.batches import SequenceBatch
from lexweave.tagging.calibration import Calibration, count_outcomes, fit_calibration
from lexweave.tagging.features.extractor import FeatureExtractor, TokenAttributes
from lexweave.tagging.inference.decoding import ChainBatch
from lexweave.tagging.labels import LabelScheme
from lexweave.tagging.second_stage import WEIGHT_NAMES, collect_evidence
from tests.tagging import toy

SCHEME = LabelScheme.from_pair_counts({("O", "B-A"): 1, ("O", "B-B"): 1}, "bio")


def create_chains(rng, sentences, documents):
    offsets = compute_offsets(list(map(len, sentences)))
    tokens = pa.array([token for tokens in sentences for token in tokens], TEXT)
    batch = SequenceBatch(offsets, pa.array(documents), {"token": tokens})
    penalties = SCHEME.compute_penalties()
    scores = rng.normal(size=(len(penalties) + len(tokens), penalties.shape[1]))
    chains = ChainBatch.from_scores(scores.astype(np.float32), offsets, penalties)
    return chains, TokenAttributes(batch, FeatureExtractor([])).mentions


@pytest.mark.parametrize("seed", range(3))
def test_evidence_matches_comparison_of_all_pairs(seed):
    rng = np.random.default_rng(seed)
    sentences = [["so", *rng.choice(["Ab", "Cd", "x", "1"], 3).tolist()] for _ in range(12)]
    documents = np.arange(12) // 5
    chains, mentions = create_chains(rng, sentences, documents)
    path = chains.find_best_paths()
    evidence = collect_evidence(SCHEME, chains, path, mentions)
    marginals = chains.compute_marginals().token_probabilities
    probabilities = np.column_stack([marginals[:, :2] + marginals[:, 2:4], marginals[:, 4]])

    units = {}
    for index, label in enumerate(path):
        if SCHEME.labels[label].startswith("I"):
            units[index] = units[index - 1]
            units[index].append(index)
        elif SCHEME.labels[label] != "O" or sentences[index // 4][index % 4].istitle():
            units[index] = [index]

    def describe(index):
        padded = ["<>", *sentences[index // 4], "<>"]
        start, stop = units[index][0] % 4 + 1, units[index][-1] % 4 + 2
        context = ["X" if padded[i].istitle() else padded[i] for i in (start - 1, stop)]
        return padded[index % 4 + 1], padded[start:stop], context

    expected = np.zeros_like(evidence.values)
    for row, index in enumerate(units):
        word, text, context = describe(index)
        weights = np.zeros((3, len(path)))
        for other in units:
            other_word, other_text, other_context = describe(other)
            if other != index and documents[other // 4] == documents[index // 4]:
                weights[int(text != other_text), other] = word == other_word
                weights[2, other] = (context == other_context and text != other_text) / len(
                    other_text
                )
        first = 3 * (len(text) > 1)
        differences = weights @ (probabilities - probabilities[index])
        expected[row, first : first + 3] = differences / (weights.sum(axis=1, keepdims=True) + 1)
    assert evidence.tokens.tolist() == list(units)
    assert evidence.values == pytest.approx(expected, abs=1e-5)

    # The gradient is the adjoint of the scores.
    weights, residuals = rng.normal(size=len(WEIGHT_NAMES)), rng.normal(size=marginals.shape)
    scores = np.zeros_like(residuals)
    evidence.add_scores(weights, scores)
    gradient = evidence.compute_gradient(residuals)
    assert gradient @ weights == pytest.approx(np.sum(scores * residuals), abs=1e-4)


@pytest.mark.parametrize(("slope", "intercept"), [(1.0, -1.5), (0.2, 0.5), (2.0, 0.0)])
def test_calibration_matches_logistic_regression(slope, intercept):
    rng = np.random.default_rng(0)
    log_odds = rng.uniform(-4, 10, 100_000)
    is_correct = rng.logistic(size=len(log_odds)) < slope * log_odds + intercept
    probabilities = 1 / (1 + np.exp(-log_odds))
    calibration = fit_calibration(count_outcomes(probabilities, is_correct), Calibration())
    peer = LogisticRegression().fit(log_odds[:, None], is_correct)
    expected = peer.predict_proba(log_odds[:, None])[:, 1]
    assert np.abs(calibration.calibrate(probabilities) - expected).max() < 0.01
    assert calibration.calibrate(np.array([0.0, 1.0])).tolist() == [0, 1]


def generate_noisy_records(seed, count):
    """Word `wN` is an entity with probability N / 10."""
    rng = np.random.default_rng(seed)
    return [
        {"tokens": ["a", f"w{n}", "b"], "labels": ["O", "B-X" if u < n / 10 else "O", "O"]}
        for n, u in zip(rng.integers(1, 10, count), rng.random(count), strict=True)
    ]


@pytest.mark.parametrize("has_dev", [False, True])
def test_probabilities_are_the_true_frequencies_despite_miss_cost(has_dev):
    dev = generate_noisy_records(1, 2000) if has_dev else None
    model = lexweave.train(generate_noisy_records(0, 6000), dev=dev, miss_cost=4, quiet=True)
    entities = lexweave.tag([["a", f"w{n}", "b"] for n in (5, 7, 9)], model=model)
    probabilities = entities.table("entities")["probability"].to_pylist()
    assert probabilities == pytest.approx([0.5, 0.7, 0.9], abs=0.07)


def test_min_probability_removes_entities_and_their_labels(tagger):
    tokens = ["we", "met", "Kurt", "near", "Qwerty"]
    all_entities = lexweave.Tagger(tagger)(" ".join(tokens))
    best = max(all_entities, key=lambda entity: entity.probability)
    assert (best.text, len(all_entities) > 1) == ("Kurt", True)
    strict = lexweave.Tagger(tagger, min_probability=best.probability)
    result = lexweave.tag([tokens], model=tagger, min_probability=best.probability)
    assert strict(" ".join(tokens)) == [best]
    assert result.table("entities")["text"].to_pylist() == ["Kurt"]
    expected = [["O", "O", "B-PER", "O", "O"]]
    assert toy.get_labels(result) == strict.label_tokens(pa.array([tokens])).to_pylist() == expected


def test_min_probability_needs_entity_labels():
    model = lexweave.train([{"tokens": ["a", "b"], "labels": ["DET", "NOUN"]}], quiet=True)
    with pytest.raises(InputError, match="needs a model whose labels mark entities"):
        lexweave.Tagger(model, min_probability=0.5)
