"""Score a ranking of predicted facts against the true facts."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.errors import InputError
from lexweave.kernels.arrays import combine_chunks, to_numpy
from lexweave.relations.keys import combine_keys, compute_fact_keys
from lexweave.tokenization.names import compute_name_keys

_PRECISION_CUTOFFS = (10, 100, 200, 300, 500, 1000)


class RankingScores(NamedTuple):
    true_count: int
    predicted_count: int
    #: float64 (point_count,): the precision-recall curve, with a point for each distinct score.
    precisions: np.ndarray
    recalls: np.ndarray
    #: The area under that curve, which is the average precision.
    area: float
    #: The precision of the best n predictions, by n.
    precision_by_cutoff: dict[int, float]


def score_fact_ranking(
    predictions: pa.Table, true_facts: pa.Table, tokenization_version: int
) -> RankingScores:
    """Score `predictions`. The facts that they mark as known are excluded from both tables.

    Both tables have `head`, `relation` and `tail`. `predictions` also has `score` and `known`, as
    strings.
    """
    try:
        scores = to_numpy(predictions["score"].cast(pa.float64()))
    except pa.ArrowInvalid as error:
        raise InputError(f"RESULT: the scores must be numbers. {error}") from None
    predicted_keys = _compute_keys(predictions, tokenization_version)
    is_known = to_numpy(pc.equal(pc.utf8_lower(predictions["known"]), "true"))
    true_keys = _compute_keys(true_facts, tokenization_version)
    true_keys = np.setdiff1d(true_keys, predicted_keys[is_known])
    if not len(true_keys):
        raise InputError(
            "the model was given all these facts. Score it on other pairs: see --hold-out."
        )
    order = np.flatnonzero(~is_known)[np.argsort(-scores[~is_known], kind="stable")]
    _, first_indices = np.unique(predicted_keys[order], return_index=True)
    order = order[np.sort(first_indices)]
    correct_counts = np.cumsum(np.isin(predicted_keys[order], true_keys))

    # Tied predictions have no order, so the curve has a point only after the last of them.
    last_indices = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    precisions = correct_counts[last_indices] / (last_indices + 1)
    recalls = correct_counts[last_indices] / len(true_keys)
    area = float(np.sum(np.diff(recalls, prepend=0) * precisions))
    precision_by_cutoff = {
        cutoff: float(correct_counts[cutoff - 1] / cutoff)
        for cutoff in _PRECISION_CUTOFFS
        if cutoff <= len(order)
    }
    return RankingScores(len(true_keys), len(order), precisions, recalls, area, precision_by_cutoff)


def _compute_keys(facts: pa.Table, tokenization_version: int) -> np.ndarray:
    head_keys = compute_name_keys(combine_chunks(facts["head"]), tokenization_version)
    tail_keys = compute_name_keys(combine_chunks(facts["tail"]), tokenization_version)
    return compute_fact_keys(combine_keys(head_keys, tail_keys), facts["relation"])
