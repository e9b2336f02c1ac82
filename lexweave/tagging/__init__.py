"""Sequence labeling. `CRF`, `HMM` and `MarkovChain` are its classes for use from Python."""

import importlib
from typing import TYPE_CHECKING

__all__ = ["CRF", "HMM", "MarkovChain"]

if TYPE_CHECKING:
    from lexweave.tagging.estimator import CRF
    from lexweave.tagging.markov import HMM, MarkovChain
else:
    # The classes load on first use, since they import scikit-learn and Numba.
    _MODULE_BY_CLASS = {"CRF": "estimator", "HMM": "markov", "MarkovChain": "markov"}

    def __getattr__(name: str) -> type:
        if name not in _MODULE_BY_CLASS:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_MODULE_BY_CLASS[name]}"), name)

    def __dir__() -> list[str]:
        return sorted([*globals(), *__all__])
