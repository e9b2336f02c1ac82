import itertools
import json
import logging

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lexweave
from lexweave import InputError, graphlib
from tests.support import to_dict

EXPECTED_DISTANCES = {1: 0.0, 2: 0.5, 3: 2.0, 4: None}
CONTENT_BY_FILE_NAME = {
    "plain.txt": "1 2 0.5\n2 3 1.5\n1 3 7\n4 1 1\n",
    "unended.tsv": "1\t2\t0.5\n2\t3\t1.5\n1\t3\t7\n4\t1\t1",
    "snap.txt.gz": "# A graph\n# FromNodeId\tToNodeId\n1\t2\t0.5\n2\t3\t1.5\n1\t3\t7\n4\t1\t1\n",
    "excel.csv": "\ufeffSource;Target;Weight\r\n1;2;0,5\r\n2;3;1,5\r\n\r\n1;3;7\r\n4;1;1\r\n;;\r\n",
    "titled.csv.zst": 'Roads\n\nweight, dst, src\n0.5, 2, 1\n"1.5","3","2" \n7,3,1\n1,1,4\n',
    "pandas.csv.bz2": ",a,b,km\n0,1,2,0.5\n1,2,3,1.5\n2,1,3,7\n3,4,1,1\n",
    "floats.csv": "1.0,2.0,0.5\n2.0,3.0,1.5\n1.0,3.0,7.0\n4.0,1.0,1.0\n",
    "savetxt.txt": "1.0e+00 2.0e+00 5e-01\n2.0e+00 3.0e+00 1.5\n"
    "1.0e+00 3.0e+00 7\n4.0e+00 1.0e+00 1\n",
    "commas.txt": "1 2 0,5\n2 3 1,5\n1 3 7,0\n4 1 1,0\n",
    "roads.mtx.xz": "%%MatrixMarket matrix coordinate real general\n% note\n4 4 4\n"
    "1 2 0.5\n2 3 1.5\n1 3 7\n4 1 1\n",
}
COLUMNS = {"src": [1, 2, 1, 4], "dst": [2, 3, 3, 1], "weight": [0.5, 1.5, 7, 1]}


@pytest.mark.parametrize("shard_count", [1, 9])
@pytest.mark.parametrize("name", CONTENT_BY_FILE_NAME)
def test_every_text_format_gives_the_same_graph(write_file, name, shard_count):
    assert (
        to_dict(
            graphlib.sssp(
                write_file(name, CONTENT_BY_FILE_NAME[name]), source=1, shards=shard_count
            )
        )
        == EXPECTED_DISTANCES
    )


def test_parquet_and_tables_give_the_same_graph(tmp_path):
    pq.write_table(pa.table(COLUMNS), tmp_path / "edges.parquet", row_group_size=3)
    for edges in (tmp_path / "edges.parquet", pa.table(COLUMNS), pd.DataFrame(COLUMNS)):
        assert to_dict(graphlib.sssp(edges, source=1)) == EXPECTED_DISTANCES


def test_symmetric_matrix_is_undirected_and_keeps_empty_rows(write_file):
    path = write_file("m.mtx", "%%MatrixMarket matrix coordinate pattern symmetric\n3 3 1\n2 1\n")
    assert to_dict(graphlib.bfs(path, source=1)) == {1: 0, 2: 1, 3: None}


@pytest.mark.parametrize(
    "content",
    [
        "#nlp,#ai\n#ai,%s\n%s,x\n",
        "# Hashtags\n#made on a Monday\n#nlp #ai\n#ai %s\n## two more\n%s x\n#the very end\n",
        "#Source\tTarget\n#nlp\t#ai\n#ai\t%s\n%s\tx\n",
    ],
)
def test_ids_that_look_like_comments_are_kept(write_file, content):
    hops = to_dict(graphlib.bfs(write_file("e", content), source="#nlp"))
    assert hops == {"#nlp": 0, "#ai": 1, "%s": 2, "x": 3}


