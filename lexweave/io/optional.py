"""Import the libraries that only some features need."""

import importlib.util
import os
from types import ModuleType

from lexweave.errors import LexweaveError


class MissingDependencyError(LexweaveError, ImportError):
    """A feature needs a library that is not installed."""


def import_gensim(purpose: str) -> ModuleType:
    """Return the `gensim` package. `purpose` names what needs it, such as "--format gensim"."""
    find_gensim_directory(purpose)
    return importlib.import_module("gensim")


def find_gensim_directory(purpose: str) -> str:
    """Return the directory of the `gensim` package, without the cost of importing it."""
    spec = importlib.util.find_spec("gensim")
    if spec is None or spec.origin is None:
        raise MissingDependencyError(
            f"{purpose} needs gensim: `pip install gensim` up to Python 3.13, where it has wheels; "
            "on later versions, run `scripts/setup` in a checkout of lexweave."
        )
    return os.path.dirname(spec.origin)
