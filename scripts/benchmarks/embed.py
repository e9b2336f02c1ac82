"""`embed` and `build` against gensim's skip-gram, on fractions of AA: embed.py [FRACTION...]"""

import sys
import tempfile
from pathlib import Path

import inputs
import numpy as np
from harness import DATA, print_row, time_cold_start, time_lexweave, time_peer


def evaluate_vectors(vectors_path: Path) -> dict[str, float]:
    """Return Spearman's rho on each similarity set, the analogy accuracy, and their mean."""
    set_paths = sorted((DATA / "similarity").glob("EN-*"))
    results = time_lexweave("evaluate", "similarity", vectors_path, *set_paths).metrics["sets"]
    scores = {Path(path).stem.split("-")[1]: result["spearman"] for path, result in results.items()}
    scores["analogy"] = time_lexweave("evaluate", "analogy", vectors_path).metrics["accuracy"]
    return scores | {"mean": float(np.mean(list(scores.values())))}


def compare_with_gensim(corpus_fraction: float, work_directory: Path) -> None:
    corpus = inputs.prepare_tokenized_wikipedia(corpus_fraction)
    model_directory, gensim_path = work_directory / "model", work_directory / "gensim.bin"
    gensim_run = time_peer("gensim_skipgram", corpus, gensim_path)
    gensim_scores = evaluate_vectors(gensim_path)
    print_row(f"{corpus_fraction:.0%} of AA", "seconds", "× gensim", "peak MB", *gensim_scores)
    print_row("gensim", gensim_run.seconds, 1, round(gensim_run.peak_mb), *gensim_scores.values())
    embed_command = ("embed", corpus, "--tokenized")
    commands = {
        "embed": embed_command,
        "build": ("build", *inputs.list_wikipedia_files(corpus_fraction)),
    }
    if corpus_fraction == 1:
        commands |= {f"{count} shards": (*embed_command, "--shards", count) for count in (64, 256)}
    for name, command in commands.items():
        run = time_lexweave(*command, out=model_directory, repeats=1 if "shards" in name else 3)
        scores = evaluate_vectors(model_directory)
        speedup = gensim_run.seconds / run.seconds
        print_row(name, run.seconds, speedup, round(run.peak_mb), *scores.values())
        if name == "256 shards":
            shard_work = [shard["work"] for shard in run.metrics["shard_stats"]]
            print_row("maximum shard work / mean", max(shard_work) / float(np.mean(shard_work)))


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        small_build = ("build", inputs.list_wikipedia_files(1)[0])
        cold_run, warm_run = time_cold_start(*small_build, out=Path(directory, "first"))
        print_row("first-run compilation, s", cold_run.seconds - warm_run.seconds)
        print_row("--help, s", time_lexweave("--help", repeats=5).seconds)
        for corpus_fraction in map(float, sys.argv[1:] or (1, 0.5)):
            compare_with_gensim(corpus_fraction, Path(directory))


if __name__ == "__main__":
    main()
