"""Constants and helper functions for all test modules."""

import bz2
import gzip
import lzma
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

ROOT = Path(__file__).parent.parent
CLUSTER = "local-cluster[2,1,1024]"
SPARK_SUBMIT = Path(sys.executable).with_name("spark-submit")
LEXWEAVE = [sys.executable, "-m", "lexweave"]
RUNTIMES = [
    "embedded",
    pytest.param("resident", marks=pytest.mark.spark),
    pytest.param("shuffle", marks=pytest.mark.spark),
]
COMPRESSORS = {
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


def get_spark_environment():
    from lexweave.engine.runtimes.spark import get_local_cluster_environment

    overrides = {"PYSPARK_PYTHON": sys.executable, "PYTHONPATH": str(ROOT)}
    return {**os.environ, **get_local_cluster_environment(), **overrides}


def create_submit_command(job, *arguments, master=CLUSTER, settings=()):
    spark = ["--master", master, "--properties-file", ROOT / "conf" / "spark-local.conf"]
    spark += [word for setting in settings for word in ("--conf", setting)]
    script = job if isinstance(job, Path) else ROOT / "jobs" / f"{job}.py"
    return list(map(str, [SPARK_SUBMIT, *spark, script, *arguments]))


def run_process(command, **settings):
    """Run a command that must succeed, in Spark's environment. Return all that it printed."""
    settings = {"env": get_spark_environment(), "timeout": 300, **settings}
    process = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **settings
    )
    assert process.returncode == 0, process.stdout[-4000:]
    return process.stdout


def to_vector_matrix(table):
    """Return a table's `vector` column as (n, dim)."""
    return np.array(table["vector"].to_pylist(), np.float32)


def generate_skewed_edges(edge_count, vertex_count, seed=0):
    """Return (edge_count, 2) with hubs, sinks, loops and repeats."""
    rng = np.random.default_rng(seed)
    endpoints = np.column_stack(
        [rng.zipf(1.4, edge_count), rng.integers(vertex_count, size=edge_count)]
    )
    return rng.permuted(endpoints % vertex_count, axis=1)


def wait_until(condition, process, timeout_seconds=120):
    """Wait until `condition()` holds, and fail if `process` exits first."""
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.01)


def to_dict(table, key="id", value="value"):
    return dict(zip(table[key].to_pylist(), table[value].to_pylist(), strict=True))


def assert_same_tables(result, other):
    assert result.tables == other.tables
    for name in result.tables:
        assert result.table(name).equals(other.table(name)), name
