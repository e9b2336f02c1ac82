"""The `disambiguate` job and `evaluate senses`."""

import pytest

import lexweave
from lexweave import InputError

RIVER_TEXT = "We walked along the bank of the river, on the slope beside the water."
MONEY_TEXT = "The bank lends money, and pays interest on a deposit."
SENSEVAL_XML = """<?xml version="1.0"?>
<corpus lang="en"><text id="d"><sentence id="d.s">
<instance id="t0" lemma="bank" pos="NOUN">Banks</instance><wf lemma="lend" pos="VERB">lend</wf>
<wf lemma="money" pos="NOUN">money</wf><instance id="t1" lemma="zzyzx" pos="NOUN">zzyzx</instance>
<instance id="t2" lemma="loan" pos="VERB">loaned</instance>
</sentence></text></corpus>"""


def disambiguate_to_rows(docs, **options):
    return lexweave.disambiguate(docs, **options).table("tokens").to_pylist()


@pytest.mark.parametrize("has_model", [False, True])
def test_context_determines_sense(model, has_model):
    rows = disambiguate_to_rows([RIVER_TEXT, "", MONEY_TEXT], model=model if has_model else None)
    senses = [(row["id"], row["sense"]) for row in rows if row["word"] == "bank"]
    assert senses == [(0, "bank%1:17:01::"), (2, "bank%1:14:00::")]
    assert all(0 < row["score"] <= 1 for row in rows)


def test_phrases_inflections_and_unknown_words_get_rows():
    text = "Two attorneys general gave up their ice creams; the mice ran. Zzyzx!"
    rows = disambiguate_to_rows([text])
    assert {row["word"]: row["sense"] and row["sense"].partition(":")[0] for row in rows} == {
        "Two": "two%5",
        "attorneys general": "attorney_general%1",
        "gave up": "give_up%2",
        "ice creams": "ice_cream%1",
        "mice": "mouse%1",
        "ran": "run%2",
        "Zzyzx": None,
    }
    assert [text[row["start"] : row["end"]] for row in rows] == [row["word"] for row in rows]
    assert rows[-1]["score"] is None


def test_document_senses_are_batch_independent(news, model):
    stories = news.read_text().splitlines()[:40]
    in_batch = [
        row | {"id": 0} for row in disambiguate_to_rows(stories, model=model) if row["id"] == 21
    ]
    assert disambiguate_to_rows([stories[21]], model=model) == in_batch


@pytest.mark.parametrize("job", ["disambiguate", "rewrite", "chains"])
def test_texts_without_mentions_fail_only_when_long(job):
    assert getattr(lexweave, job)(["", None, "of the"]).manifest["counts"]["mentions"] == 0
    assert getattr(lexweave, job)([""]).manifest["counts"]["words"] == 0
    with pytest.raises(InputError, match="wordnet has none of the 60 words"):
        getattr(lexweave, job)(["qqq " * 60])


def test_senseval_xml_is_labeled_and_scored(write_file, run_failing_command):
    result = lexweave.disambiguate(write_file("set.data.xml", SENSEVAL_XML))
    columns = result.table("tokens").to_pydict()
    assert columns["id"] == ["t0", "t1", "t2"]
    assert columns["sense"] == ["bank%1:14:00::", None, "loan%2:40:00::"]
    key_file = write_file("key.txt", "t0 bank%1:06:00:: bank%1:14:00::\nt1 x%1\nt2 other%2\n")
    metrics = lexweave.evaluate("senses", result, key_file)
    assert [metrics[name] for name in ("precision", "recall", "f1")] == pytest.approx(
        [1 / 2, 1 / 3, 2 / 5]
    )
    assert "truncated.xml:4: broken XML" in run_failing_command(
        "disambiguate", write_file("truncated.xml", SENSEVAL_XML[:200])
    )


@pytest.mark.parametrize(
    ("name", "first_sense_f1", "min_gain"),
    [("senseval2", 0.668, 0.005), ("senseval3", 0.662, -0.005)],
)
def test_f1_on_held_out_sets_reaches_first_sense_baseline(data, name, first_sense_f1, min_gain):
    """The weights were fitted on SemEval-2007. Senseval-3 shows no gain over the first sense."""
    directory = data / "wsd" / name
    result = lexweave.disambiguate(directory)
    metrics = lexweave.evaluate("senses", result, directory / f"{name}.gold.key.txt")
    assert metrics["f1"] > first_sense_f1 + min_gain


@pytest.mark.parametrize(
    ("spelling", "lemma"),
    [
        ("photo-\n  synthesis", "photosynthesis"),
        ("photo\xad\r\nsynthesis", "photosynthesis"),
        ("photo\u200bsynthesis", "photosynthesis"),
        ("o'clock", "o'clock"),
        ("o’clock", "o'clock"),
        ("oʼclock", "o'clock"),
        ("mother\u2011in\u2011law", "mother-in-law"),
        ("Bose–Einstein statistics", "bose-einstein_statistics"),
        ("well-\nknown", "well-known"),
    ],
)
def test_variant_spelling_matches_lemma_and_offsets_slice_the_source(spelling, lemma):
    text = f"Über the {spelling} of it."
    row = disambiguate_to_rows([text])[-1]
    assert row["sense"].partition("%")[0] == lemma
    assert text[row["start"] : row["end"]] == row["word"] == spelling


def test_input_format_overrides_senseval_detection(write_file):
    path = write_file("set.xml", SENSEVAL_XML)
    assert "start" in disambiguate_to_rows(path, input_format="text")[0]
    with pytest.raises(InputError, match="Senseval XML"):
        disambiguate_to_rows(path, skip_rows=1)


def test_similarity_in_context_correlates_with_scws(data, model):
    metrics = lexweave.evaluate("senses", model, data / "similarity" / "scws.txt.gz")
    assert metrics["total"] == 2003
    assert metrics["spearman"] > 0.2
