"""Small synthetic data for the tests of taggers."""

import numpy as np

PEOPLE = ["Ada Byron", "Alan", "Grace Brewster Hopper", "Emmy Noether", "Kurt"]
LOCATIONS = ["Paris", "New York", "Oslo", "Rio de Janeiro"]
#: P stands for one of `PEOPLE`, and L for one of `LOCATIONS`.
TEMPLATES = [
    "P lives in L .",
    "we met P near L",
    "in L , P P spoke .",
    "nothing happened",
    "L is far",
]
_ENTITIES_BY_PLACEHOLDER = {"P": ("PER", PEOPLE), "L": ("LOC", LOCATIONS)}


def generate_sentences(sentence_count, seed=0):
    """Return a pair of lists for each sentence: its tokens and their IOB2 labels."""
    rng = np.random.default_rng(seed)
    labeled_sentences = []
    for _ in range(sentence_count):
        tokens, labels = [], []
        for word in rng.choice(TEMPLATES).split():
            if word in _ENTITIES_BY_PLACEHOLDER:
                entity_type, names = _ENTITIES_BY_PLACEHOLDER[word]
                name_tokens = rng.choice(names).split()
                tokens += name_tokens
                labels += [f"B-{entity_type}"] + [f"I-{entity_type}"] * (len(name_tokens) - 1)
            else:
                tokens.append(word)
                labels.append("O")
        labeled_sentences.append((tokens, labels))
    return labeled_sentences


def to_records(labeled_sentences):
    return [{"tokens": tokens, "labels": labels} for tokens, labels in labeled_sentences]


def to_conll(labeled_sentences):
    return "\n".join(
        "".join(f"{token} {label}\n" for token, label in zip(tokens, labels, strict=True))
        for tokens, labels in labeled_sentences
    )


def get_labels(tag_result):
    return tag_result.table("tags")["labels"].to_pylist()
