"""The graph algorithms against NetworkX and brute force."""

from collections import Counter

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lexweave
from lexweave import graphlib
from lexweave.errors import InputError
from tests.support import generate_skewed_edges, to_dict

vertex_ids = st.integers(0, 14)
small_graphs = st.lists(
    st.tuples(vertex_ids, vertex_ids, st.integers(0, 9).map(float)), min_size=1, max_size=40
)
ISOLATED_VERTEX = 9999


def create_digraph(edges, merge=sum):
    weights = {}
    for source, target, weight in edges:
        weights.setdefault((source, target), []).append(weight)
    graph = nx.DiGraph(
        [
            (*endpoints, {"weight": merge(parallel_weights)})
            for endpoints, parallel_weights in weights.items()
        ]
    )
    graph.add_node(ISOLATED_VERTEX)
    return graph


def propagate_reference_labels(graph, round_count):
    labels = {vertex: vertex for vertex in graph}
    for _ in range(round_count):
        previous_labels = dict(labels)
        for vertex in graph:
            neighbors = [other for other in nx.all_neighbors(graph, vertex) if other != vertex]
            votes = Counter(previous_labels[other] for other in neighbors)
            if votes:
                _, labels[vertex] = min((-count, label) for label, count in votes.items())
    return labels


def map_to_minimum_ids(components):
    minimum_ids = {}
    for component in components:
        minimum_ids |= dict.fromkeys(component, min(component))
    return minimum_ids


def compute_reference_clustering(graph, vertex):
    neighbors = set(nx.all_neighbors(graph, vertex)) - {vertex}
    link_count = sum(len(neighbors.intersection(graph[other]) - {other}) for other in neighbors)
    return link_count / max(len(neighbors) * (len(neighbors) - 1), 1)


def assert_algorithms_match_references(edges, **options):
    def run_algorithm(algorithm, **algorithm_options):
        table = algorithm(edges, [ISOLATED_VERTEX], quiet=True, **options, **algorithm_options)
        assert len(table) == len(graph)
        return to_dict(table)

    graph, source = create_digraph(edges), edges[0][0]
    for weighted, teleport in ((False, None), (True, None), (False, source)):
        ranks = run_algorithm(graphlib.pagerank, weighted=weighted, source=teleport)
        personalization = None if teleport is None else {teleport: 1}
        weight = "weight" if weighted else None
        expected = nx.pagerank(graph, 0.85, personalization, 1000, 1e-13, weight=weight)
        assert ranks == pytest.approx(expected, abs=1e-8)
        assert sum(ranks.values()) == pytest.approx(1, abs=1e-12)
    unreached = dict.fromkeys(graph)
    assert run_algorithm(graphlib.bfs, source=source) == unreached | nx.shortest_path_length(
        graph, source
    )
    distances = nx.single_source_dijkstra_path_length(create_digraph(edges, min), source)
    assert run_algorithm(graphlib.sssp, source=source) == unreached | distances
    components = nx.weakly_connected_components(graph)
    assert run_algorithm(graphlib.components) == map_to_minimum_ids(components)
    assert run_algorithm(graphlib.communities, iterations=3) == propagate_reference_labels(graph, 3)
    assert run_algorithm(graphlib.clustering) == pytest.approx(
        {vertex: compute_reference_clustering(graph, vertex) for vertex in graph}
    )
    strong_components = nx.strongly_connected_components(graph)
    assert run_algorithm(graphlib.strong_components) == map_to_minimum_ids(strong_components)
    simple_graph = nx.Graph(graph)
    simple_graph.remove_edges_from(list(nx.selfloop_edges(simple_graph)))
    assert run_algorithm(graphlib.triangles) == nx.triangles(simple_graph)
    assert run_algorithm(graphlib.k_core) == nx.core_number(simple_graph)


@settings(max_examples=20)
@given(small_graphs, st.integers(1, 6))
def test_algorithms_match_references_on_small_graphs(edges, shard_count):
    assert_algorithms_match_references(edges, shards=shard_count)


@pytest.mark.parametrize("options", [{"shards": 8}, {"shards": 5, "workers": 2, "memory": 0.1}])
def test_algorithms_match_references_on_graph_with_hubs(options):
    weights = np.random.default_rng(1).integers(1, 9, 6000).astype(float)
    assert_algorithms_match_references(
        list(zip(*generate_skewed_edges(6000, 1500).T.tolist(), weights, strict=True)), **options
    )


