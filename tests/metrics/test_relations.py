import numpy as np
import pytest
from sklearn.metrics import average_precision_score

import lexweave


def test_area_equals_scikit_learn_average_precision():
    rng = np.random.default_rng(0)
    scores = rng.random(300).round(1)
    is_true = rng.random(300) < scores
    predictions = [
        {"head": f"h{i}", "relation": "r", "tail": "t", "score": score}
        for i, score in enumerate(scores)
    ]
    metrics = lexweave.evaluate(
        "relations", predictions, [(f"H{i}", "r", "t") for i in np.flatnonzero(is_true)]
    )
    assert metrics["area"] == pytest.approx(average_precision_score(is_true, scores))
    assert metrics["precision_at"]["300"] == pytest.approx(is_true.mean())


def test_evaluate_applies_read_options_to_its_tables(write_file):
    predictions = write_file("predictions.txt", "head~relation~tail~score\nAl~runs~Bo~0.9\n")
    metrics = lexweave.evaluate(
        "relations", predictions, write_file("true.txt", "Al~runs~Bo\n"), delimiter="~"
    )
    assert metrics["area"] == 1
