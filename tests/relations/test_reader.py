import itertools
import json

import pytest

import lexweave
from lexweave import InputError
from tests.relations.support import (
    FACTS,
    ROWS,
    collect_confident_facts,
    predict_fact_rows,
    train_extractor,
)
from tests.tagging import toy


def test_raw_text_is_aligned_by_names_and_aliases(write_file):
    corpus = write_file(
        "corpus.txt", " ".join(row["text"] for row in ROWS).replace("Firm0x", "The Shop0x")
    )
    aliases = write_file(
        "aliases.csv", "Entity;Alias\n" + "".join(f"Firm0x{i};The Shop0x{i}\n" for i in range(400))
    )
    model = train_extractor(
        corpus,
        write_file("facts.tsv", "".join("\t".join(fact) + "\n" for fact in FACTS)),
        aliases=aliases,
    )
    assert model.manifest["counts"]["pairs_matched"] == len({head for head, _, _ in FACTS})
    names = write_file("names.txt", "Ada Byron\nAcme Inc.\nBolt\n")
    predictions = predict_fact_rows(
        [
            "Ada Byron walked out of Acme Inc. today.",
            "Ada Byron runs The Shop0x3",
            "Ada Byron runs bolt",
        ],
        model,
        aliases=names,
    )
    assert collect_confident_facts(predictions) == {
        ("Ada Byron", "left", "Acme Inc."),
        ("Ada Byron", "runs", "Firm0x3"),
    }
    all_predictions = predict_fact_rows(
        ["Bolt, Acme Inc. and Ada Byron"], model, aliases=names, min_score=0
    )
    assert len({(row["head"], row["tail"]) for row in all_predictions}) == 6


def test_tagger_finds_the_entities():
    tagger = lexweave.train(toy.to_records(toy.generate_sentences(200)), quiet=True)
    texts, facts = [], []
    for person, location in itertools.product(toy.PEOPLE, toy.LOCATIONS):
        if len(person + location) % 2:
            texts.append(f"{person} lives in {location} .")
            facts.append((person, "home", location))
        else:
            texts.append(f"we met {person} near {location}")
    model = train_extractor(texts * 3, facts, tagger=tagger)
    predictions = predict_fact_rows(["Zed lives in Oslo ."], model, tagger=tagger)
    assert collect_confident_facts(predictions) == {("Zed", "home", "Oslo")}


def format_conllu_sentence(head, verb, tail, adverb, is_subject):
    """The words do not depend on `is_subject`; only the dependency label does."""
    rows = [
        (head, "PROPN", 3, "nsubj" if is_subject else "obl", "NER=B-PER"),
        (adverb, "ADV", 3, "advmod", "_"),
        (verb, "VERB", 0, "root", "_"),
        (tail, "PROPN", 3, "obj", "NER=B-ORG"),
    ]
    lines = [
        f"{index}\t{word}\t_\t{tag}\t_\t_\t{head_id}\t{label}\t_\t{misc}\n"
        for index, (word, tag, head_id, label, misc) in enumerate(rows, 1)
    ]
    return "".join(lines) + "\n"


def test_dependency_paths_are_features(write_file):
    corpus = write_file(
        "a.conllu",
        "".join(
            format_conllu_sentence(f"P{i}", "runs", f"F{i}", f"w{i}", i % 2) for i in range(80)
        ),
    )
    model = train_extractor(corpus, [(f"P{i}", "runs", f"F{i}") for i in range(1, 80, 2)])
    assert {"path", "path-labels", "tagged-phrase"} <= set(
        model.table("weights")["feature"].to_pylist()
    )
    test_corpus = write_file(
        "b.conllu",
        format_conllu_sentence("Ann", "runs", "Acme", "so", True)
        + format_conllu_sentence("Bo", "runs", "Bolt", "so", False),
    )
    assert collect_confident_facts(predict_fact_rows(test_corpus, model)) == {
        ("Ann", "runs", "Acme")
    }


def test_head_outside_its_sentence_is_a_bad_record(write_file, extractor):
    sentence = format_conllu_sentence("Ann", "runs", "Acme", "so", True)
    path = write_file("a.conllu", sentence + sentence.replace("\t3\tobj", "\t9\tobj"))
    with pytest.raises(InputError, match=r"a\.conllu:9"):
        predict_fact_rows(path, extractor)
    assert predict_fact_rows(path, extractor, max_bad_records=1, min_score=0)


def test_wrapped_text_file_gives_complete_sentences(write_file, extractor):
    paragraph = (
        "The board of the company said on Monday that it was glad to hear that Ada\n"
        "Byron runs Acme today, and it added that the results for the year would be\n"
        "published in the spring.\n\n"
    )
    names = write_file("names.txt", "Ada Byron\nAcme\n")
    predictions = predict_fact_rows(
        write_file("corpus.txt", paragraph * 3), extractor, aliases=names, min_score=0
    )
    assert {row["head"] for row in predictions} == {"Ada Byron", "Acme"}


@pytest.mark.parametrize(
    ("change", "message"),
    [({"head": None}, "the head is null"), ({"head_end": "two"}, "expected numbers in head_start")],
)
def test_bad_row_is_reported_and_rejected(write_file, extractor, change, message):
    valid_row = {
        "text": "Al runs Bo .",
        "head": "Al",
        "tail": "Bo",
        "head_start": "0",
        "head_end": "2",
    }
    path = write_file("s.jsonl", "\n".join(map(json.dumps, [valid_row, valid_row | change])))
    with pytest.raises(InputError, match=rf"s\.jsonl:2: {message}"):
        predict_fact_rows(path, extractor)
    assert collect_confident_facts(predict_fact_rows(path, extractor, max_bad_records=1)) == {
        ("Al", "runs", "Bo")
    }


def test_read_options_apply_to_sentences_and_not_to_facts(write_file, extractor):
    path = write_file("export.dat", 'x~y~z\ntext~head~tail\n"Al runs Bo .~Al~Bo\n')
    options = {"input_format": "csv", "delimiter": "~", "skip_rows": 1, "quoting": "none"}
    facts = write_file("facts.csv", "Al,runs,Bo\n")
    predictions = predict_fact_rows(path, extractor, facts=facts, **options)
    assert (predictions[0]["evidence"], predictions[0]["known"]) == (['"Al runs Bo .'], True)
    with pytest.raises(InputError, match="skip_rows"):
        predict_fact_rows(write_file("corpus.txt", "Al runs Bo.\n"), extractor, skip_rows=1)
