"""Bad records: an error by default, and skipped and listed up to `--max-bad-records`."""

import contextlib
import contextvars
import json
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np

from lexweave.errors import InputError

_MAX_RECORD_CHARACTERS = 10_000


class RejectedRecord(NamedTuple):
    """A line of rejects.jsonl. The field names are its keys."""

    #: `file:line` or `file: row number`.
    where: str
    reason: str
    record: str


class RejectCollector:
    """Collects bad records, and raises an error at the first beyond `max_count`."""

    def __init__(self, max_count: int) -> None:
        self.max_count = max_count
        #: By location, since a record may be read more than once.
        self.records: dict[str, RejectedRecord] = {}

    def extend(self, records: Iterable[RejectedRecord]) -> None:
        for record in records:
            self.records.setdefault(record.where, record)
            if len(self.records) > self.max_count:
                message = f"{record.where}: {record.reason}"
                if self.max_count:
                    message += f" That is more than --max-bad-records {self.max_count}."
                raise InputError(message)

    def to_json_lines(self) -> bytes:
        """Return the records as JSON Lines, by file and line."""
        records = (self.records[location] for location in sort_locations(self.records))
        return "".join(json.dumps(record._asdict()) + "\n" for record in records).encode()

    @contextlib.contextmanager
    def activate(self) -> Iterator[Self]:
        """Receive the records that this thread rejects inside the block."""
        token = _active_collector.set(self)
        try:
            yield self
        finally:
            _active_collector.reset(token)


_active_collector = contextvars.ContextVar[RejectCollector | None]("rejects", default=None)


def _get_collector() -> RejectCollector:
    return _active_collector.get() or RejectCollector(0)


def sort_locations(locations: Iterable[str]) -> list[str]:
    """Sort strings of the form `file:number` by file and then numerically."""
    return sorted(locations, key=lambda text: (text.rstrip("0123456789"), len(text), text))


def reject_record(location: str, cause: str, record: str = "") -> None:
    """Raise an `InputError`, or return if the caller should skip the record at `location`."""
    _get_collector().extend([RejectedRecord(location, cause, record[:_MAX_RECORD_CHARACTERS])])


def reject_marked_rows(
    is_bad: np.ndarray, locate_row: Callable[[int], str], get_cause: Callable[[int], str]
) -> np.ndarray:
    """Reject the rows that bool (row_count,) `is_bad` marks, and return its negation."""
    for row in np.flatnonzero(is_bad).tolist():
        reject_record(locate_row(row), get_cause(row))
    return ~is_bad


def get_limit() -> int:
    """Return the value of `--max-bad-records` for this thread."""
    return _get_collector().max_count


def ignore_rejects() -> contextlib.AbstractContextManager[RejectCollector]:
    """Discard what a look-ahead rejects. The pass that reads the records reports them."""
    return RejectCollector(sys.maxsize).activate()


def matches_declared_count(declared_count: int | None, read_count: int) -> bool:
    """Return whether rejected records can account for the difference from a header's count."""
    rejected_count = len(_get_collector().records)
    return declared_count is None or read_count <= declared_count <= read_count + rejected_count
