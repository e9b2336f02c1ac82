"""Read word pairs from the first two columns of a table."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from lexweave.engine.shard import Shard
from lexweave.errors import InputError
from lexweave.io.dialect import TableSpec
from lexweave.io.splits import InputSplit
from lexweave.io.table_reader import open_table
from lexweave.kernels.arrays import TEXT

_COLUMN_NAMES = (
    *("first", "word1", "word 1", "word_1", "w1"),
    *("second", "word2", "word 2", "word_2", "w2"),
)
_TABLE_SPEC = TableSpec(_COLUMN_NAMES, 2, "#")


def read_shard_pairs(
    shard: Shard, splits: list[list[InputSplit]], encoding: str, header: bool | None
) -> tuple[pa.Array, pa.Array]:
    """Return the first and the second words (pair_count,) in `splits[shard.index]`."""
    first_words, second_words = [pa.array([], TEXT)], [pa.array([], TEXT)]
    for split in splits[shard.index]:
        for first_batch, second_batch in _read_pairs(split, encoding, header):
            first_words.append(first_batch)
            second_words.append(second_batch)
            shard.record_progress(rows_read=len(first_batch))
    return pa.concat_arrays(first_words), pa.concat_arrays(second_words)


def _read_pairs(
    split: InputSplit, encoding: str, header: bool | None
) -> Iterator[tuple[pa.Array, pa.Array]]:
    table = open_table(split.file, encoding, _TABLE_SPEC, header)
    if table is None:
        return
    if len(table.column_names) < 2:
        raise InputError(
            f"{split.file}: has only the column {list(table.column_names)}; expected two columns "
            "of words."
        )
    first = table.first_data_column if table.stored_column_count > 2 else 0
    for batch in table.read_batches(split, [first, first + 1]):
        yield batch.get_text(first), batch.get_text(first + 1)


def convert_pairs_to_table(pairs: Any) -> pa.Table:
    """Return the first two items of each of the Python sequences `pairs` as a table."""
    try:
        rows = [pair[:2] for pair in pairs if not isinstance(pair, str)]
        first, second = (pa.array(column, TEXT) for column in zip(*rows, strict=True))
    except (TypeError, ValueError, KeyError):
        raise InputError('pairs must be a list like [("car", "road"), ("cup", "tea")].') from None
    return pa.table({"first": first, "second": second})
