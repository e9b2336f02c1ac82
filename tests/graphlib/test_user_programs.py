"""Vertex programs and supersteps that users write."""

import dataclasses
import math
from collections import Counter

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest

from lexweave import graphlib
from lexweave.errors import InputError
from tests.support import generate_skewed_edges, to_dict

WIDEST_PATH = graphlib.VertexProgram(
    start=lambda vertex, context: np.inf if vertex.is_source else -np.inf,
    message=lambda vertex, weight: min(vertex.value, weight),
    combine=graphlib.MAX,
    update=lambda vertex, widest, context: max(vertex.value, widest),
)
SUM_OF_SQUARED_WEIGHTS = graphlib.VertexProgram(
    start=lambda vertex, context: 0.0,
    message=lambda vertex, weight: weight * weight,
    combine=graphlib.SUM,
    update=lambda vertex, total, context: total,
    always_active=True,
)
SPREAD_LABELS = graphlib.VertexProgram(
    width=2,
    message=lambda vertex, weight: vertex.value * weight / vertex.degree + vertex.initial,
    combine=graphlib.SUM,
    update=lambda vertex, total, context: (
        total[0] + vertex.initial[0],
        total[1] + vertex.is_source,
    ),
    always_active=True,
)
#: The distance from each of two landmarks, which the vertex table marks with zeros.
LANDMARK_DISTANCES = graphlib.VertexProgram(
    width=2,
    message=lambda vertex, weight: vertex.value + weight,
    combine=graphlib.MIN,
    update=lambda vertex, distances, context: np.minimum(vertex.value, distances),
)


@pytest.mark.parametrize("weights", [(5.0, 2.0), (2.0, 5.0)])
def test_widest_path_uses_the_widest_parallel_edge(weights):
    edges = [("a", "b", weight) for weight in weights]
    table = graphlib.run(WIDEST_PATH, edges, source="a", weighted=True, quiet=True)
    assert to_dict(table)["b"] == 5


@pytest.mark.parametrize("weighted", [False, True])
def test_program_sees_every_parallel_edge(weighted):
    endpoints = generate_skewed_edges(3000, 50).tolist()
    edges = [(source, target, 1.0 + i % 3) for i, (source, target) in enumerate(endpoints)]
    expected = Counter()
    for _, target, weight in edges:
        expected[target] += weight**2 if weighted else 1
    options = {"weighted": weighted, "iterations": 1, "shards": 3, "quiet": True}
    assert to_dict(graphlib.run(SUM_OF_SQUARED_WEIGHTS, edges, **options)) == expected


def test_closures_over_different_functions_run_their_own_code():
    def run_with(function):
        program = graphlib.VertexProgram(
            start=lambda vertex, context: function(16.0),
            message=lambda vertex, weight: vertex.value,
            combine=graphlib.MIN,
            update=lambda vertex, message, context: vertex.value,
        )
        return to_dict(graphlib.run(program, [("a", "b")], quiet=True))["a"]

    assert [run_with(math.sqrt), run_with(math.log)] == [4.0, math.log(16)]


@pytest.mark.parametrize("combine", [None, graphlib.SUM])
@pytest.mark.parametrize("address", [2 * (2**32 + 5), 2 * 2**31, -1, 2**64 - 1, 1.5])
def test_invalid_superstep_address_is_an_error(address, combine):
    send = graphlib.step(lambda shard: (np.array([address]), np.ones(1)))
    receive = graphlib.step(lambda shard, rows, values: rows)
    with graphlib.connect(2, quiet=True) as engine, pytest.raises(ValueError, match="addresses"):
        engine.superstep(send, receive, combine)


def test_vector_program_with_hubs_matches_matrix_products():
    endpoints = generate_skewed_edges(3000, 200)
    rng = np.random.default_rng(0)
    weights, initial = rng.uniform(1, 2, 3000), rng.normal(size=(200, 2))
    initial[100:] = 0
    weight_sums, edge_counts = np.zeros((2, 200, 200))
    np.add.at(weight_sums, tuple(endpoints.T), weights)
    np.add.at(edge_counts, tuple(endpoints.T), 1)
    transitions = weight_sums / np.maximum(weight_sums.sum(axis=1, keepdims=True), 1)
    expected = initial
    for _ in range(3):
        expected = transitions.T @ expected + edge_counts.T @ initial
        expected += np.column_stack([initial[:, 0], np.isin(np.arange(200), [1, 7])])

    edges = pa.table({"src": endpoints[:, 0], "dst": endpoints[:, 1], "weight": weights})
    vertices = pa.table({"id": np.arange(100), "x": initial[:100, 0], "y": initial[:100, 1]})
    options = {"source": [1, 7], "weighted": True, "iterations": 3, "shards": 5, "quiet": True}
    actual = to_dict(
        graphlib.run(SPREAD_LABELS, edges, vertices, value_columns=["x", "y"], **options)
    )
    np.testing.assert_allclose(list(actual.values()), expected[list(actual)], atol=1e-9)


