"""List the data files of a path, a directory or a glob, by Spark's rules."""

import errno
import fnmatch
import os
import posixpath
import re

from pyarrow import fs

from lexweave.errors import InputError, PathNotFoundError
from lexweave.io import paths, spark_layout
from lexweave.io.paths import InputFile

_MAX_PARTITION_DEPTH = 6
_WILDCARD = re.compile(r"[*?\[]")
_LOG_DIRECTORY_BY_TABLE_FORMAT = {"delta": "_delta_log", "hudi": ".hoodie"}
_TABLE_LOG_FILE = re.compile(r"(^|/)(_delta_log|\.hoodie)/|\.metadata\.json$")
#: A partition, a glob, or a directory that a versioned table format creates.
_TABLE_SUBDIRECTORY = re.compile(r"[=*?\[]|^(data|metadata|_delta_log|\.hoodie|\w\w)$")

#: Directory entries by path relative to a root directory, whose own relative path is "".
type _Entries = dict[str, fs.FileInfo]


def list_inputs(pattern: str | os.PathLike[str]) -> list[InputFile]:
    """Return the files that `pattern` names, sorted, with their partition values.

    Hidden and uncommitted files are omitted. It is an error if no file remains.
    """
    path = paths.make_absolute(pattern)
    entry = _get_input_info(path)
    is_directory = entry.type == fs.FileType.Directory
    _refuse_versioned_table(path if is_directory else paths.get_parent(path))
    if entry.is_file:
        return [InputFile(path, entry.size, entry.mtime_ns or 0)]
    if entry.type == fs.FileType.Unknown:
        raise InputError(f"{pattern}: not a regular file. Save the data to a file first.")
    root, components = (path, []) if is_directory else _split_glob(path)
    files = _list_data_files(root, components)
    if not files and is_directory:
        raise InputError(f"{pattern}: the directory holds no files.")
    if not files:
        raise PathNotFoundError(f"{pattern}: no such file or directory.")
    partition_values = spark_layout.parse_partition_values(list(files))
    return [
        InputFile(
            paths.join(root, name),
            file.size,
            file.mtime_ns or 0,
            is_part=len(files) > 1,
            partition_values=values,
        )
        for (name, file), values in zip(files.items(), partition_values, strict=True)
    ]


def _get_input_info(path: str) -> fs.FileInfo:
    """Like `get_file_info`, but a string that cannot be a path, such as a text, is not found."""
    try:
        if "\0" not in path:
            return paths.get_file_info(path)
    except OSError as error:
        if error.errno != errno.ENAMETOOLONG:
            raise
    raise PathNotFoundError(f"{paths.get_name(path)[:60]!r}...: no such file or directory.")


def _split_glob(pattern: str) -> tuple[str, list[str]]:
    """Return the directory before the first wildcard, and the path components after it."""
    root = pattern
    components: list[str] = []
    while _WILDCARD.search(paths.split_query(root)[0]) and not paths.is_directory(root):
        if root == paths.get_parent(root):
            break
        components.insert(0, paths.get_name(root))
        root = paths.get_parent(root)
    return root, components


def _list_data_files(root: str, components: list[str]) -> _Entries:
    """Return the data files in or below the entries that the glob `components` match."""
    # A pattern such as `_part*` or `.cache` selects hidden names explicitly.
    hidden_patterns = list(filter(spark_layout.is_hidden, components))
    files: _Entries = {}
    for match, entry in _match_glob(root, components).items():
        if posixpath.basename(match) == "_delta_log" or match.endswith(".metadata.json"):
            _refuse_versioned_table(paths.get_parent(paths.join(root, match)))
        if not _is_visible(match, hidden_patterns):
            continue
        if entry.is_file:
            files[match] = entry
        elif entry.type == fs.FileType.Directory:
            for name, file in paths.list_files(_join_relative(root, match)).items():
                if _TABLE_LOG_FILE.search(name):
                    _refuse_versioned_table(paths.get_parent(paths.join(root, match, name)))
                if _is_visible(name, []):
                    files[posixpath.join(match, name)] = file
    return _drop_uncommitted_files(root, dict(sorted(files.items())))


