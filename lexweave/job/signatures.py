"""Derive a typed Python signature from option declarations."""

import inspect
import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import MISSING
from typing import Any, Literal

from lexweave.job.option_spec import OptionDeclaration

_PATH_METAVARS = ("DIR", "FILE", "NET")


def create_signature(
    declarations: Iterable[OptionDeclaration],
    positional_names: Collection[str],
    return_type: Any = inspect.Signature.empty,
) -> inspect.Signature:
    """Return a signature in which all options but `positional_names` are keyword-only."""
    parameter = inspect.Parameter
    parameters = []
    for declaration in declarations:
        is_positional = declaration.name in positional_names
        parameters.append(
            parameter(
                declaration.name,
                parameter.POSITIONAL_OR_KEYWORD if is_positional else parameter.KEYWORD_ONLY,
                default=parameter.empty if declaration.default is MISSING else declaration.default,
                annotation=_create_annotation(declaration),
            )
        )
    return inspect.Signature(parameters, return_annotation=return_type)


def _create_annotation(declaration: OptionDeclaration) -> Any:
    """Return the type of the values that an option accepts from Python."""
    if declaration.is_input:
        return Any
    spec = declaration.spec
    annotation: Any = declaration.value_type
    if spec.choices:
        annotation = Literal[spec.choices]
    elif spec.metavar in _PATH_METAVARS:
        annotation = str | os.PathLike[str]
    elif declaration.accepts_number:
        annotation = str | int
    if spec.repeats:
        annotation = annotation | Sequence[annotation]
    return annotation | None if declaration.default in (None, ()) else annotation
