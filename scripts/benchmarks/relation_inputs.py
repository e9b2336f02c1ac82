"""Sentences and facts for relation extraction, split by entity pair."""

import gzip
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import DATA
from inputs import create_once
from text_inputs import read_wikipedia_sentences

_FEWREL_TRAINING_ROWS, _FEWREL_TARGET_RELATIONS, _MAX_BAG_SIZE = 460, 12, 5
_NAME_PART_COUNT, _SYNTHETIC_RELATION_COUNT = 20_000, 20


class RelationData(NamedTuple):
    #: Records with `text`, `head` and `tail`.
    sentences: list[dict]
    facts: list[tuple[str, str, str]]


def load_gids() -> tuple[RelationData, RelationData]:
    """Return training and test data. GIDS has no training split, so its test split is used."""
    directory = DATA / "relations" / "gids"
    training_data = gzip.decompress((directory / "test.tsv.gz").read_bytes())
    return _parse_gids(training_data), _parse_gids((directory / "dev.tsv").read_bytes())


def _parse_gids(data: bytes) -> RelationData:
    sentences, facts = [], set()
    for line in filter(None, data.decode().split("\n")):
        head, tail, relation, text = line.split("\t")[2:6]
        text = text.replace("###END###", "").strip()
        sentences.append({"text": text, "head": head, "tail": tail})
        if relation != "NA":
            facts.add((head, relation, tail))
    return RelationData(sentences, sorted(facts))


def load_fewrel_bags(seed: int = 0) -> tuple[RelationData, RelationData]:
    """Return training and test bags of one to five sentences, renamed to the bag's pair.

    Twelve relations are learned. A bag has up to two, with a sentence for each; its other
    sentences have one of those or, as often, one of the other four relations.
    """
    rng = np.random.default_rng(seed)
    path = DATA / "relations" / "fewrel" / "val_wiki.json.gz"
    examples = dict(sorted(json.loads(gzip.decompress(path.read_bytes())).items()))
    training_data = _sample_bags(rng, examples, slice(0, _FEWREL_TRAINING_ROWS))
    return training_data, _sample_bags(rng, examples, slice(_FEWREL_TRAINING_ROWS, None))


def _sample_bags(rng: np.random.Generator, examples: dict[str, list], rows: slice) -> RelationData:
    unused_examples = {relation: examples[relation][rows] for relation in examples}
    target_relations = list(examples)[:_FEWREL_TARGET_RELATIONS]
    other_relations = list(examples)[_FEWREL_TARGET_RELATIONS:]
    sentences, facts = [], []
    while min(map(len, unused_examples.values())) >= _MAX_BAG_SIZE:
        fact_count = rng.choice(3, p=[0.1, 0.7, 0.2])
        relations = list(rng.choice(target_relations, fact_count, replace=False))
        extra_relations = [
            rng.choice(relations if relations and rng.random() < 0.5 else other_relations)
            for _ in range(rng.integers(0 if relations else 1, 4))
        ]
        head, tail = f"H{rows.start}x{len(sentences)}", f"T{rows.start}x{len(sentences)}"
        facts += [(head, str(relation), tail) for relation in relations]
        for relation in relations + extra_relations:
            text = _rename_entities(unused_examples[relation].pop(), head, tail)
            if head in text and tail in text:
                sentences.append({"text": text, "head": head, "tail": tail})
    return RelationData(sentences, facts)


def _rename_entities(example: dict, head: str, tail: str) -> str:
    tokens = list(example["tokens"])
    for key, name in (("h", head), ("t", tail)):
        mention_indices = example[key][2][0]
        for index in mention_indices:
            tokens[index] = name if index == mention_indices[0] else ""
    return " ".join(filter(None, tokens))


def prepare_corpus_and_facts(sentence_count: int, name_count: int) -> tuple[Path, Path]:
    """Insert two synthetic names in Wikipedia sentences. Half the sentences state a fact."""
    rng, fact_count = np.random.default_rng(0), name_count // 2
    parts = [_generate_name_part(rng) for _ in range(_NAME_PART_COUNT)]
    name_ids = rng.choice(len(parts) ** 2, name_count, replace=False)
    names = [f"{parts[i // len(parts)]} {parts[i % len(parts)]}" for i in name_ids]
    relations = rng.integers(_SYNTHETIC_RELATION_COUNT, size=fact_count)

    def write_facts(path: Path) -> None:
        lines = (
            f"{names[2 * i]}\tr{relations[i]}\t{names[2 * i + 1]}\n" for i in range(fact_count)
        )
        path.write_text("".join(lines))

    def write_corpus(path: Path) -> None:
        word_lists = map(str.split, read_wikipedia_sentences())
        templates = [words for words in word_lists if 8 < len(words) < 40]
        with path.open("w") as output:
            for index, fact in enumerate(rng.integers(fact_count, size=sentence_count)):
                words = list(templates[index % len(templates)])
                states_fact = index % 2
                words[1] = names[2 * fact]
                words[len(words) // 2 + 1] = names[2 * fact + 1 if states_fact else fact]
                if states_fact:
                    words[2] = f"cue{relations[fact]}"
                output.write(" ".join(words) + "\n")

    facts_path = create_once(f"facts-{name_count}.tsv", write_facts)
    return create_once(f"relations-{sentence_count}-{name_count}.txt", write_corpus), facts_path


def _generate_name_part(rng: np.random.Generator) -> str:
    letters = (rng.choice(list("bcdfghklmnprstvz" if i % 2 else "aeiou")) for i in range(7))
    return "".join(letters).title()
