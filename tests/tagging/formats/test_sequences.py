"""Column layouts, lists of tokens and integer labels."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lexweave
from lexweave import InputError
from tests.tagging import toy
from tests.tagging.support import (
    LABELS,
    TOKEN_OBJECTS,
    TOKENS,
    read_sentences,
    to_json_lines,
)


def format_rows(template, blank="\n"):
    pairs = enumerate(zip(TOKENS, LABELS, strict=True), 1)
    sentence = "".join(
        template.format(i=i, token=token, label=label) + "\n" for i, (token, label) in pairs
    )
    return blank.join([sentence] * 2)


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.jsonl", to_json_lines([{"words": TOKENS, "ner": LABELS}] * 2), {}),
        ("a.jsonl", to_json_lines([{"w": TOKENS, "tags": LABELS}] * 2), {"token_column": "w"}),
        ("a.conll", format_rows("{i} {token} {label}"), {}),
        ("a.tsv", "#\tsource\n" + format_rows("{i}\t{token}\t{label}\tO"), {"label_column": 3}),
        ("a.conll", format_rows("{i}.0 {token} {label}"), {}),
        ("a.csv", format_rows("{i}.0,{token},{label}", ",,\n"), {}),
        ("a.conll", format_rows("doc 0 {i} {token} {label}"), {}),
        ("a.conll", format_rows("{label} {token}"), {"token_column": 2, "label_column": 1}),
        (
            "a.conllup",
            "# global.columns = ID FORM UPOS NER\n" + format_rows("{i}\t{token}\tX\t{label}"),
            {},
        ),
        ("a.conllu", "# global.columns = NE FORM\n" + format_rows("{label}\t{token}"), {}),
        (
            "a.txt",
            "My corpus\n\nv2\n" + format_rows("{token}|{label}"),
            {"delimiter": "|", "skip_rows": 3},
        ),
        ("a.csv", "word,tag\n" + format_rows('"{token}",{label}', ",\n"), {}),
        ("part-00000", to_json_lines([{"tokens": TOKENS, "labels": LABELS}] * 2), {}),
        ("a.dat", format_rows("{token}\t{label}"), {"input_format": "tsv"}),
        ("a.tsv", format_rows('"{i}"\t"{token}"\t"{label}"'), {}),
    ],
    ids=range(15),
)
def test_layouts_give_same_sentences(write_file, name, content, options):
    assert read_sentences(write_file(name, content), shards=3, **options) == [(TOKENS, LABELS)] * 2


def test_sentence_id_column_separates_sentences(write_file):
    path = write_file("a.csv", 'Sentence #,Word,Tag\nSentence: 1,a,X\n,",",Y\nSentence: 2,b,X\n')
    assert read_sentences(path) == [(["a", ","], ["X", "Y"]), (["b"], ["X"])]


def test_non_sequential_numbers_are_tokens(write_file):
    path = write_file("a.conll", "1 CD X\n7 CD Y\n\n30 CD X\n2 CD Y\n")
    assert read_sentences(path) == [(["1", "7"], ["X", "Y"]), (["30", "2"], ["X", "Y"])]


def test_integer_labels_need_names(write_file, tmp_path, tagger):
    names, record = ["O", "B-BRAND", "I-BRAND"], {"tokens": TOKENS, "ner_tags": [0, 0, 1, 2, 0]}
    path = write_file("a.jsonl", to_json_lines([record]))
    with pytest.raises(InputError, match=r"a.jsonl:1: .* integer.*label_names"):
        lexweave.train(path)
    with pytest.raises(InputError, match=r"a.jsonl:1: the label 2 has no name"):
        lexweave.train(path, label_names=names[:2])
    features = {"ner_tags": {"feature": {"names": names, "_type": "ClassLabel"}, "_type": "List"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(pa.Table.from_pylist([record], metadata=metadata), tmp_path / "a.parquet")
    columns = write_file("a.conll", toy.to_conll([(TOKENS, record["ner_tags"])]))
    assert read_sentences(tmp_path / "a.parquet") == [(TOKENS, LABELS)]
    assert read_sentences(path, label_names=names) == [(TOKENS, LABELS)]
    assert read_sentences(columns, label_names="O,B-BRAND,I-BRAND") == [(TOKENS, LABELS)]
    masked = [{"tokens": ["a", "b"], "labels": [1, -100]}]
    assert read_sentences(masked, label_names=names) == [(["a", "b"], ["B-BRAND", None])]
    assert len(lexweave.tag(path, model=tagger).table("tags")) == 1


def test_input_errors_name_root_cause(write_file, run_failing_command, tagger, tmp_path):
    output = "--out", tmp_path / "out"
    objects = write_file("a.jsonl", to_json_lines([{"tokens": TOKEN_OBJECTS, "labels": LABELS}]))
    assert "'tokens' holds lists of objects" in run_failing_command("train", objects, *output)
    assert "no spans under" in run_failing_command(
        "train", write_file("b.jsonl", '{"text": "a b"}'), *output
    )
    assert "--skip-rows" in run_failing_command(
        "train", write_file("t.csv", "Title,\nword,tag\na,O\n"), *output
    )
    assert "--token-column 1" in run_failing_command(
        "train", write_file("c.conll", "1 a\n2 b\n"), *output
    )
    for source in (write_file("d.conll", "a O\n"), lexweave.tag([["a"]], model=tagger)):
        message = run_failing_command("evaluate", "tags", getattr(source, "path", source))
        assert "no second column of labels" in message
        assert "--label-column" not in message