@pytest.mark.parametrize("row", ["{}\t{}\t0,5\n", "{};{};0,5\n", "{}|{}|0,5\n", "{},{},0.5\n"])
def test_ids_may_contain_spaces_and_digits(write_file, row):
    path = write_file("e", row.format("Route 1", "Route 66") + row.format("Route 66", "Exit 9"))
    assert to_dict(graphlib.sssp(path, source="Route 1")) == {
        "Route 1": 0,
        "Route 66": 0.5,
        "Exit 9": 1,
    }


def test_hash_prefix_is_a_comment_among_integer_ids(write_file):
    assert to_dict(graphlib.bfs(write_file("e", "#a b\n1 2\n#2 3\n"), source=1)) == {1: 0, 2: 1}


def test_one_string_id_makes_all_ids_strings_as_written(write_file):
    path = write_file("e.csv", "".join(f"{i},{i + 1}\n" for i in range(50)) + "007,7\n")
    hops = to_dict(graphlib.bfs(path, source="007", shards=8))
    assert (hops["007"], hops["7"], hops["50"], hops["6"]) == (0, 1, 44, None)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1 2 1\n2 3 -1\n", "e.txt:2: the edge 2 -> 3 has weight -1"),
        ("1 2 1\n\n2 3 nan\n", "e.txt:3: the edge 2 -> 3 has weight nan"),
        ("1 2 1\n" * 900 + "2 3 far\n", "e.txt:901: expected a number in column 3"),
        ("1 2 1\n" * 900 + "2 3\n", "e.txt:901: expected 3 columns"),
        ("1,2,1\n2,3,1\n,3,1\n", "e.txt:3: a vertex id is empty"),
        ("a b n/a\nb c 1\nc a 2\n", "e.txt:1: expected a number in column 3"),
        ("# nothing\n", "e.txt: contains no edges"),
        ("5 6 1\n", "--source 1: "),
        ("%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 1\n", "declares 2 entries"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 3 1\n", "e.txt:3: expected an"),
    ],
    ids=range(10),
)
def test_invalid_edge_error_names_file_and_line(
    write_file, run_failing_command, tmp_path, content, message
):
    output_directory = tmp_path / "out"
    assert message in run_failing_command(
        "graph", "sssp", write_file("e.txt", content), "--source", 1, "--out", output_directory
    )
    assert [path.name for path in tmp_path.iterdir()] == ["e.txt"]


def test_pagerank_warns_about_unused_weights(write_file, run_command, tmp_path):
    _, _, log = run_command(
        "graph", "pagerank", write_file("e.txt", "1 2 5\n"), "--out", tmp_path / "o"
    )
    assert "--weighted" in log


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a b\nc d\ne f 1\ng h 2\ni j 3\n", r"e:1: expected 3 columns.*skip_rows"),
        ("a b\n1 2 1\n2 3 1\n", "e:1: expected 3 columns"),
        ("x y 1 2\na b 1\nb c 1\n", "e:1: expected 3 columns"),
        ("a b\nfrom to\nto be\n", r"e:1: .*skip_rows=1 .*header=False"),
        ("a b NA\nc d 1\ne f 2\n", "e:1: expected a number"),
    ],
)
def test_line_that_could_be_an_edge_is_never_skipped(write_file, content, message):
    with pytest.raises(InputError, match=message):
        graphlib.sssp(write_file("e", content), source="a")


@pytest.mark.parametrize(
    ("content", "options", "skipped_lines"),
    [
        ("Roads\n\nsrc,dst\n1,2\n", {}, {1: "Roads"}),
        ("Road network\nsrc dst\n1 2\n", {}, {1: "Road network"}),
        ("Roads\n1,2\n", {}, {1: "Roads"}),
        ("a,b\n1,2\n", {}, {1: "a,b"}),
        ("7 8\n9\n1 2\n", {"skip_rows": 2}, {1: "7 8", 2: "9"}),
    ],
)
def test_skipped_lines_are_in_manifest_and_log(write_file, caplog, content, options, skipped_lines):
    path = write_file("e", content)
    caplog.set_level(logging.INFO, "lexweave")
    result = lexweave.graph("bfs", path, source=1, **options)
    assert result.table("vertices")["id"].to_pylist() in ([1, 2], [2, 1])
    log = caplog.text
    entries = result.manifest["skipped_lines"]
    assert len(entries) == len(skipped_lines)
    for entry, (line_number, line) in zip(entries, skipped_lines.items(), strict=True):
        assert {f"{path}:{line_number}", line} <= set(entry.values())
        assert f"{path}:{line_number}" in log


