"""Sentence boundaries against sentencex and NLTK's Punkt, on the raw text of GUM and EWT.

Usage: sentences.py [dev|test]. The rules were tuned on GUM train and dev and on EWT dev.
NLTK_DATA names the directory with NLTK's `punkt_tab` (or `punkt`) model and Reuters corpus.

A document is its sentences joined by spaces, with a blank line or a single line break between
paragraphs. A boundary is the number of non-space characters before it, so wrapping does not move
it. The end of a document is not counted. Punkt and sentencex get the whole text, and also each
paragraph by itself with its lines joined, which tells them the paragraph boundaries.
"""

import gzip
import itertools
import os
import random
import re
import sys
import textwrap
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
from harness import DATA, print_row
from text_inputs import read_archive

import lexweave
from lexweave.tokenization.sentences.splitter import split_sentences

NLTK_DATA = Path(os.environ.get("NLTK_DATA", Path.home() / "nltk_data"))
#: A list of paragraphs, each a list of sentences.
type Document = list[list[str]]
type Splitter = Callable[[str], list[str]]


def parse_documents(conllu: str) -> list[Document]:
    documents: list[Document] = []
    for line in conllu.split("\n"):
        if line.startswith("# newdoc"):
            documents.append([[]])
        elif re.match(r"# newpar\b", line) and documents[-1][-1]:
            documents[-1].append([])
        elif line.startswith("# text = "):
            documents[-1][-1].append(line.removeprefix("# text = "))
    return documents


def read_gum(split: str) -> list[Document]:
    files = read_archive(DATA / "tagging" / "gum" / "gum-documents.tar.gz")
    names = files[f"file-lists/files.{split}"].decode().split()
    return parse_documents(b"".join(files.get(f"sources/{n}.conllu", b"") for n in names).decode())


def read_ewt(split: str) -> list[Document]:
    path = DATA / "tagging" / "ewt" / f"en_ewt-ud-{split}.conllu.gz"
    return parse_documents(gzip.decompress(path.read_bytes()).decode())


def render_texts(documents: list[Document], separator: str, is_wrapped: bool) -> list[str]:
    """Join each document's paragraphs by `separator`, wrapped at a random width of 60 to 80."""
    rng = random.Random(0)
    texts = []
    for document in documents:
        paragraphs = [" ".join(sentences) for sentences in document]
        if is_wrapped:
            width = rng.randint(60, 80)
            paragraphs = [textwrap.fill(text, width, break_long_words=False) for text in paragraphs]
        texts.append(separator.join(paragraphs))
    return texts


def compute_boundaries(sentences: list[str]) -> set[int]:
    ends = list(itertools.accumulate(len("".join(text.split())) for text in sentences))
    return set(ends) - {0, *ends[-1:]}


def compute_f1(documents: list[Document], texts: list[str], split: Splitter) -> float:
    correct_count = total_count = 0
    for document, text in zip(documents, texts, strict=True):
        expected = compute_boundaries(list(itertools.chain(*document)))
        actual = compute_boundaries(split(text))
        correct_count += len(expected & actual)
        total_count += len(expected) + len(actual)
    return 200 * correct_count / total_count


def create_lexweave_splitter(version: int) -> Splitter:
    def split(text: str) -> list[str]:
        texts = pa.array([text], pa.large_string())
        return split_sentences(
            texts, "en", None, version, joins_hyphenation=False
        ).texts.to_pylist()

    return split


def create_punkt_splitter() -> Splitter:
    import nltk

    try:
        return nltk.tokenize.PunktTokenizer().tokenize
    except LookupError:
        # Releases of nltk_data before 2024 have the same model only as a pickle.
        import pickle

        path = NLTK_DATA / "tokenizers" / "punkt" / "PY3" / "english.pickle"
        return pickle.loads(path.read_bytes()).tokenize


def split_by_paragraph(split: Splitter) -> Splitter:
    return lambda text: [
        sentence
        for paragraph in text.split("\n\n")
        for sentence in split(paragraph.replace("\n", " "))
    ]


