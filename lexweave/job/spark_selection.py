"""Find the running Spark session that a job uses, and what its settings imply for the job."""

import contextlib
import contextvars
import os
from collections.abc import Iterator
from typing import Any

from lexweave.engine.runtimes import sessions
from lexweave.errors import InputError
from lexweave.io import paths
from lexweave.job.options import EngineOptions

#: Whether an enclosing job of this thread holds task slots, for which another would wait forever.
_holds_task_slots = contextvars.ContextVar("holds_task_slots", default=False)


@contextlib.contextmanager
def hold_task_slots() -> Iterator[None]:
    """Keep the jobs on paths that this thread starts inside the block off the active session."""
    was_holding = _holds_task_slots.get()
    _holds_task_slots.set(True)
    try:
        yield
    finally:
        _holds_task_slots.set(was_holding)


def find_frame_session(options: EngineOptions) -> Any:
    """Return the session of the first DataFrame among the inputs, or None."""
    return next(filter(None, map(sessions.get_frame_session, vars(options).values())), None)


def find_session_for_paths(options: EngineOptions) -> Any:
    """Return the active Spark session if the job's main input is paths, and otherwise None."""
    has_paths = any(
        _names_paths(getattr(options, declaration.name))
        for declaration in options.list_declarations()
        if declaration.spec.positional and declaration.is_input
    )
    session = sessions.get_active_session() if has_paths and not _holds_task_slots.get() else None
    if session and sessions.get_boolean_setting(session, "spark.lexweave.useActiveSession", True):
        return session
    return None


def _names_paths(source: Any) -> bool:
    """A list of `str` may be texts, so only a `Path` shows that a list is paths."""
    if isinstance(source, list | tuple):
        return bool(source) and isinstance(source[0], os.PathLike)
    return isinstance(source, str | os.PathLike)


def get_scratch_setting(session: Any) -> str:
    return sessions.get_setting(session, "spark.lexweave.scratch") if session else ""


def find_default_scratch(options: EngineOptions) -> str:
    """Return `spark.lexweave.scratch` of the running session that the job will use, or ""."""
    if options.runtime == "embedded":
        return ""
    session = find_frame_session(options) or find_session_for_paths(options)
    if options.master or options.runtime != "auto":
        session = session or sessions.get_active_session()
    return get_scratch_setting(session)


def check_deploy_mode(session: Any, options: EngineOptions) -> None:
    """Raise if Spark will delete the result with the directory of the driver's container."""
    is_remote = sessions.is_connect_session(session)
    if is_remote or sessions.get_setting(session, "spark.submit.deployMode") != "cluster":
        return
    for directory in filter(None, (options.out, options.checkpoint)):
        if paths.make_absolute(directory).startswith(os.path.join(os.getcwd(), "")):
            raise InputError(
                f"{directory}: in cluster deploy mode this is inside the driver's container, "
                "which is deleted when the job ends. Name a path on shared storage."
            )
