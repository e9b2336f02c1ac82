"""Check that a refactoring changes no bit of any job's output.

    snapshot.py record DIRECTORY [CASE...]     before the change
    snapshot.py compare DIRECTORY [CASE...]    after it

Bits depend on the type of processor, so a snapshot is not committed. The inputs come from
LEXWEAVE_DATA. A case that takes a model reads the recorded one, so the cases are independent.
"""

import contextlib
import gzip
import io
import json
import shlex
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).with_name("benchmarks")))

import relation_inputs
import sweep
from harness import DATA, ROOT

import lexweave
from lexweave import cli

TAGGER_ALGORITHMS = (
    "crf-sgd perceptron ssvm hmm naive-bayes memm maxent semi-crf skip-crf searn laso".split()
)
#: Command lines. {name} is an input of `prepare_inputs`, or the recorded result of case `name`.
CASES = {
    "build": "build {wiki} --dim 32 --epochs 2 --min-count 3",
    "embed": "embed {docs} --dim 32 --epochs 2 --min-count 2 --phrases auto",
    "embed-init": "embed {docs} --epochs 1 --init {build}",
    "embed-pmi": "embed {docs} --dim 16 --method pmi --network wordnet",
    "embed-unseen": "embed {docs} --dim 16 --epochs 1 --network {roget} --unseen-words",
    "senses": "senses {embed}",
    "kmeans": "kmeans {embed} -k 20 --metric cosine",
    "neighbours": "neighbours {embed} --top 3",
    "encode": "encode {docs} --model {build}",
    "expand": "expand {seeds} --model {build}",
    **{
        f"graph-{name}": f"graph {name} {{edges}}"
        for name in ("pagerank", "components", "communities", "clustering")
    },
    "graph-bfs": "graph bfs {edges} --source 1",
    "graph-strings": "graph components {pairs}",
    "features": "features {conll} --embeddings {build}",
    "train": "train {conll} --iterations 10 --embeddings {build}",
    "train-l1": "train {conll} --iterations 10 --l1 0.1",
    "train-planes": "train {conll} --iterations 3 --algorithm ssvm --solver cutting-plane",
    **{
        f"train-{name}": f"train {{conll}} --iterations 3 --algorithm {name}"
        for name in TAGGER_ALGORITHMS
    },
    "tag": "tag {docs} --model {train}",
    "tag-columns": "tag {conll} --model {train} --n-best 2",
    "tag-semi": "tag {docs} --model {train-semi-crf}",
    "tag-skip": "tag {docs} --model {train-skip-crf}",
    "summarize": "summarize {wiki}",
    "summarize-together": "summarize {docs} --together --method lexrank",
    "summarize-textrank": "summarize {docs} --method textrank --network wordnet --query war",
    "summarize-embeddings": "summarize {docs} --embeddings {build}",
    "train-summarizer": "train-summarizer {docs}",
    "summarize-crf": "summarize {docs} --method crf --model {train-summarizer}",
    "keywords": "keywords {wiki}",
    "disambiguate": "disambiguate {docs}",
    "disambiguate-model": "disambiguate {docs} --model {build}",
    "related": "related {pairs} --model {build}",
    "rewrite": "rewrite {docs}",
    "rewrite-central": "rewrite {docs} --method central",
    "chains": "chains {docs}",
    **{
        f"relations-{name}": f"relations train {{mentions}} --facts {{facts}} --algorithm {name} "
        "--iterations 3 --hold-out 0.2"
        for name in ("mintz", "multir", "miml")
    },
    "relations-predict": "relations predict {mentions} --model {relations-miml}",
    "format1-tag": "tag {docs} --model {format1}/tagger",
    "format1-encode": "encode {docs} --model {format1}/model",
    "format1-summarize": "summarize {docs} --method crf --model {format1}/summarizer",
    "evaluate-tags": "evaluate tags {tag-columns} {conll}",
    "evaluate-summaries": "evaluate summaries {summarize-crf} {docs}",
    "evaluate-similarity": "evaluate similarity {build}",
    "evaluate-analogy": "evaluate analogy {build}",
    "evaluate-relations": "evaluate relations {relations-predict} {relations-miml}",
}


def prepare_inputs(snapshot_directory: Path) -> dict[str, Path]:
    wiki_path = snapshot_directory / "wiki"
    if not wiki_path.exists():
        compressed = (DATA / "wikipedia" / "AB" / "wiki_97.gz").read_bytes()
        wiki_path.write_bytes(gzip.decompress(compressed))
    seeds_path = snapshot_directory / "seeds.csv"
    seeds_path.write_text("place,district\nplace,state\n")
    mentions_path, facts_path = relation_inputs.prepare_corpus_and_facts(2000, 1000)
    return {
        "wiki": wiki_path,
        "docs": sweep.prepare_documents(300),
        "conll": sweep.prepare_labeled_tokens(100),
        "edges": sweep.prepare_edges(300),
        "pairs": sweep.prepare_word_pairs(40),
        "seeds": seeds_path,
        "mentions": mentions_path,
        "facts": facts_path,
        "roget": DATA / "lexicons" / "roget-1911.txt.gz",
        "format1": ROOT / "tests" / "formats" / "v1",
    }


def run_case(command_line: str, output_path: Path) -> None:
    """Write a job's result, or the metrics that `evaluate` prints, to `output_path`."""
    is_evaluation = command_line.startswith("evaluate")
    output_options = ["--json"] if is_evaluation else ["--out", str(output_path), "--overwrite"]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        status = cli.run([*shlex.split(command_line), *output_options, "--quiet"])
    if status:
        sys.exit(f"failed: lexweave {command_line}")
    if is_evaluation:
        output_path.write_text(printed.getvalue())


def find_differences(expected_path: Path, actual_path: Path) -> list[str]:
    """Return the names of the tables and manifest entries that differ."""
    if expected_path.is_file():
        is_equal = json.loads(expected_path.read_text()) == json.loads(actual_path.read_text())
        return [] if is_equal else ["metrics"]
    expected, actual = lexweave.load(expected_path), lexweave.load(actual_path)
    if expected.tables != actual.tables:
        return ["the list of tables"]
    differences = [
        name for name in expected.tables if not expected.table(name).equals(actual.table(name))
    ]
    volatile_keys = {"timings", "shard_stats", "engine", "files", "epochs", "inputs", "options"}
    volatile_keys.add("lexweave_version")
    stable_keys = (expected.manifest.keys() | actual.manifest.keys()) - volatile_keys
    return differences + [
        f"manifest[{key!r}]"
        for key in sorted(stable_keys)
        if expected.manifest.get(key) != actual.manifest.get(key)
    ]


def main(mode: str, directory: str, *case_names: str) -> int:
    snapshot_directory = Path(directory).resolve()
    snapshot_directory.mkdir(exist_ok=True)
    paths = prepare_inputs(snapshot_directory) | {name: snapshot_directory / name for name in CASES}
    quoted_paths = {name: shlex.quote(str(path)) for name, path in paths.items()}
    failure_count = 0
    with tempfile.TemporaryDirectory() as temporary_directory:
        for name in case_names or CASES:
            command_line = CASES[name].format_map(quoted_paths)
            if mode == "record":
                run_case(command_line, paths[name])
                continue
            run_case(command_line, Path(temporary_directory, name))
            differences = find_differences(paths[name], Path(temporary_directory, name))
            print(f"{name}: {'differs in ' + ', '.join(differences) if differences else 'same'}")
            failure_count += bool(differences)
    return min(failure_count, 1)


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[1] not in ("record", "compare"):
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
