"""Time each component on one sentence, beside python-crfsuite: latency.py [COMPONENT...]

The peer tags the same sentence with window features that are made in Python. Both taggers are
trained on WNUT-17. The second table compares `transform` with the whole command on one batch.
"""

import functools
import itertools
import statistics
import sys
import tempfile
import time
from pathlib import Path

import pyarrow.json
import pycrfsuite
import sweep
from harness import DATA, print_row, time_lexweave

import lexweave

SENTENCE = (
    "The central bank in London said on Monday that Acme Corporation would raise interest rates "
    "again after the government published its annual budget report."
)
TOKENS = SENTENCE.replace(".", " .").split()
TRAINING_FILE = DATA / "tagging" / "wnut17" / "wnut17train.conll"
BATCH_DOCUMENT_COUNT = 20_000


def extract_window_features(tokens: list[str]) -> list[list[str]]:
    """The features of python-crfsuite's tutorial, over a window of two tokens on each side."""
    rows = []
    for index, token in enumerate(tokens):
        features = ["bias", f"suffix3={token[-3:]}", f"suffix2={token[-2:]}"]
        for offset in range(max(-2, -index), min(3, len(tokens) - index)):
            word = tokens[index + offset]
            features += [
                f"{offset}:word={word.lower()}",
                f"{offset}:upper={word.isupper()}",
                f"{offset}:title={word.istitle()}",
                f"{offset}:digit={word.isdigit()}",
            ]
        rows.append(features)
    return rows


def train_peer(model_path: Path) -> pycrfsuite.Tagger:
    trainer = pycrfsuite.Trainer(params={"c2": 0.5, "max_iterations": 10}, verbose=False)
    lines = map(str.split, TRAINING_FILE.read_text().splitlines())
    for is_sentence, rows in itertools.groupby(lines, lambda fields: len(fields) == 2):
        if is_sentence:
            tokens, labels = zip(*rows, strict=True)
            trainer.append(extract_window_features(list(tokens)), labels)
    trainer.train(str(model_path))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(model_path))
    return tagger


def measure_median_seconds(*functions, repeat_count: int = 300) -> list[float]:
    """Call the functions in turns, so that a change in the machine's speed affects all alike."""
    durations = [[] for _ in functions]
    for _ in range(repeat_count):
        for function, function_durations in zip(functions, durations, strict=True):
            function()
            started = time.perf_counter()
            function()
            function_durations.append(time.perf_counter() - started)
    return [statistics.median(function_durations) for function_durations in durations]


def list_cases(directory: Path) -> list[tuple]:
    """Return (label, component name, command, a function that gives the options) for each case."""

    @functools.cache
    def build_model() -> str:
        corpus = sorted((DATA / "wikipedia" / "AB").iterdir())[:10]
        return lexweave.build(corpus, epochs=1, out=directory / "model", quiet=True).path

    def train_tagger(embeddings: str | None) -> str:
        options = {"iterations": 10, "embeddings": embeddings, "quiet": True}
        return lexweave.train(TRAINING_FILE, **options).path

    return [
        ("Tagger", "Tagger", "tag", lambda: {"model": train_tagger(None)}),
        ("Tagger, embeddings", "Tagger", "tag", lambda: {"model": train_tagger(build_model())}),
        ("Summarizer", "Summarizer", "summarize", dict),
        ("KeywordExtractor", "KeywordExtractor", "keywords", dict),
        ("Disambiguator", "Disambiguator", "disambiguate", dict),
        ("Disambiguator, model", "Disambiguator", "disambiguate", lambda: {"model": build_model()}),
        ("Encoder", "Encoder", "encode", lambda: {"model": build_model()}),
    ]


def main(selected_names: list[str], directory: Path) -> None:
    assert len(TOKENS) == 25
    peer = train_peer(directory / "peer.crfsuite")
    documents_path = sweep.prepare_documents(BATCH_DOCUMENT_COUNT)
    table = pyarrow.json.read_json(documents_path).select(["text"])
    print_row(
        "component", "one sentence, ms", "CRFsuite, ms", "ratio", "transform, s", "command, s"
    )
    for label, name, command, create_options in list_cases(directory):
        if selected_names and name not in selected_names:
            continue
        options = create_options()
        component = getattr(lexweave, name)(**options)
        seconds, peer_seconds = measure_median_seconds(
            functools.partial(component, SENTENCE),
            lambda: peer.tag(extract_window_features(TOKENS)),
        )
        component.transform(table[:100])
        started = time.perf_counter()
        component.transform(table)
        transform_seconds = time.perf_counter() - started
        flags = [word for option, value in options.items() for word in (f"--{option}", value)]
        run = time_lexweave(command, documents_path, *flags, out=directory / "result", repeats=2)
        ratio = seconds / peer_seconds
        print_row(label, 1e3 * seconds, 1e3 * peer_seconds, ratio, transform_seconds, run.seconds)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(sys.argv[1:], Path(temporary_directory))
