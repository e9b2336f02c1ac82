import datetime

import pandas as pd
import pyarrow as pa
import pytest

import lexweave
from lexweave import InputError
from lexweave.commands import summarize
from tests.support import RUNTIMES
from tests.text.summarization.support import summarize_to_rows


@pytest.fixture(scope="module")
def topics(stories):
    rows = [{"id": f"d{i}", "topic": i % 7, "text": story} for i, story in enumerate(stories[:60])]
    return [*rows, {"id": "empty", "topic": 99, "text": None}]


def test_group_summary_equals_the_joint_summary_of_its_documents(topics):
    rows = summarize_to_rows(topics, group_by="topic", memory=0.2, shards=5)
    by_id = {row["id"]: row for row in rows}
    assert (len(rows), by_id[99]["summary"]) == (8, "")
    [together] = summarize_to_rows(topics[3:60:7], together=True)
    assert by_id[3] == together | {"id": 3}
    texts = {row["id"]: row["text"] for row in topics}
    spans = zip(together["documents"], together["starts"], together["ends"], strict=True)
    assert [texts[name][start:end] for name, start, end in spans] == together["sentences"]


@pytest.mark.parametrize("runtime", RUNTIMES[:2])
@pytest.mark.parametrize("options", [{"group_by": "topic"}, {"method": "lexrank", "query": "fire"}])
def test_distributed_ranking_equals_local_ranking(
    topics, monkeypatch, get_runtime_options, runtime, options
):
    documents = (
        topics
        if "group_by" in options
        else ["Short.", " ".join(row["text"] or "" for row in topics), "End."]
    )
    expected = {row["id"]: row for row in summarize_to_rows(documents, **options)}
    monkeypatch.setattr(summarize, "MAX_LOCAL_BYTES", 9000)
    result = lexweave.summarize(documents, **options, **get_runtime_options(runtime))
    assert result.manifest["counts"]["spread"] > 0
    rows = result.table("summaries").to_pylist()
    assert len(rows) == len(expected)
    for row in rows:
        assert row == expected[row["id"]] | {
            "scores": pytest.approx(expected[row["id"]]["scores"], abs=1e-6)
        }


@pytest.mark.parametrize("options", [{}, {"group_by": "id"}], ids=str)
def test_large_blank_document_gets_an_empty_summary(monkeypatch, options):
    monkeypatch.setattr(summarize, "MAX_LOCAL_BYTES", 20_000)
    records = [{"id": "blank", "text": " " * 40_000}, {"id": "cats", "text": "Cats sit. " * 4000}]
    result = lexweave.summarize(records, shards=3, quiet=True, **options)
    assert result.manifest["counts"]["spread"] == 2
    assert result.table("summaries")["summary"].to_pylist() == ["", "Cats sit."]


@pytest.mark.spark
def test_spark_frame_gets_no_row_numbers(spark):
    frame = spark.createDataFrame([(4, "Cats sit."), (4, "Dogs run.")], "topic int, text string")
    with pytest.raises(InputError, match="no column 'id'; it has 'topic', 'text'"):
        summarize_to_rows(frame)
    assert [row["id"] for row in summarize_to_rows(frame, id_column="topic")] == [4, 4]
    [row] = summarize_to_rows(frame, group_by="topic")
    assert (row["id"], row["documents"]) == (4, [None, None])


@pytest.mark.parametrize("is_distributed", [False, True])
@pytest.mark.parametrize(
    "names",
    [
        pa.array([5, None, 5], pa.int16()),
        pa.array([True, False, True]),
        pa.array([0.1, 2.0, 0.1]),
        pa.array([datetime.date(2020, 1, day) for day in (1, 2, 1)]),
        pa.array([1, 2, 1], pa.timestamp("us", "Europe/Paris")),
        pa.array(["05", "5", "05"]),
    ],
    ids=lambda names: str(names.type),
)
def test_group_names_and_document_ids_keep_their_types(monkeypatch, names, is_distributed):
    if is_distributed:
        monkeypatch.setattr(summarize, "MAX_LOCAL_BYTES", 12)
    ids = pa.array([30, 20, 10], pa.int32())
    table = pa.table({"id": ids, "topic": names, "text": ["Cats sit.", "Dogs run.", "Rain falls."]})
    result = lexweave.summarize(table, group_by="topic", quiet=True).table("summaries")
    assert result["id"].type == names.type
    assert result["documents"].type.value_type == ids.type
    ids_by_name = dict(zip(result["id"].to_pylist(), result["documents"].to_pylist(), strict=True))
    assert ids_by_name == {names[0].as_py(): [30, 10], names[1].as_py(): [20]}


def test_group_names_come_from_csv_fields_and_partition_directories(write_file):
    write_file("docs/year=2020/a.csv", "topic,text\n1,Cats sit.\n,Dogs run.\n")
    directory = write_file("docs/year=2021/a.csv", "topic,text\n1,Rain falls.\n").parent.parent
    for column, expected in [
        ("topic", {1: [0, 2], None: [1]}),
        ("year", {2020: [0, 1], 2021: [2]}),
    ]:
        rows = summarize_to_rows(directory, group_by=column)
        assert {row["id"]: row["documents"] for row in rows} == expected


def test_frame_with_duplicate_index_can_be_grouped():
    frame = pd.DataFrame({"text": ["Cats sit.", "Dogs run."]}, index=[0, 0])
    [row] = summarize_to_rows(frame, together=True)
    assert (row["id"], row["documents"]) == ("all", [None, None])


@pytest.mark.parametrize("job", ["summarize", "keywords"])
def test_grouping_no_documents_gives_an_empty_table(job):
    table = pa.table({"id": pa.array([], pa.int64()), "text": pa.array([], pa.string())})
    assert getattr(lexweave, job)(table, group_by="id").table().num_rows == 0
