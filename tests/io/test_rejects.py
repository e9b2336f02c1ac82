"""`--max-bad-records` in every input format."""

import functools
import json
from pathlib import Path

import pyarrow as pa
import pytest

import lexweave
from lexweave import InputError
from tests.support import RUNTIMES, assert_same_tables

JSON_LINES = [json.dumps({"id": f"d{i}", "text": f"Story {i} ends."}).encode() for i in range(200)]
CSV_LINES = [b"id,text", *(f"d{i},Story {i} ends.".encode() for i in range(200))]


#: By file name: the job, its valid lines, and the bad lines to insert by index.
CASES = {
    "a.jsonl": (
        lexweave.summarize,
        JSON_LINES,
        {3: b'{"id": "x", "text', 90: b'{"text": [1]}', 150: b"\xff\xfe"},
    ),
    "a.csv": (lexweave.summarize, CSV_LINES, {50: b"x,too,many", 120: b"few", 202: b'y,"open'}),
    "a.tsv": (
        functools.partial(lexweave.graph, "components"),
        [b"%d\t%d" % (i, i // 2) for i in range(200)],
        {30: b"1\t2\t3\t4", 99: b"7"},
    ),
    "weights.csv": (
        functools.partial(lexweave.graph, "pagerank", weighted=True),
        [b"src,dst,weight", *(b"%d,%d,%d" % (i, i // 2, 1 + i % 3) for i in range(200))],
        {9: b"1,2,n/a", 10: b"1,3,", 70: b",4,1", 199: b"5,6,heavy"},
    ),
    "floats.txt": (
        functools.partial(lexweave.graph, "components"),
        [b"%d.0 %d.0" % (i, i // 2) for i in range(2000)],
        {1500: b"1.5 2.0", 1900: b"3.0 ?"},
    ),
    "points.csv": (
        functools.partial(lexweave.kmeans, k=2),
        [b"key,x,y", *(b"p%d,%d,%d" % (i, i % 7, i % 5) for i in range(200))],
        {40: b"q,#REF!,-", 41: b"r,1,"},
    ),
    "a.conll": (lexweave.features, [b"a O", b"b O", b""] * 60, {30: b"c d O", 31: b""}),
}


@pytest.mark.parametrize(
    ("name", "runtime"),
    [
        *((name, "embedded") for name in CASES),
        pytest.param("a.jsonl", "resident", marks=RUNTIMES[1].marks),
    ],
)
def test_bad_records_are_skipped_and_listed_with_reasons(
    write_file, get_runtime_options, name, runtime
):
    job, valid, bad_lines = CASES[name]
    options = get_runtime_options(runtime)
    malformed = list(valid)
    for line, bad_line in bad_lines.items():
        malformed.insert(line, bad_line)
    path = write_file(name, b"\n".join(malformed) + b"\n")
    lines = [line + 1 for line in bad_lines if bad_lines[line]]
    result = job(path, max_bad_records=len(lines), **options)
    assert_same_tables(
        result, job(write_file(f"clean/{name}", b"\n".join(valid) + b"\n"), quiet=True)
    )
    rejected_records = list(
        map(json.loads, Path(result.path, "rejects.jsonl").read_text().splitlines())
    )
    assert [record["where"] for record in rejected_records] == [f"{path}:{line}" for line in lines]
    assert all(record["reason"] and record["record"] for record in rejected_records)
    with pytest.raises(InputError, match=rf"{name}:\d+: "):
        job(path, max_bad_records=len(lines) - 1, **options)


def test_null_ids_and_negative_weights_are_rejected():
    rows = {"src": [1, None, 2, 3, 3], "dst": [2, 1, 3, 1, 4], "weight": [1, 1, 2, 3, -1.0]}
    malformed, valid = pa.table(rows), pa.table(rows).take([0, 2, 3])
    result = lexweave.graph("pagerank", malformed, weighted=True, max_bad_records=2, quiet=True)
    assert result.manifest["counts"]["rejected"] == 2
    assert_same_tables(result, lexweave.graph("pagerank", valid, weighted=True, quiet=True))


def test_declared_vector_count_includes_rejected_vectors(write_file):
    path = write_file("a.vec", "4 2\na 1 2\nb 3 4\nc nan 1\nd 5 6\n")
    result = lexweave.kmeans(path, k=2, max_bad_records=1, quiet=True)
    assert result.table("clusters")["key"].to_pylist() == ["a", "b", "d"]
    with pytest.raises(InputError, match="declares 9"):
        lexweave.kmeans(write_file("b.vec", "9" + path.read_text()[1:]), k=2, max_bad_records=1)
