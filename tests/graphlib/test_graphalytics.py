"""The validation graphs of LDBC Graphalytics, on every runtime."""

import math
import tarfile

import pytest

from lexweave import graphlib
from tests.support import to_dict

GRAPHALYTICS_NAMES = {
    "pagerank": "pr",
    "components": "wcc",
    "bfs": "bfs",
    "sssp": "sssp",
    "communities": "cdlp",
    "clustering": "lcc",
}
#: For each graph: the source, and the iterations of PageRank and of label propagation.
SETTINGS = {"dir": (1, 14, 5), "undir": (1, 26, 5), "directed": (1, 2, 2), "undirected": (2, 2, 2)}
UNREACHED = ("9223372036854775807", "infinity")


@pytest.fixture(scope="module")
def directory(data, tmp_path_factory):
    target = tmp_path_factory.mktemp("graphalytics")
    with tarfile.open(data / "graphs" / "graphalytics-validation.tar.gz") as archive:
        archive.extractall(target, filter="data")
    return target / "validation-graphs"


def read_rows(path):
    return [line.split() for line in path.read_text().splitlines() if line.strip()]


def read_case(directory, name, graph):
    """Return the edges, the vertices and the expected rows."""
    if graph.endswith("ed"):
        stem = f"{directory}/example/example-{graph}"
        return f"{stem}.e", f"{stem}.v", read_rows(directory / f"{stem}-{name.upper()}")
    stem, expected = (
        directory / name / f"{graph}-input",
        read_rows(directory / name / f"{graph}-output"),
    )
    if name == "sssp":
        return f"{stem}.e", f"{stem}.v", expected
    adjacency_lists = [list(map(int, row)) for row in read_rows(stem)]
    edges = [(source, target) for source, *targets in adjacency_lists for target in targets]
    return edges, [row[0] for row in adjacency_lists], expected


def generate_cases():
    for graph in SETTINGS:
        yield "embedded", graph
        for runtime in ("resident", "shuffle"):
            is_slow = graph != "directed" if runtime == "shuffle" else graph.endswith("ed")
            marks = [pytest.mark.spark, *[pytest.mark.exhaustive] * is_slow]
            yield pytest.param(runtime, graph, marks=marks)


@pytest.mark.parametrize("algorithm", GRAPHALYTICS_NAMES)
@pytest.mark.parametrize(("runtime", "graph"), list(generate_cases()))
def test_output_matches_published_reference(
    directory, get_runtime_options, runtime, graph, algorithm
):
    edges, vertices, rows = read_case(directory, GRAPHALYTICS_NAMES[algorithm], graph)
    source, pagerank_iterations, propagation_iterations = SETTINGS[graph]
    options = {
        "pagerank": {"iterations": pagerank_iterations},
        "communities": {"iterations": propagation_iterations},
        "bfs": {"source": source},
        "sssp": {"source": source},
    }.get(algorithm, {})
    run_algorithm = getattr(graphlib, algorithm)
    actual = to_dict(
        run_algorithm(
            edges, vertices, undirected=graph[0] == "u", **options, **get_runtime_options(runtime)
        )
    )
    expected = {
        int(key): None if value.lower() in UNREACHED else float(value) for key, value in rows
    }
    assert actual.keys() == expected.keys()
    for key, value in expected.items():
        # Graphalytics' own tolerance.
        assert actual[key] == value or math.isclose(actual[key], value, rel_tol=1e-4), key
