"""Every job on a small input, a large one and one ten times larger.

    sweep.py command|python|spark [JOB...]

The inputs come from Wikipedia's AB, on which nothing was tuned.
"""

import gzip
import json
import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import relation_inputs
from harness import DATA, Run, print_row, time_lexweave, time_spark_job
from inputs import create_once

from lexweave import cli

#: A paragraph has about 100 words.
PARAGRAPH_COUNTS = (30, 10_000, 100_000)


def read_paragraphs(count: int) -> list[str]:
    files = sorted((DATA / "wikipedia" / "AB").iterdir())[: 1 + count // 1200]
    texts = (gzip.decompress(file.read_bytes()).decode() for file in files)
    lines = (line for text in texts for line in text.split("\n"))
    return [line for line in lines if len(line) > 100 and line[0] != "<"][:count]


def prepare_text_file(name: str, count: int, format_paragraph) -> Path:
    def write(path):
        path.write_text("".join(map(format_paragraph, read_paragraphs(count))))

    return create_once(f"sweep-{count}-{name}", write)


def prepare_documents(count: int) -> Path:
    def format_paragraph(text):
        return json.dumps({"text": text, "summary": text[-90:]}) + "\n"

    return prepare_text_file("docs.jsonl", count, format_paragraph)


def prepare_labeled_tokens(count: int) -> Path:
    def format_paragraph(text):
        words = re.findall(r"\w+", text)
        return "".join(f"{word} {'B-name' if word.istitle() else 'O'}\n" for word in words) + "\n"

    return prepare_text_file("tokens.conll", count, format_paragraph)


def prepare_word_pairs(count: int) -> Path:
    def format_paragraph(text):
        return "\t".join(re.findall("[a-z]{4,}", text + " word word")[:2]) + "\n"

    return prepare_text_file("pairs.tsv", count, format_paragraph)


def prepare_points(size: int) -> Path:
    rows = np.random.default_rng(0).standard_normal((5 * size, 64), np.float32)
    return create_once(f"sweep-{size}.npy", lambda path: np.save(path, rows))


def prepare_edges(size: int) -> Path:
    def write(path):
        endpoints = np.random.default_rng(0).zipf(1.2, (60 * size, 2)) % (6 * size)
        path.write_text("".join(map("{} {}\n".format, *endpoints.T.tolist())))

    return create_once(f"sweep-{size}-edges.txt", write)


def list_job_arguments(size: int, directory: Path) -> dict[str, tuple]:
    """Each job's result is kept in `directory` under the job's name, for the jobs after it."""
    documents = prepare_documents(size)
    model = "--model", directory / "build"
    corpus, facts = relation_inputs.prepare_corpus_and_facts(2 * size + 100, size)
    seeds = create_once("seeds.csv", lambda path: path.write_text("place,district\nplace,state\n"))
    return {
        "embed": (documents, "--min-count", 2),
        "build": (documents, "--min-count", 2),
        "senses": (directory / "embed",),
        "expand": (seeds, *model),
        "encode": (documents, *model),
        "kmeans": (prepare_points(size), "-k", 64, "--iterations", 20),
        "neighbours": (prepare_points(size), "--queries", prepare_points(PARAGRAPH_COUNTS[0])),
        "graph": ("pagerank", prepare_edges(size), "--iterations", 20),
        "summarize": (documents,),
        "keywords": (documents,),
        "train-summarizer": (documents,),
        "disambiguate": (documents,),
        "rewrite": (documents,),
        "chains": (documents,),
        "related": (prepare_word_pairs(max(size // 50, 10)),),
        "features": (prepare_labeled_tokens(size // 4),),
        "train": (prepare_labeled_tokens(size // 4), "--iterations", 20),
        "tag": (documents, "--model", directory / "train"),
        "relations train": (corpus, "--facts", facts, "--iterations", 10),
        "relations predict": (corpus, "--model", directory / "relations train"),
    }


def time_job(interface: str, job: str, arguments: tuple, output_directory: Path) -> Run:
    """From Python the process is already running, so its peak memory is not measured."""
    command_line = (*job.split(), *arguments)
    if interface == "python":
        command_line += ("--out", output_directory, "--overwrite", "--quiet")
        started = time.perf_counter()
        cli.run(list(map(str, command_line)))
        return Run(time.perf_counter() - started, 0, {})
    time_command = time_spark_job if interface == "spark" else time_lexweave
    return time_command(*command_line, out=output_directory)


def main(interface: str, selected_jobs: list[str], root: Path) -> None:
    print_row(interface, "small s", "large s", "10× s", "ratio", "large MB", "10× MB")
    directories = [root / str(size) for size in PARAGRAPH_COUNTS]
    arguments_by_size = list(map(list_job_arguments, PARAGRAPH_COUNTS, directories))
    for job in selected_jobs or arguments_by_size[0]:
        # The smallest size runs twice, and its first run warms the kernel cache.
        _, small, large, largest = (
            time_job(interface, job, arguments_by_size[index][job], directories[index] / job)
            for index in (0, 0, 1, 2)
        )
        seconds = small.seconds, large.seconds, largest.seconds, largest.seconds / large.seconds
        print_row(job, *seconds, round(large.peak_mb), round(largest.peak_mb))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(sys.argv[1], sys.argv[2:], Path(temporary_directory))
