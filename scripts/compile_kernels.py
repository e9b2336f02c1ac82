"""Run jobs on small inputs, so that their kernels are compiled: compile_kernels.py [JOB...]

Without arguments it runs every job, which takes minutes unless the kernels are cached.
"""

import csv
import itertools
import json
import shlex
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from lexweave import cli

EXAMPLES = Path(__file__).parent.parent / "docs" / "examples"
GRAPH_ALGORITHMS = (
    "pagerank components communities clustering strong-components triangles k-core leiden embed"
).split()
#: Command lines. {name} is an input of `write_inputs`, or the result of the case `name`.
CASES = {
    "build": "build {documents} --dim 16 --min-count 2",
    "embed": "embed {documents} --dim 16 --min-count 2 --phrases auto",
    "retrofit": "retrofit {embed}",
    "synonyms": "synonyms {build} --min-count 2",
    "senses": "senses {embed}",
    "kmeans": "kmeans {embed} -k 4",
    "neighbours": "neighbours {embed}",
    "approximate": "neighbours {embed} --approximate",
    "encode": "encode {documents} --model {build}",
    **{name: f"graph {name} {{edges}}" for name in GRAPH_ALGORITHMS if name != "embed"},
    "walks": "graph embed {edges} --dim 16",
    "bfs": "graph bfs {edges} --source 1",
    "sssp": "graph sssp {edges} --source 1 --weighted",
    "named_vertices": "graph pagerank {pairs}",
    "topics": "topics {documents} --model {build}",
    "deduplicate": "deduplicate {documents}",
    "plain_tagger": "train {entities} --iterations 3",
    "train": "train {entities} --iterations 3 --embeddings {build}",
    "features": "features {entities} --embeddings {build}",
    "tag": "tag {documents} --model {train}",
    "plain_tags": "tag {documents} --model {plain_tagger}",
    "summarize": "summarize {documents}",
    "grouped_summary": "summarize {documents} --together",
    "train-summarizer": "train-summarizer {documents}",
    "keywords": "keywords {documents}",
    "disambiguate": "disambiguate {documents} --model {build}",
    "related": "related {pairs}",
    "rewrite": "rewrite {documents}",
    "chains": "chains {documents}",
    "extractor": "relations train {documents} --facts {facts}",
    "relations": "relations predict {documents} --model {extractor}",
}


def write_inputs(directory: Path) -> dict[str, Path]:
    """Return the paths of inputs that are made from the manual's examples."""
    paragraphs = (EXAMPLES / "article.txt").read_text().split("\n\n")
    entity_lines = (EXAMPLES / "entities.jsonl").read_text().splitlines()
    sentences = [json.loads(line)["text"] for line in entity_lines]
    # Text outside ASCII takes kernels of its own.
    sentences.append("The café’s “well-\nknown” owner met Acme in 東京都 and in Oslo.")
    pairs = itertools.product(paragraphs, sentences, sentences[:4])
    records = [{"text": "\n\n".join(parts), "summary": parts[1]} for parts in pairs]
    paths = {name: directory / f"{name}.csv" for name in ("edges", "facts")}
    paths["documents"] = directory / "documents.jsonl"
    paths["documents"].write_text("".join(json.dumps(record) + "\n" for record in records))
    edges = [(vertex, vertex * factor % 101, factor) for vertex in range(101) for factor in (2, 3)]
    facts = [("Acme", "office_in", "Lisbon"), ("Globex", "factory_in", "New Delhi")]
    for name, rows in (("edges", edges), ("facts", facts)):
        with paths[name].open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    return paths | {"entities": EXAMPLES / "entities.jsonl", "pairs": EXAMPLES / "pairs.csv"}


def compile_kernels(job_names: Sequence[str] = ()) -> None:
    """Run the cases of `job_names`, by default all, after the cases whose results they read."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        paths = write_inputs(directory) | {name: directory / name for name in CASES}
        quoted_paths = {name: shlex.quote(str(path)) for name, path in paths.items()}

        def run_case(name: str) -> None:
            for other_name in CASES:
                if f"{{{other_name}}}" in CASES[name] and not paths[other_name].exists():
                    run_case(other_name)
            print(f"Compiling {CASES[name].partition(' {')[0]}", file=sys.stderr)
            arguments = shlex.split(CASES[name].format_map(quoted_paths))
            # Several workers, as on a cluster, so that the exchanges are compiled too.
            if cli.run([*arguments, "--out", str(paths[name]), "--workers", "2", "--quiet"]):
                sys.exit(f"failed: lexweave {CASES[name]}")

        known_jobs = {command_line.split()[0] for command_line in CASES.values()}
        if unknown_jobs := set(job_names) - known_jobs:
            sys.exit(f"no job {min(unknown_jobs)!r}; choose from {', '.join(sorted(known_jobs))}")
        for name, command_line in CASES.items():
            if command_line.split()[0] in (job_names or known_jobs) and not paths[name].exists():
                run_case(name)


if __name__ == "__main__":
    compile_kernels(sys.argv[1:])
