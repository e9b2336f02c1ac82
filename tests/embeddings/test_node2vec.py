"""Random walks against their exact transition probabilities, and `graph embed` end to end."""

from collections import Counter

import networkx as nx
import numpy as np
import pytest
from scipy import stats

import lexweave
from lexweave import graphlib
from lexweave.corpus.token_stream import WORD_BITS
from lexweave.embeddings.node2vec.walks import WalkConfig, generate_walks
from lexweave.errors import InputError
from lexweave.graphlib.adjacency import EdgeRules, build_adjacency

SMALL_MODEL = {"dim": 16, "walks": 5, "walk_length": 20, "window": 4, "quiet": True}


def yield_edges(shard, edges):
    yield edges[shard.index :: shard.shard_count].T


def run_walks(graph, config, is_weighted, **options):
    edges = np.array(list(graph.edges(data="weight", default=1)))
    with graphlib.connect(3, quiet=True, **options) as engine:
        rules = EdgeRules(not graph.is_directed(), is_weighted)
        step = graphlib.step(yield_edges, edges)
        walks = generate_walks(
            engine, build_adjacency(engine, "g", step, len(graph), rules), config
        )
        tokens = walks.stream.read(0, walks.stream.token_count)
    np.testing.assert_array_equal(
        walks.counts, np.bincount(tokens & WORD_BITS, minlength=len(graph))
    )
    return [walk.tolist() for walk in np.split(tokens & WORD_BITS, np.flatnonzero(tokens < 0)[1:])]


def read_vectors(result):
    table = result.table("vectors")
    return dict(zip(table["key"].to_pylist(), np.array(table["vector"].to_pylist()), strict=True))


@pytest.mark.parametrize(
    ("p", "q", "is_weighted", "is_directed"),
    [(1, 1, False, False), (1, 1, True, True), (0.25, 3, True, False), (4, 0.3, False, True)],
)
def test_transitions_have_the_probabilities_of_node2vec(p, q, is_weighted, is_directed):
    graph = nx.gnp_random_graph(9, 0.55, seed=3, directed=is_directed)
    graph.add_edge(2, 2)
    for source, target, attributes in graph.edges(data=True):
        attributes["weight"] = (source + 2 * target) % 4 if is_weighted else 1
    # The budget spreads the graph over all shards, and the walks over several batches.
    config = WalkConfig(60, 30, p, q)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("lexweave.graphlib.adjacency._MAX_EDGES_PER_SHARD", 10)
        walks = run_walks(graph, config, is_weighted, memory=0.5)
    assert Counter(walk[0] for walk in walks) == dict.fromkeys(graph, 60)
    triples = Counter(
        triple for walk in walks for triple in zip(walk, walk[1:], walk[2:], strict=False)
    )

    def get_weight(source, target):
        return graph.get_edge_data(source, target, {"weight": 0})["weight"]

    observed, expected = [], []
    pairs = {triple[:2] for triple in triples}
    for previous, current in pairs:
        divisors = [p if v == previous else 1 if get_weight(v, previous) else q for v in graph]
        weights = np.array([get_weight(current, vertex) for vertex in graph]) / divisors
        counts = np.array([triples[previous, current, vertex] for vertex in graph])
        assert not counts[weights == 0].any()
        observed += list(counts[weights > 0])
        expected += list(counts.sum() * weights[weights > 0] / weights.sum())
    assert stats.chisquare(observed, expected, ddof=len(pairs) - 1).pvalue > 0.001


def test_walk_ends_at_a_vertex_with_no_outgoing_edge():
    walks = run_walks(nx.path_graph(4, nx.DiGraph), WalkConfig(1, 3), is_weighted=False)
    assert sorted(walks) == [[0, 1, 2], [1, 2, 3], [2, 3]]


@pytest.mark.parametrize("options", [{"undirected": True, "memory": 0.1}, {"q": 0.5}])
def test_nearest_vertex_is_in_the_same_planted_community(options):
    graph = nx.planted_partition_graph(4, 25, 0.5, 0.01, seed=0, directed=True)
    edges = [(f"v{source}", f"v{target}") for source, target in graph.edges]
    result = lexweave.graph("embed", edges, vertices=["isolated"], **SMALL_MODEL, **options)
    vectors = read_vectors(result)
    assert not vectors.pop("isolated").any()
    matrix = np.array([vectors[f"v{vertex}"] for vertex in range(100)])
    np.testing.assert_allclose(np.linalg.norm(matrix, axis=1), 1, atol=1e-5)
    nearest = (matrix @ matrix.T - 2 * np.eye(100)).argmax(axis=1)
    assert np.mean(nearest // 25 == np.arange(100) // 25) > 0.97


def test_vectors_do_not_depend_on_threads():
    edges = list(nx.karate_club_graph().edges)
    first, second = (lexweave.graph("embed", edges, threads=n, **SMALL_MODEL) for n in (1, 3))
    assert first.table().equals(second.table())


@pytest.mark.parametrize("edges", [[(1, 1, 1.0)], [(1, 2, 1.0)], [(1, 2, 0.0)]])
def test_degenerate_graph_gives_finite_vectors(edges):
    vectors = read_vectors(lexweave.graph("embed", edges, weighted=True, **SMALL_MODEL))
    assert vectors.keys() == set(edges[0][:2])
    assert np.isfinite(list(vectors.values())).all()


def test_network_gives_vectors_for_its_lemmas_and_synsets(write_file):
    rows = ["car\tautomobile\tsynonym", "car\tvehicle\thypernym", "oak\ttree\thypernym"]
    network = write_file("network.tsv", "\n".join(["source\ttarget\trelation", *rows]))
    vectors = read_vectors(lexweave.graph("embed", network=network, **SMALL_MODEL | {"walks": 99}))
    assert {"car", "automobile", "vehicle", "oak", "tree"} < vectors.keys()
    assert vectors["car"] @ vectors["automobile"] > vectors["car"] @ vectors["oak"]


@pytest.mark.parametrize(
    ("algorithm", "options", "message"),
    [
        ("embed", {"q": 0}, "at least 0.01"),
        ("embed", {"network": "wordnet"}, "only one"),
        ("pagerank", {"dim": 8}, "pagerank takes no dim"),
    ],
)
def test_invalid_options_are_refused(algorithm, options, message):
    with pytest.raises(InputError, match=message):
        lexweave.graph(algorithm, [(1, 2)], **options)
