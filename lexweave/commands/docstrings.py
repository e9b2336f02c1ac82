"""The docstring of each command's Python function."""

import textwrap

from lexweave.commands.registry import Command
from lexweave.job.options import EngineOptions

_DOCSTRING_WIDTH = 92


def create_docstring(command: Command, includes_common_options: bool = True) -> str:
    """Return the summary, the parameters, the result's tables and an example."""
    common_names = {declaration.name for declaration in EngineOptions.list_declarations()}
    is_job = issubclass(command.options, EngineOptions)
    lines = [command.sentence, "", "Parameters", "----------"]
    for declaration in command.list_parameters():
        if includes_common_options or declaration.name not in common_names:
            lines += _wrap_entry(declaration.name, declaration.spec.help)
    lines += ["", "Returns", "-------"]
    if is_job:
        lines.append("A `Result`, with those of these tables that the options call for:")
        for name, columns in command.tables.items():
            lines += _wrap_entry(name, columns)
    else:
        lines.append("A dict of metrics, as `--json` prints it.")
    lines += ["", "Examples", "--------", f">>> {command.format_example()}"]
    return "\n".join(lines)


def _wrap_entry(name: str, description: str) -> list[str]:
    return textwrap.wrap(f"{name} : {description}", _DOCSTRING_WIDTH, subsequent_indent="    ")
