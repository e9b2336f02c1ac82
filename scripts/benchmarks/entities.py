"""The accuracy, calibration and cost of the default entity tagger: entities.py [MODEL] [SET...]

MODEL is a result of `build`, which the English sets also use. Each set is trained with and without
document features. `error` is the expected calibration error of the entities, in ten bins.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from entity_inputs import prepare_halves
from harness import print_row, time_lexweave
from tagging_inputs import prepare_splits

import lexweave

DATA_SETS = ("Dutch", "Spanish", "WNUT-17", "IEER", "GUM")


def read_gold_spans(path: Path) -> set[tuple[int, int, int, str]]:
    """Return the sentence, first token, last token and type of each entity with IOB labels."""
    table = lexweave.features(path, template=["bias"], default_features=False, quiet=True)
    spans = []
    for sentence, labels in enumerate(table.table("features")["labels"].to_pylist()):
        for index, (previous, label) in enumerate(zip(["O", *labels], labels, strict=False)):
            if label.startswith("I") and previous[2:] == label[2:]:
                spans[-1][2] = index
            elif label != "O":
                spans.append([sentence, index, index, label[2:]])
    return set(map(tuple, spans))


def score_entities(tags_directory: Path, gold_path: Path) -> tuple[str, str]:
    """Return F1 and the calibration error, in percent."""
    gold = read_gold_spans(gold_path)
    table = lexweave.load(tags_directory).table("entities").to_pydict()
    columns = (table[name] for name in ("sentence", "first_token", "last_token", "label"))
    is_correct = np.array([span in gold for span in zip(*columns, strict=True)])
    probabilities = np.array(table["probability"])
    errors = np.bincount((10 * probabilities).clip(0, 9).astype(int), probabilities - is_correct)
    f1 = 2 * is_correct.sum() / (len(is_correct) + len(gold))
    return f"{100 * f1:.2f}", f"{100 * np.abs(errors).sum() / len(is_correct):.1f}"


def main(arguments: list[str], directory: Path) -> None:
    names = [name for name in arguments if name in DATA_SETS] or DATA_SETS
    models = [name for name in arguments if name not in DATA_SETS]
    print_row("set", "options", "F1", "error", "train s")
    for name in names:
        training_path, test_path = (
            prepare_halves(name) if name in ("IEER", "GUM") else prepare_splits(name)
        )
        variants = [("--no-document-features",), ()]
        if name not in ("Dutch", "Spanish"):
            variants += [("--embeddings", model) for model in models]
        for options in variants:
            run = time_lexweave("train", training_path, *options, out=directory / "model")
            time_lexweave("tag", test_path, "--model", directory / "model", out=directory / "tags")
            scores = score_entities(directory / "tags", test_path)
            print_row(name, "".join(options[:1]), *scores, run.seconds)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(sys.argv[1:], Path(temporary_directory))
