"""Taggers against python-crfsuite, and against each other: tagging.py [SECTION...]

The sections are training, tagging, news, algorithms and defaults. Each can run alone.
Names from DATA_SETS, among the arguments, restrict the section `training`.
"""

import sys
import tempfile
from pathlib import Path

from harness import DATA, print_row, time_lexweave, time_peer
from tagging_inputs import prepare_news_tokens, prepare_splits, prepare_wikipedia_tokens

DATA_SETS = ("CoNLL-2000", "Spanish", "Dutch", "WNUT-17", "GUM")
ITERATION_COUNT = 100
CRFSUITE_OPTIONS = (
    "--l2 1 --miss-cost 0 --states seen --transitions seen --scheme keep --tolerance 1e-5"
)
ALGORITHM_VARIANTS = [
    *"crf crf-sgd perceptron ssvm semi-crf searn laso memm maxent hmm naive-bayes".split(),
    "ssvm --rescaling slack",
    "ssvm --solver cutting-plane",
    *(f"{name} --shards {count}" for name in ("crf-sgd", "perceptron") for count in (1, 16)),
]
THROUGHPUT_HEADER = "lexweave s", "MB", "CRFsuite s", "ratio"


def compute_score(predicted_path: Path, gold_path: Path) -> str:
    metrics = time_lexweave("evaluate", "tags", predicted_path, gold_path).metrics
    return f"{100 * metrics.get('f1', metrics['accuracy']):.2f}"


def evaluate_model(directory: Path, input_path: Path, gold_path: Path) -> str:
    """Tag `input_path` with the model in `directory`, and return its score."""
    time_lexweave("tag", input_path, "--model", directory / "model", out=directory / "tags")
    return compute_score(directory / "tags", gold_path)


def export_features(directory: Path, input_path: Path) -> Path:
    time_lexweave("features", input_path, "--format", "crfsuite", out=directory / input_path.name)
    return directory / input_path.name / "features.crfsuite"


def measure_training(directory: Path) -> None:
    """Both get lexweave's default features as a file, and CRFsuite's settings."""
    print_row("set", "lexweave s", "MB", "score", "CRFsuite s", "MB", "score", "ratio")
    peer_model, peer_output = directory / "peer", directory / "peer.conll"
    for name in [name for name in DATA_SETS if name in sys.argv] or DATA_SETS:
        training_path, test_path = prepare_splits(name)
        training_features = export_features(directory, training_path)
        test_features = export_features(directory, test_path)
        options = *CRFSUITE_OPTIONS.split(), "--iterations", ITERATION_COUNT
        run = time_lexweave(
            "train", training_features, *options, out=directory / "model", repeats=2
        )
        peer_run = time_peer(
            "crfsuite_train", "train", training_features, peer_model, ITERATION_COUNT
        )
        time_peer("crfsuite_train", "tag", test_features, peer_model, peer_output)
        print_row(
            name,
            *(run.seconds, round(run.peak_mb), evaluate_model(directory, test_features, test_path)),
            *(peer_run.seconds, round(peer_run.peak_mb), compute_score(peer_output, test_path)),
            peer_run.seconds / run.seconds,
        )


def compare_throughput(directory: Path, label: str, training_path: Path, tokens_path: Path) -> None:
    """Train both on the tokens of `training_path`, and time both on `tokens_path`."""
    model, peer_model = directory / "model", directory / "peer"
    time_lexweave("train", training_path, "--no-columns", out=model)
    time_peer("crfsuite_tag", "train", training_path, peer_model)
    run = time_lexweave("tag", tokens_path, "--model", model, out=directory / "tags", repeats=3)
    peer_run = time_peer("crfsuite_tag", "tag", tokens_path, peer_model, directory / "peer.conll")
    print_row(
        label, run.seconds, round(run.peak_mb), peer_run.seconds, peer_run.seconds / run.seconds
    )


def measure_tagging(directory: Path) -> None:
    print_row("10M tokens of Wikipedia", *THROUGHPUT_HEADER)
    training_path, _ = prepare_splits("WNUT-17")
    tokens_path = prepare_wikipedia_tokens(10_000_000)
    compare_throughput(directory, "WNUT-17's labels", training_path, tokens_path)


def measure_news_tagging(directory: Path) -> None:
    print_row("5M tokens of Spanish news", *THROUGHPUT_HEADER)
    training_path, _ = prepare_splits("Spanish")
    tokens_path = prepare_news_tokens(5_000_000)
    compare_throughput(directory, "CoNLL-2002's labels", training_path, tokens_path)


def measure_algorithms(directory: Path) -> None:
    """Dutch has names that recur in documents, which suits `skip-crf`."""
    for name, variants in (("CoNLL-2000", ALGORITHM_VARIANTS), ("Dutch", ("crf", "skip-crf"))):
        print_row(name, "F1", "s")
        training_path, test_path = prepare_splits(name)
        for variant in variants:
            options = ("--algorithm", *variant.split())
            # The first run compiles the kernels.
            time_lexweave("train", test_path, *options, "--iterations", 1, out=directory / "model")
            seconds = time_lexweave(
                "train", training_path, *options, out=directory / "model"
            ).seconds
            print_row(variant, evaluate_model(directory, test_path, test_path), seconds)


def measure_defaults(directory: Path) -> None:
    print_row("defaults", "score", "s")
    time_lexweave("build", DATA / "wikipedia" / "AA", out=directory / "built")
    cases = [*((name,) for name in DATA_SETS[1:]), ("WNUT-17", "--embeddings", directory / "built")]
    for name, *options in cases:
        training_path, test_path = prepare_splits(name)
        seconds = time_lexweave("train", training_path, *options, out=directory / "model").seconds
        score = evaluate_model(directory, test_path, test_path)
        print_row(" ".join([name, *options[:1]]), score, seconds)


SECTIONS = {
    "training": measure_training,
    "tagging": measure_tagging,
    "news": measure_news_tagging,
    "algorithms": measure_algorithms,
    "defaults": measure_defaults,
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        for section in [name for name in sys.argv[1:] if name not in DATA_SETS] or SECTIONS:
            SECTIONS[section](Path(temporary_directory))
