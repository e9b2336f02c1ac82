"""Write the tables of a graph job, and record its outcome."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.graphlib.graph import KEYS
from lexweave.graphlib.id_ranks import replace_ranks_by_keys
from lexweave.graphlib.pregel import VALUES, RunStatus, mark_identity_rows
from lexweave.io.results import write_part
from lexweave.job.context import Job
from lexweave.kernels.arrays import create_vector_column


def record_status(job: Job, status: RunStatus) -> None:
    """Add `status` to the manifest and the log."""
    job.counts["supersteps"] = status.superstep_count
    job.details["converged"] = status.converged
    job.counts["bytes_held"] = int(np.sum(list(job.engine.sizes.values())))
    outcome = "converged" if status.converged else "stopped at the limit"
    job.progress.log(
        f"{job.counts['vertices']:,} vertices, {job.counts['edges']:,} edges: "
        f"{outcome} after {status.superstep_count} supersteps"
    )


def write_values(
    job: Job,
    rank_offsets: np.ndarray | None = None,
    has_ranked_keys: bool = False,
    null_value: Any = None,
) -> None:
    """Write the shard array `VALUES` as the table `vertices`, with null for `null_value`.

    With `rank_offsets`, the values are ranks, and are written as ids. `has_ranked_keys` says that
    `KEYS` is in the order of the ranks, as `load_ranked_input` leaves it.
    """
    with job.time_stage("write"):
        if rank_offsets is not None:
            keys_name = [KEYS] if has_ranked_keys else []
            replace_ranks_by_keys(job.engine, VALUES, rank_offsets, *keys_name)
        job.engine.run(step(_write_vertices, job.create_table_directory("vertices"), null_value))


def write_levels(job: Job, level_names: list[str], starts: np.ndarray) -> None:
    """Write the table `levels`, from a vertex array of ranks for each level."""
    with job.time_stage("write"):
        directory = job.create_table_directory("levels")
        for level, name in enumerate(level_names):
            replace_ranks_by_keys(job.engine, name, starts, KEYS)
            job.engine.run(step(_write_level, directory, level, name, writes=[name]))


def _write_vertices(shard: Shard, directory: str, null_value: Any) -> None:
    values = shard[VALUES]
    if isinstance(values, np.ndarray):
        column = create_vector_column(values, values.dtype) if values.ndim > 1 else pa.array(values)
        if null_value is not None:
            column = pc.if_else(mark_identity_rows(values, null_value), None, column)
        values = column
    write_part(directory, shard.index, {"id": shard[KEYS], "value": values})


def _write_level(shard: Shard, directory: str, level: int, name: str) -> None:
    keys: pa.Array = shard[KEYS]
    columns = {
        "id": keys,
        "level": np.full(len(keys), level, np.int32),
        "community": shard.pop(name),
    }
    write_part(directory, shard.index, columns, level)
