"""The `related` job."""

import networkx as nx
import pytest
from scipy.spatial.distance import jensenshannon

import lexweave
from lexweave.engine.driver import Engine
from lexweave.lexicon.loading import load_network
from lexweave.text.wsd import relatedness
from lexweave.text.wsd.indexed_lexicon import IndexedLexicon
from lexweave.text.wsd.synset_graph import convert_to_scipy, load_synset_graph


def score_pairs(pairs, **options):
    return lexweave.related(pairs, **options).table("pairs")["score"].to_pylist()


def test_scores_decrease_from_identical_to_unrelated_words():
    others = ["car", "automobiles", "wheel", "banana", "zzyzx"]
    *scores, unknown = score_pairs([("Car", other) for other in others])
    assert scores[0] == pytest.approx(1)
    assert scores == sorted(scores, reverse=True) and scores[-1] >= 0
    assert unknown is None


def test_score_matches_divergence_of_networkx_pagerank(write_file, monkeypatch):
    path = write_file(
        "net.tsv", "".join(f"w{i}\tw{(i * i + 1) % 11}\thypernym\n" for i in range(11))
    )
    network = load_network(path)
    weights = load_synset_graph(IndexedLexicon.from_network(network, "en"))
    graph = nx.from_scipy_sparse_array(convert_to_scipy(weights))

    def compute_ranks(word):
        is_word_sense = network.senses.lemmas == network.lemmas.index(word).as_py()
        teleport = dict(
            zip(
                network.senses.synsets[is_word_sense],
                network.compute_sense_priors()[is_word_sense] ** 0.5,
                strict=True,
            )
        )
        ranks = nx.pagerank(graph, personalization=teleport, tol=1e-12, max_iter=500)
        return [ranks[node] for node in range(len(graph))]

    monkeypatch.setattr(relatedness, "_ITERATION_COUNT", 200)
    monkeypatch.setattr(relatedness, "_SIMILARITY_SCALE", 1e9)
    expected = [
        1 - jensenshannon(compute_ranks("w3"), compute_ranks(other), 2) ** 2
        for other in ("w1", "w7")
    ]
    assert score_pairs([("w3", "w1"), ("w3", "w7")], network=path) == pytest.approx(
        expected, abs=1e-4
    )


def test_model_scores_words_missing_from_network(model):
    assert score_pairs([("qantas", "ansett")]) == [None]
    assert None not in score_pairs([("qantas", "ansett"), ("zebra", "horse")], model=model)


def test_pair_order_is_independent_of_shard_count(write_file, run_command):
    pairs = write_file(
        "p.csv", "Word1;Word2;Score\r\n" + "ice cream;dessert;9\r\ncat;zzyzx;1\r\n" * 9
    )
    outputs = [run_command("related", pairs, "--shards", shard_count)[1] for shard_count in (1, 5)]
    assert outputs[0] == outputs[1]
    assert outputs[0].splitlines()[1::2] == ["cat\tzzyzx\t"] * 9


def test_relatedness_correlates_with_rg65(data):
    from scipy.stats import spearmanr

    path = data / "similarity" / "EN-RG-65.txt"
    ratings = [float(line.split()[2]) for line in path.read_text().splitlines()]
    assert spearmanr(score_pairs(path), ratings)[0] > 0.82


@pytest.mark.parametrize("words_per_pass", [4, 25])
def test_multiple_passes_give_equal_scores_and_reuse_walks(write_file, monkeypatch, words_per_pass):
    path = write_file("net.tsv", "".join(f"w{i}\tw{i + 1}\thypernym\n" for i in range(40)))
    pairs = [(f"w{i % 41}", f"w{i * i % 41}") for i in range(300)]
    options = {"network": path, "shards": 4, "runtime": "embedded"}
    expected = score_pairs(pairs, **options)
    walked_words = []
    compute_distributions = relatedness._compute_distributions

    def record_walks(shard, walk, words):
        walked_words.extend(words.to_pylist())
        return compute_distributions(shard, walk, words)

    reply_bytes = load_network(path).synset_count * relatedness._BYTES_PER_ENTRY
    monkeypatch.setattr(relatedness, "_compute_distributions", record_walks)
    monkeypatch.setattr(Engine, "message_capacity_bytes", words_per_pass * reply_bytes)
    assert score_pairs(pairs, **options) == expected
    # With 4 words per pass, an owner has more words than its cache holds.
    assert (len(walked_words) == 41) == (words_per_pass == 25)
