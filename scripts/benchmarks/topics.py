"""`topics`: agreement with Reuters' classes beside two baselines, and the time for a million."""

import json
import statistics
import tempfile
from pathlib import Path

from collection_inputs import prepare_million_paragraphs, prepare_reuters
from harness import print_row, time_lexweave
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import normalized_mutual_info_score
from sklearn.preprocessing import normalize

import lexweave

SEEDS = range(3)


def cluster_with_topics(texts: list[str], seed: int) -> list[int]:
    return lexweave.topics(texts, k=10, seed=seed, quiet=True).table()["topic"].to_pylist()


def cluster_encoded_vectors(texts: list[str], seed: int) -> list[int]:
    model = lexweave.embed(texts, seed=seed, quiet=True)
    vectors = lexweave.encode(texts, model=model, quiet=True)
    return lexweave.kmeans(vectors, k=10, seed=seed, quiet=True).table()["cluster"].to_pylist()


def cluster_tfidf_svd(texts: list[str], seed: int) -> list[int]:
    matrix = TfidfVectorizer(sublinear_tf=True, stop_words="english", min_df=2).fit_transform(texts)
    vectors = normalize(TruncatedSVD(100, random_state=seed).fit_transform(matrix))
    return KMeans(10, random_state=seed).fit_predict(vectors).tolist()


def measure_quality() -> None:
    print_row("NMI, mean of 3 seeds", "topics", "embed, encode, kmeans", "TF-IDF, SVD, k-means")
    for name, word_count in (("Reuters", None), ("Reuters, first 36 words", 36)):
        records = list(map(json.loads, prepare_reuters(word_count).read_text().splitlines()))
        texts, labels = ([record[field] for record in records] for field in ("text", "label"))
        means = [
            statistics.mean(
                normalized_mutual_info_score(labels, cluster(texts, seed)) for seed in SEEDS
            )
            for cluster in (cluster_with_topics, cluster_encoded_vectors, cluster_tfidf_svd)
        ]
        print_row(name, *means)


def measure_speed(result: Path) -> None:
    print_row("a million paragraphs", "topics", "seconds", "peak MB")
    for name, options in (("-k 100", ["-k", 100]), ("Leiden", [])):
        run = time_lexweave("topics", prepare_million_paragraphs(), *options, out=result)
        print_row(name, run.metrics["counts"]["topics"], run.seconds, round(run.peak_mb))


if __name__ == "__main__":
    measure_quality()
    with tempfile.TemporaryDirectory() as directory:
        measure_speed(Path(directory, "result"))
