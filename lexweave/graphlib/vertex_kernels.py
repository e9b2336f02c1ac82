"""Inline the functions of a vertex program into kernels that loop over a shard."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from lexweave.engine.combiners import combine_values
from lexweave.graphlib.vertex import MAX_TALLIES, Context, Vertex, VertexProgram
from lexweave.kernels.jit import Kernel, copy_with_unique_name, helper, kernel


class VertexColumns(NamedTuple):
    """The constant fields of `Vertex`, for a sequence of vertices."""

    #: int64, float64 and bool (vertex_count,).
    ids: np.ndarray
    degrees: np.ndarray
    is_source: np.ndarray
    #: (vertex_count, *value_shape), or one row that all vertices share.
    initial: np.ndarray


class ProgramKernels(NamedTuple):
    """The kernels of one program. Their first four parameters are a read-only `VertexColumns`.

    values : the program's dtype (vertex_count, *value_shape)
    combined, messages : the program's dtype (row_count, *message_shape)
    totals : float64 (MAX_TALLIES,), to which the tallies are added
    """

    start: Kernel
    scatter: Kernel
    update: Kernel


class _RowOperations(NamedTuple):
    """Operations on one value or message, which is a scalar or a vector."""

    #: (a function's result, the array that receives it, an error message) -> a row of that array
    convert: Callable[..., Any]
    #: (array, index, row)
    store: Callable[..., None]
    #: (combiner code, array, index, row)
    combine: Callable[..., None]
    #: row -> a row that later stores do not change
    copy: Callable[..., Any]


#: Like `helper`, for functions that may create arrays. A user's index is checked.
_array_helper = register_jitable(error_model="numpy", forceinline=True)
_checked_array_helper = register_jitable(error_model="numpy", forceinline=True, boundscheck=True)


@helper
def _convert_scalar(result: Any, array: Any, error_message: str) -> Any:
    return result


@helper
def _store_scalar(array: Any, index: Any, value: Any) -> None:
    array[index] = value


@helper
def _combine_scalar(combiner_code: int, array: Any, index: Any, value: Any) -> None:
    array[index] = combine_values(combiner_code, array[index], value)


@helper
def _copy_scalar(value: Any) -> Any:
    return value


@_array_helper
def _convert_vector(result: Any, array: Any, error_message: str) -> Any:
    elements = np.asarray(result)
    vector = elements.ravel()
    if elements.ndim == 0:
        return np.full(array.shape[1], vector[0])
    if len(vector) != array.shape[1]:
        raise ValueError(error_message)
    return vector


@helper
def _store_vector(array: Any, index: Any, vector: Any) -> None:
    for column in range(len(vector)):
        array[index, column] = vector[column]


@helper
def _combine_vector(combiner_code: int, array: Any, index: Any, vector: Any) -> None:
    for column in range(len(vector)):
        array[index, column] = combine_values(combiner_code, array[index, column], vector[column])


@_array_helper
def _copy_vector(vector: Any) -> Any:
    return vector.copy()


_SCALAR_OPERATIONS = _RowOperations(_convert_scalar, _store_scalar, _combine_scalar, _copy_scalar)
_VECTOR_OPERATIONS = _RowOperations(_convert_vector, _store_vector, _combine_vector, _copy_vector)
_kernels_by_code_key: dict[str, ProgramKernels] = {}


def compile_program(program: VertexProgram) -> ProgramKernels:
    """Return the kernels of `program`, which all threads of a process share."""
    if program.code_key not in _kernels_by_code_key:
        _kernels_by_code_key.setdefault(program.code_key, _create_kernels(program))
    return _kernels_by_code_key[program.code_key]


def _create_kernels(program: VertexProgram) -> ProgramKernels:
    inline = _checked_array_helper if program.value_shape or program.message_shape else helper
    start, message, update, halt, tally = (
        inline(copy_with_unique_name(function)) for function in program.get_functions().values()
    )
    convert_value, store_value, _, copy_value = (
        _VECTOR_OPERATIONS if program.value_shape else _SCALAR_OPERATIONS
    )
    convert_message, _, combine_message, _ = (
        _VECTOR_OPERATIONS if program.message_shape else _SCALAR_OPERATIONS
    )
    combiner_code = int(program.combine)
    is_sparse = not program.always_active
    start_error = "start returned a vector whose length is not the program's width"
    update_error = "update returned a vector whose length is not the program's width"
    message_error = "message returned a vector whose length is not the program's message_width"

    def start_vertices(
        ids: Any,
        degrees: Any,
        is_source: Any,
        initial: Any,
        context: Context,
        values: Any,
        totals: Any,
    ) -> None:
        """Replace each of `values` by what `start` returns for it."""
        for i in range(len(values)):
            initial_value = initial[min(i, len(initial) - 1)]
            vertex = Vertex(ids[i], copy_value(values[i]), degrees[i], is_source[i], initial_value)
            store_value(values, i, convert_value(start(vertex, context), values, start_error))
            vertex = Vertex(ids[i], values[i], degrees[i], is_source[i], initial_value)
            tallies = tally(vertex, values[i])
            for j in range(min(len(tallies), MAX_TALLIES)):
                totals[j] += tallies[j]

    def scatter_messages(
        ids: Any,
        degrees: Any,
        is_source: Any,
        initial: Any,
        values: Any,
        starts: Any,
        stops: Any,
        slots: Any,
        weights: Any,
        combined: Any,
        has_message: Any,
    ) -> None:
        """Combine the messages of vertex i, along the edges starts[i]:stops[i], by slot.

        `slots` and `weights` are the fields of `OutEdges`. `combined` and the bool `has_message`
        have a row for each slot; the latter is not used if the program is always active.
        """
        for i in range(len(values)):
            initial_value = initial[min(i, len(initial) - 1)]
            vertex = Vertex(ids[i], values[i], degrees[i], is_source[i], initial_value)
            first_edge, stop_edge = np.uint64(starts[i]), np.uint64(stops[i])
            if len(weights):
                for edge in range(first_edge, stop_edge):
                    row = convert_message(message(vertex, weights[edge]), combined, message_error)
                    combine_message(combiner_code, combined, slots[edge], row)
            elif stop_edge > first_edge:
                shared_row = convert_message(message(vertex, 1.0), combined, message_error)
                for edge in range(first_edge, stop_edge):
                    combine_message(combiner_code, combined, slots[edge], shared_row)
            if is_sparse:
                for edge in range(first_edge, stop_edge):
                    has_message[slots[edge]] = True

    def update_vertices(
        ids: Any,
        degrees: Any,
        is_source: Any,
        initial: Any,
        context: Context,
        rows: Any,
        messages: Any,
        values: Any,
        is_active: Any,
        totals: Any,
    ) -> None:
        """Update the vertex `rows[i]` with `messages[i]`, and set the bool `is_active[i]`.

        If the program is always active, `rows` is not used and message i is for row i.
        """
        for i in range(len(messages)):
            row = np.int64(rows[i]) if is_sparse else i
            initial_value = initial[min(row, len(initial) - 1)]
            # Two copies, since `update` may modify `vertex.value` or return a view of it.
            old_value, value = copy_value(values[row]), copy_value(values[row])
            vertex = Vertex(ids[row], value, degrees[row], is_source[row], initial_value)
            result = update(vertex, messages[i], context)
            store_value(values, row, convert_value(result, values, update_error))
            is_active[i] = not halt(old_value, values[row])
            vertex = Vertex(ids[row], values[row], degrees[row], is_source[row], initial_value)
            tallies = tally(vertex, old_value)
            for j in range(min(len(tallies), MAX_TALLIES)):
                totals[j] += tallies[j]

    loops = start_vertices, scatter_messages, update_vertices
    return ProgramKernels(*(kernel(copy_with_unique_name(loop)) for loop in loops))
