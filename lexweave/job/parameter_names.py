"""Messages are written with command-line flags. For Python callers, name parameters instead."""

import contextlib
import contextvars
import functools
import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from lexweave.errors import LexweaveError

if TYPE_CHECKING:
    from lexweave.job.option_spec import OptionDeclaration

#: What may hold the user's text: a leading file name, a quoted value, a command in backticks.
_VERBATIM = r"""^(?:/|\w+://).*?:\s|(?<!\w)(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")|`[^`]*`"""
_FLAG = (
    r"(?P<verb>\b(?:[Pp]ass|[Aa]dd|[Uu]se|[Ww]ith|[Ww]ithout|or) )?"
    r"(?<![^\s(])(?P<flag>--[a-z][a-z0-9]*(?:-[a-z0-9]+)*|-[a-z])(?![\w/=-]|\.\w)"
    r"(?: (?P<value>-?[\w-]+(?:\.[0-9]+)?))?"
)
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?(e-?[0-9]+)?")
#: Values with a special meaning, of options that otherwise take a path.
_KEYWORD_VALUES = ("wordnet",)
_PLACEHOLDERS = ("N", "X", "NAME")


class PythonCall(NamedTuple):
    #: What the user passed. Strings and paths among them are never rewritten.
    arguments: tuple[Any, ...]
    #: The caller's name for each option whose name differs, such as "minCount" for "min_count".
    aliases: dict[str, str]


_current_call = contextvars.ContextVar[PythonCall | None]("python_call", default=None)
_is_command_line = contextvars.ContextVar("is_command_line", default=False)


@contextlib.contextmanager
def use_flag_names() -> Iterator[None]:
    """Keep the flags in messages, even where a command calls a Python entry point."""
    token = _is_command_line.set(True)
    try:
        yield
    finally:
        _is_command_line.reset(token)


@contextlib.contextmanager
def use_parameter_names(arguments: Iterable[Any] = ()) -> Iterator[None]:
    """Rewrite the flags in errors and progress lines. A nested block inherits the aliases."""
    if _is_command_line.get():
        yield
        return
    outer_call = _current_call.get()
    call = PythonCall(tuple(arguments), dict(outer_call.aliases) if outer_call else {})
    token = _current_call.set(call)
    try:
        yield
    except LexweaveError as error:
        error.args = (rewrite_flags(str(error), call),)
        raise
    finally:
        _current_call.reset(token)


def python_entry_point[**Parameters, Value](
    function: Callable[Parameters, Value],
) -> Callable[Parameters, Value]:
    """Decorate a function or method that users call, so that its errors name parameters."""

    @functools.wraps(function)
    def call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Value:
        with use_parameter_names([*arguments, *keywords.values()]):
            return function(*arguments, **keywords)

    return call


def is_python_call() -> bool:
    return _current_call.get() is not None


def add_parameter_aliases(aliases: Mapping[str, str]) -> None:
    """Give the caller's names for options, for the rest of the current entry point."""
    if call := _current_call.get():
        call.aliases.update(aliases)


def _rewrite_log_record(record: logging.LogRecord) -> bool:
    if call := _current_call.get():
        record.msg, record.args = "%s", (rewrite_flags(record.getMessage(), call),)
    return True


logging.getLogger("lexweave").addFilter(_rewrite_log_record)


def rewrite_flags(message: str, call: PythonCall) -> str:
    """Rewrite `--skip-rows 2` as `skip_rows=2`, and `--no-header` as `header=False`."""
    if not re.search(_FLAG, message):
        return message
    literals = map(re.escape, _find_quoted_arguments(message, call.arguments))
    pattern = "|".join([*literals, _VERBATIM, _FLAG])
    return re.sub(pattern, lambda match: _rewrite_match(match, call.aliases), message)


def _find_quoted_arguments(message: str, arguments: Iterable[Any]) -> list[str]:
    """Return the user's strings and paths that are in `message` and look as if they held a flag."""
    values = [
        os.fspath(value)
        for argument in arguments
        for value in (argument if isinstance(argument, list | tuple) else [argument])
        if isinstance(value, str | os.PathLike)
    ]
    quoted_values = {value for value in values if value in message and re.search(_FLAG, value)}
    return sorted(quoted_values, key=len, reverse=True)


def _rewrite_match(match: re.Match[str], aliases: Mapping[str, str]) -> str:
    if not match["flag"]:
        return match[0]
    name = match["flag"].lstrip("-").replace("-", "_")
    is_negated = not _find_options(name) and name.startswith("no_")
    name = name.removeprefix("no_") if is_negated else name
    options = _find_options(name)
    if not options:
        return match[0]
    verb, value = match["verb"] or "", match["value"] or ""
    parameter = verb + aliases.get(name, name)
    following_word = f" {value}" if value else ""
    if is_negated:
        return f"{parameter}=False{following_word}"
    if all(option.value_type is bool for option in options):
        return f"{parameter}=True{following_word}" if verb else parameter + following_word
    if value in _KEYWORD_VALUES or any(value in option.spec.choices for option in options):
        return f"{parameter}={value!r}"
    if _NUMBER.fullmatch(value) or value in (*_PLACEHOLDERS, *(o.spec.metavar for o in options)):
        return f"{parameter}={value}"
    return parameter + following_word


@functools.cache
def _find_options(name: str) -> list["OptionDeclaration"]:
    """Return each command's declaration of the option `name`."""
    from lexweave.commands.registry import COMMANDS

    options = (
        option for command in COMMANDS.values() for option in command.options.list_declarations()
    )
    return [option for option in options if option.name == name]
