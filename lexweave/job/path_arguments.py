"""Distinguish paths from data in an input argument, by type alone."""

import os
from dataclasses import dataclass
from typing import Any

from lexweave.errors import InputError


@dataclass(frozen=True)
class PathArgument:
    """A path from the command line or a config file. Unlike `pathlib.Path`, it can hold a URL."""

    text: str

    def __fspath__(self) -> str:
        return self.text

    __str__ = __fspath__


def get_path_patterns(source: Any, accepts_strings: bool) -> list[str | os.PathLike[str]]:
    """Return the paths and globs that `source` names, or [] if `source` is data.

    A `str` or `Path` is a path, and a list of `Path` is paths. A list of `str` is data if
    `accepts_strings`, and otherwise paths.
    """
    if isinstance(source, str | os.PathLike):
        return [source]
    if not isinstance(source, list | tuple) or not source:
        return []
    item_types = set(map(type, source))
    if not all(issubclass(item_type, str | os.PathLike) for item_type in item_types):
        return []
    # A `Path` is never a text, so a `str` beside one is a path too.
    if not accepts_strings or any(issubclass(item_type, os.PathLike) for item_type in item_types):
        return list(source)
    if all(map(os.path.exists, source)):
        raise InputError(
            f"every string in the list, such as {source[0]!r}, names a file or directory, so the "
            "list is ambiguous: it may be paths or texts. To read the files, pass a list of "
            "pathlib.Path. To use the strings as data, pass them as a column of a table."
        )
    return []
