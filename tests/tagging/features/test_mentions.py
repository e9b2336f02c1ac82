"""Features from a name's other mentions, and the passages that bound them."""

import itertools
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

import lexweave
from lexweave import InputError
from lexweave.tagging import batches, config

WORDS = ["Ada", "Bay", "Cy", "ada", "said", "in", "7"]


def generate_documents(seed, lengths):
    """Every sentence starts in lower case, so that all its capitalized tokens are mentions."""
    rng = np.random.default_rng(seed)
    return [
        [["so", *rng.choice(WORDS, rng.integers(0, 6)).tolist()] for _ in range(length)]
        for length in lengths
    ]


def list_features(source, *templates, **options):
    result = lexweave.features(
        source, template=templates, default_features=False, quiet=True, **options
    )
    return result.table("features")["features"].to_pylist()


def to_records(documents):
    return [
        {"document": index, "tokens": tokens}
        for index, document in enumerate(documents)
        for tokens in document
    ]


def list_expected_features(passage):
    """Return the features of the templates `word[1]@repeat` and `word[-1]@start`, by search."""
    positions = [(s, t) for s, tokens in enumerate(passage) for t in range(len(tokens))]
    rows = [[Counter() for _ in tokens] for tokens in passage]
    for sentence, index in positions:
        tokens = passage[sentence]
        if not tokens[index].istitle():
            continue
        same = [(s, t) for s, t in positions if passage[s][t] == tokens[index]]
        rank = same.index((sentence, index))
        ranks = {0, rank - 1, rank + 1, rank + 2} - {rank, -1}
        for s, t in {same[r] for r in ranks if r < len(same)} - {(sentence, index - 1)}:
            rows[sentence][index].update(
                f"repeat:+1:word={word.lower()}" for word in passage[s][t + 1 : t + 2]
            )
        before = next(token for token in tokens[index::-1] if not token.istitle())
        rows[sentence][index][f"start:-1:word={before}"] += 1
    return rows


@pytest.mark.parametrize("form", ["records", "columns"])
@pytest.mark.parametrize("shards", [1, 5])
def test_anchored_features_match_search_in_each_passage(monkeypatch, write_file, form, shards):
    monkeypatch.setattr(batches, "MAX_PASSAGE_SENTENCES", 7)
    documents = generate_documents(shards, [1, 3, 40, 7, 8, 2, 23])
    source = to_records(documents)
    if form == "columns":
        blocks = [block for document in documents for block in [["-DOCSTART-"], *document]]
        text = "\n".join("".join(f"{token} O\n" for token in block) for block in blocks)
        source = write_file("a.conll", text)
    rows = list_features(source, "word[1]@repeat", "word[-1]@start", shards=shards)
    expected = [
        row
        for document in documents
        for passage in itertools.batched(document, 7, strict=False)
        for row in list_expected_features(passage)
    ]
    assert [list(map(Counter, row)) for row in rows] == expected


def test_headline_takes_case_and_full_name_from_the_text():
    texts = ["ACME WINS DEAL", "Then Acme Holdings wins"]
    rows = list_features([text.split() for text in texts], "usage", "word@full_end")
    assert [set(features) for features in rows[0]] == [
        {"usage=forced/capital", "full_end:word=holdings"},
        {"usage=forced/lower"},
        {"usage=forced/"},
    ]


def test_unknown_anchor_is_rejected():
    with pytest.raises(InputError, match="there is no anchor 'other'"):
        list_features([["a"]], "word@other")


def generate_ambiguous_documents(seed, count):
    """Only the first sentence of a document shows the type of its name."""
    rng = np.random.default_rng(seed)
    records = []
    for document in range(count):
        name = "".join(rng.choice(list("bcdfghklmnpr"), 6)).title()
        cue, label = [("mr", "B-PER"), ("in", "B-LOC")][rng.integers(2)]
        for first_token in (cue, "and", "then"):
            tokens, labels = [first_token, name, "was", "there", "."], ["O", label, *"OOO"]
            records.append({"document": document, "tokens": tokens, "labels": labels})
    return records


@pytest.fixture(scope="module")
def document_tagger():
    return lexweave.train(generate_ambiguous_documents(0, 400), shards=2, quiet=True)


def test_type_of_a_name_spreads_through_its_document(document_tagger):
    records = generate_ambiguous_documents(1, 30)
    labels = lexweave.tag(records, model=document_tagger).table("tags")["labels"].to_pylist()
    assert labels == [record["labels"] for record in records]
    assert document_tagger.manifest["tagger"]["second_stage"]


def test_entry_points_agree_on_long_texts_with_one_id(document_tagger, monkeypatch):
    monkeypatch.setattr(batches, "MAX_PASSAGE_SENTENCES", 7)
    sentences = [" ".join(record["tokens"]) for record in generate_ambiguous_documents(2, 30)]
    texts = ["\n\n".join(sentences[a:b]) for a, b in itertools.pairwise([0, 1, 2, 50, 64, 90])]
    tagger = lexweave.Tagger(document_tagger)
    expected = [[entity._asdict() for entity in tagger(text)] for text in texts]
    monkeypatch.setattr(config.TaggerConfig, "tokens_per_batch", 60)
    assert tagger.transform(pa.table({"text": texts}))["entities"].to_pylist() == expected
    records = [{"id": "", "text": text} for text in texts]
    table = lexweave.tag(records, model=document_tagger, shards=3).table("entities")
    assert table.select(lexweave.Entity._fields).to_pylist() == [*itertools.chain(*expected)]


def test_labels_that_are_not_names_get_no_document_features():
    records = [{"tokens": ["Ada", "runs"], "labels": ["B-NP", "B-VP"]}] * 1500
    for options, expected in [({}, False), ({"document_features": True}, True)]:
        templates = lexweave.train(records, iterations=1, quiet=True, **options).manifest["tagger"][
            "templates"
        ]
        assert ("word[1]@repeat" in templates) == expected
