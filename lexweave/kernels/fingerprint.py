"""Hash a function together with all the code and constants that compiling it would freeze."""

import enum
import functools
import hashlib
import inspect
import sys
import types
from typing import Any

import numba
import numpy as np
from llvmlite import ir

# The versions of Python and Numba fix what the members of these packages compile to.
_COMPILER_PACKAGES = sys.stdlib_module_names | {"llvmlite", "numba", "numpy"}
_SCALAR_TYPES = (bool, int, float, complex, str, bytes, types.NoneType, types.EllipsisType)


class UnhashableValueError(Exception):
    """The value's effect on the compiled code is unknown."""


def compute_fingerprint(function: Any) -> str | None:
    """Return a hexadecimal digest, or None if `function` captures a value of an unknown type."""
    hasher = CodeHasher()
    try:
        hasher.add_value(function)
    except UnhashableValueError:
        return None
    return hasher.digest.hexdigest()


class CodeHasher:
    """Feeds functions and the values that they capture into `digest`."""

    def __init__(self) -> None:
        self.digest = hashlib.sha256()
        self._function_indices: dict[types.FunctionType, int] = {}

    def is_library(self, module_name: str) -> bool:
        """Return whether a name is enough to identify a member of this module."""
        return module_name.partition(".")[0] in _COMPILER_PACKAGES

    def add_unknown(self, value: Any) -> None:
        """Handle a value of a type that `add_value` does not know."""
        raise UnhashableValueError

    def add_token(self, tag: str, content: Any) -> None:
        # The length prefix keeps (1, 23) distinct from (12, 3).
        data = content if isinstance(content, bytes) else repr(content).encode()
        self.digest.update(b"%s:%d:%s" % (tag.encode(), len(data), data))

    def add_value(self, value: Any, attribute_names: tuple[str, ...] = ()) -> None:
        """Hash `value`. Of a module, hash the members that `attribute_names` lists."""
        if type(value) in _SCALAR_TYPES or isinstance(value, slice | range):
            self.add_token(type(value).__name__, value)
        elif isinstance(value, types.FunctionType):
            self._add_function(value)
        elif isinstance(value, types.ModuleType):
            self._add_module(value, attribute_names)
        elif isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            self.add_token("layout", (type(value), value.dtype, value.shape))
            self.add_token("array", value.tobytes())
        elif isinstance(value, enum.Enum):
            self.add_value((type(value), value.name))
        elif isinstance(value, tuple | list):
            self.add_token("sequence", (len(value), getattr(value, "_fields", ())))
            for item in value:
                self.add_value(item, attribute_names)
        elif isinstance(value, frozenset):
            self.add_token("set", sorted(map(repr, value)))
        elif isinstance(value, numba.core.dispatcher.Dispatcher):
            self.add_token("dispatcher", (value.targetoptions, value.locals))
            self._add_function(value.py_func)
        elif isinstance(value, numba.core.extending._Intrinsic):
            self._add_function(value._defn)
        elif isinstance(value, numba.types.Type | ir.Type | np.dtype):
            self.add_token("type", str(value))
        elif inspect.isclass(value):
            self._add_class(value)
        else:
            self._add_library_member(value)

    def _add_module(self, module: types.ModuleType, attribute_names: tuple[str, ...]) -> None:
        self.add_token("module", module.__name__)
        if self.is_library(module.__name__):
            return
        for name in attribute_names:
            if name in vars(module):
                # Dropping the name ends cycles between modules that import each other.
                remaining_names = tuple(other for other in attribute_names if other != name)
                self.add_token("attribute", name)
                self.add_value(vars(module)[name], remaining_names)

    def _add_class(self, cls: Any) -> None:
        self.add_token("class", (cls.__module__, cls.__qualname__))
        if issubclass(cls, enum.Enum):
            self.add_value([(member.name, member.value) for member in cls])
        elif issubclass(cls, tuple) and hasattr(cls, "_fields"):
            self.add_value((cls._fields, list(vars(cls).get("_field_defaults", {}).items())))
        elif cls.__module__.startswith("lexweave."):
            self.add_token("source", _read_source(cls.__module__))
        elif not self.is_library(cls.__module__):
            self.add_unknown(cls)

    def _add_library_member(self, value: Any) -> None:
        module_name = (getattr(value, "__module__", None) or "").lstrip("_")
        name = getattr(value, "__name__", "")
        is_member = getattr(sys.modules.get(module_name), name, None) is value
        if is_member and self.is_library(module_name):
            self.add_token("member", (module_name, name))
        else:
            self.add_unknown(value)

    def _add_function(self, function: types.FunctionType) -> None:
        if function in self._function_indices:
            self.add_token("reference", self._function_indices[function])
            return
        self._function_indices[function] = len(self._function_indices)
        if self.is_library(function.__module__ or ""):
            self.add_token("member", (function.__module__, function.__qualname__))
            self.add_value([cell.cell_contents for cell in function.__closure__ or ()])
            return
        names = self._add_code(function.__code__)
        for name in names:
            if name in function.__globals__:
                self.add_token("global", name)
                self.add_value(function.__globals__[name], names)
        self.add_value(function.__defaults__, names)
        self.add_value(sorted((function.__kwdefaults__ or {}).items()), names)
        self.add_value([cell.cell_contents for cell in function.__closure__ or ()], names)

    def _add_code(self, code: types.CodeType) -> tuple[str, ...]:
        """Hash `code` and the code nested in it. Return the global and attribute names of both."""
        parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        if code.co_name == "__annotate__":
            return ()  # The annotations of a nested function do not affect compilation.
        self.add_token("code", code.co_code + code.co_exceptiontable)
        self.add_token("names", (code.co_names, parameters))
        names = list(code.co_names)
        for constant in code.co_consts:
            if isinstance(constant, types.CodeType):
                names += self._add_code(constant)
            else:
                self.add_value(constant)
        return tuple(dict.fromkeys(names))


@functools.cache
def _read_source(module_name: str) -> bytes:
    # Through the loader, since `--py-files` imports from a zip file.
    module: Any = sys.modules[module_name]
    return module.__loader__.get_data(module.__file__)
