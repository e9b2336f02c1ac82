"""The quality and the time of training with a network: thesaurus.py [gains|costs]"""

import sys
import tempfile
from pathlib import Path

import inputs
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import DATA, print_row, time_lexweave

import lexweave
from lexweave.kernels.hashing import find_indices
from lexweave.kernels.norms import normalize_rows
from lexweave.kernels.sparse import create_csr_matrix, make_row_stochastic
from lexweave.lexicon.loading import load_network
from lexweave.lexicon.network import Relation

NETWORK, NO_SMOOTHING = ("--network", "wordnet"), ("--smoothing", 0)
NO_NEAR, NO_FAR = ("--near-quota", 0), ("--far-quota", 0)
VARIANTS = {
    "plain": (),
    "near pairs": (*NETWORK, *NO_SMOOTHING, *NO_FAR),
    "far negatives": (*NETWORK, *NO_SMOOTHING, *NO_NEAR),
    "both": (*NETWORK, *NO_SMOOTHING),
    "smoothing": (*NETWORK, *NO_NEAR, *NO_FAR),
    "everything": NETWORK,
    "Roget": ("--network", DATA / "lexicons" / "roget-1911.txt.gz"),
    "PPDB": ("--network", DATA / "lexicons" / "ppdb-xl.txt.gz"),
    "plain with --phrases auto": ("--phrases", "auto"),
    "pmi": ("--method", "pmi"),
    "pmi with thesaurus columns": ("--method", "pmi", *NETWORK),
}
REPEAT_COUNT = 5
SIMILARITY_SETS = ("SIMLEX-999", "MEN-TR-3k", "WS-353-ALL", "RG-65", "MC-30")
BASELINE_ITERATIONS = 10


def evaluate_vectors(vectors_path: Path) -> list[float]:
    """Return Spearman's rho on each similarity set, their mean, and the analogy accuracy."""
    set_paths = [DATA / "similarity" / f"EN-{name}.txt" for name in SIMILARITY_SETS]
    results = lexweave.evaluate("similarity", vectors_path, set_paths)["sets"]
    correlations = [result["spearman"] for result in results.values()]
    accuracy = lexweave.evaluate("analogy", vectors_path)["accuracy"]
    return [*correlations, float(np.mean(correlations)), accuracy]


def write_retrofitting_baseline(model_directory: Path, output_path: Path) -> None:
    """Retrofit as in Faruqui et al. (2015), with synonyms, hypernyms and hyponyms."""
    network = load_network()
    table = lexweave.load(model_directory).table("words")
    words = table["word"].combine_chunks().cast(network.lemmas.type)
    vectors = table["vector"].combine_chunks().flatten().to_numpy().reshape(len(words), -1)

    sense_words = find_indices(network.lemmas, words)[network.senses.lemmas]
    has_word, synset_count = sense_words >= 0, network.synset_count
    word_synsets = create_csr_matrix(
        1, sense_words[has_word], network.senses.synsets[has_word], (len(words), synset_count)
    )
    relations = network.relations
    is_used = np.isin(relations.types, (Relation.HYPERNYM, Relation.HYPONYM))
    synset_edges = create_csr_matrix(
        1, relations.sources[is_used], relations.targets[is_used], (synset_count, synset_count)
    )
    adjacency = ((word_synsets + word_synsets @ synset_edges) @ word_synsets.T).sign().tolil()
    adjacency.setdiag(0)
    weights = make_row_stochastic(adjacency.tocsr())

    retrofitted = original = normalize_rows(vectors)
    for _ in range(BASELINE_ITERATIONS):
        retrofitted = (original + weights @ retrofitted) / (1 + weights.sum(axis=1))[:, None]
    pq.write_table(pa.table({"word": table["word"], "vector": list(retrofitted)}), output_path)


def measure_quality(model_directory: Path) -> None:
    for corpus_fraction, names in ((1, VARIANTS), (0.5, ("plain", "everything"))):
        print_row(f"{corpus_fraction:.0%} of AA", *SIMILARITY_SETS, "mean", "analogy")
        corpus = inputs.list_wikipedia_files(corpus_fraction)
        for name in names:
            time_lexweave("embed", *corpus, *VARIANTS[name], out=model_directory)
            print_row(name, *evaluate_vectors(model_directory))
            if name == "plain" and corpus_fraction == 1:
                baseline_path = model_directory.with_name("retrofitted.parquet")
                write_retrofitting_baseline(model_directory, baseline_path)
                print_row("retrofitted", *evaluate_vectors(baseline_path))


def measure_time(model_directory: Path) -> None:
    """Interleave the variants, since a shared machine's speed drifts by more than they differ."""
    names = "plain", "everything", "plain with --phrases auto"
    print_row("median seconds, and ratio to plain", *names)
    for corpus_fraction in (1, 0.5):
        corpus = inputs.list_wikipedia_files(corpus_fraction)
        seconds = np.empty((REPEAT_COUNT, len(names)))
        for repeat in range(REPEAT_COUNT):
            for index, name in enumerate(names):
                run = time_lexweave("embed", *corpus, *VARIANTS[name], out=model_directory)
                seconds[repeat, index] = run.seconds
        print_row(f"{corpus_fraction:.0%} of AA", *np.median(seconds, axis=0).tolist())
        print_row("", *np.median(seconds / seconds[:, :1], axis=0).tolist())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        for section, measure in {"gains": measure_quality, "costs": measure_time}.items():
            if section in sys.argv[1:] or not sys.argv[1:]:
                measure(Path(directory, "model"))
