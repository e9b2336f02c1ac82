"""Hash the code and arguments of a plan, so that a checkpoint resumes only the same program."""

import dataclasses
import functools
import pickle
import sys
import sysconfig
import types
from typing import Any

import pyarrow as pa

from lexweave.engine.plan import Plan
from lexweave.engine.storage import Broadcast, Spill
from lexweave.kernels.fingerprint import CodeHasher


def compute_plan_digest(plan: Plan) -> str:
    """Return a digest that is the same in every process that builds an equal `plan`."""
    hasher = _PlanHasher()
    hasher.add_value(plan)
    return hasher.digest.hexdigest()


class _PlanHasher(CodeHasher):
    """Steps are ordinary Python, so they may capture more types of value than kernels."""

    def __init__(self) -> None:
        super().__init__()
        # Holding the objects keeps their ids from being reused.
        self._visited: dict[int, Any] = {}

    def is_library(self, module_name: str) -> bool:
        module_path = getattr(sys.modules.get(module_name), "__file__", None) or ""
        is_installed = module_path.startswith(sysconfig.get_path("purelib"))
        is_lexweave = module_name.partition(".")[0] == "lexweave"
        return is_installed or is_lexweave or super().is_library(module_name)

    def add_value(self, value: Any, attribute_names: tuple[str, ...] = ()) -> None:
        if isinstance(value, Spill):
            # A spill's path is random; its checksum identifies its content.
            value = (value.dtype, value.length, value.checksum)
        super().add_value(value, attribute_names)

    def add_unknown(self, value: Any) -> None:
        if id(value) in self._visited:
            self.add_token("reference", list(self._visited).index(id(value)))
            return
        self._visited[id(value)] = value
        self.add_token("object", type(value).__qualname__)
        self.add_value(self._extract_state(value))

    def _extract_state(self, value: Any) -> Any:
        """Return values of simpler types that determine how `value` behaves."""
        if isinstance(value, Broadcast):
            return value.value
        if isinstance(value, dict):
            return list(value.items())
        if isinstance(value, set):
            return frozenset(value)
        if isinstance(value, functools.partial):
            return value.func, value.args, value.keywords
        if isinstance(value, types.MethodType):
            return value.__func__, value.__self__
        if isinstance(value, type):
            members = vars(value).items()
            return value.__bases__, [item for item in members if not item[0].startswith("__")]
        if isinstance(value, pa.Array):
            return pickle.dumps(pa.concat_arrays([value]))
        if dataclasses.is_dataclass(value) or not self.is_library(type(value).__module__):
            return type(value), value.__getstate__()
        try:
            return pickle.dumps(value)
        except (pickle.PicklingError, TypeError, AttributeError, RuntimeError):
            return None  # A handle, such as a lock or an open file, holds no data of the program.