def test_repeated_sources_and_reversed_edges_match_networkx():
    endpoints = np.random.default_rng(2).integers(60, size=(120, 2)).tolist()
    edges = [(source, target, 1.0 + (source + target) % 3) for source, target in endpoints]
    graph, sources = nx.DiGraph(), [edges[0][1], edges[1][1], edges[2][1]]
    graph.add_weighted_edges_from(edges)
    options = {"source": [*sources, sources[0]], "reverse": True, "quiet": True}
    distances = nx.multi_source_dijkstra_path_length(graph.reverse(), sources)
    assert to_dict(graphlib.sssp(edges, **options)) == dict.fromkeys(graph) | distances
    ranks = nx.pagerank(graph.reverse(), 0.85, dict.fromkeys(sources, 1), 1000, 1e-13, weight=None)
    assert to_dict(graphlib.pagerank(edges, **options)) == pytest.approx(ranks, abs=1e-8)
    with pytest.raises(InputError, match="has no such vertex"):
        graphlib.bfs(edges, source=[sources[0], 777])


@pytest.mark.parametrize("id_type", [pa.int64(), pa.string()])
@pytest.mark.parametrize("algorithm", ["pagerank", "leiden", "k-core"])
def test_table_with_no_rows_gives_an_empty_result(algorithm, id_type):
    edges = pa.table({"src": pa.array([], id_type), "dst": pa.array([], id_type)})
    table = lexweave.graph(algorithm, edges).table("vertices")
    assert (len(table), table.schema.field("id").type) == (0, id_type)
    assert len(lexweave.graph(algorithm, edges, vertices=[1, 2]).table("vertices")) == 2


def test_memory_budget_adds_stripes_without_changing_values():
    edges = generate_skewed_edges(50_000, 3000)
    unstriped, striped = (lexweave.graph("clustering", edges, memory=mib) for mib in (1024, 0.5))
    assert unstriped.manifest["counts"]["stripes"] == 1
    assert striped.manifest["counts"]["stripes"] > 4
    assert striped.manifest["counts"]["hubs"] > 0
    assert striped.table("vertices").equals(unstriped.table("vertices"))


def test_hub_edges_are_balanced_across_shards():
    leaves = np.arange(1, 40_000)
    star = np.column_stack([np.zeros_like(leaves), leaves])
    result = lexweave.graph("pagerank", star, undirected=True, shards=16, iterations=2)
    work = [shard["work"] for shard in result.manifest["shard_stats"]]
    assert max(work) < 1.2 * np.mean(work)


def test_string_id_components_do_not_depend_on_row_order_or_shard_count():
    endpoints = np.random.default_rng(0).integers(400, size=(260, 2))
    edges = [(f"v{source}", f"v{target}") for source, target in endpoints]
    components = nx.connected_components(nx.Graph(edges))
    expected = map_to_minimum_ids(components)
    for rows, shard_count in ((edges, 1), (edges[::-1], 7), (sorted(edges), 64)):
        assert to_dict(graphlib.components(rows, shards=shard_count)) == expected


@pytest.mark.parametrize("algorithm", ["pagerank", "components", "communities"])
def test_loading_string_ids_in_several_passes_gives_identical_tables(algorithm):
    edges = [(f"v{source}", f"v{target}") for source, target in generate_skewed_edges(3000, 1500)]
    one_pass, several_passes = (
        lexweave.graph(algorithm, edges, shards=3, memory=memory_mib, iterations=5)
        for memory_mib in (1024, 0.02)
    )
    assert several_passes.manifest["engine"]["plans"] > one_pass.manifest["engine"]["plans"]
    assert several_passes.table("vertices").equals(one_pass.table("vertices"))


def test_ids_use_all_64_bits():
    min_id, max_id = -(2**63), 2**63 - 1
    actual = graphlib.components([(max_id, max_id - 1), (min_id, 0)], [2**53 + 1])
    assert to_dict(actual) == {
        max_id: max_id - 1,
        max_id - 1: max_id - 1,
        min_id: min_id,
        0: min_id,
    } | {2**53 + 1: 2**53 + 1}


def test_manifest_reports_convergence():
    path = [(i, i + 1) for i in range(300)]
    halted = lexweave.graph("bfs", path, source=0).manifest
    assert (halted["converged"], halted["counts"]["supersteps"]) == (True, 301)
    stopped = lexweave.graph("bfs", path, source=0, iterations=20)
    assert (stopped.manifest["converged"], stopped.manifest["counts"]["supersteps"]) == (False, 20)
    assert stopped.table("vertices")["value"].null_count == 301 - 21


def test_unweighted_edge_takes_at_most_12_bytes():
    result = lexweave.graph("pagerank", generate_skewed_edges(400_000, 10_000), iterations=1)
    counts = result.manifest["counts"]
    assert counts["bytes_held"] <= 12 * counts["edges"]
