"""Check the cost model against real runs, measure the driver's memory, and print predictions."""

import tempfile
from pathlib import Path

import inputs
from harness import Run, print_row, time_lexweave, time_spark_script

from lexweave.embeddings.skipgram.cost_model import estimate_training_cost
from lexweave.graphlib.cost_model import predict_superstep_cost
from lexweave.inputs.word_training import create_skipgram_config
from lexweave.job.cost import ClusterShape, Cost, format_byte_count
from lexweave.options.embeddings import EmbedOptions

SKIPGRAM_CONFIG = create_skipgram_config(EmbedOptions(corpus="unused"))
SHARD_COUNTS = (4, 16, 256)
SUPERSTEP_COUNT = 20


def sum_counter(run: Run, counter_name: str) -> float:
    return sum(shard[counter_name] for shard in run.metrics["shard_stats"])


def print_ratios(shard_count: int, prediction: Run, **measured: float) -> None:
    print_row(shard_count, *(prediction.metrics[name] / value for name, value in measured.items()))


def check_embed(output_directory: Path) -> None:
    print_row("embed: --dry-run ÷ measured", "pairs", "bytes sent", "arrays", "seconds")
    for shard_count in SHARD_COUNTS:
        corpus = inputs.prepare_tokenized_wikipedia(0.5)
        command = ("embed", corpus, "--tokenized", "--shards", shard_count)
        prediction = time_lexweave(*command, "--dry-run")
        run = time_lexweave(*command, out=output_directory)
        print_ratios(
            shard_count,
            prediction,
            work=sum_counter(run, "work"),
            bytes_sent=sum_counter(run, "bytes_sent"),
            bytes_held=sum_counter(run, "peak_bytes"),
            seconds=run.metrics["timings"]["train"],
        )


def check_graph(output_directory: Path) -> None:
    for edges in (inputs.prepare_rmat_graph(), inputs.prepare_web_graph()):
        print_row(f"{edges.stem}: --dry-run ÷ measured", "edges", "arrays", "seconds")
        for shard_count in SHARD_COUNTS:
            command = ("graph", "pagerank", edges, "--shards", shard_count)
            prediction = time_lexweave(*command, "--dry-run")
            run = time_lexweave(*command, "--iterations", SUPERSTEP_COUNT, out=output_directory)
            print_ratios(
                shard_count,
                prediction,
                work=run.metrics["counts"]["edges"],
                bytes_held=run.metrics["counts"]["bytes_held"],
                seconds=run.metrics["timings"]["supersteps"] / SUPERSTEP_COUNT,
            )


def check_driver_memory(output_directory: Path) -> None:
    print_row("driver's peak MB", "a tenth", "whole")
    arguments_by_job = {
        "embed": [
            (inputs.prepare_tokenized_wikipedia(fraction), "--tokenized") for fraction in (0.1, 1.0)
        ],
        "graph": [
            ("pagerank", inputs.prepare_rmat_graph(scale), "--iterations", 5) for scale in (17, 20)
        ],
        "kmeans": [
            (inputs.prepare_points(point_count, 64)[0], "-k", 64, "--iterations", 5)
            for point_count in (50_000, 500_000)
        ],
    }
    script = Path(__file__).with_name("driver_memory.py")
    for job, argument_lists in arguments_by_job.items():
        runs = (
            time_spark_script(script, job, *arguments, "--out", output_directory, "--overwrite")
            for arguments in argument_lists
        )
        print_row(job, *(run.metrics["peak_mb"] for run in runs))


def print_predictions() -> None:
    print_row("prediction", "shards", "workers × cores", "memory a worker", "network", "seconds")
    for worker_count in (4, 16, 64):
        cluster = ClusterShape(16 * worker_count, worker_count, 16)
        cost = estimate_training_cost(5e6, 0.78 * 1e11, SKIPGRAM_CONFIG, cluster)
        print_prediction("100 billion tokens, 5 million words", cost, cluster)
    for shard_count in (256, 1024):
        cluster = ClusterShape(shard_count, 256, shard_count // 256)
        cost = predict_superstep_cost(1e9, 1e12, cluster)
        print_prediction("a trillion edges, a billion vertices", cost, cluster)


def print_prediction(name: str, cost: Cost, cluster: ClusterShape) -> None:
    sizes = map(format_byte_count, (cost.bytes_per_worker, cost.bytes_on_network))
    layout = f"{cluster.worker_count} × {cluster.cores_per_worker}"
    print_row(name, cluster.shard_count, layout, *sizes, round(cost.estimate_seconds(cluster), 1))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        for check in (check_embed, check_graph, check_driver_memory):
            check(Path(directory, "result"))
    print_predictions()
