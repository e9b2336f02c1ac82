import numpy as np
import pytest

import lexweave
from lexweave.kernels.norms import normalize_rows
from lexweave.lexicon.loading import load_network


def search_by_brute_force(queries, points, top, excludes_self):
    cosines = normalize_rows(queries).astype(float) @ normalize_rows(points).T
    if excludes_self:
        np.fill_diagonal(cosines, -np.inf)
    top = min(top, len(points) - excludes_self)
    rows = np.argsort(-cosines.round(6), axis=1, kind="stable")[:, :top]
    return rows, np.take_along_axis(cosines, rows, 1)


@pytest.mark.parametrize("has_queries", [False, True])
@pytest.mark.parametrize(
    ("point_count", "dim", "shard_count"), [(1, 3, 2), (5, 2, 8), (700, 37, 1), (700, 100, 5)]
)
def test_neighbours_equal_brute_force(point_count, dim, shard_count, has_queries):
    points = np.random.default_rng(point_count).normal(size=(point_count, dim)).astype(np.float32)
    points[point_count // 2 :: 7] = points[0]
    queries = points[:50] + 1 if has_queries else None
    options = {"queries": queries, "shards": shard_count, "workers": 2, "quiet": True}

    table = lexweave.neighbours(points, **options).table()

    rows, scores = search_by_brute_force(
        queries if has_queries else points, points, 10, not has_queries
    )
    assert table["key"].to_pylist() == np.arange(len(rows)).repeat(rows.shape[1]).tolist()
    assert table["score"].to_numpy() == pytest.approx(scores.ravel(), abs=1e-5)
    assert np.sum(table["neighbour"].to_numpy() != rows.ravel()) <= point_count // 300


def test_queries_are_tokenized_like_the_corpus(model, write_file):
    queries = write_file("queries.txt", "police\r\nNew York\ngovernmnet\n☃\n")
    result = lexweave.neighbours(model, queries=queries, top=3)
    neighbours = result.table()["neighbour"].to_pylist()
    for index, word in enumerate(("police", "new_york")):
        expected = [key for key, _ in model.words.most_similar(word, topn=3)]
        assert neighbours[3 * index : 3 * index + 3] == expected
    assert neighbours[6] == "government"
    assert result.manifest["counts"]["unknown_queries"] == 1


def test_neighbours_of_queries_are_printed_without_out(run_command, write_file):
    vectors = write_file("vectors.txt", "a 1 0\nb 1 1\nc 0 1\n")
    arguments = vectors, "--queries", write_file("queries.txt", "a\n"), "--top", 1
    assert run_command("neighbours", *arguments)[:2] == (0, "a\tb\t0.7071\n")


def test_solr_synonyms_are_escaped_and_read_back(write_file, tmp_path):
    vectors = write_file("vectors.txt", "new_york 1 0\nnyc 1 0.1\n#1,000 0 1\na=>b 0.1 1\n")
    output_path = tmp_path / "synonyms.txt"
    lexweave.export(lexweave.neighbours(vectors, min_score=0.9), format="solr", out=output_path)
    lines = output_path.read_text().splitlines()
    assert lines[::2] == ["new york => new york, nyc", r"\#1\,000 => \#1\,000, a\=>b"]
    assert load_network(output_path).lemmas.to_pylist() == ["#1,000", "a=>b", "new_york", "nyc"]