def report_boundaries(split_name: str) -> None:
    from sentencex import segment

    peers = {"sentencex": lambda text: list(segment("en", text)), "Punkt": create_punkt_splitter()}
    splitters = {"lexweave": create_lexweave_splitter(2), "version 1": create_lexweave_splitter(1)}
    splitters |= peers
    print_row(f"boundary F1, {split_name}", *splitters, *(f"{name} by paragraph" for name in peers))
    for name, documents in (("GUM", read_gum(split_name)), ("EWT", read_ewt(split_name))):
        for separator, is_wrapped in itertools.product(("\n\n", "\n"), (False, True)):
            texts = render_texts(documents, separator, is_wrapped)
            has_blank_lines = separator == "\n\n"
            columns = [*splitters.values(), *map(split_by_paragraph, peers.values())]
            columns = columns if has_blank_lines else columns[: len(splitters)]
            scores = [f"{compute_f1(documents, texts, split):.2f}" for split in columns]
            layout = "blank lines" if has_blank_lines else "no blank lines"
            print_row(f"{name}, {layout}, {'wrapped' if is_wrapped else 'as is'}", *scores)


def read_reuters(split_name: str) -> list[str]:
    """Return the prose stories. Earnings tables, which compare figures by `vs`, are left out."""
    directory = "reuters/test/" if split_name == "test" else "reuters/training/"
    archive_path = NLTK_DATA / "corpora" / "reuters.zip"
    if archive_path.exists():
        with zipfile.ZipFile(archive_path) as archive:
            names = sorted(name for name in archive.namelist() if name.startswith(directory))
            files = [archive.read(name) for name in names]
    else:
        files = [
            path.read_bytes() for path in sorted((NLTK_DATA / "corpora" / directory).iterdir())
        ]
    stories = [content.decode("latin-1") for content in files]
    return [story for story in stories if story.strip().count("\n") > 2 and " vs " not in story]


def find_headline_end(story: str) -> int:
    """The lines of the headline are not indented."""
    return re.search(r"\n\s|$", story).start()


def is_fused(story: str, start: int, end: int) -> bool:
    return start < find_headline_end(story) < end


def is_fragment(story: str, start: int, end: int) -> bool:
    """Return whether a span starts or ends inside a sentence of the body.

    That is before a lower-case letter or after no terminator, unless a paragraph starts there.
    """
    headline_end = find_headline_end(story)

    def is_inside_sentence(position: int) -> bool:
        before, after = story[:position].rstrip(), story[position:].lstrip()
        gap = story[len(before) : len(story) - len(after)]
        if not after or len(before) <= headline_end or re.search(r"\n {3}|\n *\n", gap):
            return False
        return after[0].islower() or not re.search(r"""[.!?:]["')]*$""", before)

    return is_inside_sentence(start) or is_inside_sentence(end)


def report_fragments(split_name: str) -> None:
    stories = read_reuters(split_name)
    summaries = lexweave.summarize(stories).table("summaries").to_pylist()
    percentages = []
    for is_faulty in (is_fragment, is_fused):
        faulty_count = sum(
            any(
                is_faulty(story, *span)
                for span in zip(summary["starts"], summary["ends"], strict=True)
            )
            for story, summary in zip(stories, summaries, strict=True)
        )
        percentages.append(100 * faulty_count / len(stories))
    print_row("Reuters stories", "% of summaries with a fragment", "% with a fused headline")
    print_row(len(stories), *percentages)


def report_speed() -> None:
    print_row("CPU time", "MB/s, GUM as is", "MB/s, wrapped", "microseconds for one short text")
    documents = read_gum("train")
    batches = [render_texts(documents, "\n\n", is_wrapped) for is_wrapped in (False, True)]
    batches.append(["Dr. Smith arrived on Monday. He left two days later."])
    for version in (2, 1):
        seconds = []
        arrays = [pa.array(texts, pa.large_string()) for texts in batches]
        for texts, repeat_count in zip(arrays, (10, 10, 2000), strict=True):
            split_sentences(texts, "en", None, version)
            start_seconds = time.process_time()
            for _ in range(repeat_count):
                split_sentences(texts, "en", None, version)
            seconds.append((time.process_time() - start_seconds) / repeat_count)
        speeds = [arrays[index].nbytes / seconds[index] / 1e6 for index in (0, 1)]
        print_row(f"version {version}", *speeds, 1e6 * seconds[2])


if __name__ == "__main__":
    requested_split = sys.argv[1] if len(sys.argv) > 1 else "test"
    report_boundaries(requested_split)
    report_fragments(requested_split)
    report_speed()