def test_vector_program_halts_and_writes_null_for_the_identity():
    graph = nx.gnm_random_graph(80, 110, seed=1, directed=True)
    landmarks = {0: (0, np.inf), 1: (np.inf, 0), 500: None}
    actual = to_dict(graphlib.run(LANDMARK_DISTANCES, list(graph.edges), landmarks, quiet=True))
    lengths = [nx.shortest_path_length(graph, landmark) for landmark in (0, 1)]
    for vertex, distances in actual.items():
        expected = [length.get(vertex, np.inf) for length in lengths]
        assert distances == (None if min(expected) == np.inf else expected)
    assert actual[500] is None


@pytest.mark.exhaustive
def test_scalar_values_with_vector_messages_give_the_mean_of_the_neighbors():
    program = graphlib.VertexProgram(
        message_width=2,
        message=lambda vertex, weight: (vertex.value, 1),
        combine=graphlib.SUM,
        update=lambda vertex, total, context: total[0] / total[1],
    )
    table = graphlib.run(program, [(1, 3), (2, 3)], {1: 1.0, 2: 4.0}, quiet=True)
    assert to_dict(table) == {1: 1.0, 2: 4.0, 3: 2.5}


def test_initial_values_are_read_from_a_csv_file(write_file):
    program = graphlib.VertexProgram(
        message=lambda vertex, weight: vertex.value,
        combine=graphlib.MAX,
        update=lambda vertex, value, context: max(vertex.value, value),
    )
    path = write_file("seeds.csv", "id,value\na,2.5\nc,1\n")
    table = graphlib.run(program, [("a", "b"), ("d", "c")], path, quiet=True)
    assert to_dict(table) == {"a": 2.5, "b": 2.5, "c": 1.0, "d": None}


@pytest.mark.parametrize(
    ("vertices", "message"),
    [
        ({0: (1.0, 2.0, 3.0)}, "row 1: the value has 3 elements"),
        ({0: 1.0}, "width 2"),
        ({0: ["a", "b"]}, "expected numbers"),
        (pa.table({"id": [0, 0], "value": [[1, 2], [1, 3]]}), "different values"),
        ([0, 1], "no initial values"),
    ],
)
def test_invalid_initial_values_are_an_error(vertices, message):
    with pytest.raises(InputError, match=message):
        graphlib.run(LANDMARK_DISTANCES, [(0, 1)], vertices, quiet=True)


@pytest.mark.parametrize(
    ("start", "message"),
    [
        (lambda vertex, context: vertex.rank, "a vertex has no 'rank', only id, value"),
        (lambda vertex, context: Counter(), "Counter is not a number"),
        (lambda vertex, context: "one", "start returns .*; expected a number"),
    ],
)
def test_program_that_does_not_compile_is_a_short_error(start, message):
    with pytest.raises(InputError, match=message) as error:
        graphlib.run(dataclasses.replace(WIDEST_PATH, start=start), [(0, 1)], quiet=True)
    assert str(error.value).startswith(f"{__file__}:")
    assert "\n" not in str(error.value)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("start", "message"),
    [
        (lambda vertex, context: (1, 0.5, 2), "length is not the program's width"),
        (lambda vertex, context: vertex.value[2], "out of bounds"),
    ],
)
def test_vector_of_the_wrong_length_is_an_error(start, message):
    with pytest.raises(InputError, match=message):
        graphlib.run(dataclasses.replace(LANDMARK_DISTANCES, start=start), [(0, 1)], quiet=True)


@pytest.mark.parametrize(
    "fields", [{"update": lambda vertex: 0}, {"combine": "sum"}, {"width": 0}, {"message": max}]
)
def test_invalid_program_is_refused_when_it_is_created(fields):
    with pytest.raises(InputError, match=f"{next(iter(fields))} must be"):
        dataclasses.replace(WIDEST_PATH, **fields)
