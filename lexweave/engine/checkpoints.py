"""Checkpoints: the shards' arrays, and a journal of what each plan returned to the driver.

A program is deterministic, so it resumes by running again from its first line, while the engine
returns journaled results instead of executing steps. That rebuilds the driver's variables, which
are never saved.
"""

import contextlib
import json
import re
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from lexweave.engine import codec, storage
from lexweave.engine.plan import Step, step
from lexweave.engine.progress import Progress
from lexweave.engine.shard import Shard
from lexweave.engine.storage import Broadcast, DamagedFileError, Spill
from lexweave.errors import InputError
from lexweave.io import paths
from lexweave.io.rejects import RejectedRecord
from lexweave.kernels.arrays import map_arrays

#: The fraction of a job's time that saving checkpoints may take.
MAX_OVERHEAD = 0.05
_FORMAT_VERSION = 2
_IDENTITY_FILE_NAME = "identity.json"
_COMMIT_FILE_PATTERN = re.compile(r"commit-\d{10}")
_CHECKSUM_BYTES = 4
#: The previous commit is the fallback if the latest one is damaged.
_RETAINED_COMMIT_COUNT = 2
_MIN_SAVE_SECONDS = 0.01
_INITIAL_BYTES_PER_SECOND = 1e9
#: The duration of a smaller checkpoint measures latency, not throughput.
_MIN_MEASURED_BYTES = 1 << 22

#: Runs a step on all shards without recording it in the journal.
RunStep = Callable[[Step], list[Any]]
ShareValue = Callable[[Any], Broadcast]
#: For each array name, each shard's file, or None if the shard has no such array.
ArrayFiles = dict[str, list[Spill | None]]


class JournalEntry(NamedTuple):
    """The effects of one plan on the driver."""

    #: The names of the plan's step functions and, if plans are verified, its digest.
    signature: list[str]
    #: What the last step returned on each shard.
    results: list[Any]
    rejected_records: list[RejectedRecord]
    #: Pairs of a location and the text of an input line that was not read as data.
    skipped_lines: list[tuple[str, str]]


class CheckpointCommit(NamedTuple):
    plan_count: int
    array_files: ArrayFiles
    #: Each file holds a list of consecutive `JournalEntry`.
    journal_files: list[Spill]
    #: `Engine.counters` after `plan_count` plans.
    counters: np.ndarray


class SaveCostModel:
    """Predicts how long saving arrays takes, from the last save."""

    def __init__(self) -> None:
        self.last_save_time = time.monotonic()
        self._bytes_per_second = _INITIAL_BYTES_PER_SECOND

    def estimate_seconds(self, byte_count: int) -> float:
        return _MIN_SAVE_SECONDS + byte_count / self._bytes_per_second

    def is_due(self, byte_count: int, latency_seconds: float = 0) -> bool:
        """Return whether saving `byte_count` bytes now stays within `MAX_OVERHEAD`."""
        save_seconds = latency_seconds + self.estimate_seconds(byte_count)
        return save_seconds < MAX_OVERHEAD * (time.monotonic() - self.last_save_time)

    @contextlib.contextmanager
    def measure_save(self, byte_count: int) -> Iterator[None]:
        start_time = time.monotonic()
        yield
        self.last_save_time = time.monotonic()
        if byte_count > _MIN_MEASURED_BYTES:
            self._bytes_per_second = byte_count / (self.last_save_time - start_time)


def count_array_bytes(sizes: dict[str, np.ndarray], names: Iterable[str]) -> int:
    """Return the bytes of the arrays `names` on all shards. `sizes` is `Engine.sizes`."""
    return sum(int(sizes[name].sum()) for name in names)


def save_changed_arrays(
    run: RunStep, directory: str, base_files: ArrayFiles, changed_names: set[str]
) -> ArrayFiles:
    """Write the arrays `changed_names` to `directory`. Return `base_files`, updated with them."""
    names = sorted(changed_names)
    files_by_shard = run(step(_save_arrays, directory, names))
    changed_files = {name: [files[name] for files in files_by_shard] for name in names}
    return {name: files for name, files in (base_files | changed_files).items() if any(files)}


def create_load_step(array_files: ArrayFiles, share: ShareValue) -> Step:
    return step(_load_arrays, share(array_files), writes=array_files)


