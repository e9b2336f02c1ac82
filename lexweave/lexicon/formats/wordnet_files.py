"""Locate and read the files of a WordNet database, in a directory or in an archive."""

import os
import tarfile
import zipfile
from collections.abc import Container

from lexweave.errors import InputError, describe_error
from lexweave.io import paths

#: One name for each `PartOfSpeech`, in its order.
_CATEGORIES = ("noun", "verb", "adj", "adv")
DATA_FILES = tuple(f"data.{category}" for category in _CATEGORIES)
INDEX_FILES = tuple(f"index.{category}" for category in _CATEGORIES)
EXCEPTION_FILES = tuple(f"{category}.exc" for category in _CATEGORIES)
REQUIRED_FILES = (*DATA_FILES, *INDEX_FILES)
_ALL_FILES = (*REQUIRED_FILES, *EXCEPTION_FILES, "cntlist.rev", "index.sense")
_ARCHIVE_SUFFIXES = (".zip", ".tar.gz", ".tgz")


def is_database(path: str) -> bool:
    """Return whether `path` is an archive, or a directory with any file of a WordNet database."""
    if paths.is_directory(path):
        return bool(list_database_paths(path))
    return path.endswith(_ARCHIVE_SUFFIXES)


def list_database_paths(path: str) -> list[str]:
    """Return the database files in the directory `path` or in its `dict`; or the archive itself."""
    if not paths.is_directory(path):
        return [path]
    subdirectory = paths.join(path, "dict")
    directory = subdirectory if paths.is_directory(subdirectory) else path
    names = [name for name in _ALL_FILES if paths.exists(paths.join(directory, name))]
    return [paths.join(directory, name) for name in _select_files(names)]


def read_database(path: str) -> dict[str, bytes]:
    """Return the contents of the database files in the directory or archive `path`, by name."""
    try:
        if path.endswith(".zip"):
            contents = _read_zip(path)
        elif path.endswith(_ARCHIVE_SUFFIXES):
            contents = _read_tar(path)
        else:
            contents = {
                paths.get_name(file_path): paths.read_bytes(file_path)
                for file_path in list_database_paths(path)
            }
    except (zipfile.BadZipFile, tarfile.TarError, EOFError) as error:
        raise InputError(f"{path}: the archive is damaged: {describe_error(error)}") from None
    for name in REQUIRED_FILES:
        if name not in contents:
            raise InputError(f"{path}: not a WordNet database, since it has no {name}.")
    return {name: contents[name] for name in _select_files(contents)}


def _read_zip(path: str) -> dict[str, bytes]:
    with paths.open_random_access(path) as stream, zipfile.ZipFile(stream) as archive:
        members = {os.path.basename(name): name for name in archive.namelist()}
        return {name: archive.read(members[name]) for name in _select_files(members)}


def _read_tar(path: str) -> dict[str, bytes]:
    contents = {}
    with paths.open_random_access(path) as stream, tarfile.open(None, "r|gz", stream) as archive:
        for member in archive:
            name = os.path.basename(member.name)
            if name in _ALL_FILES and (file := archive.extractfile(member)):
                contents[name] = file.read()
    return contents


def _select_files(available: Container[str]) -> list[str]:
    """Return the names to read. `index.sense` only replaces a missing `cntlist.rev`."""
    redundant = "index.sense" if "cntlist.rev" in available else None
    return [name for name in _ALL_FILES if name in available and name != redundant]
