"""The three experiments of Lafferty, McCallum and Pereira (2001). Results are error rates in %."""

import numpy as np
from harness import print_row
from tagging_inputs import prepare_splits

import lexweave
from lexweave.tagging import HMM

WORD_FEATURES = {"default_features": False, "template": "word"}
SPELLING_TEMPLATES = ["token", "shape", "suffix1", "suffix2", "suffix3", "suffix4"]


def mark_errors(training_data, test_data, algorithm: str, **options) -> np.ndarray:
    """Return bool (token_count,): the test tokens that the trained model labels wrongly."""
    model = lexweave.train(training_data, algorithm=algorithm, quiet=True, **options)
    predicted = lexweave.tag(test_data, model=model, quiet=True).table("tags")["labels"]
    gold = lexweave.features(test_data, quiet=True, **WORD_FEATURES).table("features")["labels"]
    return np.concatenate(predicted.to_pylist()) != np.concatenate(gold.to_pylist())


def to_records(sequences) -> list[dict]:
    return [
        {
            "tokens": [f"w{symbol}" for symbol in symbols],
            "labels": [f"s{state}" for state in states],
        }
        for states, symbols in sequences
    ]


def measure_label_bias() -> None:
    """Section 5.1: the words rib and rob. A state emits its own letter with probability 29/32."""
    transitions = np.eye(6, k=1)
    transitions[[2, 5]] = np.eye(6)[0]
    emissions = np.full((6, 4), 1 / 32)
    emissions[range(6), [0, 1, 3, 0, 2, 3]] = 29 / 32
    source = HMM(transitions, emissions, [0.5, 0, 0, 0.5, 0, 0])
    records = to_records(source.sample(3, seed) for seed in range(2500))
    error_rates = [
        100 * mark_errors(records[:2000], records[2000:], algorithm, l2=0, **WORD_FEATURES).mean()
        for algorithm in ("memm", "crf")
    ]
    print_row("label bias", "MEMM", "CRF")
    print_row("", *error_rates)


def sample_mixed_order_records(alpha: float, seed: int) -> list[dict]:
    """Sample 5 labels and 26 symbols from a source whose second-order weight is `alpha`."""
    rng = np.random.default_rng(seed)
    transitions, emissions = (
        (1 - alpha) * rng.dirichlet([0.2] * size, (5, 1))
        + alpha * rng.dirichlet([0.2] * size, (5, size))
        for size in (5, 26)
    )
    states, symbols = np.zeros((2, 27, 2000), int)
    for t in range(2, 27):
        state_samples, symbol_samples = rng.random((2, 2000, 1))
        states[t] = (transitions[states[t - 1], states[t - 2]].cumsum(1) < state_samples).sum(1)
        symbols[t] = (emissions[states[t], symbols[t - 1]].cumsum(1) < symbol_samples).sum(1)
    return to_records(zip(states[2:].T, symbols[2:].T, strict=True))


def measure_mixed_order() -> None:
    """Section 5.2."""
    print_row("alpha", "HMM", "MEMM", "CRF")
    for alpha in (0.0, 0.25, 0.5, 0.75):
        error_rates = []
        for seed in range(5):
            records = sample_mixed_order_records(alpha, seed)
            error_rates.append(
                [
                    mark_errors(records[:1000], records[1000:], algorithm, **WORD_FEATURES).mean()
                    for algorithm in ("hmm", "memm", "crf")
                ]
            )
        print_row(alpha, *100 * np.mean(error_rates, axis=0))


def read_words(path) -> list[str]:
    return [line.split("\t")[0] for line in path.read_text().split("\n") if line]


def measure_pos_tagging() -> None:
    """Section 5.3, on GUM."""
    training_path, test_path = prepare_splits("GUM")
    is_unknown = ~np.isin(read_words(test_path), read_words(training_path))
    print_row("GUM", "error", f"on the {is_unknown.mean():.1%} of unknown words")
    for name, algorithm, templates in [
        ("hmm", "hmm", ["token"]),
        ("memm", "memm", ["token"]),
        ("crf", "crf", ["token"]),
        ("memm with spelling", "memm", SPELLING_TEMPLATES),
        ("crf with spelling", "crf", SPELLING_TEMPLATES),
    ]:
        is_error = mark_errors(
            training_path, test_path, algorithm, default_features=False, template=templates, l2=0.1
        )
        print_row(name, 100 * is_error.mean(), 100 * is_error[is_unknown].mean())


if __name__ == "__main__":
    measure_label_bias()
    measure_mixed_order()
    measure_pos_tagging()
