"""Jobs on a warm session: with fixed executors, under dynamic allocation and through Spark Connect.

    python spark_sessions.py [fixed | dynamic | connect]

Each job runs once to warm the session, and is then timed. The results must have the same bits.
"""

import contextlib
import hashlib
import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import inputs
import tagging_inputs
from harness import CLUSTER, ROOT, print_row, time_process

import lexweave

SESSION_KINDS = ("fixed", "dynamic", "connect")
REPEAT_COUNT = 3
DYNAMIC_SETTINGS = {
    "spark.dynamicAllocation.enabled": "true",
    "spark.dynamicAllocation.shuffleTracking.enabled": "true",
}


def create_jobs() -> dict[str, Callable[[], lexweave.Result]]:
    corpus = inputs.prepare_tokenized_wikipedia(0.25)
    sentences, _ = tagging_inputs.prepare_splits("CoNLL-2000")
    points, _ = inputs.prepare_points(200_000, 100)
    edges = inputs.prepare_web_graph()
    return {
        "embed": lambda: lexweave.embed(corpus, tokenized=True, epochs=2, quiet=True),
        "train": lambda: lexweave.train(sentences, iterations=20, quiet=True),
        "kmeans": lambda: lexweave.kmeans(points, k=100, iterations=20, quiet=True),
        "graph components": lambda: lexweave.graph("components", edges, quiet=True),
        "one edge": lambda: lexweave.graph("components", [(1, 2)], runtime="resident", workers=2),
    }


@contextlib.contextmanager
def open_session(kind: str) -> Iterator[Any]:
    """The Connect server is another process, with dynamic allocation too."""
    from pyspark.sql import SparkSession

    sys.path.append(str(ROOT))
    from tests.spark.connect_server import start_connect_server
    from tests.support import get_spark_environment

    os.environ.update(get_spark_environment())
    with contextlib.ExitStack() as stack:
        if kind == "connect":
            directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            server = stack.enter_context(start_connect_server(directory))
            builder = SparkSession.builder.remote(server.url)
        else:
            lines = (ROOT / "conf" / "spark-local.conf").read_text().splitlines()
            settings = dict(line.split(maxsplit=1) for line in lines if line.startswith("spark."))
            settings |= DYNAMIC_SETTINGS if kind == "dynamic" else {}
            builder = SparkSession.builder.config(map=settings).master(CLUSTER)
        yield stack.enter_context(builder.getOrCreate())


def compute_digest(result: lexweave.Result) -> str:
    digest = hashlib.sha256()
    for name in sorted(result.manifest["files"]):
        digest.update(Path(result, name).read_bytes())
    return digest.hexdigest()


def time_jobs(kind: str) -> dict[str, dict[str, Any]]:
    measurements = {}
    jobs = create_jobs()
    with open_session(kind):
        for name, run_job in jobs.items():
            run_job()
            seconds = []
            for _ in range(REPEAT_COUNT):
                start_time = time.perf_counter()
                result = run_job()
                seconds.append(time.perf_counter() - start_time)
            assert result.manifest["runtime"] == "resident"
            measurements[name] = {
                "seconds": statistics.median(seconds),
                "digest": compute_digest(result),
                "workers": len({shard["worker"] for shard in result.manifest["shard_stats"]}),
            }
    return measurements


def compare_sessions() -> None:
    create_jobs()
    runs = {kind: time_process(sys.executable, __file__, kind).metrics for kind in SESSION_KINDS}
    print_row("job", "fixed s", "dynamic s", "ratio", "Connect s", "ratio", "same bits")
    for name, fixed in runs["fixed"].items():
        cells = []
        for kind in SESSION_KINDS[1:]:
            cells += [runs[kind][name]["seconds"], runs[kind][name]["seconds"] / fixed["seconds"]]
        is_same = len({run[name]["digest"] for run in runs.values()}) == 1
        print_row(name, fixed["seconds"], *cells, "yes" if is_same else "NO")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps(time_jobs(sys.argv[1])))
    else:
        compare_sessions()
