"""Declare a job's options once, for the command line, a config file and Python.

`lexweave --help` imports this module, so it imports nothing heavy.
"""

import codecs
import dataclasses
import difflib
import inspect
import math
import numbers
import os
import types
import typing
from collections.abc import Mapping
from dataclasses import MISSING, dataclass
from typing import Any, Self

from lexweave.errors import InputError, redact_credentials
from lexweave.io.read_options import INPUT_FORMATS, QUOTING_STYLES, ReadOptions
from lexweave.job.parameter_names import is_python_call
from lexweave.job.path_arguments import PathArgument


@dataclass(frozen=True)
class OptionSpec:
    help: str
    metavar: str | None = None
    minimum: float | None = None
    maximum: float | None = None
    choices: tuple[str, ...] = ()
    #: For a positional argument, how many it takes, as argparse counts them.
    positional: str | None = None
    #: False if the option cannot change the result, so that a resumed job may change it.
    affects_result: bool = True
    #: The flag may be given several times. The value is a tuple.
    repeats: bool = False


def option(default: Any, help: str, metavar: str | None = None, **rules: Any) -> Any:
    """Declare a field of an `Options` class. `rules` are further fields of `OptionSpec`."""
    return dataclasses.field(default=default, metadata={"spec": OptionSpec(help, metavar, **rules)})


def required(help: str, metavar: str | None = None, **rules: Any) -> Any:
    """Declare an option that has no default."""
    return option(MISSING, help, metavar, **rules)


def argument(help: str, metavar: str, many: bool = False, **rules: Any) -> Any:
    """Declare a positional argument. With `many`, the command line takes several values."""
    return required(help, metavar, positional="+" if many else "1", **rules)


def format_flag(name: str) -> str:
    return f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}"


#: For each value type: the classes that convert to it, and its name in an error message.
_ACCEPTED_TYPES: dict[type, tuple[type, str]] = {
    int: (numbers.Integral, "an integer"),
    float: (numbers.Real, "a number"),
    bool: (bool, "true or false"),
    str: (str, "a string"),
}


