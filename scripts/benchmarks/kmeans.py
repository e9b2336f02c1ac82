"""k-means against scikit-learn, from the same centres to convergence, and against MLlib."""

import tempfile
from pathlib import Path

import inputs
import numpy as np
import pyarrow.parquet as pq
from harness import PEERS, print_row, time_lexweave, time_peer, time_spark_job, time_spark_script

POINT_COUNT, K, MAX_ITERATIONS = 500_000, 256, 1000
#: On Spark both are timed between these iterations. Early ones are lexweave's slowest.
SHORT_RUN_ITERATIONS, LONG_RUN_ITERATIONS = 2, 12


def compute_inertia(fit_path: Path, points_path: Path) -> float:
    """Recompute the inertia in float64, since scikit-learn sums it in float32."""
    fit = np.load(fit_path)
    column = pq.read_table(points_path)["vector"].combine_chunks()
    points = column.flatten().to_numpy().reshape(len(column), -1)
    return float(np.square(points - fit["centres"][fit["labels"]]).sum(dtype=np.float64))


def compare_with_scikit_learn(points_path: Path, centres_path: Path, work_directory: Path) -> None:
    arguments = (points_path, "-k", K, "--init", centres_path, "--iterations", MAX_ITERATIONS)
    run = time_lexweave("kmeans", *arguments, out=work_directory / "clusters", repeats=3)
    print_row("", "seconds", "× lexweave", "iterations", "inertia")
    iteration_count, inertia = run.metrics["counts"]["iterations"], run.metrics["inertia"]
    print_row("lexweave", run.seconds, 1, iteration_count, f"{inertia:.0f}")
    fit_path = work_directory / "fit.npz"
    for algorithm in ("lloyd", "elkan"):
        peer_run = time_peer(
            "sklearn_kmeans", points_path, centres_path, algorithm, MAX_ITERATIONS, fit_path
        )
        print_row(
            f"scikit-learn, {algorithm}",
            peer_run.seconds,
            peer_run.seconds / run.seconds,
            peer_run.metrics["iterations"],
            f"{compute_inertia(fit_path, points_path):.0f}",
        )


def compare_with_mllib(points_path: Path, centres_path: Path, work_directory: Path) -> None:
    def submit_kmeans(*options: object) -> dict:
        arguments = (points_path, "-k", K, "--init", centres_path, *options)
        return time_spark_job("kmeans", *arguments, out=work_directory / "clusters").metrics

    print_row("on Spark", "iteration ms", "× lexweave")
    short_seconds, long_seconds = (
        submit_kmeans("--iterations", iteration_count, "--tolerance", 0)["timings"]["kmeans"]
        for iteration_count in (SHORT_RUN_ITERATIONS, LONG_RUN_ITERATIONS)
    )
    timed_iteration_count = LONG_RUN_ITERATIONS - SHORT_RUN_ITERATIONS
    iteration_seconds = (long_seconds - short_seconds) / timed_iteration_count
    label = f"lexweave, {SHORT_RUN_ITERATIONS + 1} to {LONG_RUN_ITERATIONS}"
    print_row(label, 1000 * iteration_seconds, 1)
    manifest = submit_kmeans("--iterations", MAX_ITERATIONS)
    mean_seconds = manifest["timings"]["kmeans"] / manifest["counts"]["iterations"]
    print_row("lexweave, to convergence", 1000 * mean_seconds)
    for solver, seconds in time_spark_script(
        PEERS / "mllib_kmeans.py", points_path, K
    ).metrics.items():
        print_row(f"MLlib, {solver} solver", round(1000 * seconds), seconds / iteration_seconds)


if __name__ == "__main__":
    input_paths = inputs.prepare_points(POINT_COUNT, K)
    with tempfile.TemporaryDirectory() as directory:
        compare_with_scikit_learn(*input_paths, Path(directory))
        compare_with_mllib(*input_paths, Path(directory))
