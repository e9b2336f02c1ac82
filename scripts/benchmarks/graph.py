"""PageRank against NetworKit, GraphX and GraphFrames, as whole commands: graph.py [rmat] [web]"""

import sys
import tempfile
from pathlib import Path

import inputs
from harness import (
    PEERS,
    Run,
    print_row,
    time_lexweave,
    time_peer,
    time_spark_job,
    time_spark_script,
)

from lexweave.graphlib.frames import graphframes_package

ITERATION_COUNT = 100
#: The Spark peers slow down as their lineage grows, so the comparison on Spark has fewer.
SPARK_ITERATION_COUNT = 20
GRAPHS = {"rmat": inputs.prepare_rmat_graph, "web": inputs.prepare_web_graph}


def compute_superstep_ms(run: Run) -> float:
    return 1000 * run.metrics["timings"]["supersteps"] / run.metrics["counts"]["supersteps"]


def compare_embedded(edges: Path, directory: Path) -> None:
    print_row(f"{edges.stem}, {ITERATION_COUNT} iterations", "seconds", "× lexweave", "peak MB")
    arguments = "graph", "pagerank", edges, "--iterations", ITERATION_COUNT
    embedded = time_lexweave(*arguments, out=directory / "ranks", repeats=3)
    networkit = time_peer("networkit_pagerank", edges, ITERATION_COUNT, directory / "ranks.npy")
    for name, run in (("lexweave", embedded), ("NetworKit", networkit)):
        print_row(name, run.seconds, run.seconds / embedded.seconds, round(run.peak_mb))
    counts = embedded.metrics["counts"]
    print_row("bytes per edge", counts["bytes_held"] / counts["edges"])


def compare_on_spark(edges: Path, directory: Path) -> None:
    title = f"{edges.stem}, {SPARK_ITERATION_COUNT} iterations on Spark"
    print_row(title, "seconds", "× lexweave", "superstep ms")
    arguments = "pagerank", edges, "--iterations", SPARK_ITERATION_COUNT
    resident = time_spark_job("graph", *arguments, out=directory / "ranks")
    print_row("lexweave", resident.seconds, 1, compute_superstep_ms(resident))
    for library in ("graphx", "graphframes"):
        packages = ("--packages", graphframes_package()) if library == "graphframes" else ()
        peer_arguments = (
            library,
            edges,
            SPARK_ITERATION_COUNT,
            directory / f"{edges.stem}-{library}",
        )
        run = time_spark_script(
            PEERS / "spark_pagerank.py", *peer_arguments, spark_options=packages
        )
        superstep_ms = round(1000 * run.metrics["superstep_s"])
        print_row(library, run.seconds, run.seconds / resident.seconds, superstep_ms)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        for graph_name in sys.argv[1:] or GRAPHS:
            compare_embedded(GRAPHS[graph_name](), Path(temporary_directory))
            compare_on_spark(GRAPHS[graph_name](), Path(temporary_directory))
