"""The training examples that a learner gives to the parameter server."""

import enum
from typing import Any, NamedTuple

import numpy as np

from lexweave.linear_model.features import UNIT_VALUES, FeatureMatrix

#: The label index of a row whose label is not known.
UNKNOWN_LABEL = -1
MAX_LABELS = 2000


class ObservedLabels(NamedTuple):
    """Pairs of a row and a label. Each feature of the row gets a weight for the label."""

    #: Integers (pair_count,).
    rows: np.ndarray
    #: Integers (pair_count,), each in [0, label_count).
    labels: np.ndarray


class BatchKind(enum.IntEnum):
    TRAINING = 0
    #: Scored, but adds no features and is not trained on.
    HELD_OUT = 1
    #: Adds features, but is trained on only after `ParameterServer.include_deferred_batches`.
    DEFERRED = 2


class ExampleBatch(NamedTuple):
    features: FeatureMatrix
    observed: ObservedLabels
    #: What the objective needs besides the scores, such as the gold labels.
    targets: Any
    kind: BatchKind = BatchKind.TRAINING
    #: float32 (row_count,), or `UNIT_VALUES`: how often the objective uses each row's scores.
    row_frequencies: np.ndarray = UNIT_VALUES