@pytest.mark.parametrize("shard_count", [1, 4, 16])
def test_quoted_line_breaks_load_on_any_shard_count(write_file, shard_count):
    names = [f"v{index},w\nx,y\n" for index in range(20)]
    rows = [f'"{source}","{target}"\r\n' for source, target in itertools.pairwise(names)]
    path = write_file("e.csv", "src,dst\r\n" + "".join(rows) + '"p\nq,r\n",s,t\n')
    result = graphlib.bfs(path, source=names[0], shards=shard_count, max_bad_records=1)
    assert to_dict(result) == {name: index for index, name in enumerate(names)}


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_networkx_default_edge_list_is_read(tmp_path, delimiter):
    graph = nx.DiGraph()
    graph.add_edge("a", "b")
    graph.add_edge("b", "c", weight=2.5)
    graph.add_edge("c", "d", note="'weight': 9, }", meta={"weight": 8}, weight=np.float64(0.25))
    graph.add_edge("d", "#e", colour="red")
    graph.add_edge("#e", "f", weight=3, colour="red")
    nx.write_edgelist(graph, tmp_path / "e", delimiter=delimiter)
    distances = to_dict(graphlib.sssp(tmp_path / "e", source="a", shards=3))
    assert distances == nx.single_source_dijkstra_path_length(graph, "a")


def test_json_lines_edges_are_read(write_file):
    rows = [{"src": 1, "dst": 2, "weight": 1}, {"src": 2, "dst": 3, "weight": 0.5}]
    path = write_file("part-00000", "\n".join(map(json.dumps, rows)))
    assert to_dict(graphlib.sssp(path, source=1)) == {1: 0, 2: 1, 3: 1.5}


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_each_matrix_file_has_its_own_header(write_file, tmp_path, names):
    banner = "%%MatrixMarket matrix coordinate real"
    write_file(f"m/{names[0]}.mtx", f"{banner} general\n3 3 2\n2 3 1\n3 1 9\n")
    write_file(f"m/{names[1]}.mtx", f"{banner} symmetric\n5 5 2\n2 1 4\n4 3 2\n")
    distances = to_dict(graphlib.sssp(tmp_path / "m", source=3, shards=3))
    assert distances == {1: 9, 2: 13, 3: 0, 4: 2, 5: None}
    write_file("m/c.mtx", f"{banner} general\n3 3 2\n1 2 1\n")
    with pytest.raises(InputError, match=r"c\.mtx: declares 2 entries, but has 1"):
        graphlib.sssp(tmp_path / "m", source=3)


@pytest.mark.parametrize(
    ("size", "message"),
    [
        ("2 3 1", "2 rows and 3 columns"),
        ("9999999999 9999999999 1", "declares 9999999999 vertices"),
        ("999999999 999999999 999999999", "declares 999999999 vertices"),
    ],
)
def test_invalid_matrix_size_is_rejected(write_file, size, message):
    path = write_file("m.mtx", f"%%MatrixMarket matrix coordinate pattern general\n{size}\n1 2\n")
    with pytest.raises(InputError, match=rf"m\.mtx:2: .*{message}"):
        graphlib.bfs(path, source=1)


def test_weights_of_a_later_file_are_not_dropped(write_file, tmp_path):
    write_file("edges/a.txt", "1 2\n")
    write_file("edges/b.txt", "2 3 5\n")
    with pytest.raises(InputError, match=r"b\.txt: has a weight column"):
        graphlib.sssp(tmp_path / "edges", source=1)
