"""Sentences as CoNLL columns in UTF-8. NLTK_DATA names the directory with NLTK's corpora."""

import gzip
import itertools
import os
import re
from collections.abc import Iterable
from pathlib import Path

from harness import DATA
from inputs import create_once, list_wikipedia_files
from text_inputs import read_archive

CORPORA = Path(os.environ.get("NLTK_DATA", Path.home() / "nltk_data")) / "corpora"
WNUT = DATA / "tagging" / "wnut17"


def _convert_conll2002(name: str) -> Path:
    text = (CORPORA / "conll2002" / name).read_text("latin-1")
    return create_once(f"{name}.conll", lambda path: path.write_text(text))


def _convert_gum(split: str) -> Path:
    """The labels are Penn Treebank tags."""

    def write_columns(path):
        files = read_archive(DATA / "tagging" / "gum" / "gum-documents.tar.gz")
        names = files[f"file-lists/files.{split}"].decode().split()
        text = b"".join(files.get(f"sources/{name}.conllu", b"") for name in names).decode()
        rows = [line.split("\t") for line in text.split("\n") if re.match(r"\d+\t|$", line)]
        path.write_text("".join(f"{row[1]}\t{row[4]}\n" if row[0] else "\n" for row in rows))

    return create_once(f"gum-{split}.conll", write_columns)


def prepare_splits(name: str) -> tuple[Path, Path]:
    """Return the training and the test file of the data set `name`."""
    return {
        "CoNLL-2000": lambda: (CORPORA / "conll2000/train.txt", CORPORA / "conll2000/test.txt"),
        "Spanish": lambda: (_convert_conll2002("esp.train"), _convert_conll2002("esp.testb")),
        "Dutch": lambda: (_convert_conll2002("ned.train"), _convert_conll2002("ned.testb")),
        "WNUT-17": lambda: (WNUT / "wnut17train.conll", WNUT / "emerging.test.annotated"),
        "GUM": lambda: (_convert_gum("train"), _convert_gum("test")),
    }[name]()


def _write_tokens(path: Path, sentences: Iterable[list[str]], token_count: int) -> None:
    """Write the first `sentences` until they have `token_count` tokens, one on each line."""
    with path.open("w") as output:
        for tokens in filter(None, sentences):
            output.write("\n".join(tokens) + "\n\n")
            token_count -= len(tokens)
            if token_count <= 0:
                return


def prepare_wikipedia_tokens(token_count: int) -> Path:
    def write_columns(path):
        text = "".join(
            gzip.decompress(file.read_bytes()).decode() for file in list_wikipedia_files(1)
        )
        sentences = re.split(r"\n|(?<=\.) ", re.sub(r"(?m)^<.*", "", text))
        _write_tokens(path, map(re.compile(r"\w+|[^\w\s]").findall, sentences), token_count)

    return create_once(f"tokens-{token_count}.conll", write_columns)


def prepare_news_tokens(token_count: int) -> Path:
    """Repeat the 370,000 tokens of CoNLL-2002's Spanish news."""

    def write_columns(path):
        names = "esp.train", "esp.testa", "esp.testb"
        text = "\n".join((CORPORA / "conll2002" / name).read_text("latin-1") for name in names)
        sentences = [re.findall(r"(?m)^[^ \n]+", block) for block in text.split("\n\n")]
        _write_tokens(path, itertools.cycle(sentences), token_count)

    return create_once(f"news-tokens-{token_count}.conll", write_columns)
