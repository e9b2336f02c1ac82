"""Every format of a corpus gives the same vectors, or an error that names the cause."""

import csv
import io

import pandas as pd
import pytest

import lexweave
from lexweave import InputError
from tests.corpus.helpers import (
    EMBED_OPTIONS,
    format_json_lines,
)
from tests.support import assert_same_tables


def format_csv(stories, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows([("ID", "Text"), *enumerate(stories)])
    return buffer.getvalue()


FORMATTERS = {
    "plain.txt": "\n".join,
    "windows.txt": lambda stories: "\ufeff" + " \r\n\r\n".join(stories),
    "classic.mac": "\r".join,
    **{f"compressed.txt.{extension}": "\n".join for extension in ("gz", "bz2", "xz", "zst")},
    "wiki_00": lambda stories: "".join(
        f'<doc id="1" url="u" title="The">\n{story}\n</doc>\n' for story in stories
    ),
    "wiki_01": lambda stories: format_json_lines(stories).replace('{"id": ', '{"url": "u", "id": '),
    "lines.jsonl": format_json_lines,
    "sentences.jsonl.gz": lambda stories: format_json_lines([stories[:7], stories[7:]]),
    "table.csv": format_csv,
    "excel.csv": lambda stories: "\ufeffNews of 2001\r\n\r\n" + format_csv(stories, delimiter=";"),
    "table.tsv": lambda stories: format_csv(stories, delimiter="\t"),
}


@pytest.fixture(scope="module")
def stories(news):
    return [f"Café {line.strip()}" for line in news.read_text().splitlines()[:30]]


@pytest.fixture(scope="module")
def expected_result(stories):
    return lexweave.embed(stories, **EMBED_OPTIONS)


@pytest.mark.parametrize("name", FORMATTERS)
def test_every_file_format_gives_same_vectors(write_file, stories, expected_result, name):
    assert_same_tables(
        lexweave.embed(write_file(name, FORMATTERS[name](stories)), **EMBED_OPTIONS),
        expected_result,
    )


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_declared_encoding_gives_same_vectors(write_file, stories, expected_result, encoding):
    path = write_file("text.txt", "\n".join(stories), encoding)
    assert_same_tables(lexweave.embed(path, encoding=encoding, **EMBED_OPTIONS), expected_result)


def test_directory_glob_parquet_and_frame_give_same_vectors(
    write_file, stories, expected_result, tmp_path
):
    for number, story in enumerate(stories):
        write_file(f"many/{number:02}.txt", story)
    write_file("many/.DS_Store", b"\xff\0")
    frame = pd.DataFrame({"text": [*stories, None, ""]})
    frame.to_parquet(tmp_path / "t.parquet", row_group_size=4)
    for corpus in (tmp_path / "many", tmp_path / "many/*.txt", tmp_path / "t.parquet", frame):
        assert_same_tables(lexweave.embed(corpus, **EMBED_OPTIONS), expected_result)


def test_listed_tokens_keep_their_white_space():
    tokens = ["New York", "a\tb", "c\u00a0d", "e\nf", "%20"]
    words = lexweave.embed([tokens] * 9, tokenized=True, **EMBED_OPTIONS).words
    assert sorted(words.index_to_key) == sorted(tokens)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.txt", "", "c.txt: the corpus holds no words"),
        ("c.txt", "all different words", "c.txt: no word occurs 5 times"),
        ("c.txt", b"fine\n" * 3000 + b"caf\xe9\n", "c.txt:3001: byte 0xe9 is not UTF-8"),
        ("c.txt", "wide text".encode("utf-16-le"), "--encoding utf-16"),
        ("c.jsonl", '{"text": "a"}\n' * 50 + "{broken\n", "c.jsonl:51: expected one JSON object"),
        ("c.jsonl", '{"body": "a"}\n', "no column 'text'; it has 'body'"),
        ("c.csv", "id,text\n", "c.csv: has no records"),
        ("c.csv", "id,text\n1,a\n2,b,c\n", "c.csv:3: expected 2 columns"),
        ("c.parquet", "not parquet", "c.parquet: not a readable Parquet file"),
        ("c.txt.GZ", b"\x1f\x8b\x08cut short", "c.txt.GZ: cannot be read"),
    ],
    ids=range(10),
)
def test_invalid_corpus_error_names_cause(
    write_file, run_failing_command, tmp_path, name, content, message
):
    assert message in run_failing_command(
        "embed", write_file(name, content), "--out", tmp_path / "out"
    )
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_missing_corpus_error_names_path(run_failing_command, tmp_path):
    assert "nowhere: no such file" in run_failing_command(
        "build", "nowhere", "--out", tmp_path / "out"
    )


def test_malformed_corpus_items_are_rejected(stories, expected_result):
    corpus = [*stories[:3], 5, "\ud83d", *stories[3:]]
    with pytest.raises(InputError, match="row 4"):
        lexweave.embed(corpus, **EMBED_OPTIONS)
    result = lexweave.embed(corpus, max_bad_records=2, **EMBED_OPTIONS)
    assert result.manifest["counts"]["rejected"] == 2
    assert result.table("words")["count"] == expected_result.table("words")["count"]