def _is_visible(relative_path: str, hidden_patterns: list[str]) -> bool:
    """Return whether each hidden component of `relative_path` matches one of the patterns."""
    return all(
        any(fnmatch.fnmatchcase(component, pattern) for pattern in hidden_patterns)
        for component in filter(spark_layout.is_hidden, relative_path.split("/"))
    )


def _join_relative(root: str, relative_path: str) -> str:
    return paths.join(root, relative_path) if relative_path else root


def _match_glob(root: str, components: list[str]) -> _Entries:
    """Return the files and directories below `root` that match the glob `components`."""
    matches = {"": paths.get_file_info(root)}
    for component in components:
        directories = {
            name: entry for name, entry in matches.items() if entry.type == fs.FileType.Directory
        }
        matches = dict(directories) if component == "**" else {}
        for directory in directories:
            path = _join_relative(root, directory)
            # As in a shell, nothing matches in an unreadable directory, such as lost+found.
            if not paths.is_local(path) or os.access(path, os.X_OK):
                for name, entry in _match_component(path, component).items():
                    matches[posixpath.join(directory, name)] = entry
    return matches


def _match_component(directory: str, component: str) -> _Entries:
    if not _WILDCARD.search(component):
        return {component: paths.get_file_info(paths.join(directory, component))}
    file_system, native_path = paths.resolve_file_system(directory)
    entries = file_system.get_file_info(fs.FileSelector(native_path, recursive=component == "**"))
    children = {posixpath.relpath(entry.path, native_path): entry for entry in entries}
    return {name: entry for name, entry in children.items() if fnmatch.fnmatchcase(name, component)}


def _drop_uncommitted_files(root: str, files: _Entries) -> _Entries:
    """In the output of a Spark streaming query, keep only the files that its log lists."""
    if not files:
        return files
    directories = {""}
    for directory in set(map(posixpath.dirname, files)):
        while directory not in directories:
            directories.add(directory)
            directory = posixpath.dirname(directory)
    for directory in sorted(directories):
        # A partition has no separate log, and each check is a request on an object store.
        if "=" in posixpath.basename(directory):
            continue
        if paths.is_directory(paths.join(root, directory, spark_layout.STREAM_LOG)):
            prefix = posixpath.join(directory, "")
            committed = _list_committed_files(_join_relative(root, directory))
            files = {
                name: file
                for name, file in files.items()
                if not name.startswith(prefix) or name.removeprefix(prefix) in committed
            }
    return files


def _list_committed_files(directory: str) -> set[str]:
    """Return the relative paths of the files in the streaming log of `directory`."""
    log_directory = paths.join(directory, spark_layout.STREAM_LOG)
    log_names = spark_layout.select_current_logs(paths.list_files(log_directory))
    logs = (paths.read_bytes(paths.join(log_directory, name)) for name in log_names)
    try:
        logged_paths = spark_layout.parse_committed_paths(logs)
    except (ValueError, KeyError, AttributeError, TypeError):
        raise InputError(f"{log_directory}: not a readable log of a streaming query.") from None
    existing_files = paths.list_files(directory)
    committed = set()
    for path in sorted(logged_paths):
        name = spark_layout.find_relative_name(path, existing_files)
        if name is None:
            raise InputError(f"{log_directory}: lists {path}, which is not in {directory}.")
        committed.add(name)
    return committed


def _refuse_versioned_table(directory: str) -> None:
    """Raise if `directory` is in a Delta, Hudi or Iceberg table, whose files keep deleted rows."""
    for _ in range(_MAX_PARTITION_DEPTH):
        if table_format := _detect_table_format(directory):
            article = "an" if table_format == "iceberg" else "a"
            raise InputError(
                f"{directory}: is {article} {table_format.title()} table, whose files hold deleted "
                f'rows too. From Python, pass spark.read.format("{table_format}").load(...).'
            )
        # The user may have no permission to list the parent of any other directory.
        if not _TABLE_SUBDIRECTORY.search(paths.get_name(directory)):
            return
        directory = paths.get_parent(directory)


def _detect_table_format(directory: str) -> str | None:
    for table_format, log_directory in _LOG_DIRECTORY_BY_TABLE_FORMAT.items():
        if paths.is_directory(paths.join(directory, log_directory)):
            return table_format
    metadata = paths.join(directory, "metadata")
    if not paths.is_directory(metadata):
        return None
    return "iceberg" if fnmatch.filter(paths.list_files(metadata), "*.metadata.json*") else None
