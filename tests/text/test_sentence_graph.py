import pytest

from lexweave.text.sentence_graph import sentence_graph


def test_edges_join_sentences_that_share_a_term():
    graph = sentence_graph("Cats chase mice. Mice eat cheese. Rain falls.")
    assert graph.vertices["start"].to_pylist() == [0, 17, 34]
    assert graph.edges.select(["src", "dst"]).to_pydict() == {"src": [0, 1], "dst": [1, 0]}


@pytest.mark.spark
def test_sentence_graph_converts_to_a_graphframe(spark):
    graph = sentence_graph("Cats chase mice. Mice eat cheese. Rain falls.").to_graphframe(spark)
    assert graph.vertices.count() == 3
    assert sorted((row.src, row.dst) for row in graph.edges.collect()) == [(0, 1), (1, 0)]
