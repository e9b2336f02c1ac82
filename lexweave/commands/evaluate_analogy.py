"""The `evaluate analogy` command."""

from typing import Any

from lexweave.inputs.evaluation import open_word_benchmark
from lexweave.metrics.analogy import read_questions, score_analogies
from lexweave.metrics.set_scores import summarize_test_sets
from lexweave.options.embeddings import AnalogyOptions

_GENSIM_TEST_FILES = ("questions-words.txt",)


def run(options: AnalogyOptions) -> dict[str, Any]:
    files, vectors = open_word_benchmark(options, "analogy", _GENSIM_TEST_FILES)
    limit = options.restrict_vocab
    vectors = vectors._replace(keys=vectors.keys[:limit], unit_vectors=vectors.unit_vectors[:limit])
    scores = {
        str(file): score_analogies(read_questions(file, options.encoding), vectors)
        for file in files
    }
    return {"task": "analogy"} | summarize_test_sets(scores, "accuracy")
