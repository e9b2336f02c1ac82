"""`map_batches`: transform each batch on its own shard, and write the output tables."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from lexweave.engine.plan import Step
from lexweave.engine.shard import Shard
from lexweave.io.results import write_part

if TYPE_CHECKING:
    from lexweave.engine.driver import Engine

#: Maps one input batch to its rows of each output table, by name. An `int` entry is a counter.
BatchTransform = Callable[[Any], Mapping[str, pa.Table | int]]
#: The driver and the manifest list every part, so a part collects batches up to this size.
_PART_BYTES = 1 << 25


def map_batches(
    engine: "Engine", batches: Step, transform: BatchTransform, table_directories: Mapping[str, str]
) -> Counter[str]:
    """Write `transform(batch)` for every batch. A shard holds one batch and one part at a time.

    Parameters
    ----------
    batches : `(shard, *args)` yields the shard's batches
    transform : is sent to each worker once, with the model that it holds
    table_directories : where the parts of each output table go, by table name

    Returns
    -------
    The number of rows written to each table, and the sum of each `int` that `transform` returned.
    """
    write = batches.wrap_in(_transform_and_write, engine.share(transform), dict(table_directories))
    row_counts: Counter[str] = Counter()
    for shard_row_counts in engine.run(write):
        row_counts.update(shard_row_counts)
    return row_counts


def _transform_and_write(
    shard: Shard,
    transform: BatchTransform,
    table_directories: dict[str, str],
    generate: Callable[..., Iterable[Any]],
    *args: Any,
) -> dict[str, int]:
    row_counts = dict.fromkeys(table_directories, 0)
    writers = {
        name: PartWriter(directory, shard.index) for name, directory in table_directories.items()
    }
    for batch in generate(shard, *args):
        for name, table in transform(batch).items():
            if isinstance(table, int):
                row_counts[name] = row_counts.get(name, 0) + table
                continue
            writers[name].append(table)
            row_counts[name] += len(table)
            shard.record_progress(work=len(table))
    for writer in writers.values():
        writer.flush()
    return row_counts


class PartWriter:
    """Writes a shard's batches of one table as few parts. Call `flush` after the last batch."""

    def __init__(self, directory: str, shard_index: int) -> None:
        self._directory = directory
        self._shard_index = shard_index
        self._part_count = 0
        self._tables: list[pa.Table] = []
        self._byte_count = 0

    def append(self, table: pa.Table) -> None:
        if self._tables and table.schema != self._tables[0].schema:
            self.flush()
        self._tables.append(table)
        # Not `nbytes`: a slice keeps its whole buffer alive.
        self._byte_count += table.get_total_buffer_size()
        if self._byte_count >= _PART_BYTES:
            self.flush()

    def flush(self) -> None:
        if self._tables:
            table = pa.concat_tables(self._tables)
            write_part(self._directory, self._shard_index, table, self._part_count)
            self._part_count += 1
            self._tables, self._byte_count = [], 0
