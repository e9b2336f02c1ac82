"""The predictions of `--dry-run`, against the counters of real runs."""

import json

import numpy as np
import pytest

import lexweave


def sum_counter(result, counter):
    return sum(shard[counter] for shard in result.manifest["shard_stats"])


@pytest.mark.parametrize("shard_count", [2, 16])
def test_embed_prediction_approximates_counters(news, shard_count):
    options = {"shards": shard_count, "workers": 2, "quiet": True}
    predicted = lexweave.embed(news, dry_run=True, **options)
    result = lexweave.embed(news, **options)
    assert predicted["words"] == result.manifest["counts"]["words"]
    assert predicted["work"] == pytest.approx(sum_counter(result, "work"), rel=0.1)
    assert predicted["bytes_sent"] == pytest.approx(sum_counter(result, "bytes_sent"), rel=0.15)


@pytest.mark.parametrize("shard_count", [2, 16, 64])
def test_pagerank_prediction_approximates_counters(shard_count):
    edges = np.random.default_rng(0).integers(5000, size=(100_000, 2))
    predicted = lexweave.graph("pagerank", edges, shards=shard_count, dry_run=True)
    loaded, iterated = (
        lexweave.graph("pagerank", edges, shards=shard_count, iterations=count) for count in (0, 1)
    )
    bytes_sent = sum_counter(iterated, "bytes_sent") - sum_counter(loaded, "bytes_sent")
    assert predicted["bytes_sent"] == pytest.approx(bytes_sent, rel=0.1)
    assert predicted["bytes_held"] == pytest.approx(
        iterated.manifest["counts"]["bytes_held"], rel=0.1
    )


def test_dry_run_samples_large_file_and_writes_nothing(run_command, write_file, tmp_path):
    edges = write_file("e.txt", "".join(f"{i} {i + 1}\n" for i in range(1000, 2000)) * 8000)
    arguments = "graph", "pagerank", edges, "--out", tmp_path / "out", "--dry-run"
    assert "Prediction" in run_command(*arguments)[1]
    metrics = json.loads(run_command(*arguments, "--master", "yarn", "--json")[1])
    assert (metrics["edges"], metrics["vertices"]) == pytest.approx((8e6, 1001), rel=0.01)
    assert list(tmp_path.iterdir()) == [edges]


def test_driver_traffic_is_linear_in_shard_count():
    edges = np.random.default_rng(0).zipf(1.5, (30_000, 2)) % 10_000
    results = (lexweave.graph("pagerank", edges, shards=count, iterations=5) for count in (16, 128))
    bytes_sent = [result.manifest["engine"]["bytes_to_driver"] for result in results]
    assert bytes_sent[1] <= 8 * bytes_sent[0]


def test_prediction_keeps_its_json_keys():
    assert set(lexweave.graph("pagerank", [(1, 2)], dry_run=True)) >= {
        "shards",
        "workers",
        "cores_a_worker",
        "bytes_a_worker",
        "seconds",
    }
