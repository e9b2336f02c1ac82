"""Components and cores of graphs that exceed one shard's memory budget, against igraph."""

import igraph
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lexweave
from tests.support import generate_skewed_edges

#: In MiB. A shard then holds about 150 edges.
SMALL_MEMORY = 0.03


def create_path(vertex_count):
    ids = np.random.default_rng(0).permutation(vertex_count)
    return np.column_stack([ids[:-1], ids[1:]])


def create_cycle(vertex_count):
    path = create_path(vertex_count)
    return np.vstack([path, [path[-1, 1], path[0, 0]]])


def create_one_way_grid(side):
    """A lattice whose streets alternate in direction, with no short cycle on any one shard."""
    ids = np.random.default_rng(0).permutation(side * side).reshape(side, side)
    streets = [
        line[:: 1 if i % 2 else -1] for lines in (ids, ids.T) for i, line in enumerate(lines)
    ]
    return np.vstack([np.column_stack([street[:-1], street[1:]]) for street in streets])


def map_to_minimum_members(membership):
    _, first_members = np.unique(membership, return_index=True)
    return first_members[membership]


def assert_matches_igraph(edges, **options):
    """Return the supersteps of each algorithm."""
    graph = igraph.Graph(edges.max() + 1, edges, directed=True)
    expected_values = {
        "components": map_to_minimum_members(graph.connected_components("weak").membership),
        "strong-components": map_to_minimum_members(graph.connected_components().membership),
        "k-core": np.array(graph.as_undirected().simplify().coreness()),
    }
    superstep_counts = {}
    for algorithm, expected in expected_values.items():
        result = lexweave.graph(algorithm, edges, quiet=True, **options)
        table = result.table()
        np.testing.assert_array_equal(table["id"], np.unique(edges))
        np.testing.assert_array_equal(table["value"], expected[table["id"]], algorithm)
        superstep_counts[algorithm] = result.manifest["counts"]["supersteps"]
    return superstep_counts


@pytest.mark.parametrize("create_edges", [create_path, create_cycle])
def test_supersteps_do_not_follow_the_diameter(create_edges):
    superstep_counts = assert_matches_igraph(create_edges(8000), memory=SMALL_MEMORY)
    assert superstep_counts["components"] <= 5 * np.log2(8000)
    assert max(superstep_counts.values()) < 400


@pytest.mark.parametrize(
    "edges",
    [
        create_one_way_grid(30),
        generate_skewed_edges(4000, 1500),
        np.random.default_rng(0).integers(1500, size=(2500, 2)),
    ],
    ids=["grid", "skewed", "random"],
)
def test_graph_larger_than_one_shard_matches_igraph(edges):
    assert_matches_igraph(edges, memory=SMALL_MEMORY, shards=5)


@pytest.mark.exhaustive
@settings(max_examples=40)
@given(st.integers(2, 120), st.floats(0.5, 4), st.integers(1, 9), st.integers(0, 1000))
def test_random_graphs_match_igraph_with_the_least_memory(vertex_count, degree, shard_count, seed):
    shape = int(vertex_count * degree), 2
    edges = np.random.default_rng(seed).integers(vertex_count, size=shape)
    assert_matches_igraph(edges, memory=0.003, shards=shard_count, seed=seed)
