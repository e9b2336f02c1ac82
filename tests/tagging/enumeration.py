"""Random lattices, and the brute-force enumeration of their paths."""

import itertools

import numpy as np

from lexweave.kernels.simd import pad_rows
from lexweave.tagging.inference.decoding import ChainBatch
from lexweave.tagging.labels import LabelScheme


def create_scheme(entity_types, scheme_name):
    pair_counts = {("", f"B-{entity_type}"): 1 for entity_type in entity_types}
    return LabelScheme.from_pair_counts(pair_counts, scheme_name)


#: The five labels B-x, B-y, I-x, I-y and O. Their transitions take seven rows of scores.
BIO = create_scheme("xy", "bio")


def generate_scores(row_count, label_count, seed=0, scale=1.0):
    return pad_rows(np.random.default_rng(seed).normal(size=(row_count, label_count)) * scale)


def enumerate_paths(scores, penalties, token_count):
    """Return the score of each allowed path. `scores` has the transitions, then the tokens."""
    label_count = len(penalties) - 2
    transitions = scores[: label_count + 2].astype(float) + penalties
    emissions = scores[label_count + 2 :].astype(float)
    path_scores = {
        path: transitions[label_count, path[0]]
        + transitions[label_count + 1, path[-1]]
        + sum(transitions[pair] for pair in itertools.pairwise(path))
        + sum(emissions[t, label] for t, label in enumerate(path))
        for path in itertools.product(range(label_count), repeat=token_count)
    }
    return {path: score for path, score in path_scores.items() if np.isfinite(score)}


def sum_marginals(path_scores, log_partition, label_count):
    """Return the probability (token_count, label_count) of each label at each token."""
    token_count = len(next(iter(path_scores)))
    marginals = np.zeros((token_count, label_count))
    for path, score in path_scores.items():
        marginals[np.arange(token_count), path] += np.exp(score - log_partition)
    return marginals


def create_chain(scores, penalties, token_count):
    return ChainBatch.from_scores(scores.copy(), np.array([0, token_count]), penalties)
