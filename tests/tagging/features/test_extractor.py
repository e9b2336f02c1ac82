"""The `features` command."""

import json

import pytest

import lexweave

SENTENCES = [(["Police", "paid", "#", "12:30"], ["B", "O", "O", "T"]), (["Yes"], ["O"])]


def format_columns(format_row):
    return "\n".join(
        "".join(format_row(i, *pair) for i, pair in enumerate(zip(*sentence, strict=True), 1))
        for sentence in SENTENCES
    )


CONLL_TEXT = format_columns(lambda i, token, label: f"{token} {label}\n")
FILE_CONTENTS = {
    "plain.conll": CONLL_TEXT,
    "2003.txt.gz": "-DOCSTART- O\n\n" + CONLL_TEXT + "\n\n",
    "windows.tsv": "\ufeff" + CONLL_TEXT.replace(" ", "\t").replace("\n", " \r\n"),
    "ud.conllu": "# sent_id = 1\n1-2\tx"
    + "\t_" * 8
    + "\n"
    + format_columns(lambda i, token, label: f"{i}\t{token}\t_\t{label}" + "\t_" * 6 + "\n"),
    "lines.jsonl": "\n".join(
        json.dumps({"tokens": tokens, "labels": labels}) for tokens, labels in SENTENCES
    ),
}


@pytest.mark.parametrize("name", FILE_CONTENTS)
def test_input_formats_give_same_features(write_file, name):
    rows = (
        lexweave.features(write_file(name, FILE_CONTENTS[name]), shards=3)
        .table("features")
        .to_pylist()
    )
    assert [(row["tokens"], row["labels"]) for row in rows] == SENTENCES
    assert [row["sentence"] for row in rows] == [0, 1]
    assert set(rows[1]["features"][0]) == {
        *("first", "last", "bias", "word=yes", "token=Yes", "shape=Xx", "shape=Xx|casing=most"),
        *("prefix1=y", "prefix2=ye", "suffix1=s", "suffix2=es"),
    }
    assert {"-1:word=police", "+2:word=12:30", "-1:shape=Xx"} <= set(rows[0]["features"][1])


def test_embeddings_add_word_features(write_file, model):
    table = model.table("features").to_pydict()
    police = table["features"][table["word"].index("police")]
    names = {feature.partition("=")[0] for feature in police}
    assert {"sense", "supersense", "hypernym", "head"} <= names
    assert sum(name.startswith("cluster") for name in names) >= 3
    assert "supersense=noun.group" in police
    result = lexweave.features(write_file("s.conll", CONLL_TEXT), embeddings=model)
    first, second, *_ = result.table("features")["features"][0].as_py()
    assert set(police) <= set(first)
    assert f"-1:{police[0]}" in second


def test_crfsuite_output_escapes_colons(write_file, tmp_path):
    lexweave.features(write_file("s.conll", CONLL_TEXT), format="crfsuite", out=tmp_path / "out")
    lines = (tmp_path / "out" / "features.crfsuite").read_text().splitlines()
    assert [line.partition("\t")[0] for line in lines] == ["B", "O", "O", "T", "", "O", ""]
    assert r"word=12\:30" in lines[3].split("\t")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("s.conll", "a O\nb O\n\nc\n", "s.conll:4: expected 2 columns"),
        ("s.conll", "\n\n", "s.conll: holds no sentences"),
        ("s.jsonl", '{"tokens": ["a"], "labels": []}', "s.jsonl:1: has 1 tokens but 0 labels"),
    ],
)
def test_invalid_sequences_are_reported(
    write_file, run_failing_command, tmp_path, name, content, message
):
    assert message in run_failing_command(
        "features", write_file(name, content), "--out", tmp_path / "out"
    )
