"""`keywords --group-by` against the formula, computed on Python counters."""

import collections
import math

import numpy as np
import pyarrow as pa
import pytest

import lexweave

PHRASES = ["wheat", "crude oil", "comet", "interest rate", "mln dlrs", "sugar", "tender offer"]


def compute_expected_scores(documents, groups):
    weights = collections.defaultdict(collections.Counter)
    for phrases, group in zip(documents, groups, strict=True):
        for phrase, count in collections.Counter(phrases).items():
            weights[group][phrase] += 1 + math.log(count)
    overall = sum(weights.values(), collections.Counter())
    scores = collections.defaultdict(dict)
    for group, inside in weights.items():
        for phrase, weight in inside.items():
            p = weight / inside.total()
            q = (overall[phrase] - weight + 1) / (overall.total() - inside.total() + 1)
            factor = math.sqrt(weight / overall[phrase]) * (2.5 if " " in phrase else 1)
            scores[group][phrase] = p * (max(math.log(p / q), 0) + 1e-3) * factor
    return scores


@pytest.mark.parametrize("options", [{"shards": 1}, {"shards": 3, "memory": 0.005}])
def test_scores_match_the_formula(options):
    rng = np.random.default_rng(0)
    groups = rng.integers(4, size=600).tolist()
    distributions = rng.dirichlet(np.ones(len(PHRASES)), 4)
    documents = [rng.choice(PHRASES, 6, p=distributions[group]).tolist() for group in groups]
    table = pa.table({"text": [", ".join(phrases) for phrases in documents], "group": groups})

    rows = lexweave.keywords(table, group_by="group", **options).table().to_pylist()

    expected = compute_expected_scores(documents, groups)
    assert sorted(row["id"] for row in rows) == [0, 1, 2, 3]
    for row in rows:
        assert row["scores"] == sorted(row["scores"], reverse=True)
        scores = dict(zip(row["keywords"], row["scores"], strict=True))
        assert scores == pytest.approx(expected[row["id"]], rel=1e-3)


def test_shared_phrase_heads_no_group_and_spellings_merge(write_file, run_command):
    rows = ["a,CRUDE OIL. Mln dlrs", "a,crude oils. Mln dlrs", "b,wheat. Mln dlrs", "c,the"]
    path = write_file("stories.csv", "\n".join(["desk,text", *rows]))
    status, output, _ = run_command("keywords", path, "--group-by", "desk", "--top", 1)
    assert status == 0
    assert sorted(output.splitlines()) == ["a\tcrude oils", "b\twheat", "c\t"]
