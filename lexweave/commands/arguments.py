"""Parse a command line, with a parser that is built from the command's option declarations."""

import argparse
from collections.abc import Sequence
from dataclasses import MISSING
from typing import Any, NoReturn

from lexweave import __version__
from lexweave.commands.registry import COMMANDS, GROUPS, Command
from lexweave.job.option_spec import OptionDeclaration, format_flag
from lexweave.job.options import EngineOptions
from lexweave.job.path_arguments import PathArgument


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See {self.prog} --help.\n")


def parse_command_line(argv: Sequence[str]) -> tuple[Command, dict[str, Any]]:
    """Return the command and its option values, with None for an option that was not given."""
    command = _parse_command_name(list(argv))
    arguments = argv[len(command.name.split()) :]
    values = vars(_create_parser(command).parse_intermixed_args(arguments))
    return command, {name: value for name, value in values.items() if value != []}


def _parse_command_name(argv: list[str]) -> Command:
    listing = "\n".join(f"  {command.name:21}{command.summary}" for command in COMMANDS.values())
    parser = _Parser(
        "lexweave",
        usage="lexweave JOB [options]",
        description=f"Pregel-style graph jobs for NLP.\n\njobs:\n{listing}",
        epilog="`lexweave JOB --help` lists a job's options.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"lexweave {__version__}")
    parser.add_argument("job", choices=COMMANDS, metavar="JOB", help=argparse.SUPPRESS)
    if argv and argv[0] in GROUPS:
        has_second_word = len(argv) > 1 and not argv[1].startswith("-")
        argv = [" ".join(argv[:2])] if has_second_word else []
    return COMMANDS[parser.parse_args(argv[:1] or ["--help"]).job]


def _create_parser(command: Command) -> _Parser:
    parser = _Parser(f"lexweave {command.name}", description=command.sentence, allow_abbrev=False)
    common_group = parser.add_argument_group("options of every job")
    common_names = {declaration.name for declaration in EngineOptions.list_declarations()}
    for declaration in command.options.list_declarations():
        _add_argument(common_group if declaration.name in common_names else parser, declaration)
    return parser


def _add_argument(parser: Any, declaration: OptionDeclaration) -> None:
    spec, value_type, default = declaration.spec, declaration.value_type, declaration.default
    flag = format_flag(declaration.name)
    help_text = spec.help + (f": {', '.join(spec.choices)}" if spec.choices else "")
    if value_type is bool:
        action: Any = argparse.BooleanOptionalAction if default is None else "store_true"
        parser.add_argument(flag, action=action, default=None, help=help_text)
        return
    if default not in (None, MISSING, ()):
        help_text += f" (default: {default[0] if spec.repeats else default})"
    settings = {
        "type": PathArgument if declaration.is_input else value_type,
        "metavar": declaration.metavar,
        "help": help_text,
    }
    if spec.positional:
        # Optional here, since a config file may give it.
        nargs = "?" if spec.positional == "1" else "*"
        parser.add_argument(declaration.name, nargs=nargs, **settings)
    else:
        parser.add_argument(flag, action="append" if spec.repeats else "store", **settings)
