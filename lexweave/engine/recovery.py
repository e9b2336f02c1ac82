"""Rebuild the shards on new workers: load the last saved arrays, and repeat the plans since.

Steps are deterministic, so the rebuilt arrays have the same bits.
"""

import contextlib
import os
import pickle
import tempfile
import time
from collections.abc import Iterable

import numpy as np

from lexweave.engine import checkpoints, storage
from lexweave.engine.checkpoints import ArrayFiles, RunStep, SaveCostModel, ShareValue
from lexweave.engine.plan import Plan
from lexweave.engine.runtimes.base import ElasticRuntime
from lexweave.io import paths

#: A longer log of plans moves from memory to a local file.
_MAX_LOG_MEMORY_BYTES = 1 << 22
#: Without `--checkpoint`, a job that is shorter than this repeats all its plans after a fault.
MIN_SNAPSHOT_INTERVAL_SECONDS = 60
#: The time that it takes to form a new group of workers, beyond moving the arrays.
REGROUP_SECONDS = 0.3


class RecoveryLog:
    """The state from which an elastic runtime recovers. Its memory does not grow with the job.

    A *snapshot* is a checkpoint of the arrays alone, in the scratch directory. It serves only the
    running driver, which keeps its own variables.
    """

    def __init__(self, runtime: ElasticRuntime, scratch_directory: str) -> None:
        self._runtime = runtime
        self._directory = paths.join(scratch_directory, "snapshot")
        self._array_files: ArrayFiles = {}
        self._changed_names: set[str] = set()
        self._cost_model = SaveCostModel()
        self._can_save = True
        # Anonymous and local, so that no other process can replace the pickles.
        self._plan_file = tempfile.SpooledTemporaryFile(_MAX_LOG_MEMORY_BYTES)  # noqa: SIM115
        self._plan_count = 0

    def record_plan(self, plan: Plan, written_names: Iterable[str]) -> None:
        """Append a `plan` that succeeded, and that wrote the arrays `written_names`."""
        from pyspark import cloudpickle

        self._plan_file.seek(0, os.SEEK_END)
        cloudpickle.dump(plan, self._plan_file)
        self._plan_count += 1
        self._changed_names.update(written_names)

    def reset(self, array_files: ArrayFiles) -> None:
        """Recover from `array_files`, which hold the present state, and discard all before it."""
        self._plan_file.seek(0)
        self._plan_file.truncate()
        self._plan_count = 0
        self._changed_names = set()
        self._cost_model.last_save_time = time.monotonic()
        used_paths = {spill.path for spill in storage.find_spills(array_files)}
        for spill in storage.find_spills(self._array_files):
            if spill.path not in used_paths and paths.get_parent(spill.path) == self._directory:
                paths.remove(spill.path)
        self._array_files = array_files

    def restore_shards(self, share: ShareValue) -> None:
        """Rebuild the state on empty workers. This may raise `WorkersLostError`."""
        if self._array_files:
            self._runtime.run([[checkpoints.create_load_step(self._array_files, share)]])
        self._plan_file.seek(0)
        for _ in range(self._plan_count):
            self._runtime.run(pickle.load(self._plan_file))

    def save_if_due(self, run: RunStep, sizes: dict[str, np.ndarray]) -> bool:
        """Take a snapshot if one is due. Return whether the shards should move to more workers.

        They move once the idle workers could have saved the time that moving takes, which costs at
        most twice as much as the best choice in hindsight. `sizes` is `Engine.sizes`.
        """
        cost_model = self._cost_model
        changed_bytes = checkpoints.count_array_bytes(sizes, self._changed_names)
        should_move = False
        if forgone_seconds := self._runtime.estimate_forgone_seconds():
            moved_bytes = changed_bytes + checkpoints.count_array_bytes(sizes, sizes)
            should_move = forgone_seconds > REGROUP_SECONDS + cost_model.estimate_seconds(
                moved_bytes
            )
        is_old = time.monotonic() - cost_model.last_save_time > MIN_SNAPSHOT_INTERVAL_SECONDS
        if self._can_save and (should_move or (is_old and cost_model.is_due(changed_bytes))):
            self._save_snapshot(run, changed_bytes)
        return should_move and self._can_save

    def _save_snapshot(self, run: RunStep, changed_bytes: int) -> None:
        # The job needs no snapshot, so it continues if the disk is full, or if a user's step has
        # stored a value that the codec cannot encode.
        self._can_save = False
        with contextlib.suppress(OSError, TypeError):
            paths.make_directory(self._directory)
            with self._cost_model.measure_save(changed_bytes):
                array_files = checkpoints.save_changed_arrays(
                    run, self._directory, self._array_files, self._changed_names
                )
            self.reset(array_files)
            self._can_save = True

    def close(self) -> None:
        self._plan_file.close()
