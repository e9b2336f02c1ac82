"""`lexweave.ml` against MLlib in one warm session: `fit`, `transform`, and a Parquet scan.

    ml_stages.py fixed|dynamic|connect [fit] [transform] [scan] [--rows N ...]

The session has two executors with one core each: a fixed number, under dynamic allocation, or
behind a Spark Connect server in another process. Each time is a median, of `--repeats` runs for
jobs, after a warm-up. Inputs are Parquet files, and `fit` reads them through a filter, so that
lexweave cannot read them in place.
"""

import argparse
import contextlib
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from harness import CLUSTER, print_row
from pyspark.ml import clustering, feature
from pyspark.ml.functions import array_to_vector
from pyspark.sql import SparkSession, functions

import lexweave
from lexweave import ml
from lexweave.engine.runtimes.spark import get_local_cluster_environment

TOKENS_PER_ROW, WORD_COUNT, DIM, CLUSTER_COUNT = 20, 20_000, 50, 20
#: The larger size is just too large to be fitted in the driver, which is lexweave's worst case.
ROW_COUNTS = {"Word2Vec": (10_000, 90_000), "KMeans": (10_000, 160_000)}
SMALL_ROW_COUNT, WARM_UP_ROW_COUNT = 10, 1000
TRANSFORM_REPEAT_COUNT = 3
SETTINGS = {
    "spark.executor.memory": "6g",
    "spark.driver.memory": "4g",
    "spark.log.level": "ERROR",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}
DYNAMIC_SETTINGS = {
    "spark.dynamicAllocation.enabled": "true",
    "spark.dynamicAllocation.shuffleTracking.enabled": "true",
    "spark.dynamicAllocation.initialExecutors": "2",
}


@contextlib.contextmanager
def open_session(mode: str) -> Iterator[Any]:
    os.environ.update(get_local_cluster_environment(), PYSPARK_PYTHON=sys.executable)
    with contextlib.ExitStack() as cleanup:
        if mode == "connect":
            builder = SparkSession.builder.remote(cleanup.enter_context(start_connect_server()))
        else:
            settings = SETTINGS | (DYNAMIC_SETTINGS if mode == "dynamic" else {})
            builder = SparkSession.builder.master(CLUSTER).config(map=settings)
        yield cleanup.enter_context(builder.getOrCreate())


@contextlib.contextmanager
def start_connect_server() -> Iterator[str]:
    """Yield the URL of a server on loopback. A client retries until the server listens."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address, port = listener.getsockname()
    binding = "spark.connect.grpc.binding"
    settings = SETTINGS | {f"{binding}.address": address, f"{binding}.port": port}
    command = [Path(sys.executable).with_name("spark-submit"), "--master", CLUSTER]
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    command += [word for item in settings.items() for word in ("--conf", "{}={}".format(*item))]
    server = psutil.Popen([*command, "spark-internal"], stderr=subprocess.DEVNULL)
    try:
        yield f"sc://{address}:{port}"
    finally:
        for process in [*server.children(recursive=True), server]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


def measure_seconds(function: Callable[[], object], repeat_count: int) -> float:
    durations = []
    for _ in range(repeat_count):
        start_time = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start_time)
    return statistics.median(durations)


def write_in_two_parts(table: pa.Table, directory: Path) -> str:
    directory.mkdir()
    middle = len(table) // 2
    for index, part in enumerate((table[:middle], table[middle:])):
        pq.write_table(part, directory / f"part-{index}.parquet")
    return str(directory)


def create_input_frame(session: Any, row_count: int, directory: Path) -> Any:
    """Return `words` of Zipf's distribution, and `features` from overlapping Gaussians."""
    path = directory / f"input-{row_count}"
    if not path.exists():
        rng = np.random.default_rng(0)
        ranks = (WORD_COUNT ** rng.random(row_count * TOKENS_PER_ROW)).astype(np.int32)
        vocabulary = pa.array([f"word{rank}" for rank in range(WORD_COUNT)])
        centres = rng.normal(size=(2 * CLUSTER_COUNT, DIM))
        points = rng.choice(centres, row_count) + rng.normal(size=(row_count, DIM))
        columns = {
            "words": pa.FixedSizeListArray.from_arrays(vocabulary.take(ranks), TOKENS_PER_ROW),
            "point": pa.FixedSizeListArray.from_arrays(points.ravel(), DIM),
        }
        lists = session.read.parquet(
            write_in_two_parts(pa.table(columns), path.with_suffix(".raw"))
        )
        lists.select("words", array_to_vector(lists["point"]).alias("features")).write.parquet(
            str(path)
        )
    return session.read.parquet(str(path))


def create_estimators() -> dict[str, tuple[Any, Any]]:
    """Return lexweave's and MLlib's, which both make the default number of passes of MLlib."""
    word2vec = {"inputCol": "words", "outputCol": "output", "maxIter": 1, "seed": 1}
    kmeans = {"k": CLUSTER_COUNT, "predictionCol": "output", "seed": 1}
    return {
        "Word2Vec": (ml.Word2Vec(**word2vec), feature.Word2Vec(**word2vec)),
        "KMeans": (ml.KMeans(**kmeans), clustering.KMeans(**kmeans)),
    }


