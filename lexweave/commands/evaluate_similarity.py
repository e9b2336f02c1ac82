"""The `evaluate similarity` command."""

from typing import Any

from lexweave.inputs.evaluation import open_word_benchmark
from lexweave.metrics.set_scores import summarize_test_sets
from lexweave.metrics.similarity import read_rated_pairs, score_similarity
from lexweave.options.embeddings import SimilarityOptions

_GENSIM_TEST_FILES = ("simlex999.txt", "wordsim353.tsv")


def run(options: SimilarityOptions) -> dict[str, Any]:
    files, vectors = open_word_benchmark(options, "similarity", _GENSIM_TEST_FILES)
    # Without test files, --header describes VECTORS.
    header = None if options.tests is None else options.header
    scores = {
        str(file): score_similarity(read_rated_pairs(file, options.encoding, header), vectors)
        for file in files
    }
    return {"task": "similarity"} | summarize_test_sets(scores, "spearman")
