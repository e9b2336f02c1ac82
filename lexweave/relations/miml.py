"""MIML-RE (Surdeanu et al., 2012): EM over a sentence classifier and one classifier per relation.

The input of a relation's classifier is the set of relations that a bag's sentences have. The
`relation_weights` are float64 (relation_count, relation_count + 1): row r has a weight for r
occurring together with each relation, r included, and then a bias.
"""

from typing import NamedTuple

import numpy as np

from lexweave.kernels.arrays import freeze_arrays
from lexweave.kernels.jit import helper, kernel
from lexweave.kernels.random import generate_bits, sample_integer
from lexweave.linear_model.examples import UNKNOWN_LABEL
from lexweave.linear_model.logistic import compute_cross_entropy, fit_binary_classifier
from lexweave.linear_model.parameter_server import LocalModel
from lexweave.relations import mintz
from lexweave.relations.bags import BagTargets

_INITIAL_WEIGHT = 8.0


class LabelPatterns(NamedTuple):
    """The distinct training examples of the relation classifiers."""

    #: uint8 (pattern_count, relation_count): the relations of a bag's sentences, and its facts.
    is_present: np.ndarray
    is_known: np.ndarray
    #: int64 (pattern_count,).
    bag_counts: np.ndarray


def create_initial_weights(relation_count: int) -> np.ndarray:
    """Return the `relation_weights` of MultiR's rule: a fact needs at least one sentence."""
    biases = np.full(relation_count, -0.5)
    return _INITIAL_WEIGHT * np.column_stack([np.eye(relation_count), biases])


def compute_sentence_loss(
    scores: np.ndarray, bags: BagTargets, excluded_fold: int, fold_count: int
) -> float:
    """Return the loss of a fold's sentence classifier, and overwrite `scores` with its gradient.

    `scores` is float32 (sentence_count, padded_label_count). Before the first E-step, a sentence
    has all relations of its bag.
    """
    is_excluded = bags.mark_fold(excluded_fold, fold_count)
    if not len(bags.sentence_labels):
        return mintz.compute_sentence_loss(scores, bags, is_excluded)
    is_unlabeled = np.repeat(is_excluded, np.diff(bags.offsets))
    labels = np.where(is_unlabeled, UNKNOWN_LABEL, bags.sentence_labels).astype(np.int32)
    return compute_cross_entropy(scores, labels, bags.is_known.shape[1] + 1)


def infer_sentence_labels(
    scores: np.ndarray,
    bags: BagTargets,
    fold: int,
    fold_count: int,
    relation_weights: np.ndarray,
    stream_key: int,
) -> BagTargets:
    """Run the E-step on `fold`, given the `scores` of the classifier that excluded that fold."""
    has_labels = len(bags.sentence_labels) > 0
    labels = bags.sentence_labels.copy() if has_labels else np.zeros(len(scores), np.int32)
    bag_indices = np.flatnonzero(bags.mark_fold(fold, fold_count))
    inputs = scores, bags.offsets, bags.is_known, bag_indices, relation_weights
    _relabel_sentences(*freeze_arrays(inputs), stream_key, labels)
    return bags._replace(sentence_labels=labels)


@helper
def _compute_fact_log_likelihood(
    relation_weights: np.ndarray,
    is_known: np.ndarray,
    label_counts: np.ndarray,
    present_relations: np.ndarray,
    added_label: int,
) -> float:
    """Return log P(is_known | present_relations and added_label), up to a constant."""
    is_new = added_label < len(is_known) and label_counts[added_label] == 0
    log_likelihood = 0.0
    for i in range(len(present_relations) + is_new):
        relation = present_relations[i] if i < len(present_relations) else added_label
        bias = relation_weights[relation, -1]
        score = bias + (relation_weights[relation, added_label] if is_new else 0)
        for other in present_relations:
            score += relation_weights[relation, other]
        sign = -1 if is_known[relation] else 1
        log_likelihood += np.logaddexp(0, sign * bias) - np.logaddexp(0, sign * score)
    return log_likelihood


@kernel
def _relabel_sentences(
    scores: np.ndarray,
    bag_offsets: np.ndarray,
    is_known: np.ndarray,
    bag_indices: np.ndarray,
    relation_weights: np.ndarray,
    stream_key: int,
    labels: np.ndarray,
) -> None:
    """Give each sentence, in random order, its best label given the other labels of its bag.

    Parameters
    ----------
    scores : float32 (sentence_count, padded_label_count)
    bag_offsets, is_known : as in `BagTargets`
    bag_indices : int64, the bags to relabel
    labels : int32 (sentence_count,), output
    """
    relation_count = is_known.shape[1]
    label_counts = np.zeros(relation_count + 1, np.int64)
    present_relations = np.empty(relation_count, np.int64)
    for bag in bag_indices:
        label_counts[:] = 0
        sentences = np.arange(bag_offsets[bag], bag_offsets[bag + 1])
        for i in range(len(sentences)):
            sentence = sentences[i]
            labels[sentence] = np.argmax(scores[sentence, : relation_count + 1])
            label_counts[labels[sentence]] += 1
            j = sample_integer(generate_bits(stream_key, sentence), i + 1)
            sentences[i], sentences[j] = sentences[j], sentences[i]
        for sentence in sentences:
            label_counts[labels[sentence]] -= 1
            present_count = 0
            for relation in range(relation_count):
                if label_counts[relation]:
                    present_relations[present_count] = relation
                    present_count += 1
            other_relations = present_relations[:present_count]
            best_score = -np.inf
            for label in range(relation_count + 1):
                score = scores[sentence, label] + _compute_fact_log_likelihood(
                    relation_weights, is_known[bag], label_counts, other_relations, label
                )
                if score > best_score:
                    labels[sentence], best_score = label, score
            label_counts[labels[sentence]] += 1


def count_label_patterns(model: LocalModel) -> LabelPatterns:
    """Count the distinct patterns among the bags of one shard."""
    relation_count = model.layout.label_count - 1
    batch_patterns = [np.empty((0, 2 * relation_count), bool)]
    for _, bags in model.iterate_batches():
        has_relation = bags.sentence_labels[:, None] == np.arange(relation_count)
        is_present = np.logical_or.reduceat(has_relation, bags.offsets[:-1])
        batch_patterns.append(np.hstack([is_present, bags.is_known]))
    packed_patterns = np.packbits(np.concatenate(batch_patterns), axis=1)
    byte_count = packed_patterns.shape[1]
    distinct, bag_counts = np.unique(packed_patterns.view(f"V{byte_count}"), return_counts=True)
    patterns = np.unpackbits(distinct.view(np.uint8).reshape(-1, byte_count), 1, 2 * relation_count)
    return LabelPatterns(patterns[:, :relation_count], patterns[:, relation_count:], bag_counts)


def fit_relation_weights(shard_patterns: list[LabelPatterns]) -> np.ndarray:
    """Run the M-step of the relation classifiers, and return their `relation_weights`."""
    is_present, is_known, bag_counts = map(np.concatenate, zip(*shard_patterns, strict=True))
    relation_weights = create_initial_weights(is_present.shape[1])
    for relation, prior_mean in enumerate(relation_weights):
        cooccurrences = is_present * is_present[:, [relation]]
        inputs = np.column_stack([cooccurrences, np.ones(len(bag_counts))])
        relation_weights[relation] = fit_binary_classifier(
            inputs, is_known[:, relation], prior_mean, bag_counts
        )
    return relation_weights
