"""`embed` under spark-submit, against the embedded runtime and MLlib's Word2Vec."""

import statistics
import tempfile
from pathlib import Path

import inputs
from harness import PEERS, print_row, time_lexweave, time_spark_job, time_spark_script

REPEAT_COUNT = 3


def compare_runtimes(work_directory: Path) -> None:
    corpus, model_directory = inputs.prepare_tokenized_wikipedia(), work_directory / "model"
    runs_by_runtime = {"embedded": [], "resident": []}
    arguments = ("embed", corpus, "--tokenized")
    for _ in range(REPEAT_COUNT):
        runs_by_runtime["embedded"].append(time_lexweave(*arguments, out=model_directory))
        runs_by_runtime["resident"].append(time_spark_job(*arguments, out=model_directory))
    print_row("", "seconds", "training s")
    seconds = {}
    for runtime, runs in runs_by_runtime.items():
        seconds[runtime] = statistics.median(run.seconds for run in runs)
        training_seconds = statistics.median(run.metrics["timings"]["train"] for run in runs)
        print_row(runtime, seconds[runtime], training_seconds)
    mllib_seconds = time_spark_script(
        PEERS / "mllib_word2vec.py", corpus, work_directory / "mllib"
    ).seconds
    print_row(
        "MLlib", round(mllib_seconds), f"{mllib_seconds / seconds['resident']:.1f} × resident"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        compare_runtimes(Path(directory))
