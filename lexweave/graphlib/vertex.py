"""The definition of a vertex program: a few functions of one vertex, which Numba compiles."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lexweave.engine.combiners import Combiner
from lexweave.errors import InputError
from lexweave.kernels.jit import compute_code_key

#: The maximum length of the tuple that `VertexProgram.tally` returns.
MAX_TALLIES = 8
#: The default of a required field that follows an optional one.
_REQUIRED: Any = None
_PARAMETER_NAMES = {
    "start": ("vertex", "context"),
    "message": ("vertex", "weight"),
    "update": ("vertex", "message", "context"),
    "halt": ("old_value", "new_value"),
    "tally": ("vertex", "old_value"),
}


class Vertex(NamedTuple):
    #: The id if ids are integers; otherwise its rank among the sorted ids.
    id: int
    value: Any
    #: The summed weight of the outgoing edges; each weighs 1 in an unweighted graph.
    degree: float
    is_source: bool
    #: The value in the vertex table, or else the combiner's identity.
    initial: Any


class Context(NamedTuple):
    """The global state that every vertex can read."""

    #: 0 in `start`, then counting from 1.
    superstep: int
    n_vertices: int
    #: The sums of `tally` over the vertices that the previous superstep updated.
    totals: np.ndarray
    #: The program's `parameters`. Unlike constants in a closure, new values need no compilation.
    parameters: np.ndarray


def _is_unchanged(old_value: Any, new_value: Any) -> bool:
    return old_value == new_value


def _is_vector_unchanged(old_value: Any, new_value: Any) -> bool:
    for i in range(len(old_value)):  # noqa: SIM110 (Numba compiles no generator expression.)
        if old_value[i] != new_value[i]:
            return False
    return True


def _get_initial_value(vertex: Any, context: Any) -> Any:
    return vertex.initial


def _tally_nothing(vertex: Any, old_value: Any) -> tuple[float]:
    return (0.0,)


@dataclass(frozen=True)
class VertexProgram:
    """A Pregel program whose values and messages are scalars or vectors of a fixed width.

    In each superstep, the active vertices send a message along each outgoing edge, and every
    vertex that receives one updates its value. It is active in the next superstep unless it halts.
    Initially, a vertex is active if its value is not the combiner's identity.
    """

    #: (vertex, context) -> first value; by default, `vertex.initial`
    start: Callable[..., Any] = _get_initial_value
    #: (vertex, edge weight) -> message. This and the next two are required.
    message: Callable[..., Any] = _REQUIRED
    #: Reduces vectors element by element.
    combine: Combiner = _REQUIRED
    #: (vertex, combined message, context) -> new value
    update: Callable[..., Any] = _REQUIRED
    #: (old value, new value) -> whether to halt
    halt: Callable[..., Any] = _is_unchanged
    #: (updated vertex, old value) -> a tuple of floats, summed into `Context.totals`
    tally: Callable[..., Any] = _tally_nothing
    #: The type of values and messages.
    dtype: Any = np.float64
    #: Every vertex sends and updates in every superstep, with the identity if it has no message.
    always_active: bool = False
    parameters: tuple[float, ...] = ()
    #: Whether values are `Vertex.id`s, which the result converts back to the ids of the input.
    values_are_ids: bool = False
    #: If given, values are arrays of this length. A function may also return a tuple, or one
    #: number for all elements.
    width: int | None = None
    #: The length of a message, if it differs from `width`.
    message_width: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.combine, Combiner):
            raise InputError(f"combine must be graphlib.SUM, MIN or MAX, not {self.combine!r}.")
        for name in ("width", "message_width"):
            width = getattr(self, name)
            if width is not None and not (isinstance(width, int | np.integer) and width > 0):
                raise InputError(f"{name} must be a positive integer, not {width!r}.")
        if np.dtype(self.dtype).kind not in "fiu":
            raise InputError(f"dtype must be a float or integer type, not {np.dtype(self.dtype)}.")
        if self.width and self.values_are_ids:
            raise InputError("values_are_ids needs scalar values. Omit width.")
        for name, parameter_names in _PARAMETER_NAMES.items():
            if not _accepts_arguments(getattr(self, name), parameter_names):
                raise InputError(
                    f"{name} must be a Python function of ({', '.join(parameter_names)})."
                )

    def get_functions(self) -> dict[str, Callable[..., Any]]:
        """Return `start`, `message`, `update`, `halt` and `tally`, by name."""
        functions = {name: getattr(self, name) for name in _PARAMETER_NAMES}
        if self.width and self.halt is _is_unchanged:
            functions["halt"] = _is_vector_unchanged
        return functions

    @property
    def value_shape(self) -> tuple[int, ...]:
        return (int(self.width),) if self.width else ()

    @property
    def message_shape(self) -> tuple[int, ...]:
        return (int(self.message_width),) if self.message_width else self.value_shape

    @property
    def needs_initial_values(self) -> bool:
        return self.start is _get_initial_value

    @property
    def has_tally(self) -> bool:
        return self.tally is not _tally_nothing

    @functools.cached_property
    def identity(self) -> Any:
        """The combiner's identity element, as a scalar of `dtype`."""
        return self.combine.get_identity(self.dtype)

    @functools.cached_property
    def code_key(self) -> str:
        """Identifies the compiled code. The driver computes it, and pickles it with the program."""
        function_keys = map(compute_code_key, self.get_functions().values())
        shapes = self.value_shape, self.message_shape
        return repr((*function_keys, self.combine, self.always_active, shapes))


def _accepts_arguments(function: Any, parameter_names: tuple[str, ...]) -> bool:
    function = getattr(function, "py_func", function)
    if not inspect.isfunction(function):
        return False
    try:
        inspect.signature(function).bind(*parameter_names)
    except TypeError:
        return False
    return True
