"""Publish a result directory atomically, on a file system or on an object store."""

import contextlib
import json
import posixpath
import uuid
from collections.abc import Mapping
from typing import Any

from lexweave.errors import InputError, LexweaveError, redact_credentials
from lexweave.io import paths
from lexweave.io.results import FORMAT_VERSION, MANIFEST, parse_manifest

#: Readers in the Hadoop family wait for this file in a directory that is not renamed atomically.
_SUCCESS = "_SUCCESS"
#: Lists the files of a commit in progress, so that a later job may overwrite what a kill leaves.
_JOURNAL = "_committing.json"
_FILE_BROWSER_FILES = (".DS_Store", "Thumbs.db")


def check_output_directory(directory: str, overwrite: bool) -> None:
    """Raise unless `directory` is absent, or `overwrite` is set and it holds only a result."""
    if not _is_occupied(directory):
        return
    if not overwrite:
        raise InputError(
            f"{directory}: already exists. Choose another --out path, or pass --overwrite."
        )
    if not paths.is_directory(directory):
        raise InputError(
            f"{directory}: is a file, and --overwrite replaces only a result directory."
        )
    result_files: set[str] = set()
    with contextlib.suppress(InputError):
        result_files = {MANIFEST, *parse_manifest(directory)["files"]}
    journal_path = paths.join(directory, _JOURNAL)
    if paths.exists(journal_path):
        result_files |= set(json.loads(paths.read_bytes(journal_path)))
    for name in paths.list_files(directory):
        is_ignored = paths.get_name(name) in _FILE_BROWSER_FILES or paths.is_staging_file(name)
        if name not in result_files and not is_ignored:
            raise InputError(
                f"{directory}: holds {name}, which lexweave did not write, so --overwrite does not "
                "replace the directory. Move that file, or choose another --out path."
            )


def commit_result(
    staging_directory: str,
    output_directory: str,
    manifest: dict[str, Any],
    overwrite: bool,
    written_files: Mapping[str, int],
    is_durable: bool = True,
) -> dict[str, Any]:
    """Add the manifest to `staging_directory`, and publish that as `output_directory`.

    Parameters
    ----------
    written_files : the size in bytes of each file that the job's tasks reported, by path
    is_durable : whether the result is on disk before it appears and an earlier one is deleted

    Returns
    -------
    `manifest`, with the format version and the list of files.
    """
    files = _verify_staged_files(staging_directory, output_directory, written_files)
    table_directories = list(dict.fromkeys(filter(None, map(posixpath.dirname, files))))
    if not paths.is_local(output_directory):
        for marker in [*(f"{directory}/{_SUCCESS}" for directory in table_directories), _SUCCESS]:
            paths.write_bytes(paths.join(staging_directory, marker), b"")
            files[marker] = 0
    manifest = {"format": "lexweave", "format_version": FORMAT_VERSION, **manifest, "files": files}
    manifest_text = redact_credentials(json.dumps(manifest, indent=1))
    paths.write_bytes(paths.join(staging_directory, MANIFEST), manifest_text.encode())
    if is_durable:
        for name in [*files, MANIFEST, *table_directories, ""]:
            paths.sync_to_disk(paths.join(staging_directory, name))
    check_output_directory(output_directory, overwrite)
    if not paths.supports_rename(output_directory):
        _replace_by_copying(staging_directory, output_directory, [*files, MANIFEST])
    elif paths.exists(output_directory):
        _replace_by_renaming(staging_directory, output_directory)
    else:
        paths.move(staging_directory, output_directory)
        if is_durable:
            paths.sync_to_disk(paths.get_parent(output_directory))
    return manifest


def _is_occupied(path: str) -> bool:
    """On an object store, a directory without files counts as absent."""
    if not paths.exists(path):
        return False
    if paths.supports_rename(path):
        return True
    return bool(paths.list_files(path)) or paths.get_file_info(path).is_file


def _verify_staged_files(
    staging_directory: str, output_directory: str, written_files: Mapping[str, int]
) -> dict[str, int]:
    """Return the size of each reported staged file, by relative path. Delete all other files."""
    prefix = paths.resolve_file_system(staging_directory)[1] + "/"
    expected_sizes = {}
    for path, size in sorted(written_files.items()):
        _, native_path = paths.resolve_file_system(path)
        if native_path.startswith(prefix):
            expected_sizes[native_path.removeprefix(prefix)] = size
    actual_files = paths.list_files(staging_directory)
    for name, size in expected_sizes.items():
        if name not in actual_files or actual_files[name].size != size:
            state = f"has {actual_files[name].size:,}" if name in actual_files else "is missing"
            raise LexweaveError(
                f"{output_directory}: not written: a task wrote {size:,} bytes to {name}, which "
                f"now {state}. Check the storage, and run the job again."
            )
    # An unreported file is the output of an abandoned task attempt.
    for name in actual_files.keys() - expected_sizes.keys():
        paths.remove(paths.join(staging_directory, name))
    return expected_sizes


def _create_backup_path(output_directory: str) -> str:
    """Return a sibling path. The work directory would not keep the old result after a kill."""
    name = f"{paths.get_name(output_directory)}.replaced-{uuid.uuid4().hex[:8]}"
    return paths.join(paths.get_parent(output_directory), name)


def _replace_by_renaming(staging_directory: str, output_directory: str) -> None:
    backup_directory = _create_backup_path(output_directory)
    try:
        paths.move(output_directory, backup_directory)
        paths.move(staging_directory, output_directory)
    finally:
        if paths.exists(output_directory):
            paths.sync_to_disk(paths.get_parent(output_directory))
            paths.remove(backup_directory)
        else:
            paths.move(backup_directory, output_directory)


def _replace_by_copying(staging_directory: str, output_directory: str, names: list[str]) -> None:
    """Without a rename, the manifest commits: it is deleted before the parts and written after.

    `_SUCCESS` does the same for other programs; it is deleted first and written last. A backup of
    the old result is restored after a failure, and remains after a kill.
    """
    backup_directory = _create_backup_path(output_directory)
    old_names = list(paths.list_files(output_directory))
    _copy_files(output_directory, backup_directory, old_names)
    try:
        _replace_files(staging_directory, output_directory, names, old_names)
    except BaseException:
        _replace_files(backup_directory, output_directory, old_names, names)
        paths.remove(backup_directory)
        raise
    paths.remove(backup_directory)


def _replace_files(source: str, target: str, new_names: list[str], old_names: list[str]) -> None:
    """Delete `old_names` from the directory `target`, then copy `new_names` from `source`."""
    paths.make_directory(target)
    journal_path = paths.join(target, _JOURNAL)
    paths.write_bytes(journal_path, json.dumps([*new_names, *old_names, _JOURNAL]).encode())
    for name in sorted(old_names, key=_get_publication_rank, reverse=True):
        if name != _JOURNAL:
            paths.remove(paths.join(target, name))
    _copy_files(source, target, new_names)
    paths.remove(journal_path)


def _copy_files(source: str, target: str, names: list[str]) -> None:
    for directory in sorted(set(map(posixpath.dirname, names))):
        paths.make_directory(paths.join(target, directory))
    for name in sorted(names, key=_get_publication_rank):
        paths.copy(paths.join(source, name), paths.join(target, name))


def _get_publication_rank(name: str) -> tuple[bool, bool, bool]:
    """Order a result's files: data, the manifest, each table's `_SUCCESS`, then the result's."""
    return name == _SUCCESS, paths.get_name(name) == _SUCCESS, name == MANIFEST
