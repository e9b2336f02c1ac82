"""The cores and the memory that this process may use, within the limits of its container."""

import contextlib
import ctypes
import functools
import math
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import pyarrow as pa

from lexweave.errors import InputError

_CGROUP_ROOT = Path("/sys/fs/cgroup")
_CGROUP_MEMBERSHIP_FILE = Path("/proc/self/cgroup")


def count_cores() -> int:
    """Return the cores of this process's affinity mask, or its CPU quota if that is smaller."""
    core_count = os.cpu_count() or 1
    if hasattr(os, "sched_getaffinity"):
        core_count = len(os.sched_getaffinity(0))
    return math.ceil(min(core_count, _read_cpu_quota()))


def count_memory_bytes() -> float:
    """Return the physical memory, or the container's limit if smaller. It is inf if unknown."""
    limits = [math.inf]
    if hasattr(os, "sysconf"):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for directory in _list_cgroup_directories("memory"):
        for name in ("memory.max", "memory.limit_in_bytes"):
            limits += _read_numbers(directory / name)
    return min(limits)


def limit_arrow_threads() -> None:
    """Shrink Arrow's thread pool, whose default size ignores a CPU quota."""
    pa.set_cpu_count(min(pa.cpu_count(), count_cores()))


@functools.cache
def _read_cpu_quota() -> float:
    """Return the smallest quota, in cores, of this process's cgroup and its ancestors, or inf."""
    quotas = [math.inf]
    for directory in _list_cgroup_directories("cpu"):
        names = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        match [number for name in names for number in _read_numbers(directory / name)]:
            case [quota, period] if quota > 0:
                quotas.append(quota / period)
    return min(quotas)


def _list_cgroup_directories(controller: str) -> Iterator[Path]:
    """Yield the directories of this process's cgroups and their ancestors, in versions 1 and 2.

    Some may not exist: a container mounts its own cgroup as the root.
    """
    with contextlib.suppress(OSError):
        for line in _CGROUP_MEMBERSHIP_FILE.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                cgroup = PurePosixPath(path.lstrip("/"))
                root = _CGROUP_ROOT / controller if controllers else _CGROUP_ROOT
                yield from (root / ancestor for ancestor in (cgroup, *cgroup.parents))


def _read_numbers(path: Path) -> list[int]:
    """Return the integers in a cgroup file, or [] if it is absent or says "max"."""
    try:
        return list(map(int, path.read_text().split()))
    except (OSError, ValueError):
        return []


def check_memory(byte_count: int, description: str, remedy: str) -> None:
    """Raise `InputError` if `byte_count` exceeds the memory that this process may use.

    Parameters
    ----------
    description : a plural noun phrase that names what needs the memory
    remedy : a sentence that tells the user how to need less
    """
    available_bytes = count_memory_bytes()
    if byte_count > available_bytes:
        raise InputError(
            f"{description} need {byte_count / 2**30:.1f} GiB, and this machine has "
            f"{available_bytes / 2**30:.1f}. {remedy}"
        )


def release_memory() -> None:
    """Return the allocators' free pages to the system, after a step with large temporaries."""
    pa.default_memory_pool().release_unused()
    if os.name == "posix" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)
