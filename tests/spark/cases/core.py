"""Each function returns the arguments of one job, whose name it has, for `test_submit`."""

import numpy as np

import lexweave


def build(get_fixture):
    return [get_fixture("news"), "--dim", 32, "--epochs", 2]


def embed(get_fixture):
    return [get_fixture("news"), "--dim", 100, "--min-count", 2]


def senses(get_fixture):
    return [get_fixture("model").path, "--network", "wordnet"]


def kmeans(get_fixture):
    path = get_fixture("tmp_path") / "points.npy"
    np.save(path, np.random.default_rng(0).normal(size=(50_000, 20)))
    return [path, "-k", 8, "--iterations", 10]


def graph(get_fixture):
    path = get_fixture("tmp_path") / "edges.tsv"
    np.savetxt(path, np.random.default_rng(0).zipf(1.3, (200_000, 2)) % 50_000, "%d", "\t")
    return ["pagerank", path, "--iterations", 10]


def features(get_fixture):
    path = get_fixture("tmp_path") / "news.conll"
    lines = get_fixture("news").read_text().splitlines()
    path.write_text("\n".join("".join(f"{word} O\n" for word in line.split()) for line in lines))
    return [path, "--embeddings", get_fixture("model").path]


def _write_labeled_news(get_fixture):
    path = get_fixture("tmp_path") / "names.conll"
    lines = get_fixture("news").read_text().splitlines()
    rows = (
        [f"{word} {'B-name' if word.istitle() else 'O'}\n" for word in line.split()]
        for line in lines
    )
    path.write_text("\n".join(map("".join, rows)))
    return path


def train(get_fixture):
    return [_write_labeled_news(get_fixture), "--iterations", 10]


def tag(get_fixture):
    output_directory = get_fixture("tmp_path") / "tagger"
    lexweave.train(
        _write_labeled_news(get_fixture), algorithm="perceptron", iterations=1, out=output_directory
    )
    return [_write_labeled_news(get_fixture), "--model", output_directory]


def neighbours(get_fixture):
    return [get_fixture("model").path, "--top", 20]
