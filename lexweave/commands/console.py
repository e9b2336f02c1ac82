"""Printable jobs on the command line: they read `-`, and print when `--out` is absent."""

import contextlib
import os
import sys
import tempfile
from dataclasses import replace
from typing import Any

from lexweave.commands.execution import execute_command
from lexweave.commands.registry import Command
from lexweave.errors import InputError
from lexweave.io import paths
from lexweave.io.work_directories import WorkDirectory
from lexweave.job.path_arguments import PathArgument
from lexweave.result import Result


def run_on_console(command: Command, options: Any, is_submitted: bool) -> dict[str, Any]:
    """Run a printable command, and return its manifest.

    With `--json` and no `--out`, the rows of each table are added to the manifest.
    """
    default_parent = tempfile.gettempdir()
    if options.out:
        default_parent = paths.get_parent(paths.make_absolute(options.out))
    work_directory = WorkDirectory(paths.make_absolute(options.scratch or default_parent))
    stdin_path = paths.join(work_directory.path, "stdin")
    output_directory = options.out or paths.join(work_directory.path, "result")
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(work_directory.remove)
        try:
            file_options = _replace_standard_input(options, stdin_path)
            manifest = execute_command(command, file_options, output_directory, is_submitted)
        except InputError as error:
            raise InputError(str(error).replace(stdin_path, "stdin")) from None
        if options.out:
            return manifest
        result = Result(output_directory)
        if options.json:
            return manifest | {name: result.table(name).to_pylist() for name in result.tables}
        for line in command.import_module().format_result(options, result):
            print(line)
        sys.stdout.flush()
        return manifest


def _replace_standard_input(options: Any, stdin_path: str) -> Any:
    """Replace each input `-` by `stdin_path`, where the workers can read standard input."""

    def replace_value(value: Any) -> Any:
        if isinstance(value, list):
            return [replace_value(item) for item in value]
        if not isinstance(value, str | os.PathLike) or os.fspath(value) != "-":
            return value
        if not paths.exists(stdin_path):
            paths.write_bytes(stdin_path, sys.stdin.buffer.read())
        return PathArgument(stdin_path)

    inputs = {
        declaration.name: replace_value(getattr(options, declaration.name))
        for declaration in options.list_declarations()
        if declaration.spec.positional
    }
    return replace(options, **inputs)
