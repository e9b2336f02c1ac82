"""What several losses do with the gold labels. The package docstring defines the parameters."""

import numpy as np

from lexweave.kernels.jit import helper
from lexweave.kernels.simd import LANES
from lexweave.kernels.simd_math import add_at, load
from lexweave.linear_model.examples import UNKNOWN_LABEL
from lexweave.tagging.inference.lattice import SPARE_LAYER, LatticeBuffers, constrain_emissions
from lexweave.tagging.inference.viterbi import find_best_path

#: The first index of `LatticeBuffers.paths`.
PREDICTED_PATH, GOLD_PATH = range(2)


@helper
def is_fully_labeled(gold_labels: np.ndarray) -> bool:
    unknown_count = 0
    for label in gold_labels:
        unknown_count += label == UNKNOWN_LABEL
    return unknown_count == 0


@helper
def add_costs(emissions: np.ndarray, gold_labels: np.ndarray, costs: np.ndarray) -> None:
    """Add `LossParameters.costs` to `emissions`, for cost-augmented inference."""
    width = emissions.shape[1]
    for t in range(len(gold_labels)):
        if gold_labels[t] != UNKNOWN_LABEL:
            for lane in range(0, width, LANES):
                add_at(emissions, t * width + lane, load(costs, gold_labels[t] * width + lane))


@helper
def find_gold_path(
    emissions: np.ndarray, gold_labels: np.ndarray, buffers: LatticeBuffers, gold_path: np.ndarray
) -> bool:
    """Fill int32 `gold_path` with the best path that has the known labels, or return False."""
    if is_fully_labeled(gold_labels):
        for t in range(len(gold_labels)):
            gold_path[t] = gold_labels[t]
        return True
    constrained = buffers.layers[SPARE_LAYER, : len(gold_labels)]
    constrain_emissions(emissions, gold_labels, constrained)
    return find_best_path(constrained, buffers, gold_path)
