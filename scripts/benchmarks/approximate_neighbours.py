"""`neighbours --approximate` against faiss's inverted file: approximate_neighbours.py MODEL"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from collection_inputs import prepare_million_vectors
from harness import PEERS, print_row, time_lexweave, time_process
from inputs import create_once
from search import FAISS_ENVIRONMENT

import lexweave

QUERY_COUNT = 2000


def prepare_exact_neighbours(points: np.ndarray) -> Path:
    """Each row has a random query's row, and then its ten nearest rows, by brute force."""

    def write(path: Path) -> None:
        rows = np.random.default_rng(1).choice(len(points), QUERY_COUNT, replace=False)
        lists = []
        for chunk in np.array_split(rows, QUERY_COUNT // 50):
            for row, cosines in zip(chunk, points[chunk] @ points.T, strict=True):
                cosines[row] = -1
                nearest = np.flatnonzero(cosines >= np.partition(cosines, -10)[-10])
                lists.append([row, *nearest[np.argsort(-cosines[nearest])[:10]]])
        np.save(path, lists)

    return create_once("million-sentences-truth.npy", write)


def measure_recall(result: Path, points: np.ndarray, truth: np.ndarray) -> float:
    """A neighbour is correct if it is as near as the tenth, since there are ties."""
    found = lexweave.load(result).table()["neighbour"].to_numpy().reshape(-1, 10)[truth[:, 0]]
    queries = points[truth[:, 0]]
    tenth_cosines = np.einsum("ij,ij->i", queries, points[truth[:, -1]])
    return (np.einsum("ij,ikj->ik", queries, points[found]) >= tenth_cosines[:, None] - 1e-6).mean()


def compare_with_faiss(model: str, result: Path) -> None:
    path = prepare_million_vectors(model)
    points = np.load(path)
    truth_path = prepare_exact_neighbours(points)
    run = time_lexweave("neighbours", path, "--approximate", out=result)
    print_row(f"{len(points):,} × {points.shape[1]}", "probes", "recall at 10", "seconds")
    recall = measure_recall(result, points, np.load(truth_path))
    print_row("lexweave", run.metrics["approximation"]["probe_count"], recall, run.seconds)
    for cell_count in (2048, 4096):
        command = sys.executable, PEERS / "faiss_ivf.py", path, truth_path, cell_count
        peer = time_process(*command, **FAISS_ENVIRONMENT).metrics
        seconds = peer["build_s"] + peer["search_s"]
        print_row(
            f"faiss, {cell_count} cells, extrapolated", peer["probes"], peer["recall"], seconds
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        compare_with_faiss(sys.argv[1], Path(directory, "result"))
