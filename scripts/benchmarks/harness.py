"""Time whole commands, lexweave's and its peers', under the same conditions."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("LEXWEAVE_DATA", ROOT.parent / "shared" / "data"))
PEERS = Path(__file__).with_name("peers")
LEXWEAVE = Path(sys.executable).with_name("lexweave")
CLUSTER = "local-cluster[2,1,6144]"


class Run(NamedTuple):
    seconds: float
    #: Of the command's largest process.
    peak_mb: float
    #: The last JSON object that the command printed. It is empty after a timeout.
    metrics: dict


def time_process(*command: object, timeout_seconds: float | None = None, **environment: str) -> Run:
    if timeout_seconds:
        command = ("timeout", "--signal=KILL", timeout_seconds, *command)
    # OPENBLAS_* can pin NumPy's BLAS to an old processor, which would handicap the peers.
    inherited = {name: value for name, value in os.environ.items() if "OPENBLAS_" not in name}
    # On Linux a child's peak memory starts at this process's, so reset that first.
    with contextlib.suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=output, env=inherited | environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        output.seek(0)
        lines = output.read().splitlines()
    if status and not (timeout_seconds and seconds >= timeout_seconds):
        sys.exit("\n".join([f"failed: {' '.join(map(str, command))}", *lines[-20:]]))
    json_lines = [line for line in lines if line.startswith('{"')]
    return Run(seconds, usage.ru_maxrss / 1024, json.loads(json_lines[-1]) if json_lines else {})


def time_lexweave(
    *arguments: object, out: Path | None = None, repeats: int = 1, **environment: str
) -> Run:
    """Run a command `repeats` times, and return the median. Two or more also warm the cache."""
    output_options = ["--out", out, "--overwrite"] if out else []
    command = LEXWEAVE, *arguments, *output_options, "--json", "--quiet"
    runs = [time_process(*command, **environment) for _ in range(repeats)]
    return sorted(runs, key=lambda run: run.seconds)[(repeats - 1) // 2]


def time_cold_start(*arguments: object, out: Path) -> tuple[Run, Run]:
    """Run a command with an empty kernel cache, and then with the cache that it left."""
    with tempfile.TemporaryDirectory() as cache_directory:
        cold = time_lexweave(*arguments, out=out, NUMBA_CACHE_DIR=cache_directory)
        return cold, time_lexweave(*arguments, out=out, NUMBA_CACHE_DIR=cache_directory)


def time_peer(name: str, *arguments: object) -> Run:
    return time_process(sys.executable, PEERS / f"{name}.py", *arguments)


def time_spark_script(
    script: Path,
    *arguments: object,
    spark_options: tuple[str, ...] = (),
    timeout_seconds: float | None = None,
) -> Run:
    """Run a script with `spark-submit` and Spark's default settings, on two executors."""
    from lexweave.engine.runtimes.spark import get_local_cluster_environment

    settings = ["--master", CLUSTER, "--driver-memory", "4g", *spark_options]
    # local-cluster ignores --executor-memory, and the default of 1 GB is too little for the peers.
    settings += ["--conf", "spark.executor.memory=6g", "--conf", "spark.log.level=ERROR"]
    environment = get_local_cluster_environment() | {"PYSPARK_PYTHON": sys.executable}
    command = LEXWEAVE.with_name("spark-submit"), *settings, script, *arguments
    return time_process(*command, timeout_seconds=timeout_seconds, **environment)


def time_spark_job(job: str, *arguments: object, out: Path) -> Run:
    output_options = "--out", out, "--overwrite", "--json", "--quiet"
    return time_spark_script(ROOT / "jobs" / f"{job}.py", *arguments, *output_options)


def print_row(*cells: object) -> None:
    """Print a row of a Markdown table."""
    texts = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(texts) + " |", flush=True)
