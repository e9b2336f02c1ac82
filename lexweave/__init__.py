"""Pregel-style graph jobs for NLP.

Each job is a function with the options of its command: `lexweave.embed("corpus/", dim=200)`.
A component holds a model in memory, and processes one text: `lexweave.Summarizer()(text)`.
"""

import importlib
import importlib.util
from typing import Any

from lexweave.errors import InputError, LexweaveError

__version__ = "0.2.0"
__all__ = ["InputError", "LexweaveError"]

_NAMES_BY_MODULE = {
    "api": ("evaluate", "load"),
    "components.disambiguator": ("Disambiguator", "WordSense"),
    "components.encoder": ("Encoder",),
    "components.keyword_extractor": ("Keyword", "KeywordExtractor"),
    "components.summarizer": ("Summarizer", "Summary"),
    "components.tagger": ("Entity", "Tagger"),
    "result": ("Result",),
}


def __getattr__(name: str) -> Any:
    # Everything is imported on demand, since start-up time counts in every command.
    if not name.startswith("_"):
        for module_name, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{module_name}"), name)
        if importlib.util.find_spec(f"{__name__}.{name}"):
            return importlib.import_module(f"{__name__}.{name}")
        if command_name := _get_command_names().get(name):
            return importlib.import_module(f"{__name__}.api").get_function(command_name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    names = [name for names in _NAMES_BY_MODULE.values() for name in names]
    return [*__all__, *names, *_get_command_names(), "graphlib", "relations", "tagging"]


def _get_command_names() -> dict[str, str]:
    """Map the name of each function to that of its command."""
    commands = importlib.import_module(f"{__name__}.commands.registry").COMMANDS
    return {command.identifier: name for name, command in commands.items()}
