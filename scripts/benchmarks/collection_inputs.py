"""Large and labelled collections of documents and vectors. Each file is written once."""

import collections
import gzip
import json
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from harness import DATA
from inputs import create_once
from tagging_inputs import CORPORA

import lexweave

MILLION = 1_000_000


def prepare_reuters(word_count: int | None = None) -> Path:
    """The stories whose only class is one of the ten largest, cut to `word_count` words."""

    def write(path: Path) -> None:
        lines = map(str.split, (CORPORA / "reuters" / "cats.txt").read_text().splitlines())
        labels = dict(fields for fields in lines if len(fields) == 2)
        largest = dict(collections.Counter(labels.values()).most_common(10))
        with path.open("w") as output:
            for name, label in labels.items():
                if label in largest:
                    text = (CORPORA / "reuters" / name).read_text("latin-1")
                    text = " ".join(text.split()[:word_count]) if word_count else text
                    output.write(json.dumps({"id": name, "text": text, "label": label}) + "\n")

    return create_once(f"reuters-ten-{word_count}.jsonl", write)


def prepare_reuters_leads(split: str) -> Path:
    """Stories of 14 paragraphs or more. The headline and the first are the reference summary."""

    def write(path: Path) -> None:
        with path.open("w") as output:
            for story in sorted((CORPORA / "reuters" / split).iterdir()):
                headline, _, body = story.read_text("latin-1").partition("\n")
                first, *others = (" ".join(text.split()) for text in re.split(r"\n {5,}", body))
                if len(others) >= 13:
                    record = {"id": story.name, "text": others, "summary": f"{headline} {first}"}
                    output.write(json.dumps(record) + "\n")

    return create_once(f"reuters-leads-{split}.jsonl", write)


def read_wikipedia_paragraphs() -> pa.Array:
    lines = []
    for file in sorted((DATA / "wikipedia").glob("A?/*")):
        lines += gzip.decompress(file.read_bytes()).decode().split("\n")
    return pa.array([line for line in lines if line.count(" ") >= 10 and line[0] != "<"])


def prepare_million_paragraphs() -> Path:
    """The articles have fewer paragraphs, so the rest join halves of two nearby ones."""

    def write(path: Path) -> None:
        paragraphs = read_wikipedia_paragraphs().to_pylist()
        texts, distance = list(paragraphs), 1
        while len(texts) < MILLION:
            for first, second in zip(paragraphs, paragraphs[distance:], strict=False):
                head = first[first.find(" ", len(first) // 2) + 1 :]
                tail = second[: second.find(" ", len(second) // 2)]
                texts.append(f"{head} {tail}")
            distance += 1
        pq.write_table(pa.table({"text": texts[:MILLION]}), path, 1 << 14)

    return create_once("million-paragraphs.parquet", write)


def prepare_million_vectors(model: str) -> Path:
    """The vectors that `encode` gives to a million distinct sentences of Wikipedia."""

    def write(path: Path) -> None:
        sentences = pc.unique(pc.split_pattern(read_wikipedia_paragraphs(), ". ").flatten())
        sentences = sentences.filter(pc.greater(pc.utf8_length(sentences), 40))[:MILLION]
        table = lexweave.encode(pa.table({"text": sentences}), model=model, quiet=True).table()
        vectors = pc.list_flatten(table["vector"]).to_numpy().reshape(len(table), -1)
        np.save(path, vectors)

    return create_once("million-sentences.npy", write)
