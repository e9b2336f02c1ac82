"""`embed` and PageRank at 16 and 256 shards, in a warm session on two executors, beside --dry-run.

shard_counts.py [JOB...], where a job is `embed`, `rmat` or `web`.
"""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import inputs
from embed import evaluate_vectors
from harness import print_row, time_spark_script

SHARD_COUNTS = (16, 256)
REPEAT_COUNT = 3


def run_job(job: str, source: object, shard_count: int, **options: object):
    import lexweave

    options |= {"shards": shard_count, "quiet": True, "overwrite": True, "workers": 2}
    if job == "embed":
        return lexweave.embed(source, tokenized=True, **options)
    return lexweave.graph("pagerank", source, **options)


def run_driver(job: str, source: str, directory: str) -> None:
    from pyspark.sql import SparkSession

    SparkSession.builder.config("spark.lexweave.slotWait", 300).getOrCreate()
    small_input = ["a b c"] * 100 if job == "embed" else [(0, i) for i in range(100)]
    run_job(job, small_input, 32, runtime="resident")
    runs = {shard_count: [] for shard_count in SHARD_COUNTS}
    for shard_count in SHARD_COUNTS * REPEAT_COUNT:
        predicted_seconds = run_job(job, source, shard_count, dry_run=True)["seconds"]
        out = f"{directory}/{shard_count}"
        start_time = time.perf_counter()
        manifest = run_job(job, source, shard_count, out=out, runtime="resident").manifest
        seconds = time.perf_counter() - start_time
        timings = manifest["timings"]
        if job == "embed":
            stage_seconds = timings["train"]
        else:
            stage_seconds = timings["supersteps"] / manifest["counts"]["supersteps"]
        runs[shard_count].append((seconds, stage_seconds, predicted_seconds))
    medians = {n: list(map(statistics.median, zip(*runs[n], strict=True))) for n in runs}
    print(json.dumps(medians))


def main() -> None:
    prepare = {
        "embed": lambda: inputs.prepare_tokenized_wikipedia(0.5),
        "rmat": inputs.prepare_rmat_graph,
        "web": inputs.prepare_web_graph,
    }
    print_row("job", "shards", "s", "÷ 16 shards", "training or superstep s", "model ÷ measured")
    for job in sys.argv[1:] or prepare:
        with tempfile.TemporaryDirectory() as directory:
            run = time_spark_script(Path(__file__), "--driver", job, prepare[job](), directory)
            for shard_count, (seconds, stage_seconds, predicted_seconds) in run.metrics.items():
                ratio = seconds / run.metrics["16"][0]
                row = job, shard_count, seconds, ratio, stage_seconds
                scores = evaluate_vectors(Path(directory, shard_count)) if job == "embed" else {}
                named_scores = (f"{name} {score:.3f}" for name, score in scores.items())
                print_row(*row, predicted_seconds / stage_seconds, *named_scores)


if __name__ == "__main__":
    run_driver(*sys.argv[2:]) if sys.argv[1:2] == ["--driver"] else main()
