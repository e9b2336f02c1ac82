"""What a network adds to vectors: word_models.py [similarity|retrofit|domain|synonyms]

NLTK_DATA is the directory with NLTK's `reuters` and `word2vec_sample`. SIMVERB may name a file of
SimVerb-3500 with `word word score` on each line. The methods were tuned on the even rows of the
similarity sets, counted from 0, so the odd rows are held out.
"""

import os
import sys
import tempfile
from pathlib import Path

import inputs
import numpy as np
from gensim.parsing.porter import PorterStemmer
from harness import DATA, print_row, time_lexweave
from scipy.stats import spearmanr
from tagging_inputs import CORPORA

import lexweave

SET_PATHS = {
    name: DATA / "similarity" / f"EN-{name}.txt"
    for name in ("SIMLEX-999", "MEN-TR-3k", "WS-353-ALL", "RG-65")
} | ({"SimVerb-3500": Path(os.environ["SIMVERB"])} if "SIMVERB" in os.environ else {})
WORD2VEC_SAMPLE = CORPORA.parent / "models" / "word2vec_sample" / "pruned.word2vec.txt"
#: The frequency ranks of the words whose neighbours are examined.
COMMON_RANKS = slice(100, 2100)
DOMAIN_WORDS = ("yield", "bank", "bond", "plant", "crude")
SAMPLE_SIZE = 100


def print_correlations(name: str, vectors) -> None:
    """Print Spearman's rho on all rows and on the odd rows. Keys are matched exactly."""
    cells = []
    for path in SET_PATHS.values():
        rows = np.array(
            [
                (index % 2, vectors.similarity(first, second), float(score))
                for index, (first, second, score) in enumerate(
                    map(str.split, path.read_text().lower().splitlines())
                )
                if first in vectors and second in vectors
            ]
        )
        parts = rows, rows[rows[:, 0] == 1]
        cells.append(" / ".join(f"{spearmanr(*part[:, 1:].T).statistic:.3f}" for part in parts))
    print_row(name, *cells)


def list_common_words(vectors) -> list[str]:
    return [word for word in vectors.index_to_key[COMMON_RANKS] if word.isalpha()]


def list_neighbours(vectors, word: str, top: int) -> list[str]:
    return [neighbour for neighbour, _ in vectors.most_similar(word, topn=top)]


def measure_same_stem_fraction(vectors) -> float:
    """Return the fraction of common words whose nearest word has the same Porter stem."""
    stem, words = PorterStemmer().stem, list_common_words(vectors)
    return float(np.mean([stem(w) == stem(list_neighbours(vectors, w, 1)[0]) for w in words]))


def measure_shared_neighbours(vectors, plain_vectors) -> float:
    """Return the mean fraction of a common word's ten plain neighbours that `vectors` keep."""
    shared_counts = [
        len({*list_neighbours(vectors, word, 10)} & {*list_neighbours(plain_vectors, word, 10)})
        for word in list_common_words(vectors)
    ]
    return float(np.mean(shared_counts)) / 10


def print_synonym_sample(name: str, synonyms: lexweave.Result) -> None:
    """Print the counts, and a random sample of the unordered pairs, which is to be labelled."""
    pairs = [row for row in synonyms.table().to_pylist() if row["word"] < row["synonym"]]
    corpus_count = sum(row["source"] == "corpus" for row in pairs)
    word_count = synonyms.manifest["counts"]["words"]
    print_row(name, f"{word_count} words", f"{len(pairs)} pairs", f"{corpus_count} from the corpus")
    indices = np.random.default_rng(0).permutation(len(pairs))[:SAMPLE_SIZE]
    print(" ".join(f"{pairs[i]['word']}/{pairs[i]['synonym']}" for i in indices))


def read_reuters() -> list[str]:
    return [path.read_text("latin1") for path in sorted((CORPORA / "reuters").glob("t*/*"))]


def benchmark_similarity(directory: Path) -> None:
    print_row("8M tokens: all / odd rows", *SET_PATHS)
    for name, options in (("plain", ()), ("wordnet", ("--network", "wordnet"))):
        time_lexweave("embed", *inputs.list_wikipedia_files(0.5), *options, out=directory / name)
        vectors = lexweave.load(directory / name).words
        print_correlations(name, vectors)
        print_row("nearest word has the same stem", measure_same_stem_fraction(vectors))


def benchmark_retrofit(directory: Path) -> None:
    run = time_lexweave("retrofit", WORD2VEC_SAMPLE, out=directory / "retrofitted")
    model = lexweave.load(directory / "retrofitted")
    print_row(f"retrofit, {run.seconds:.1f} s: all / odd rows", *SET_PATHS)
    print_correlations("pretrained", model.create_keyed_vectors("unsmoothed"))
    print_correlations("retrofitted", model.words)


def benchmark_domain(_directory: Path) -> None:
    stories, options = read_reuters(), {"network": "wordnet", "quiet": True}
    # The network only supplies the phrases, so that both models have the same vocabulary.
    plain = lexweave.embed(stories, near_quota=0, far_quota=0, smoothing=0, **options).words
    print_row("Reuters", "same stem", "plain neighbours kept", *DOMAIN_WORDS)
    for name, vectors in (("plain", plain), ("wordnet", lexweave.embed(stories, **options).words)):
        examples = [" ".join(list_neighbours(vectors, word, 3)) for word in DOMAIN_WORDS]
        shared_fraction = measure_shared_neighbours(vectors, plain)
        print_row(name, measure_same_stem_fraction(vectors), shared_fraction, *examples)


def benchmark_synonyms(_directory: Path) -> None:
    corpora = {"Reuters": read_reuters(), "Wikipedia, 8M": inputs.list_wikipedia_files(0.5)}
    for name, corpus in corpora.items():
        model = lexweave.build(corpus, quiet=True)
        print_synonym_sample(name, lexweave.synonyms(model, quiet=True))


SECTIONS = {
    "similarity": benchmark_similarity,
    "retrofit": benchmark_retrofit,
    "domain": benchmark_domain,
    "synonyms": benchmark_synonyms,
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        for section in sys.argv[1:] or SECTIONS:
            SECTIONS[section](Path(directory))
