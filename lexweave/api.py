"""The commands as Python functions. They take the same options, with `_` for `-`."""

import contextlib
import functools
import os
from collections.abc import Callable
from typing import Any

from lexweave.commands.docstrings import create_docstring
from lexweave.commands.execution import execute_command, writes_result
from lexweave.commands.registry import COMMANDS, Command
from lexweave.errors import InputError
from lexweave.io import paths
from lexweave.job.context import create_temporary_directory
from lexweave.job.options import EngineOptions
from lexweave.job.parameter_names import python_entry_point
from lexweave.job.signatures import create_signature
from lexweave.result import Result


def load(path: str | os.PathLike[str]) -> Result:
    """Open a result directory.

    Examples
    --------
    >>> lexweave.load("model").find_neighbours("river")
    """
    return Result(path)


def evaluate(task: str, *arguments: Any, **options: Any) -> dict[str, Any]:
    """Run `lexweave evaluate TASK`, and return its metrics.

    It is the same as `lexweave.evaluate_TASK`, whose docstring lists the options.

    Examples
    --------
    >>> lexweave.evaluate("tags", "tags", "dev.conll")
    """
    tasks = [name.removeprefix("evaluate ") for name in COMMANDS if name.startswith("evaluate ")]
    if task not in tasks:
        raise InputError(f"task must be one of {', '.join(tasks)}, not {task!r}.")
    return get_function(f"evaluate {task}")(*arguments, **options)


@functools.cache
def get_function(command_name: str) -> Callable[..., Any]:
    """Return the Python function of a command. `__init__.pyi` has its static type."""
    command = COMMANDS[command_name]
    return_type = Result if issubclass(command.options, EngineOptions) else dict[str, Any]
    positional_names = command.list_positional_names()

    def call_command(*arguments: Any, **keywords: Any) -> Any:
        positional_values = dict(zip(positional_names, arguments, strict=False))
        if len(arguments) > len(positional_names) or keywords.keys() & positional_values.keys():
            raise TypeError(
                f"{command.identifier}() takes {', '.join(positional_names)} and then keywords"
            )
        return _run_command(command, command.options.create(positional_values | keywords))

    function: Any = python_entry_point(call_command)
    function.__name__ = function.__qualname__ = command.identifier
    # With this module name, pickle finds the function, as `multiprocessing` needs.
    function.__module__ = "lexweave"
    function.__doc__ = create_docstring(command)
    function.__signature__ = create_signature(
        command.list_parameters(), positional_names, return_type
    )
    return function


def _run_command(command: Command, options: Any) -> Result | dict[str, Any]:
    if not writes_result(options):
        metrics = execute_command(command, options)
        return {name: value for name, value in metrics.items() if name != "text"}
    if options.out:
        execute_command(command, options, options.out)
        return Result(options.out)
    with contextlib.ExitStack() as cleanup:
        temporary_directory = create_temporary_directory(options)
        cleanup.callback(temporary_directory.remove)
        output_directory = paths.join(temporary_directory.path, command.identifier)
        execute_command(command, options, output_directory)
        result = Result(output_directory, owns_files=True)
        cleanup.pop_all()
    return result
