"""Map a model's probability of an entity to the frequency with which such entities are correct.

This is Platt scaling (Platt, 1999) of the log odds, fitted to entities that were predicted in
sentences that the model was not trained on.
"""

from typing import NamedTuple

import numpy as np

#: The log odds at the centres of the bins of a histogram.
_BIN_LOG_ODDS = np.linspace(-12, 12, 193)
#: The precisions of the Gaussian prior on the slope and the intercept. With few entities, they
#: keep the fit near the prior calibration.
_PRIOR_PRECISIONS = np.array([20.0, 4.0])
_MIN_SLOPE = 0.02
_NEWTON_ITERATIONS = 100
_MAX_NEWTON_STEP = 0.25


class Calibration(NamedTuple):
    """calibrated log odds = slope * log odds + intercept"""

    slope: float = 1.0
    intercept: float = 0.0

    def calibrate(self, probabilities: np.ndarray) -> np.ndarray:
        """Map float64 `probabilities`. The order is kept, and so are 0 and 1."""
        if self == Calibration():
            return probabilities
        weights = np.exp(self.intercept) * probabilities**self.slope
        return weights / (weights + (1 - probabilities) ** self.slope)


def count_outcomes(probabilities: np.ndarray, is_correct: np.ndarray) -> np.ndarray:
    """Return float64 (2, bin_count): histograms of all entities, and of the correct ones."""
    edges = 1 / (1 + np.exp(-(_BIN_LOG_ODDS[1:] + _BIN_LOG_ODDS[:-1]) / 2))
    bins = edges.searchsorted(probabilities)
    histograms = [np.bincount(part, minlength=len(edges) + 1) for part in (bins, bins[is_correct])]
    return np.array(histograms, np.float64)


def fit_calibration(outcomes: np.ndarray, prior: Calibration) -> Calibration:
    """Return the maximum a posteriori calibration for a sum of results of `count_outcomes`."""
    counts, correct_counts = outcomes
    inputs = np.stack([_BIN_LOG_ODDS, np.ones(len(counts))])
    parameters = np.array(prior, np.float64)
    for _ in range(_NEWTON_ITERATIONS):
        predictions = 1 / (1 + np.exp(-(parameters @ inputs)))
        gradient = inputs @ (counts * predictions - correct_counts)
        gradient += _PRIOR_PRECISIONS * (parameters - prior)
        hessian = inputs * (counts * predictions * (1 - predictions)) @ inputs.T
        step = np.linalg.solve(hessian + np.diag(_PRIOR_PRECISIONS), gradient)
        # A full step overshoots where the model is overconfident, since the curvature is near 0.
        parameters -= step * _MAX_NEWTON_STEP / max(np.abs(step).max(), _MAX_NEWTON_STEP)
    return Calibration(max(float(parameters[0]), _MIN_SLOPE), float(parameters[1]))
