"""The graph algorithms give the same bits on Spark as embedded."""

import pytest

import lexweave
from tests.support import assert_same_tables, generate_skewed_edges

pytestmark = pytest.mark.spark
EMBEDDING = {"dim": 16, "walks": 2, "walk_length": 6, "q": 2}
#: With this budget in MiB, no shard can hold the graph.
OPTIONS = {"memory": 0.4, "shards": 4}


@pytest.mark.parametrize(
    "runtime", ["resident", pytest.param("shuffle", marks=pytest.mark.exhaustive)]
)
@pytest.mark.parametrize(
    "algorithm",
    [
        "leiden",
        "embed",
        pytest.param("strong-components", marks=pytest.mark.exhaustive),
        pytest.param("k-core", marks=pytest.mark.exhaustive),
    ],
)
def test_result_matches_the_embedded_one(algorithm, runtime, get_runtime_options):
    edges = generate_skewed_edges(4000, 1000)
    options = OPTIONS | (EMBEDDING if algorithm == "embed" else {})
    actual, expected = (
        lexweave.graph(algorithm, edges, **options, **get_runtime_options(name))
        for name in (runtime, "embedded")
    )
    assert_same_tables(actual, expected)
