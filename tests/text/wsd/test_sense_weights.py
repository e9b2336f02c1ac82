"""`--sense-weights`."""

import numpy as np
import pytest

import lexweave
from lexweave import InputError
from lexweave.components.disambiguator import Disambiguator
from lexweave.text.wsd.pinned_weights import PinnedWeights

SLOPE, INSTITUTION, FLIGHT = "bank%1:17:01::", "bank%1:14:00::", "bank%1:04:00::"
TEXT = "The banks lend money on a deposit."


def find_bank_sense(**options):
    return Disambiguator(**options)(TEXT)[0].sense


def test_pinned_sense_wins_with_and_without_a_model(model, write_file):
    path = write_file("weights.csv", f"sense,weight\n{FLIGHT},1\n")
    [row, *_] = lexweave.disambiguate([TEXT], sense_weights=path).table("tokens").to_pylist()
    assert row["sense"] == FLIGHT
    assert find_bank_sense(model=model, sense_weights={INSTITUTION: 0}) != INSTITUTION


def test_build_stores_pinned_weights_and_disambiguate_overrides_them():
    corpus = ["the bank and the banks lend money"] * 9
    result = lexweave.build(corpus, sense_weights=[(FLIGHT, 0.7), (INSTITUTION, 0)], quiet=True)
    weights = dict(result.senses_of("bank"))
    assert (weights[FLIGHT], weights[INSTITUTION]) == pytest.approx((0.7, 0), abs=1e-6)
    assert sum(weights.values()) == pytest.approx(1)
    assert result.senses_of("banks")[0][0] == FLIGHT
    assert find_bank_sense(model=result) != INSTITUTION
    columns = {"sense": [INSTITUTION], "weight": [1]}
    assert find_bank_sense(model=result, sense_weights=columns) == INSTITUTION


@pytest.mark.parametrize("seed", range(5))
def test_other_senses_share_the_remainder_in_proportion(wordnet, seed):
    rng = np.random.default_rng(seed)
    lemmas, priors = wordnet.senses.lemmas, wordnet.compute_sense_priors()
    senses = np.flatnonzero(lemmas == wordnet.lemmas.index("bank").as_py())
    pinned_senses, weights = rng.choice(senses, 3, replace=False), rng.random(3) * (seed + 1) / 4
    pinned = PinnedWeights.from_senses(wordnet, pinned_senses, weights)
    actual = pinned.apply(wordnet, lemmas, np.arange(len(priors)), priors)

    expected, others = priors.copy(), np.setdiff1d(senses, pinned_senses)
    total = priors[senses].sum()
    expected[pinned_senses] = total * weights / max(1, weights.sum())
    expected[others] *= total * max(0, 1 - weights.sum()) / priors[others].sum()
    np.testing.assert_allclose(actual, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            f"sense\tweight\n{SLOPE}\t1\nbank%9\t1\n",
            r"tsv:3: .* no sense 'bank%9'.* include bank%1",
        ),
        ("# a comment\nzzyzx\t1\n", "tsv:2: the network has no sense 'zzyzx'"),
        (f"{SLOPE}\t0.5\n{SLOPE}\t0.2\n", "tsv:2: .* already has a weight"),
        (f"{FLIGHT}\t0.5\n{SLOPE}\t-1\n", "tsv:2: expected a weight of 0 or more, found '-1'"),
        (f"sense\tweight\n{SLOPE}\t1e999\n", "tsv:2: expected a weight"),
        (f"sense\tweight\n{SLOPE}\t\n", "tsv:2: expected a weight"),
        ("sense\tweight\n", "has no rows"),
    ],
)
def test_bad_row_is_an_error_that_names_its_line(write_file, content, message):
    with pytest.raises(InputError, match=message):
        lexweave.build(["a bank"] * 9, sense_weights=write_file("weights.tsv", content))
