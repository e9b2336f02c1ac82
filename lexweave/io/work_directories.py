"""Private directories for a job's working files and for results that were given no `out`.

Each process that uses a local directory keeps an owner file in it, and the last one to release
the directory deletes it. No file descriptor is held. A directory whose owners were all killed is
deleted when another is created beside it.
"""

import atexit
import contextlib
import os
import re
import sys
import threading
import time
import uuid
import weakref
from typing import Any

from lexweave.io import paths

#: How long a directory is reserved for a child process that has yet to claim it.
FORK_TIMEOUT_SECONDS = 60
_REMOVE_ATTEMPT_COUNT = 3
_DIRECTORY_NAME = re.compile(r"\.lexweave-[0-9a-f]{12}")
_OWNER_PREFIX, _FORK_PREFIX = ".owner-", ".fork-"

_directories = weakref.WeakValueDictionary[str, "WorkDirectory"]()
#: The directories that this process has created or inherited, and that may still exist.
_owned_paths: set[str] = set()
#: Directories that only lazy DataFrames may still refer to, with the `SparkContext` or the Spark
#: Connect session that can read them.
_spark_contexts: dict[str, Any] = {}
_pinned_directories: set["WorkDirectory"] = set()
#: For each fork in progress, the name of its reservation file, by thread.
_fork_names: dict[int, str] = {}


class WorkDirectory:
    """A hidden directory of mode 0700 in `parent`.

    It exists until `remove`, or else until no process refers to this object and the Spark
    application, if there is one, has stopped.
    """

    def __init__(self, parent: str) -> None:
        self.path = paths.join(parent, f".lexweave-{uuid.uuid4().hex[:12]}")
        self._creator_pid = os.getpid()
        paths.make_private_directory(self.path)
        _directories[self.path] = self
        _owned_paths.add(self.path)
        weakref.finalize(self, _release_or_defer_to_spark, self.path).atexit = False
        _release_stopped_applications()
        if _has_owner_files(self.path):
            _create_empty_file(self.path, _get_owner_name())
            _remove_abandoned_directories(parent)

    def keep_until_exit(self) -> None:
        """Keep the directory until this process exits, even with no reference to it."""
        _pinned_directories.add(self)

    def remove(self) -> None:
        """Delete the directory now. In a forked child this does nothing."""
        if os.getpid() == self._creator_pid:
            _remove_directory(self.path)


def find_work_directory(path: str) -> WorkDirectory | None:
    """Return this process's work directory that is `path` or the parent of `path`."""
    return _directories.get(path) or _directories.get(paths.get_parent(path))


def _has_owner_files(path: str) -> bool:
    return os.name == "posix" and paths.is_local(path)


def _create_empty_file(directory: str, name: str) -> None:
    os.close(os.open(os.path.join(directory, name), os.O_CREAT | os.O_WRONLY, 0o600))


def _get_host_prefix() -> str:
    """Return the start of an owner file's name. A pid is valid in one host and pid namespace."""
    namespace = 0
    with contextlib.suppress(OSError):
        namespace = os.stat("/proc/self/ns/pid").st_ino
    return f"{_OWNER_PREFIX}{os.uname().nodename}-{namespace}-"


def _get_owner_name() -> str:
    return f"{_get_host_prefix()}{os.getpid()}"


def _list_owners(path: str) -> list[str]:
    return [name for name in os.listdir(path) if name.startswith((_OWNER_PREFIX, _FORK_PREFIX))]


def _may_be_running(owner: str) -> bool:
    prefix, _, number = owner.rpartition("-")
    if not number.isdecimal():
        return False
    if owner.startswith(_FORK_PREFIX):
        return time.time() - int(number) < FORK_TIMEOUT_SECONDS
    if f"{prefix}-" != _get_host_prefix():
        return True
    try:
        os.kill(int(number), 0)  # Signal 0 only checks that the process exists.
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True


def _remove_directory(path: str) -> None:
    _owned_paths.discard(path)
    # A worker that is being stopped may still add a file.
    for _ in range(_REMOVE_ATTEMPT_COUNT):
        with contextlib.suppress(OSError):
            paths.remove(path)
            break


def _remove_abandoned_directories(parent: str) -> None:
    for name in filter(_DIRECTORY_NAME.fullmatch, os.listdir(parent)):
        path = paths.join(parent, name)
        if path in _directories or path in _spark_contexts or os.path.islink(path):
            continue
        with contextlib.suppress(OSError):
            # One with no owner file is still being created, or else was released by this process.
            owners = _list_owners(path)
            if (owners or path in _owned_paths) and not any(map(_may_be_running, owners)):
                _remove_directory(path)


def _release_directory(path: str) -> None:
    """Release this process's use of `path`, and delete it if no other process uses it."""
    if path not in _owned_paths:
        return
    if _has_owner_files(path):
        with contextlib.suppress(OSError):
            os.unlink(os.path.join(path, _get_owner_name()))
        with contextlib.suppress(OSError):
            if any(map(_may_be_running, _list_owners(path))):
                return
    _remove_directory(path)


def _get_spark_context() -> Any:
    """Return the Spark Connect session of this process, else its `SparkContext`, else None."""
    connect_class = getattr(sys.modules.get("pyspark.sql.connect.session"), "SparkSession", None)
    if connect_class and (
        session := connect_class.getActiveSession() or connect_class._default_session
    ):
        return session
    return _get_classic_context()


def _get_classic_context() -> Any:
    context_class = getattr(sys.modules.get("pyspark"), "SparkContext", None)
    return getattr(context_class, "_active_spark_context", None)


def _is_stopped(context: Any) -> bool:
    if hasattr(type(context), "is_stopped"):
        return context.is_stopped
    return context is not _get_classic_context()


def _release_or_defer_to_spark(path: str) -> None:
    context = _get_spark_context()
    if context is not None and path in _owned_paths:
        _spark_contexts[path] = context
    else:
        _release_directory(path)


def _release_stopped_applications() -> None:
    for path, context in list(_spark_contexts.items()):
        if _is_stopped(context):
            _spark_contexts.pop(path, None)
            _release_directory(path)


def _release_all_directories() -> None:
    for path in list(_owned_paths):
        _release_directory(path)


def _reserve_for_child() -> None:
    """Before a fork: the parent may release a directory before the child first runs."""
    name = f"{_FORK_PREFIX}{uuid.uuid4().hex}-{time.time():.0f}"
    _fork_names[threading.get_ident()] = name
    for path in filter(_has_owner_files, list(_owned_paths)):
        if path in _directories or path in _spark_contexts:
            with contextlib.suppress(OSError):
                _create_empty_file(path, name)


def _claim_reservations() -> None:
    """In a forked child: own the reserved directories, and leave all others to the parent."""
    fork_name, owner_name = _fork_names[threading.get_ident()], _get_owner_name()
    for path in list(_owned_paths):
        try:
            os.rename(os.path.join(path, fork_name), os.path.join(path, owner_name))
        except OSError:
            _owned_paths.discard(path)


atexit.register(_release_all_directories)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_reserve_for_child, after_in_child=_claim_reservations)
