"""Resolve a job's input arguments to files, and fingerprint them for its checkpoints."""

import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from lexweave.engine.runtimes.sessions import is_spark_frame
from lexweave.errors import InputError, PathNotFoundError
from lexweave.io import paths
from lexweave.io.listing import list_inputs
from lexweave.io.paths import InputFile
from lexweave.job import spark_frames, staging
from lexweave.job.options import EngineOptions
from lexweave.job.parameter_names import is_python_call
from lexweave.job.path_arguments import get_path_patterns


class InputRegistry:
    """The input files of one job. Data that is not in files is staged in `scratch_directory`."""

    def __init__(self, options: EngineOptions, scratch_directory: str) -> None:
        self.files: list[InputFile] = []
        self._options = options
        self._scratch_directory = scratch_directory
        self._hash = hashlib.sha256()

    def get_fingerprint(self) -> str:
        """Return a hash of the path, size and time of each file, and of the staged data."""
        return self._hash.hexdigest()

    def add_dependency(self, digest: str) -> None:
        """Include `digest` in the fingerprint."""
        self._hash.update(digest.encode())

    def add_source(
        self,
        source: Any,
        columns: Sequence[str],
        convert: staging.TableConverter | None,
        accepts_strings: bool | None,
    ) -> list[InputFile]:
        """Register and return the files of `source`. See `Job.open_inputs`."""
        if accepts_strings is None:
            accepts_strings = _can_convert_strings(convert)
        if patterns := get_path_patterns(source, accepts_strings):
            may_be_text = accepts_strings and isinstance(source, str)
            files = _list_distinct_files(patterns, may_be_text)
            if self._is_positional_argument(source):
                files = [replace(file, read_options=self._options.read_options) for file in files]
            self._add_file_dependencies(files)
        elif is_spark_frame(source):
            files = self._open_frame(source, columns)
        else:
            table = staging.convert_to_table(source, columns, convert)
            names = staging.get_column_names(source) or staging.get_column_names(table)
            files = self._stage(staging.write_table, staging.select_columns(table, columns))
            files = [replace(file, origin="memory", source_columns=names) for file in files]
        self.files += files
        return files

    def _add_file_dependencies(self, files: list[InputFile]) -> None:
        self.add_dependency(repr([(file.path, file.size, file.modified_ns) for file in files]))

    def _is_positional_argument(self, source: Any) -> bool:
        return any(
            declaration.spec.positional and source is getattr(self._options, declaration.name)
            for declaration in self._options.list_declarations()
        )

    def _open_frame(self, frame: Any, columns: Sequence[str]) -> list[InputFile]:
        """Return the files that a Spark DataFrame scans, or else those of a copy."""
        selected = staging.select_columns(frame, columns)
        if files := spark_frames.find_scanned_files(selected):
            self._add_file_dependencies(files)
            self.add_dependency(repr(files[0].projection))
        else:
            files = self._stage(spark_frames.write_frame, selected)
        names = staging.get_column_names(frame)
        return [replace(file, origin="spark", source_columns=names) for file in files]

    def _stage(self, write: Callable[[Any, str, bool], str], table: Any) -> list[InputFile]:
        """Call `write(table, directory, needs_hash)`, and return the files that it wrote."""
        directory = paths.join(self._scratch_directory, f"input-{len(self.files)}")
        self.add_dependency(write(table, directory, bool(self._options.checkpoint)))
        files = list_inputs(directory)
        # A bad record is identified by its file's label and its row in that file.
        return [
            replace(file, label="the given data" + (f", part {number}" if len(files) > 1 else ""))
            for number, file in enumerate(files, 1)
        ]


def _list_distinct_files(
    patterns: list[str | os.PathLike[str]], may_be_text: bool
) -> list[InputFile]:
    """Return the files of `patterns` by path. `may_be_text`: the user may have passed a text."""
    try:
        files = {file.path: file for pattern in patterns for file in list_inputs(pattern)}
    except PathNotFoundError as error:
        if may_be_text and is_python_call():
            raise InputError(f"{error} A str is a path; pass texts in a list.") from None
        raise
    return [files[path] for path in sorted(files)]


def _can_convert_strings(convert: staging.TableConverter | None) -> bool:
    """Return whether a list of `str` is valid data for `convert`, as texts are and edges not."""
    if convert is None:
        return False
    try:
        convert([""])
    except InputError:
        return False
    return True
