"""Documents with reference summaries or key phrases, as JSON Lines. Each file is written once."""

import gzip
import io
import json
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import DATA
from inputs import create_once, list_wikipedia_files


def _cache_records(name: str, generate_records: Callable[[], Iterator[dict]]) -> Path:
    def write_records(path: Path) -> None:
        path.write_text("".join(json.dumps(record) + "\n" for record in generate_records()))

    return create_once(f"{name}.jsonl", write_records)


def read_archive(path: Path) -> dict[str, bytes]:
    """Return the content of each file in a tar archive, by name."""
    with tarfile.open(path) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar if member.isfile()}


def prepare_gum(*splits: str) -> Path:
    """The reference is each document's first summary, which a person wrote."""

    def generate_records() -> Iterator[dict]:
        files = read_archive(DATA / "tagging" / "gum" / "gum-documents.tar.gz")
        names = b" ".join(files[f"file-lists/files.{split}"] for split in splits).decode().split()
        for name in names:
            if conllu := files.get(f"sources/{name}.conllu", b"").decode():
                sentences = re.findall(r"(?m)^# text = (.*)", conllu)
                summary = re.search(r"# meta::summary1 = (?:\(\w+\) )?(.*)", conllu)[1]
                yield {"id": name, "text": sentences, "summary": summary}

    return _cache_records("-".join(["gum", *splits]), generate_records)


def prepare_scitldr(split: str) -> Path:
    def generate_records() -> Iterator[dict]:
        path = DATA / "summaries" / "scitldr" / f"{split}.jsonl.gz"
        for paper in map(json.loads, gzip.decompress(path.read_bytes()).splitlines()):
            yield {"id": paper["paper_id"], "text": paper["source"], "summary": paper["target"]}

    return _cache_records(f"scitldr-{split}", generate_records)


def prepare_opinosis() -> Path:
    def generate_records() -> Iterator[dict]:
        files = read_archive(DATA / "summaries" / "opinosis" / "opinosis.tar.gz")
        texts = {name: data.decode("cp1252", "replace") for name, data in sorted(files.items())}
        for name, text in texts.items():
            if match := re.fullmatch(r"topics/(.*)\.txt\.data", name):
                prefix = f"summaries-gold/{match[1]}/"
                references = [texts[path] for path in texts if path.startswith(prefix)]
                sentences = [line.strip() for line in text.splitlines() if line.strip()]
                yield {"id": match[1], "text": sentences, "summary": references}

    return _cache_records("opinosis", generate_records)


def prepare_hulth(*splits: str, copy_count: int = 1) -> Path:
    def generate_records() -> Iterator[dict]:
        files = read_archive(DATA / "keywords" / "Hulth2003.tar.gz")
        for split in splits * copy_count:
            archive = zipfile.ZipFile(io.BytesIO(files[f"Hulth2003/{split}.zip"]))
            for name in sorted(name for name in archive.namelist() if name.endswith(".abstr")):
                abstract = archive.read(name).decode("latin-1")
                phrases = archive.read(name.removesuffix("abstr") + "uncontr").decode("latin-1")
                title, _, body = re.sub(r"\r?\n\t", " ", abstract).partition("\n")
                text = f"{title.strip()}. {body.strip()}"
                yield {"id": name, "text": text, "keywords": " ".join(phrases.split())}

    return _cache_records("-".join(["hulth", *splits, str(copy_count)]), generate_records)


def prepare_wikipedia_articles(stride: int = 1) -> Path:
    def generate_records() -> Iterator[dict]:
        text = "".join(
            gzip.decompress(file.read_bytes()).decode() for file in list_wikipedia_files(1)
        )
        articles = re.findall(r'(?s)<doc id="(\d+)"[^\n]*\n[^\n]*\n(.*?)</doc>', text)
        for article_id, body in articles[::stride]:
            yield {"id": article_id, "text": body.strip()}

    return _cache_records(f"articles-{stride}", generate_records)


def read_wikipedia_sentences(stride: int = 1) -> list[str]:
    """Split every `stride`th article at its periods."""
    with prepare_wikipedia_articles(stride).open() as lines:
        return re.split(r"(?<=\.)\s+", " ".join(json.loads(line)["text"] for line in lines))


def prepare_long_document(sentence_count: int) -> Path:
    def generate_records() -> Iterator[dict]:
        sentences = read_wikipedia_sentences(4)[:sentence_count]
        yield {"id": "long", "text": [sentence[:1000] for sentence in sentences]}

    return _cache_records(f"long-{sentence_count}", generate_records)
