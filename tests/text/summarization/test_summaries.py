import io
import re
import sys

import numpy as np
import pytest

from lexweave import InputError
from tests.text.summarization.support import METHOD_OPTIONS, select_sentences, summarize_to_rows


@pytest.mark.parametrize("options", METHOD_OPTIONS, ids=str)
def test_sentences_are_ordered_source_spans_and_independent_of_the_batch(stories, options):
    rows = summarize_to_rows(stories, shards=3, **options)
    for story, row in zip(stories, rows, strict=True):
        spans = zip(row["starts"], row["ends"], strict=True)
        assert [story[start:end] for start, end in spans] == row["sentences"]
        assert row["starts"] == sorted(row["starts"])
        assert row["summary"] == " ".join(row["sentences"])
    [single_row] = summarize_to_rows([stories[123]], **options)
    assert single_row["sentences"] == rows[123]["sentences"]
    assert single_row["scores"] == rows[123]["scores"]


@pytest.mark.parametrize("options", METHOD_OPTIONS, ids=str)
def test_degenerate_documents_get_summaries_with_finite_scores(options):
    documents = ["", None, " \n", "Only this.", "***", "Red fox. Blue whale. Green frog. Grey owl."]
    documents.append("Cats purr. " * 5 + "Cats purr loudly. CATS PURR! Dogs bark.")
    rows = summarize_to_rows(documents, **options)
    assert [row["summary"] for row in rows[:5]] == ["", "", "", "Only this.", "***"]
    assert rows[5]["summary"] == "Red fox. Blue whale. Green frog."
    assert rows[6]["summary"] == "Cats purr. Cats purr loudly. Dogs bark."
    assert np.isfinite([score for row in rows for score in row["scores"]]).all()
    assert summarize_to_rows([""], **options)[0]["summary"] == ""


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("zh", ["猫喜欢鱼。", "北京是首都。", "北京的大学和上海的大学很有名。", "上海是港口。"]),
        (
            "ja",
            [
                "猫は魚が好きです。",
                "東京は首都です。",
                "東京と大阪は有名です。",
                "大阪は港町です。",
            ],
        ),
        (
            "de",
            [
                "Katzen schlafen.",
                "Die Häuser sind alt.",
                "Das Haus hat Gärten.",
                "Der Garten blüht.",
            ],
        ),
    ],
)
def test_central_sentence_is_selected_in_other_languages(language, sentences):
    text = ("" if language != "de" else " ").join(sentences)
    assert select_sentences(text, sentences=1, method="lexrank", language=language) == [
        sentences[2]
    ]


def test_unknown_language_is_rejected():
    with pytest.raises(InputError, match="no language has the code 'qq'"):
        select_sentences("Hello.", language="qq")


@pytest.mark.parametrize("options", METHOD_OPTIONS, ids=str)
def test_nul_characters_and_unicode_spaces_are_accepted(options):
    texts = ["A\0b sat. Next\0.", "\0", "Plan B\u00a0. Next", "Cats sit."]
    rows = summarize_to_rows(texts, **options)
    assert [row["id"] for row in rows] == [0, 1, 2, 3]
    assert (rows[0]["sentences"][0], rows[3]["summary"]) == ("A\0b sat.", "Cats sit.")


def test_standard_input_is_summarized_and_printed(run_command, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"First one. Second one.")))
    assert run_command("summarize", "-", "--sentences", 1, "--method", "lead")[:2] == (
        0,
        "First one.\n",
    )


def test_html_page_escapes_text_and_overwrites_only_a_page(
    write_file, run_command, run_failing_command
):
    document = write_file("doc.txt", "<script>alert(1)</script> is text. So is this & that.")
    page = document.with_name("page.html")
    for _ in range(2):
        assert run_command("summarize", document, "--html", page, "--overwrite")[0] == 0
    assert "<script>" not in page.read_text()
    assert page.read_text().count("background: rgba") == 2
    assert "already exists" in run_failing_command(
        "summarize", document, "--html", document, "--overwrite"
    )


@pytest.mark.parametrize("options", [{}, {"group_by": "id"}], ids=str)
def test_html_page_shows_the_first_twenty_summaries(stories, tmp_path, options):
    page = tmp_path / "page.html"
    records = [{"id": index, "text": story} for index, story in enumerate(stories[:40])]
    rows = summarize_to_rows(records, html=page, shards=4, **options)
    assert re.findall("<h2>(.*)</h2>", page.read_text()) == [str(row["id"]) for row in rows[:20]]
