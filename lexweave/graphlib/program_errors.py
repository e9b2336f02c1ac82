"""Report in one or two lines why a user's vertex program does not compile or run."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

import numba
import numpy as np
from numba.core import types

from lexweave.errors import InputError
from lexweave.graphlib.vertex import MAX_TALLIES, Context, Vertex, VertexProgram
from lexweave.graphlib.vertex_kernels import VertexColumns, compile_program
from lexweave.kernels.arrays import freeze_arrays

_MAX_REASON_LENGTH = 160
_TERMINAL_STYLE = re.compile(r"\x1b\[[0-9;]*m")
#: Numba's messages, and their replacements.
_REASON_TEMPLATES = {
    r"No implementation of function .*?>>> ([^\n]*)": r"Numba has no \1",
    r"Untyped global name '(\w+)'": r"\1 is not a number, an array or a Numba function",
    r"Unknown attribute '(\w+)' of type Vertex": (
        rf"a vertex has no '\1', only {', '.join(Vertex._fields)}"
    ),
    r"Unknown attribute '(\w+)' of type Context": (
        rf"a context has no '\1', only {', '.join(Context._fields)}"
    ),
}


def check_program(program: VertexProgram) -> None:
    """Compile `program` for the types that it will run on, or raise an `InputError`."""
    values = np.zeros((0, *program.value_shape), program.dtype)
    messages = np.zeros((0, *program.message_shape), program.dtype)
    integers, floats, flags = np.zeros(0, np.int64), np.zeros(0), np.zeros(0, bool)
    columns = freeze_arrays(VertexColumns(integers, floats, flags, values))
    context = freeze_arrays(Context(0, 0, np.zeros(MAX_TALLIES), floats))
    edges = freeze_arrays((values, integers, integers, np.zeros(0, np.uint32), floats))
    kernels = compile_program(program)
    try:
        kernels.start(*columns, context, values, floats)
        kernels.scatter(*columns, *edges, messages, flags)
        kernels.update(*columns, context, integers, messages, values, flags, floats)
    except Exception as error:
        # Numba raises several unrelated classes, and Python's own for some bytecode.
        fallback = f"the vertex program does not compile: {_extract_reason(error)}."
        raise InputError(_find_faulty_function(program, context) or fallback) from None


@contextlib.contextmanager
def report_program_errors() -> Iterator[None]:
    """Convert the errors that a program's kernel raises at run time to `InputError`."""
    try:
        yield
    except (ValueError, IndexError) as error:
        raise InputError(f"the vertex program failed: {_extract_reason(error)}.") from None


def _find_faulty_function(program: VertexProgram, context: Context) -> str | None:
    """Compile each function alone, and describe the first with an error or a wrong result type."""
    value = np.zeros((1, *program.value_shape), program.dtype)[0]
    message = np.zeros((1, *program.message_shape), program.dtype)[0]
    vertex = Vertex(0, value, 0.0, False, freeze_arrays(value))
    arguments = {
        "start": (vertex, context),
        "message": (freeze_arrays(vertex), 1.0),
        "update": (vertex, message, context),
        "halt": (value, value),
        "tally": (vertex, value),
    }
    for name, function in program.get_functions().items():
        function = getattr(function, "py_func", function)
        location = f"{function.__code__.co_filename}:{function.__code__.co_firstlineno}"
        dispatcher = numba.njit(error_model="numpy")(function)
        try:
            dispatcher.compile(tuple(map(numba.typeof, arguments[name])))
        except Exception as error:
            source = getattr(error, "loc", None)
            if source and source.filename == function.__code__.co_filename:
                location = f"{source.filename}:{source.line}"
            return (
                f"{location}: the vertex program's {name} does not compile: "
                f"{_extract_reason(error)}. It may use numbers, arrays, math and NumPy."
            )
        result_type = dispatcher.nopython_signatures[0].return_type
        if expected := _describe_expected_result(program, name, result_type):
            return (
                f"{location}: the vertex program's {name} returns {result_type}; "
                f"expected {expected}."
            )
    return None


def _describe_expected_result(program: VertexProgram, name: str, result_type: Any) -> str | None:
    """Return None if the function `name` may return `result_type`."""
    is_number = isinstance(result_type, types.Number | types.Boolean)
    if name == "halt":
        return None if is_number else "True or False"
    if name == "tally":
        return None if isinstance(result_type, types.UniTuple) else "a tuple of floats"
    if is_number:
        return None
    if not (program.message_shape if name == "message" else program.value_shape):
        return "a number, or a vector if the program has a width"
    is_vector = isinstance(result_type, types.Array | types.BaseTuple | types.List)
    return None if is_vector else "an array or a tuple of numbers"


def _extract_reason(error: Exception) -> str:
    text = _TERMINAL_STYLE.sub("", str(error))
    for pattern, template in _REASON_TEMPLATES.items():
        if match := re.search(pattern, text, re.DOTALL):
            return match.expand(template)[:_MAX_REASON_LENGTH]
    lines = (line.strip() for line in text.splitlines())
    reason = next((line for line in lines if line and not line.startswith("Failed in")), "")
    return reason[:_MAX_REASON_LENGTH].rstrip(".") or type(error).__name__
