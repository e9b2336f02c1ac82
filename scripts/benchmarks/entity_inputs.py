"""English documents with names, as CoNLL columns: IEER's news, and GUM's many genres."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from harness import DATA
from inputs import create_once
from tagging_inputs import CORPORA
from text_inputs import read_archive

#: A document is a list of sentences, and a sentence a list of (token, IOB2 label).
type Document = list[list[tuple[str, str]]]

_IEER_TOKEN = re.compile(
    r"<[^>]+>|(?:[A-Z]\.){2,}|(?:Mrs?|Ms|Dr|St|Sen|Rep|Gov|Gen|Inc|Corp|Co|Jr|[A-Z])\."
    r"|\w+(?:[-.,&]\w+)*|'s\b|``|''|\S"
)
_GUM_TYPES = {"person": "PER", "place": "LOC", "organization": "ORG"}


def _read_ieer() -> Iterator[Document]:
    for path in sorted((CORPORA / "ieer").glob("*_*")):
        for text in re.findall(r"(?s)<TEXT>(.*?)</TEXT>", path.read_text("latin-1")):
            document, label = [[]], "O"
            for token in _IEER_TOKEN.findall(text):
                if match := re.match(r'<b_enamex type="(\w{3})', token):
                    label = f"B-{match[1]}"
                elif token == "<e_enamex>":
                    label = "O"
                elif not token.startswith("<"):
                    document[-1].append((token, label))
                    label = label.replace("B-", "I-")
                    if token in ".?!" and label == "O":
                        document.append([])
            yield document


def _label_gum_sentence(rows: list[list[str]]) -> list[tuple[str, str]]:
    """A name is a run of proper nouns that are in the same innermost mention."""
    open_mentions, labelled, previous_mention = [], [], None
    for row in rows:
        brackets = "".join(re.findall(r"Entity=([^|]*)", row[9]))
        open_mentions += re.findall(r"\((\d+)-(\w+)", brackets)
        mention = open_mentions[-1] if open_mentions and row[4].startswith("NNP") else None
        label = "O"
        if mention and mention[1] != "time":
            prefix = "I" if mention == previous_mention else "B"
            label = f"{prefix}-{_GUM_TYPES.get(mention[1], 'MISC')}"
        labelled.append((row[1], label))
        previous_mention = mention
        del open_mentions[max(0, len(open_mentions) - brackets.count(")")) :]
    return labelled


def _read_gum() -> Iterator[Document]:
    """Yield the documents of the training and development splits."""
    files = read_archive(DATA / "tagging" / "gum" / "gum-documents.tar.gz")
    names = (files["file-lists/files.train"] + b"\n" + files["file-lists/files.dev"]).split()
    for name in sorted(names):
        blocks = files.get(f"sources/{name.decode()}.conllu", b"").decode().split("\n\n")
        sentences = [re.findall(r"(?m)^\d+\t.*", block) for block in blocks]
        yield [_label_gum_sentence([line.split("\t") for line in lines]) for lines in sentences]


def _write_documents(path: Path, documents: Iterable[Document]) -> None:
    with path.open("w") as output:
        for document in documents:
            output.write("-DOCSTART- O\n\n")
            for sentence in filter(None, document):
                output.writelines(f"{token.replace(' ', '_')} {tag}\n" for token, tag in sentence)
                output.write("\n")


def prepare_halves(name: str) -> list[Path]:
    """Return the even and the odd documents of "IEER" or "GUM"."""
    read_documents = {"IEER": _read_ieer, "GUM": _read_gum}[name]
    return [
        create_once(
            f"{name}-names-{half}.conll",
            lambda path, half=half: _write_documents(path, list(read_documents())[half::2]),
        )
        for half in range(2)
    ]