def compare_fit(session: Any, directory: Path, arguments: argparse.Namespace) -> None:
    print_row("fit", "rows", "lexweave s", "MLlib s", "runtime")
    warm_up_frame = create_input_frame(session, WARM_UP_ROW_COUNT, directory)
    for name, (ours, theirs) in create_estimators().items():
        ours.copy().setOptions({"runtime": "resident"}).fit(warm_up_frame)
        ours.fit(warm_up_frame)
        theirs.fit(warm_up_frame)
        for row_count in arguments.rows or ROW_COUNTS[name]:
            frame = create_input_frame(session, row_count, directory)
            frame = frame.where("spark_partition_id() >= 0")
            print_row(name, f"{row_count:,}", *time_fits(ours, theirs, frame, arguments.repeats))


def time_fits(ours: Any, theirs: Any, frame: Any, repeat_count: int) -> tuple[float, float, str]:
    models = []
    our_seconds = measure_seconds(lambda: models.append(ours.fit(frame)), repeat_count)
    their_seconds = measure_seconds(lambda: theirs.fit(frame), repeat_count)
    return our_seconds, their_seconds, models[-1].result.manifest["runtime"]


def time_transform(model: Any, frame: Any, repeat_count: int) -> float:
    """Time `transform` and the computation of its column, after one run."""

    def run_transform() -> None:
        output = model.transform(frame)
        output.select(output.columns[-1]).write.format("noop").mode("overwrite").save()

    run_transform()
    return measure_seconds(run_transform, repeat_count)


class IdentityStage:
    """An empty job: it returns `column`, through a Python worker or only in the JVM."""

    def __init__(self, column: str, uses_python: bool) -> None:
        self._column = column
        self._function = (
            functions.arrow_udf(lambda x: x, "string") if uses_python else functions.col
        )

    def transform(self, frame: Any) -> Any:
        return frame.withColumn("output", self._function(self._column))


def compare_transform(session: Any, directory: Path, arguments: argparse.Namespace) -> None:
    training_frame = create_input_frame(session, WARM_UP_ROW_COUNT, directory)
    models = {
        name: [estimator.fit(training_frame) for estimator in estimators]
        for name, estimators in create_estimators().items()
    }
    print_row("transform", "rows", "lexweave s", "MLlib s")
    for row_count in arguments.rows or ROW_COUNTS["KMeans"]:
        frame = create_input_frame(session, row_count, directory)
        for name, pair in models.items():
            seconds = (time_transform(model, frame, TRANSFORM_REPEAT_COUNT) for model in pair)
            print_row(name, f"{row_count:,}", *seconds)

    frame = create_input_frame(session, SMALL_ROW_COUNT, directory)
    frame = frame.withColumn("text", functions.array_join("words", " "))
    stages = {
        "empty job": IdentityStage("text", uses_python=False),
        "empty Python job": IdentityStage("text", uses_python=True),
        **{name: ours for name, (ours, _) in models.items()},
        **{f"MLlib {name}": theirs for name, (_, theirs) in models.items()},
        "Keywords": ml.Keywords(),
        "Summarizer": ml.Summarizer(),
        "Disambiguator": ml.Disambiguator(),
    }
    print_row(f"transform of {SMALL_ROW_COUNT} rows", "seconds")
    for name, stage in stages.items():
        print_row(name, time_transform(stage, frame, TRANSFORM_REPEAT_COUNT))


def compare_scan(session: Any, directory: Path, arguments: argparse.Namespace) -> None:
    ids = np.random.default_rng(0).integers(arguments.edges // 10, size=(2, arguments.edges))
    path = write_in_two_parts(pa.table({"src": ids[0], "dst": ids[1]}), directory / "edges")
    scan = session.read.parquet(path)
    inputs = {"path": path, "scan": scan, "filtered scan": scan.where("src >= 0")}

    def time_pagerank(edges: Any, repeat_count: int) -> float:
        options = {"iterations": 10, "runtime": "resident", "quiet": True}
        return measure_seconds(lambda: lexweave.graph("pagerank", edges, **options), repeat_count)

    time_pagerank(scan.limit(WARM_UP_ROW_COUNT), 1)
    print_row(f"PageRank of {arguments.edges:,} edges", "seconds")
    for name, edges in inputs.items():
        print_row(name, time_pagerank(edges, arguments.repeats))


if __name__ == "__main__":
    comparisons = {"fit": compare_fit, "transform": compare_transform, "scan": compare_scan}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=("fixed", "dynamic", "connect"))
    parser.add_argument("parts", nargs="*", choices=comparisons)
    parser.add_argument("--rows", nargs="+", type=int)
    parser.add_argument("--edges", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory, open_session(arguments.mode) as session:
        for part in arguments.parts or comparisons:
            comparisons[part](session, Path(directory), arguments)
