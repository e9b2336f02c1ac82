"""The records that all optimizers share."""

from typing import NamedTuple

from lexweave.engine.aggregators import Aggregate

#: Convergence is judged by the decrease of the loss over this many iterations.
CONVERGENCE_WINDOW = 10


class Regularization(NamedTuple):
    """The coefficients of the penalty `l1 * sum(|w|) + l2 * sum(w ** 2)`."""

    l1: float = 0
    l2: float = 0


NO_REGULARIZATION = Regularization()


class IterationResult(NamedTuple):
    """What an optimizer yields after each iteration."""

    #: Later iterations overwrite this vector.
    weights: Aggregate
    loss: float
