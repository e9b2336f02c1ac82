"""The `evaluate clusters` command."""

from typing import Any

from lexweave.embeddings.formats.classes import read_classes
from lexweave.embeddings.key_folding import fold_keys
from lexweave.errors import InputError
from lexweave.inputs.evaluation import list_test_files, read_evaluated_vectors
from lexweave.io import results
from lexweave.kernels.arrays import to_numpy
from lexweave.kernels.hashing import find_indices, intern_keys
from lexweave.metrics.clusters import cluster_with_restarts, compute_purity
from lexweave.metrics.set_scores import summarize_test_sets
from lexweave.options.embeddings import EvaluateClustersOptions


def run(options: EvaluateClustersOptions) -> dict[str, Any]:
    """Score the clusters of a `kmeans` result. Cluster any other vectors into the categories."""
    source = options.result
    directory = results.find_result_directory(source)
    is_clustered = bool(directory) and results.read_manifest(directory)["job"] == "kmeans"
    if is_clustered:
        table = results.read_table(directory, "clusters")
        keys, values = table["key"], to_numpy(table["cluster"])
    else:
        keys, values = read_evaluated_vectors(source, options, has_test_files=True)
    keys = fold_keys(keys, source)
    scores = {}
    for file in list_test_files(options.categories, source, options):
        categories, words = read_classes([file], options.encoding, options.header)
        rows = find_indices(fold_keys(words, source), keys)
        is_covered = rows >= 0
        if not is_covered.any():
            raise InputError(f"{file}: {source} has none of its {len(rows)} words.")
        category_names, category_ids = intern_keys(categories.filter(is_covered))
        clusters = values[rows[is_covered]]
        if not is_clustered:
            clusters = cluster_with_restarts(clusters, len(category_names))
        purity = compute_purity(clusters, category_ids)
        scores[str(file)] = {"purity": purity, "covered": len(category_ids), "total": len(rows)}
    return summarize_test_sets(scores, "purity")
