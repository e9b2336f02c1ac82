"""Components, Leiden and node2vec against their peers, as whole commands.

graph_algorithms.py [components] [components-on-spark] [deep] [leiden] [modularity] [embed] [labels]
"""

import random
import sys
import tempfile
from pathlib import Path

import graph_inputs
import inputs
import numpy as np
from harness import (
    DATA,
    PEERS,
    print_row,
    time_lexweave,
    time_peer,
    time_spark_job,
    time_spark_script,
)

import lexweave
from lexweave.graphlib.frames import graphframes_package

LABELLED = DATA / "graphs" / "labelled"
ROAD_GRAPH = DATA / "graphs" / "road-luxembourg-osm.mtx.gz"
GRAPHFRAMES_ALGORITHMS = ("two_phase", "randomized_contraction", "graphx")


def compare_components(out: Path) -> None:
    print_row("components", "seconds", "NetworKit", "× lexweave", "supersteps")
    for edges in (
        graph_inputs.prepare_random_graph(),
        graph_inputs.prepare_shuffled_path(),
        inputs.prepare_rmat_graph(),
    ):
        run = time_lexweave("graph", "components", edges, out=out, repeats=3)
        peer = time_peer("networkit_partition", "components", edges, out.with_suffix(".npy"))
        ratio, superstep_count = peer.seconds / run.seconds, run.metrics["counts"]["supersteps"]
        print_row(edges.stem, run.seconds, peer.seconds, ratio, superstep_count)


def compare_components_on_spark(out: Path) -> None:
    edges = inputs.prepare_rmat_graph()
    print_row(f"components of {edges.stem} on Spark", "seconds", "× lexweave", "without startup")
    run = time_spark_job("graph", "components", edges, out=out)
    timings = run.metrics["timings"]
    print_row("lexweave", run.seconds, 1, timings["total"] - timings["spark"])
    for algorithm in GRAPHFRAMES_ALGORITHMS:
        peer = time_spark_script(
            PEERS / "graphframes_components.py",
            *(algorithm, edges, out.with_name(algorithm)),
            spark_options=("--packages", graphframes_package()),
        )
        print_row(algorithm, peer.seconds, peer.seconds / run.seconds, peer.metrics["seconds"])


def time_deep_graphs(out: Path) -> None:
    """With 16 MiB, no shard can hold the path, so the distributed reductions do the work."""
    print_row("graph", "algorithm", "--memory", "seconds", "supersteps")
    path = graph_inputs.prepare_shuffled_path()
    for edges, memory in ((path, 1024), (path, 16), (ROAD_GRAPH, 1024)):
        for algorithm in ("components", "strong-components", "k-core", "leiden"):
            run = time_lexweave("graph", algorithm, edges, "--memory", memory, out=out)
            print_row(
                edges.stem, algorithm, memory, run.seconds, run.metrics["counts"]["supersteps"]
            )


def compare_leiden(out: Path) -> None:
    edges = graph_inputs.prepare_community_graph()
    print_row(edges.stem, "seconds", "× lexweave", "modularity", "peak MB")
    ours = time_lexweave("graph", "leiden", edges, out=out, repeats=3)
    peer = time_peer("networkit_partition", "leiden", edges, out.with_suffix(".npy"))
    # The peer's time excludes its scoring, which it does only for this table.
    peer = peer._replace(seconds=peer.seconds - peer.metrics["scoring_seconds"])
    for name, run in (("lexweave", ours), ("NetworKit", peer)):
        modularity = f"{run.metrics['modularity']:.4f}"
        print_row(name, run.seconds, run.seconds / ours.seconds, modularity, round(run.peak_mb))


def compare_modularity(out: Path) -> None:
    """igraph scores both partitions. It runs its default of two iterations."""
    import igraph
    import pandas as pd

    print_row("modularity", "lexweave", "igraph", "ratio")
    names = "facebook_combined.txt", "Wiki-Vote.txt.gz", "git_edges.csv.gz", "cnr-2000.edges.tsv.gz"
    paths = [*(DATA / "graphs" / name for name in names), ROAD_GRAPH, *LABELLED.glob("*.ungraph")]
    for path in paths:
        is_csv, is_matrix = ".csv" in path.name, ".mtx" in path.name
        separator, comment = "," if is_csv else r"\s+", "%" if is_matrix else "#"
        header = 0 if is_csv or is_matrix else None
        edges = pd.read_csv(path, sep=separator, comment=comment, header=header, usecols=[0, 1])
        vertices = lexweave.graph("leiden", path, quiet=True).to_pandas("vertices")
        endpoints = vertices["id"].searchsorted(edges.to_numpy())
        graph = igraph.Graph(len(vertices), endpoints).simplify(loops=False)
        modularity = graph.modularity(np.unique(vertices["value"], return_inverse=True)[1])
        random.seed(0)
        peer = graph.modularity(graph.community_leiden("modularity").membership)
        print_row(path.name, f"{modularity:.4f}", f"{peer:.4f}", f"{modularity / peer:.4f}")


def compare_embedding_speed(out: Path) -> None:
    print_row("graph embed", "seconds", "gensim on ready-made walks", "× lexweave")
    for edges in (LABELLED / "PPI.ungraph", DATA / "graphs" / "facebook_combined.txt"):
        run = time_lexweave("graph", "embed", edges, "--undirected", out=out, repeats=3)
        peer = time_peer("gensim_walks", graph_inputs.prepare_walks(edges), out.with_suffix(".bin"))
        print_row(edges.stem, run.seconds, peer.seconds, peer.seconds / run.seconds)


def compute_micro_f1(vectors: np.ndarray, labels: np.ndarray) -> float:
    """DeepWalk's protocol: logistic regression predicts as many labels as each vertex has."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import KFold

    scores = np.full(labels.shape, -np.inf)
    for training_rows, test_rows in KFold(10, shuffle=True, random_state=0).split(vectors):
        for label in np.flatnonzero(labels[training_rows].any(axis=0)):
            model = LogisticRegression(solver="liblinear", dual=True, tol=0.01, random_state=0)
            model.fit(vectors[training_rows], labels[training_rows, label])
            scores[test_rows, label] = model.decision_function(vectors[test_rows])
    is_predicted = (-scores).argsort().argsort() < labels.sum(axis=1, keepdims=True)
    return 100 * (is_predicted & labels).sum() / labels.sum()


def score_embeddings(out: Path) -> None:
    print_row("vertex classification with 90% of the labels", "micro-F1")
    for name in ("PPI", "wikipedia"):
        table = lexweave.graph("embed", LABELLED / f"{name}.ungraph", undirected=True).to_pandas()
        lines = (LABELLED / f"{name}.cmty").read_text().splitlines()
        labels = np.column_stack(
            [table["key"].isin(list(map(int, line.split()))) for line in lines]
        )
        print_row(name, compute_micro_f1(np.stack(table["vector"]), labels))


BENCHMARKS = {
    "components": compare_components,
    "components-on-spark": compare_components_on_spark,
    "deep": time_deep_graphs,
    "leiden": compare_leiden,
    "modularity": compare_modularity,
    "embed": compare_embedding_speed,
    "labels": score_embeddings,
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        for benchmark_name in sys.argv[1:] or BENCHMARKS:
            BENCHMARKS[benchmark_name](Path(temporary_directory) / "result")
