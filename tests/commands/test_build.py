import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import lexweave
from tests.support import ROOT, to_dict, to_vector_matrix

EXPECTED_COLUMNS = {
    "words": ["word", "count", "vector"],
    "senses": ["sense", "word", "synset", "weight", "vector"],
    "clusters": ["key", "cluster", "distance"],
    "centres": ["cluster", "size", "vector"],
    "features": ["word", "features"],
}


@pytest.mark.parametrize("name", EXPECTED_COLUMNS)
def test_tables_have_documented_columns(model, name):
    assert list(pd.read_parquet(f"{model.path}/{name}.parquet")) == EXPECTED_COLUMNS[name]


def test_clusters_cover_vocabulary(model):
    assert model.table("clusters")["key"].to_pylist() == model.words.index_to_key
    assert sum(model.table("centres")["size"].to_pylist()) == len(model.words)


@pytest.mark.parametrize("text", ["cat dog", "qq cat", "the of a"])
def test_build_accepts_minimal_corpus(text):
    result = lexweave.build([text] * 5, quiet=True)
    assert sorted(result.words.index_to_key) == sorted(text.split())


def test_corpus_without_network_words_is_rejected():
    with pytest.raises(lexweave.InputError, match="the network has none of the 2 words"):
        lexweave.build(["qq zz"] * 5, quiet=True)


def test_k_above_word_count_is_rejected(news, run_failing_command, tmp_path):
    assert "-k is 99999" in run_failing_command(
        "build", news, "-k", 99999, "--out", tmp_path / "out"
    )
    assert not list(tmp_path.iterdir())


def assert_labels_are_nearest_centres(result):
    words, centres = (
        to_vector_matrix(result.table(name)).astype(float) for name in ("words", "centres")
    )
    labels = result.table("clusters")["cluster"].to_numpy()
    for metric in ("euclidean", "cosine"):
        distances = cdist(words, centres, metric)
        assigned_distances = distances[np.arange(len(words)), labels]
        assert assigned_distances == pytest.approx(distances.min(axis=1), abs=1e-6)
    assert result.table("clusters")["distance"].to_numpy() == pytest.approx(
        assigned_distances, abs=1e-5
    )


def test_words_are_assigned_to_nearest_centre(model):
    assert_labels_are_nearest_centres(model)


def test_init_from_format_1_model_keeps_cluster_ids(news):
    initial_model = lexweave.load(ROOT / "tests" / "formats" / "v1" / "model")
    result = lexweave.build(
        news.read_text().splitlines()[:20], init=initial_model, network="wordnet", quiet=True
    )
    assert_labels_are_nearest_centres(result)
    before, after = (
        to_dict(model.table("clusters"), "key", "cluster") for model in (initial_model, result)
    )
    assert np.mean([before[word] == after[word] for word in before]) > 0.6


SCRIPT_WITHOUT_GENSIM = """
import sys
sys.modules["gensim"] = None
import lexweave

model = lexweave.build(["the cat and the dog ate bread and cheese"] * 9, dim=8, quiet=True)
lexweave.senses(model, quiet=True)
lexweave.kmeans(model, 2, quiet=True)
lexweave.expand({"animal": ["cat"]}, model=model, quiet=True)
lexweave.export(lexweave.neighbours(model, quiet=True), format="solr", out="synonyms.txt")
for name in ("word2vec", "word2vec-binary", "projector"):
    lexweave.export(model, format=name, out=name)
lexweave.evaluate("similarity", "word2vec-binary", "pairs.txt")
lexweave.evaluate("analogy", model, "questions.txt")
lexweave.evaluate("clusters", model, "categories.csv")
for call in (
    lambda: lexweave.export(model, format="gensim", out="gensim"),
    lambda: lexweave.evaluate("similarity", model),
):
    try:
        call()
    except lexweave.LexweaveError as error:
        print(error)
"""


def test_gensim_is_needed_only_for_its_format_and_data(write_file, tmp_path):
    write_file("pairs.txt", "cat dog 9\ncat bread 1\nbread cheese 7\n")
    write_file("questions.txt", "cat dog bread cheese\n")
    write_file("categories.csv", "category,word\nanimal,cat\nanimal,dog\nfood,bread\n")
    command = [sys.executable, "-c", SCRIPT_WITHOUT_GENSIM]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert process.returncode == 0, process.stderr
    assert ["needs gensim" in line for line in process.stdout.splitlines()] == [True, True]
    assert not (tmp_path / "gensim").exists()