class CheckpointStore:
    """The `--checkpoint` directory of one job."""

    def __init__(self, directory: str, identity: dict[str, Any]) -> None:
        """Open or create `directory`. `identity` is JSON that identifies the input and options."""
        self._directory = directory
        self._state_directory = paths.join(directory, "state")
        self.spill_directory = paths.join(directory, "spill")
        # The round trip converts tuples to lists, as in the stored identity.
        identity = json.loads(json.dumps({"format_version": _FORMAT_VERSION, **identity}))
        self._claim_directory(identity)
        paths.make_private_directory(self._state_directory)
        paths.make_private_directory(self.spill_directory)
        self.latest_commit: CheckpointCommit | None = None
        self._previous_commit: CheckpointCommit | None = None
        self._unsaved_entries: list[JournalEntry] = []
        self._changed_names: set[str] = set()
        self._cost_model = SaveCostModel()
        self._min_plan_seconds = float("inf")

    def _claim_directory(self, identity: dict[str, Any]) -> None:
        """Write `identity` to a new directory, or check that it equals the stored one."""
        directory = self._directory
        if paths.exists(directory) and not paths.is_directory(directory):
            raise InputError(f"{directory}: is a file; --checkpoint must name a directory.")
        identity_path = paths.join(directory, _IDENTITY_FILE_NAME)
        stored = None
        with contextlib.suppress(OSError, ValueError):
            stored = dict(json.loads(paths.read_bytes(identity_path)))
        if stored is None:
            file_names = [name for name in paths.list_files(directory) if not name.startswith(".")]
            if file_names:
                raise InputError(
                    f"{directory}: contains {file_names[0]} but no readable {_IDENTITY_FILE_NAME}, "
                    "so it is not a checkpoint. Name a new or empty directory."
                )
            paths.make_directory(directory)
            paths.write_bytes(identity_path, json.dumps(identity, indent=1).encode())
        elif stored != identity:
            key = next(key for key in [*identity, *stored] if stored.get(key) != identity.get(key))
            raise InputError(
                f"{directory}: this checkpoint was made with other input or options ({key} was "
                f"{stored.get(key)!s:.60}). Name another directory, or delete this one."
            )

    def restore(self, run: RunStep, share: ShareValue, progress: Progress) -> list[JournalEntry]:
        """Load the newest undamaged checkpoint into the shards, and return its journal."""
        for name in reversed(self._list_commit_names()):
            path = paths.join(self._directory, name)
            try:
                commit = _read_commit(path)
                journal = [
                    entry for file in commit.journal_files for entry in storage.load_spill(file)
                ]
                journal_spills = list(storage.find_spills(journal))
                run(step(_verify_files, share(commit.array_files), share(journal_spills)))
            except DamagedFileError as error:
                progress.warn(f"Skipping the checkpoint {name}: {error}")
                paths.remove(path)
            else:
                self.latest_commit = commit
                run(create_load_step(commit.array_files, share))
                self._cost_model = SaveCostModel()
                progress.log(f"Resuming from {path}")
                return journal
        return []

    def record(self, entry: JournalEntry, written_names: Iterable[str], seconds: float) -> None:
        """Add a plan to the journal. It wrote the arrays `written_names`, and took `seconds`."""
        self._unsaved_entries.append(map_arrays(entry, np.copy))
        self._changed_names.update(written_names)
        self._min_plan_seconds = min(self._min_plan_seconds, seconds)

    def is_due(self, sizes: dict[str, np.ndarray]) -> bool:
        """Return whether saving now stays within `MAX_OVERHEAD`. `sizes` is `Engine.sizes`."""
        byte_count = count_array_bytes(sizes, self._changed_names)
        return self._cost_model.is_due(byte_count, self._min_plan_seconds)

    def save(
        self, run: RunStep, plan_count: int, counters: np.ndarray, sizes: dict[str, np.ndarray]
    ) -> CheckpointCommit:
        """Save the arrays and the journal entries that changed since the latest commit."""
        base = self.latest_commit or CheckpointCommit(0, {}, [], counters)
        with self._cost_model.measure_save(count_array_bytes(sizes, self._changed_names)):
            array_files = save_changed_arrays(
                run, self._state_directory, base.array_files, self._changed_names
            )
            journal_file = storage.save_spill(self._state_directory, self._unsaved_entries)
            commit = CheckpointCommit(
                plan_count, array_files, [*base.journal_files, journal_file], counters.copy()
            )
            # The commit file is written last, so that an interrupted save leaves no checkpoint.
            _write_commit(paths.join(self._directory, f"commit-{plan_count:010d}"), commit)
            self._previous_commit, self.latest_commit = self.latest_commit, commit
            self._remove_unused_files()
        self._unsaved_entries = []
        self._changed_names = set()
        return commit

    def _list_commit_names(self) -> list[str]:
        return list(filter(_COMMIT_FILE_PATTERN.fullmatch, paths.list_files(self._directory)))

    def _remove_unused_files(self) -> None:
        for name in self._list_commit_names()[:-_RETAINED_COMMIT_COUNT]:
            paths.remove(paths.join(self._directory, name))
        used_spills = storage.find_spills((self._previous_commit, self.latest_commit))
        used_names = {paths.get_name(spill.path) for spill in used_spills}
        for name in paths.list_files(self._state_directory).keys() - used_names:
            paths.remove(paths.join(self._state_directory, name))


def _compute_checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(_CHECKSUM_BYTES, "little")


def _write_commit(path: str, commit: CheckpointCommit) -> None:
    data = codec.encode_bytes(commit)
    paths.write_bytes(path, data + _compute_checksum(data))


def _read_commit(path: str) -> CheckpointCommit:
    content = paths.read_bytes(path)
    data, checksum = content[:-_CHECKSUM_BYTES], content[-_CHECKSUM_BYTES:]
    if not data or _compute_checksum(data) != checksum:
        raise DamagedFileError(path)
    return codec.decode_bytes(data)


def _save_arrays(shard: Shard, directory: str, names: list[str]) -> dict[str, Spill | None]:
    return {
        name: storage.save_spill(directory, shard[name]) if name in shard else None
        for name in names
    }


def _verify_files(shard: Shard, array_files: ArrayFiles, journal_spills: list[Spill]) -> None:
    """Check this shard's files, the spills that they refer to, and some of `journal_spills`."""
    for files in array_files.values():
        if file := files[shard.index]:
            for spill in storage.find_spills(storage.load_spill(file)):
                spill.verify()
    for spill in journal_spills[shard.index :: shard.shard_count]:
        spill.verify()


def _load_arrays(shard: Shard, array_files: ArrayFiles) -> None:
    for name, files in array_files.items():
        if file := files[shard.index]:
            shard[name] = storage.load_spill(file)
