"""`--parser` against the same parses in CoNLL-U."""

import itertools

import pyarrow as pa
import pytest
import spacy
from spacy.training import Example

from lexweave.relations import parses
from tests.relations.support import collect_confident_facts, predict_fact_rows, train_extractor

#: Words, with None for the two names; the index of each word's head; its label; and its tag.
ACTIVE = (
    [None, "quietly", "runs", None, "."],
    [2, 2, 2, 2, 2],
    ["nsubj", "advmod", "ROOT", "obj", "punct"],
    ["PROPN", "ADV", "VERB", "PROPN", "PUNCT"],
)
OBLIQUE = (
    [None, "walked", "past", "the", "café", "of", None, "."],
    [1, 1, 4, 4, 1, 6, 4, 1],
    ["nsubj", "ROOT", "case", "det", "obl", "case", "nmod", "punct"],
    ["PROPN", "VERB", "ADP", "DET", "NOUN", "ADP", "PROPN", "PUNCT"],
)
PAIRS = list(itertools.product(["Ann", "Bob", "Cyd", "Dee"], ["Acme", "Bolt", "Corp", "Dyne"]))


def build_annotations():
    annotations = []
    for pair, (template, heads, labels, tags) in zip(PAIRS, itertools.cycle([ACTIVE, OBLIQUE])):
        names = iter(pair)
        words = [word or next(names) for word in template]
        annotations.append({"words": words, "heads": heads, "deps": labels, "pos": tags})
    return annotations


def format_conllu(annotation):
    lines = []
    for index, (word, head, label, tag) in enumerate(zip(*annotation.values(), strict=True)):
        head_id = 0 if head == index else head + 1
        lines.append(f"{index + 1}\t{word}\t_\t{tag}\t_\t_\t{head_id}\t{label.lower()}\t_\t_\n")
    return "".join(lines) + "\n"


@pytest.fixture(scope="module")
def parser(tmp_path_factory):
    """The path of a small pipeline, trained until it reproduces `build_annotations`."""
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("en")
    encoder = {"width": 32, "depth": 1, "embed_size": 200}
    nlp.add_pipe("parser", config={"min_action_freq": 1, "model": {"tok2vec": encoder}})
    nlp.add_pipe("morphologizer")
    examples = [
        Example.from_dict(nlp.make_doc(" ".join(annotation["words"])), annotation)
        for annotation in build_annotations()
    ]
    optimizer = nlp.initialize(lambda: examples)
    optimizer.learn_rate = 0.005
    for _ in range(20):
        for _ in range(5):
            nlp.update(examples, sgd=optimizer)
        scores = nlp.evaluate(examples)
        if scores["dep_las"] == scores["pos_acc"] == 1:
            break
    assert scores["dep_las"] == scores["pos_acc"] == 1
    path = tmp_path_factory.mktemp("spacy") / "pipeline"
    nlp.to_disk(path)
    return str(path)


def test_spacy_gives_the_features_of_the_same_parse_in_conllu(parser, write_file):
    annotations = build_annotations()
    texts = [" ".join(annotation["words"]) for annotation in annotations]
    conllu = write_file("gold.txt", "".join(map(format_conllu, annotations)))
    facts = [(head, "runs", tail) for head, tail in PAIRS[::2]]
    options = {"aliases": write_file("names.txt", "Bolt\nDyne\n"), "algorithm": "mintz"}

    expected = train_extractor(conllu, facts, input_format="conllu", **options)
    actual = train_extractor(texts, facts, parser=parser, **options)

    templates = set(actual.table("weights")["feature"].to_pylist())
    assert {"path", "path-window", "path-labels", "path-word", "tagged-phrase"} <= templates
    assert actual.table("weights").equals(expected.table("weights"))
    assert predict_fact_rows(texts, expected, parser=parser) == predict_fact_rows(conllu, expected)
    assert collect_confident_facts(predict_fact_rows(texts, actual)) == set(facts)


def test_text_over_the_limit_is_parsed_in_chunks(parser, monkeypatch):
    sentence = "Ann quietly runs Acme . "
    monkeypatch.setattr(parses, "MAX_PARSED_CHARACTERS", len(sentence))
    parse = parses.parse_with_spacy(pa.array(["", sentence * 2]), parser, 2)
    assert parse.offsets.tolist() == [0, 0, 10]
    assert parse.starts.tolist() == [0, 4, 12, 17, 22, 24, 28, 36, 41, 46]
    assert parse.heads.tolist() == [2, 2, -1, 2, 2, 7, 7, -1, 7, 7]
