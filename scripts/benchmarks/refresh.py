"""`--init`: train on Wikipedia's part AA and continue on AB, against training on both at once."""

import tempfile
from pathlib import Path

import numpy as np
from harness import DATA, print_row, time_lexweave

import lexweave

FIRST_CORPUS, SECOND_CORPUS = (DATA / "wikipedia" / name for name in ("AA", "AB"))
SIMILARITY_PATHS = [
    DATA / "similarity" / f"EN-{name}.txt" for name in ("SIMLEX-999", "MEN-TR-3k", "WS-353-ALL")
]
COMPARED_WORD_COUNT = 10_000


def evaluate_similarity(model_directory: Path) -> list[float]:
    results = lexweave.evaluate("similarity", model_directory, SIMILARITY_PATHS)["sets"]
    return [result["spearman"] for result in results.values()]


def read_cluster_labels(model) -> dict[str, int]:
    return {record["key"]: record["cluster"] for record in model.table("clusters").to_pylist()}


def measure_stability(old_directory: Path, new_directory: Path) -> tuple[float, float | str]:
    """Return the frequent words' mean cosine, and the fraction that keep their cluster."""
    old, new = lexweave.load(old_directory), lexweave.load(new_directory)
    words = old.words.index_to_key[:COMPARED_WORD_COUNT]
    cosines = [
        old.words.get_vector(word, norm=True) @ new.words.get_vector(word, norm=True)
        for word in words
    ]
    if "clusters" not in old.tables:
        return float(np.mean(cosines)), ""
    old_labels, new_labels = read_cluster_labels(old), read_cluster_labels(new)
    keeps_cluster = [old_labels[word] == new_labels[word] for word in words]
    return float(np.mean(cosines)), float(np.mean(keeps_cluster))


def compare_schedules(job: str, work_directory: Path) -> None:
    initial, continued, joint = (work_directory / name for name in ("AA", "continued", "joint"))
    seconds = time_lexweave(job, FIRST_CORPUS, out=initial).seconds
    print_row(f"{job} AA", seconds, *evaluate_similarity(initial))
    seconds = time_lexweave(job, SECOND_CORPUS, "--init", initial, out=continued).seconds
    stability = measure_stability(initial, continued)
    print_row(f"{job} AB --init", seconds, *evaluate_similarity(continued), *stability)
    seconds = time_lexweave(job, FIRST_CORPUS, SECOND_CORPUS, out=joint).seconds
    print_row(f"{job} AA AB", seconds, *evaluate_similarity(joint))


if __name__ == "__main__":
    print_row("", "seconds", "SimLex", "MEN", "WordSim", "cosine", "same cluster")
    with tempfile.TemporaryDirectory() as directory:
        for job_name in ("embed", "build"):
            compare_schedules(job_name, Path(directory))
