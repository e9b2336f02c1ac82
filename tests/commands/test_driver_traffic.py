"""Two jobs collect samples on the driver. Beyond their limits, more input adds no traffic."""

import numpy as np

import lexweave
from lexweave.text.wsd.learning import learner
from lexweave.text.wsd.learning.sample import SampleSize


def count_driver_bytes(result):
    return result.manifest["engine"]["bytes_to_driver"]


def test_sample_of_build_is_bounded(news, monkeypatch):
    budget = learner._WEIGHT_BUDGET._replace(sample_size=SampleSize(30_000, 12))
    monkeypatch.setattr(learner, "_WEIGHT_BUDGET", budget)
    monkeypatch.setattr(learner, "_MIN_CONTEXT_TOKEN_COUNT", 10**9)
    stories = news.read_text().splitlines()
    options = {"dim": 8, "epochs": 1, "shards": 4, "quiet": True}
    small, large = (
        count_driver_bytes(lexweave.build(stories * scale, min_count=5 * scale, **options))
        for scale in (1, 8)
    )
    assert large < 1.5 * small


def test_samples_of_topics_are_bounded():
    rng = np.random.default_rng(0)
    subjects = ["wheat barley harvest farmer grain", "comet galaxy telescope orbit planet"]
    texts = [" ".join(rng.choice(subjects[row % 2].split(), 4)) for row in range(1000)]
    small, large = (
        count_driver_bytes(lexweave.topics(texts * scale, k=2, shards=4, quiet=True))
        for scale in (25, 100)
    )
    assert large < 1.5 * small
