"""`deduplicate` against rensa and datasketch, and its growth: deduplicate.py [peers|growth]"""

import gzip
import json
import random
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import DATA, print_row, time_lexweave, time_peer
from inputs import create_once

import lexweave

PARAGRAPH_COUNT, COPY_COUNT = 150_000, 9_000


def prepare_paragraphs(scale: int = 1) -> Path:
    """Wikipedia paragraphs, then copies with up to three words replaced, which name their source.

    Each further block of a larger `scale` has its words shuffled, and so is new text.
    """

    def write_records(path: Path) -> None:
        files = sorted((DATA / "wikipedia").glob("*/*.gz"))
        text = "".join(gzip.decompress(file.read_bytes()).decode() for file in files)
        paragraphs = [line for line in text.splitlines() if len(line) > 200][:PARAGRAPH_COUNT]
        rng, row_count = random.Random(0), 0
        with path.open("w") as output:
            for block in range(scale):
                texts = [paragraph.split() for paragraph in paragraphs]
                for words in texts if block else ():
                    rng.shuffle(words)
                records = [{"text": " ".join(words), "source": -1} for words in texts]
                for source in rng.choices(range(len(texts)), k=COPY_COUNT):
                    words = list(texts[source])
                    for _ in range(rng.randrange(4)):
                        words[rng.randrange(len(words))] = f"edit{rng.randrange(10**6)}"
                    records.append({"text": " ".join(words), "source": row_count + source})
                output.writelines(json.dumps(record) + "\n" for record in records)
                row_count += len(records)

    return create_once(f"paragraphs-with-copies-{scale}.jsonl", write_records)


def prepare_copies(is_exact: bool) -> Path:
    def write_records(path: Path) -> None:
        text = " ".join(f"word{index}" for index in range(40))
        endings = ("" if is_exact else row for row in range(10**6))
        path.write_text("".join(f'{{"text": "{text} {ending}"}}\n' for ending in endings))

    return create_once(f"million-copies-{is_exact}.jsonl", write_records)


def compute_similarity(first: str, second: str) -> float:
    sets = []
    for words in (re.findall(r"\w+", text.lower()) for text in (first, second)):
        sets.append(set(zip(*(words[i:] for i in range(5)), strict=False)))
    return len(sets[0] & sets[1]) / max(1, len(sets[0] | sets[1]))


def score_groups(records: list[dict], groups: np.ndarray) -> tuple[float, int]:
    """Return the recall of the planted pairs, and how many groups of two are below 0.8."""
    texts = [record["text"] for record in records]
    is_found = [
        groups[row] == groups[record["source"]]
        for row, record in enumerate(records)
        if record["source"] >= 0 and compute_similarity(texts[row], texts[record["source"]]) >= 0.8
    ]
    rows = np.flatnonzero((np.bincount(groups)[groups] == 2) & (groups != np.arange(len(groups))))
    false_count = sum(compute_similarity(texts[row], texts[groups[row]]) < 0.8 for row in rows)
    return 100 * float(np.mean(is_found)), false_count


def measure_peers(directory: Path) -> None:
    documents, result = prepare_paragraphs(), directory / "result"
    records = list(map(json.loads, documents.read_text().splitlines()))
    print_row(f"{len(records):,} paragraphs", "seconds", "ratio", "recall %", "false pairs")
    run = time_lexweave("deduplicate", documents, out=result, repeats=3)
    groups = lexweave.load(result).table("documents")["group"].to_numpy()
    print_row("lexweave", run.seconds, 1.0, *score_groups(records, groups))
    for library in ("rensa", "datasketch"):
        seconds = time_peer("minhash_groups", library, documents, directory / "peer").seconds
        groups = np.loadtxt(directory / "peer", np.int64)
        print_row(library, seconds, seconds / run.seconds, *score_groups(records, groups))


def measure_growth(directory: Path) -> None:
    print_row("--memory 256", "seconds", "peak MB", "duplicates", "pairs verified")
    paths = [*map(prepare_paragraphs, (1, 10)), *map(prepare_copies, (True, False))]
    for path in paths:
        run = time_lexweave("deduplicate", path, "--memory", 256, out=directory / "result")
        counts = run.metrics["counts"]
        print_row(path.stem, *run[:2], counts["duplicates"], counts["candidate_pairs"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        for name in sys.argv[1:] or ("peers", "growth"):
            {"peers": measure_peers, "growth": measure_growth}[name](Path(temporary_directory))
