import os
import subprocess

import numpy as np
import pytest
from gensim.models import Word2Vec

import lexweave
from lexweave import InputError, LexweaveError
from tests.embeddings.skipgram.helpers import generate_topic_corpus, get_topics
from tests.support import LEXWEAVE, assert_same_tables, to_vector_matrix


def compute_purity(keyed_vectors):
    """Return the fraction of the words' five nearest neighbours that have the same topic."""
    directions, topics = keyed_vectors.get_normed_vectors(), get_topics(keyed_vectors)
    neighbours = np.argsort(-directions @ directions.T, axis=1)[:, 1:6]
    return (topics[neighbours] == topics[:, None]).mean()


@pytest.fixture(scope="module")
def gensim_purity():
    gensim_model = Word2Vec(generate_topic_corpus(), vector_size=32, sg=1, workers=1, epochs=10)
    return compute_purity(gensim_model.wv)


@pytest.mark.parametrize("shard_count", [1, 16, 50, 128])
def test_quality_matches_gensim_for_any_shard_count(gensim_purity, shard_count):
    options = {"dim": 32, "epochs": 10, "shards": shard_count, "quiet": True}
    result = lexweave.embed(generate_topic_corpus(), tokenized=True, **options)
    assert gensim_purity > 0.6
    assert compute_purity(result.words) > gensim_purity - 0.05
    assert result.manifest["epochs"][-1]["loss"] < result.manifest["epochs"][0]["loss"]


@pytest.mark.parametrize("line_lengths", [[30_000], [1, 2, 3, 7] * 500])
def test_windows_cross_shards_but_not_lines(line_lengths):
    lines = [" ".join(f"w{i % 50}" for i in range(length)) for length in line_lengths]
    options = {"window": 1, "sample": 0, "epochs": 1, "dim": 4, "shards": 7}
    [epoch] = lexweave.embed(lines, **options, quiet=True).manifest["epochs"]
    assert epoch["pairs"] == 2 * (sum(line_lengths) - len(line_lengths))


def test_vectors_depend_on_seed_but_not_on_parallelism(news, tmp_path):
    output_directory = tmp_path / "out"
    options = ["--threads", "1", "--workers", "2", "--out", output_directory, "--quiet"]
    environment = os.environ | {"PYTHONHASHSEED": "5"}
    subprocess.run([*LEXWEAVE, "embed", news, *options], env=environment, check=True)
    seed_0, seed_1 = (lexweave.embed(news, threads=4, seed=seed, quiet=True) for seed in (0, 1))
    assert_same_tables(lexweave.load(output_directory), seed_0)
    assert not np.array_equal(seed_0.words.vectors, seed_1.words.vectors)


def test_model_stores_state_for_continued_training(model):
    assert model.table("contexts")["word"].equals(model.table("words")["word"])
    assert to_vector_matrix(model.table("contexts")).any(axis=1).all()
    assert model.manifest["tokeniser"] == {"kind": "unicode", "language": "en", "version": 2}


@pytest.mark.parametrize("epoch_count", [5, 6])
def test_output_vectors_return_to_their_words_after_rotation(epoch_count):
    options = {"dim": 32, "epochs": epoch_count, "shards": 4, "quiet": True}
    result = lexweave.embed(generate_topic_corpus(), tokenized=True, **options)
    topics = get_topics(result.words)[:100]
    scores = result.words.vectors[:100] @ to_vector_matrix(result.table("contexts"))[:100].T
    is_same_topic = topics[:, None] == topics
    assert scores[is_same_topic].mean() > scores[~is_same_topic].mean() + 0.5


def test_divergence_raises_error(news):
    with pytest.raises(LexweaveError, match="diverged"):
        lexweave.embed(news, alpha=10, negative=50, quiet=True)


def test_model_exceeding_memory_is_rejected_before_training(news, monkeypatch):
    monkeypatch.setattr(os, "sysconf", lambda name: 1 << 14)
    with pytest.raises(InputError, match=r"need 0\.\d GiB.*Lower dim"):
        lexweave.embed(news, dim=16_000, quiet=True)
