"""The `tag` command."""

import json

import pyarrow as pa
import pytest

import lexweave
from lexweave import InputError
from tests.tagging import toy
from tests.tagging.support import (
    TEST_LABELS,
    TEST_SENTENCES,
    TEST_TOKENS,
    TRAINING_SENTENCES,
    list_entities,
    train_model,
)


def test_known_labels_are_kept_only_in_partially_labelled_input(tagger):
    tokens = ["Alan", "lives", "in", "New", "York"]
    partial = lexweave.tag(
        toy.to_records([(tokens, [None, None, None, "?", "I-PER"])]), model=tagger
    )
    assert toy.get_labels(partial) == [["B-PER", "O", "O", "B-PER", "I-PER"]]
    complete = lexweave.tag(toy.to_records([(tokens, ["O"] * 5)]), model=tagger)
    assert toy.get_labels(complete) == [["B-PER", "O", "O", "B-LOC", "I-LOC"]]
    with pytest.raises(lexweave.InputError, match=r"sentence 0 .* no labelling fits"):
        lexweave.tag(toy.to_records([(tokens, [None, None, None, "O", "I-PER"])]), model=tagger)


@pytest.mark.parametrize("scheme", ["bio", "bioes"])
def test_entity_probability_matches_sum_over_paths(scheme):
    model = train_model(TRAINING_SENTENCES[:8], l2=3, scheme=scheme, miss_cost=0)
    result = lexweave.tag([["Ada", "Zed", "in", "Oslo"]], model=model, n_best=1000)
    [row], entities = result.table("tags").to_pylist(), result.table("entities").to_pylist()
    assert sum(row["probabilities"]) == pytest.approx(1, 1e-4)
    assert row["alternatives"][0] == row["labels"]
    assert entities
    for entity in entities:
        first, stop = entity["first_token"], entity["last_token"] + 1
        total = sum(
            probability
            for labels, probability in zip(row["alternatives"], row["probabilities"], strict=True)
            if labels[first:stop] == row["labels"][first:stop] and [*labels, "O"][stop][0] != "I"
        )
        assert entity["probability"] == pytest.approx(total, 1e-3)


def test_label_limits_hold_in_every_sentence(tagger):
    label_lists = toy.get_labels(
        lexweave.tag(TEST_TOKENS, model=tagger, at_most="PER=1", at_least=["LOC=1"])
    )
    assert {(labels.count("B-PER") <= 1, "B-LOC" in labels) for labels in label_lists} == {
        (True, True)
    }


def test_raw_text_entities_have_source_offsets(tagger, write_file, run_command):
    texts = [
        "Café note.\n\n  Ada  Byron lives in New York. Oslo is far",
        "",
        "we met Kurt near Paris",
    ]
    path = write_file(
        "a.jsonl",
        "".join(json.dumps({"id": f"d{i}", "text": text}) + "\n" for i, text in enumerate(texts)),
    )
    entities = lexweave.tag(path, model=tagger).table("entities").to_pylist()
    for entity in entities:
        text = texts[int(entity["document"][1])]
        assert text[entity["start"] : entity["end"]] == entity["text"]
    assert [(entity["text"], entity["label"]) for entity in entities][-5:] == [
        *(("Ada  Byron", "PER"), ("New York", "LOC"), ("Oslo", "LOC")),
        *(("Kurt", "PER"), ("Paris", "LOC")),
    ]
    assert (
        run_command("tag", write_file("a.txt", "Oslo is"), "--model", tagger.path)[1]
        == "Oslo\tB-LOC\nis\tO\n\n"
    )
    assert not len(lexweave.tag([""], model=tagger).table("entities"))


def test_entity_hyphenated_across_lines_has_source_text(tagger):
    text = "Ada Byron lives in Paris and we met Kurt near Par-\n"
    text += "is and then nothing happened near Paris ."
    entities = list_entities(lexweave.tag([text], model=tagger), "text", "start", "end")
    assert ("Par-\nis", text.index("Par-"), text.index("is and then") + 2) in entities


def test_column_files_keep_documents_and_order(tagger, write_file):
    plain = toy.to_conll(TEST_SENTENCES[:30])
    path = write_file(
        "a.txt", f"-DOCSTART- O\n\n{plain}\n-DOCSTART- O\n\n{toy.to_conll(TEST_SENTENCES[30:])}"
    )
    table = lexweave.tag(path, model=tagger, shards=7).table("tags").to_pydict()
    assert table == {
        "document": ["0"] * 30 + ["1"] * 10,
        "sentence": [*range(40)],
        "tokens": TEST_TOKENS,
        "labels": TEST_LABELS,
    }
    unlabelled = write_file("b.txt", "\n".join("\n".join(tokens) + "\n" for tokens in TEST_TOKENS))
    assert toy.get_labels(lexweave.tag(unlabelled, model=tagger)) == TEST_LABELS
    edge_cases = toy.get_labels(
        lexweave.tag([[], ["Qwerty", "lives", "in", "Oslo"], ["#"]], model=tagger)
    )
    assert edge_cases[:2] == [[], ["B-PER", "O", "O", "B-LOC"]]


@pytest.mark.parametrize("column", ["text", "tokens"])
def test_document_ids_keep_their_type(tagger, column):
    value = "Oslo is far" if column == "text" else ["Oslo", "is", "far"]
    table = pa.table({"id": pa.array([7, None, 3], pa.int32()), column: [value] * 3})
    with pytest.raises(InputError, match="row 2"):
        lexweave.tag(table, model=tagger)
    result = lexweave.tag(table, model=tagger, max_bad_records=1)
    for name in ("tags", "entities"):
        assert result.table(name)["document"].combine_chunks() == pa.array([7, 3], pa.int32())


def test_empty_document_id_is_kept(tagger):
    result = lexweave.tag([{"id": "", "text": "Oslo is far"}], model=tagger)
    assert list_entities(result, "document", "text") == [("", "Oslo")]


def test_infeasible_sentence_is_rejected(tagger):
    rows = toy.to_records([(["a", "b", "c"], [None, "O", "I-PER"]), (["Oslo", "is"], [None, "O"])])
    table = lexweave.tag(rows, model=tagger, max_bad_records=1, shards=1).table("tags")
    assert table.select(["sentence", "labels"]).to_pylist() == [
        {"sentence": 1, "labels": ["B-LOC", "O"]}
    ]


def test_invalid_tagging_input_is_reported(write_file, run_failing_command, model):
    text = write_file("a.txt", "Alan lives in Oslo.")
    assert "is a result of `build`, not a tagger" in run_failing_command(
        "tag", text, "--model", model.path
    )
    tagger = lexweave.train(write_file("b.conll", "a N B-X\nb V O\n"), quiet=True)
    assert "--no-columns" in run_failing_command("tag", text, "--model", tagger.path)
    assert "has labels where" in run_failing_command(
        "tag", write_file("c.conll", "a B-X\nb O\n"), "--model", tagger.path
    )
