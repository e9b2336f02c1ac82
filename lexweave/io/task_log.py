"""The files that tasks wrote and the lines they skipped. Workers send it to the driver."""

import contextlib
import contextvars
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

MAX_LINE_CHARACTERS = 200


@dataclass
class TaskLog:
    #: The size in bytes of each file that was written, by path.
    written_files: dict[str, int] = field(default_factory=dict)
    #: The text of each input line that was not read as data, by "file:line".
    skipped_lines: dict[str, str] = field(default_factory=dict)

    @contextlib.contextmanager
    def collect_records(self) -> Iterator[Self]:
        """Receive what this thread records inside the block."""
        token = _current_log.set(self)
        try:
            yield self
        finally:
            _current_log.reset(token)


_current_log = contextvars.ContextVar[TaskLog | None]("task_log", default=None)


def record_written_file(path: str, size: int) -> None:
    if log := _current_log.get():
        log.written_files[path] = size


def record_skipped_line(location: str, text: str) -> None:
    """List a line in the job's log and manifest. Repeated calls with one `location` count once."""
    if log := _current_log.get():
        log.skipped_lines[location] = text[:MAX_LINE_CHARACTERS]
