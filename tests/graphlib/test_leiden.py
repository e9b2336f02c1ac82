"""Leiden against igraph and NetworkX."""

import random

import igraph
import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lexweave
from lexweave import graphlib
from lexweave.errors import InputError
from tests.support import to_dict

#: One shard holds the first graph. With the second budget, the first levels need all shards.
MEMORY_BUDGETS = [1024, 0.3]


def group_by_label(labels):
    groups = {}
    for vertex, label in labels.items():
        groups.setdefault(label, set()).add(vertex)
    return groups


def assert_hierarchy_is_valid(result, graph, resolution=1):
    """Each level has connected groups that are named by their least id and nest in the next."""
    rows = result.table("levels").to_pylist()
    previous_groups = {}
    for level in range(result.manifest["counts"]["levels"]):
        labels = {row["id"]: row["community"] for row in rows if row["level"] == level}
        assert labels.keys() == set(graph)
        groups = group_by_label(labels)
        for label, members in groups.items():
            assert label == min(members)
            assert nx.is_connected(graph.subgraph(members))
        assert all(members <= groups[labels[label]] for label, members in previous_groups.items())
        previous_groups = groups
    assert labels == to_dict(result.table("vertices"))
    expected = nx.community.modularity(graph, groups.values(), resolution=resolution)
    assert result.manifest["modularity"] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("memory", MEMORY_BUDGETS)
@pytest.mark.parametrize("resolution", [1, 4])
def test_modularity_is_within_a_percent_of_igraph(memory, resolution):
    graph = nx.random_geometric_graph(1500, 0.05, seed=0)
    graph.add_edges_from(np.random.default_rng(0).integers(1500, size=(800, 2)).tolist())
    result = lexweave.graph(
        "leiden", list(graph.edges), vertices=list(graph), resolution=resolution, memory=memory
    )
    assert_hierarchy_is_valid(result, graph, resolution)
    random.seed(0)
    peer = igraph.Graph(1500, list(graph.edges))
    membership = peer.community_leiden("modularity", resolution=resolution).membership
    assert result.manifest["modularity"] > 0.99 * peer.modularity(membership, None, resolution)


@settings(max_examples=15)
@given(
    st.lists(st.tuples(*[st.sampled_from("abcdefghijkl")] * 2, st.integers(0, 5)), max_size=30),
    st.integers(1, 4),
)
def test_small_weighted_graphs_with_loops_and_repeats_give_valid_hierarchies(edges, shard_count):
    edges = [("a", "b", 1), *edges]
    graph = nx.Graph()
    graph.add_node("isolated")
    for source, target, weight in edges:
        weight += graph.get_edge_data(source, target, {"weight": 0})["weight"]
        graph.add_edge(source, target, weight=weight)
    options = {"weighted": True, "shards": shard_count, "memory": 0.002}
    assert_hierarchy_is_valid(
        lexweave.graph("leiden", edges, vertices=["isolated"], **options), graph
    )


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_weights_decide_the_communities_at_any_scale(scale):
    edges = [(i, (i + 1) % 6, scale * (10 if i % 2 else 1)) for i in range(6)]
    table = graphlib.leiden(edges, weighted=True)
    assert to_dict(table) == {0: 0, 5: 0, 1: 1, 2: 1, 3: 3, 4: 3}


def test_result_does_not_depend_on_threads():
    edges = list(nx.random_geometric_graph(600, 0.07, seed=1).edges)
    tables = [
        lexweave.graph("leiden", edges, memory=0.1, threads=n).table("levels") for n in (1, 3)
    ]
    assert tables[0].equals(tables[1])


def test_zero_weights_leave_singletons_and_negative_ones_are_refused():
    assert to_dict(graphlib.leiden([(1, 2, 0.0)], weighted=True)) == {1: 1, 2: 2}
    with pytest.raises(InputError, match=r"row 2: the edge 2 -> 3 has weight -1"):
        graphlib.leiden([(1, 2, 1.0), (2, 3, -1.0)], weighted=True)