@dataclass(frozen=True)
class OptionDeclaration:
    name: str
    #: The type of a value, or `object` for an input, which may be a path or the data itself.
    value_type: type
    default: Any
    spec: OptionSpec

    @property
    def is_input(self) -> bool:
        return self.value_type is object

    @property
    def accepts_number(self) -> bool:
        """Whether a string option also takes an integer: a vertex id or a column number."""
        return self.value_type is str and self.spec.metavar in ("ID", "COLUMN")

    @property
    def metavar(self) -> str:
        return self.spec.metavar or {int: "N", float: "X"}.get(self.value_type, "NAME")

    @property
    def label(self) -> str:
        """What a message calls this option."""
        if not self.spec.positional:
            return format_flag(self.name)
        return self.name if is_python_call() else self.spec.metavar or self.name

    def validate(self, value: Any) -> Any:
        """Return `value` converted to this option's type, or raise `InputError`."""
        if not self.spec.repeats:
            return self._validate_scalar(value)
        values = value if isinstance(value, list | tuple) else [value]
        return tuple(map(self._validate_scalar, values))

    def _validate_scalar(self, value: Any) -> Any:
        spec, label = self.spec, self.label
        if isinstance(value, os.PathLike):
            value = os.fspath(value)
        if self.is_input:
            return value
        is_boolean = isinstance(value, bool)
        if self.accepts_number and isinstance(value, numbers.Integral) and not is_boolean:
            value = str(value)
        accepted_type, type_name = _ACCEPTED_TYPES[self.value_type]
        if not isinstance(value, accepted_type) or is_boolean != (self.value_type is bool):
            raise InputError(f"{label} must be {type_name}, not {value!r}.")
        value = self.value_type(value)
        if value == "" or (self.value_type is float and not math.isfinite(value)):
            raise InputError(f"{label} cannot be {value!r}.")
        if spec.choices and value not in spec.choices:
            raise InputError(f"{label} must be one of {', '.join(spec.choices)}, not {value!r}.")
        if spec.minimum is not None and value < spec.minimum:
            raise InputError(f"{label} must be at least {spec.minimum}, not {value}.")
        if spec.maximum is not None and value > spec.maximum:
            raise InputError(f"{label} must be at most {spec.maximum}, not {value}.")
        return value


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of every command."""

    #: The names of the options that the user set.
    given: frozenset[str] = dataclasses.field(default=frozenset(), compare=False, repr=False)
    config: str | None = option(
        None,
        "TOML file with the same names as these flags; flags win",
        "FILE",
        affects_result=False,
    )
    encoding: str = option("utf-8", "encoding of text inputs", "NAME")
    header: bool | None = option(None, "whether a table's first row names its columns")
    input_format: str = option("auto", "format of the main input", choices=INPUT_FORMATS)
    delimiter: str | None = option(
        None, "field separator of text tables: one character, tab or space", "TEXT"
    )
    skip_rows: int = option(0, "lines to skip at the top of each text table", minimum=0)
    quoting: str = option("auto", "how text tables quote fields", choices=QUOTING_STYLES)
    json: bool = option(
        False, "print the manifest or the metrics as one JSON object", affects_result=False
    )
    quiet: bool = option(False, "show no progress", affects_result=False)

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding)
        except LookupError:
            raise InputError(f"--encoding: no text encoding is named {self.encoding!r}.") from None
        _ = self.read_options  # Its constructor checks --delimiter.

    @property
    def read_options(self) -> ReadOptions:
        return ReadOptions(self.input_format, self.delimiter, self.skip_rows, self.quoting)

    @classmethod
    def list_declarations(cls) -> list[OptionDeclaration]:
        """List the options, a job's own before those that it inherits."""
        fields = {field.name: field for field in dataclasses.fields(cls) if field.metadata}
        names = (name for base in cls.__mro__ for name in inspect.get_annotations(base))
        return [_declare_field(fields[name]) for name in dict.fromkeys(names) if name in fields]

    @classmethod
    def create(cls, values: Mapping[str, Any]) -> Self:
        """Validate the user's `values`, and add those of `--config`. None means not given."""
        declarations = {declaration.name: declaration for declaration in cls.list_declarations()}
        values = _validate_values(values, declarations)
        if config_path := values.get("config"):
            values = _load_config_values(config_path, declarations) | values
        for name, declaration in declarations.items():
            if declaration.default is MISSING and name not in values:
                raise InputError(f"{declaration.label} is required: {declaration.spec.help}.")
        return cls(given=frozenset(values), **values)

    def to_manifest(self, result_options_only: bool = False) -> dict[str, Any]:
        """Return the values as JSON types. Inputs are recorded separately, as files."""
        values = {}
        for declaration in self.list_declarations():
            is_excluded = result_options_only and not declaration.spec.affects_result
            if not (declaration.is_input or is_excluded):
                value = getattr(self, declaration.name)
                is_string = isinstance(value, str)
                values[declaration.name] = redact_credentials(value) if is_string else value
        return values


def _declare_field(field: dataclasses.Field[Any]) -> OptionDeclaration:
    value_type: Any = field.type
    if isinstance(value_type, types.UnionType | types.GenericAlias):
        value_type = typing.get_args(value_type)[0]
    value_type = object if value_type is Any else value_type
    return OptionDeclaration(field.name, value_type, field.default, field.metadata["spec"])


def _validate_values(
    values: Mapping[str, Any], declarations: Mapping[str, OptionDeclaration]
) -> dict[str, Any]:
    for name in values.keys() - declarations.keys():
        similar_names = difflib.get_close_matches(name, declarations, 1)
        hint = f" Did you mean {similar_names[0]!r}?" if similar_names else ""
        raise InputError(f"unknown option {name!r}.{hint}")
    return {
        name: declarations[name].validate(value)
        for name, value in values.items()
        if value is not None
    }


def _load_config_values(path: str, declarations: Mapping[str, OptionDeclaration]) -> dict[str, Any]:
    settings = _read_config(path)
    try:
        values = _validate_values(settings, declarations)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    for name, value in values.items():
        # From Python, a list of strings would be texts.
        if declarations[name].is_input and isinstance(value, list):
            values[name] = [PathArgument(item) if isinstance(item, str) else item for item in value]
    return values


def _read_config(path: str) -> dict[str, Any]:
    import tomllib

    from lexweave.io import paths
    from lexweave.io.listing import list_inputs

    [file, *_] = list_inputs(path)
    try:
        settings = tomllib.loads(codecs.decode(paths.read_bytes(file.path), "utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: not valid TOML in UTF-8: {error}") from None
    return {name.replace("-", "_"): value for name, value in settings.items()}
