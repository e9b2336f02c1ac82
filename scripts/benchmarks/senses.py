"""Benchmark the sense jobs.

Arguments: MODEL [FRAMENET], where MODEL is a `build` of Wikipedia's AA.
"""

import itertools
import json
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import text_inputs
from harness import DATA, print_row, time_lexweave
from scipy.stats import spearmanr

import lexweave
from lexweave.lexicon.loading import load_network
from lexweave.text.wsd.indexed_lexicon import IndexedLexicon
from lexweave.text.wsd.mentions import find_mentions


def benchmark_disambiguation(model: str, output_directory: Path) -> None:
    print_row("F1", "semeval2007", "senseval2", "senseval3", "words per second")
    for model_option in (None, model):
        scores = []
        for directory in sorted((DATA / "wsd").iterdir()):
            result = lexweave.disambiguate(directory, model=model_option)
            scores.append(
                100 * lexweave.evaluate("senses", result, next(directory.glob("*.key.txt")))["f1"]
            )
        run = time_lexweave(
            "disambiguate",
            text_inputs.prepare_wikipedia_articles(20),
            *["--model", model_option] * bool(model_option),
            out=output_directory,
        )
        print_row(
            "with a model" if model_option else "WordNet alone",
            *scores,
            round(run.metrics["counts"]["words"] / run.seconds),
        )
    print_row(lexweave.evaluate("senses", model, DATA / "similarity" / "scws.txt.gz"))
    print_row(lexweave.evaluate("clusters", model, DATA / "categories")["sets"])


def benchmark_relatedness(model: str, output_directory: Path) -> None:
    print_row("Spearman", "WordNet alone", "with a model", "seconds with a model")
    for path in sorted((DATA / "similarity").glob("EN-*")):
        ratings, scores = np.loadtxt(path, usecols=2), []
        for options in ((), ("--model", model)):
            run = time_lexweave("related", path, *options, out=output_directory)
            actual = lexweave.load(output_directory).table("pairs")["score"].to_numpy()
            scores.append(float(spearmanr(actual, ratings, nan_policy="omit")[0]))
        print_row(path.stem, *scores, run.seconds)


def benchmark_rewriting(texts: list[str]) -> None:
    """Report the share of replaced words, among the mentions with a synonym in any sense."""
    network = load_network()
    lexicon = IndexedLexicon.from_network(network, "en")
    mentions = find_mentions(lexicon, lexicon.tokenize(pa.array(texts)))
    has_synonym = np.bincount(network.senses.synsets)[network.senses.synsets[mentions.senses]] > 1
    word_count = np.count_nonzero(np.add.reduceat(has_synonym, mentions.offsets[:-1]))
    for method in ("frequent", "random", "central"):
        print_row(
            f"share changed, {method}",
            lexweave.rewrite(texts, method=method).manifest["counts"]["replaced"] / word_count,
        )


def benchmark_chains(texts: list[str]) -> None:
    chains = lexweave.chains(
        [f"{first}\n\n{second}" for first, second in itertools.pairwise(texts)]
    ).table("chains")
    boundaries = np.array(list(map(len, texts)))[chains["id"].cast(pa.int64()).to_numpy()]
    crosses = (chains["start"].to_numpy() < boundaries) & (chains["end"].to_numpy() > boundaries)
    print_row("share of chains within one of two joined documents", 1 - float(crosses.mean()))


def benchmark_expansion(model: str, framenet: Path) -> None:
    """For each frame with at least eight known words, retrieve one third from the other two."""
    known_words = set(lexweave.load(model).table("senses")["word"].to_pylist())
    frames = {}
    rng = np.random.default_rng(0)
    for unit in re.findall(r"<lu [^>]*>", (framenet / "luIndex.xml").read_text()):
        frame, name = (re.search(f' {key}="([^"]*)"', unit)[1] for key in ("frameName", "name"))
        frames.setdefault(frame, set()).update({name.rpartition(".")[0]} & known_words)
    frames = {
        name: rng.permutation(sorted(words)).tolist()
        for name, words in frames.items()
        if len(words) >= 8
    }
    seeds = {name: words[len(words) // 3 :] for name, words in frames.items()}
    for table in ("senses", "words"):
        actual = (
            lexweave.expand(seeds, model=model, table=table, top=1000).table("members").to_pandas()
        )
        precisions = []
        for name, rows in actual[actual["word"].isin(known_words)].groupby("class"):
            is_relevant = rows["word"].isin(frames[name]).to_numpy()
            precisions.append(
                (is_relevant.cumsum() / np.arange(1, len(is_relevant) + 1))[is_relevant].sum()
                / (len(frames[name]) // 3)
            )
        print_row(
            f"mean average precision over {len(frames)} frames, {table}", float(np.mean(precisions))
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        benchmark_disambiguation(sys.argv[1], Path(directory, "result"))
        benchmark_relatedness(sys.argv[1], Path(directory, "result"))
    documents = [
        " ".join(json.loads(line)["text"]) for line in text_inputs.prepare_gum("test").open()
    ]
    benchmark_rewriting(documents)
    benchmark_chains(documents)
    if sys.argv[2:]:
        benchmark_expansion(sys.argv[1], Path(sys.argv[2]))
