import itertools

import numpy as np
import pytest

from lexweave.kernels.simd import pad_rows
from lexweave.relations import mintz, multir
from lexweave.relations.bags import BagTargets
from tests.relations.support import (
    TEST_ROWS,
    collect_confident_facts,
    predict_fact_rows,
    train_extractor,
)


@pytest.mark.parametrize("seed", range(40))
def test_multir_constrained_labels_equal_brute_force(seed):
    rng = np.random.default_rng(seed)
    sentence_count, no_relation = rng.integers(1, 6), 4
    scores = rng.normal(size=(sentence_count, no_relation + 1)).astype(np.float32)
    is_known = rng.random(no_relation) < 0.6
    labels = np.empty(sentence_count, np.int64)
    multir.find_constrained_labels(scores, is_known, labels)

    relations = set(np.flatnonzero(is_known))
    labelings = [
        labeling
        for labeling in itertools.product([*relations, no_relation], repeat=sentence_count)
        if len(relations.intersection(labeling)) == min(len(relations), sentence_count)
    ]
    rows = np.arange(sentence_count)
    assert tuple(labels) == max(labelings, key=lambda labeling: scores[rows, labeling].sum())


def test_mintz_gradient_equals_finite_differences():
    is_known = np.array([[1, 1, 0], [0, 0, 0], [0, 0, 1]], bool)
    bags = BagTargets(np.array([0, 3, 4, 6]), is_known, None, None)
    scores = pad_rows(np.random.default_rng(0).normal(size=(6, 4)))
    gradient = scores.copy()
    mintz.compute_bag_loss(gradient, bags)
    for index in itertools.product(range(6), range(4)):
        step = np.zeros_like(scores)
        step[index] = 0.01
        upper_loss = mintz.compute_bag_loss(scores + step, bags)
        lower_loss = mintz.compute_bag_loss(scores - step, bags)
        assert gradient[index] == pytest.approx((upper_loss - lower_loss) / 0.02, abs=1e-3)


def test_multir_and_miml_recover_sentence_labels_that_mintz_misses():
    single_sentence_bags = [
        row | {"text": row["text"].replace(row["head"], f"P{i}"), "head": f"P{i}"}
        for i, row in enumerate(TEST_ROWS)
    ]
    expected = {
        (row["head"], row["truth"], row["tail"]) for row in single_sentence_bags if row["truth"]
    }
    error_counts = {}
    for algorithm in ("mintz", "multir", "miml"):
        predictions = predict_fact_rows(single_sentence_bags, train_extractor(algorithm=algorithm))
        error_counts[algorithm] = len(collect_confident_facts(predictions) ^ expected)
    assert error_counts["multir"] == error_counts["miml"] == 0 < error_counts["mintz"]
