"""`neighbours` against faiss, and `encode` for speed and on Reuters: search.py MODEL"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from harness import DATA, PEERS, print_row, time_lexweave, time_peer, time_process
from inputs import create_once
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize
from tagging_inputs import CORPORA

import lexweave
from lexweave.kernels.simd import has_wide_registers
from lexweave.tokenization.phrases import TextPipeline

POINT_COUNT = 100_000
#: gensim's loop is timed on this many queries, and scaled up.
GENSIM_QUERY_COUNT = 2000
# faiss brings an OpenBLAS that takes newer processors for very old ones.
FAISS_ENVIRONMENT = {"OPENBLAS_CORETYPE": "SkylakeX" if has_wide_registers() else "Haswell"}


def compare_neighbours(output_directory: Path) -> None:
    points = np.random.default_rng(0).standard_normal((POINT_COUNT, 100), np.float32)
    path = create_once(f"points-{POINT_COUNT}.npy", lambda path: np.save(path, points))
    seconds = time_lexweave("neighbours", path, out=output_directory, repeats=2).seconds
    print_row(f"{POINT_COUNT:,} × 100", "seconds", "× lexweave")
    print_row("lexweave", seconds, 1)
    faiss_command = sys.executable, PEERS / "exact_neighbours.py", "faiss", path, POINT_COUNT
    faiss_seconds = time_process(*faiss_command, **FAISS_ENVIRONMENT).seconds
    print_row("faiss", faiss_seconds, faiss_seconds / seconds)
    start_up, sampled = (
        time_peer("exact_neighbours", "gensim", path, count).seconds
        for count in (1, GENSIM_QUERY_COUNT)
    )
    gensim_seconds = start_up + (sampled - start_up) * POINT_COUNT / GENSIM_QUERY_COUNT
    print_row("gensim, extrapolated", round(gensim_seconds), gensim_seconds / seconds)


def measure_encoding_speed(model: str, output_directory: Path) -> None:
    arguments = "encode", DATA / "wikipedia" / "AB", "--model", model
    run = time_lexweave(*arguments, out=output_directory, repeats=3)
    token_count = run.metrics["counts"]["tokens"]
    print_row("encode AB, s and M tokens/s", run.seconds, token_count / run.seconds / 1e6)


def compute_plain_means(model: str, texts: list[str]) -> np.ndarray:
    words = lexweave.load(model).words
    tokens = TextPipeline.from_vectors(model).tokenize(pa.array(texts))
    form_rows = np.array([words.key_to_index.get(form, -1) for form in tokens.forms.to_pylist()])
    rows_by_text = np.split(form_rows[tokens.form_ids], tokens.offsets[1:-1])
    return normalize([words.vectors[rows[rows >= 0]].mean(axis=0) for rows in rows_by_text])


def classify_topics(model: str) -> None:
    """Classify the Reuters stories that have one topic, in the usual split."""
    lines = map(str.split, (CORPORA / "reuters" / "cats.txt").read_text().splitlines())
    names, labels = map(
        np.array, zip(*(fields for fields in lines if len(fields) == 2), strict=True)
    )
    texts = [(CORPORA / "reuters" / name).read_text("latin-1") for name in names]
    is_training = np.char.startswith(names, "training")
    encoded = lexweave.encode(texts, model=model, quiet=True).read_vectors("vectors").vectors
    print_row("Reuters accuracy", "logistic regression", "5 nearest")
    for name, vectors in (("plain mean", compute_plain_means(model, texts)), ("encode", encoded)):
        accuracies = []
        for classifier in (LogisticRegression(alpha=0.03, max_iter=500), KNeighborsClassifier(5)):
            classifier.fit(vectors[is_training], labels[is_training])
            accuracies.append(100 * classifier.score(vectors[~is_training], labels[~is_training]))
        print_row(name, *accuracies)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        measure_encoding_speed(sys.argv[1], Path(temporary_directory, "result"))
        classify_topics(sys.argv[1])
        compare_neighbours(Path(temporary_directory, "result"))
