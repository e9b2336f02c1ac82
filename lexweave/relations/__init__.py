"""Relation extraction by distant supervision. `train` and `predict` are its two jobs."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lexweave import relations_predict as predict
    from lexweave import relations_train as train

    __all__ = ["predict", "train"]
else:

    def __getattr__(name: str) -> Any:
        if name in ("train", "predict"):
            return getattr(importlib.import_module("lexweave"), f"relations_{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
