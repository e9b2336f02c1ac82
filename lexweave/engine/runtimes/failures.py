"""Exceptions as data that the codec can encode, so that the driver unpickles nothing."""

import contextlib
import traceback
from typing import Any, NamedTuple

from lexweave.engine import codec
from lexweave.errors import LexweaveError


class TaskFailure(NamedTuple):
    """An exception in a task, returned as data so that Spark neither retries nor wraps it."""

    stage_index: int
    rank: int
    #: The module and name of the exception's class, and then of each of its base classes.
    class_names: list[tuple[str, str]]
    message: str
    notes: list[str]
    #: The encoded constructor arguments and attributes, or empty if the codec cannot encode them.
    state: bytes

    @classmethod
    def from_exception(cls, error: Exception, stage_index: int = 0, rank: int = 0) -> "TaskFailure":
        notes = list(getattr(error, "__notes__", ()))
        if not isinstance(error, LexweaveError):
            notes.append(f"On worker {rank}:\n{''.join(traceback.format_tb(error.__traceback__))}")
        # The arguments of an OSError omit its file name.
        arguments = error.__reduce__()[1] if isinstance(error, OSError) else error.args
        state = b""
        with contextlib.suppress(TypeError):
            state = codec.encode_bytes((arguments, vars(error)))
        class_names = [(base.__module__, base.__name__) for base in type(error).__mro__]
        return cls(stage_index, rank, class_names, str(error), notes, state)

    def to_exception(self) -> Exception:
        """Return an exception of the original class, or else of the nearest possible base class."""
        error = self._restore_original() or self._create_substitute()
        if self.notes:
            error.__notes__ = self.notes
        return error

    def _restore_original(self) -> Exception | None:
        error_class = codec.find_class(*self.class_names[0], Exception)
        if error_class is None or not self.state:
            return None
        try:
            arguments, attributes = codec.decode_bytes(self.state)
            # Only built-in constructors run, so the sender cannot choose code for the driver.
            base = next(base for base in error_class.__mro__ if base.__module__ == "builtins")
            error: Any = base.__new__(error_class, *arguments)
            base.__init__(error, *arguments)  # type: ignore[misc]
            vars(error).update(attributes)
            return error if str(error) == self.message else None
        except Exception:
            return None

    def _create_substitute(self) -> Exception:
        for module_name, class_name in self.class_names:
            error_class = codec.find_class(module_name, class_name, Exception)
            if module_name in ("builtins", LexweaveError.__module__) and error_class is not None:
                with contextlib.suppress(TypeError):
                    if error_class is not Exception:
                        return error_class(self.message)
        return LexweaveError(f"{self.class_names[0][1]}: {self.message}")


def raise_first_failure(replies: list[Any]) -> None:
    """Raise the exception of the `TaskFailure` in `replies` with the lowest stage and rank."""
    if failures := [reply for reply in replies if isinstance(reply, TaskFailure)]:
        raise min(failures).to_exception()
